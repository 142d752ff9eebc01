//! What a memory is about, and all that depends on that.

use std::fmt;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum MemoryType {
    Pattern,
    Architecture,
    BestPractice,
    Gotcha,
    General,
    Decision,
    Bugfix,
    Discovery,
    Preference,
    /// How to run or do something in the project.
    Howto,
    /// The description of a pull request.
    PullRequest,
    /// The summary of a turn.
    Turn,
    /// The summary of a sub-agent's run.
    Agent,
    /// The summary of a session.
    Session,
    /// What another tool marked as not to be shown.
    Sensitive,
    /// Any other type that an import brought.
    Other(String),
}

impl MemoryType {
    /// The types that a note may be given.
    pub const FOR_NOTES: [Self; 13] = [
        Self::Pattern,
        Self::Architecture,
        Self::BestPractice,
        Self::Gotcha,
        Self::General,
        Self::Decision,
        Self::Bugfix,
        Self::Discovery,
        Self::Preference,
        Self::Howto,
        Self::Turn,
        Self::Agent,
        Self::Session,
    ];

    pub fn as_str(&self) -> &str {
        match self {
            Self::Pattern => "pattern",
            Self::Architecture => "architecture",
            Self::BestPractice => "best_practice",
            Self::Gotcha => "gotcha",
            Self::General => "general",
            Self::Decision => "decision",
            Self::Bugfix => "bugfix",
            Self::Discovery => "discovery",
            Self::Preference => "preference",
            Self::Howto => "howto",
            Self::PullRequest => "pull_request",
            Self::Turn => "turn",
            Self::Agent => "agent",
            Self::Session => "session",
            Self::Sensitive => "sensitive",
            Self::Other(name) => name,
        }
    }

    /// Reads any type as people write it: `Best-Practice` is `best_practice`.
    pub fn from_spelling(name: &str) -> Self {
        name.trim().to_lowercase().replace(['-', ' '], "_").into()
    }

    /// Reads a type that a note may be given.
    pub fn for_note(name: &str) -> Result<Self> {
        let memory_type = Self::from_spelling(name);
        if !Self::FOR_NOTES.contains(&memory_type) {
            let known = Self::FOR_NOTES.map(String::from).join(", ");
            match memory_type.nearest(&Self::FOR_NOTES) {
                Some(near) => bail!("{name:?} is not a type; did you mean \"{near}\"? ({known})"),
                None => bail!("{name:?} is not a type; use one of: {known}"),
            }
        }
        Ok(memory_type)
    }

    /// The one that this looks like a misspelling of.
    pub fn nearest<'a>(&self, known: &'a [Self]) -> Option<&'a Self> {
        const LEAST_LIKENESS: f64 = 0.85;
        let likeness = |other: &Self| strsim::jaro_winkler(self.as_str(), other.as_str());
        known
            .iter()
            .filter(|other| likeness(other) >= LEAST_LIKENESS)
            .max_by(|one, other| likeness(one).total_cmp(&likeness(other)))
    }

    pub fn is_for_insights(&self) -> bool {
        matches!(
            self,
            Self::Pattern | Self::Architecture | Self::BestPractice | Self::Gotcha | Self::General
        )
    }

    pub fn is_for_summaries(&self) -> bool {
        matches!(self, Self::Turn | Self::Agent | Self::Session)
    }

    /// Whether it is made from tool calls. Its files are then the exact paths that were edited,
    /// and saying it again is new evidence rather than an echo.
    pub fn comes_from_tool_calls(&self) -> bool {
        *self == Self::Bugfix
    }

    /// Whether it is worth showing when one of its files is read.
    pub fn is_shown_with_its_files(&self) -> bool {
        matches!(
            self,
            Self::Decision | Self::Bugfix | Self::Gotcha | Self::Discovery
        )
    }

    /// Whether it may be shown to someone who did not ask for it.
    pub fn may_be_volunteered(&self) -> bool {
        *self != Self::Sensitive
    }
}

impl From<String> for MemoryType {
    fn from(name: String) -> Self {
        let mut known = Self::FOR_NOTES
            .into_iter()
            .chain([Self::PullRequest, Self::Sensitive]);
        let found = known.find(|known| known.as_str() == name);
        found.unwrap_or(Self::Other(name))
    }
}

impl From<MemoryType> for String {
    fn from(memory_type: MemoryType) -> Self {
        memory_type.as_str().into()
    }
}

impl fmt::Display for MemoryType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
