//! The tables of a blank store, which tell what the damaged one's records mean.

use anyhow::Result;
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

use super::pages::Record;

/// These are made anew from the others, as are the text indexes.
const DERIVED: [&str; 3] = ["index_changes", "stale_turns", "turn_documents"];

pub struct Column {
    pub name: String,
    declared_type: String,
    is_required: bool,
    has_default: bool,
    /// The row id stands for it, and the record has NULL in its place.
    is_rowid: bool,
}

pub struct Table {
    pub name: String,
    pub has_rowid: bool,
    /// In the order in which a record has them.
    pub columns: Vec<Column>,
}

pub fn tables(blank: &Connection) -> Result<Vec<Table>> {
    let mut all = blank.prepare(
        "SELECT name, NOT wr FROM pragma_table_list
         WHERE schema = 'main' AND type = 'table' AND name != 'sqlite_schema' ORDER BY name",
    )?;
    let mut columns = blank.prepare(
        "SELECT name, type, \"notnull\", dflt_value IS NOT NULL,
                ?2 AND pk = 1 AND type = 'INTEGER' AND max(pk) OVER () = 1
         FROM pragma_table_info(?1) ORDER BY iif(?2 OR pk = 0, 1000 + cid, pk)",
    )?;
    let mut tables = Vec::new();
    for row in all.query_map([], |row| row.try_into())? {
        let (name, has_rowid): (String, bool) = row?;
        if DERIVED.contains(&name.as_str()) {
            continue;
        }
        let columns = columns.query_map((&name, has_rowid), |row| {
            let (name, declared_type, is_required, has_default, is_rowid) = row.try_into()?;
            Ok(Column {
                name,
                declared_type,
                is_required,
                has_default,
                is_rowid,
            })
        })?;
        tables.push(Table {
            columns: columns.collect::<Result<_, _>>()?,
            name,
            has_rowid,
        });
    }
    Ok(tables)
}

/// Each index as the table without row ids that its pages look like.
pub fn indexes(blank: &Connection) -> Result<Vec<Table>> {
    let mut all = blank.prepare("SELECT name, tbl_name FROM sqlite_schema WHERE type = 'index'")?;
    let mut columns = blank.prepare(
        "SELECT coalesce(i.name, ''), iif(i.cid = -1, 'INTEGER', coalesce(t.type, ''))
         FROM pragma_index_xinfo(?1) i LEFT JOIN pragma_table_info(?2) t USING (cid)
         ORDER BY seqno",
    )?;
    let mut indexes = Vec::new();
    for row in all.query_map([], |row| row.try_into())? {
        let (name, table): (String, String) = row?;
        let columns = columns.query_map((&name, table), |row| {
            Ok(Column {
                name: row.get(0)?,
                declared_type: row.get(1)?,
                is_required: false,
                has_default: false,
                is_rowid: false,
            })
        })?;
        indexes.push(Table {
            columns: columns.collect::<Result<_, _>>()?,
            name,
            has_rowid: false,
        });
    }
    Ok(indexes)
}

impl Column {
    /// A record that was written before a column was added has no value for it.
    fn admits(&self, value: Option<&Value>) -> bool {
        match (value, self.declared_type.as_str()) {
            (None, _) => !self.is_rowid && (self.has_default || !self.is_required),
            (Some(Value::Null), _) => self.is_rowid || !self.is_required,
            _ if self.is_rowid => false,
            (_, "")
            | (Some(Value::Integer(_)), "INTEGER" | "REAL")
            | (Some(Value::Real(_)), "REAL")
            | (Some(Value::Text(_)), "TEXT")
            | (Some(Value::Blob(_)), "BLOB") => true,
            _ => false,
        }
    }
}

impl Table {
    pub fn fits(&self, record: &Record) -> bool {
        let mut columns = self.columns.iter().enumerate();
        record.rowid.is_some() == self.has_rowid
            && (1..=self.columns.len()).contains(&record.values.len())
            && columns.all(|(index, column)| column.admits(record.values.get(index)))
    }

    /// Whether a record of unknown origin may be this table's. Without a row id, only its length
    /// and types tell.
    pub fn may_own(&self, record: &Record) -> bool {
        self.fits(record) && (self.has_rowid || record.values.len() == self.columns.len())
    }

    pub fn insert_record(&self, target: &Connection, mut record: Record) -> Result<bool> {
        for (column, value) in self.columns.iter().zip(&mut record.values) {
            if column.is_rowid {
                *value = record.rowid.into();
            }
        }
        self.insert(target, &record.values)
    }

    /// Returns false for a row that is there already, or breaks a constraint.
    pub fn insert(&self, target: &Connection, values: &[Value]) -> Result<bool> {
        let columns = self.columns.iter().take(values.len());
        let names: Vec<&str> = columns.map(|column| column.name.as_str()).collect();
        let insert = format!(
            "INSERT OR IGNORE INTO {} (\"{}\") VALUES ({})",
            self.name,
            names.join("\", \""),
            vec!["?"; values.len()].join(", ")
        );
        let mut insert = target.prepare_cached(&insert)?;
        Ok(insert.execute(params_from_iter(values))? > 0)
    }
}
