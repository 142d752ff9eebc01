//! Reads OpenCode's database, never writing to it. OpenCode may be writing meanwhile.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use rusqlite::{Connection, Params, Row};

use super::foreign;
use crate::domain::time::Millis;

/// A reader waits only while OpenCode recovers or closes its log.
const LOCK_TIMEOUT: Duration = Duration::from_millis(250);

/// The database as it was when it was opened.
pub struct Database(Connection);

#[derive(Clone)]
pub struct SessionRow {
    pub id: String,
    /// Set for a sub-agent's session.
    pub parent: Option<String>,
    pub folder: String,
    pub version: String,
    /// A JSON list of rules.
    pub permissions: Option<String>,
    pub created_at: Millis,
}

pub struct MessageRow {
    pub id: String,
    pub created_at: Millis,
}

/// Keeps only the text, since an error of SQLite's would pass for a fault of our own store.
fn as_foreign(error: rusqlite::Error) -> anyhow::Error {
    anyhow!("OpenCode's database: {error}")
}

fn bytes(row: &Row) -> rusqlite::Result<Vec<u8>> {
    Ok(row.get_ref(0)?.as_bytes()?.to_vec())
}

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let connection = foreign::open(path)?;
            connection.busy_timeout(LOCK_TIMEOUT)?;
            connection.execute_batch("BEGIN")?;
            Ok(Self(connection))
        };
        open().map_err(as_foreign)
    }

    fn rows<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.0.prepare_cached(sql).map_err(as_foreign)?;
        let rows = statement.query_map(parameters, read).map_err(as_foreign)?;
        rows.collect::<rusqlite::Result<_>>().map_err(as_foreign)
    }

    fn has_column(&self, table: &str, column: &str) -> Result<bool> {
        let exists = self.0.column_exists(None, table, column);
        exists.map_err(as_foreign)
    }

    /// False for another program's database.
    pub fn is_opencodes(&self) -> Result<bool> {
        Ok(self.has_column("session", "parent_id")? && self.has_column("session", "directory")?)
    }

    /// Oldest first.
    pub fn session_ids(&self) -> Result<Vec<String>> {
        let all = "SELECT id FROM session ORDER BY time_created, id";
        self.rows(all, [], |row| row.get(0))
    }

    pub fn main_session_ids(&self) -> Result<Vec<String>> {
        let main = "SELECT id FROM session WHERE parent_id IS NULL";
        self.rows(main, [], |row| row.get(0))
    }

    /// The main sessions of the same project as this one that were last in use.
    pub fn recent_beside(&self, session: &str, limit: u32) -> Result<Vec<String>> {
        let recent = "
            SELECT id FROM session
            WHERE project_id = (SELECT project_id FROM session WHERE id = ?) AND parent_id IS NULL
            ORDER BY time_updated DESC LIMIT ?";
        self.rows(recent, (session, limit), |row| row.get(0))
    }

    /// The sessions of its sub-agents, and of theirs.
    pub fn descendants(&self, session: &str) -> Result<Vec<String>> {
        let below = "
            WITH RECURSIVE below (id) AS (
                SELECT id FROM session WHERE parent_id = ?
                UNION SELECT session.id FROM session JOIN below ON parent_id = below.id)
            SELECT id FROM below";
        self.rows(below, [session], |row| row.get(0))
    }

    pub fn session(&self, id: &str) -> Result<Option<SessionRow>> {
        let find = "SELECT id, parent_id, directory, version, permission, time_created
                    FROM session WHERE id = ?";
        let mut found = self.rows(find, [id], |row| {
            Ok(SessionRow {
                id: row.get(0)?,
                parent: row.get(1)?,
                folder: row.get(2)?,
                version: row.get(3)?,
                permissions: row.get(4)?,
                created_at: row.get(5)?,
            })
        })?;
        Ok(found.pop())
    }

    /// When a message of the session last changed. Returns `None` if there is no such session.
    pub fn changed_at(&self, session: &str) -> Result<Option<Millis>> {
        let last = "
            SELECT coalesce((SELECT max(time_updated) FROM message WHERE session_id = ?1),
                            time_updated)
            FROM session WHERE id = ?1";
        Ok(self.rows(last, [session], |row| row.get(0))?.pop())
    }

    /// In the order of the conversation.
    pub fn messages(&self, session: &str) -> Result<Vec<MessageRow>> {
        let all = "SELECT id, time_created FROM message WHERE session_id = ?
                   ORDER BY time_created, id";
        self.rows(all, [session], |row| {
            Ok(MessageRow {
                id: row.get(0)?,
                created_at: row.get(1)?,
            })
        })
    }

    /// The JSON that describes a message.
    pub fn message(&self, id: &str) -> Result<Vec<u8>> {
        let mut found = self.rows("SELECT data FROM message WHERE id = ?", [id], bytes)?;
        Ok(found.pop().unwrap_or_default())
    }

    /// The JSON of each part of a message, in order.
    pub fn parts(&self, message: &str) -> Result<Vec<Vec<u8>>> {
        let all = "SELECT data FROM part WHERE message_id = ? ORDER BY id";
        self.rows(all, [message], bytes)
    }

    /// Whether the session has a reply, even in the table that OpenCode has begun to move to.
    pub fn has_reply(&self, session: &str) -> Result<bool> {
        let mut searches =
            vec!["SELECT 1 FROM message WHERE session_id = ? AND instr(data, '\"assistant\"')"];
        if self.has_column("session_message", "type")? {
            searches
                .push("SELECT 1 FROM session_message WHERE session_id = ? AND type = 'assistant'");
        }
        for search in searches {
            if !self.rows(search, [session], |_| Ok(()))?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
