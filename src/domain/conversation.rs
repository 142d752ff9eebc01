//! What a conversation is made of: messages, actions and agents.

use std::ops::{AddAssign, Range};

use serde::{Deserialize, Serialize};

use super::id::{AgentId, SessionId};
use super::key::{RecordKey, TurnKey};
use super::place::{Place, Role};
use super::time::{self, Millis};
use super::{is_default, named_enum};

named_enum! {
    /// The coding agents whose conversations we read.
    #[derive(Default)]
    HostName {
        #[default]
        ClaudeCode = "claude-code",
        Codex = "codex",
        Gemini = "gemini",
        OpenCode = "opencode",
        Copilot = "copilot",
    }
}

impl HostName {
    /// The product's name.
    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex CLI",
            Self::Gemini => "Gemini CLI",
            Self::OpenCode => "OpenCode",
            Self::Copilot => "Copilot CLI",
        }
    }

    /// What its assistant is called.
    pub fn speaker(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini",
            Self::OpenCode => "OpenCode",
            Self::Copilot => "Copilot",
        }
    }
}

/// Something that the person typed or the assistant wrote, already redacted.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub place: Place,
    pub text: String,
    pub provenance: Provenance,
}

/// Where a message's words are from, beyond what its role says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// The bytes of the text that the host says were pasted. A range may pass its end.
    #[serde(skip_serializing_if = "is_default")]
    pub pasted: Vec<Range<usize>>,
    /// It came in a tool's result or a notification, so no rule mines it.
    #[serde(skip_serializing_if = "is_default")]
    pub relayed: bool,
}

impl Provenance {
    /// For when the text has been cut. Better to take all of it for pasted than to take a paste
    /// for the person's words.
    pub fn lose_positions(&mut self) {
        self.pasted.truncate(1);
        self.pasted.fill(0..i32::MAX as usize);
    }
}

/// The circumstances of a turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TurnFacts {
    /// The git branch on which it ended.
    #[serde(skip_serializing_if = "is_default")]
    pub branch: Option<String>,
    /// A script gave the prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub automated: bool,
    /// It read a message from outside the session.
    #[serde(skip_serializing_if = "is_default")]
    pub outside: bool,
    /// The person or an error stopped it before its end.
    #[serde(skip_serializing_if = "is_default")]
    pub cut_off: bool,
    /// The person went back to before it.
    #[serde(skip_serializing_if = "is_default")]
    pub rewound: bool,
}

impl Message {
    pub fn new(place: Place, text: String) -> Self {
        Self {
            place,
            text,
            provenance: Provenance::default(),
        }
    }

    pub fn is_assistant(&self) -> bool {
        self.place.role == Some(Role::Assistant)
    }

    /// Whether the person typed it. A sub-agent's `user` is the agent that spawned it.
    pub fn is_typed(&self) -> bool {
        self.place.role == Some(Role::User) && self.place.agent.is_none()
    }
}

named_enum! {
    /// The kinds of tool call, and of step by the host, that we have a use for.
    Tool {
        Command = "command",
        Edit = "edit",
        Read = "read",
        Web = "web",
        Agent = "agent",
        Question = "question",
        Plan = "plan",
        Slash = "slash",
        /// `input` is the message, and `detail` the hash. `written.rs` reads its `target`.
        Commit = "commit",
        /// `target` is the title, `input` the description, and `detail` the address.
        PullRequest = "pull_request",
        /// `target` names one of the host's own memory files, and `input` is what was written.
        MemoryFile = "memory_file",
        /// The host gave the session the title in `target`.
        Title = "title",
        /// The host wrote the recap in `input`.
        Recap = "recap",
    }
}

named_enum! {
    #[derive(Default)]
    Outcome {
        #[default]
        Pending = "pending",
        Passed = "passed",
        Failed = "failed",
        /// Rejected, cancelled, misused or still running: it says nothing about the code.
        Void = "void",
    }
}

/// A tool call. It holds no file bodies and no output beyond [`ToolResult::detail`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Action {
    pub place: Place,
    pub tool: Tool,
    /// The command, the path, or an agent's task.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: String,
    /// A plan's gist, or an agent's type.
    #[serde(default, skip_serializing_if = "is_default")]
    pub input: Option<String>,
    /// Joins an agent to its call in clients that gave agents no id.
    #[serde(default, skip_serializing_if = "is_default")]
    pub prompt_hash: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub result: ToolResult,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolResult {
    pub outcome: Outcome,
    /// Error lines, the commit, the person's answers, the approved plan, or the new agent's id.
    #[serde(skip_serializing_if = "is_default")]
    pub detail: Option<String>,
}

impl Action {
    /// Adds the files that git named for a commit.
    pub fn add_files(&mut self, files: &[String]) {
        self.target = format!("{}\n{}", self.target, files.join("\n"));
    }

    /// What is abandoned loses its words: it becomes no entry, so nobody could forget them.
    pub fn finish(&mut self, result: ToolResult) {
        self.result = result;
        if self.is_abandoned() {
            self.target.clear();
            self.input = None;
        }
    }

    /// Whether it is a commit, pull request or note that was never made.
    pub fn is_abandoned(&self) -> bool {
        self.tool.becomes_memory() && self.result.outcome == Outcome::Void
    }

    pub fn new(place: Place, tool: Tool, target: String) -> Self {
        Self {
            place,
            tool,
            target,
            input: None,
            prompt_hash: None,
            result: ToolResult::default(),
        }
    }

    /// An action that is known only after the fact.
    pub fn done(place: Place, tool: Tool, target: String) -> Self {
        let result = ToolResult {
            outcome: Outcome::Passed,
            detail: None,
        };
        Self {
            result,
            ..Self::new(place, tool, target)
        }
    }

    /// The line that best says why a command failed.
    pub fn error_line(&self) -> Option<&str> {
        let has_failed = self.result.outcome == Outcome::Failed;
        let lines = self.result.detail.as_deref().filter(|_| has_failed)?;
        lines.lines().next()
    }

    pub fn passed(&self, tool: Tool) -> bool {
        self.tool == tool && self.result.outcome == Outcome::Passed
    }
}

/// A sub-agent, and what is known so far of the call that spawned it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Agent {
    pub session: SessionId,
    pub id: AgentId,
    pub agent_type: Option<String>,
    pub task: Option<String>,
    /// The call that spawned it.
    pub call: Option<RecordKey>,
    pub parent_agent_id: Option<AgentId>,
    /// The turn in which it was spawned.
    pub parent_turn: Option<TurnKey>,
    pub started_at: Millis,
}

impl Agent {
    /// The turn that is its run.
    pub fn turn(&self) -> TurnKey {
        TurnKey::of_agent(&self.session, &self.id)
    }

    /// The host's id for the call that spawned it.
    pub fn tool_use_id(&self) -> Option<&str> {
        self.call.as_ref()?.host_id()
    }
}

named_enum! {
    /// How much of a turn is kept.
    Level {
        /// Passed over; `import` and `capture --session` may still take it.
        Nothing = "nothing",
        Decisions = "decisions",
        Everything = "everything",
    }
}

/// Counts of a transcript's records that could not be read as they were.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Skipped {
    pub malformed: u64,
    pub too_long: u64,
    pub unknown: u64,
    pub repaired: u64,
}

impl AddAssign for Skipped {
    fn add_assign(&mut self, other: Self) {
        self.malformed += other.malformed;
        self.too_long += other.too_long;
        self.unknown += other.unknown;
        self.repaired += other.repaired;
    }
}

/// A file as it was when it was read to its end.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub length: u64,
    pub modified_at: Millis,
}

impl Stamp {
    pub fn of(metadata: &std::fs::Metadata) -> Self {
        Self {
            length: metadata.len(),
            modified_at: metadata.modified().map_or(0, time::of),
        }
    }
}
