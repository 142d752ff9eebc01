//! Brings a store's schema up to date, however many processes try at once.

use std::time::Duration;

use anyhow::{Result, ensure};
use rusqlite::{Connection, Transaction, TransactionBehavior};

use super::retry;

/// A store's format version is the number of these that it has had.
const MIGRATIONS: [&str; 1] = [include_str!("migrations/0001_initial.sql")];

/// "AFTW": tells our stores from other SQLite files.
const APPLICATION_ID: i64 = 0x4146_5457;

fn number(connection: &Connection, query: &str) -> rusqlite::Result<i64> {
    connection.query_row(query, [], |row| row.get(0))
}

/// Returns the store's format version.
pub fn refuse_newer(connection: &Connection) -> Result<usize> {
    let version = usize::try_from(number(connection, "PRAGMA user_version")?).unwrap_or(usize::MAX);
    ensure!(
        version <= MIGRATIONS.len(),
        "the store has format version {version}, but afterword {} knows only up to version {}; upgrade afterword",
        env!("CARGO_PKG_VERSION"),
        MIGRATIONS.len(),
    );
    Ok(version)
}

pub fn run(connection: &Connection, patience: Duration) -> Result<()> {
    let version = refuse_newer(connection)?;
    let is_ours = number(connection, "PRAGMA application_id")? == APPLICATION_ID;
    if is_ours && version == MIGRATIONS.len() {
        return Ok(());
    }
    // One query, so that both facts are of the same moment.
    let foreign = format!(
        "SELECT count(*) FROM sqlite_schema, pragma_application_id WHERE application_id != {APPLICATION_ID}"
    );
    ensure!(
        number(connection, &foreign)? == 0,
        "{} is another program's database; point AFTERWORD_DB at a file of its own",
        connection.path().unwrap_or_default(),
    );

    // The first switch to WAL ignores the busy timeout.
    let mode: String = retry(patience, || {
        connection.query_row("PRAGMA journal_mode = WAL", [], |row| row.get(0))
    })?;
    ensure!(
        mode == "wal" || mode == "memory",
        "the store's disk does not support WAL; set AFTERWORD_HOME to a local folder"
    );

    let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
    // Another process may have migrated while this one waited for the lock.
    for migration in &MIGRATIONS[refuse_newer(connection)?..] {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    Ok(transaction.commit()?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn sqlite_has_the_fix_for_wal_reset_corruption() {
        assert!(rusqlite::version_number() >= 3_051_003);
    }
}
