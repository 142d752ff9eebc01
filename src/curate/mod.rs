//! Keeping the memory in order: editing, feedback, merging, pruning and forgetting.

pub mod dedupe;
pub mod edit;
pub mod feedback;
pub mod forget;
pub mod inventory;
mod leftovers;
mod negation;
pub mod projects;
pub mod prune;
pub mod review;
mod sameness;
