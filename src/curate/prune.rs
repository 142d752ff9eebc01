//! Removes what has outlived its use. It leaves local marks, so that no import brings it back.

use anyhow::Result;
use serde::Serialize;

use crate::app::App;
use crate::config::Config;
use crate::domain::time::{self, DAY};
use crate::domain::{Entry, Id, Kind};
use crate::store::{self, Grave, Store, Tombstone, TurnRow, Tx};

const LAST_PRUNE: &str = "last_prune";

#[derive(Default, Serialize)]
pub struct Pruned {
    pub memories: Vec<Entry>,
    pub messages: usize,
}

/// Whether the configuration asks the worker to prune, and it has not done so today.
pub fn is_due(app: &App) -> Result<bool> {
    let is_wanted = app.config.prune.auto || app.config.capture.retain_days > 0;
    Ok(is_wanted
        && app
            .store
            .meta(LAST_PRUNE)?
            .is_none_or(|last| time::now() - last >= DAY))
}

/// Applies `capture.retain_days`, and with `memories` the `prune.*` keys too.
pub fn prune(store: &Store, config: &Config, memories: bool, dry_run: bool) -> Result<Pruned> {
    let days_ago = |days: u32| time::now() - i64::from(days) * DAY;
    let stale = if memories {
        store.stale_memories(
            days_ago(config.prune.after_days),
            config.prune.below_quality,
        )?
    } else {
        Vec::new()
    };
    let expired = if config.capture.retain_days > 0 {
        store.messages_before(days_ago(config.capture.retain_days))?
    } else {
        Vec::new()
    };
    let pruned = Pruned {
        memories: store.entries(&stale)?,
        messages: expired.len(),
    };
    if dry_run {
        return Ok(pruned);
    }
    let all = [stale, expired].concat();
    for slice in all.chunks(300) {
        store.write(|tx| slice.iter().try_for_each(|id| remove(tx, *id)))?;
        store::give_way();
    }
    store.write(|tx| tx.set_meta(LAST_PRUNE, time::now()))?;
    if !all.is_empty() {
        store.scrub()?;
    }
    Ok(pruned)
}

fn remove(tx: &Tx, id: Id) -> Result<()> {
    let Some(entry) = tx.stored(id)? else {
        return Ok(());
    };
    // It may have been pinned since it was chosen.
    if tx.is_pinned(id)? {
        return Ok(());
    }
    let (kind, record) = (entry.content.kind, entry.place.record);
    let grave = if kind.is_hashed() {
        Grave::Memory(kind, record)
    } else {
        Grave::Keyed(record)
    };
    tx.bury(
        &grave,
        entry.project,
        Tombstone {
            at: time::now(),
            local: true,
        },
    )?;
    // Deriving the turn from what is left of it would remove its memories.
    if let Some(turn) = entry
        .place
        .turn
        .filter(|_| kind == Kind::Message)
        .map(|turn| tx.turn(&turn))
        .transpose()?
        .flatten()
    {
        tx.save_turn(&TurnRow {
            textless: true,
            sealed: true,
            ..turn
        })?;
    }
    tx.delete_entry(id)
}
