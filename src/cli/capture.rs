use std::io::Read;

use anyhow::{Context, Result, ensure};

use super::output::{Out, notice};
use crate::app::{self, App};
use crate::capture::{self, note, note::Note};
use crate::domain::Id;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// The note, or - to read it from stdin. Insight blocks in it become insights
    #[arg(required_unless_present = "session")]
    text: Vec<String>,
    /// Such as decision, preference or gotcha
    #[arg(long = "type", value_name = "TYPE", value_parser = note::parse_type)]
    class: Option<String>,
    /// Add a topic; repeatable
    #[arg(long)]
    tag: Vec<String>,
    /// For every project, not just this one
    #[arg(long)]
    global: bool,
    /// The memory that this outdates; it is kept as history
    #[arg(long, value_name = "ID", value_parser = super::parse_id)]
    replaces: Option<Id>,
    /// Capture this project's latest session (or that one) now, and print its summary
    #[arg(long, value_name = "ID", conflicts_with_all = ["text", "class", "tag", "global", "replaces"])]
    session: Option<Option<String>>,
    /// Print the stored entries as JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn run(app: &App, args: Args, out: &mut Out) -> Result<()> {
    let folder = app::working_dir();
    if let Some(id) = &args.session {
        let (session, summary, tally) = capture::session(app, id.as_deref(), folder.as_deref())?;
        super::start_worker(app);
        notice(format!(
            "Captured session {session}; new: {}.",
            tally.describe_new()
        ));
        return match summary {
            Some(summary) if args.json => out.json(&summary),
            Some(summary) => super::show::print_entry(&summary, out),
            None => {
                notice(
                    "It has no summary, because none of its turns is long enough (capture.min_length) or changed a file.",
                );
                Ok(())
            }
        };
    }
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
        class: args.class,
        tags: args.tag,
        folder: folder.filter(|_| !args.global),
        replaces: args.replaces,
        session: None,
    };
    let stored = note::remember(app, &note)?;
    super::start_worker(app);
    for (entry, is_new) in stored {
        if args.json {
            out.json(&entry)?;
        } else {
            let place = entry.project.as_ref().map_or_else(
                || "for all projects".into(),
                |project| format!("in {project}"),
            );
            out.say(format!(
                "{} #{} ({}) {place}",
                if is_new {
                    "Stored"
                } else {
                    "Already stored as"
                },
                entry.id,
                entry.label()
            ))?;
        }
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
