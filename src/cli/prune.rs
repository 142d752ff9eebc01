use anyhow::Result;

use super::output::Out;
use crate::app::App;
use crate::curate::prune;
use crate::text::{self, count};

#[derive(clap::Args)]
pub struct Args {
    /// List what would be removed
    #[arg(long)]
    dry_run: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let pruned = prune::prune(&app.store, &app.config, true, args.dry_run)?;
    if args.json {
        return out.json(&pruned);
    }
    for entry in pruned.memories.iter().filter(|_| args.dry_run) {
        out.say(format!(
            "#{} {}: {}",
            entry.id,
            entry.label(),
            text::excerpt(&entry.text, 80)
        ))?;
    }
    let verb = if args.dry_run {
        "Would remove"
    } else {
        "Removed"
    };
    out.say(format!(
        "{verb} {} and {}.",
        count(pruned.memories.len(), "memory"),
        count(pruned.messages, "message")
    ))
}
