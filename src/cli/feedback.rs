//! `feedback`, `pin` and `unpin`.

use anyhow::Result;

use super::output::Out;
use crate::app::App;
use crate::curate::feedback;
use crate::domain::Id;

#[derive(clap::Args)]
pub struct Vote {
    #[arg(value_parser = super::parse_id)]
    id: Id,
    /// A memory with more votes down than up is no longer injected
    #[arg(value_parser = ["up", "down"], ignore_case = true)]
    vote: String,
}

#[derive(clap::Args)]
pub struct Pin {
    #[arg(value_name = "ID", required = true, value_parser = super::parse_id)]
    ids: Vec<Id>,
}

pub fn vote(app: &App, args: &Vote, out: &mut Out) -> Result<()> {
    let entry = feedback::vote(&app.store, args.id, args.vote.eq_ignore_ascii_case("up"))?;
    let effect = if entry.votes < 0 {
        ", and it is no longer injected"
    } else {
        ""
    };
    out.say(format!(
        "The quality of #{} is now {:.2}{effect}",
        entry.id,
        entry.quality.unwrap_or(0.5)
    ))
}

pub fn pin(app: &App, args: &Pin, pinned: bool, out: &mut Out) -> Result<()> {
    let pin = |id: &Id| {
        out.say(format!(
            "{} #{}",
            if pinned { "Pinned" } else { "Unpinned" },
            feedback::pin(&app.store, *id, pinned)?.id
        ))
    };
    args.ids.iter().try_for_each(pin)
}
