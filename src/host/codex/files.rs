//! Where Codex keeps its settings and rollouts.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::host::interface::is_transcript_name;
use crate::paths;

pub const SESSIONS: &str = "sessions";
pub const ARCHIVE: &str = "archived_sessions";
pub const PROJECT_CONFIG: &str = ".codex";
pub const HOOKS: &str = "hooks.json";
pub const CONFIG: &str = "config.toml";

/// A rollout lies in `sessions/YYYY/MM/DD/`.
const DEPTH: usize = 4;
const TIME_CHARS: usize = "2026-01-31T23-59-59-".len();

pub fn home() -> Result<PathBuf> {
    paths::from_env("CODEX_HOME")
        .or_else(|| Some(paths::home()?.join(".codex")))
        .context("cannot find Codex's folder; set CODEX_HOME")
}

/// `rollout-TIME-THREAD.jsonl`. A thread that is reverted goes on in `rollout-TIME-THREAD_PART`.
pub struct Name<'a> {
    pub thread: &'a str,
    pub part: Option<&'a str>,
}

impl<'a> Name<'a> {
    pub fn of(path: &'a Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?.strip_prefix("rollout-")?;
        let (ids, _) = name.get(TIME_CHARS..)?.split_once('.')?;
        let (thread, part) = match ids.split_once('_') {
            Some((thread, part)) => (thread, Some(part)),
            None => (ids, None),
        };
        is_transcript_name(path).then_some(Self { thread, part })
    }
}

/// The folder above the years, if the rollout lies in one.
pub fn sessions_folder(rollout: &Path) -> Option<&Path> {
    let folder = rollout.ancestors().nth(DEPTH)?;
    folder.ends_with(SESSIONS).then_some(folder)
}

/// The rollouts of the history that holds this one, the last begun first. It reads folders lazily.
pub fn latest_around(rollout: &Path) -> impl Iterator<Item = PathBuf> {
    let walk = match sessions_folder(rollout) {
        Some(sessions) => WalkDir::new(sessions).max_depth(DEPTH),
        None => WalkDir::new(rollout.parent().unwrap_or(rollout)).max_depth(1),
    };
    let entries = walk.sort_by(|a, b| b.file_name().cmp(a.file_name()));
    let paths = entries.into_iter().flatten().map(|entry| entry.into_path());
    paths.filter(|path| Name::of(path).is_some())
}

/// Another thread's rollout, if it is in the same history.
pub fn rollout_of(thread: &str, near: &Path) -> Option<PathBuf> {
    latest_around(near).find(|path| Name::of(path).is_some_and(|name| name.thread == thread))
}
