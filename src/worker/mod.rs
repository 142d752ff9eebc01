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
use crate::domain::time;
use crate::paths::Paths;
use crate::store::{self, JobKind, MetaKey};
use crate::{log, model, platform};
pub use drain::Done;
use drain::Pace;
pub use lock::Lock;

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

fn has_work(app: &App) -> Result<bool> {
    for kind in feasible(app)? {
        if !app.store.due_jobs(kind, time::now(), 1)?.is_empty() {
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

/// Starts a background worker if there is something for it to do and none is running.
pub fn start_if_needed(app: &App) -> Result<Option<Child>> {
    if app.config.worker.auto && has_work(app)? && Lock::Worker.try_take(&app.paths)?.is_some() {
        return spawn().map(Some);
    }
    Ok(None)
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
        let done = drain::drain(&app, &feasible(&app)?, Pace::Background, |_| {})?;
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
        if !has_work(&app)? {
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
    progress: impl FnMut(u64),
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
    let done = drain::drain(app, &feasible, Pace::Foreground, progress)?;
    stop::clear(&app.paths);
    ensure!(
        !done.is_cut_short,
        "the configuration was changed or afterword uninstalled, so the work stopped; \
         `afterword work` does the rest"
    );
    Ok(done)
}
