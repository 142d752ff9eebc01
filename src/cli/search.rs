use std::io::Write;

use anyhow::Result;

use super::output::{Out, notice};
use crate::app::App;
use crate::domain::Entry;
use crate::edge::filters::{Filters, parse_share};
use crate::edge::json::EntryJson;
use crate::edge::wording;
use crate::recall::query::Query;
use crate::recall::search::{self, Hit, Mode, Request};
use crate::recall::semantic::Semantic;
use crate::recall::snippet::focused_snippet;
use crate::store::{MetaKey, Store};
use crate::{paths, text};

const SNIPPET_LENGTH: usize = 220;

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
    filters: Filters,
}

pub fn run(app: &App, args: Args, out: &mut Out) -> Result<()> {
    let here = app.project_in(paths::working_dir().as_deref())?;
    let filter = args.filters.resolve(&app.store, here)?.leniently(notice);
    let query = args.query.join(" ");
    let request = Request {
        query: &query,
        filter,
        mode: args.mode,
        limit: args.recent.unwrap_or(args.limit),
        by_time: args.recent.is_some(),
        min_similarity: args.min_similarity,
    };
    if args.agent_tree {
        return super::tree::run(app, request, args.json, out);
    }

    let mut semantic = Semantic::for_one_query();
    let found = search::search(app, &mut semantic, &request)?;
    for shortfall in &found.notices {
        notice(wording::search_notice(shortfall));
    }
    if found.lacks_model {
        tell_of_model_once(app)?;
    }
    if found.hits.is_empty() && !args.json {
        let is_narrowed = !request.filter.projects.is_empty() && args.filters.project.is_empty();
        notice(nothing_found(&app.store, is_narrowed)?);
    }
    if !args.json && search::misses_an_error(&app.store, &request)? {
        notice("A failed command has these words. --outcome failed shows it.");
    }
    for (index, hit) in found.hits.iter().enumerate() {
        let Some(entry) = app.store.entry(hit.id)? else {
            continue;
        };
        if args.json {
            out.json(&EntryJson::of_hit(&entry, hit))?;
        } else {
            out.separate(index)?;
            print_hit(&entry, hit, &found.query, out)?;
        }
    }
    // A session that was killed leaves its last turns waiting for a batch. Searching must work
    // even when no worker can be started.
    let _ = crate::worker::start_for_waiting_vectors(app);
    Ok(())
}

fn tell_of_model_once(app: &App) -> Result<()> {
    let store = &app.store;
    let model = app.config.embedding.model.number();
    if store.meta(MetaKey::ToldOfModel)? != Some(model) {
        notice(format!(
            "Searching by words alone. `afterword work` downloads the model ({} MB) for \
             searching by meaning too.",
            app.chosen_model().megabytes()
        ));
        // Searching must work even when the store cannot be written.
        let _ = store.write_if_free(|tx| tx.set_meta(MetaKey::ToldOfModel, model));
    }
    Ok(())
}

pub fn nothing_found(store: &Store, is_narrowed: bool) -> Result<&'static str> {
    Ok(if store.is_empty()? {
        "Nothing is stored yet. `afterword install` sets up capture and imports your history."
    } else if is_narrowed {
        "Nothing found in this project. --all searches every project."
    } else {
        "Nothing found."
    })
}

fn print_hit(entry: &Entry, hit: &Hit, query: &Query, out: &mut Out) -> Result<()> {
    let style = out.style;
    let content = &entry.content;
    writeln!(out, "{}", style.heading(entry))?;
    let snippet = |highlight: &dyn Fn(&str) -> String| {
        focused_snippet(&content.text, hit.focus, query, SNIPPET_LENGTH, highlight)
    };
    let plain = snippet(&str::to_string);
    // Most titles are the start of the text.
    if let Some(title) = &content.title
        && !plain.contains(text::head(title.trim_start_matches("Fixed: "), 30))
    {
        writeln!(out, "  {}", style.bold(&text::excerpt(title, 100)))?;
    }
    let marked = snippet(&|word| style.mark(word));
    writeln!(out, "  {marked}")?;
    for line in content.error_lines() {
        let marked = focused_snippet(line, None, query, SNIPPET_LENGTH, |word| style.mark(word));
        writeln!(out, "  {} {marked}", style.dim("!"))?;
    }
    Ok(())
}
