use anyhow::{Result, bail};

use super::output::{self, Out, Progress, notice};
use crate::app::App;
use crate::embed::download;
use crate::log::Log;
use crate::paths::Paths;
use crate::store::JobKind;
use crate::text::count;
use crate::worker;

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
        // It must not create a store that was deleted while it started.
        let outcome = super::reading().and_then(|app| {
            if app.paths.database.exists() {
                worker::in_background(&app)
            } else {
                Ok(())
            }
        });
        return outcome.inspect_err(|error| {
            Paths::find()
                .iter()
                .for_each(|paths| Log::new(paths).failure(error))
        });
    }
    let app = &super::writing()?;
    if args.retry {
        app.store.write(|tx| tx.unpark_jobs())?;
    }
    let fetched = fetch_model(app);
    let mut kinds = app.wanted_jobs();
    kinds.retain(|kind| *kind != JobKind::Embed || fetched.is_ok());
    let total: i64 = kinds
        .iter()
        .map(|kind| app.store.pending_jobs(*kind))
        .sum::<Result<_>>()?;
    let mut progress = Progress::new("Jobs");
    let waiting = || notice("Waiting for the background worker to finish.");
    let done = worker::in_foreground(app, &kinds, waiting, move |done| {
        progress.show(done, total as u64, |jobs| jobs.to_string())
    })?;

    let related = if done.related.compared > 0 {
        format!("; {}", super::dedupe::outcome(&done.related, false))
    } else {
        String::new()
    };
    out.say(format!("Ran {}{related}.", count(done.jobs, "job")))?;
    if done.failed > 0 {
        notice(format!(
            "{} failed; `afterword doctor` says why.",
            count(done.failed, "job")
        ));
    }
    for (kind, why) in done.postponed {
        // Summaries are whole without Ollama, but search is not without its model.
        if kind == JobKind::Embed {
            bail!(why);
        }
        notice(format!("The {kind} jobs are waiting: {why:#}"));
    }
    fetched
}

pub fn fetch_model(app: &App) -> Result<()> {
    let dir = app.model_dir();
    if !app.config.embedding.enabled || download::is_intact(&dir) {
        return Ok(());
    }
    notice(format!(
        "Downloading the search model (91 MB) from Hugging Face to {}",
        dir.display()
    ));
    let mut progress = Progress::new("Model");
    download::fetch(&dir, |done, total| {
        progress.show(done, total, output::bytes)
    })
}
