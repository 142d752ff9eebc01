//! The worker's queue.

use anyhow::Result;

use super::{Store, Tx};
use crate::domain::time::{self, MINUTE, Millis};
use crate::domain::{Id, named_enum};

/// After this many failures a job is parked.
const MAX_ATTEMPTS: i64 = 3;

named_enum! {
    JobKind {
        /// Read a transcript whose last message came only in a payload. The target is its stream.
        CatchUp = "catch-up",
        Embed = "embed",
        Summarise = "summarise",
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Job {
    pub kind: JobKind,
    pub target: Id,
}

impl Store {
    /// The next jobs of a kind that are not parked, nor waiting until after `now`.
    pub fn due_jobs(&self, kind: JobKind, now: Millis, limit: i64) -> Result<Vec<Job>> {
        let due = "SELECT target FROM jobs WHERE kind = ? AND attempts < ? AND not_before <= ? ORDER BY priority DESC LIMIT ?";
        self.rows(due, (kind, MAX_ATTEMPTS, now, limit), |row| {
            Ok(Job {
                kind,
                target: row.get(0)?,
            })
        })
    }

    pub fn pending_jobs(&self, kind: JobKind) -> Result<i64> {
        self.number(
            "SELECT count(*) FROM jobs WHERE kind = ? AND attempts < ?",
            (kind, MAX_ATTEMPTS),
        )
    }

    /// For each kind, how many jobs are parked, and the error of one.
    pub fn parked_jobs(&self) -> Result<Vec<(JobKind, i64, String)>> {
        self.rows(
            "SELECT kind, count(*), max(error) FROM jobs WHERE attempts >= ? GROUP BY kind",
            [MAX_ATTEMPTS],
            |row| row.try_into(),
        )
    }

    /// Why jobs of this kind are still waiting, if one has been tried.
    pub fn job_trouble(&self, kind: JobKind) -> Result<Option<String>> {
        self.value(
            "SELECT error FROM jobs WHERE kind = ? AND attempts < ? AND error IS NOT NULL",
            (kind, MAX_ATTEMPTS),
        )
    }
}

impl Tx<'_> {
    pub fn queue(&self, kind: JobKind, target: Id, priority: i64) -> Result<()> {
        let queue = "INSERT INTO jobs (kind, target, priority) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET priority = ?3";
        self.run(queue, (kind, target, priority)).map(drop)
    }

    pub fn finish_job(&self, job: Job) -> Result<()> {
        self.run(
            "DELETE FROM jobs WHERE kind = ? AND target = ?",
            (job.kind, job.target),
        )
        .map(drop)
    }

    /// Counts a failure. Returns whether the job is now parked.
    pub fn fail_job(&self, job: Job, error: &str) -> Result<bool> {
        let fail = "UPDATE jobs SET attempts = attempts + 1, error = ?, not_before = ? WHERE kind = ? AND target = ? RETURNING attempts";
        Ok(self.number(fail, (error, time::now() + MINUTE, job.kind, job.target))? >= MAX_ATTEMPTS)
    }

    /// Notes why a job could not be tried. That is not its fault, so it is not counted.
    pub fn note_job(&self, job: Job, reason: &str) -> Result<()> {
        self.run(
            "UPDATE jobs SET error = ? WHERE kind = ? AND target = ?",
            (reason, job.kind, job.target),
        )
        .map(drop)
    }

    pub fn unpark_jobs(&self) -> Result<usize> {
        self.run(
            "UPDATE jobs SET attempts = 0, not_before = 0 WHERE attempts >= ?",
            [MAX_ATTEMPTS],
        )
    }
}
