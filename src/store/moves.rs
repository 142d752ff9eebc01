//! Moves sessions and memories between projects, with all that belongs to them.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Store, Stored, TombstoneKey, Tx};
use crate::domain::{EntryId, ProjectId, SessionId};

impl Store {
    /// The project's entries that these sessions said or had a part in.
    pub fn entries_in_sessions(
        &self,
        project: ProjectId,
        sessions: &[SessionId],
    ) -> Result<Vec<EntryId>> {
        let said = "
            WITH s AS (SELECT id FROM sessions WHERE key IN (SELECT value FROM json_each(?2)))
            SELECT id FROM entries WHERE project_id = ?1 AND iif(hash IS NULL, session_id IN s,
                id IN (SELECT entry_id FROM sightings WHERE session_id IN s))";
        self.column(said, (project, serde_json::to_string(sessions)?))
    }
}

impl Tx<'_> {
    /// Leaves nothing of `from`.
    pub fn merge_projects(&self, from: ProjectId, into: ProjectId) -> Result<()> {
        self.narrow_project_tombstone(from)?;
        self.narrow_project_tombstone(into)?;
        let tombstones = "
            INSERT INTO tombstones (key, project_id, at, local)
            SELECT key, ?2, at, local FROM tombstones WHERE project_id = ?1
            ON CONFLICT DO UPDATE SET at = excluded.at, local = excluded.local
            WHERE (NOT excluded.local, excluded.at) > (NOT local, at)";
        self.run(tombstones, (from, into))?;
        self.run("DELETE FROM tombstones WHERE project_id = ?", [from])?;
        for session in self.sessions_of(from)? {
            self.set_session_project(&session, into)?;
        }
        for id in self.entries_of(from)? {
            self.move_entry(id, into)?;
        }
        self.break_merge_chains()?;
        for table in ["project_aliases", "clones"] {
            let hand_over = format!("UPDATE {table} SET project_id = ?2 WHERE project_id = ?1");
            self.run(&hand_over, (from, into))?;
        }
        let fill = "
            UPDATE projects AS p SET root = coalesce(p.root, f.root),
                                     remote = coalesce(p.remote, f.remote)
            FROM projects f WHERE f.id = ?1 AND p.id = ?2";
        self.run(fill, (from, into))?;
        self.remove_project_if_empty(from)
    }

    /// A memory that other sessions said too ends up in both projects.
    pub fn move_sessions(
        &self,
        sessions: &[SessionId],
        from: ProjectId,
        to: ProjectId,
    ) -> Result<()> {
        let forgotten = self.tombstone(&TombstoneKey::Project, from)?;
        for session in sessions {
            self.set_session_project(session, to)?;
            if let Some(tombstone) = forgotten {
                self.save_tombstone(&TombstoneKey::Session(session.clone()), to, tombstone)?;
            }
        }
        // A tombstone does not say whose words it was for, so all go along, unless that would
        // erase what the other project has learned for itself.
        let tombstones = "
            INSERT OR IGNORE INTO tombstones (key, project_id, at, local)
            SELECT key, ?2, at, local FROM tombstones t
            WHERE project_id = ?1 AND coalesce(key ->> 'memory', key ->> 'sighting') NOTNULL
            AND NOT EXISTS (
                SELECT 1 FROM entries WHERE project_id = ?2
                AND kind = t.key ->> '$.memory[0]' AND hash = t.key ->> '$.memory[1]')";
        self.run(tombstones, (from, to))?;

        let moving: BTreeSet<&SessionId> = sessions.iter().collect();
        for id in self.entries_in_sessions(from, sessions)? {
            let (going, staying): (Vec<_>, Vec<_>) =
                self.sightings_of(id)?.into_iter().partition(|sighting| {
                    let session = sighting.place.session.as_ref();
                    session.is_some_and(|session| moving.contains(session))
                });
            if staying.is_empty() {
                self.move_entry(id, to)?;
                continue;
            }
            for sighting in going {
                let (copy, _) = self.add_sighting(to, &sighting.content, &sighting.place)?;
                self.copy_feedback(id, copy)?;
                self.remove_sighting(&sighting)?;
            }
        }
        self.cut_ties(from, to)
    }

    fn set_session_project(&self, session: &SessionId, project: ProjectId) -> Result<()> {
        let set = "UPDATE sessions SET project_id = ? WHERE key = ?";
        self.run(set, (project, session))?;
        for turn in self.turns_of(session)? {
            self.index_turn(&turn.key)?;
        }
        Ok(())
    }

    fn move_entry(&self, id: EntryId, to: ProjectId) -> Result<()> {
        let keyed = "UPDATE entries SET project_id = ? WHERE id = ? AND hash IS NULL";
        if self.changes(keyed, (to, id))? {
            return Ok(());
        }
        let Some(Stored { content, place, .. }) = self.stored(id)? else {
            return Ok(());
        };
        if let Some(twin) = self.memory_with(to, content.kind, &content.hash())? {
            return self.absorb(id, twin);
        }
        self.run("DELETE FROM cues WHERE entry_id = ?", [id])?;
        self.save_memory(Some(id), to, &content, &place)?;
        Ok(())
    }

    /// Makes one memory of two with the same hash. The twin stays.
    pub(super) fn absorb(&self, id: EntryId, twin: EntryId) -> Result<()> {
        self.copy_feedback(id, twin)?;
        for statement in [
            "UPDATE OR IGNORE sightings SET entry_id = ?2 WHERE entry_id = ?1",
            "UPDATE OR IGNORE injections SET entry_id = ?2 WHERE entry_id = ?1",
            "UPDATE OR IGNORE links SET older = ?2 WHERE older = ?1 AND newer != ?2",
            "UPDATE OR IGNORE links SET newer = ?2 WHERE newer = ?1 AND older != ?2",
            "UPDATE entries SET merged_into = nullif(?2, id) WHERE merged_into = ?1",
            "UPDATE entries SET replaced_by = nullif(?2, id) WHERE replaced_by = ?1",
            // Where the two projects replaced in opposite directions, the twin stays current.
            "UPDATE entries AS e SET replaced_by = o.replaced_by, replaced_at = o.replaced_at
             FROM entries o JOIN entries successor ON successor.id = o.replaced_by
             WHERE o.id = ?1 AND e.id = ?2 AND o.replaced_at > e.replaced_at
               AND successor.id != ?2 AND successor.replaced_by IS NOT ?2",
        ] {
            self.run(statement, (id, twin))?;
        }
        self.delete_entry(id)?;
        self.refresh_memory(twin)?;
        Ok(())
    }

    fn copy_feedback(&self, from: EntryId, to: EntryId) -> Result<()> {
        for feedback in self.feedback_on(from)? {
            self.add_feedback(to, &feedback)?;
        }
        let pin =
            "UPDATE entries AS e SET pinned = 1, pinned_at = max(o.pinned_at, e.pinned_at + 1)
                   FROM entries o WHERE o.id = ? AND e.id = ? AND o.pinned AND NOT e.pinned";
        self.run(pin, (from, to))
    }

    /// One project's memory must not hide, replace or point to another's.
    fn cut_ties(&self, one: ProjectId, other: ProjectId) -> Result<()> {
        for statement in [
            "UPDATE entries AS e SET merged_into = NULL, merged_at = 0 FROM entries k
             WHERE k.id = e.merged_into AND e.project_id = ?1 AND k.project_id = ?2",
            "UPDATE entries AS e SET replaced_by = NULL, replaced_at = 0 FROM entries s
             WHERE s.id = e.replaced_by AND e.project_id = ?1 AND s.project_id = ?2",
            "DELETE FROM links WHERE (SELECT project_id FROM entries WHERE id = older) = ?1
                                 AND (SELECT project_id FROM entries WHERE id = newer) = ?2",
        ] {
            self.run(statement, (one, other))?;
            self.run(statement, (other, one))?;
        }
        Ok(())
    }

    /// Hands a forgotten project's tombstone to its sessions and aliases, so that it does not
    /// erase what is about to join the project.
    pub fn narrow_project_tombstone(&self, project: ProjectId) -> Result<()> {
        self.narrow(project, &TombstoneKey::Project, TombstoneKey::Session)?;
        self.narrow(
            project,
            &TombstoneKey::ProjectCutoff,
            TombstoneKey::SessionCutoff,
        )
    }

    fn narrow(
        &self,
        project: ProjectId,
        key: &TombstoneKey,
        of_session: fn(SessionId) -> TombstoneKey,
    ) -> Result<()> {
        let Some(tombstone) = self.tombstone(key, project)? else {
            return Ok(());
        };
        for session in self.sessions_of(project)? {
            self.save_tombstone(&of_session(session), project, tombstone)?;
        }
        let aliases = "UPDATE project_aliases SET forgotten_at = max(forgotten_at, ?)
                       WHERE project_id = ?";
        self.run(aliases, (tombstone.at, project))?;
        let remove = "DELETE FROM tombstones WHERE key = ? AND project_id = ?";
        self.run(remove, (serde_json::to_string(key)?, project))
    }

    pub fn remove_project_if_empty(&self, id: ProjectId) -> Result<()> {
        let is_used = "
            SELECT EXISTS (SELECT 1 FROM sessions WHERE project_id = ?1)
                OR EXISTS (SELECT 1 FROM entries WHERE project_id = ?1)
                OR EXISTS (SELECT 1 FROM tombstones WHERE project_id = ?1)";
        if self.holds(is_used, [id])? {
            return Ok(());
        }
        // The next project may get the same id, and must not inherit its documents.
        self.update_turn_index()?;
        self.run("DELETE FROM project_aliases WHERE project_id = ?", [id])?;
        self.run("DELETE FROM clones WHERE project_id = ?", [id])?;
        self.run("DELETE FROM projects WHERE id = ?", [id])
    }
}
