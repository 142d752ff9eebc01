use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::output::{Out, notice};
use crate::app::App;
use crate::domain::ProjectId;
use crate::edge::wording;
use crate::project::Project;
use crate::recall::lookup;
use crate::share::sync::{self, Address, Attendance, Preview, Report, Syncer};
use crate::store::Remote;
use crate::text::count;
use crate::worker::Lock;
use crate::{capture, paths};

/// For each of git's commands, in a script.
const TIME_LIMIT: Duration = Duration::from_secs(600);
const MAX_PROBLEMS_LISTED: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// A git repository's URL or folder. It is remembered; with none, all are synced
    remote: Option<String>,
    /// Share only one project's written memories and commits
    #[arg(long)]
    team: bool,
    /// The project to share, if it is not this folder's
    #[arg(long, value_name = "NAME", requires = "team")]
    project: Option<String>,
    /// Stop syncing with REMOTE, and delete the local clone of it
    #[arg(long, requires = "remote")]
    remove: bool,
    /// Do not ask before a first sync, or before another machine's `forget` erases much
    #[arg(long, short)]
    yes: bool,
    /// Print one JSON object for each repository
    #[arg(long)]
    json: bool,
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let given = args.remote.as_deref().map(Address::parse).transpose()?;
    let _lock = Lock::Sync.take(&app.paths, || notice("Waiting for another sync to finish."))?;
    let syncer = Syncer {
        app,
        attendance: if io::stdin().is_terminal() {
            Attendance::Person
        } else {
            Attendance::Nobody(TIME_LIMIT)
        },
        permit: &|url, loss| super::import::permit(url, loss, args.yes),
    };
    let outcome = match &given {
        Some(address) if args.remove => return remove(&syncer, args, address, out),
        Some(address) => sync_given(&syncer, args, address, out),
        None => sync_remembered(&syncer, args, out),
    };
    super::start_worker(app);
    outcome
}

fn sync_given(syncer: &Syncer, args: &Args, address: &Address, out: &mut Out) -> Result<()> {
    let app = syncer.app;
    capture::begin_explicitly(app)?;
    let known = app.store.projects()?;
    let project = if args.team {
        Some(project(app, args.project.as_deref())?)
    } else {
        None
    };
    let earlier = sync::remote_of(app, project)?;
    let connected = syncer.connect(address, project, |team| {
        match team {
            Some(preview) => describe_team(&address.url, preview),
            None => describe_personal(app, &address.url)?,
        }
        if let Some(earlier) = earlier {
            notice(format!("It takes the place of {}.", earlier.url));
        }
        consent(args.yes)
    });
    // A sync that was refused leaves no project behind.
    if connected.is_err()
        && let Some(added) = project.filter(|id| known.iter().all(|row| row.id != *id))
    {
        app.store.write(|tx| tx.remove_project_if_empty(added))?;
    }
    let remote = connected?;
    if address.with_secrets().is_some() {
        notice(
            "warning: the address is remembered without its password; for later syncs, give \
             that to a git credential helper",
        );
    }
    print(&syncer.sync(&remote, address)?, args, out)
}

/// One that fails keeps none of the others from being synced.
fn sync_remembered(syncer: &Syncer, args: &Args, out: &mut Out) -> Result<()> {
    let remotes = chosen(syncer.app, args)?;
    let option = if args.team { " --team" } else { "" };
    ensure!(
        !remotes.is_empty(),
        "there is no repository to sync with yet; run `afterword sync{option} REMOTE`"
    );
    let mut failure = None;
    for remote in &remotes {
        match syncer.sync(remote, &Address::remembered(&remote.url)) {
            Ok(report) => print(&report, args, out)?,
            Err(error) => {
                if let Some(earlier) = failure.replace(error) {
                    notice(format!("afterword: {earlier:#}"));
                }
            }
        }
    }
    failure.map_or(Ok(()), Err)
}

fn chosen(app: &App, args: &Args) -> Result<Vec<Remote>> {
    if let Some(name) = &args.project {
        let project = lookup::one_project(&app.store, name)?.id;
        return Ok(Vec::from_iter(sync::remote_of(app, Some(project))?));
    }
    let mut remotes = app.store.remotes()?;
    remotes.retain(|remote| !args.team || remote.team.is_some());
    Ok(remotes)
}

fn remove(syncer: &Syncer, args: &Args, address: &Address, out: &mut Out) -> Result<()> {
    let url = &address.url;
    let mut remotes = chosen(syncer.app, args)?;
    remotes.retain(|remote| remote.url == *url);
    ensure!(
        !remotes.is_empty(),
        "{url} is not synced with; `afterword doctor` lists what is"
    );
    for remote in &remotes {
        syncer.disconnect(remote)?;
    }
    if args.json {
        return out.json(&serde_json::json!({"remote": url, "removed": true}));
    }
    out.say(format!(
        "Stopped syncing with {url}. What was sent stays there, and what came from it stays here."
    ))
}

/// A new member's store may not know the project yet.
fn project(app: &App, name: Option<&str>) -> Result<ProjectId> {
    let folder = paths::working_dir().context("this folder is gone; name a --project")?;
    let here = Project::of(&folder);
    let known = match name {
        Some(name) if ![".", &here.name].contains(&name) => {
            return Ok(lookup::one_project(&app.store, name)?.id);
        }
        _ => app.store.project_around(&here)?,
    };
    if let Some(id) = known {
        return Ok(id);
    }
    if let Some(name) = name
        && !lookup::projects(&app.store, name)?.is_empty()
    {
        return Ok(lookup::one_project(&app.store, name)?.id);
    }
    capture::note::ensure_not_excluded(&folder, &here, &app.config)?;
    app.store.write(|tx| tx.ensure_project(&here))
}

fn describe_personal(app: &App, url: &str) -> Result<()> {
    let (mut sessions, mut messages, mut memories) = (0, 0, 0);
    let mut projects = app.store.projects()?;
    projects.retain(|row| !capture::is_project_excluded(&row.project, &app.config));
    for id in projects.iter().map(|row| row.id).chain([ProjectId::GLOBAL]) {
        let size = app.store.project_size(id)?;
        sessions += size.sessions;
        messages += size.messages;
        memories += size.memories;
    }
    notice(format!(
        "This sends the whole store to {url}, unencrypted, and all that is added later: the \
         dialogue, tool calls, paths and memories of every project.\n\
         Now that is {}, {} and {} in {}.",
        count(sessions, "session"),
        count(messages, "message"),
        count(memories, "memory"),
        count(projects.len(), "project")
    ));
    Ok(())
}

fn describe_team(url: &str, preview: &Preview) {
    let Preview {
        project, author, ..
    } = preview;
    notice(format!(
        "This sends the written memories and commits of {project} to {url}, unencrypted and under \
         the name \"{author}\", and those that are added later. Now that is {}.\n\
         It sends no dialogue, summaries, preferences, memory files or home paths.",
        wording::new_entries(&preview.tally)
    ));
    if !preview.others.is_empty() {
        notice(format!(
            "The repository has {}, but not this project. It is added as {}, and takes in nothing \
             of the others.",
            preview.others.join(", "),
            preview.team.folder
        ));
    }
}

fn consent(yes: bool) -> Result<()> {
    notice("Whoever can read the repository can read this. Forgotten text stays in git's history.");
    if yes {
        return Ok(());
    }
    if !io::stdin().is_terminal() {
        bail!("nothing was sent; run it again with --yes to agree");
    }
    super::forget::confirm("Send it?", "nothing was sent")
}

fn print(report: &Report, args: &Args, out: &mut Out) -> Result<()> {
    for problem in report.problems.iter().take(MAX_PROBLEMS_LISTED) {
        notice(format!("warning: skipped {problem}"));
    }
    if report.problems.len() > MAX_PROBLEMS_LISTED {
        let more = report.problems.len() - MAX_PROBLEMS_LISTED;
        notice(format!("warning: skipped {more} more"));
    }
    if args.json {
        return out.json(report);
    }
    match &report.project {
        Some(project) => out.say(format!("Synced {project} with {}.", report.remote))?,
        None => out.say(format!("Synced with {}.", report.remote))?,
    }
    let sent = wording::counts(&[(report.files_sent, "file", "")]);
    out.say(format!("Sent:    {sent}"))?;
    out.say(format!("New:     {}", wording::new_entries(&report.tally)))?;
    if report.forgotten > 0 {
        let why = match report.project {
            Some(_) => "withdrawn by teammates",
            None => "forgotten on another machine",
        };
        out.say(format!(
            "Erased:  {} {why}",
            count(report.forgotten, "entry")
        ))?;
    }
    Ok(())
}
