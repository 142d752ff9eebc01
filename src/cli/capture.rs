use std::io::Read;

use anyhow::{Context, Result, ensure};

use super::output::{Out, notice};
use crate::app::App;
use crate::capture::{self, CapturedSession, note, note::Note};
use crate::domain::{EntryId, MemoryType, Producer};
use crate::edge::json::EntryJson;
use crate::edge::wording;
use crate::{paths, text};

/// The arguments that are about a note.
const NOTE_ARGUMENTS: [&str; 5] = ["text", "memory_type", "tag", "global", "replaces"];

#[derive(clap::Args)]
pub struct Args {
    /// The note, or - to read it from stdin. Insight blocks in it become insights
    #[arg(required_unless_present = "session")]
    text: Vec<String>,
    /// Such as decision, preference or gotcha
    #[arg(long = "type", value_name = "TYPE", value_parser = MemoryType::for_note)]
    memory_type: Option<MemoryType>,
    /// Add a topic; repeatable
    #[arg(long)]
    tag: Vec<String>,
    /// For every project, not just this one
    #[arg(long)]
    global: bool,
    /// The memory that this outdates; it is kept as history
    #[arg(long, value_name = "ID", value_parser = super::parse_id)]
    replaces: Option<EntryId>,
    /// Capture this project's latest session (or that one) now, and print its summary
    #[arg(long, value_name = "ID", conflicts_with_all = NOTE_ARGUMENTS)]
    session: Option<Option<String>>,
    /// Print the stored entries as JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn run(app: &App, args: Args, out: &mut Out) -> Result<()> {
    match &args.session {
        Some(id) => capture_session(app, id.as_deref(), args.json, out),
        None => store_note(app, args, out),
    }
}

fn capture_session(app: &App, id: Option<&str>, json: bool, out: &mut Out) -> Result<()> {
    let CapturedSession { id, summary, tally } =
        capture::session(app, id, paths::working_dir().as_deref())?;
    super::start_worker(app);
    notice(format!(
        "Captured session {id}; new: {}.",
        wording::new_entries(&tally)
    ));
    match summary {
        Some(summary) if json => out.json(&EntryJson::of(&summary))?,
        Some(summary) => super::show::print_entry(&summary, out)?,
        None => notice(
            "It has no summary, because none of its turns is long enough (capture.min_length) \
             or changed a file.",
        ),
    }
    Ok(())
}

fn store_note(app: &App, args: Args, out: &mut Out) -> Result<()> {
    let folder = if args.global {
        None
    } else {
        paths::working_dir()
    };
    ensure!(
        args.global || folder.is_some(),
        "the working directory is gone; change to the project's folder, or use --global"
    );
    let text = if args.text == ["-"] {
        from_stdin()?
    } else {
        args.text.join(" ")
    };
    let note = Note {
        text,
        memory_type: args.memory_type,
        producer: Producer::Person,
        tags: args.tag,
        folder,
        replaces: args.replaces,
        session: None,
    };
    let stored = note::remember(app, &note)?;
    super::start_worker(app);
    for (entry, is_new) in stored {
        if args.json {
            out.json(&EntryJson::of(&entry))?;
            continue;
        }
        let verb = if is_new {
            "Stored"
        } else {
            "Already stored as"
        };
        let place = match &entry.project_name {
            Some(project) => format!("in {project}"),
            None => "for all projects".into(),
        };
        out.say(format!("{verb} #{} ({}) {place}", entry.id, entry.label()))?;
    }
    Ok(())
}

fn from_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    // Enough that a note over the limit is still over it once decoded, whatever its encoding.
    std::io::stdin()
        .take(2 * note::MAX_NOTE as u64 + 8)
        .read_to_end(&mut bytes)?;
    Ok(text::decode(&bytes)
        .context("cannot read the note")?
        .into_owned())
}
