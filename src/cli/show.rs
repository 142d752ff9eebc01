use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use super::output::Out;
use crate::app::App;
use crate::curate::{self, feedback};
use crate::domain::{Entry, Id, time};
use crate::store::Store;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "ID", required = true, value_parser = super::parse_id)]
    ids: Vec<Id>,
    /// Add this many messages from before and after it
    #[arg(long, short = 'C', value_name = "N", default_value_t = 0)]
    context: usize,
    /// JSON Lines
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    entry: Entry,
    sightings: Vec<Seen>,
    context: Vec<Entry>,
}

#[derive(Serialize)]
struct Seen {
    created_at: String,
    session_id: Option<String>,
    uuid: Option<String>,
    file: Option<String>,
    line: Option<i64>,
    /// The wording there, which may be that of a merged memory.
    text: String,
}

pub fn run(app: &App, args: &Args, out: &mut Out) -> Result<()> {
    let store = &app.store;
    feedback::record_use(store, &args.ids);
    let mut missing = None;
    for (index, id) in args.ids.iter().enumerate() {
        match curate::existing(store, *id) {
            Ok(entry) if args.json => out.json(&gather(store, entry, args.context)?)?,
            Ok(entry) => {
                write!(out, "{}", if index > 0 { "\n" } else { "" })?;
                print(store, &gather(store, entry, args.context)?, out)?;
            }
            Err(error) => missing = missing.or(Some(error)),
        }
    }
    missing.map_or(Ok(()), Err)
}

fn gather(store: &Store, entry: Entry, around: usize) -> Result<Shown> {
    let mut sightings = Vec::new();
    for id in [entry.id].iter().chain(&entry.merged) {
        for sighting in store.sightings_of(*id, -1)? {
            let place = sighting.place;
            let file = place
                .stream
                .as_deref()
                .map(|stream| store.stream_file(stream))
                .transpose()?
                .flatten();
            let line = Some(place.position).filter(|_| file.is_some() && !place.is_provisional());
            sightings.push(Seen {
                created_at: time::iso(place.at),
                session_id: place.session,
                uuid: place.uuid,
                file,
                line,
                text: sighting.content.text,
            });
        }
    }
    let context = if around > 0 {
        store.entries(&store.messages_around(&entry.place, around)?)?
    } else {
        Vec::new()
    };
    Ok(Shown {
        entry,
        sightings,
        context,
    })
}

fn location(file: Option<&str>, line: Option<i64>) -> String {
    format!(
        "{}{}",
        file.unwrap_or_default(),
        line.map_or_else(String::new, |line| format!(":{line}"))
    )
}

pub fn print_entry(entry: &Entry, out: &mut Out) -> Result<()> {
    writeln!(out, "{}", out.style.heading(entry))?;
    if let Some(title) = entry.title.as_deref().filter(|title| {
        !text::prose::plain(text::head(&entry.text, 600)).contains(text::head(title, 30))
    }) {
        writeln!(out, "{}", out.style.bold(title))?;
    }
    writeln!(out, "\n{}\n", text::sanitise(&entry.text))?;
    let lists = [
        ("Topics", &entry.topics),
        ("Files", &entry.files),
        ("Files read", &entry.files_read),
    ];
    lists
        .iter()
        .try_for_each(|(name, list)| field(name, &list.join(", "), out))?;
    entry
        .decisions
        .iter()
        .try_for_each(|decision| field("Decision", decision, out))?;
    entry
        .commits
        .iter()
        .try_for_each(|commit| field("Commit", commit, out))
}

fn field(name: &str, value: &str, out: &mut Out) -> Result<()> {
    if !value.is_empty() {
        writeln!(
            out,
            "{} {}",
            out.style.dim(&format!("{name:<10}")),
            text::one_line(&text::sanitise(value))
        )?;
    }
    Ok(())
}

fn print(
    store: &Store,
    Shown {
        entry,
        sightings,
        context,
    }: &Shown,
    out: &mut Out,
) -> Result<()> {
    print_entry(entry, out)?;
    field("Date", &entry.created_at, out)?;
    field(
        "Session",
        entry.session_id.as_deref().unwrap_or_default(),
        out,
    )?;
    if let Some(agent) = &entry.agent {
        field(
            "Agent",
            &format!(
                "{} {}",
                agent.id,
                agent.class.as_deref().unwrap_or_default()
            ),
            out,
        )?;
    }
    let source = entry.source.as_ref().filter(|source| source.file.is_some());
    field(
        "Source",
        &source.map_or_else(
            || entry.origin.to_string(),
            |source| location(source.file.as_deref(), source.line),
        ),
        out,
    )?;
    if let Some(quality) = entry.quality {
        field(
            "Quality",
            &format!(
                "{quality:.2}, used {}",
                text::count(entry.usage_count, "time")
            ),
            out,
        )?;
    }
    for seen in sightings.iter().take(10).filter(|_| sightings.len() > 1) {
        field(
            "Seen",
            &format!(
                "{} {}",
                seen.created_at,
                location(seen.file.as_deref(), seen.line)
            ),
            out,
        )?;
    }
    if sightings.len() > 10 {
        field("Seen", &format!("{} more times", sightings.len() - 10), out)?;
    }
    let keeper: Vec<Id> = entry.merged_into.into_iter().collect();
    for (name, ids) in [
        ("Part of", &keeper),
        ("Merged", &entry.merged),
        ("Replaces", &entry.replaces),
        ("Related", &entry.related),
    ] {
        for other in store.entries(ids)? {
            field(
                name,
                &format!("#{} {}", other.id, text::excerpt(&other.text, 100)),
                out,
            )?;
        }
    }
    for message in context {
        let text = if message.id == entry.id {
            "(this message)".into()
        } else {
            text::sanitise(&message.text).replace('\n', "\n  ")
        };
        writeln!(out, "\n{}\n  {text}", out.style.heading(message))?;
    }
    Ok(())
}
