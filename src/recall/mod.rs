//! Getting things back: search, the agent tree, and what is put into Claude's context.

pub mod context;
mod matches;
pub mod period;
pub mod query;
mod rank;
pub mod reference;
mod relevance;
pub mod scope;
pub mod search;
pub mod semantic;
pub mod snippet;
pub mod tree;
