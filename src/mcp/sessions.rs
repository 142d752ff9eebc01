//! `memory_sessions`, and `memory_get` for a session.

use anyhow::{Context, Result};

use super::answer::within_budget;
use super::arguments::Arguments;
use crate::app::App;
use crate::domain::{Entry, EntryId, Role};
use crate::edge::wording;
use crate::host::Caller;
use crate::recall::search::Request;
use crate::recall::semantic::Semantic;
use crate::recall::sessions::{self, Overview};
use crate::recall::snippet::snippet;
use crate::recall::{lookup, reference};
use crate::store::Store;
use crate::text;

const LIST_BUDGET: usize = 2000;
const USUAL_SESSIONS: usize = 10;
const MAX_SESSIONS: usize = 200;
const TITLE_LENGTH: usize = 100;
const SNIPPET_LENGTH: usize = 200;
const LISTED_LENGTH: usize = 240;

/// Kept back for the wrapper and the line that says how to read on.
const FRAME_TOKENS: usize = 150;
const JOIN_TOKENS: usize = 4;
/// Rather than clip each message to less than this, the answer ends early.
const LEAST_MESSAGE_TOKENS: usize = 200;

pub fn list(
    app: &App,
    semantic: &mut Semantic,
    caller: &Caller,
    mut arguments: Arguments,
) -> Result<String> {
    let query: String = arguments.optional("query")?.unwrap_or_default();
    let budget = arguments.budget(LIST_BUDGET)?;
    let limit = match arguments.optional::<usize>("limit")? {
        None => USUAL_SESSIONS,
        Some(0) => MAX_SESSIONS,
        Some(limit) => limit.min(MAX_SESSIONS),
    };
    let store = &app.store;
    let here = app.project_in(caller.folder.as_deref())?;
    let request = Request {
        query: &query,
        filter: arguments.into_filters()?.resolve(store, here)?.strictly()?,
        limit,
        ..Request::default()
    };
    let found = sessions::find(app, semantic, request)?;
    let mut parts = Vec::new();
    for matched in &found.sessions {
        let mut part = description(&sessions::overview(store, &matched.session)?);
        if caller.session.as_ref() == Some(&matched.session) {
            part += "\n  This is the current session.";
        }
        for hit in store.entries(matched.best_hit.as_slice())? {
            let text = &hit.content.text;
            let snippet = snippet(text, &found.query, SNIPPET_LENGTH, str::to_string);
            part += &format!("\n  {} {snippet}", citation(&hit));
        }
        parts.push(part);
    }
    if parts.is_empty() {
        return Ok("No session matches.".into());
    }
    Ok(within_budget(&parts, budget, "\n"))
}

/// The session and its project have been named above it.
fn citation(entry: &Entry) -> String {
    let web = entry.content.detail.web.then(|| "after web content".into());
    reference::citation(entry, web.as_slice())
}

fn description(session: &Overview) -> String {
    let facts = wording::session_facts(session).join(", ");
    let title = text::excerpt(session.title.as_deref().unwrap_or_default(), TITLE_LENGTH);
    let mut text = format!("[session {}, {facts}] {title}", session.short_id);
    let lists = [
        ("Commits", &session.commits),
        ("Pull requests", &session.pull_requests),
    ];
    for (name, list) in lists {
        if !list.is_empty() {
            let items = text::excerpt(&list.join("; "), LISTED_LENGTH);
            text += &format!("\n  {name}: {items}");
        }
    }
    text
}

/// The prompts and each turn's last reply, from the one that follows `after`.
pub fn read(store: &Store, id: &str, after: Option<EntryId>, budget: usize) -> Result<String> {
    let session = lookup::one_session(store, id)?;
    let mut dialogue = sessions::dialogue(store, &session)?;
    if let Some(after) = after {
        let index = dialogue
            .iter()
            .position(|entry| entry.id == after)
            .with_context(|| format!("entry {after} is not a message of session {id}"))?;
        dialogue.drain(..=index);
    }
    let exchanges = without_narration(&dialogue);
    let heading = description(&sessions::overview(store, &session)?);
    let mut left = budget.saturating_sub(FRAME_TOKENS + text::tokens(&heading));
    let mut parts = vec![heading];
    let mut hint = String::new();
    for (index, entry) in exchanges.iter().enumerate() {
        let remaining = exchanges.len() - index;
        let share = (left / remaining).max(LEAST_MESSAGE_TOKENS);
        let whole = format!("{}\n{}", citation(entry), entry.content.text);
        let part = text::within_tokens(&reference::inert(&whole), share - JOIN_TOKENS);
        let cost = text::tokens(&part) + JOIN_TOKENS;
        if cost > left && index > 0 {
            let last = exchanges[index - 1].id;
            hint = format!("\n({remaining} more; call again with after: {last}.)");
            break;
        }
        left = left.saturating_sub(cost);
        parts.push(part);
    }
    Ok(within_budget(&parts, budget, "\n\n") + &hint)
}

/// Leaves out what the assistant said on its way to a turn's end, and what was rewound.
fn without_narration(dialogue: &[Entry]) -> Vec<&Entry> {
    let mut kept = Vec::new();
    for turn in dialogue.chunk_by(|one, next| one.place.turn == next.place.turn) {
        for (index, entry) in turn.iter().enumerate() {
            let is_wanted = entry.place.role == Some(Role::User) || index + 1 == turn.len();
            if is_wanted && !entry.turn.rewound {
                kept.push(entry);
            }
        }
    }
    kept
}
