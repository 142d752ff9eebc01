//! The SQLite store. All of the program's SQL is in this module, one file for each group of tables.

mod actions;
mod agents;
mod archive;
pub mod claude_mem;
mod curation;
mod entries;
mod filter;
mod health;
mod injections;
mod jobs;
mod memories;
mod messages;
mod migrate;
mod projects;
mod reading;
pub mod record;
mod search;
mod sessions;
mod sql;
mod stats;
mod streams;
mod summaries;
mod tombstones;
mod turns;
mod vectors;

use std::fs::OpenOptions;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior};

pub use archive::{Archived, Curation};
pub use curation::{Event, EventKind};
pub use entries::Stored;
pub use filter::Filter;
pub use injections::Moment;
pub use jobs::{Job, JobKind};
pub use memories::Sighting;
pub use messages::Barred;
pub use projects::{GLOBAL, ProjectRow};
pub use search::Candidate;
pub use sessions::Evidence;
pub use stats::Used;
pub use streams::{Cursor, Stamp};
pub use tombstones::{Grave, Tombstone};
pub use turns::TurnRow;

/// How long a command waits for another process's write.
pub const PATIENT: Duration = Duration::from_secs(15);

pub struct Store {
    connection: Connection,
    path: PathBuf,
}

/// The store inside a write transaction. Only this type can change it.
pub struct Tx<'a>(&'a Store);

impl Deref for Tx<'_> {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.0
    }
}

impl Store {
    /// Opens the store, creating or migrating it if need be. `patience` bounds each wait for a lock.
    pub fn open(path: &Path, patience: Duration) -> Result<Self> {
        // Only a file that is not there yet: closing one that SQLite has open would drop its locks.
        if !path.exists() {
            crate::platform::open_private(path, OpenOptions::new().append(true))?;
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let open = || Self::prepare(Connection::open_with_flags(path, flags)?, path, patience);
        open().map_err(|error| explain(error, path))
    }

    /// For commands that only read: where there is no store yet, an empty one stands in.
    pub fn open_or_empty(path: &Path) -> Result<Self> {
        if path.exists() {
            Self::open(path, PATIENT)
        } else {
            Self::prepare(Connection::open_in_memory()?, path, PATIENT)
        }
    }

    fn prepare(connection: Connection, path: &Path, patience: Duration) -> Result<Self> {
        connection.set_prepared_statement_cache_capacity(128);
        // Otherwise SQLite plans some statements anew for each value that is bound to them.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        let store = Self {
            connection,
            path: path.into(),
        };
        store.set_patience(patience)?;
        // NORMAL can lose the last commits to a power cut, but the cursor goes with them and they are captured again.
        store.connection.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
             PRAGMA journal_size_limit = 4194304;",
        )?;
        migrate::run(&store.connection, patience)?;
        store.connection.execute_batch("PRAGMA foreign_keys = ON")?;
        Ok(store)
    }

    pub fn set_patience(&self, patience: Duration) -> Result<()> {
        Ok(self.connection.busy_timeout(patience)?)
    }

    /// Spares this process the syncs of closing the store, when another is about to open it.
    pub fn leave_checkpoint_to_others(&self) -> Result<()> {
        Ok(self
            .connection
            .set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)
            .map(drop)?)
    }

    /// Trades memory for speed, for imports and other passes over the whole store.
    pub fn prepare_for_bulk(&self) -> Result<()> {
        Ok(self
            .connection
            .execute_batch("PRAGMA cache_size = -40000; PRAGMA wal_autocheckpoint = 8000")?)
    }

    /// SQLite's own wait backs off to 100 ms between tries, and would miss the gaps that an import leaves.
    fn begin(&self) -> Result<Transaction<'_>> {
        let patience = Duration::from_millis(
            self.connection
                .pragma_query_value(None, "busy_timeout", |row| row.get::<_, u32>(0))?
                .into(),
        );
        self.set_patience(Duration::ZERO)?;
        let begun = retry(patience, || {
            Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)
        });
        self.set_patience(patience)?;
        Ok(begun?)
    }

    fn transact<T>(&self, keep: bool, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let run = || {
            let transaction = self.begin()?;
            // The worker and the MCP server can outlive an upgrade.
            migrate::refuse_newer(&self.connection)?;
            let result = work(&Tx(self))?;
            if keep {
                Tx(self).update_index()?;
                transaction.commit()?;
            }
            Ok(result)
        };
        run().map_err(|error| explain(error, &self.path))
    }

    /// Runs `work` in one immediate transaction.
    pub fn write<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.transact(true, work)
    }

    /// Like [`Self::write`], but a dry run is rolled back.
    pub fn write_unless<T>(&self, dry_run: bool, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.transact(!dry_run, work)
    }

    /// For bookkeeping that a read should not have to wait long for.
    pub fn write_if_free<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.set_patience(Duration::from_millis(500))?;
        let result = self.write(work);
        self.set_patience(PATIENT)?;
        result
    }

    /// For what no transcript could bring back after a power cut.
    pub fn write_durably<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.connection
            .execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
        let result = self.write(work);
        self.connection
            .execute_batch("PRAGMA synchronous = NORMAL; PRAGMA fullfsync = OFF")?;
        result
    }

    /// Runs `work` on one snapshot, so that no writer can remove a row between two of its queries.
    pub fn read<T>(&self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let _snapshot = self
            .connection
            .is_autocommit()
            .then(|| self.connection.unchecked_transaction())
            .transpose()?;
        work(self).map_err(|error| explain(error, &self.path))
    }
}

/// Leaves the lock free for long enough that a waiting hook gets it. Call it between bulk transactions.
pub fn give_way() {
    std::thread::sleep(Duration::from_millis(2));
}

fn retry<T>(
    patience: Duration,
    mut attempt: impl FnMut() -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && start.elapsed() < patience =>
            {
                // The process id serves as jitter.
                std::thread::sleep(Duration::from_micros(
                    500 + u64::from(std::process::id() % 8) * 100,
                ));
            }
            outcome => return outcome,
        }
    }
}

fn sqlite_code(error: &anyhow::Error) -> Option<ErrorCode> {
    error
        .chain()
        .find_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code())
}

/// Whether the store was at fault, so that the same work may succeed later.
pub fn is_store_fault(error: &anyhow::Error) -> bool {
    sqlite_code(error).is_some() && !is_refusal(error)
}

/// Whether the store refused a row, say for referring to one that is not there.
pub fn is_refusal(error: &anyhow::Error) -> bool {
    sqlite_code(error) == Some(ErrorCode::ConstraintViolation)
}

/// Adds the cause and the remedy, in a user's terms, to an error that comes straight from SQLite.
fn explain(error: anyhow::Error, path: &Path) -> anyhow::Error {
    let code = error
        .chain()
        .next()
        .and_then(|top| top.downcast_ref::<rusqlite::Error>()?.sqlite_error_code());
    let trouble = match code {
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
            "is damaged and was left as it is; restore a backup, or move it aside and run `afterword import`"
        }
        _ => return error,
    };
    error.context(format!("the store {} {trouble}", path.display()))
}
