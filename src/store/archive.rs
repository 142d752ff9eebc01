//! Reads the store in an order that depends only on its content, for `export`.

use anyhow::Result;
use rusqlite::params_from_iter;
use serde::{Deserialize, Serialize};

use super::actions::{ACTIONS, action_row};
use super::filter::Condition;
use super::{Event, Filter, Grave, Store, Tx};
use crate::domain::{Action, Id, Kind, is_default, time::Millis};

/// Names an entry on any machine: by its key or hash. The project is that of the record that holds it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Archived(pub Kind, pub String);

/// What people and the worker have said about an entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Curation {
    #[serde(skip_serializing_if = "is_default")]
    pub pinned: (Millis, bool),
    #[serde(skip_serializing_if = "is_default")]
    pub merged: (Millis, Option<Archived>),
    /// The successor, and whether that is a global note.
    #[serde(skip_serializing_if = "is_default")]
    pub replaced: (Millis, Option<(Archived, bool)>),
    #[serde(skip_serializing_if = "is_default")]
    pub events: Vec<Event>,
    /// The older entries that it is linked to, and whether it conflicts with each.
    #[serde(skip_serializing_if = "is_default")]
    pub links: Vec<(Archived, bool)>,
}

pub struct SessionRow {
    pub key: String,
    pub host: String,
    pub project: Id,
}

impl Store {
    /// The entries that pass, messages first, each group by time.
    pub fn in_export_order(&self, filter: &Filter) -> Result<Vec<Id>> {
        let Condition { sql, values } = filter.condition();
        let ordered = format!(
            "SELECT e.id FROM entries e JOIN projects p ON p.id = e.project_id WHERE {sql}
             ORDER BY kind != 'message', created_at, kind, coalesce(key, hash), coalesce(remote, root, name)"
        );
        self.column(&ordered, params_from_iter(values))
    }

    pub fn session_row(&self, key: &str) -> Result<Option<SessionRow>> {
        let find = "SELECT host, project_id FROM sessions WHERE key = ?";
        self.row(find, [key], |row| {
            Ok(SessionRow {
                key: key.into(),
                host: row.get(0)?,
                project: row.get(1)?,
            })
        })
    }

    pub fn session_keys(&self) -> Result<Vec<String>> {
        self.column("SELECT key FROM sessions", [])
    }

    pub fn actions_in_session(&self, session: &str) -> Result<Vec<Action>> {
        let all = format!(
            "{ACTIONS} WHERE t.session_id = (SELECT id FROM sessions WHERE key = ?) ORDER BY t.started_at, t.key, a.position, a.id"
        );
        self.rows(&all, [session], action_row)
    }

    /// The records of the session's stored messages, each with its second key.
    pub fn memberships(&self, session: &str) -> Result<Vec<(String, i64)>> {
        let marks = "SELECT record, saying FROM marks JOIN entries ON key = record
                     WHERE marks.session_id = (SELECT id FROM sessions WHERE key = ?) ORDER BY created_at, record";
        self.rows(marks, [session], |row| row.try_into())
    }

    pub fn shared_tombstones(&self) -> Result<Vec<(Grave, Id, Millis)>> {
        let rows: Vec<(String, Id, Millis)> = self.rows(
            "SELECT key, project_id, at FROM tombstones WHERE NOT local",
            [],
            |row| row.try_into(),
        )?;
        rows.into_iter()
            .map(|(key, project, at)| Ok((serde_json::from_str(&key)?, project, at)))
            .collect()
    }

    /// The entry's portable name, and whether it is global.
    fn archived(&self, id: Option<Id>) -> Result<Option<(Archived, bool)>> {
        let name = "SELECT kind, coalesce(key, hash), project_id = 0 FROM entries WHERE id = ?";
        self.row(name, [id], |row| {
            Ok((Archived(row.get(0)?, row.get(1)?), row.get(2)?))
        })
    }

    pub fn unarchived(&self, project: Id, name: &Archived) -> Result<Option<Id>> {
        if name.0.is_hashed() {
            return self.memory_with(project, name.0, &name.1);
        }
        self.value("SELECT id FROM entries WHERE key = ?", [&name.1])
    }

    pub fn curation(&self, id: Id) -> Result<Curation> {
        let own = "SELECT pinned_at, pinned, merged_at, merged_into, replaced_at, replaced_by FROM entries WHERE id = ?";
        let Some((pinned_at, pinned, merged_at, keeper, replaced_at, successor)) =
            self.row(own, [id], |row| row.try_into())?
        else {
            return Ok(Curation::default());
        };
        let events = "SELECT key, kind, at FROM events WHERE entry_id = ? ORDER BY at, key";
        let links = "SELECT kind, coalesce(key, hash), conflict FROM links JOIN entries ON id = older WHERE newer = ? ORDER BY 2";
        let successor = self.archived(successor)?;
        Ok(Curation {
            pinned: (pinned_at, pinned),
            merged: (merged_at, self.archived(keeper)?.map(|(name, _)| name)),
            replaced: (if successor.is_some() { replaced_at } else { 0 }, successor),
            events: self.rows(events, [id], |row| {
                Ok(Event {
                    key: row.get(0)?,
                    kind: row.get(1)?,
                    at: row.get(2)?,
                })
            })?,
            links: self.rows(links, [id], |row| {
                Ok((Archived(row.get(0)?, row.get(1)?), row.get(2)?))
            })?,
        })
    }
}

impl Tx<'_> {
    /// Joins another machine's curation with ours: the later change wins, and sets are united.
    pub fn join_curation(&self, id: Id, project: Id, theirs: &Curation) -> Result<()> {
        let ours = self.curation(id)?;
        if theirs.pinned > ours.pinned {
            self.run(
                "UPDATE entries SET pinned_at = ?, pinned = ? WHERE id = ?",
                (theirs.pinned.0, theirs.pinned.1, id),
            )?;
        }
        let keeper = theirs
            .merged
            .1
            .as_ref()
            .map(|name| self.unarchived(project, name))
            .transpose()?;
        // A keeper that is not here, or is the entry itself, must not hide it.
        if theirs.merged > ours.merged
            && keeper.is_none_or(|keeper| keeper.is_some_and(|keeper| keeper != id))
        {
            self.run(
                "UPDATE entries SET merged_at = ?, merged_into = ? WHERE id = ?",
                (theirs.merged.0, keeper.flatten(), id),
            )?;
        }
        if let Some((name, global)) = theirs
            .replaced
            .1
            .as_ref()
            .filter(|_| theirs.replaced > ours.replaced)
            && let Some(successor) =
                self.unarchived(if *global { super::GLOBAL } else { project }, name)?
        {
            self.run(
                "UPDATE entries SET replaced_at = ?, replaced_by = ? WHERE id = ?",
                (theirs.replaced.0, successor, id),
            )?;
        }
        for event in &theirs.events {
            self.add_event(id, event)?;
        }
        for (name, conflict) in &theirs.links {
            if let Some(older) = self.unarchived(project, name)? {
                self.link(older, id, *conflict)?;
            }
        }
        Ok(())
    }

    /// Two machines may have merged B into A and C into B. C was never compared with A, so it stands alone.
    pub fn break_merge_chains(&self) -> Result<()> {
        let unchain = "UPDATE entries SET merged_into = NULL, merged_at = 0
                       WHERE merged_into IN (SELECT id FROM entries WHERE merged_into IS NOT NULL)";
        self.run(unchain, []).map(drop)
    }
}
