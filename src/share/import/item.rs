//! What an importer yields. Nothing in it has been redacted, or checked against the store.

use std::rc::Rc;

use crate::domain::MemoryType;
use crate::domain::time::Millis;
use crate::share::record::Record;

/// An importer yields about this many items at a time. Each batch is one transaction, and hooks
/// get their turn between two.
pub const BATCH: usize = 400;

pub enum Item {
    Record(Record),
    Foreign(Box<Foreign>),
    Malformed,
    TooLong,
}

/// Something that another tool stored. It has no key yet, since that depends on its redacted text.
pub struct Foreign {
    pub tool: &'static str,
    pub project: Rc<ForeignProject>,
    pub session: String,
    pub at: Millis,
    pub body: Body,
}

pub struct ForeignProject {
    /// What the tool calls it.
    pub key: String,
    /// What we would call it.
    pub name: String,
    /// The folders in which work on it was done.
    pub folders: Vec<String>,
}

pub enum Body {
    Prompt {
        /// `None` if the person typed none of it.
        text: Option<String>,
        position: i64,
    },
    Observation {
        draft: Draft,
        agent: Option<String>,
        agent_type: Option<String>,
    },
    Summary {
        draft: Draft,
        /// Two summaries with the same scope and text are one.
        scope: String,
    },
}

/// The makings of a memory.
pub struct Draft {
    pub memory_type: MemoryType,
    pub title: Option<String>,
    pub lines: Vec<String>,
    /// Listed after the lines.
    pub facts: Vec<String>,
    pub topics: Vec<String>,
    pub files: Vec<String>,
    pub files_read: Vec<String>,
}
