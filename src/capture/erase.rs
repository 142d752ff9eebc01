//! Erases what a tombstone stands for. `forget` and an imported export both come through here.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::derive::Derivation;
use super::{cutting, written};
use crate::config::Config;
use crate::domain::time::Millis;
use crate::domain::{
    Content, EntryId, FORGOTTEN, Kind, Origin, Outcome, Place, Producer, ProjectId, RecordKey,
    SessionId, Tool,
};
use crate::store::{Sighting, Stored, Tombstone, TombstoneKey, TurnRow, Tx};
use crate::text::cut::Cutter;
use crate::text::prose;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Erased {
    pub erased: u64,
    /// The messages and summaries that a span was cut out of.
    pub cut: u64,
}

pub struct Erasure<'a> {
    tx: &'a Tx<'a>,
    derivation: Derivation<'a>,
    repeats: BTreeMap<ProjectId, Repeats>,
    erased: Erased,
}

/// Wordings to cut out of all of a project's messages and summaries.
#[derive(Default)]
struct Repeats {
    wordings: Vec<String>,
    /// When the last of them was forgotten.
    at: Millis,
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

    /// Stores the tombstone, and erases what it stands for.
    pub fn apply(
        &mut self,
        key: &TombstoneKey,
        project: ProjectId,
        tombstone: Tombstone,
    ) -> Result<()> {
        let at = tombstone.at;
        self.tx.save_tombstone(key, project, tombstone)?;
        self.derivation.erased_at = self.derivation.erased_at.max(Some(at));
        match key {
            TombstoneKey::Memory(kind, hash) => self.erase_memory(project, *kind, hash, at),
            TombstoneKey::Call(call) => self.erase_findings_of(call, at),
            TombstoneKey::Keyed(key) => self.erase_keyed(key, at),
            TombstoneKey::Session(session) => self.erase_session(session, at),
            TombstoneKey::Project => self.erase_project(project, at),
            TombstoneKey::Outdated(key) => match self.tx.keyed(key)? {
                Some(summary) if summary.changed_at < at => self.delete(summary.id),
                _ => Ok(()),
            },
            TombstoneKey::Prompt(_) => Ok(()),
        }
    }

    /// Has a text cut out of all the project's messages and summaries, at the end.
    pub fn cut_everywhere(&mut self, project: ProjectId, content: &Content, at: Millis) {
        let repeats = self.repeats.entry(project).or_default();
        repeats.at = repeats.at.max(at);
        for wording in content.wordings() {
            if cutting::is_telling(wording) {
                repeats
                    .wordings
                    .extend([wording.to_string(), prose::plain(wording)]);
            }
        }
    }

    pub fn finish(mut self) -> Result<Erased> {
        for (project, repeats) in std::mem::take(&mut self.repeats) {
            let cutter = Cutter::new(repeats.wordings.iter().map(String::as_str))?;
            // A global note may be quoted in any project.
            let scope = (project != ProjectId::GLOBAL).then_some(project);
            for id in self.tx.quoting(scope, |text| cutter.finds(text))? {
                if let Some(entry) = self.tx.stored(id)? {
                    let rest = cutting::cut_content(&entry.content, &cutter);
                    self.save_cut(entry, rest, repeats.at)?;
                }
            }
            // Their turns give them again, without the forgotten words.
            for action in self.tx.written_actions(scope)? {
                for sighting in self.tx.sightings_at(&action.place.record)? {
                    if cutter.finds(&sighting.content.text) {
                        self.tx.remove_sighting(&sighting)?;
                        self.derivation.touch_turn_of(&action.place);
                        self.erased.cut += 1;
                    }
                }
            }
            self.tx
                .cut_actions(scope, |text| cutter.cut(text, FORGOTTEN))?;
        }
        self.erased.erased += self.derivation.finish()?.removed;
        Ok(self.erased)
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

    fn remove_sightings_until(&mut self, sightings: &[Sighting], at: Millis) -> Result<()> {
        for sighting in sightings.iter().filter(|sighting| sighting.place.at <= at) {
            self.remove_sighting(sighting)?;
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
            if let Some(memory) = self.tx.stored(sighting.memory)? {
                self.erase_sighting(memory.project, &sighting, at)?;
            }
        }
        Ok(())
    }

    /// Removes a sighting, and cuts its words out of all that it was found in.
    fn erase_sighting(
        &mut self,
        project: ProjectId,
        sighting: &Sighting,
        at: Millis,
    ) -> Result<()> {
        let Sighting { content, place, .. } = sighting;
        self.remove_sighting(sighting)?;
        let mut quoted = content.clone();
        quoted
            .detail
            .quotes
            .extend(written::blank(self.tx, place, content)?);
        self.cut_everywhere(project, &quoted, at);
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
            self.blank_actions(&turn, sighting)?;
            self.cut_summaries(&turn, content, at)?;
        }
        Ok(())
    }

    /// Erases the answer, plan or error line that a forgotten memory quoted.
    fn blank_actions(&self, turn: &TurnRow, forgotten: &Sighting) -> Result<()> {
        let text = &forgotten.content.text;
        for key in turn.previous.iter().chain([&turn.key]) {
            for action in self.tx.actions_of(key)? {
                let call = &action.place.record;
                let detail = action.result.detail.as_deref().unwrap_or("");
                let is_source = *call == forgotten.place.record;
                let is_quoted_error = action.result.outcome == Outcome::Failed
                    && !detail.is_empty()
                    && text.contains(detail);
                if action.tool.becomes_memory() {
                    continue;
                }
                if is_source && action.tool == Tool::Question {
                    self.tx
                        .blank_action(call, Some(&other_answers(detail, text)))?;
                } else if is_source || is_quoted_error {
                    self.tx.blank_action(call, None)?;
                }
            }
        }
        Ok(())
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
                summary.changed_at = summary.changed_at.max(at);
                self.tx.update_entry(&summary)?;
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
        entry.changed_at = entry.changed_at.max(at);
        self.tx.update_entry(&entry)?;
        self.derivation.touch_turn_of(&entry.place);
        self.erased.cut += 1;
        self.remove_unsupported_notes(&entry)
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

    fn erase_session(&mut self, session: &SessionId, at: Millis) -> Result<()> {
        let tx = self.tx;
        self.remove_sightings_until(&tx.sightings_in_session(session)?, at)?;
        for id in tx.keyed_in_session(session, at)? {
            self.delete(id)?;
        }
        for agent in tx.agents_of(session)? {
            if agent.started_at <= at {
                tx.delete_agent(&agent)?;
            }
        }
        // Sealing the turns also stops the copies that a fork holds.
        for turn in tx.turns_of(session)? {
            if turn.started_at <= at {
                tx.delete_actions(&turn.key)?;
                tx.seal_turn(&turn.key)?;
            }
        }
        self.derivation.touch_session(session);
        Ok(())
    }

    fn erase_project(&mut self, project: ProjectId, at: Millis) -> Result<()> {
        let tx = self.tx;
        for session in tx.sessions_of(project)? {
            self.erase_session(&session, at)?;
        }
        for id in tx.entries_of(project)? {
            self.remove_sightings_until(&tx.sightings_of(id)?, at)?;
            if let Some(entry) = tx.stored(id)?
                && !entry.content.kind.is_hashed()
                && entry.place.at <= at
            {
                self.delete(id)?;
            }
        }
        Ok(())
    }
}

/// A call's answers, one a line, without the one that became the `forgotten` decision.
fn other_answers(answers: &str, forgotten: &str) -> String {
    let is_kept = |line: &&str| {
        let question = line.split('\t').next().unwrap_or(line);
        !forgotten.starts_with(question)
    };
    answers
        .lines()
        .filter(is_kept)
        .collect::<Vec<_>>()
        .join("\n")
}
