//! Finds the rollouts that a hook reads besides its own.

use std::path::{Path, PathBuf};

use super::files::{Name, latest_around, sessions_folder};
use super::meta::Meta;
use crate::host::interface::transcripts_under;

/// Of the whole history, a hook looks into only this many of the latest.
const RECENT_FILES: usize = 30;

/// Those that were begun on the session's first day, and with `widely` the latest too.
pub fn agent_rollouts(main: &Path, widely: bool) -> Vec<PathBuf> {
    let (Some(name), Some(day)) = (Name::of(main), main.parent()) else {
        return Vec::new();
    };
    let mut files = transcripts_under(day, 1);
    if widely {
        files.extend(latest_around(main).take(RECENT_FILES));
    }
    files.retain(|path| path.file_name() > main.file_name());
    files.sort();
    files.dedup();
    files.retain(|path| {
        let root = Meta::at(path).and_then(|meta| meta.root(path));
        root.is_some_and(|root| root == name.thread)
    });
    files
}

/// The other folders' sessions may be of projects for which no hook is registered.
pub fn recent_in_same_folder(rollout: &Path) -> Vec<PathBuf> {
    let folder_of = |path: &Path| Meta::at(path)?.cwd;
    let (Some(folder), Some(_)) = (folder_of(rollout), sessions_folder(rollout)) else {
        return Vec::new();
    };
    let mut files: Vec<PathBuf> = latest_around(rollout).take(RECENT_FILES).collect();
    files.retain(|path| folder_of(path).as_ref() == Some(&folder));
    files.reverse();
    files
}
