//! Makes a turn's memories and summary what the rules now find in it.
//!
//! A turn is always derived whole, and the result replaces the last. That is why the store's
//! content does not depend on when the hooks fired.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::Tally;
use crate::config::Config;
use crate::domain::{Content, FORGOTTEN, Id, Kind, Level, Message, Place, Role, time::Millis};
use crate::extract::{self, Finding, Turn, summary};
use crate::store::{GLOBAL, Grave, JobKind, Store, Tombstone, TurnRow, Tx};
use crate::text::{cut::Cutter, hash};

pub struct Derivation<'a> {
    pub tx: &'a Tx<'a>,
    config: &'a Config,
    pub tally: Tally,
    /// When it derives because something was forgotten, the time of that.
    pub erased_at: Option<Millis>,
    /// The touched turns, each with its place in line.
    turns: HashMap<String, usize>,
    sessions: BTreeSet<String>,
    /// Turns as they were just read, for those whose dialogue is not stored.
    offered: HashMap<String, Vec<Message>>,
}

/// The spans of the dialogue that a memory quotes.
pub fn quotes(content: &Content) -> impl Iterator<Item = &str> {
    content
        .detail
        .quotes
        .iter()
        .map(String::as_str)
        .chain([content.text.as_str()])
}

impl<'a> Derivation<'a> {
    pub fn new(tx: &'a Tx<'a>, config: &'a Config) -> Self {
        let (tally, turns, sessions, offered) = Default::default();
        Self {
            tx,
            config,
            tally,
            erased_at: None,
            turns,
            sessions,
            offered,
        }
    }

    pub fn touch(&mut self, turn: &str) {
        if !self.turns.contains_key(turn) {
            self.turns.insert(turn.into(), self.turns.len());
        }
    }

    pub fn touch_session(&mut self, session: &str) {
        self.sessions.insert(session.into());
    }

    /// Takes the next message of a turn that is being read from its start.
    pub fn offer(&mut self, message: Message, is_unstored: bool) {
        let turn = message.place.turn.clone().unwrap_or_default();
        if is_unstored {
            self.touch(&turn);
        }
        let messages = self.offered.entry(turn).or_default();
        if messages
            .iter()
            .all(|known| known.place.record != message.place.record)
        {
            messages.push(message);
        }
    }

    pub fn finish(mut self) -> Result<Tally> {
        let mut turns: Vec<(String, usize)> = self.turns.drain().collect();
        turns.sort_by_key(|(_, order)| *order);
        for (key, _) in turns {
            self.tx
                .turn(&key)?
                .filter(|turn| turn.level > Level::Nothing)
                .map_or(Ok(()), |turn| self.turn(turn))?;
        }
        for session in std::mem::take(&mut self.sessions) {
            self.session(&session)?;
        }
        Ok(self.tally)
    }

    fn turn(&mut self, known: TurnRow) -> Result<()> {
        let tx = self.tx;
        let (mut messages, mut changed_at) = (Vec::new(), 0);
        if known.textless {
            let Some(offered) = self.offered.remove(&known.key) else {
                return Ok(());
            };
            messages = offered;
        } else {
            for stored in tx.messages_of(&known.key)? {
                changed_at = stored.changed_at.max(changed_at);
                messages.push(stored.into());
            }
        }
        let actions = tx.actions_of(&known.key)?;
        let earlier = known
            .previous
            .as_deref()
            .map(|previous| tx.actions_of(previous))
            .transpose()?
            .unwrap_or_default();

        let places = || {
            messages
                .iter()
                .map(|message| &message.place)
                .chain(actions.iter().map(|action| &action.place))
        };
        let first = places().min_by_key(|place| place.position).cloned();
        // A handed-over plan bears the id of the session that wrote it, so the last record decides.
        let session = places()
            .max_by_key(|place| place.position)
            .and_then(|last| last.session.clone());
        changed_at = places()
            .filter(|place| !place.is_provisional())
            .map(|place| place.at)
            .fold(changed_at, Millis::max);
        let turn = TurnRow {
            session: session.unwrap_or_else(|| known.session.clone()),
            started_at: first.as_ref().map_or(known.started_at, |first| first.at),
            ..known.clone()
        };
        if turn != known {
            tx.save_turn(&turn)?;
        }
        let project = tx.session_project(&turn.session)?.unwrap_or_default();

        let mut view = Turn::new(&messages, &actions, &earlier);
        let mut findings = extract::findings(&view, self.config);
        let cut = self.cut_forgotten(project, &messages, &mut findings)?;
        if let Some((cut, at)) = &cut {
            changed_at = changed_at.max(*at);
            view = Turn::new(cut, &actions, &earlier);
            findings = extract::findings(&view, self.config);
            self.cut_forgotten(project, cut, &mut findings)?;
        }
        if turn.level == Level::Decisions {
            findings.retain(|finding| finding.content.class.as_deref() == Some("decision"));
        }
        self.replace_sightings(project, &turn, &findings)?;

        let agent = turn
            .agent
            .as_deref()
            .map(|agent| tx.agent(&turn.session, agent))
            .transpose()?;
        let task = agent.map(|agent| agent.and_then(|agent| agent.task).unwrap_or_default());
        let summary = summary::of_turn(&view, task.as_deref(), &findings, self.config);
        let summary =
            summary.filter(|summary| turn.level == Level::Everything || !summary.files.is_empty());
        let is_empty = first.is_none();
        let place = Place {
            record: Store::turn_summary_key(&turn.key),
            session: Some(turn.session.clone()),
            role: None,
            ..first.unwrap_or_default()
        };
        if self.save_summary(project, summary, place, changed_at)? {
            self.sessions.extend([known.session, turn.session]);
        }
        if is_empty && turn.key.starts_with('~') && !turn.sealed {
            tx.delete_turn(&turn.key)
        } else {
            Ok(())
        }
    }

    /// Drops the findings that were forgotten or pruned. If a forgotten one is quoted in the
    /// messages, as when they are captured again, it returns them cut, with the time of forgetting.
    fn cut_forgotten(
        &mut self,
        project: Id,
        messages: &[Message],
        findings: &mut Vec<Finding>,
    ) -> Result<Option<(Vec<Message>, Millis)>> {
        let (mut forgotten, mut at) = (Vec::new(), 0);
        for finding in std::mem::take(findings) {
            let memory = self.tx.tombstone(
                &Grave::Memory(finding.content.kind, hash::content(&finding.content.text)),
                project,
            )?;
            match memory.or(self
                .tx
                .tombstone(&Grave::Call(finding.place.record.clone()), project)?)
            {
                None => findings.push(finding),
                Some(tombstone) if tombstone.local => {}
                Some(tombstone) => {
                    at = tombstone.at.max(at);
                    forgotten.push(finding.content);
                }
            }
        }
        if forgotten.is_empty() {
            return Ok(None);
        }
        let cutter = Cutter::new(forgotten.iter().flat_map(quotes))?;
        let mut cut = messages.to_vec();
        for message in &mut cut {
            let Some(text) = cutter.cut(&message.text, FORGOTTEN) else {
                continue;
            };
            message.text = text;
            if let Some(stored) = self.tx.keyed(&message.place.record)? {
                self.tx.save_message(
                    Some(stored.id),
                    stored.project,
                    message,
                    at.max(stored.changed_at),
                )?;
            }
        }
        Ok((cut != messages).then_some((cut, at)))
    }

    fn replace_sightings(
        &mut self,
        project: Id,
        turn: &TurnRow,
        findings: &[Finding],
    ) -> Result<()> {
        let tx = self.tx;
        let injected = if findings.is_empty() {
            Vec::new()
        } else {
            tx.injected_texts(&turn.session)?
        };
        let injected: Vec<String> = injected.iter().map(|text| hash::normalise(text)).collect();
        let mut current = HashSet::new();
        for Finding { content, place } in findings {
            let hash = hash::content(&content.text);
            let known = tx.memory_with(project, content.kind, &hash)?;
            if known.is_some_and(|id| current.contains(&(id, &place.record))) {
                continue;
            }
            if is_echo(content, place, &injected)
                && known
                    .map(|id| tx.sighting(id, &place.record))
                    .transpose()?
                    .flatten()
                    .is_none()
            {
                continue;
            }
            let (id, is_new) = tx.sight(project, &hash, content, place)?;
            self.tally.count(content.kind, is_new);
            current.insert((id, &place.record));
        }
        for old in tx.sightings_in_turn(&turn.key)? {
            // Payload text that is not stored was not read again, so its absence proves nothing.
            let is_unread = turn.textless && old.place.is_provisional();
            let is_switched_off =
                old.content.kind == Kind::Insight && !self.config.insights.enabled;
            if !current.contains(&(old.memory, &old.place.record))
                && !is_unread
                && !is_switched_off
                && !tx.is_pinned(old.memory)?
            {
                self.tally.removed += u64::from(tx.unsight(&old)?);
            }
        }
        Ok(())
    }

    fn session(&mut self, session: &str) -> Result<()> {
        let parts = self.tx.session_parts(session)?;
        let main = || {
            parts
                .iter()
                .filter(|part| part.place.agent.is_none())
                .map(|part| &part.place)
        };
        let place = Place {
            record: Store::session_summary_key(session),
            at: main().next_back().map_or(0, |last| last.at),
            turn: None,
            ..main().next().cloned().unwrap_or_default()
        };
        let changed_at = parts.iter().map(|part| part.changed_at).max().unwrap_or(0);
        let summary = summary::of_session(
            &parts
                .into_iter()
                .map(|part| part.content)
                .collect::<Vec<_>>(),
        );
        let project = self.tx.session_project(session)?.unwrap_or_default();
        self.save_summary(project, summary, place, changed_at)
            .map(drop)
    }

    /// Writes, rewrites or removes the summary at `place.record`. Returns whether anything changed.
    fn save_summary(
        &mut self,
        project: Id,
        summary: Option<Content>,
        place: Place,
        changed_at: Millis,
    ) -> Result<bool> {
        let tx = self.tx;
        let known = tx.keyed(&place.record)?;
        // Otherwise an old export could bring the earlier version back.
        let outdated = Grave::Outdated(place.record.clone());
        let is_changed = known
            .as_ref()
            .is_some_and(|known| Some(known.content.extractive()) != summary.as_ref());
        if let Some(at) = self.erased_at.filter(|_| is_changed) {
            tx.bury(&outdated, GLOBAL, Tombstone { at, local: false })?;
        }
        let before = known
            .as_ref()
            .filter(|_| self.erased_at.is_some())
            .map(|known| known.changed_at);
        let changed_at = tx
            .tombstone(&outdated, GLOBAL)?
            .map(|tombstone| tombstone.at)
            .max(before)
            .map_or(changed_at, |at| at.max(changed_at));
        let Some(summary) = summary else {
            let Some(known) = known else { return Ok(false) };
            self.tally.removed += 1;
            return tx.delete_entry(known.id).map(|()| true);
        };
        if known.is_none() && tx.is_buried(&Grave::Keyed(place.record.clone()))? {
            return Ok(false);
        }
        self.tally.count(Kind::Summary, known.is_none());
        // A model's wording stands for as long as what it reworded does.
        let unchanged = known
            .as_ref()
            .filter(|known| *known.content.extractive() == summary);
        if unchanged.is_some_and(|known| {
            (known.project, &known.place, known.changed_at) == (project, &place, changed_at)
        }) {
            return Ok(false);
        }
        let content = unchanged.map_or(&summary, |known| &known.content);
        let id = tx.save_entry(
            known.as_ref().map(|known| known.id),
            project,
            content,
            &place,
            changed_at,
        )?;
        if content.detail.model.is_none()
            && place.agent.is_none()
            && !self.config.summary.model.is_empty()
        {
            tx.queue(JobKind::Summarise, id, place.at)?;
        }
        Ok(true)
    }
}

/// Whether the assistant is only repeating a memory that the session was shown.
fn is_echo(content: &Content, place: &Place, injected: &[String]) -> bool {
    if injected.is_empty()
        || place.role != Some(Role::Assistant)
        || content.class.as_deref() == Some("bugfix")
    {
        return false;
    }
    let said = hash::normalise(&content.text);
    injected.iter().any(|shown| {
        shown.contains(&said) || (said.contains(shown) && shown.len() * 5 >= said.len() * 2)
    })
}

/// Runs today's rules over every turn whose dialogue is stored.
pub fn reextract(
    store: &Store,
    config: &Config,
    dry_run: bool,
    mut progress: impl FnMut(u64, u64),
) -> Result<Tally> {
    // A dry run is one transaction, so that a memory found in two turns is counted once.
    let page = if dry_run { usize::MAX } else { 100 };
    let (all, mut tally, mut done) = (store.whole_turns()?, Tally::default(), 0);
    for turns in all.chunks(page) {
        tally += store.write_unless(dry_run, |tx| {
            let mut derivation = Derivation::new(tx, config);
            turns.iter().for_each(|turn| derivation.touch(turn));
            derivation.finish()
        })?;
        done += turns.len() as u64;
        progress(done, all.len() as u64);
        crate::store::give_way();
    }
    Ok(tally)
}
