//! What a sync with one remote did.

use serde::Serialize;

use super::marker::Scope;
use crate::capture::Tally;

/// `sync --json` prints it. The field names are a public interface.
#[derive(Serialize)]
pub struct Report {
    pub remote: String,
    pub kind: Scope,
    /// A team's.
    pub project: Option<String>,
    pub files_sent: u64,
    pub files_received: u64,
    /// What was taken in.
    #[serde(flatten)]
    pub tally: Tally,
    /// Entries that another machine forgot, or that their author withdrew.
    pub forgotten: u64,
    /// The files that could not be taken in, each with why.
    pub problems: Vec<String>,
}

impl Report {
    pub fn new(remote: &str, kind: Scope, project: Option<String>) -> Self {
        Self {
            remote: remote.into(),
            kind,
            project,
            files_sent: 0,
            files_received: 0,
            tally: Tally::default(),
            forgotten: 0,
            problems: Vec::new(),
        }
    }

    pub fn skip(&mut self, path: &str, why: impl std::fmt::Display) {
        let problem = anyhow::anyhow!("{path}: {why:#}");
        self.problems.push(crate::log::describe(&problem));
    }
}
