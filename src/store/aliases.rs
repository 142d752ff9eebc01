//! The remotes, paths and names by which projects are recognised.

use anyhow::Result;
use rusqlite::Row;
use serde::{Deserialize, Serialize};

use super::forgotten_projects::disguised_alias;
use super::{Store, Tx};
use crate::domain::time::Millis;
use crate::domain::{ProjectId, is_default};
use crate::project::{Project, alias};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Alias {
    pub name: String,
    /// When a person made it mean its project.
    #[serde(skip_serializing_if = "is_default")]
    pub chosen_at: Millis,
    /// What comes under this name from before then was forgotten.
    #[serde(skip_serializing_if = "is_default")]
    pub forgotten_at: Millis,
}

const ALIASES: &str = "SELECT project_id, alias, chosen_at, forgotten_at FROM project_aliases";

fn alias_row(row: &Row) -> rusqlite::Result<(ProjectId, Alias)> {
    let (project, name, chosen_at, forgotten_at) = row.try_into()?;
    let alias = Alias {
        name,
        chosen_at,
        forgotten_at,
    };
    Ok((project, alias))
}

impl Store {
    pub fn aliases(&self) -> Result<Vec<(ProjectId, Alias)>> {
        self.rows(&format!("{ALIASES} ORDER BY alias"), [], alias_row)
    }

    pub fn aliases_of(&self, project: ProjectId) -> Result<Vec<Alias>> {
        let own = format!("{ALIASES} WHERE project_id = ? ORDER BY alias");
        self.rows(&own, [project], |row| Ok(alias_row(row)?.1))
    }

    /// The alias with this spelling, or else with another.
    pub fn alias(&self, name: &str) -> Result<Option<(ProjectId, Alias)>> {
        let by_name = format!("{ALIASES} WHERE alias = ?");
        for spelling in [name, &disguised_alias(name)] {
            if let Some(exact) = self.row(&by_name, [spelling], alias_row)? {
                return Ok(Some(exact));
            }
        }
        let key = alias::key(name);
        let mut all = self.aliases()?.into_iter();
        Ok(all.find(|(_, known)| alias::key(&known.name) == key))
    }

    pub fn aliased(&self, name: &str) -> Result<Option<ProjectId>> {
        Ok(self.alias(name)?.map(|(project, _)| project))
    }

    /// When all under this project's key was forgotten, if it has been joined with another since.
    pub fn forgotten_under(&self, project: &Project) -> Result<Option<Millis>> {
        let at = self.alias(&project.key())?.map(|(_, own)| own.forgotten_at);
        Ok(at.filter(|at| *at > 0))
    }
}

impl Tx<'_> {
    /// Does nothing if the name is taken.
    pub fn add_alias(&self, id: ProjectId, name: &str) -> Result<()> {
        let add = "INSERT OR IGNORE INTO project_aliases (alias, project_id) VALUES (?, ?)";
        self.run(add, (name, id))
    }

    /// Takes the name from any project that has it.
    pub fn take_alias(&self, id: ProjectId, name: &str) -> Result<()> {
        let take = "INSERT INTO project_aliases (alias, project_id) VALUES (?1, ?2) ON CONFLICT
                    DO UPDATE SET project_id = ?2, chosen_at = 0 WHERE project_id != ?2";
        self.run(take, (name, id))
    }

    pub fn choose_alias(&self, id: ProjectId, name: &str, at: Millis) -> Result<()> {
        self.take_alias(id, name)?;
        let choose = "UPDATE project_aliases SET chosen_at = ? WHERE alias = ?";
        self.run(choose, (at, name))
    }

    /// Joins another machine's alias with ours. The later choice wins, and one that takes a
    /// project's own key was a merge.
    pub fn join_alias(&self, id: ProjectId, theirs: &Alias) -> Result<()> {
        match self.alias(&theirs.name)? {
            Some((_, ours)) if ours.chosen_at >= theirs.chosen_at => {}
            Some((owner, ours)) => {
                if owner != id
                    && self
                        .project(owner)?
                        .is_some_and(|own| own.key() == ours.name)
                {
                    self.merge_projects(owner, id)?;
                }
                self.choose_alias(id, &theirs.name, theirs.chosen_at)?;
            }
            None => self.choose_alias(id, &theirs.name, theirs.chosen_at)?,
        }
        let forget = "UPDATE project_aliases SET forgotten_at = ?1
                      WHERE alias = ?2 AND forgotten_at < ?1";
        self.run(forget, (theirs.forgotten_at, &theirs.name))
    }
}
