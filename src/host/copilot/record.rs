//! The records of Copilot CLI's `events.jsonl`.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// Most types of record are of no use to us, and their data may have any shape.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record<'a> {
    #[serde(rename = "type")]
    pub kind: String,
    pub id: Option<String>,
    pub timestamp: Option<String>,
    /// The sub-agent whose record it is.
    pub agent_id: Option<String>,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
}

impl Record<'_> {
    pub fn data(&self) -> serde_json::Result<Data> {
        self.data.map_or_else(
            || Ok(Data::default()),
            |raw| serde_json::from_str(raw.get()),
        )
    }

    /// The data of `session.context_changed`.
    pub fn context(&self) -> Option<Context> {
        serde_json::from_str(self.data?.get()).ok()
    }
}

/// The fields of all the types that we read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Data {
    pub session_id: Option<String>,
    pub copilot_version: Option<String>,
    pub context: Option<Context>,

    /// Of a prompt, only what was typed: what hooks add goes to another field.
    pub content: Option<String>,
    /// Who sent a prompt, if not the person.
    pub source: Option<String>,
    pub delivery: Option<String>,
    pub is_autopilot_continuation: bool,
    pub summary: Option<String>,
    pub title: Option<String>,
    pub up_to_event_id: Option<String>,

    pub tool_call_id: Option<String>,
    /// Older clients marked a sub-agent's records only by the call that had started it.
    pub parent_tool_call_id: Option<String>,
    pub tool_name: Option<String>,
    pub arguments: Value,
    pub success: bool,
    pub result: Option<ToolResult>,
    pub shell_execution: Value,
    pub response: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Context {
    pub cwd: Option<String>,
    pub branch: Option<String>,
    pub repository: Option<String>,
    pub repository_host: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolResult {
    pub content: String,
}
