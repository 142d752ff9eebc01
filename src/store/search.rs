//! What ranking asks of the text index. A `phrase` is an FTS5 expression that `recall::query`
//! has quoted.

use anyhow::Result;
use rusqlite::Row;

use super::Store;
use super::curation::QUALITY;
use super::sql::{self, Json};
use crate::domain::time::Millis;
use crate::domain::{EntryId, Kind, Producer, ProjectId, Role, SessionId, SessionRowId};

/// A set of memories that the index can tell from the messages, so that a hook can search them
/// without paying for those.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MemoryScope {
    Project(ProjectId),
    /// The insights of every project.
    AllInsights,
}

impl MemoryScope {
    /// The word that its memories have in the index. No query can hold a private-use character.
    pub(super) fn word(self) -> String {
        match self {
            Self::Project(project) => format!("\u{E000}{project}"),
            Self::AllInsights => "\u{E001}".into(),
        }
    }
}

/// What ranking needs to know of an entry.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub id: EntryId,
    pub kind: Kind,
    pub session: Option<SessionId>,
    /// In bytes.
    pub length: i64,
    /// It ends with a question mark.
    pub asks: bool,
    /// The message before this one.
    pub previous: Option<EntryId>,
    pub created_at: Millis,
    pub quality: Option<f64>,
    pub standing: Standing,
    pub keeper: Option<EntryId>,
}

/// What people have said about an entry.
#[derive(Clone, Copy, Debug)]
pub struct Standing {
    pub votes: i64,
    pub pinned: bool,
    pub replaced: bool,
}

impl Standing {
    pub fn is_curated(self) -> bool {
        self.votes != 0 || self.pinned || self.replaced
    }

    /// From three columns, starting at `first`.
    fn read(row: &Row, first: usize) -> rusqlite::Result<Self> {
        Ok(Self {
            votes: row.get(first)?,
            pinned: row.get(first + 1)?,
            replaced: row.get(first + 2)?,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TurnRowId(i64);

/// What the ranking of turns needs to know of an entry.
#[derive(Clone, Debug)]
pub struct TurnEntry {
    pub id: EntryId,
    pub kind: Kind,
    pub role: Option<Role>,
    pub producer: Option<Producer>,
    pub is_relayed: bool,
    /// A note has none, since it is about more than the turn in which it was written.
    pub turn: Option<TurnRowId>,
    pub session: Option<SessionRowId>,
    pub position: i64,
    /// In bytes.
    pub length: usize,
    pub created_at: Millis,
    pub quality: Option<f64>,
    pub standing: Standing,
    pub keeper: Option<EntryId>,
}

impl TurnEntry {
    fn columns() -> String {
        format!(
            "e.id, kind, role, producer,
             kind = 'message' AND detail ->> '$.provenance.relayed' IS TRUE,
             iif(kind = 'note', NULL, turn_id), session_id, position, octet_length(text),
             created_at, {QUALITY}, votes, pinned, replaced_by IS NOT NULL, merged_into"
        )
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            kind: row.get(1)?,
            role: row.get(2)?,
            producer: row.get(3)?,
            is_relayed: row.get(4)?,
            turn: row.get::<_, Option<i64>>(5)?.map(TurnRowId),
            session: row.get(6)?,
            position: row.get(7)?,
            length: row.get::<_, u32>(8)? as usize,
            created_at: row.get(9)?,
            quality: row.get(10)?,
            standing: Standing::read(row, 11)?,
            keeper: row.get(14)?,
        })
    }
}

impl Store {
    /// One more than the highest id.
    pub fn id_limit(&self) -> Result<EntryId> {
        Ok(EntryId(self.number("SELECT max(id) FROM entries", [])? + 1))
    }

    pub fn is_empty(&self) -> Result<bool> {
        Ok(!self.holds("SELECT 1 FROM entries", [])?)
    }

    /// The newest entries with the phrase that are older than `before`. With `scopes`, only the
    /// memories in those.
    pub fn newest_matches(
        &self,
        phrase: &str,
        scopes: &[MemoryScope],
        before: EntryId,
        limit: usize,
    ) -> Result<Vec<EntryId>> {
        let mut query = phrase.to_string();
        if !scopes.is_empty() {
            let quoted = |scope: &MemoryScope| format!("\"{}\"", scope.word());
            let words: Vec<String> = scopes.iter().map(quoted).collect();
            query = format!("({phrase}) AND ({})", words.join(" OR "));
        }
        let newest = "SELECT rowid FROM search WHERE search MATCH ? AND rowid < ?
                      ORDER BY rowid DESC LIMIT ?";
        self.column(newest, (query, before, sql::limit(limit)))
    }

    pub fn all_matches(&self, phrase: &str) -> Result<Vec<EntryId>> {
        self.column("SELECT rowid FROM search WHERE search MATCH ?", [phrase])
    }

    /// At most the first `bytes` of an entry's text.
    pub fn text_of(&self, id: EntryId, bytes: usize) -> Result<String> {
        let head = self.row("SELECT text FROM entries WHERE id = ?", [id], |row| {
            let text = row.get_ref(0)?.as_bytes()?;
            // The cut may fall inside a character.
            let mut chunks = text[..text.len().min(bytes)].utf8_chunks();
            Ok(chunks.next().map_or("", |chunk| chunk.valid()).to_string())
        })?;
        Ok(head.unwrap_or_default())
    }

    pub fn each_text(&self, ids: &[EntryId], mut visit: impl FnMut(EntryId, &[u8])) -> Result<()> {
        let texts = "SELECT id, text FROM entries WHERE id IN (SELECT value FROM json_each(?))";
        self.each(texts, [Json(ids)], |row| {
            visit(row.get(0)?, row.get_ref(1)?.as_bytes()?);
            Ok(())
        })
    }

    /// The entries that contain a text, for queries that have no words.
    pub fn containing(&self, text: &str) -> Result<Vec<EntryId>> {
        self.column("SELECT id FROM entries WHERE instr(text, ?)", [text])
    }

    pub fn turn_entries(&self, ids: &[EntryId]) -> Result<Vec<TurnEntry>> {
        let columns = TurnEntry::columns();
        let chosen =
            format!("SELECT {columns} FROM json_each(?) j CROSS JOIN entries e ON e.id = j.value");
        self.rows(&chosen, [Json(ids)], TurnEntry::read)
    }

    /// A turn's first and last entries, from the last backwards.
    pub fn ends_of_turn(
        &self,
        TurnRowId(turn): TurnRowId,
        first: usize,
        last: usize,
    ) -> Result<Vec<TurnEntry>> {
        let columns = TurnEntry::columns();
        let ends = format!(
            "SELECT {columns} FROM entries e WHERE +kind != 'note' AND id IN (
                SELECT * FROM (SELECT id FROM entries WHERE turn_id = ?1 AND +kind != 'command'
                               ORDER BY position LIMIT {first})
                UNION ALL
                SELECT * FROM (SELECT id FROM entries WHERE turn_id = ?1 AND +kind != 'command'
                               ORDER BY position DESC LIMIT {last})
             ) ORDER BY position DESC"
        );
        self.rows(&ends, [turn], TurnEntry::read)
    }

    pub fn candidates(&self, ids: &[EntryId]) -> Result<Vec<Candidate>> {
        let candidates = format!(
            "SELECT e.id, kind, (SELECT key FROM sessions WHERE id = e.session_id),
                    octet_length(text), substr(text, -1) IN ('?', '？'),
                    iif(kind = 'message', (
                        SELECT id FROM entries p WHERE p.kind = 'message'
                        AND p.session_id = e.session_id AND p.agent IS e.agent
                        AND p.position < e.position ORDER BY p.position DESC LIMIT 1), NULL),
                    created_at, {QUALITY}, votes, pinned, replaced_by IS NOT NULL, merged_into
             FROM json_each(?) j CROSS JOIN entries e ON e.id = j.value"
        );
        self.rows(&candidates, [Json(ids)], |row| {
            Ok(Candidate {
                id: row.get(0)?,
                kind: row.get(1)?,
                session: row.get(2)?,
                length: row.get(3)?,
                asks: row.get(4)?,
                previous: row.get(5)?,
                created_at: row.get(6)?,
                quality: row.get(7)?,
                standing: Standing::read(row, 8)?,
                keeper: row.get(11)?,
            })
        })
    }
}
