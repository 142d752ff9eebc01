//! Projects and their aliases.

use std::path::Path;

use anyhow::Result;
use rusqlite::Row;

use super::{Store, Tx};
use crate::domain::Id;
use crate::project::{Project, base_name};

/// The project of global notes.
pub const GLOBAL: Id = 0;

#[derive(Clone, Debug)]
pub struct ProjectRow {
    pub id: Id,
    pub project: Project,
}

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
        self.rows(
            "SELECT id, name, root, remote FROM projects WHERE id != 0 ORDER BY name, id",
            [],
            project_row,
        )
    }

    pub fn project_name(&self, id: Id) -> Result<Option<String>> {
        self.value("SELECT name FROM projects WHERE id = ? AND id != 0", [id])
    }

    fn aliased(&self, alias: &str) -> Result<Option<Id>> {
        self.value(
            "SELECT project_id FROM project_aliases WHERE alias = ?",
            [alias],
        )
    }

    pub fn find_project(&self, project: &Project) -> Result<Option<Id>> {
        project
            .aliases()
            .iter()
            .find_map(|alias| self.aliased(alias).transpose())
            .transpose()
    }

    /// The project that someone in this folder means. Outside git, that is the nearest known one above.
    pub fn project_around(&self, project: &Project) -> Result<Option<Id>> {
        let found = self.find_project(project)?;
        let Some(root) = project
            .root
            .as_deref()
            .map(Path::new)
            .filter(|root| found.is_none() && !root.join(".git").exists())
        else {
            return Ok(found);
        };
        let home = crate::paths::home();
        let mut above = root
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.parent().is_some() && Some(*folder) != home.as_deref());
        above
            .find_map(|folder| {
                self.aliased(&format!("path:{}", folder.display()))
                    .transpose()
            })
            .transpose()
    }

    /// The projects with this name, remote or folder name. Two repositories may share a name.
    pub fn projects_named(&self, name: &str) -> Result<Vec<ProjectRow>> {
        let aliases: Vec<(String, Id)> =
            self.rows("SELECT alias, project_id FROM project_aliases", [], |row| {
                row.try_into()
            })?;
        let is_named = |alias: &str| {
            alias
                .split_once(':')
                .is_some_and(|(_, alias)| alias == name || base_name(alias) == name)
        };
        let (exact, others): (Vec<_>, Vec<_>) = self
            .projects()?
            .into_iter()
            .partition(|row| row.project.name.to_lowercase() == name.to_lowercase());
        let by_alias = others.into_iter().filter(|row| {
            aliases
                .iter()
                .any(|(alias, id)| *id == row.id && is_named(alias))
        });
        Ok(if exact.is_empty() {
            by_alias.collect()
        } else {
            exact
        })
    }
}

impl Tx<'_> {
    pub fn ensure_project(&self, project: &Project) -> Result<Id> {
        // An import may have brought the project by name alone, before its folder was first seen.
        let by_name = "SELECT max(id) FROM projects WHERE name = ? AND id != 0 HAVING count(*) = 1 AND max(coalesce(root, remote)) IS NULL";
        let id = match self
            .find_project(project)?
            .map_or_else(|| self.value(by_name, [&project.name]), |id| Ok(Some(id)))?
        {
            Some(id) => id,
            None => self.insert("INSERT INTO projects (name) VALUES (?)", [&project.name])?,
        };
        for alias in project.aliases() {
            if self.run(
                "INSERT INTO project_aliases VALUES (?, ?) ON CONFLICT DO NOTHING",
                (alias, id),
            )? > 0
            {
                let learn = "UPDATE projects SET root = coalesce(root, ?), remote = coalesce(?, remote) WHERE id = ?";
                self.run(learn, (&project.root, &project.remote, id))?;
            }
        }
        Ok(id)
    }

    /// Makes another tool's name for a project mean this one from now on.
    pub fn alias_project(&self, id: Id, other: &Project) -> Result<()> {
        let add = |alias| {
            self.run(
                "INSERT INTO project_aliases VALUES (?, ?) ON CONFLICT DO NOTHING",
                (alias, id),
            )
            .map(drop)
        };
        other.aliases().into_iter().try_for_each(add)
    }

    /// Two machines may have cloned one remote under different names. Both settle on the same one.
    pub fn reconcile_project_name(&self, id: Id, other: &Project) -> Result<()> {
        let own: String = self.project_name(id)?.unwrap_or_default();
        let rank = |name: &str| {
            (
                other.remote.as_deref().map(base_name) != Some(&name.to_lowercase()),
                name.to_string(),
            )
        };
        if rank(&other.name) < rank(&own) {
            self.run(
                "UPDATE projects SET name = ? WHERE id = ?",
                (&other.name, id),
            )?;
        }
        Ok(())
    }
}
