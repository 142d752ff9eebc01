//! Takes the structured facts from Gemini CLI's tool calls, each of which holds its own result.

use serde_json::Value;

use super::prompt::without_hook_context;
use super::record::ToolCall;
use super::shell;
use super::state::Sink;
use crate::domain::{Outcome, Place, Role, Tool};
use crate::host::payload;
use crate::host::tools::{self, Choice};
use crate::transcript::Expected;

pub const READ_FILE: &str = "read_file";
const SUCCESS: &str = "success";
/// A call is written again at each step, and counts once it has one of these.
const FINAL_STATUSES: [&str; 3] = [SUCCESS, "error", "cancelled"];

fn tool_of(call: &ToolCall) -> Option<Tool> {
    Some(match call.name.as_str() {
        shell::TOOL => Tool::Command,
        "write_file" | "replace" => Tool::Edit,
        READ_FILE => Tool::Read,
        "web_fetch" | "google_web_search" => Tool::Web,
        "ask_user" => Tool::Question,
        "invoke_agent" => Tool::Agent,
        _ if call.agent_id.is_some() => Tool::Agent,
        name if name.starts_with("mcp_") => return tools::of_mcp(name),
        _ => return None,
    })
}

/// The file that a tool reads or edits.
pub fn path(arguments: &Value) -> &str {
    let path = arguments["file_path"].as_str();
    path.or(arguments["absolute_path"].as_str()).unwrap_or("")
}

/// The store keeps only the first of a call's repetitions, since they share a key.
pub fn call(call: &ToolCall, place: &Place, sink: &mut Sink) {
    if call.id.is_empty() || !FINAL_STATUSES.contains(&call.status.as_str()) {
        return;
    }
    if call.name == "complete_task" {
        return report(call, place, sink);
    }
    let Some(tool) = tool_of(call) else { return };
    let argument = |name: &str| call.args[name].as_str().unwrap_or("");
    match tool {
        Tool::Command => sink.command(place, &call.id, argument("command")),
        Tool::PullRequest => {
            sink.pull_request(place, &call.id, argument("title"), argument("body"));
        }
        Tool::Agent => {
            let task = argument("prompt").lines().next().unwrap_or("");
            let mut action = sink.action(place, sink.call_key(place, &call.id), tool, task);
            action.input = sink.fact(argument("agent_name"), tools::MAX_AGENT_TYPE);
            sink.call(action, Expected::Of(tool));
        }
        _ => {
            let target = tools::file(path(&call.args), sink);
            let action = sink.action(place, sink.call_key(place, &call.id), tool, &target);
            sink.call(action, Expected::Of(tool));
        }
    }
    result(call, tool, sink);
}

fn result(call: &ToolCall, tool: Tool, sink: &mut Sink) {
    let Some((key, expected)) = sink.take_pending(&call.id) else {
        return;
    };
    let succeeded = call.status == SUCCESS;
    match tool {
        Tool::Command => match shell::finished(&call.result.output()) {
            Some(run) if succeeded || run.failed => {
                sink.command_result(key, expected, run.failed, &run.output);
            }
            _ => sink.result(key, Outcome::Void, None),
        },
        _ if !succeeded => sink.result(key, Outcome::Void, None),
        Tool::PullRequest => {
            let output = call.result.output();
            sink.command_result(key, expected, false, &without_hook_context(&output));
        }
        Tool::Agent => {
            let agent = payload::id(call.agent_id.as_deref());
            sink.result(key, Outcome::Passed, agent);
        }
        Tool::Question => {
            let answers = sink.fact(&answers(call), tools::MAX_ANSWERS);
            sink.result(key, Outcome::Passed, answers);
        }
        _ => sink.result(key, Outcome::Passed, None),
    }
}

/// The result gives each answer under the number of its question.
fn answers(call: &ToolCall) -> String {
    let output = call.result.output();
    let result: Value = serde_json::from_str(&without_hook_context(&output)).unwrap_or_default();
    let questions = call.args["questions"].as_array().into_iter().flatten();
    let mut choices = Vec::new();
    for (number, asked) in questions.enumerate() {
        if let Some(question) = asked["question"].as_str()
            && let Some(answer) = result["answers"][number.to_string()].as_str()
        {
            let mut options = asked["options"].as_array().into_iter().flatten();
            let chosen = options.find(|option| option["label"] == answer);
            let meaning = chosen.and_then(|option| option["description"].as_str());
            choices.push(Choice {
                question,
                answer,
                meaning: meaning.unwrap_or(""),
            });
        }
    }
    tools::answers(&choices)
}

/// A sub-agent hands its report back through a tool: as text, or as an object that has some.
fn report(call: &ToolCall, place: &Place, sink: &mut Sink) {
    if call.status != SUCCESS {
        return;
    }
    let mut texts = Vec::new();
    for argument in call
        .args
        .as_object()
        .into_iter()
        .flat_map(|all| all.values())
    {
        match argument {
            Value::Object(fields) => texts.extend(fields.values().filter_map(Value::as_str)),
            text => texts.extend(text.as_str()),
        }
    }
    let place = Place {
        record: place.record.part(1),
        ..place.clone()
    };
    sink.message(&place, Role::Assistant, &texts);
}
