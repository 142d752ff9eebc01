//! Sessions.

use anyhow::Result;

use super::identity::CloneRow;
use super::{Store, Tx};
use crate::domain::time::Millis;
use crate::domain::{ProjectId, SessionId};

/// What told us a session's project, from the best source to the worst. A better one moves the
/// session, so that the result does not depend on which came first. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProjectEvidence {
    OwnTranscript = 0,
    OtherTranscript = 1,
    Payload = 2,
}

#[derive(Clone, Debug)]
pub struct SessionRow {
    pub id: SessionId,
    /// A host's name, or that of the tool it was imported from.
    pub host: String,
    pub project: ProjectId,
}

impl Store {
    pub fn session(&self, id: &SessionId) -> Result<Option<SessionRow>> {
        let find = "SELECT host, project_id FROM sessions WHERE key = ?";
        self.row(find, [id], |row| {
            Ok(SessionRow {
                id: id.clone(),
                host: row.get(0)?,
                project: row.get(1)?,
            })
        })
    }

    pub fn session_project(&self, session: &SessionId) -> Result<Option<ProjectId>> {
        self.value("SELECT project_id FROM sessions WHERE key = ?", [session])
    }

    /// The session's project, unless this evidence is better than what placed it there.
    pub fn settled_project(
        &self,
        session: &SessionId,
        evidence: ProjectEvidence,
    ) -> Result<Option<ProjectId>> {
        let settled = "SELECT project_id FROM sessions
                       WHERE key = ? AND (evidence <= ? OR moved_at > 0)";
        self.value(settled, (session, evidence as i64))
    }

    /// When a person last chose its project, or 0.
    pub fn session_moved_at(&self, session: &SessionId) -> Result<Millis> {
        self.number("SELECT moved_at FROM sessions WHERE key = ?", [session])
    }

    /// The git directory in which it ran.
    pub fn session_clone(&self, session: &SessionId) -> Result<Option<String>> {
        self.value("SELECT git_dir FROM sessions WHERE key = ?", [session])
    }

    pub(super) fn sessions_in_clone(&self, clone: &CloneRow) -> Result<Vec<SessionId>> {
        let within = "SELECT key FROM sessions WHERE project_id = ? AND moved_at = 0
                      AND coalesce(git_dir = ?, folder = ?)";
        self.column(within, (clone.project, &clone.git_dir, &clone.root))
    }

    /// The folder in which the session began, if this machine has read its transcript.
    pub fn session_folder(&self, session: &SessionId) -> Result<Option<String>> {
        self.value("SELECT folder FROM sessions WHERE key = ?", [session])
    }

    /// In the order of their ids.
    pub fn session_ids(&self) -> Result<Vec<SessionId>> {
        self.column("SELECT key FROM sessions ORDER BY key", [])
    }

    /// The session with this id, or else those whose ids start with it.
    pub fn sessions_like(&self, id: &str) -> Result<Vec<SessionId>> {
        let like = "SELECT key FROM sessions
                    WHERE key >= ?1 AND key < ?1 || char(1114111) AND ?1 != '' ORDER BY key";
        let mut found: Vec<SessionId> = self.column(like, [id])?;
        if found.first().is_some_and(|first| first.as_str() == id) {
            found.truncate(1);
        }
        Ok(found)
    }

    pub fn sessions_of(&self, project: ProjectId) -> Result<Vec<SessionId>> {
        self.column("SELECT key FROM sessions WHERE project_id = ?", [project])
    }

    /// When the session's first and last turns or memories began.
    pub fn session_span(&self, session: &SessionId) -> Result<(Millis, Millis)> {
        let span = "
            WITH s AS (SELECT id FROM sessions WHERE key = ?)
            SELECT coalesce(min(at), 0), coalesce(max(at), 0) FROM (
                SELECT started_at AS at FROM turns WHERE session_id IN s
                UNION ALL SELECT at FROM sightings WHERE session_id IN s)";
        let span = self.row(span, [session], |row| row.try_into())?;
        Ok(span.unwrap_or((0, 0)))
    }

    /// When the session began, and when its last message or summary was written.
    pub fn session_times(&self, session: &SessionId) -> Result<(Millis, Millis)> {
        let times = "
            WITH s AS (SELECT id FROM sessions WHERE key = ?)
            SELECT min(at), max(at) FROM (
                SELECT started_at AS at FROM turns WHERE session_id IN s
                UNION ALL SELECT created_at FROM entries WHERE kind = 'message' AND session_id IN s
                UNION ALL SELECT created_at FROM entries WHERE kind = 'summary' AND session_id IN s)
            HAVING count(*) > 0";
        match self.row(times, [session], |row| row.try_into())? {
            Some(times) => Ok(times),
            None => self.session_span(session),
        }
    }

    pub fn latest_session(&self, project: ProjectId) -> Result<Option<SessionId>> {
        let latest = "SELECT s.key FROM sessions s JOIN turns t ON t.session_id = s.id
                      WHERE s.project_id = ? ORDER BY t.started_at DESC LIMIT 1";
        self.value(latest, [project])
    }
}

impl Tx<'_> {
    pub fn set_session_folder(&self, session: &SessionId, folder: &str) -> Result<()> {
        let set = "UPDATE sessions SET folder = ?2 WHERE key = ?1 AND folder IS NOT ?2";
        self.run(set, (session, folder))
    }

    pub fn set_session_clone(&self, session: &SessionId, git_dir: Option<&str>) -> Result<()> {
        let set = "UPDATE sessions SET git_dir = ? WHERE key = ?";
        self.run(set, (git_dir, session))
    }

    /// Keeps the session in its project, whatever its transcript says.
    pub fn set_session_moved(&self, session: &SessionId, at: Millis) -> Result<()> {
        let set = "UPDATE sessions SET moved_at = max(?, moved_at + 1) WHERE key = ?";
        self.run(set, (at, session))
    }

    /// Returns whether the session moved to another project, so that its turns must be derived
    /// again.
    pub fn ensure_session(&self, session: &SessionRow, evidence: ProjectEvidence) -> Result<bool> {
        let SessionRow { id, host, project } = session;
        let evidence = evidence as i64;
        let find = "SELECT id, project_id, evidence FROM sessions WHERE key = ?";
        let known: Option<(i64, ProjectId, i64)> = self.row(find, [id], |row| row.try_into())?;
        let Some((row_id, old_project, old_evidence)) = known else {
            let add = "INSERT INTO sessions (key, host, project_id, evidence) VALUES (?, ?, ?, ?)";
            self.run(add, (id, host, project, evidence))?;
            return Ok(false);
        };
        if evidence >= old_evidence {
            return Ok(false);
        }
        let update = "UPDATE sessions SET host = ?, evidence = ? WHERE id = ?";
        self.run(update, (host, evidence, row_id))?;
        if old_project == *project || self.session_moved_at(id)? > 0 {
            return Ok(false);
        }
        self.move_sessions(std::slice::from_ref(id), old_project, *project)?;
        Ok(true)
    }
}
