//! What the transcript's parser remembers between records.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::domain::{AgentId, Place};

const MAX_SIDECHAIN_RECORDS: usize = 128;

pub type Sink<'a> = crate::transcript::Sink<'a, ParserState>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ParserState {
    pub sidechains: Sidechains,
    /// A forked agent's file opens with a copy of its parent's call.
    pub inherited: bool,
    /// The last call presented a plan. The client interrupts that to hand it to a fresh session.
    pub presents_plan: bool,
    /// The session has started agents, so that a teammate who writes to it is its own.
    pub has_agents: bool,
    /// The teammates that it started, as `name@team`.
    pub teammates: Vec<AgentId>,
}

/// Recent records of sub-agents that client 1.0 wrote into the session's own file, each with its
/// agent. A warm-up has none.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sidechains(VecDeque<(String, Option<AgentId>)>);

impl Sidechains {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The agent of a record, and whether the record is its first. Where the client gave agents
    /// no id, the first record's uuid serves as one.
    pub fn follow(
        &mut self,
        place: &Place,
        named: Option<AgentId>,
        is_warm_up: bool,
    ) -> Option<(AgentId, bool)> {
        let uuid = place.record.to_string();
        let known = self.agent_before(named.as_ref(), place.parent_uuid.as_ref());
        let is_first = known.is_none();
        let agent = match known {
            Some(agent) => agent.clone(),
            None if is_warm_up => None,
            None => named.or_else(|| Some(uuid.as_str().into())),
        };
        if self.0.len() == MAX_SIDECHAIN_RECORDS {
            // Dropping the busiest agent's oldest record keeps the tail of a quiet one.
            let oldest = self.0.iter().position(|(_, other)| *other == agent);
            self.0.remove(oldest.unwrap_or(0));
        }
        self.0.push_back((uuid, agent.clone()));
        Some((agent?, is_first))
    }

    fn agent_before(
        &self,
        named: Option<&AgentId>,
        parent: Option<&String>,
    ) -> Option<&Option<AgentId>> {
        let mut records = self.0.iter();
        let (_, agent) = match named {
            Some(named) => records.rfind(|(uuid, agent)| match agent {
                Some(agent) => agent == named,
                None => Some(uuid) == parent,
            })?,
            None => {
                let parent = parent?;
                records
                    .rfind(|(uuid, _)| uuid == parent)
                    .or(self.0.back())?
            }
        };
        Some(agent)
    }
}
