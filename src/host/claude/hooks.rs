//! The hook events that we register for.

use serde_json::{Value, json};

use crate::domain::named_enum;

/// Seconds. A hook stops by itself long before; this is for a machine that is swapping.
const TIMEOUT: u32 = 10;

named_enum! {
    HookName {
        SessionStart = "SessionStart",
        UserPromptSubmit = "UserPromptSubmit",
        PostToolUse = "PostToolUse",
        PostToolUseFailure = "PostToolUseFailure",
        SubagentStart = "SubagentStart",
        SubagentStop = "SubagentStop",
        Stop = "Stop",
        StopFailure = "StopFailure",
        PreCompact = "PreCompact",
        SessionEnd = "SessionEnd",
    }
}

impl HookName {
    pub const ALL: [Self; 10] = [
        Self::SessionStart,
        Self::UserPromptSubmit,
        Self::PostToolUse,
        Self::PostToolUseFailure,
        Self::SubagentStart,
        Self::SubagentStop,
        Self::Stop,
        Self::StopFailure,
        Self::PreCompact,
        Self::SessionEnd,
    ];

    /// The event's group of handlers, as it stands in the settings.
    pub fn registration(self, command: &str) -> Value {
        // A shell string, which every client knows. Only Windows needs `exec_form`.
        let hooks = json!([{"type": "command", "command": command, "timeout": TIMEOUT}]);
        match self {
            Self::PostToolUse => json!({"matcher": "Read|Bash|PowerShell", "hooks": hooks}),
            Self::PostToolUseFailure => json!({"matcher": "Bash|PowerShell", "hooks": hooks}),
            _ => json!({"hooks": hooks}),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_files_hold_the_same_registration() {
        // A POSIX shell never returns from `exec`. PowerShell has none, and goes on to the binary.
        let by_plugin =
            "exec sh \"${CLAUDE_PLUGIN_ROOT}/hooks/run.sh\" hook --plugin; afterword hook --plugin";
        for (file, command) in [
            (
                include_str!("../../../hooks/settings.json"),
                "afterword hook",
            ),
            (include_str!("../../../hooks/hooks.json"), by_plugin),
        ] {
            let expected: Value = HookName::ALL
                .iter()
                .map(|name| (name.as_str(), json!([name.registration(command)])))
                .collect();
            assert_eq!(
                serde_json::from_str::<Value>(file).unwrap()["hooks"],
                expected
            );
        }
    }
}
