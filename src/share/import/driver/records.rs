//! Joins the records of an export.

use anyhow::{Context, Result};

use super::{Driver, Target, lineage};
use crate::capture::erase::Erasure;
use crate::domain::ProjectId;
use crate::domain::time::Millis;
use crate::project::Project;
use crate::redact::redact_strings;
use crate::share::record::{EntryRecord, Record};
use crate::store::{
    Curation, PortableId, ProjectEvidence, SessionRow, Tombstone, TombstoneKey, Tx,
};

impl Driver<'_> {
    pub(super) fn join_record(&mut self, tx: &Tx, record: Record) -> Result<()> {
        let Ok(record) = redacted(record) else {
            self.count_malformed();
            return Ok(());
        };
        let config = &self.app.config;
        match record {
            Record::Header { .. } => {}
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
                let target = self.join_project(tx, theirs)?;
                self.projects.insert(key, target);
            }
            Record::Tombstone { project, of, at } => {
                if let Some(project) = self.project(project.as_deref())? {
                    self.join_tombstone(tx, project, &of, at)?;
                }
            }
            Record::Session { id, project, host } => {
                if let Some(project) = self.project(project.as_deref())? {
                    tx.ensure_session(&SessionRow { id, host, project }, ProjectEvidence::Payload)?;
                }
            }
            Record::Transcript { key, path } => tx.ensure_stream(&key, &path)?,
            Record::Turn(turn) => lineage::join_turn(tx, config, turn)?,
            Record::Agent(agent) => lineage::join_agent(tx, agent)?,
            Record::Action(action) => lineage::join_action(tx, config, &action)?,
            Record::Entry(entry) => self.join_exported_entry(tx, *entry)?,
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

    fn join_project(&self, tx: &Tx, theirs: Project) -> Result<Option<Target>> {
        // An exclusion may name the folder that the project has on this machine.
        let ours = match tx.find_project(&theirs)? {
            Some(id) => tx.project(id)?,
            None => None,
        };
        let known = ours.as_ref().unwrap_or(&theirs);
        if self.is_excluded(known) {
            return Ok(None);
        }
        let id = tx.ensure_project(&theirs)?;
        tx.reconcile_project_name(id, &theirs)?;
        let root = known.root.clone();
        Ok(Some(Target { id, root }))
    }

    fn join_tombstone(
        &mut self,
        tx: &Tx,
        project: ProjectId,
        key: &TombstoneKey,
        at: Millis,
    ) -> Result<()> {
        if let Some(ours) = tx.tombstone(key, project)?
            && !ours.local
            && ours.at >= at
        {
            return Ok(());
        }
        let mut erasure = Erasure::new(tx, &self.app.config);
        erasure.apply(key, project, Tombstone::shared(at))?;
        let erased = erasure.finish()?.erased;
        self.report.forgotten += erased;
        self.has_erased |= erased > 0;
        Ok(())
    }

    fn join_exported_entry(&mut self, tx: &Tx, entry: EntryRecord) -> Result<()> {
        if let Some(project) = self.project(entry.project.as_deref())?
            && !self.app.config.excludes_text(&entry.content.text)
        {
            self.join_entry(tx, project, entry)?;
        } else {
            self.count_withheld();
        }
        Ok(())
    }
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

/// Goes by the JSON, so that no field can be missed, not even one that is added later.
fn redacted(record: Record) -> serde_json::Result<Record> {
    let mut json = serde_json::to_value(&record)?;
    if redact_strings(&mut json) {
        serde_json::from_value(json)
    } else {
        Ok(record)
    }
}
