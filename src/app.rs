//! What every command works with.

use std::path::PathBuf;

use anyhow::Result;

use crate::config::Config;
use crate::domain::Id;
use crate::log::Log;
use crate::paths::{self, Paths};
use crate::project::Project;
use crate::store::{JobKind, Store};

pub struct App {
    pub paths: Paths,
    pub config: Config,
    pub store: Store,
}

impl App {
    pub fn log(&self) -> Log {
        Log::new(&self.paths)
    }

    pub fn model_dir(&self) -> PathBuf {
        match self.config.embedding.dir.as_str() {
            "" => self.paths.cache.join("all-MiniLM-L6-v2"),
            dir => paths::expand_home(dir),
        }
    }

    /// The kinds of job that the configuration has a use for. The others wait.
    pub fn wanted_jobs(&self) -> Vec<JobKind> {
        let optional = [
            (JobKind::Embed, self.config.embedding.enabled),
            (JobKind::Summarise, !self.config.summary.model.is_empty()),
        ];
        optional
            .into_iter()
            .filter_map(|(kind, wanted)| wanted.then_some(kind))
            .chain([JobKind::CatchUp])
            .collect()
    }

    /// The stored project of the working directory.
    pub fn current_project(&self) -> Result<Option<Id>> {
        working_dir().map_or(Ok(None), |folder| {
            self.store.project_around(&Project::of(&folder))
        })
    }
}

/// `None` if it has been deleted.
pub fn working_dir() -> Option<String> {
    Some(std::env::current_dir().ok()?.to_string_lossy().into_owned())
}
