//! What the chat's parser remembers between records.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::domain::Role;
use crate::text::hash;

/// A change to a message that is further back than this is passed over.
const MAX_RECENT: usize = 100;

pub type Sink<'a> = crate::transcript::Sink<'a, Chat>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Chat {
    /// The last messages that had text, each by a hash of its id.
    recent: VecDeque<(i64, Role)>,
    /// When it compresses or trims the history, the client writes what it keeps under new ids,
    /// and then removes the originals.
    pub is_copying: bool,
    /// Replies have named their model, so one that does not is a copy.
    pub names_models: bool,
    /// The turn under way has been taken back, so whatever follows begins another.
    pub is_rewound: bool,
    /// An earlier record had dialogue.
    pub has_begun: bool,
}

impl Chat {
    pub fn role_of(&self, id: &str) -> Option<Role> {
        let id = hash::short(&[id.as_bytes()]);
        let known = self.recent.iter().find(|(recent, _)| *recent == id);
        known.map(|(_, role)| *role)
    }

    pub fn remember(&mut self, id: &str, role: Role) {
        if self.recent.len() == MAX_RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back((hash::short(&[id.as_bytes()]), role));
    }
}
