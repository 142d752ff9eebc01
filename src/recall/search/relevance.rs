//! Whether the best match is any good. Ranking only says which is the best.

use crate::domain::EntryId;
use crate::recall::bm25::{Bm25, WordScore};
use crate::recall::ids::IdMap;
use crate::recall::semantic::Cosines;
use crate::text::words;

/// Confidence is the best cosine, plus this weight of the most of the query that one entry has.
const COVERAGE: f64 = 0.5;
const LEAST_CONFIDENCE: f64 = 0.35;
const GOOD_CONFIDENCE: f64 = 0.5;
/// For a search by words alone.
const GOOD_COVERAGE: f64 = 0.2;
/// Among fewer entries than this, a likeness is seldom chance.
const SMALL_STORE: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub enum Relevance {
    Good,
    Weak,
    None,
}

pub struct Matches<'a> {
    pub query: &'a str,
    pub bm25: &'a Bm25<'a>,
    pub words: &'a IdMap<WordScore>,
    pub cosines: Option<&'a Cosines>,
    /// An entry that has one of the words is a result, however little that says.
    pub keeps_word_matches: bool,
}

impl Matches<'_> {
    pub fn relevance(&self) -> Relevance {
        let coverage = self.best_coverage(self.words.keys());
        let Some(cosines) = self.cosines else {
            return weak_below(GOOD_COVERAGE, coverage);
        };
        // The model finds any two ids alike.
        if coverage == 0.0 && self.query.split_whitespace().all(looks_like_code) {
            return Relevance::None;
        }
        // What has no vector yet is judged by its words.
        let unembedded = self.best_coverage(cosines.waiting.iter());
        if unembedded > 0.0 && unembedded == coverage {
            return weak_below(GOOD_COVERAGE, coverage);
        }

        let confidence = COVERAGE * coverage + cosines.known.values().copied().fold(0.0, f64::max);
        let is_kept =
            self.bm25.store_size() < SMALL_STORE || (self.keeps_word_matches && coverage > 0.0);
        if confidence < LEAST_CONFIDENCE && !is_kept {
            return Relevance::None;
        }
        weak_below(GOOD_CONFIDENCE, confidence)
    }

    fn best_coverage<'i>(&self, ids: impl Iterator<Item = &'i EntryId>) -> f64 {
        ids.filter_map(|id| self.words.get(id))
            .map(|words| self.bm25.coverage(words.terms))
            .fold(0.0, f64::max)
    }
}

fn weak_below(good: f64, value: f64) -> Relevance {
    if value < good {
        Relevance::Weak
    } else {
        Relevance::Good
    }
}

/// A hash, a number, a path or an identifier.
fn looks_like_code(token: &str) -> bool {
    token.contains(|c: char| c.is_ascii_digit() || c == '_' || c == '/')
        || words::humps(token).len() > 1
}
