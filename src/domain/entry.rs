//! Entries: the messages and memories that people search, with all that is known of each.

use super::content::{Content, Kind};
use super::conversation::{Agent, TurnFacts};
use super::id::{EntryId, ProjectId};
use super::key::RecordKey;
use super::memory_type::MemoryType;
use super::place::Place;
use super::time::Millis;
use crate::text::hash;

#[derive(Clone, Debug)]
pub struct Entry {
    pub id: EntryId,
    pub project: ProjectId,
    /// A global note has none.
    pub project_name: Option<String>,
    /// With the topics and files of what was merged into it.
    pub content: Content,
    pub place: Place,
    pub source: Option<Source>,
    /// The sub-agent whose work it is.
    pub agent: Option<Agent>,
    pub turn: TurnFacts,
    /// The score after feedback.
    pub quality: Option<f64>,
    pub pinned: bool,
    pub votes: i64,
    pub usage_count: i64,
    pub last_used_at: Option<Millis>,
    pub sighting_count: i64,
    pub links: Links,
}

/// How an entry stands to others.
#[derive(Clone, Debug, Default)]
pub struct Links {
    pub related: Vec<EntryId>,
    pub merged: Vec<EntryId>,
    pub merged_into: Option<EntryId>,
    pub replaces: Vec<EntryId>,
    pub replaced_by: Option<EntryId>,
    pub may_replace: Vec<EntryId>,
    pub may_be_replaced_by: Vec<EntryId>,
    /// For a failed command, an entry of the turn in which it next passed.
    pub resolved_in: Option<EntryId>,
}

/// The transcript or database that an entry was read from.
#[derive(Clone, Debug)]
pub struct Source {
    pub host: String,
    pub file: Option<String>,
    pub line: Option<i64>,
}

impl Entry {
    /// The most telling name of what this is: `insight: gotcha`, `turn summary`, `user message`.
    pub fn label(&self) -> String {
        if let Some(outcome) = self.content.detail.outcome {
            return format!("{}: {outcome}", self.content.kind);
        }
        match (
            self.content.kind,
            &self.content.memory_type,
            self.place.role,
        ) {
            (Kind::Message, _, Some(role)) => format!("{role} message"),
            (Kind::Summary, Some(memory_type), _) => format!("{memory_type} summary"),
            (Kind::Commit, Some(MemoryType::PullRequest), _) => "pull request".into(),
            (kind, None | Some(MemoryType::General), _) => kind.to_string(),
            (kind, Some(memory_type), _) => format!("{kind}: {memory_type}"),
        }
    }

    /// The SHA-256 of its normalised text.
    pub fn hash(&self) -> String {
        match &self.place.record {
            RecordKey::Content(hash) => hash.clone(),
            _ => hash::content(&self.content.text),
        }
    }

    /// The entry that is shown for this one: itself, unless it was merged.
    pub fn shown_as(&self) -> EntryId {
        self.links.merged_into.unwrap_or(self.id)
    }
}
