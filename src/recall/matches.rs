//! Which entries have which of a query's terms, and their BM25.
//!
//! FTS5's own `bm25()` walks each term's whole list twice, so a common word would cost more than
//! all the rest of a search. Here such a list is read from its newest end, within a budget.

use std::collections::HashMap;

use anyhow::Result;
use memchr::memmem::Finder;

use super::query::Query;
use crate::domain::Id;
use crate::store::Store;

/// How many index entries to read: first shared evenly between the terms, then again for the rarest.
const BUDGET: usize = 15_000;
/// A term's occurrences are counted only this far into a text.
const MAX_COUNTED: usize = 20_000;
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;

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

/// How much of a term's list has been read.
struct List {
    phrase: String,
    /// What the term's inflections start with.
    root: String,
    count: usize,
    /// Entries before this one may have the term unnoticed. 0 once all is read.
    known_from: Id,
    /// The share of entries that have it.
    frequency: f64,
    weight: f64,
}

pub struct Matches<'a> {
    /// One bit for each term, by id.
    terms: Vec<u64>,
    lists: Vec<List>,
    wanted: &'a dyn Fn(Id) -> bool,
    /// The wanted entries that have any term.
    pub ids: Vec<Id>,
}

/// An entry's BM25, and a bit for each term that it has.
#[derive(Clone, Copy, Default)]
pub struct Words {
    pub score: f64,
    pub terms: u64,
}

impl<'a> Matches<'a> {
    pub fn none(id_limit: usize, wanted: &'a dyn Fn(Id) -> bool) -> Self {
        Self {
            terms: vec![0; id_limit],
            lists: Vec::new(),
            wanted,
            ids: Vec::new(),
        }
    }

    /// Reads beyond the budget if that is what it takes to find `enough` entries.
    pub fn find(&mut self, store: &Store, query: &Query, text: &str, enough: usize) -> Result<()> {
        if query.terms.is_empty() {
            // Symbols such as `->` are not in the index.
            store
                .containing(text)?
                .into_iter()
                .for_each(|id| self.add(0, id));
            self.lists.push(List {
                phrase: String::new(),
                root: text.into(),
                count: 0,
                known_from: 0,
                frequency: 0.0,
                weight: 1.0,
            });
        }

        for (bit, term) in query.terms.iter().enumerate() {
            let root = term.root();
            self.lists.push(List {
                phrase: String::new(),
                root,
                count: 0,
                known_from: 0,
                frequency: 0.0,
                weight: 0.0,
            });
            for phrase in [Some(&term.phrase), term.loose.as_ref()]
                .into_iter()
                .flatten()
            {
                if self.lists[bit].count == 0 {
                    (self.lists[bit].phrase, self.lists[bit].known_from) =
                        (phrase.clone(), self.terms.len() as Id);
                    self.read(store, bit, BUDGET / query.terms.len())?;
                }
            }
        }

        let mut unfinished: Vec<usize> = (0..self.lists.len())
            .filter(|bit| self.lists[*bit].known_from > 0)
            .collect();
        unfinished.sort_by(|a, b| {
            self.lists[*a]
                .frequency
                .total_cmp(&self.lists[*b].frequency)
        });
        let mut left = BUDGET;
        for bit in unfinished {
            let before = self.lists[bit].count;
            self.read(
                store,
                bit,
                if self.ids.len() < enough {
                    usize::MAX
                } else {
                    left
                },
            )?;
            left = left.saturating_sub(self.lists[bit].count - before);
        }
        Ok(())
    }

    fn add(&mut self, bit: usize, id: Id) {
        let terms = &mut self.terms[id as usize];
        self.ids
            .extend((*terms == 0 && (self.wanted)(id)).then_some(id));
        *terms |= 1 << bit;
    }

    /// Reads up to `limit` more of a term's list.
    fn read(&mut self, store: &Store, bit: usize, limit: usize) -> Result<()> {
        if limit == 0 {
            return Ok(());
        }
        let found =
            store.newest_matches(&self.lists[bit].phrase, self.lists[bit].known_from, limit)?;
        found.iter().for_each(|id| self.add(bit, *id));
        let (list, total) = (&mut self.lists[bit], self.terms.len());
        list.count += found.len();
        list.known_from = found
            .last()
            .copied()
            .filter(|_| found.len() == limit)
            .unwrap_or(0);
        list.frequency = list.count as f64 / (total - list.known_from as usize) as f64;
        list.weight = rarity((list.frequency * total as f64).round() as usize, total);
        Ok(())
    }

    /// A first guess at an entry's score. A term that was not looked for counts by its odds.
    pub fn weight(&self, id: Id) -> f64 {
        let share = |(bit, list): (usize, &List)| match self.terms[id as usize] >> bit & 1 {
            1 => list.weight,
            _ if id < list.known_from => list.weight * list.frequency,
            _ => 0.0,
        };
        self.lists.iter().enumerate().map(share).sum()
    }

    /// The index says whether an entry has a term, and its text how often.
    pub fn scores(&self, store: &Store, ids: &[Id]) -> Result<HashMap<Id, Words>> {
        let finders: Vec<Finder> = self
            .lists
            .iter()
            .map(|list| Finder::new(&list.root))
            .collect();
        let is_unknown = |id: Id| self.lists.iter().any(|list| id < list.known_from);
        let ids: Vec<Id> = ids
            .iter()
            .copied()
            .filter(|id| self.terms[*id as usize] != 0 || is_unknown(*id))
            .collect();
        let mut counted = Vec::new();
        store.each_text(&ids, |id, text| {
            let lower = text[..text.len().min(MAX_COUNTED)].to_ascii_lowercase();
            let starts_word = |at: &usize| {
                *at == 0 || !lower[at - 1].is_ascii_alphanumeric() || text[*at].is_ascii_uppercase()
            };
            let count = |(bit, (list, finder)): (usize, (&List, &Finder))| {
                let has = self.terms[id as usize] >> bit & 1 == 1;
                let count = if has || id < list.known_from {
                    finder.find_iter(&lower).filter(starts_word).count()
                } else {
                    0
                };
                count.max(has.into()) as f64
            };
            counted.push((
                id,
                text.len() as f64,
                self.lists
                    .iter()
                    .zip(&finders)
                    .enumerate()
                    .map(count)
                    .collect::<Vec<_>>(),
            ));
        })?;

        let usual = counted.iter().map(|(_, length, _)| length).sum::<f64>() / counted.len() as f64;
        let score = |(id, length, counts): (Id, f64, Vec<f64>)| {
            let damping =
                SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length / usual.max(1.0));
            let mut words = Words::default();
            for (bit, (count, list)) in counts.iter().zip(&self.lists).enumerate() {
                words.score += list.weight * count / (count + damping);
                words.terms |= u64::from(*count > 0.0) << bit;
            }
            (id, words)
        };
        Ok(counted.into_iter().map(score).collect())
    }
}
