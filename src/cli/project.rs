use anyhow::Result;
use clap::ArgGroup;
use serde_json::json;

use super::output::Out;
use super::{example, examples};
use crate::app::App;
use crate::curate::projects::{self, Move, Selection};
use crate::domain::time::{self, Edge, Millis};
use crate::recall::lookup;
use crate::text::count;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the projects, with their remotes and folders
    #[command(after_help = example("afterword project list --json"))]
    List {
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Give a project another name
    #[command(after_help = example("afterword project rename workspace billing"))]
    Rename {
        /// A name, folder or remote
        project: String,
        name: String,
        #[command(flatten)]
        options: Options,
    },
    /// Move all of one project into another, with the sessions that it will have
    #[command(after_help = example("afterword project merge teashop storefront --dry-run"))]
    Merge {
        /// A name, folder or remote
        from: String,
        /// A name, folder or remote
        into: String,
        #[command(flatten)]
        options: Options,
    },
    /// Move some of a project's sessions into another
    #[command(after_help = examples(&[
        "afterword project split workspace blog --since 2026-03-01",
        "afterword project split code ~/code/billing --session 60cacdf6",
    ]))]
    Split(Split),
}

#[derive(clap::Args)]
pub struct Options {
    /// Say what would change
    #[arg(long)]
    dry_run: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
#[command(group(ArgGroup::new("selection").required(true).multiple(true)))]
pub struct Split {
    /// A name, folder or remote
    project: String,
    /// A new or existing project's name. A folder or remote takes its later sessions along
    new: String,
    /// This session; the start of its id will do
    #[arg(long, value_name = "ID", group = "selection")]
    session: Vec<String>,
    /// Sessions that began at or after this time
    #[arg(long, value_name = "TIME", group = "selection")]
    #[arg(value_parser = |text: &str| time::parse_bound(text, Edge::Start))]
    since: Option<Millis>,
    /// Sessions that began up to this time
    #[arg(long, value_name = "TIME", group = "selection")]
    #[arg(value_parser = |text: &str| time::parse_bound(text, Edge::End))]
    until: Option<Millis>,
    #[command(flatten)]
    options: Options,
}

pub fn run(app: &App, action: &Action, out: &mut Out) -> Result<()> {
    match action {
        Action::List { json } => list(app, *json, out),
        Action::Rename {
            project,
            name,
            options,
        } => rename(app, project, name, options, out),
        Action::Merge {
            from,
            into,
            options,
        } => {
            let from = lookup::one_project(&app.store, from)?;
            let into = lookup::one_project(&app.store, into)?;
            let moved = projects::merge(app, &from, &into, options.dry_run)?;
            report(&moved, options, out)
        }
        Action::Split(args) => split(app, args, out),
    }
}

fn list(app: &App, json: bool, out: &mut Out) -> Result<()> {
    let projects = app.store.projects()?;
    if projects.is_empty() && !json {
        return out.say("Nothing is stored yet.");
    }
    for row in projects {
        let size = app.store.project_size(row.id)?;
        let remotes = app.store.remotes_of(row.id)?;
        let project = row.project;
        if json {
            out.json(&json!({
                "name": project.name,
                "root": project.root,
                "remote": project.remote,
                "remotes": remotes,
                "sessions": size.sessions,
                "messages": size.messages,
                "memories": size.memories,
                "last_at": size.last_at.map(time::iso),
            }))?;
            continue;
        }
        let mut facts = vec![
            count(size.sessions, "session"),
            count(size.memories, "memory"),
        ];
        facts.extend(size.last_at.map(|at| format!("last on {}", time::date(at))));
        out.say(format!("{}: {}", project.name, facts.join(", ")))?;
        for place in remotes.iter().chain(&project.root) {
            out.say(format!("  {place}"))?;
        }
    }
    Ok(())
}

fn rename(app: &App, project: &str, name: &str, options: &Options, out: &mut Out) -> Result<()> {
    let row = lookup::one_project(&app.store, project)?;
    let name = projects::rename(&app.store, &row, name, options.dry_run)?;
    let old = row.project.name;
    if options.json {
        return out.json(&json!({"from": old, "name": name, "dry_run": options.dry_run}));
    }
    let verb = if options.dry_run {
        "Would rename"
    } else {
        "Renamed"
    };
    out.say(format!("{verb} {old} to {name}."))
}

fn split(app: &App, args: &Split, out: &mut Out) -> Result<()> {
    let from = lookup::one_project(&app.store, &args.project)?;
    let mut selection = Selection {
        sessions: Vec::new(),
        began: args.since.unwrap_or(Millis::MIN)..=args.until.unwrap_or(Millis::MAX),
    };
    for id in &args.session {
        let session = lookup::one_session(&app.store, id)?;
        selection.sessions.push(session);
    }
    let moved = projects::split(app, &from, &args.new, &selection, args.options.dry_run)?;
    if args.options.dry_run && !args.options.json {
        for session in &moved.sessions {
            let (began, _) = app.store.session_span(session)?;
            out.say(format!("{} {session}", time::iso(began)))?;
        }
    }
    report(&moved, &args.options, out)
}

fn report(moved: &Move, options: &Options, out: &mut Out) -> Result<()> {
    if options.json {
        return out.json(&json!({
            "from": moved.from,
            "into": moved.into,
            "sessions": moved.sessions,
            "entries": moved.entries,
            "forgotten": moved.forgotten,
            "remote": moved.remote,
            "dry_run": options.dry_run,
        }));
    }
    let (moves, erases, go) = if options.dry_run {
        ("Would move", "Would erase", "would go")
    } else {
        ("Moved", "Erased", "go")
    };
    out.say(format!(
        "{moves} {} and {} from {} to {}.",
        count(moved.sessions.len(), "session"),
        count(moved.entries, "entry"),
        moved.from,
        moved.into
    ))?;
    if let Some(remote) = &moved.remote {
        out.say(format!("Later sessions in {remote} {go} there too."))?;
    }
    if moved.forgotten > 0 {
        let memories = count(moved.forgotten, "memory");
        out.say(format!(
            "{erases} {memories} that one of the two had forgotten."
        ))?;
    }
    Ok(())
}
