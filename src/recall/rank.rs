//! The scoring of single entries. `docs/search.md` has the measurements behind the weights.
//!
//! Each kind of evidence is scaled so that the best entry has 1. Unlike standardised scores, that
//! keeps the balance between them the same in a store of any size.

use std::cmp::Ordering;
use std::collections::HashMap;

use super::bm25::{SATURATION, WordScore, inverse_frequency};
use super::ids::IdMap;
use super::period::Period;
use super::query::MAX_TERMS;
use super::retrieve::terms_in;
use crate::domain::{EntryId, Kind, SessionId};
use crate::store::{Candidate, Standing};

/// The weight of meaning, beside 1 for words.
const MEANING: f64 = 1.0;
/// Cosines are scaled as if the best were at least this, so that the least unlike entry is not
/// taken for a match.
pub const GOOD_COSINE: f64 = 0.45;
/// Raising a cosine to this power keeps a vague likeness from counting.
const COSINE_POWER: i32 = 3;
/// A neighbour that a filter left out may match better than the best candidate, up to this.
const MAX_WORDS: f64 = 1.5;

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
const LENGTH_POWER: f64 = 0.15;

/// A memory stands alone, so it is its own context, with this weight.
const MEMORY_CONTEXT: f64 = 0.75;
const SUMMARY_CONTEXT: f64 = 0.3;
/// A memory's score is multiplied by the base plus this weight of its quality.
const QUALITY_BASE: f64 = 0.7;
const QUALITY_WEIGHT: f64 = 0.5;
const UNKNOWN_QUALITY: f64 = 0.5;

const PER_VOTE: f64 = 0.1;
const MIN_VOTES: i64 = -4;
const MAX_VOTES: i64 = 2;
const PINNED: f64 = 1.2;
const REPLACED: f64 = 0.5;

pub struct Evidence<'a> {
    pub candidates: &'a [Candidate],
    pub words: &'a IdMap<WordScore>,
    /// Of the entries that have a vector. `None` in a search by words alone.
    pub cosines: Option<&'a IdMap<f64>>,
    pub period: Period,
}

impl Evidence<'_> {
    fn words_of(&self, id: EntryId) -> WordScore {
        self.words.get(&id).copied().unwrap_or_default()
    }

    fn cosine_of(&self, id: EntryId) -> Option<f64> {
        self.cosines?.get(&id).copied()
    }
}

pub struct Ranked<'a> {
    pub candidate: &'a Candidate,
    pub score: f64,
    pub similarity: Option<f64>,
}

/// The candidates, best first.
pub fn rank<'a>(evidence: &Evidence<'a>) -> Vec<Ranked<'a>> {
    let scorer = Scorer::new(evidence);
    let mut ranked = Vec::new();
    for candidate in evidence.candidates {
        ranked.push(Ranked {
            candidate,
            score: scorer.score(candidate),
            similarity: evidence.cosine_of(candidate.id),
        });
    }
    let order = |entry: &Ranked| (entry.score, entry.candidate.created_at, entry.candidate.id);
    ranked.sort_by(|a, b| order(b).partial_cmp(&order(a)).unwrap_or(Ordering::Equal));
    ranked
}

struct Scorer<'a> {
    evidence: &'a Evidence<'a>,
    best_words: f64,
    best_cosine: f64,
    /// For each message, the one before it and the one after it.
    earlier: IdMap<EntryId>,
    later: IdMap<EntryId>,
    sessions: HashMap<&'a SessionId, f64>,
}

impl<'a> Scorer<'a> {
    fn new(evidence: &'a Evidence<'a>) -> Self {
        let mut scorer = Self {
            evidence,
            best_words: f64::MIN_POSITIVE,
            best_cosine: GOOD_COSINE,
            earlier: IdMap::default(),
            later: IdMap::default(),
            sessions: session_scores(evidence),
        };
        for entry in evidence.candidates {
            scorer.best_words = scorer.best_words.max(evidence.words_of(entry.id).score);
            if let Some(cosine) = evidence.cosine_of(entry.id) {
                scorer.best_cosine = scorer.best_cosine.max(cosine);
            }
            if let Some(previous) = entry.previous {
                scorer.earlier.insert(entry.id, previous);
                scorer.later.insert(previous, entry.id);
            }
        }
        scorer
    }

    fn score(&self, entry: &Candidate) -> f64 {
        let session = entry.session.as_ref().and_then(|id| self.sessions.get(id));
        let session = session.copied().unwrap_or(0.0);
        let period = FROM_PERIOD * self.evidence.period.share(entry.created_at);
        let score = match entry.kind {
            Kind::Message => self.message_score(entry, session, period),
            _ => self.memory_score(entry, session, period),
        };
        score * curation_factor(entry.standing)
    }

    fn message_score(&self, entry: &Candidate, session: f64, period: f64) -> f64 {
        let mut own = self.own_match(entry.id);
        if entry.asks {
            own *= QUESTION;
        }
        let context = self.lent(entry.id, &self.earlier, FROM_EARLIER)
            + self.lent(entry.id, &self.later, FROM_LATER);
        let substance = (entry.length as f64 / FULL_LENGTH)
            .min(1.0)
            .powf(LENGTH_POWER);
        (own + context + FROM_SESSION * session + period) * substance
    }

    fn memory_score(&self, entry: &Candidate, session: f64, period: f64) -> f64 {
        let own = self.own_match(entry.id);
        let context = match entry.kind {
            Kind::Summary => SUMMARY_CONTEXT,
            _ => MEMORY_CONTEXT,
        };
        let quality = quality_factor(entry.quality);
        (own * (1.0 + context) + FROM_SESSION * session.max(own) + period) * quality
    }

    /// How well the entry itself matches, by words and by meaning.
    fn own_match(&self, id: EntryId) -> f64 {
        let words = (self.evidence.words_of(id).score / self.best_words).min(MAX_WORDS);
        // With no vector, the words stand in for the meaning.
        let Some(cosine) = self.evidence.cosine_of(id) else {
            return words;
        };
        let meaning = (cosine.max(0.0) / self.best_cosine).powi(COSINE_POWER);
        (words + MEANING * meaning) / (1.0 + MEANING)
    }

    /// What a message's neighbours in one direction add to it.
    fn lent(&self, id: EntryId, next: &IdMap<EntryId>, shares: [f64; 2]) -> f64 {
        let neighbours = std::iter::successors(next.get(&id), |id| next.get(id));
        neighbours
            .zip(shares)
            .map(|(id, share)| share * self.own_match(*id))
            .sum()
    }
}

pub fn quality_factor(quality: Option<f64>) -> f64 {
    QUALITY_BASE + QUALITY_WEIGHT * quality.unwrap_or(UNKNOWN_QUALITY)
}

pub fn curation_factor(standing: Standing) -> f64 {
    let mut factor = 1.0 + PER_VOTE * standing.votes.clamp(MIN_VOTES, MAX_VOTES) as f64;
    if standing.pinned {
        factor *= PINNED;
    }
    if standing.replaced {
        factor *= REPLACED;
    }
    factor
}

/// BM25 over the candidates' sessions, where a term counts once for each message that has it.
fn session_scores<'a>(evidence: &Evidence<'a>) -> HashMap<&'a SessionId, f64> {
    let mut sessions: HashMap<&SessionId, [u32; MAX_TERMS]> = HashMap::new();
    for entry in evidence.candidates {
        if entry.kind == Kind::Message
            && let Some(session) = &entry.session
        {
            let counts = sessions.entry(session).or_insert([0; MAX_TERMS]);
            for term in terms_in(evidence.words_of(entry.id).terms) {
                counts[term] += 1;
            }
        }
    }
    let weights: [f64; MAX_TERMS] = std::array::from_fn(|term| {
        let with_term = sessions.values().filter(|counts| counts[term] > 0);
        inverse_frequency(with_term.count(), sessions.len())
    });
    let mut scores = HashMap::new();
    for (session, counts) in sessions {
        let mut score = 0.0;
        for (count, weight) in counts.map(f64::from).into_iter().zip(weights) {
            score += weight * count / (count + SATURATION);
        }
        scores.insert(session, score);
    }
    let best = scores.values().copied().fold(f64::MIN_POSITIVE, f64::max);
    for score in scores.values_mut() {
        *score /= best;
    }
    scores
}
