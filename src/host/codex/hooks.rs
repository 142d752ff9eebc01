//! The hook events that we register for.

use serde_json::{Value, json};

use crate::domain::named_enum;

/// Seconds. A hook stops by itself long before; this is for a machine that is swapping.
const TIMEOUT: u32 = 10;
/// Codex warns of any more at a session's end.
const END_TIMEOUT: u32 = 3;

named_enum! {
    HookName {
        SessionStart = "SessionStart",
        UserPromptSubmit = "UserPromptSubmit",
        PostToolUse = "PostToolUse",
        SubagentStart = "SubagentStart",
        SubagentStop = "SubagentStop",
        Stop = "Stop",
        PreCompact = "PreCompact",
        SessionEnd = "SessionEnd",
    }
}

impl HookName {
    pub const ALL: [Self; 8] = [
        Self::SessionStart,
        Self::UserPromptSubmit,
        Self::PostToolUse,
        Self::SubagentStart,
        Self::SubagentStop,
        Self::Stop,
        Self::PreCompact,
        Self::SessionEnd,
    ];

    /// The event's group of handlers, as it stands in `hooks.json`.
    pub fn registration(self, command: &str) -> Value {
        let timeout = match self {
            Self::SessionEnd => END_TIMEOUT,
            _ => TIMEOUT,
        };
        let hooks = json!([{"type": "command", "command": command, "timeout": timeout}]);
        match self {
            Self::PostToolUse => json!({"matcher": "Bash", "hooks": hooks}),
            _ => json!({"hooks": hooks}),
        }
    }

    /// Its name in the keys under which Codex records approvals.
    pub fn in_approvals(self) -> &'static str {
        match self {
            Self::SessionStart => "session_start",
            Self::UserPromptSubmit => "user_prompt_submit",
            Self::PostToolUse => "post_tool_use",
            Self::SubagentStart => "subagent_start",
            Self::SubagentStop => "subagent_stop",
            Self::Stop => "stop",
            Self::PreCompact => "pre_compact",
            Self::SessionEnd => "session_end",
        }
    }
}
