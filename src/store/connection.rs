//! Opening the store, and its transactions.

use std::fs::OpenOptions;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rusqlite::backup::{Backup, StepResult};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior};

use super::errors::{self, Damaged, Replaced, retry_while_busy};
use super::migrations::{self, Format};
use super::reserve::Extent;
use super::{damage, reserve};
use crate::platform;

/// How long a command waits for another process's write.
pub const COMMAND_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a read waits to do its bookkeeping.
const BOOKKEEPING_TIMEOUT: Duration = Duration::from_millis(500);
/// How long one transaction of long work may keep a hook waiting.
const STEP_TIME: Duration = Duration::from_millis(30);
const CACHED_STATEMENTS: usize = 128;

pub struct Store {
    pub(super) connection: Connection,
    pub(super) path: PathBuf,
    /// Which file was at `path` when it was opened. `None` for a store that has no file there.
    file: Option<u64>,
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

pub struct OlderStore(pub(super) Store);

impl OlderStore {
    /// Also returns whether this process did it.
    pub fn upgrade(self) -> Result<(Store, bool)> {
        let Self(store) = self;
        store.prepare_for_bulk()?;
        // Sorting a large table's index in memory would take hundreds of megabytes.
        store.connection.pragma_update(None, "temp_store", "FILE")?;
        let has_migrated = migrations::upgrade(&store.connection, &store.path)
            .map_err(|error| store.explain(error))?;
        store
            .connection
            .pragma_update(None, "temp_store", "MEMORY")?;
        if has_migrated {
            store.renew_reserve()?;
        }
        Ok((store, has_migrated))
    }
}

impl Store {
    /// Opens the store, creating it if need be. `timeout` bounds each wait for a lock.
    pub fn open(path: &Path, timeout: Duration) -> Result<Opened> {
        // Only a file that is not there yet: closing one that SQLite has open would drop its locks.
        if !path.exists() {
            // Whoever deletes the store means its notes to go too.
            reserve::remove(path)?;
            platform::open_private(path, OpenOptions::new().append(true))?;
        }
        let store = Self::connect(path, timeout).map_err(|error| {
            if errors::is_damage(&error) {
                damage::mark(path);
            }
            errors::explain(error, path)
        })?;
        match store
            .prepare(timeout)
            .map_err(|error| store.explain(error))?
        {
            Format::Older => Ok(Opened::Older(OlderStore(store))),
            Format::Empty | Format::Current => Ok(Opened::Current(store)),
        }
    }

    /// Opens a file, whatever its format.
    pub(super) fn connect(path: &Path, timeout: Duration) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let file = platform::file_id(path);
        let store = Self::configure(Connection::open_with_flags(path, flags)?, path, timeout)?;
        Ok(Self { file, ..store })
    }

    /// Stands in, for commands that only read, where there is no store yet.
    pub fn in_memory(path: &Path) -> Result<Self> {
        let store = Self::configure(Connection::open_in_memory()?, path, COMMAND_TIMEOUT)?;
        migrations::create(&store.connection, COMMAND_TIMEOUT)?;
        Ok(store)
    }

    /// A copy on which to try a change, without a lock on the store. It never reaches the disk.
    pub fn private_copy(&self) -> Result<Self> {
        self.copy_into(Connection::open_in_memory()?)
    }

    /// A second connection, for another thread.
    pub fn reopen(&self) -> Result<Self> {
        match Self::open(&self.path, COMMAND_TIMEOUT)? {
            Opened::Current(store) => Ok(store),
            Opened::Older(store) => Ok(store.upgrade()?.0),
        }
    }

    /// Returns the format that it found.
    fn prepare(&self, timeout: Duration) -> Result<Format> {
        let has_reserve = reserve::path_of(&self.path).exists();
        let format = migrations::format(&self.connection)?;
        if format == Format::Empty {
            // Then it was not always empty.
            ensure!(!has_reserve, Damaged(self.path.clone()));
            migrations::create(&self.connection, timeout)?;
        }
        Ok(format)
    }

    /// A private copy in the temporary folder, which SQLite removes however the process ends.
    fn scratch_copy(&self) -> Result<Self> {
        self.copy_into(Connection::open("")?)
    }

    fn copy_into(&self, mut copy: Connection) -> Result<Self> {
        let outcome = Backup::new(&self.connection, &mut copy)?.step(-1)?;
        ensure!(
            outcome == StepResult::Done,
            "the store is locked by another process; try again when that has finished"
        );
        let copy = Self::configure(copy, &self.path, COMMAND_TIMEOUT)?;
        copy.prepare_for_bulk()?;
        Ok(copy)
    }

    pub(super) fn is_scratch(&self) -> bool {
        self.file.is_none()
    }

    fn is_in_place(&self) -> bool {
        !self.is_scratch() && self.file == platform::file_id(&self.path)
    }

    /// Stops every process from writing.
    pub(super) fn mark_damaged(&self) {
        if self.is_in_place() {
            // A later checkpoint would change the file, and so lift the mark.
            let _ = self.connection.execute_batch("PRAGMA wal_checkpoint");
            damage::mark(&self.path);
        }
    }

    /// Adds the cause and the remedy to an error of this store's, and takes note of damage.
    pub(super) fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        if errors::is_damage(&error) {
            self.mark_damaged();
        }
        errors::explain(error, &self.path)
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
            file: None,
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
        self.write_and_reserve(false, work)
    }

    /// Like [`Self::write`], but a dry run works on a copy, and so keeps no hook waiting.
    pub fn write_unless<T>(&self, dry_run: bool, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        if !dry_run {
            return self.write(work);
        }
        let copy = self.scratch_copy().map_err(|error| self.explain(error))?;
        let _never_committed = copy.begin()?;
        work(&Tx(&copy))
    }

    /// Does long work an item at a time, in transactions between which hooks have their turn.
    /// A dry run is one transaction, so that each item sees what those before it did.
    pub fn write_in_steps<I>(
        &self,
        dry_run: bool,
        items: impl IntoIterator<Item = I>,
        mut work: impl FnMut(&Tx, I) -> Result<()>,
    ) -> Result<()> {
        let mut items = items.into_iter().peekable();
        while items.peek().is_some() {
            self.write_unless(dry_run, |tx| {
                let start = Instant::now();
                for item in items.by_ref() {
                    work(tx, item)?;
                    if !dry_run && start.elapsed() >= STEP_TIME {
                        break;
                    }
                }
                Ok(())
            })?;
            give_way();
        }
        Ok(())
    }

    fn write_and_reserve<T>(
        &self,
        is_durable: bool,
        work: impl FnOnce(&Tx) -> Result<T>,
    ) -> Result<T> {
        let (result, is_stale) = self.transact(|tx| Ok((work(tx)?, tx.is_reserve_stale()?)))?;
        if is_stale {
            // The work is done either way. The next write tries again, and `doctor` tells.
            let _ = self.update_reserve(Extent::Stale, is_durable);
        }
        Ok(result)
    }

    /// One immediate transaction, which leaves the reserve as it is.
    pub(super) fn transact<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let run = || {
            let transaction = self.begin()?;
            // The worker and the MCP server can outlive an upgrade or a repair.
            migrations::supported_version(&self.connection)?;
            if !self.is_scratch() {
                errors::ensure_undamaged(&self.path)?;
                ensure!(self.is_in_place(), Replaced);
            }
            let result = work(&Tx(self))?;
            Tx(self).update_index()?;
            transaction.commit()?;
            Ok(result)
        };
        run().map_err(|error| self.explain(error))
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
        let result = self.write_and_reserve(true, work);
        self.connection
            .execute_batch("PRAGMA synchronous = NORMAL; PRAGMA fullfsync = OFF")?;
        result
    }

    /// Runs `work` on one snapshot, so that no writer can remove a row between two of its queries.
    pub fn read<T>(&self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let snapshot = if self.connection.is_autocommit() {
            Some(self.connection.unchecked_transaction()?)
        } else {
            None
        };
        let outcome = work(self);
        drop(snapshot);
        outcome.map_err(|error| self.explain(error))
    }
}

/// Leaves the lock free for long enough that a waiting hook gets it. Call it between bulk
/// transactions.
pub fn give_way() {
    std::thread::sleep(Duration::from_millis(2));
}
