//! The signs of all of one model's vectors, which narrow a search to the few worth reading.

use anyhow::Result;

use super::retrieve::Eligible;
use crate::model::signs::SignProbe;
use crate::model::vector::{self, Signs};
use crate::store::{Store, VectorKey};

/// It only grows, so it may list vectors that have since been deleted.
#[derive(Default)]
pub struct CoarseIndex {
    /// These two have an item for each piece. A vector's pieces are adjacent.
    signs: Vec<Signs>,
    keys: Vec<VectorKey>,
    last_serial: i64,
}

impl CoarseIndex {
    /// Of the vectors that were written after `serial`.
    pub fn read(store: &Store, model: &str, serial: i64) -> Result<Self> {
        let mut index = Self {
            last_serial: serial,
            ..Self::default()
        };
        store.scan_vectors(model, serial, |key, pieces| {
            index.signs.extend(vector::signs(pieces));
            index.keys.resize(index.signs.len(), key);
            index.last_serial = key.serial;
        })?;
        Ok(index)
    }

    pub fn last_serial(&self) -> i64 {
        self.last_serial
    }

    pub fn append(&mut self, later: Self) {
        if self.keys.is_empty() {
            *self = later;
        } else {
            self.signs.extend(later.signs);
            self.keys.extend(later.keys);
            self.last_serial = later.last_serial;
        }
    }

    /// One for each piece.
    pub fn estimates(&self, probe: &SignProbe) -> Vec<i16> {
        let estimates = self.signs.iter().map(|signs| probe.estimate(signs));
        estimates.collect()
    }

    /// The `count` eligible vectors that have the highest `estimates`, in the order of the store.
    pub fn most_promising(
        &self,
        estimates: &[i16],
        eligible: &Eligible,
        count: usize,
    ) -> Vec<VectorKey> {
        let mut best: Vec<(i16, VectorKey)> = Vec::new();
        // Nearly every piece fails this test, which is far cheaper than asking if it is eligible.
        let mut least = i16::MIN;
        // Of equals, the newest are kept.
        for (estimate, key) in estimates.iter().zip(&self.keys).rev() {
            if *estimate <= least || !eligible.contains(key.entry) {
                continue;
            }
            if let Some((highest, last)) = best.last_mut()
                && last == key
            {
                *highest = *estimate.max(highest);
                continue;
            }
            if best.len() > count.saturating_mul(2) {
                least = keep_best(&mut best, count);
            }
            best.push((*estimate, *key));
        }
        if best.len() > count {
            keep_best(&mut best, count);
        }
        let mut keys: Vec<VectorKey> = best.into_iter().map(|(_, key)| key).collect();
        keys.sort_unstable();
        keys
    }
}

/// Returns the highest estimate that it dropped.
fn keep_best(estimated: &mut Vec<(i16, VectorKey)>, count: usize) -> i16 {
    let (_, (dropped, _), _) = estimated.select_nth_unstable_by(count, |a, b| b.cmp(a));
    let dropped = *dropped;
    estimated.truncate(count);
    dropped
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::EntryId;
    use crate::recall::ids::IdSet;

    #[test]
    fn a_vector_counts_once_by_its_best_piece() {
        let key = |serial| VectorKey {
            serial,
            entry: EntryId(serial),
        };
        let pieces = (1..=100).flat_map(|serial| [key(serial); 3]);
        let index = CoarseIndex {
            keys: pieces.collect(),
            ..CoarseIndex::default()
        };
        let mut estimates = vec![0; 300];
        estimates[..3].fill(9);
        estimates[31] = 5;
        estimates[61] = 7;
        let mut excluded = IdSet::default();
        excluded.insert(EntryId(21));
        let best = index.most_promising(&estimates, &Eligible::Except(excluded), 3);
        assert_eq!(best, [1, 11, 100].map(key));
    }
}
