//! Gives a session its context, and records what it has been given.

use anyhow::Result;

use super::audience::Audience;
use super::choose::{Occasion, Pick, choose, text_of};
use super::pack;
use super::search::{Request, search};
use super::semantic::Semantic;
use crate::app::App;
use crate::domain::{Entry, EntryId, Kind, ProjectId, SessionId, time};
use crate::store::{self, Filter, MetaKey, Moment, Reader, Store, Tx};
use crate::text;

/// A brief on request adds this many of the best search results, if their cosine is this high.
const NEAR_RESULTS: usize = 4;
const NEAR_COSINE: f64 = 0.3;

/// The context that a hook gives back. It goes by words alone, and loads no model.
pub fn for_hook(
    app: &App,
    reader: Option<&Reader>,
    folder: Option<&str>,
    occasion: &Occasion,
    after_compaction: bool,
) -> Result<Option<String>> {
    let store = &app.store;
    let budget = app.config.recall.budget;
    let here = Audience::in_folder(store, folder)?;
    let Some(reader) = reader else {
        return Ok(text_of(&choose(app, &here, occasion, budget)?));
    };
    if after_compaction && matches!(occasion, Occasion::SessionStart) {
        store.write(|tx| {
            tx.clear_context(&reader.session)?;
            tx.set_meta(MetaKey::CompactedAt(&reader.session), time::now())
        })?;
    }
    let audience = in_session(store, here, reader, occasion)?;
    let picks = choose(app, &audience, occasion, budget)?;
    if picks.iter().all(|pick| pick.line.is_err()) {
        return Ok(None);
    }
    match store.write(|tx| record_new(tx, reader, occasion.moment(), &picks)) {
        Ok(lines) => Ok(pack::render(&lines)),
        // Better to risk a repeat than to withhold it.
        Err(error) if store::is_store_fault(&error) => Ok(text_of(&picks)),
        Err(error) => Err(error),
    }
}

/// Adds what is known of the reader to what is known of its folder.
fn in_session(
    store: &Store,
    here: Audience,
    reader: &Reader,
    occasion: &Occasion,
) -> Result<Audience> {
    let mut own_since = None;
    // An error that comes back shows that its fix has slipped from view.
    if reader.agent.is_none() && !matches!(occasion, Occasion::Failure(_)) {
        let compacted_at = store.meta(MetaKey::CompactedAt(&reader.session))?;
        own_since = Some((reader.session.clone(), compacted_at.unwrap_or(0)));
    }
    Ok(Audience {
        // The session keeps its project when it changes directory.
        project: store.session_project(&reader.session)?.or(here.project),
        checkout: here.checkout,
        shown: store.in_context(reader)?.into_iter().collect(),
        own_since,
    })
}

/// Returns the lines that are new to the reader. The unique index decides, so that of two hooks
/// that run at once only one shows a memory.
fn record_new<'a>(
    tx: &Tx,
    reader: &Reader,
    moment: Moment,
    picks: &'a [Pick],
) -> Result<Vec<&'a str>> {
    let mut lines = Vec::new();
    for pick in picks {
        if let Ok(line) = &pick.line
            && tx.record_injection(reader, pick.entry.id, moment, text::tokens(line))?
        {
            lines.push(line.as_str());
        }
    }
    Ok(lines)
}

/// The brief that an agent asks for: on the query, or with none on the project.
pub fn on_request(
    app: &App,
    semantic: &mut Semantic,
    session: Option<&SessionId>,
    folder: Option<&str>,
    query: &str,
    budget: usize,
) -> Result<Option<String>> {
    let audience = Audience::in_folder(&app.store, folder)?;
    let picks = if query.trim().is_empty() {
        choose(app, &audience, &Occasion::SessionStart, budget)?
    } else {
        let occasion = Occasion::Asked {
            query,
            near_in_meaning: &near_in_meaning(app, semantic, audience.project, query)?,
        };
        choose(app, &audience, &occasion, budget)?
    };
    if let Some(session) = session {
        let shown = picks.iter().filter(|pick| pick.line.is_ok());
        record_shown(&app.store, session, shown.map(|pick| &pick.entry));
    }
    Ok(text_of(&picks))
}

fn near_in_meaning(
    app: &App,
    semantic: &mut Semantic,
    project: Option<ProjectId>,
    query: &str,
) -> Result<Vec<EntryId>> {
    let request = Request {
        query,
        filter: Filter {
            projects: project.into_iter().chain([ProjectId::GLOBAL]).collect(),
            kinds: vec![Kind::Insight, Kind::Observation, Kind::Note],
            ..Filter::default()
        },
        limit: NEAR_RESULTS,
        ..Request::default()
    };
    let mut hits = search(app, semantic, &request)?.hits;
    hits.retain(|hit| hit.similarity.is_some_and(|cosine| cosine >= NEAR_COSINE));
    Ok(hits.iter().map(|hit| hit.id).collect())
}

/// Notes what a session asked for and has now seen, so that it is neither injected again nor
/// captured as an echo.
pub fn record_shown<'a>(
    store: &Store,
    session: &SessionId,
    entries: impl Iterator<Item = &'a Entry>,
) {
    let memories: Vec<&Entry> = entries
        .filter(|entry| entry.content.kind.is_hashed())
        .collect();
    if memories.is_empty() {
        return;
    }
    let reader = Reader {
        session: session.clone(),
        agent: None,
    };
    // Reading must work even when the store cannot be written.
    let _ = store.write_if_free(|tx| {
        for memory in memories {
            let tokens = text::tokens(&memory.content.text);
            tx.record_injection(&reader, memory.id, Moment::Asked, tokens)?;
        }
        Ok(())
    });
}
