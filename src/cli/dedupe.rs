use anyhow::Result;

use super::output::{Out, notice};
use crate::app::App;
use crate::curate::dedupe::{self, Report};
use crate::domain::EntryId;
use crate::text::{self, count};

#[derive(clap::Args)]
pub struct Args {
    /// Only say what would be done
    #[arg(long)]
    dry_run: bool,
    /// Split a merge, by the id of either side. The two are not merged again
    #[arg(long, value_name = "ID", value_parser = super::parse_id)]
    undo: Option<EntryId>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    if let Some(id) = args.undo {
        return undo(app, id, args, out);
    }
    let report = dedupe::whole_store(app, args.dry_run)?;
    if report.waiting > 0 {
        let waiting = count(report.waiting, "memory");
        notice(format!(
            "{waiting} not embedded yet and so not compared; run `afterword work`."
        ));
    }
    if args.json {
        return out.json(&report);
    }
    print_pairs(app, &report.merged, "merges into", out)?;
    print_pairs(app, &report.conflicts, "may replace", out)?;
    let compared = count(report.compared, "memory");
    out.say(format!(
        "Compared {compared}: {}.",
        outcome(&report, args.dry_run)
    ))
}

fn undo(app: &App, id: EntryId, args: &Args, out: &mut Out) -> Result<()> {
    let split = dedupe::undo(app, id, args.dry_run)?;
    if args.json {
        return out.json(&serde_json::json!({"split": split}));
    }
    let verb = if args.dry_run {
        "Would split off"
    } else {
        "Split off"
    };
    for id in split {
        out.say(format!("{verb} {}", quote(app, id)?))?;
    }
    Ok(())
}

fn print_pairs(
    app: &App,
    pairs: &[(EntryId, EntryId)],
    relation: &str,
    out: &mut Out,
) -> Result<()> {
    for (newer, older) in pairs {
        out.say(format!(
            "{}\n  {relation} {}",
            quote(app, *newer)?,
            quote(app, *older)?
        ))?;
    }
    Ok(())
}

fn quote(app: &App, id: EntryId) -> Result<String> {
    let start = match app.store.stored(id)? {
        Some(entry) => text::excerpt(&entry.content.text, 90),
        None => String::new(),
    };
    Ok(format!("#{id} {start}"))
}

pub fn outcome(report: &Report, dry_run: bool) -> String {
    let (merged, linked) = if dry_run {
        ("would merge", "link")
    } else {
        ("merged", "linked")
    };
    format!(
        "{merged} {} and {linked} {}, {} in conflict",
        report.merged.len(),
        count(report.linked, "pair"),
        report.conflicts.len()
    )
}
