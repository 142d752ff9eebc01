use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use super::output::{Out, notice};
use crate::app::App;
use crate::edge::filters::Filters;
use crate::edge::json::EntryJson;
use crate::paths;
use crate::recall::blame::{self, Certainty, Report, Request};

#[derive(clap::Args)]
pub struct Args {
    /// FILE, FILE:LINE, or a commit as git names it
    target: String,
    /// A project's name, folder or remote, in place of the one here
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// How many turns; 0 is no limit
    #[arg(long, short = 'n', value_name = "N", default_value_t = 10)]
    limit: usize,
    /// JSON Lines, surest first
    #[arg(long)]
    json: bool,
}

/// The field names are a public interface.
#[derive(Serialize)]
struct BlamedJson<'a> {
    #[serde(flatten)]
    entry: EntryJson<'a>,
    certainty: Certainty,
    reason: &'a str,
    commit: Option<&'a str>,
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let filters = Filters {
        project: args.project.iter().cloned().collect(),
        ..Filters::default()
    };
    let projects = filters.resolve(&app.store, None)?.strictly()?.projects;
    let folder = paths::working_dir();
    let request = Request {
        target: &args.target,
        folder: folder.as_deref(),
        project: projects.first().copied(),
        limit: match args.limit {
            0 => usize::MAX,
            limit => limit,
        },
    };
    let report = blame::blame(&app.store, &request)?;
    for remark in &report.remarks {
        notice(remark);
    }
    if !args.json {
        return print(&report, out);
    }
    for turn in &report.turns {
        out.json(&BlamedJson {
            entry: EntryJson::of(&turn.entry),
            certainty: turn.certainty,
            reason: turn.reason,
            commit: report.commit.as_ref().map(|commit| commit.hash.as_str()),
        })?;
    }
    Ok(())
}

fn print(report: &Report, out: &mut Out) -> Result<()> {
    if let Some(commit) = &report.commit {
        out.say(format!("{commit}\n"))?;
    }
    if report.turns.is_empty() {
        notice("No stored turn is behind it. `afterword import` adds earlier sessions.");
    }
    for (index, turn) in report.turns.iter().enumerate() {
        out.separate(index)?;
        writeln!(out, "{}", out.style.heading(&turn.entry))?;
        writeln!(out, "  {}", out.style.bold(&turn.grounds()))?;
        for line in turn.story() {
            out.say(format!("  {line}"))?;
        }
    }
    Ok(())
}
