//! What the hosts' hook payloads and answers have in common.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::interface::{Answer, HookCall, Trigger};
use crate::domain::command;
use crate::paths::expand_home;
use crate::redact::redact_clipped;

const MAX_ID: usize = 200;

/// The caller has bounded how deeply the JSON is nested.
pub fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    let mut parser = serde_json::Deserializer::from_str(json);
    parser.disable_recursion_limit();
    let payload = T::deserialize(&mut parser).map_err(without_input)?;
    parser.end().map_err(without_input)?;
    Ok(payload)
}

/// serde's message may quote the input, which the log must not hold.
fn without_input(error: serde_json::Error) -> anyhow::Error {
    let fault = if error.is_data() {
        "has a field of the wrong type"
    } else {
        "is not valid JSON"
    };
    anyhow!(
        "it {fault} at line {} column {}",
        error.line(),
        error.column()
    )
}

/// An id as it may be stored.
pub fn id<T: From<String>>(id: Option<&str>) -> Option<T> {
    let id = id.filter(|id| !id.is_empty())?;
    Some(redact_clipped(id, MAX_ID).into())
}

pub fn absolute(path: Option<&str>) -> Option<PathBuf> {
    std::path::absolute(expand_home(path?)).ok()
}

/// A check may have failed though its status is 0, as when it is piped through `tail`.
pub fn command_failure(line: &str, output: &str, failed: bool) -> Option<Trigger> {
    if !failed && !command::is_check(line) {
        return None;
    }
    command::error_line(output, failed).map(Trigger::CommandFailed)
}

/// An answer in Claude Code's shape, which other hosts have adopted.
pub fn nested_answer(call: &HookCall, answer: Answer) -> Option<String> {
    let mut output = Map::new();
    if let Some(context) = answer.context {
        let specific = json!({"hookEventName": call.name, "additionalContext": context});
        output.insert("hookSpecificOutput".into(), specific);
    }
    if let Some(notice) = answer.notice {
        output.insert("systemMessage".into(), notice.into());
    }
    (!output.is_empty()).then(|| Value::Object(output).to_string())
}
