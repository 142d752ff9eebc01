//! Claude Code's transcripts, from client 1.0 on.

mod prompt;
mod tools;
mod wire;

use super::{Event, Sink};
use crate::domain::{Action, Agent, Place, Role, Tool};
use crate::redact::redact;
use crate::text::hash;
use prompt::Input;
pub use prompt::typed_text;
use wire::{Attachment, Field, Record};

/// Added to the claim of a record that says it is a copy, so that the original owns it.
const COPY: i64 = 1 << 50;
const MAX_SIDECHAIN_RECORDS: usize = 128;

/// Returns whether the record's type is one that we know.
pub fn parse(json: &str, sink: &mut Sink) -> serde_json::Result<bool> {
    let record: Record = match serde_json::from_str(json) {
        Ok(record) if json.starts_with('{') => record,
        Ok(_) => return Err(serde::de::Error::custom("not an object")),
        Err(error) => {
            let kind = serde_json::from_str::<wire::Typed>(json)?.kind;
            return if kind == "user" || kind == "assistant" {
                Err(error)
            } else {
                Ok(is_bookkeeping(&kind))
            };
        }
    };
    let kind = record.kind.text().unwrap_or_default();
    match &*kind {
        "user" | "assistant" => {
            let Some(place) = locate(&record, sink) else {
                return Ok(true);
            };
            if kind == "user" {
                user(&record, &place, sink)
            } else {
                assistant(&record, &place, sink)
            }
        }
        "attachment" => queued_prompt(&record, sink),
        "fork-context-ref" => sink.state.inherited = true,
        kind => return Ok(is_bookkeeping(kind)),
    }
    Ok(true)
}

#[rustfmt::skip]
fn is_bookkeeping(kind: &str) -> bool {
    kind.starts_with("api-request") || matches!(kind,
        "progress" | "system" | "summary" | "attachment" | "file-history-snapshot" | "queue-operation" | "last-prompt"
        | "permission-mode" | "mode" | "worktree-state" | "pr-link" | "ai-title" | "custom-title" | "agent-name"
        | "relocated" | "frame-link" | "atis-latch" | "call-started" | "tools-used" | "cost-state")
}

fn asks_to_warm_up(record: &Record) -> bool {
    record.texts().eq(["Warmup"])
}

pub fn is_warm_up(first_record: &[u8]) -> bool {
    serde_json::from_slice(first_record).is_ok_and(|record| asks_to_warm_up(&record))
}

fn prompt_hash(prompt: &str) -> i64 {
    hash::short(&[redact(prompt.trim()).as_bytes()])
}

fn id(field: Field) -> Option<String> {
    field
        .text()
        .map(|text| redact(crate::text::head(&text, 200)))
}

/// Places a record in its session and agent. A warm-up's records have no place.
fn locate(record: &Record, sink: &mut Sink) -> Option<Place> {
    let uuid = id(record.uuid);
    let content = if uuid.is_none() {
        record.kind.start(20).to_string() + &record.texts().collect::<String>()
    } else {
        String::new()
    };
    let mut place = sink.place(uuid, record.timestamp.text().as_deref(), &content);
    place.session = id(record.session_id).or(place.session);
    place.parent_uuid = id(record.parent_uuid);
    place.version = id(record.version);
    place.slug = id(record.slug);
    if record.forked_from.is_present() {
        place.claim += COPY;
    }

    let (agent, is_new) = if let Some(agent) = &sink.header.agent {
        (agent.clone(), sink.state.turn.is_none())
    } else if record.is_sidechain.is_true() {
        let (id, is_new) = sidechain(record, &place, sink)?;
        (
            Agent {
                session: sink.header.session.clone(),
                id,
                ..Agent::default()
            },
            is_new,
        )
    } else {
        return Some(place);
    };
    let turn = format!("{}/{}", agent.session, agent.id);
    place.session = Some(agent.session.clone());
    place.agent = Some(agent.id.clone());
    if is_new {
        let task = agent.task.as_ref().and_then(|task| sink.fact(task, 300));
        let prompt_hash = record.texts().next().map(prompt_hash);
        sink.events.push(Event::Agent {
            agent: Agent {
                started_at: place.at,
                task,
                ..agent
            },
            prompt_hash,
        });
    }
    if sink.header.agent.is_none() {
        place.turn = Some(turn);
        sink.events.extend(is_new.then(|| Event::Turn {
            place: place.clone(),
            previous: None,
        }));
    } else if is_new {
        sink.open_turn(turn, &place);
    }
    Some(place)
}

/// The agent of a record in an inline sidechain, and whether the record is its first. Clients
/// that wrote these gave agents no id, so the first record's uuid serves as one.
fn sidechain(record: &Record, place: &Place, sink: &mut Sink) -> Option<(String, bool)> {
    let chains = &mut sink.state.sidechains;
    let named = id(record.agent_id);
    let known = match (&named, &place.parent_uuid) {
        (Some(named), parent) => chains.iter().rfind(|(uuid, agent)| {
            agent.as_ref() == Some(named) || (agent.is_none() && Some(uuid) == parent.as_ref())
        }),
        (None, Some(parent)) => chains
            .iter()
            .rfind(|(uuid, _)| uuid == parent)
            .or(chains.back()),
        (None, None) => None,
    };
    let is_new = known.is_none();
    let agent = match known {
        Some((_, agent)) => agent.clone(),
        None => {
            Some(named.unwrap_or_else(|| place.record.clone())).filter(|_| !asks_to_warm_up(record))
        }
    };
    if chains.len() == MAX_SIDECHAIN_RECORDS {
        // Dropping the busiest agent's oldest record keeps the tail of a quiet one.
        chains.remove(
            chains
                .iter()
                .position(|(_, other)| *other == agent)
                .unwrap_or(0),
        );
    }
    chains.push_back((place.record.clone(), agent.clone()));
    Some((agent?, is_new))
}

fn assistant(record: &Record, place: &Place, sink: &mut Sink) {
    let made_by_client = record
        .message
        .as_ref()
        .is_some_and(|body| body.model.start(20) == "\"<synthetic>\"");
    if made_by_client || record.is_api_error_message.is_true() || sink.state.inherited {
        return;
    }
    let report = tools::handback(record);
    let texts: Vec<&str> = record.texts().chain(report.as_deref()).collect();
    sink.message(place, Role::Assistant, &texts);
    for block in record
        .blocks()
        .iter()
        .filter(|block| block.kind == "tool_use")
    {
        tools::call(block, record, place, sink);
    }
}

fn user(record: &Record, place: &Place, sink: &mut Sink) {
    let results = record
        .blocks()
        .iter()
        .filter(|block| block.kind == "tool_result");
    let is_reply = results.clone().next().is_some();
    let mut typed: Vec<String> = results
        .filter_map(|block| tools::result(block, record, sink))
        .collect();
    sink.state.inherited = false;

    let origin = record.origin.object::<wire::Origin>().kind;
    let from_person = origin.as_deref().is_none_or(|kind| kind == "human")
        && record.prompt_source.start(10) != "\"system\""
        && !record.is_meta.is_true()
        && !record.is_compact_summary.is_true();
    let mut steps = Vec::new();
    for text in record
        .texts()
        .filter(|_| from_person || origin.as_deref() == Some("coordinator"))
    {
        match prompt::classify(text, place.agent.is_some()) {
            Some(Input::Typed(text)) => typed.push(text),
            Some(Input::Slash(name)) => steps.push((Tool::Slash, name, None)),
            Some(Input::Plan(plan)) => {
                steps.push((Tool::Plan, String::new(), tools::plan(plan, sink)))
            }
            None => {}
        }
    }

    let only_images = from_person
        && !record.blocks().is_empty()
        && record.blocks().iter().all(|block| block.kind == "image");
    if place.agent.is_none() && !is_reply && (!typed.is_empty() || !steps.is_empty() || only_images)
    {
        sink.open_turn(place.record.clone(), place);
        sink.state.prompt_id = None;
        sink.state.sidechains.clear();
    }
    if let (Some(turn), Some(id)) = (&sink.state.turn, id(record.prompt_id))
        && sink.state.prompt_id.as_ref() != Some(&id)
    {
        sink.events.push(Event::Prompt {
            turn: turn.clone(),
            id: id.clone(),
        });
        sink.state.prompt_id = Some(id);
    }
    for (tool, target, input) in steps {
        let action = sink.action(place, &format!("{tool}:{}", place.record), tool, &target);
        sink.events.push(Event::Call(Action {
            input,
            ..Action::done(action.place, tool, action.target)
        }));
    }
    sink.message(
        place,
        Role::User,
        &typed.iter().map(String::as_str).collect::<Vec<_>>(),
    );
}

/// What the person typed while Claude was working has no `user` record.
fn queued_prompt(record: &Record, sink: &mut Sink) {
    let start = record.attachment.start(200);
    if start.starts_with("{\"type\":\"") && !start.contains("queued_command") {
        return;
    }
    let attachment: Attachment = record.attachment.object();
    if attachment.kind.text().as_deref() == Some("queued_command")
        && attachment
            .command_mode
            .text()
            .is_none_or(|mode| mode == "prompt")
        && let Some(text) = typed_text(&attachment.prompt.joined())
        && let Some(place) = locate(record, sink)
    {
        sink.message(&place, Role::User, &[&text]);
    }
}
