//! What Claude Code, or a script, sends to a hook.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::hooks::HookName;
use super::prompt::typed_text;
use crate::domain::{Role, command, time};
use crate::host::interface::{HookCall, Trigger};
use crate::host::payload::{self, absolute, id};
use crate::redact::redact_clipped;

const MAX_AGENT_TYPE: usize = 100;
const MAX_FILES: usize = 1000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    #[serde(alias = "event", alias = "hook_type")]
    hook_event_name: Option<String>,
    session_id: Option<String>,
    transcript_path: Option<String>,
    pub cwd: Option<String>,
    prompt_id: Option<String>,
    source: Value,
    timestamp: Value,
    prompt: Option<String>,
    last_assistant_message: Option<String>,
    agent_id: Option<String>,
    agent_type: Option<String>,
    agent_transcript_path: Option<String>,
    tool_name: Option<String>,
    tool_input: Option<Box<RawValue>>,
    tool_response: Option<Box<RawValue>>,
    error: Value,
    // Only scripts send these.
    conversation: Value,
    conversation_history: Value,
    files_changed: Value,
}

/// The few fields of a tool's input or response that we use. Other tools give them other shapes.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolFields {
    command: String,
    file_path: String,
    stdout: String,
    stderr: String,
}

impl ToolFields {
    fn of(raw: Option<&RawValue>) -> Self {
        let fields = raw.and_then(|raw| serde_json::from_str(raw.get()).ok());
        fields.unwrap_or_default()
    }
}

impl Payload {
    pub fn parse(json: &str) -> Result<Self> {
        let mut payload: Self = payload::parse(json)?;
        for field in [
            &mut payload.session_id,
            &mut payload.transcript_path,
            &mut payload.cwd,
            &mut payload.agent_id,
        ] {
            field.take_if(|text| text.is_empty());
        }
        Ok(payload)
    }

    /// `None` for an event that we have no use for. A script's payload need not name one.
    pub fn hook_name(&self) -> Option<HookName> {
        let Some(name) = &self.hook_event_name else {
            return Some(HookName::Stop);
        };
        let name = name.trim().replace(['_', '-'], "");
        if name.eq_ignore_ascii_case("postresponse") {
            return Some(HookName::Stop);
        }
        name.parse().ok()
    }

    pub fn into_call(self, name: HookName) -> Result<Option<HookCall>> {
        let Some(trigger) = self.trigger(name) else {
            return Ok(None);
        };
        let is_within_turn = !matches!(
            trigger,
            Trigger::SessionStart { .. } | Trigger::SessionEnd | Trigger::BeforeCompaction
        );
        // The others bear the id of whichever prompt came last.
        let prompt_id = if is_within_turn {
            id(self.prompt_id.as_deref())
        } else {
            None
        };
        let agent_type = self.agent_type.as_deref();
        Ok(Some(HookCall {
            name: name.as_str(),
            session: id(self.session_id.as_deref()),
            agent: id(self.agent_id.as_deref()),
            agent_type: agent_type.map(|name| redact_clipped(name, MAX_AGENT_TYPE)),
            prompt_id,
            transcript: absolute(self.transcript_path.as_deref()),
            agent_transcript: absolute(self.agent_transcript_path.as_deref()),
            messages: self.messages(name)?,
            files_changed: self.files_changed(),
            folder: self.cwd,
            at: self.timestamp.as_str().and_then(time::parse),
            attended: attended(),
            trigger,
        }))
    }

    fn trigger(&self, name: HookName) -> Option<Trigger> {
        Some(match name {
            HookName::SessionStart => Trigger::SessionStart {
                after_compaction: self.source == "compact",
            },
            HookName::UserPromptSubmit => {
                Trigger::Prompt(self.prompt.as_deref().and_then(typed_text))
            }
            HookName::PostToolUse | HookName::PostToolUseFailure => self.tool_trigger(name)?,
            HookName::SubagentStart => Trigger::AgentStart,
            HookName::SubagentStop => Trigger::AgentEnd,
            HookName::Stop | HookName::StopFailure => Trigger::TurnEnd,
            HookName::PreCompact => Trigger::BeforeCompaction,
            HookName::SessionEnd => Trigger::SessionEnd,
        })
    }

    fn tool_trigger(&self, name: HookName) -> Option<Trigger> {
        let input = ToolFields::of(self.tool_input.as_deref());
        let error = match (name, self.tool_name.as_deref()?) {
            (HookName::PostToolUse, "Read") => return Some(Trigger::FileRead(input.file_path)),
            // A build that is piped through `tail` fails with status 0.
            (HookName::PostToolUse, "Bash" | "PowerShell") if command::is_check(&input.command) => {
                let response = ToolFields::of(self.tool_response.as_deref());
                command::error_line(&format!("{}\n{}", response.stdout, response.stderr), false)
            }
            (HookName::PostToolUseFailure, "Bash" | "PowerShell") => {
                command::error_line(self.error.as_str()?, true)
            }
            _ => None,
        };
        error.map(Trigger::CommandFailed)
    }

    fn messages(&self, name: HookName) -> Result<Vec<(Role, String)>> {
        let mut messages = self.conversation()?;
        let is_compaction = name == HookName::SubagentStop && self.is_compaction();
        if let Some(last) = &self.last_assistant_message
            && name != HookName::StopFailure
            && !is_compaction
            && messages
                .last()
                .is_none_or(|(_, text)| text.trim() != last.trim())
        {
            messages.push((Role::Assistant, last.clone()));
        }
        let spoken = messages.into_iter().filter_map(|(role, text)| match role {
            Role::User => Some((role, typed_text(&text)?)),
            Role::Assistant => Some((role, text)),
        });
        Ok(spoken.collect())
    }

    /// Compaction fires a SubagentStop too, with its summary as the message. Under `--agent` that
    /// has the session's agent type, but it never has a transcript.
    fn is_compaction(&self) -> bool {
        let message = self.last_assistant_message.as_deref().unwrap_or_default();
        let is_summary = ["<analysis>", "<summary>"]
            .iter()
            .any(|tag| message.trim_start().starts_with(tag));
        let transcript = absolute(self.agent_transcript_path.as_deref());
        self.agent_id.is_none()
            || self.agent_type.as_deref() == Some("")
            || (is_summary && !transcript.is_some_and(|path| path.exists()))
    }

    /// The messages that a script put in the payload itself.
    fn conversation(&self) -> Result<Vec<(Role, String)>> {
        let given = match &self.conversation {
            Value::Null => &self.conversation_history,
            given => given,
        };
        match given {
            Value::Null => Ok(Vec::new()),
            Value::String(text) => Ok(split_by_speaker(text)),
            given => {
                let messages = given
                    .as_array()
                    .context("its conversation must be one string, or a list of {role, content}")?;
                Ok(messages.iter().filter_map(message).collect())
            }
        }
    }

    fn files_changed(&self) -> Vec<String> {
        one_or_many(&self.files_changed)
            .iter()
            .filter_map(|file| file.as_str().or(file["path"].as_str()))
            .take(MAX_FILES)
            .map(String::from)
            .collect()
    }
}

fn attended() -> Option<bool> {
    match std::env::var("CLAUDE_CODE_SESSION_ATTENDED").as_deref() {
        Ok("1") => Some(true),
        Ok("0") => Some(false),
        _ => None,
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

fn role(name: &str) -> Option<Role> {
    match name.trim().to_lowercase().as_str() {
        "user" | "human" => Some(Role::User),
        "assistant" | "claude" => Some(Role::Assistant),
        _ => None,
    }
}

/// `{role, content}`, where the content is a string or a list of text blocks.
fn message(message: &Value) -> Option<(Role, String)> {
    let role = role(message["role"].as_str().unwrap_or("assistant"))?;
    let texts: Vec<&str> = one_or_many(message.get("content").unwrap_or(message))
        .iter()
        .filter_map(|block| block.as_str().or(block["text"].as_str()))
        .collect();
    Some((role, texts.join("\n\n")))
}

/// One string is the assistant's, unless it opens with a label such as `User:`.
fn split_by_speaker(text: &str) -> Vec<(Role, String)> {
    let mut messages: Vec<(Role, String)> = Vec::new();
    for line in text.trim_start().lines() {
        if let Some((label, rest)) = line.split_once(':')
            && let Some(role) = role(label)
        {
            messages.push((role, rest.into()));
        } else if let Some((_, text)) = messages.last_mut() {
            text.extend(["\n", line]);
        } else {
            return vec![(Role::Assistant, text.into())];
        }
    }
    messages
}
