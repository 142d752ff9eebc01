//! What is considered for the agent's context, why, and what became of it.

use crate::domain::{Entry, Hold};

pub struct Offer {
    pub entry: Entry,
    pub reason: Reason,
    /// Shown in place of the entry's own label and text.
    pub wording: Option<Wording>,
    /// The most tokens for its text.
    pub max_tokens: usize,
}

pub struct Wording {
    pub label: String,
    pub text: String,
    /// The part of the text that asserts something.
    pub claim: String,
}

impl Offer {
    pub fn new(entry: Entry, reason: Reason, max_tokens: usize) -> Self {
        Self {
            entry,
            reason,
            wording: None,
            max_tokens,
        }
    }

    pub fn worded(self, label: &str, text: String, claim: String) -> Self {
        let label = label.into();
        Self {
            wording: Some(Wording { label, text, claim }),
            ..self
        }
    }

    pub fn text(&self) -> &str {
        self.wording
            .as_ref()
            .map_or(&self.entry.content.text, |wording| &wording.text)
    }

    pub fn claim(&self) -> &str {
        self.wording
            .as_ref()
            .map_or(&self.entry.content.text, |wording| &wording.claim)
    }
}

/// Why something was considered.
#[derive(Clone)]
pub enum Reason {
    Pinned,
    StandingRule,
    LastSession,
    Written,
    Decided,
    /// This session said it before it was compacted.
    OwnSession,
    SharesWords {
        score: f64,
        words: Vec<String>,
    },
    LikelyTurn {
        probability: f64,
    },
    Overturns,
    NearInMeaning,
    FixedSameError,
    NamesFile(String),
}

impl Reason {
    /// In words that quote nothing, so that they may be stored.
    pub fn summary(&self) -> String {
        match self {
            Self::Pinned => "pinned".into(),
            Self::StandingRule => "a standing rule".into(),
            Self::LastSession => "where the last session left off".into(),
            Self::Written => "a recent note".into(),
            Self::Decided => "a recent decision".into(),
            Self::OwnSession => "from this session, before its compaction".into(),
            Self::SharesWords { score, .. } => format!("relevance {score:.2}"),
            Self::LikelyTurn { probability } => format!(
                "an earlier turn, {:.0}% likely to help",
                100.0 * probability
            ),
            Self::Overturns => "it changes another".into(),
            Self::NearInMeaning => "it is near in meaning".into(),
            Self::FixedSameError => "it fixed the same error".into(),
            Self::NamesFile(_) => "it names the file".into(),
        }
    }
}

/// Why something was left out.
#[derive(Clone, Copy)]
pub enum Omission {
    Replaced,
    VotedDown,
    Merged,
    Held(Hold),
    Sensitive,
    SaidHere,
    AlreadyShown,
    Reworded,
    NotRelevant,
    Outranked,
    NoRoom,
}

pub struct Pick {
    pub entry: Entry,
    pub reason: Reason,
    pub line: Result<String, Omission>,
}
