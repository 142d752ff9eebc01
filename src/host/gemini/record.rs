//! The records of a Gemini CLI chat file.

use serde::Deserialize;
use serde_json::Value;

/// A line is the header, a message, or one of the three changes.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    pub session_id: Option<String>,
    pub start_time: Option<String>,
    /// `main` or `subagent`.
    pub kind: Option<String>,
    pub directories: Option<Vec<String>>,
    /// Older clients wrote the whole chat as one object.
    pub messages: Option<Vec<Record>>,
    /// The session's title.
    pub summary: Option<String>,

    pub id: Option<String>,
    pub timestamp: Option<String>,
    #[serde(rename = "type")]
    pub speaker: Option<String>,
    pub content: Content,
    /// What the person saw, if the model was sent more.
    pub display_content: Content,
    /// Only a reply that a model has just given names one.
    pub model: Option<String>,
    pub tool_calls: Option<Vec<ToolCall>>,

    #[serde(rename = "$set")]
    pub set: Option<Box<Record>>,
    #[serde(rename = "$patch")]
    pub patch: Option<Patch>,
    #[serde(rename = "$rewindTo")]
    pub rewind_to: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Patch {
    pub id: Option<String>,
    pub content: Content,
    pub updates: Vec<Patch>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub args: Value,
    pub status: String,
    pub result: Content,
    /// The sub-agent that it ran.
    pub agent_id: Option<String>,
}

/// A string, a part, or a list of either.
#[derive(Default, Deserialize)]
pub struct Content(Value);

impl Content {
    fn parts(&self) -> &[Value] {
        match &self.0 {
            Value::Null => &[],
            Value::Array(parts) => parts,
            part => std::slice::from_ref(part),
        }
    }

    /// Joined as the client joins it, without the model's thoughts.
    pub fn text(&self) -> String {
        let spoken = self.parts().iter().filter(|part| part["thought"] != true);
        spoken
            .filter_map(|part| part.as_str().or(part["text"].as_str()))
            .collect()
    }

    fn response(&self) -> Option<&Value> {
        let mut parts = self.parts().iter();
        parts.find_map(|part| part.get("functionResponse"))
    }

    pub fn is_list(&self) -> bool {
        self.0.is_array()
    }

    pub fn is_tool_result(&self) -> bool {
        self.response().is_some()
    }

    /// What a tool gave the model.
    pub fn output(&self) -> String {
        let Some(response) = self.response().map(|part| &part["response"]) else {
            return self.text();
        };
        let output = response["output"].as_str().or(response["error"].as_str());
        output.unwrap_or_default().into()
    }
}
