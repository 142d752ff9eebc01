//! Stores a transcript's events, as far as the policy admits them.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::derive::Derivation;
use super::forecast::Forecasts;
use super::placing::{self, Admission, Placed};
use super::policy::Policy;
use super::tally::Tally;
use super::{admit, lineage, locate, relay, rewrite, written};
use crate::config::{Config, Mode};
use crate::domain::{
    Action, Digest, HostName, Kind, Level, Message, Outcome, Place, ProjectId, RecordKey,
    SessionId, Tool, ToolResult, TurnKey, time,
};
use crate::project::{Project, shell};
use crate::store::{MetaKey, ProjectEvidence, SessionRow, TombstoneKey, TurnRow, Tx, WithheldBy};
use crate::transcript::{Event, Exchange, Fact, Revision, with_results_in_calls};

/// Added to the `opened_at` of a turn that is known only by hearsay, so that the agent's own
/// transcript takes it over.
const HEARSAY_DELAY: i64 = 1 << 51;

pub struct Ingest<'a> {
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
    /// The turns of agents that have spoken for themselves here.
    heard: HashSet<TurnKey>,
    derivation: Derivation<'a>,
    /// The commands that may have moved a project. They wait, since a merge ends a project's id.
    relocations: Vec<Action>,
    pub passed_over: bool,
    pub text_withheld: bool,
}

impl<'a> Ingest<'a> {
    /// Stores the session too, which began in `folder`.
    pub fn new(
        tx: &'a Tx<'a>,
        config: &'a Config,
        policy: Policy,
        host: HostName,
        session: &SessionId,
        folder: Option<&Project>,
        evidence: ProjectEvidence,
    ) -> Result<Self> {
        let is_settled = tx.settled_project(session, evidence)?.is_some();
        let mut derivation = Derivation::new(tx, config);
        derivation.only_adds = policy == Policy::Reread;
        let mut ingest = Self {
            tx,
            config,
            policy,
            host,
            project: locate::by_folder(tx, session, folder, evidence)?,
            sessions: HashMap::new(),
            turns: HashMap::new(),
            read_whole: HashSet::new(),
            heard: HashSet::new(),
            derivation,
            relocations: Vec::new(),
            passed_over: false,
            text_withheld: false,
        };
        ingest.session(session, evidence)?;
        if !is_settled && let Some(folder) = folder {
            tx.set_session_clone(session, folder.git_dir.as_deref())?;
        }
        Ok(ingest)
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

    pub fn expect(&mut self, forecasts: Forecasts) {
        self.derivation.forecasts = forecasts;
    }

    pub fn apply(&mut self, events: Vec<Event>) -> Result<()> {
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
        for event in with_results_in_calls(events) {
            match event {
                Event::Message { message, digest } => {
                    if message.place.agent.is_some() && message.is_assistant() {
                        self.hear_agent(&message)?;
                    }
                    self.message(message, digest)?;
                }
                Event::Revision(revision) => self.revise(revision)?,
                Event::Exchange(exchange) => self.exchange(*exchange)?,
                Event::Committed { call, files } => self.add_files(&call, &files)?,
                Event::Fact { place, fact } => self.fact(&place, fact)?,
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

    fn fact(&mut self, place: &Place, fact: Fact) -> Result<()> {
        // A fork's copy says nothing new, and may be of only a part of the turn.
        let Some(before) = self
            .open_turn(place)?
            .filter(|turn| place.opened_at <= turn.opened_at)
        else {
            return Ok(());
        };
        for undone in rewrite::undo(&mut self.derivation, &before, &fact)? {
            self.turns.insert(undone.key.clone(), undone);
        }
        let after = self.update_turn(place, |turn| match fact {
            Fact::Follows(record) => turn.follows = Some(record),
            fact => fact.add_to(&mut turn.facts),
        })?;
        if after.facts != before.facts {
            self.derivation.touch(&after.key);
        }
        Ok(())
    }

    fn revise(&mut self, revision: Revision) -> Result<()> {
        if self.policy != Policy::Reread
            && self.config.capture.messages
            && let Some(stored) = rewrite::outdated(self.tx, &revision)?
            && self.open_turn(&stored.place)?.is_some()
        {
            rewrite::revise(&mut self.derivation, stored, &revision)?;
        }
        self.derivation.revise_offer(revision);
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
        if self.policy == Policy::Reread
            && (open_turn.is_none() || placing::was_processed(self.tx, &message.place, digest)?)
        {
            return Ok(());
        }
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

    /// An agent's own words replace the reports that others relayed.
    fn hear_agent(&mut self, message: &Message) -> Result<()> {
        relay::inherit_tombstone(self.tx, message)?;
        if let Some(turn) = self.open_turn(&message.place)?
            && !turn.textless
            && self.config.capture.messages
            && self.heard.insert(turn.key.clone())
        {
            relay::drop_reports(&mut self.derivation, &turn.key)?;
        }
        Ok(())
    }

    fn exchange(&mut self, exchange: Exchange) -> Result<()> {
        let Exchange {
            mut message,
            digest,
            agent,
        } = exchange;
        // It goes by the mode of the turn in which it arrived.
        let mut keeps_text = self.policy.keeps_text(self.config);
        if message.place.turn.is_some() {
            let Some(turn) = self.open_turn(&message.place)? else {
                return Ok(());
            };
            keeps_text &= !turn.textless;
        }
        let agent = match agent {
            Some(mentioned) => Some(lineage::resolve(self.tx, mentioned)?),
            None => None,
        };
        if let Some(agent) = &agent {
            message.place.move_to_run_of(agent);
        }
        let mut vacated = Vec::new();
        if message.provenance.relayed {
            // No rule mines it, so it is of use only as dialogue.
            self.text_withheld |= !keeps_text;
            if !keeps_text || relay::is_redundant(self.tx, &message, digest)? {
                return Ok(());
            }
        } else if keeps_text {
            vacated = relay::drop_copies(&mut self.derivation, &message.place, digest)?;
        }
        if let Some(agent) = agent {
            if let Some(known) = self.tx.keyed(&message.place.record)? {
                if !message.place.outranks(&known.place) {
                    return Ok(());
                }
                vacated.extend(known.place.turn);
            }
            let mut start = message.place.clone();
            start.opened_at += HEARSAY_DELAY;
            self.start_turn(&start, None)?;
            if self.open_turn(&start)?.is_some() {
                lineage::link(self.tx, agent, None)?;
            }
        }
        relay::inherit_tombstone(self.tx, &message)?;
        self.message(message, digest)?;
        for turn in vacated {
            relay::drop_if_empty(&mut self.derivation, &turn)?;
            self.turns.remove(&turn);
        }
        Ok(())
    }

    fn add_files(&self, call: &RecordKey, files: &[String]) -> Result<()> {
        if let Some(mut commit) = self.tx.action(call)?
            && commit.result.outcome == Outcome::Pending
            && self
                .tx
                .turn_of(&commit.place)?
                .is_some_and(|turn| admit::is_open(&turn, self.policy))
        {
            commit.add_files(files);
            self.tx.reword_action(&commit)?;
        }
        Ok(())
    }

    fn call(&mut self, action: &Action) -> Result<()> {
        let Some(turn) = self.open_turn(&action.place)? else {
            return Ok(());
        };
        if action.tool.is_written() && turn.level.min(self.policy.level()) < Level::Everything {
            return Ok(());
        }
        if written::is_forgotten_description(self.tx, action)? {
            return Ok(());
        }
        if let Some(known) = self.tx.action(&action.place.record)? {
            if known.result.outcome == Outcome::Pending && action.result.outcome != Outcome::Pending
            {
                self.result(&action.place.record, action.result.clone())?;
            }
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
            action.finish(result);
            if action.is_abandoned() {
                self.tx.reword_action(&action)?;
            }
            self.action_changed(&action)?;
        }
        Ok(())
    }

    fn action_changed(&mut self, action: &Action) -> Result<()> {
        self.tx.blank_forgotten_texts(&action.place.record)?;
        self.derivation.touch_turn_of(&action.place);
        if action.tool == Tool::Command
            && action.result.outcome == Outcome::Passed
            && shell::may_relocate(&action.target)
        {
            self.relocations.push(action.clone());
        }
        if action.tool == Tool::Agent {
            for turn in lineage::link_call(self.tx, action)? {
                self.derivation.touch(&turn);
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Tally> {
        if self.policy != Policy::Reread {
            self.tx.set_meta(MetaKey::LastCapture, time::now())?;
        }
        let tally = self.derivation.finish()?;
        for command in &self.relocations {
            locate::by_command(self.tx, command)?;
        }
        Ok(tally)
    }
}
