//! Votes, pins and uses.

use anyhow::Result;

use super::existing;
use crate::domain::{Entry, Id, time};
use crate::store::{Event, EventKind, Store, Tx};
use crate::text::hash;

fn event(kind: EventKind) -> Event {
    let unique = format!("{:?} {}", std::time::SystemTime::now(), std::process::id());
    Event {
        key: hash::key(&[&unique])[..16].into(),
        kind,
        at: time::now(),
    }
}

/// Changes the entry that is shown for `id`, which is its keeper if it was merged.
fn steer(store: &Store, id: Id, change: impl FnOnce(&Tx, Id) -> Result<()>) -> Result<Entry> {
    store.write_durably(|tx| {
        let id = existing(tx, id)?.merged_into.unwrap_or(id);
        change(tx, id)?;
        existing(tx, id)
    })
}

pub fn vote(store: &Store, id: Id, helpful: bool) -> Result<Entry> {
    steer(store, id, |tx, id| {
        tx.add_event(
            id,
            &event(if helpful {
                EventKind::Up
            } else {
                EventKind::Down
            }),
        )
        .map(drop)
    })
}

pub fn pin(store: &Store, id: Id, pinned: bool) -> Result<Entry> {
    steer(store, id, |tx, id| tx.set_pinned(id, pinned, time::now()))
}

/// Counts that these were opened. Reading must work even when the store cannot be written, so it may fail silently.
pub fn record_use(store: &Store, ids: &[Id]) {
    let record = |tx: &Tx| {
        ids.iter().try_for_each(|id| {
            tx.stored(*id)?.map_or(Ok(()), |_| {
                tx.add_event(*id, &event(EventKind::Use)).map(drop)
            })
        })
    };
    let _ = store.write_if_free(record);
}
