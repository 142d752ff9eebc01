//! Projects and their names.

use anyhow::Result;
use rusqlite::Row;

use super::{Store, Tx};
use crate::domain::time::Millis;
use crate::domain::{FORGOTTEN, ProjectId};
use crate::project::{Project, alias, base_name};

#[derive(Clone, Debug)]
pub struct ProjectRow {
    pub id: ProjectId,
    pub project: Project,
}

pub struct ProjectSize {
    pub sessions: i64,
    pub messages: i64,
    pub memories: i64,
    pub last_at: Option<Millis>,
}

const PROJECTS: &str = "SELECT id, name, root, remote FROM projects WHERE id != 0";

fn project_row(row: &Row) -> rusqlite::Result<ProjectRow> {
    Ok(ProjectRow {
        id: row.get(0)?,
        project: Project {
            name: row.get(1)?,
            root: row.get(2)?,
            remote: row.get(3)?,
            ..Project::default()
        },
    })
}

impl Store {
    pub fn projects(&self) -> Result<Vec<ProjectRow>> {
        let named = format!("{PROJECTS} AND name != ? ORDER BY name, id");
        self.rows(&named, [FORGOTTEN], project_row)
    }

    pub fn project(&self, id: ProjectId) -> Result<Option<Project>> {
        let row = self.row(&format!("{PROJECTS} AND id = ?"), [id], project_row)?;
        Ok(row.map(|row| row.project))
    }

    pub fn project_size(&self, id: ProjectId) -> Result<ProjectSize> {
        let count = "SELECT count(*) FROM entries WHERE project_id = ? AND (kind = 'message') = ?";
        let last = "SELECT max(created_at) FROM entries WHERE project_id = ?";
        Ok(ProjectSize {
            sessions: self.number("SELECT count(*) FROM sessions WHERE project_id = ?", [id])?,
            messages: self.number(count, (id, true))?,
            memories: self.number(count, (id, false))?,
            last_at: self.value(last, [id])?,
        })
    }

    pub fn remotes_of(&self, id: ProjectId) -> Result<Vec<String>> {
        let mut remotes = Vec::new();
        for own in self.aliases_of(id)? {
            remotes.extend(own.name.strip_prefix(alias::REMOTE).map(String::from));
        }
        Ok(remotes)
    }

    /// When a person last named it, or 0.
    pub fn project_named_at(&self, id: ProjectId) -> Result<Millis> {
        self.number("SELECT named_at FROM projects WHERE id = ?", [id])
    }

    /// The projects with this name, or else with this remote or folder name. Two repositories may
    /// share a name.
    pub fn projects_named(&self, name: &str) -> Result<Vec<ProjectRow>> {
        let (exact, mut others): (Vec<_>, Vec<_>) = self
            .projects()?
            .into_iter()
            .partition(|row| row.project.name.to_lowercase() == name.to_lowercase());
        if !exact.is_empty() {
            return Ok(exact);
        }
        let mut aliases = self.aliases()?;
        // A remote that one project has left may be another's.
        if let Some(id) = self.aliased(&alias::remote(name))? {
            aliases.retain(|(owner, _)| *owner == id);
        }
        aliases.retain(|(_, alias)| {
            let value = alias.name.split_once(':');
            value.is_some_and(|(_, value)| value == name || base_name(value) == name)
        });
        others.retain(|row| aliases.iter().any(|(id, _)| *id == row.id));
        Ok(others)
    }
}

impl Tx<'_> {
    pub fn add_project(&self, name: &str) -> Result<ProjectId> {
        let add = "INSERT INTO projects (name) VALUES (?)";
        Ok(ProjectId(self.insert(add, [name])?))
    }

    pub fn rename_project(&self, id: ProjectId, name: &str, at: Millis) -> Result<()> {
        let rename = "UPDATE projects SET name = ?, named_at = ? WHERE id = ?";
        self.run(rename, (name, at, id))
    }

    /// Two machines may have one project under different names. Both settle on the same one: the
    /// last that a person chose, if any.
    pub fn reconcile_project_name(
        &self,
        id: ProjectId,
        other: &Project,
        named_at: Millis,
    ) -> Result<()> {
        let Some(own) = self.project(id)? else {
            return Ok(());
        };
        // What was merged into it does not name it.
        if named_at == 0 && alias::key(&own.key()) != alias::key(&other.key()) {
            return Ok(());
        }
        let remote_name = other.remote.as_deref().map(base_name);
        let rank = |name: &str, at: Millis| {
            let is_remotes = remote_name == Some(&name.to_lowercase());
            (std::cmp::Reverse(at), !is_remotes, name.to_string())
        };
        if rank(&other.name, named_at) < rank(&own.name, self.project_named_at(id)?) {
            self.rename_project(id, &other.name, named_at)?;
        }
        Ok(())
    }
}
