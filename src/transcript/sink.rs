//! Where parsers put what they find. It keeps the turns, and nothing passes it unredacted.

use serde::{Deserialize, Serialize};

use super::{Event, Header, State};
use crate::config::Config;
use crate::domain::{Action, Message, Outcome, Place, Role, Tool, ToolResult, WRAPPER, command};
use crate::redact::{redact, redact_clipped};
use crate::text::{self, hash};

/// A turn is derived anew whenever it grows, so an endless one is cut to keep hooks quick.
const MAX_TURN_EVENTS: u32 = 1000;
const MAX_PENDING: usize = 64;
const MAX_TARGET: usize = 300;

/// What to look for in a call's result.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Expected {
    Of(Tool),
    Check,
    Commit,
    /// One patch that edits this many files.
    Patch(usize),
}

pub struct Sink<'a> {
    pub header: &'a Header,
    config: &'a Config,
    pub state: State,
    pub events: Vec<Event>,
    pub line: i64,
    /// The state and the number of events just before this record opened a turn.
    pub before_turn: Option<(State, usize)>,
    /// Decided once for each record, so that no record is split between two turns.
    turn_is_full: bool,
}

/// A message as it is stored, unless it is empty or excluded.
pub fn clean_message(raw: &str, config: &Config) -> Option<String> {
    if config.excludes_text(raw) {
        return None;
    }
    let own = text::replace_elements(raw, WRAPPER, "", false);
    Some(redact(own.trim())).filter(|text| !text.is_empty())
}

/// The second key of a message: who said which words, within a session.
pub fn saying(agent: Option<&str>, role: Role, text: &str) -> i64 {
    hash::short(&[
        agent.unwrap_or_default().as_bytes(),
        role.as_str().as_bytes(),
        text.as_bytes(),
    ])
}

impl<'a> Sink<'a> {
    pub fn new(header: &'a Header, config: &'a Config, state: State) -> Self {
        Self {
            header,
            config,
            state,
            events: Vec::new(),
            line: 0,
            before_turn: None,
            turn_is_full: false,
        }
    }

    /// The place of the record being read. One without a time takes the last that was seen.
    pub fn place(&mut self, uuid: Option<String>, timestamp: Option<&str>, content: &str) -> Place {
        self.turn_is_full = self.state.turn_events >= MAX_TURN_EVENTS;
        let at = timestamp.and_then(crate::domain::time::parse);
        self.state.last_at = at.unwrap_or(if self.state.last_at == 0 {
            self.header.opened_at
        } else {
            self.state.last_at
        });
        let made_up = || {
            let when = at.map_or_else(
                || format!("{}:{}", self.header.stream(), self.line),
                |at| at.to_string(),
            );
            format!("@{}", hash::key(&[&when, &redact(content)]))
        };
        Place {
            record: uuid.clone().unwrap_or_else(made_up),
            at: self.state.last_at,
            session: Some(self.header.session.clone()),
            stream: Some(self.header.stream()),
            position: self.line,
            uuid,
            version: self.header.version.clone(),
            claim: self.header.opened_at,
            ..Place::default()
        }
    }

    pub fn open_turn(&mut self, key: String, place: &Place) {
        self.before_turn = Some((self.state.clone(), self.events.len()));
        let previous = self
            .state
            .turn
            .replace(key.clone())
            .filter(|previous| *previous != key);
        self.state.turn_events = 0;
        self.turn_is_full = false;
        self.events.push(Event::Turn {
            place: Place {
                turn: Some(key),
                ..place.clone()
            },
            previous,
        });
    }

    /// Gives the place a turn, unless it has one as part of an inline sidechain.
    fn in_turn(&mut self, place: &Place) -> Place {
        if place.turn.is_some() {
            return place.clone();
        }
        if self.state.turn.is_none() || self.turn_is_full {
            self.open_turn(place.record.clone(), place);
        }
        self.state.turn_events += 1;
        Place {
            turn: self.state.turn.clone(),
            ..place.clone()
        }
    }

    /// Takes the text blocks of one record as one message.
    pub fn message(&mut self, place: &Place, role: Role, blocks: &[&str]) {
        let Some(text) = clean_message(&blocks.join("\n\n"), self.config) else {
            return;
        };
        // A Stop payload holds only the last block.
        let last = blocks
            .last()
            .filter(|_| blocks.len() > 1)
            .and_then(|last| clean_message(last, self.config));
        let saying = saying(place.agent.as_deref(), role, last.as_ref().unwrap_or(&text));
        let place = Place {
            role: Some(role),
            ..self.in_turn(place)
        };
        self.events.push(Event::Message {
            message: Message { place, text },
            saying,
        });
    }

    /// A structured fact as it is stored, unless it is empty or excluded.
    pub fn fact(&self, raw: &str, limit: usize) -> Option<String> {
        (!raw.trim().is_empty() && !self.config.excludes_text(raw))
            .then(|| redact_clipped(raw.trim(), limit))
    }

    /// Makes an action without emitting it.
    pub fn action(&mut self, place: &Place, id: &str, tool: Tool, target: &str) -> Action {
        let place = self.in_turn(place);
        let place = Place {
            record: redact(id),
            parent_uuid: None,
            slug: None,
            role: None,
            ..place
        };
        Action::new(
            place,
            tool,
            self.fact(target, MAX_TARGET).unwrap_or_default(),
        )
    }

    pub fn call(&mut self, action: Action, expected: Expected) {
        if self.state.pending.len() == MAX_PENDING {
            self.state.pending.pop_front();
        }
        self.state
            .pending
            .push_back((action.place.record.clone(), expected));
        self.events.push(Event::Call(action));
    }

    pub fn command(&mut self, place: &Place, id: &str, line: &str) {
        let expected = if line.contains("git ") && line.contains(" commit") {
            Expected::Commit
        } else if command::is_check(text::head(line, MAX_TARGET)) {
            Expected::Check
        } else {
            Expected::Of(Tool::Command)
        };
        let action = self.action(place, id, Tool::Command, line);
        self.call(action, expected);
    }

    /// A path relative to the project, or else to the folder that the record was written in.
    pub fn relative(&self, path: &str, cwd: Option<&str>) -> String {
        let relative = crate::project::relative(path, self.header.checkout.as_deref());
        let elsewhere = cwd.filter(|cwd| {
            relative == path
                && !self
                    .header
                    .checkout
                    .as_ref()
                    .is_some_and(|own| own.starts_with(cwd))
        });
        elsewhere.map_or(relative, |cwd| crate::project::relative(path, Some(cwd)))
    }

    pub fn expects(&self, id: &str) -> Option<Expected> {
        self.state
            .pending
            .iter()
            .find(|(call, _)| call == id)
            .map(|(_, expected)| *expected)
    }

    pub fn result(&mut self, id: &str, outcome: Outcome, detail: Option<String>) {
        self.state.pending.retain(|(call, _)| call != id);
        self.events.push(Event::Result {
            call: redact(id),
            result: ToolResult { outcome, detail },
        });
    }

    pub fn command_result(&mut self, id: &str, expected: Expected, failed: bool, output: &str) {
        // The line is chosen from redacted output, since a secret can span lines.
        let suspect =
            failed || (expected == Expected::Check && command::error_line(output, false).is_some());
        let error = suspect
            .then(|| command::error_line(&redact(output), failed))
            .flatten();
        match error {
            Some(error) => self.result(id, Outcome::Failed, self.fact(&error, MAX_TARGET)),
            None if failed => self.result(id, Outcome::Failed, None),
            None => {
                let commit = (expected == Expected::Commit)
                    .then(|| command::commit(output))
                    .flatten();
                self.result(
                    id,
                    Outcome::Passed,
                    commit.and_then(|commit| self.fact(&commit, 100)),
                );
            }
        }
    }
}
