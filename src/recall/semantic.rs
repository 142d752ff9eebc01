//! The similarity of a query to every entry.

use std::path::PathBuf;
use std::thread::JoinHandle;

use anyhow::{Result, anyhow};

use crate::domain::Id;
use crate::embed::Embedder;
use crate::embed::vector::{MODEL, Probe};
use crate::store::Store;

/// Vectors beyond this are read from the store for each query, so that memory stays bounded.
const MAX_HELD_BYTES: usize = 64 << 20;

/// Keeps the model and the vectors between queries.
#[derive(Default)]
pub struct Semantic {
    embedder: Option<Embedder>,
    /// Each held entry, with the end of its pieces in `pieces`.
    held: Vec<(Id, usize)>,
    pieces: Vec<u8>,
    serial: i64,
}

/// A query that is being embedded on another thread.
pub struct Pending(JoinHandle<Result<(Embedder, Vec<f32>)>>);

impl Semantic {
    /// Loading the model takes longer than all the rest of a search, so that goes on meanwhile.
    pub fn begin(&mut self, model_dir: PathBuf, query: &str) -> Pending {
        let (embedder, query) = (self.embedder.take(), query.to_string());
        Pending(std::thread::spawn(move || {
            let mut embedder = embedder.map_or_else(|| Embedder::load(&model_dir), Ok)?;
            embedder.embed(&query).map(|vector| (embedder, vector))
        }))
    }

    /// Reads the vectors that were written since the last query.
    pub fn refresh(&mut self, store: &Store) -> Result<()> {
        self.pieces.reserve_exact(MAX_HELD_BYTES.saturating_sub(self.pieces.len()));
        store.scan_vectors(MODEL, self.serial, |row| {
            let has_room = self.pieces.len() + row.pieces.len() <= MAX_HELD_BYTES;
            if has_room {
                self.pieces.extend_from_slice(row.pieces);
                self.held.push((row.entry, self.pieces.len()));
                self.serial = row.serial;
            }
            has_room
        })
    }

    /// The cosine for each id below `id_limit`, or NaN where there is no vector or the id is not `wanted`.
    pub fn finish(
        &mut self,
        pending: Pending,
        store: &Store,
        id_limit: usize,
        wanted: impl Fn(Id) -> bool,
    ) -> Result<Vec<f32>> {
        let (embedder, query) = pending.0.join().map_err(|_| anyhow!("the model failed on this query"))??;
        self.embedder = Some(embedder);
        let probe = Probe::new(|index| query[index]);
        let mut cosines = vec![f32::NAN; id_limit];
        // An entry that was embedded again comes twice, and the later vector wins.
        let mut compare = |id: Id, pieces: &[u8]| {
            if let Some(cosine) = cosines.get_mut(id as usize).filter(|_| wanted(id)) {
                *cosine = probe.best(pieces);
            }
            true
        };
        let mut start = 0;
        for (id, end) in &self.held {
            compare(*id, &self.pieces[std::mem::replace(&mut start, *end)..*end]);
        }
        store.scan_vectors(MODEL, self.serial, |row| compare(row.entry, row.pieces))?;
        Ok(cosines)
    }
}
