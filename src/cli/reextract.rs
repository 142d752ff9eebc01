use anyhow::Result;

use super::output::{Out, Progress};
use crate::app::App;
use crate::capture;
use crate::edge::wording;
use crate::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// Only say what would change
    #[arg(long)]
    dry_run: bool,
    /// Print the counts as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let mut progress = Progress::new("Turns");
    let tally = capture::reextract(&app.store, &app.config, args.dry_run, move |done, total| {
        progress.show(done, total, |turns| turns.to_string())
    })?;
    if !args.dry_run {
        super::start_worker(app);
    }
    if args.json {
        return out.json(&tally);
    }
    let (added, removed) = if args.dry_run {
        ("Would add", "remove")
    } else {
        ("Added", "removed")
    };
    out.say(format!(
        "{added} {} and {removed} {}.",
        wording::new_entries(&tally),
        count(tally.removed, "memory")
    ))
}
