//! Takes the structured facts from OpenCode's tool calls. Each holds its own result.

use serde_json::Value;

use super::record::{Call, CallState};
use crate::domain::{Action, Outcome, Place, Tool, WRAPPER};
use crate::host::tools::{self, Choice, MAX_AGENT_TYPE, MAX_ANSWERS};
use crate::redact::redact;
use crate::text::{self, hash};
use crate::transcript::{Event, Expected, Output, Sink};

const MAX_ID: usize = 200;
const FEEDBACK: &str =
    "The user rejected permission to use this specific tool call with the following feedback: ";

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn prompt_hash(prompt: &str) -> i64 {
    hash::short(&[redact(prompt.trim()).as_bytes()])
}

/// What the person typed to refuse a call.
pub fn rejection_feedback(call: &Call) -> Option<&str> {
    call.state.error.as_str()?.strip_prefix(FEEDBACK)
}

pub fn call<P: Clone>(call: &Call, place: &Place, sink: &mut Sink<P>) {
    let CallState {
        input, metadata, ..
    } = &call.state;
    let key = sink.call_key(place, &call.id);
    let action = match call.tool.as_str() {
        "bash" => return command(call, place, sink),
        "apply_patch" | "patch" => return patch(call, place, sink),
        "edit" | "multiedit" | "write" => {
            let file = tools::file(string(&input["filePath"]), sink);
            sink.action(place, key, Tool::Edit, &file)
        }
        "read" => {
            let file = tools::file(string(&input["filePath"]), sink);
            sink.action(place, key, Tool::Read, &file)
        }
        "webfetch" | "websearch" | "codesearch" => sink.action(place, key, Tool::Web, ""),
        "task" => {
            let mut action = sink.action(place, key, Tool::Agent, string(&input["description"]));
            action.input = sink.fact(string(&input["subagent_type"]), MAX_AGENT_TYPE);
            action.prompt_hash = input["prompt"].as_str().map(prompt_hash);
            action.result.detail = sink.fact(string(&metadata["sessionId"]), MAX_ID);
            action
        }
        "question" => {
            let mut action = sink.action(place, key, Tool::Question, "");
            action.result.detail = sink.fact(&answers(&call.state), MAX_ANSWERS);
            action
        }
        // An MCP tool's name begins with its server's.
        name => match tools::of_mcp(name) {
            Some(Tool::PullRequest) => return pull_request(call, place, sink),
            Some(tool) => sink.action(place, key, tool, ""),
            None => return,
        },
    };
    finish(action, call, sink);
}

fn outcome(call: &Call) -> Outcome {
    if call.state.status == "completed" {
        Outcome::Passed
    } else {
        Outcome::Void
    }
}

fn finish<P: Clone>(mut action: Action, call: &Call, sink: &mut Sink<P>) {
    let mut detail = action.result.detail.take();
    if outcome(call) != Outcome::Passed {
        detail = None;
    }
    let key = action.place.record.clone();
    sink.events.push(Event::Call(action));
    sink.result(key, outcome(call), detail);
}

fn pull_request<P: Clone>(call: &Call, place: &Place, sink: &mut Sink<P>) {
    let input = &call.state.input;
    let body = input.get("body").unwrap_or(&input["description"]);
    sink.pull_request(place, &call.id, string(&input["title"]), string(body));
    let Some((key, _)) = sink.take_pending(&call.id) else {
        return;
    };
    let output = Output {
        text: string(&call.state.output),
        failed: outcome(call) != Outcome::Passed,
        commit: None,
    };
    sink.settle(&key, &output);
    sink.result(key, outcome(call), None);
}

fn command<P: Clone>(call: &Call, place: &Place, sink: &mut Sink<P>) {
    let state = &call.state;
    sink.command(place, &call.id, string(&state.input["command"]));
    let Some((key, expected)) = sink.take_pending(&call.id) else {
        return;
    };
    // One that was refused, interrupted or timed out has no exit status.
    let Some(exit) = state.metadata["exit"].as_i64() else {
        return sink.result(key, Outcome::Void, None);
    };
    // What we recalled about the failure was added to the output, and quotes other errors.
    let output = text::replace_elements(string(&state.output), WRAPPER, "", false);
    sink.command_result(key, expected, exit != 0, &output);
}

fn patch<P: Clone>(call: &Call, place: &Place, sink: &mut Sink<P>) {
    let text = string(&call.state.input["patchText"]);
    tools::patch(text, &call.id, place, sink);
    if let Some((key, Expected::Patch(files))) = sink.take_pending(&call.id) {
        tools::patch_result(&key, files, outcome(call) == Outcome::Passed, sink);
    }
}

fn answers(state: &CallState) -> String {
    let questions = list(&state.input["questions"]).iter();
    let mut lines = Vec::new();
    for (asked, chosen) in questions.zip(list(&state.metadata["answers"])) {
        let labels: Vec<&str> = list(chosen).iter().map(string).collect();
        if labels.is_empty() {
            continue;
        }
        let answer = labels.join(", ");
        let mut options = list(&asked["options"]).iter();
        let option = options.find(|option| option["label"] == answer);
        let meaning = option.map_or("", |option| string(&option["description"]));
        lines.push(tools::answers(&[Choice {
            question: string(&asked["question"]),
            answer: &answer,
            meaning,
        }]));
    }
    lines.join("\n")
}
