//! Embeddings, one row for each entry. A vector is only ever read together with its model's name.

use std::ops::ControlFlow;

use anyhow::Result;

use super::{Store, Tx};
use crate::domain::EntryId;

pub struct VectorRow<'a> {
    /// Grows with every vector written.
    pub serial: i64,
    pub entry: EntryId,
    pub pieces: &'a [u8],
}

impl Store {
    pub(super) fn has_vector(&self, entry: EntryId) -> Result<bool> {
        self.holds("SELECT 1 FROM vectors WHERE entry_id = ?", [entry])
    }

    pub fn has_vectors(&self, model: &str) -> Result<bool> {
        self.holds("SELECT 1 FROM vectors WHERE model = ?", [model])
    }

    pub fn vector(&self, entry: EntryId, model: &str) -> Result<Option<Vec<u8>>> {
        let find = "SELECT pieces FROM vectors WHERE entry_id = ? AND model = ?";
        self.value(find, (entry, model))
    }

    /// Visits the vectors written after `serial`, in order.
    pub fn scan_vectors(
        &self,
        model: &str,
        serial: i64,
        mut visit: impl FnMut(VectorRow) -> ControlFlow<()>,
    ) -> Result<()> {
        let after = "SELECT id, entry_id, pieces FROM vectors WHERE id > ? AND model = ?";
        let mut statement = self.connection.prepare_cached(after)?;
        let mut rows = statement.query((serial, model))?;
        while let Some(row) = rows.next()? {
            let row = VectorRow {
                serial: row.get(0)?,
                entry: row.get(1)?,
                pieces: row.get_ref(2)?.as_blob()?,
            };
            if visit(row).is_break() {
                break;
            }
        }
        Ok(())
    }
}

impl Tx<'_> {
    /// It takes the place of the entry's vector by any other model.
    pub fn save_vector(&self, entry: EntryId, model: &str, pieces: &[u8]) -> Result<()> {
        let save = "INSERT OR REPLACE INTO vectors (entry_id, model, pieces) VALUES (?, ?, ?)";
        self.run(save, (entry, model, pieces))
    }
}
