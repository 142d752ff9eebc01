//! Reads claude-mem's database, never writing to it. Its columns vary between versions.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::foreign;

pub struct Database(Connection);

/// A row's values that are not NULL or empty, as text, by column name.
pub struct Row(HashMap<String, String>);

impl Row {
    fn read(row: &rusqlite::Row, columns: &[String]) -> rusqlite::Result<Self> {
        let mut values = HashMap::new();
        for (index, column) in columns.iter().enumerate() {
            let value = match row.get_ref(index)? {
                ValueRef::Text(text) if !text.trim_ascii().is_empty() => {
                    String::from_utf8_lossy(text).into()
                }
                ValueRef::Integer(number) => number.to_string(),
                _ => continue,
            };
            values.insert(column.clone(), value);
        }
        Ok(Self(values))
    }

    pub fn number(&self, column: &str) -> Option<i64> {
        self.get(column)?.parse().ok()
    }

    pub fn get(&self, column: &str) -> Option<&str> {
        let old_name = match column {
            "content_session_id" => "claude_session_id",
            "memory_session_id" => "sdk_session_id",
            column => column,
        };
        self.0
            .get(column)
            .or(self.0.get(old_name))
            .map(String::as_str)
    }
}

impl Database {
    /// Returns `None` for another program's database.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let connection = foreign::open(path)?;
        connection.busy_timeout(super::COMMAND_TIMEOUT)?;
        let is_claude_mem = connection.column_exists(None, "observations", "project")?;
        Ok(is_claude_mem.then_some(Self(connection)))
    }

    /// Visits a table's rows, oldest first, `batch_size` at a time. A missing table has none.
    pub fn read(
        &self,
        table: &str,
        batch_size: usize,
        mut visit: impl FnMut(Vec<Row>) -> Result<()>,
    ) -> Result<()> {
        if !self.0.table_exists(None, table)? {
            return Ok(());
        }
        let is_dated = self.0.column_exists(None, table, "created_at_epoch")?;
        let order = if is_dated {
            "iif(created_at_epoch < 1e12, 1000, 1) * created_at_epoch, rowid"
        } else {
            "rowid"
        };
        let mut statement = self
            .0
            .prepare(&format!("SELECT * FROM {table} ORDER BY {order}"))?;
        let columns: Vec<String> = statement.column_names().map(String::from).collect();
        let mut rows = statement.query([])?;
        let mut batch = Vec::new();
        while let Some(row) = rows.next()? {
            batch.push(Row::read(row, &columns)?);
            if batch.len() == batch_size {
                visit(std::mem::take(&mut batch))?;
            }
        }
        if !batch.is_empty() {
            visit(batch)?;
        }
        Ok(())
    }

    /// The folders in which a project's tools ran.
    pub fn folders(&self, project: &str) -> Result<Vec<String>> {
        if !self
            .0
            .column_exists(None, "tool_uses", "cwd")
            .unwrap_or(false)
        {
            return Ok(Vec::new());
        }
        let mut statement = self
            .0
            .prepare("SELECT DISTINCT cwd FROM tool_uses WHERE project = ? AND cwd IS NOT NULL")?;
        Ok(statement
            .query_map([project], |row| row.get(0))?
            .collect::<rusqlite::Result<_>>()?)
    }
}
