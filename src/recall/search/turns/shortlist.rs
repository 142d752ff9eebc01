//! Groups the pool's entries by turn, and chooses the turns that are worth reading.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::Evidence;
use super::read::Voice;
use super::weights::{MEANINGFUL_BYTES, SHORTLIST_MEANING};
use crate::domain::{EntryId, Kind};
use crate::recall::rank::GOOD_COSINE;
use crate::store::{Store, TurnEntry, TurnRowId};

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Group {
    Turn(TurnRowId),
    Alone(EntryId),
}

impl Group {
    fn of(entry: &TurnEntry) -> Self {
        entry.turn.map_or(Self::Alone(entry.id), Self::Turn)
    }
}

#[derive(Default)]
struct Pooled {
    entries: Vec<TurnEntry>,
    words: f64,
    cosine: f64,
}

/// How many hits the entries could give.
pub fn count_turns(store: &Store, ids: &[EntryId]) -> Result<usize> {
    let groups: HashSet<Group> = store.turn_entries(ids)?.iter().map(Group::of).collect();
    Ok(groups.len())
}

/// The pool's entries in each of the `count` most promising turns, the most promising first.
pub fn best(evidence: &Evidence, count: usize) -> Result<Vec<Vec<TurnEntry>>> {
    let words_of = |id| evidence.words.get(&id).map_or(0.0, |words| words.score);
    let cosine_of = |id| {
        let cosine = evidence.cosines.and_then(|cosines| cosines.get(&id));
        cosine.copied().unwrap_or(0.0)
    };
    let mut groups: BTreeMap<Group, Pooled> = BTreeMap::new();
    for entry in evidence.store.turn_entries(evidence.pool)? {
        let words = words_of(entry.id) * Voice::of(&entry).weights().count;
        let is_tiny = entry.kind == Kind::Message && entry.length < MEANINGFUL_BYTES;
        if words == 0.0 && is_tiny {
            continue;
        }
        let pooled = groups.entry(Group::of(&entry)).or_default();
        pooled.words = pooled.words.max(words);
        if !is_tiny {
            pooled.cosine = pooled.cosine.max(cosine_of(entry.id));
        }
        pooled.entries.push(entry);
    }

    // Of equals, the newest come first.
    let mut turns: Vec<Pooled> = groups.into_values().rev().collect();
    let words = turns.iter().map(|turn| turn.words);
    let best_words = words.fold(f64::MIN_POSITIVE, f64::max);
    let cosines = turns.iter().map(|turn| turn.cosine);
    let best_cosine = cosines.fold(GOOD_COSINE, f64::max);
    let promise = |turn: &Pooled| {
        let words = turn.words / best_words;
        // With no vector, the words stand in for the meaning.
        let meaning = if turn.cosine == 0.0 {
            words
        } else {
            turn.cosine / best_cosine
        };
        words + SHORTLIST_MEANING * meaning
    };
    turns.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
    turns.truncate(count);

    let mut shortlist = Vec::new();
    for Pooled { mut entries, .. } in turns {
        let own = |id| words_of(id) / best_words + cosine_of(id) / best_cosine;
        entries.sort_by(|a, b| own(b.id).total_cmp(&own(a.id)));
        shortlist.push(entries);
    }
    Ok(shortlist)
}
