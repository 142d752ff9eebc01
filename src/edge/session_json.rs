//! Sessions and days as `--json` prints them. The field names are a public interface.

use serde::Serialize;

use super::json::EntryJson;
use crate::domain::{EntryId, SessionId, time};
use crate::host;
use crate::recall::journal::{Day, Work};
use crate::recall::sessions::Overview;

#[derive(Serialize)]
pub struct SessionJson<'a> {
    session_id: &'a SessionId,
    title: Option<&'a str>,
    project: Option<&'a str>,
    branch: Option<&'a str>,
    host: &'a str,
    started_at: String,
    ended_at: String,
    turns: usize,
    commits: &'a [String],
    pull_requests: &'a [String],
    automated: bool,
    resume: Vec<String>,
    folder: Option<&'a str>,
    summary: Option<&'a str>,
    best_hit: Option<EntryId>,
}

impl<'a> SessionJson<'a> {
    pub fn of(session: &'a Overview, best_hit: Option<EntryId>) -> Self {
        Self {
            session_id: &session.id,
            title: session.title.as_deref(),
            project: session.project.as_deref(),
            branch: session.branch.as_deref(),
            host: &session.host,
            started_at: time::iso(session.started_at),
            ended_at: time::iso(session.ended_at),
            turns: session.turns,
            commits: &session.commits,
            pull_requests: &session.pull_requests,
            automated: session.automated,
            resume: host::resume_arguments(&session.host, &session.id).unwrap_or_default(),
            folder: session.folder.as_deref(),
            summary: session.summary.as_deref(),
            best_hit,
        }
    }
}

#[derive(Serialize)]
pub struct DayJson<'a> {
    date: String,
    project: Option<&'a str>,
    sessions: Vec<WorkJson<'a>>,
    memories: Vec<EntryJson<'a>>,
}

impl<'a> DayJson<'a> {
    pub fn of(day: &'a Day) -> Self {
        Self {
            date: day.date.to_string(),
            project: day.project.as_deref(),
            sessions: day.sessions.iter().map(WorkJson::of).collect(),
            memories: day.memories.iter().map(EntryJson::of).collect(),
        }
    }
}

#[derive(Serialize)]
struct WorkJson<'a> {
    session_id: &'a SessionId,
    title: &'a str,
    automated: bool,
    commits: &'a [String],
    pull_requests: Vec<&'a str>,
}

impl<'a> WorkJson<'a> {
    fn of(work: &'a Work) -> Self {
        Self {
            session_id: &work.session,
            title: &work.title,
            automated: work.automated,
            commits: &work.commits,
            pull_requests: work.pull_requests.iter().map(|it| &*it.url).collect(),
        }
    }
}
