//! Keeping the memory in order: feedback, merging, pruning and forgetting.

pub mod dedupe;
pub mod feedback;
pub mod forget;
pub mod prune;
mod sameness;

use anyhow::{Context, Result};

use crate::domain::{Entry, Id};
use crate::store::Store;

pub fn existing(store: &Store, id: Id) -> Result<Entry> {
    store
        .entry(id)?
        .with_context(|| format!("there is no entry {id}; `afterword search` shows ids"))
}
