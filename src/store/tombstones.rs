//! What must not come back.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{GLOBAL, Store, Tx};
use crate::domain::{Id, Kind, time::Millis};

/// What a tombstone stands for. None holds any text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grave {
    /// A memory of one project, by kind and hash.
    Memory(Kind, String),
    /// A message or summary, by key.
    Keyed(String),
    /// The tool call that a forgotten bugfix or plan came from; rederived, it might be worded differently.
    Call(String),
    /// The versions of a summary from before the tombstone's time, which drew on something forgotten.
    Outdated(String),
    /// The host's id for a prompt that was typed in mode `off`.
    Prompt(String),
    /// All of a session up to the tombstone's time.
    Session(String),
    /// All of a project up to the tombstone's time.
    Project,
}

#[derive(Clone, Copy, Debug)]
pub struct Tombstone {
    pub at: Millis,
    /// Left by pruning or by mode `off`: it cuts no text and is not exported.
    pub local: bool,
}

impl Grave {
    fn key(&self, project: Id) -> Result<(String, Id)> {
        let is_scoped = matches!(self, Self::Memory(..) | Self::Project);
        Ok((
            serde_json::to_string(self)?,
            if is_scoped { project } else { GLOBAL },
        ))
    }
}

impl Store {
    pub fn tombstone(&self, grave: &Grave, project: Id) -> Result<Option<Tombstone>> {
        let find = "SELECT at, local FROM tombstones WHERE key = ? AND project_id = ?";
        self.row(find, grave.key(project)?, |row| {
            Ok(Tombstone {
                at: row.get(0)?,
                local: row.get(1)?,
            })
        })
    }

    pub fn is_buried(&self, grave: &Grave) -> Result<bool> {
        Ok(self.tombstone(grave, GLOBAL)?.is_some())
    }

    /// Whether the session or the project was forgotten at or after this time.
    pub fn was_forgotten(&self, project: Id, session: Option<&str>, at: Millis) -> Result<bool> {
        for grave in session
            .map(|session| Grave::Session(session.into()))
            .into_iter()
            .chain([Grave::Project])
        {
            if self
                .tombstone(&grave, project)?
                .is_some_and(|tombstone| at <= tombstone.at)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Tx<'_> {
    /// Returns whether that is news. Forgetting outranks pruning, and the later time the earlier.
    pub fn bury(&self, grave: &Grave, project: Id, tombstone: Tombstone) -> Result<bool> {
        let (key, project) = grave.key(project)?;
        let bury = "INSERT INTO tombstones VALUES (?1, ?2, ?3, ?4)
                    ON CONFLICT DO UPDATE SET at = ?3, local = ?4 WHERE (NOT ?4, ?3) > (NOT local, at)";
        Ok(self.run(bury, (key, project, tombstone.at, tombstone.local))? > 0)
    }
}
