//! Transcripts and the cursors into them.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::sql::{Json, json};
use super::{Store, Tx};
use crate::domain::Id;
use crate::domain::time::{self, Millis};
use crate::transcript::{Checkpoint, Skipped};

/// How far a transcript has been read. It only saves work: unique keys keep a rescan from adding anything.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    /// Counts the commits, so that a writer can tell that another got there first.
    pub revision: u64,
    pub end: Checkpoint,
    pub turn_start: Checkpoint,
    /// Of the bytes around the start and the end of what was read.
    pub fingerprint: i64,
    /// The last turn's dialogue is not stored, so it must be read again as it grows.
    pub textless: bool,
    /// A hook's mode left something that `import` may take.
    pub passed_over: bool,
    /// Dialogue was left out because of `capture.messages`.
    pub text_withheld: bool,
    pub skipped: Skipped,
}

/// A file as it was when it was read to its end.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub length: u64,
    pub modified_at: Millis,
}

impl Stamp {
    pub fn of(metadata: &std::fs::Metadata) -> Self {
        Self {
            length: metadata.len(),
            modified_at: metadata.modified().map_or(0, time::of),
        }
    }
}

impl Store {
    /// The files that have been read to their end and whose paths start so, the one last written first.
    pub fn read_files(&self, start: &str) -> Result<Vec<String>> {
        let read = "SELECT path FROM streams WHERE path > ?1 AND path < ?1 || char(1114111) AND length IS NOT NULL
                ORDER BY modified_at DESC";
        self.column(read, [start])
    }

    pub fn cursor(&self, stream: &str) -> Result<Cursor> {
        Ok(self
            .row(
                "SELECT cursor FROM streams WHERE key = ?",
                [stream],
                |row| json(row, 0),
            )?
            .unwrap_or_default())
    }

    /// Whether a file had this length when it was last read to its end.
    pub fn has_read(&self, path: &str, length: u64) -> Result<bool> {
        Ok(self.number(
            "SELECT 1 FROM streams WHERE path = ? AND length = ?",
            (path, length as i64),
        )? > 0)
    }

    pub fn stream_path(&self, id: Id) -> Result<Option<String>> {
        self.value("SELECT path FROM streams WHERE id = ?", [id])
    }

    pub fn transcript_of(&self, session: &str) -> Result<Option<String>> {
        self.value(
            "SELECT path FROM streams WHERE key = ? AND cursor IS NOT NULL",
            [session],
        )
    }

    pub fn skipped_records(&self) -> Result<Skipped> {
        let mut total = Skipped::default();
        self.each("SELECT cursor ->> 'skipped' FROM streams", [], |row| {
            total += json(row, 0)?;
            Ok(())
        })?;
        Ok(total)
    }
}

impl Tx<'_> {
    /// `whole` is given once the file has been read to its end. Returns the stream's id.
    pub fn save_cursor(
        &self,
        stream: &str,
        path: &str,
        cursor: &Cursor,
        whole: Option<Stamp>,
    ) -> Result<Id> {
        let save = "INSERT INTO streams (key, path, cursor, length, modified_at) VALUES (?1, ?2, ?3, ?4, ?5)
                ON CONFLICT DO UPDATE SET path = ?2, cursor = ?3, length = ?4, modified_at = ?5 RETURNING id";
        let (length, modified_at) = (
            whole.map(|stamp| stamp.length as i64),
            whole.map_or(0, |stamp| stamp.modified_at),
        );
        self.number(save, (stream, path, Json(cursor), length, modified_at))
    }

    /// Names the file that entries came from, unless this machine has read it itself.
    pub fn ensure_stream(&self, stream: &str, path: &str) -> Result<()> {
        let name = "INSERT INTO streams (key, path) VALUES (?1, ?2)
                    ON CONFLICT DO UPDATE SET path = ?2 WHERE cursor IS NULL AND ?2 < path";
        self.run(name, (stream, path)).map(drop)
    }
}
