//! What ranking asks of the text index. A `phrase` is an FTS5 expression that `recall::query` has quoted.

use anyhow::Result;

use super::Store;
use super::curation::QUALITY;
use super::entries::scope_word;
use super::sql::Json;
use crate::domain::{Id, Kind, time::Millis};

/// What ranking needs to know of an entry.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub id: Id,
    pub kind: Kind,
    pub session: Option<Id>,
    /// In bytes.
    pub length: i64,
    /// It ends with a question mark.
    pub asks: bool,
    /// The message before this one.
    pub previous: Option<Id>,
    pub created_at: Millis,
    pub quality: Option<f64>,
    pub votes: i64,
    pub pinned: bool,
    pub replaced: bool,
    pub keeper: Option<Id>,
}

impl Store {
    /// One more than the highest id.
    pub fn id_limit(&self) -> Result<usize> {
        Ok(self.number("SELECT max(id) FROM entries", [])? as usize + 1)
    }

    /// The newest entries with the phrase that are older than `before`.
    pub fn newest_matches(&self, phrase: &str, before: Id, limit: usize) -> Result<Vec<Id>> {
        let newest = "SELECT rowid FROM search WHERE search MATCH ? AND rowid < ? ORDER BY rowid DESC LIMIT ?";
        self.column(newest, (phrase, before, i64::try_from(limit).unwrap_or(-1)))
    }

    pub fn each_text(&self, ids: &[Id], mut visit: impl FnMut(Id, &[u8])) -> Result<()> {
        self.each(
            "SELECT id, text FROM entries WHERE id IN (SELECT value FROM json_each(?))",
            [Json(ids)],
            |row| {
                visit(row.get(0)?, row.get_ref(1)?.as_bytes()?);
                Ok(())
            },
        )
    }

    /// The entries that contain a text, for queries that have no words.
    pub fn containing(&self, text: &str) -> Result<Vec<Id>> {
        self.column("SELECT id FROM entries WHERE instr(text, ?)", [text])
    }

    pub fn candidates(&self, ids: &[Id]) -> Result<Vec<Candidate>> {
        let candidates = format!(
            "SELECT e.id, kind, session_id, octet_length(text), substr(text, -1) IN ('?', '？'),
                    iif(kind = 'message', (SELECT id FROM entries p WHERE p.kind = 'message' AND p.session_id = e.session_id
                                           AND p.agent IS e.agent AND p.position < e.position ORDER BY p.position DESC LIMIT 1), NULL),
                    created_at, {QUALITY}, votes, pinned, replaced_by IS NOT NULL, merged_into
             FROM json_each(?) j CROSS JOIN entries e ON e.id = j.value"
        );
        self.rows(&candidates, [Json(ids)], |row| {
            let (
                id,
                kind,
                session,
                length,
                asks,
                previous,
                created_at,
                quality,
                votes,
                pinned,
                replaced,
                keeper,
            ) = row.try_into()?;
            Ok(Candidate {
                id,
                kind,
                session,
                length,
                asks,
                previous,
                created_at,
                quality,
                votes,
                pinned,
                replaced,
                keeper,
            })
        })
    }

    /// The share of entries that have the phrase, estimated from the newest matches so that the
    /// cost does not grow with the store.
    pub fn frequency(&self, phrase: &str, id_limit: usize) -> Result<f64> {
        const SAMPLE: usize = 100;
        let newest = self.newest_matches(phrase, id_limit as Id, SAMPLE)?;
        let oldest = if newest.len() == SAMPLE {
            newest[SAMPLE - 1] as usize
        } else {
            0
        };
        Ok(newest.len() as f64 / id_limit.saturating_sub(oldest).max(1) as f64)
    }

    /// The newest injectable memories with the phrase in these projects. `None` is every project's insights.
    pub fn memories_matching(
        &self,
        phrase: &str,
        projects: &[Option<Id>],
        limit: i64,
    ) -> Result<Vec<Id>> {
        let scopes: Vec<String> = projects
            .iter()
            .map(|project| format!("\"{}\"", scope_word(*project)))
            .collect();
        let query = format!("({phrase}) AND ({})", scopes.join(" OR "));
        self.column(
            "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rowid DESC LIMIT ?",
            (query, limit),
        )
    }
}
