//! Drains the job queue, and exits. A job's result and its removal commit together, so the worker
//! can be killed at any moment.

mod summarise;

use std::fs::{File, OpenOptions, TryLockError};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::app::App;
use crate::capture::{Policy, Run, spool};
use crate::config::Mode;
use crate::curate::{dedupe, prune};
use crate::domain::time::{self, MINUTE, Millis};
use crate::embed::{self, Embedder, vector};
use crate::store::{self, Job, JobKind};
use crate::{log, platform};

/// The last message of a turn reaches the disk within about 120 ms of the Stop hook.
const TRANSCRIPT_LAG: Duration = Duration::from_millis(400);
/// How long hooks leave a kind of job alone once its model or server has proved absent.
const ABSENCE: Millis = 10 * MINUTE;

#[derive(Default)]
pub struct Done {
    pub jobs: u64,
    pub failed: u64,
    pub related: dedupe::Report,
    /// The kinds that had to wait, and why.
    pub postponed: Vec<(JobKind, anyhow::Error)>,
}

fn absence_key(kind: JobKind) -> String {
    format!("absent_until:{kind}")
}

fn lock_file(app: &App) -> Result<File> {
    platform::open_private(
        &app.paths.beside_database("-worker.lock"),
        OpenOptions::new().write(true),
    )
}

fn try_lock(app: &App) -> Result<Option<File>> {
    let file = lock_file(app)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error).context("cannot lock the worker's lock file"),
    }
}

/// The kinds of job that a background worker could do now.
fn feasible(app: &App) -> Result<Vec<JobKind>> {
    let mut kinds = Vec::new();
    for kind in app.wanted_jobs() {
        let is_possible = match kind {
            JobKind::Embed => embed::is_installed(&app.model_dir()),
            // Under another mode it would read other sessions' turns as this one's.
            JobKind::CatchUp => matches!(app.config.capture.mode, Mode::Always | Mode::Decisions),
            JobKind::Summarise => true,
        };
        if is_possible && app.store.meta(&absence_key(kind))? < Some(time::now()) {
            kinds.push(kind);
        }
    }
    Ok(kinds)
}

fn has_work(app: &App) -> Result<bool> {
    for kind in feasible(app)? {
        if !app.store.due_jobs(kind, time::now(), 1)?.is_empty() {
            return Ok(true);
        }
    }
    Ok(!spool::waiting(&app.paths).is_empty() || prune::is_due(app)?)
}

/// Starts a background worker if there is something for it to do and none is running.
pub fn start_if_needed(app: &App) -> Result<Option<std::process::Child>> {
    if !app.config.worker.auto || !has_work(app)? || try_lock(app)?.is_none() {
        return Ok(None);
    }
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["work", "--background"]);
    platform::spawn_detached(&mut command)
        .map(Some)
        .context("cannot start the worker")
}

pub fn in_background(app: &App) -> Result<()> {
    platform::lower_priority();
    embed::keep_to_one_thread();
    // A hook that found the lock taken just before it was released started no worker, so look once more.
    while let Some(lock) = try_lock(app)? {
        let done = Worker {
            app,
            embedder: None,
            patient: true,
            done: Done::default(),
        }
        .drain(&feasible(app)?, &mut |_| {})?;
        for (kind, why) in &done.postponed {
            if *kind == JobKind::Embed {
                app.log().failure(why)
            } else {
                app.log().warning(&log::describe(why))
            }
        }
        drop(lock);
        if !has_work(app)? {
            break;
        }
    }
    Ok(())
}

/// Does every job now. `waiting` is called if a background worker must finish first.
pub fn in_foreground(
    app: &App,
    kinds: &[JobKind],
    waiting: impl FnOnce(),
    mut progress: impl FnMut(u64),
) -> Result<Done> {
    let _lock = match try_lock(app)? {
        Some(lock) => lock,
        None => {
            waiting();
            let lock = lock_file(app)?;
            lock.lock()?;
            lock
        }
    };
    app.store.write(|tx| {
        kinds
            .iter()
            .try_for_each(|kind| tx.set_meta(&absence_key(*kind), 0))
    })?;
    let kinds: Vec<JobKind> = feasible(app)?
        .into_iter()
        .filter(|kind| kinds.contains(kind))
        .collect();
    Worker {
        app,
        embedder: None,
        patient: false,
        done: Done::default(),
    }
    .drain(&kinds, &mut progress)
}

struct Worker<'a> {
    app: &'a App,
    embedder: Option<Embedder>,
    /// Whether it waits out the transcript's lag and each failed job's delay.
    patient: bool,
    done: Done,
}

impl Worker<'_> {
    fn drain(mut self, kinds: &[JobKind], progress: &mut dyn FnMut(u64)) -> Result<Done> {
        let app = self.app;
        // In the foreground each failed job gets one new attempt, but not the same one again at once.
        let mut failed: Vec<Job> = Vec::new();
        loop {
            spool::drain(app, None)?;
            let now = if self.patient {
                time::now()
            } else {
                Millis::MAX
            };
            let mut jobs = Vec::new();
            for kind in [JobKind::CatchUp, JobKind::Embed, JobKind::Summarise] {
                if jobs.is_empty()
                    && kinds.contains(&kind)
                    && self
                        .done
                        .postponed
                        .iter()
                        .all(|(postponed, _)| *postponed != kind)
                {
                    jobs = app.store.due_jobs(kind, now, 16 + failed.len() as i64)?;
                    jobs.retain(|job| !failed.contains(job));
                }
            }
            let Some(first) = jobs.first().copied() else {
                break;
            };
            let outcomes = match first.kind {
                JobKind::CatchUp => self.catch_up(&jobs)?,
                JobKind::Embed => self.embed(&jobs)?,
                JobKind::Summarise => vec![summarise::run(app, first)?],
            };
            for (job, outcome) in jobs.into_iter().zip(outcomes) {
                failed.extend(matches!(outcome, Outcome::Failed(_)).then_some(job));
                self.record(job, outcome)?;
            }
            progress(self.done.jobs + self.done.failed);
        }
        if prune::is_due(app)? {
            prune::prune(&app.store, &app.config, app.config.prune.auto, false)?;
        }
        Ok(self.done)
    }

    fn record(&mut self, job: Job, outcome: Outcome) -> Result<()> {
        let App { store, .. } = self.app;
        match outcome {
            Outcome::Done => self.done.jobs += 1,
            Outcome::Outdated => {}
            Outcome::Failed(error) => {
                self.done.failed += 1;
                if store.write(|tx| tx.fail_job(job, &log::describe(&error)))? {
                    self.app.log().failure(&error.context(format!(
                        "a job to {} entry {} is parked",
                        job.kind, job.target
                    )));
                }
            }
            Outcome::Postponed(why) => {
                store.write(|tx| {
                    tx.note_job(job, &log::describe(&why))?;
                    tx.set_meta(&absence_key(job.kind), time::now() + ABSENCE)
                })?;
                self.done.postponed.push((job.kind, why));
            }
        }
        Ok(())
    }

    fn catch_up(&self, jobs: &[Job]) -> Result<Vec<Outcome>> {
        let app = self.app;
        if self.patient {
            std::thread::sleep(TRANSCRIPT_LAG);
        }
        let read = |job: &Job| {
            let path = app.store.stream_path(job.target)?.unwrap_or_default();
            match Run::new(app, Policy::Hook(app.config.capture.mode), None).file(Path::new(&path))
            {
                // The cursor has committed with the results, so doing this twice changes nothing.
                Ok(()) => app
                    .store
                    .write(|tx| tx.finish_job(*job))
                    .map(|()| Outcome::Done),
                Err(error) if store::is_store_fault(&error) => Err(error),
                Err(error) => Ok(Outcome::Failed(error)),
            }
        };
        jobs.iter().map(read).collect()
    }

    fn embed(&mut self, jobs: &[Job]) -> Result<Vec<Outcome>> {
        let App { store, config, .. } = self.app;
        let embedder = match self
            .embedder
            .take()
            .map_or_else(|| load_verified(self.app), Ok)
        {
            Ok(embedder) => self.embedder.insert(embedder),
            Err(why) => return Ok(vec![Outcome::Postponed(why)]),
        };
        let mut embedded = Vec::new();
        for job in jobs {
            let text = store.stored(job.target)?.map(|entry| entry.content.text);
            embedded.push((
                *job,
                text.as_deref()
                    .map(|text| embedder.embed_whole(text))
                    .transpose(),
                text,
            ));
        }
        store.write(|tx| {
            let commit = |(job, pieces, text): (Job, Result<Option<Vec<u8>>>, Option<String>)| {
                if tx.stored(job.target)?.map(|entry| entry.content.text) != text {
                    return Ok(Outcome::Outdated);
                }
                match pieces {
                    Err(error) => return Ok(Outcome::Failed(error)),
                    Ok(None) => {}
                    Ok(Some(pieces)) => {
                        tx.save_vector(job.target, vector::MODEL, &pieces)?;
                        dedupe::relate(tx, config, job.target, &mut self.done.related)?;
                    }
                }
                tx.finish_job(job).map(|()| Outcome::Done)
            };
            embedded.into_iter().map(commit).collect()
        })
    }
}

fn load_verified(app: &App) -> Result<Embedder> {
    let dir = app.model_dir();
    ensure!(
        embed::download::is_intact_cached(&dir, &app.paths.cache.join("model-verified")),
        "the model in {} is damaged; `afterword work` fetches it again",
        dir.display()
    );
    Embedder::load(&dir)
}

enum Outcome {
    Done,
    /// The entry changed meanwhile, so the job stays for another go.
    Outdated,
    Failed(anyhow::Error),
    Postponed(anyhow::Error),
}
