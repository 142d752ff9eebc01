//! Codex CLI's rollouts. Dialogue is in them twice; the `event_msg` copy holds only what was typed.

use serde::Deserialize;
use serde_json::Value;

use super::{Event, Expected, Sink};
use crate::domain::{Action, Outcome, Place, Role, Tool};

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

/// Returns whether the record's type is one that we know.
pub fn parse(json: &str, sink: &mut Sink) -> serde_json::Result<bool> {
    let Line {
        kind,
        timestamp,
        payload,
    } = serde_json::from_str(json)?;
    let (text, id) = (
        payload.message.as_str().unwrap_or_default(),
        payload.call_id.as_deref().unwrap_or_default(),
    );
    let place = |sink: &mut Sink| {
        sink.place(
            None,
            timestamp.as_deref(),
            &format!("{}{id}{text}", payload.kind),
        )
    };
    match (kind.as_str(), payload.kind.as_str()) {
        ("event_msg", "user_message") => {
            let place = place(sink);
            sink.open_turn(place.record.clone(), &place);
            sink.message(&place, Role::User, &[text]);
        }
        ("event_msg", "agent_message") => {
            let place = place(sink);
            sink.message(&place, Role::Assistant, &[text]);
        }
        ("response_item", "web_search_call") => {
            let place = place(sink);
            let action = sink.action(&place, &place.record, Tool::Web, "");
            sink.events.push(Event::Call(Action::done(
                action.place,
                Tool::Web,
                action.target,
            )));
        }
        ("response_item", "function_call" | "custom_tool_call") if !id.is_empty() => {
            call(&payload, id, &place(sink), sink)
        }
        ("response_item", "function_call_output" | "custom_tool_call_output") => {
            result(&payload.output, id, sink)
        }
        (kind, _) => {
            return Ok(matches!(
                kind,
                "event_msg" | "response_item" | "session_meta" | "turn_context" | "compacted"
            ));
        }
    }
    Ok(true)
}

/// Arguments and outputs are JSON, often inside a string.
fn unwrapped(value: &Value) -> Value {
    value
        .as_str()
        .and_then(|json| serde_json::from_str(json).ok())
        .unwrap_or_else(|| value.clone())
}

fn call(payload: &Payload, id: &str, place: &Place, sink: &mut Sink) {
    let arguments = unwrapped(&payload.arguments);
    match payload.name.as_deref() {
        Some("apply_patch") => patch(
            payload
                .input
                .as_str()
                .or(arguments["input"].as_str())
                .unwrap_or_default(),
            id,
            place,
            sink,
        ),
        Some("exec_command" | "shell" | "shell_command") => {
            let command = arguments.get("cmd").unwrap_or(&arguments["command"]);
            let words: Vec<&str> = command
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .collect();
            let line = match (command.as_str(), words.as_slice()) {
                (Some(line), _) | (_, &[_, "-lc" | "-c", line]) => line.to_string(),
                (_, words) => words.join(" "),
            };
            if line.starts_with("apply_patch") {
                patch(&line, id, place, sink)
            } else {
                sink.command(place, id, &line)
            }
        }
        _ => {}
    }
}

/// One edit for each file. The first has the call's id, and the others add their number to it.
fn patch(text: &str, id: &str, place: &Place, sink: &mut Sink) {
    let headers = ["*** Update File: ", "*** Add File: ", "*** Delete File: "];
    let files: Vec<&str> = text
        .lines()
        .filter_map(|line| headers.iter().find_map(|header| line.strip_prefix(header)))
        .collect();
    for (index, file) in files.iter().enumerate() {
        let action = sink.action(
            place,
            &part(id, index),
            Tool::Edit,
            &sink.relative(file.trim(), None),
        );
        if index == 0 {
            sink.call(action, Expected::Patch(files.len()))
        } else {
            sink.events.push(Event::Call(action))
        }
    }
}

fn part(id: &str, index: usize) -> String {
    if index == 0 {
        id.into()
    } else {
        format!("{id}#{index}")
    }
}

fn result(output: &Value, id: &str, sink: &mut Sink) {
    let Some(expected) = sink.expects(id) else {
        return;
    };
    let wrapped = unwrapped(output);
    let text = wrapped["output"]
        .as_str()
        .or(output.as_str())
        .unwrap_or_default();
    let (preamble, body) = text.split_once("\nOutput:\n").unwrap_or(("", text));
    let stated = |line: &str| {
        line.strip_prefix("Process exited with code ")
            .or(line.strip_prefix("Exit code: "))?
            .parse()
            .ok()
    };
    let code = wrapped["metadata"]["exit_code"]
        .as_i64()
        .or_else(|| preamble.lines().find_map(stated));
    match (expected, code) {
        (Expected::Patch(files), _) => {
            let applied = code == Some(0) || body.starts_with("Success");
            for index in 0..files {
                sink.result(
                    &part(id, index),
                    if applied {
                        Outcome::Passed
                    } else {
                        Outcome::Void
                    },
                    None,
                );
            }
        }
        (_, Some(code)) => sink.command_result(id, expected, code != 0, body),
        (_, None) => sink.result(id, Outcome::Void, None),
    }
}
