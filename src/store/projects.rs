//! Projects and their aliases.

use std::path::Path;

use anyhow::Result;
use rusqlite::Row;

use super::forgotten_projects::disguised_alias;
use super::{Store, Tx};
use crate::domain::{FORGOTTEN, ProjectId};
use crate::project::{Project, base_name};

#[derive(Clone, Debug)]
pub struct ProjectRow {
    pub id: ProjectId,
    pub project: Project,
}

const PROJECTS: &str = "SELECT id, name, root, remote FROM projects WHERE id != 0";

fn project_row(row: &Row) -> rusqlite::Result<ProjectRow> {
    Ok(ProjectRow {
        id: row.get(0)?,
        project: Project {
            name: row.get(1)?,
            root: row.get(2)?,
            remote: row.get(3)?,
            checkout: None,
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

    fn aliased(&self, alias: &str) -> Result<Option<ProjectId>> {
        let by_alias = "SELECT project_id FROM project_aliases WHERE alias IN (?, ?)";
        self.value(by_alias, (alias, disguised_alias(alias)))
    }

    pub fn find_project(&self, project: &Project) -> Result<Option<ProjectId>> {
        for alias in project.aliases() {
            if let Some(id) = self.aliased(&alias)? {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// The project that someone in this folder means. Outside git, that is the nearest known one
    /// above.
    pub fn project_around(&self, project: &Project) -> Result<Option<ProjectId>> {
        if let Some(id) = self.find_project(project)? {
            return Ok(Some(id));
        }
        let Some(root) = project.root.as_deref().map(Path::new) else {
            return Ok(None);
        };
        if root.join(".git").exists() {
            return Ok(None);
        }
        let home = crate::paths::home();
        for folder in root.ancestors().skip(1) {
            if folder.parent().is_none() || Some(folder) == home.as_deref() {
                break;
            }
            if let Some(id) = self.aliased(&format!("path:{}", folder.display()))? {
                return Ok(Some(id));
            }
        }
        Ok(None)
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
        let all = "SELECT alias, project_id FROM project_aliases";
        let mut aliases: Vec<(String, ProjectId)> = self.rows(all, [], |row| row.try_into())?;
        aliases.retain(|(alias, _)| {
            alias
                .split_once(':')
                .is_some_and(|(_, alias)| alias == name || base_name(alias) == name)
        });
        others.retain(|row| aliases.iter().any(|(_, id)| *id == row.id));
        Ok(others)
    }

    /// An import may have brought a project by name alone, before its folder was first seen.
    fn project_known_by_name_alone(&self, name: &str) -> Result<Option<ProjectId>> {
        let by_name = "SELECT max(id) FROM projects WHERE name = ? AND id != 0
                       HAVING count(*) = 1 AND max(coalesce(root, remote)) IS NULL";
        self.value(by_name, [name])
    }
}

impl Tx<'_> {
    pub fn ensure_project(&self, project: &Project) -> Result<ProjectId> {
        let id = if let Some(id) = self.find_project(project)? {
            id
        } else if let Some(id) = self.project_known_by_name_alone(&project.name)? {
            id
        } else {
            ProjectId(self.insert("INSERT INTO projects (name) VALUES (?)", [&project.name])?)
        };
        if self.alias_project(id, project)? {
            let learn = "UPDATE projects SET root = coalesce(root, ?), remote = coalesce(?, remote)
                         WHERE id = ?";
            self.run(learn, (&project.root, &project.remote, id))?;
            let name_again = "UPDATE projects SET name = ? WHERE id = ? AND name = ?";
            self.run(name_again, (&project.name, id, FORGOTTEN))?;
        }
        Ok(id)
    }

    /// Makes the other's names mean this project from now on. Returns whether any is new.
    pub fn alias_project(&self, id: ProjectId, other: &Project) -> Result<bool> {
        let mut is_new = false;
        for alias in other.aliases() {
            let add = "INSERT INTO project_aliases VALUES (?, ?) ON CONFLICT DO NOTHING";
            is_new |= self.changes(add, (alias, id))?;
        }
        Ok(is_new)
    }

    /// Two machines may have cloned one remote under different names. Both settle on the same one.
    pub fn reconcile_project_name(&self, id: ProjectId, other: &Project) -> Result<()> {
        let Some(own) = self.project(id)? else {
            return Ok(());
        };
        let remote_name = other.remote.as_deref().map(base_name);
        let rank = |name: &str| (remote_name != Some(&name.to_lowercase()), name.to_string());
        if rank(&other.name) < rank(&own.name) {
            self.run(
                "UPDATE projects SET name = ? WHERE id = ?",
                (&other.name, id),
            )?;
        }
        Ok(())
    }
}
