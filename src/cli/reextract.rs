use anyhow::Result;
use serde::Serialize;

use super::output::{Out, Progress, notice};
use crate::app::App;
use crate::capture::{self, Tally, spool};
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

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    tally: Tally,
    redacted: u64,
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    if !args.dry_run {
        // A capture that is still waiting may hold a secret too.
        spool::drain(app, None)?;
        app.log().redact();
    }
    let redacted = capture::redact_stored(&app.store, args.dry_run)?;
    let mut progress = Progress::new("Turns");
    let tally = capture::reextract(&app.store, &app.config, args.dry_run, move |done, total| {
        progress.show(done, total, |turns| turns.to_string())
    })?;
    if !args.dry_run {
        // Also if nothing was redacted now, since an earlier run may have been interrupted.
        if !app.store.scrub()? && redacted > 0 {
            notice(
                "warning: another process is reading the store, so its write-ahead log still \
                 holds the secrets; run `afterword reextract` again later",
            );
        }
        super::start_worker(app);
    }
    if args.json {
        return out.json(&Report { tally, redacted });
    }
    if redacted > 0 {
        let masked = if args.dry_run { "Would mask" } else { "Masked" };
        out.say(format!(
            "{masked} secrets in {}.",
            count(redacted, "stored text")
        ))?;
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
