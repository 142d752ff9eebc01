//! The keys that identify records and turns in every store.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::id::{AgentId, SessionId, text_id};
use crate::text::hash;

// A key is stored as text with one of these in front. Only this file knows them.
const PROVISIONAL: &str = "~";
const SYNTHETIC: &str = "@";
const CALL: &str = "call:";
const TURN_SUMMARY: &str = "turn:";
const SESSION_SUMMARY: &str = "session:";
/// Stands between a key and the number of one of its parts.
const PART: &str = "#";

/// Anthropic's API makes its tool-call ids unique. Other providers may just count.
const UNIQUE_CALL_ID: &str = "toolu_";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum RecordKey {
    /// An id that the host made unique: a record's uuid, or a tool call's id.
    Host(String),
    /// A tool call whose id is unique only within `scope`.
    Call {
        scope: String,
        id: String,
    },
    /// Text from a hook's payload, which the transcript's record takes over when it arrives.
    Provisional(String),
    /// A record that has no id of its own.
    Synthetic(String),
    TurnSummary(TurnKey),
    SessionSummary(SessionId),
    /// The hash of a memory that is identified by its text.
    Content(String),
}

impl RecordKey {
    pub fn provisional(parts: &[&str]) -> Self {
        Self::Provisional(hash::key(parts))
    }

    pub fn synthetic(parts: &[&str]) -> Self {
        Self::Synthetic(hash::key(parts))
    }

    /// The key of a tool call, in the record with this `uuid` or else in this turn. A fork's copy
    /// shares both, so they are better scopes than the session.
    pub fn call(id: &str, uuid: Option<&str>, turn: &TurnKey) -> Self {
        if id.starts_with(UNIQUE_CALL_ID) {
            return Self::Host(id.into());
        }
        Self::Call {
            scope: uuid.unwrap_or(turn.as_str()).replace('/', " "),
            id: id.into(),
        }
    }

    /// The key of one of several things that this record or call holds.
    pub fn part(&self, index: usize) -> Self {
        format!("{self}{PART}{index}").into()
    }

    pub fn is_part_of(&self, whole: &Self) -> bool {
        self.to_string().starts_with(&format!("{whole}{PART}"))
    }

    pub fn is_provisional(&self) -> bool {
        matches!(self, Self::Provisional(_))
    }

    /// The id by which the host knows the record or call.
    pub fn host_id(&self) -> Option<&str> {
        match self {
            Self::Host(id) | Self::Call { id, .. } => Some(id),
            _ => None,
        }
    }
}

impl Default for RecordKey {
    fn default() -> Self {
        Self::Host(String::new())
    }
}

impl From<&str> for RecordKey {
    fn from(text: &str) -> Self {
        if let Some(hash) = text.strip_prefix(PROVISIONAL) {
            Self::Provisional(hash.into())
        } else if let Some(hash) = text.strip_prefix(SYNTHETIC) {
            Self::Synthetic(hash.into())
        } else if let Some(turn) = text.strip_prefix(TURN_SUMMARY) {
            Self::TurnSummary(turn.into())
        } else if let Some(session) = text.strip_prefix(SESSION_SUMMARY) {
            Self::SessionSummary(session.into())
        } else if let Some(call) = text.strip_prefix(CALL)
            && let Some((scope, id)) = call.split_once('/')
        {
            Self::Call {
                scope: scope.into(),
                id: id.into(),
            }
        } else {
            Self::Host(text.into())
        }
    }
}

impl From<String> for RecordKey {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<RecordKey> for String {
    fn from(key: RecordKey) -> Self {
        key.to_string()
    }
}

impl fmt::Display for RecordKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host(id) | Self::Content(id) => f.write_str(id),
            Self::Call { scope, id } => write!(f, "{CALL}{scope}/{id}"),
            Self::Provisional(hash) => write!(f, "{PROVISIONAL}{hash}"),
            Self::Synthetic(hash) => write!(f, "{SYNTHETIC}{hash}"),
            Self::TurnSummary(turn) => write!(f, "{TURN_SUMMARY}{turn}"),
            Self::SessionSummary(session) => write!(f, "{SESSION_SUMMARY}{session}"),
        }
    }
}

text_id! {
    /// A turn is named by the record that opened it, and a sub-agent's run by its agent.
    TurnKey
}

impl TurnKey {
    pub fn opened_by(record: &RecordKey) -> Self {
        Self(record.to_string())
    }

    pub fn of_agent(session: &SessionId, agent: &AgentId) -> Self {
        Self(format!("{session}/{agent}"))
    }

    /// The record that opened a turn of the main conversation.
    pub fn opener(&self) -> RecordKey {
        self.as_str().into()
    }

    pub fn summary(&self) -> RecordKey {
        RecordKey::TurnSummary(self.clone())
    }
}

impl SessionId {
    pub fn summary(&self) -> RecordKey {
        RecordKey::SessionSummary(self.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_survives_being_stored() {
        let session = SessionId::from("s1");
        let provisional = RecordKey::provisional(&["text"]);
        for key in [
            RecordKey::Host("6f7d332b".into()),
            RecordKey::call("toolu_1", None, &"t1".into()),
            RecordKey::call("functions.Bash:0/a", None, &"s1/agent".into()),
            RecordKey::synthetic(&["text"]),
            TurnKey::opened_by(&provisional).summary(),
            session.summary(),
            provisional,
        ] {
            assert_eq!(RecordKey::from(key.to_string()), key);
        }
    }
}
