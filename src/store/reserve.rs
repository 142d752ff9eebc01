//! The reserve: a second copy, in a small file of its own, of the rows that no transcript could
//! give back. Only `repair` reads it.
//!
//! Triggers note which of those rows a transaction has changed, and they are copied, or their
//! copies erased, once it has committed. Ordinary capture changes none, and never opens the file.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rusqlite::types::Value;
use rusqlite::{Connection, OpenFlags, Row};
use serde::{Deserialize, Serialize};

use super::errors::{Damaged, is_damage};
use super::{Store, Tx};
use crate::paths::with_suffix;
use crate::platform;

/// For each source in the table `reserved`, the tables that are copied, and how its key picks
/// their rows.
const PARTS: [(&str, &str, &str); 11] = [
    ("tombstones", "tombstones", "key = ?"),
    ("turns", "turns", "id = ? AND sealed"),
    ("marks", "marks", "session_id = ? AND withheld_by = 'off'"),
    ("actions", "actions", "id = ?"),
    ("entries", "entries", "id = ?"),
    ("entries", "sightings", "entry_id = ?"),
    ("entries", "events", "entry_id = ?"),
    ("entries", "cues", "entry_id = ?"),
    ("sessions", "sessions", "id = ?"),
    ("projects", "projects", "id = ?"),
    ("projects", "project_aliases", "project_id = ?"),
];
/// A row means little without these, so they are copied with it.
const PARENTS: [(&str, &str); 2] = [("session_id", "sessions"), ("project_id", "projects")];

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Field {
    Integer(i64),
    Real(f64),
    Text(String),
    Blob(Vec<u8>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct CopiedRow {
    pub table: String,
    /// Those that are not NULL, by name.
    fields: BTreeMap<String, Field>,
}

impl CopiedRow {
    fn of(table: &str, row: &Row) -> rusqlite::Result<Self> {
        let mut fields = BTreeMap::new();
        for (index, name) in row.as_ref().column_names().enumerate() {
            let field = match row.get(index)? {
                Value::Null => continue,
                Value::Integer(number) => Field::Integer(number),
                Value::Real(number) => Field::Real(number),
                Value::Text(text) => Field::Text(text),
                Value::Blob(bytes) => Field::Blob(bytes),
            };
            fields.insert(name.to_string(), field);
        }
        let table = table.into();
        Ok(Self { table, fields })
    }

    pub fn value(&self, column: &str) -> Value {
        match self.fields.get(column) {
            None => Value::Null,
            Some(Field::Integer(number)) => Value::Integer(*number),
            Some(Field::Real(number)) => Value::Real(*number),
            Some(Field::Text(text)) => Value::Text(text.clone()),
            Some(Field::Blob(bytes)) => Value::Blob(bytes.clone()),
        }
    }
}

/// All that is copied for one row of `reserved`.
pub(super) struct Bundle {
    pub source: String,
    pub key: Value,
    pub rows: Vec<CopiedRow>,
}

pub(super) fn path_of(store: &Path) -> PathBuf {
    with_suffix(store, "-reserve")
}

pub(super) fn remove(store: &Path) -> Result<()> {
    let path = path_of(store);
    for file in [with_suffix(&path, "-journal"), path] {
        platform::remove_if_present(&file)?;
    }
    Ok(())
}

fn connect(store: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    Ok(Connection::open_with_flags(path_of(store), flags)?)
}

pub(super) fn read(store: &Path) -> Result<Vec<Bundle>> {
    let reserve = connect(store)?;
    let mut all = reserve.prepare("SELECT source, key, copied FROM bundles")?;
    let mut bundles = Vec::new();
    for row in all.query_map([], |row| row.try_into())? {
        let (source, key, json): (String, Value, String) = row?;
        let rows = serde_json::from_str(&json)?;
        bundles.push(Bundle { source, key, rows });
    }
    Ok(bundles)
}

impl Store {
    pub(super) fn is_reserve_stale(&self) -> Result<bool> {
        self.holds("SELECT 1 FROM reserved WHERE stale", [])
    }

    /// Copies what the reserve lacks, which is all if it is missing or unreadable.
    pub fn mend_reserve(&self) -> Result<()> {
        if self.is_scratch() || !self.holds("SELECT 1 FROM reserved", [])? {
            return Ok(());
        }
        if self.is_reserve_stale()? || read(&self.path).is_err() {
            self.renew_reserve()?;
        }
        Ok(())
    }

    /// Copies all anew, so that the reserve has nothing that the store has not.
    pub fn renew_reserve(&self) -> Result<()> {
        self.update_reserve(Extent::All, true)
    }

    pub(super) fn update_reserve(&self, extent: Extent, is_durable: bool) -> Result<()> {
        if self.is_scratch() {
            return Ok(());
        }
        // The store's write lock serves for both files.
        let updated = self.transact(|tx| {
            let exists = fs::metadata(path_of(&self.path)).is_ok_and(|file| file.len() > 0);
            let extent = if exists { extent } else { Extent::All };
            match tx.copy_to_reserve(extent, is_durable) {
                Err(error) if is_unusable(&error) => {
                    remove(&self.path)?;
                    tx.copy_to_reserve(Extent::All, is_durable)
                }
                outcome => outcome,
            }
        });
        updated.with_context(|| format!("cannot update {}", path_of(&self.path).display()))
    }

    fn bundle(&self, source: &str, key: &Value) -> Result<Vec<CopiedRow>> {
        let mut rows = Vec::new();
        for (_, table, condition) in PARTS.iter().filter(|part| part.0 == source) {
            let select = format!("SELECT * FROM {table} WHERE {condition}");
            rows.extend(self.rows(&select, [key], |row| CopiedRow::of(table, row))?);
        }
        Ok(rows)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Stale,
    All,
}

/// Whether the reserve is what is damaged. Damage to the store comes with its explanation.
fn is_unusable(error: &anyhow::Error) -> bool {
    is_damage(error) && !error.is::<Damaged>()
}

impl Tx<'_> {
    fn copy_to_reserve(&self, extent: Extent, is_durable: bool) -> Result<()> {
        let path = path_of(&self.path);
        if !path.exists() {
            if !self.holds("SELECT 1 FROM reserved", [])? {
                return Ok(());
            }
            platform::open_private(&path, OpenOptions::new().append(true))?;
        }
        let mut reserve = connect(&self.path)?;
        let synchronous = if is_durable { "FULL" } else { "OFF" };
        reserve.pragma_update(None, "synchronous", synchronous)?;
        reserve.pragma_update(None, "secure_delete", true)?;
        let reserve = reserve.transaction()?;
        reserve.execute_batch(
            "CREATE TABLE IF NOT EXISTS bundles (source, key, copied, PRIMARY KEY (source, key))",
        )?;
        if extent == Extent::All {
            reserve.execute("DELETE FROM bundles", [])?;
            self.run("UPDATE reserved SET stale = 1", [])?;
        }
        // Copying a row may add its parents.
        while self.is_reserve_stale()? {
            let stale = "SELECT source, key FROM reserved WHERE stale";
            for row in self.rows(stale, [], |row| row.try_into())? {
                let (source, key): (String, Value) = row;
                self.copy_bundle(&reserve, &source, &key)?;
            }
        }
        Ok(reserve.commit()?)
    }

    fn copy_bundle(&self, reserve: &Connection, source: &str, key: &Value) -> Result<()> {
        let rows = self.bundle(source, key)?;
        if rows.is_empty() {
            let erase = "DELETE FROM bundles WHERE source = ? AND key = ?";
            reserve.prepare_cached(erase)?.execute((source, key))?;
            let unlist = "DELETE FROM reserved WHERE source = ? AND key = ?";
            return self.run(unlist, (source, key));
        }
        reserve
            .prepare_cached("REPLACE INTO bundles VALUES (?, ?, ?)")?
            .execute((source, key, serde_json::to_string(&rows)?))?;
        let done = "UPDATE reserved SET stale = 0 WHERE source = ? AND key = ?";
        self.run(done, (source, key))?;
        for row in &rows {
            for (column, parent) in PARENTS {
                if let Value::Integer(id) = row.value(column) {
                    let add = "INSERT INTO reserved VALUES (?, ?, 1) ON CONFLICT DO NOTHING";
                    self.run(add, (parent, id))?;
                }
            }
        }
        Ok(())
    }
}
