//! Finds what agents say to each other: reports, and the messages of a team.

use std::borrow::Cow;

use serde_json::Value;

use super::prompt::element;
use super::record::{Block, Facts, Input, Record};
use super::state::Sink;
use crate::domain::{AgentId, Place, RecordKey, Role};

const MAX_ID: usize = 200;
const MAX_TEAMMATES: usize = 64;
const TEAMMATE_TAG: &str = "<teammate-message";
const NOTIFICATION_TAG: &str = "<task-notification>";
/// How the client's own text begins, where it stands in for a report.
const NOT_REPORTS: [&str; 4] = [
    "API Error",
    "You've hit your",
    "Prompt is too long",
    "(Subagent completed but",
];

/// Takes the message that a call sends to a teammate, or to the person through a channel.
pub fn sent(name: &str, block: &Block, place: &Place, sink: &mut Sink) {
    let is_reply = name.starts_with("mcp__") && name.ends_with("__reply");
    if !is_reply && name != "SendMessage" {
        return;
    }
    let input: Input = block.input.object();
    let is_plain = input.kind.is("message") || input.kind.is("broadcast");
    let mut fields = [input.text, input.message, input.content].into_iter();
    if (is_plain || !input.kind.is_present())
        && let Some(text) = fields
            .find(|field| field.is_present())
            .and_then(|f| f.text())
        && !is_protocol(&text)
    {
        sink.team_message(place, Role::Assistant, &text, false);
    }
}

/// Such as `{"type":"idle_notification",…}`.
fn is_protocol(text: &str) -> bool {
    text.starts_with('{')
        && serde_json::from_str::<Value>(text).is_ok_and(|json| json["type"].is_string())
}

/// Takes what the result of a call that started an agent holds.
pub fn agent_result(call: &RecordKey, block: &Block, record: &Record, at: &Place, sink: &mut Sink) {
    let facts: Facts = record.tool_use_result.object();
    let result = block.content.joined();
    let (report, named) = match result.rsplit_once("\nagentId: ") {
        Some((report, rest)) => (report, rest.split_whitespace().next()),
        None => (result.as_ref(), None),
    };
    let id = facts.agent_id.text().or(named.map(Cow::Borrowed));
    let id = id.and_then(|id| agent_id(&id, sink));
    if facts.status.is("teammate_spawned")
        && let Some(id) = id
    {
        let teammates = &mut sink.state.parser.teammates;
        if teammates.len() == MAX_TEAMMATES {
            teammates.remove(0);
        }
        teammates.push(id.clone());
        return sink.teammates_message(at, Role::User, &facts.prompt.joined(), id);
    }
    // A sub-agent's own tool results have no facts.
    let is_finished =
        facts.status.is("completed") || facts.content.is_present() || result.contains("<usage>");
    // Client 1.0 gave agents no id, and wrote their runs into the session's own file.
    let is_inline = id.is_none() && !sink.state.parser.sidechains.is_empty();
    if is_finished && !is_inline {
        let id = id.unwrap_or_else(|| call.to_string().into());
        let report = report
            .rsplit_once("\n<usage>")
            .map_or(report, |(own, _)| own);
        take_report(report, id, Some(call.clone()), at, sink);
    }
}

/// Takes the report that `TaskOutput` fetched from an agent in the background.
pub fn fetched_report(block: &Block, place: &Place, sink: &mut Sink) {
    let result = block.content.joined();
    if first(&result, "task_type") == Some("local_agent")
        && first(&result, "status") == Some("completed")
        && let Some(id) = first(&result, "task_id").and_then(|id| agent_id(id, sink))
        && let Some(report) = element(&result, "output")
        // Some clients gave the agent's raw transcript.
        && !report.starts_with(['{', '['])
    {
        take_report(report, id, None, place, sink);
    }
}

fn take_report(text: &str, id: AgentId, call: Option<RecordKey>, place: &Place, sink: &mut Sink) {
    if !NOT_REPORTS.iter().any(|start| text.starts_with(start)) {
        sink.report(place, text, id, call);
    }
}

fn agent_id(raw: &str, sink: &Sink) -> Option<AgentId> {
    sink.fact(raw, MAX_ID).map(AgentId::from)
}

/// Takes the reports and teammates' messages in the text of a `user` record.
pub fn received(text: &str, record: &Record, place: &Place, sink: &mut Sink) {
    let text = text.trim_start();
    if text.starts_with(NOTIFICATION_TAG) {
        for notification in text.split(NOTIFICATION_TAG) {
            if first(notification, "status").is_none_or(|status| status == "completed")
                && let Some(report) = element(notification, "result")
                && let Some(id) = first(notification, "task-id").and_then(|id| agent_id(id, sink))
            {
                take_report(report, id, None, place, sink);
            }
        }
    }
    for (sender, message) in team_messages(text) {
        if place.agent.is_some() {
            // Its first message is its task, which is as much its own as any sub-agent's prompt.
            let relayed = record.parent_uuid.text().is_some();
            sink.team_message(place, Role::User, message, relayed);
        } else if let Some(name) = agent_id(sender, sink) {
            let mut teammates = sink.state.parser.teammates.iter();
            let known = teammates.rfind(|id| id.as_str().split('@').next() == Some(sender));
            let id = known.cloned().unwrap_or(name);
            sink.teammates_message(place, Role::Assistant, message, id);
        }
    }
}

/// Each message with its sender's name, if the text is made of teammates' messages.
pub fn team_messages(text: &str) -> Vec<(&str, &str)> {
    let mut messages = Vec::new();
    let mut rest = text;
    while let Some(tagged) = rest.trim_start().strip_prefix(TEAMMATE_TAG)
        && let Some((element, after)) = tagged.split_once("</teammate-message>")
        // The summary among the attributes may hold a `>`.
        && let Some((attributes, message)) = element.split_once("\">")
    {
        let named = attributes.split_once("teammate_id=\"");
        let sender = named.and_then(|(_, rest)| rest.split('"').next());
        if let Some(sender) = sender.filter(|sender| *sender != "system")
            && !is_protocol(message.trim())
        {
            messages.push((sender, message.trim()));
        }
        rest = after;
    }
    messages
}

fn first<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.split_once('<')?.0.trim())
}
