//! What SQLite's errors mean to a user, and to the code that must decide whether to try again.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rusqlite::ErrorCode;

use super::damage;

pub(super) fn retry_while_busy<T>(
    timeout: Duration,
    mut attempt: impl FnMut() -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    let start = Instant::now();
    // The process id serves as jitter.
    let pause = Duration::from_micros(500 + u64::from(std::process::id() % 8) * 100);
    loop {
        match attempt() {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && start.elapsed() < timeout =>
            {
                std::thread::sleep(pause);
            }
            outcome => return outcome,
        }
    }
}

fn code_of(error: &(dyn std::error::Error + 'static)) -> Option<ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}

/// Whether the store was at fault, so that the same work may succeed later.
pub fn is_store_fault(error: &anyhow::Error) -> bool {
    let is_ours = error.is::<NewerFormat>() || error.is::<Damaged>() || error.is::<Replaced>();
    is_ours || (error.chain().find_map(code_of).is_some() && !is_refusal(error))
}

/// Whether another process had the store for longer than we would wait.
pub fn is_locked(error: &anyhow::Error) -> bool {
    let code = error.chain().find_map(code_of);
    matches!(
        code,
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked)
    )
}

pub(super) fn is_damage(error: &anyhow::Error) -> bool {
    let code = error.chain().find_map(code_of);
    error.is::<Damaged>()
        || matches!(
            code,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
        )
}

/// Fails if any process has found the store damaged. Writing to it could destroy more.
pub fn ensure_undamaged(path: &Path) -> Result<()> {
    ensure!(!damage::is_marked(path), Damaged(path.into()));
    Ok(())
}

#[derive(Debug)]
pub(super) struct Damaged(pub PathBuf);

impl std::fmt::Display for Damaged {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "the store {} is damaged and was left as it is; run `afterword repair`, or restore a \
             backup",
            self.0.display()
        )
    }
}

/// Another file has taken the place of the one that this process has open.
#[derive(Debug)]
pub(super) struct Replaced;

impl std::fmt::Display for Replaced {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the store was repaired or replaced meanwhile; try again")
    }
}

/// Whether the store refused a row, say for referring to one that is not there.
pub fn is_refusal(error: &anyhow::Error) -> bool {
    error.chain().find_map(code_of) == Some(ErrorCode::ConstraintViolation)
}

/// A later release has migrated the store.
#[derive(Debug)]
pub(super) struct NewerFormat {
    pub found: usize,
    pub known: usize,
}

impl std::fmt::Display for NewerFormat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "the store has format version {}, but afterword {} knows only up to version {}; \
             upgrade afterword",
            self.found,
            env!("CARGO_PKG_VERSION"),
            self.known
        )
    }
}

impl std::error::Error for NewerFormat {}

/// Adds the cause and the remedy to an error that comes straight from SQLite.
pub(super) fn explain(error: anyhow::Error, path: &Path) -> anyhow::Error {
    let trouble = match error.chain().next().and_then(code_of) {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            "is locked by another process; try again when that has finished"
        }
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            "cannot be written; check that its disk has free space"
        }
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            "cannot be opened for writing; check the permissions of the file and its folder"
        }
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            return error.context(Damaged(path.into()));
        }
        _ => return error,
    };
    error.context(format!("the store {} {trouble}", path.display()))
}
