//! Exports one part of the store for `sync`. A part is a whole export, which any store can import,
//! and it reads nothing of the others. Today's exclusions and redaction apply to it.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::jsonl::{self, References, Version, Writer};
use crate::app::App;
use crate::capture;
use crate::domain::{Content, Digest, Kind, ProjectId, RecordKey, SessionId};
use crate::share::record::{EntryRecord, Record, SightingRecord};
use crate::store::{Sighting, Stored};

/// Each method returns the part's text, or `None` if it has nothing.
pub struct Parts<'a> {
    app: &'a App,
    excluded: BTreeSet<ProjectId>,
}

/// The entries of a part.
#[derive(Default)]
struct Said {
    keyed: Vec<Stored>,
    sightings: Vec<(ProjectId, Sighting)>,
}

impl<'a> Parts<'a> {
    pub fn new(app: &'a App) -> Result<Self> {
        let mut projects = app.store.projects()?;
        projects.retain(|row| capture::is_project_excluded(&row.project, &app.config));
        let excluded = projects.iter().map(|row| row.id).collect();
        Ok(Self { app, excluded })
    }

    /// The projects that a person has renamed, merged or split.
    pub fn projects(&self) -> Result<Option<Vec<u8>>> {
        let store = &self.app.store;
        let mut chosen = BTreeSet::new();
        for row in store.projects()? {
            let aliases = store.aliases_of(row.id)?;
            let is_chosen = store.project_named_at(row.id)? > 0
                || aliases.iter().any(|alias| alias.chosen_at > 0);
            if is_chosen && !self.excluded.contains(&row.id) {
                chosen.insert(row.id);
            }
        }
        if chosen.is_empty() {
            return Ok(None);
        }
        self.text(|writer| writer.projects(&chosen))
    }

    pub fn tombstones(&self, span: i64) -> Result<Option<Vec<u8>>> {
        let mut tombstones = self.app.store.tombstones_in_span(span)?;
        tombstones.retain(|(_, project, _)| !self.excluded.contains(project));
        if tombstones.is_empty() {
            return Ok(None);
        }
        let projects = tombstones.iter().map(|(_, project, _)| *project).collect();
        self.text(|writer| {
            writer.projects(&projects)?;
            writer.tombstones(tombstones, true)
        })
    }

    pub fn curation(&self, run: i64) -> Result<Option<Vec<u8>>> {
        let store = &self.app.store;
        let (mut ids, mut projects) = (Vec::new(), BTreeSet::new());
        for id in store.curated_in_run(run)? {
            if let Some(entry) = store.stored(id)?
                && self.admits(entry.project, &entry.content)
            {
                ids.push(id);
                projects.insert(entry.project);
            }
        }
        if ids.is_empty() {
            return Ok(None);
        }
        self.text(|writer| {
            writer.projects(&projects)?;
            writer.curation(&ids)
        })
    }

    pub fn notes(&self, run: i64) -> Result<Option<Vec<u8>>> {
        let store = &self.app.store;
        let mut said = Said::default();
        for id in store.sessionless_in_run(run)? {
            self.add_sightings(&mut said, store.sessionless_sightings(id)?)?;
            self.add_keyed(&mut said, store.stored(id)?);
        }
        if said.is_empty() {
            return Ok(None);
        }
        self.text(|writer| {
            self.write_references(writer, said.references(), None)?;
            self.write_entries(writer, said, &mut HashMap::new())
        })
    }

    pub fn session(&self, session: &SessionId) -> Result<Option<Vec<u8>>> {
        let store = &self.app.store;
        if self.is_excluded(session)? {
            return Ok(None);
        }
        let mut said = Said::default();
        for id in store.keyed_in_session(session, i64::MAX)? {
            self.add_keyed(&mut said, store.stored(id)?);
        }
        self.add_sightings(&mut said, store.sightings_in_session(session)?)?;
        let actions = store.actions_in_session(session)?;
        let mut copies = Vec::new();
        let mut digests: HashMap<RecordKey, Vec<Digest>> = HashMap::new();
        for (record, digest) in store.memberships(session)? {
            let owner = store.keyed(&record)?.and_then(|it| it.place.session);
            if owner.as_ref() == Some(session) {
                digests.entry(record).or_default().push(digest);
            } else {
                copies.push((record, digest));
            }
        }
        if said.is_empty() && actions.is_empty() && copies.is_empty() {
            return Ok(None);
        }

        let mut references = said.references();
        references.sessions.insert(session.clone());
        for action in &actions {
            references.add(&action.place);
        }
        self.text(|writer| {
            self.write_references(writer, references, Some(session))?;
            self.write_entries(writer, said, &mut digests)?;
            if copies.is_empty() {
                return Ok(());
            }
            writer.line(Record::Copies {
                session: session.clone(),
                messages: copies,
            })
        })
    }

    fn is_excluded(&self, session: &SessionId) -> Result<bool> {
        let App { store, config, .. } = self.app;
        let project = store.session_project(session)?;
        let folder = store.session_folder(session)?;
        Ok(project.is_some_and(|id| self.excluded.contains(&id))
            || folder.is_some_and(|folder| config.excludes_folder(&folder)))
    }

    fn admits(&self, project: ProjectId, content: &Content) -> bool {
        let is_excluded = |text| self.app.config.excludes_text(text);
        !self.excluded.contains(&project) && !content.wordings().any(is_excluded)
    }

    fn add_keyed(&self, said: &mut Said, entry: Option<Stored>) {
        if let Some(entry) = entry
            && !entry.content.kind.is_hashed()
            && self.admits(entry.project, &entry.content)
        {
            said.keyed.push(entry);
        }
    }

    fn add_sightings(&self, said: &mut Said, sightings: Vec<Sighting>) -> Result<()> {
        for sighting in sightings {
            if let Some(memory) = self.app.store.stored(sighting.memory)?
                && self.admits(memory.project, &sighting.content)
            {
                said.sightings.push((memory.project, sighting));
            }
        }
        Ok(())
    }

    /// All that the entries refer to, and the whole lineage of the part's `own` session.
    fn write_references(
        &self,
        writer: &mut Writer,
        mut references: References,
        own: Option<&SessionId>,
    ) -> Result<()> {
        let store = &self.app.store;
        // A fork may go on with a turn that another session owns.
        let mut borrowed = Vec::new();
        for key in &references.turns {
            if let Some(mut turn) = store.turn(key)?
                && Some(&turn.session) != own
            {
                turn.previous = None;
                references.sessions.insert(turn.session.clone());
                borrowed.push(turn);
            }
        }
        let mut sessions = Vec::new();
        for id in &references.sessions {
            if let Some(session) = store.session(id)?
                && !self.excluded.contains(&session.project)
            {
                references.projects.insert(session.project);
                sessions.push(session);
            }
        }
        writer.projects(&references.projects)?;
        writer.sessions(&sessions)?;
        writer.transcripts(&references.streams)?;
        for turn in borrowed {
            writer.line(Record::Turn(turn))?;
        }
        match own {
            Some(session) => writer.lineage(session, &references, true),
            None => Ok(()),
        }
    }

    /// A memory has a line for each sighting, so that what other parts say of it changes none.
    fn write_entries(
        &self,
        writer: &mut Writer,
        mut said: Said,
        digests: &mut HashMap<RecordKey, Vec<Digest>>,
    ) -> Result<()> {
        said.keyed
            .sort_by_cached_key(|Stored { content, place, .. }| {
                (
                    content.kind != Kind::Message,
                    place.at,
                    place.record.clone(),
                )
            });
        for entry in said.keyed {
            let session = entry.place.session.clone().unwrap_or_default();
            let digests = digests.remove(&entry.place.record).unwrap_or_default();
            let record = EntryRecord {
                project: writer.project_key(entry.project),
                content: entry.content,
                place: Some(entry.place),
                changed_at: entry.changed_at,
                held_by: digests.iter().map(|it| (session.clone(), *it)).collect(),
                distilled: self.app.store.is_distilled(entry.id)?,
                sightings: Vec::new(),
            };
            writer.line(Record::Entry(record.into()))?;
        }
        said.sightings
            .sort_by_cached_key(|(_, Sighting { place, content, .. })| {
                (place.at, place.record.clone(), content.text.clone())
            });
        for (project, Sighting { place, content, .. }) in said.sightings {
            let record = EntryRecord {
                project: writer.project_key(project),
                content,
                sightings: vec![SightingRecord {
                    place,
                    content: None,
                }],
                ..EntryRecord::default()
            };
            writer.line(Record::Entry(record.into()))?;
        }
        Ok(())
    }

    fn text(&self, write: impl FnOnce(&mut Writer) -> Result<()>) -> Result<Option<Vec<u8>>> {
        let mut text = Vec::new();
        let mut emit = |record: Record| match self.without_excluded(record) {
            Some(record) => jsonl::write_line(record.redacted()?, Version::Two, &mut text),
            None => Ok(()),
        };
        let mut writer = Writer::new(&self.app.store, &mut emit);
        writer.header()?;
        write(&mut writer)?;
        jsonl::write_end(Version::Two, &mut text)?;
        Ok(Some(text))
    }

    fn without_excluded(&self, mut record: Record) -> Option<Record> {
        let is_excluded = |text: &String| self.app.config.excludes_text(text);
        match &mut record {
            Record::Action(action) => {
                let mut texts = action.input.iter().chain(&action.result.detail);
                if is_excluded(&action.target) || texts.any(is_excluded) {
                    return None;
                }
            }
            Record::Agent(agent) if agent.task.as_ref().is_some_and(is_excluded) => {
                agent.task = None;
            }
            _ => {}
        }
        Some(record)
    }
}

impl Said {
    fn is_empty(&self) -> bool {
        self.keyed.is_empty() && self.sightings.is_empty()
    }

    fn references(&self) -> References {
        let mut references = References::default();
        for entry in &self.keyed {
            references.projects.insert(entry.project);
            references.add(&entry.place);
        }
        for (project, sighting) in &self.sightings {
            references.projects.insert(*project);
            references.add(&sighting.place);
        }
        references
    }
}
