use anyhow::{Result, bail};

use super::output::{self, Out, Progress, notice};
use crate::app::App;
use crate::log::Log;
use crate::paths::Paths;
use crate::store::JobKind;
use crate::text::count;
use crate::worker::{self, Done};

#[derive(clap::Args)]
pub struct Args {
    /// Try parked jobs again
    #[arg(long)]
    retry: bool,
    /// How a hook starts the worker: quietly, at low priority, and without downloading.
    #[arg(long, hide = true)]
    background: bool,
}

pub fn run(args: &Args, out: &mut Out) -> Result<()> {
    if args.background {
        return in_background().inspect_err(log_failure);
    }
    let app = &super::writing()?;
    if args.retry {
        app.store.write(|tx| tx.unpark_jobs())?;
    }
    let fetched = fetch_model(app);
    let mut kinds = app.wanted_jobs();
    if fetched.is_err() {
        kinds.retain(|kind| *kind != JobKind::Embed);
    }
    let mut progress = Progress::new("Jobs");
    let waiting = || notice("Waiting for the background worker to finish.");
    let done = worker::in_foreground(app, &kinds, waiting, move |done, total| {
        progress.show(done, total, |jobs| jobs.to_string())
    })?;
    report(done, out)?;
    fetched
}

fn in_background() -> Result<()> {
    crate::platform::lower_priority();
    // It must not create a store that was deleted while it started.
    let app = super::reading()?;
    crate::platform::release_working_dir();
    if app.paths.database.exists() {
        worker::in_background(app)?;
    }
    Ok(())
}

/// Nobody reads the background worker's stderr.
fn log_failure(error: &anyhow::Error) {
    if let Ok(paths) = Paths::find() {
        Log::new(&paths).failure(error);
    }
}

fn report(done: Done, out: &mut Out) -> Result<()> {
    let mut line = format!("Ran {}", count(done.jobs, "job"));
    if done.related.compared > 0 {
        line += &format!("; {}", super::dedupe::outcome(&done.related, false));
    }
    out.say(line + ".")?;
    if done.failed > 0 {
        let failed = count(done.failed, "job");
        notice(format!("{failed} failed; `afterword doctor` says why."));
    }
    for (kind, why) in done.postponed {
        // Summaries are whole without Ollama, but search is not without its model.
        if kind == JobKind::Embed {
            bail!(why);
        }
        notice(format!("The {kind} jobs are waiting: {why:#}"));
    }
    Ok(())
}

pub fn fetch_model(app: &App) -> Result<()> {
    let local = app.embedding_model();
    if !app.config.embedding.enabled || local.is_intact() {
        return Ok(());
    }
    let megabytes = local.model.megabytes();
    notice(format!(
        "Downloading the search model ({megabytes} MB) from Hugging Face to {}",
        local.dir.display()
    ));
    let mut progress = Progress::new("Model");
    local.fetch(|done, total| progress.show(done, total, output::bytes))
}
