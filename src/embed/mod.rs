//! Sentence embeddings from all-MiniLM-L6-v2.

pub mod download;
#[allow(unsafe_code)]
mod engine;
pub mod vector;

pub use engine::keep_to_one_thread;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use fastembed::{
    InitOptionsUserDefined, Pooling, TextEmbedding, TokenizerFiles, UserDefinedEmbeddingModel,
};

use crate::text;

/// The model was trained on texts of up to this many tokens.
const MAX_TOKENS: usize = 256;
/// In `text::tokens`, which counts about half as many again as the model's tokenizer.
const PIECE_TOKENS: usize = 300;
const MAX_PIECES: usize = 48;

/// A model file in our layout, or else in that of its Hugging Face repository.
fn file_in(dir: &Path, file: &download::ModelFile) -> PathBuf {
    Some(dir.join(file.remote))
        .filter(|path| path.exists())
        .unwrap_or_else(|| dir.join(file.name()))
}

pub fn is_installed(dir: &Path) -> bool {
    download::FILES
        .iter()
        .all(|file| file_in(dir, file).is_file())
}

pub struct Embedder(TextEmbedding);

impl Embedder {
    pub fn load(dir: &Path) -> Result<Self> {
        Self::try_load(dir).with_context(|| {
            format!(
                "cannot load the model in {}; `afterword work` fetches it again",
                dir.display()
            )
        })
    }

    fn try_load(dir: &Path) -> Result<Self> {
        let [weights, tokenizer, config, special_tokens, tokenizer_config] =
            download::FILES.map(|file| file_in(dir, &file));
        let files = TokenizerFiles {
            tokenizer_file: std::fs::read(tokenizer)?,
            config_file: std::fs::read(config)?,
            special_tokens_map_file: std::fs::read(special_tokens)?,
            tokenizer_config_file: std::fs::read(tokenizer_config)?,
        };
        engine::install();
        let model = UserDefinedEmbeddingModel::new(engine::by_path(&weights)?, files)
            .with_pooling(Pooling::Mean);
        let load = || {
            TextEmbedding::try_new_from_user_defined(
                model,
                InitOptionsUserDefined::new().with_max_length(MAX_TOKENS),
            )
        };
        // fastembed panics on some damaged tokenizer files.
        let loaded = std::panic::catch_unwind(std::panic::AssertUnwindSafe(load))
            .map_err(|_| anyhow!("its files are damaged"))?;
        Ok(Self(loaded.map_err(|error| anyhow!("{error}"))?))
    }

    /// The unit vector of the text's start.
    pub fn embed(&mut self, text: &str) -> Result<Vec<f32>> {
        // Padding a batch to its longest text costs more than batching saves.
        let mut vectors = self
            .0
            .embed([text::head(text, 4000)], Some(1))
            .map_err(|error| anyhow!("{error}"))?;
        let vector = vectors.pop().unwrap_or_default();
        ensure!(
            vector.len() == vector::DIMENSIONS && vector.iter().all(|x| x.is_finite()),
            "the model gave no usable vector"
        );
        Ok(vector)
    }

    /// The packed vectors of all the text's pieces.
    pub fn embed_whole(&mut self, text: &str) -> Result<Vec<u8>> {
        let vectors = pieces(text)
            .into_iter()
            .map(|piece| Ok(vector::pack(&self.embed(piece)?)));
        Ok(vectors.collect::<Result<Vec<_>>>()?.concat())
    }
}

/// Cuts a text at line and sentence ends into pieces that the model reads whole. Of a very long
/// text it keeps evenly spread ones, the first and the last among them.
fn pieces(text: &str) -> Vec<&str> {
    let (mut all, mut start, mut end, mut tokens) = (Vec::new(), 0, 0, 0);
    for mut part in text
        .split_inclusive(['\n', '。'])
        .flat_map(|line| line.split_inclusive(". "))
    {
        while !part.is_empty() {
            let step = text::head(part, if part.is_ascii() { 400 } else { 100 });
            let cost = text::tokens(step);
            if tokens + cost > PIECE_TOKENS && end > start {
                all.push(&text[start..end]);
                (start, tokens) = (end, 0);
            }
            (end, tokens, part) = (end + step.len(), tokens + cost, &part[step.len()..]);
        }
    }
    // A long message ends with its conclusion, which would be drowned in a full piece.
    let rest = &text[start..];
    let before_end = &rest[..rest.floor_char_boundary(rest.len().saturating_sub(30))];
    let conclusion = before_end
        .rfind('\n')
        .or(before_end.rfind(". "))
        .filter(|at| start > 0 && *at > 100);
    match conclusion.map(|at| rest.split_at(at + 1)) {
        Some(parts) => all.extend(<[_; 2]>::from(parts)),
        None => all.push(rest),
    }
    if all.len() <= MAX_PIECES {
        return all;
    }
    (0..MAX_PIECES)
        .map(|index| all[index * (all.len() - 1) / (MAX_PIECES - 1)])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_cover_the_text_to_its_end() {
        let text = format!(
            "{}{}The end.",
            "A sentence of some length. ".repeat(80),
            "数据".repeat(300)
        );
        assert_eq!(pieces(&text).concat(), text);
        assert!(
            pieces(&text)
                .iter()
                .all(|piece| text::tokens(piece) <= PIECE_TOKENS)
        );
        let long = text.repeat(30);
        assert_eq!(pieces(&long).len(), MAX_PIECES);
        assert!(pieces(&long).last().unwrap().ends_with("The end."));
    }

    #[test]
    #[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
    fn agrees_with_onnx_runtime() {
        let mut embedder =
            Embedder::load(Path::new(&std::env::var("AFTERWORD_TEST_MODEL").unwrap())).unwrap();
        for line in include_str!("../../tests/fixtures/reference-vectors.jsonl").lines() {
            let (text, expected): (String, Vec<f32>) = serde_json::from_str(line).unwrap();
            let cosine: f32 = embedder
                .embed(&text)
                .unwrap()
                .iter()
                .zip(&expected)
                .map(|(a, b)| a * b)
                .sum();
            assert!(cosine > 0.9999, "{text:?}: {cosine}");
        }
    }
}
