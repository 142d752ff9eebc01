//! Takes the structured facts from Copilot CLI's tool calls and their results.

use serde_json::Value;

use super::record::Data;
use super::shell;
use super::state::Sink;
use crate::domain::{Outcome, Place, Tool};
use crate::host::tools::{self, Choice};
use crate::transcript::Expected;

fn tool_of(name: &str, arguments: &Value) -> Option<Tool> {
    Some(match name {
        "bash" | "powershell" => Tool::Command,
        "str_replace_editor" if arguments["command"] == "view" => Tool::Read,
        "create" | "edit" | "str_replace_editor" => Tool::Edit,
        "view" => Tool::Read,
        "task" => Tool::Agent,
        "web_fetch" | "web_search" => Tool::Web,
        // An MCP tool is named `SERVER-TOOL`.
        name if name.contains('-') => return tools::of_mcp(name),
        _ => return None,
    })
}

pub fn call(data: &Data, place: &Place, sink: &mut Sink) {
    let (Some(id), Some(name)) = (&data.tool_call_id, &data.tool_name) else {
        return;
    };
    let argument = |name: &str| data.arguments[name].as_str().unwrap_or("");
    if name == "apply_patch" {
        let patch = data.arguments.as_str().unwrap_or(argument("input"));
        return tools::patch(patch, id, place, sink);
    }
    let Some(tool) = tool_of(name, &data.arguments) else {
        return;
    };
    let target = match tool {
        Tool::Command => return sink.command(place, id, argument("command")),
        Tool::PullRequest => {
            return sink.pull_request(place, id, argument("title"), argument("body"));
        }
        Tool::Edit | Tool::Read => tools::file(argument("path"), sink),
        Tool::Agent => argument("description").into(),
        _ => String::new(),
    };
    let mut action = sink.action(place, sink.call_key(place, id), tool, &target);
    if tool == Tool::Agent {
        action.input = sink.fact(argument("agent_type"), tools::MAX_AGENT_TYPE);
        sink.state.parser.note_spawn(action.place.record.clone());
    }
    sink.call(action, Expected::Of(tool));
}

pub fn result(data: &Data, sink: &mut Sink) {
    let id = data.tool_call_id.as_deref().unwrap_or("");
    let Some((call, expected)) = sink.take_pending(id) else {
        return;
    };
    let text = data.result.as_ref().map_or("", |result| &result.content);
    match expected {
        Expected::Patch(files) => tools::patch_result(&call, files, data.success, sink),
        _ if !data.success => sink.result(call, Outcome::Void, None),
        Expected::Of(Tool::Command) | Expected::Check | Expected::Commit => {
            let (output, stated) = shell::split(text);
            match data.shell_execution["exitCode"].as_i64().or(stated) {
                Some(code) => sink.command_result(call, expected, code != 0, output),
                None => sink.result(call, Outcome::Void, None),
            }
        }
        Expected::Of(Tool::PullRequest) => {
            sink.command_result(call, expected, false, shell::without_guidance(text));
        }
        Expected::Of(_) => sink.result(call, Outcome::Passed, None),
    }
}

/// The person has answered a question, or judged a plan.
pub fn response(data: &Data, place: &Place, sink: &mut Sink) {
    let response = &data.response;
    let text = |name: &str| response[name].as_str().unwrap_or("");
    match text("responseKind") {
        "ask_user" => {
            let mut action = sink.action(place, place.record.clone(), Tool::Question, "");
            action.result.detail = sink.fact(&answers(response), tools::MAX_ANSWERS);
            sink.done(action);
        }
        "exit_plan_mode" if response["approved"] == true => {
            let mut action = sink.action(place, place.record.clone(), Tool::Plan, "");
            let plan = sink.fact(text("planContent"), tools::MAX_PLAN);
            action.input = plan.or_else(|| sink.fact(text("summary"), tools::MAX_PLAN));
            sink.done(action);
        }
        _ => {}
    }
}

/// A question is a form. If it has several fields, each is a question of its own.
fn answers(response: &Value) -> String {
    let Some(fields) = response["content"].as_object() else {
        return String::new();
    };
    let mut choices = Vec::new();
    for (name, value) in fields {
        let question = match fields.len() {
            1 => &response["message"],
            _ => &response["requestedSchema"]["properties"][name]["title"],
        };
        if let (Some(question), Some(answer)) = (question.as_str(), value.as_str()) {
            choices.push(Choice {
                question,
                answer,
                meaning: "",
            });
        }
    }
    tools::answers(&choices)
}
