//! Sessions.

use anyhow::Result;

use super::{Store, Tx};
use crate::domain::{Id, time::Millis};

/// What told us a session's project, from the best source to the worst. A better one moves the
/// session, so that the result does not depend on which came first.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Evidence {
    OwnTranscript,
    OtherTranscript,
    Payload,
}

impl Store {
    pub fn session_project(&self, session: &str) -> Result<Option<Id>> {
        self.value("SELECT project_id FROM sessions WHERE key = ?", [session])
    }

    /// The session with this id, or else those whose ids start with it.
    pub fn sessions_like(&self, id: &str) -> Result<Vec<String>> {
        let like = "SELECT key FROM sessions WHERE key >= ?1 AND key < ?1 || char(1114111) AND ?1 != '' ORDER BY key";
        let found: Vec<String> = self.column(like, [id])?;
        Ok(if found.first().is_some_and(|first| first == id) {
            vec![id.into()]
        } else {
            found
        })
    }

    pub fn sessions_of(&self, project: Id) -> Result<Vec<String>> {
        self.column("SELECT key FROM sessions WHERE project_id = ?", [project])
    }

    /// When the session's first and last turns or memories began.
    pub fn session_span(&self, session: &str) -> Result<(Millis, Millis)> {
        let span = "WITH s AS (SELECT id FROM sessions WHERE key = ?)
                    SELECT coalesce(min(at), 0), coalesce(max(at), 0) FROM (
                        SELECT started_at AS at FROM turns WHERE session_id IN s UNION ALL SELECT at FROM sightings WHERE session_id IN s)";
        Ok(self
            .row(span, [session], |row| row.try_into())?
            .unwrap_or_default())
    }

    pub fn latest_session(&self, project: Id) -> Result<Option<String>> {
        let latest = "SELECT s.key FROM sessions s JOIN turns t ON t.session_id = s.id
                      WHERE s.project_id = ? ORDER BY t.started_at DESC LIMIT 1";
        self.value(latest, [project])
    }
}

impl Tx<'_> {
    /// Returns whether the session moved to another project, so that its turns must be derived again.
    pub fn ensure_session(
        &self,
        key: &str,
        host: &str,
        project: Id,
        evidence: Evidence,
    ) -> Result<bool> {
        let evidence = evidence as i64;
        let known: Option<(Id, Id, i64)> = self.row(
            "SELECT id, project_id, evidence FROM sessions WHERE key = ?",
            [key],
            |row| row.try_into(),
        )?;
        match known {
            None => {
                let add =
                    "INSERT INTO sessions (key, host, project_id, evidence) VALUES (?, ?, ?, ?)";
                self.insert(add, (key, host, project, evidence))?;
            }
            Some((id, old_project, old_evidence)) if evidence < old_evidence => {
                self.run(
                    "UPDATE sessions SET host = ?, project_id = ?, evidence = ? WHERE id = ?",
                    (host, project, evidence, id),
                )?;
                for kind in ["message", "summary"]
                    .iter()
                    .filter(|_| old_project != project)
                {
                    self.run(
                        &format!("UPDATE entries SET project_id = ? WHERE session_id = ? AND kind = '{kind}'"),
                        (project, id),
                    )?;
                }
                return Ok(old_project != project);
            }
            Some(_) => {}
        }
        Ok(false)
    }
}
