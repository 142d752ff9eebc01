use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};

use super::output::notice;
use crate::app::App;
use crate::browse::{self, Browser, Choices, Errand};
use crate::domain::SessionId;
use crate::edge::filters::Filters;
use crate::paths;
use crate::recall::resume;

#[derive(clap::Args)]
pub struct Args {
    /// What to search for at first
    query: Vec<String>,
    /// Review the memories that you have not yet kept, edited, pinned or voted on
    #[arg(long)]
    new: bool,
    #[command(flatten)]
    filters: Filters,
}

pub fn run(app: App, args: &Args) -> Result<()> {
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "`browse` needs a terminal; in a script or a pipe, use `afterword search --json`"
    );
    let Some(session) = browse(&app, args)? else {
        return Ok(());
    };
    let plan = resume::plan(&app.store, &session)?;
    super::resume::hand_over(app, plan.command()?)
}

/// Returns the session to resume, if that is how it ended.
fn browse(app: &App, args: &Args) -> Result<Option<SessionId>> {
    let here = app.project_in(paths::working_dir().as_deref())?;
    let filter = args.filters.resolve(&app.store, here)?.strictly()?;
    let choices = Choices::new(filter, app.store.projects()?);
    let mut browser = Browser::new(app, args.query.join(" "), choices, args.new);
    let session = loop {
        match browse::run(&mut browser)? {
            Errand::Quit => break None,
            Errand::Resume(session) => break Some(session),
            Errand::Edit { id, text } => {
                let saved = super::edit::in_editor(&text);
                let written = saved.as_deref().unwrap_or_default().to_string();
                browser
                    .finish_edit(id, saved)
                    .inspect_err(|_| notice(format!("You wrote:\n{written}\n")))?;
            }
        }
    };
    if browser.has_written {
        super::start_worker(app);
    }
    Ok(session)
}
