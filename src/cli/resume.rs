use anyhow::{Context, Result};
use serde_json::json;

use super::output::{Out, notice};
use super::show::Target;
use crate::app::App;
use crate::domain::SessionId;
use crate::platform;
use crate::recall::{lookup, resume};
use crate::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// A session's id or its start, or the id of an entry from it
    #[arg(value_name = "SESSION|ID")]
    target: Target,
    /// Only print the command
    #[arg(long)]
    print: bool,
    /// Only print its arguments and folder, as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(app: App, args: &Args, out: &mut Out) -> Result<()> {
    let session = session_of(&app.store, &args.target)?;
    let plan = resume::plan(&app.store, &session)?;
    if args.print || args.json {
        if let Err(error) = plan.command() {
            notice(format!("warning: {error}"));
        }
        if args.json {
            let (resume, folder) = (&plan.arguments, &plan.folder);
            return out.json(&json!({"session_id": session, "resume": resume, "folder": folder}));
        }
        return out.say(plan.shell_line()?);
    }
    // The store is closed first, since no destructor runs after the hand-over.
    drop(app);
    let mut command = plan.command()?;
    Err(platform::hand_over(&mut command)).with_context(|| {
        let program = command.get_program().display();
        format!("cannot start `{program}`, which must be on PATH; --print shows the command")
    })
}

fn session_of(store: &Store, target: &Target) -> Result<SessionId> {
    match target {
        Target::Session(id) => lookup::one_session(store, id),
        Target::Entry(id) => {
            let session = store.existing_entry(*id)?.place.session;
            session.with_context(|| {
                format!("#{id} is not from a session; `afterword sessions` lists them")
            })
        }
    }
}
