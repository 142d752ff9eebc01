use anyhow::Result;
use serde::Serialize;

use super::output::Out;
use crate::app::App;
use crate::curate::prune;
use crate::edge::json::EntryJson;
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

#[derive(Serialize)]
struct PrunedJson<'a> {
    memories: Vec<EntryJson<'a>>,
    messages: usize,
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let pruned = prune::prune(app, true, args.dry_run)?;
    if args.json {
        return out.json(&PrunedJson {
            memories: pruned.memories.iter().map(EntryJson::of).collect(),
            messages: pruned.messages,
        });
    }
    if args.dry_run {
        for entry in &pruned.memories {
            let start = text::excerpt(&entry.content.text, 80);
            out.say(format!("#{} {}: {start}", entry.id, entry.label()))?;
        }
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
