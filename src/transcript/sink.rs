//! Where parsers put what they find. It keeps the turns, and nothing passes it unredacted.

use std::collections::VecDeque;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::awaited::{Title, WrittenState};
use super::event::{Event, Fact, Header, Revision, clean_message, digest};
use super::git::{self, Output};
use crate::config::Config;
use crate::domain::time::{self, Millis};
use crate::domain::{
    Action, Message, Outcome, Place, Provenance, RecordKey, Role, Tool, ToolResult, TurnKey,
    command,
};
use crate::project;
use crate::redact::{redact, redact_clipped};
use crate::text::{self, hash};

/// A turn is derived anew whenever it grows, so an endless one is cut to keep hooks quick.
const MAX_TURN_EVENTS: u32 = 1000;
const MAX_PENDING: usize = 64;
const MAX_TARGET: usize = 300;
const MAX_BRANCH: usize = 200;
const MAX_COMMIT: usize = 100;

/// What to look for in a call's result.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Expected {
    Of(Tool),
    Check,
    Commit,
    /// One patch that edits this many files.
    Patch(usize),
}

/// What is remembered between records. It holds ids only, never what was said.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State<P> {
    pub turn: Option<TurnKey>,
    pub prompt_id: Option<String>,
    turn_events: u32,
    last_at: Millis,
    /// A hash of the setting that was last reported for the turn.
    reported_setting: i64,
    cut_off: bool,
    /// Calls whose result has not come yet.
    pending: VecDeque<(RecordKey, Expected)>,
    pub(super) written: WrittenState,
    #[serde(flatten)]
    pub parser: P,
}

/// What the host says of the circumstances of the record being read.
#[derive(Default)]
pub struct Setting {
    pub branch: Option<String>,
    pub automated: bool,
}

pub struct Sink<'a, P> {
    pub setting: Setting,
    pub header: &'a Header,
    pub(super) config: &'a Config,
    pub state: State<P>,
    pub events: Vec<Event>,
    pub(super) line: i64,
    /// The number of events before the record being read.
    pub(super) record_start: usize,
    /// Titles that wait for the record with this uuid.
    pub(super) leaf_titles: Vec<(String, Title)>,
    /// A title that came before any turn.
    pub(super) early_title: Option<Title>,
    /// The state and the number of events just before this record opened a turn.
    pub(super) before_turn: Option<(State<P>, usize)>,
    /// Decided once for each record, so that no record is split between two turns.
    turn_is_full: bool,
}

impl<'a, P: Clone> Sink<'a, P> {
    pub(super) fn new(header: &'a Header, config: &'a Config, state: State<P>) -> Self {
        Self {
            setting: Setting::default(),
            header,
            config,
            state,
            events: Vec::new(),
            line: 0,
            record_start: 0,
            early_title: None,
            leaf_titles: Vec::new(),
            before_turn: None,
            turn_is_full: false,
        }
    }

    /// The place of the record being read. One without a time takes the last that was seen, and
    /// one without a uuid is known by its time and `content`.
    pub fn place(&mut self, uuid: Option<String>, timestamp: Option<&str>, content: &str) -> Place {
        self.place_at(uuid, timestamp.and_then(time::parse), content)
    }

    pub fn place_at(&mut self, uuid: Option<String>, at: Option<Millis>, content: &str) -> Place {
        self.turn_is_full = self.state.turn_events >= MAX_TURN_EVENTS;
        if let Some(at) = at {
            self.state.last_at = at;
        } else if self.state.last_at == 0 {
            self.state.last_at = self.header.opened_at;
        }
        let record = match (&uuid, at) {
            (Some(uuid), _) => RecordKey::from(uuid.as_str()),
            (None, Some(at)) => RecordKey::synthetic(&[&at.to_string(), &redact(content)]),
            (None, None) => {
                let line = format!("{}:{}", self.header.stream(), self.line);
                RecordKey::synthetic(&[&line, &redact(content)])
            }
        };
        Place {
            record,
            at: self.state.last_at,
            session: Some(self.header.session.clone()),
            stream: Some(self.header.stream()),
            position: self.line,
            uuid,
            version: self.header.version.clone(),
            opened_at: self.header.opened_at,
            ..Place::default()
        }
    }

    pub fn open_turn(&mut self, key: TurnKey, place: &Place) {
        self.before_turn = Some((self.state.clone(), self.events.len()));
        let previous = self.state.turn.replace(key.clone());
        let previous = previous.filter(|previous| *previous != key);
        self.state.turn_events = 0;
        self.state.reported_setting = 0;
        self.state.cut_off = false;
        self.turn_is_full = false;
        let place = Place {
            turn: Some(key),
            ..place.clone()
        };
        self.events.push(Event::Turn { place, previous });
        if let Some(title) = self.early_title.take() {
            self.title(title);
        }
    }

    /// Gives the place a turn, unless it has one as part of an inline sidechain.
    pub(super) fn in_turn(&mut self, place: &Place) -> Place {
        if place.turn.is_some() {
            return place.clone();
        }
        if self.state.turn.is_none() || self.turn_is_full {
            self.open_turn(TurnKey::opened_by(&place.record), place);
        }
        self.state.turn_events += 1;
        self.report_setting(place);
        Place {
            turn: self.state.turn.clone(),
            ..place.clone()
        }
    }

    fn report_setting(&mut self, place: &Place) {
        let branch = self.setting.branch.as_deref().unwrap_or_default();
        let setting = hash::short(&[branch.as_bytes(), &[self.setting.automated.into()]]);
        if std::mem::replace(&mut self.state.reported_setting, setting) == setting {
            return;
        }
        if let Some(branch) = self.fact(branch, MAX_BRANCH) {
            self.turn_fact(place, Fact::Branch(branch));
        }
        if self.setting.automated {
            self.turn_fact(place, Fact::Automated);
        }
    }

    /// Notes something about the turn that is under way, if one is.
    pub fn turn_fact(&mut self, place: &Place, fact: Fact) {
        if let Some(turn) = place.turn.clone().or(self.state.turn.clone()) {
            let place = Place {
                turn: Some(turn),
                ..place.clone()
            };
            self.events.push(Event::Fact { place, fact });
        }
    }

    pub fn set_cut_off(&mut self, place: &Place, cut_off: bool) {
        if place.turn.is_none() && self.state.cut_off != cut_off {
            self.state.cut_off = cut_off;
            self.turn_fact(place, Fact::CutOff(cut_off));
        }
    }

    /// Takes the text blocks of one record as one message.
    pub fn message(&mut self, place: &Place, role: Role, blocks: &[&str]) {
        self.message_with_pastes(place, role, blocks, &[]);
    }

    /// `pastes` are the parts of the blocks that the host says were pasted.
    pub fn message_with_pastes(
        &mut self,
        place: &Place,
        role: Role,
        blocks: &[&str],
        pastes: &[String],
    ) {
        let Some(text) = clean_message(&blocks.join("\n\n"), self.config) else {
            return;
        };
        // A Stop payload holds only the last block.
        let last_block = match blocks {
            [_, .., last] => clean_message(last, self.config),
            _ => None,
        };
        let digest = digest(
            place.agent.as_ref(),
            role,
            last_block.as_ref().unwrap_or(&text),
        );
        let place = Place {
            role: Some(role),
            ..self.in_turn(place)
        };
        let provenance = Provenance {
            pasted: pastes
                .iter()
                .map(|paste| locate_paste(&text, paste))
                .collect(),
            relayed: false,
        };
        let message = Message {
            place,
            text,
            provenance,
        };
        self.events.push(Event::Message { message, digest });
    }

    /// Gives an earlier message other words.
    pub fn revise(&mut self, record: RecordKey, text: &str) {
        self.events.push(Event::Revision(Revision {
            record,
            session: self.header.session.clone(),
            turn: self.state.turn.clone().unwrap_or_default(),
            text: clean_message(text, self.config),
        }));
    }

    pub fn excludes(&self, text: &str) -> bool {
        self.config.excludes_text(text)
    }

    /// A structured fact as it is stored, unless it is empty or excluded.
    pub fn fact(&self, raw: &str, limit: usize) -> Option<String> {
        if raw.trim().is_empty() || self.config.excludes_text(raw) {
            return None;
        }
        Some(redact_clipped(raw.trim(), limit))
    }

    /// The key of the call with this id in the record at `place`.
    pub fn call_key(&self, place: &Place, id: &str) -> RecordKey {
        let current = self.state.turn.clone().filter(|_| !self.turn_is_full);
        let turn = place.turn.clone().or(current);
        let turn = turn.unwrap_or_else(|| TurnKey::opened_by(&place.record));
        RecordKey::call(&redact(id), place.uuid.as_deref(), &turn)
    }

    /// Makes an action without emitting it.
    pub fn action(&mut self, place: &Place, key: RecordKey, tool: Tool, target: &str) -> Action {
        let place = Place {
            record: key,
            parent_uuid: None,
            slug: None,
            role: None,
            ..self.in_turn(place)
        };
        let target = self.fact(target, MAX_TARGET).unwrap_or_default();
        Action::new(place, tool, target)
    }

    /// Emits a call whose result is to come.
    pub fn call(&mut self, action: Action, expected: Expected) {
        self.expect(action.place.record.clone(), expected);
        self.events.push(Event::Call(action));
    }

    /// Waits for the result of a call of which only the parts are kept. Returns its place.
    pub(super) fn carrier(&mut self, place: &Place, id: &str, tool: Tool) -> Place {
        let call = self.action(place, self.call_key(place, id), tool, "").place;
        self.expect(call.record.clone(), Expected::Of(tool));
        call
    }

    fn expect(&mut self, key: RecordKey, expected: Expected) {
        let pending = &mut self.state.pending;
        // A provider that counts its ids may use one again.
        pending.retain(|(earlier, _)| earlier.host_id() != key.host_id());
        if pending.len() == MAX_PENDING {
            pending.pop_front();
        }
        pending.push_back((key, expected));
    }

    /// Emits a call that has no result to wait for.
    pub fn done(&mut self, mut action: Action) {
        action.result.outcome = Outcome::Passed;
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
        let mut drafts = Vec::new();
        if git::may_write(line) && !self.excludes(line) {
            drafts = git::drafts(line);
        }
        let target = git::before_texts(line, &drafts);
        let action = self.action(place, self.call_key(place, id), Tool::Command, target);
        let call = (!drafts.is_empty()).then(|| action.place.clone());
        self.call(action, expected);
        if let Some(call) = call {
            self.drafts(&call, drafts);
        }
    }

    /// A path relative to the project, or else to the folder that the record was written in.
    pub fn relative(&self, path: &str, cwd: Option<&str>) -> String {
        let checkout = self.header.checkout.as_deref();
        let relative = project::relative(path, checkout);
        match cwd {
            Some(cwd) if relative == path && !checkout.is_some_and(|own| own.starts_with(cwd)) => {
                project::relative(path, Some(cwd))
            }
            _ => relative,
        }
    }

    /// The call with this id, if it is waiting for its result. It then waits no longer.
    pub fn take_pending(&mut self, id: &str) -> Option<(RecordKey, Expected)> {
        let pending = &mut self.state.pending;
        let index = pending
            .iter()
            .position(|(key, _)| key.host_id() == Some(id))?;
        pending.remove(index)
    }

    pub fn result(&mut self, call: RecordKey, outcome: Outcome, detail: Option<String>) {
        self.end_parts(&call, outcome);
        let result = ToolResult { outcome, detail };
        self.events.push(Event::Result { call, result });
    }

    pub fn commit_result(&mut self, call: RecordKey, commit: Option<String>) {
        let commit = commit.and_then(|commit| self.fact(&commit, MAX_COMMIT));
        self.result(call, Outcome::Passed, commit);
    }

    pub fn command_result(
        &mut self,
        call: RecordKey,
        expected: Expected,
        failed: bool,
        output: &str,
    ) {
        if self.needs_output(&call) {
            let output = Output {
                text: output,
                failed,
                commit: None,
            };
            self.settle(&call, &output);
        }
        let is_suspect =
            failed || (expected == Expected::Check && command::error_line(output, false).is_some());
        let mut errors = Vec::new();
        if is_suspect {
            // The lines are chosen from redacted output, since a secret can span lines.
            errors = command::error_lines(&redact(output), failed);
        }
        if !errors.is_empty() {
            let kept = errors.iter().map_while(|line| self.fact(line, MAX_TARGET));
            let kept = kept.collect::<Vec<_>>().join("\n");
            self.result(call, Outcome::Failed, (!kept.is_empty()).then_some(kept));
        } else if failed {
            self.result(call, Outcome::Failed, None);
        } else if expected == Expected::Commit {
            self.commit_result(call, command::commit(output));
        } else {
            self.result(call, Outcome::Passed, None);
        }
    }
}

/// If redaction has hidden where a paste begins or ends, all of the text counts as pasted.
fn locate_paste(text: &str, paste: &str) -> Range<usize> {
    let paste = redact(paste.trim());
    match text.rfind(&paste) {
        Some(start) => start..start + paste.len(),
        None => 0..text.len(),
    }
}
