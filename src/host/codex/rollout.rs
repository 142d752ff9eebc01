//! Codex CLI's rollouts. Dialogue is in them twice; the `event_msg` copy holds only what was typed.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::{Outcome, Place, RecordKey, Role, Tool, TurnKey};
use crate::transcript::{Event, Expected, Parser, Understood};

const KNOWN_TYPES: [&str; 5] = [
    "event_msg",
    "response_item",
    "session_meta",
    "turn_context",
    "compacted",
];
const PATCH_HEADERS: [&str; 3] = ["*** Update File: ", "*** Add File: ", "*** Delete File: "];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rollout {}

type Sink<'a> = crate::transcript::Sink<'a, Rollout>;

#[derive(Deserialize)]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    timestamp: Option<String>,
    #[serde(default)]
    payload: Payload,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    #[serde(rename = "type")]
    kind: String,
    message: Value,
    name: Option<String>,
    call_id: Option<String>,
    arguments: Value,
    input: Value,
    output: Value,
}

impl Line {
    fn text(&self) -> &str {
        self.payload.message.as_str().unwrap_or("")
    }

    fn call_id(&self) -> &str {
        self.payload.call_id.as_deref().unwrap_or("")
    }

    fn place(&self, sink: &mut Sink) -> Place {
        let content = format!("{}{}{}", self.payload.kind, self.call_id(), self.text());
        sink.place(None, self.timestamp.as_deref(), &content)
    }
}

impl Parser for Rollout {
    fn parse(json: &str, sink: &mut Sink) -> serde_json::Result<Understood> {
        let line: Line = serde_json::from_str(json)?;
        let id = line.call_id();
        match (line.kind.as_str(), line.payload.kind.as_str()) {
            ("event_msg", "user_message") => {
                let place = line.place(sink);
                sink.open_turn(TurnKey::opened_by(&place.record), &place);
                sink.message(&place, Role::User, &[line.text()]);
            }
            ("event_msg", "agent_message") => {
                let place = line.place(sink);
                sink.message(&place, Role::Assistant, &[line.text()]);
            }
            ("response_item", "web_search_call") => {
                let place = line.place(sink);
                let action = sink.action(&place, place.record.clone(), Tool::Web, "");
                sink.done(action);
            }
            ("response_item", "function_call" | "custom_tool_call") if !id.is_empty() => {
                let place = line.place(sink);
                call(&line.payload, id, &place, sink);
            }
            ("response_item", "function_call_output" | "custom_tool_call_output") => {
                result(&line.payload.output, id, sink);
            }
            (kind, _) if KNOWN_TYPES.contains(&kind) => {}
            _ => return Ok(Understood::No),
        }
        Ok(Understood::Yes)
    }
}

/// Arguments and outputs are JSON, often inside a string.
fn unwrapped(value: &Value) -> Value {
    let inner = value
        .as_str()
        .and_then(|json| serde_json::from_str(json).ok());
    inner.unwrap_or_else(|| value.clone())
}

fn call(payload: &Payload, id: &str, place: &Place, sink: &mut Sink) {
    let arguments = unwrapped(&payload.arguments);
    match payload.name.as_deref() {
        Some("apply_patch") => {
            let text = payload.input.as_str().or(arguments["input"].as_str());
            patch(text.unwrap_or(""), id, place, sink);
        }
        Some("exec_command" | "shell" | "shell_command") => {
            let line = command_line(arguments.get("cmd").unwrap_or(&arguments["command"]));
            if line.starts_with("apply_patch") {
                patch(&line, id, place, sink);
            } else {
                sink.command(place, id, &line);
            }
        }
        _ => {}
    }
}

/// A command is one string, or a list of words that often hands one string to a shell.
fn command_line(command: &Value) -> String {
    if let Some(line) = command.as_str() {
        return line.into();
    }
    let list = command.as_array().into_iter().flatten();
    let words: Vec<&str> = list.filter_map(Value::as_str).collect();
    match words[..] {
        [_, "-lc" | "-c", line] => line.into(),
        _ => words.join(" "),
    }
}

/// One edit for each file.
fn patch(text: &str, id: &str, place: &Place, sink: &mut Sink) {
    let files: Vec<&str> = text
        .lines()
        .filter_map(|line| {
            PATCH_HEADERS
                .iter()
                .find_map(|header| line.strip_prefix(header))
        })
        .collect();
    let call = sink.call_key(place, id);
    for (index, file) in files.iter().enumerate() {
        let file = sink.relative(file.trim(), None);
        let action = sink.action(place, edit_key(&call, index), Tool::Edit, &file);
        if index == 0 {
            sink.call(action, Expected::Patch(files.len()));
        } else {
            sink.events.push(Event::Call(action));
        }
    }
}

/// A patch's first edit has the call's key, and the others add their number to it.
fn edit_key(call: &RecordKey, index: usize) -> RecordKey {
    match index {
        0 => call.clone(),
        _ => format!("{call}#{index}").into(),
    }
}

fn result(output: &Value, id: &str, sink: &mut Sink) {
    let Some((call, expected)) = sink.take_pending(id) else {
        return;
    };
    let wrapped = unwrapped(output);
    let text = wrapped["output"].as_str().or(output.as_str()).unwrap_or("");
    let (preamble, body) = text.split_once("\nOutput:\n").unwrap_or(("", text));
    let code = wrapped["metadata"]["exit_code"]
        .as_i64()
        .or_else(|| preamble.lines().find_map(stated_exit_code));
    match (expected, code) {
        (Expected::Patch(files), _) => {
            let was_applied = code == Some(0) || body.starts_with("Success");
            let outcome = if was_applied {
                Outcome::Passed
            } else {
                Outcome::Void
            };
            for index in 0..files {
                sink.result(edit_key(&call, index), outcome, None);
            }
        }
        (_, Some(code)) => sink.command_result(call, expected, code != 0, body),
        (_, None) => sink.result(call, Outcome::Void, None),
    }
}

fn stated_exit_code(line: &str) -> Option<i64> {
    let code = line
        .strip_prefix("Process exited with code ")
        .or(line.strip_prefix("Exit code: "))?;
    code.parse().ok()
}
