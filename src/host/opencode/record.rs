//! What OpenCode stores of a message, as far as we use it.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::domain::time::Millis;

/// A message with its parts.
#[derive(Deserialize)]
pub struct Record {
    pub id: String,
    pub created_at: Millis,
    /// A script started its session.
    pub is_scripted: bool,
    pub info: Info,
    pub parts: Vec<Part>,
}

#[derive(Deserialize)]
pub struct Info {
    pub role: Speaker,
    #[serde(default)]
    pub time: Times,
    /// The reply was interrupted, or the provider failed.
    pub error: Option<IgnoredAny>,
    /// Which of OpenCode's agents is at work.
    pub agent: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    User,
    Assistant,
    #[serde(other)]
    Unknown,
}

#[derive(Default, Deserialize)]
pub struct Times {
    pub completed: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Part {
    Text(Text),
    Tool(Box<Call>),
    /// A command that hands its prompt straight to a sub-agent.
    Subtask,
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Text {
    pub text: String,
    /// OpenCode or a plugin added it: a file's content, a reminder, our own context.
    pub synthetic: bool,
    /// It is shown, but is no part of the conversation.
    pub ignored: bool,
    pub time: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Call {
    pub tool: String,
    #[serde(rename = "callID")]
    pub id: String,
    pub state: CallState,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CallState {
    pub status: String,
    pub input: Value,
    pub output: Value,
    pub error: Value,
    pub metadata: Value,
}

impl Record {
    /// What the person typed, or the model wrote.
    pub fn texts(&self) -> Vec<&str> {
        let mut texts = Vec::new();
        for part in &self.parts {
            if let Part::Text(text) = part
                && !text.synthetic
                && !text.ignored
            {
                texts.push(text.text.as_str());
            }
        }
        texts
    }
}

/// `opencode run` puts an argument that has a space in quotes, and escapes the quotes in it.
pub fn unquoted(prompt: &str) -> String {
    let inner = prompt.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
    match inner {
        Some(inner) if inner.contains(' ') && !inner.replace("\\\"", "").contains('"') => {
            inner.replace("\\\"", "\"")
        }
        _ => prompt.into(),
    }
}
