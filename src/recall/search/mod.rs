//! Search: gathers the evidence for a bounded pool of entries. `turns` weighs it for one hit a
//! turn, and `rank` for a hit an entry.

mod hashes;
mod locate;
mod order;
mod passages;
mod relevance;
mod turns;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt;

use anyhow::{Result, bail};

use self::order::put_in_reading_order;
use self::relevance::{Matches, Relevance};
use super::bm25::Bm25;
use super::ids::IdSet;
use super::period::Period;
use super::query::Query;
use super::rank::{self, Evidence, Ranked};
use super::retrieve::{Eligible, Retriever};
use super::semantic::{EmbeddedQuery, Meaning, PendingQuery, Semantic};
use crate::app::App;
use crate::domain::{EntryId, Kind, named_enum};
use crate::store::{Filter, Store};
use crate::text::words;

/// How many entries are scored in full, of those with the query's rarest words and of those
/// nearest in meaning.
const TEXT_POOL: usize = 500;
const MEANING_POOL: usize = 200;
/// For when the best entries are not enough: the newest matches need not be among them, and they
/// may all be from a few long turns.
const WIDE_TEXT_POOL: usize = 5 * TEXT_POOL;
/// For each result, this many hits are kept until they are in reading order.
const HITS_PER_RESULT: usize = 2;

/// Below this cosine an entry without any of the words is no match. Unrelated texts reach about
/// 0.2.
const LEAST_COSINE: f32 = 0.25;
/// Sorted by time, an entry that is only vaguely alike would come before the real matches.
const LEAST_COSINE_BY_TIME: f32 = 0.5;
const LEAST_COSINE_BY_MEANING_ALONE: f32 = 0.125;

/// How many of a query's words are looked for in errors.
const MAX_ERROR_WORDS: usize = 20;

/// How many of the first hits are put in reading order.
const REORDERED_HITS: usize = 100;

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

    /// Whether it gives one hit a turn. Scripts that name kinds or roles, or set no limit, expect
    /// every row.
    fn ranks_turns(&self) -> bool {
        let names_rows = !self.filter.kinds.is_empty() || !self.filter.roles.is_empty();
        self.limit != 0 && !self.by_time && !names_rows
    }

    fn max_hits(&self) -> usize {
        self.max_results().saturating_mul(HITS_PER_RESULT)
    }

    fn text_pool(&self) -> usize {
        let least = if self.by_time {
            WIDE_TEXT_POOL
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
    pub focus: Option<Focus>,
}

/// The part of an entry's text that matched best.
#[derive(Clone, Copy)]
pub enum Focus {
    /// In bytes.
    Passage { start: usize, end: usize },
    /// Which of the pieces that it was embedded in.
    Piece { index: usize, among: usize },
}

/// A way in which a search did less than was asked.
pub enum Notice {
    /// No entry has all that was in quotes, so the hits are only the nearest.
    PhraseMissing,
    /// The hits are the nearest, but none is near.
    WeakMatches,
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
    app.store.read(|store| {
        let mut found = search.run(pending)?;
        hashes::put_first(store, request, &mut found)?;
        Ok(found)
    })
}

/// Whether a failed command, which the search leaves out, has all the words of the query.
pub fn misses_an_error(store: &Store, request: &Request) -> Result<bool> {
    let words: Vec<&str> = words::words(request.query).take(MAX_ERROR_WORDS).collect();
    if !request.filter.means_usual_kinds() || words.is_empty() {
        return Ok(false);
    }
    store.has_error_with(&words, &request.filter.projects)
}

fn newest(store: &Store, request: &Request) -> Result<Found> {
    let ids = store.newest_filtered(&request.filter, request.max_results())?;
    let unscored = |id| Hit {
        id,
        score: None,
        similarity: None,
        focus: None,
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
        // Commands are not embedded.
        if self.request.filter.kinds == [Kind::Command] {
            return Ok(false);
        }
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

    fn run(mut self, pending: Option<PendingQuery>) -> Result<Found> {
        let (store, request) = (self.store, self.request);
        let eligible = self.eligible()?;
        let bm25 = match_words(store, request, &self.found.query, &eligible)?;
        let mut pool = self.text_pool(&bm25)?;
        let mut embedded = None;
        if let Some(pending) = pending {
            match self.add_nearest(pending, &eligible, &mut pool) {
                Ok(query) => embedded = Some(query),
                Err(error) if request.mode == Mode::Semantic => return Err(error),
                Err(error) => self.found.notices.push(Notice::MeaningFailed(error)),
            }
        }
        pool.sort_unstable();
        pool.dedup();

        let mut candidates = Vec::new();
        if !request.ranks_turns() {
            candidates = store.candidates(&pool)?;
            // A question lends its words to the answer even if a filter leaves the question out.
            pool.extend(candidates.iter().filter_map(|entry| entry.previous));
        }
        let meaning = embedded.map(|query| Meaning::new(store, query));
        let cosines = match &meaning {
            Some(meaning) => Some(meaning.cosines(&pool)?),
            None => None,
        };
        let words = bm25.scores(store, &pool)?;
        let matches = Matches {
            query: request.query,
            bm25: &bm25,
            words: &words,
            cosines: cosines.as_ref(),
            keeps_word_matches: !request.ranks_turns(),
        };
        // Someone who goes by cosines has their own idea of what is near.
        let relevance = if request.mode == Mode::Semantic || request.min_similarity.is_some() {
            Relevance::Good
        } else {
            matches.relevance()
        };
        if relevance == Relevance::None {
            return Ok(self.found);
        }

        let cosines = cosines.as_ref().map(|cosines| &cosines.known);
        let ranked = if request.ranks_turns() {
            turns::rank(&turns::Evidence {
                store,
                request,
                query: &self.found.query,
                eligible: &eligible,
                bm25: &bm25,
                meaning: meaning.as_ref(),
                pool: &pool,
                words: &words,
                cosines,
            })?
        } else {
            let ranked = rank::rank(&Evidence {
                candidates: &candidates,
                words: &words,
                cosines,
                period: Period::of(request.query),
            });
            entry_hits(ranked, request)
        };
        self.found.hits = best_hits(store, ranked, request)?;
        if relevance == Relevance::Weak && !self.found.hits.is_empty() {
            self.found.notices.push(Notice::WeakMatches);
        }
        Ok(self.found)
    }

    /// What passes the filters and has the phrases in quotes. If nothing has those, what passes.
    fn eligible(&mut self) -> Result<Eligible> {
        let passing = Eligible::by(self.store, &self.request.filter)?;
        let Some(required) = &self.found.query.required else {
            return Ok(passing);
        };
        let mut ids = self.store.all_matches(required)?;
        ids.retain(|id| passing.contains(*id));
        if ids.is_empty() {
            self.found.notices.push(Notice::PhraseMissing);
            return Ok(passing);
        }
        let mut with_phrases = IdSet::default();
        for id in ids {
            with_phrases.insert(id);
        }
        Ok(Eligible::Only(with_phrases))
    }

    fn text_pool(&self, bm25: &Bm25) -> Result<Vec<EntryId>> {
        let size = self.request.text_pool();
        let pool = bm25.most_promising(size);
        if self.request.ranks_turns()
            && pool.len() == size
            && turns::count_turns(self.store, &pool)? < self.request.limit
        {
            return Ok(bm25.most_promising(size.saturating_add(WIDE_TEXT_POOL)));
        }
        Ok(pool)
    }

    /// Adds the entries that are nearest in meaning to the pool.
    fn add_nearest(
        &mut self,
        pending: PendingQuery,
        eligible: &Eligible,
        pool: &mut Vec<EntryId>,
    ) -> Result<EmbeddedQuery> {
        let least = self.request.least_cosine();
        let count = self.request.max_hits().max(MEANING_POOL);
        let (query, nearest) = self
            .semantic
            .nearest(self.store, pending, eligible, least, count)?;
        pool.extend(nearest);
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
        Mode::Semantic if request.filter.kinds != [Kind::Command] => {}
        _ if query.terms.is_empty() => bm25.read_literal(request.query.trim())?,
        _ => bm25.read(query, request.text_pool())?,
    }
    Ok(bm25)
}

/// With its keeper in place of an entry that was merged.
fn entry_hits(mut ranked: Vec<Ranked>, request: &Request) -> Vec<Hit> {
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
    let hit = |entry: Ranked| Hit {
        id: entry.candidate.keeper.unwrap_or(entry.candidate.id),
        score: Some(entry.score),
        similarity: entry.similarity,
        focus: None,
    };
    ranked.into_iter().map(hit).collect()
}

/// The hits to show, each entry once.
fn best_hits(store: &Store, mut hits: Vec<Hit>, request: &Request) -> Result<Vec<Hit>> {
    let mut seen = HashSet::new();
    hits.retain(|hit| seen.insert(hit.id));
    hits.truncate(request.max_hits());
    if !request.by_time {
        let count = hits.len().min(REORDERED_HITS);
        put_in_reading_order(store, &mut hits[..count])?;
    }
    hits.truncate(request.max_results());
    Ok(hits)
}
