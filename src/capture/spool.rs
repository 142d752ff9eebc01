//! Hook requests that had to wait, because the time ran out or the store could not be written.
//! They are done, in order and under the mode of their day, before any other capture.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::{Policy, Request, Run};
use crate::app::App;
use crate::paths::Paths;
use crate::{platform, store};

const MAX_WAITING: usize = 5000;

fn folder(paths: &Paths) -> PathBuf {
    paths.beside_database("-spool")
}

pub fn waiting(paths: &Paths) -> Vec<PathBuf> {
    let files = fs::read_dir(folder(paths))
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut files: Vec<PathBuf> = files
        .filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "json")
        })
        .collect();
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
    let write = || -> Result<()> {
        platform::open_private(&draft, OpenOptions::new().write(true).truncate(true))?
            .write_all(&serde_json::to_vec(&request)?)?;
        Ok(fs::rename(&draft, draft.with_extension("json"))?)
    };
    write()
        .inspect_err(|_| drop(fs::remove_file(&draft)))
        .context("cannot keep the capture for later")
}

/// Returns whether all were done. Two processes may drain at once, since a repeat adds nothing.
pub fn drain(app: &App, deadline: Option<Instant>) -> Result<bool> {
    for path in waiting(&app.paths) {
        let Ok(bytes) = fs::read(&path) else { continue };
        let capture = || -> Result<bool> {
            let request: Request = serde_json::from_slice(&bytes)
                .with_context(|| format!("{} is damaged", path.display()))?;
            let mut run = Run::new(app, Policy::Hook(request.mode), deadline);
            if !run.is_late() {
                run.request(&request)?;
            }
            Ok(run.unfinished)
        };
        match capture() {
            Ok(true) => return Ok(false),
            Ok(false) => {}
            Err(error) if store::is_store_fault(&error) => return Err(error),
            // Waiting would not mend this, and would hold up every later capture.
            Err(error) => app.log().failure(&error),
        }
        let _ = fs::remove_file(path);
    }
    Ok(true)
}
