//! The memories that wait for the person's verdict.

use anyhow::Result;

use crate::domain::{Entry, EntryId, Kind, Producer};
use crate::store::{Filter, Store};

/// Narrows a filter to what something other than the person has stated.
pub fn narrow(filter: &mut Filter) {
    if filter.kinds.is_empty() {
        filter.kinds = Kind::STATEMENTS.to_vec();
    }
    if filter.producers.is_empty() {
        filter.producers = vec![
            Producer::Assistant,
            Producer::Model,
            Producer::Rule,
            Producer::Import,
        ];
    }
}

/// The memory, unless it was kept, edited, pinned, voted on, merged or replaced. These all travel
/// in exports, so a review needs no record of its own.
pub fn if_waiting(store: &Store, id: EntryId) -> Result<Option<Entry>> {
    Ok(store.entry(id)?.filter(|entry| {
        entry.content.kind.is_statement()
            && entry.content.producer != Some(Producer::Person)
            && !entry.pinned
            && entry.votes == 0
            && entry.links.replaced_by.is_none()
            && entry.links.merged_into.is_none()
    }))
}
