//! The one transaction: events, processed marks, what is derived from them, and the cursor.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::cursor::Cursor;
use super::derive::Derivation;
use super::placing::{self, Admission, Placed};
use super::policy::Policy;
use super::request::{PayloadMessages, Request};
use super::source::Batch;
use super::tally::Tally;
use super::{admit, lineage, provisional};
use crate::config::{Config, Mode};
use crate::domain::{
    Action, Digest, HostName, Kind, Level, Message, Outcome, Place, ProjectId, RecordKey,
    SessionId, Tool, ToolResult, TurnKey, time,
};
use crate::project::Project;
use crate::store::{
    Job, MetaKey, ProjectEvidence, SessionRow, TombstoneKey, TurnRow, Tx, WithheldBy,
};
use crate::transcript::Event;

/// Commits a batch, with the messages of the `request` that it lacks. Returns `None`, having
/// changed nothing, if another process has moved the cursor.
pub fn commit_batch(
    tx: &Tx,
    config: &Config,
    policy: Policy,
    batch: Batch,
    request: Option<&Request>,
) -> Result<Option<Tally>> {
    let Batch {
        path,
        header,
        project,
        piece,
        mut cursor,
    } = batch;
    let stream = header.stream();
    if Cursor::load(tx, &stream)?.revision != cursor.revision {
        return Ok(None);
    }
    tx.ensure_stream(&stream, &path)?;
    let (project, evidence) = match project {
        Some(project) if header.agent.is_none() => (Some(project), ProjectEvidence::OwnTranscript),
        Some(project) => (Some(project), ProjectEvidence::OtherTranscript),
        None => {
            let folder = request.and_then(|request| request.cwd.as_deref());
            (folder.map(Project::of), ProjectEvidence::Payload)
        }
    };
    let mut ingest = Ingest::new(tx, config, policy, header.host, project.as_ref())?;
    ingest.session(&header.session, evidence)?;
    // The transcript's own marks must be there before the payload is compared with them.
    ingest.apply(piece.events)?;

    let tail = piece.tail;
    let mut awaits_record = false;
    if let Some(request) = request
        && let Some(payload) = &request.payload
    {
        let is_new_prompt = matches!(
            (&request.prompt_id, &tail.prompt_id),
            (Some(requested), Some(last_read)) if requested != last_read
        );
        let continues_turn = !is_new_prompt || payload.agent.is_some();
        let place = Place {
            session: Some(header.session.clone()),
            stream: Some(stream.clone()),
            turn: if continues_turn {
                tail.turn.clone()
            } else {
                None
            },
            position: tail.position,
            opened_at: header.opened_at,
            ..Place::default()
        };
        let events = provisional::events(tx, request, payload, place)?;
        awaits_record = !events.is_empty() && policy.level() > Level::Nothing;
        ingest.apply(events)?;
    }

    cursor.textless = false;
    if let Some(key) = &tail.turn
        && let Some(turn) = tx.turn(key)?
    {
        cursor.textless = turn.textless && admit::is_open(&turn, policy);
    }
    cursor.passed_over |= ingest.passed_over;
    cursor.text_withheld |= ingest.text_withheld;
    cursor.revision += 1;
    let stream = cursor.save(tx, &stream, &path, piece.stamp)?;
    if awaits_record && config.worker.auto {
        tx.queue(Job::CatchUp(stream), time::now())?;
    }
    let mut tally = ingest.finish()?;
    tally.skipped = piece.skipped;
    Ok(Some(tally))
}

/// Commits messages for which there is no transcript.
pub fn commit_payload(
    tx: &Tx,
    config: &Config,
    policy: Policy,
    project: Option<&Project>,
    request: &Request,
    payload: &PayloadMessages,
) -> Result<Tally> {
    let session = provisional::session_of(request, payload);
    let mut ingest = Ingest::new(tx, config, policy, HostName::default(), project)?;
    ingest.session(&session, ProjectEvidence::Payload)?;
    let place = Place {
        position: tx.last_position(&session, payload.agent_id())?,
        session: Some(session),
        opened_at: request.at,
        ..Place::default()
    };
    let mut events = provisional::events(tx, request, payload, place)?;
    provisional::add_edits(&mut events, &payload.files_changed, project);
    ingest.apply(events)?;
    ingest.finish()
}

struct Ingest<'a> {
    tx: &'a Tx<'a>,
    config: &'a Config,
    policy: Policy,
    host: HostName,
    project: ProjectId,
    /// Each session's project.
    sessions: HashMap<SessionId, ProjectId>,
    turns: HashMap<TurnKey, TurnRow>,
    /// The turns that this transcript owns and that were read from their start.
    read_whole: HashSet<TurnKey>,
    derivation: Derivation<'a>,
    passed_over: bool,
    text_withheld: bool,
}

impl<'a> Ingest<'a> {
    fn new(
        tx: &'a Tx<'a>,
        config: &'a Config,
        policy: Policy,
        host: HostName,
        project: Option<&Project>,
    ) -> Result<Self> {
        Ok(Self {
            tx,
            config,
            policy,
            host,
            project: tx.ensure_project(project.unwrap_or(&Project::named("unknown")))?,
            sessions: HashMap::new(),
            turns: HashMap::new(),
            read_whole: HashSet::new(),
            derivation: Derivation::new(tx, config),
            passed_over: false,
            text_withheld: false,
        })
    }

    /// Makes sure that the session is stored, and returns its project.
    fn session(&mut self, id: &SessionId, evidence: ProjectEvidence) -> Result<ProjectId> {
        if let Some(project) = self.sessions.get(id) {
            return Ok(*project);
        }
        let session = SessionRow {
            id: id.clone(),
            host: self.host.to_string(),
            project: self.project,
        };
        let has_moved = self.tx.ensure_session(&session, evidence)?;
        if has_moved {
            for turn in self.tx.turns_of(id)? {
                self.derivation.touch(&turn.key);
            }
        }
        let project = self.tx.session_project(id)?.unwrap_or(self.project);
        self.sessions.insert(session.id, project);
        Ok(project)
    }

    fn project_of(&mut self, place: &Place) -> Result<ProjectId> {
        match &place.session {
            Some(session) => self.session(session, ProjectEvidence::OtherTranscript),
            None => Ok(self.project),
        }
    }

    fn known_turn(&self, key: &TurnKey) -> Result<Option<TurnRow>> {
        match self.turns.get(key) {
            Some(turn) => Ok(Some(turn.clone())),
            None => self.tx.turn(key),
        }
    }

    /// The turn that a place is in, after `change`. A new turn is admitted here.
    fn update_turn(&mut self, place: &Place, change: impl FnOnce(&mut TurnRow)) -> Result<TurnRow> {
        let project = self.project_of(place)?;
        let key = place.turn.clone().unwrap_or_default();
        let known = self.known_turn(&key)?;
        let mut turn = match &known {
            Some(known) => known.clone(),
            None => admit::new_turn(self.tx, self.config, self.policy, project, place)?,
        };
        change(&mut turn);
        turn.sealed |= self.policy == Policy::Hook(Mode::Off);
        if known.as_ref() != Some(&turn) {
            self.tx.save_turn(&turn)?;
        }
        self.turns.insert(key, turn.clone());
        Ok(turn)
    }

    /// The place's turn, if more of it may be stored.
    fn open_turn(&mut self, place: &Place) -> Result<Option<TurnRow>> {
        let turn = self.update_turn(place, |_| {})?;
        let is_open = admit::is_open(&turn, self.policy);
        self.passed_over |= !turn.sealed && (!is_open || turn.level < Level::Everything);
        Ok(is_open.then_some(turn))
    }

    fn apply(&mut self, events: Vec<Event>) -> Result<()> {
        // A turn's fate may show only in its last record, so that goes before anything is stored.
        for event in &events {
            match event {
                Event::Turn { place, previous } => self.start_turn(place, previous.as_ref())?,
                Event::Prompt { turn, id } => self.seal_if_typed_while_off(turn, id)?,
                Event::Message { message, digest } => {
                    self.follow_payloads_mode(&message.place, *digest)?;
                }
                _ => {}
            }
        }
        for event in events {
            match event {
                Event::Message { message, digest } => self.message(message, digest)?,
                Event::Call(action) => self.call(&action)?,
                Event::Result { call, result } => self.result(&call, result)?,
                Event::Agent { agent, prompt_hash } => {
                    let turn = self.turns.get(&agent.turn());
                    if turn.is_some_and(|turn| admit::is_open(turn, self.policy)) {
                        lineage::link(self.tx, agent, prompt_hash)?;
                    }
                }
                Event::Turn { .. } | Event::Prompt { .. } => {}
            }
        }
        Ok(())
    }

    fn start_turn(&mut self, place: &Place, previous: Option<&TurnKey>) -> Result<()> {
        // Some files hold their records twice, and then the first turn seems to follow the last.
        let mut earlier = None;
        if let Some(key) = previous
            && let Some(turn) = self.known_turn(key)?
            && turn.started_at <= place.at
        {
            earlier = Some(turn.key);
        }
        let (config, policy) = (self.config, self.policy);
        let turn = self.update_turn(place, |turn| {
            admit::reopen(turn, config, policy);
            if place.opened_at < turn.opened_at || turn.previous.is_none() {
                turn.opened_at = turn.opened_at.min(place.opened_at);
                turn.previous = earlier;
            }
        })?;
        if place.opened_at == turn.opened_at {
            self.read_whole.insert(turn.key);
        }
        Ok(())
    }

    fn seal_if_typed_while_off(&mut self, turn: &TurnKey, prompt_id: &str) -> Result<()> {
        if self
            .tx
            .has_tombstone(&TombstoneKey::Prompt(prompt_id.into()))?
            && let Some(known) = self.known_turn(turn)?
        {
            let place = Place {
                turn: Some(known.key),
                session: Some(known.session),
                ..Place::default()
            };
            self.update_turn(&place, |turn| turn.sealed = true)?;
        }
        Ok(())
    }

    /// If a mode kept this text out when it came in a payload, the same goes for its turn.
    fn follow_payloads_mode(&mut self, place: &Place, digest: Digest) -> Result<()> {
        match placing::withheld_by(self.tx, place, digest)? {
            Some(WithheldBy::Off) => {
                self.update_turn(place, |turn| turn.sealed = true)?;
            }
            Some(WithheldBy::Manual) if self.policy != Policy::Explicit && self.is_whole(place) => {
                self.update_turn(place, |turn| {
                    turn.level = Level::Nothing;
                    turn.textless = true;
                })?;
            }
            _ => {}
        }
        Ok(())
    }

    fn is_whole(&self, place: &Place) -> bool {
        let turn = place.turn.as_ref();
        turn.is_some_and(|turn| self.read_whole.contains(turn))
    }

    fn message(&mut self, message: Message, digest: Digest) -> Result<()> {
        let project = self.project_of(&message.place)?;
        let open_turn = self.open_turn(&message.place)?;
        let admission = match &open_turn {
            Some(turn) if !turn.textless && self.config.capture.messages => Admission::Store,
            _ => Admission::MarkOnly(self.policy.withheld_by()),
        };
        let placed = placing::place(&mut self.derivation, project, &message, digest, admission)?;
        let tally = &mut self.derivation.tally;
        match placed {
            Placed::New | Placed::Known => tally.count(Kind::Message, placed == Placed::New),
            Placed::Forgotten => tally.withheld += 1,
            Placed::Withheld => {}
        }
        if open_turn.is_none() || placed == Placed::Forgotten {
            return Ok(());
        }
        if placed == Placed::Withheld {
            self.text_withheld = true;
            self.update_turn(&message.place, |turn| turn.textless = true)?;
        }
        if self.is_whole(&message.place) {
            if placed == Placed::Withheld {
                self.derivation.touch_turn_of(&message.place);
            }
            self.derivation.offer(message);
        }
        Ok(())
    }

    fn call(&mut self, action: &Action) -> Result<()> {
        if self.open_turn(&action.place)?.is_none() {
            return Ok(());
        }
        if let Some(known) = self.tx.action(&action.place.record)? {
            if !action.place.outranks(&known.place) {
                return Ok(());
            }
            self.derivation.touch_turn_of(&known.place);
        }
        self.tx.save_action(action)?;
        self.action_changed(action)
    }

    fn result(&mut self, call: &RecordKey, result: ToolResult) -> Result<()> {
        if let Some(mut action) = self.tx.action(call)?
            && action.result.outcome == Outcome::Pending
            && self.open_turn(&action.place)?.is_some()
        {
            self.tx.finish_action(call, &result)?;
            action.result = result;
            self.action_changed(&action)?;
        }
        Ok(())
    }

    fn action_changed(&mut self, action: &Action) -> Result<()> {
        self.derivation.touch_turn_of(&action.place);
        if action.tool == Tool::Agent {
            for turn in lineage::link_call(self.tx, action)? {
                self.derivation.touch(&turn);
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Tally> {
        self.tx.set_meta(MetaKey::LastCapture, time::now())?;
        self.derivation.finish()
    }
}
