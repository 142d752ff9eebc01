//! What has been put into which session's context, and the memories that a brief draws on.

use anyhow::Result;

use super::sql::{self, stored_by_name};
use super::{Store, Tx};
use crate::domain::{AgentId, EntryId, Kind, MemoryType, ProjectId, SessionId, named_enum, time};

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
pub struct Reader {
    pub session: SessionId,
    pub agent: Option<AgentId>,
}

impl Reader {
    /// A unique index does not compare NULLs, so the main conversation's is empty.
    fn agent_column(&self) -> &str {
        self.agent.as_ref().map_or("", AgentId::as_str)
    }
}

impl Store {
    /// The ids of what is in this context now.
    pub fn in_context(&self, reader: &Reader) -> Result<Vec<EntryId>> {
        let shown =
            "SELECT entry_id FROM injections WHERE session = ? AND agent = ? AND in_context";
        self.column(shown, (&reader.session, reader.agent_column()))
    }

    /// The texts of all that the session has ever been shown.
    pub fn injected_texts(&self, session: &SessionId) -> Result<Vec<String>> {
        let texts = "SELECT text FROM entries
                     WHERE id IN (SELECT entry_id FROM injections WHERE session = ?)";
        self.column(texts, [session])
    }

    /// The texts of the session's memories that have been replaced or voted down.
    pub fn retired_texts(&self, session: &SessionId) -> Result<Vec<String>> {
        let retired = "
            SELECT text FROM sessions s JOIN sightings g ON g.session_id = s.id
                                        JOIN entries e ON e.id = g.entry_id
            WHERE s.key = ? AND (votes < 0 OR replaced_by IS NOT NULL)";
        self.column(retired, [session])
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

    /// Of the `window` newest memories of this kind and type, the `limit` best.
    pub fn best_recent(
        &self,
        project: ProjectId,
        kind: Kind,
        memory_type: &MemoryType,
        window: usize,
        limit: usize,
    ) -> Result<Vec<EntryId>> {
        let best = "
            SELECT id FROM (
                SELECT id, quality, votes, created_at FROM entries
                WHERE project_id = ? AND kind = ? AND type = ?
                  AND detail ->> 'hold' IS NOT 'rejected' ORDER BY created_at DESC LIMIT ?)
            WHERE votes >= 0 ORDER BY votes DESC, quality DESC, created_at DESC LIMIT ?";
        let (window, limit) = (sql::limit(window), sql::limit(limit));
        self.column(best, (project, kind, memory_type, window, limit))
    }

    pub fn newest_session_summaries(
        &self,
        project: ProjectId,
        limit: usize,
    ) -> Result<Vec<EntryId>> {
        let newest = "SELECT id FROM entries WHERE project_id = ? AND kind = 'summary'
                      AND type = 'session' AND detail ->> 'hold' IS NOT 'automated'
                      ORDER BY created_at DESC LIMIT ?";
        self.column(newest, (project, sql::limit(limit)))
    }
}

impl Tx<'_> {
    /// Returns false if the memory is in that context already.
    pub fn record_injection(
        &self,
        reader: &Reader,
        entry: EntryId,
        moment: Moment,
        tokens: usize,
    ) -> Result<bool> {
        let record = "INSERT INTO injections SELECT ?, ?, id, ?, ?, ?, 1 FROM entries WHERE id = ?
                      ON CONFLICT DO NOTHING";
        let (session, agent) = (&reader.session, reader.agent_column());
        self.changes(
            record,
            (session, agent, moment, tokens as i64, time::now(), entry),
        )
    }

    /// After a compaction, earlier injections are no longer in the context.
    pub fn clear_context(&self, session: &SessionId) -> Result<()> {
        let clear = "UPDATE injections SET in_context = NULL
                     WHERE session = ? AND agent = '' AND in_context";
        self.run(clear, [session])
    }
}
