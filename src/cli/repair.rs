use anyhow::{Context, Result};
use serde::Serialize;

use super::output::{Out, notice};
use crate::app::App;
use crate::capture::{self, Tally, spool, upgrade};
use crate::config::Config;
use crate::edge::wording;
use crate::log::Log;
use crate::paths::Paths;
use crate::store::{self, Repair};
use crate::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// One JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Report {
    repaired: bool,
    #[serde(flatten)]
    repair: Repair,
    /// What transcripts and rules gave back.
    recaptured: Tally,
}

pub fn run(args: &Args, out: &mut Out) -> Result<()> {
    let paths = Paths::find()?;
    // It is needed only afterwards, when it would be too late to refuse.
    Config::load(&paths.config)?;
    let mut report = Report::default();
    if let Some(repair) = store::repair(&paths.database)? {
        // The next session need not hear of damage that is mended.
        Log::new(&paths).take_unreported();
        let recaptured = catch_up(&super::writing()?, &repair)
            .context("the store is repaired, but has not caught up; run `afterword import`")?;
        report = Report {
            repaired: true,
            repair,
            recaptured,
        };
    }
    if args.json {
        out.json(&report)
    } else if report.repaired {
        print(&report, out)
    } else {
        out.say("The store is not damaged, so nothing was changed.")
    }
}

fn catch_up(app: &App, repair: &Repair) -> Result<Tally> {
    app.store.renew_reserve()?;
    if repair.has_upgraded {
        upgrade::check_findings(app)?;
    }
    spool::drain(app, None)?;
    let mut tally = Tally::default();
    let may_lack_rows = !repair.damaged_tables.is_empty() || !repair.lost.is_empty();
    if may_lack_rows && !repair.barriers_lost {
        tally = capture::recover(app)?;
    }
    super::start_worker(app);
    Ok(tally)
}

fn print(report: &Report, out: &mut Out) -> Result<()> {
    let repair = &report.repair;
    let salvaged = |table, noun| count(repair.salvaged.get(table).unwrap_or(&0), noun);
    out.say(format!(
        "Salvaged:   {}, {} and {}",
        salvaged("entries", "entry"),
        salvaged("sessions", "session"),
        salvaged("tombstones", "tombstone"),
    ))?;
    if repair.restored > 0 {
        let rows = count(repair.restored, "row");
        out.say(format!("Restored:   {rows} from the reserve"))?;
    }
    out.say(format!("Lost:       {}", losses(repair)))?;
    let recaptured = wording::new_entries(&report.recaptured);
    out.say(format!("Recaptured: {recaptured}"))?;
    if repair.barriers_lost {
        out.say(
            "Some record of what was forgotten, or typed in mode off, may be lost, so no \
             transcript was read again. Importing old transcripts or exports may bring such text \
             back.",
        )?;
    } else if !repair.damaged_tables.is_empty() {
        out.say("`afterword import` takes what else the transcripts still have.")?;
    }
    if let Some(file) = &repair.damaged_file {
        out.say(format!(
            "The damaged file is now {}. `forget` does not reach it, so delete it once you miss \
             nothing.",
            file.display()
        ))?;
    }
    Ok(())
}

fn losses(repair: &Repair) -> String {
    let mut parts = Vec::new();
    for (table, rows) in &repair.lost {
        parts.push(format!("{} of {table}", count(rows, "row")));
    }
    let mut uncertain: Vec<&str> = repair.damaged_tables.iter().map(String::as_str).collect();
    uncertain.retain(|table| !repair.lost.contains_key(*table));
    if !uncertain.is_empty() {
        parts.push(format!("perhaps rows of {}", uncertain.join(", ")));
    }
    if parts.is_empty() {
        return "nothing".into();
    }
    parts.join("; ")
}

pub fn warn_of_damaged_files(app: &App) {
    for file in store::damaged_files(&app.paths.database) {
        notice(format!(
            "warning: `repair` kept {}, which may still hold the text; delete it",
            file.display()
        ));
    }
}
