//! What has been put into which session's context, and the memories that a brief draws on.

use anyhow::Result;

use super::sql::{self, stored_by_name};
use super::{Store, Tx};
use crate::domain::time::Millis;
use crate::domain::{
    AgentId, EntryId, Kind, MemoryType, Producer, ProjectId, SessionId, TurnKey, named_enum,
};

/// A brief draws on this many of the newest memories of a type.
const RECENT_WINDOW: i64 = 100;
/// Teammates write much more than one person, and must not push that person's notes out.
const TEAM_WINDOW: i64 = 2000;

named_enum! {
    Moment {
        SessionStart = "session-start",
        Prompt = "prompt",
        AgentStart = "agent-start",
        Failure = "failure",
        Read = "read",
        /// The agent asked for it through a tool.
        Asked = "asked",
    }
}
stored_by_name!(Moment);

/// Whose context it is: a session's main conversation's, or one of its sub-agents'.
#[derive(Clone, Debug)]
pub struct Viewer {
    pub session: SessionId,
    pub agent: Option<AgentId>,
}

/// Something that was put into a context.
pub struct Injection {
    pub entry: EntryId,
    pub agent: Option<AgentId>,
    pub moment: Moment,
    pub reason: Option<String>,
    pub tokens: i64,
    pub at: Millis,
}

impl Viewer {
    /// A unique index does not compare NULLs, so the main conversation's is empty.
    fn agent_column(&self) -> &str {
        self.agent.as_ref().map_or("", AgentId::as_str)
    }
}

impl Store {
    /// The ids of what is in this context now.
    pub fn in_context(&self, viewer: &Viewer) -> Result<Vec<EntryId>> {
        let shown =
            "SELECT entry_id FROM injections WHERE session = ? AND agent = ? AND in_context";
        self.column(shown, (&viewer.session, viewer.agent_column()))
    }

    /// The turns that are in this context now, as turns rather than by a memory from them.
    pub fn turns_in_context(&self, viewer: &Viewer) -> Result<Vec<TurnKey>> {
        let shown = "
            SELECT t.key FROM injections i JOIN entries e ON e.id = i.entry_id
                                           JOIN turns t ON t.id = e.turn_id
            WHERE i.session = ? AND i.agent = '' AND in_context
              AND e.kind IN ('message', 'summary', 'commit')";
        self.column(shown, [&viewer.session])
    }

    /// All that a session and its agents were given, in order.
    pub fn injections_of(&self, session: &SessionId) -> Result<Vec<Injection>> {
        let given = "SELECT entry_id, nullif(agent, ''), moment, reason, tokens, at FROM injections
                     WHERE session = ? ORDER BY rowid";
        self.rows(given, [session], |row| {
            let (entry, agent, moment, reason, tokens, at) = row.try_into()?;
            Ok(Injection {
                entry,
                agent,
                moment,
                reason,
                tokens,
                at,
            })
        })
    }

    /// The sessions that were given something and whose ids start so.
    pub fn viewers_like(&self, id: &str) -> Result<Vec<SessionId>> {
        let like = "SELECT DISTINCT session FROM injections
                    WHERE session >= ?1 AND session < ?1 || char(1114111) ORDER BY 1";
        self.column(like, [id])
    }

    /// The texts of the memories that the session has ever been shown.
    pub fn injected_texts(&self, session: &SessionId) -> Result<Vec<String>> {
        let texts = "SELECT text FROM entries WHERE kind NOT IN ('message', 'command')
                     AND id IN (SELECT entry_id FROM injections WHERE session = ?)";
        self.column(texts, [session])
    }

    /// Whether something that was said in the turn has since been replaced or voted down.
    pub fn has_retired_memory(&self, turn: &TurnKey) -> Result<bool> {
        let retired = "
            WITH own AS (SELECT id FROM turns WHERE key = ?)
            SELECT 1 FROM entries WHERE (votes < 0 OR replaced_by IS NOT NULL)
            AND +kind != 'command' AND id IN (
                SELECT entry_id FROM sightings WHERE turn_id IN own
                UNION ALL SELECT id FROM entries WHERE turn_id IN own)";
        self.holds(retired, [turn])
    }

    pub fn session_has_retired_memory(&self, session: &SessionId) -> Result<bool> {
        let retired = "
            SELECT 1 FROM sessions s JOIN sightings g ON g.session_id = s.id
                                     JOIN entries e ON e.id = g.entry_id
            WHERE s.key = ? AND (votes < 0 OR replaced_by IS NOT NULL) AND +kind != 'command'";
        self.holds(retired, [session])
    }

    pub fn was_shown(&self, session: &SessionId, entry: EntryId) -> Result<bool> {
        let shown = "SELECT 1 FROM injections WHERE entry_id = ? AND session = ?";
        self.holds(shown, (entry, session))
    }

    /// The project's pinned entries and those for every project, the last pinned first.
    pub fn pinned(&self, project: ProjectId, limit: usize) -> Result<Vec<EntryId>> {
        let pinned = "SELECT id FROM entries INDEXED BY entries_pinned
                      WHERE pinned AND (project_id IN (0, ?) OR detail ->> 'global')
                      ORDER BY pinned_at DESC LIMIT ?";
        self.column(pinned, (project, sql::limit(limit)))
    }

    /// The memories of a kind and type that might go into a brief: of the newest, those with the
    /// most votes.
    pub fn best_recent(
        &self,
        project: ProjectId,
        kind: Kind,
        memory_type: Option<&MemoryType>,
        limit: usize,
    ) -> Result<Vec<(EntryId, Option<Producer>)>> {
        let has_team = self.holds("SELECT 1 FROM remotes WHERE project IS NOT NULL", [])?;
        let window = if has_team { TEAM_WINDOW } else { RECENT_WINDOW };
        let best = "
            SELECT id, producer FROM (
                SELECT id, votes, producer, created_at FROM entries
                WHERE project_id = ? AND kind = ? AND type IS ? AND detail ->> 'hold' IS NULL
                  AND votes >= 0 AND replaced_by IS NULL AND merged_into IS NULL
                ORDER BY created_at DESC LIMIT ?)
            ORDER BY votes DESC, producer IN ('rule', 'import'), created_at DESC LIMIT ?";
        let values = (project, kind, memory_type, window, sql::limit(limit));
        self.rows(best, values, |row| row.try_into())
    }
}

impl Tx<'_> {
    /// Returns false if the entry is in that context already.
    pub fn record_injection(&self, session: &SessionId, injection: &Injection) -> Result<bool> {
        let record = "
            INSERT INTO injections (session, agent, entry_id, moment, reason, tokens, at, in_context)
            SELECT ?, coalesce(?, ''), id, ?, ?, ?, ?, 1 FROM entries WHERE id = ?
            ON CONFLICT DO NOTHING";
        let Injection {
            entry,
            agent,
            moment,
            reason,
            tokens,
            at,
        } = injection;
        self.changes(record, (session, agent, moment, reason, tokens, at, entry))
    }

    /// After a compaction, earlier injections are no longer in the context.
    pub fn clear_context(&self, session: &SessionId) -> Result<()> {
        let clear = "UPDATE injections SET in_context = NULL
                     WHERE session = ? AND agent = '' AND in_context";
        self.run(clear, [session])
    }
}
