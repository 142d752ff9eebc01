//! Pins, votes, uses, links, merges, and what pruning and erasure need.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Store, Tx};
use crate::domain::{Id, Kind, named_enum, time::Millis};

named_enum! {
    EventKind { Up = "up", Down = "down", Use = "use" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub key: String,
    pub kind: EventKind,
    pub at: Millis,
}

/// An entry's quality after feedback, for a query in which `e` is the entry.
pub(super) const QUALITY: &str = "iif(e.votes = 0, e.quality, round(max(0, min(1, coalesce(e.quality, 0.5) + 0.15 * e.votes)), 2))";

impl Store {
    pub fn is_pinned(&self, id: Id) -> Result<bool> {
        Ok(self.number("SELECT pinned FROM entries WHERE id = ?", [id])? > 0)
    }

    pub fn keeper_of(&self, id: Id) -> Result<Option<Id>> {
        self.value("SELECT merged_into FROM entries WHERE id = ?", [id])
    }

    pub fn merged_into(&self, keeper: Id) -> Result<Vec<Id>> {
        self.column(
            "SELECT id FROM entries WHERE merged_into = ? ORDER BY id",
            [keeper],
        )
    }

    /// Whether a person has said something about this memory that a merge would hide.
    pub fn must_stand_alone(&self, id: Id) -> Result<bool> {
        let alone = "SELECT pinned OR votes != 0 OR replaced_by IS NOT NULL OR (merged_into IS NULL AND merged_at != 0)
                         OR EXISTS (SELECT 1 FROM entries WHERE replaced_by = e.id) FROM entries e WHERE id = ?";
        Ok(self.number(alone, [id])? > 0)
    }

    /// Whether it is replaced or voted down, so that a restatement must not vanish into it.
    pub fn is_retired(&self, id: Id) -> Result<bool> {
        Ok(self.number(
            "SELECT votes < 0 OR replaced_by IS NOT NULL FROM entries WHERE id = ?",
            [id],
        )? > 0)
    }

    /// Oldest first.
    pub fn hashed_memories(&self) -> Result<Vec<Id>> {
        self.column(
            "SELECT id FROM entries WHERE hash IS NOT NULL ORDER BY created_at, hash",
            [],
        )
    }

    /// Up to `count` memories of a kind and type on each side of a time.
    pub fn memories_near(
        &self,
        project: Id,
        kind: Kind,
        class: Option<&str>,
        at: Millis,
        count: i64,
    ) -> Result<Vec<Id>> {
        let near = "
            SELECT * FROM (SELECT id FROM entries WHERE (project_id, kind) = (?1, ?2) AND type IS ?3 AND created_at <= ?4
                           ORDER BY created_at DESC LIMIT ?5)
            UNION ALL
            SELECT * FROM (SELECT id FROM entries WHERE (project_id, kind) = (?1, ?2) AND type IS ?3 AND created_at > ?4
                           ORDER BY created_at LIMIT ?5)";
        self.column(near, (project, kind, class, at, count))
    }

    pub fn entries_of(&self, project: Id) -> Result<Vec<Id>> {
        self.column("SELECT id FROM entries WHERE project_id = ?", [project])
    }

    /// Automatic memories last seen before `before` that nobody has used, pinned or voted up.
    pub fn stale_memories(&self, before: Millis, below_quality: f64) -> Result<Vec<Id>> {
        let stale = format!(
            "SELECT id FROM entries e
             WHERE kind IN ('insight', 'observation', 'summary') AND created_at < ?1 AND {QUALITY} < ?2
               AND NOT pinned AND votes <= 0 AND merged_into IS NULL AND detail ->> 'origin' IS NULL
               AND NOT EXISTS (SELECT 1 FROM events WHERE entry_id = e.id AND kind = 'use')
               AND NOT EXISTS (SELECT 1 FROM entries WHERE merged_into = e.id OR replaced_by = e.id)
               AND NOT EXISTS (SELECT 1 FROM sightings WHERE entry_id = e.id
                               AND (at >= ?1 OR content ->> '$.detail.origin' IS NOT NULL))"
        );
        self.column(&stale, (before, below_quality))
    }

    pub fn messages_before(&self, before: Millis) -> Result<Vec<Id>> {
        self.column(
            "SELECT id FROM entries WHERE kind = 'message' AND created_at < ? AND NOT pinned",
            [before],
        )
    }

    /// Overwrites what deleted rows have left in the index and the write-ahead log. Returns false
    /// if another process's read kept the log from being emptied.
    pub fn scrub(&self) -> Result<bool> {
        // Rewriting the index here spares every hook the cost of FTS5's `secure-delete`.
        self.write(|tx| tx.run("INSERT INTO search (search) VALUES ('optimize')", []))?;
        Ok(self.number("PRAGMA wal_checkpoint(TRUNCATE)", [])? == 0)
    }
}

impl Tx<'_> {
    /// Returns whether the event is new.
    pub fn add_event(&self, id: Id, event: &Event) -> Result<bool> {
        let added = self.run(
            "INSERT INTO events VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
            (id, &event.key, event.kind, event.at),
        )? > 0;
        if added && event.kind != EventKind::Use {
            self.run(
                "UPDATE entries SET votes = votes + ? WHERE id = ?",
                (if event.kind == EventKind::Up { 1 } else { -1 }, id),
            )?;
        }
        Ok(added)
    }

    // Each of these three is later than the change before it, whatever the clock says.

    pub fn set_pinned(&self, id: Id, pinned: bool, at: Millis) -> Result<()> {
        self.run(
            "UPDATE entries SET pinned = ?, pinned_at = max(?, pinned_at + 1) WHERE id = ?",
            (pinned, at, id),
        )
        .map(drop)
    }

    pub fn set_keeper(&self, id: Id, keeper: Option<Id>, at: Millis) -> Result<()> {
        self.run(
            "UPDATE entries SET merged_into = ?, merged_at = max(?, merged_at + 1) WHERE id = ?",
            (keeper, at, id),
        )
        .map(drop)
    }

    pub fn set_successor(&self, id: Id, successor: Option<Id>, at: Millis) -> Result<()> {
        self.run(
            "UPDATE entries SET replaced_by = ?, replaced_at = max(?, replaced_at + 1) WHERE id = ?",
            (successor, at, id),
        )
        .map(drop)
    }

    /// Returns whether that is news.
    pub fn link(&self, older: Id, newer: Id, conflict: bool) -> Result<bool> {
        let link = "INSERT INTO links VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET conflict = 1 WHERE ?3 AND NOT conflict";
        Ok(self.run(link, (older, newer, conflict))? > 0)
    }

    /// A note that was forgotten and then made again starts afresh.
    pub fn clear_feedback(&self, id: Id, until: Millis) -> Result<()> {
        self.run(
            "DELETE FROM events WHERE entry_id = ? AND at <= ?",
            (id, until),
        )?;
        self.run(
            "UPDATE entries SET pinned = 0, pinned_at = 0 WHERE id = ? AND pinned_at <= ?",
            (id, until),
        )?;
        let recount = "UPDATE entries SET votes = (SELECT total(kind = 'up') - total(kind = 'down') FROM events WHERE entry_id = ?1)
                   WHERE id = ?1";
        self.run(recount, [id]).map(drop)
    }

    pub fn delete_actions(&self, turn: &str) -> Result<()> {
        self.run(
            "DELETE FROM actions WHERE turn_id = (SELECT id FROM turns WHERE key = ?)",
            [turn],
        )
        .map(drop)
    }

    /// The session's own messages and summaries up to a time, with or without a turn.
    pub fn keyed_in_session(&self, session: &str, until: Millis) -> Result<Vec<Id>> {
        let keyed = "
            SELECT e.id FROM sessions s JOIN entries e ON e.session_id = s.id WHERE s.key = ?1 AND kind = 'message' AND created_at <= ?2
            UNION ALL
            SELECT e.id FROM sessions s JOIN entries e ON e.session_id = s.id WHERE s.key = ?1 AND kind = 'summary' AND created_at <= ?2";
        self.column(keyed, (session, until))
    }

    pub fn latest_time(&self) -> Result<Millis> {
        self.number("SELECT max(created_at) FROM entries", [])
    }
}
