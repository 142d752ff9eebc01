//! The order in which hits are best read, where that differs from the order of their scores.

use std::collections::HashMap;

use anyhow::Result;

use super::Hit;
use crate::domain::{Entry, Kind};
use crate::store::Store;
use crate::text::{self, cut::skeleton};

/// How much of each text is compared.
pub const COMPARED_BYTES: usize = 20_000;

/// An entry, with its text in the form in which repeats are looked for.
struct Comparable {
    entry: Entry,
    skeleton: String,
}

impl Comparable {
    fn goes_before(&self, other: &Self) -> bool {
        let is_repeated = self.entry.content.kind.is_hashed()
            && other.entry.content.kind == Kind::Message
            && other.skeleton.contains(&self.skeleton);
        is_repeated
            || self.entry.links.may_replace.contains(&other.entry.id)
            || other.entry.links.replaced_by == Some(self.entry.id)
    }
}

/// Puts a memory before any message that repeats it, and a newer memory before the one that it
/// may replace. The scores stay where they are, so that they still descend.
pub fn put_in_reading_order(store: &Store, hits: &mut [Hit]) -> Result<()> {
    let mut entries = HashMap::new();
    for hit in hits.iter() {
        if let Some(entry) = store.entry(hit.id)? {
            let skeleton = skeleton(text::head(&entry.content.text, COMPARED_BYTES));
            entries.insert(hit.id, Comparable { entry, skeleton });
        }
    }
    let scores: Vec<Option<f64>> = hits.iter().map(|hit| hit.score).collect();
    for index in 1..hits.len() {
        let Some(entry) = entries.get(&hits[index].id) else {
            continue;
        };
        let must_follow = |hit: &Hit| {
            entries
                .get(&hit.id)
                .is_some_and(|other| entry.goes_before(other))
        };
        if let Some(first) = hits[..index].iter().position(must_follow) {
            hits[first..=index].rotate_right(1);
        }
    }
    for (hit, score) in hits.iter_mut().zip(scores) {
        hit.score = score;
    }
    Ok(())
}
