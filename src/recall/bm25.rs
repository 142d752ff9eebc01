//! How well entries match a search's words.
//!
//! FTS5's own `bm25()` walks each term's whole list twice, so a common word would cost more than
//! all the rest of a search. Here the lists are read within a budget.

use anyhow::Result;
use memchr::memmem::Finder;

use super::ids::{IdMap, TopIds};
use super::query::Query;
use super::retrieve::{Retriever, TermList, TermSet, has_term, terms_in};
use crate::domain::EntryId;
use crate::store::Store;

/// How many index entries to read: first shared evenly between the terms, then again for the
/// rarest.
const READ_BUDGET: usize = 15_000;
/// A term's occurrences are counted only this far into a text.
const MAX_COUNTED: usize = 20_000;
/// BM25's `k1`.
pub const SATURATION: f64 = 1.2;
/// BM25's `b`.
const LENGTH_WEIGHT: f64 = 0.75;

pub fn inverse_frequency(count: usize, total: usize) -> f64 {
    (1.0 + (total.saturating_sub(count) as f64 + 0.5) / (count as f64 + 0.5)).ln()
}

/// What a term's count adds to BM25, from 0 to 1. `length` is 1 for a text of the usual length.
pub fn saturated(count: f64, length: f64, length_weight: f64) -> f64 {
    count / (count + SATURATION * (1.0 - length_weight + length_weight * length))
}

/// An entry's BM25, and the terms that it has.
#[derive(Clone, Copy, Default)]
pub struct WordScore {
    pub score: f64,
    pub terms: TermSet,
}

struct WeightedTerm {
    /// What the term's inflections start with.
    root: String,
    list: TermList,
    weight: f64,
    occurs: bool,
}

/// How often an entry has each term.
struct Counted {
    id: EntryId,
    length: f64,
    counts: Vec<usize>,
}

pub struct Bm25<'a> {
    retriever: Retriever<'a>,
    terms: Vec<WeightedTerm>,
}

impl<'a> Bm25<'a> {
    /// Until a query is read, nothing matches.
    pub fn new(retriever: Retriever<'a>) -> Self {
        Self {
            retriever,
            terms: Vec::new(),
        }
    }

    /// For a query that has no words.
    pub fn read_literal(&mut self, text: &str) -> Result<()> {
        self.retriever.read_literal(self.terms.len(), text)?;
        self.terms.push(WeightedTerm {
            root: text.into(),
            list: TermList::default(),
            weight: 1.0,
            occurs: !self.retriever.found().is_empty(),
        });
        Ok(())
    }

    /// Reads beyond the budget if that is what it takes to find `enough` entries.
    pub fn read(&mut self, query: &Query, enough: usize) -> Result<()> {
        let mut lists = Vec::new();
        for (index, term) in query.terms.iter().enumerate() {
            let share = READ_BUDGET / query.terms.len();
            let mut list = self.retriever.list(&term.expression());
            self.retriever.read(index, &mut list, share)?;
            if list.count == 0
                && let Some(loose) = &term.loose
            {
                list = self.retriever.list(loose);
                self.retriever.read(index, &mut list, share)?;
            }
            lists.push(list);
        }
        self.read_on(&mut lists, enough)?;

        let total = self.retriever.store_size();
        for (term, list) in query.terms.iter().zip(lists) {
            let estimated_count = (list.frequency * total as f64).round() as usize;
            self.terms.push(WeightedTerm {
                root: term.root(),
                occurs: list.count > 0,
                list,
                weight: inverse_frequency(estimated_count, total),
            });
        }
        Ok(())
    }

    /// Spends a second budget on the unfinished lists, the rarest first.
    fn read_on(&mut self, lists: &mut [TermList], enough: usize) -> Result<()> {
        let mut unfinished: Vec<_> = lists.iter_mut().enumerate().collect();
        unfinished.retain(|(_, list)| !list.is_finished());
        unfinished.sort_by(|(_, a), (_, b)| a.frequency.total_cmp(&b.frequency));
        let mut left = READ_BUDGET;
        for (index, list) in unfinished {
            let has_enough = self.retriever.found().len() >= enough;
            let limit = if has_enough { left } else { usize::MAX };
            let before = list.count;
            self.retriever.read(index, list, limit)?;
            left = left.saturating_sub(list.count - before);
        }
        Ok(())
    }

    pub fn store_size(&self) -> usize {
        self.retriever.store_size()
    }

    /// Each term's share of the weight of those that occur anywhere.
    pub fn shares(&self) -> Vec<f64> {
        let weight = |term: &WeightedTerm| if term.occurs { term.weight } else { 0.0 };
        let total: f64 = self.terms.iter().map(weight).sum();
        let share = |term| weight(term) / total.max(f64::MIN_POSITIVE);
        self.terms.iter().map(share).collect()
    }

    /// These terms' share of the weight of all, even of those that occur nowhere.
    pub fn coverage(&self, terms: TermSet) -> f64 {
        let total: f64 = self.terms.iter().map(|term| term.weight).sum();
        terms_in(terms)
            .map(|term| self.terms[term].weight / total)
            .sum()
    }

    /// The terms that the index says an entry has.
    pub fn known_terms(&self, id: EntryId) -> TermSet {
        self.retriever.terms_of(id)
    }

    /// The terms whose lists were not read as far back as the entry. Only its text can tell.
    pub fn unsure_terms(&self, id: EntryId) -> TermSet {
        let mut unsure = 0;
        for (index, term) in self.terms.iter().enumerate() {
            if term.list.is_unread_at(id) {
                unsure |= 1 << index;
            }
        }
        unsure
    }

    /// The `count` entries that are likeliest to score well, in no order.
    pub fn most_promising(&self, count: usize) -> Vec<EntryId> {
        let mut top = TopIds::new(count);
        for id in self.retriever.found() {
            top.offer(*id, self.estimate(*id));
        }
        top.into_ids()
    }

    /// A first guess at an entry's score. A term that was not looked for counts by its odds.
    fn estimate(&self, id: EntryId) -> f64 {
        let known = self.retriever.terms_of(id);
        let mut estimate = 0.0;
        for (index, term) in self.terms.iter().enumerate() {
            if has_term(known, index) {
                estimate += term.weight;
            } else if term.list.is_unread_at(id) {
                estimate += term.weight * term.list.frequency;
            }
        }
        estimate
    }

    /// Leaves out the entries that are known to have no term.
    pub fn scores(&self, store: &Store, ids: &[EntryId]) -> Result<IdMap<WordScore>> {
        let mut ids = ids.to_vec();
        ids.retain(|id| self.known_terms(*id) | self.unsure_terms(*id) != 0);
        let finders: Vec<Finder> = self
            .terms
            .iter()
            .map(|term| Finder::new(&term.root))
            .collect();
        let mut counted = Vec::new();
        store.each_text(&ids, |id, text| {
            counted.push(self.count(id, text, &finders))
        })?;

        let total_length: f64 = counted.iter().map(|entry| entry.length).sum();
        let mean_length = (total_length / counted.len() as f64).max(1.0);
        let scores = counted
            .iter()
            .map(|entry| (entry.id, self.score(entry, mean_length)));
        Ok(scores.collect())
    }

    /// The index says whether an entry has a term, and its text how often.
    fn count(&self, id: EntryId, text: &[u8], finders: &[Finder]) -> Counted {
        let lower = text[..text.len().min(MAX_COUNTED)].to_ascii_lowercase();
        let starts_word = |at: &usize| {
            *at == 0 || !lower[at - 1].is_ascii_alphanumeric() || text[*at].is_ascii_uppercase()
        };
        let known = self.retriever.terms_of(id);
        let mut counts = Vec::with_capacity(self.terms.len());
        for (index, (term, finder)) in self.terms.iter().zip(finders).enumerate() {
            let occurrences = || finder.find_iter(&lower).filter(starts_word).count();
            counts.push(if has_term(known, index) {
                occurrences().max(1)
            } else if term.list.is_unread_at(id) {
                occurrences()
            } else {
                0
            });
        }
        Counted {
            id,
            length: text.len() as f64,
            counts,
        }
    }

    fn score(&self, entry: &Counted, mean_length: f64) -> WordScore {
        let length = entry.length / mean_length;
        let mut words = WordScore::default();
        for (index, (count, term)) in entry.counts.iter().zip(&self.terms).enumerate() {
            if *count > 0 {
                words.score += term.weight * saturated(*count as f64, length, LENGTH_WEIGHT);
                words.terms |= 1 << index;
            }
        }
        words
    }
}
