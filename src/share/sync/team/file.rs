//! The file that holds one shared memory. It has fields only for what may be shared, so nothing
//! else can leave by it, or come in.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::domain::time::Millis;
use crate::domain::{Hold, Kind, MemoryType, is_default};
use crate::redact::{redact, redact_strings};
use crate::text;

pub const MAX_BYTES: u64 = 256 << 10;
const MAX_AUTHOR_CHARS: usize = 40;
const KINDS: [Kind; 4] = [Kind::Note, Kind::Insight, Kind::Observation, Kind::Commit];

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(tag = "record", rename_all = "snake_case")]
pub enum MemberFile {
    Memory(Box<SharedMemory>),
    /// Its author has taken it back.
    Withdrawn {
        /// It was forgotten, rather than replaced, so no trace of it is to stay.
        #[serde(default)]
        erased: bool,
    },
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct SharedMemory {
    pub author: String,
    pub kind: Kind,
    #[serde(rename = "type", default, skip_serializing_if = "is_default")]
    pub memory_type: Option<MemoryType>,
    pub text: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub topics: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub commits: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub pull_requests: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hold: Option<Hold>,
    pub at: Millis,
    /// When it was shared. This tells it from an earlier copy that was withdrawn.
    pub since: usize,
}

impl MemberFile {
    /// Redacts it, and refuses what is not for a team.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut json = serde_json::from_slice(bytes)?;
        redact_strings(&mut json);
        let file = serde_json::from_value(json)?;
        if let Self::Memory(memory) = &file {
            ensure!(
                is_for_teams(memory.kind, memory.memory_type.as_ref()),
                "a team shares only written memories and commits, and no preferences"
            );
            ensure!(!author_name(&memory.author).is_empty(), "it has no author");
        }
        Ok(file)
    }

    /// Redacted.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut json = serde_json::to_value(self)?;
        redact_strings(&mut json);
        let line = text::json::printable(&json.to_string()).into_owned();
        Ok((line + "\n").into_bytes())
    }
}

pub fn is_for_teams(kind: Kind, memory_type: Option<&MemoryType>) -> bool {
    let is_shared = |memory_type: &MemoryType| {
        memory_type.may_be_volunteered()
            && !memory_type.is_for_summaries()
            && !matches!(memory_type, MemoryType::Preference | MemoryType::Other(_))
    };
    KINDS.contains(&kind) && memory_type.is_none_or(is_shared)
}

/// A name as it is shown. It has nothing that could pass for more of a citation.
pub fn author_name(name: &str) -> String {
    let name = text::safe_line(&redact(name)).replace(['[', ']', '<', '>', ',', '#', '·'], " ");
    text::excerpt(&name, MAX_AUTHOR_CHARS).trim().into()
}
