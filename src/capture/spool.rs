//! Hook requests that had to wait, because the time ran out or the store could not be written.
//! They are done in order before any other capture, each with the mode that was set when it came.
//! Only a backlog of other sessions' transcripts is overtaken, and only under the same mode.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::policy::Policy;
use super::request::Request;
use super::run::Run;
use super::source;
use crate::app::App;
use crate::config::Mode;
use crate::paths::Paths;
use crate::project::Project;
use crate::{host, platform, store};

const MAX_WAITING: usize = 5000;
const EXTENSION: &str = "request";
/// The first release's. If one of its processes outlives an upgrade, it deletes each such file
/// that it cannot store, so new requests must not have it.
const FIRST_EXTENSION: &str = "json";

fn folder(paths: &Paths) -> PathBuf {
    paths.beside_database("-spool")
}

/// Oldest first.
pub fn waiting(paths: &Paths) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder(paths)).into_iter().flatten().flatten() {
        let path = entry.path();
        if path
            .extension()
            .is_some_and(|own| own == EXTENSION || own == FIRST_EXTENSION)
        {
            files.push(path);
        }
    }
    files.sort();
    files
}

pub fn postpone(paths: &Paths, mut request: Request) -> Result<()> {
    ensure!(
        waiting(paths).len() < MAX_WAITING,
        "{MAX_WAITING} captures are waiting already; run `afterword doctor`"
    );
    for file in &mut request.files {
        file.length = Some(host::stamp(&file.path).map_or(0, |stamp| stamp.length));
    }
    if request.repository.is_none() {
        let here = request.cwd.as_deref().map(Project::of);
        request.repository = here.filter(|here| here.git_dir.is_some());
    }
    let name = format!("{:015}-{}.{EXTENSION}", request.at, std::process::id());
    save(&folder(paths).join(name), &request)
}

fn save(path: &Path, request: &Request) -> Result<()> {
    let draft = path.with_extension(format!("{}.part", std::process::id()));
    let written = write(&draft, request).and_then(|()| Ok(platform::rename(&draft, path)?));
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    written.context("cannot keep the capture for later")
}

fn write(draft: &Path, request: &Request) -> Result<()> {
    let mut file = platform::open_private(draft, OpenOptions::new().write(true).truncate(true))?;
    Ok(file.write_all(&serde_json::to_vec(request)?)?)
}

/// Returns whether all were done. Two processes may drain at once, since a repeat adds nothing.
pub fn drain(app: &App, deadline: Option<Instant>) -> Result<bool> {
    drain_unless(app, deadline, |_| false)
}

/// Like [`drain`], but leaves the rest once `must_stop` holds.
pub fn drain_unless(
    app: &App,
    deadline: Option<Instant>,
    must_stop: fn(&App) -> bool,
) -> Result<bool> {
    for path in waiting(&app.paths) {
        if let Some(request) = load(app, &path)
            && !settle(app, &path, request, deadline, must_stop)?
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Does those that must come before a live request in this `mode`, and returns whether all were
/// done. The first to read a turn decides what is kept of it, so order matters only between modes.
pub fn drain_before(app: &App, mode: Mode, deadline: Instant) -> Result<bool> {
    let mut overtaken: Vec<(PathBuf, Request)> = Vec::new();
    for path in waiting(&app.paths) {
        let Some(request) = load(app, &path) else {
            continue;
        };
        let mut due = Vec::new();
        if request.mode != mode {
            due.append(&mut overtaken);
        }
        if request.mode == mode && request.is_backlog() {
            overtaken.push((path, request));
        } else {
            due.push((path, request));
        }
        for (path, request) in due {
            if !settle(app, &path, request, Some(deadline), |_| false)? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// Returns `None` if another process has done it, or it is damaged.
fn load(app: &App, path: &Path) -> Option<Request> {
    let bytes = fs::read(path).ok()?;
    match serde_json::from_slice(&bytes).with_context(|| format!("{} is damaged", path.display())) {
        Ok(request) => Some(request),
        Err(error) => {
            app.log().failure(&error);
            let _ = fs::remove_file(path);
            None
        }
    }
}

/// Does a request and removes its file. Returns whether it was done in time.
fn settle(
    app: &App,
    path: &Path,
    mut request: Request,
    deadline: Option<Instant>,
    must_stop: fn(&App) -> bool,
) -> Result<bool> {
    request.screen(&app.config);
    let mut run = Run::new(app, Policy::Hook(request.mode), deadline);
    run.must_stop = must_stop;
    run.check_time();
    if run.unfinished {
        return Ok(false);
    }
    if request.is_backlog() {
        work_off(app, &mut run, path, request)?;
    } else {
        log_unless_store_fault(app, run.request(&request))?;
    }
    if !run.unfinished {
        let _ = fs::remove_file(path);
    }
    Ok(!run.unfinished)
}

/// Captures a backlog file by file, and leaves at `path` those that there was no time for.
fn work_off(app: &App, run: &mut Run, path: &Path, mut backlog: Request) -> Result<()> {
    let mut done = 0;
    for file in &backlog.files {
        if source::has_news(&app.store, &file.path)? {
            log_unless_store_fault(app, run.file_until(&file.path, file.length))?;
        }
        if run.unfinished {
            break;
        }
        done += 1;
        if done < backlog.files.len() {
            run.check_time();
        }
    }
    if run.unfinished && done > 0 {
        backlog.files.drain(..done);
        save(path, &backlog)?;
    }
    Ok(())
}

/// Waiting would not mend any other error, and would hold up every later capture.
fn log_unless_store_fault(app: &App, outcome: Result<()>) -> Result<()> {
    match outcome {
        Err(error) if !store::is_store_fault(&error) => app.log().failure(&error),
        outcome => outcome?,
    }
    Ok(())
}

/// Every explicit way into the store starts here.
pub fn begin_explicitly(app: &App) -> Result<()> {
    ensure!(
        app.config.capture.mode != Mode::Off,
        "capture.mode is off, so nothing is stored; run \
         `afterword config set capture.mode always` first"
    );
    // A hook that ran in mode `off` must leave its marks before anything reads those turns.
    drain(app, None)?;
    Ok(())
}
