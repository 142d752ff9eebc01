//! What is remembered between records about the texts that a model wrote.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::git::Clues;
use crate::domain::{RecordKey, Tool};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WrittenState {
    pub awaited: VecDeque<Awaited>,
    /// A hash of the last title and its turn.
    pub title: i64,
    pub is_titled_by_person: bool,
    /// The uuid of the last record of the dialogue.
    pub leaf: Option<String>,
}

/// An action that stands or falls with the call that it is a part of.
#[derive(Clone, Serialize, Deserialize)]
pub struct Awaited {
    pub call: RecordKey,
    pub key: RecordKey,
    pub tool: Tool,
    pub clues: Clues,
}

#[derive(Clone)]
pub struct Title {
    pub text: String,
    pub is_the_persons: bool,
}
