use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::output::{self, Out, Progress, notice};
use crate::app::App;
use crate::capture::silent;
use crate::edge::wording;
use crate::host::{INTEGRATIONS, Integration};
use crate::share::import::{self, Loss, Report};
use crate::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// Files or folders. With none, the history of every agent that you have
    pub paths: Vec<PathBuf>,
    /// Print the counts as one JSON object
    #[arg(long)]
    pub json: bool,
    /// Do not ask before an export erases much
    #[arg(long, short)]
    pub yes: bool,
}

pub fn run(app: &App, mut args: Args, out: &mut Out) -> Result<()> {
    if args.paths.is_empty() {
        args.paths = history_of(INTEGRATIONS)?;
    }
    let outcome = without_worker(app, &args, out);
    super::start_worker(app);
    outcome
}

/// The parts of the hosts' histories that are there. If none is, it says so of the first host.
pub fn history_of(hosts: &[&dyn Integration]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for host in hosts {
        paths.extend(host.history()?.into_iter().filter(|path| path.exists()));
    }
    if let (Some(host), None) = (hosts.first(), paths.first()) {
        notice(format!(
            "{} has no history in {} yet.",
            host.name().title(),
            host.history_dir()?.display()
        ));
    }
    Ok(paths)
}

pub fn without_worker(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let mut progress = Progress::new("Importing");
    let permit = |path: &Path, loss: Loss| permit(&path.to_string_lossy(), loss, args.yes);
    let report = import::run(app, &args.paths, &permit, move |done, total| {
        progress.show(done, total, output::bytes)
    })?;
    if report.spared > 0 {
        notice(format!(
            "warning: an earlier afterword forgot a session or project without recording what it \
             had, so this store keeps its own {} from then; `afterword forget` erases them",
            count(report.spared, "entry")
        ));
    }
    let found_files = report.files + report.unknown_files > 0;
    let found_none = report.failures.is_empty() && !args.paths.is_empty();
    if args.json {
        out.json(&report)?;
    } else if found_files || found_none {
        print(&report, out)?;
    }
    if let Some(silence) = silent::describe(&report.silent_files) {
        notice(format!("warning: {silence}; {}", silent::REMEDY));
    }
    fail_for(report.failures)
}

pub(super) fn permit(source: &str, loss: Loss, yes: bool) -> Result<()> {
    notice(format!(
        "{source} says to forget {} of this store, {} of them pinned.",
        count(loss.entries, "entry"),
        loss.pinned
    ));
    if yes || !io::stdin().is_terminal() {
        return Ok(());
    }
    super::forget::confirm("Erase them for good?", "nothing of it was erased or added")
}

fn fail_for(mut failures: Vec<anyhow::Error>) -> Result<()> {
    if failures.len() > 1 {
        for error in &failures {
            notice(format!("afterword: {error:#}"));
        }
        bail!("{} could not be imported", count(failures.len(), "file"));
    }
    match failures.pop() {
        Some(only) => Err(only),
        None => Ok(()),
    }
}

fn print(report: &Report, out: &mut Out) -> Result<()> {
    let tally = &report.tally;
    let skipped = &tally.skipped;
    out.say(format!("Read {}.", count(report.files, "file")))?;
    out.say(format!("New:     {}", wording::new_entries(tally)))?;
    let known = [
        (tally.known, "entry", ""),
        (report.unchanged_files, "unchanged file", ""),
    ];
    out.say(format!("Known:   {}", wording::counts(&known)))?;
    let reasons = [
        (report.files_without_dialogue, "file", " without dialogue"),
        (report.unknown_files, "file", " of no known format"),
        (report.excluded_files, "file", " of excluded projects"),
        (tally.withheld, "forgotten, excluded or empty entry", ""),
        (skipped.malformed, "malformed line", ""),
        (skipped.too_long, "line", " over 64 MiB"),
        (skipped.unknown, "record", " of unknown type"),
    ];
    out.say(format!("Skipped: {}", wording::counts(&reasons)))?;
    if skipped.repaired > 0 {
        out.say(format!(
            "Repaired the encoding of {}.",
            count(skipped.repaired, "line")
        ))?;
    }
    if report.forgotten > 0 {
        out.say(format!(
            "Erased {} that the export says to forget.",
            count(report.forgotten, "entry")
        ))?;
    }
    Ok(())
}
