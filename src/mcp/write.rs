//! The tools that add to the memory.

use anyhow::Result;

use super::answer::{Here, citation};
use super::arguments::Arguments;
use crate::app::App;
use crate::capture::note::{self, Note};
use crate::domain::{Entry, MemoryType, Producer};
use crate::edge::checkpoint::{self, Account};
use crate::edge::wording;
use crate::host::Caller;
use crate::recall::reference;
use crate::{curate, log};

pub fn remember(app: &App, caller: &Caller, mut arguments: Arguments) -> Result<String> {
    let is_global = arguments.optional("global")?.unwrap_or(false);
    let text = arguments.required("text")?;
    let type_name: Option<String> = arguments.optional("type")?;
    let tags = arguments.list("tags")?;
    let replaces = arguments.optional("replaces")?;
    arguments.finish()?;
    let memory_type = match type_name {
        Some(name) => Some(MemoryType::for_note(&name)?),
        None => None,
    };
    let note = Note {
        text,
        memory_type,
        producer: Producer::Assistant,
        tags,
        replaces,
        folder: if is_global {
            None
        } else {
            caller.folder.clone()
        },
        session: None,
    };
    let lines: Vec<String> = note::remember(app, &note)?
        .iter()
        .map(stored_line)
        .collect();
    Ok(lines.join("\n"))
}

pub fn capture(app: &App, caller: &Caller, mut arguments: Arguments) -> Result<String> {
    let account = Account {
        summary: arguments.optional("summary")?,
        topics: arguments.list("topics")?,
        decisions: arguments.list("decisions")?,
    };
    arguments.finish()?;
    let checkpoint = checkpoint::take(app, caller, account)?;

    let mut lines = Vec::new();
    match checkpoint.session {
        Ok(session) => {
            let new = wording::new_entries(&session.tally);
            lines.push(format!("Captured the session; new: {new}."));
            if let Some(summary) = &session.summary {
                let here = Here {
                    project: Some(summary.project),
                    session: summary.place.session.as_ref(),
                };
                let citation = citation(summary, here);
                lines.push(reference::wrap(&format!(
                    "{citation} {}",
                    summary.content.text
                )));
            }
        }
        Err(error) => {
            let why = log::describe(&wording::reword(error));
            lines.push(format!("The session itself was not captured: {why}"));
        }
    }
    lines.extend(checkpoint.notes.iter().map(stored_line));
    Ok(lines.join("\n"))
}

pub fn feedback(app: &App, mut arguments: Arguments) -> Result<String> {
    let id = arguments.required("id")?;
    let helpful = arguments.required("helpful")?;
    arguments.finish()?;
    let entry = curate::feedback::vote(&app.store, id, helpful)?;
    Ok(format!("Noted. {}.", wording::new_quality(&entry)))
}

fn stored_line((entry, is_new): &(Entry, bool)) -> String {
    let verb = if *is_new {
        "Stored as"
    } else {
        "Already stored as"
    };
    format!("{verb} #{} ({}).", entry.id, entry.label())
}
