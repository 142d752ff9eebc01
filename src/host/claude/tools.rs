//! Takes the structured facts from Claude Code's tool calls and their results.

use std::borrow::Cow;

use serde_json::Value;

use super::record::{Block, Facts, Input, Record};
use super::state::Sink;
use super::{memory_file, prompt, relay};
use crate::domain::written::is_memory_file;
use crate::domain::{Outcome, Place, RecordKey, Tool, command};
use crate::host::tools::{self, MAX_AGENT_TYPE, MAX_ANSWERS, MAX_PLAN};
use crate::redact::redact;
use crate::text::{self, hash};
use crate::transcript::{Expected, Output};

const MAX_AGENT_ID: usize = 200;
/// What became of a call shows within this many bytes of its result.
const RESULT_START: usize = 400;
const IN_BACKGROUND: &str = "Command running in background";

/// How an error begins, or what it says, when the call never ran as asked.
const NOT_RUN: [&str; 16] = [
    "<tool_use_error>",
    "The user doesn't want to",
    "Request interrupted",
    "Interrupted by user",
    "requires approval",
    "require approval",
    "was blocked",
    "Permission to use",
    "Permission for this",
    "requested permissions",
    "hook error",
    "blocked by hook",
    "operation blocked",
    "Sibling tool call",
    "Cancelled: ",
    "Command timed out",
];

fn tool_named(name: &str) -> Option<Tool> {
    Some(match name {
        "Bash" | "PowerShell" => Tool::Command,
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => Tool::Edit,
        "Read" => Tool::Read,
        "Task" | "Agent" => Tool::Agent,
        "AskUserQuestion" => Tool::Question,
        "ExitPlanMode" | "exit_plan_mode" => Tool::Plan,
        "WebFetch" | "WebSearch" => Tool::Web,
        name if name.starts_with("mcp__") => return tools::of_mcp(name),
        _ => return None,
    })
}

pub fn call(block: &Block, record: &Record, place: &Place, sink: &mut Sink) {
    let Some(id) = block.id.text() else { return };
    let name = block.name.text().unwrap_or_default();
    let Some(tool) = tool_named(&name) else {
        return relay::sent(&name, block, place, sink);
    };
    let input: Input = block.input.object();
    let target = match tool {
        Tool::Command => {
            return sink.command(place, &id, &input.command.text().unwrap_or_default());
        }
        Tool::PullRequest => {
            let body = input.body.text().or(input.description.text());
            let body = body.unwrap_or_default();
            return sink.pull_request(place, &id, &input.title.joined(), &body);
        }
        Tool::Edit | Tool::Read => {
            let path = input.file_path.text().or(input.notebook_path.text());
            let path = path.unwrap_or_default();
            if tool == Tool::Edit && is_memory_file(&path) {
                return memory_file::write(&input, &path, &id, place, sink);
            }
            sink.relative(&path, record.cwd.text().as_deref())
        }
        Tool::Agent => input.description.text().unwrap_or_default().into(),
        _ => String::new(),
    };
    let mut action = sink.action(place, sink.call_key(place, &id), tool, &target);
    if tool == Tool::Agent {
        sink.state.parser.has_agents = true;
        let agent_type = input.subagent_type.text();
        action.input = agent_type.and_then(|name| sink.fact(&name, MAX_AGENT_TYPE));
        action.prompt_hash = input.prompt.text().map(|prompt| prompt_hash(&prompt));
    } else if tool == Tool::Plan {
        action.input = input.plan.text().and_then(|text| plan(&text, sink));
    }
    sink.call(action, Expected::Of(tool));
}

pub fn prompt_hash(prompt: &str) -> i64 {
    hash::short(&[redact(prompt.trim()).as_bytes()])
}

pub fn plan(text: &str, sink: &Sink) -> Option<String> {
    sink.fact(text, MAX_PLAN)
}

/// The report of a sub-agent that hands it back through a tool instead of saying it.
pub fn handback<'a>(record: &Record<'a>) -> Option<Cow<'a, str>> {
    let mut blocks = record.blocks().iter();
    let block = blocks.find(|block| block.name.is("SubagentHandback"))?;
    block.input.object::<Input>().message.text()
}

/// Emits the call's result, and returns anything that the person typed to reject it.
pub fn result(block: &Block, record: &Record, place: &Place, sink: &mut Sink) -> Option<String> {
    let id = block.tool_use_id.text()?;
    let failed = block.is_error.is_true();
    let start = block.content.start(RESULT_START);
    if let Some((call, expected)) = sink.take_pending(&id) {
        let ran =
            start.starts_with("\"Exit code ") || !NOT_RUN.iter().any(|sign| start.contains(sign));
        if sink.needs_output(&call) && !start.contains(IN_BACKGROUND) {
            settle(&call, block, record, sink);
        }
        match expected {
            _ if failed && !ran => sink.result(call, Outcome::Void, None),
            Expected::Of(Tool::Command) | Expected::Check | Expected::Commit => {
                command_result(call, expected, block, record, sink);
            }
            Expected::Of(tool) if !failed => {
                let detail = success_detail(tool, block, record, sink);
                sink.result(call.clone(), Outcome::Passed, detail);
                if tool == Tool::Agent {
                    relay::agent_result(&call, block, record, place, sink);
                }
            }
            _ => sink.result(call, Outcome::Void, None),
        }
    } else if start.starts_with("\"<retrieval_status>success") {
        relay::fetched_report(block, place, sink);
    }
    if failed && start.contains("The user doesn't want to") {
        return rejection_feedback(&block.content.joined());
    }
    None
}

fn settle(call: &RecordKey, block: &Block, record: &Record, sink: &mut Sink) {
    let facts: Facts = record.tool_use_result.object();
    let output = Output {
        text: &block.content.joined(),
        failed: block.is_error.is_true(),
        commit: facts.git_operation["commit"]["sha"].as_str(),
    };
    sink.settle(call, &output);
}

fn command_result(
    call: RecordKey,
    expected: Expected,
    block: &Block,
    record: &Record,
    sink: &mut Sink,
) {
    let failed = block.is_error.is_true();
    let start = block.content.start(RESULT_START);
    if start.contains(IN_BACKGROUND) {
        sink.end_parts(&call, Outcome::Void);
    }
    match expected {
        Expected::Commit if !failed => {
            let commit = command::commit(&block.content.joined()).or_else(|| {
                let facts: Facts = record.tool_use_result.object();
                facts.git_operation["commit"]["sha"]
                    .as_str()
                    .map(String::from)
            });
            sink.commit_result(call, commit);
        }
        Expected::Of(_) | Expected::Check if start.contains(IN_BACKGROUND) => {
            sink.result(call, Outcome::Void, None);
        }
        // Its output can be large, and is not needed.
        Expected::Of(_) if !failed => sink.result(call, Outcome::Passed, None),
        _ => sink.command_result(call, expected, failed, &block.content.joined()),
    }
}

/// The one fact that is kept of a call that worked.
fn success_detail(tool: Tool, block: &Block, record: &Record, sink: &Sink) -> Option<String> {
    let facts = || record.tool_use_result.object::<Facts>();
    match tool {
        Tool::Agent => {
            let agent = match facts().agent_id.text() {
                Some(agent) => agent.into_owned(),
                None => mentioned_agent(&block.content.joined())?,
            };
            sink.fact(&agent, MAX_AGENT_ID)
        }
        Tool::Question => sink.fact(&answers(&facts(), &block.content.joined()), MAX_ANSWERS),
        Tool::Plan => plan(&facts().plan.text()?, sink),
        _ => None,
    }
}

fn rejection_feedback(rejection: &str) -> Option<String> {
    let (_, said) = rejection
        .split_once("the user said:")
        .or(rejection.split_once("reason for the rejection:"))?;
    prompt::typed_text(said)
}

/// A sub-agent's own tool results have no `toolUseResult`, so the id is only in their text.
fn mentioned_agent(result: &str) -> Option<String> {
    let (_, rest) = result.rsplit_once("\nagentId: ")?;
    let id = rest
        .chars()
        .take_while(|c| c.is_ascii_alphanumeric() || *c == '-');
    Some(id.collect())
}

/// One line for each question: the question, the answer and the chosen option's description,
/// between tabs.
fn answers(facts: &Facts, sentence: &str) -> String {
    let mut pairs = Vec::new();
    for (question, answer) in &facts.answers {
        pairs.push((question.as_str(), answer_text(answer)));
    }
    if pairs.is_empty() {
        pairs = answers_in_sentence(sentence);
    }
    let mut lines = Vec::new();
    for (question, answer) in pairs {
        let asked = facts
            .questions
            .iter()
            .filter(|asked| asked.question == question);
        let mut options = asked.flat_map(|asked| &asked.options);
        let chosen = options.find(|option| option.label == answer);
        let meaning = chosen.map_or("", |option| &option.description);
        lines.push([question, &answer, meaning].map(text::one_line).join("\t"));
    }
    lines.join("\n")
}

/// Reads `User has answered your questions: "Q"="A", "Q"="A". You can now…`
fn answers_in_sentence(sentence: &str) -> Vec<(&str, String)> {
    let quoted = sentence
        .split_once('"')
        .and_then(|(_, rest)| rest.rsplit_once('"'));
    let Some((list, _)) = quoted else {
        return Vec::new();
    };
    list.split("\", \"")
        .filter_map(|pair| pair.split_once("\"=\""))
        .map(|(question, answer)| (question, answer.to_string()))
        .collect()
}

fn answer_text(answer: &Value) -> String {
    match answer {
        Value::Array(items) => items.iter().map(answer_text).collect::<Vec<_>>().join(", "),
        answer => answer.as_str().unwrap_or("").into(),
    }
}
