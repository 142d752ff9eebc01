//! Hook requests that had to wait, because the time ran out or the store could not be written.
//! They are done in order before any other capture, each with the mode that was set when it came.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::policy::Policy;
use super::request::Request;
use super::run::Run;
use crate::app::App;
use crate::config::Mode;
use crate::paths::Paths;
use crate::{platform, store};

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
        file.length = Some(fs::metadata(&file.path).map_or(0, |metadata| metadata.len()));
    }
    let draft = folder(paths).join(format!("{:015}-{}.part", request.at, std::process::id()));
    let written = write(&draft, &request);
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    written.context("cannot keep the capture for later")
}

fn write(draft: &Path, request: &Request) -> Result<()> {
    let mut file = platform::open_private(draft, OpenOptions::new().write(true).truncate(true))?;
    file.write_all(&serde_json::to_vec(request)?)?;
    drop(file);
    Ok(fs::rename(draft, draft.with_extension(EXTENSION))?)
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
        let Ok(bytes) = fs::read(&path) else { continue };
        match capture(app, &path, &bytes, deadline, must_stop) {
            Ok(true) => {}
            Ok(false) => return Ok(false),
            Err(error) if store::is_store_fault(&error) => return Err(error),
            // Waiting would not mend this, and would hold up every later capture.
            Err(error) => app.log().failure(&error),
        }
        let _ = fs::remove_file(path);
    }
    Ok(true)
}

/// Returns whether it was done in time.
fn capture(
    app: &App,
    path: &Path,
    bytes: &[u8],
    deadline: Option<Instant>,
    must_stop: fn(&App) -> bool,
) -> Result<bool> {
    let mut request: Request =
        serde_json::from_slice(bytes).with_context(|| format!("{} is damaged", path.display()))?;
    request.screen(&app.config);
    let mut run = Run::new(app, Policy::Hook(request.mode), deadline);
    run.must_stop = must_stop;
    run.check_time();
    if !run.unfinished {
        run.request(&request)?;
    }
    Ok(!run.unfinished)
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
