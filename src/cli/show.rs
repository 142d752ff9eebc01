use std::io::Write;

use anyhow::Result;

use super::output::Out;
use crate::app::App;
use crate::curate::feedback;
use crate::domain::{Entry, EntryId, Source, time};
use crate::edge::json::ShownJson;
use crate::recall::show::{self, Seen, Shown};
use crate::store::Store;
use crate::text::{self, prose};

const MAX_SIGHTINGS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "ID", required = true, value_parser = super::parse_id)]
    ids: Vec<EntryId>,
    /// Add this many messages from before and after it
    #[arg(long, short = 'C', value_name = "N", default_value_t = 0)]
    context: usize,
    /// JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let store = &app.store;
    feedback::record_use(store, &args.ids);
    // One wrong id does not keep the others from being shown.
    let mut first_error = None;
    for (index, id) in args.ids.iter().enumerate() {
        let shown = match store.existing_entry(*id) {
            Ok(entry) => show::gather(store, entry, args.context)?,
            Err(error) => {
                first_error.get_or_insert(error);
                continue;
            }
        };
        if args.json {
            out.json(&ShownJson::of(&shown))?;
        } else {
            out.separate(index)?;
            print(store, &shown, out)?;
        }
    }
    match first_error {
        Some(error) => Err(error),
        None => Ok(()),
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
        writeln!(out, "{name} {}", text::one_line(&text::sanitise(value)))?;
    }
    Ok(())
}
