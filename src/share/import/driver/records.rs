//! Joins the records of an export.

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Driver, Pending, Target, lineage};
use crate::curate::inventory;
use crate::domain::ProjectId;
use crate::project::Project;
use crate::redact::redact;
use crate::share::record::{EntryRecord, Record};
use crate::store::{self, Curation, PortableId, ProjectEvidence, SessionRow, TombstoneKey, Tx};

impl Driver<'_> {
    pub(super) fn join_record(&mut self, tx: &Tx, record: Record) -> Result<()> {
        let Ok(record) = redacted(record) else {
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
            Record::Tombstone {
                project,
                of,
                at,
                only_bars,
            } => {
                if let Some(project) = self.project(project.as_deref())? {
                    let item = inventory::Item {
                        key: of,
                        project,
                        at,
                    };
                    self.pending.push(Pending { item, only_bars });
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

    /// The file's author has forgotten the project's name, and gives only a hash.
    fn join_nameless_project(&self, tx: &Tx, key: &str) -> Result<Option<Target>> {
        let id = tx.ensure_disguised_project(key)?;
        let ours = tx.project(id)?.filter(|ours| !self.is_excluded(ours));
        Ok(ours.map(|ours| Target {
            id,
            root: ours.root,
        }))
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

/// Returns whether any has changed.
fn redact_strings(json: &mut Value) -> bool {
    let mut has_changed = false;
    match json {
        Value::String(text) => {
            let clean = redact(text);
            has_changed = clean != *text;
            *text = clean;
        }
        Value::Array(items) => {
            for item in items {
                has_changed |= redact_strings(item);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                has_changed |= redact_strings(field);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
    has_changed
}
