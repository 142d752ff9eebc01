//! The scoring of search results. `docs/search.md` has the measurements behind the weights.
//!
//! Each kind of evidence is scaled so that the best entry has 1. Unlike standardised scores, that
//! keeps the balance between them the same in a store of any size.

use std::collections::HashMap;

use super::matches::{Words, bits, rarity};
use super::period::Period;
use super::search::Hit;
use crate::domain::{Id, Kind};
use crate::store::Candidate;

/// The weight of meaning, beside 1 for words.
const MEANING: f64 = 1.0;
/// Cosines are scaled as if the best were at least this, so that the least unlike entry is not taken for a match.
const GOOD_COSINE: f64 = 0.45;
/// An answer often has few of the words that its question had, and the other way round.
const FROM_EARLIER: [f64; 2] = [0.45, 0.18];
const FROM_LATER: [f64; 2] = [0.3, 0.12];
/// A session that is about the query lends weight to all that was said in it.
const FROM_SESSION: f64 = 0.6;
const FROM_PERIOD: f64 = 0.75;
/// A message that ends by asking has less to tell than its answer.
const QUESTION: f64 = 0.85;
/// BM25 favours short texts, but below this many bytes a message seldom says much.
const FULL_LENGTH: f64 = 150.0;

pub struct Evidence<'a> {
    pub candidates: &'a [Candidate],
    pub words: &'a HashMap<Id, Words>,
    /// By id, with NaN where there is no vector. Empty in a search by words alone.
    pub cosines: &'a [f32],
    pub period: Period,
}

/// The candidates, best first.
pub fn rank<'a>(evidence: &Evidence<'a>) -> Vec<(&'a Candidate, Hit)> {
    let Evidence {
        candidates,
        words,
        cosines,
        period,
    } = evidence;
    let cosine = |id: Id| {
        cosines
            .get(id as usize)
            .map(|cosine| f64::from(*cosine))
            .filter(|cosine| !cosine.is_nan())
    };
    let bm25 = |id: Id| words.get(&id).map_or(0.0, |words| words.score);
    let best_words = candidates
        .iter()
        .map(|entry| bm25(entry.id))
        .fold(f64::MIN_POSITIVE, f64::max);
    let best_cosine = candidates
        .iter()
        .filter_map(|entry| cosine(entry.id))
        .fold(GOOD_COSINE, f64::max);
    let weight = if cosines.is_empty() { 0.0 } else { MEANING };
    let words = |id: Id| (bm25(id) / best_words).min(1.5);
    let own = |id: Id| {
        // Cubing keeps a vague likeness from counting. With no vector yet, the words stand in.
        let meaning =
            cosine(id).map_or(words(id), |cosine| (cosine.max(0.0) / best_cosine).powi(3));
        (words(id) + weight * meaning) / (1.0 + weight)
    };

    let earlier: HashMap<Id, Id> = candidates
        .iter()
        .filter_map(|entry| Some((entry.id, entry.previous?)))
        .collect();
    let later: HashMap<Id, Id> = earlier
        .iter()
        .map(|(later, earlier)| (*earlier, *later))
        .collect();
    let lent = |id: Id, links: &HashMap<Id, Id>, shares: [f64; 2]| -> f64 {
        let neighbours = std::iter::successors(links.get(&id), |id| links.get(id));
        neighbours
            .zip(shares)
            .map(|(id, share)| share * own(*id))
            .sum()
    };
    let sessions = session_scores(evidence);

    let score = |entry: &Candidate| {
        let (id, own) = (entry.id, own(entry.id));
        let session = entry
            .session
            .and_then(|session| sessions.get(&session).copied())
            .unwrap_or(0.0);
        let when = FROM_PERIOD * period.share(entry.created_at);
        let score = if entry.kind == Kind::Message {
            let context = lent(id, &earlier, FROM_EARLIER) + lent(id, &later, FROM_LATER);
            let substance = (entry.length as f64 / FULL_LENGTH).min(1.0).powf(0.15);
            (own * if entry.asks { QUESTION } else { 1.0 }
                + context
                + FROM_SESSION * session
                + when)
                * substance
        } else {
            // A memory stands alone, so it is its own context.
            let context = if entry.kind == Kind::Summary {
                0.3
            } else {
                0.75
            };
            (own * (1.0 + context) + FROM_SESSION * session.max(own) + when)
                * (0.7 + 0.5 * entry.quality.unwrap_or(0.5))
        };
        score * standing(entry)
    };
    let hit = |entry: &Candidate| Hit {
        id: entry.id,
        score: Some(score(entry)),
        similarity: cosine(entry.id),
    };
    let mut ranked: Vec<_> = candidates.iter().map(|entry| (entry, hit(entry))).collect();
    let order = |(entry, hit): &(&Candidate, Hit)| (hit.score, entry.created_at, entry.id);
    ranked.sort_by(|a, b| {
        order(b)
            .partial_cmp(&order(a))
            .unwrap_or(std::cmp::Ordering::Equal)
    });
    ranked
}

/// What people have said about an entry.
fn standing(entry: &Candidate) -> f64 {
    let votes = 1.0 + 0.1 * entry.votes.clamp(-4, 2) as f64;
    votes * if entry.pinned { 1.2 } else { 1.0 } * if entry.replaced { 0.5 } else { 1.0 }
}

/// BM25 over the candidates' sessions, where a term counts once for each message that has it.
fn session_scores(evidence: &Evidence) -> HashMap<Id, f64> {
    let mut counts: HashMap<Id, [u32; 64]> = HashMap::new();
    for entry in evidence
        .candidates
        .iter()
        .filter(|entry| entry.kind == Kind::Message)
    {
        let Some(session) = entry.session else {
            continue;
        };
        let counts = counts.entry(session).or_insert([0; 64]);
        bits(evidence.words.get(&entry.id).map_or(0, |words| words.terms))
            .for_each(|term| counts[term] += 1);
    }
    let rarities: [f64; 64] = std::array::from_fn(|term| {
        rarity(
            counts.values().filter(|counts| counts[term] > 0).count(),
            counts.len(),
        )
    });
    let score = |counts: &[u32; 64]| -> f64 {
        counts
            .iter()
            .zip(rarities)
            .map(|(count, rarity)| rarity * f64::from(*count) / (f64::from(*count) + 1.2))
            .sum()
    };
    let best = counts.values().map(score).fold(f64::MIN_POSITIVE, f64::max);
    counts
        .iter()
        .map(|(session, counts)| (*session, score(counts) / best))
        .collect()
}
