//! Captures the caller's session now, together with what the agent itself has to say of it.

use anyhow::Result;

use crate::app::App;
use crate::capture::{self, CapturedSession, discover, note, note::Note};
use crate::domain::{Entry, MemoryType, Producer, SessionId};
use crate::host::Caller;

/// What the agent adds in its own words.
pub struct Account {
    pub summary: Option<String>,
    pub topics: Vec<String>,
    pub decisions: Vec<String>,
}

pub struct Checkpoint {
    /// An error if only the notes could be stored.
    pub session: Result<CapturedSession>,
    /// Each with whether it is new.
    pub notes: Vec<(Entry, bool)>,
}

pub fn take(app: &App, caller: &Caller, account: Account) -> Result<Checkpoint> {
    let mut texts = Vec::new();
    if let Some(summary) = account.summary {
        texts.push((summary, MemoryType::Session));
    }
    for decision in account.decisions {
        texts.push((decision, MemoryType::Decision));
    }
    texts.retain(|(text, _)| !text.trim().is_empty());

    // What the agent wrote is worth keeping even without a transcript.
    let session = match capture_session(app, caller) {
        Err(error) if texts.is_empty() => return Err(error),
        outcome => outcome,
    };
    let captured = session.as_ref().ok();
    // Topics need a note to hang on.
    if texts.is_empty()
        && !account.topics.is_empty()
        && let Some(summary) = captured.and_then(|session| session.summary.as_ref())
    {
        texts.push((summary.content.text.clone(), MemoryType::Session));
    }

    let mut notes = Vec::new();
    for (text, memory_type) in texts {
        let note = Note {
            text,
            memory_type: Some(memory_type),
            producer: Producer::Assistant,
            tags: account.topics.clone(),
            folder: caller.folder.clone(),
            replaces: None,
            session: captured.map(|session| session.id.clone()),
        };
        notes.extend(note::remember(app, &note)?);
    }
    Ok(Checkpoint { session, notes })
}

/// The session that the caller names, or if that is stale the project's latest.
fn capture_session(app: &App, caller: &Caller) -> Result<CapturedSession> {
    let folder = caller.folder.as_deref();
    let current = caller
        .session
        .as_ref()
        .filter(|id| discover::is_current(app, id, folder));
    capture::session(app, current.map(SessionId::as_str), folder)
}
