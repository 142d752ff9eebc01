//! Whether the model suits the language of what is stored.

use anyhow::Result;
use whatlang::{Detector, Lang, Script};

use crate::app::App;
use crate::config::EmbeddingModel;
use crate::domain::Check;
use crate::text::prose::{self, Shape};

const SAMPLED_TEXTS: u32 = 500;
const SAMPLED_CHARS: u32 = 400;
/// A few foreign texts may be quotations, and the multilingual model is worse at English.
const LEAST_TEXTS: usize = 3;
const LEAST_PERCENT: usize = 30;
const LEAST_CONFIDENCE: f64 = 0.7;

pub fn check(checks: &mut Vec<Check>, app: &App) -> Result<()> {
    let embedding = &app.config.embedding;
    if !embedding.enabled || embedding.model != EmbeddingModel::English {
        return Ok(());
    }
    let texts = app.store.newest_writing(SAMPLED_TEXTS, SAMPLED_CHARS)?;
    let verdicts: Vec<bool> = texts.iter().filter_map(|text| is_english(text)).collect();
    let others = verdicts.iter().filter(|is_english| !**is_english).count();
    let percent = 100 * others / verdicts.len().max(1);
    if others >= LEAST_TEXTS && percent >= LEAST_PERCENT {
        checks.push(Check::warning(
            "language",
            format!("about {percent}% of the newest text is not English, but the model is"),
            "run `afterword config set embedding.model multilingual`, then `afterword work`",
        ));
    }
    Ok(())
}

/// `None` if its prose does not tell.
fn is_english(text: &str) -> Option<bool> {
    let blocks = prose::blocks(text);
    let lines = blocks.iter().filter(|block| block.shape != Shape::Other);
    // Every second part is code.
    let parts = lines.flat_map(|line| line.text.split('`').step_by(2));
    let prose = parts.collect::<Vec<_>>().join(" ");
    let found = whatlang::detect(&prose)?;
    if found.lang() == Lang::Eng {
        return Some(true);
    }
    // Which language it is may be in doubt when it is plainly not English.
    let against_english = Detector::with_allowlist(vec![Lang::Eng, found.lang()]);
    let is_other = found.script() != Script::Latin
        || against_english.detect(&prose)?.confidence() >= LEAST_CONFIDENCE;
    is_other.then_some(false)
}
