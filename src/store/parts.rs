//! Reads the parts that `unsent.rs` lists, each without a pass over the store.

use anyhow::Result;

use super::unsent::{ID_BITS, TIME_BITS};
use super::{Store, TombstoneKey};
use crate::domain::time::Millis;
use crate::domain::{EntryId, ProjectId};

/// The first and the last number that give `run` when they are shifted by `bits`.
fn bounds(run: i64, bits: u32) -> (i64, i64) {
    let first = run << bits;
    (first, first | ((1 << bits) - 1))
}

impl Store {
    /// The entries of a run of ids that were said outside any session.
    pub fn sessionless_in_run(&self, run: i64) -> Result<Vec<EntryId>> {
        let sessionless = "
            SELECT id FROM entries e WHERE id BETWEEN ? AND ? AND iif(hash IS NULL,
                session_id IS NULL,
                EXISTS (SELECT 1 FROM sightings WHERE entry_id = e.id AND +session_id IS NULL))";
        self.column(sessionless, bounds(run, ID_BITS))
    }

    /// The entries of a run of ids that have any curation.
    pub fn curated_in_run(&self, run: i64) -> Result<Vec<EntryId>> {
        let curated = "
            SELECT id FROM entries e WHERE id BETWEEN ? AND ?
            AND (pinned_at OR merged_at OR replaced_by
                 OR EXISTS (SELECT 1 FROM events WHERE entry_id = e.id)
                 OR EXISTS (SELECT 1 FROM links WHERE newer = e.id))";
        self.column(curated, bounds(run, ID_BITS))
    }

    pub fn tombstones_in_span(&self, span: i64) -> Result<Vec<(TombstoneKey, ProjectId, Millis)>> {
        let mut tombstones = Vec::new();
        let shared = "SELECT key, project_id, at FROM tombstones
                      WHERE NOT local AND at BETWEEN ? AND ?";
        self.each(shared, bounds(span, TIME_BITS), |row| {
            let key = serde_json::from_str(row.get_ref(0)?.as_str()?)?;
            tombstones.push((key, row.get(1)?, row.get(2)?));
            Ok(())
        })?;
        Ok(tombstones)
    }
}
