//! Where OpenCode keeps things. It follows the XDG layout on every system.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::paths;

const NAME: &str = "opencode";

fn folder(variable: &str, default: &str) -> Result<PathBuf> {
    let base = paths::from_env(variable).or_else(|| Some(paths::home()?.join(default)));
    let base = base.context("cannot find OpenCode's folder; set HOME")?;
    Ok(base.join(NAME))
}

pub fn config_dir() -> Result<PathBuf> {
    folder("XDG_CONFIG_HOME", ".config")
}

pub fn data_dir() -> Result<PathBuf> {
    folder("XDG_DATA_HOME", ".local/share")
}

/// A build of another channel than the releases has `opencode-CHANNEL.db`.
pub fn is_database_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(NAME) && name.ends_with(".db")
}

/// Those that are there, the likeliest to be in use first.
pub fn databases() -> Result<Vec<PathBuf>> {
    let folder = data_dir()?;
    let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
    let mut found: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    found.retain(|path| is_database_name(path));
    found.sort_by_key(|path| path.as_os_str().len());
    if let Some(chosen) = std::env::var_os("OPENCODE_DB") {
        let chosen = folder.join(chosen);
        found.retain(|path| *path != chosen);
        found.insert(0, chosen);
    }
    found.retain(|path| path.is_file());
    Ok(found)
}
