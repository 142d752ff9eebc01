//! Changes the words of what is stored, and keeps what refers to it.

use anyhow::Result;

use super::entries::{STORED, Stored, stored_row};
use super::sql::{self, Json};
use super::{Sighting, Store, Tx};
use crate::domain::EntryId;

/// A column outside `entries` and `sightings` that may hold words of the dialogue.
#[derive(Clone, Copy)]
pub struct TextColumn {
    table: &'static str,
    column: &'static str,
    /// It narrows the search for a row.
    key: &'static str,
}

impl TextColumn {
    pub const ALL: [Self; 7] = [
        Self::of("actions", "target", "key"),
        Self::of("actions", "input", "key"),
        Self::of("actions", "detail", "key"),
        Self::of("agents", "task", "key"),
        Self::of("turns", "facts", "key"),
        Self::of("streams", "cursor", "key"),
        Self::of("jobs", "error", "kind"),
    ];

    const fn of(table: &'static str, column: &'static str, key: &'static str) -> Self {
        Self { table, column, key }
    }
}

pub struct Rewording {
    key: String,
    old: String,
    new: String,
}

impl Store {
    /// The next entries, in the order of their ids.
    pub fn entries_after(&self, id: EntryId, limit: usize) -> Result<Vec<Stored>> {
        let next = format!("{STORED} WHERE e.id > ? ORDER BY e.id LIMIT ?");
        self.rows(&next, (id, sql::limit(limit)), stored_row)
    }

    /// The texts for which `reword` returns a new one.
    pub fn rewordings(
        &self,
        TextColumn { table, column, key }: TextColumn,
        reword: impl Fn(&str) -> Option<String>,
    ) -> Result<Vec<Rewording>> {
        let texts = format!("SELECT {key}, {column} FROM {table} WHERE {column} > ''");
        let mut found = Vec::new();
        self.each(&texts, [], |row| {
            if let Some(new) = reword(row.get_ref(1)?.as_str()?) {
                let (key, old) = row.try_into()?;
                found.push(Rewording { key, old, new });
            }
            Ok(())
        })?;
        Ok(found)
    }
}

impl Tx<'_> {
    /// Does nothing if the text has changed since it was read.
    pub fn reword(&self, column: TextColumn, rewording: &Rewording) -> Result<()> {
        let TextColumn { table, column, key } = column;
        let update = format!("UPDATE {table} SET {column} = ? WHERE {key} = ? AND {column} = ?");
        self.run(&update, (&rewording.new, &rewording.key, &rewording.old))
    }

    /// Gives a memory these words in its sightings, and the `hash` that goes with them. If another
    /// memory has that hash, the two become the older one.
    pub fn reword_memory(&self, memory: &Stored, hash: &str, sightings: &[Sighting]) -> Result<()> {
        for Sighting { place, content, .. } in sightings {
            let reword = "UPDATE sightings SET content = ?
                          WHERE entry_id = ? AND record = ? AND producer = ?";
            let values = (Json(content), memory.id, &place.record, content.producer);
            self.run(reword, values)?;
        }
        let mut id = memory.id;
        if let Some(twin) = self.memory_with(memory.project, memory.content.kind, hash)?
            && twin != id
        {
            id = id.min(twin);
            self.absorb(memory.id.max(twin), id)?;
        }
        let rehash = "UPDATE entries SET hash = ? WHERE id = ?";
        self.run(rehash, (hash, id))?;
        self.refresh_memory(id)?;
        Ok(())
    }
}
