//! Finds the query in the entries of one turn. The work is bounded, however long the turn is.

use std::ops::Range;

use anyhow::Result;

use super::Evidence;
use super::weights::{self, VoiceWeights};
use crate::domain::{Kind, Role};
use crate::model::vector::Centroid;
use crate::recall::bm25::saturated;
use crate::recall::retrieve::{TermSet, has_term, terms_in};
use crate::recall::search::Focus;
use crate::recall::search::locate::{Haystack, Locator};
use crate::recall::search::passages;
use crate::store::TurnEntry;

/// Of a turn's entries, this many of the best in the pool are read, with its first and its last.
const BEST_ENTRIES: usize = 30;
const FIRST_ENTRIES: usize = 5;
const LAST_ENTRIES: usize = 80;
/// How much text is searched for passages, of one entry and of a whole turn.
const ENTRY_BYTES: usize = 20_000;
const TURN_BYTES: usize = 50_000;
/// Once a turn's centroid has this many pieces, no more entries are added to it.
const CENTROID_PIECES: usize = 200;

/// What an entry is to its turn.
#[derive(Clone, Copy, PartialEq)]
pub enum Voice {
    Prompt,
    Reply,
    /// What a sub-agent handed back.
    Report,
    Memory,
    /// A commit or a summary.
    Record,
}

impl Voice {
    pub fn of(entry: &TurnEntry) -> Self {
        match entry.kind {
            _ if entry.turn.is_none() => Self::Reply,
            Kind::Message if entry.is_relayed => Self::Report,
            Kind::Message if entry.role == Some(Role::User) => Self::Prompt,
            Kind::Message => Self::Reply,
            kind if kind.is_statement() => Self::Memory,
            _ => Self::Record,
        }
    }

    pub fn weights(self) -> VoiceWeights {
        match self {
            Self::Prompt => weights::PROMPT,
            Self::Reply => weights::REPLY,
            Self::Report => weights::REPORT,
            Self::Memory => weights::MEMORY,
            Self::Record => weights::RECORD,
        }
    }
}

/// An entry of a turn, and how it matches.
#[derive(Clone)]
pub struct Part {
    pub entry: TurnEntry,
    pub voice: Voice,
    /// It only says again what the rest of the turn says, so it is no evidence.
    pub is_repeat: bool,
    pub terms: TermSet,
    pub bm25: f64,
    /// The share of the query that its best passage has.
    pub cover: f64,
    pub cosine: Option<f64>,
    pub focus: Option<Focus>,
}

pub struct Parts {
    /// In the order in which they were said.
    pub parts: Vec<Part>,
    /// The query's cosine with all of them together.
    pub centroid: f64,
}

pub struct Reader<'a> {
    pub evidence: &'a Evidence<'a>,
    /// For each of the query's terms.
    pub locators: &'a [Locator],
    pub shares: &'a [f64],
}

impl Reader<'_> {
    pub fn share_of(&self, terms: TermSet) -> f64 {
        terms_in(terms).map(|term| self.shares[term]).sum()
    }

    /// Reads the turn of these entries from the pool, of which the best comes first.
    pub fn read(&self, pooled: Vec<TurnEntry>) -> Result<Parts> {
        let mut parts = self.gather(pooled)?;
        self.read_texts(&mut parts)?;
        settle_summary(&mut parts);
        let centroid = self.read_vectors(&mut parts)?;
        parts.sort_by_key(|part| (part.entry.created_at, part.entry.position));
        Ok(Parts { parts, centroid })
    }

    /// In the order in which they deserve to be read.
    fn gather(&self, mut entries: Vec<TurnEntry>) -> Result<Vec<Part>> {
        let Evidence { store, bm25, .. } = self.evidence;
        entries.truncate(BEST_ENTRIES);
        if let Some(turn) = entries.first().and_then(|entry| entry.turn) {
            for entry in store.ends_of_turn(turn, FIRST_ENTRIES, LAST_ENTRIES)? {
                if entries.iter().all(|known| known.id != entry.id) {
                    entries.push(entry);
                }
            }
        }
        let part = |entry: TurnEntry| Part {
            voice: Voice::of(&entry),
            is_repeat: false,
            terms: bm25.known_terms(entry.id),
            bm25: 0.0,
            cover: 0.0,
            cosine: None,
            focus: None,
            entry,
        };
        Ok(entries.into_iter().map(part).collect())
    }

    fn read_texts(&self, parts: &mut [Part]) -> Result<()> {
        let mut left = TURN_BYTES;
        for part in parts {
            let unsure = self.evidence.bm25.unsure_terms(part.entry.id);
            if left > 0 && part.terms | unsure != 0 {
                left = left.saturating_sub(part.entry.length);
                let text = self.evidence.store.text_of(part.entry.id, ENTRY_BYTES)?;
                self.read_text(part, unsure, &text);
            }
        }
        Ok(())
    }

    fn read_text(&self, part: &mut Part, unsure: TermSet, text: &str) {
        let haystack = Haystack::new(text);
        let length = part.entry.length as f64 / weights::USUAL_MESSAGE_BYTES;
        let mut located = Vec::new();
        let mut elsewhere = 0;
        for term in terms_in(part.terms | unsure) {
            let is_known = has_term(part.terms, term);
            let starts = if is_known {
                self.locators[term].find_known(&haystack)
            } else {
                self.locators[term].find(&haystack)
            };
            if starts.is_empty() && !is_known {
                continue;
            }
            let count = starts.len().max(1) as f64;
            part.terms |= 1 << term;
            part.bm25 +=
                self.shares[term] * saturated(count, length, weights::MESSAGE_LENGTH_WEIGHT);
            if starts.is_empty() {
                elsewhere |= 1 << term;
            } else {
                located.push((term, starts));
            }
        }

        let (terms, range) = self.best_passage(text, &located);
        let is_whole = text.len() == part.entry.length;
        // A term that is not in the text is in the title, topics or files, which head all of it.
        part.cover = self.share_of(if is_whole { terms | elsewhere } else { terms });
        if terms != 0 && (is_whole || elsewhere == 0) {
            part.focus = Some(Focus::Passage {
                start: range.start,
                end: range.end,
            });
        }
    }

    /// The first of the passages that have the most of the query, with its terms.
    fn best_passage(&self, text: &str, located: &[(usize, Vec<usize>)]) -> (TermSet, Range<usize>) {
        let mut best = (0, 0..0);
        if located.is_empty() {
            return best;
        }
        for passage in passages::split(text) {
            let mut terms = 0;
            for (term, starts) in located {
                if any_within(starts, &passage.range) || any_within(starts, &passage.heading) {
                    terms |= 1 << term;
                }
            }
            if self.share_of(terms) > self.share_of(best.0) {
                best = (terms, passage.range);
            }
        }
        best
    }

    /// Sets the cosines, and returns the one with the centroid.
    fn read_vectors(&self, parts: &mut [Part]) -> Result<f64> {
        let Some(meaning) = self.evidence.meaning else {
            return Ok(0.0);
        };
        let mut centroid = Centroid::default();
        for part in parts {
            let Some(pieces) = meaning.pieces(part.entry.id)? else {
                continue;
            };
            let Some(nearest) = meaning.probe().nearest(&pieces) else {
                continue;
            };
            part.cosine = Some(nearest.cosine.into());
            if part.terms == 0 {
                part.focus = Some(Focus::Piece {
                    index: nearest.index,
                    among: nearest.among,
                });
            }
            if !part.is_repeat && centroid.pieces() < CENTROID_PIECES {
                let bytes_per_piece = part.entry.length as f64 / nearest.among as f64;
                let share = (bytes_per_piece / weights::FULL_ANSWER_BYTES).min(1.0);
                centroid.add(&pieces, share as f32);
            }
        }
        Ok(centroid.cosine(meaning.probe()).into())
    }
}

fn any_within(sorted: &[usize], range: &Range<usize>) -> bool {
    let first = sorted.partition_point(|at| *at < range.start);
    sorted.get(first).is_some_and(|at| range.contains(at))
}

/// A summary stands in for a reply that is not stored. Beside a reply or a report it is a
/// repeat, unless it has a term that nothing else has, such as a changed file's name.
fn settle_summary(parts: &mut [Part]) {
    let is_summary = |part: &Part| part.entry.kind == Kind::Summary;
    let others = || parts.iter().filter(|part| !is_summary(part));
    let has_reply = others()
        .any(|part| part.entry.kind == Kind::Message && part.entry.role == Some(Role::Assistant));
    let said = others().fold(0, |terms, part| terms | part.terms);
    for summary in parts.iter_mut().filter(|part| is_summary(part)) {
        if has_reply {
            summary.is_repeat = summary.terms & !said == 0;
        } else {
            summary.voice = Voice::Reply;
        }
    }
}
