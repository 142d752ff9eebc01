//! Turns OpenCode's messages into events.

use serde::{Deserialize, Serialize};

use super::record::{Part, Record, Speaker, unquoted};
use super::tools;
use crate::domain::{AgentId, Place, Role, TurnKey};
use crate::host::payload;
use crate::text::hash;
use crate::transcript::{Event, Fact, Parser, Understood};

/// The agent that writes a summary in place of the conversation.
const COMPACTION: &str = "compaction";
/// What a session's first prompt follows.
const START: &str = "start";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Conversation {
    /// How many positions the messages so far have taken. The rules go by the order of what was
    /// said and done, so each part has its own, after that of its message's text.
    positions: i64,
    /// The key of the last message.
    previous: Option<String>,
}

type Sink<'a> = crate::transcript::Sink<'a, Conversation>;

impl Parser for Conversation {
    fn parse(json: &str, sink: &mut Sink) -> serde_json::Result<Understood> {
        let record: Record = serde_json::from_str(json)?;
        match record.info.role {
            Speaker::User => prompt(&record, sink),
            Speaker::Assistant => reply(&record, sink),
            Speaker::Unknown => return Ok(Understood::No),
        }
        // Last, because a turn that opens keeps the state as it was before its record.
        sink.state.parser.positions += 1 + record.parts.len() as i64;
        sink.state.parser.previous = Some(key(&record, sink.header.agent_id()));
        Ok(Understood::Yes)
    }
}

/// A fork copies messages under new ids, but with their times. So a message is known by its time,
/// and by a trait that tells it from another session's of the same millisecond.
fn key(record: &Record, agent: Option<&AgentId>) -> String {
    let first_trait = record.parts.iter().find_map(|part| match part {
        Part::Text(text) if record.info.role == Speaker::User => Some(text.text.len().to_string()),
        Part::Text(text) => Some(text.time["start"].to_string()),
        Part::Tool(call) => Some(call.id.clone()),
        Part::Subtask | Part::Other => None,
    });
    hash::key(&[
        agent.map_or("", AgentId::as_str),
        &record.created_at.to_string(),
        &first_trait.unwrap_or_default(),
    ])
}

fn locate(record: &Record, sink: &mut Sink) -> Place {
    let key = key(record, sink.header.agent_id());
    sink.setting.automated = record.is_scripted;
    let mut place = sink.place_at(Some(key), Some(record.created_at), "");
    place.position = sink.state.parser.positions + 1;
    if let Some(agent) = &sink.header.agent {
        place.agent = Some(agent.id.clone());
        if sink.state.turn.is_none() {
            sink.open_turn(agent.turn(), &place);
            let mut agent = agent.clone();
            agent.started_at = place.at;
            let prompt_hash = record.texts().first().map(|task| tools::prompt_hash(task));
            sink.events.push(Event::Agent { agent, prompt_hash });
        }
    }
    place
}

fn prompt(record: &Record, sink: &mut Sink) {
    let place = locate(record, sink);
    let texts: Vec<String> = record.texts().into_iter().map(unquoted).collect();
    let is_command = record
        .parts
        .iter()
        .any(|part| matches!(part, Part::Subtask));
    // OpenCode prompts itself too, such as to go on after a compaction.
    if texts.is_empty() && !is_command {
        return;
    }
    if place.agent.is_none() {
        let turn = TurnKey::opened_by(&place.record);
        sink.open_turn(turn.clone(), &place);
        // `/undo` deletes messages, so that the next prompt follows what the undone one did.
        let previous = sink.state.parser.previous.as_deref().unwrap_or(START);
        sink.turn_fact(&place, Fact::Follows(previous.into()));
        sink.state.prompt_id = payload::id(Some(&record.id));
        if let Some(id) = sink.state.prompt_id.clone() {
            sink.events.push(Event::Prompt { turn, id });
        }
    }
    sink.message(&place, Role::User, &[&texts.join("\n\n")]);
}

fn reply(record: &Record, sink: &mut Sink) {
    let mut place = locate(record, sink);
    if record.info.agent.as_deref() == Some(COMPACTION) {
        return;
    }
    sink.message(&place, Role::Assistant, &record.texts());
    for (index, part) in record.parts.iter().enumerate() {
        place.position += 1;
        let Part::Tool(call) = part else { continue };
        tools::call(call, &place, sink);
        if let Some(feedback) = tools::rejection_feedback(call) {
            let place = Place {
                record: place.record.part(index),
                ..place.clone()
            };
            sink.message(&place, Role::User, &[feedback]);
        }
    }
    let is_cut_off = record.info.error.is_some() || record.info.time.completed.is_none();
    sink.set_cut_off(&place, is_cut_off);
}
