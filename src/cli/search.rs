use std::io::Write;

use anyhow::Result;

use super::output::{Out, notice};
use crate::app::App;
use crate::recall::scope::{Scope, parse_share};
use crate::recall::search::{self, Mode, Request};
use crate::recall::semantic::Semantic;
use crate::recall::snippet::snippet;
use crate::text;

const TOLD_OF_MODEL: &str = "told_of_model";

#[derive(clap::Args)]
pub struct Args {
    /// Words, a question, a path or an identifier. With none, the newest entries are listed
    query: Vec<String>,
    /// hybrid (by words and meaning), text or semantic
    #[arg(long, default_value_t)]
    mode: Mode,
    /// How many results; 0 is no limit
    #[arg(long, short = 'n', value_name = "N", default_value_t = 10)]
    limit: usize,
    /// The N newest results, instead of the best
    #[arg(long, value_name = "N")]
    recent: Option<usize>,
    /// The least cosine similarity to the query, from 0 to 1
    #[arg(long, value_name = "COSINE", value_parser = parse_share)]
    min_similarity: Option<f64>,
    /// Draw the sessions as trees of turns and agents
    #[arg(long)]
    agent_tree: bool,
    /// JSON Lines, best first
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    scope: Scope,
}

pub fn run(app: &App, args: Args, out: &mut Out) -> Result<()> {
    let (filter, notices) = args.scope.resolve(app, app.current_project()?)?;
    notices.iter().for_each(notice);
    let query = args.query.join(" ");
    let limit = args.recent.unwrap_or(args.limit);
    let request = Request {
        query: &query,
        filter,
        mode: args.mode,
        limit,
        by_time: args.recent.is_some(),
        min_similarity: args.min_similarity,
    };
    if args.agent_tree {
        return super::tree::run(app, request, args.json, out);
    }

    // Freeing the tokenizer piece by piece would take longer than the search.
    let mut semantic = std::mem::ManuallyDrop::new(Semantic::default());
    let found = search::search(app, &mut semantic, &request)?;
    found.notices.iter().for_each(notice);
    if found.lacks_model && app.store.meta(TOLD_OF_MODEL)?.is_none() {
        notice(
            "Searching by words alone. `afterword work` downloads the model (90 MB) for searching by meaning too.",
        );
        let _ = app.store.write_if_free(|tx| tx.set_meta(TOLD_OF_MODEL, 1));
    }
    if found.hits.is_empty() && !args.json {
        let is_narrowed = !request.filter.projects.is_empty() && args.scope.project.is_empty();
        notice(match app.store.id_limit()? {
            1 => {
                "Nothing is stored yet. `afterword install` sets up capture and imports your history."
            }
            _ if is_narrowed => "Nothing found in this project. --all searches every project.",
            _ => "Nothing found.",
        });
    }
    let style = out.style;
    for (index, hit) in found.hits.iter().enumerate() {
        let Some(entry) = hit.entry(&app.store)? else {
            continue;
        };
        if args.json {
            out.json(&entry)?;
            continue;
        }
        writeln!(
            out,
            "{}{}",
            if index > 0 { "\n" } else { "" },
            style.heading(&entry)
        )?;
        let plain = snippet(&entry.text, &found.query, 220, str::to_string);
        // Most titles are the start of the text.
        if let Some(title) = entry
            .title
            .as_deref()
            .filter(|title| !plain.contains(text::head(title.trim_start_matches("Fixed: "), 30)))
        {
            writeln!(out, "  {}", style.bold(&text::excerpt(title, 100)))?;
        }
        writeln!(
            out,
            "  {}",
            snippet(&entry.text, &found.query, 220, |word| style.mark(word))
        )?;
    }
    Ok(())
}
