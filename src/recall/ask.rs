//! Asks the agent to write the notes, since a sentence picked from a conversation seldom stands
//! alone.

use anyhow::Result;

use crate::config::{Ask, Config, Mode};
use crate::domain::{SessionId, time};
use crate::store::{MetaKey, Store};

/// Live sessions were tried with these very words, so test any others.
pub const NOTE: &str = "afterword keeps this project's long-term notes, and reads them from your \
    replies. When you learn something that a later, different task will need, add a line of its \
    own: `★ Remember (TYPE): one sentence that stands alone, with the reason and exact names`. \
    TYPE is decision, discovery, howto or preference. Note the user's standing rules and \
    corrections, settled choices, confirmed root causes and how to run things here. Write `(TYPE, \
    replaces #ID)` if it overturns a note you were shown, and `(preference, global)` if the user \
    means every project. Skip progress, guesses, unaccepted proposals, routine fixes, secrets and \
    what is noted already. Most turns need none.";

/// `attended` is whether a person is watching, if the host says. A script's output must not change.
pub fn is_wanted(config: &Config, attended: Option<bool>) -> bool {
    let captures = matches!(config.capture.mode, Mode::Always | Mode::Decisions);
    match config.capture.ask {
        Ask::Attended => captures && attended == Some(true),
        Ask::Always => captures,
        Ask::Never => false,
    }
}

/// Notes that the session was asked. Returns true once, to someone who has upgraded and has yet
/// to be told of the asking.
pub fn record(store: &Store, session: Option<&SessionId>) -> Result<bool> {
    store.write(|tx| {
        if let Some(session) = session {
            tx.set_meta(MetaKey::AskedAt(session), time::now())?;
        }
        let is_owed = tx.meta(MetaKey::OwesNoticeOfAsking)? == Some(1);
        if is_owed {
            tx.set_meta(MetaKey::OwesNoticeOfAsking, 0)?;
        }
        Ok(is_owed)
    })
}
