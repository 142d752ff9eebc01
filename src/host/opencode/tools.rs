//! Takes the structured facts from OpenCode's tool calls. Each holds its own result.

use serde_json::Value;

use super::record::{Call, CallState};
use crate::domain::{Action, Outcome, Place, Tool, WRAPPER};
use crate::redact::redact;
use crate::text::{self, hash};
use crate::transcript::{Event, Sink};

const MAX_ANSWERS: usize = 4000;
const MAX_NAME: usize = 200;
const PATCH_HEADERS: [&str; 3] = ["*** Update File: ", "*** Add File: ", "*** Delete File: "];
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
            let file = relative(string(&input["filePath"]), sink);
            sink.action(place, key, Tool::Edit, &file)
        }
        "read" => {
            let file = relative(string(&input["filePath"]), sink);
            sink.action(place, key, Tool::Read, &file)
        }
        "webfetch" | "websearch" | "codesearch" => sink.action(place, key, Tool::Web, ""),
        "task" => {
            let mut action = sink.action(place, key, Tool::Agent, string(&input["description"]));
            action.input = sink.fact(string(&input["subagent_type"]), MAX_NAME);
            action.prompt_hash = input["prompt"].as_str().map(prompt_hash);
            action.result.detail = sink.fact(string(&metadata["sessionId"]), MAX_NAME);
            action
        }
        "question" => {
            let mut action = sink.action(place, key, Tool::Question, "");
            action.result.detail = sink.fact(&answers(&call.state), MAX_ANSWERS);
            action
        }
        _ => return,
    };
    finish(action, call, sink);
}

fn finish<P: Clone>(mut action: Action, call: &Call, sink: &mut Sink<P>) {
    let detail = action.result.detail.take();
    let key = action.place.record.clone();
    sink.events.push(Event::Call(action));
    if call.state.status == "completed" {
        sink.result(key, Outcome::Passed, detail);
    } else {
        sink.result(key, Outcome::Void, None);
    }
}

/// The model may name a file from the session's folder, which need not be the project's top.
fn relative<P: Clone>(path: &str, sink: &Sink<P>) -> String {
    let folder = sink.header.cwd.as_deref();
    if path.is_empty() {
        return String::new();
    }
    sink.relative(&super::files::in_folder(path, folder), folder)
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

/// One edit for each file.
fn patch<P: Clone>(call: &Call, place: &Place, sink: &mut Sink<P>) {
    let key = sink.call_key(place, &call.id);
    let lines = string(&call.state.input["patchText"]).lines();
    let files = lines.filter_map(|line| {
        let mut headers = PATCH_HEADERS.iter();
        headers.find_map(|header| line.strip_prefix(header))
    });
    for (index, file) in files.enumerate() {
        let file = relative(file.trim(), sink);
        let action = sink.action(place, key.part(index), Tool::Edit, &file);
        finish(action, call, sink);
    }
}

/// One line for each question: the question, the answer and the chosen option's description,
/// between tabs.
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
        let fields = [string(&asked["question"]), &answer, meaning];
        lines.push(fields.map(text::one_line).join("\t"));
    }
    lines.join("\n")
}
