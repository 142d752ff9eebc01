//! What Codex sends to a hook.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::hooks::HookName;
use super::meta::Meta;
use super::prompt::typed_text;
use super::record::{Line, Step, joined};
use crate::domain::command;
use crate::host::interface::{HookCall, Trigger, open_file};
use crate::host::payload::{self, absolute, id};

/// How much of a rollout's end is searched for a command that has just ended.
const TAIL_BYTES: u64 = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    hook_event_name: String,
    session_id: Option<String>,
    turn_id: Option<String>,
    transcript_path: Option<String>,
    cwd: Option<String>,
    source: Value,
    prompt: Option<String>,
    agent_id: Option<String>,
    agent_type: Option<String>,
    agent_transcript_path: Option<String>,
    tool_name: Option<String>,
    tool_use_id: Option<String>,
    tool_input: Value,
    tool_response: Value,
}

pub fn read(json: &str) -> Result<Option<HookCall>> {
    let payload: Payload = payload::parse(json)?;
    let Ok(name) = payload.hook_event_name.parse::<HookName>() else {
        return Ok(None);
    };
    let transcript = absolute(payload.transcript_path.as_deref());
    let Some(trigger) = payload.trigger(name, transcript.as_deref()) else {
        return Ok(None);
    };
    let meta = transcript.as_deref().and_then(Meta::at);
    let is_in_main_turn = matches!(trigger, Trigger::Prompt(Some(_)) | Trigger::TurnEnd);
    Ok(Some(HookCall {
        name: name.as_str(),
        session: id(payload.session_id.as_deref()),
        agent: id(payload.agent_id.as_deref()),
        agent_type: id(payload.agent_type.as_deref()),
        folder: payload.cwd.filter(|folder| !folder.is_empty()),
        at: None,
        attended: meta.map(|meta| !meta.is_scripted()),
        prompt_id: id(payload.turn_id.as_deref()).filter(|_| is_in_main_turn),
        transcript,
        agent_transcript: absolute(payload.agent_transcript_path.as_deref()),
        // The last message is in the rollout by now, and a session without one wants no record.
        messages: Vec::new(),
        files_changed: Vec::new(),
        trigger,
    }))
}

impl Payload {
    fn trigger(&self, name: HookName, transcript: Option<&Path>) -> Option<Trigger> {
        Some(match name {
            HookName::SessionStart => Trigger::SessionStart {
                after_compaction: self.source == "compact",
            },
            HookName::UserPromptSubmit => {
                let persons = self.prompt.as_deref().filter(|_| self.agent_id.is_none());
                Trigger::Prompt(persons.and_then(typed_text).map(String::from))
            }
            HookName::PostToolUse => Trigger::CommandFailed(self.error_line(transcript)?),
            HookName::SubagentStart => Trigger::AgentStart,
            HookName::SubagentStop => Trigger::AgentEnd,
            HookName::Stop => Trigger::TurnEnd,
            HookName::PreCompact => Trigger::BeforeCompaction,
            HookName::SessionEnd => Trigger::SessionEnd,
        })
    }

    fn error_line(&self, transcript: Option<&Path>) -> Option<String> {
        if self.tool_name.as_deref() != Some("Bash") {
            return None;
        }
        let call = transcript.zip(self.tool_use_id.as_deref());
        let code = call.and_then(|(rollout, call)| exit_code(rollout, call));
        let has_failed = code.is_some_and(|code| code != 0);
        // A build that is piped through `tail` fails with status 0.
        if !has_failed && !command::is_check(self.tool_input["command"].as_str()?) {
            return None;
        }
        command::error_line(&joined(&self.tool_response), has_failed)
    }
}

/// The payload lacks it, but the rollout has it by the time that the hook runs.
fn exit_code(rollout: &Path, call: &str) -> Option<i64> {
    let mut file = open_file(rollout).ok()??;
    let start = file.metadata().ok()?.len().saturating_sub(TAIL_BYTES);
    file.seek(SeekFrom::Start(start)).ok()?;
    let mut tail = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut tail).ok()?;
    let names_call = |line: &&[u8]| memchr::memmem::find(line, call.as_bytes()).is_some();
    let mut lines = tail.rsplit(|byte| *byte == b'\n').filter(names_call);
    lines.find_map(|line| {
        let line: Line = serde_json::from_slice(line).ok()?;
        match line.payload.step()? {
            (Step::Command, item) if item.call_id() == call => item.exit_code.as_i64(),
            _ => None,
        }
    })
}
