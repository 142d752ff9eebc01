//! Parses Copilot CLI's `events.jsonl`, which holds a session and all its sub-agents.

use super::record::{Context, Data, Record};
use super::state::{Events, Sink};
use super::tools;
use crate::domain::{Agent, AgentId, Place, RecordKey, Role, TurnKey};
use crate::host::payload;
use crate::transcript::{Event, Fact, Parser, Title, Understood};

/// What comes before the dot in the types of record that we have no use for. The client has well
/// over a hundred types, and adds more with each release.
#[rustfmt::skip]
const BOOKKEEPING: [&str; 19] = [
    "session", "assistant", "model", "hook", "tool", "subagent", "system", "permission", "skill",
    "mcp", "agent", "command", "sandbox", "workflow", "human_response", "user_input",
    "elicitation", "exit_plan_mode", "tool_search",
];

impl Parser for Events {
    fn parse(json: &str, sink: &mut Sink) -> serde_json::Result<Understood> {
        let record: Record = serde_json::from_str(json)?;
        let read: fn(&Data, &Place, &mut Sink) = match record.kind.as_str() {
            "session.start" | "session.resume" => {
                note_context(record.data()?.context, sink);
                return Ok(Understood::Yes);
            }
            "session.context_changed" => {
                note_context(record.context(), sink);
                return Ok(Understood::Yes);
            }
            "user.message" => prompt,
            "assistant.message" | "session.task_complete" => reply,
            "tool.execution_start" => tools::call,
            "tool.execution_complete" => |data, _, sink| tools::result(data, sink),
            "human_response.recorded" => tools::response,
            "subagent.started" => start_agent,
            "abort" | "session.error" => |_, place, sink| sink.set_cut_off(place, true),
            "session.title_changed" => title,
            "session.snapshot_rewind" => rewind,
            kind => {
                let family = kind.split_once('.').map(|(family, _)| family);
                let is_known = family.is_some_and(|family| BOOKKEEPING.contains(&family));
                return Ok(if is_known {
                    Understood::Yes
                } else {
                    Understood::No
                });
            }
        };
        let data = record.data()?;
        read(&data, &locate(&record, &data, sink), sink);
        Ok(Understood::Yes)
    }
}

fn note_context(context: Option<Context>, sink: &mut Sink) {
    if let Some(context) = context {
        let branch = context.branch.filter(|branch| branch != "HEAD");
        sink.state.parser.branch = payload::id(branch.as_deref());
    }
}

fn locate(record: &Record, data: &Data, sink: &mut Sink) -> Place {
    let content = data.content.as_deref().unwrap_or(&record.kind);
    let id = payload::id(record.id.as_deref());
    let mut place = sink.place(id, record.timestamp.as_deref(), content);
    sink.setting.branch = sink.state.parser.branch.clone();

    let call = match record.kind.as_str() {
        "subagent.started" => &data.tool_call_id,
        _ => &data.parent_tool_call_id,
    };
    let agent = record.agent_id.as_deref().or(call.as_deref());
    if let Some(agent) = payload::id::<AgentId>(agent) {
        place.turn = Some(TurnKey::of_agent(&sink.header.session, &agent));
        place.agent = Some(agent);
    }
    place
}

fn start_agent(data: &Data, place: &Place, sink: &mut Sink) {
    let Some(id) = place.agent.clone() else {
        return;
    };
    let agent = Agent {
        session: sink.header.session.clone(),
        id,
        call: sink.state.parser.spawn(data.tool_call_id.as_deref()),
        started_at: place.at,
        ..Agent::default()
    };
    sink.events.push(Event::Turn {
        place: place.clone(),
        previous: None,
    });
    sink.events.push(Event::Agent {
        agent,
        prompt_hash: None,
    });
}

fn prompt(data: &Data, place: &Place, sink: &mut Sink) {
    let text = data.content.as_deref().unwrap_or("");
    let is_from_sender = match data.source.as_deref() {
        None | Some("user") => !data.is_autopilot_continuation,
        Some(source) => place.agent.is_some() && source.starts_with("agent-"),
    };
    if !is_from_sender {
        return;
    }
    if place.agent.is_none() && data.delivery.as_deref() != Some("steering") {
        // Going back cuts the file short, so it shows only in two prompts that follow one turn.
        let follows = match &sink.state.turn {
            Some(turn) => turn.to_string(),
            None => sink.header.session.to_string(),
        };
        sink.open_turn(TurnKey::opened_by(&place.record), place);
        sink.turn_fact(place, Fact::Follows(follows));
    }
    sink.message(place, Role::User, &[text]);
}

/// On autopilot, the last words are the summary that ends the task.
fn reply(data: &Data, place: &Place, sink: &mut Sink) {
    sink.set_cut_off(place, false);
    let text = data.content.as_deref().or(data.summary.as_deref());
    sink.message(place, Role::Assistant, &[text.unwrap_or("")]);
}

fn title(data: &Data, _: &Place, sink: &mut Sink) {
    sink.title(Title {
        text: data.title.clone().unwrap_or_default(),
        is_the_persons: false,
    });
}

fn rewind(data: &Data, place: &Place, sink: &mut Sink) {
    if let Some(prompt) = payload::id::<RecordKey>(data.up_to_event_id.as_deref()) {
        sink.turn_fact(place, Fact::UndoneSince(TurnKey::opened_by(&prompt)));
    }
}
