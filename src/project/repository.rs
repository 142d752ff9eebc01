//! Finds the repository around a folder: git's, with its worktrees and submodules, or Jujutsu's.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{paths, platform};

pub struct Repository {
    /// The top of the worktree, workspace or submodule that the folder is in.
    pub checkout: PathBuf,
    /// The main checkout.
    pub root: PathBuf,
    /// The git directory that all checkouts share.
    pub git_dir: PathBuf,
}

impl Repository {
    pub fn around(folder: &Path) -> Option<Self> {
        if !folder.is_absolute() {
            return None;
        }
        let home = paths::home();
        // A home folder under version control holds dot-files, not every project below it.
        let mut found = folder
            .ancestors()
            .filter(|top| *top == folder || Some(*top) != home.as_deref())
            .filter_map(|top| Self::git(top).or_else(|| Self::jujutsu(top)));
        let mut repository = found.next()?;
        while repository.may_be_submodule()
            && let Some(parent) = found.next()
            && repository.git_dir.starts_with(parent.outermost_git_dir())
        {
            repository.root = parent.root;
            repository.git_dir = parent.git_dir;
        }
        Some(repository)
    }

    fn git(top: &Path) -> Option<Self> {
        let own = own_git_dir(top)?;
        let git_dir = platform::real_path(&linked(&own, "commondir").unwrap_or(own))?;
        Some(Self {
            checkout: top.into(),
            // A bare repository has no checkout around its git directory, which then stands in.
            root: checkout_around(&git_dir).unwrap_or(&git_dir).into(),
            git_dir,
        })
    }

    /// In a second workspace, `.jj/repo` is a file that names the first one's.
    fn jujutsu(top: &Path) -> Option<Self> {
        let own = top.join(".jj");
        let repo = platform::real_path(&linked(&own, "repo").unwrap_or(own.join("repo")))?;
        let target = linked(&repo.join("store"), "git_target");
        let git_dir = platform::real_path(target.as_ref().unwrap_or(&repo))?;
        let first_workspace = repo.parent()?.parent()?;
        Some(Self {
            checkout: top.into(),
            root: checkout_around(&git_dir).unwrap_or(first_workspace).into(),
            git_dir,
        })
    }

    /// Git keeps a submodule's directory in `modules`, within its parent's.
    fn may_be_submodule(&self) -> bool {
        self.root == self.git_dir && self.git_dir.iter().any(|part| part == "modules")
    }

    fn outermost_git_dir(&self) -> &Path {
        let mut around = self.git_dir.ancestors();
        around
            .find(|folder| folder.ends_with(".git"))
            .unwrap_or(&self.git_dir)
    }

    pub fn branch(&self) -> Option<String> {
        let head = fs::read_to_string(own_git_dir(&self.checkout)?.join("HEAD")).ok()?;
        Some(head.trim().strip_prefix("ref: refs/heads/")?.into())
    }
}

/// The path that a file in `folder` holds.
fn linked(folder: &Path, file: &str) -> Option<PathBuf> {
    Some(folder.join(fs::read_to_string(folder.join(file)).ok()?.trim()))
}

fn checkout_around(git_dir: &Path) -> Option<&Path> {
    if git_dir.ends_with(".git") || git_dir.ends_with(".bare") {
        git_dir.parent()
    } else {
        None
    }
}

/// A worktree's `.git` is a file that names its folder in the repository's.
fn own_git_dir(top: &Path) -> Option<PathBuf> {
    let dot_git = top.join(".git");
    if fs::metadata(&dot_git).ok()?.is_dir() {
        return Some(dot_git);
    }
    let link = fs::read_to_string(&dot_git).ok()?;
    Some(top.join(link.strip_prefix("gitdir:")?.trim()))
}
