//! The lines of export format 1, exactly as the first release wrote them.
//!
//! These types are frozen, down to the order of their fields. They name no other type of ours, so
//! that no change elsewhere can alter the format.

pub mod read;
pub mod write;

use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Serialize, Deserialize)]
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
        of: TombstoneKey,
        at: i64,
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
    Turn(Turn),
    Agent(Agent),
    Action(Box<Action>),
    Entry(Box<Entry>),
    Curation {
        project: Option<String>,
        of: EntryName,
        #[serde(flatten)]
        curation: Curation,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TombstoneKey {
    /// A kind and a hash.
    Memory(String, String),
    Keyed(String),
    Call(String),
    Outdated(String),
    Prompt(String),
    Session(String),
    Project,
}

#[derive(Serialize, Deserialize)]
pub struct Turn {
    key: String,
    session: String,
    #[serde(default, skip_serializing_if = "is_default")]
    agent: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    previous: Option<String>,
    level: String,
    #[serde(default, skip_serializing_if = "is_default")]
    textless: bool,
    claim: i64,
    started_at: i64,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Agent {
    session: String,
    id: String,
    agent_type: Option<String>,
    task: Option<String>,
    tool_use_id: Option<String>,
    parent_agent_id: Option<String>,
    parent_turn: Option<String>,
    started_at: i64,
}

#[derive(Serialize, Deserialize)]
pub struct Action {
    place: Place,
    tool: String,
    #[serde(default, skip_serializing_if = "is_default")]
    target: String,
    #[serde(default, skip_serializing_if = "is_default")]
    input: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    prompt_hash: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    result: ToolResult,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct ToolResult {
    outcome: String,
    #[serde(skip_serializing_if = "is_default")]
    detail: Option<String>,
}

impl Default for ToolResult {
    fn default() -> Self {
        Self {
            outcome: "pending".into(),
            detail: None,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    project: Option<String>,
    #[serde(flatten)]
    content: Content,
    #[serde(default, skip_serializing_if = "is_default")]
    place: Option<Place>,
    #[serde(default, skip_serializing_if = "is_default")]
    changed_at: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    held_by: Vec<(String, i64)>,
    #[serde(default, skip_serializing_if = "is_default")]
    sightings: Vec<Sighting>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Sighting {
    place: Place,
    #[serde(default, skip_serializing_if = "is_default")]
    content: Option<Content>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Place {
    record: String,
    at: i64,
    #[serde(skip_serializing_if = "is_default")]
    session: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    agent: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    turn: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    stream: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    position: i64,
    #[serde(skip_serializing_if = "is_default")]
    uuid: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    parent_uuid: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    role: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    version: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    slug: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    claim: i64,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Content {
    /// Always written. Without it, an entry is a note.
    kind: Option<String>,
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    memory_type: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    title: Option<String>,
    text: String,
    #[serde(skip_serializing_if = "is_default")]
    topics: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    files: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    confidence: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    quality: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    detail: Detail,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Detail {
    /// Left out for `auto-capture`.
    #[serde(skip_serializing_if = "is_default")]
    origin: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    files_read: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    decisions: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    commits: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    errors: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    quotes: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    web: bool,
    #[serde(skip_serializing_if = "is_default")]
    model: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    extractive: Option<Box<Content>>,
}

/// A kind, and a key or hash.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct EntryName(String, String);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Curation {
    #[serde(skip_serializing_if = "is_default")]
    pinned: (i64, bool),
    #[serde(skip_serializing_if = "is_default")]
    merged: (i64, Option<EntryName>),
    #[serde(skip_serializing_if = "is_default")]
    replaced: (i64, Option<(EntryName, bool)>),
    #[serde(skip_serializing_if = "is_default")]
    events: Vec<Event>,
    #[serde(skip_serializing_if = "is_default")]
    links: Vec<(EntryName, bool)>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Event {
    key: String,
    kind: String,
    at: i64,
}
