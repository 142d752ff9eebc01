//! What must not come back.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{ActionText, Store, Tx};
use crate::domain::time::Millis;
use crate::domain::{AgentId, Kind, ProjectId, RecordKey, SessionId, TurnKey};
use crate::text::cut::Fingerprint;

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
    /// Words that were cut out of a turn, which repeated something forgotten.
    Passage(TurnKey, Fingerprint),
    /// A text of a tool call, which held a word of something forgotten.
    Blanked(RecordKey, ActionText),

    // A session or project is forgotten item by item, so that another store loses only what this
    // one had. These cut no text out of anything else.
    /// A turn's tool calls up to the tombstone's time, which is that of its last record.
    Turn(TurnKey),
    Message(RecordKey),
    Agent(SessionId, AgentId),
    /// One place where a project's memory was said, with the memory's kind and hash.
    Sighting(RecordKey, Kind, String),
    /// A project's name and paths, wherever nothing else is left of it.
    Name,
    /// Local: whatever else turns up of a session, from up to the tombstone's time.
    SessionCutoff(SessionId),
    /// Local: what a project's unread transcripts hold, up to the tombstone's time.
    ProjectCutoff,

    /// Format 1: all of a session up to the tombstone's time.
    Session(SessionId),
    /// Format 1: all of a project up to the tombstone's time.
    Project,
}

#[derive(Clone, Copy, Debug)]
pub struct Tombstone {
    pub at: Millis,
    /// It only keeps things out of this store: it cuts no text and is not exported.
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
            Self::Memory(..)
            | Self::Sighting(..)
            | Self::Name
            | Self::ProjectCutoff
            | Self::Project => project,
            _ => ProjectId::GLOBAL,
        };
        Ok((serde_json::to_string(self)?, project))
    }
}

impl Store {
    /// `project` matters only to the tombstones of a memory, a sighting and a project.
    pub fn tombstone(&self, key: &TombstoneKey, project: ProjectId) -> Result<Option<Tombstone>> {
        let find = "SELECT at, local FROM tombstones WHERE key = ? AND project_id = ?";
        self.row(find, key.row_key(project)?, |row| {
            let (at, local) = row.try_into()?;
            Ok(Tombstone { at, local })
        })
    }

    /// Most stores have none, and then no key need be worked out.
    pub fn has_any_tombstone(&self) -> Result<bool> {
        self.holds("SELECT 1 FROM tombstones", [])
    }

    pub fn has_tombstone(&self, key: &TombstoneKey) -> Result<bool> {
        Ok(self.tombstone(key, ProjectId::GLOBAL)?.is_some())
    }

    pub fn call_tombstone(&self, kind: Kind, call: &RecordKey) -> Result<Option<Tombstone>> {
        // It stands for what was concluded from the call, not for its having been run.
        if kind == Kind::Command {
            return Ok(None);
        }
        self.tombstone(&TombstoneKey::Call(call.clone()), ProjectId::GLOBAL)
    }

    /// Whether what another store has from this time is forgotten, even if it was never here.
    pub fn was_forgotten(
        &self,
        project: ProjectId,
        session: Option<&SessionId>,
        at: Millis,
    ) -> Result<bool> {
        let mut keys = vec![TombstoneKey::Project];
        if let Some(session) = session {
            keys.push(TombstoneKey::Session(session.clone()));
            keys.push(TombstoneKey::SessionCutoff(session.clone()));
        }
        for key in keys {
            if self.covers(&key, project, at)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether what this machine's own history has from this time is forgotten.
    pub fn is_cut_off(&self, project: ProjectId, session: &SessionId, at: Millis) -> Result<bool> {
        Ok(self.covers(&TombstoneKey::ProjectCutoff, project, at)?
            || self.was_forgotten(project, Some(session), at)?)
    }

    fn covers(&self, key: &TombstoneKey, project: ProjectId, at: Millis) -> Result<bool> {
        let tombstone = self.tombstone(key, project)?;
        Ok(tombstone.is_some_and(|tombstone| at <= tombstone.at))
    }

    /// The passages that were cut out of a turn, each with when.
    pub fn forgotten_passages(&self, turn: &TurnKey) -> Result<Vec<(Fingerprint, Millis)>> {
        let start = format!(r#"{{"passage":[{},"#, serde_json::to_string(turn)?);
        let of_turn = "SELECT key, at FROM tombstones WHERE key > ?1 AND key < ?1 || char(1114111)";
        let mut passages = Vec::new();
        self.each(of_turn, [start], |row| {
            let key = serde_json::from_str(row.get_ref(0)?.as_str()?)?;
            if let TombstoneKey::Passage(_, fingerprint) = key {
                passages.push((fingerprint, row.get(1)?));
            }
            Ok(())
        })?;
        Ok(passages)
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
