//! Finds transcripts that have turns but yield no dialogue, which is how a change of format shows.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::source::has_news;
use crate::app::App;
use crate::config::Config;
use crate::host::{self, Integration};
use crate::text::count;
use crate::transcript::{Bookmark, Event, Opened, ReadOptions};

pub const REMEDY: &str = "its agent may have changed the format: upgrade afterword and import \
    again, or report it with the agent's version";

/// A file that cannot be read is not silent, since reading it fails aloud.
pub fn is_silent(path: &Path) -> bool {
    let is_empty = match host::open_transcript(path, None) {
        Ok(Some(opened)) => matches!(yields_dialogue(&opened), Ok(false)),
        Ok(None) => true,
        Err(_) => false,
    };
    is_empty && host::has_turns(path)
}

fn is_dialogue(event: &Event) -> bool {
    matches!(event, Event::Message { .. } | Event::Exchange(_))
}

/// The person's exclusions do not apply, since what they leave out was understood.
fn yields_dialogue(opened: &Opened) -> Result<bool> {
    let options = ReadOptions {
        header: &opened.header,
        config: &Config::default(),
        whole_turns: false,
        deadline: None,
        until: None,
    };
    let mut bookmark = Bookmark::default();
    loop {
        let piece = opened.transcript.read(&bookmark, &options)?;
        let has_dialogue = piece.events.iter().any(is_dialogue);
        if has_dialogue || piece.is_last {
            return Ok(has_dialogue);
        }
        bookmark = piece.bookmark;
    }
}

/// Looks at the files that were read to no effect, and at what these hosts have written since.
pub fn find(app: &App, hosts: &[&dyn Integration]) -> Result<Vec<PathBuf>> {
    let fruitless = app.store.files_without_messages()?;
    let mut suspects: BTreeSet<PathBuf> = fruitless.into_iter().map(PathBuf::from).collect();
    for host in hosts {
        for path in host.main_transcripts()? {
            if has_news(&app.store, &path)? {
                suspects.insert(path);
            }
        }
    }
    let silent = suspects.into_iter().filter(|path| is_silent(path));
    Ok(silent.collect())
}

pub fn describe(files: &[PathBuf]) -> Option<String> {
    Some(format!(
        "no dialogue could be read from {} with turns, such as {}",
        count(files.len(), "transcript"),
        files.first()?.display()
    ))
}
