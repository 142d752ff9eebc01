//! Finds sessions, and gathers what a list or a reader shows of one.

use anyhow::{Context, Result};

use super::lookup::UnknownSession;
use super::query::Query;
use super::search::{Request, search};
use super::semantic::Semantic;
use crate::app::App;
use crate::domain::time::Millis;
use crate::domain::{Entry, EntryId, MemoryType, SessionId, extend_unique};
use crate::store::{Store, Stored};
use crate::text;

/// Several hits are often in one session.
const HITS_PER_SESSION: usize = 10;
const SHORT_ID: usize = 8;
const TITLE_LENGTH: usize = 100;

#[derive(Default)]
pub struct Found {
    pub sessions: Vec<Match>,
    pub query: Query,
}

pub struct Match {
    pub session: SessionId,
    /// A list without a query has none.
    pub best_hit: Option<EntryId>,
}

pub struct Overview {
    pub id: SessionId,
    pub short_id: String,
    pub title: Option<String>,
    /// The host or the person gave the title, rather than a prompt.
    pub is_named: bool,
    pub summary: Option<String>,
    pub project: Option<String>,
    /// The last that it was on.
    pub branch: Option<String>,
    pub host: String,
    pub folder: Option<String>,
    pub started_at: Millis,
    pub ended_at: Millis,
    /// Those of the main conversation.
    pub turns: usize,
    /// Each as its hash and its subject.
    pub commits: Vec<String>,
    pub pull_requests: Vec<String>,
    /// A script gave every prompt.
    pub automated: bool,
}

/// The sessions of the best hits, or with no query the latest. The limit counts sessions.
pub fn find(app: &App, semantic: &mut Semantic, request: Request) -> Result<Found> {
    let max_sessions = request.max_results();
    let named = request.filter.sessions.clone();
    let mut found = Found::default();
    if request.is_listing() {
        for session in app.store.sessions_filtered(&request.filter)? {
            found.sessions.push(Match {
                session,
                best_hit: None,
            });
        }
    } else {
        let request = Request {
            limit: request.limit.saturating_mul(HITS_PER_SESSION),
            ..request
        };
        let results = search(app, semantic, &request)?;
        found.query = results.query;
        for hit in results.hits {
            if let Some(entry) = app.store.stored(hit.id)?
                && let Some(session) = entry.place.session
                && found.sessions.iter().all(|known| known.session != session)
            {
                found.sessions.push(Match {
                    session,
                    best_hit: Some(hit.id),
                });
            }
        }
    }
    // The filter also passes what a named session shares with others.
    if !named.is_empty() {
        found.sessions.retain(|it| named.contains(&it.session));
    }
    found.sessions.truncate(max_sessions);
    Ok(found)
}

/// The main conversation in order, from what a fork inherited on. Where no message was kept, the
/// summaries of its turns stand in.
pub fn dialogue(store: &Store, session: &SessionId) -> Result<Vec<Entry>> {
    let mut ids = store.main_messages(session)?;
    if ids.is_empty() {
        let summaries = store.summaries_in(session)?.into_iter();
        let of_turns = summaries.filter(|summary| summary.content.is(MemoryType::Turn));
        ids = of_turns.map(|summary| summary.id).collect();
    }
    store.entries(&ids)
}

pub fn overview(store: &Store, session: &SessionId) -> Result<Overview> {
    let row = store
        .session(session)?
        .with_context(|| UnknownSession(session.to_string()))?;
    let mut turns = store.turns_of(session)?;
    turns.retain(|turn| turn.agent.is_none());
    let summaries = store.summaries_in(session)?;
    let whole = summaries
        .iter()
        .find(|summary| summary.content.is(MemoryType::Session));

    // The session's own summary lists only so many, and is made from only some of the turns.
    let (mut commits, mut pull_requests) = (Vec::new(), Vec::new());
    let parts = summaries
        .iter()
        .filter(|summary| !summary.content.is(MemoryType::Session));
    for summary in parts.chain(whole) {
        let detail = &summary.content.extractive().detail;
        extend_unique(&mut commits, detail.commits.iter().cloned());
        extend_unique(&mut pull_requests, detail.pull_requests.iter().cloned());
    }
    let (started_at, ended_at) = store.session_times(session)?;
    let name = store.last_title(session)?.map(|title| title.target);
    let is_named = name.is_some();
    let title = match name {
        Some(name) => Some(name),
        None => made_title(store, session, whole.or(summaries.first()))?,
    };
    Ok(Overview {
        id: session.clone(),
        short_id: short_id(store, session)?,
        title,
        is_named,
        summary: whole.map(|summary| summary.content.text.clone()),
        project: store.project(row.project)?.map(|project| project.name),
        branch: turns.iter().rev().find_map(|it| it.facts.branch.clone()),
        host: row.host,
        folder: store.session_folder(session)?,
        started_at,
        ended_at,
        turns: turns.len(),
        commits,
        pull_requests,
        automated: !turns.is_empty() && turns.iter().all(|turn| turn.facts.automated),
    })
}

/// Its summary's title, or else its first words.
fn made_title(
    store: &Store,
    session: &SessionId,
    summary: Option<&Stored>,
) -> Result<Option<String>> {
    if let Some(title) = summary.and_then(|summary| summary.content.title.clone()) {
        return Ok(Some(title));
    }
    let Some(first) = store.main_messages(session)?.first().copied() else {
        return Ok(None);
    };
    let message = store.stored(first)?;
    Ok(message.map(|message| text::excerpt(&message.content.text, TITLE_LENGTH)))
}

/// A start of the id that names no other session, and cannot be taken for an entry's id.
pub fn short_id(store: &Store, session: &SessionId) -> Result<String> {
    let id = session.as_str();
    for length in SHORT_ID..id.len() {
        let start = text::head(id, length);
        let is_number = start.chars().all(|c| c.is_ascii_digit());
        if !is_number && !start.ends_with('-') && store.sessions_like(start)? == [session.clone()] {
            return Ok(start.into());
        }
    }
    Ok(id.into())
}
