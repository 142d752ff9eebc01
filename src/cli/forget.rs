use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};

use anyhow::{Result, ensure};

use super::output::{Out, notice};
use crate::app::App;
use crate::curate::forget::{self, Preview, Target};
use crate::domain::{Entry, EntryId};
use crate::recall::lookup;
use crate::store::Store;
use crate::text::{self, count};

/// The most entries that are listed under one heading.
const MAX_LISTED: usize = 20;
const EXCERPT: usize = 70;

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
    /// Only say what would go
    #[arg(long)]
    dry_run: bool,
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let (targets, descriptions): (Vec<_>, Vec<_>) = targets(&app.store, args)?.into_iter().unzip();
    if args.dry_run || (!args.yes && io::stdin().is_terminal()) {
        let mut lines = vec!["This would erase:".to_string()];
        lines.extend(descriptions.iter().map(|target| format!("  {target}")));
        lines.extend(consequences(forget::preview(app, &targets)?, &args.ids));
        if args.dry_run {
            return lines.into_iter().try_for_each(|line| out.say(line));
        }
        lines.into_iter().for_each(notice);
        confirm("Erase this for good?", "nothing was erased")?;
    }
    let (erased, is_scrubbed) = forget::forget(app, &targets)?;
    super::start_worker(app);
    let cut = match (erased.cut, erased.calls) {
        (0, 0) => String::new(),
        (cut, 0) => format!(", and cut the text out of {cut} more"),
        (0, calls) => format!(", and cut the text out of {}", count(calls, "tool call")),
        (cut, calls) => format!(
            ", and cut the text out of {cut} more and {}",
            count(calls, "tool call")
        ),
    };
    out.say(format!(
        "Erased {}{cut}. The agents' own transcripts and earlier exports are untouched.",
        count(erased.erased, "entry")
    ))?;
    // One repository may serve several projects.
    let urls: BTreeSet<String> = app.store.remotes()?.into_iter().map(|it| it.url).collect();
    for url in urls {
        out.say(format!(
            "Whatever of it was sent to {url} stays in git's history, there and in every clone. \
             The next sync takes it out of this machine's files there."
        ))?;
    }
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
        targets.push((Target::Entry(*id), describe(&store.existing_entry(*id)?)));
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

fn describe(entry: &Entry) -> String {
    let pinned = if entry.pinned { ", pinned" } else { "" };
    let start = text::excerpt(&entry.content.text, EXCERPT);
    format!("#{} {}{pinned}: {start}", entry.id, entry.label())
}

/// What goes or changes besides the entries that were `named`.
fn consequences(mut preview: Preview, named: &[EntryId]) -> Vec<String> {
    preview.erased.retain(|entry| !named.contains(&entry.id));
    let mut lines = Vec::new();
    for (verb, mut entries) in [("erase", preview.erased), ("change", preview.changed)] {
        if entries.is_empty() {
            continue;
        }
        lines.push(format!(
            "With that it would {verb} {}:",
            count(entries.len(), "entry")
        ));
        entries.sort_by_key(|entry| (!entry.pinned, entry.content.kind));
        let listed = entries.iter().take(MAX_LISTED);
        lines.extend(listed.map(|entry| format!("  {}", describe(entry))));
        if entries.len() > MAX_LISTED {
            lines.push(format!("  and {} more", entries.len() - MAX_LISTED));
        }
    }
    if preview.calls > 0 {
        let calls = count(preview.calls, "tool call");
        lines.push(format!("It would cut the text out of {calls}."));
    }
    lines
}

/// Fails with `refusal` unless the person answers yes.
pub(super) fn confirm(question: &str, refusal: &str) -> Result<()> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    let is_yes = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
    ensure!(is_yes, "{refusal}");
    Ok(())
}
