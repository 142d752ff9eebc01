//! Integrity checks.

use anyhow::Result;

use super::Store;

impl Store {
    /// What SQLite's, FTS5's and the foreign keys' checks find wrong.
    pub fn damage(&self) -> Result<Vec<String>> {
        let mut found: Vec<String> =
            self.read(|store| store.column("PRAGMA integrity_check(5)", []))?;
        found.retain(|line| line != "ok");
        let with_orphans = "SELECT DISTINCT \"table\" FROM pragma_foreign_key_check";
        for table in self.column::<String>(with_orphans, [])? {
            found.push(format!("rows in {table} refer to rows that are gone"));
        }
        self.write_unless(true, |tx| {
            tx.update_index()?;
            // Only with `rank = 1` is the index compared with the entries.
            let check = "INSERT INTO search (search, rank) VALUES ('integrity-check', 1)";
            if tx.run(check, []).is_err() {
                found.push("the text index does not match the entries".into());
            }
            Ok(())
        })?;
        Ok(found)
    }
}
