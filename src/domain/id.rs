//! Ids. Each has a type of its own, so that one cannot be passed for another.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Defines an id that is a row's number, and so means nothing in another store.
macro_rules! row_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub i64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = ParseIntError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    };
}

/// Defines an id that comes from a host, and so is the same in every store.
macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(String);

        impl $name {
            #[allow(dead_code, reason = "not every kind of id is needed as text")]
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}
pub(super) use text_id;

row_id! {
    /// The number that people see as `#42`. It is never reused.
    EntryId
}
row_id!(ProjectId);
row_id!(RemoteId);
row_id!(StreamId);
row_id!(SessionRowId);

impl ProjectId {
    /// The project of notes that hold everywhere.
    pub const GLOBAL: Self = Self(0);
}

text_id!(SessionId);
text_id!(AgentId);
text_id! {
    /// Names one transcript. It leaves out the path, because entering a worktree moves the file.
    StreamKey
}

impl StreamKey {
    pub fn of(session: &SessionId, agent: Option<&AgentId>) -> Self {
        match agent {
            Some(agent) => Self(format!("{session}/{agent}")),
            None => Self(session.to_string()),
        }
    }

    /// The key of a further file of the same conversation.
    pub fn part(&self, name: &str) -> Self {
        Self(format!("{self}/{name}"))
    }
}

/// A short hash of who said which words. It joins a payload's text to its record in a transcript.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(pub i64);

impl SessionId {
    /// Enough of its start to tell it from others, as a rule.
    pub fn short(&self) -> &str {
        shortened(self.as_str(), SHORT_SESSION_ID)
    }
}

impl AgentId {
    pub fn short(&self) -> &str {
        shortened(self.as_str(), SHORT_AGENT_ID)
    }
}

const SHORT_SESSION_ID: usize = 8;
const SHORT_AGENT_ID: usize = 7;
/// OpenCode's ids and version 7 UUIDs begin with the time. This many bytes reach its milliseconds.
const SHORT_TIMED_ID: usize = 13;
/// Where a UUID gives its version, with the dash before.
const UUID_VERSION: std::ops::Range<usize> = 13..15;

fn shortened(id: &str, length: usize) -> &str {
    let is_timed = id.starts_with("ses_") || id.get(UUID_VERSION) == Some("-7");
    crate::text::head(id, if is_timed { SHORT_TIMED_ID } else { length })
}
