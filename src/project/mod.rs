//! Which project a folder belongs to. It reads the repository's files itself, since a hook cannot
//! afford to run git.

mod git_config;
mod path;
mod remote;
mod repository;
pub mod shell;

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{platform, redact::redact};
pub use path::{base_name, path_key, relative};
use path::{outside_worktree, without_trailing_slash};
pub use remote::{normalise_remote, remote_key};
use repository::Repository;

/// What is at a project's folder now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum OnDisk {
    /// It is gone, or the project is known from a record.
    #[default]
    Nothing,
    Folder,
    Repository,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Project {
    pub name: String,
    /// The main checkout, or the folder itself outside git.
    pub root: Option<String>,
    /// `host/owner/repository`, without scheme or credentials.
    pub remote: Option<String>,
    /// The remote before `insteadOf` is applied, which is how format 1 stored it.
    pub written_remote: Option<String>,
    /// The checkout that the folder is in. File names are relative to it.
    pub checkout: Option<String>,
    /// Identifies the git directory: a move keeps it, and another at the same path has another.
    pub git_dir: Option<String>,
    pub on_disk: OnDisk,
}

impl Project {
    pub fn of(folder: &str) -> Self {
        let written = without_trailing_slash(folder);
        let Some(repository) = Repository::around(Path::new(written)) else {
            let root = Path::new(outside_worktree(written));
            let real = platform::real_path(root);
            let mut project = Self::at(real.as_deref().unwrap_or(root), Path::new(written));
            if real.is_some() {
                project.on_disk = OnDisk::Folder;
            }
            return project;
        };
        let config = git_config::read(&repository.git_dir);
        let url = config.remote_url();
        Self {
            remote: url.and_then(|url| normalise_remote(&config.rewrite(url))),
            written_remote: url.and_then(normalise_remote),
            git_dir: platform::folder_identity(&repository.git_dir),
            on_disk: OnDisk::Repository,
            ..Self::at(&repository.root, &repository.checkout)
        }
    }

    fn at(root: &Path, checkout: &Path) -> Self {
        let root = root.to_string_lossy();
        Self {
            root: Some(redact(&root)),
            checkout: Some(redact(&checkout.to_string_lossy())),
            ..Self::named(base_name(&root).trim_end_matches(".git"))
        }
    }

    /// A project that is known only by name, as in another tool's database.
    pub fn named(name: &str) -> Self {
        Self {
            name: redact(name),
            ..Self::default()
        }
    }

    /// Takes the remote that a transcript recorded, which outranks what is in its folder by now.
    pub fn with_recorded_remote(self, recorded: Option<&str>) -> Self {
        let Some(recorded) = recorded else {
            return self;
        };
        let mut own = self.remote.iter().chain(&self.written_remote);
        if own.any(|own| remote_key(own) == remote_key(recorded)) {
            return self;
        }
        Self {
            remote: Some(recorded.into()),
            written_remote: None,
            git_dir: None,
            on_disk: OnDisk::Nothing,
            ..self
        }
    }

    /// The repository that was in this folder `earlier`, if another has taken its place.
    pub fn or_earlier(self, earlier: Option<&Self>) -> Self {
        match earlier {
            Some(earlier) if earlier.root == self.root && earlier.git_dir != self.git_dir => {
                earlier.clone()
            }
            _ => self,
        }
    }

    /// Its remote, or else its folder or name: what tells it from its namesakes.
    pub fn address(&self) -> &str {
        let place = self.remote.as_ref().or(self.root.as_ref());
        place.unwrap_or(&self.name)
    }

    /// The strongest of the names by which a store recognises it.
    pub fn key(&self) -> String {
        match (&self.remote, &self.root) {
            (Some(remote), _) => alias::remote(remote),
            (None, Some(root)) => alias::path(root),
            (None, None) => alias::name(&self.name),
        }
    }
}

/// The names by which a store recognises projects. They are stored and exported.
pub mod alias {
    pub const REMOTE: &str = "remote:";
    /// A remote that the project has left. A new clone of it is another project.
    pub const FORMER: &str = "former:";
    pub const PATH: &str = "path:";

    pub fn remote(remote: &str) -> String {
        format!("{REMOTE}{remote}")
    }

    pub fn former(remote: &str) -> String {
        format!("{FORMER}{remote}")
    }

    pub fn path(path: &str) -> String {
        format!("{PATH}{path}")
    }

    pub fn name(name: &str) -> String {
        format!("name:{name}")
    }

    /// What all spellings of an alias have in common.
    pub fn key(alias: &str) -> String {
        if let Some(folder) = alias.strip_prefix(PATH) {
            path(&super::path_key(folder))
        } else if let Some(address) = alias.strip_prefix(REMOTE) {
            remote(&super::remote_key(address))
        } else {
            alias.into()
        }
    }
}

/// The branch that is checked out in a folder, if it is in a repository and on a branch.
pub fn branch_in(folder: &str) -> Option<String> {
    let repository = Repository::around(Path::new(without_trailing_slash(folder)))?;
    repository.branch().as_deref().map(redact)
}
