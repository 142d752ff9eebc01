//! Removes what has outlived its use. It leaves local tombstones, so that no import brings it back.

use anyhow::Result;

use crate::app::App;
use crate::domain::time::{self, DAY, Millis};
use crate::domain::{Entry, EntryId, Kind};
use crate::store::{self, MetaKey, Tombstone, TombstoneKey, Tx};

const ENTRIES_PER_TRANSACTION: usize = 300;

#[derive(Default)]
pub struct Pruned {
    pub memories: Vec<Entry>,
    pub messages: usize,
}

/// Whether the configuration asks the worker to prune, and it has not done so today.
pub fn is_due(app: &App) -> Result<bool> {
    if !app.config.prune.auto && app.config.capture.retain_days == 0 {
        return Ok(false);
    }
    let last = app.store.meta(MetaKey::LastPrune)?;
    Ok(last.is_none_or(|last| time::now() - last >= DAY))
}

/// Applies `capture.retain_days`, and with `memories` the `prune.*` keys too.
pub fn prune(app: &App, memories: bool, dry_run: bool) -> Result<Pruned> {
    let App { store, config, .. } = app;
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
    for batch in all.chunks(ENTRIES_PER_TRANSACTION) {
        store.write(|tx| {
            for id in batch {
                remove(tx, *id)?;
            }
            Ok(())
        })?;
        store::give_way();
    }
    store.write(|tx| tx.set_meta(MetaKey::LastPrune, time::now()))?;
    if !all.is_empty() {
        store.scrub()?;
    }
    Ok(pruned)
}

fn days_ago(days: u32) -> Millis {
    time::now() - i64::from(days) * DAY
}

fn remove(tx: &Tx, id: EntryId) -> Result<()> {
    let Some(entry) = tx.stored(id)? else {
        return Ok(());
    };
    // It may have been pinned since it was chosen.
    if tx.is_pinned(id)? {
        return Ok(());
    }
    let kind = entry.content.kind;
    let key = if kind.is_hashed() {
        TombstoneKey::Memory(kind, entry.place.record.into())
    } else {
        TombstoneKey::Keyed(entry.place.record)
    };
    tx.save_tombstone(&key, entry.project, Tombstone::local(time::now()))?;
    // Deriving the turn from what is left of it would remove its memories.
    if kind == Kind::Message
        && let Some(turn) = &entry.place.turn
    {
        tx.seal_turn(turn)?;
    }
    tx.delete_entry(id)
}
