//! Embeddings, one row for each entry. A vector is only ever read together with its model's name.
//!
//! An entry that needs no vector gets a row with no pieces, which tells it from one that waits.

use anyhow::Result;

use super::entries::MEMORIES_FIRST;
use super::{JobKind, Store, Tx};
use crate::domain::EntryId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct VectorKey {
    /// Grows with every vector written.
    pub serial: i64,
    pub entry: EntryId,
}

impl Store {
    pub(super) fn has_vector(&self, entry: EntryId) -> Result<bool> {
        self.holds("SELECT 1 FROM vectors WHERE entry_id = ?", [entry])
    }

    pub fn has_any_vector(&self) -> Result<bool> {
        self.holds("SELECT 1 FROM vectors", [])
    }

    pub fn has_vectors(&self, model: &str) -> Result<bool> {
        // After a change of model, its vectors are the last.
        let find = "SELECT 1 FROM vectors WHERE model = ? ORDER BY id DESC";
        self.holds(find, [model])
    }

    pub fn vector(&self, entry: EntryId, model: &str) -> Result<Option<Vec<u8>>> {
        let find = "SELECT pieces FROM vectors WHERE entry_id = ? AND model = ?";
        self.value(find, (entry, model))
    }

    pub fn vector_by_key(&self, key: VectorKey, model: &str) -> Result<Option<Vec<u8>>> {
        let find = "SELECT pieces FROM vectors WHERE id = ? AND entry_id = ? AND model = ?";
        self.value(find, (key.serial, key.entry, model))
    }

    /// Visits the vectors written after `serial`, in order.
    pub fn scan_vectors(
        &self,
        model: &str,
        serial: i64,
        mut visit: impl FnMut(VectorKey, &[u8]),
    ) -> Result<()> {
        let after = "SELECT id, entry_id, pieces FROM vectors WHERE id > ? AND model = ?";
        self.each(after, (serial, model), |row| {
            let key = VectorKey {
                serial: row.get(0)?,
                entry: row.get(1)?,
            };
            visit(key, row.get_ref(2)?.as_blob()?);
            Ok(())
        })
    }

    /// Whether the assistant wrote more in the entry's turn after it.
    pub fn precedes_a_reply(&self, entry: EntryId) -> Result<bool> {
        let later = "SELECT 1 FROM entries e
                     JOIN entries later ON later.turn_id = e.turn_id AND later.position > e.position
                     WHERE e.id = ? AND +later.kind = 'message' AND later.role = 'assistant'
                       AND later.detail ->> '$.provenance.relayed' IS NOT TRUE";
        self.holds(later, [entry])
    }

    /// The start of the newest messages and notes that are not relayed.
    pub fn newest_writing(&self, count: u32, chars: u32) -> Result<Vec<String>> {
        let newest = "SELECT substr(text, 1, ?) FROM entries
                      WHERE +kind IN ('message', 'note')
                        AND detail ->> '$.provenance.relayed' IS NOT TRUE
                      ORDER BY created_at DESC LIMIT ?";
        self.column(newest, [chars, count])
    }
}

impl Tx<'_> {
    /// It takes the place of the entry's vector by any other model.
    pub fn save_vector(&self, entry: EntryId, model: &str, pieces: &[u8]) -> Result<()> {
        let save = "INSERT OR REPLACE INTO vectors (entry_id, model, pieces) VALUES (?, ?, ?)";
        self.run(save, (entry, model, pieces))
    }

    /// The entries among the next `count` vectors after `serial` that another model made are
    /// queued for embedding. Returns the last of those vectors' serials, if there are any.
    pub fn queue_other_models_vectors(
        &self,
        model: &str,
        serial: i64,
        count: u32,
    ) -> Result<Option<i64>> {
        let last = "SELECT max(id) FROM (SELECT id FROM vectors WHERE id > ? ORDER BY id LIMIT ?)";
        let last = self.value(last, (serial, count))?;
        let queue = "INSERT OR IGNORE INTO jobs (kind, target, priority)
                     SELECT ?, e.id, e.created_at + iif(e.kind = 'message', 0, ?)
                     FROM vectors v JOIN entries e ON e.id = v.entry_id
                     WHERE v.id > ? AND v.id <= ? AND v.model != ?";
        self.run(queue, (JobKind::Embed, MEMORIES_FIRST, serial, last, model))?;
        Ok(last)
    }
}
