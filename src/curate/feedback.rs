//! Votes, pins and uses.

use std::time::SystemTime;

use anyhow::Result;

use crate::domain::{Entry, EntryId, time};
use crate::store::{Feedback, FeedbackKind, Store, Tx};
use crate::text::hash;

const KEY_LENGTH: usize = 16;

fn new_feedback(kind: FeedbackKind) -> Feedback {
    let unique = format!("{:?} {}", SystemTime::now(), std::process::id());
    Feedback {
        key: hash::key(&[&unique])[..KEY_LENGTH].into(),
        kind,
        at: time::now(),
    }
}

/// Changes the entry that is shown for `id`, which is its keeper if it was merged.
fn change_shown(
    store: &Store,
    id: EntryId,
    change: impl FnOnce(&Tx, EntryId) -> Result<()>,
) -> Result<Entry> {
    store.write_durably(|tx| {
        let shown = tx.existing_entry(id)?.shown_as();
        change(tx, shown)?;
        tx.existing_entry(shown)
    })
}

pub fn vote(store: &Store, id: EntryId, helpful: bool) -> Result<Entry> {
    let kind = if helpful {
        FeedbackKind::Up
    } else {
        FeedbackKind::Down
    };
    change_shown(store, id, |tx, id| tx.add_feedback(id, &new_feedback(kind)))
}

pub fn pin(store: &Store, id: EntryId, pinned: bool) -> Result<Entry> {
    change_shown(store, id, |tx, id| tx.set_pinned(id, pinned, time::now()))
}

/// Counts that these were opened. Reading must work even when the store cannot be written, so
/// this may fail silently.
pub fn record_use(store: &Store, ids: &[EntryId]) {
    let _ = store.write_if_free(|tx| {
        for id in ids {
            if tx.stored(*id)?.is_some() {
                tx.add_feedback(*id, &new_feedback(FeedbackKind::Use))?;
            }
        }
        Ok(())
    });
}
