//! Does the due jobs, kind by kind, and keeps the score.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::outcome::JobOutcome;
use super::{distill, embed, stop, summarise, sync};
use crate::app::App;
use crate::capture::{Policy, Run, spool, upgrade};
use crate::curate::{dedupe, prune};
use crate::domain::time::{self, MINUTE, Millis};
use crate::domain::{EntryId, StreamId};
use crate::log;
use crate::model::Embedder;
use crate::store::{self, Job, JobKind, MetaKey};

/// The last message of a turn reaches the disk within about 120 ms of the Stop hook.
const TRANSCRIPT_LAG: Duration = Duration::from_millis(400);
/// How long hooks leave a kind of job alone once its model or server has proved absent.
const ABSENCE: Millis = 10 * MINUTE;
const JOBS_AT_ONCE: usize = 16;

#[derive(Default)]
pub struct Done {
    pub jobs: u64,
    pub failed: u64,
    /// The configuration changed, or the worker was asked to stop.
    pub is_cut_short: bool,
    pub related: dedupe::Report,
    /// The kinds that had to wait, and why.
    pub postponed: Vec<(JobKind, anyhow::Error)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// It waits out the transcript's lag and each failed job's delay.
    Background,
    Foreground,
}

/// Does the `kinds` in their order. `progress` is given the number of jobs tried.
pub fn drain(
    app: &App,
    kinds: &[JobKind],
    pace: Pace,
    mut progress: impl FnMut(u64),
) -> Result<Done> {
    let mut worker = Worker {
        app,
        pace,
        embedder: None,
        failed: Vec::new(),
        done: Done::default(),
    };
    loop {
        spool::drain_unless(app, None, stop::is_due)?;
        if stop::is_due(app) {
            worker.done.is_cut_short = true;
            return Ok(worker.done);
        }
        let jobs = worker.next_jobs(kinds)?;
        if jobs.is_empty() {
            break;
        }
        let outcomes = worker.run(&jobs)?;
        for (job, outcome) in jobs.into_iter().zip(outcomes) {
            worker.record(job, outcome)?;
        }
        progress(worker.done.jobs + worker.done.failed);
    }
    if prune::is_due(app)? {
        prune::prune(app, app.config.prune.auto, false)?;
    }
    Ok(worker.done)
}

struct Worker<'a> {
    app: &'a App,
    pace: Pace,
    embedder: Option<Embedder>,
    /// In the foreground each failed job gets one new attempt, but not a second.
    failed: Vec<Job>,
    done: Done,
}

impl Worker<'_> {
    /// Some jobs of the first kind that has any due.
    fn next_jobs(&self, kinds: &[JobKind]) -> Result<Vec<Job>> {
        let now = match self.pace {
            Pace::Background => time::now(),
            Pace::Foreground => Millis::MAX,
        };
        for kind in kinds {
            if self
                .done
                .postponed
                .iter()
                .any(|(postponed, _)| postponed == kind)
            {
                continue;
            }
            let mut jobs = self
                .app
                .store
                .due_jobs(*kind, now, JOBS_AT_ONCE + self.failed.len())?;
            jobs.retain(|job| !self.failed.contains(job));
            if !jobs.is_empty() {
                return Ok(jobs);
            }
        }
        Ok(Vec::new())
    }

    /// Returns the outcomes of as many of the jobs, which are of one kind, as it tried.
    fn run(&mut self, jobs: &[Job]) -> Result<Vec<JobOutcome>> {
        match jobs[0] {
            Job::CatchUp(_) => {
                if self.pace == Pace::Background {
                    std::thread::sleep(TRANSCRIPT_LAG);
                }
                jobs.iter().map(|job| capture(self.app, *job)).collect()
            }
            Job::Reread(_) | Job::Rederive(_) => {
                jobs.iter().map(|job| capture(self.app, *job)).collect()
            }
            Job::Embed(_) => {
                let entries: Vec<EntryId> = jobs.iter().map(|job| EntryId(job.target())).collect();
                embed::run(
                    self.app,
                    &mut self.embedder,
                    &entries,
                    &mut self.done.related,
                )
            }
            Job::Distill(session) => Ok(vec![distill::job(self.app, session)?]),
            Job::Sync(_) => sync::run(self.app, jobs),
            Job::Summarise(entry) => Ok(vec![summarise::run(self.app, entry)?]),
        }
    }

    fn record(&mut self, job: Job, outcome: JobOutcome) -> Result<()> {
        let store = &self.app.store;
        match outcome {
            JobOutcome::Done => self.done.jobs += 1,
            JobOutcome::Outdated => {}
            JobOutcome::Failed(error) => {
                self.failed.push(job);
                self.done.failed += 1;
                let is_parked = store.write(|tx| tx.fail_job(job, &log::describe(&error)))?;
                if is_parked {
                    let parked =
                        format!("a job to {} entry {} is parked", job.kind(), job.target());
                    self.app.log().failure(&error.context(parked));
                }
            }
            JobOutcome::Postponed(why) => {
                store.write(|tx| {
                    tx.note_job(job, &log::describe(&why))?;
                    tx.set_meta(MetaKey::AbsentUntil(job.kind()), time::now() + ABSENCE)
                })?;
                self.done.postponed.push((job.kind(), why));
            }
        }
        Ok(())
    }
}

/// Does a job whose results commit as it goes, and which changes nothing if it is done twice.
fn capture(app: &App, job: Job) -> Result<JobOutcome> {
    if stop::is_due(app) {
        return Ok(JobOutcome::Outdated);
    }
    let outcome = match job {
        Job::Reread(stream) => upgrade::reread(app, stream),
        Job::Rederive(session) => upgrade::rederive(app, session),
        _ => catch_up(app, StreamId(job.target())),
    };
    match outcome {
        Ok(()) if stop::is_due(app) => return Ok(JobOutcome::Outdated),
        Ok(()) => app.store.write(|tx| tx.finish_job(job))?,
        Err(error) if store::is_store_fault(&error) => return Err(error),
        Err(error) => return Ok(JobOutcome::Failed(error)),
    }
    Ok(JobOutcome::Done)
}

fn catch_up(app: &App, stream: StreamId) -> Result<()> {
    match app.store.stream_path(stream)? {
        Some(path) => {
            let mut run = Run::new(app, Policy::Hook(app.config.capture.mode), None);
            run.must_stop = stop::is_due;
            run.file(Path::new(&path))
        }
        None => Ok(()),
    }
}
