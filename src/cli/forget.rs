use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail, ensure};

use super::output::{Out, notice};
use crate::app::App;
use crate::curate::forget::{self, Target};
use crate::domain::Id;
use crate::recall::scope;
use crate::text::{self, count};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "ID", required_unless_present_any = ["session", "project"], value_parser = super::parse_id)]
    ids: Vec<Id>,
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
    let store = &app.store;
    let mut targets = Vec::new();
    for id in &args.ids {
        let entry = crate::curate::existing(store, *id)?;
        targets.push((
            Target::Entry(*id),
            format!(
                "#{id} {}: {}",
                entry.label(),
                text::excerpt(&entry.text, 70)
            ),
        ));
    }
    for id in &args.session {
        let session = scope::one_session(store, id)?;
        targets.push((
            Target::Session(session.clone()),
            format!("all of session {session}"),
        ));
    }
    for name in &args.project {
        match scope::projects_called(store, name)?.as_slice() {
            [only] => targets.push((
                Target::Project(only.id),
                format!("all of project {}", only.project.name),
            )),
            [] => bail!("{}", scope::no_such_project(store, name)?),
            several => {
                let names: Vec<&str> = several
                    .iter()
                    .filter_map(|row| {
                        row.project
                            .root
                            .as_deref()
                            .or(row.project.remote.as_deref())
                    })
                    .collect();
                bail!(
                    "several projects are called {name:?}; name one of: {}",
                    names.join(", ")
                );
            }
        }
    }
    if !args.yes && io::stdin().is_terminal() {
        targets
            .iter()
            .for_each(|(_, description)| notice(description));
        write!(io::stderr(), "Erase this for good? [y/N] ")?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        ensure!(
            matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"),
            "nothing was erased"
        );
    }

    let (erased, is_scrubbed) = forget::forget(
        app,
        &targets
            .into_iter()
            .map(|(target, _)| target)
            .collect::<Vec<_>>(),
    )?;
    super::start_worker(app);
    let cut = if erased.cut > 0 {
        format!(", and cut the text out of {} more", erased.cut)
    } else {
        String::new()
    };
    out.say(format!(
        "Erased {}{cut}. Claude Code's own transcripts and earlier exports are untouched.",
        count(erased.erased, "entry")
    ))?;
    if !is_scrubbed {
        notice(
            "warning: another process is reading the store, so the text stays in its write-ahead log until that process ends",
        );
    }
    Ok(())
}
