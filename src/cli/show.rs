use std::io::Write;
use std::str::FromStr;

use anyhow::Result;

use super::dialogue::{self, Form};
use super::output::Out;
use crate::app::App;
use crate::curate::feedback;
use crate::domain::{Entry, EntryId, Source, time};
use crate::edge::json::ShownJson;
use crate::recall::lookup;
use crate::recall::show::{self, Seen, Shown};
use crate::store::Store;
use crate::text::{self, prose};

const MAX_SIGHTINGS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// An entry's id, or a session's id or its start
    #[arg(value_name = "ID|SESSION", required_unless_present = "session")]
    targets: Vec<Target>,
    /// A session, even if its id is all digits
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Add this many messages from before and after an entry
    #[arg(long, short = 'C', value_name = "N", default_value_t = 0)]
    context: usize,
    /// Print a session without $PAGER
    #[arg(long)]
    no_pager: bool,
    /// JSON Lines
    #[arg(long)]
    json: bool,
}

#[derive(Clone)]
pub enum Target {
    Entry(EntryId),
    Session(String),
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.starts_with('#') || text.chars().all(|c| c.is_ascii_digit()) {
            super::parse_id(text).map(Self::Entry)
        } else {
            Ok(Self::Session(text.into()))
        }
    }
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let store = &app.store;
    let mut targets = args.targets.clone();
    targets.extend(args.session.clone().map(Target::Session));
    let mut ids = Vec::new();
    for target in &targets {
        if let Target::Entry(id) = target {
            ids.push(*id);
        }
    }
    feedback::record_use(store, &ids);
    let form = if args.json {
        Form::Json
    } else if args.no_pager || targets.len() > 1 {
        Form::Plain
    } else {
        Form::Paged
    };

    // One wrong id does not keep the others from being shown.
    let mut first_error = None;
    for (index, target) in targets.iter().enumerate() {
        if !args.json {
            out.separate(index)?;
        }
        let outcome = match target {
            Target::Entry(id) => show_entry(store, *id, args, out),
            Target::Session(id) => lookup::one_session(store, id)
                .and_then(|session| dialogue::show(store, &session, form, out)),
        };
        first_error = first_error.or(outcome.err());
    }
    match first_error {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

fn show_entry(store: &Store, id: EntryId, args: &Args, out: &mut Out) -> Result<()> {
    let shown = show::gather(store, store.existing_entry(id)?, args.context)?;
    if args.json {
        out.json(&ShownJson::of(&shown))
    } else {
        print(store, &shown, out)
    }
}

fn print(store: &Store, shown: &Shown, out: &mut Out) -> Result<()> {
    let entry = &shown.entry;
    print_entry(entry, out)?;
    print_provenance(entry, out)?;
    print_sightings(&shown.sightings, out)?;
    print_links(store, entry, out)?;
    for message in &shown.context {
        let text = if message.id == entry.id {
            "(this message)".into()
        } else {
            text::sanitise(&message.content.text).replace('\n', "\n  ")
        };
        writeln!(out, "\n{}\n  {text}", out.style.heading(message))?;
    }
    Ok(())
}

pub fn print_entry(entry: &Entry, out: &mut Out) -> Result<()> {
    let content = &entry.content;
    writeln!(out, "{}", out.style.heading(entry))?;
    // Most titles are the start of the text.
    if let Some(title) = &content.title
        && !prose::plain(text::head(&content.text, 600)).contains(text::head(title, 30))
    {
        writeln!(out, "{}", out.style.bold(title))?;
    }
    writeln!(out, "\n{}\n", text::sanitise(&content.text))?;
    for line in content.error_lines() {
        field("Error", line, out)?;
    }
    field("Topics", &content.topics.join(", "), out)?;
    field("Files", &content.files.join(", "), out)?;
    field("Files read", &content.detail.files_read.join(", "), out)?;
    for decision in &content.detail.decisions {
        field("Decision", decision, out)?;
    }
    for commit in &content.detail.commits {
        field("Commit", commit, out)?;
    }
    Ok(())
}

fn print_provenance(entry: &Entry, out: &mut Out) -> Result<()> {
    field("Date", &time::iso(entry.place.at), out)?;
    if let Some(session) = &entry.place.session {
        field("Session", session.as_str(), out)?;
    }
    if let Some(agent) = &entry.agent {
        let agent_type = agent.agent_type.as_deref().unwrap_or_default();
        field("Agent", &format!("{} {agent_type}", agent.id), out)?;
    }
    let source = match &entry.source {
        Some(Source {
            file: Some(file),
            line,
            ..
        }) => location(file, *line),
        _ => entry.content.detail.origin.to_string(),
    };
    field("Source", &source, out)?;
    if let Some(quality) = entry.quality {
        let uses = text::count(entry.usage_count, "time");
        field("Quality", &format!("{quality:.2}, used {uses}"), out)?;
    }
    Ok(())
}

fn print_sightings(sightings: &[Seen], out: &mut Out) -> Result<()> {
    // A single one is the source, which has been shown.
    if sightings.len() < 2 {
        return Ok(());
    }
    for seen in sightings.iter().take(MAX_SIGHTINGS) {
        let location = location(seen.file.as_deref().unwrap_or_default(), seen.line);
        field(
            "Seen",
            &format!("{} {location}", time::iso(seen.place.at)),
            out,
        )?;
    }
    if sightings.len() > MAX_SIGHTINGS {
        let more = sightings.len() - MAX_SIGHTINGS;
        field("Seen", &format!("{more} more times"), out)?;
    }
    Ok(())
}

fn print_links(store: &Store, entry: &Entry, out: &mut Out) -> Result<()> {
    let links = &entry.links;
    let relations = [
        ("Part of", links.merged_into.as_slice()),
        ("Merged", &links.merged),
        ("Replaces", &links.replaces),
        ("Passed in", links.resolved_in.as_slice()),
        ("Related", &links.related),
    ];
    for (name, ids) in relations {
        for other in store.entries(ids)? {
            let start = text::excerpt(&other.content.text, 100);
            field(name, &format!("#{} {start}", other.id), out)?;
        }
    }
    Ok(())
}

fn location(file: &str, line: Option<i64>) -> String {
    match line {
        Some(line) => format!("{file}:{line}"),
        None => file.into(),
    }
}

fn field(name: &str, value: &str, out: &mut Out) -> Result<()> {
    if !value.is_empty() {
        let name = out.style.dim(&format!("{name:<10}"));
        writeln!(out, "{name} {}", text::safe_line(value))?;
    }
    Ok(())
}
