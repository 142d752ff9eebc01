//! Decides which stored project a folder or a record means. docs/projects.md has the rules.

use std::path::Path;

use anyhow::Result;
use rusqlite::Row;

use super::{Store, Tx};
use crate::domain::{FORGOTTEN, ProjectId, time};
use crate::project::{OnDisk, Project, alias, base_name};

/// A git directory, as it was last seen.
#[derive(Clone, Debug, PartialEq)]
pub struct CloneRow {
    pub git_dir: String,
    pub project: ProjectId,
    pub root: String,
    pub remote: Option<String>,
}

impl CloneRow {
    pub fn exists(&self) -> bool {
        Project::of(&self.root).git_dir.as_ref() == Some(&self.git_dir)
    }
}

const CLONES: &str = "SELECT git_dir, project_id, root, remote FROM clones";

fn clone_row(row: &Row) -> rusqlite::Result<CloneRow> {
    let (git_dir, project, root, remote) = row.try_into()?;
    Ok(CloneRow {
        git_dir,
        project,
        root,
        remote,
    })
}

impl Store {
    pub fn clone_with(&self, git_dir: Option<&str>) -> Result<Option<CloneRow>> {
        self.row(&format!("{CLONES} WHERE git_dir = ?"), [git_dir], clone_row)
    }

    fn clones_of(&self, project: ProjectId) -> Result<Vec<CloneRow>> {
        let own = format!("{CLONES} WHERE project_id = ?");
        self.rows(&own, [project], clone_row)
    }

    pub fn find_project(&self, project: &Project) -> Result<Option<ProjectId>> {
        let clone = self.clone_with(project.git_dir.as_deref())?;
        if let Some(clone) = &clone
            && clone.remote == project.remote
        {
            return Ok(Some(clone.project));
        }
        if let Some(id) = self.project_by_remote(project)? {
            return Ok(Some(id));
        }
        if let Some(clone) = clone {
            return Ok(Some(clone.project));
        }
        match &project.root {
            Some(root) => self.project_by_path(root, project),
            None => self.aliased(&project.key()),
        }
    }

    fn project_by_remote(&self, project: &Project) -> Result<Option<ProjectId>> {
        let remotes = project.remote.iter().chain(&project.written_remote);
        let mut names: Vec<String> = remotes.map(|remote| alias::remote(remote)).collect();
        // A record may be from before the remote changed. A clone that is on disk is not.
        if project.on_disk == OnDisk::Nothing {
            names.extend(project.remote.as_deref().map(alias::former));
        }
        for name in names {
            if let Some(id) = self.aliased(&name)? {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// A path counts only while nothing shows that another repository has taken it.
    fn project_by_path(&self, root: &str, project: &Project) -> Result<Option<ProjectId>> {
        let Some((id, path)) = self.alias(&alias::path(root))? else {
            return Ok(None);
        };
        let had_remote = self.project(id)?.is_some_and(|own| own.remote.is_some())
            || self.has_forgotten_remote(id)?;
        let clones = self.clones_of(id)?;
        let had_clone = clones.iter().any(|clone| clone.root == root);
        // Windows and WSL give one git directory different identities.
        let is_elsewhere = !clones.is_empty() && path.name == alias::path(root);
        let is_another = match project.on_disk {
            _ if had_remote && project.remote.is_some() => true,
            OnDisk::Nothing => false,
            OnDisk::Folder => had_clone,
            OnDisk::Repository => {
                had_clone || (path.chosen_at == 0 && (had_remote || is_elsewhere))
            }
        };
        Ok((!is_another).then_some(id))
    }

    /// The project that someone in this folder means. Outside git, that may be the one repository
    /// in which sessions that began here have worked, or else the nearest known project above.
    pub fn project_around(&self, project: &Project) -> Result<Option<ProjectId>> {
        if let Some(id) = self.find_project(project)? {
            return Ok(Some(id));
        }
        let Some(root) = &project.root else {
            return Ok(None);
        };
        if project.on_disk == OnDisk::Repository || self.alias(&alias::path(root))?.is_some() {
            return Ok(None);
        }
        let begun_here = "SELECT DISTINCT project_id FROM sessions WHERE folder = ?";
        if let [only] = self.column(begun_here, [&project.checkout])?[..] {
            return Ok(Some(only));
        }
        let home = crate::paths::home();
        for folder in Path::new(root).ancestors().skip(1) {
            if folder.parent().is_none() || Some(folder) == home.as_deref() {
                break;
            }
            let folder = folder.to_string_lossy();
            if let Some(id) = self.project_by_path(&folder, project)? {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// An import may have brought a project by name alone, before its folder was first seen.
    fn project_known_by_name_alone(&self, name: &str) -> Result<Option<ProjectId>> {
        let by_name = "SELECT max(id) FROM projects WHERE name = ? AND id != 0
                       HAVING count(*) = 1 AND max(coalesce(root, remote)) IS NULL";
        self.value(by_name, [name])
    }

    /// Repositories that were at one path need different names.
    fn name_for(&self, project: &Project) -> Result<String> {
        let at_same_path = "SELECT 1 FROM projects WHERE root = ?";
        if !self.holds(at_same_path, [&project.root])? {
            return Ok(project.name.clone());
        }
        let stem = project.remote.as_deref().map_or(&*project.name, base_name);
        let mut name = stem.to_string();
        let mut number = 1;
        while self.holds("SELECT 1 FROM projects WHERE name = ?", [&name])? {
            number += 1;
            name = format!("{stem}-{number}");
        }
        Ok(name)
    }
}

impl Tx<'_> {
    pub fn ensure_project(&self, project: &Project) -> Result<ProjectId> {
        let id = if let Some(clone) = self.clone_with(project.git_dir.as_deref())?
            && clone.remote != project.remote
        {
            self.change_remote(clone.project, Some(&clone), project)?
        } else if let Some(id) = self.find_project(project)? {
            id
        } else if let Some(id) = self.project_known_by_name_alone(&project.name)? {
            id
        } else {
            self.add_project(&self.name_for(project)?)?
        };
        self.learn(id, project)?;
        Ok(id)
    }

    /// Makes the remote, folders and git directory that were seen mean this project.
    pub fn learn(&self, id: ProjectId, seen: &Project) -> Result<()> {
        let is_on_disk = seen.on_disk != OnDisk::Nothing;
        let is_former = match &seen.remote {
            Some(remote) if !is_on_disk => self.aliased(&alias::former(remote))? == Some(id),
            _ => false,
        };
        if !is_former {
            self.add_alias(id, &seen.key())?;
        }
        let fill = "UPDATE projects SET root = coalesce(root, ?1), remote = coalesce(remote, ?2)
                    WHERE id = ?3
                      AND (root IS NULL AND ?1 NOTNULL OR remote IS NULL AND ?2 NOTNULL)";
        self.run(fill, (&seen.root, &seen.remote, id))?;
        let name_again = "UPDATE projects SET name = ? WHERE id = ? AND name = ?";
        self.run(name_again, (&seen.name, id, FORGOTTEN))?;
        let Some(root) = &seen.root else {
            return Ok(());
        };
        if !is_on_disk {
            return self.add_alias(id, &alias::path(root));
        }
        self.take_path(id, root)?;
        if let (Some(checkout), Some(git_dir)) = (&seen.checkout, &seen.git_dir) {
            // A worktree's transcripts may be read after it has been removed.
            if self.alias(&alias::path(checkout))?.is_none() {
                self.add_alias(id, &alias::path(checkout))?;
            }
            let clone = CloneRow {
                git_dir: git_dir.clone(),
                project: id,
                root: root.clone(),
                remote: seen.remote.clone(),
            };
            self.save_clone(&clone)?;
        }
        Ok(())
    }

    fn take_path(&self, id: ProjectId, path: &str) -> Result<()> {
        let name = alias::path(path);
        if let Some(owner) = self.aliased(&name)?
            && owner != id
            && self.project(owner)?.is_some_and(|own| own.key() == name)
        {
            // The path was all that identified it, in exports too.
            let past = format!("{path} (until {})", time::iso(time::now()));
            self.run("UPDATE projects SET root = ? WHERE id = ?", (&past, owner))?;
            self.add_alias(owner, &alias::path(&past))?;
        }
        self.take_alias(id, &name)
    }

    fn save_clone(&self, clone: &CloneRow) -> Result<()> {
        let known = self.clone_with(Some(&clone.git_dir))?;
        if known.as_ref() == Some(clone) {
            return Ok(());
        }
        if let Some(known) = known {
            self.move_root(clone.project, &known.root, &clone.root)?;
        }
        let values = (&clone.git_dir, clone.project, &clone.root, &clone.remote);
        self.run("REPLACE INTO clones VALUES (?, ?, ?, ?)", values)
    }

    /// The old path still finds the project's transcripts and exports, but not a new folder there.
    pub fn move_root(&self, id: ProjectId, from: &str, to: &str) -> Result<()> {
        if from == to {
            return Ok(());
        }
        let vacated = "REPLACE INTO clones VALUES ('moved from ' || ?1, ?2, ?1, NULL)";
        self.run(vacated, (from, id))?;
        let follow = "UPDATE projects SET root = ? WHERE id = ? AND root = ?";
        self.run(follow, (to, id, from))
    }

    /// One of a project's clones has the remote of `now`. Returns its project from here on.
    pub fn change_remote(
        &self,
        id: ProjectId,
        clone: Option<&CloneRow>,
        now: &Project,
    ) -> Result<ProjectId> {
        let existing = self.project_by_remote(now)?;
        if existing == Some(id) {
            return Ok(id);
        }
        let old_remote = match clone {
            Some(clone) => clone.remote.clone(),
            None => self.project(id)?.and_then(|project| project.remote),
        };
        let mut others = self.clones_of(id)?;
        others.retain(|other| Some(other) != clone && other.remote.is_some() && other.exists());
        if let Some(clone) = clone
            && old_remote.is_some()
            && others.iter().any(|other| other.remote == old_remote)
        {
            let parted = match existing {
                Some(existing) => existing,
                None => self.add_project(&self.name_for(now)?)?,
            };
            self.move_sessions(&self.sessions_in_clone(clone)?, id, parted)?;
            if let Some(old) = &old_remote {
                self.take_alias(parted, &alias::former(old))?;
            }
            let stay = "UPDATE projects SET root = ? WHERE id = ? AND root = ?";
            self.run(stay, (&others[0].root, id, &clone.root))?;
            return Ok(parted);
        }

        if let Some(old) = &old_remote {
            let leave = "UPDATE OR REPLACE project_aliases SET alias = ?, chosen_at = 0
                         WHERE alias = ? AND project_id = ?";
            self.run(leave, (alias::former(old), alias::remote(old), id))?;
        }
        let follow = "UPDATE projects SET remote = ? WHERE id = ? AND remote IS ?";
        self.run(follow, (&now.remote, id, &old_remote))?;
        if let Some(existing) = existing {
            self.merge_projects(id, existing)?;
            return Ok(existing);
        }
        self.add_alias(id, &now.key())?;
        Ok(id)
    }

    /// Gives one of a project's remotes, and the clones that have it, to another project.
    pub fn hand_over_remote(&self, remote: &str, from: ProjectId, to: ProjectId) -> Result<()> {
        self.choose_alias(to, &alias::remote(remote), time::now())?;
        let clones = "UPDATE clones SET project_id = ? WHERE project_id = ? AND remote = ?";
        self.run(clones, (to, from, remote))?;
        let gain = "UPDATE projects SET remote = coalesce(remote, ?) WHERE id = ?";
        self.run(gain, (remote, to))?;
        let aliases = self.aliases_of(from)?;
        let mut remotes = aliases
            .iter()
            .map(|own| own.name.strip_prefix(alias::REMOTE));
        let left = remotes.find_map(|remote| remote);
        let lose = "UPDATE projects SET remote = ? WHERE id = ? AND remote = ?";
        self.run(lose, (left, from, remote))
    }
}
