//! The tools that read the memory.

use std::cmp::Ordering;

use anyhow::{Result, ensure};

use super::answer::{Here, citation, within_budget};
use super::arguments::Arguments;
use crate::app::App;
use crate::curate::feedback;
use crate::domain::{Entry, EntryId};
use crate::edge::{filters, wording};
use crate::host::Caller;
use crate::recall::query::Query;
use crate::recall::search::{self, Hit, Request};
use crate::recall::semantic::Semantic;
use crate::recall::show::{self, Shown};
use crate::recall::{blame, inject, snippet::focused_snippet};
use crate::text;

const SEARCH_BUDGET: usize = 2000;
const USUAL_RESULTS: usize = 10;
const MAX_RESULTS: usize = 500;
const SNIPPET_LENGTH: usize = 200;

const GET_BUDGET: usize = 6000;
const MAX_IDS: usize = 100;
const MAX_AROUND: usize = 50;
/// Kept back for the wrapper, and from each part's share for what joins it to the next.
const FRAME_TOKENS: usize = 100;
const JOIN_TOKENS: usize = 4;
/// With no more than this for each, the neighbouring messages would be all citation.
const TOO_FEW_FOR_NEIGHBOUR: usize = 25;

pub fn search(
    app: &App,
    semantic: &mut Semantic,
    caller: &Caller,
    mut arguments: Arguments,
) -> Result<String> {
    let query: String = arguments.optional("query")?.unwrap_or_default();
    let recent: Option<usize> = arguments.optional("recent")?;
    let budget = arguments.budget(SEARCH_BUDGET)?;
    let limit = match recent.or(arguments.optional("limit")?) {
        None => USUAL_RESULTS,
        Some(0) => MAX_RESULTS,
        Some(limit) => limit.min(MAX_RESULTS),
    };
    let mode = arguments.optional("mode")?.unwrap_or_default();
    let min_similarity = arguments.optional("min_similarity")?;
    if let Some(least) = min_similarity {
        filters::check_share(least)?;
    }
    let filters = arguments.into_filters()?;
    let here = whereabouts(app, caller)?;
    let request = Request {
        query: &query,
        filter: filters.resolve(&app.store, here.project)?.strictly()?,
        mode,
        limit,
        by_time: recent.is_some(),
        min_similarity,
    };

    let found = search::search(app, semantic, &request)?;
    let mut hits = Vec::new();
    for hit in &found.hits {
        if let Some(entry) = app.store.entry(hit.id)? {
            hits.push((entry, hit));
        }
    }
    // The session's own question and guesses match best of all, and tell it nothing.
    if !request.by_time && !request.is_listing() {
        hits.sort_by_key(|(entry, _)| here.said(entry));
    }
    let lines: Vec<String> = hits
        .iter()
        .map(|(entry, hit)| hit_line(entry, hit, &found.query, here))
        .collect();

    let mut notices = String::new();
    for notice in &found.notices {
        notices += &format!("\n({})", wording::search_notice(notice));
    }
    if search::misses_an_error(&app.store, &request)? {
        notices += "\n(A failed command has these words: pass outcome \"failed\".)";
    }
    if lines.is_empty() {
        return Ok(format!("Nothing matches.{notices}"));
    }
    let budget = budget.saturating_sub(text::tokens(&notices));
    Ok(within_budget(&lines, budget, "\n") + &notices)
}

fn whereabouts<'a>(app: &App, caller: &'a Caller) -> Result<Here<'a>> {
    Ok(Here {
        project: app.project_in(caller.folder.as_deref())?,
        session: caller.session.as_ref(),
    })
}

fn hit_line(entry: &Entry, hit: &Hit, query: &Query, here: Here) -> String {
    let citation = citation(entry, here);
    let text = &entry.content.text;
    let mut snippet = focused_snippet(text, hit.focus, query, SNIPPET_LENGTH, str::to_string);
    if let Some(error) = &entry.content.detail.error {
        snippet += " → ";
        snippet += &focused_snippet(error, None, query, SNIPPET_LENGTH, str::to_string);
    }
    match &entry.content.title {
        // Most titles are the start of the text.
        Some(title) if !snippet.contains(text::head(title, 40)) => {
            format!("{citation} {}: {snippet}", text::excerpt(title, 100))
        }
        _ => format!("{citation} {snippet}"),
    }
}

pub fn get(app: &App, caller: &Caller, mut arguments: Arguments) -> Result<String> {
    let ids: Vec<EntryId> = arguments.list("ids")?;
    let around: usize = arguments.optional("context")?.unwrap_or(0);
    let budget = arguments.budget(GET_BUDGET)?;
    let session: Option<String> = arguments.optional("session")?;
    let after = arguments.optional("after")?;
    arguments.finish()?;
    if let Some(session) = session {
        ensure!(ids.is_empty(), "give ids or a session, not both");
        return super::sessions::read(&app.store, &session, after, budget);
    }
    ensure!(
        (1..=MAX_IDS).contains(&ids.len()),
        "ids must list from 1 to {MAX_IDS} entries, unless a session is given"
    );

    let store = &app.store;
    let mut entries = store.entries(&ids)?;
    if entries.is_empty() {
        // Its error says what to do.
        entries.push(store.existing_entry(ids[0])?);
    }
    let here = whereabouts(app, caller)?;
    let share = budget.saturating_sub(FRAME_TOKENS) / entries.len();
    let mut parts = Vec::new();
    for entry in &entries {
        let shown = show::gather(store, entry.clone(), around.min(MAX_AROUND))?;
        parts.push(in_full(&shown, here, share));
    }
    let found: Vec<EntryId> = entries.iter().map(|entry| entry.id).collect();
    for id in ids.iter().filter(|id| !found.contains(id)) {
        parts.push(format!("There is no entry {id}."));
    }

    feedback::record_use(store, &found);
    if let Some(session) = &caller.session {
        inject::record_shown(store, session, entries.iter());
    }
    Ok(within_budget(&parts, budget, "\n\n"))
}

/// An entry and the messages around it, in at most `tokens`.
fn in_full(shown: &Shown, here: Here, tokens: usize) -> String {
    let entry = &shown.entry;
    let neighbours: Vec<&Entry> = shown
        .context
        .iter()
        .filter(|message| message.id != entry.id)
        .collect();
    let own_tokens = if neighbours.is_empty() {
        tokens
    } else {
        tokens / 2
    };
    let mut part = text::within_tokens(
        &with_lists(entry, here),
        own_tokens.saturating_sub(JOIN_TOKENS),
    );

    let left = tokens.saturating_sub(text::tokens(&part));
    let each = (left / neighbours.len().max(1)).saturating_sub(JOIN_TOKENS);
    if each <= TOO_FEW_FOR_NEIGHBOUR {
        return part;
    }
    for message in neighbours {
        let side = match message.place.position.cmp(&entry.place.position) {
            Ordering::Less => "before",
            Ordering::Greater => "after",
            Ordering::Equal => "source",
        };
        let said = text::one_line(&message.content.text);
        let line = format!("{side}: {} {said}", citation(message, here));
        part += &format!("\n  {}", text::within_tokens(&line, each));
    }
    part
}

fn with_lists(entry: &Entry, here: Here) -> String {
    let content = &entry.content;
    let mut text = format!("{}\n{}", citation(entry, here), content.text);
    if let Some(error) = &content.detail.error {
        text += &format!("\nError: {error}");
    }
    let lists = [
        ("Files", &content.files),
        ("Decisions", &content.detail.decisions),
        ("Commits", &content.detail.commits),
    ];
    for (name, list) in lists {
        if !list.is_empty() {
            text += &format!("\n{name}: {}", list.join("; "));
        }
    }
    text
}

pub fn context(
    app: &App,
    semantic: &mut Semantic,
    caller: &Caller,
    mut arguments: Arguments,
) -> Result<String> {
    let query: String = arguments.optional("query")?.unwrap_or_default();
    let budget = arguments.budget(app.config.recall.budget)?;
    arguments.finish()?;
    let session = caller.session.as_ref();
    let folder = caller.folder.as_deref();
    let brief = inject::on_request(app, semantic, session, folder, &query, budget)?;
    Ok(brief.unwrap_or_else(|| "No memory fits. memory_search looks more widely.".into()))
}

pub fn blame(app: &App, caller: &Caller, mut arguments: Arguments) -> Result<String> {
    let target: String = arguments.required("target")?;
    arguments.finish()?;
    let request = blame::Request {
        target: &target,
        folder: caller.folder.as_deref(),
        project: None,
        limit: USUAL_RESULTS,
    };
    let report = blame::blame(&app.store, &request)?;
    let here = whereabouts(app, caller)?;
    let mut lines = report.remarks;
    lines.extend(report.commit.map(|commit| commit.to_string()));
    for turn in &report.turns {
        let citation = citation(&turn.entry, here);
        let story = turn.story().join(" ");
        lines.push(format!("{citation} ({}) {story}", turn.grounds()));
    }
    if report.turns.is_empty() {
        lines.push("No stored turn is behind it.".into());
    }
    Ok(within_budget(&lines, SEARCH_BUDGET, "\n"))
}

pub fn stats(app: &App, arguments: Arguments) -> Result<String> {
    arguments.finish()?;
    let mut stats = serde_json::to_value(app.store.stats(&app.wanted_jobs())?)?;
    if let Some(fields) = stats.as_object_mut() {
        fields.retain(|name, value| value.is_number() || name == "by_type");
    }
    Ok(stats.to_string())
}
