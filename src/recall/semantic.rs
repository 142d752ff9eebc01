//! The entries that are nearest to a query in meaning.

use std::borrow::Cow;
use std::ops::{ControlFlow, Range};
use std::thread::JoinHandle;

use anyhow::{Result, anyhow};

use super::ids::{IdMap, TopIds};
use super::retrieve::Eligible;
use crate::domain::EntryId;
use crate::model::vector::Probe;
use crate::model::{Embedder, LocalModel};
use crate::store::Store;

/// Vectors beyond this are read from the store for each query, so that memory stays bounded.
const MAX_CACHED_BYTES: usize = 32 << 20;

/// Keeps the model and the vectors between queries.
#[derive(Default)]
pub struct Semantic {
    embedder: Option<Embedder>,
    cache: VectorCache,
}

/// A query that another thread is embedding.
pub struct PendingQuery {
    model: &'static str,
    thread: JoinHandle<Result<(Embedder, Probe)>>,
}

/// A query's vector.
pub struct EmbeddedQuery {
    model: &'static str,
    probe: Probe,
}

impl Semantic {
    /// Loading the model takes longer than all the rest of a search, so that goes on meanwhile.
    pub(super) fn begin(&mut self, model: LocalModel, query: &str) -> PendingQuery {
        let loaded = self.embedder.take();
        let query = query.to_string();
        PendingQuery {
            model: model.model.name,
            thread: std::thread::spawn(move || embed(loaded, &model, &query)),
        }
    }

    pub(super) fn finish(&mut self, pending: PendingQuery, store: &Store) -> Result<EmbeddedQuery> {
        let PendingQuery { model, thread } = pending;
        self.cache.fill(store, model)?;
        let outcome = thread
            .join()
            .map_err(|_| anyhow!("the model failed on this query"))?;
        let (embedder, probe) = outcome?;
        self.embedder = Some(embedder);
        Ok(EmbeddedQuery { model, probe })
    }

    /// The `count` nearest entries whose cosine is at least `least`, in no order.
    pub(super) fn nearest(
        &mut self,
        store: &Store,
        query: &EmbeddedQuery,
        eligible: &Eligible,
        least: f32,
        count: usize,
    ) -> Result<Vec<EntryId>> {
        let mut top = TopIds::new(count);
        let mut compare = |id: EntryId, pieces: &[u8]| {
            if eligible.contains(id) {
                let cosine = query.probe.best(pieces);
                if cosine >= least {
                    top.offer(id, cosine.into());
                }
            }
        };
        // Those that did not fit go first, since they may outdate some that did.
        store.scan_vectors(query.model, self.cache.last_serial, |row| {
            self.cache.remove(row.entry);
            compare(row.entry, row.pieces);
            ControlFlow::Continue(())
        })?;
        for (id, pieces) in self.cache.iter() {
            compare(id, pieces);
        }
        Ok(top.into_ids())
    }

    pub(super) fn meaning<'a>(&'a self, store: &'a Store, query: EmbeddedQuery) -> Meaning<'a> {
        Meaning {
            store,
            cache: &self.cache,
            query,
        }
    }
}

/// Compares a query with chosen entries.
pub struct Meaning<'a> {
    store: &'a Store,
    cache: &'a VectorCache,
    query: EmbeddedQuery,
}

impl Meaning<'_> {
    pub(super) fn probe(&self) -> &Probe {
        &self.query.probe
    }

    /// An entry's vector, if it has one.
    pub(super) fn pieces(&self, id: EntryId) -> Result<Option<Cow<'_, [u8]>>> {
        if let Some(pieces) = self.cache.get(id) {
            return Ok(Some(pieces.into()));
        }
        Ok(self.store.vector(id, self.query.model)?.map(Cow::Owned))
    }

    /// The cosines of those of the entries that have a vector.
    pub(super) fn cosines(&self, ids: &[EntryId]) -> Result<IdMap<f64>> {
        let mut cosines = IdMap::default();
        for id in ids {
            if let Some(pieces) = self.pieces(*id)? {
                cosines.insert(*id, self.probe().best(&pieces).into());
            }
        }
        Ok(cosines)
    }
}

fn embed(loaded: Option<Embedder>, model: &LocalModel, query: &str) -> Result<(Embedder, Probe)> {
    let mut embedder = match loaded {
        Some(embedder) => embedder,
        None => Embedder::load(model)?,
    };
    let vector = embedder.embed(query)?;
    let probe = Probe::new(|index| vector[index]);
    Ok((embedder, probe))
}

/// The vectors that were written first, as many as fit.
#[derive(Default)]
struct VectorCache {
    pieces: Vec<u8>,
    /// In the order of `pieces`, which is the fastest to go through. An outdated one is `None`.
    slots: Vec<Option<(EntryId, Range<usize>)>>,
    slot_of: IdMap<usize>,
    last_serial: i64,
}

impl VectorCache {
    /// Adds what has been written since the last time.
    fn fill(&mut self, store: &Store, model: &str) -> Result<()> {
        store.scan_vectors(model, self.last_serial, |row| {
            if self.pieces.len() + row.pieces.len() > MAX_CACHED_BYTES {
                return ControlFlow::Break(());
            }
            self.insert(row.entry, row.pieces);
            self.last_serial = row.serial;
            ControlFlow::Continue(())
        })
    }

    fn insert(&mut self, id: EntryId, pieces: &[u8]) {
        // An entry that was embedded again comes twice, and the later vector wins.
        if let Some(outdated) = self.slot_of.insert(id, self.slots.len()) {
            self.slots[outdated] = None;
        }
        let start = self.pieces.len();
        self.pieces.extend_from_slice(pieces);
        self.slots.push(Some((id, start..self.pieces.len())));
    }

    fn remove(&mut self, id: EntryId) {
        if let Some(slot) = self.slot_of.remove(&id) {
            self.slots[slot] = None;
        }
    }

    fn get(&self, id: EntryId) -> Option<&[u8]> {
        let (_, range) = self.slots[*self.slot_of.get(&id)?].as_ref()?;
        Some(&self.pieces[range.clone()])
    }

    fn iter(&self) -> impl Iterator<Item = (EntryId, &[u8])> {
        let current = self.slots.iter().flatten();
        current.map(|(id, range)| (*id, &self.pieces[range.clone()]))
    }
}
