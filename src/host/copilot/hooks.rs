//! Copilot CLI's hook events, what it sends for them, and what it takes back.

use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{files, shell};
use crate::domain::{named_enum, time};
use crate::host::interface::{Answer, HookCall, Trigger};
use crate::host::tools::in_folder;
use crate::host::{attendance, payload};
use crate::paths;

/// A hook stops by itself long before; this is for a machine that is swapping.
const TIMEOUT_SECONDS: u32 = 10;

named_enum! {
    /// Under these names, which are Claude Code's, the client sends fields in snake case.
    HookName {
        SessionStart = "SessionStart",
        UserPromptSubmit = "UserPromptSubmit",
        PostToolUse = "PostToolUse",
        SubagentStart = "SubagentStart",
        SubagentStop = "SubagentStop",
        Stop = "Stop",
        SessionEnd = "SessionEnd",
    }
}

impl HookName {
    pub const ALL: [Self; 7] = [
        Self::SessionStart,
        Self::UserPromptSubmit,
        Self::PostToolUse,
        Self::SubagentStart,
        Self::SubagentStop,
        Self::Stop,
        Self::SessionEnd,
    ];

    pub fn registration(self, command: &str) -> Value {
        let mut handler =
            json!({"type": "command", "command": command, "timeoutSec": TIMEOUT_SECONDS});
        if self == Self::PostToolUse {
            handler["matcher"] = "Bash|PowerShell|Read".into();
        }
        handler
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    hook_event_name: Option<String>,
    #[serde(alias = "sessionId")]
    session_id: Option<String>,
    #[serde(alias = "transcriptPath")]
    transcript_path: Option<String>,
    cwd: Option<String>,
    timestamp: Value,
    prompt: Option<String>,
    agent_id: Option<String>,
    agent_type: Option<String>,
    parent_agent_id: Option<String>,
    /// Only SubagentStart has it, which comes in camel case and without its name.
    #[serde(rename = "agentName")]
    agent_name: Option<String>,
    tool_name: Option<String>,
    tool_input: Value,
    tool_result: Value,
}

impl Payload {
    fn name(&self) -> Option<HookName> {
        match &self.hook_event_name {
            Some(name) => name.parse().ok(),
            None => self.agent_name.as_ref().map(|_| HookName::SubagentStart),
        }
    }

    pub fn into_call(self) -> Option<HookCall> {
        let name = self.name()?;
        let trigger = self.trigger(name)?;
        // Within a sub-agent, the client gives its id as the session's.
        let session = match &self.parent_agent_id {
            Some(parent) if self.session_id == self.agent_id => Some(parent.as_str()),
            _ => self.session_id.as_deref(),
        };
        let named = self.transcript_path.as_deref();
        let transcript = payload::absolute(named.filter(|path| !path.is_empty()));
        Some(HookCall {
            name: name.as_str(),
            session: payload::id(session),
            agent: payload::id(self.agent_id.as_deref()),
            agent_type: payload::id(self.agent_type.as_deref()),
            at: self.timestamp.as_str().and_then(time::parse),
            attended: attendance::of_client(&trigger),
            prompt_id: None,
            transcript: transcript.or_else(|| files::transcript_of(session?)),
            agent_transcript: None,
            messages: Vec::new(),
            files_changed: Vec::new(),
            folder: self.cwd.filter(|folder| !folder.is_empty()),
            trigger,
        })
    }

    fn trigger(&self, name: HookName) -> Option<Trigger> {
        Some(match name {
            // A sub-agent has these two as well as its own.
            HookName::UserPromptSubmit | HookName::Stop if self.agent_id.is_some() => return None,
            HookName::SessionStart => Trigger::SessionStart {
                after_compaction: false,
            },
            HookName::UserPromptSubmit => {
                Trigger::Prompt(self.prompt.as_deref().and_then(typed_text))
            }
            HookName::PostToolUse => self.tool_trigger()?,
            HookName::SubagentStart => Trigger::AgentStart,
            HookName::SubagentStop => Trigger::AgentEnd,
            HookName::Stop => Trigger::TurnEnd,
            HookName::SessionEnd => Trigger::SessionEnd,
        })
    }

    fn tool_trigger(&self) -> Option<Trigger> {
        match self.tool_name.as_deref()?.to_lowercase().as_str() {
            "bash" | "powershell" => {
                let result = self.tool_result["text_result_for_llm"].as_str()?;
                let (output, code) = shell::split(result);
                let line = self.tool_input["command"].as_str().unwrap_or("");
                payload::command_failure(line, output, code? != 0)
            }
            "read" | "view" => {
                let path = self.tool_input["path"].as_str()?;
                Some(Trigger::FileRead(in_folder(path, self.cwd.as_deref())))
            }
            _ => None,
        }
    }
}

pub fn typed_text(prompt: &str) -> Option<String> {
    let typed = prompt.trim();
    (!typed.is_empty() && !typed.starts_with("<system_notification>")).then(|| typed.into())
}

/// The client takes context only at the top level. It shows the person only lines of progress,
/// which come before the answer.
pub fn answer(call: &HookCall, answer: Answer) -> Option<String> {
    let mut lines = Vec::new();
    if let Some(notice) = answer.notice
        && call.attended == Some(true)
    {
        lines.push(json!({"type": "progress", "message": notice}).to_string());
    }
    if let Some(context) = answer.context {
        lines.push(json!({"additionalContext": context}).to_string());
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// What gives away a payload's sender.
#[derive(Deserialize)]
struct Signs {
    #[serde(alias = "sessionId")]
    session_id: Option<String>,
    #[serde(alias = "transcriptPath")]
    transcript_path: Option<String>,
    initial_prompt: Option<IgnoredAny>,
    tool_result: Option<IgnoredAny>,
}

/// Whether Copilot CLI sent this payload. It also runs the hooks in a project's Claude Code
/// settings.
pub fn is_own_payload(json: &str) -> bool {
    let Ok(signs) = payload::parse::<Signs>(json) else {
        return false;
    };
    // Claude Code always names its transcript, even if Copilot CLI has started it.
    if let Some(path) = &signs.transcript_path {
        return files::is_transcript(Path::new(path));
    }
    let transcript = signs.session_id.and_then(|id| files::transcript_of(&id));
    let folder = transcript.as_deref().and_then(Path::parent);
    signs.initial_prompt.is_some()
        || signs.tool_result.is_some()
        || paths::from_env("COPILOT_PROJECT_DIR").is_some()
        || folder.is_some_and(Path::is_dir)
}
