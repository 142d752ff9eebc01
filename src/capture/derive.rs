//! Makes a turn's memories and summary what the rules now find in it.
//!
//! A turn is always derived whole, and the result replaces the last. That is why the store's
//! content does not depend on when the hooks fired.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::cutting::{is_telling, outdating_time};
use super::forecast::{Forecast, Forecasts};
use super::material::Material;
use super::sightings::{self, Replacement};
use super::tally::Tally;
use super::{traces, written};
use crate::config::Config;
use crate::domain::time::Millis;
use crate::domain::{
    Action, Content, FORGOTTEN, Hold, Kind, Level, MemoryType, Message, Place, Producer, ProjectId,
    SessionId, Tool, TurnKey,
};
use crate::extract::{self, Finding, Turn, summary};
use crate::store::{Job, Tombstone, TombstoneKey, TurnRow, Tx};
use crate::text::cut::Cutter;
use crate::transcript::Revision;

/// Whose findings the rules read out of a turn. What others found in it stays.
const READ_BY_RULES: [Producer; 2] = [Producer::Assistant, Producer::Rule];

pub struct Derivation<'a> {
    pub tx: &'a Tx<'a>,
    config: &'a Config,
    pub tally: Tally,
    /// The relayed messages that have given way to their originals.
    pub(super) dropped_copies: u64,
    /// When it derives because something was forgotten, the time of that.
    pub(super) erased_at: Option<Millis>,
    /// What is stored keeps its text, and is held back rather than removed.
    pub(super) only_adds: bool,
    pub(super) forecasts: Forecasts,
    /// The touched turns, in the order in which they were first touched.
    turns: Vec<TurnKey>,
    is_touched: HashSet<TurnKey>,
    sessions: BTreeSet<SessionId>,
    /// Turns as they were just read, for those whose dialogue is not stored.
    offered: HashMap<TurnKey, Vec<Message>>,
}

/// What the rules find in a turn.
#[derive(Default)]
struct Found {
    kept: Vec<Finding>,
    /// The wordings of what it found that was forgotten.
    forgotten: Vec<String>,
    /// When the last of those was forgotten.
    forgotten_at: Millis,
    /// Some of those stood in actions, which no longer hold them.
    blanked_actions: bool,
}

impl<'a> Derivation<'a> {
    pub fn new(tx: &'a Tx<'a>, config: &'a Config) -> Self {
        Self {
            tx,
            config,
            tally: Tally::default(),
            dropped_copies: 0,
            erased_at: None,
            only_adds: false,
            forecasts: Forecasts::new(),
            turns: Vec::new(),
            is_touched: HashSet::new(),
            sessions: BTreeSet::new(),
            offered: HashMap::new(),
        }
    }

    pub fn touch(&mut self, turn: &TurnKey) {
        if !self.is_touched.contains(turn) {
            self.is_touched.insert(turn.clone());
            self.turns.push(turn.clone());
        }
    }

    pub fn touch_turn_of(&mut self, place: &Place) {
        if let Some(turn) = &place.turn {
            self.touch(turn);
        }
    }

    pub fn touch_session(&mut self, session: &SessionId) {
        self.sessions.insert(session.clone());
    }

    /// Takes the next message of a turn that is being read from its start.
    pub(super) fn offer(&mut self, message: Message) {
        let turn = message.place.turn.clone().unwrap_or_default();
        let messages = self.offered.entry(turn).or_default();
        if messages
            .iter()
            .all(|known| known.place.record != message.place.record)
        {
            messages.push(message);
        }
    }

    /// Only the turn under way is read again as it grows, so only its messages can be revised.
    pub(super) fn revise_offer(&mut self, revision: Revision) {
        if let Some(messages) = self.offered.get_mut(&revision.turn)
            && let Some(index) = messages
                .iter()
                .position(|known| known.place.record == revision.record)
        {
            match revision.text {
                Some(text) => messages[index].text = text,
                None => drop(messages.remove(index)),
            }
        }
    }

    pub fn finish(mut self) -> Result<Tally> {
        // Deriving an agent's run may touch the turn that spawned it.
        while !self.turns.is_empty() {
            self.is_touched.clear();
            for key in std::mem::take(&mut self.turns) {
                self.derive_if_kept(&key)?;
            }
        }
        for session in std::mem::take(&mut self.sessions) {
            self.derive_session(&session)?;
        }
        // An original that takes a copy's place is no news.
        let originals = self.dropped_copies.min(self.tally.messages);
        self.tally.messages -= originals;
        self.tally.known += originals;
        Ok(self.tally)
    }

    fn derive_if_kept(&mut self, key: &TurnKey) -> Result<()> {
        let Some(turn) = self
            .tx
            .turn(key)?
            .filter(|turn| turn.level > Level::Nothing)
        else {
            return Ok(());
        };
        match self.material_of(&turn)? {
            Some((material, changed_at)) => self.derive_turn(turn, material, changed_at),
            None if turn.facts.rewound => sightings::hold_all(self.tx, key, Hold::Rewound),
            None => Ok(()),
        }
    }

    /// Also returns when the turn last grew, or had something cut out. Returns `None` if its
    /// dialogue is neither stored nor at hand.
    fn material_of(&mut self, turn: &TurnRow) -> Result<Option<(Material, Millis)>> {
        let mut changed_at = 0;
        let mut messages = Vec::new();
        if turn.textless {
            let Some(offered) = self.offered.get(&turn.key) else {
                return Ok(None);
            };
            messages.clone_from(offered);
        } else {
            for stored in self.tx.messages_of(&turn.key)? {
                changed_at = changed_at.max(stored.changed_at);
                messages.push(stored.into());
            }
        }
        let mut actions = self.tx.actions_of(&turn.key)?;
        // A fork's titles and links fall in the turns that it copied, but are not theirs.
        actions.retain(|Action { tool, place, .. }| {
            !tool.is_written() || place.uuid.is_some() || place.opened_at <= turn.opened_at
        });
        let material = Material {
            messages,
            facts: turn.facts.clone(),
            agents_fetched_web: agents_fetched_web(self.tx, &actions)?,
            actions,
            earlier_actions: match &turn.previous {
                Some(previous) => self.tx.actions_of(previous)?,
                None => Vec::new(),
            },
        };
        let recorded = material.places().filter(|place| !place.is_provisional());
        changed_at = recorded.map(|place| place.at).fold(changed_at, Millis::max);
        Ok(Some((material, changed_at)))
    }

    fn derive_turn(
        &mut self,
        known: TurnRow,
        mut material: Material,
        mut changed_at: Millis,
    ) -> Result<()> {
        let tx = self.tx;
        let first = material
            .places()
            .min_by_key(|place| place.position)
            .cloned();
        let mut turn = known.clone();
        if let Some(first) = &first {
            turn.started_at = first.at;
        }
        // A handed-over plan bears the id of the session that wrote it, so the last record decides.
        if let Some(last) = material.places().max_by_key(|place| place.position)
            && let Some(session) = &last.session
        {
            turn.session = session.clone();
        }
        if turn != known {
            tx.save_turn(&turn)?;
        }
        let project = self.project_of(&turn.session)?;

        let mut view = material.view();
        let mut forecast = self.forecasts.remove(&turn.key);
        forecast.take_if(|forecast| forecast.material != material);
        let findings = match &forecast {
            Some(forecast) => forecast.findings.clone(),
            None => extract::findings(&view, self.config),
        };
        let mut found = self.sift(project, &turn, findings)?;
        for (passage, at) in traces::passages_in(tx, &turn.key, view.messages, view.actions)? {
            let cutter = Cutter::new([passage.as_str()])?;
            for action in tx.actions_of(&turn.key)? {
                found.blanked_actions |= traces::cut_action(tx, &action, &cutter)?;
            }
            found.forgotten.push(passage);
            found.forgotten_at = found.forgotten_at.max(at);
        }
        if found.blanked_actions {
            self.touch(&turn.key);
        }
        // A turn that is captured again may quote what was forgotten since.
        if let Some(cut) = self.cut_forgotten(&material.messages, &found)? {
            material.messages = cut;
            changed_at = changed_at.max(found.forgotten_at);
            forecast = None;
            view = material.view();
            found = self.sift(project, &turn, extract::findings(&view, self.config))?;
            self.cut_forgotten(&material.messages, &found)?;
        }
        let mut findings = found.kept;
        if turn.level == Level::Decisions {
            findings.retain(|finding| finding.content.is(MemoryType::Decision));
        }
        let replacement = Replacement {
            project,
            turn: &turn,
            producers: &READ_BY_RULES,
            findings: &findings,
            only_adds: self.only_adds,
        };
        self.tally += sightings::replace(tx, self.config, &replacement)?;
        if turn.facts.rewound {
            sightings::hold_distilled(tx, &turn.key, Hold::Rewound)?;
        }

        let summary = self.summary_of(&turn, &view, &findings, forecast)?;
        if summary.is_none() && view.actions.iter().any(|it| it.tool == Tool::Title) {
            self.touch_session(&turn.session);
        }
        let is_empty = first.is_none();
        let place = Place {
            record: turn.key.summary(),
            session: Some(turn.session.clone()),
            role: None,
            ..first.unwrap_or_default()
        };
        if self.save_summary(project, summary, place, changed_at)? {
            if view.fetched_web()
                && let Some(agent) = &turn.agent
                && let Some(parent) = tx
                    .agent(&turn.session, agent)?
                    .and_then(|own| own.parent_turn)
            {
                self.touch(&parent);
            }
            self.sessions.extend([known.session, turn.session]);
        }
        if is_empty && turn.key.opener().is_provisional() && !turn.sealed {
            if let Some(pinned) = tx.keyed(&turn.key.summary())? {
                tx.delete_entry(pinned.id)?;
            }
            tx.delete_turn(&turn.key)?;
        }
        Ok(())
    }

    fn project_of(&self, session: &SessionId) -> Result<ProjectId> {
        Ok(self
            .tx
            .session_project(session)?
            .unwrap_or(ProjectId::GLOBAL))
    }

    /// Sets aside the findings that were forgotten. What was pruned is just left out.
    fn sift(&self, project: ProjectId, turn: &TurnRow, findings: Vec<Finding>) -> Result<Found> {
        let mut found = Found::default();
        if !self.tx.has_any_tombstone()? {
            found.kept = findings;
            return Ok(found);
        }
        for finding in findings {
            let content = &finding.content;
            let (source, hash) = (&finding.place.record, content.hash());
            let here = TombstoneKey::Sighting(source.clone(), content.kind, hash.clone());
            if self.tx.tombstone(&here, project)?.is_some() {
                continue;
            }
            let key = TombstoneKey::Memory(content.kind, hash);
            let tombstone = match self.tx.tombstone(&key, project)? {
                None => self.tx.call_tombstone(content.kind, source)?,
                tombstone => tombstone,
            };
            match tombstone {
                None => found.kept.push(finding),
                Some(tombstone) if tombstone.local => {}
                Some(tombstone) => {
                    found.forgotten_at = found.forgotten_at.max(tombstone.at);
                    let mut subjects = written::blank(self.tx, &finding.place, content)?;
                    found.blanked_actions |= !subjects.is_empty();
                    found.blanked_actions |=
                        traces::blank_quoted(self.tx, turn, source, &content.text)?;
                    subjects.retain(|subject| is_telling(subject));
                    found.forgotten.extend(subjects);
                    // A command such as `make` is also a word.
                    let is_cut = |text: &&str| content.kind != Kind::Command || is_telling(text);
                    let wordings = content.wordings().filter(is_cut);
                    found.forgotten.extend(wordings.map(String::from));
                }
            }
        }
        Ok(found)
    }

    /// Cuts what was forgotten out of the messages, also in the store. Returns them if any changed.
    fn cut_forgotten(&self, messages: &[Message], found: &Found) -> Result<Option<Vec<Message>>> {
        if found.forgotten.is_empty() {
            return Ok(None);
        }
        let cutter = Cutter::new(found.forgotten.iter().map(String::as_str))?;
        let mut cut = messages.to_vec();
        for message in &mut cut {
            let Some(text) = cutter.cut(&message.text, FORGOTTEN) else {
                continue;
            };
            message.text = text;
            message.provenance.lose_positions();
            if let Some(stored) = self.tx.keyed(&message.place.record)? {
                let changed_at = stored.changed_at.max(found.forgotten_at);
                self.tx
                    .save_message(Some(stored.id), stored.project, message, changed_at)?;
            }
        }
        Ok((cut != messages).then_some(cut))
    }

    fn summary_of(
        &self,
        turn: &TurnRow,
        view: &Turn,
        findings: &[Finding],
        forecast: Option<Forecast>,
    ) -> Result<Option<Content>> {
        let mut task = None;
        if let Some(agent) = &turn.agent {
            let agent = self.tx.agent(&turn.session, agent)?;
            task = Some(agent.and_then(|agent| agent.task).unwrap_or_default());
        }
        let task = task.as_deref();
        let summary = forecast
            .and_then(|forecast| forecast.summary_for(findings, task))
            .or_else(|| summary::of_turn(view, task, findings, self.config));
        Ok(summary.filter(|summary| turn.level == Level::Everything || !summary.files.is_empty()))
    }

    fn derive_session(&mut self, session: &SessionId) -> Result<()> {
        let parts = self.tx.session_parts(session)?;
        let places = parts.iter().map(|part| &part.place);
        let main: Vec<&Place> = places.filter(|place| place.agent.is_none()).collect();
        let place = Place {
            record: session.summary(),
            at: main.last().map_or(0, |last| last.at),
            turn: None,
            ..main.first().copied().cloned().unwrap_or_default()
        };
        let changed_at = parts.iter().map(|part| part.changed_at).max().unwrap_or(0);
        let contents: Vec<Content> = parts.into_iter().map(|part| part.content).collect();
        let mut summary = summary::of_session(&contents);
        // The title may have come in a turn that was too slight for a summary.
        if let Some(summary) = &mut summary
            && summary.detail.session_title.is_none()
            && let Some(title) = trusted_title(self.tx, session)?
        {
            summary::give_title(summary, title);
        }
        self.save_summary(self.project_of(session)?, summary, place, changed_at)?;
        Ok(())
    }

    /// Writes, rewrites or removes the summary at `place.record`. Returns whether anything changed.
    fn save_summary(
        &mut self,
        project: ProjectId,
        mut summary: Option<Content>,
        place: Place,
        mut changed_at: Millis,
    ) -> Result<bool> {
        let tx = self.tx;
        let known = tx.keyed(&place.record)?;
        let outdated = TombstoneKey::Outdated(place.record.clone());
        if let Some(erased_at) = self.erased_at
            && let Some(known) = &known
        {
            changed_at = changed_at.max(known.changed_at);
            // Otherwise an old export could bring the earlier version back.
            if Some(known.content.extractive()) != summary.as_ref() {
                let at = outdating_time(known.changed_at, erased_at);
                tx.save_tombstone(&outdated, project, Tombstone::shared(at))?;
            }
        }
        if let Some(tombstone) = tx.tombstone(&outdated, project)? {
            changed_at = changed_at.max(tombstone.at);
        }

        if self.only_adds
            && let Some(known) = &known
        {
            summary = Some(with_wording_of(&known.content, summary));
        }
        let content = match (&known, &summary) {
            (None, None) => return Ok(false),
            // A pin outranks a change of the rules, but not forgetting.
            (Some(known), None) if self.erased_at.is_none() && tx.is_pinned(known.id)? => {
                return Ok(false);
            }
            (Some(known), None) => {
                self.tally.removed += 1;
                tx.delete_entry(known.id)?;
                return Ok(true);
            }
            (None, Some(_)) if tx.has_tombstone(&TombstoneKey::Keyed(place.record.clone()))? => {
                return Ok(false);
            }
            // A model's wording stands for as long as what it reworded does.
            (Some(known), Some(summary)) if known.content.extractive() == summary => &known.content,
            (_, Some(summary)) => summary,
        };
        self.tally.count(Kind::Summary, known.is_none());
        if let Some(known) = &known
            && known.content == *content
            && (known.project, &known.place, known.changed_at) == (project, &place, changed_at)
        {
            return Ok(false);
        }
        let known_id = known.as_ref().map(|known| known.id);
        let id = tx.save_entry(known_id, project, content, &place, changed_at)?;
        let wants_rewording = !self.config.summary.model.is_empty() && place.agent.is_none();
        if wants_rewording && content.detail.model.is_none() {
            tx.queue(Job::Summarise(id), place.at)?;
        }
        Ok(true)
    }
}

/// The session's last title, unless its turn was undone or read something from outside.
fn trusted_title(tx: &Tx, session: &SessionId) -> Result<Option<String>> {
    let Some(title) = tx.last_title(session)? else {
        return Ok(None);
    };
    let Some(turn) = tx.turn_of(&title.place)? else {
        return Ok(None);
    };
    let is_held = turn.facts.outside || turn.facts.rewound || tx.has_fetched_web(&turn.key)?;
    let is_whole = title.input.as_deref() != Some(FORGOTTEN);
    Ok((is_whole && !is_held).then_some(title.target))
}

/// Whether an agent that one of these calls spawned has fetched web content.
pub fn agents_fetched_web(tx: &Tx, actions: &[Action]) -> Result<bool> {
    for call in actions.iter().filter(|action| action.tool == Tool::Agent) {
        for agent in tx.agents_called_by(&call.place.record)? {
            let summary = tx.keyed(&agent.turn().summary())?;
            if summary.is_some_and(|summary| summary.content.detail.web) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// A summary with today's fields and the words that it was stored with.
fn with_wording_of(stored: &Content, today: Option<Content>) -> Content {
    match today {
        Some(today) if stored.detail.model.is_none() => Content {
            title: stored.title.clone(),
            text: stored.text.clone(),
            ..today
        },
        _ => stored.extractive().clone(),
    }
}
