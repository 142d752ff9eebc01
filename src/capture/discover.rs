//! Finds transcripts on disk.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use walkdir::WalkDir;

use super::Policy;
use super::source::{Source, stored_path};
use crate::app::App;
use crate::config::{Config, Mode};
use crate::domain::time::{self, Millis};
use crate::paths;
use crate::project::Project;
use crate::store::{Cursor, Store};

/// The key in `meta` of the time before which history was declined, by `install --no-import`.
pub const HISTORY_START: &str = "history_start";

/// Of a folder's transcripts that were read before, this many of the latest are checked for more.
const LOOKED_AT: usize = 60;

pub fn history_dir() -> Result<PathBuf> {
    Ok(paths::claude_dir()?.join("projects"))
}

pub fn is_transcript_name(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl"))
        && !path.ends_with("journal.jsonl")
}

pub fn is_agent_name(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"agent-"))
}

fn transcripts(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder)
        .max_depth(depth)
        .into_iter()
        .flatten()
        .filter(|entry| !entry.file_type().is_dir());
    entries
        .map(walkdir::DirEntry::into_path)
        .filter(|path| is_transcript_name(path))
        .collect()
}

pub fn modified(path: &Path) -> Millis {
    fs::metadata(path)
        .and_then(|metadata| metadata.modified())
        .map_or(0, time::of)
}

/// The files of a session's sub-agents. Those that lie `beside` it, as client 2.0 left them, may be any session's.
pub fn agent_files(main: &Path, beside: bool) -> Vec<PathBuf> {
    let mut files = transcripts(&main.with_extension("").join("subagents"), 4);
    let folder = main.parent().filter(|_| beside);
    files.extend(
        folder
            .into_iter()
            .flat_map(|folder| transcripts(folder, 1))
            .filter(|path| is_agent_name(path)),
    );
    files.sort();
    files
}

/// Whether the file's length is not what it was when it was last read.
pub fn has_news(store: &Store, path: &Path) -> Result<bool> {
    let length = fs::metadata(path).map_or(0, |metadata| metadata.len());
    Ok(length > 0 && !store.has_read(&stored_path(path), length)?)
}

/// The transcripts beside this one that have changed since they were read, with their agents'. Sessions
/// that crashed, or ran while the store was out of order, are among them.
pub fn neighbours(store: &Store, transcript: &Path) -> Result<Vec<PathBuf>> {
    let in_history = |folder: &&Path| {
        folder
            .parent()
            .is_some_and(|parent| parent.ends_with("projects"))
    };
    let since = store.meta(HISTORY_START)?.unwrap_or(0);
    let Some(folder) = transcript.parent().filter(in_history) else {
        return Ok(Vec::new());
    };
    // Looking at every file would slow each start as history grows. An old session that is resumed has hooks of its own.
    let start = stored_path(&folder.join(""));
    let read = store.read_files(&start)?;
    let settled: HashSet<&str> = read
        .iter()
        .skip(LOOKED_AT)
        .filter_map(|path| path.strip_prefix(&start))
        .collect();
    let names = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name());
    let unsettled = names.filter(|name| !name.to_str().is_some_and(|name| settled.contains(name)));
    let mut files: Vec<PathBuf> = unsettled
        .map(|name| folder.join(name))
        .filter(|path| is_transcript_name(path))
        .collect();
    files.sort_by_key(|path| is_agent_name(path));
    let mut found = Vec::new();
    for path in files {
        if has_news(store, &path)? && modified(&path) >= since {
            let agents = agent_files(&path, false);
            found.extend([path].into_iter().chain(agents));
        }
    }
    Ok(found)
}

/// The transcripts that have dialogue which has not been read.
pub fn behind(app: &App) -> Result<Vec<PathBuf>> {
    let since = app.store.meta(HISTORY_START)?.unwrap_or(0);
    let mut found = Vec::new();
    for path in transcripts(&history_dir()?, 6) {
        if modified(&path) < since || !has_news(&app.store, &path)? {
            continue;
        }
        let has_unread = |source: Source| -> Result<bool> {
            let cursor = Cursor {
                textless: false,
                ..app.store.cursor(&source.header.stream())?
            };
            // The client writes some bookkeeping after its last hook.
            let batch = source.read(
                cursor,
                Policy::Hook(Mode::Always),
                &Config::default(),
                Default::default(),
            )?;
            Ok(!source.is_excluded(&app.config) && (!batch.events.is_empty() || !batch.is_last))
        };
        if Source::open(&path, None, app)
            .map_or(Ok(true), |source| source.map_or(Ok(false), has_unread))?
        {
            found.push(path);
        }
    }
    Ok(found)
}

/// Whether a session is still the one in use. An MCP server is told its session's id once, and
/// `/clear` starts a new session without telling it.
pub fn is_current(app: &App, id: &str, folder: Option<&str>) -> bool {
    let written = |id| {
        session(app, id, folder)
            .ok()
            .and_then(|(_, path)| path)
            .map(|path| modified(&path))
    };
    written(Some(id)).is_some_and(|own| written(None).is_none_or(|latest| latest - own < 5000))
}

/// The main transcripts in Claude Code's history, the one last written first.
fn main_transcripts() -> Result<Vec<PathBuf>> {
    let mut files = transcripts(&history_dir()?, 2);
    files.retain(|path| !is_agent_name(path));
    files.sort_by_cached_key(|path| std::cmp::Reverse(modified(path)));
    Ok(files)
}

/// The main transcripts of a folder's project, the one last written first.
pub fn of_project<'a>(
    app: &'a App,
    folder: &str,
) -> Result<impl Iterator<Item = PathBuf> + use<'a>> {
    let here = Project::of(folder);
    let stored = app.store.project_around(&here)?;
    Ok(main_transcripts()?.into_iter().filter(move |path| {
        let cwd = Source::open(path, None, app)
            .ok()
            .flatten()
            .and_then(|source| source.header.cwd);
        cwd.map(|cwd| Project::of(&cwd)).is_some_and(|project| {
            project.root == here.root
                || (stored.is_some()
                    && app
                        .store
                        .find_project(&project)
                        .is_ok_and(|found| found == stored))
        })
    }))
}

/// A session's id in the store and its transcript, by its id or else as the latest in a folder's project.
pub fn session(
    app: &App,
    id: Option<&str>,
    folder: Option<&str>,
) -> Result<(Option<String>, Option<PathBuf>)> {
    let (known, files) = match id {
        Some(id) => {
            let mut files = main_transcripts()?;
            files.retain(|path| {
                path.file_stem()
                    .is_some_and(|stem| stem.to_string_lossy().starts_with(id))
            });
            if files
                .iter()
                .any(|path| path.file_stem().is_some_and(|stem| stem == id))
            {
                files.retain(|path| path.file_stem().is_some_and(|stem| stem == id));
            }
            let known = app.store.sessions_like(id)?;
            if known.len() > 1
                || files
                    .iter()
                    .any(|path| path.file_name() != files[0].file_name())
            {
                bail!("several sessions start with {id:?}; give more of the id");
            }
            (known.into_iter().next(), files)
        }
        None => {
            let folder = folder.unwrap_or_default();
            let stored = app.store.project_around(&Project::of(folder))?;
            let known = stored
                .map(|project| app.store.latest_session(project))
                .transpose()?
                .flatten();
            (known, of_project(app, folder)?.take(1).collect())
        }
    };
    let stored_file = known
        .as_deref()
        .map(|session| app.store.transcript_of(session))
        .transpose()?
        .flatten();
    match (
        known,
        files.into_iter().next().or(stored_file.map(PathBuf::from)),
        id,
    ) {
        (None, None, Some(id)) => {
            bail!("there is no session {id:?}; `afterword search --agent-tree` lists sessions")
        }
        (None, None, None) => {
            bail!(
                "this project has no session yet; run it in the project's folder, or name a session"
            )
        }
        (known, path, _) => Ok((known, path)),
    }
}
