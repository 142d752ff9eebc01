use std::io::{IsTerminal, Write};

use anyhow::{Context, Result, ensure};

use super::output::{Out, notice};
use super::program;
use crate::app::App;
use crate::curate::edit::{self, Change};
use crate::domain::{Entry, EntryId, MemoryType};
use crate::edge::json::EntryJson;
use crate::{platform, text};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = super::parse_id)]
    id: EntryId,
    /// The new wording. With neither that nor a flag, $VISUAL or $EDITOR opens
    text: Vec<String>,
    /// Such as decision, preference or gotcha
    #[arg(long = "type", value_name = "TYPE", value_parser = MemoryType::for_note)]
    memory_type: Option<MemoryType>,
    /// Make it hold in every project
    #[arg(long)]
    global: bool,
    /// Only make it yours, which lifts any hold on it
    #[arg(long, conflicts_with = "text")]
    keep: bool,
    /// Print the memory that holds now as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(app: &App, args: Args, out: &mut Out) -> Result<()> {
    let old = edit::editable(&app.store, args.id)?;
    let mut change = Change {
        text: (!args.text.is_empty()).then(|| args.text.join(" ")),
        memory_type: args.memory_type,
        global: args.global,
    };
    let needs_editor =
        change.text.is_none() && change.memory_type.is_none() && !change.global && !args.keep;
    if needs_editor {
        let text = in_editor(&old.content.text)?;
        if text == old.content.text.trim() {
            notice(format!("#{} is unchanged.", old.id));
            if args.json {
                out.json(&EntryJson::of(&old))?;
            }
            return Ok(());
        }
        change.text = Some(text);
    }
    let new = edit::edit(app, old.id, &change).inspect_err(|_| {
        // The editor's file is gone by now.
        if needs_editor && let Some(text) = &change.text {
            notice(format!("You wrote:\n{text}\n"));
        }
    })?;
    super::start_worker(app);
    if args.json {
        return out.json(&EntryJson::of(&new));
    }
    out.say(outcome(&old, &new))
}

fn outcome(old: &Entry, new: &Entry) -> String {
    let place = match &new.project_name {
        Some(project) => format!("in {project}"),
        None => "for all projects".into(),
    };
    let (id, label) = (new.id, new.label());
    if id == old.id {
        format!("Kept #{id} ({label}) as yours {place}")
    } else {
        format!(
            "Stored #{id} ({label}) {place}; #{} stays as history",
            old.id
        )
    }
}

/// Has the person change the text in their editor, and returns what they saved, trimmed.
pub fn in_editor(text: &str) -> Result<String> {
    let chosen = program::named_by(&["VISUAL", "EDITOR"]);
    ensure!(
        chosen.is_some() || std::io::stdin().is_terminal(),
        "there is no terminal for an editor; give the new text, or set $EDITOR"
    );
    let editor = chosen.unwrap_or_else(|| platform::USUAL_EDITOR.into());
    let mut file = tempfile::Builder::new()
        .prefix("afterword-")
        .suffix(".md")
        .tempfile()
        .context("cannot create a file for the editor")?;
    writeln!(file, "{text}")?;
    // Editors often replace the file, so it is closed now and read again by its path.
    let path = file.into_temp_path();
    let status = program::command(&editor)?
        .arg(&path)
        .status()
        .with_context(|| format!("cannot start the editor `{editor}`; set $EDITOR"))?;
    ensure!(
        status.success(),
        "the editor `{editor}` ended with {status}, so nothing was changed"
    );
    let saved = std::fs::read(&path).context("cannot read what the editor saved")?;
    let saved = text::decode(&saved).context("cannot read what the editor saved")?;
    let saved = saved.trim();
    ensure!(
        !saved.is_empty(),
        "the text is empty, so nothing was changed; `afterword forget` erases a memory"
    );
    Ok(saved.into())
}
