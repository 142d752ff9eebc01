//! What ranking asks of the text index. A `phrase` is an FTS5 expression that `recall::query`
//! has quoted.

use anyhow::Result;

use super::Store;
use super::curation::QUALITY;
use super::sql::{self, Json};
use crate::domain::time::Millis;
use crate::domain::{EntryId, Kind, ProjectId, SessionId};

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
    pub votes: i64,
    pub pinned: bool,
    pub replaced: bool,
    pub keeper: Option<EntryId>,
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
                votes: row.get(8)?,
                pinned: row.get(9)?,
                replaced: row.get(10)?,
                keeper: row.get(11)?,
            })
        })
    }
}
