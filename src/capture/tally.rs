//! What a capture added, and what it had already.

use std::ops::AddAssign;

use serde::Serialize;

use crate::domain::{Kind, Skipped};

/// `import --json` prints it. The field names are a public interface.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    pub messages: u64,
    pub insights: u64,
    pub observations: u64,
    pub summaries: u64,
    pub notes: u64,
    pub commits: u64,
    pub commands: u64,
    pub known: u64,
    /// Memories that were removed because their source no longer yields them.
    pub removed: u64,
    /// Entries that were not stored because they are forgotten or excluded.
    pub withheld: u64,
    pub skipped: Skipped,
}

impl Tally {
    pub fn count(&mut self, kind: Kind, is_new: bool) {
        let counter = match kind {
            // Running a command again is not saying something twice.
            Kind::Command if !is_new => return,
            _ if !is_new => &mut self.known,
            Kind::Message => &mut self.messages,
            Kind::Insight => &mut self.insights,
            Kind::Observation => &mut self.observations,
            Kind::Summary => &mut self.summaries,
            Kind::Note => &mut self.notes,
            Kind::Commit => &mut self.commits,
            Kind::Command => &mut self.commands,
        };
        *counter += 1;
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.messages += other.messages;
        self.insights += other.insights;
        self.observations += other.observations;
        self.summaries += other.summaries;
        self.notes += other.notes;
        self.commits += other.commits;
        self.commands += other.commands;
        self.known += other.known;
        self.removed += other.removed;
        self.withheld += other.withheld;
        self.skipped += other.skipped;
    }
}
