//! Where our files are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use directories::ProjectDirs;

#[derive(Clone)]
pub struct Paths {
    pub config: PathBuf,
    pub database: PathBuf,
    /// The folder of the log.
    pub data: PathBuf,
    pub cache: PathBuf,
}

pub fn from_env(name: &str) -> Option<PathBuf> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    std::path::absolute(
        value
            .to_str()
            .map_or_else(|| PathBuf::from(&value), expand_home),
    )
    .ok()
}

impl Paths {
    pub fn find() -> Result<Self> {
        let (config, data, cache) = match from_env("AFTERWORD_HOME") {
            Some(home) => (home.clone(), home.clone(), home),
            None => {
                let dirs = ProjectDirs::from("", "", "afterword");
                let dirs =
                    dirs.context("cannot find your home folder; set HOME or AFTERWORD_HOME")?;
                (
                    dirs.config_dir().into(),
                    dirs.data_local_dir().into(),
                    dirs.cache_dir().into(),
                )
            }
        };
        let database = from_env("AFTERWORD_DB").unwrap_or_else(|| data.join("afterword.db"));
        Ok(Self {
            config: config.join("config.toml"),
            database,
            data,
            cache,
        })
    }

    /// A file that belongs to one store, such as the worker's lock.
    pub fn beside_database(&self, suffix: &str) -> PathBuf {
        with_suffix(&self.database, suffix)
    }
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// As hosts find it, which on Windows is by `USERPROFILE` first.
pub fn home() -> Option<PathBuf> {
    std::env::home_dir().filter(|home| !home.as_os_str().is_empty())
}

pub fn expand_home(path: &str) -> PathBuf {
    path.strip_prefix('~')
        .and_then(|rest| rest.strip_prefix(std::path::is_separator))
        .and_then(|rest| Some(home()?.join(rest)))
        .unwrap_or_else(|| path.into())
}

/// `None` if it has been deleted.
pub fn working_dir() -> Option<String> {
    let folder = std::env::current_dir().ok()?;
    Some(folder.to_string_lossy().into_owned())
}
