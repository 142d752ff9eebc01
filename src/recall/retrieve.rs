//! Which entries have which of a query's terms. Search and injection both start here.
//!
//! A term's list is read from its newest end and only as far as the caller allows, so neither
//! time nor memory grows with the store. A search's filter costs a bit for each entry that passes.

use anyhow::Result;

use super::ids::{IdMap, IdSet};
use crate::domain::{EntryId, Kind, Producer};
use crate::store::{Filter, MemoryScope, Store};

/// How many of a term's newest matches its frequency is estimated from.
const FREQUENCY_SAMPLE: usize = 100;

/// A bit for each of a query's terms.
pub type TermSet = u64;

/// The indexes of the terms in a set.
pub fn terms_in(mut set: TermSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        if set == 0 {
            return None;
        }
        let term = set.trailing_zeros() as usize;
        set &= set - 1;
        Some(term)
    })
}

pub fn has_term(set: TermSet, term: usize) -> bool {
    set & (1 << term) != 0
}

/// The entries that may be results.
pub enum Eligible {
    Except(IdSet),
    Only(IdSet),
}

impl Eligible {
    pub fn by(store: &Store, filter: &Filter) -> Result<Self> {
        let mut unusual = IdSet::default();
        if filter.means_usual_kinds() {
            // A commit is found through its turn, but a teammate's has none here.
            let of_teammates = Filter {
                projects: filter.projects.clone(),
                kinds: vec![Kind::Commit],
                producers: vec![Producer::Import],
                ..Filter::default()
            };
            let mut turnless = IdSet::default();
            store.each_filtered(&of_teammates, |id| turnless.insert(id))?;
            let of_unusual = Filter {
                projects: filter.projects.clone(),
                kinds: vec![Kind::Commit, Kind::Command],
                ..Filter::default()
            };
            store.each_filtered(&of_unusual, |id| {
                if !turnless.contains(id) {
                    unusual.insert(id);
                }
            })?;
        }
        if *filter == Filter::default() {
            return Ok(Self::Except(unusual));
        }
        let mut passing = IdSet::default();
        store.each_filtered(filter, |id| {
            if !unusual.contains(id) {
                passing.insert(id);
            }
        })?;
        Ok(Self::Only(passing))
    }

    pub fn contains(&self, id: EntryId) -> bool {
        match self {
            Self::Except(ids) => !ids.contains(id),
            Self::Only(ids) => ids.contains(id),
        }
    }
}

/// How much has been read of the list of entries that have a phrase.
#[derive(Default)]
pub struct TermList {
    phrase: String,
    /// Entries before this one may have the term unnoticed. `None` once all is read.
    unread_before: Option<EntryId>,
    pub count: usize,
    /// The share of entries that have it, as far as it has been read.
    pub frequency: f64,
}

impl TermList {
    pub fn is_finished(&self) -> bool {
        self.unread_before.is_none()
    }

    /// Whether reading stopped before it came to this entry.
    pub fn is_unread_at(&self, id: EntryId) -> bool {
        self.unread_before.is_some_and(|before| id < before)
    }
}

pub struct Retriever<'a> {
    store: &'a Store,
    /// With any, only the memories in them are matched.
    scopes: &'a [MemoryScope],
    eligible: &'a Eligible,
    id_limit: EntryId,
    /// Of entries that are not eligible too, since a message lends its words to its neighbours.
    terms: IdMap<TermSet>,
    found: Vec<EntryId>,
}

impl<'a> Retriever<'a> {
    pub fn new(
        store: &'a Store,
        scopes: &'a [MemoryScope],
        eligible: &'a Eligible,
    ) -> Result<Self> {
        Ok(Self {
            store,
            scopes,
            eligible,
            id_limit: store.id_limit()?,
            terms: IdMap::default(),
            found: Vec::new(),
        })
    }

    /// About how many entries there are. Counting them would take too long.
    pub fn store_size(&self) -> usize {
        self.id_limit.0 as usize
    }

    /// The eligible entries that have any term.
    pub fn found(&self) -> &[EntryId] {
        &self.found
    }

    pub fn terms_of(&self, id: EntryId) -> TermSet {
        self.terms.get(&id).copied().unwrap_or(0)
    }

    /// A list of which nothing has been read yet.
    pub fn list(&self, phrase: &str) -> TermList {
        TermList {
            phrase: phrase.into(),
            unread_before: Some(self.id_limit),
            ..TermList::default()
        }
    }

    /// Reads up to `limit` more of a list, and notes that those entries have the term.
    pub fn read(&mut self, term: usize, list: &mut TermList, limit: usize) -> Result<()> {
        let ids = self.advance(list, self.scopes, limit)?;
        self.note(term, &ids);
        Ok(())
    }

    /// For symbols such as `->`, which are not in the index.
    pub fn read_literal(&mut self, term: usize, text: &str) -> Result<()> {
        let ids = self.store.containing(text)?;
        self.note(term, &ids);
        Ok(())
    }

    /// The share of all entries, in any scope, that have the phrase.
    pub fn frequency(&self, phrase: &str) -> Result<f64> {
        let mut sample = self.list(phrase);
        self.advance(&mut sample, &[], FREQUENCY_SAMPLE)?;
        Ok(sample.frequency)
    }

    fn advance(
        &self,
        list: &mut TermList,
        scopes: &[MemoryScope],
        limit: usize,
    ) -> Result<Vec<EntryId>> {
        let Some(before) = list.unread_before else {
            return Ok(Vec::new());
        };
        if limit == 0 {
            return Ok(Vec::new());
        }
        let ids = self
            .store
            .newest_matches(&list.phrase, scopes, before, limit)?;
        list.count += ids.len();
        list.unread_before = if ids.len() == limit {
            ids.last().copied()
        } else {
            None
        };
        let unread = list.unread_before.map_or(0, |before| before.0);
        list.frequency = list.count as f64 / (self.id_limit.0 - unread) as f64;
        Ok(ids)
    }

    fn note(&mut self, term: usize, ids: &[EntryId]) {
        self.terms.reserve(ids.len());
        for id in ids {
            let terms = self.terms.entry(*id).or_default();
            if *terms == 0 && self.eligible.contains(*id) {
                self.found.push(*id);
            }
            *terms |= 1 << term;
        }
    }
}
