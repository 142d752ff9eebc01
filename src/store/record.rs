//! The lines of an export. They are a public, versioned format; `docs/sharing.md` describes it.

use serde::{Deserialize, Serialize};

use super::{Archived, Curation, Grave, TurnRow};
use crate::domain::{Action, Agent, Content, Place, is_default, time::Millis};

pub const FORMAT: &str = "afterword";
pub const VERSION: u32 = 1;

/// A line refers only to lines before it. `project` is a project's key, or null for global.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "record", rename_all = "snake_case")]
pub enum Record {
    Header {
        format: String,
        version: u32,
    },
    Project {
        key: String,
        name: String,
        root: Option<String>,
        remote: Option<String>,
    },
    Tombstone {
        project: Option<String>,
        of: Grave,
        at: Millis,
    },
    Session {
        id: String,
        project: Option<String>,
        host: String,
    },
    Transcript {
        key: String,
        path: String,
    },
    Turn(TurnRow),
    Agent(Agent),
    Action(Box<Action>),
    Entry(Box<EntryRecord>),
    Curation {
        project: Option<String>,
        of: Archived,
        #[serde(flatten)]
        curation: Curation,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct EntryRecord {
    pub project: Option<String>,
    #[serde(flatten)]
    pub content: Content,
    /// For a message or summary.
    #[serde(default, skip_serializing_if = "is_default")]
    pub place: Option<Place>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub changed_at: Millis,
    /// The sessions that hold a message, each with the message's second key.
    #[serde(default, skip_serializing_if = "is_default")]
    pub held_by: Vec<(String, i64)>,
    /// For any other memory.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sightings: Vec<SightingRecord>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct SightingRecord {
    pub place: Place,
    /// Given only where it differs from the entry's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub content: Option<Content>,
}
