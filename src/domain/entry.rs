//! Entries: the messages and memories that people search.

use serde::{Deserialize, Serialize};

use super::{is_default, named_enum, time::Millis};

pub type Id = i64;

named_enum! {
    #[derive(Default)]
    Kind {
        #[default]
        Note = "note",
        Insight = "insight",
        Observation = "observation",
        Summary = "summary",
        Message = "message",
    }
}

impl Kind {
    /// Whether an entry is identified by its text. The others are identified by their source.
    pub fn is_hashed(self) -> bool {
        !matches!(self, Self::Summary | Self::Message)
    }
}

named_enum! {
    Role { User = "user", Assistant = "assistant" }
}

named_enum! {
    /// Whatever comes from a transcript is `auto-capture`, whether a hook or `import` got there first.
    #[derive(Default)]
    Origin {
        #[default]
        Auto = "auto-capture",
        Manual = "manual",
        Import = "import",
    }
}

/// Where and when something was said, in the host's own ids.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    /// The record's uuid or tool-use id. Keys that we make up start with `~` (text from a
    /// payload, which a real record may take over) or `@` (a record that has no id).
    pub record: String,
    pub at: Millis,
    #[serde(skip_serializing_if = "is_default")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub agent: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub turn: Option<String>,
    /// The key of the transcript that holds the record.
    #[serde(skip_serializing_if = "is_default")]
    pub stream: Option<String>,
    /// The record's line; for payload text, just its order.
    #[serde(skip_serializing_if = "is_default")]
    pub position: i64,
    #[serde(skip_serializing_if = "is_default")]
    pub uuid: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub parent_uuid: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub role: Option<Role>,
    #[serde(skip_serializing_if = "is_default")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub slug: Option<String>,
    /// Of the sessions that hold copies of one record, the lowest claim owns it.
    #[serde(skip_serializing_if = "is_default")]
    pub claim: i64,
}

impl Place {
    pub fn is_provisional(&self) -> bool {
        self.record.starts_with('~')
    }

    /// Orders the copies of one record. It does not depend on which was read first.
    pub fn ownership(&self) -> (i64, Option<&str>) {
        (self.claim, self.session.as_deref())
    }
}

/// What an entry says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Content {
    pub kind: Kind,
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub class: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub title: Option<String>,
    pub text: String,
    #[serde(skip_serializing_if = "is_default")]
    pub topics: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub files: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub confidence: Option<f64>,
    /// The score before feedback.
    #[serde(skip_serializing_if = "is_default")]
    pub quality: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub detail: Detail,
}

/// The fields that few entries have, and that no query filters by index.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Detail {
    #[serde(skip_serializing_if = "is_default")]
    pub origin: Origin,
    #[serde(skip_serializing_if = "is_default")]
    pub files_read: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub decisions: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub commits: Vec<String>,
    /// Signatures of the errors that a bugfix ended.
    #[serde(skip_serializing_if = "is_default")]
    pub errors: Vec<String>,
    /// The spans of the dialogue that the text quotes, when it is not itself one span.
    #[serde(skip_serializing_if = "is_default")]
    pub quotes: Vec<String>,
    /// The turn fetched web content, which may have steered what was said.
    #[serde(skip_serializing_if = "is_default")]
    pub web: bool,
    /// The model that wrote a summary.
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    /// The extractive summary that the model's wording replaced.
    #[serde(skip_serializing_if = "is_default")]
    pub extractive: Option<Box<Content>>,
}

impl Content {
    /// A summary as the rules wrote it, even after a model has reworded it.
    pub fn extractive(&self) -> &Content {
        self.detail.extractive.as_deref().unwrap_or(self)
    }
}

/// An entry as `--json` prints it. The field names are a public interface.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub id: Id,
    pub kind: Kind,
    #[serde(rename = "type")]
    pub class: Option<String>,
    pub title: Option<String>,
    pub text: String,
    pub project: Option<String>,
    pub topics: Vec<String>,
    pub files: Vec<String>,
    pub files_read: Vec<String>,
    pub decisions: Vec<String>,
    pub commits: Vec<String>,
    pub related: Vec<Id>,
    pub confidence: Option<f64>,
    pub quality: Option<f64>,
    pub usage_count: i64,
    pub last_used_at: Option<String>,
    pub hash: String,
    pub score: Option<f64>,
    pub similarity: Option<f64>,
    pub created_at: String,
    pub role: Option<Role>,
    pub session_id: Option<String>,
    pub uuid: Option<String>,
    pub parent_uuid: Option<String>,
    pub source: Option<Source>,
    pub agent: Option<AgentRef>,
    pub origin: Origin,
    pub model: Option<String>,
    pub pinned: bool,
    pub votes: i64,
    pub sighting_count: i64,
    pub merged: Vec<Id>,
    pub merged_into: Option<Id>,
    pub replaces: Vec<Id>,
    pub replaced_by: Option<Id>,
    pub may_replace: Vec<Id>,
    pub may_be_replaced_by: Vec<Id>,
    pub from_web: bool,
    #[serde(skip)]
    pub project_id: Id,
    #[serde(skip)]
    pub place: Place,
}

impl Entry {
    /// The most telling name of what this is: `gotcha`, `turn summary`, `user message`.
    pub fn label(&self) -> String {
        match (self.kind, &self.class, self.role) {
            (Kind::Message, _, Some(role)) => format!("{role} message"),
            (Kind::Summary, Some(class), _) => format!("{class} summary"),
            (kind, Some(class), _) if class != "general" => format!("{kind}: {class}"),
            (kind, ..) => kind.to_string(),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Source {
    pub file: Option<String>,
    pub line: Option<i64>,
    pub host: String,
    pub version: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct AgentRef {
    pub id: String,
    #[serde(rename = "type")]
    pub class: Option<String>,
    pub parent_agent_id: Option<String>,
    pub tool_use_id: Option<String>,
    pub is_sidechain: bool,
    pub slug: Option<String>,
}
