//! Copies every readable row into a blank store of the same format.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use rusqlite::Connection;
use rusqlite::types::Value;

use super::pages::{PageNumber, Pages, Record};
use super::schema::{self, Table};
use crate::store::reserve::Bundle;

const SCHEMA_ROOT: PageNumber = 1;

pub struct Salvage<'a> {
    pages: &'a Pages,
    target: &'a Connection,
    pub tables: Vec<Table>,
    visited: HashSet<PageNumber>,
    /// Every b-tree that the damaged file's schema still names.
    roots: BTreeMap<String, PageNumber>,
    /// The tables of which some part could not be read.
    pub damaged: BTreeSet<String>,
    /// No page of these is adrift.
    whole_indexes: HashSet<String>,
}

/// Copying must not set off the triggers. Returns the SQL that makes them again.
pub fn drop_triggers(target: &Connection) -> Result<String> {
    let all = "SELECT name, sql FROM sqlite_schema WHERE type = 'trigger' ORDER BY rowid";
    let triggers: Vec<(String, String)> = target
        .prepare(all)?
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    let mut definitions = String::new();
    for (name, definition) in triggers {
        target.execute_batch(&format!("DROP TRIGGER {name}"))?;
        definitions.extend([&definition, ";"]);
    }
    Ok(definitions)
}

impl<'a> Salvage<'a> {
    pub fn run(pages: &'a Pages, target: &'a Connection) -> Result<Self> {
        let mut salvage = Self {
            pages,
            target,
            tables: Vec::new(),
            visited: HashSet::new(),
            roots: BTreeMap::new(),
            damaged: BTreeSet::new(),
            whole_indexes: HashSet::new(),
        };
        let tables = schema::tables(target)?;
        // What the indexes still know of the rows of damaged tables.
        target.execute_batch(
            "CREATE TEMP TABLE remnants (source, id, name, value, PRIMARY KEY (source, id, name))",
        )?;
        salvage.find_roots()?;
        for table in &tables {
            salvage.copy_table(table)?;
        }
        for table in &tables {
            salvage.read_indexes(table)?;
        }
        salvage.tables = tables;
        salvage.adopt_stray_pages()?;
        Ok(salvage)
    }

    /// Visits the records of a b-tree. Returns whether all of it was read.
    fn walk(
        &mut self,
        root: Option<PageNumber>,
        mut visit: impl FnMut(Record) -> Result<bool>,
    ) -> Result<bool> {
        let mut is_whole = root.is_some();
        let mut waiting = Vec::from_iter(root);
        while let Some(number) = waiting.pop() {
            if self.visited.insert(number)
                && let Some(node) = self.pages.node(number)
            {
                is_whole &= !node.has_gaps;
                waiting.extend(node.children.iter().rev());
                for record in node.records {
                    is_whole &= visit(record)?;
                }
            } else {
                is_whole = false;
            }
        }
        Ok(is_whole)
    }

    /// The schema's own pages may be adrift too.
    fn find_roots(&mut self) -> Result<()> {
        let mut roots = BTreeMap::new();
        let mut note = |record: Record| {
            if let [
                Value::Text(kind),
                Value::Text(name),
                Value::Text(_),
                Value::Integer(root),
                _,
            ] = &record.values[..]
                && matches!(kind.as_str(), "table" | "index")
                && let Ok(root @ 1..) = PageNumber::try_from(*root)
                && record.rowid.is_some()
            {
                roots.insert(name.clone(), root);
            }
            Ok(true)
        };
        if !self.walk(Some(SCHEMA_ROOT), &mut note)? {
            let nodes = (1..=self.pages.count).filter_map(|number| self.pages.node(number));
            for record in nodes.flat_map(|node| node.records) {
                note(record)?;
            }
        }
        self.roots = roots;
        Ok(())
    }

    fn copy_table(&mut self, table: &Table) -> Result<()> {
        let target = self.target;
        target.execute(&format!("DELETE FROM {}", table.name), [])?;
        let root = self.roots.remove(&table.name);
        let is_whole = self.walk(root, |record| {
            Ok(table.fits(&record) && table.insert_record(target, record)?)
        })?;
        if !is_whole {
            self.damaged.insert(table.name.clone());
        }
        Ok(())
    }

    fn read_indexes(&mut self, table: &Table) -> Result<()> {
        let target = self.target;
        let names = |query: &str, of: &str| -> rusqlite::Result<Vec<Option<String>>> {
            let mut query = target.prepare(query)?;
            query.query_map([of], |row| row.get(0))?.collect()
        };
        let keeps_remnants = table.has_rowid && self.damaged.contains(&table.name);
        let indexes = "SELECT name FROM sqlite_schema WHERE type = 'index' AND tbl_name = ?";
        for index in names(indexes, &table.name)?.into_iter().flatten() {
            let columns = names("SELECT name FROM pragma_index_info(?)", &index)?;
            let mut keep =
                target.prepare("INSERT OR IGNORE INTO remnants VALUES (?1, ?2, ?3, ?4)")?;
            let root = self.roots.remove(&index);
            let is_whole = self.walk(root, |record| {
                if keeps_remnants
                    && let Some((id @ Value::Integer(_), values)) = record.values.split_last()
                {
                    for (name, value) in columns.iter().zip(values) {
                        keep.execute((&table.name, id, name, value))?;
                    }
                }
                Ok(true)
            })?;
            if is_whole {
                self.whole_indexes.insert(index);
            }
        }
        Ok(())
    }

    /// A page whose parent is lost goes to the one damaged table that its records fit. No freed
    /// page is among them, since `secure_delete` zeroes those.
    fn adopt_stray_pages(&mut self) -> Result<()> {
        if self.damaged.is_empty() {
            return Ok(());
        }
        for (name, root) in std::mem::take(&mut self.roots) {
            if self.walk(Some(root), |_| Ok(true))? {
                self.whole_indexes.insert(name);
            }
        }
        let mut indexes = schema::indexes(self.target)?;
        indexes.retain(|index| !self.whole_indexes.contains(&index.name));
        let mut candidates: Vec<&Table> = self.tables.iter().collect();
        candidates.retain(|table| self.damaged.contains(&table.name));
        for number in (1..=self.pages.count).filter(|number| !self.visited.contains(number)) {
            let Some(node) = self.pages.node(number) else {
                continue;
            };
            let may_own = |table: &Table| node.records.iter().all(|record| table.may_own(record));
            let mut owners = candidates.clone();
            owners.retain(|table| may_own(table));
            if let [table] = owners[..]
                && !indexes.iter().any(may_own)
            {
                for record in node.records {
                    table.insert_record(self.target, record)?;
                }
            }
        }
        Ok(())
    }

    /// Fills the gaps from the reserve. Returns how many rows that added.
    pub fn restore(&self, bundles: &[Bundle]) -> Result<u64> {
        let mut restored = 0;
        for Bundle { source, key, rows } in bundles {
            let stale = "SELECT 1 FROM reserved WHERE source = ? AND key = ? AND stale";
            let is_stale = self.target.prepare_cached(stale)?.exists((source, key))?;
            // The copy may have words that were forgotten a moment before the damage showed.
            if is_stale && matches!(source.as_str(), "entries" | "actions") {
                continue;
            }
            let list = "INSERT OR IGNORE INTO reserved VALUES (?, ?, 0)";
            self.target.prepare_cached(list)?.execute((source, key))?;
            for row in rows.iter().filter(|row| self.damaged.contains(&row.table)) {
                if let Some(table) = self.tables.iter().find(|table| table.name == row.table) {
                    let columns = table.columns.iter();
                    let values: Vec<Value> =
                        columns.map(|column| row.value(&column.name)).collect();
                    restored += u64::from(table.insert(self.target, &values)?);
                }
            }
        }
        Ok(restored)
    }
}
