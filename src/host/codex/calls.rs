//! Takes the structured facts from tool calls.
//!
//! A model that calls a tool directly leaves a call and its output, and some clients an event
//! between them. A call from JavaScript leaves only the event.

use serde_json::Value;

use super::record::{Line, Payload, Step, joined};
use super::state::{Sink, locate};
use crate::domain::{Outcome, Place, RecordKey, Tool};
use crate::host::payload;
use crate::host::tools::{self, MAX_AGENT_TYPE};
use crate::transcript::Expected;

/// They stay listed, so that a late event is not taken for another command.
pub fn give_up_on_running(sink: &mut Sink) {
    for id in sink.state.parser.running.calls() {
        if let Some((call, _)) = sink.take_pending(&id) {
            sink.result(call, Outcome::Void, None);
        }
    }
}

pub fn response_item(line: &Line, sink: &mut Sink) {
    let item = &line.payload;
    let id = item.call_id();
    match item.kind.as_str() {
        "web_search_call" => {
            let place = locate(line, &item.kind, sink);
            read_web(&place, sink);
        }
        "function_call" | "custom_tool_call" if !id.is_empty() => call(line, id, sink),
        "function_call_output" | "custom_tool_call_output" => output(&item.output, id, sink),
        _ => {}
    }
}

fn read_web(place: &Place, sink: &mut Sink) {
    let action = sink.action(place, place.record.clone(), Tool::Web, "");
    sink.done(action);
}

/// Arguments and outputs are JSON, often inside a string.
fn unwrapped(value: &Value) -> Value {
    let inner = value
        .as_str()
        .and_then(|json| serde_json::from_str(json).ok());
    inner.unwrap_or_else(|| value.clone())
}

fn call(line: &Line, id: &str, sink: &mut Sink) {
    let item = &line.payload;
    let arguments = unwrapped(&item.arguments);
    let place = &locate(line, &format!("{}{id}", item.kind), sink);
    match item.name.as_str().unwrap_or("") {
        "apply_patch" => {
            let text = item.input.as_str().or(arguments["input"].as_str());
            tools::patch(text.unwrap_or(""), id, place, sink);
        }
        "exec_command" | "shell" | "shell_command" => {
            let command = arguments.get("cmd").unwrap_or(&arguments["command"]);
            run(command, id, place, sink);
        }
        "write_stdin" => {
            let number = arguments["session_id"].as_i64();
            sink.state.parser.running.poll(number, id);
        }
        "spawn_agent" => spawn(&arguments, id, place, sink),
        _ => {}
    }
}

fn run(command: &Value, id: &str, place: &Place, sink: &mut Sink) {
    let line = command_line(command);
    if line.starts_with("apply_patch") {
        tools::patch(&line, id, place, sink);
    } else {
        sink.command(place, id, &line);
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
        [_, "-lc" | "-c", line] | [_, .., "-Command", line] => line.into(),
        _ => words.join(" "),
    }
}

fn spawn(arguments: &Value, id: &str, place: &Place, sink: &mut Sink) {
    // Where a task has a name, its message is encrypted.
    let task = arguments.get("task_name").unwrap_or(&arguments["message"]);
    let key = sink.call_key(place, id);
    let mut action = sink.action(place, key, Tool::Agent, task.as_str().unwrap_or(""));
    let agent_type = arguments["agent_type"].as_str();
    action.input = agent_type.and_then(|name| sink.fact(name, MAX_AGENT_TYPE));
    sink.call(action, Expected::Of(Tool::Agent));
}

fn spawned(call: RecordKey, agent: &Value, sink: &mut Sink) {
    match payload::id(agent.as_str()) {
        Some(agent) => sink.result(call, Outcome::Passed, Some(agent)),
        None => sink.result(call, Outcome::Void, None),
    }
}

fn output(output: &Value, id: &str, sink: &mut Sink) {
    let wrapped = unwrapped(output);
    let text = joined(wrapped.get("output").unwrap_or(output));
    let (preamble, body) = text.split_once("\nOutput:\n").unwrap_or(("", &text));
    let stated = |label: &str| -> Option<i64> {
        let mut lines = preamble.lines();
        lines.find_map(|line| line.strip_prefix(label)?.parse().ok())
    };
    let polled = sink.state.parser.running.polled_by(id);
    if let Some(number) = stated("Process running with session ID ") {
        if polled.is_none() {
            sink.state.parser.running.add(number, id);
        }
        return;
    }
    let code = wrapped["metadata"]["exit_code"]
        .as_i64()
        .or_else(|| stated("Process exited with code "))
        .or_else(|| stated("Exit code: "));
    match sink.take_pending(polled.as_deref().unwrap_or(id)) {
        Some((call, Expected::Of(Tool::Agent))) => spawned(call, &wrapped["agent_id"], sink),
        Some(pending) => settle(pending, code, body, sink),
        None => {}
    }
}

/// Without an exit code, the call was refused or misused.
fn settle(pending: (RecordKey, Expected), code: Option<i64>, output: &str, sink: &mut Sink) {
    let (call, expected) = pending;
    match (expected, code) {
        (Expected::Patch(files), _) => {
            let was_applied = code == Some(0) || output.starts_with("Success");
            tools::patch_result(&call, files, was_applied, sink);
        }
        (_, Some(code)) => sink.command_result(call, expected, code != 0, output),
        (_, None) => sink.result(call, Outcome::Void, None),
    }
}

/// The event, or the item, that tells how a call ended.
pub fn ended(step: Step, item: &Payload, line: &Line, sink: &mut Sink) {
    let id = item.call_id();
    if id.is_empty() {
        return;
    }
    let place = &locate(line, id, sink);
    match step {
        Step::Command => command_ended(item, place, sink),
        Step::Patch => patch_ended(item, place, sink),
        Step::WebSearch => read_web(place, sink),
        Step::McpCall => {
            let name = item.tool.as_str().or(item.invocation["tool"].as_str());
            if name.and_then(tools::of_mcp) == Some(Tool::Web) {
                read_web(place, sink);
            }
        }
        Step::AgentActivity => {
            if let Some((call, _)) = sink.take_pending(id) {
                spawned(call, &item.agent_thread_id, sink);
            }
        }
        Step::Prompt | Step::Reply => {}
    }
}

fn command_ended(item: &Payload, place: &Place, sink: &mut Sink) {
    // Such an event repeats the command of the process that was written to.
    if item.source == "unified_exec_interaction" {
        return;
    }
    let id = item.call_id();
    let mut pending = sink.take_pending(id);
    if pending.is_none() && !sink.state.parser.running.has(id) {
        run(&item.command, id, place, sink);
        pending = sink.take_pending(id);
    }
    if let Some(pending) = pending {
        let code = item
            .exit_code
            .as_i64()
            .filter(|_| item.status != "declined");
        settle(pending, code, &item.command_output(), sink);
    }
}

fn patch_ended(item: &Payload, place: &Place, sink: &mut Sink) {
    let id = item.call_id();
    let mut pending = sink.take_pending(id);
    if pending.is_none() {
        let changes = item.changes.as_object().into_iter().flatten();
        let mut files: Vec<&str> = changes.map(|(path, _)| path.as_str()).collect();
        // Their order changes whenever the record is written again.
        files.sort_unstable();
        tools::edits(&files, id, place, sink);
        pending = sink.take_pending(id);
    }
    if let Some(pending) = pending {
        let was_applied = item.status == "completed" || item.success == true;
        settle(pending, was_applied.then_some(0), "", sink);
    }
}
