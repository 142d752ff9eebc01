//! The entries that are nearest to a query in meaning.

use std::thread::JoinHandle;

use anyhow::{Result, anyhow};

use super::coarse::CoarseIndex;
use super::ids::{IdMap, TopIds};
use super::retrieve::Eligible;
use crate::domain::EntryId;
use crate::model::signs::SignProbe;
use crate::model::vector::Probe;
use crate::model::{Embedder, LocalModel};
use crate::store::{Store, VectorKey};

/// For each entry that is wanted, this many of the most promising vectors are compared in full.
const COMPARED_PER_WANTED: usize = 5;
/// The index is read afresh once more than one in this many of those turn out to be deleted.
const DELETED_ONE_IN: usize = 4;

/// Keeps the model and the index between queries.
#[derive(Default)]
pub struct Semantic {
    is_for_one_query: bool,
    loaded: Option<Loaded>,
}

/// All that belongs to one model, so that it is dropped together when another is chosen.
struct Loaded {
    model: &'static str,
    embedder: Option<Embedder>,
    index: CoarseIndex,
}

/// A query that another thread is embedding.
pub struct PendingQuery {
    model: &'static str,
    /// How far that thread's index goes.
    last_serial: i64,
    thread: JoinHandle<Result<Scanned>>,
}

struct Scanned {
    loaded: Loaded,
    vector: Vec<f32>,
    /// For the pieces in the index.
    estimates: Vec<i16>,
}

/// A query's vector.
pub struct EmbeddedQuery {
    model: &'static str,
    probe: Probe,
}

impl Semantic {
    /// It loads no more of the model than the query needs, and keeps none of it.
    pub fn for_one_query() -> Self {
        Self {
            is_for_one_query: true,
            loaded: None,
        }
    }

    /// Embeds the query and scans the index while the search by words goes on.
    pub(super) fn begin(&mut self, local: LocalModel, query: &str) -> PendingQuery {
        let model = local.model.name;
        let loaded = match self.loaded.take() {
            Some(loaded) if loaded.model == model => loaded,
            _ => Loaded {
                model,
                embedder: None,
                index: CoarseIndex::default(),
            },
        };
        let query = query.to_string();
        let keeps_model = !self.is_for_one_query && !local.model.is_too_large_to_keep;
        PendingQuery {
            model,
            last_serial: loaded.index.last_serial(),
            thread: std::thread::spawn(move || scan(loaded, &local, &query, keeps_model)),
        }
    }

    /// The query's vector, and the `count` nearest entries whose cosine is at least `least`, in no
    /// order.
    pub(super) fn nearest(
        &mut self,
        store: &Store,
        pending: PendingQuery,
        eligible: &Eligible,
        least: f32,
        count: usize,
    ) -> Result<(EmbeddedQuery, Vec<EntryId>)> {
        let model = pending.model;
        // The first time this is all of them, and the model is still loading.
        let added = CoarseIndex::read(store, model, pending.last_serial)?;
        let joined = pending.thread.join();
        let Scanned {
            loaded,
            vector,
            mut estimates,
        } = joined.map_err(|_| anyhow!("the model failed on this query"))??;
        let index = &mut self.loaded.insert(loaded).index;
        let sign_probe = SignProbe::new(&vector);
        estimates.extend(added.estimates(&sign_probe));
        index.append(added);

        let query = EmbeddedQuery {
            model,
            probe: Probe::new(|dimension| vector[dimension]),
        };
        let compared = count.saturating_mul(COMPARED_PER_WANTED);
        let keys = index.most_promising(&estimates, eligible, compared);
        let mut cosines = query.compare(store, &keys)?;
        let deleted = keys.len() - cosines.len();
        if deleted * DELETED_ONE_IN > keys.len() {
            *index = CoarseIndex::read(store, model, 0)?;
            let keys = index.most_promising(&index.estimates(&sign_probe), eligible, compared);
            cosines = query.compare(store, &keys)?;
        }

        let mut top = TopIds::new(count);
        for (id, cosine) in cosines {
            if cosine >= least {
                top.offer(id, cosine.into());
            }
        }
        Ok((query, top.into_ids()))
    }
}

fn scan(mut loaded: Loaded, local: &LocalModel, query: &str, keeps_model: bool) -> Result<Scanned> {
    let vector = match &mut loaded.embedder {
        Some(embedder) => embedder.embed(query)?,
        None if !keeps_model => Embedder::embed_once(local, query)?,
        absent => absent.insert(Embedder::load(local)?).embed(query)?,
    };
    Ok(Scanned {
        estimates: loaded.index.estimates(&SignProbe::new(&vector)),
        loaded,
        vector,
    })
}

impl EmbeddedQuery {
    /// The cosines of those of the vectors that are still stored.
    fn compare(&self, store: &Store, keys: &[VectorKey]) -> Result<Vec<(EntryId, f32)>> {
        let mut cosines = Vec::new();
        for key in keys {
            if let Some(pieces) = store.vector_by_key(*key, self.model)? {
                cosines.push((key.entry, self.probe.best(&pieces)));
            }
        }
        Ok(cosines)
    }
}

/// Compares a query with chosen entries.
pub struct Meaning<'a> {
    store: &'a Store,
    query: EmbeddedQuery,
}

impl<'a> Meaning<'a> {
    pub(super) fn new(store: &'a Store, query: EmbeddedQuery) -> Self {
        Self { store, query }
    }

    pub(super) fn probe(&self) -> &Probe {
        &self.query.probe
    }

    /// An entry's vector, unless it still waits for one. It is empty if the entry needs none.
    pub(super) fn pieces(&self, id: EntryId) -> Result<Option<Vec<u8>>> {
        self.store.vector(id, self.query.model)
    }

    pub(super) fn cosines(&self, ids: &[EntryId]) -> Result<Cosines> {
        let mut cosines = Cosines::default();
        for id in ids {
            match self.pieces(*id)? {
                None => cosines.waiting.push(*id),
                Some(pieces) if pieces.is_empty() => {}
                Some(pieces) => {
                    cosines.known.insert(*id, self.probe().best(&pieces).into());
                }
            }
        }
        Ok(cosines)
    }
}

/// Of some entries with a query. An entry that needs no vector is in neither.
#[derive(Default)]
pub struct Cosines {
    pub known: IdMap<f64>,
    /// Those that have yet to be embedded.
    pub waiting: Vec<EntryId>,
}
