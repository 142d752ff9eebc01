use std::io::{self, IsTerminal, Write};

use anyhow::{Result, ensure};

use super::output::{Out, notice};
use crate::app::App;
use crate::curate::forget::{self, Target};
use crate::domain::EntryId;
use crate::recall::lookup;
use crate::store::Store;
use crate::text::{self, count};

#[derive(clap::Args)]
pub struct Args {
    #[arg(
        value_name = "ID",
        required_unless_present_any = ["session", "project"],
        value_parser = super::parse_id
    )]
    ids: Vec<EntryId>,
    /// All that was said and learned in a session
    #[arg(long, value_name = "ID")]
    session: Vec<String>,
    /// All of a project, by name, folder or remote
    #[arg(long, value_name = "NAME")]
    project: Vec<String>,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let (targets, descriptions): (Vec<_>, Vec<_>) = targets(&app.store, args)?.into_iter().unzip();
    if !args.yes && io::stdin().is_terminal() {
        confirm(&descriptions)?;
    }
    let (erased, is_scrubbed) = forget::forget(app, &targets)?;
    super::start_worker(app);
    let cut = match erased.cut {
        0 => String::new(),
        cut => format!(", and cut the text out of {cut} more"),
    };
    out.say(format!(
        "Erased {}{cut}. Claude Code's own transcripts and earlier exports are untouched.",
        count(erased.erased, "entry")
    ))?;
    super::repair::warn_of_damaged_files(app);
    if !is_scrubbed {
        notice(
            "warning: another process is reading the store, so the text stays in its \
             write-ahead log until that process ends",
        );
    }
    Ok(())
}

/// Each with the words in which the person is asked about it.
fn targets(store: &Store, args: &Args) -> Result<Vec<(Target, String)>> {
    let mut targets = Vec::new();
    for id in &args.ids {
        let entry = store.existing_entry(*id)?;
        let start = text::excerpt(&entry.content.text, 70);
        targets.push((
            Target::Entry(*id),
            format!("#{id} {}: {start}", entry.label()),
        ));
    }
    for id in &args.session {
        let session = lookup::one_session(store, id)?;
        let description = format!("all of session {session}");
        targets.push((Target::Session(session), description));
    }
    for name in &args.project {
        let row = lookup::one_project(store, name)?;
        let description = format!("all of project {}", row.project.name);
        targets.push((Target::Project(row.id), description));
    }
    Ok(targets)
}

fn confirm(descriptions: &[String]) -> Result<()> {
    for description in descriptions {
        notice(description);
    }
    write!(io::stderr(), "Erase this for good? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    let is_yes = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
    ensure!(is_yes, "nothing was erased");
    Ok(())
}
