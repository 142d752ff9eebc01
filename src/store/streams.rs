//! Transcripts and the cursors into them.

use anyhow::Result;

use super::forgotten_projects::disguised_path;
use super::sql::{Json, json};
use super::{Store, Tx};
use crate::domain::{SessionId, Skipped, Stamp, StreamId, StreamKey};

/// A transcript, as far as it has been read.
pub struct StreamRow<'a> {
    pub key: &'a StreamKey,
    pub path: &'a str,
    /// Only its writer knows what it means.
    pub cursor: &'a str,
    pub skipped: Skipped,
    /// Given once the file has been read to its end.
    pub stamp: Option<Stamp>,
}

impl Store {
    /// The files that have been read to their end and whose paths start so, the one last written
    /// first.
    pub fn read_files(&self, start: &str) -> Result<Vec<String>> {
        let read = "SELECT path FROM streams WHERE path > ?1 AND path < ?1 || char(1114111)
                    AND length IS NOT NULL ORDER BY modified_at DESC";
        self.column(read, [start])
    }

    /// The cursor, and the records that were skipped on the way to it.
    pub fn cursor(&self, stream: &StreamKey) -> Result<Option<(String, Skipped)>> {
        let find = "SELECT cursor, skipped FROM streams WHERE key = ? AND cursor IS NOT NULL";
        self.row(find, [stream], |row| Ok((row.get(0)?, json(row, 1)?)))
    }

    /// Whether a file had this length when it was last read to its end.
    pub fn has_read(&self, path: &str, length: u64) -> Result<bool> {
        let read = "SELECT 1 FROM streams WHERE path IN (?, ?) AND length = ?";
        self.holds(read, (path, disguised_path(path), length as i64))
    }

    /// Each with its file. Sessions come before their agents, as they were first read.
    pub fn streams(&self) -> Result<Vec<(StreamKey, String)>> {
        let all = "SELECT key, path FROM streams WHERE key != path ORDER BY id";
        self.rows(all, [], |row| row.try_into())
    }

    /// The files that were read, but of whose sessions no message was processed.
    pub fn files_without_messages(&self) -> Result<Vec<String>> {
        let files = "SELECT path FROM streams WHERE cursor IS NOT NULL AND NOT EXISTS (
                         SELECT 1 FROM sessions s JOIN marks m ON m.session_id = s.id
                         WHERE s.key = streams.key AND NOT m.provisional)
                     AND (key = path OR key IN (SELECT key FROM sessions))";
        self.column(files, [])
    }

    pub fn stream_id(&self, stream: &StreamKey) -> Result<Option<StreamId>> {
        self.value("SELECT id FROM streams WHERE key = ?", [stream])
    }

    pub fn stream_path(&self, id: StreamId) -> Result<Option<String>> {
        self.value("SELECT path FROM streams WHERE id = ?", [id])
    }

    /// The file, and its length when it was last read to its end.
    pub fn read_extent(&self, id: StreamId) -> Result<Option<(String, i64)>> {
        let extent = "SELECT path, length FROM streams WHERE id = ? AND length IS NOT NULL";
        self.row(extent, [id], |row| row.try_into())
    }

    pub fn stream_file(&self, stream: &StreamKey) -> Result<Option<String>> {
        self.value("SELECT path FROM streams WHERE key = ?", [stream])
    }

    /// The session's main transcript, if this machine has read it.
    pub fn transcript_of(&self, session: &SessionId) -> Result<Option<String>> {
        let read = "SELECT path FROM streams WHERE key = ? AND cursor IS NOT NULL";
        self.value(read, [StreamKey::of(session, None)])
    }

    pub fn skipped_records(&self) -> Result<Skipped> {
        let mut total = Skipped::default();
        self.each("SELECT skipped FROM streams", [], |row| {
            total += json(row, 0)?;
            Ok(())
        })?;
        Ok(total)
    }
}

impl Tx<'_> {
    pub fn save_stream(&self, stream: &StreamRow) -> Result<StreamId> {
        let save = "
            INSERT INTO streams (key, path, cursor, skipped, length, modified_at)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6)
            ON CONFLICT DO UPDATE
            SET path = ?2, cursor = ?3, skipped = ?4, length = ?5, modified_at = ?6
            RETURNING id";
        let length = stream.stamp.map(|stamp| stamp.length as i64);
        let modified_at = stream.stamp.map_or(0, |stamp| stamp.modified_at);
        let skipped = Json(stream.skipped);
        let values = (
            stream.key,
            stream.path,
            stream.cursor,
            skipped,
            length,
            modified_at,
        );
        self.number(save, values).map(StreamId)
    }

    /// Names the file that entries came from, unless this machine has read it itself.
    pub fn ensure_stream(&self, stream: &StreamKey, path: &str) -> Result<()> {
        let name = "INSERT INTO streams (key, path) VALUES (?1, ?2)
                    ON CONFLICT DO UPDATE SET path = ?2 WHERE cursor IS NULL AND ?2 < path";
        self.run(name, (stream, path))
    }
}
