//! Parses a Gemini CLI chat file: a log of changes to a list of messages.
//!
//! A message keeps the place where it was first written, and the text that it was last given.
//! What compression removes from the list was still said, so it stays.

use super::prompt::{self, SESSION_CONTEXT, SNAPSHOT};
use super::record::{Content, Patch, Record};
use super::state::{Chat, Sink};
use super::tools;
use crate::domain::{Place, RecordKey, Role, TurnKey};
use crate::host::payload;
use crate::transcript::{Event, Fact, Parser, Title, Understood};

/// The client puts these words in the model's mouth.
const INTERRUPTED: &str = "[The previous response was interrupted before it completed.]";
/// And this notice on the screen.
const CANCELLED: &str = "Request cancelled.";

impl Parser for Chat {
    fn parse(json: &str, sink: &mut Sink) -> serde_json::Result<Understood> {
        let record: Record = serde_json::from_str(json)?;
        let mut understood = Understood::Yes;
        if let Some(id) = payload::id::<String>(record.rewind_to.as_deref()) {
            rewind(&id, sink);
        } else if let Some(patch) = &record.patch {
            sink.state.parser.is_copying = false;
            apply(patch, sink);
        } else if let Some(fields) = &record.set {
            set(fields, sink);
        } else if record.id.is_some() {
            understood = message(&record, 0, sink);
        } else if record.session_id.is_some() {
            set(&record, sink);
        } else {
            understood = Understood::No;
        }
        sink.state.parser.has_begun = sink.state.turn.is_some();
        Ok(understood)
    }
}

fn set(fields: &Record, sink: &mut Sink) {
    if let Some(messages) = &fields.messages {
        restate(messages, sink);
    }
    if let Some(summary) = &fields.summary
        && sink.header.agent.is_none()
    {
        sink.title(Title {
            text: summary.clone(),
            is_the_persons: false,
        });
    }
}

/// Takes the whole list at once. After the chat has begun, its new ids are those of copies.
fn restate(messages: &[Record], sink: &mut Sink) {
    if sink.state.parser.has_begun {
        for message in messages {
            revise(message.id.as_deref(), shown(message), sink);
        }
    } else {
        sink.state.parser = Chat::default();
        for (index, record) in messages.iter().enumerate() {
            message(record, index, sink);
        }
    }
    sink.state.parser.is_copying = false;
}

fn apply(patch: &Patch, sink: &mut Sink) {
    revise(patch.id.as_deref(), &patch.content, sink);
    for update in &patch.updates {
        apply(update, sink);
    }
}

/// Returns whether the message was known.
fn revise(id: Option<&str>, content: &Content, sink: &mut Sink) -> bool {
    let Some(id) = payload::id::<String>(id) else {
        return false;
    };
    let Some(role) = sink.state.parser.role_of(&id) else {
        return false;
    };
    let text = match role {
        Role::User => prompt::typed_text(&content.text()).unwrap_or_default(),
        Role::Assistant => content.text(),
    };
    if !text.trim().is_empty() {
        sink.revise(id.as_str().into(), &text);
    }
    true
}

/// The client also goes back by itself, to drop a call that was never answered. Only going back
/// to before a prompt undoes turns.
fn rewind(id: &str, sink: &mut Sink) {
    sink.state.parser.is_copying = false;
    let is_to_reply = sink.state.parser.role_of(id) == Some(Role::Assistant);
    if is_to_reply || sink.header.agent.is_some() {
        return;
    }
    sink.state.parser.is_rewound = sink.state.parser.role_of(id).is_some();
    let place = sink.place(None, None, "");
    let first = TurnKey::opened_by(&RecordKey::from(id));
    sink.turn_fact(&place, Fact::UndoneSince(first));
}

fn shown(message: &Record) -> &Content {
    if message.display_content.text().is_empty() {
        &message.content
    } else {
        &message.display_content
    }
}

/// `index` orders the messages that share a record.
fn message(record: &Record, index: usize, sink: &mut Sink) -> Understood {
    let Some(id) = payload::id::<String>(record.id.as_deref()) else {
        return Understood::No;
    };
    let mut place = sink.place(Some(id.clone()), record.timestamp.as_deref(), "");
    place.position += index as i64;
    if let Some(agent) = &sink.header.agent {
        place.agent = Some(agent.id.clone());
    }
    match record.speaker.as_deref() {
        Some("user") => user(record, &id, &place, sink),
        Some("gemini") => reply(record, &id, &place, sink),
        Some("error") => sink.set_cut_off(&place, true),
        Some("info") if record.content.text() == CANCELLED => sink.set_cut_off(&place, true),
        Some("info" | "warning") => {}
        _ => return Understood::No,
    }
    Understood::Yes
}

fn user(record: &Record, id: &str, place: &Place, sink: &mut Sink) {
    if record.content.is_tool_result() || revise(Some(id), shown(record), sink) {
        return;
    }
    let text = shown(record).text();
    let has_turn = sink.state.turn.is_some();
    if has_turn && (text.starts_with(SESSION_CONTEXT) || is_snapshot(&text)) {
        sink.state.parser.is_copying = true;
    }
    // After its task, a sub-agent hears only from the client.
    if sink.state.parser.is_copying || (has_turn && place.agent.is_some()) {
        return;
    }
    let Some(typed) = prompt::typed_text(&text) else {
        return;
    };
    open_turn(place, sink);
    sink.state.parser.remember(id, Role::User);
    sink.message(place, Role::User, &[&typed]);
}

/// The model may think aloud before the snapshot. A person who mentions the tag does not end so.
fn is_snapshot(text: &str) -> bool {
    let text = text.trim().trim_end_matches('`').trim_end();
    text.starts_with(SNAPSHOT) || text.ends_with("</state_snapshot>")
}

fn open_turn(place: &Place, sink: &mut Sink) {
    match sink.header.agent.clone() {
        Some(mut agent) => {
            sink.open_turn(agent.turn(), place);
            agent.started_at = place.at;
            sink.events.push(Event::Agent {
                agent,
                prompt_hash: None,
            });
        }
        None => sink.open_turn(TurnKey::opened_by(&place.record), place),
    }
    sink.state.parser.is_rewound = false;
}

fn reply(record: &Record, id: &str, place: &Place, sink: &mut Sink) {
    let text = record.content.text();
    if text == INTERRUPTED && !sink.state.parser.is_copying {
        return sink.set_cut_off(place, true);
    }
    let chat = &mut sink.state.parser;
    if record.model.is_some() {
        chat.names_models = true;
        chat.is_copying = false;
    } else if chat.names_models && record.content.is_list() && !text.is_empty() {
        chat.is_copying |= chat.role_of(id).is_none();
    }
    if chat.is_copying {
        return;
    }
    if !revise(Some(id), &record.content, sink) {
        if sink.state.parser.is_rewound || sink.state.turn.is_none() {
            open_turn(place, sink);
        }
        if !text.trim().is_empty() {
            sink.set_cut_off(place, false);
            sink.state.parser.remember(id, Role::Assistant);
            sink.message(place, Role::Assistant, &[&text]);
        }
    }
    for call in record.tool_calls.iter().flatten() {
        tools::call(call, place, sink);
    }
}
