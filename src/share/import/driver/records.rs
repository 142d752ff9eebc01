//! Joins the records of an export.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::{Driver, Pending, Target, entries, lineage};
use crate::curate::inventory;
use crate::domain::time::Millis;
use crate::domain::{HostName, Place, ProjectId};
use crate::project::Project;
use crate::share::record::{EntryRecord, Record};
use crate::store::{
    self, Alias, Curation, PortableId, ProjectEvidence, SessionRow, Tombstone, TombstoneKey, Tx,
};

impl Driver<'_> {
    pub(super) fn join_record(&mut self, tx: &Tx, record: Record) -> Result<()> {
        let Ok(record) = record.redacted() else {
            self.count_malformed();
            return Ok(());
        };
        let config = &self.app.config;
        match record {
            Record::Header { .. } => {}
            Record::Project { key, .. } if store::is_disguised(&key) => {
                let target = self.join_nameless_project(tx, &key)?;
                self.projects.insert(key, target);
            }
            Record::Project {
                key,
                name,
                root,
                remote,
                named_at,
                aliases,
            } => {
                let theirs = Project {
                    name,
                    root,
                    remote,
                    ..Project::default()
                };
                let target = self.join_project(tx, &theirs, named_at, &aliases)?;
                // An export from after the merge holds the other project's past under this key.
                if let Some(at) = tx.forgotten_under(&theirs)?
                    && aliases.iter().all(|alias| alias.forgotten_at < at)
                {
                    self.forgotten_projects.insert(key.clone(), at);
                }
                self.projects.insert(key, target);
            }
            Record::Tombstone {
                project,
                of,
                at,
                only_bars,
            } => {
                // A project's own tombstone must not reach what has been merged with it since.
                let is_narrowed = of == TombstoneKey::Project
                    && self.forgotten_at(project.as_deref()) >= Some(at);
                if !is_narrowed && let Some(project) = self.project(project.as_deref())? {
                    let item = inventory::Item {
                        key: of,
                        project,
                        at,
                    };
                    self.pending.push(Pending { item, only_bars });
                }
            }
            Record::Session {
                id,
                project: key,
                host,
                moved_at,
            } => {
                if let Some(project) = self.project(key.as_deref())? {
                    if let Some(at) = self.forgotten_at(key.as_deref()) {
                        let session = TombstoneKey::Session(id.clone());
                        tx.save_tombstone(&session, project, Tombstone::shared(at))?;
                    }
                    join_session(tx, &SessionRow { id, host, project }, moved_at)?;
                }
            }
            Record::Transcript { key, path } => tx.ensure_stream(&key, &path)?,
            Record::Turn(turn) => lineage::join_turn(tx, config, turn)?,
            Record::Agent(agent) => lineage::join_agent(tx, agent)?,
            Record::Action(action) => lineage::join_action(tx, config, &action)?,
            Record::Entry(entry) => self.join_exported_entry(tx, *entry)?,
            Record::Copies { session, messages } => {
                for (record, digest) in messages {
                    entries::mark_holders(tx, &record, &[(session.clone(), digest)])?;
                }
            }
            Record::Curation {
                project,
                of,
                curation,
            } => {
                if let Some(project) = self.project(project.as_deref())? {
                    join_curation(tx, project, of, &curation)?;
                }
            }
        }
        Ok(())
    }

    /// Returns `None` for an excluded project.
    fn project(&self, key: Option<&str>) -> Result<Option<ProjectId>> {
        let Some(key) = key else {
            return Ok(Some(ProjectId::GLOBAL));
        };
        let target = self.projects.get(key).with_context(|| {
            format!("the export names the project {key} but lacks its record; export it again")
        })?;
        Ok(target.as_ref().map(|target| target.id))
    }

    /// When all under one of the export's keys was forgotten here, if it has been merged since.
    fn forgotten_at(&self, key: Option<&str>) -> Option<Millis> {
        self.forgotten_projects.get(key?).copied()
    }

    fn join_project(
        &mut self,
        tx: &Tx,
        theirs: &Project,
        named_at: Millis,
        aliases: &[Alias],
    ) -> Result<Option<Target>> {
        // An exclusion may name the folder that the project has on this machine.
        let ours = match tx.find_project(theirs)? {
            Some(id) => tx.project(id)?,
            None => None,
        };
        let known = ours.as_ref().unwrap_or(theirs);
        if self.is_excluded(known) {
            return Ok(None);
        }
        let id = tx.ensure_project(theirs)?;
        tx.reconcile_project_name(id, theirs, named_at)?;
        for alias in aliases {
            tx.join_alias(id, alias)?;
        }
        // An earlier record's project may just have been merged into this one.
        for target in self.projects.values_mut().flatten() {
            if tx.project(target.id)?.is_none() {
                target.id = id;
            }
        }
        let root = known.root.clone();
        Ok(Some(Target { id, root }))
    }

    /// The file's author has forgotten the project's name, and gives only a hash.
    fn join_nameless_project(&self, tx: &Tx, key: &str) -> Result<Option<Target>> {
        let id = tx.ensure_disguised_project(key)?;
        let ours = tx.project(id)?.filter(|ours| !self.is_excluded(ours));
        Ok(ours.map(|ours| Target {
            id,
            root: ours.root,
        }))
    }

    fn join_exported_entry(&mut self, tx: &Tx, mut entry: EntryRecord) -> Result<()> {
        if let Some(at) = self.forgotten_at(entry.project.as_deref()) {
            entry.sightings.retain(|sighting| sighting.place.at > at);
        }
        if let Some(project) = self.project(entry.project.as_deref())?
            && !self.app.config.excludes_text(&entry.content.text)
            && !entry
                .content
                .error_lines()
                .any(|line| self.app.config.excludes_text(line))
        {
            for (project, part) in by_project(tx, project, entry)? {
                self.join_entry(tx, project, part)?;
            }
        } else {
            self.count_withheld();
        }
        Ok(())
    }
}

/// An export's word for a session's project stands, since its folder may hold another by now.
/// Of two people's choices, the later wins.
fn join_session(tx: &Tx, theirs: &SessionRow, moved_at: Millis) -> Result<()> {
    let is_later = moved_at > tx.session_moved_at(&theirs.id)?;
    match tx.session_project(&theirs.id)? {
        None if theirs.host.parse::<HostName>().is_ok() => {
            tx.ensure_session(theirs, ProjectEvidence::OwnTranscript)?;
        }
        None => {
            tx.ensure_session(theirs, ProjectEvidence::Payload)?;
        }
        Some(ours) if is_later && ours != theirs.project => {
            tx.narrow_project_tombstone(theirs.project)?;
            tx.move_sessions(std::slice::from_ref(&theirs.id), ours, theirs.project)?;
        }
        Some(_) => {}
    }
    if is_later {
        tx.set_session_moved(&theirs.id, moved_at)?;
    }
    Ok(())
}

/// What a turn said goes to its session's project, which may have changed since the export.
fn by_project(
    tx: &Tx,
    exported: ProjectId,
    mut entry: EntryRecord,
) -> Result<BTreeMap<ProjectId, EntryRecord>> {
    let project_of = |place: &Place| -> Result<ProjectId> {
        match &place.session {
            Some(session)
                if exported != ProjectId::GLOBAL
                    && (place.turn.is_some() || tx.session_moved_at(session)? > 0) =>
            {
                Ok(tx.session_project(session)?.unwrap_or(exported))
            }
            _ => Ok(exported),
        }
    };
    if entry.sightings.is_empty() {
        let project = entry.place.as_ref().map_or(Ok(exported), project_of)?;
        return Ok(BTreeMap::from([(project, entry)]));
    }
    let mut parts = BTreeMap::new();
    for sighting in std::mem::take(&mut entry.sightings) {
        let part = parts.entry(project_of(&sighting.place)?);
        let part = part.or_insert_with(|| EntryRecord {
            content: entry.content.clone(),
            ..EntryRecord::default()
        });
        part.sightings.push(sighting);
    }
    Ok(parts)
}

fn join_curation(tx: &Tx, project: ProjectId, of: PortableId, theirs: &Curation) -> Result<()> {
    let Some(id) = tx.local_id(project, &of)? else {
        return Ok(());
    };
    tx.join_curation(id, project, theirs)?;
    let PortableId(kind, hash) = of;
    if let Some(tombstone) = tx.tombstone(&TombstoneKey::Memory(kind, hash), project)?
        && !tombstone.local
    {
        tx.clear_feedback(id, tombstone.at)?;
    }
    Ok(())
}
