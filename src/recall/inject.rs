//! Gives a session its context, and records what it has been given.

use anyhow::Result;

use super::audience::Audience;
use super::choose::{Occasion, choose, text_of};
use super::offer::Pick;
use super::pack;
use super::search::{Request, search};
use super::semantic::Semantic;
use crate::app::App;
use crate::domain::time::{self, Millis};
use crate::domain::{Entry, EntryId, Kind, ProjectId, SessionId};
use crate::store::{self, Filter, Injection, MetaKey, Moment, Store, Tx, Viewer};
use crate::text;

/// A brief on request adds this many of the best search results, if their cosine is this high.
const NEAR_RESULTS: usize = 4;
const NEAR_COSINE: f64 = 0.3;

/// Who a hook has fired for.
pub struct Recipient {
    pub viewer: Option<Viewer>,
    pub folder: Option<String>,
    /// The branch that the host last recorded, for a folder that cannot tell.
    pub recorded_branch: Option<String>,
    pub is_script: bool,
    pub now: Millis,
}

#[derive(Default)]
pub struct Given {
    pub context: Option<String>,
    pub entries: Vec<EntryId>,
    /// The text of the first line.
    pub first: String,
}

impl Given {
    fn of<'a>(picks: impl IntoIterator<Item = &'a Pick>) -> Self {
        let mut entries = Vec::new();
        let mut lines = Vec::new();
        for pick in picks {
            if let Ok(line) = &pick.line {
                entries.push(pick.entry.id);
                lines.push(line.as_str());
            }
        }
        let first = lines.first().and_then(|line| line.split_once("] "));
        Self {
            context: pack::render(&lines),
            first: first.map_or("", |(_, text)| text).into(),
            entries,
        }
    }
}

/// The context that a hook gives back. It goes by words alone, and loads no model.
pub fn for_hook(app: &App, recipient: &Recipient, occasion: &Occasion) -> Result<Given> {
    let store = &app.store;
    if let (Some(viewer), Occasion::Compaction) = (&recipient.viewer, occasion) {
        store.write(|tx| {
            tx.clear_context(&viewer.session)?;
            tx.set_meta(MetaKey::CompactedAt(&viewer.session), recipient.now)
        })?;
    }
    let audience = audience(store, recipient, occasion)?;
    let picks = choose(app, &audience, occasion, app.config.recall.budget)?;
    let has_lines = picks.iter().any(|pick| pick.line.is_ok());
    let Some(viewer) = recipient.viewer.as_ref().filter(|_| has_lines) else {
        return Ok(Given::of(&picks));
    };
    match store.write(|tx| record_new(tx, viewer, occasion.moment(), recipient.now, &picks)) {
        Ok(new) => Ok(Given::of(new)),
        // Better to risk a repeat than to withhold it.
        Err(error) if store::is_store_fault(&error) => Ok(Given::of(&picks)),
        Err(error) => Err(error),
    }
}

pub fn audience(store: &Store, recipient: &Recipient, occasion: &Occasion) -> Result<Audience> {
    let mut audience = Audience::in_folder(store, recipient.folder.as_deref())?;
    audience.is_script = recipient.is_script;
    audience.branch = audience.branch.or(recipient.recorded_branch.clone());
    let Some(viewer) = &recipient.viewer else {
        return Ok(audience);
    };
    // An error that comes back shows that its fix has slipped from view.
    if viewer.agent.is_none() && !matches!(occasion, Occasion::Failure(_) | Occasion::Compaction) {
        let compacted_at = store.meta(MetaKey::CompactedAt(&viewer.session))?;
        audience.own_since = Some((viewer.session.clone(), compacted_at.unwrap_or(0)));
    }
    // The session keeps its project when it changes directory.
    audience.project = store.session_project(&viewer.session)?.or(audience.project);
    audience.session = Some(viewer.session.clone());
    audience.shown = store.in_context(viewer)?.into_iter().collect();
    if matches!(occasion, Occasion::Prompt(_)) {
        audience.shown_turns = store.turns_in_context(viewer)?.into_iter().collect();
    }
    Ok(audience)
}

/// Returns the picks that are new to the viewer. The unique index decides, so that of two hooks
/// that run at once only one shows a memory.
fn record_new<'a>(
    tx: &Tx,
    viewer: &Viewer,
    moment: Moment,
    at: Millis,
    picks: &'a [Pick],
) -> Result<Vec<&'a Pick>> {
    let mut new = Vec::new();
    for pick in picks {
        let Ok(line) = &pick.line else { continue };
        let injection = Injection {
            entry: pick.entry.id,
            agent: viewer.agent.clone(),
            moment,
            reason: Some(pick.reason.summary()),
            tokens: text::tokens(line) as i64,
            at,
        };
        if tx.record_injection(&viewer.session, &injection)? {
            new.push(pick);
        }
    }
    Ok(new)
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
    let mut audience = Audience::in_folder(&app.store, folder)?;
    // A session that asks for the brief wants the hand-off too.
    audience.session = session.filter(|_| !query.trim().is_empty()).cloned();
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
    // Reading must work even when the store cannot be written.
    let _ = store.write_if_free(|tx| {
        for memory in memories {
            let injection = Injection {
                entry: memory.id,
                agent: None,
                moment: Moment::Asked,
                reason: None,
                tokens: text::tokens(&memory.content.text) as i64,
                at: time::now(),
            };
            tx.record_injection(session, &injection)?;
        }
        Ok(())
    });
}
