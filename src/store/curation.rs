//! Pins, votes, uses, links, merges, and what pruning needs.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::sql::{limit, stored_by_name};
use super::{Store, Tx};
use crate::domain::time::Millis;
use crate::domain::{EntryId, Kind, MemoryType, ProjectId, named_enum};

named_enum! {
    FeedbackKind { Up = "up", Down = "down", Use = "use" }
}
stored_by_name!(FeedbackKind);

/// A vote or a use. Each has a key, so that two stores' feedback can be united.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feedback {
    pub key: String,
    pub kind: FeedbackKind,
    pub at: Millis,
}

/// An entry's quality after feedback, for a query in which `e` is the entry.
pub(super) const QUALITY: &str = "iif(e.votes = 0, e.quality,
    round(max(0, min(1, coalesce(e.quality, 0.5) + 0.15 * e.votes)), 2))";

impl Store {
    pub fn is_pinned(&self, id: EntryId) -> Result<bool> {
        self.holds("SELECT pinned FROM entries WHERE id = ?", [id])
    }

    /// The entry that this one was merged into.
    pub fn keeper_of(&self, id: EntryId) -> Result<Option<EntryId>> {
        self.value("SELECT merged_into FROM entries WHERE id = ?", [id])
    }

    pub fn merged_into(&self, keeper: EntryId) -> Result<Vec<EntryId>> {
        let merged = "SELECT id FROM entries WHERE merged_into = ? ORDER BY id";
        self.column(merged, [keeper])
    }

    pub(super) fn feedback_on(&self, id: EntryId) -> Result<Vec<Feedback>> {
        let all = "SELECT key, kind, at FROM events WHERE entry_id = ? ORDER BY at, key";
        self.rows(all, [id], |row| {
            let (key, kind, at) = row.try_into()?;
            Ok(Feedback { key, kind, at })
        })
    }

    /// Whether a person has said something about this memory that a merge would hide.
    pub fn must_stand_alone(&self, id: EntryId) -> Result<bool> {
        let alone = "
            SELECT pinned OR votes != 0 OR replaced_by IS NOT NULL
                   OR (merged_into IS NULL AND merged_at != 0)
                   OR EXISTS (SELECT 1 FROM entries WHERE replaced_by = e.id)
            FROM entries e WHERE id = ?";
        self.holds(alone, [id])
    }

    /// Whether it is replaced or voted down, so that a restatement must not vanish into it.
    pub fn is_retired(&self, id: EntryId) -> Result<bool> {
        let retired = "SELECT votes < 0 OR replaced_by IS NOT NULL FROM entries WHERE id = ?";
        self.holds(retired, [id])
    }

    /// Oldest first.
    pub fn hashed_memories(&self) -> Result<Vec<EntryId>> {
        let hashed = "SELECT id FROM entries WHERE hash IS NOT NULL
                      AND kind NOT IN ('commit', 'command') ORDER BY created_at, hash";
        self.column(hashed, [])
    }

    /// Up to `count` memories of a kind and type on each side of a time.
    pub fn memories_near(
        &self,
        project: ProjectId,
        kind: Kind,
        memory_type: Option<&MemoryType>,
        at: Millis,
        count: usize,
    ) -> Result<Vec<EntryId>> {
        let near = "
            SELECT * FROM (SELECT id FROM entries WHERE (project_id, kind) = (?1, ?2) AND type IS ?3
                           AND created_at <= ?4 ORDER BY created_at DESC LIMIT ?5)
            UNION ALL
            SELECT * FROM (SELECT id FROM entries WHERE (project_id, kind) = (?1, ?2) AND type IS ?3
                           AND created_at > ?4 ORDER BY created_at LIMIT ?5)";
        self.column(near, (project, kind, memory_type, at, limit(count)))
    }

    /// Automatic memories last seen before `before` that nobody has used, pinned or voted up.
    pub fn stale_memories(&self, before: Millis, below_quality: f64) -> Result<Vec<EntryId>> {
        let stale = format!(
            "SELECT id FROM entries e
             WHERE kind IN ('insight', 'observation', 'summary') AND created_at < ?1
               AND {QUALITY} < ?2 AND NOT pinned AND votes <= 0 AND merged_into IS NULL
               AND detail ->> 'origin' IS NULL
               AND NOT EXISTS (SELECT 1 FROM events WHERE entry_id = e.id AND kind = 'use')
               AND NOT EXISTS (SELECT 1 FROM entries WHERE merged_into = e.id OR replaced_by = e.id)
               AND NOT EXISTS (SELECT 1 FROM sightings WHERE entry_id = e.id
                               AND (at >= ?1 OR content ->> '$.detail.origin' IS NOT NULL))"
        );
        self.column(&stale, (before, below_quality))
    }

    pub fn messages_before(&self, before: Millis) -> Result<Vec<EntryId>> {
        let old = "SELECT id FROM entries WHERE kind = 'message' AND created_at < ? AND NOT pinned";
        self.column(old, [before])
    }
}

impl Tx<'_> {
    /// Adding the same feedback again changes nothing.
    pub fn add_feedback(&self, id: EntryId, feedback: &Feedback) -> Result<()> {
        let add = "INSERT INTO events VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
        let is_new = self.changes(add, (id, &feedback.key, feedback.kind, feedback.at))?;
        let vote = match feedback.kind {
            FeedbackKind::Up if is_new => 1,
            FeedbackKind::Down if is_new => -1,
            _ => return Ok(()),
        };
        let count = "UPDATE entries SET votes = votes + ? WHERE id = ?";
        self.run(count, (vote, id))
    }

    // Each of these three is later than the change before it, whatever the clock says.

    pub fn set_pinned(&self, id: EntryId, pinned: bool, at: Millis) -> Result<()> {
        let pin = "UPDATE entries SET pinned = ?, pinned_at = max(?, pinned_at + 1) WHERE id = ?";
        self.run(pin, (pinned, at, id))
    }

    pub fn set_keeper(&self, id: EntryId, keeper: Option<EntryId>, at: Millis) -> Result<()> {
        let merge =
            "UPDATE entries SET merged_into = ?, merged_at = max(?, merged_at + 1) WHERE id = ?";
        self.run(merge, (keeper, at, id))
    }

    pub fn set_successor(&self, id: EntryId, successor: Option<EntryId>, at: Millis) -> Result<()> {
        let replace = "UPDATE entries SET replaced_by = ?, replaced_at = max(?, replaced_at + 1)
                       WHERE id = ?";
        self.run(replace, (successor, at, id))
    }

    /// Returns whether that is news.
    pub fn link(&self, older: EntryId, newer: EntryId, conflict: bool) -> Result<bool> {
        let link = "INSERT INTO links VALUES (?1, ?2, ?3)
                    ON CONFLICT DO UPDATE SET conflict = 1 WHERE ?3 AND NOT conflict";
        self.changes(link, (older, newer, conflict))
    }

    /// A note that was forgotten and then made again starts afresh.
    pub fn clear_feedback(&self, id: EntryId, until: Millis) -> Result<()> {
        let clear = "DELETE FROM events WHERE entry_id = ? AND at <= ?";
        self.run(clear, (id, until))?;
        let unpin = "UPDATE entries SET pinned = 0, pinned_at = 0 WHERE id = ? AND pinned_at <= ?";
        self.run(unpin, (id, until))?;
        let recount = "
            UPDATE entries SET votes = (SELECT total(kind = 'up') - total(kind = 'down')
                                        FROM events WHERE entry_id = ?1)
            WHERE id = ?1";
        self.run(recount, [id])
    }
}
