//! Parses rollouts, in both formats. Dialogue is read from `event_msg` records, since its
//! `response_item` copy has injected context too.
//!
//! `codex migrate-rollouts` makes up ids, but keeps times and texts. So a message is known by
//! those, and has the same key in both formats.

use super::calls;
use super::meta::Meta;
use super::prompt::typed_text;
use super::record::{Line, Step};
use super::state::{CopiedHistory, ParserState, Sink, locate, time_in};
use crate::domain::{Role, TurnKey};
use crate::host::payload::id;
use crate::transcript::{Event, Fact, Parser, Understood};

#[rustfmt::skip]
const KNOWN_TYPES: [&str; 9] = [
    "event_msg", "response_item", "session_meta", "turn_context", "compacted", "world_state",
    "token_usage_record", "inter_agent_communication", "inter_agent_communication_metadata",
];
/// Of a rollback that goes further, only this many turns count as undone.
const MAX_UNDONE: usize = 16;

impl Parser for ParserState {
    fn parse(json: &str, sink: &mut Sink) -> serde_json::Result<Understood> {
        let line: Line = serde_json::from_str(json)?;
        let state = &mut sink.state.parser;
        if line.kind == "session_meta" && !state.has_meta {
            let meta = Meta::parse(json)?.filter(Meta::opens_with_copy);
            state.has_meta = true;
            state.copy = meta.map(|meta| CopiedHistory {
                thread_began_at: meta.id.as_deref().and_then(time_in),
                end_ordinal: meta.subagent_history_start_ordinal,
            });
        }
        state.follow_turn(&line);
        let turn_id = state.turn_id.as_deref();
        let copy = state.copy.as_ref();
        if !copy.is_some_and(|copy| copy.holds(line.ordinal, turn_id)) {
            match line.kind.as_str() {
                "event_msg" => event(&line, sink),
                "response_item" => calls::response_item(&line, sink),
                _ => {}
            }
        }
        Ok(if KNOWN_TYPES.contains(&line.kind.as_str()) {
            Understood::Yes
        } else {
            Understood::No
        })
    }
}

impl ParserState {
    fn follow_turn(&mut self, line: &Line) {
        let payload = &line.payload;
        let starts = matches!(payload.kind.as_str(), "task_started" | "turn_started");
        if starts {
            let trigger = payload.turn_attribution["turn_trigger"].as_str();
            self.is_scripted = trigger.map(|trigger| trigger == "exec");
        }
        // A command may end long after the turn that it names.
        let is_prompt = matches!(payload.step(), Some((Step::Prompt, _)));
        if (starts || is_prompt || line.kind == "turn_context")
            && let Some(turn_id) = id(payload.turn_id.as_str())
        {
            self.turn_id = Some(turn_id);
        }
    }
}

fn event(line: &Line, sink: &mut Sink) {
    match line.payload.step() {
        Some((Step::Prompt, item)) => prompt(line, &item.text(), sink),
        Some((Step::Reply, item)) => {
            let text = item.text();
            let place = locate(line, &format!("agent_message{text}"), sink);
            sink.set_cut_off(&place, false);
            sink.message(&place, Role::Assistant, &[&text]);
        }
        Some((step, item)) => calls::ended(step, item, line, sink),
        None => match line.payload.kind.as_str() {
            "turn_aborted" => end_turn(line, true, sink),
            "thread_rolled_back" => roll_back(line, sink),
            "task_complete" | "turn_complete" => {
                end_turn(line, !line.payload.error.is_null(), sink);
            }
            _ => {}
        },
    }
}

fn prompt(line: &Line, text: &str, sink: &mut Sink) {
    let place = locate(line, &format!("user_message{text}"), sink);
    if place.agent.is_none() {
        let turn = TurnKey::opened_by(&place.record);
        sink.open_turn(turn.clone(), &place);
        let recent = &mut sink.state.parser.recent_turns;
        recent.push(turn.clone());
        recent.drain(..recent.len().saturating_sub(MAX_UNDONE));
        sink.state.prompt_id = sink.state.parser.turn_id.clone();
        if let Some(id) = sink.state.prompt_id.clone() {
            sink.events.push(Event::Prompt { turn, id });
        }
    }
    if let Some(typed) = typed_text(text) {
        sink.message(&place, Role::User, &[typed]);
    }
}

fn roll_back(line: &Line, sink: &mut Sink) {
    let count = line.payload.num_turns.as_u64().unwrap_or(0) as usize;
    let recent = &mut sink.state.parser.recent_turns;
    let undone = recent.split_off(recent.len().saturating_sub(count));
    if let Some(first) = undone.into_iter().next() {
        let place = locate(line, "", sink);
        sink.turn_fact(&place, Fact::UndoneSince(first));
    }
}

fn end_turn(line: &Line, is_cut_off: bool, sink: &mut Sink) {
    calls::give_up_on_running(sink);
    if is_cut_off && sink.state.turn.is_some() {
        let place = locate(line, "", sink);
        sink.set_cut_off(&place, true);
    }
}
