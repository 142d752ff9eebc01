//! What SQLite's errors mean to a user, and to the code that must decide whether to try again.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::ErrorCode;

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
    let is_newer = error.chain().any(|cause| cause.is::<NewerFormat>());
    is_newer || (error.chain().find_map(code_of).is_some() && !is_refusal(error))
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
            "is damaged and was left as it is; restore a backup, or move it aside and run \
             `afterword import`"
        }
        _ => return error,
    };
    error.context(format!("the store {} {trouble}", path.display()))
}
