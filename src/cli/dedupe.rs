use anyhow::Result;

use super::output::{Out, notice};
use crate::app::App;
use crate::curate::dedupe::{self, Report};
use crate::domain::Id;
use crate::text::{self, count};

#[derive(clap::Args)]
pub struct Args {
    /// Only say what would be done
    #[arg(long)]
    dry_run: bool,
    /// Split a merge, by the id of either side. The two are not merged again
    #[arg(long, value_name = "ID", value_parser = super::parse_id)]
    undo: Option<Id>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let quote = |id: &Id| {
        Ok::<_, anyhow::Error>(format!(
            "#{id} {}",
            app.store
                .stored(*id)?
                .map_or_else(String::new, |entry| text::excerpt(&entry.content.text, 90))
        ))
    };
    if let Some(id) = args.undo {
        let split = dedupe::undo(&app.store, id, args.dry_run)?;
        if args.json {
            return out.json(&serde_json::json!({"split": split}));
        }
        return split.iter().try_for_each(|id| {
            out.say(format!(
                "{} {}",
                if args.dry_run {
                    "Would split off"
                } else {
                    "Split off"
                },
                quote(id)?
            ))
        });
    }
    let report = dedupe::whole_store(&app.store, &app.config, args.dry_run)?;
    if report.waiting > 0 {
        notice(format!(
            "{} not embedded yet and so not compared; run `afterword work`.",
            count(report.waiting, "memory")
        ));
    }
    if args.json {
        return out.json(&report);
    }
    for (pairs, relation) in [
        (&report.merged, "merges into"),
        (&report.conflicts, "may replace"),
    ] {
        pairs.iter().try_for_each(|(newer, older)| {
            out.say(format!("{}\n  {relation} {}", quote(newer)?, quote(older)?))
        })?;
    }
    out.say(format!(
        "Compared {}: {}.",
        count(report.compared, "memory"),
        outcome(&report, args.dry_run)
    ))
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
