//! What the parser of events remembers between records.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::domain::RecordKey;

const MAX_SPAWNS: usize = 32;

pub type Sink<'a> = crate::transcript::Sink<'a, Events>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Events {
    pub branch: Option<String>,
    /// The last calls that start a sub-agent.
    spawns: VecDeque<RecordKey>,
}

impl Events {
    pub fn note_spawn(&mut self, call: RecordKey) {
        if self.spawns.len() == MAX_SPAWNS {
            self.spawns.pop_front();
        }
        self.spawns.push_back(call);
    }

    pub fn spawn(&self, id: Option<&str>) -> Option<RecordKey> {
        let mut spawns = self.spawns.iter();
        spawns.rfind(|call| call.host_id() == id).cloned()
    }
}
