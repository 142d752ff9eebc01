//! Drains the job queue, and exits. A job's result and its removal commit together, so the worker
//! can be killed at any moment.

pub mod distill;
mod drain;
mod embed;
mod lock;
mod outcome;
pub mod stop;
mod summarise;
mod sync;

use std::process::{Child, Command};

use anyhow::{Context, Result, ensure};

use crate::app::App;
use crate::capture::spool;
use crate::config::{Config, Mode};
use crate::curate::prune;
use crate::domain::time::{self, MINUTE, Millis};
use crate::paths::Paths;
use crate::store::{self, JobKind, MetaKey};
use crate::{log, model, platform};
pub use drain::Done;
use drain::Pace;
pub use lock::Lock;

/// Starting a worker and loading the model cost more than a turn's own jobs, so these wait for a
/// batch: until there are so many, or until a turn ends this long after the last worker started.
const BATCHED_KINDS: [JobKind; 2] = [JobKind::CatchUp, JobKind::Embed];
const BATCH_JOBS: usize = 100;
const BATCH_INTERVAL: Millis = 30 * MINUTE;

/// The kinds of job that a background worker could do now.
fn feasible(app: &App) -> Result<Vec<JobKind>> {
    let mut kinds = Vec::new();
    for kind in app.wanted_jobs() {
        let is_possible = match kind {
            JobKind::Embed => app.embedding_model().is_installed(),
            // Under another mode it would read other sessions' turns as this one's.
            JobKind::CatchUp => matches!(app.config.capture.mode, Mode::Always | Mode::Decisions),
            JobKind::Distill => !distill::is_within_call(),
            JobKind::Reread | JobKind::Rederive | JobKind::Summarise | JobKind::Sync => true,
        };
        if is_possible && app.store.meta(MetaKey::AbsentUntil(kind))? < Some(time::now()) {
            kinds.push(kind);
        }
    }
    Ok(kinds)
}

fn has_jobs(app: &App, kind: JobKind, least: usize) -> Result<bool> {
    if app.store.due_jobs(kind, time::now(), least)?.len() == least {
        return Ok(true);
    }
    Ok(kind == JobKind::Embed && embed::has_model_changed(app)? && app.store.has_any_vector()?)
}

/// With fewer than `batch` jobs of a batched kind, those do not count.
fn has_work(app: &App, batch: usize) -> Result<bool> {
    for kind in feasible(app)? {
        let least = if BATCHED_KINDS.contains(&kind) {
            batch
        } else {
            1
        };
        if has_jobs(app, kind, least)? {
            return Ok(true);
        }
    }
    Ok(!spool::waiting(&app.paths).is_empty() || prune::is_due(app)?)
}

fn spawn() -> Result<Child> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["work", "--background"]);
    platform::spawn_detached(&mut command).context("cannot start the worker")
}

fn start_if(app: &App, is_needed: impl FnOnce() -> Result<bool>) -> Result<Option<Child>> {
    if app.config.worker.auto && is_needed()? && Lock::Worker.try_take(&app.paths)?.is_some() {
        return spawn().map(Some);
    }
    Ok(None)
}

/// Starts a background worker if there is something for it to do and none is running.
pub fn start_if_needed(app: &App) -> Result<Option<Child>> {
    start_if(app, || has_work(app, 1))
}

/// The same, for the middle of a session, when more jobs are sure to follow.
pub fn start_for_batch(app: &App) -> Result<Option<Child>> {
    start_if(app, || {
        let last = app.store.meta(MetaKey::LastWork)?;
        // The clock may have been set back.
        let is_recent = last.is_some_and(|at| (0..BATCH_INTERVAL).contains(&(time::now() - at)));
        has_work(app, if is_recent { BATCH_JOBS } else { 1 })
    })
}

/// The same, for a search, which has a use for vectors alone.
pub fn start_for_waiting_vectors(app: &App) -> Result<Option<Child>> {
    let kind = JobKind::Embed;
    start_if(app, || {
        Ok(feasible(app)?.contains(&kind) && has_jobs(app, kind, 1)?)
    })
}

/// What a worker does once it has the lock.
fn prepare(app: &App, kinds: &[JobKind]) -> Result<()> {
    app.store
        .write(|tx| tx.set_meta(MetaKey::LastWork, time::now()))?;
    if kinds.contains(&JobKind::Embed) {
        embed::follow_model(app)?;
    }
    Ok(())
}

/// Starts a worker, which upgrades the store as it opens it, unless that must wait. The
/// worker's own lock says nothing here, since one of the older release may still hold it.
pub fn start_upgrade(paths: &Paths) -> Result<()> {
    if !store::must_wait_to_upgrade(&paths.database)? {
        spawn()?;
    }
    Ok(())
}

pub fn in_background(mut app: App) -> Result<()> {
    model::keep_to_one_thread();
    // A hook that found the lock taken just before it was released started no worker, so look
    // once more.
    while let Some(lock) = Lock::Worker.try_take(&app.paths)? {
        stop::clear(&app.paths);
        let kinds = feasible(&app)?;
        prepare(&app, &kinds)?;
        let done = drain::drain(&app, &kinds, Pace::Background, |_| {})?;
        for (kind, why) in &done.postponed {
            match kind {
                JobKind::Embed => app.log().failure(why),
                _ => app.log().warning(&log::describe(why)),
            }
        }
        drop(lock);
        if stop::clear(&app.paths) {
            break;
        }
        if app.config.is_outdated(&app.paths.config) {
            app.config = Config::load(&app.paths.config)?;
            if !app.config.worker.auto {
                break;
            }
        }
        if !has_work(&app, 1)? {
            break;
        }
    }
    Ok(())
}

/// Does every job now. `waiting` is called if a background worker must finish first. `progress`
/// is given the number of jobs tried, and of all.
pub fn in_foreground(
    app: &App,
    kinds: &[JobKind],
    waiting: impl FnOnce(),
    mut progress: impl FnMut(u64, u64),
) -> Result<Done> {
    let _lock = Lock::Worker.take(&app.paths, waiting)?;
    stop::clear(&app.paths);
    app.store.write(|tx| {
        for kind in kinds {
            tx.set_meta(MetaKey::AbsentUntil(*kind), 0)?;
        }
        Ok(())
    })?;
    let mut feasible = feasible(app)?;
    feasible.retain(|kind| kinds.contains(kind));
    prepare(app, &feasible)?;
    let mut total = 0;
    for kind in &feasible {
        total += app.store.pending_jobs(*kind)? as u64;
    }
    let done = drain::drain(app, &feasible, Pace::Foreground, |tried| {
        progress(tried, total)
    })?;
    stop::clear(&app.paths);
    ensure!(
        !done.is_cut_short,
        "the configuration was changed or afterword uninstalled, so the work stopped; \
         `afterword work` does the rest"
    );
    Ok(done)
}
