//! What must not come back.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Store, Tx};
use crate::domain::time::Millis;
use crate::domain::{Kind, ProjectId, RecordKey, SessionId};

/// What a tombstone stands for. None holds any text. Its JSON is the row's key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TombstoneKey {
    /// A memory of one project, by kind and hash.
    Memory(Kind, String),
    /// A message or summary.
    Keyed(RecordKey),
    /// The tool call that a forgotten bugfix or plan came from. Derived again, that might be
    /// worded differently.
    Call(RecordKey),
    /// The versions of a summary from before the tombstone's time, which drew on something
    /// forgotten.
    Outdated(RecordKey),
    /// The host's id for a prompt that was typed in mode `off`.
    Prompt(String),
    /// All of a session up to the tombstone's time.
    Session(SessionId),
    /// All of a project up to the tombstone's time.
    Project,
}

#[derive(Clone, Copy, Debug)]
pub struct Tombstone {
    pub at: Millis,
    /// Left by pruning or by mode `off`: it cuts no text and is not exported.
    pub local: bool,
}

impl Tombstone {
    pub fn shared(at: Millis) -> Self {
        Self { at, local: false }
    }

    pub fn local(at: Millis) -> Self {
        Self { at, local: true }
    }
}

impl TombstoneKey {
    fn row_key(&self, project: ProjectId) -> Result<(String, ProjectId)> {
        let project = match self {
            Self::Memory(..) | Self::Project => project,
            _ => ProjectId::GLOBAL,
        };
        Ok((serde_json::to_string(self)?, project))
    }
}

impl Store {
    /// `project` matters only to the tombstones of a memory and of a project.
    pub fn tombstone(&self, key: &TombstoneKey, project: ProjectId) -> Result<Option<Tombstone>> {
        let find = "SELECT at, local FROM tombstones WHERE key = ? AND project_id = ?";
        self.row(find, key.row_key(project)?, |row| {
            let (at, local) = row.try_into()?;
            Ok(Tombstone { at, local })
        })
    }

    pub fn has_tombstone(&self, key: &TombstoneKey) -> Result<bool> {
        Ok(self.tombstone(key, ProjectId::GLOBAL)?.is_some())
    }

    pub fn call_tombstone(&self, call: &RecordKey) -> Result<Option<Tombstone>> {
        self.tombstone(&TombstoneKey::Call(call.clone()), ProjectId::GLOBAL)
    }

    /// Whether the session or the project was forgotten at or after this time.
    pub fn was_forgotten(
        &self,
        project: ProjectId,
        session: Option<&SessionId>,
        at: Millis,
    ) -> Result<bool> {
        let of_session = session.cloned().map(TombstoneKey::Session);
        for key in of_session.into_iter().chain([TombstoneKey::Project]) {
            if let Some(tombstone) = self.tombstone(&key, project)?
                && at <= tombstone.at
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Tx<'_> {
    /// Forgetting outranks pruning, and the later time the earlier.
    pub fn save_tombstone(
        &self,
        key: &TombstoneKey,
        project: ProjectId,
        tombstone: Tombstone,
    ) -> Result<()> {
        let (key, project) = key.row_key(project)?;
        let save = "INSERT INTO tombstones VALUES (?1, ?2, ?3, ?4) ON CONFLICT
                    DO UPDATE SET at = ?3, local = ?4 WHERE (NOT ?4, ?3) > (NOT local, at)";
        self.run(save, (key, project, tombstone.at, tombstone.local))
    }
}
