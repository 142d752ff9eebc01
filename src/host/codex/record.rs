//! The fields of a rollout's records that we use.

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub struct Line {
    #[serde(rename = "type")]
    pub kind: String,
    pub timestamp: Option<String>,
    pub ordinal: Option<u64>,
    #[serde(default)]
    pub payload: Payload,
}

/// A record's payload, or the item in it. An item has the fields of the event that it replaced.
/// Records of other types give many of these names other shapes, hence the loose types.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    #[serde(rename = "type")]
    pub kind: String,
    pub turn_id: Value,
    pub turn_attribution: Value,
    item: Option<Box<Payload>>,
    id: Value,
    call_id: Value,
    event_id: Value,
    message: Value,
    text: Value,
    content: Value,
    pub name: Value,
    pub tool: Value,
    pub invocation: Value,
    pub arguments: Value,
    pub input: Value,
    pub output: Value,
    pub command: Value,
    pub source: Value,
    pub status: Value,
    pub success: Value,
    pub exit_code: Value,
    aggregated_output: Value,
    stdout: Value,
    stderr: Value,
    pub changes: Value,
    pub agent_thread_id: Value,
    pub error: Value,
    pub num_turns: Value,
}

/// What has happened, whether an older event or a completed item tells of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Prompt,
    Reply,
    Command,
    Patch,
    WebSearch,
    McpCall,
    AgentActivity,
}

impl Payload {
    pub fn step(&self) -> Option<(Step, &Self)> {
        let item = match self.kind.as_str() {
            "item_completed" => self.item.as_deref()?,
            _ => self,
        };
        let step = match item.kind.as_str() {
            "UserMessage" | "user_message" => Step::Prompt,
            "AgentMessage" | "agent_message" | "Plan" => Step::Reply,
            "CommandExecution" | "exec_command_end" => Step::Command,
            "FileChange" | "patch_apply_end" => Step::Patch,
            "WebSearch" | "web_search_end" => Step::WebSearch,
            "McpToolCall" | "mcp_tool_call_end" => Step::McpCall,
            "SubAgentActivity" | "sub_agent_activity" => Step::AgentActivity,
            _ => return None,
        };
        Some((step, item))
    }

    pub fn call_id(&self) -> &str {
        let ids = [&self.call_id, &self.event_id, &self.id];
        ids.into_iter().find_map(Value::as_str).unwrap_or("")
    }

    pub fn text(&self) -> String {
        match self.message.as_str().or(self.text.as_str()) {
            Some(text) => text.into(),
            None => joined(&self.content),
        }
    }

    pub fn command_output(&self) -> String {
        let text = |value: &Value| value.as_str().unwrap_or("").to_string();
        match text(&self.aggregated_output) {
            all if all.is_empty() => text(&self.stdout) + &text(&self.stderr),
            all => all,
        }
    }
}

/// A string, or the texts of a list of parts.
pub fn joined(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts
            .iter()
            .filter_map(|part| part["text"].as_str())
            .collect(),
        _ => String::new(),
    }
}
