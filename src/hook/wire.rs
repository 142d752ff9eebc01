//! What Claude Code, or a script, sends to a hook.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::domain::Role;
use crate::text::{self, json};

const MAX_PAYLOAD: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    SessionStart,
    SessionEnd,
    UserPromptSubmit,
    PostToolUse,
    PostToolUseFailure,
    Stop,
    StopFailure,
    SubagentStart,
    SubagentStop,
    PreCompact,
}

impl Event {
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

    pub fn name(self) -> String {
        format!("{self:?}")
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    #[serde(alias = "event", alias = "hook_type")]
    hook_event_name: Option<String>,
    pub session_id: Option<String>,
    pub transcript_path: Option<String>,
    pub cwd: Option<String>,
    pub prompt_id: Option<String>,
    pub source: Value,
    pub prompt: Option<String>,
    pub last_assistant_message: Option<String>,
    pub agent_id: Option<String>,
    pub agent_type: Option<String>,
    pub agent_transcript_path: Option<String>,
    pub tool_name: Option<String>,
    pub tool_input: Option<Box<serde_json::value::RawValue>>,
    pub tool_response: Option<Box<serde_json::value::RawValue>>,
    pub error: Value,
    conversation: Value,
    conversation_history: Value,
    files_changed: Value,
}

/// The few fields of a tool's input or response that we use. Other tools give them other shapes.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolFields {
    pub command: String,
    pub file_path: String,
    pub stdout: String,
    pub stderr: String,
}

impl ToolFields {
    pub fn of(raw: Option<&serde_json::value::RawValue>) -> Self {
        raw.and_then(|raw| serde_json::from_str(raw.get()).ok())
            .unwrap_or_default()
    }
}

impl Payload {
    pub fn read(input: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        input.take(MAX_PAYLOAD as u64 + 1).read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() <= MAX_PAYLOAD,
            "it is larger than 64 MiB; name a transcript in it instead"
        );
        let json = text::decode(&bytes)?;
        let json = json::repair_surrogates(json.trim());
        ensure!(
            json.starts_with('{'),
            "it is not a JSON object; see hooks/example-payload.json"
        );
        let mut nesting = json::Nesting::default();
        nesting.feed(json.as_bytes());
        ensure!(
            nesting.deepest <= json::MAX_DEPTH,
            "its JSON is nested more than {} deep",
            json::MAX_DEPTH
        );

        let mut parser = serde_json::Deserializer::from_str(&json);
        parser.disable_recursion_limit();
        // serde's message may quote the input, which the log must not hold.
        let parsed =
            Self::deserialize(&mut parser).and_then(|payload| parser.end().map(|()| payload));
        let mut payload = parsed.map_err(|error| {
            let fault = if error.is_data() {
                "has a field of the wrong type"
            } else {
                "is not valid JSON"
            };
            anyhow::anyhow!(
                "it {fault} at line {} column {}",
                error.line(),
                error.column()
            )
        })?;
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
    pub fn event(&self) -> Option<Event> {
        let name = self
            .hook_event_name
            .as_deref()
            .unwrap_or("Stop")
            .trim()
            .replace(['_', '-'], "");
        let name = if name.eq_ignore_ascii_case("postresponse") {
            "Stop"
        } else {
            &name
        };
        Event::ALL
            .into_iter()
            .find(|event| event.name().eq_ignore_ascii_case(name))
    }

    /// The talk that a script put in the payload itself.
    pub fn conversation(&self) -> Result<Vec<(Role, String)>> {
        let given = [&self.conversation, &self.conversation_history]
            .into_iter()
            .find(|talk| !talk.is_null());
        match given {
            None => Ok(Vec::new()),
            Some(Value::String(text)) => Ok(by_speaker(text)),
            Some(talk) => {
                let messages = talk
                    .as_array()
                    .context("its conversation must be one string, or a list of {role, content}")?;
                let said = |message: &Value| {
                    Some((
                        role(message["role"].as_str().unwrap_or("assistant"))?,
                        text_of(message.get("content").unwrap_or(message)),
                    ))
                };
                Ok(messages.iter().filter_map(said).collect())
            }
        }
    }

    pub fn files_changed(&self) -> Vec<&str> {
        let list = self
            .files_changed
            .as_array()
            .map_or(std::slice::from_ref(&self.files_changed), Vec::as_slice);
        list.iter()
            .filter_map(|file| file.as_str().or(file["path"].as_str()))
            .take(1000)
            .collect()
    }
}

fn role(name: &str) -> Option<Role> {
    match name.trim().to_lowercase().as_str() {
        "user" | "human" => Some(Role::User),
        "assistant" | "claude" => Some(Role::Assistant),
        _ => None,
    }
}

/// A string, or the text blocks of a list.
fn text_of(content: &Value) -> String {
    let blocks = content
        .as_array()
        .map_or(std::slice::from_ref(content), Vec::as_slice);
    let texts = blocks
        .iter()
        .filter_map(|block| block.as_str().or(block["text"].as_str()));
    texts.collect::<Vec<_>>().join("\n\n")
}

/// One string is the assistant's, unless it opens with a label such as `User:`.
fn by_speaker(text: &str) -> Vec<(Role, String)> {
    let labelled = |line: &'_ str| {
        line.split_once(':')
            .and_then(|(label, rest)| Some((role(label)?, rest.to_string())))
    };
    if text
        .trim_start()
        .lines()
        .next()
        .and_then(labelled)
        .is_none()
    {
        return vec![(Role::Assistant, text.into())];
    }
    let mut said: Vec<(Role, String)> = Vec::new();
    for line in text.trim_start().lines() {
        match (labelled(line), said.last_mut()) {
            (None, Some((_, text))) => text.extend(["\n", line]),
            (message, _) => said.extend(message),
        }
    }
    said
}
