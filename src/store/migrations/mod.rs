//! Brings a store's format up to date, however many processes try at once.
//!
//! A migration works in place and in one transaction. If it is killed or fills the disk, the old
//! store is as it was. A process of an older release that is still running has the same file open,
//! so it sees the new version number at its next write, and stops.

mod version_2;

use std::fs::{self, File, OpenOptions};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, Transaction, TransactionBehavior};

use super::errors::{Damaged, NewerFormat, retry_while_busy};
use crate::paths::with_suffix;
use crate::platform;

enum Step {
    Sql(&'static str),
    /// It must not use today's types, which will change while the migration does not.
    Rust(fn(&Connection) -> Result<()>),
}

/// The steps that lead to each format version. A released one is never edited.
const MIGRATIONS: [&[Step]; 2] = [
    &[Step::Sql(include_str!("0001_initial.sql"))],
    &[
        Step::Sql(include_str!("0002_producers.sql")),
        Step::Rust(version_2::split_summaries),
        Step::Rust(version_2::scope_tool_calls),
        Step::Rust(version_2::index_other_languages),
    ],
];
pub const CURRENT_VERSION: usize = MIGRATIONS.len();

/// Each attempt copies the whole store, so hooks do not start one after another.
const RETRY_DELAY: Duration = Duration::from_secs(3600);

/// "AFTW": tells our stores from other SQLite files.
pub const APPLICATION_ID: i64 = 0x4146_5457;

/// The tables whose rows no transcript could bring back. A migration may lose none of them.
const COUNTED_TABLES: [&str; 7] = [
    "entries",
    "sightings",
    "vectors",
    "events",
    "links",
    "marks",
    "tombstones",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Empty,
    Older,
    Current,
}

fn number(connection: &Connection, query: &str) -> rusqlite::Result<i64> {
    connection.query_row(query, [], |row| row.get(0))
}

/// Fails for a store that a later release has written.
pub fn supported_version(connection: &Connection) -> Result<usize> {
    let version = usize::try_from(number(connection, "PRAGMA user_version")?).unwrap_or(usize::MAX);
    if version > CURRENT_VERSION {
        bail!(NewerFormat {
            found: version,
            known: CURRENT_VERSION
        });
    }
    Ok(version)
}

pub fn format(connection: &Connection) -> Result<Format> {
    let version = supported_version(connection)?;
    if version > 0 && number(connection, "PRAGMA application_id")? == APPLICATION_ID {
        return Ok(if version == CURRENT_VERSION {
            Format::Current
        } else {
            Format::Older
        });
    }
    // One query, so that both facts are of the same moment.
    let foreign_tables = format!(
        "SELECT count(*) FROM sqlite_schema, pragma_application_id
         WHERE application_id != {APPLICATION_ID}"
    );
    ensure!(
        number(connection, &foreign_tables)? == 0,
        "{} is another program's database; point AFTERWORD_DB at a file of its own",
        connection.path().unwrap_or_default(),
    );
    Ok(Format::Empty)
}

/// Gives an empty file the current format.
pub fn create(connection: &Connection, timeout: Duration) -> Result<()> {
    // The first switch to WAL ignores the busy timeout.
    let mode: String = retry_while_busy(timeout, || {
        connection.query_row("PRAGMA journal_mode = WAL", [], |row| row.get(0))
    })?;
    ensure!(
        mode == "wal" || mode == "memory",
        "the store's disk does not support WAL; set AFTERWORD_HOME to a local folder"
    );
    migrate(connection)
}

/// Gives an empty file a format of the past or present, and leaves foreign keys off.
pub fn create_as_of(connection: &Connection, version: usize) -> Result<()> {
    connection.pragma_update(None, "foreign_keys", false)?;
    let transaction = connection.unchecked_transaction()?;
    run_steps(connection, 0, version)?;
    stamp(connection, version)?;
    Ok(transaction.commit()?)
}

fn run_steps(connection: &Connection, from: usize, to: usize) -> Result<()> {
    for step in MIGRATIONS[from..to].iter().copied().flatten() {
        match step {
            Step::Sql(sql) => connection.execute_batch(sql)?,
            Step::Rust(run) => run(connection)?,
        }
    }
    Ok(())
}

fn stamp(connection: &Connection, version: usize) -> rusqlite::Result<()> {
    connection.pragma_update(None, "user_version", version as i64)?;
    connection.pragma_update(None, "application_id", APPLICATION_ID)
}

fn backup_path(store: &Path) -> PathBuf {
    with_suffix(store, "-backup")
}

pub fn lock_file(store: &Path) -> Result<File> {
    platform::open_private(
        &with_suffix(store, "-upgrade.lock"),
        OpenOptions::new().write(true),
    )
}

/// Whether an upgrade is under way, or one has failed too recently to be tried again unasked.
pub fn must_wait_to_upgrade(store: &Path) -> Result<bool> {
    let lock = lock_file(store)?;
    let tried = lock.metadata()?;
    let is_recent = tried
        .modified()?
        .elapsed()
        .is_ok_and(|age| age < RETRY_DELAY);
    Ok(lock.try_lock().is_err() || (tried.len() > 0 && is_recent))
}

/// Migrates an older store, after copying it. Returns false if another process has done so, having
/// waited for that.
pub fn upgrade(connection: &Connection, path: &Path) -> Result<bool> {
    let lock = lock_file(path)?;
    lock.lock()?;

    let mut outcome = Ok(());
    let is_older = format(connection)? == Format::Older;
    if is_older {
        outcome = copy(connection, &backup_path(path)).and_then(|()| migrate(connection));
    }
    // The store is whole either way, and the copy holds text that may later be forgotten.
    remove_backup(path)?;
    // A length marks a failure, and takes no space on a full disk.
    lock.set_len(outcome.is_err().into())?;
    lock.set_modified(SystemTime::now())?;
    outcome.map(|()| is_older)
}

/// Removes the copy that a killed upgrade left of a store that is now current.
pub fn remove_backup(path: &Path) -> Result<()> {
    let backup = backup_path(path);
    for file in [with_suffix(&backup, "-journal"), backup] {
        match fs::remove_file(&file) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound && file.exists() => {
                return Err(error).with_context(|| format!("cannot remove {}", file.display()));
            }
            _ => {}
        }
    }
    Ok(())
}

fn copy(connection: &Connection, backup: &Path) -> Result<()> {
    // SQLite fills an empty file, which is how the copy comes to be private.
    platform::open_private(backup, OpenOptions::new().write(true).truncate(true))?;
    connection.execute("VACUUM INTO ?", [backup.to_string_lossy()])?;
    Ok(())
}

pub fn migrate(connection: &Connection) -> Result<()> {
    // With foreign keys on, dropping a table to rebuild it deletes every row that refers to it.
    // The setting cannot change inside a transaction.
    connection.pragma_update(None, "foreign_keys", false)?;
    let outcome = apply_steps(connection);
    connection.pragma_update(None, "foreign_keys", true)?;
    outcome
}

fn apply_steps(connection: &Connection) -> Result<()> {
    let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
    // Another process may have migrated while this one waited for the lock.
    let version = supported_version(connection)?;
    if version == CURRENT_VERSION {
        return Ok(());
    }
    let counts_before = match version {
        0 => None,
        _ => Some((row_counts(connection)?, orphans(connection)?)),
    };
    run_steps(connection, version, CURRENT_VERSION)?;
    if let Some((counts, orphans)) = counts_before {
        check(connection, &counts, orphans)
            .context("the store was not upgraded, and is as it was")?;
    }
    stamp(connection, CURRENT_VERSION)?;
    Ok(transaction.commit()?)
}

fn row_counts(connection: &Connection) -> rusqlite::Result<Vec<i64>> {
    let count = |table| number(connection, &format!("SELECT count(*) FROM {table}"));
    COUNTED_TABLES.into_iter().map(count).collect()
}

fn orphans(connection: &Connection) -> rusqlite::Result<i64> {
    number(connection, "SELECT count(*) FROM pragma_foreign_key_check")
}

/// Rows that were orphans already must not lock their owner out of the store.
fn check(connection: &Connection, counts_before: &[i64], orphans_before: i64) -> Result<()> {
    let counts = counts_before.iter().zip(row_counts(connection)?);
    for (table, (before, after)) in COUNTED_TABLES.iter().zip(counts) {
        if after < *before {
            bail!("{table} would go from {before} rows to {after}; please report that");
        }
    }
    let orphans = orphans(connection)?;
    let verdict: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    ensure!(
        verdict == "ok",
        Damaged(connection.path().unwrap_or_default().into())
    );
    ensure!(
        orphans <= orphans_before,
        "{orphans} rows would refer to rows that are gone; please report that"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn sqlite_has_the_fix_for_wal_reset_corruption() {
        assert!(rusqlite::version_number() >= 3_051_003);
    }
}
