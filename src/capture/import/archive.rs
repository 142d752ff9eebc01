//! Joins an export with the store. Every step gives the same result in any order and any number of times.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Report, in_slices};
use crate::app::App;
use crate::capture::derive::Derivation;
use crate::capture::erase::Erasure;
use crate::capture::placing::{self, Placed};
use crate::capture::{payload, source};
use crate::domain::{Content, Id, Kind, Message, Origin, Outcome, Place, time::Millis};
use crate::project::Project;
use crate::redact::redact;
use crate::store::record::{EntryRecord, FORMAT, Record, VERSION};
use crate::store::{self, Evidence, GLOBAL, Grave, Stored, Tombstone, TurnRow, Tx};
use crate::text::hash;
use crate::transcript::MAX_RECORD;

pub fn is_export(start: &str) -> bool {
    let first: String = start
        .trim_start_matches('\u{FEFF}')
        .trim_start()
        .lines()
        .next()
        .unwrap_or_default()
        .into();
    serde_json::from_str::<Value>(&first)
        .is_ok_and(|header| header["record"] == "header" && header["format"] == FORMAT)
}

fn redact_all(value: &mut Value) {
    match value {
        Value::String(text) => *text = redact(text),
        Value::Array(items) => items.iter_mut().for_each(redact_all),
        Value::Object(fields) => fields.values_mut().for_each(redact_all),
        _ => {}
    }
}

pub fn parse(line: &[u8]) -> Option<Record> {
    let mut value: Value =
        serde_json::from_slice(line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line)).ok()?;
    redact_all(&mut value);
    serde_json::from_value(value).ok()
}

struct Joiner<'a> {
    app: &'a App,
    report: &'a mut Report,
    /// Our id for each of the file's project keys; `None` if the project is excluded.
    projects: HashMap<String, Option<Id>>,
    /// Texts that the file has and that we have forgotten, with when. Its messages may quote them.
    forgotten: Vec<(Id, Content, Millis)>,
}

pub fn import(app: &App, path: &Path, report: &mut Report) -> Result<()> {
    let mut input = BufReader::new(File::open(path)?);
    let lines = std::iter::from_fn(|| {
        let mut line = Vec::new();
        let read = input
            .by_ref()
            .take(MAX_RECORD as u64)
            .read_until(b'\n', &mut line);
        let rest = if line.len() == MAX_RECORD {
            input.skip_until(b'\n')
        } else {
            Ok(0)
        };
        read.and(rest)
            .map(|_| Some(line).filter(|line| !line.is_empty()))
            .transpose()
    });
    let before = report.forgotten;
    let mut joiner = Joiner {
        app,
        report,
        projects: HashMap::new(),
        forgotten: Vec::new(),
    };
    in_slices(app, lines, |tx, line| {
        let line = line?;
        let joined = if line.trim_ascii().is_empty() {
            Ok(Some(()))
        } else {
            parse(&line)
                .map(|record| joiner.join(tx, record))
                .transpose()
        };
        match joined {
            Ok(Some(())) => {}
            Err(error) if !store::is_refusal(&error) => return Err(error),
            _ if line.len() == MAX_RECORD => joiner.report.tally.skipped.too_long += 1,
            _ => joiner.report.tally.skipped.malformed += 1,
        }
        Ok(())
    })?;
    let cut = app.store.write_durably(|tx| {
        tx.break_merge_chains()?;
        let mut erasure = Erasure::new(tx, &app.config);
        joiner
            .forgotten
            .iter()
            .for_each(|(project, content, at)| erasure.cut(*project, content, *at));
        erasure.finish()
    })?;
    if cut.cut > 0 || report.forgotten > before {
        app.store.scrub()?;
    }
    Ok(())
}

impl Joiner<'_> {
    /// Returns `None` for an excluded project.
    fn project(&self, key: Option<&String>) -> Result<Option<Id>> {
        let Some(key) = key else {
            return Ok(Some(GLOBAL));
        };
        self.projects.get(key).copied().with_context(|| {
            format!("the export names the project {key} but lacks its record; export it again")
        })
    }

    /// Whether the session is here, and was not forgotten at or after this time.
    fn admits(&self, tx: &Tx, session: &str, at: Millis) -> Result<bool> {
        tx.session_project(session)?.map_or(Ok(false), |project| {
            Ok(!tx.was_forgotten(project, Some(session), at)?)
        })
    }

    fn join(&mut self, tx: &Tx, record: Record) -> Result<()> {
        let config = &self.app.config;
        match record {
            Record::Header { version, .. } => {
                ensure!(
                    version <= VERSION,
                    "it has export version {version}, but this afterword knows only up to {VERSION}; upgrade afterword"
                );
            }
            Record::Project {
                key,
                name,
                root,
                remote,
            } => {
                let theirs = Project {
                    name,
                    root,
                    remote,
                    checkout: None,
                };
                let known = tx.find_project(&theirs)?;
                let ours = tx
                    .projects()?
                    .into_iter()
                    .find(|row| Some(row.id) == known)
                    .map_or(theirs.clone(), |row| row.project);
                let is_excluded =
                    source::is_excluded(ours.root.as_deref().unwrap_or(&ours.name), &ours, config);
                let id = (!is_excluded)
                    .then(|| tx.ensure_project(&theirs))
                    .transpose()?;
                id.map_or(Ok(()), |id| tx.reconcile_project_name(id, &theirs))?;
                self.projects.insert(key, id);
            }
            Record::Tombstone { project, of, at } => {
                if let Some(project) = self.project(project.as_ref())?
                    && tx
                        .tombstone(&of, project)?
                        .is_none_or(|ours| ours.local || ours.at < at)
                {
                    let mut erasure = Erasure::new(tx, config);
                    erasure.bury(&of, project, Tombstone { at, local: false })?;
                    self.report.forgotten += erasure.finish()?.erased;
                }
            }
            Record::Session { id, project, host } => {
                self.project(project.as_ref())?
                    .map(|project| tx.ensure_session(&id, &host, project, Evidence::Payload))
                    .transpose()?;
            }
            Record::Transcript { key, path } => tx.ensure_stream(&key, &path)?,
            Record::Turn(turn) if self.admits(tx, &turn.session, turn.started_at)? => {
                self.turn(tx, turn)?
            }
            Record::Agent(agent) if self.admits(tx, &agent.session, agent.started_at)? => {
                tx.save_agent(&agent)?
            }
            Record::Action(action) => {
                let is_open = action
                    .place
                    .turn
                    .as_deref()
                    .map(|turn| tx.turn(turn))
                    .transpose()?
                    .flatten()
                    .is_some_and(|turn| !turn.sealed);
                let texts = [
                    Some(&action.target),
                    action.input.as_ref(),
                    action.result.detail.as_ref(),
                ];
                if is_open
                    && !texts
                        .into_iter()
                        .flatten()
                        .any(|text| config.excludes_text(text))
                {
                    let known = tx.action(&action.place.record)?;
                    if known.is_none_or(|known| action.place.ownership() < known.place.ownership())
                    {
                        tx.save_action(&action)?;
                    }
                    if action.result.outcome != Outcome::Pending {
                        tx.finish_action(&action.place.record, &action.result)?;
                    }
                }
            }
            Record::Entry(entry) => {
                match self
                    .project(entry.project.as_ref())?
                    .filter(|_| !config.excludes_text(&entry.content.text))
                {
                    Some(project) if entry.content.kind.is_hashed() => {
                        self.memory(tx, project, *entry)?
                    }
                    Some(project) => self.keyed(tx, project, *entry)?,
                    None => self.report.tally.withheld += 1,
                }
            }
            Record::Curation {
                project,
                of,
                curation,
            } => {
                if let Some(project) = self.project(project.as_ref())?
                    && let Some(id) = tx.unarchived(project, &of)?
                {
                    tx.join_curation(id, project, &curation)?;
                    let forgotten = tx
                        .tombstone(&Grave::Memory(of.0, of.1), project)?
                        .filter(|tombstone| !tombstone.local);
                    forgotten.map_or(Ok(()), |tombstone| tx.clear_feedback(id, tombstone.at))?;
                }
            }
            Record::Turn(_) | Record::Agent(_) => {}
        }
        Ok(())
    }

    fn turn(&self, tx: &Tx, mut theirs: TurnRow) -> Result<()> {
        theirs.textless |= !self.app.config.capture.messages;
        let Some(ours) = tx.turn(&theirs.key)? else {
            return tx.save_turn(&theirs);
        };
        let (level, textless, sealed) = (
            ours.level.max(theirs.level),
            ours.textless && theirs.textless,
            ours.sealed,
        );
        let previous = ours.previous.clone().or(theirs.previous.clone());
        let owner = if (theirs.claim, &theirs.session) < (ours.claim, &ours.session) {
            theirs
        } else {
            ours
        };
        if sealed {
            Ok(())
        } else {
            tx.save_turn(&TurnRow {
                level,
                textless,
                sealed,
                previous,
                ..owner
            })
        }
    }

    fn is_barred(&self, tx: &Tx, project: Id, place: &Place) -> Result<bool> {
        tx.was_forgotten(project, place.session.as_deref(), place.at)
    }

    fn memory(&mut self, tx: &Tx, project: Id, entry: EntryRecord) -> Result<()> {
        let hash = hash::content(&entry.content.text);
        let tombstone = tx.tombstone(&Grave::Memory(entry.content.kind, hash.clone()), project)?;
        let (mut is_kept, mut is_new) = (false, false);
        for sighting in entry.sightings {
            let content = sighting
                .content
                .filter(|own| own.kind == entry.content.kind)
                .unwrap_or_else(|| entry.content.clone());
            let place = sighting.place;
            // Asking for something to be remembered outranks having forgotten it before.
            let stands = |tombstone: &Tombstone| {
                content.detail.origin != Origin::Manual || place.at <= tombstone.at
            };
            if let Some(tombstone) = tombstone
                .filter(stands)
                .or(tx.tombstone(&Grave::Call(place.record.clone()), project)?)
            {
                self.forgotten.extend((!tombstone.local).then_some((
                    project,
                    content,
                    tombstone.at,
                )));
                continue;
            }
            if self.is_barred(tx, project, &place)?
                || tx
                    .tombstone(&Grave::Keyed(place.record.clone()), project)?
                    .is_some_and(|tombstone| !tombstone.local)
            {
                continue;
            }
            is_kept = true;
            let ours = tx
                .memory_with(project, content.kind, &hash)?
                .map(|id| tx.sightings_of(id, 200))
                .transpose()?
                .unwrap_or_default();
            let is_outranked = ours.iter().any(|ours| {
                let is_same = ours.place.record == place.record
                    && ours.place.ownership() <= place.ownership();
                // An old export may still have the payload text that a real record has since taken over.
                is_same
                    || (place.is_provisional()
                        && !ours.place.is_provisional()
                        && ours.place.session == place.session)
            });
            if !is_outranked {
                is_new |= tx.sight(project, &hash, &content, &place)?.1;
            }
            let is_superseded = |ours: &&store::Sighting| {
                ours.place.is_provisional()
                    && !place.is_provisional()
                    && ours.place.session == place.session
            };
            ours.iter()
                .filter(is_superseded)
                .try_for_each(|ours| tx.unsight(ours).map(drop))?;
        }
        if is_kept {
            self.report.tally.count(entry.content.kind, is_new)
        } else {
            self.report.tally.withheld += 1
        }
        Ok(())
    }

    fn keyed(&mut self, tx: &Tx, project: Id, entry: EntryRecord) -> Result<()> {
        let EntryRecord {
            content,
            place,
            changed_at,
            held_by,
            ..
        } = entry;
        let place = place.unwrap_or_default();
        let is_unwanted = content.kind == Kind::Message && !self.app.config.capture.messages;
        let is_sealed = place
            .turn
            .as_deref()
            .map(|turn| tx.turn(turn))
            .transpose()?
            .flatten()
            .is_some_and(|turn| turn.sealed);
        let known = tx.keyed(&place.record)?;
        let outdated = tx.tombstone(&Grave::Outdated(place.record.clone()), GLOBAL)?;
        let is_buried = outdated.is_some_and(|tombstone| changed_at < tombstone.at)
            || tx.is_buried(&Grave::Keyed(place.record.clone()))?
            || self.is_barred(tx, project, &place)?;
        if known.is_none() && (place.record.is_empty() || is_unwanted || is_sealed || is_buried) {
            self.report.tally.withheld += 1;
            return Ok(());
        }

        let mut is_new = known.is_none();
        if content.kind == Kind::Message {
            let own = held_by
                .iter()
                .find(|(session, _)| Some(session) == place.session.as_ref());
            if let Some((session, saying)) = own {
                if place.is_provisional()
                    && is_new
                    && payload::stand_in_key(tx, session, *saying, 0)?.is_err()
                {
                    self.report.tally.known += 1;
                    return Ok(());
                }
                // The export brings its own summaries, so the touched turns are not derived.
                let message = Message {
                    place: place.clone(),
                    text: content.text.clone(),
                };
                is_new = placing::place(
                    &mut Derivation::new(tx, &self.app.config),
                    project,
                    &message,
                    *saying,
                    None,
                    true,
                )? == Placed::New;
            }
            for (session, saying) in &held_by {
                if tx.session_project(session)?.is_some() {
                    tx.mark(session, *saying, &place.record, None)?;
                }
            }
        }
        let known = tx.keyed(&place.record)?;
        let theirs = Stored {
            id: 0,
            project,
            content,
            place,
            changed_at,
        };
        if known
            .as_ref()
            .is_none_or(|ours| precedence(&theirs) > precedence(ours))
        {
            let place = known
                .as_ref()
                .filter(|_| theirs.content.kind == Kind::Message)
                .map_or(&theirs.place, |ours| &ours.place);
            tx.save_entry(
                known.as_ref().map(|ours| ours.id),
                project,
                &theirs.content,
                place,
                changed_at,
            )?;
        }
        self.report.tally.count(theirs.content.kind, is_new);
        Ok(())
    }
}

/// The later change wins; then a model's wording, then the text with more cut out of it, then the hash.
fn precedence(entry: &Stored) -> impl Ord + use<> {
    let Content { text, detail, .. } = &entry.content;
    let whole = serde_json::to_string(&entry.content).unwrap_or_default();
    (
        entry.changed_at,
        detail.model.is_some(),
        text.matches(crate::domain::FORGOTTEN).count(),
        hash::key(&[&whole]),
    )
}
