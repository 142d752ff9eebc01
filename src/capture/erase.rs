//! Erases what a tombstone stands for. `forget` and an imported export both come through here.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::derive::{Derivation, quotes};
use crate::config::Config;
use crate::domain::{Content, FORGOTTEN, Id, Kind, Origin, Outcome, Tool, time::Millis};
use crate::store::{GLOBAL, Grave, Sighting, Store, Stored, Tombstone, TurnRow, Tx};
use crate::text::cut::{Cutter, skeleton};
use crate::text::prose;

/// A shorter span is cut only from its own source: elsewhere the same few words are a coincidence.
const MIN_SPAN: usize = 12;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Erased {
    pub erased: u64,
    /// The messages and summaries that a span was cut out of.
    pub cut: u64,
}

pub struct Erasure<'a> {
    tx: &'a Tx<'a>,
    derivation: Derivation<'a>,
    /// For each project, the spans to cut and when the last of them was forgotten.
    spans: BTreeMap<Id, (Vec<String>, Millis)>,
    erased: Erased,
}

impl<'a> Erasure<'a> {
    pub fn new(tx: &'a Tx<'a>, config: &'a Config) -> Self {
        Self {
            tx,
            derivation: Derivation::new(tx, config),
            spans: BTreeMap::new(),
            erased: Erased::default(),
        }
    }

    pub fn bury(&mut self, grave: &Grave, project: Id, tombstone: Tombstone) -> Result<()> {
        let (tx, at) = (self.tx, tombstone.at);
        tx.bury(grave, project, tombstone)?;
        self.derivation.erased_at = self.derivation.erased_at.max(Some(at));
        match grave {
            Grave::Memory(kind, hash) => {
                let Some(id) = tx.memory_with(project, *kind, hash)? else {
                    return Ok(());
                };
                tx.clear_feedback(id, at)?;
                let is_older = |sighting: &&Sighting| {
                    sighting.content.detail.origin != Origin::Manual || sighting.place.at <= at
                };
                tx.sightings_of(id, -1)?
                    .iter()
                    .filter(is_older)
                    .try_for_each(|sighting| self.sighting(project, sighting, at))
            }
            Grave::Call(record) => tx.sightings_at(record)?.iter().try_for_each(|sighting| {
                let project = tx
                    .stored(sighting.memory)?
                    .map_or(GLOBAL, |memory| memory.project);
                self.sighting(project, sighting, at)
            }),
            Grave::Keyed(key) => {
                tx.sightings_at(key)?
                    .iter()
                    .try_for_each(|sighting| self.unsight(sighting))?;
                tx.keyed(key)?
                    .map_or(Ok(()), |entry| self.keyed(&entry, at))
            }
            Grave::Session(session) => self.session(session, at),
            Grave::Project => {
                tx.sessions_of(project)?
                    .iter()
                    .try_for_each(|session| self.session(session, at))?;
                for id in tx.entries_of(project)? {
                    tx.sightings_of(id, -1)?
                        .iter()
                        .filter(|sighting| sighting.place.at <= at)
                        .try_for_each(|sighting| self.unsight(sighting))?;
                    if tx.stored(id)?.is_some_and(|entry| {
                        !entry.content.kind.is_hashed() && entry.place.at <= at
                    }) {
                        self.delete(id)?;
                    }
                }
                Ok(())
            }
            Grave::Outdated(key) => tx
                .keyed(key)?
                .filter(|summary| summary.changed_at < at)
                .map_or(Ok(()), |summary| self.delete(summary.id)),
            Grave::Prompt(_) => Ok(()),
        }
    }

    fn delete(&mut self, id: Id) -> Result<()> {
        self.erased.erased += 1;
        self.tx.delete_entry(id)
    }

    fn unsight(&mut self, sighting: &Sighting) -> Result<()> {
        self.erased.erased += u64::from(self.tx.unsight(sighting)?);
        Ok(())
    }

    /// Has a text cut out of all the project's messages and summaries, at the end.
    pub fn cut(&mut self, project: Id, content: &Content, at: Millis) {
        let (spans, latest) = self.spans.entry(project).or_default();
        let long = quotes(content).filter(|span| skeleton(span).len() >= MIN_SPAN);
        spans.extend(long.flat_map(|span| [span.to_string(), prose::plain(span)]));
        *latest = at.max(*latest);
    }

    fn sighting(&mut self, project: Id, sighting: &Sighting, at: Millis) -> Result<()> {
        let (tx, Sighting { content, place, .. }) = (self.tx, sighting);
        self.unsight(sighting)?;
        self.cut(project, content, at);
        if let Some(source) = tx.keyed(place.uuid.as_deref().unwrap_or(&place.record))? {
            self.cut_entry(source, &Cutter::new(quotes(content))?, at)?;
        }
        let Some(turn) = place
            .turn
            .as_deref()
            .map(|turn| tx.turn(turn))
            .transpose()?
            .flatten()
        else {
            return Ok(());
        };
        for action in turn
            .previous
            .iter()
            .chain([&turn.key])
            .map(|turn| tx.actions_of(turn))
            .collect::<Result<Vec<_>>>()?
            .concat()
        {
            let detail = action.result.detail.as_deref().unwrap_or_default();
            let is_source = action.place.record == place.record;
            if is_source && action.tool == Tool::Question {
                let is_forgotten = |answer: &&str| {
                    answer
                        .split('\t')
                        .next()
                        .is_some_and(|question| content.text.starts_with(question))
                };
                let rest: Vec<&str> = detail
                    .lines()
                    .filter(|answer| !is_forgotten(answer))
                    .collect();
                tx.blank_action(&action.place.record, None, Some(&rest.join("\n")))?;
            } else if is_source
                || (action.result.outcome == Outcome::Failed
                    && !detail.is_empty()
                    && content.text.contains(detail))
            {
                tx.blank_action(&action.place.record, None, None)?;
            }
        }
        self.cut_summaries(&turn, content, at)
    }

    /// A summary quotes in clipped sentences, and a model rewords them, so searching for the span is not enough.
    fn cut_summaries(&mut self, turn: &TurnRow, forgotten: &Content, at: Millis) -> Result<()> {
        self.derivation.touch(&turn.key);
        self.derivation.touch_session(&turn.session);
        let whole = skeleton(&prose::plain(&forgotten.text));
        for key in [
            Store::turn_summary_key(&turn.key),
            Store::session_summary_key(&turn.session),
        ] {
            let Some(mut summary) = self.tx.keyed(&key)? else {
                continue;
            };
            if summary.content.detail.model.is_some() {
                summary.content = summary.content.extractive().clone();
                self.tx.save_entry(
                    Some(summary.id),
                    summary.project,
                    &summary.content,
                    &summary.place,
                    at.max(summary.changed_at),
                )?;
            }
            let Content {
                text,
                title,
                detail,
                ..
            } = summary.content.clone();
            let (asked, outcome) = crate::extract::summary::split(&text);
            let parts = asked
                .into_iter()
                .chain([outcome])
                .chain(title.as_deref())
                .chain(detail.decisions.iter().map(String::as_str));
            let pieces = parts
                .flat_map(prose::sentences)
                .flat_map(|sentence| sentence.split("; ").flat_map(|piece| piece.split('…')));
            let quoted = pieces.filter(|piece| {
                skeleton(piece).len() >= MIN_SPAN && whole.contains(&skeleton(piece))
            });
            let own_title = forgotten
                .title
                .as_deref()
                .filter(|title| detail.decisions.iter().any(|decision| decision == title));
            self.cut_entry(summary, &Cutter::new(quoted.chain(own_title))?, at)?;
        }
        Ok(())
    }

    fn cut_entry(&mut self, entry: Stored, cutter: &Cutter, at: Millis) -> Result<()> {
        let mut content = entry.content.extractive().clone();
        content
            .detail
            .decisions
            .retain(|decision| !cutter.finds(decision));
        for text in [Some(&mut content.text), content.title.as_mut()]
            .into_iter()
            .flatten()
            .chain(&mut content.detail.commits)
        {
            if let Some(rest) = cutter.cut(text, FORGOTTEN) {
                *text = rest;
            }
        }
        if content == entry.content {
            return Ok(());
        }
        // The title is the start of the text, clipped where a span may be half in it.
        if content.kind == Kind::Summary && content.text != entry.content.text {
            let (asked, outcome) = crate::extract::summary::split(&content.text);
            content.title = Some(crate::text::clip(asked.unwrap_or(outcome), 100));
        }
        self.erased.cut += 1;
        self.tx.save_entry(
            Some(entry.id),
            entry.project,
            &content,
            &entry.place,
            at.max(entry.changed_at),
        )?;
        entry
            .place
            .turn
            .iter()
            .for_each(|turn| self.derivation.touch(turn));
        Ok(())
    }

    fn keyed(&mut self, entry: &Stored, at: Millis) -> Result<()> {
        self.delete(entry.id)?;
        entry
            .place
            .session
            .iter()
            .for_each(|session| self.derivation.touch_session(session));
        let turn = entry
            .place
            .turn
            .as_deref()
            .map(|turn| self.tx.turn(turn))
            .transpose()?
            .flatten();
        match turn.filter(|_| entry.content.kind == Kind::Message) {
            Some(turn) => self.cut_summaries(&turn, &entry.content, at),
            None => Ok(()),
        }
    }

    fn session(&mut self, session: &str, at: Millis) -> Result<()> {
        let tx = self.tx;
        tx.sightings_in_session(session)?
            .iter()
            .filter(|sighting| sighting.place.at <= at)
            .try_for_each(|sighting| self.unsight(sighting))?;
        tx.keyed_in_session(session, at)?
            .into_iter()
            .try_for_each(|id| self.delete(id))?;
        tx.agents_of(session)?
            .iter()
            .filter(|agent| agent.started_at <= at)
            .try_for_each(|agent| tx.delete_agent(agent))?;
        // Sealing the turns also stops the copies that a fork holds.
        for turn in tx
            .turns_of(session)?
            .into_iter()
            .filter(|turn| turn.started_at <= at)
        {
            tx.delete_actions(&turn.key)?;
            tx.save_turn(&TurnRow {
                sealed: true,
                textless: true,
                ..turn
            })?;
        }
        self.derivation.touch_session(session);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Erased> {
        for (project, (spans, at)) in std::mem::take(&mut self.spans) {
            let (cutter, scope) = (
                Cutter::new(spans.iter().map(String::as_str))?,
                Some(project).filter(|project| *project != GLOBAL),
            );
            for id in self.tx.quoting(scope, |text| cutter.finds(text))? {
                self.tx
                    .stored(id)?
                    .map_or(Ok(()), |entry| self.cut_entry(entry, &cutter, at))?;
            }
            self.tx
                .cut_actions(scope, |text| cutter.cut(text, FORGOTTEN))?;
        }
        self.erased.erased += self.derivation.finish()?.removed;
        Ok(self.erased)
    }
}
