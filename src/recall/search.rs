//! Search: gathers the evidence for a bounded pool of entries, and lets `rank` weigh it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fmt;

use anyhow::{Result, bail};

use super::bm25::Bm25;
use super::period::Period;
use super::query::Query;
use super::rank::{self, Evidence, Ranked};
use super::retrieve::{Eligible, Retriever};
use super::semantic::{EmbeddedQuery, PendingQuery, Semantic};
use crate::app::App;
use crate::domain::{Entry, EntryId, Kind, named_enum};
use crate::store::{Filter, Store};
use crate::text::{self, cut::skeleton};

/// How many entries are scored in full, of those with the query's rarest words and of those
/// nearest in meaning.
const TEXT_POOL: usize = 500;
const MEANING_POOL: usize = 200;
/// The newest matches need not be among the best, so sorting by time takes a larger pool.
const TEXT_POOL_BY_TIME: usize = 5 * TEXT_POOL;
/// For each result, this many hits are kept until they are in reading order.
const HITS_PER_RESULT: usize = 2;

/// Below this cosine an entry without any of the words is no match. Unrelated texts reach about
/// 0.2.
const LEAST_COSINE: f32 = 0.25;
/// Sorted by time, an entry that is only vaguely alike would come before the real matches.
const LEAST_COSINE_BY_TIME: f32 = 0.5;
const LEAST_COSINE_BY_MEANING_ALONE: f32 = 0.125;

/// How many of the first hits are put in reading order, and how much of each is compared.
const REORDERED_HITS: usize = 100;
const COMPARED_BYTES: usize = 20_000;

named_enum! {
    #[derive(Default)]
    Mode {
        #[default]
        Hybrid = "hybrid",
        Text = "text",
        Semantic = "semantic",
    }
}

#[derive(Default)]
pub struct Request<'a> {
    pub query: &'a str,
    pub filter: Filter,
    pub mode: Mode,
    /// 0 is no limit.
    pub limit: usize,
    pub by_time: bool,
    pub min_similarity: Option<f64>,
}

impl Request<'_> {
    /// Whether it asks for the newest entries rather than for matches.
    pub fn is_listing(&self) -> bool {
        matches!(self.query.trim(), "" | "*")
    }

    pub fn max_results(&self) -> usize {
        match self.limit {
            0 => usize::MAX,
            limit => limit,
        }
    }

    fn max_hits(&self) -> usize {
        self.max_results().saturating_mul(HITS_PER_RESULT)
    }

    fn text_pool(&self) -> usize {
        let least = if self.by_time {
            TEXT_POOL_BY_TIME
        } else {
            TEXT_POOL
        };
        self.max_hits().max(least)
    }

    fn least_cosine(&self) -> f32 {
        match self.min_similarity {
            Some(least) => least as f32,
            None if self.by_time => LEAST_COSINE_BY_TIME,
            None if self.mode == Mode::Semantic => LEAST_COSINE_BY_MEANING_ALONE,
            None => LEAST_COSINE,
        }
    }
}

#[derive(Default)]
pub struct Found {
    pub hits: Vec<Hit>,
    pub query: Query,
    pub notices: Vec<Notice>,
    /// It fell back to text because there is no model.
    pub lacks_model: bool,
}

#[derive(Clone, Copy)]
pub struct Hit {
    pub id: EntryId,
    pub score: Option<f64>,
    pub similarity: Option<f64>,
}

/// A way in which a search did less than was asked.
pub enum Notice {
    QueryWasCut,
    NothingEmbedded,
    MinSimilarityIgnored,
    /// It went by words alone.
    MeaningFailed(anyhow::Error),
}

/// Why there can be no search by meaning alone.
#[derive(Debug)]
pub enum NoSemanticSearch {
    Disabled,
    NoModel,
}

impl fmt::Display for NoSemanticSearch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Disabled => "searching by meaning is turned off",
            Self::NoModel => "the model for searching by meaning is not downloaded",
        })
    }
}

impl std::error::Error for NoSemanticSearch {}

pub fn search(app: &App, semantic: &mut Semantic, request: &Request) -> Result<Found> {
    if request.is_listing() {
        return newest(&app.store, request);
    }
    let text = request.query.trim();
    let mut search = Search {
        store: &app.store,
        semantic,
        request,
        found: Found {
            query: Query::parse(text),
            ..Found::default()
        },
    };
    if search.found.query.is_cut {
        search.found.notices.push(Notice::QueryWasCut);
    }
    let mut pending = None;
    if search.goes_by_meaning(app)? {
        pending = Some(search.semantic.begin(app.embedding_model(), text));
    }
    app.store.read(|_| search.run(text, pending))
}

fn newest(store: &Store, request: &Request) -> Result<Found> {
    let ids = store.newest_filtered(&request.filter, request.max_results())?;
    let unscored = |id| Hit {
        id,
        score: None,
        similarity: None,
    };
    Ok(Found {
        hits: ids.into_iter().map(unscored).collect(),
        ..Found::default()
    })
}

struct Search<'a> {
    store: &'a Store,
    semantic: &'a mut Semantic,
    request: &'a Request<'a>,
    found: Found,
}

impl Search<'_> {
    /// If it cannot, this notes what the person should know of that.
    fn goes_by_meaning(&mut self, app: &App) -> Result<bool> {
        let model = app.embedding_model();
        let is_enabled = app.config.embedding.enabled;
        let has_model = is_enabled && model.is_installed();
        let mode = self.request.mode;
        match mode {
            Mode::Semantic if !is_enabled => bail!(NoSemanticSearch::Disabled),
            Mode::Semantic if !has_model => bail!(NoSemanticSearch::NoModel),
            Mode::Hybrid => self.found.lacks_model = is_enabled && !has_model,
            _ => {}
        }
        if mode != Mode::Text
            && has_model
            && self.store.has_vectors(model.model.name)?
            && !self.found.query.terms.is_empty()
        {
            return Ok(true);
        }
        if mode == Mode::Semantic {
            self.found.notices.push(Notice::NothingEmbedded);
        } else if self.request.min_similarity.is_some() {
            self.found.notices.push(Notice::MinSimilarityIgnored);
        }
        Ok(false)
    }

    fn run(mut self, text: &str, pending: Option<PendingQuery>) -> Result<Found> {
        let eligible = Eligible::by(self.store, &self.request.filter)?;
        let bm25 = match_words(self.store, self.request, &self.found.query, &eligible)?;
        let mut pool = bm25.most_promising(self.request.text_pool());
        let mut embedded = None;
        if let Some(pending) = pending {
            match self.add_nearest(pending, &eligible, &mut pool) {
                Ok(query) => embedded = Some(query),
                Err(error) if self.request.mode == Mode::Semantic => return Err(error),
                Err(error) => self.found.notices.push(Notice::MeaningFailed(error)),
            }
        }
        pool.sort_unstable();
        pool.dedup();

        let candidates = self.store.candidates(&pool)?;
        // A question lends its words to the answer even if a filter leaves the question out.
        pool.extend(candidates.iter().filter_map(|entry| entry.previous));
        let cosines = match &embedded {
            Some(query) => Some(self.semantic.cosines(self.store, query, &pool)?),
            None => None,
        };
        let words = bm25.scores(self.store, &pool)?;
        let ranked = rank::rank(&Evidence {
            candidates: &candidates,
            words: &words,
            cosines: cosines.as_ref(),
            period: Period::of(text),
        });
        self.found.hits = best_hits(self.store, ranked, self.request)?;
        Ok(self.found)
    }

    /// Adds the entries that are nearest in meaning to the pool.
    fn add_nearest(
        &mut self,
        pending: PendingQuery,
        eligible: &Eligible,
        pool: &mut Vec<EntryId>,
    ) -> Result<EmbeddedQuery> {
        let query = self.semantic.finish(pending, self.store)?;
        let least = self.request.least_cosine();
        let count = self.request.max_hits().max(MEANING_POOL);
        pool.extend(
            self.semantic
                .nearest(self.store, &query, eligible, least, count)?,
        );
        Ok(query)
    }
}

fn match_words<'a>(
    store: &'a Store,
    request: &Request,
    query: &Query,
    eligible: &'a Eligible,
) -> Result<Bm25<'a>> {
    let mut bm25 = Bm25::new(Retriever::new(store, &[], eligible)?);
    match request.mode {
        Mode::Semantic => {}
        _ if query.terms.is_empty() => bm25.read_literal(request.query.trim())?,
        _ => bm25.read(query, request.text_pool())?,
    }
    Ok(bm25)
}

/// The hits to show, with its keeper in place of an entry that was merged.
fn best_hits(store: &Store, mut ranked: Vec<Ranked>, request: &Request) -> Result<Vec<Hit>> {
    if let Some(least) = request.min_similarity {
        ranked.retain(|entry| {
            entry
                .similarity
                .is_none_or(|similarity| similarity >= least)
        });
    }
    if request.by_time {
        ranked.sort_by_key(|entry| Reverse((entry.candidate.created_at, entry.candidate.id)));
    }
    let mut seen = HashSet::new();
    let mut hits = Vec::new();
    for entry in ranked {
        let id = entry.candidate.keeper.unwrap_or(entry.candidate.id);
        if hits.len() < request.max_hits() && seen.insert(id) {
            hits.push(Hit {
                id,
                score: Some(entry.score),
                similarity: entry.similarity,
            });
        }
    }
    if !request.by_time {
        let count = hits.len().min(REORDERED_HITS);
        put_in_reading_order(store, &mut hits[..count])?;
    }
    hits.truncate(request.max_results());
    Ok(hits)
}

/// An entry, with its text in the form in which repeats are looked for.
struct Comparable {
    entry: Entry,
    skeleton: String,
}

impl Comparable {
    fn goes_before(&self, other: &Self) -> bool {
        let is_repeated = self.entry.content.kind.is_hashed()
            && other.entry.content.kind == Kind::Message
            && other.skeleton.contains(&self.skeleton);
        is_repeated
            || self.entry.links.may_replace.contains(&other.entry.id)
            || other.entry.links.replaced_by == Some(self.entry.id)
    }
}

/// Puts a memory before any message that repeats it, and a newer memory before the one that it
/// may replace. The scores stay where they are, so that they still descend.
fn put_in_reading_order(store: &Store, hits: &mut [Hit]) -> Result<()> {
    let mut entries = HashMap::new();
    for hit in hits.iter() {
        if let Some(entry) = store.entry(hit.id)? {
            let skeleton = skeleton(text::head(&entry.content.text, COMPARED_BYTES));
            entries.insert(hit.id, Comparable { entry, skeleton });
        }
    }
    let scores: Vec<Option<f64>> = hits.iter().map(|hit| hit.score).collect();
    for index in 1..hits.len() {
        let Some(entry) = entries.get(&hits[index].id) else {
            continue;
        };
        let must_follow = |hit: &Hit| {
            entries
                .get(&hit.id)
                .is_some_and(|other| entry.goes_before(other))
        };
        if let Some(first) = hits[..index].iter().position(must_follow) {
            hits[first..=index].rotate_right(1);
        }
    }
    for (hit, score) in hits.iter_mut().zip(scores) {
        hit.score = score;
    }
    Ok(())
}
