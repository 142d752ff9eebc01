//! What an entry says, and who produced it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::conversation::Provenance;
use super::key::RecordKey;
use super::memory_type::MemoryType;
use super::{is_default, named_enum, run};
use crate::text::hash;

named_enum! {
    #[derive(Default)]
    Kind {
        #[default]
        Note = "note",
        Insight = "insight",
        Observation = "observation",
        Summary = "summary",
        Message = "message",
        /// The message of a commit, or the description of a pull request.
        Commit = "commit",
        /// A shell command that was run.
        Command = "command",
    }
}

impl Kind {
    /// What a search yields unless it names kinds.
    pub const USUAL: [Self; 5] = [
        Self::Note,
        Self::Insight,
        Self::Observation,
        Self::Summary,
        Self::Message,
    ];

    pub const STATEMENTS: [Self; 3] = [Self::Note, Self::Insight, Self::Observation];

    /// Whether an entry is identified by its text. The others are identified by their source.
    pub fn is_hashed(self) -> bool {
        self.is_statement() || matches!(self, Self::Commit | Self::Command)
    }

    /// Whether it states something to remember, rather than recording what happened.
    pub fn is_statement(self) -> bool {
        Self::STATEMENTS.contains(&self)
    }
}

named_enum! {
    /// How an entry came in. Whatever comes from a transcript is `auto-capture`, whether a hook
    /// or `import` got there first.
    #[derive(Default)]
    Origin {
        #[default]
        Auto = "auto-capture",
        Manual = "manual",
        Import = "import",
    }
}

named_enum! {
    /// Who wrote a memory, from the most trusted to the least.
    Producer {
        Person = "person",
        /// The agent in the session.
        Assistant = "assistant",
        /// A model that read the session afterwards.
        Model = "model",
        Rule = "rule",
        /// Another tool, or a teammate.
        Import = "import",
    }
}

named_enum! {
    /// Why a memory is not volunteered until the person keeps it, from the mildest reason.
    Hold {
        /// It is from a script's run, so it stays out of the brief.
        Automated = "automated",
        /// Its turn read the web, or a message from outside the session.
        Outside = "outside",
        /// The person went back to before its turn.
        Rewound = "rewound",
        /// An earlier release's rules found it, and today's do not.
        Rejected = "rejected",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Content {
    pub kind: Kind,
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub memory_type: Option<MemoryType>,
    /// Messages have none.
    #[serde(skip_serializing_if = "is_default")]
    pub producer: Option<Producer>,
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
    /// How a command ended.
    #[serde(skip_serializing_if = "is_default")]
    pub outcome: Option<run::Verdict>,
    /// A failed command's error lines, the most telling first.
    #[serde(skip_serializing_if = "is_default")]
    pub error: Option<String>,
    /// Where in the dialogue it came from.
    #[serde(skip_serializing_if = "is_default")]
    pub spans: Vec<Span>,
    /// The passages that the text was put together from, when it is not itself one passage.
    /// `forget` also cuts these out of other messages that repeat them.
    #[serde(skip_serializing_if = "is_default")]
    pub quotes: Vec<String>,
    /// The turn fetched web content, which may have steered what was said.
    #[serde(skip_serializing_if = "is_default")]
    pub web: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub hold: Option<Hold>,
    /// It is meant for every project, and holds in the others once it is pinned.
    #[serde(skip_serializing_if = "is_default")]
    pub global: bool,
    /// The person edited or kept it, so this sighting's wording and type outrank the others'.
    #[serde(skip_serializing_if = "is_default")]
    pub edited: bool,
    /// The teammate who shared it.
    #[serde(skip_serializing_if = "is_default")]
    pub author: Option<String>,
    /// For a message.
    #[serde(skip_serializing_if = "is_default")]
    pub provenance: Provenance,
    /// The addresses of pull requests.
    #[serde(skip_serializing_if = "is_default")]
    pub pull_requests: Vec<String>,
    /// The host's title for the session, as of this summary.
    #[serde(skip_serializing_if = "is_default")]
    pub session_title: Option<String>,
    /// The host's recap of the session, as of this summary.
    #[serde(skip_serializing_if = "is_default")]
    pub recap: Option<String>,
    /// The fields of a summary that the rules wrote.
    #[serde(skip_serializing_if = "is_default")]
    pub gist: Option<Gist>,
    /// The model that wrote the text.
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    /// The extractive summary that the model's wording replaced.
    #[serde(skip_serializing_if = "is_default")]
    pub extractive: Option<Box<Content>>,
}

/// A stretch of a message, in bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub record: RecordKey,
    #[serde(flatten)]
    pub range: Range<usize>,
}

impl Content {
    /// What makes two memories the same memory.
    pub fn hash(&self) -> String {
        match self.detail.outcome {
            Some(outcome) => run::hash(&self.text, outcome, self.detail.error.as_deref()),
            None => hash::content(&self.text),
        }
    }

    pub fn error_lines(&self) -> impl Iterator<Item = &str> {
        self.detail.error.iter().flat_map(|error| error.lines())
    }

    pub fn is_a_teammates(&self) -> bool {
        self.detail.author.is_some()
    }

    pub fn is(&self, memory_type: MemoryType) -> bool {
        self.memory_type == Some(memory_type)
    }

    /// Whether it has a type, and `policy` holds for that.
    pub fn type_is(&self, policy: fn(&MemoryType) -> bool) -> bool {
        self.memory_type.as_ref().is_some_and(policy)
    }

    /// A summary as the rules wrote it, even after a model has reworded it.
    pub fn extractive(&self) -> &Content {
        self.detail.extractive.as_deref().unwrap_or(self)
    }

    pub fn gist(&self) -> Option<&Gist> {
        self.extractive().detail.gist.as_ref()
    }

    /// The wordings in which the dialogue may repeat it.
    pub fn wordings(&self) -> impl Iterator<Item = &str> {
        let quotes = self.detail.quotes.iter().map(String::as_str);
        quotes.chain(self.error_lines()).chain([self.text.as_str()])
    }
}

const CUT_OFF: &str = "\nCut off before it finished.";

/// What was asked, and what came of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gist {
    #[serde(skip_serializing_if = "is_default")]
    pub asked: Option<String>,
    pub outcome: String,
    /// Nothing was said of the outcome, so it only lists the changed files.
    #[serde(skip_serializing_if = "is_default")]
    pub lists_files: bool,
    /// The person or an error stopped the work before its end.
    #[serde(skip_serializing_if = "is_default")]
    pub unfinished: bool,
    /// The title of the pull request that a turn opened, for its session's summary.
    #[serde(skip_serializing_if = "is_default")]
    pub pull_request: Option<String>,
}

impl Gist {
    /// The outcome of a turn that was cut off before it had any.
    pub const NO_RESULT: &str = "None yet.";

    pub fn text(&self) -> String {
        let mut text = match &self.asked {
            Some(asked) => format!("Asked: {asked}\nResult: {}", self.outcome),
            None => self.outcome.clone(),
        };
        if self.unfinished {
            text.push_str(CUT_OFF);
        }
        text
    }

    /// An export of format 1 has only a summary's text.
    pub fn from_format_1(text: &str) -> Self {
        let finished = text.strip_suffix(CUT_OFF);
        let text = finished.unwrap_or(text);
        let parts = text
            .strip_prefix("Asked: ")
            .and_then(|rest| rest.split_once("\nResult: "));
        let (asked, outcome) = match parts {
            Some((asked, outcome)) => (Some(asked.to_string()), outcome),
            None => (None, text),
        };
        let lists_files = outcome
            .strip_prefix("Changed ")
            .is_some_and(|files| !files.replace(", ", "").contains(' '));
        Self {
            asked,
            outcome: outcome.into(),
            lists_files,
            unfinished: finished.is_some(),
            pull_request: None,
        }
    }
}
