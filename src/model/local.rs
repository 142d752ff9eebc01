//! A model's files in a folder: whether they are there and sound, and completing them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::catalogue::{Model, ModelFile};
use super::download;
use crate::platform;

#[derive(Clone)]
pub struct LocalModel {
    pub model: &'static Model,
    pub dir: PathBuf,
}

impl LocalModel {
    /// Whether every file exists. It reads none of them.
    pub fn is_installed(&self) -> bool {
        let files = self.model.files.all();
        files.iter().all(|file| self.path_of(file).is_file())
    }

    /// Whether every file has its SHA-256.
    pub fn is_intact(&self) -> bool {
        let files = self.model.files.all();
        files
            .iter()
            .all(|file| download::is_intact(file, &self.path_of(file)))
    }

    /// The same, but hashing only if a file has changed since `stamp` was written. The worker runs
    /// too often to read the weights each time, and vectors from damaged ones would stay wrong.
    pub fn is_intact_cached(&self, stamp: &Path) -> bool {
        let files = self.model.files.all();
        let states = files.map(|file| length_and_time(&self.path_of(file)));
        let current = format!("{:?} {states:?}", self.dir);
        if fs::read_to_string(stamp).is_ok_and(|stamped| stamped == current) {
            return true;
        }
        if !self.is_intact() {
            return false;
        }
        // Without the stamp, the next check is only slower.
        let _ = platform::write_atomically(stamp, current.as_bytes());
        true
    }

    /// Downloads the files that are missing or damaged. `progress` gets the bytes done and in all.
    pub fn fetch(&self, mut progress: impl FnMut(u64, u64)) -> Result<()> {
        let total = self.model.bytes();
        let mut done = 0;
        for file in self.model.files.all() {
            let path = self.path_of(file);
            if !download::is_intact(file, &path) {
                let url = download::url(self.model, self.model.revision, file);
                let mut file_progress = |bytes| progress(done + bytes, total);
                download::fetch(self.model, file, &path, &mut file_progress).with_context(
                    || {
                        format!(
                            "cannot download {url}; run `afterword work` to resume, \
                         or set embedding.dir to a folder that has the model"
                        )
                    },
                )?;
            }
            done += file.bytes;
        }
        Ok(())
    }

    /// We keep the files side by side, but the folder may also be a clone of the repository.
    pub(super) fn path_of(&self, file: &ModelFile) -> PathBuf {
        let in_clone = self.dir.join(file.remote);
        if in_clone.exists() {
            in_clone
        } else {
            self.dir.join(file.name())
        }
    }
}

fn length_and_time(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}
