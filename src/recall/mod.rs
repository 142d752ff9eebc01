//! Getting things back: search, the agent tree, and what is put into the agent's context.
//!
//! `retrieve` finds which entries have which words. `search` ranks those for someone who asked.
//! `choose` picks the few that are worth volunteering, and `pack` fits them into a budget.

pub mod ask;
pub mod audience;
mod bm25;
pub mod choose;
mod ids;
pub mod inject;
pub mod lookup;
mod pack;
pub mod period;
pub mod query;
mod rank;
pub mod reference;
mod relevance;
mod retrieve;
pub mod search;
pub mod semantic;
pub mod show;
pub mod snippet;
pub mod tree;

pub use choose::Occasion;
