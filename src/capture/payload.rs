//! Talk that arrives in a hook's payload rather than in a transcript.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::ingest::Ingest;
use super::{Policy, Tally, lineage};
use crate::config::{Config, Mode};
use crate::domain::{Action, Agent, Message, Place, Role, Tool, time::Millis};
use crate::project::{self, Project};
use crate::store::{Evidence, Store, Tx};
use crate::text::hash;
use crate::transcript::{self, Event, Host};

/// All that a hook was asked to capture. It is redacted, because it may have to wait on disk.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    pub mode: Mode,
    pub at: Millis,
    pub session: Option<String>,
    pub cwd: Option<String>,
    pub prompt_id: Option<String>,
    pub files: Vec<Transcript>,
    pub talk: Option<Talk>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Transcript {
    pub path: PathBuf,
    /// Set when the request is postponed.
    pub length: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Talk {
    pub agent: Option<Agent>,
    pub said: Vec<Said>,
    pub files_changed: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Said {
    role: Role,
    saying: i64,
    /// Empty under a mode that stores nothing.
    text: String,
}

impl Said {
    pub fn new(agent: Option<&str>, role: Role, raw: &str, config: &Config) -> Option<Self> {
        let text = transcript::clean_message(raw, config)?;
        let saying = transcript::saying(agent, role, &text);
        let is_kept = matches!(config.capture.mode, Mode::Always | Mode::Decisions);
        Some(Self {
            role,
            saying,
            text: if is_kept { text } else { String::new() },
        })
    }
}

impl Request {
    pub fn read_also(&mut self, path: PathBuf) {
        self.files.push(Transcript { path, length: None });
    }
}

/// Captures talk for which there is no transcript.
pub fn commit(
    tx: &Tx,
    config: &Config,
    policy: Policy,
    project: Option<&Project>,
    request: &Request,
    talk: &Talk,
) -> Result<Tally> {
    // Without an id, a conversation is known by how it begins, so that it can be sent again as it grows.
    let opening = talk.said.first().map_or(0, |said| said.saying).to_string();
    let made_up = || {
        format!(
            "inline-{}",
            &hash::key(&[request.cwd.as_deref().unwrap_or_default(), &opening])[..12]
        )
    };
    let session = request.session.clone().unwrap_or_else(made_up);
    let mut ingest = Ingest::new(tx, config, policy, Host::Claude, project)?;
    ingest.session(&session, Evidence::Payload)?;

    let position =
        tx.last_position(&session, talk.agent.as_ref().map(|agent| agent.id.as_str()))?;
    let base = Place {
        session: Some(session),
        position,
        claim: request.at,
        ..Place::default()
    };
    let mut events = events(tx, request, talk, base)?;
    let last = events.iter().rev().find_map(|event| match event {
        Event::Message { message, .. } => Some(message.place.clone()),
        _ => None,
    });
    for (file, place) in talk
        .files_changed
        .iter()
        .zip(std::iter::repeat(last).map_while(|last| last))
    {
        let file = project::relative(
            file,
            project.and_then(|project| project.checkout.as_deref()),
        );
        let record = format!(
            "@{}",
            hash::key(&[place.turn.as_deref().unwrap_or_default(), &file])
        );
        events.push(Event::Call(Action::done(
            Place {
                record,
                role: None,
                ..place
            },
            Tool::Edit,
            file,
        )));
    }
    ingest.apply(events)?;
    ingest.finish()
}

/// The key of the `ordinal`th time that the session says something, or else the real record that said it.
pub fn stand_in_key(
    store: &Store,
    session: &str,
    saying: i64,
    ordinal: usize,
) -> Result<Result<String, String>> {
    let real = store
        .marks(session, saying)?
        .into_iter()
        .map(|(record, _)| record)
        .filter(|record| !record.starts_with('~'))
        .nth(ordinal);
    Ok(real.map_or_else(
        || {
            Ok(format!(
                "~{}",
                hash::key(&[session, &saying.to_string(), &ordinal.to_string()])
            ))
        },
        Err,
    ))
}

/// The events for whatever the transcript has not said already. `base` is the place just before them.
pub fn events(
    store: &Store,
    request: &Request,
    talk: &Talk,
    mut base: Place,
) -> Result<Vec<Event>> {
    let session = base.session.clone().unwrap_or_default();
    let agent = talk.agent.clone().map(|agent| Agent {
        session: session.clone(),
        started_at: request.at,
        ..agent
    });
    base.agent = agent.as_ref().map(|agent| agent.id.clone());
    let (mut events, mut ordinals) = (Vec::new(), HashMap::new());
    for said in &talk.said {
        let ordinal = *ordinals
            .entry(said.saying)
            .and_modify(|count| *count += 1)
            .or_insert(0);
        let record = match stand_in_key(store, &session, said.saying, ordinal)? {
            Ok(record) => record,
            Err(real) => {
                base.turn = store
                    .keyed(&real)?
                    .map_or(base.turn, |message| message.place.turn);
                continue;
            }
        };
        base.position += 1;
        let mut place = Place {
            record,
            at: request.at,
            role: Some(said.role),
            ..base.clone()
        };
        if base.turn.is_none() || said.role == Role::User {
            place.turn = Some(
                agent
                    .as_ref()
                    .map_or_else(|| place.record.clone(), lineage::turn_of),
            );
            events.extend(agent.clone().map(|agent| Event::Agent {
                agent,
                prompt_hash: None,
            }));
            events.push(Event::Turn {
                place: place.clone(),
                previous: None,
            });
            base.turn = place.turn.clone();
        }
        events.push(Event::Message {
            message: Message {
                place,
                text: said.text.clone(),
            },
            saying: said.saying,
        });
    }
    Ok(events)
}
