//! Lock files, which the system releases however their process ends.

use std::fs::{File, OpenOptions, TryLockError};

use anyhow::{Context, Result};

use crate::paths::Paths;
use crate::platform;

#[derive(Clone, Copy)]
pub enum Lock {
    Worker,
    Distill,
    Sync,
}

impl Lock {
    fn file(self, paths: &Paths) -> Result<File> {
        let path = paths.beside_database(match self {
            Self::Worker => "-worker.lock",
            Self::Distill => "-distill.lock",
            Self::Sync => "-sync.lock",
        });
        platform::open_private(&path, OpenOptions::new().write(true))
    }

    pub fn try_take(self, paths: &Paths) -> Result<Option<File>> {
        let file = self.file(paths)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => {
                Err(error).context("cannot lock the lock file beside the store")
            }
        }
    }

    /// `waiting` is called if another process has it.
    pub fn take(self, paths: &Paths, waiting: impl FnOnce()) -> Result<File> {
        if let Some(file) = self.try_take(paths)? {
            return Ok(file);
        }
        waiting();
        let file = self.file(paths)?;
        file.lock()?;
        Ok(file)
    }
}
