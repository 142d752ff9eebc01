use std::path::PathBuf;

use anyhow::{Result, bail};

use super::output::{self, Out, Progress, notice};
use crate::app::App;
use crate::capture::discover;
use crate::capture::import::{self, Report};
use crate::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// Files or folders. With none, all of Claude Code's history
    pub paths: Vec<PathBuf>,
    /// Print the counts as one JSON object
    #[arg(long)]
    pub json: bool,
}

pub fn run(app: &App, args: Args, out: &mut Out) -> Result<()> {
    let outcome = without_worker(app, args, out);
    super::start_worker(app);
    outcome
}

pub fn without_worker(app: &App, mut args: Args, out: &mut Out) -> Result<()> {
    if args.paths.is_empty() {
        let history = discover::history_dir()?;
        if history.exists() {
            args.paths.push(history)
        } else {
            notice(format!(
                "Claude Code has no history in {} yet.",
                history.display()
            ))
        }
    }
    let mut progress = Progress::new("Importing");
    let mut report = import::run(app, &args.paths, move |done, total| {
        progress.show(done, total, output::bytes)
    })?;
    if args.json {
        out.json(&report)?;
    } else if report.files + report.unknown_files > 0
        || (report.failures.is_empty() && !args.paths.is_empty())
    {
        print(&report, out)?;
    }
    let Some(last) = report.failures.pop() else {
        return Ok(());
    };
    if report.failures.is_empty() {
        return Err(last);
    }
    report
        .failures
        .iter()
        .chain([&last])
        .for_each(|error| notice(format!("afterword: {error:#}")));
    bail!(
        "{} could not be imported",
        count(report.failures.len() + 1, "file")
    )
}

fn print(report: &Report, out: &mut Out) -> Result<()> {
    let list = |parts: &[(u64, &str, &str)]| {
        let parts: Vec<String> = parts
            .iter()
            .filter(|part| part.0 > 0)
            .map(|(number, noun, rest)| count(number, noun) + rest)
            .collect();
        if parts.is_empty() {
            "nothing".into()
        } else {
            parts.join(", ")
        }
    };
    let (tally, skipped) = (&report.tally, &report.tally.skipped);
    out.say(format!("Read {}.", count(report.files, "file")))?;
    out.say(format!("New:     {}", tally.describe_new()))?;
    out.say(format!(
        "Known:   {}",
        list(&[
            (tally.known, "entry", ""),
            (report.unchanged_files, "unchanged file", "")
        ])
    ))?;
    let reasons = [
        (report.files_without_dialogue, "file", " without dialogue"),
        (report.unknown_files, "file", " of no known format"),
        (report.excluded_files, "file", " of excluded projects"),
        (tally.withheld, "forgotten, excluded or empty entry", ""),
        (skipped.malformed, "malformed line", ""),
        (skipped.too_long, "line", " over 64 MiB"),
        (skipped.unknown, "record", " of unknown type"),
    ];
    out.say(format!("Skipped: {}", list(&reasons)))?;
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
