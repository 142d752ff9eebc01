//! Gemini CLI's hook events, and what it sends for them.

use serde::Deserialize;
use serde_json::{Value, json};

use super::record::Content;
use super::{prompt, shell, tools};
use crate::domain::{named_enum, time};
use crate::host::interface::{HookCall, Trigger};
use crate::host::tools::in_folder;
use crate::host::{attendance, payload};

/// A hook stops by itself long before; this is for a machine that is swapping.
const TIMEOUT_MILLISECONDS: u32 = 10_000;

named_enum! {
    HookName {
        SessionStart = "SessionStart",
        BeforeAgent = "BeforeAgent",
        AfterTool = "AfterTool",
        AfterAgent = "AfterAgent",
        PreCompress = "PreCompress",
        SessionEnd = "SessionEnd",
    }
}

impl HookName {
    /// Not PreCompress: it fires before every request, and compression leaves the file whole.
    pub const REGISTERED: [Self; 5] = [
        Self::SessionStart,
        Self::BeforeAgent,
        Self::AfterTool,
        Self::AfterAgent,
        Self::SessionEnd,
    ];

    /// The event's group of handlers, as it stands in the settings.
    pub fn registration(self, command: &str) -> Value {
        let hooks = json!([{
            "name": "afterword",
            "type": "command",
            "command": command,
            "timeout": TIMEOUT_MILLISECONDS,
        }]);
        if self == Self::AfterTool {
            let matcher = format!("^({}|{})$", shell::TOOL, tools::READ_FILE);
            return json!({"matcher": matcher, "hooks": hooks});
        }
        json!({"hooks": hooks})
    }
}

/// `prompt_response` is left out. It runs all of a turn's messages together, and they are on disk.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    hook_event_name: Option<String>,
    session_id: Option<String>,
    transcript_path: Option<String>,
    cwd: Option<String>,
    timestamp: Option<String>,
    prompt: Option<String>,
    tool_name: Option<String>,
    tool_input: Value,
    tool_response: Option<ToolResponse>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ToolResponse {
    llm_content: Content,
    error: Value,
}

impl Payload {
    pub fn into_call(self) -> Option<HookCall> {
        let name: HookName = self.hook_event_name.as_deref()?.parse().ok()?;
        let trigger = match name {
            HookName::SessionStart => Trigger::SessionStart {
                after_compaction: false,
            },
            HookName::BeforeAgent => {
                Trigger::Prompt(self.prompt.as_deref().and_then(prompt::typed_text))
            }
            HookName::AfterTool => self.tool_trigger()?,
            HookName::AfterAgent => Trigger::TurnEnd,
            HookName::PreCompress => Trigger::BeforeCompaction,
            HookName::SessionEnd => Trigger::SessionEnd,
        };
        let transcript = self.transcript_path.filter(|path| !path.is_empty());
        Some(HookCall {
            name: name.as_str(),
            session: payload::id(self.session_id.as_deref()),
            agent: None,
            agent_type: None,
            folder: self.cwd.filter(|folder| !folder.is_empty()),
            at: self.timestamp.as_deref().and_then(time::parse),
            attended: attendance::of_client(&trigger),
            prompt_id: None,
            transcript: payload::absolute(transcript.as_deref()),
            agent_transcript: None,
            messages: Vec::new(),
            files_changed: Vec::new(),
            trigger,
        })
    }

    fn tool_trigger(&self) -> Option<Trigger> {
        let response = self.tool_response.as_ref()?;
        match self.tool_name.as_deref()? {
            shell::TOOL => {
                let run = shell::finished(&response.llm_content.text())?;
                let line = self.tool_input["command"].as_str().unwrap_or("");
                payload::command_failure(line, &run.output, run.failed)
            }
            tools::READ_FILE if response.error.is_null() => {
                let path = tools::path(&self.tool_input);
                Some(Trigger::FileRead(in_folder(path, self.cwd.as_deref())))
            }
            _ => None,
        }
    }
}
