//! Looks terms up among a project's earlier turns. Every read is capped, so the time does not grow
//! with the store.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::domain::ProjectId;
use crate::store::{DocumentId, IndexedTurn, Store};
use crate::text::terms::{Counts, Term, TermId};

/// Only a term's newest turns are read.
const MAX_POSTINGS: usize = 300;
/// A turn that is not among this many newest counts as the next oldest.
const RECENT: usize = 200;
/// A small store counts as if it had this many more turns, since it says little of what is rare.
const PADDING: f64 = 30.0;
/// No term counts as rarer than this, however large the store.
const MIN_FREQUENCY: f64 = 0.003;
/// How much a turn's age weighs against its words in choosing candidates.
const AGE_POWER: f64 = 0.1;
/// This many times the wanted turns are read, to be ranked with their lengths.
const POOL_FACTOR: usize = 3;

/// Added to a query's weight, so that a short one does not match too easily.
pub const WEIGHT_PADDING: f64 = 3.0;

// BM25's usual constants, and a turn's usual length in terms.
const SATURATION: f64 = 1.2;
const LENGTH_EFFECT: f64 = 0.75;
const USUAL_LENGTH: f64 = 200.0;

pub struct WeightedTerm {
    pub term: Term,
    /// Its inverse document frequency.
    pub weight: f64,
    turns: Vec<DocumentId>,
}

#[derive(Default)]
pub struct Query(pub Vec<WeightedTerm>);

impl Query {
    pub fn weight(&self) -> f64 {
        self.0.iter().map(|term| term.weight).sum()
    }

    /// A score that can be compared between short queries and long ones.
    pub fn normalise(&self, score: f64) -> f64 {
        score / (self.weight() + WEIGHT_PADDING).sqrt()
    }

    pub fn found_in<'a>(
        &'a self,
        counts: &'a Counts,
    ) -> impl Iterator<Item = &'a WeightedTerm> + Clone {
        self.0.iter().filter(|term| counts.get(term.term.id) > 0)
    }

    pub fn bm25(&self, counts: &Counts) -> f64 {
        let length = counts.total() as f64 / USUAL_LENGTH;
        let damping = SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * length);
        let mut score = 0.0;
        for WeightedTerm { term, weight, .. } in &self.0 {
            let count = f64::from(counts.get(term.id));
            score += weight * count * (SATURATION + 1.0) / (count + damping);
        }
        score
    }
}

/// A project's turns, without those of the session that is asking.
pub struct Earlier<'a> {
    store: &'a Store,
    project: ProjectId,
    own: HashSet<DocumentId>,
    /// Newest first.
    recent: Vec<DocumentId>,
    pub count: usize,
}

impl<'a> Earlier<'a> {
    pub fn new(store: &'a Store, project: ProjectId, own: &[DocumentId]) -> Result<Self> {
        let mut recent = store.newest_documents(project, RECENT + own.len())?;
        let own: HashSet<DocumentId> = own.iter().copied().collect();
        recent.retain(|id| !own.contains(id));
        recent.truncate(RECENT);
        Ok(Self {
            store,
            project,
            count: store.count_documents(project)?.saturating_sub(own.len()),
            own,
            recent,
        })
    }

    /// 1 for the newest turn.
    pub fn turns_ago(&self, id: DocumentId) -> usize {
        1 + self.recent.partition_point(|newer| *newer > id)
    }

    /// Newest first.
    pub fn newest(&self) -> &[DocumentId] {
        &self.recent
    }

    /// Newest first.
    pub fn with_term(&self, term: TermId, limit: usize) -> Result<Vec<DocumentId>> {
        let mut turns = self
            .store
            .documents_with(self.project, term, limit + self.own.len())?;
        turns.retain(|id| !self.own.contains(id));
        turns.truncate(limit);
        Ok(turns)
    }

    pub fn query(&self, terms: Vec<Term>) -> Result<Query> {
        let mut query = Query::default();
        for term in terms {
            let turns = self.with_term(term.id, MAX_POSTINGS)?;
            let mut frequency = (turns.len() as f64 + 0.5) / (self.count as f64 + PADDING);
            if turns.len() == MAX_POSTINGS {
                // The list was cut, so its share of the newest turns says more.
                let in_recent = turns.partition_point(|id| self.turns_ago(*id) <= RECENT);
                frequency = frequency.max(in_recent as f64 / RECENT as f64);
            }
            let weight = (-(frequency + MIN_FREQUENCY).ln()).max(0.0);
            query.0.push(WeightedTerm {
                term,
                weight,
                turns,
            });
        }
        Ok(query)
    }

    /// The turns that match best, and a few more, best first.
    pub fn best_matches(&self, query: &Query, count: usize) -> Result<Vec<IndexedTurn>> {
        let mut weights: HashMap<DocumentId, f64> = HashMap::new();
        for term in &query.0 {
            for id in &term.turns {
                *weights.entry(*id).or_default() += term.weight;
            }
        }
        let by_age = |(id, weight)| (weight / (self.turns_ago(id) as f64).powf(AGE_POWER), id);
        let mut pool: Vec<(f64, DocumentId)> = weights.into_iter().map(by_age).collect();
        pool.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        pool.truncate(POOL_FACTOR * count);

        let mut ranked = Vec::new();
        for (score, id) in pool {
            if let Some(turn) = self.store.indexed_turn(id)? {
                let length = turn.document.terms.total() as f64 / USUAL_LENGTH;
                ranked.push((score / (1.0 + length).sqrt(), turn));
            }
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(ranked.into_iter().map(|(_, turn)| turn).collect())
    }
}
