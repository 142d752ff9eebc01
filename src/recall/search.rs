//! Search: gathers the evidence for a bounded pool of entries, and lets `rank` weigh it.

use std::collections::HashMap;

use anyhow::{Result, bail};

use super::matches::Matches;
use super::period::Period;
use super::query::{MAX_TERMS, Query};
use super::rank::{self, Evidence};
use super::semantic::Semantic;
use crate::app::App;
use crate::domain::{Entry, Id, Kind, named_enum};
use crate::embed;
use crate::store::{Filter, Store};
use crate::text::cut::skeleton;

/// How many entries are scored in full, of those with the query's rarest words and of those nearest in meaning.
const TEXT_POOL: usize = 500;
const MEANING_POOL: usize = 200;
/// Below this cosine an entry without any of the words is no match. Unrelated texts reach about 0.2.
const LEAST_SIMILARITY: f32 = 0.25;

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

#[derive(Default)]
pub struct Found {
    pub hits: Vec<Hit>,
    pub query: Query,
    pub notices: Vec<String>,
    /// It fell back to text because there is no model.
    pub lacks_model: bool,
}

#[derive(Clone, Copy)]
pub struct Hit {
    pub id: Id,
    pub score: Option<f64>,
    pub similarity: Option<f64>,
}

impl Hit {
    pub fn entry(&self, store: &Store) -> Result<Option<Entry>> {
        let rounded = |value: f64| (value * 1000.0).round() / 1000.0;
        Ok(store.entry(self.id)?.map(|entry| Entry {
            score: self.score.map(rounded),
            similarity: self.similarity.map(rounded),
            ..entry
        }))
    }
}

pub fn search(app: &App, semantic: &mut Semantic, request: &Request) -> Result<Found> {
    let text = request.query.trim();
    if text.is_empty() || text == "*" {
        let ids = app.store.newest_filtered(&request.filter, request.limit)?;
        return Ok(Found {
            hits: ids
                .into_iter()
                .map(|id| Hit {
                    id,
                    score: None,
                    similarity: None,
                })
                .collect(),
            ..Found::default()
        });
    }
    let mut found = Found {
        query: Query::parse(text),
        ..Found::default()
    };
    if found.query.is_cut {
        found.notices.push(format!(
            "only the query's first {MAX_TERMS} distinct terms are used"
        ));
    }
    let has_model = app.config.embedding.enabled && embed::is_installed(&app.model_dir());
    match request.mode {
        Mode::Semantic if !app.config.embedding.enabled => {
            bail!("--mode semantic needs embedding.enabled = true")
        }
        Mode::Semantic if !has_model => {
            bail!("--mode semantic needs the model; `afterword work` downloads it")
        }
        Mode::Hybrid => found.lacks_model = app.config.embedding.enabled && !has_model,
        _ => {}
    }
    let by_meaning = request.mode != Mode::Text
        && has_model
        && app.store.has_vectors()?
        && !found.query.terms.is_empty();
    if request.mode == Mode::Semantic && !by_meaning {
        found
            .notices
            .push("nothing has been embedded yet; run `afterword work`".into());
    } else if request.min_similarity.is_some() && !by_meaning {
        found
            .notices
            .push("--min-similarity has no effect on a search by words alone".into());
    }

    app.store.read(|store| {
        let id_limit = store.id_limit()?;
        let pending = by_meaning.then(|| semantic.begin(app.model_dir(), text, id_limit));
        let in_scope = scope(store, &request.filter, id_limit)?;
        let wanted = |id: Id| {
            in_scope
                .as_ref()
                .is_none_or(|in_scope| in_scope[id as usize])
        };
        let size = if request.limit == 0 {
            usize::MAX
        } else {
            request.limit.saturating_mul(2)
        };
        let pool_size = size.max(if request.by_time {
            5 * TEXT_POOL
        } else {
            TEXT_POOL
        });
        let mut matches = Matches::none(id_limit, &wanted);
        if request.mode != Mode::Semantic {
            matches.find(store, &found.query, text, pool_size)?;
        }
        let mut pool = best(std::mem::take(&mut matches.ids), pool_size, |id| {
            matches.weight(id)
        });

        let mut cosines = Vec::new();
        if let Some(pending) = pending {
            match semantic.finish(pending, store) {
                Ok(all) => cosines = all,
                Err(error) if request.mode == Mode::Semantic => return Err(error),
                Err(error) => found
                    .notices
                    .push(format!("searching by words alone: {error:#}")),
            }
        }
        let least = match request.min_similarity {
            Some(least) => least as f32,
            // Sorted by time, an entry that is only vaguely alike would come before the real matches.
            None if request.by_time => 2.0 * LEAST_SIMILARITY,
            None if request.mode == Mode::Semantic => LEAST_SIMILARITY / 2.0,
            None => LEAST_SIMILARITY,
        };
        let near = (0..cosines.len() as Id)
            .filter(|id| cosines[*id as usize] >= least && wanted(*id))
            .collect();
        pool.extend(best(near, size.max(MEANING_POOL), |id| {
            cosines[id as usize].into()
        }));
        pool.sort_unstable();
        pool.dedup();

        let candidates = store.candidates(&pool)?;
        // A question lends its words to the answer even if a filter leaves the question out.
        pool.extend(candidates.iter().filter_map(|entry| entry.previous));
        let words = matches.scores(store, &pool)?;
        let evidence = Evidence {
            candidates: &candidates,
            words: &words,
            cosines: &cosines,
            period: Period::of(text),
        };
        let mut ranked = rank::rank(&evidence);
        ranked.retain(|(_, hit)| {
            request
                .min_similarity
                .zip(hit.similarity)
                .is_none_or(|(least, similarity)| similarity >= least)
        });
        if request.by_time {
            ranked.sort_by_key(|(candidate, _)| {
                std::cmp::Reverse((candidate.created_at, candidate.id))
            });
        }
        let mut seen = std::collections::HashSet::new();
        let shown = ranked.into_iter().map(|(candidate, hit)| Hit {
            id: candidate.keeper.unwrap_or(hit.id),
            ..hit
        });
        found.hits = shown.filter(|hit| seen.insert(hit.id)).take(size).collect();
        if !request.by_time {
            put_in_reading_order(store, &mut found.hits)?;
        }
        found.hits.truncate(if request.limit == 0 {
            usize::MAX
        } else {
            request.limit
        });
        Ok(found)
    })
}

/// Which ids pass the filter, or `None` if all do.
fn scope(store: &Store, filter: &Filter, id_limit: usize) -> Result<Option<Vec<bool>>> {
    if *filter == Filter::default() {
        return Ok(None);
    }
    let mut passes = vec![false; id_limit];
    store
        .filtered(filter)?
        .into_iter()
        .for_each(|id| passes[id as usize] = true);
    Ok(Some(passes))
}

/// The `count` ids with the highest scores; of equals, the newest.
fn best(ids: Vec<Id>, count: usize, score: impl Fn(Id) -> f64) -> Vec<Id> {
    if ids.len() <= count {
        return ids;
    }
    let mut scored: Vec<(f64, Id)> = ids.into_iter().map(|id| (score(id), id)).collect();
    scored.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
    scored[..count].iter().map(|(_, id)| *id).collect()
}

/// Puts a memory before any message that repeats it, and a newer memory before the one that it
/// may replace. The scores stay where they are, so that they still descend.
fn put_in_reading_order(store: &Store, hits: &mut [Hit]) -> Result<()> {
    let count = hits.len().min(100);
    let hits = &mut hits[..count];
    let entries = store.entries(&hits.iter().map(|hit| hit.id).collect::<Vec<_>>())?;
    let entries: HashMap<Id, (String, Entry)> = entries
        .into_iter()
        .map(|entry| {
            (
                entry.id,
                (skeleton(crate::text::head(&entry.text, 20_000)), entry),
            )
        })
        .collect();
    let goes_before = |a: Id, b: Id| {
        let (Some((a_text, a)), Some((b_text, b))) = (entries.get(&a), entries.get(&b)) else {
            return false;
        };
        let is_repeated = a.kind.is_hashed() && b.kind == Kind::Message && b_text.contains(a_text);
        is_repeated || a.may_replace.contains(&b.id) || b.replaced_by == Some(a.id)
    };
    let scores: Vec<Option<f64>> = hits.iter().map(|hit| hit.score).collect();
    for index in 1..count {
        if let Some(earlier) =
            (0..index).find(|earlier| goes_before(hits[index].id, hits[*earlier].id))
        {
            hits[earlier..=index].rotate_right(1);
        }
    }
    hits.iter_mut()
        .zip(scores)
        .for_each(|(hit, score)| hit.score = score);
    Ok(())
}
