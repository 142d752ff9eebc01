//! Messages that arrive in a hook's payload. Each is stored under a provisional key, until its
//! record turns up in a transcript.

use std::collections::HashMap;

use anyhow::Result;

use super::request::{PayloadMessages, Request};
use crate::domain::{Action, Digest, Message, Place, RecordKey, Role, SessionId, Tool, TurnKey};
use crate::project::{self, Project};
use crate::store::Store;
use crate::text::hash;
use crate::transcript::{Event, Fact};

const MADE_UP_ID_LENGTH: usize = 12;

/// One of the times that a session said something.
pub enum Occurrence {
    /// No transcript has it yet, so it gets this provisional key.
    Unseen(RecordKey),
    Recorded(RecordKey),
}

/// The key of the `ordinal`th time that the session said this.
pub fn key_for(
    store: &Store,
    session: &SessionId,
    digest: Digest,
    ordinal: usize,
) -> Result<Occurrence> {
    if let Some(record) = store.nth_record(session, digest, ordinal)? {
        return Ok(Occurrence::Recorded(record));
    }
    let parts = [
        session.as_str(),
        &digest.0.to_string(),
        &ordinal.to_string(),
    ];
    Ok(Occurrence::Unseen(RecordKey::provisional(&parts)))
}

/// Without an id, a conversation is known by how it begins, so that it can be sent again as it
/// grows.
pub(super) fn session_of(request: &Request, payload: &PayloadMessages) -> SessionId {
    if let Some(session) = &request.session {
        return session.clone();
    }
    let opening = payload.messages.first().map_or(0, |first| first.digest.0);
    let hash = hash::key(&[request.cwd.as_deref().unwrap_or(""), &opening.to_string()]);
    format!("inline-{}", &hash[..MADE_UP_ID_LENGTH]).into()
}

/// The events for whatever the transcript has not said already. `place` is the one just before
/// them.
pub(super) fn events(
    store: &Store,
    request: &Request,
    payload: &PayloadMessages,
    mut place: Place,
) -> Result<Vec<Event>> {
    let session = place.session.clone().unwrap_or_default();
    let mut agent = payload.agent.clone();
    if let Some(agent) = &mut agent {
        agent.session = session.clone();
        agent.started_at = request.at;
        place.agent = Some(agent.id.clone());
    }
    place.at = request.at;

    let mut events = Vec::new();
    let mut times_said: HashMap<Digest, usize> = HashMap::new();
    for message in &payload.messages {
        let times = times_said.entry(message.digest).or_default();
        let occurrence = key_for(store, &session, message.digest, *times)?;
        *times += 1;
        place.record = match occurrence {
            Occurrence::Unseen(key) => key,
            Occurrence::Recorded(key) => {
                if let Some(recorded) = store.keyed(&key)? {
                    place.turn = recorded.place.turn;
                }
                continue;
            }
        };
        place.position += 1;
        place.role = Some(message.role);
        if place.turn.is_none() || message.role == Role::User {
            place.turn = Some(TurnKey::opened_by(&place.record));
            if let Some(agent) = agent.clone() {
                place.turn = Some(agent.turn());
                events.push(Event::Agent {
                    agent,
                    prompt_hash: None,
                });
            }
            events.push(Event::Turn {
                place: place.clone(),
                previous: None,
            });
        }
        events.push(Event::Message {
            message: Message::new(place.clone(), message.text.clone()),
            digest: message.digest,
        });
        if request.automated && place.stream.is_none() {
            let place = place.clone();
            events.push(Event::Fact {
                place,
                fact: Fact::Automated,
            });
        }
    }
    Ok(events)
}

/// Adds the payload's changed files as edits in the turn of its last message.
pub(super) fn add_edits(events: &mut Vec<Event>, files: &[String], project: Option<&Project>) {
    let last = events.iter().rev().find_map(|event| match event {
        Event::Message { message, .. } => Some(message.place.clone()),
        _ => None,
    });
    let Some(last) = last else { return };
    let turn = last.turn.as_ref().map_or("", TurnKey::as_str);
    let checkout = project.and_then(|project| project.checkout.as_deref());
    for file in files {
        let file = project::relative(file, checkout);
        let place = Place {
            record: RecordKey::synthetic(&[turn, &file]),
            role: None,
            ..last.clone()
        };
        events.push(Event::Call(Action::done(place, Tool::Edit, file)));
    }
}
