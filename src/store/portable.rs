//! The store without its local ids, in an order that depends only on its content, for sharing.

use anyhow::Result;
use rusqlite::params_from_iter;
use serde::{Deserialize, Serialize};

use super::curation::Feedback;
use super::filter::{Condition, Filter};
use super::tombstones::TombstoneKey;
use super::{Store, Tx};
use crate::domain::time::Millis;
use crate::domain::{Digest, EntryId, Kind, ProjectId, RecordKey, SessionId, is_default};

/// Names an entry on any machine, by its key or hash. The project is given beside it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PortableId(pub Kind, pub String);

/// What people and the worker have said about an entry. Each change comes after its time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Curation {
    #[serde(skip_serializing_if = "is_default")]
    pub pinned: (Millis, bool),
    #[serde(skip_serializing_if = "is_default")]
    pub merged: (Millis, Option<PortableId>),
    /// The successor, and whether that is a global note.
    #[serde(skip_serializing_if = "is_default")]
    pub replaced: (Millis, Option<(PortableId, bool)>),
    #[serde(skip_serializing_if = "is_default")]
    pub feedback: Vec<Feedback>,
    /// The older entries that it is linked to, and whether it conflicts with each.
    #[serde(skip_serializing_if = "is_default")]
    pub links: Vec<(PortableId, bool)>,
}

impl Store {
    /// The entries that pass, messages first, each group by time.
    pub fn in_export_order(&self, filter: &Filter) -> Result<Vec<EntryId>> {
        let Condition { sql, values } = filter.condition();
        let ordered = format!(
            "SELECT e.id FROM entries e JOIN projects p ON p.id = e.project_id WHERE {sql}
             ORDER BY kind != 'message', created_at, kind, coalesce(key, hash),
                      coalesce(remote, root, name)"
        );
        self.column(&ordered, params_from_iter(values))
    }

    /// The records of the session's stored messages, each with its digest.
    pub fn memberships(&self, session: &SessionId) -> Result<Vec<(RecordKey, Digest)>> {
        let marks = "SELECT record, digest FROM marks JOIN entries ON key = record
                     WHERE marks.session_id = (SELECT id FROM sessions WHERE key = ?)
                     ORDER BY created_at, record";
        self.rows(marks, [session], |row| row.try_into())
    }

    pub fn shared_tombstones(&self) -> Result<Vec<(TombstoneKey, ProjectId, Millis)>> {
        let mut tombstones = Vec::new();
        let shared = "SELECT key, project_id, at FROM tombstones WHERE NOT local";
        self.each(shared, [], |row| {
            let key = serde_json::from_str(row.get_ref(0)?.as_str()?)?;
            tombstones.push((key, row.get(1)?, row.get(2)?));
            Ok(())
        })?;
        Ok(tombstones)
    }

    /// The entry's portable id, and whether it is global.
    pub fn portable_id(&self, id: Option<EntryId>) -> Result<Option<(PortableId, bool)>> {
        let name = "SELECT kind, coalesce(key, hash), project_id = 0 FROM entries WHERE id = ?";
        self.row(name, [id], |row| {
            Ok((PortableId(row.get(0)?, row.get(1)?), row.get(2)?))
        })
    }

    pub fn local_id(&self, project: ProjectId, id: &PortableId) -> Result<Option<EntryId>> {
        let PortableId(kind, name) = id;
        if kind.is_hashed() {
            return self.memory_with(project, *kind, name);
        }
        self.value("SELECT id FROM entries WHERE key = ?", [name])
    }

    pub fn curation(&self, id: EntryId) -> Result<Curation> {
        let own = "SELECT pinned_at, pinned, merged_at, merged_into, replaced_at, replaced_by
                   FROM entries WHERE id = ?";
        let Some(row) = self.row(own, [id], |row| row.try_into())? else {
            return Ok(Curation::default());
        };
        let (pinned_at, pinned, merged_at, keeper, replaced_at, successor) = row;
        let replaced = match self.portable_id(successor)? {
            Some(successor) => (replaced_at, Some(successor)),
            None => (0, None),
        };
        let links = "SELECT kind, coalesce(key, hash), conflict
                     FROM links JOIN entries ON id = older WHERE newer = ? ORDER BY 2";
        Ok(Curation {
            pinned: (pinned_at, pinned),
            merged: (merged_at, self.portable_id(keeper)?.map(|(id, _)| id)),
            replaced,
            feedback: self.feedback_on(id)?,
            links: self.rows(links, [id], |row| {
                Ok((PortableId(row.get(0)?, row.get(1)?), row.get(2)?))
            })?,
        })
    }
}

impl Tx<'_> {
    /// Joins another machine's curation with ours: the later change wins, and sets are united.
    pub fn join_curation(&self, id: EntryId, project: ProjectId, theirs: &Curation) -> Result<()> {
        let ours = self.curation(id)?;
        if theirs.pinned > ours.pinned {
            let (at, pinned) = theirs.pinned;
            let pin = "UPDATE entries SET pinned_at = ?, pinned = ? WHERE id = ?";
            self.run(pin, (at, pinned, id))?;
        }
        if theirs.merged > ours.merged {
            self.join_merge(id, project, &theirs.merged)?;
        }
        if theirs.replaced > ours.replaced
            && let (at, Some((successor, is_global))) = &theirs.replaced
        {
            let project = if *is_global {
                ProjectId::GLOBAL
            } else {
                project
            };
            if let Some(successor) = self.local_id(project, successor)? {
                self.join_replacement(id, successor, *at)?;
            }
        }
        for feedback in &theirs.feedback {
            self.add_feedback(id, feedback)?;
        }
        for (older, conflict) in &theirs.links {
            // A line that would replace a global note is only linked to it.
            let global = self.local_id(ProjectId::GLOBAL, older)?;
            if let Some(older) = self.local_id(project, older)?.or(global) {
                self.link(older, id, *conflict)?;
            }
        }
        Ok(())
    }

    /// Replacing a memory also made its successor current, which is how a person goes back to an
    /// earlier wording. So of two that replace each other, the later stands.
    fn join_replacement(&self, id: EntryId, successor: EntryId, at: Millis) -> Result<()> {
        let revive = "UPDATE entries SET replaced_by = NULL, replaced_at = ?1
                      WHERE id = ?2 AND replaced_by IS NOT NULL AND replaced_at < ?1";
        self.run(revive, (at, successor))?;
        let replace = "
            UPDATE entries SET replaced_at = ?1, replaced_by = ?2 WHERE id = ?3
            AND NOT EXISTS (SELECT 1 FROM entries WHERE replaced_by = ?3 AND replaced_at > ?1)";
        self.run(replace, (at, successor, id))
    }

    fn join_merge(
        &self,
        id: EntryId,
        project: ProjectId,
        (at, keeper): &(Millis, Option<PortableId>),
    ) -> Result<()> {
        let keeper = match keeper {
            None => None,
            Some(keeper) => match self.local_id(project, keeper)? {
                Some(keeper) if keeper != id => Some(keeper),
                // A keeper that is not here, or is the entry itself, must not hide it.
                _ => return Ok(()),
            },
        };
        let merge = "UPDATE entries SET merged_at = ?, merged_into = ? WHERE id = ?";
        self.run(merge, (at, keeper, id))
    }

    /// Two machines may have merged B into A and C into B. C was never compared with A, so it
    /// stands alone.
    pub fn break_merge_chains(&self) -> Result<()> {
        let unchain = "
            UPDATE entries SET merged_into = NULL, merged_at = 0
            WHERE merged_into IN (SELECT id FROM entries WHERE merged_into IS NOT NULL)";
        self.run(unchain, [])
    }
}
