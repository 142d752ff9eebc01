//! When a running worker must put down its work.

use std::fs::{self, OpenOptions};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::lock::Lock;
use crate::app::App;
use crate::paths::Paths;
use crate::platform;

fn marker(paths: &Paths) -> PathBuf {
    paths.beside_database("-worker.stop")
}

/// Has a worker that is running exit after its current job.
pub fn request(paths: &Paths) -> Result<()> {
    if Lock::Worker.try_take(paths)?.is_none() {
        platform::open_private(&marker(paths), OpenOptions::new().write(true))
            .context("cannot tell the worker to stop")?;
    }
    Ok(())
}

/// Returns whether there was a request.
pub(super) fn clear(paths: &Paths) -> bool {
    fs::remove_file(marker(paths)).is_ok()
}

/// Whether it was asked to stop, or would go on with exclusions and a mode that no longer hold.
pub(super) fn is_due(app: &App) -> bool {
    // A worker that was killed leaves its marker, which then means nothing.
    let is_asked =
        marker(&app.paths).exists() && matches!(Lock::Worker.try_take(&app.paths), Ok(None));
    is_asked || app.config.is_outdated(&app.paths.config)
}
