//! Opening the store, and its transactions.

use std::fs::OpenOptions;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior};

use super::errors::{explain, retry_while_busy};
use super::migrations::{self, Format};

/// How long a command waits for another process's write.
pub const COMMAND_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a read waits to do its bookkeeping.
const BOOKKEEPING_TIMEOUT: Duration = Duration::from_millis(500);
const CACHED_STATEMENTS: usize = 128;

pub struct Store {
    pub(super) connection: Connection,
    pub(super) path: PathBuf,
}

/// The store inside a write transaction. Only this type can change it.
pub struct Tx<'a>(&'a Store);

impl Deref for Tx<'_> {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.0
    }
}

pub enum Opened {
    Current(Store),
    /// An earlier release wrote it. Upgrading may take too long for a hook.
    Older(OlderStore),
}

pub struct OlderStore(Store);

impl OlderStore {
    /// Also returns whether this process did it.
    pub fn upgrade(self) -> Result<(Store, bool)> {
        let Self(store) = self;
        store.prepare_for_bulk()?;
        // Sorting a large table's index in memory would take hundreds of megabytes.
        store.connection.pragma_update(None, "temp_store", "FILE")?;
        let has_migrated = migrations::upgrade(&store.connection, &store.path)
            .map_err(|error| explain(error, &store.path))?;
        store
            .connection
            .pragma_update(None, "temp_store", "MEMORY")?;
        Ok((store, has_migrated))
    }
}

impl Store {
    /// Opens the store, creating it if need be. `timeout` bounds each wait for a lock.
    pub fn open(path: &Path, timeout: Duration) -> Result<Opened> {
        // Only a file that is not there yet: closing one that SQLite has open would drop its locks.
        if !path.exists() {
            crate::platform::open_private(path, OpenOptions::new().append(true))?;
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let open = || Self::prepare(Connection::open_with_flags(path, flags)?, path, timeout);
        open().map_err(|error| explain(error, path))
    }

    /// Stands in, for commands that only read, where there is no store yet.
    pub fn in_memory(path: &Path) -> Result<Self> {
        let store = Self::configure(Connection::open_in_memory()?, path, COMMAND_TIMEOUT)?;
        migrations::create(&store.connection, COMMAND_TIMEOUT)?;
        Ok(store)
    }

    /// A copy on which to try a change, without a lock on the store. It never reaches the disk.
    pub fn private_copy(&self) -> Result<Self> {
        let mut copy = Connection::open_in_memory()?;
        let outcome = rusqlite::backup::Backup::new(&self.connection, &mut copy)?.step(-1)?;
        anyhow::ensure!(
            outcome == rusqlite::backup::StepResult::Done,
            "the store is busy; try again"
        );
        Self::configure(copy, &self.path, COMMAND_TIMEOUT)
    }

    /// A second connection, for another thread.
    pub fn reopen(&self) -> Result<Self> {
        match Self::open(&self.path, COMMAND_TIMEOUT)? {
            Opened::Current(store) => Ok(store),
            Opened::Older(store) => Ok(store.upgrade()?.0),
        }
    }

    fn prepare(connection: Connection, path: &Path, timeout: Duration) -> Result<Opened> {
        let store = Self::configure(connection, path, timeout)?;
        match migrations::format(&store.connection)? {
            Format::Older => return Ok(Opened::Older(OlderStore(store))),
            Format::Empty => migrations::create(&store.connection, timeout)?,
            Format::Current => {}
        }
        Ok(Opened::Current(store))
    }

    fn configure(connection: Connection, path: &Path, timeout: Duration) -> Result<Self> {
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        // Otherwise SQLite plans some statements anew for each value that is bound to them.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.busy_timeout(timeout)?;
        // NORMAL can lose the last commits to a power cut, but the cursor goes with them and they
        // are captured again.
        connection.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
             PRAGMA journal_size_limit = 4194304; PRAGMA foreign_keys = ON",
        )?;
        Ok(Self {
            connection,
            path: path.into(),
        })
    }

    /// Removes the copy that an upgrade leaves if it is killed at its very end.
    pub fn remove_upgrade_backup(&self) -> Result<()> {
        migrations::remove_backup(&self.path)
    }

    pub fn set_timeout(&self, timeout: Duration) -> Result<()> {
        Ok(self.connection.busy_timeout(timeout)?)
    }

    fn timeout(&self) -> Result<Duration> {
        let milliseconds: u32 =
            self.connection
                .pragma_query_value(None, "busy_timeout", |row| row.get(0))?;
        Ok(Duration::from_millis(milliseconds.into()))
    }

    /// Spares this process the syncs of closing the store, when another is about to open it.
    pub fn leave_checkpoint_to_others(&self) -> Result<()> {
        self.connection
            .set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        Ok(())
    }

    /// Trades memory for speed, for imports and other passes over the whole store.
    pub fn prepare_for_bulk(&self) -> Result<()> {
        let pragmas = "PRAGMA cache_size = -40000; PRAGMA wal_autocheckpoint = 8000";
        Ok(self.connection.execute_batch(pragmas)?)
    }

    /// SQLite's own wait backs off to 100 ms between tries, and would miss the gaps that an
    /// import leaves.
    fn begin(&self) -> Result<Transaction<'_>> {
        let timeout = self.timeout()?;
        self.set_timeout(Duration::ZERO)?;
        let begun = retry_while_busy(timeout, || {
            Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)
        });
        self.set_timeout(timeout)?;
        Ok(begun?)
    }

    /// Runs `work` in one immediate transaction.
    pub fn write<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.write_unless(false, work)
    }

    /// Like [`Self::write`], but a dry run is rolled back.
    pub fn write_unless<T>(&self, dry_run: bool, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let run = || {
            let transaction = self.begin()?;
            // The worker and the MCP server can outlive an upgrade.
            migrations::supported_version(&self.connection)?;
            let result = work(&Tx(self))?;
            if !dry_run {
                Tx(self).update_index()?;
                transaction.commit()?;
            }
            Ok(result)
        };
        run().map_err(|error| explain(error, &self.path))
    }

    /// For bookkeeping that a read should not have to wait long for.
    pub fn write_if_free<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let timeout = self.timeout()?;
        self.set_timeout(timeout.min(BOOKKEEPING_TIMEOUT))?;
        let result = self.write(work);
        self.set_timeout(timeout)?;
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
        let _snapshot = if self.connection.is_autocommit() {
            Some(self.connection.unchecked_transaction()?)
        } else {
            None
        };
        work(self).map_err(|error| explain(error, &self.path))
    }
}

/// Leaves the lock free for long enough that a waiting hook gets it. Call it between bulk
/// transactions.
pub fn give_way() {
    std::thread::sleep(Duration::from_millis(2));
}
