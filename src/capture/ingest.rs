//! The one transaction: events, processed marks, what is derived from them, and the cursor.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::derive::Derivation;
use super::source::Batch;
use super::{Policy, Request, Talk, Tally, admit, lineage, payload, placing};
use crate::config::{Config, Mode};
use crate::domain::{Action, Id, Kind, Level, Message, Outcome, Place, Tool, ToolResult, time};
use crate::project::Project;
use crate::store::{Barred, Evidence, Grave, JobKind, TurnRow, Tx};
use crate::transcript::{Event, Host};

/// The key in `meta` of the time of the last capture.
pub const LAST_CAPTURE: &str = "last_capture";

/// Returns `None`, having changed nothing, if another process has moved the cursor.
pub fn commit(
    tx: &Tx,
    config: &Config,
    policy: Policy,
    batch: Batch,
    talk: Option<(&Request, &Talk)>,
) -> Result<Option<Tally>> {
    let Batch {
        header,
        mut cursor,
        mut events,
        ..
    } = batch;
    let stream = header.stream();
    if tx.cursor(&stream)?.revision != cursor.revision {
        return Ok(None);
    }
    tx.ensure_stream(&stream, &batch.path)?;
    // A transcript that names no folder leaves only the payload's.
    let from_payload = talk
        .and_then(|(request, _)| request.cwd.as_deref())
        .filter(|_| batch.project.is_none())
        .map(Project::of);
    let evidence = if batch.project.is_some() {
        batch.evidence
    } else {
        Evidence::Payload
    };
    let mut ingest = Ingest::new(
        tx,
        config,
        policy,
        header.host,
        batch.project.as_ref().or(from_payload.as_ref()),
    )?;
    ingest.session(&header.session, evidence)?;

    let mut awaits_record = false;
    if let Some((request, talk)) = talk {
        // The transcript's own marks must be there before the payload is compared with them.
        ingest.apply(std::mem::take(&mut events))?;
        let state = &cursor.end.state;
        let is_same_prompt = request.prompt_id.is_none()
            || state.prompt_id.is_none()
            || request.prompt_id == state.prompt_id;
        let turn = state
            .turn
            .clone()
            .filter(|_| is_same_prompt || talk.agent.is_some());
        let base = Place {
            session: Some(header.session.clone()),
            stream: Some(stream.clone()),
            turn,
            position: cursor.end.position.lines,
            claim: header.opened_at,
            ..Place::default()
        };
        events = payload::events(tx, request, talk, base)?;
        awaits_record = !events.is_empty() && policy.level() > Level::Nothing;
    }
    ingest.apply(events)?;

    let last_turn = cursor
        .end
        .state
        .turn
        .as_deref()
        .map(|turn| tx.turn(turn))
        .transpose()?
        .flatten();
    cursor.textless = last_turn.is_some_and(|turn| turn.textless && admit::is_open(&turn, policy));
    cursor.passed_over |= ingest.passed_over;
    cursor.text_withheld |= ingest.text_withheld;
    cursor.revision += 1;
    let stream = tx.save_cursor(&stream, &batch.path, &cursor, batch.whole)?;
    if awaits_record && config.worker.auto {
        tx.queue(JobKind::CatchUp, stream, time::now())?;
    }
    Ok(Some(Tally {
        skipped: batch.skipped,
        ..ingest.finish()?
    }))
}

pub struct Ingest<'a> {
    tx: &'a Tx<'a>,
    config: &'a Config,
    policy: Policy,
    host: Host,
    project: Id,
    /// Each session's project.
    sessions: HashMap<String, Id>,
    turns: HashMap<String, TurnRow>,
    /// The turns that this transcript owns and that were read from their start.
    whole: HashSet<String>,
    derivation: Derivation<'a>,
    passed_over: bool,
    text_withheld: bool,
}

impl<'a> Ingest<'a> {
    pub fn new(
        tx: &'a Tx<'a>,
        config: &'a Config,
        policy: Policy,
        host: Host,
        project: Option<&Project>,
    ) -> Result<Self> {
        let project = tx.ensure_project(project.unwrap_or(&Project::named("unknown")))?;
        let (sessions, turns, whole, passed_over, text_withheld) = Default::default();
        let derivation = Derivation::new(tx, config);
        Ok(Self {
            tx,
            config,
            policy,
            host,
            project,
            sessions,
            turns,
            whole,
            derivation,
            passed_over,
            text_withheld,
        })
    }

    /// Returns the session's project.
    pub fn session(&mut self, key: &str, evidence: Evidence) -> Result<Id> {
        if let Some(project) = self.sessions.get(key) {
            return Ok(*project);
        }
        if self
            .tx
            .ensure_session(key, self.host.as_str(), self.project, evidence)?
        {
            self.tx
                .turns_of(key)?
                .iter()
                .for_each(|turn| self.derivation.touch(&turn.key));
        }
        let project = self.tx.session_project(key)?.unwrap_or(self.project);
        self.sessions.insert(key.into(), project);
        Ok(project)
    }

    fn project_of(&mut self, place: &Place) -> Result<Id> {
        self.session(
            place.session.as_deref().unwrap_or_default(),
            Evidence::OtherTranscript,
        )
    }

    /// The turn that a place is in, after `change`. A new turn is admitted here.
    fn turn(&mut self, place: &Place, change: impl FnOnce(&mut TurnRow)) -> Result<TurnRow> {
        let key = place.turn.as_deref().unwrap_or_default();
        let project = self.project_of(place)?;
        let known = self
            .turns
            .remove(key)
            .map_or_else(|| self.tx.turn(key), |turn| Ok(Some(turn)))?;
        let mut turn = known.clone().map_or_else(
            || admit::new_turn(self.tx, self.config, self.policy, project, place),
            Ok,
        )?;
        change(&mut turn);
        turn.sealed |= self.policy == Policy::Hook(Mode::Off);
        if known.as_ref() != Some(&turn) {
            self.tx.save_turn(&turn)?;
        }
        self.turns.insert(key.into(), turn.clone());
        Ok(turn)
    }

    /// Whether more of the place's turn may be stored.
    fn admits(&mut self, place: &Place) -> Result<bool> {
        let turn = self.turn(place, |_| {})?;
        let is_open = admit::is_open(&turn, self.policy);
        self.passed_over |= !turn.sealed && (!is_open || turn.level < Level::Everything);
        Ok(is_open)
    }

    pub fn apply(&mut self, events: Vec<Event>) -> Result<()> {
        // A turn's fate may show only in its last record, so it is settled before anything is stored.
        events.iter().try_for_each(|event| self.settle(event))?;
        for event in events {
            match event {
                Event::Message { message, saying } => self.message(message, saying)?,
                Event::Call(action) => self.call(&action)?,
                Event::Result { call, result } => self.result(&call, &result)?,
                Event::Agent { agent, prompt_hash } => {
                    let turn = lineage::turn_of(&agent);
                    if self
                        .turns
                        .get(&turn)
                        .is_some_and(|turn| admit::is_open(turn, self.policy))
                    {
                        lineage::link(self.tx, agent, prompt_hash)?;
                    }
                }
                Event::Turn { .. } | Event::Prompt { .. } => {}
            }
        }
        Ok(())
    }

    fn settle(&mut self, event: &Event) -> Result<()> {
        let (config, policy) = (self.config, self.policy);
        match event {
            Event::Turn { place, previous } => {
                // Some files hold their records twice, and then the first turn seems to follow the last.
                let previous = previous
                    .as_deref()
                    .map(|previous| self.tx.turn(previous))
                    .transpose()?
                    .flatten();
                let previous = previous
                    .filter(|previous| previous.started_at <= place.at)
                    .map(|previous| previous.key);
                let turn = self.turn(place, |turn| {
                    admit::reopen(turn, config, policy);
                    if place.claim < turn.claim || turn.previous.is_none() {
                        (turn.claim, turn.previous) = (turn.claim.min(place.claim), previous);
                    }
                })?;
                if place.claim == turn.claim {
                    self.whole.insert(turn.key);
                }
            }
            Event::Prompt { turn, id } if self.tx.is_buried(&Grave::Prompt(id.clone()))? => {
                if let Some(known) = self.tx.turn(turn)? {
                    self.turn(
                        &Place {
                            turn: Some(known.key),
                            session: Some(known.session),
                            ..Place::default()
                        },
                        |turn| turn.sealed = true,
                    )?;
                }
            }
            Event::Message {
                message: Message { place, .. },
                saying,
            } => match placing::barred(self.tx, place, *saying)? {
                Some(Barred::Off) => drop(self.turn(place, |turn| turn.sealed = true)?),
                Some(Barred::Manual)
                    if policy != Policy::Explicit
                        && self
                            .whole
                            .contains(place.turn.as_deref().unwrap_or_default()) =>
                {
                    self.turn(place, |turn| {
                        (turn.level, turn.textless) = (Level::Nothing, true)
                    })?;
                }
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    fn message(&mut self, message: Message, saying: i64) -> Result<()> {
        let (project, is_open) = (
            self.project_of(&message.place)?,
            self.admits(&message.place)?,
        );
        let turn = self.turn(&message.place, |_| {})?;
        let barred = admit::barring(self.policy).filter(|_| message.place.is_provisional());
        let may_add = is_open && !turn.textless && self.config.capture.messages;
        let placed = placing::place(
            &mut self.derivation,
            project,
            &message,
            saying,
            barred,
            may_add,
        )?;
        if placed == placing::Placed::Withheld && is_open {
            self.text_withheld = true;
            self.turn(&message.place, |turn| turn.textless = true)?;
        }
        match placed {
            placing::Placed::Forgotten => self.derivation.tally.withheld += 1,
            placing::Placed::Withheld => {}
            _ => self
                .derivation
                .tally
                .count(Kind::Message, placed == placing::Placed::New),
        }
        if is_open && placed != placing::Placed::Forgotten && self.whole.contains(&turn.key) {
            self.derivation
                .offer(message, placed == placing::Placed::Withheld);
        }
        Ok(())
    }

    fn call(&mut self, action: &Action) -> Result<()> {
        if !self.admits(&action.place)? {
            return Ok(());
        }
        let known = self.tx.action(&action.place.record)?;
        if known
            .as_ref()
            .is_some_and(|known| known.place.ownership() <= action.place.ownership())
        {
            return Ok(());
        }
        self.tx.save_action(action)?;
        for place in known
            .iter()
            .map(|known| &known.place)
            .chain([&action.place])
        {
            self.derivation
                .touch(place.turn.as_deref().unwrap_or_default());
        }
        self.spawned(action)
    }

    fn result(&mut self, call: &str, result: &ToolResult) -> Result<()> {
        let Some(action) = self
            .tx
            .action(call)?
            .filter(|action| action.result.outcome == Outcome::Pending)
        else {
            return Ok(());
        };
        if !self.admits(&action.place)? {
            return Ok(());
        }
        self.tx.finish_action(call, result)?;
        self.derivation
            .touch(action.place.turn.as_deref().unwrap_or_default());
        self.spawned(&Action {
            result: result.clone(),
            ..action
        })
    }

    fn spawned(&mut self, action: &Action) -> Result<()> {
        if action.tool == Tool::Agent {
            lineage::link_call(self.tx, action)?
                .iter()
                .for_each(|turn| self.derivation.touch(turn));
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Tally> {
        self.tx.set_meta(LAST_CAPTURE, time::now())?;
        self.derivation.finish()
    }
}
