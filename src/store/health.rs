//! Integrity checks.

use anyhow::Result;

use super::Store;

impl Store {
    /// What SQLite's, FTS5's and the foreign keys' checks find wrong.
    pub fn damage(&self) -> Result<Vec<String>> {
        let mut found: Vec<String> =
            self.read(|store| store.column("PRAGMA integrity_check(5)", []))?;
        found.retain(|line| line != "ok");
        let orphans: Vec<String> = self.column(
            "SELECT DISTINCT \"table\" FROM pragma_foreign_key_check",
            [],
        )?;
        found.extend(
            orphans
                .iter()
                .map(|table| format!("rows in {table} refer to rows that are gone")),
        );
        // Only with `rank = 1` is the index compared with the entries.
        self.write_unless(true, |tx| {
            tx.update_index()?;
            let checked = tx.run(
                "INSERT INTO search (search, rank) VALUES ('integrity-check', 1)",
                [],
            );
            found.extend(
                checked
                    .err()
                    .map(|_| "the text index does not match the entries".into()),
            );
            Ok(())
        })?;
        Ok(found)
    }
}
