//! Collections of entry ids, whose size follows what is put in and not what the store holds.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use crate::domain::EntryId;

pub type IdMap<T> = HashMap<EntryId, T, BuildHasherDefault<IdHasher>>;

/// One multiplication. A search hashes ids by the hundred thousand, and nobody can choose them to
/// collide, so the standard hasher's strength would only cost time.
#[derive(Default)]
pub struct IdHasher(u64);

/// 2^64 divided by the golden ratio, which spreads consecutive numbers evenly.
const FIBONACCI: u64 = 0x9E37_79B9_7F4A_7C15;

impl Hasher for IdHasher {
    fn write(&mut self, bytes: &[u8]) {
        for byte in bytes {
            self.write_u64(u64::from(*byte));
        }
    }

    fn write_u64(&mut self, number: u64) {
        self.0 = (self.0 ^ number).wrapping_mul(FIBONACCI);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// A sparse bit set. A project's ids come in runs, so one costs little more than a bit.
#[derive(Default)]
pub struct IdSet {
    /// By the number of each block of 64 ids.
    blocks: IdMap<u64>,
}

impl IdSet {
    /// The id's block, and its bit in that.
    fn locate(EntryId(id): EntryId) -> (EntryId, u64) {
        let block_size = i64::from(u64::BITS);
        (EntryId(id / block_size), 1 << (id % block_size))
    }

    pub fn insert(&mut self, id: EntryId) {
        let (block, bit) = Self::locate(id);
        *self.blocks.entry(block).or_default() |= bit;
    }

    pub fn contains(&self, id: EntryId) -> bool {
        let (block, bit) = Self::locate(id);
        self.blocks.get(&block).is_some_and(|bits| bits & bit != 0)
    }
}

/// Keeps the `count` ids with the highest scores; of equals, the newest.
pub struct TopIds {
    count: usize,
    scored: Vec<(f64, EntryId)>,
}

impl TopIds {
    pub fn new(count: usize) -> Self {
        Self {
            count,
            scored: Vec::new(),
        }
    }

    pub fn offer(&mut self, id: EntryId, score: f64) {
        self.scored.push((score, id));
        // Trimming only now and then keeps the cost of an offer constant.
        if self.scored.len() > self.count.saturating_mul(2) {
            self.trim();
        }
    }

    fn trim(&mut self) {
        if self.scored.len() > self.count {
            self.scored
                .select_nth_unstable_by(self.count, |a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
            self.scored.truncate(self.count);
        }
    }

    /// In no order.
    pub fn into_ids(mut self) -> Vec<EntryId> {
        self.trim();
        self.scored.into_iter().map(|(_, id)| id).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_holds_what_was_put_in() {
        let mut set = IdSet::default();
        let ids = [1, 63, 64, 700].map(EntryId);
        for id in ids {
            set.insert(id);
        }
        let held: Vec<EntryId> = (0..1000)
            .map(EntryId)
            .filter(|id| set.contains(*id))
            .collect();
        assert_eq!(held, ids);
    }

    #[test]
    fn of_equal_scores_the_newest_are_kept() {
        let mut top = TopIds::new(3);
        for id in 1..100 {
            top.offer(EntryId(id), if id == 7 { 1.0 } else { 0.5 });
        }
        let mut kept = top.into_ids();
        kept.sort();
        assert_eq!(kept, [7, 98, 99].map(EntryId));
    }
}
