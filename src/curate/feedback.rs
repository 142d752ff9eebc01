//! Votes, pins and uses.

use std::time::SystemTime;

use anyhow::Result;

use crate::domain::{Entry, EntryId, extend_unique, time};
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

fn new_vote(helpful: bool) -> Feedback {
    new_feedback(if helpful {
        FeedbackKind::Up
    } else {
        FeedbackKind::Down
    })
}

pub fn vote(store: &Store, id: EntryId, helpful: bool) -> Result<Entry> {
    change_shown(store, id, |tx, id| tx.add_feedback(id, &new_vote(helpful)))
}

/// Gives each entry one vote. If an id is wrong, none gets any.
pub fn vote_on_all(store: &Store, ids: &[EntryId], helpful: bool) -> Result<Vec<Entry>> {
    store.write_durably(|tx| {
        let mut shown = Vec::new();
        for id in ids {
            extend_unique(&mut shown, [tx.existing_entry(*id)?.shown_as()]);
        }
        for id in &shown {
            tx.add_feedback(*id, &new_vote(helpful))?;
        }
        tx.entries(&shown)
    })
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
