//! Salvages a damaged store into a new file, which then takes its place.

mod mend;
mod pages;
mod salvage;
mod schema;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::OpenOptions;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rusqlite::Connection;
use serde::Serialize;

use super::errors::is_damage;
use super::migrations::{self, APPLICATION_ID, CURRENT_VERSION};
use super::{COMMAND_TIMEOUT, Opened, Store, damage, reserve};
use crate::paths::with_suffix;
use crate::platform;
use pages::Pages;
use salvage::Salvage;

/// The tables that say what must not come back.
const BARRIERS: [&str; 3] = ["tombstones", "turns", "marks"];

#[derive(Default, Serialize)]
pub struct Repair {
    /// Where the damaged file is now.
    pub damaged_file: Option<PathBuf>,
    /// The rows of each table in the new store.
    pub salvaged: BTreeMap<String, u64>,
    /// The rows that came from the reserve.
    pub restored: u64,
    /// The rows that each table is known to have lost.
    pub lost: BTreeMap<String, u64>,
    /// These may have lost more than is known.
    pub damaged_tables: BTreeSet<String>,
    /// Some record of what was forgotten, or typed in mode `off`, may be gone.
    pub barriers_lost: bool,
    #[serde(skip)]
    pub has_upgraded: bool,
}

/// Returns `None`, having changed nothing, if the store is sound or there is none.
pub fn repair(path: &Path) -> Result<Option<Repair>> {
    let Some(real) = platform::real_path(path) else {
        return Ok(None);
    };
    // An upgrade must not run meanwhile, nor another repair.
    let lock = migrations::lock_file(path)?;
    lock.lock()?;
    if is_sound(path)? {
        damage::unmark(path)?;
        return Ok(None);
    }
    // From here on, hooks leave their requests in the spool.
    damage::mark(path);
    let write_lock = hold_still(path);
    // It stays open as long as the lock is held, since closing it would drop that.
    let pages = Pages::open(&real).with_context(|| format!("cannot read {}", real.display()))?;

    let draft = with_suffix(&real, "-repairing");
    remove_draft(&draft)?;
    let built = build(path, &pages, &draft).context("the store was not repaired, and is as it was");
    if built.is_err() {
        remove_draft(&draft)?;
    }
    let mut repair = built?;
    damage::mark(path);
    drop((write_lock, pages));
    let replaced = damage::replace(&real, &draft);
    remove_draft(&draft)?;
    repair.damaged_file = Some(replaced?);
    damage::unmark(path)?;
    Ok(Some(repair))
}

fn is_sound(path: &Path) -> Result<bool> {
    let found = Store::open(path, COMMAND_TIMEOUT).and_then(|opened| match opened {
        Opened::Current(store) => store.damage(),
        Opened::Older(older) => older.0.damage(),
    });
    match found {
        Ok(found) => Ok(found.is_empty()),
        Err(error) if is_damage(&error) => Ok(false),
        Err(error) => Err(error),
    }
}

/// Takes the write lock, since an older release does not know the mark. If the store is too
/// damaged for that, nobody can write to it.
fn hold_still(path: &Path) -> Option<Store> {
    let store = Store::connect(path, COMMAND_TIMEOUT).ok()?;
    store.leave_checkpoint_to_others().ok()?;
    store.connection.execute_batch("BEGIN IMMEDIATE").ok()?;
    Some(store)
}

fn remove_draft(draft: &Path) -> Result<()> {
    for suffix in ["", "-journal", "-wal", "-shm"] {
        platform::remove_if_present(&with_suffix(draft, suffix))?;
    }
    Ok(())
}

/// The header's format version, or else the one whose entries are like the file's.
fn format_version(pages: &Pages) -> Result<usize> {
    if let Some(header) = pages.header()
        && i64::from(header.application_id) == APPLICATION_ID
        && (1..=CURRENT_VERSION).contains(&(header.user_version as usize))
    {
        return Ok(header.user_version as usize);
    }
    for version in 1..CURRENT_VERSION {
        let blank = Connection::open_in_memory()?;
        migrations::create_as_of(&blank, version)?;
        let mut tables = schema::tables(&blank)?;
        tables.retain(|table| table.name == "entries");
        let mut records = (1..=pages.count)
            .filter_map(|number| pages.node(number))
            .flat_map(|node| node.records);
        if records.any(|record| tables.iter().any(|entries| entries.fits(&record))) {
            return Ok(version);
        }
    }
    Ok(CURRENT_VERSION)
}

fn build(path: &Path, pages: &Pages, draft: &Path) -> Result<Repair> {
    let version = format_version(pages)?;
    platform::open_private(draft, OpenOptions::new().append(true))?;
    let store = Store::connect(draft, COMMAND_TIMEOUT)?;
    store.prepare_for_bulk()?;
    let target = &store.connection;
    target.pragma_update(None, "temp_store", "FILE")?;
    migrations::create_as_of(target, version)?;

    let transaction = target.unchecked_transaction()?;
    let triggers = salvage::drop_triggers(target)?;
    let salvage = Salvage::run(pages, target)?;
    let mut repair = Repair {
        has_upgraded: version < CURRENT_VERSION,
        damaged_tables: salvage.damaged.clone(),
        ..Repair::default()
    };
    let is_guarded = !repair.has_upgraded
        && match reserve::read(path) {
            Ok(bundles) => {
                repair.restored = salvage.restore(&bundles)?;
                true
            }
            // There is no reserve until there is something to keep in it.
            Err(_) => {
                !salvage.damaged.contains("reserved")
                    && !store.holds("SELECT 1 FROM reserved", [])?
            }
        };
    target.execute_batch(&triggers)?;
    transaction.commit()?;
    migrations::migrate(target)?;

    let has_lost = |table: &str| !is_guarded && salvage.damaged.contains(table);
    repair.barriers_lost = BARRIERS.into_iter().any(has_lost);
    target.pragma_update(None, "foreign_keys", false)?;
    let dropped = store.transact(|tx| {
        tx.rebuild_parents(has_lost("turns"))?;
        if has_lost("tombstones") {
            tx.seal_all_turns()?;
        }
        repair.lost = known_losses(tx)?;
        let dropped = [tx.drop_garbled()?, tx.drop_orphans()?].concat();
        tx.keep_ids_unique()?;
        tx.rebuild_indexes()?;
        tx.restore_sightings()?;
        tx.queue_lost_vectors()?;
        Ok(dropped)
    })?;
    for table in dropped {
        *repair.lost.entry(table).or_default() += 1;
    }
    for table in schema::tables(target)? {
        let rows = store.number(&format!("SELECT count(*) FROM {}", table.name), [])?;
        repair.salvaged.insert(table.name, rows.unsigned_abs());
    }
    target.pragma_update(None, "synchronous", "FULL")?;
    target.pragma_update(None, "journal_mode", "WAL")?;
    Ok(repair)
}

/// Counts the rows that an index names and that are not there.
fn known_losses(store: &Store) -> Result<BTreeMap<String, u64>> {
    let mut lost = BTreeMap::new();
    for table in store.column::<String>("SELECT DISTINCT source FROM remnants", [])? {
        let missing = format!(
            "SELECT count(DISTINCT id) FROM remnants
             WHERE source = ? AND id NOT IN (SELECT rowid FROM {table})"
        );
        let rows = store.number(&missing, [&table])?;
        if rows > 0 {
            lost.insert(table, rows.unsigned_abs());
        }
    }
    Ok(lost)
}
