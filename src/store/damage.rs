//! What is known of damage: a marker that stops all writing until `repair`, and the files that
//! `repair` has set aside.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::domain::{Stamp, time};
use crate::paths::with_suffix;
use crate::platform;

const SET_ASIDE: &str = "-damaged-";
const LOG: &str = "-wal";

fn marker(store: &Path) -> PathBuf {
    with_suffix(store, "-needs-repair")
}

/// The marker holds this, so that it lapses when a backup is put in the file's place.
fn stamp(store: &Path) -> Option<String> {
    let stamp = Stamp::of(&fs::metadata(store).ok()?);
    Some(format!("{} {}", stamp.length, stamp.modified_at))
}

/// Failing to is no worse than not having noticed.
pub(super) fn mark(store: &Path) {
    if let Some(stamp) = stamp(store) {
        let _ = platform::write_atomically(&marker(store), stamp.as_bytes());
    }
}

pub(super) fn is_marked(store: &Path) -> bool {
    fs::read_to_string(marker(store)).is_ok_and(|marked| Some(marked) == stamp(store))
}

pub(super) fn unmark(store: &Path) -> Result<()> {
    platform::remove_if_present(&marker(store))
}

/// Puts `repaired` in the store's place, with no moment at which there is none. Returns where the
/// damaged file is now.
pub(super) fn replace(store: &Path, repaired: &Path) -> Result<PathBuf> {
    platform::ensure_replaceable(store)?;
    let name = |number| format!("{SET_ASIDE}{}-{number}", time::date(time::now()));
    let mut number = 1;
    while with_suffix(store, &name(number)).exists() {
        number += 1;
    }
    let kept = with_suffix(store, &name(number));
    if fs::hard_link(store, &kept).is_err() {
        fs::copy(store, &kept)?;
    }
    let log = with_suffix(store, LOG);
    if fs::metadata(&log).is_ok_and(|log| log.len() > 0) {
        platform::rename(&log, &with_suffix(&kept, LOG))?;
    }
    platform::remove_if_present(&log)?;
    platform::remove_if_present(&with_suffix(store, "-shm"))?;
    platform::rename(repaired, store)?;
    Ok(kept)
}

/// The damaged files that `repair` has kept. `forget` cannot reach into them.
pub fn damaged_files(store: &Path) -> Vec<PathBuf> {
    let store = platform::real_path(store).unwrap_or_else(|| store.into());
    let start = with_suffix(&store, SET_ASIDE);
    let start = start.as_os_str().as_encoded_bytes();
    let folder = store.parent().unwrap_or(&store);
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if path.as_os_str().as_encoded_bytes().starts_with(start) {
            files.push(path);
        }
    }
    files.sort();
    files
}
