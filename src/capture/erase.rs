//! Erases what a tombstone stands for. `forget` and an imported export both come through here.

use std::collections::BTreeMap;

use anyhow::Result;

use super::derive::Derivation;
use super::repeats::{self, Repeats};
use super::{cutting, traces, written};
use crate::config::Config;
use crate::domain::time::{self, Millis};
use crate::domain::{
    Action, Content, EntryId, FORGOTTEN, Kind, Origin, Place, Producer, ProjectId, RecordKey, Tool,
    TurnKey,
};
use crate::store::{Sighting, Stored, Tombstone, TombstoneKey, TurnRow, Tx};
use crate::text::cut::Cutter;

#[derive(Clone, Copy, Default)]
pub struct Erased {
    pub erased: u64,
    /// The messages and summaries that a span was cut out of.
    pub cut: u64,
    /// The tool calls that lost some of their text.
    pub calls: u64,
}

impl std::ops::AddAssign for Erased {
    fn add_assign(&mut self, other: Self) {
        self.erased += other.erased;
        self.cut += other.cut;
        self.calls += other.calls;
    }
}

pub struct Erasure<'a> {
    tx: &'a Tx<'a>,
    derivation: Derivation<'a>,
    repeats: BTreeMap<ProjectId, Repeats>,
    erased: Erased,
}

impl<'a> Erasure<'a> {
    pub fn new(tx: &'a Tx<'a>, config: &'a Config) -> Self {
        Self {
            tx,
            derivation: Derivation::new(tx, config),
            repeats: BTreeMap::new(),
            erased: Erased::default(),
        }
    }

    /// Takes the searches that were made before the transaction.
    pub fn foresee(&mut self, repeats: BTreeMap<ProjectId, Repeats>) {
        self.repeats = repeats;
    }

    /// Stores the tombstone, and erases what it stands for.
    pub fn apply(
        &mut self,
        key: &TombstoneKey,
        project: ProjectId,
        tombstone: Tombstone,
    ) -> Result<()> {
        let at = tombstone.at;
        self.tx.save_tombstone(key, project, tombstone)?;
        self.note_time(at);
        match key {
            TombstoneKey::Memory(kind, hash) => self.erase_memory(project, *kind, hash, at)?,
            TombstoneKey::Call(call) => self.erase_findings_of(call, at)?,
            TombstoneKey::Keyed(key) => self.erase_keyed(key, at)?,
            TombstoneKey::Outdated(key) => {
                if let Some(summary) = self.tx.keyed(key)?
                    && summary.changed_at < at
                {
                    self.delete(summary.id)?;
                }
            }
            TombstoneKey::Passage(turn, _) => self.derivation.touch(turn),
            TombstoneKey::Blanked(call, _) => {
                if let Some(action) = self.tx.action(call)? {
                    self.tx.blank_forgotten_texts(call)?;
                    self.derivation.touch_turn_of(&action.place);
                    self.erased.calls += 1;
                }
            }
            TombstoneKey::Turn(turn) => self.erase_calls(turn, at)?,
            TombstoneKey::Message(key) => self.erase_message(key)?,
            TombstoneKey::Agent(session, id) => {
                if let Some(agent) = self.tx.agent(session, id)? {
                    self.tx.delete_agent(&agent)?;
                }
            }
            TombstoneKey::Sighting(record, kind, hash) => {
                for sighting in self.tx.sightings_at(record)? {
                    let content = &sighting.content;
                    if content.kind == *kind && content.hash() == *hash {
                        self.remove_sighting(&sighting)?;
                    }
                }
            }
            // These only keep things out.
            TombstoneKey::Prompt(_)
            | TombstoneKey::Name
            | TombstoneKey::SessionCutoff(_)
            | TombstoneKey::ProjectCutoff
            | TombstoneKey::Session(_)
            | TombstoneKey::Project => {}
        }
        Ok(())
    }

    fn note_time(&mut self, at: Millis) {
        let at = Some(at.min(time::now()));
        self.derivation.erased_at = self.derivation.erased_at.max(at);
    }

    /// Cuts the words of a forgotten memory out of all that it was found in, and out of all that
    /// repeats them.
    pub fn erase_traces(
        &mut self,
        project: ProjectId,
        content: &Content,
        place: &Place,
        at: Millis,
    ) -> Result<()> {
        self.note_time(at);
        let mut quoted = content.clone();
        let subjects = written::blank(self.tx, place, content)?;
        quoted.detail.quotes.extend(subjects);
        let repeats = self.repeats.entry(project).or_default();
        repeats.add(&quoted);
        repeats.at = repeats.at.max(at);

        self.remove_descriptions(place, content, at)?;
        let source = match &place.uuid {
            Some(uuid) => uuid.as_str().into(),
            None => place.record.clone(),
        };
        if let Some(message) = self.tx.keyed(&source)? {
            let rest = cutting::cut_source(&message, content)?;
            self.save_cut(message, rest, at)?;
        }
        if let Some(turn) = self.tx.turn_of(place)? {
            traces::blank_quoted(self.tx, &turn, &place.record, &content.text)?;
            self.cut_summaries(&turn, content, at)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Erased> {
        for (project, repeats) in std::mem::take(&mut self.repeats) {
            if !repeats.is_empty() {
                self.cut_repeats(project, repeats)?;
            }
        }
        self.erased.erased += self.derivation.finish()?.removed;
        Ok(self.erased)
    }

    fn cut_repeats(&mut self, project: ProjectId, mut repeats: Repeats) -> Result<()> {
        let (tx, at) = (self.tx, repeats.at);
        let cutter = repeats.cutter()?;
        let suspects = repeats.suspects(tx, project)?;
        for id in suspects.entries {
            let Some(entry) = tx.stored(id)? else {
                continue;
            };
            let content = &entry.content;
            let rest = cutting::cut_content(content, &cutter);
            if content.kind == Kind::Message {
                traces::note_passages(tx, entry.place.turn.as_ref(), &content.text, &cutter, at)?;
            }
            if rest != *content.extractive() || cutter.finds(&content.text) {
                self.save_cut(entry, rest, at)?;
            }
        }
        for call in suspects.actions {
            let Some(action) = tx.action(&call)? else {
                continue;
            };
            for text in traces::texts_of(&action) {
                traces::note_passages(tx, action.place.turn.as_ref(), text, &cutter, at)?;
            }
            if !traces::cut_action(tx, &action, &cutter)? {
                continue;
            }
            self.erased.calls += 1;
            if action.tool.becomes_memory() || action.tool == Tool::Command {
                // Its turn gives the commit, note or command again, without the forgotten words.
                self.derivation.touch_turn_of(&action.place);
                for sighting in tx.sightings_at(&call)? {
                    if action.tool.becomes_memory() && cutter.finds(&sighting.content.text) {
                        tx.remove_sighting(&sighting)?;
                        self.erased.cut += 1;
                    }
                }
            }
        }
        tx.cut_tasks(repeats::scope(project), |task| cutter.cut(task, FORGOTTEN))
    }

    fn delete(&mut self, id: EntryId) -> Result<()> {
        self.erased.erased += 1;
        self.tx.delete_entry(id)
    }

    fn remove_sighting(&mut self, sighting: &Sighting) -> Result<()> {
        let is_gone = self.tx.remove_sighting(sighting)?;
        self.erased.erased += u64::from(is_gone);
        Ok(())
    }

    /// What was found in a record goes with it. A pinned memory needs a tombstone of its own.
    fn remove_unpinned_at(&mut self, record: &RecordKey) -> Result<()> {
        for sighting in self.tx.sightings_at(record)? {
            if !self.tx.is_pinned(sighting.memory)? {
                self.remove_sighting(&sighting)?;
            }
        }
        Ok(())
    }

    fn erase_memory(
        &mut self,
        project: ProjectId,
        kind: Kind,
        hash: &str,
        at: Millis,
    ) -> Result<()> {
        let Some(id) = self.tx.memory_with(project, kind, hash)? else {
            return Ok(());
        };
        self.tx.clear_feedback(id, at)?;
        for sighting in self.tx.sightings_of(id)? {
            // Asking for something to be remembered outranks having forgotten it before.
            let is_noted_since =
                sighting.content.detail.origin == Origin::Manual && sighting.place.at > at;
            if !is_noted_since {
                self.erase_sighting(project, &sighting, at)?;
            }
        }
        Ok(())
    }

    fn erase_findings_of(&mut self, call: &RecordKey, at: Millis) -> Result<()> {
        for sighting in self.tx.sightings_at(call)? {
            if sighting.content.kind != Kind::Command
                && let Some(memory) = self.tx.stored(sighting.memory)?
            {
                self.erase_sighting(memory.project, &sighting, at)?;
            }
        }
        Ok(())
    }

    fn erase_sighting(
        &mut self,
        project: ProjectId,
        sighting: &Sighting,
        at: Millis,
    ) -> Result<()> {
        self.remove_sighting(sighting)?;
        self.erase_traces(project, &sighting.content, &sighting.place, at)
    }

    /// Removes the titles and recaps that repeat something forgotten, also from summaries.
    fn remove_descriptions(
        &mut self,
        place: &Place,
        forgotten: &Content,
        at: Millis,
    ) -> Result<()> {
        for action in written::remove_descriptions(self.tx, place, forgotten, at)? {
            let Some(turn) = self.tx.turn_of(&action.place)? else {
                continue;
            };
            let removed = Content {
                text: written::description(&action).into(),
                ..Content::default()
            };
            self.cut_summaries(&turn, &removed, at)?;
            let cutter = Cutter::new(removed.wordings())?;
            for key in [turn.key.summary(), turn.session.summary()] {
                if let Some(summary) = self.tx.keyed(&key)? {
                    let rest = cutting::cut_content(&summary.content, &cutter);
                    self.save_cut(summary, rest, at)?;
                }
            }
        }
        Ok(())
    }

    /// A summary quotes in clipped sentences, and a model rewords them, so searching for the whole
    /// text is not enough.
    fn cut_summaries(&mut self, turn: &TurnRow, forgotten: &Content, at: Millis) -> Result<()> {
        self.derivation.touch(&turn.key);
        self.derivation.touch_session(&turn.session);
        for key in [turn.key.summary(), turn.session.summary()] {
            let Some(mut summary) = self.tx.keyed(&key)? else {
                continue;
            };
            if summary.content.detail.model.is_some() {
                summary.content = summary.content.extractive().clone();
                self.save_revision(&mut summary, at)?;
            }
            let rest = cutting::cut_excerpts(&summary.content, forgotten)?;
            self.save_cut(summary, rest, at)?;
        }
        Ok(())
    }

    fn save_cut(&mut self, mut entry: Stored, rest: Content, at: Millis) -> Result<()> {
        if rest == entry.content {
            return Ok(());
        }
        entry.content = rest;
        entry.content.detail.provenance.lose_positions();
        self.save_revision(&mut entry, at)?;
        self.derivation.touch_turn_of(&entry.place);
        self.erased.cut += 1;
        self.remove_unsupported_notes(&entry)
    }

    fn save_revision(&self, entry: &mut Stored, at: Millis) -> Result<()> {
        let mut at = at;
        // Deriving a summary again resets its time, and then an old export's version could win.
        if entry.content.kind == Kind::Summary {
            at = cutting::outdating_time(entry.changed_at, at);
            let outdated = TombstoneKey::Outdated(entry.place.record.clone());
            self.tx
                .save_tombstone(&outdated, entry.project, Tombstone::shared(at))?;
        }
        entry.changed_at = entry.changed_at.max(at);
        self.tx.update_entry(entry)
    }

    /// A distilled note holds a copy of its quotation, so it goes when that is cut.
    fn remove_unsupported_notes(&mut self, message: &Stored) -> Result<()> {
        let is_cut = |quote: &String| !message.content.text.contains(quote);
        for sighting in self.tx.sightings_at(&message.place.record)? {
            let note = &sighting.content;
            if note.producer == Some(Producer::Model) && note.detail.quotes.iter().any(is_cut) {
                self.remove_sighting(&sighting)?;
            }
        }
        Ok(())
    }

    fn erase_keyed(&mut self, key: &RecordKey, at: Millis) -> Result<()> {
        for sighting in self.tx.sightings_at(key)? {
            self.remove_sighting(&sighting)?;
        }
        let Some(entry) = self.tx.keyed(key)? else {
            return Ok(());
        };
        self.delete(entry.id)?;
        self.remove_descriptions(&entry.place, &entry.content, at)?;
        if entry.content.kind == Kind::Message {
            // Another agent's transcript may hold it too.
            let copies = written::tombstone_of(&entry.place, &entry.content.text);
            self.tx
                .save_tombstone(&copies, ProjectId::GLOBAL, Tombstone::shared(at))?;
        }
        if let Some(session) = &entry.place.session {
            self.derivation.touch_session(session);
        }
        if entry.content.kind == Kind::Message
            && let Some(turn) = self.tx.turn_of(&entry.place)?
        {
            self.cut_summaries(&turn, &entry.content, at)?;
        }
        Ok(())
    }

    fn erase_message(&mut self, key: &RecordKey) -> Result<()> {
        let Some(message) = self.tx.keyed(key)? else {
            return Ok(());
        };
        self.remove_unpinned_at(key)?;
        if let Some(turn) = &message.place.turn {
            self.tx.seal_turn(turn)?;
        }
        self.delete(message.id)
    }

    fn erase_calls(&mut self, turn: &TurnKey, until: Millis) -> Result<()> {
        for Action { place, .. } in self.tx.actions_of(turn)? {
            if place.at <= until {
                self.remove_unpinned_at(&place.record)?;
                self.tx.delete_action(&place.record)?;
            }
        }
        // That also stops the copies that a fork holds.
        self.tx.seal_turn(turn)
    }
}
