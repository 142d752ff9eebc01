//! What has been put into which session's context, and the memories that a brief draws on.

use anyhow::Result;

use super::{Store, Tx};
use crate::domain::{Id, Kind, named_enum, time};

named_enum! {
    Moment {
        SessionStart = "session-start",
        Prompt = "prompt",
        AgentStart = "agent-start",
        Failure = "failure",
        Read = "read",
        /// Claude asked for it through a tool.
        Asked = "asked",
    }
}

impl Store {
    /// The ids of what is in this context now. The main conversation's `agent` is empty.
    pub fn in_context(&self, session: &str, agent: &str) -> Result<Vec<Id>> {
        self.column(
            "SELECT entry_id FROM injections WHERE session = ? AND agent = ? AND in_context",
            [session, agent],
        )
    }

    /// The texts of all that the session has ever been shown.
    pub fn injected_texts(&self, session: &str) -> Result<Vec<String>> {
        self.column(
            "SELECT text FROM entries WHERE id IN (SELECT entry_id FROM injections WHERE session = ?)",
            [session],
        )
    }

    /// The texts of the session's memories that have been replaced or voted down.
    pub fn retired_texts(&self, session: &str) -> Result<Vec<String>> {
        let retired =
            "SELECT text FROM sessions s JOIN sightings g ON g.session_id = s.id JOIN entries e ON e.id = g.entry_id
                   WHERE s.key = ? AND (votes < 0 OR replaced_by IS NOT NULL)";
        self.column(retired, [session])
    }

    pub fn pinned(&self, project: Id) -> Result<Vec<Id>> {
        self.column(
            "SELECT id FROM entries WHERE pinned AND project_id IN (0, ?) ORDER BY pinned_at DESC LIMIT 50",
            [project],
        )
    }

    /// Of the `window` newest memories of this kind and type, the `limit` best.
    pub fn best_recent(
        &self,
        project: Id,
        kind: Kind,
        class: Option<&str>,
        window: i64,
        limit: i64,
    ) -> Result<Vec<Id>> {
        let best = "
            SELECT id FROM (SELECT id, quality, votes, created_at FROM entries
                            WHERE project_id = ? AND kind = ? AND type IS ? ORDER BY created_at DESC LIMIT ?)
            WHERE votes >= 0 ORDER BY votes DESC, quality DESC, created_at DESC LIMIT ?";
        self.column(best, (project, kind, class, window, limit))
    }

    pub fn newest(
        &self,
        project: Id,
        kind: Kind,
        class: Option<&str>,
        limit: i64,
    ) -> Result<Vec<Id>> {
        let newest = "SELECT id FROM entries WHERE project_id = ? AND kind = ? AND type IS ? ORDER BY created_at DESC LIMIT ?";
        self.column(newest, (project, kind, class, limit))
    }
}

impl Tx<'_> {
    /// Returns false if the memory is in that context already.
    pub fn record_injection(
        &self,
        session: &str,
        agent: &str,
        entry: Id,
        moment: Moment,
        tokens: usize,
    ) -> Result<bool> {
        let record = "INSERT INTO injections SELECT ?, ?, id, ?, ?, ?, 1 FROM entries WHERE id = ? ON CONFLICT DO NOTHING";
        Ok(self.run(
            record,
            (session, agent, moment, tokens as i64, time::now(), entry),
        )? > 0)
    }

    /// After a compaction, earlier injections are no longer in the context.
    pub fn clear_context(&self, session: &str) -> Result<()> {
        self.run("UPDATE injections SET in_context = NULL WHERE session = ? AND agent = '' AND in_context", [session])
            .map(drop)
    }
}
