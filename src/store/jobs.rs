//! The worker's queue.

use anyhow::Result;

use super::sql::{self, stored_by_name};
use super::{Store, Tx};
use crate::domain::time::{self, MINUTE, Millis};
use crate::domain::{EntryId, SessionRowId, StreamId, named_enum};

/// After this many failures a job is parked.
const MAX_ATTEMPTS: i64 = 3;
const RETRY_DELAY: Millis = MINUTE;

named_enum! {
    JobKind {
        CatchUp = "catch-up",
        Reread = "reread",
        Rederive = "rederive",
        Embed = "embed",
        Summarise = "summarise",
        Distill = "distill",
        Sync = "sync",
    }
}
stored_by_name!(JobKind);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Job {
    /// Read a transcript whose last message came only in a payload.
    CatchUp(StreamId),
    /// Read a transcript again for what an earlier release did not keep.
    Reread(StreamId),
    /// Add what today's rules find in a session that an earlier release stored.
    Rederive(SessionRowId),
    Embed(EntryId),
    Summarise(EntryId),
    Distill(SessionRowId),
    /// Sync with every remote, since this session has ended.
    Sync(SessionRowId),
}

impl Job {
    fn new(kind: JobKind, target: i64) -> Self {
        match kind {
            JobKind::CatchUp => Self::CatchUp(StreamId(target)),
            JobKind::Reread => Self::Reread(StreamId(target)),
            JobKind::Rederive => Self::Rederive(SessionRowId(target)),
            JobKind::Embed => Self::Embed(EntryId(target)),
            JobKind::Summarise => Self::Summarise(EntryId(target)),
            JobKind::Sync => Self::Sync(SessionRowId(target)),
            JobKind::Distill => Self::Distill(SessionRowId(target)),
        }
    }

    pub fn kind(self) -> JobKind {
        match self {
            Self::CatchUp(_) => JobKind::CatchUp,
            Self::Reread(_) => JobKind::Reread,
            Self::Rederive(_) => JobKind::Rederive,
            Self::Embed(_) => JobKind::Embed,
            Self::Summarise(_) => JobKind::Summarise,
            Self::Distill(_) => JobKind::Distill,
            Self::Sync(_) => JobKind::Sync,
        }
    }

    pub fn target(self) -> i64 {
        match self {
            Self::CatchUp(StreamId(id)) | Self::Reread(StreamId(id)) => id,
            Self::Rederive(SessionRowId(id))
            | Self::Distill(SessionRowId(id))
            | Self::Sync(SessionRowId(id)) => id,
            Self::Embed(EntryId(id)) | Self::Summarise(EntryId(id)) => id,
        }
    }
}

impl Store {
    /// The next jobs of a kind that are not parked, nor waiting until after `now`.
    pub fn due_jobs(&self, kind: JobKind, now: Millis, limit: usize) -> Result<Vec<Job>> {
        let due = "SELECT target FROM jobs WHERE kind = ? AND attempts < ? AND not_before <= ?
                   ORDER BY priority DESC LIMIT ?";
        let values = (kind, MAX_ATTEMPTS, now, sql::limit(limit));
        self.rows(due, values, |row| Ok(Job::new(kind, row.get(0)?)))
    }

    pub fn pending_jobs(&self, kind: JobKind) -> Result<i64> {
        let pending = "SELECT count(*) FROM jobs WHERE kind = ? AND attempts < ?";
        self.number(pending, (kind, MAX_ATTEMPTS))
    }

    /// For each kind, how many jobs are parked, and the error of one.
    pub fn parked_jobs(&self) -> Result<Vec<(JobKind, i64, String)>> {
        let parked =
            "SELECT kind, count(*), max(error) FROM jobs WHERE attempts >= ? GROUP BY kind";
        self.rows(parked, [MAX_ATTEMPTS], |row| row.try_into())
    }

    /// Why jobs of this kind are still waiting, if one has been tried.
    pub fn job_trouble(&self, kind: JobKind) -> Result<Option<String>> {
        let error = "SELECT error FROM jobs WHERE kind = ? AND attempts < ? AND error IS NOT NULL";
        self.value(error, (kind, MAX_ATTEMPTS))
    }
}

impl Tx<'_> {
    pub fn queue(&self, job: Job, priority: i64) -> Result<()> {
        let queue = "INSERT INTO jobs (kind, target, priority) VALUES (?1, ?2, ?3)
                     ON CONFLICT DO UPDATE SET priority = ?3";
        self.run(queue, (job.kind(), job.target(), priority))
    }

    pub fn finish_job(&self, job: Job) -> Result<()> {
        let finish = "DELETE FROM jobs WHERE kind = ? AND target = ?";
        self.run(finish, (job.kind(), job.target()))
    }

    /// Counts a failure. Returns whether the job is now parked.
    pub fn fail_job(&self, job: Job, error: &str) -> Result<bool> {
        let fail = "UPDATE jobs SET attempts = attempts + 1, error = ?, not_before = ?
                    WHERE kind = ? AND target = ? RETURNING attempts";
        let not_before = time::now() + RETRY_DELAY;
        let attempts = self.number(fail, (error, not_before, job.kind(), job.target()))?;
        Ok(attempts >= MAX_ATTEMPTS)
    }

    /// Notes why a job could not be tried. That is not its fault, so it is not counted.
    pub fn note_job(&self, job: Job, reason: &str) -> Result<()> {
        let note = "UPDATE jobs SET error = ? WHERE kind = ? AND target = ?";
        self.run(note, (reason, job.kind(), job.target()))
    }

    pub fn unpark_jobs(&self) -> Result<()> {
        let unpark = "UPDATE jobs SET attempts = 0, not_before = 0 WHERE attempts >= ?";
        self.run(unpark, [MAX_ATTEMPTS])
    }
}
