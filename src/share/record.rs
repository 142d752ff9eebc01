//! The lines of an export, in today's format. It is public; `docs/sharing.md` describes it.

use serde::{Deserialize, Serialize};

use crate::domain::time::Millis;
use crate::domain::{
    Action, Agent, Content, Digest, Place, RecordKey, SessionId, StreamKey, is_default,
};
use crate::redact::redact_strings;
use crate::store::{Alias, Curation, PortableId, TombstoneKey, TurnRow};

pub const FORMAT: &str = "afterword";
pub const VERSION: u32 = 2;
/// The `record` of an export's last line, without which it was cut short. Version 1 has none.
pub const END: &str = "end";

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
        /// When a person named it.
        #[serde(default, skip_serializing_if = "is_default")]
        named_at: Millis,
        /// What a merge or split made mean this project.
        #[serde(default, skip_serializing_if = "is_default")]
        aliases: Vec<Alias>,
    },
    Tombstone {
        project: Option<String>,
        of: TombstoneKey,
        at: Millis,
        /// It stands for dialogue that this export would not have shared. So it erases nothing,
        /// and only keeps that from being added.
        #[serde(default, skip_serializing_if = "is_default")]
        only_bars: bool,
    },
    Session {
        id: SessionId,
        project: Option<String>,
        host: String,
        /// When a person chose its project.
        #[serde(default, skip_serializing_if = "is_default")]
        moved_at: Millis,
    },
    Transcript {
        key: StreamKey,
        path: String,
    },
    Turn(TurnRow),
    Agent(Agent),
    Action(Box<Action>),
    Entry(Box<EntryRecord>),
    /// The messages that a fork holds and another session owns, where those are in another file.
    Copies {
        session: SessionId,
        messages: Vec<(RecordKey, Digest)>,
    },
    Curation {
        project: Option<String>,
        of: PortableId,
        #[serde(flatten)]
        curation: Curation,
    },
}

impl Record {
    /// Goes by the JSON, so that no field can be missed, not even one that is added later.
    pub fn redacted(self) -> serde_json::Result<Self> {
        let mut json = serde_json::to_value(&self)?;
        if redact_strings(&mut json) {
            serde_json::from_value(json)
        } else {
            Ok(self)
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct EntryRecord {
    pub project: Option<String>,
    #[serde(flatten)]
    pub content: Content,
    /// For a message or summary.
    #[serde(default, skip_serializing_if = "is_default")]
    pub place: Option<Place>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub changed_at: Millis,
    /// The sessions that hold a message, each with the message's digest there.
    #[serde(default, skip_serializing_if = "is_default")]
    pub held_by: Vec<(SessionId, Digest)>,
    /// A model has read the message for `distill`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub distilled: bool,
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
