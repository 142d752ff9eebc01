//! A model's files in a folder: whether they are there and sound, and completing them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::catalogue::{self, Model, ModelFile};
use super::download;
use crate::platform;

#[derive(Clone)]
pub struct LocalModel {
    pub model: &'static Model,
    pub dir: PathBuf,
}

impl LocalModel {
    /// The model in a folder that the person chose, or in the subfolder with its name. It takes
    /// the subfolder if the folder has another model, whose files it would otherwise overwrite.
    pub fn in_chosen(model: &'static Model, dir: PathBuf) -> Self {
        let subfolder = dir.join(model.folder);
        let is_in_dir = |model: &'static Model| {
            let dir = dir.clone();
            Self { model, dir }.has_size(&model.files.tokenizer)
        };
        let mut others = catalogue::ALL
            .into_iter()
            .filter(|other| other.name != model.name);
        if !is_in_dir(model) && (subfolder.is_dir() || others.any(is_in_dir)) {
            return Self {
                model,
                dir: subfolder,
            };
        }
        Self { model, dir }
    }

    /// The quantised ones, unless the folder has only the others.
    pub(super) fn weights(&self) -> &'static ModelFile {
        let files = &self.model.files;
        if !self.path_of(&files.quantised).is_file() && self.path_of(&files.unquantised).is_file() {
            &files.unquantised
        } else {
            &files.quantised
        }
    }

    /// The file to delete for the quicker weights to be fetched, if the others are in use.
    pub fn unquantised_weights(&self) -> Option<PathBuf> {
        let is_in_use = self.weights().remote == self.model.files.unquantised.remote;
        is_in_use.then(|| self.path_of(self.weights()))
    }

    fn files(&self) -> [&'static ModelFile; 5] {
        self.model.files.with(self.weights())
    }

    fn has_size(&self, file: &ModelFile) -> bool {
        fs::metadata(self.path_of(file)).is_ok_and(|metadata| metadata.len() == file.bytes)
    }

    pub(super) fn has_right_sizes(&self) -> bool {
        self.files().iter().all(|file| self.has_size(file))
    }

    /// Whether every file exists. It reads none of them.
    pub fn is_installed(&self) -> bool {
        let files = self.files();
        files.iter().all(|file| self.path_of(file).is_file())
    }

    /// Whether every file has its SHA-256.
    pub fn is_intact(&self) -> bool {
        let files = self.files();
        files
            .iter()
            .all(|file| download::is_intact(file, &self.path_of(file)))
    }

    /// The same, but hashing only if a file has changed since `stamp` was written. The worker runs
    /// too often to read the weights each time, and vectors from damaged ones would stay wrong.
    pub fn is_intact_cached(&self, stamp: &Path) -> bool {
        let files = self.files();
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
        let fetched = self.fetch_files(self.files(), &mut progress);
        let files = &self.model.files;
        // A mirror may have only the unquantised weights.
        if let Err(error) = &fetched
            && error.downcast_ref::<download::NotServed>().is_some()
            && !self.path_of(self.weights()).exists()
            && self
                .fetch_files(files.with(&files.unquantised), &mut progress)
                .is_ok()
        {
            return Ok(());
        }
        fetched
    }

    fn fetch_files(
        &self,
        files: [&ModelFile; 5],
        mut progress: impl FnMut(u64, u64),
    ) -> Result<()> {
        let total = files.iter().map(|file| file.bytes).sum();
        let mut done = 0;
        for file in files {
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
