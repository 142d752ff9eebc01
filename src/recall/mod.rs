//! Getting things back: search, the agent tree, and what is put into the agent's context.
//!
//! `retrieve` finds which entries have which words. `search` ranks those for someone who asked.
//! `choose` gathers what might be worth volunteering, `selection` takes the few that are, and
//! `pack` fits them into a budget.

pub mod ask;
pub mod audience;
pub mod blame;
mod bm25;
mod brief;
pub mod choose;
mod coarse;
pub mod completion;
mod failure;
mod forms;
mod handoff;
mod ids;
pub mod inject;
pub mod journal;
pub mod lookup;
pub mod offer;
mod pack;
pub mod period;
pub mod query;
mod rank;
pub mod reference;
mod relevance;
pub mod resume;
mod retrieve;
pub mod search;
mod selection;
pub mod semantic;
pub mod sessions;
pub mod show;
pub mod snippet;
pub mod tree;
pub mod turns;

pub use choose::Occasion;
