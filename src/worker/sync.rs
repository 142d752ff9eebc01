//! The job that `sync.auto` queues when a session ends.

use std::time::Duration;

use anyhow::{Result, anyhow};

use super::lock::Lock;
use super::outcome::JobOutcome;
use crate::app::App;
use crate::log;
use crate::share::import::Loss;
use crate::share::sync::{Address, Attendance, Syncer};
use crate::store::Job;
use crate::text::count;

/// For each of git's commands. The other jobs wait meanwhile.
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// One sync does for all the jobs. One that fails is not tried again until another session ends,
/// since the store keeps what is unsent.
pub fn run(app: &App, jobs: &[Job]) -> Result<Vec<JobOutcome>> {
    let Some(_lock) = Lock::Sync.try_take(&app.paths)? else {
        let why = anyhow!("another sync is running");
        return Ok(vec![JobOutcome::Postponed(why)]);
    };
    let log = app.log();
    let permit = |url: &str, loss: Loss| {
        let entries = count(loss.entries, "entry");
        log.warning(&format!("{url} says to forget {entries} of this store"));
        Ok(())
    };
    let syncer = Syncer {
        app,
        attendance: Attendance::Nobody(TIME_LIMIT),
        permit: &permit,
    };
    for remote in app.store.remotes()? {
        match syncer.sync(&remote, &Address::remembered(&remote.url)) {
            Ok(report) => {
                if let Some(first) = report.problems.first() {
                    let files = count(report.problems.len(), "file");
                    log.warning(&format!("sync skipped {files}, such as {first}"));
                }
            }
            // A day offline is told to one session, not to all.
            Err(error) if remote.error.is_some() => log.warning(&log::describe(&error)),
            Err(error) => log.failure(&error),
        }
    }
    app.store
        .write(|tx| jobs.iter().try_for_each(|job| tx.finish_job(*job)))?;
    Ok(jobs.iter().map(|_| JobOutcome::Done).collect())
}
