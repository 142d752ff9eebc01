//! The index by which a prompt recalls earlier turns.

use anyhow::Result;
use rusqlite::{Row, params};

use super::sql::{self, Json};
use super::{Store, Tx};
use crate::domain::time::Millis;
use crate::domain::{Content, Kind, ProjectId, SessionId, TurnKey};
use crate::extract::document::{self, Document};
use crate::text::terms::{Counts, TermId};

/// A document's id is its turn's time in seconds, and then this many bits to tell ties apart.
const TIE_BITS: u32 = 8;

/// Later turns have higher ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DocumentId(i64);

impl DocumentId {
    /// The lowest that a turn of this time can have.
    pub fn first_at(at: Millis) -> Self {
        Self((at.max(0) / 1000) << TIE_BITS)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct IndexedTurn {
    pub id: DocumentId,
    pub key: TurnKey,
    pub project: ProjectId,
    pub session: SessionId,
    pub branch: Option<TermId>,
    /// It is never volunteered.
    pub held: bool,
    pub document: Document,
}

const DOCUMENTS: &str = "
    SELECT d.id, coalesce((SELECT key FROM turns WHERE id = d.turn_id), ''), d.project_id,
           (SELECT key FROM sessions WHERE id = d.session_id), d.branch, d.held, d.reply_length,
           d.asked, d.terms
    FROM turn_documents d";

fn indexed_row(row: &Row) -> rusqlite::Result<IndexedTurn> {
    Ok(IndexedTurn {
        id: DocumentId(row.get(0)?),
        key: row.get(1)?,
        project: row.get(2)?,
        session: row.get(3)?,
        branch: row.get::<_, Option<u32>>(4)?.map(TermId),
        held: row.get(5)?,
        document: Document {
            reply_length: row.get(6)?,
            asked: Counts::from_bytes(row.get_ref(7)?.as_blob()?),
            terms: Counts::from_bytes(row.get_ref(8)?.as_blob()?),
        },
    })
}

/// The term that a branch's turns have. No word has a space.
pub fn branch_term(name: &str) -> TermId {
    TermId::of(&format!("branch {name}"))
}

/// Each project has tokens of its own, so that a lookup never reads another's turns.
fn token(project: ProjectId, TermId(term): TermId) -> String {
    format!("{project}x{term:x}")
}

impl IndexedTurn {
    fn tokens(&self) -> String {
        let terms = self.document.terms.ids().chain(self.branch);
        terms
            .map(|term| token(self.project, term))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

impl Store {
    fn document_ids(&self, query: &str, values: impl rusqlite::Params) -> Result<Vec<DocumentId>> {
        self.rows(query, values, |row| row.get(0).map(DocumentId))
    }

    pub fn indexed_turn(&self, DocumentId(id): DocumentId) -> Result<Option<IndexedTurn>> {
        self.row(&format!("{DOCUMENTS} WHERE d.id = ?"), [id], indexed_row)
    }

    pub fn count_documents(&self, project: ProjectId) -> Result<usize> {
        let count = self.number(
            "SELECT turn_documents FROM projects WHERE id = ?",
            [project],
        )?;
        Ok(count.try_into()?)
    }

    /// Newest first.
    pub fn documents_with(
        &self,
        project: ProjectId,
        term: TermId,
        limit: usize,
    ) -> Result<Vec<DocumentId>> {
        let with =
            "SELECT rowid FROM turn_search WHERE turn_search MATCH ? ORDER BY rowid DESC LIMIT ?";
        self.document_ids(with, (token(project, term), sql::limit(limit)))
    }

    /// Newest first.
    pub fn newest_documents(&self, project: ProjectId, limit: usize) -> Result<Vec<DocumentId>> {
        let newest = "SELECT id FROM turn_documents WHERE project_id = ? ORDER BY id DESC LIMIT ?";
        self.document_ids(newest, (project, sql::limit(limit)))
    }

    /// The newest turns that a person asked for, newest first.
    pub fn newest_attended_documents(
        &self,
        project: ProjectId,
        DocumentId(before): DocumentId,
        limit: usize,
    ) -> Result<Vec<DocumentId>> {
        let newest = "SELECT d.id FROM turn_documents d CROSS JOIN turns t ON t.id = d.turn_id
                      WHERE project_id = ? AND d.id < ? AND facts ->> 'automated' IS NULL
                      ORDER BY d.id DESC LIMIT ?";
        self.document_ids(newest, (project, before, sql::limit(limit)))
    }

    /// Oldest first.
    pub fn documents_of(&self, session: &SessionId) -> Result<Vec<DocumentId>> {
        let own = "SELECT id FROM turn_documents
                   WHERE session_id = (SELECT id FROM sessions WHERE key = ?) ORDER BY id";
        self.document_ids(own, [session])
    }

    /// The turns that come after one in its session.
    pub fn documents_after(&self, turn: &IndexedTurn, limit: usize) -> Result<Vec<DocumentId>> {
        let after = "SELECT id FROM turn_documents
                     WHERE session_id = (SELECT id FROM sessions WHERE key = ?) AND id > ?
                     ORDER BY id LIMIT ?";
        self.document_ids(after, (&turn.session, turn.id.0, sql::limit(limit)))
    }

    /// The first sessions of these turns, each once and in the same order.
    pub fn sessions_with(&self, turns: &[DocumentId], limit: usize) -> Result<Vec<SessionId>> {
        let ids: Vec<i64> = turns.iter().map(|DocumentId(id)| *id).collect();
        let sessions = "SELECT (SELECT key FROM sessions WHERE id = d.session_id)
                        FROM json_each(?) j CROSS JOIN turn_documents d ON d.id = j.value
                        GROUP BY d.session_id ORDER BY min(j.key) LIMIT ?";
        self.column(sessions, (Json(ids), sql::limit(limit)))
    }

    /// The turn as it should be indexed, with an id that is yet to be made unique.
    fn turn_to_index(&self, turn_id: i64) -> Result<Option<IndexedTurn>> {
        let Some(key) = self.value(
            "SELECT key FROM turns WHERE id = ? AND agent IS NULL",
            [turn_id],
        )?
        else {
            return Ok(None);
        };
        let Some(turn) = self.turn(&key)? else {
            return Ok(None);
        };
        let messages = self.dialogue_of(&key)?;
        let summary = self.keyed(&key.summary())?.map(|summary| summary.content);
        let mut commits: Vec<Content> = Vec::new();
        let mut held = turn.facts.automated || turn.facts.outside || turn.facts.rewound;
        if let Some(summary) = &summary {
            held |= summary.detail.hold.is_some();
            if !summary.detail.commits.is_empty() {
                commits.extend(
                    self.sightings_in_turn(&key)?
                        .into_iter()
                        .map(|seen| seen.content),
                );
                commits.retain(|content| content.kind == Kind::Commit);
            }
        } else {
            held |= self.has_fetched_web(&key)?;
        }
        let Some(document) = document::of(&messages, summary.as_ref(), &commits) else {
            return Ok(None);
        };
        Ok(Some(IndexedTurn {
            id: DocumentId::first_at(turn.started_at),
            project: self
                .session_project(&turn.session)?
                .unwrap_or(ProjectId::GLOBAL),
            key,
            session: turn.session,
            branch: turn.facts.branch.as_deref().map(branch_term),
            held,
            document,
        }))
    }
}

impl Tx<'_> {
    /// Has the turn indexed when the transaction commits.
    pub fn index_turn(&self, turn: &TurnKey) -> Result<()> {
        self.run(
            "INSERT OR IGNORE INTO stale_turns SELECT id FROM turns WHERE key = ?",
            [turn],
        )
    }

    pub(super) fn update_turn_index(&self) -> Result<()> {
        let stale: Vec<i64> = self.column("SELECT id FROM stale_turns", [])?;
        if stale.is_empty() {
            return Ok(());
        }
        let mut removed = Vec::new();
        let mut added = Vec::new();
        for turn_id in stale {
            let old = self.row(
                &format!("{DOCUMENTS} WHERE d.turn_id = ?"),
                [turn_id],
                indexed_row,
            )?;
            let mut new = self.turn_to_index(turn_id)?;
            if let (Some(old), Some(new)) = (&old, &mut new)
                && old.id.0 >> TIE_BITS == new.id.0 >> TIE_BITS
            {
                new.id = old.id;
            }
            if old == new {
                continue;
            }
            if let Some(old) = old {
                self.remove_document(&old)?;
                removed.push((old.id.0, old.tokens()));
            }
            if let Some(new) = new {
                added.push((self.add_document(turn_id, &new)?, new.tokens()));
            }
        }
        self.run("DELETE FROM stale_turns", [])?;

        // FTS5 writes a segment each time that the ids stop rising.
        removed.sort();
        added.sort();
        let changes = (removed.len() + added.len()) as i64;
        for row in removed {
            self.run(
                "INSERT INTO turn_search (turn_search, rowid, terms) VALUES ('delete', ?, ?)",
                row,
            )?;
        }
        for row in added {
            self.run("INSERT INTO turn_search (rowid, terms) VALUES (?, ?)", row)?;
        }
        self.merge_index("turn_search", changes)
    }

    fn remove_document(&self, turn: &IndexedTurn) -> Result<()> {
        self.run("DELETE FROM turn_documents WHERE id = ?", [turn.id.0])?;
        self.count_document(turn.project, -1)
    }

    /// Returns its id.
    fn add_document(&self, turn_id: i64, turn: &IndexedTurn) -> Result<i64> {
        let mut id = turn.id.0;
        while self.holds("SELECT 1 FROM turn_documents WHERE id = ?", [id])? {
            id += 1;
        }
        let add = "INSERT INTO turn_documents
                   VALUES (?, ?, ?, (SELECT id FROM sessions WHERE key = ?), ?, ?, ?, ?, ?)";
        let Document {
            terms,
            asked,
            reply_length,
        } = &turn.document;
        let values = params![
            id,
            turn_id,
            turn.project,
            turn.session,
            turn.branch.map(|TermId(branch)| branch),
            turn.held,
            reply_length,
            asked.to_bytes(),
            terms.to_bytes()
        ];
        self.run(add, values)?;
        self.count_document(turn.project, 1)?;
        Ok(id)
    }

    fn count_document(&self, project: ProjectId, change: i64) -> Result<()> {
        let count = "UPDATE projects SET turn_documents = turn_documents + ? WHERE id = ?";
        self.run(count, (change, project))
    }
}
