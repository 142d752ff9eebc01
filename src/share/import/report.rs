//! What an import did.

use std::path::PathBuf;

use serde::Serialize;

use crate::capture::Tally;

#[derive(Default, Serialize)]
pub struct Report {
    pub files: u64,
    #[serde(flatten)]
    pub tally: Tally,
    pub unchanged_files: u64,
    /// Empty files, warm-up agents and sessions in which nothing was said.
    pub files_without_dialogue: u64,
    pub excluded_files: u64,
    /// Files of no known format inside a folder.
    pub unknown_files: u64,
    /// Entries that an imported export says were forgotten.
    pub forgotten: u64,
    /// Our own entries that a tombstone of format 1 covers, but that its author may never have had.
    #[serde(skip)]
    pub spared: u64,
    /// Transcripts that have turns but yield no dialogue.
    #[serde(skip)]
    pub silent_files: Vec<PathBuf>,
    #[serde(skip)]
    pub failures: Vec<anyhow::Error>,
}
