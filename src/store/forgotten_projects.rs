//! What is left of a forgotten project: hashes, by which its tombstones still find it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::{Store, TombstoneKey, Tx};
use crate::domain::{FORGOTTEN, ProjectId};
use crate::text::hash;

const DISGUISED: &str = "forgotten:";

/// Whether an alias, or a project's key in an export, is only the hash of one.
pub fn is_disguised(alias: &str) -> bool {
    alias.starts_with(DISGUISED)
}

/// The alias keeps its kind, so that a remote still outranks a path.
pub(super) fn disguised_alias(alias: &str) -> String {
    if is_disguised(alias) {
        return alias.into();
    }
    let kind = alias.split(':').next().unwrap_or_default();
    format!("{DISGUISED}{kind}:{}", hash::key(&[alias]))
}

pub(super) fn disguised_path(path: &str) -> String {
    if is_disguised(path) {
        return path.into();
    }
    format!("{DISGUISED}{}", hash::key(&[path]))
}

impl Store {
    pub(super) fn has_forgotten_remote(&self, project: ProjectId) -> Result<bool> {
        let remote = "SELECT 1 FROM project_aliases WHERE project_id = ? AND alias GLOB ?";
        self.holds(remote, (project, format!("{DISGUISED}remote:*")))
    }

    /// The projects whose names are forgotten, each with its strongest alias.
    pub fn nameless_projects(&self) -> Result<Vec<(ProjectId, String)>> {
        let nameless = "SELECT id, max(alias) FROM projects JOIN project_aliases ON project_id = id
                        WHERE name = ? GROUP BY id";
        self.rows(nameless, [FORGOTTEN], |row| row.try_into())
    }
}

impl Tx<'_> {
    /// The project that has a disguised alias, whether or not its name is known here.
    pub fn ensure_disguised_project(&self, wanted: &str) -> Result<ProjectId> {
        let all = "SELECT alias, project_id FROM project_aliases";
        let aliases: Vec<(String, ProjectId)> = self.rows(all, [], |row| row.try_into())?;
        for (alias, id) in aliases {
            if disguised_alias(&alias) == wanted {
                return Ok(id);
            }
        }
        let id = ProjectId(self.insert("INSERT INTO projects (name) VALUES (?)", [FORGOTTEN])?);
        let add = "INSERT INTO project_aliases (alias, project_id) VALUES (?, ?)";
        self.run(add, (wanted, id))?;
        Ok(id)
    }

    /// Erases the names and paths of the forgotten projects that have nothing left in them.
    /// Returns whether there were any.
    pub fn erase_forgotten_names(&self) -> Result<bool> {
        let emptied = "
            SELECT p.id FROM projects p JOIN tombstones t ON t.project_id = p.id AND t.key IN (?, ?)
            WHERE p.id != 0 AND p.name != ?
              AND NOT EXISTS (SELECT 1 FROM entries WHERE project_id = p.id)
              AND NOT EXISTS (SELECT 1 FROM sessions s JOIN turns u ON u.session_id = s.id
                              JOIN actions a ON a.turn_id = u.id WHERE s.project_id = p.id)";
        let values = (
            serde_json::to_string(&TombstoneKey::Name)?,
            serde_json::to_string(&TombstoneKey::Project)?,
            FORGOTTEN,
        );
        let projects: Vec<ProjectId> = self.column(emptied, values)?;
        for project in &projects {
            self.erase_name(*project)?;
            self.erase_transcript_paths(*project)?;
        }
        Ok(!projects.is_empty())
    }

    fn erase_name(&self, project: ProjectId) -> Result<()> {
        let own = "SELECT alias FROM project_aliases WHERE project_id = ?";
        for alias in self.column::<String>(own, [project])? {
            let disguise = "UPDATE OR REPLACE project_aliases SET alias = ? WHERE alias = ?";
            self.run(disguise, (disguised_alias(&alias), &alias))?;
        }
        let name = "UPDATE projects SET name = ?, root = NULL, remote = NULL WHERE id = ?";
        self.run(name, (FORGOTTEN, project))?;
        let folders = "UPDATE sessions SET folder = NULL, git_dir = NULL WHERE project_id = ?";
        self.run(folders, [project])?;
        self.run("DELETE FROM clones WHERE project_id = ?", [project])?;
        let branches = "UPDATE turns SET facts = NULL WHERE facts IS NOT NULL
                        AND session_id IN (SELECT id FROM sessions WHERE project_id = ?)";
        self.run(branches, [project])
    }

    /// A transcript's path spells out its project's folder. Its length stays, so that it does not
    /// count as unread.
    fn erase_transcript_paths(&self, project: ProjectId) -> Result<()> {
        let of_sessions = "
            SELECT t.id, t.path FROM sessions s JOIN streams t
              ON t.key = s.key OR (t.key > s.key || '/' AND t.key < s.key || '0')
            WHERE s.project_id = ?";
        let mut streams: Vec<(i64, String)> =
            self.rows(of_sessions, [project], |row| row.try_into())?;
        let folders: BTreeSet<String> = streams
            .iter()
            .filter_map(|(_, path)| Some(Path::new(path).parent()?.to_str()?.to_string()))
            .filter(|folder| !folder.is_empty())
            .collect();
        // A file without dialogue has no session, and its path for a key.
        for folder in folders {
            let beside = "SELECT id, path FROM streams
                          WHERE path > ?1 AND path < ?1 || char(1114111) AND key = path";
            let start = format!("{folder}{}", std::path::MAIN_SEPARATOR);
            streams.extend(self.rows(beside, [start], |row| <(i64, String)>::try_from(row))?);
        }
        for (id, path) in streams {
            let disguise = "UPDATE OR REPLACE streams
                            SET key = iif(key = path, ?1, key), path = ?1, cursor = NULL
                            WHERE id = ?2";
            self.run(disguise, (disguised_path(&path), id))?;
        }
        Ok(())
    }
}
