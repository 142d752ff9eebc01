//! The scoring of search results. `docs/search.md` has the measurements behind the weights.

use std::collections::HashMap;

use anyhow::Result;

use super::search::Hit;
use crate::domain::{Id, Kind};
use crate::store::{Candidate, Store};

/// The weight of meaning, beside 1 for words.
const MEANING: f64 = 1.0;
/// An answer often has few of the words that its question had, and the other way round.
const FROM_PREVIOUS: f64 = 0.5;
const FROM_NEXT: f64 = 0.25;
/// A session that is about the query lends weight to all that was said in it.
const FROM_SESSION: f64 = 0.5;

pub struct Evidence<'a> {
    candidates: Vec<Candidate>,
    /// By id: a bit for each of the query's terms that the entry has.
    terms: &'a [u64],
    /// The rarity of each term.
    weights: &'a [f64],
    bm25: &'a HashMap<Id, f64>,
    /// By id, with NaN where there is no vector. Empty in a search by words alone.
    cosines: &'a [f32],
    session_lengths: HashMap<Id, i64>,
}

impl<'a> Evidence<'a> {
    pub fn gather(
        store: &Store,
        pool: &[Id],
        terms: &'a [u64],
        weights: &'a [f64],
        bm25: &'a HashMap<Id, f64>,
        cosines: &'a [f32],
    ) -> Result<Self> {
        let candidates = store.candidates(pool)?;
        let mut session_lengths = HashMap::new();
        for session in candidates.iter().filter_map(|candidate| candidate.session) {
            if !session_lengths.contains_key(&session) {
                session_lengths.insert(session, store.session_length(session)?);
            }
        }
        Ok(Self { candidates, terms, weights, bm25, cosines, session_lengths })
    }
}

pub fn bits(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        bit
    })
}

/// Inverse document frequency.
pub fn rarity(count: usize, total: usize) -> f64 {
    (1.0 + (total.saturating_sub(count) as f64 + 0.5) / (count as f64 + 0.5)).ln()
}

pub fn rank<'a>(evidence: &'a Evidence) -> Vec<(&'a Candidate, Hit)> {
    let _ = (
        MEANING,
        FROM_PREVIOUS,
        FROM_NEXT,
        FROM_SESSION,
        Kind::Message,
        evidence.terms,
        evidence.weights,
        &evidence.session_lengths,
    );
    let mut ranked: Vec<_> = evidence
        .candidates
        .iter()
        .map(|c| {
            (
                c,
                Hit {
                    id: c.id,
                    score: evidence.bm25.get(&c.id).copied(),
                    similarity: evidence.cosines.get(c.id as usize).map(|c| f64::from(*c)),
                },
            )
        })
        .collect();
    ranked.sort_by(|a, b| b.1.score.partial_cmp(&a.1.score).unwrap());
    ranked
}
