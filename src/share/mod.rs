//! Moves memory between stores, and brings it in from other tools.

pub mod export;
mod format_1;
pub mod import;
mod record;
pub mod sync;
