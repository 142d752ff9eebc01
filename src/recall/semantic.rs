//! The similarity of a query to every entry.

use std::path::PathBuf;
use std::thread::JoinHandle;

use anyhow::{Result, anyhow};

use crate::domain::Id;
use crate::embed::Embedder;
use crate::embed::vector::{MODEL, Probe};
use crate::store::Store;

/// Vectors beyond this are read from the store for each query, so that memory stays bounded.
const MAX_HELD_BYTES: usize = 32 << 20;

/// Keeps the model and the vectors between queries.
#[derive(Default)]
pub struct Semantic {
    embedder: Option<Embedder>,
    held: Vec<Vectors>,
}

/// The vectors that were written between two queries.
#[derive(Default)]
struct Vectors {
    /// Each entry, with the end of its pieces.
    entries: Vec<(Id, usize)>,
    pieces: Vec<u8>,
    last_serial: i64,
}

/// By id, with NaN where there is no vector.
struct Cosines {
    probe: Probe,
    values: Vec<f32>,
}

impl Cosines {
    /// An entry that was embedded again comes twice, and the later vector wins.
    fn add(&mut self, id: Id, pieces: &[u8]) {
        if let Some(cosine) = self.values.get_mut(id as usize) {
            *cosine = self.probe.best(pieces);
        }
    }

    fn add_all(&mut self, vectors: &Vectors) {
        let mut start = 0;
        for (id, end) in &vectors.entries {
            self.add(
                *id,
                &vectors.pieces[std::mem::replace(&mut start, *end)..*end],
            );
        }
    }
}

/// A query that another thread is embedding, and comparing with the vectors held.
pub struct Pending {
    thread: JoinHandle<Result<(Semantic, Cosines)>>,
    last_serial: i64,
    room: usize,
}

impl Semantic {
    /// Loading the model takes longer than all the rest of a search, so that goes on meanwhile.
    pub fn begin(&mut self, model_dir: PathBuf, query: &str, id_limit: usize) -> Pending {
        let (Self { embedder, held }, query) = (std::mem::take(self), query.to_string());
        let last_serial = held.last().map_or(0, |vectors| vectors.last_serial);
        let room = MAX_HELD_BYTES
            - held
                .iter()
                .map(|vectors| vectors.pieces.len())
                .sum::<usize>();
        let thread = std::thread::spawn(move || {
            let mut embedder = embedder.map_or_else(|| Embedder::load(&model_dir), Ok)?;
            let query = embedder.embed(&query)?;
            let mut cosines = Cosines {
                probe: Probe::new(|index| query[index]),
                values: vec![f32::NAN; id_limit],
            };
            held.iter().for_each(|vectors| cosines.add_all(vectors));
            Ok((
                Self {
                    embedder: Some(embedder),
                    held,
                },
                cosines,
            ))
        });
        Pending {
            thread,
            last_serial,
            room,
        }
    }

    /// The cosine for each id, or NaN where there is no vector.
    pub fn finish(&mut self, pending: Pending, store: &Store) -> Result<Vec<f32>> {
        let mut fresh = Vectors {
            last_serial: pending.last_serial,
            ..Vectors::default()
        };
        store.scan_vectors(MODEL, pending.last_serial, |row| {
            let has_room = fresh.pieces.len() + row.pieces.len() <= pending.room;
            if has_room {
                fresh.pieces.extend_from_slice(row.pieces);
                fresh.entries.push((row.entry, fresh.pieces.len()));
                fresh.last_serial = row.serial;
            }
            has_room
        })?;

        let (resumed, mut cosines) = pending
            .thread
            .join()
            .map_err(|_| anyhow!("the model failed on this query"))??;
        *self = resumed;
        cosines.add_all(&fresh);
        store.scan_vectors(MODEL, fresh.last_serial, |row| {
            cosines.add(row.entry, row.pieces);
            true
        })?;
        self.held
            .extend((!fresh.entries.is_empty()).then_some(fresh));
        Ok(cosines.values)
    }
}
