//! What every use case works with.

use anyhow::Result;

use crate::config::{Config, EmbeddingModel, Mode};
use crate::domain::ProjectId;
use crate::log::Log;
use crate::model::{self, LocalModel, Model};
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

    pub fn chosen_model(&self) -> &'static Model {
        match self.config.embedding.model {
            EmbeddingModel::English => &model::ENGLISH,
            EmbeddingModel::Multilingual => &model::MULTILINGUAL,
        }
    }

    /// The embedding model, and where it is or will be.
    pub fn embedding_model(&self) -> LocalModel {
        let model = self.chosen_model();
        match self.config.embedding.dir.as_str() {
            "" => LocalModel {
                model,
                dir: self.paths.cache.join(model.folder),
            },
            dir => LocalModel::in_chosen(model, paths::expand_home(dir)),
        }
    }

    /// The kinds of job that the configuration has a use for. The others wait.
    pub fn wanted_jobs(&self) -> Vec<JobKind> {
        let mut kinds = vec![JobKind::CatchUp];
        if self.config.capture.mode == Mode::Always && self.config.capture.messages {
            kinds.push(JobKind::Reread);
        }
        if self.config.capture.mode != Mode::Off {
            kinds.push(JobKind::Rederive);
        }
        if self.config.embedding.enabled {
            kinds.push(JobKind::Embed);
        }
        if !self.config.summary.model.is_empty() {
            kinds.push(JobKind::Summarise);
        }
        if self.config.distills_at_session_end() {
            kinds.push(JobKind::Distill);
        }
        if self.config.syncs_at_session_end() {
            kinds.push(JobKind::Sync);
        }
        kinds
    }

    /// The stored project that someone in this folder means.
    pub fn project_in(&self, folder: Option<&str>) -> Result<Option<ProjectId>> {
        match folder {
            Some(folder) => self.store.project_around(&Project::of(folder)),
            None => Ok(None),
        }
    }
}
