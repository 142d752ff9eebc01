//! Integrity checks. None holds the write lock.

use anyhow::Result;

use super::Store;
use super::errors::is_damage;

impl Store {
    /// What SQLite's, FTS5's and the foreign keys' checks find wrong.
    pub fn damage(&self) -> Result<Vec<String>> {
        let mut found: Vec<String> =
            self.read(|store| store.column("PRAGMA integrity_check(5)", []))?;
        found.retain(|line| line != "ok");
        if !found.is_empty() {
            self.mark_damaged();
            return Ok(found);
        }
        let with_orphans = "SELECT DISTINCT \"table\" FROM pragma_foreign_key_check";
        for table in self.column::<String>(with_orphans, [])? {
            found.push(format!("rows in {table} refer to rows that are gone"));
        }
        // Only with `rank = 1` is the index compared with the entries, and that counts as a write.
        let check = "INSERT INTO search (search, rank) VALUES ('integrity-check', 1)";
        match self.write_unless(true, |tx| tx.run(check, [])) {
            Err(error) if is_damage(&error) => {
                found.push("the text index does not match the entries".into());
            }
            outcome => outcome?,
        }
        Ok(found)
    }

    /// Lets writing go on, once the checks have passed.
    pub fn mark_sound(&self) -> Result<()> {
        super::damage::unmark(&self.path)
    }
}
