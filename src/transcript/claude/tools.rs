//! Takes the structured facts from Claude Code's tool calls and their results.

use std::borrow::Cow;

use serde_json::Value;

use super::prompt_hash;
use super::wire::{Block, Facts, Input, Record};
use crate::domain::{Outcome, Place, Tool, command};
use crate::transcript::{Expected, Sink};

const MAX_PLAN: usize = 4000;
const MAX_ANSWERS: usize = 4000;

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

pub fn call(block: &Block, record: &Record, place: &Place, sink: &mut Sink) {
    let (Some(id), Some(name)) = (block.id.text(), block.name.text()) else {
        return;
    };
    let tool = match &*name {
        "Bash" | "PowerShell" => Tool::Command,
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => Tool::Edit,
        "Read" => Tool::Read,
        "Task" | "Agent" => Tool::Agent,
        "AskUserQuestion" => Tool::Question,
        "ExitPlanMode" | "exit_plan_mode" => Tool::Plan,
        "WebFetch" | "WebSearch" => Tool::Web,
        name if name.starts_with("mcp__") && fetches_web(&name.to_lowercase()) => Tool::Web,
        _ => return,
    };
    let input: Input = block.input.object();
    let target = match tool {
        Tool::Command => {
            return sink.command(place, &id, &input.command.text().unwrap_or_default());
        }
        Tool::Edit | Tool::Read => {
            let path = input
                .file_path
                .text()
                .or(input.notebook_path.text())
                .unwrap_or_default();
            sink.relative(&path, record.cwd.text().as_deref())
        }
        Tool::Agent => input.description.text().unwrap_or_default().into(),
        _ => String::new(),
    };
    let mut action = sink.action(place, &id, tool, &target);
    if tool == Tool::Agent {
        action.input = input
            .subagent_type
            .text()
            .and_then(|kind| sink.fact(&kind, 100));
        action.prompt_hash = input.prompt.text().map(|prompt| prompt_hash(&prompt));
    } else if tool == Tool::Plan {
        action.input = input.plan.text().and_then(|text| plan(&text, sink));
    }
    sink.call(action, Expected::Of(tool));
}

fn fetches_web(name: &str) -> bool {
    ["fetch", "web", "browser", "scrape", "crawl", "navigate"]
        .iter()
        .any(|word| name.contains(word))
}

pub fn plan(text: &str, sink: &Sink) -> Option<String> {
    sink.fact(text, MAX_PLAN)
}

/// The report of a sub-agent that hands it back through a tool instead of saying it.
pub fn handback<'a>(record: &Record<'a>) -> Option<Cow<'a, str>> {
    let block = record
        .blocks()
        .iter()
        .find(|block| block.name.start(20) == "\"SubagentHandback\"")?;
    block.input.object::<Input>().message.text()
}

/// Emits the call's result, and returns anything that the person typed to reject it.
pub fn result(block: &Block, record: &Record, sink: &mut Sink) -> Option<String> {
    let id = block.tool_use_id.text()?;
    let failed = block.is_error.is_true();
    let start = block.content.start(400);
    let rejected = failed && start.contains("The user doesn't want to");
    let feedback = rejected
        .then(|| feedback(&block.content.joined()))
        .flatten();
    let Some(expected) = sink.expects(&id) else {
        return feedback;
    };

    let ran = start.starts_with("\"Exit code ") || !NOT_RUN.iter().any(|sign| start.contains(sign));
    let facts = || record.tool_use_result.object::<Facts>();
    match expected {
        _ if failed && !ran => sink.result(&id, Outcome::Void, None),
        Expected::Of(Tool::Command) | Expected::Check
            if start.contains("Command running in background") =>
        {
            sink.result(&id, Outcome::Void, None);
        }
        Expected::Of(Tool::Command) if !failed => sink.result(&id, Outcome::Passed, None),
        Expected::Commit if !failed => {
            let reported = || Some(facts().git_operation["commit"]["sha"].as_str()?.to_string());
            let commit = command::commit(&block.content.joined()).or_else(reported);
            sink.result(
                &id,
                Outcome::Passed,
                commit.and_then(|commit| sink.fact(&commit, 100)),
            );
        }
        Expected::Of(Tool::Command) | Expected::Check | Expected::Commit => {
            sink.command_result(&id, expected, failed, &block.content.joined());
        }
        _ if failed => sink.result(&id, Outcome::Void, None),
        Expected::Of(Tool::Agent) => {
            let agent = facts()
                .agent_id
                .text()
                .or_else(|| mentioned_agent(&block.content.joined()).map(Cow::Owned));
            sink.result(
                &id,
                Outcome::Passed,
                agent.and_then(|agent| sink.fact(&agent, 200)),
            );
        }
        Expected::Of(Tool::Question) => {
            let answers = answers(&facts(), &block.content.joined());
            sink.result(&id, Outcome::Passed, sink.fact(&answers, MAX_ANSWERS));
        }
        Expected::Of(Tool::Plan) => sink.result(
            &id,
            Outcome::Passed,
            facts().plan.text().and_then(|text| plan(&text, sink)),
        ),
        _ => sink.result(&id, Outcome::Passed, None),
    }
    feedback
}

fn feedback(rejection: &str) -> Option<String> {
    let (_, said) = rejection
        .split_once("the user said:")
        .or(rejection.split_once("reason for the rejection:"))?;
    super::typed_text(said)
}

/// A sub-agent's own tool results have no `toolUseResult`, so the id is only in their text.
fn mentioned_agent(result: &str) -> Option<String> {
    let (_, rest) = result.rsplit_once("\nagentId: ")?;
    Some(
        rest.chars()
            .take_while(|c| c.is_ascii_alphanumeric() || *c == '-')
            .collect(),
    )
}

/// One line for each question: the question, the answer and the chosen option's description, between tabs.
fn answers(facts: &Facts, sentence: &str) -> String {
    let mut pairs: Vec<(&str, String)> = facts
        .answers
        .iter()
        .map(|(question, answer)| (question.as_str(), said(answer)))
        .collect();
    if pairs.is_empty() {
        // `User has answered your questions: "Q"="A", "Q"="A". You can now…`
        let quoted = sentence
            .split_once('"')
            .and_then(|(_, rest)| rest.rsplit_once('"'))
            .map_or("", |(list, _)| list);
        pairs.extend(
            quoted
                .split("\", \"")
                .filter_map(|pair| pair.split_once("\"=\""))
                .map(|(q, a)| (q, a.to_string())),
        );
    }
    let line = |(question, answer): (&str, String)| {
        let options = facts
            .questions
            .iter()
            .filter(|asked| asked.question == question)
            .flat_map(|asked| &asked.options);
        let meaning = options
            .filter(|option| option.label == answer)
            .map(|option| option.description.as_str())
            .next();
        [question, &answer, meaning.unwrap_or_default()]
            .map(crate::text::one_line)
            .join("\t")
    };
    pairs.into_iter().map(line).collect::<Vec<_>>().join("\n")
}

fn said(answer: &Value) -> String {
    match answer {
        Value::Array(items) => items.iter().map(said).collect::<Vec<_>>().join(", "),
        answer => answer.as_str().unwrap_or_default().into(),
    }
}
