//! Where and when something was said.

use serde::{Deserialize, Serialize};

use super::id::{AgentId, SessionId, StreamKey};
use super::key::{RecordKey, TurnKey};
use super::time::Millis;
use super::{Agent, is_default, named_enum};

named_enum! {
    Role { User = "user", Assistant = "assistant" }
}

/// In the host's own ids, so that it means the same in every store.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    pub record: RecordKey,
    pub at: Millis,
    #[serde(skip_serializing_if = "is_default")]
    pub session: Option<SessionId>,
    #[serde(skip_serializing_if = "is_default")]
    pub agent: Option<AgentId>,
    #[serde(skip_serializing_if = "is_default")]
    pub turn: Option<TurnKey>,
    /// The transcript that holds the record.
    #[serde(skip_serializing_if = "is_default")]
    pub stream: Option<StreamKey>,
    /// The record's line; for provisional text, just its order.
    #[serde(skip_serializing_if = "is_default")]
    pub position: i64,
    #[serde(skip_serializing_if = "is_default")]
    pub uuid: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub parent_uuid: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub role: Option<Role>,
    /// The client's version.
    #[serde(skip_serializing_if = "is_default")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub slug: Option<String>,
    /// When its transcript was opened. Of the copies that forks make, the first opened is the
    /// original.
    #[serde(skip_serializing_if = "is_default")]
    pub opened_at: Millis,
}

impl Place {
    pub fn move_to_run_of(&mut self, agent: &Agent) {
        self.session = Some(agent.session.clone());
        self.agent = Some(agent.id.clone());
        self.turn = Some(agent.turn());
    }

    pub fn is_provisional(&self) -> bool {
        self.record.is_provisional()
    }

    /// Whether this copy of a record owns it rather than `other`. That does not depend on which
    /// of them was read first.
    pub fn outranks(&self, other: &Self) -> bool {
        (self.opened_at, &self.session) < (other.opened_at, &other.session)
    }
}
