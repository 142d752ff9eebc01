//! Embeddings, one row for each entry.

use anyhow::Result;

use super::{Store, Tx};
use crate::domain::Id;

pub struct VectorRow<'a> {
    /// Grows with every vector written.
    pub serial: i64,
    pub entry: Id,
    pub pieces: &'a [u8],
}

impl Store {
    pub fn has_vector(&self, entry: Id) -> Result<bool> {
        Ok(self.number("SELECT 1 FROM vectors WHERE entry_id = ?", [entry])? > 0)
    }

    pub fn has_vectors(&self) -> Result<bool> {
        Ok(self.number("SELECT 1 FROM vectors", [])? > 0)
    }

    pub fn vector(&self, entry: Id, model: &str) -> Result<Option<Vec<u8>>> {
        self.value(
            "SELECT pieces FROM vectors WHERE entry_id = ? AND model = ?",
            (entry, model),
        )
    }

    /// Visits the vectors written after `serial`, in order, for as long as `visit` returns true.
    pub fn scan_vectors(
        &self,
        model: &str,
        serial: i64,
        mut visit: impl FnMut(VectorRow) -> bool,
    ) -> Result<()> {
        let mut statement = self.connection.prepare_cached(
            "SELECT id, entry_id, pieces FROM vectors WHERE id > ? AND model = ?",
        )?;
        let mut rows = statement.query((serial, model))?;
        while let Some(row) = rows.next()?
            && visit(VectorRow {
                serial: row.get(0)?,
                entry: row.get(1)?,
                pieces: row.get_ref(2)?.as_blob()?,
            })
        {}
        Ok(())
    }
}

impl Tx<'_> {
    pub fn save_vector(&self, entry: Id, model: &str, pieces: &[u8]) -> Result<()> {
        self.run(
            "INSERT OR REPLACE INTO vectors (entry_id, model, pieces) VALUES (?, ?, ?)",
            (entry, model, pieces),
        )
        .map(drop)
    }
}
