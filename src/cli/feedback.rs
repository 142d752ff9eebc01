//! `feedback`, `pin` and `unpin`.

use anyhow::Result;

use super::output::Out;
use crate::app::App;
use crate::curate::feedback;
use crate::domain::EntryId;
use crate::edge::json::EntryJson;
use crate::edge::wording;

#[derive(clap::Args)]
pub struct Vote {
    #[arg(value_name = "ID", required = true, value_parser = super::parse_id)]
    ids: Vec<EntryId>,
    /// A memory with more votes down than up is no longer recalled
    #[arg(value_parser = ["up", "down"], ignore_case = true)]
    vote: String,
    /// Print the entries as JSON Lines
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Pin {
    #[arg(value_name = "ID", required = true, value_parser = super::parse_id)]
    ids: Vec<EntryId>,
}

pub fn vote(app: &App, args: &Vote, out: &mut Out) -> Result<()> {
    let helpful = args.vote.eq_ignore_ascii_case("up");
    for entry in feedback::vote_on_all(&app.store, &args.ids, helpful)? {
        if args.json {
            out.json(&EntryJson::of(&entry))?;
            continue;
        }
        out.say(wording::vote_outcome(&entry))?;
    }
    Ok(())
}

pub fn pin(app: &App, args: &Pin, pinned: bool, out: &mut Out) -> Result<()> {
    let verb = if pinned { "Pinned" } else { "Unpinned" };
    for id in &args.ids {
        let entry = feedback::pin(&app.store, *id, pinned)?;
        out.say(format!("{verb} #{}", entry.id))?;
    }
    Ok(())
}
