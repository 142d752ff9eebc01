//! Finds the transcripts that there is something to capture from.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::policy::Policy;
use super::source::{Limit, Source, has_news, stored_path};
use crate::app::App;
use crate::config::{Config, Mode};
use crate::domain::SessionId;
use crate::domain::time::Millis;
use crate::host::{self, INTEGRATIONS, Integration};
use crate::project::Project;
use crate::store::{MetaKey, Store};

/// Of a folder's transcripts that were read before, this many of the latest are checked for more.
const RECHECKED_FILES: usize = 60;
/// Two transcripts that were written this close together may both be in use.
const SAME_MOMENT: Millis = 5000;

pub fn modified(path: &Path) -> Millis {
    host::stamp(path).map_or(0, |stamp| stamp.modified_at)
}

fn history_start(store: &Store) -> Result<Millis> {
    Ok(store.meta(MetaKey::HistoryStart)?.unwrap_or(0))
}

/// The transcripts beside this one that have changed since they were read, with their agents'.
/// Sessions that crashed, or ran while the store was out of order, are among them.
pub fn neighbours(
    store: &Store,
    host: &dyn Integration,
    transcript: &Path,
) -> Result<Vec<PathBuf>> {
    let mut files = match host.project_folder(transcript) {
        Some(folder) => recent_in(store, folder)?,
        None => host.recent_transcripts(transcript),
    };
    files.sort_by_key(|path| host.is_agent_transcript(path));

    let since = history_start(store)?;
    let mut found = Vec::new();
    for path in files {
        if has_news(store, &path)? && modified(&path) >= since {
            let agents = host.agent_transcripts(&path, false);
            found.push(path);
            found.extend(agents);
        }
    }
    Ok(found)
}

fn recent_in(store: &Store, folder: &Path) -> Result<Vec<PathBuf>> {
    // Looking at every file would slow each start as history grows. An old session that is resumed
    // has hooks of its own.
    let prefix = stored_path(&folder.join(""));
    let read = store.read_files(&prefix)?;
    let old = read.iter().skip(RECHECKED_FILES);
    let old: HashSet<&str> = old.filter_map(|path| path.strip_prefix(&prefix)).collect();
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let is_old = name.to_str().is_some_and(|name| old.contains(name));
        if !is_old && host::is_transcript_name(name.as_ref()) {
            files.push(folder.join(name));
        }
    }
    Ok(files)
}

/// The transcripts that have dialogue which has not been read.
pub fn behind(app: &App, hosts: &[&dyn Integration]) -> Result<Vec<PathBuf>> {
    let since = history_start(&app.store)?;
    let mut found = Vec::new();
    for host in hosts {
        for path in host.transcripts()? {
            if modified(&path) >= since && has_news(&app.store, &path)? && has_unread(app, &path)? {
                found.push(path);
            }
        }
    }
    Ok(found)
}

/// The client writes some bookkeeping after its last hook, which does not count.
fn has_unread(app: &App, path: &Path) -> Result<bool> {
    let source = match Source::open(path, None, app) {
        Ok(Some(source)) if !source.is_excluded(&app.config) => source,
        Ok(_) => return Ok(false),
        Err(_) => return Ok(true),
    };
    let mut cursor = source.cursor(&app.store)?;
    cursor.textless = false;
    let policy = Policy::Hook(Mode::Always);
    let piece = source
        .read(cursor, policy, &Config::default(), Limit::default())?
        .piece;
    Ok(!piece.events.is_empty() || !piece.is_last)
}

/// Whether a session is still the one in use. An MCP server is told its session's id once, and
/// `/clear` starts a new session without telling it.
pub fn is_current(app: &App, id: &SessionId, folder: Option<&str>) -> bool {
    let last_written = |id| Some(modified(&session(app, id, folder).ok()?.transcript?));
    let Some(own) = last_written(Some(id.as_str())) else {
        return false;
    };
    last_written(None).is_none_or(|latest| latest - own < SAME_MOMENT)
}

/// The one last written first.
fn main_transcripts(hosts: &[&dyn Integration]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for host in hosts {
        files.extend(host.main_transcripts()?);
    }
    files.sort_by_cached_key(|path| std::cmp::Reverse(modified(path)));
    Ok(files)
}

/// The main transcripts of a folder's project, the one last written first.
pub fn of_project<'a>(
    app: &'a App,
    hosts: &[&dyn Integration],
    folder: &str,
) -> Result<impl Iterator<Item = PathBuf> + use<'a>> {
    let here = Project::of(folder);
    let stored = app.store.project_around(&here)?;
    let is_here = move |path: &PathBuf| {
        let Ok(Some(source)) = Source::open(path, None, app) else {
            return false;
        };
        let Some(project) = source.header.cwd.as_deref().map(Project::of) else {
            return false;
        };
        if let Ok(Some(own)) = app.store.session_project(&source.header.session) {
            return Some(own) == stored;
        }
        let found = app.store.find_project(&project).ok().flatten();
        project.root == here.root || (stored.is_some() && found == stored)
    };
    Ok(main_transcripts(hosts)?.into_iter().filter(is_here))
}

/// A session, as far as the store and the disk know it. At least one of them does.
pub(super) struct FoundSession {
    pub stored: Option<SessionId>,
    pub transcript: Option<PathBuf>,
}

/// By the start of its id, or else as the latest in a folder's project.
pub(super) fn session(app: &App, id: Option<&str>, folder: Option<&str>) -> Result<FoundSession> {
    let mut found = match id {
        Some(id) => session_by_id(app, id)?,
        None => latest_session(app, folder.unwrap_or(""))?,
    };
    if found.transcript.is_none() {
        match (&found.stored, id) {
            (Some(stored), _) => {
                found.transcript = app.store.transcript_of(stored)?.map(PathBuf::from);
            }
            (None, Some(id)) => {
                bail!("there is no session {id:?}; `afterword search --agent-tree` lists sessions")
            }
            (None, None) => bail!(
                "this project has no session yet; run it in the project's folder, or name a session"
            ),
        }
    }
    Ok(found)
}

fn session_by_id(app: &App, id: &str) -> Result<FoundSession> {
    let mut files: Vec<(String, PathBuf)> = Vec::new();
    for host in INTEGRATIONS {
        for path in host.main_transcripts()? {
            if let Some(session) = host.session_in_path(&path)
                && session.starts_with(id)
            {
                files.push((session, path));
            }
        }
    }
    if files.iter().any(|(session, _)| session == id) {
        files.retain(|(session, _)| session == id);
    }
    let stored = app.store.sessions_like(id)?;
    ensure!(
        stored.len() <= 1 && files.iter().all(|(session, _)| *session == files[0].0),
        "several sessions start with {id:?}; give more of the id"
    );
    let paths = files.into_iter().map(|(_, path)| path);
    Ok(FoundSession {
        stored: stored.into_iter().next(),
        transcript: paths.max_by_key(|path| modified(path)),
    })
}

fn latest_session(app: &App, folder: &str) -> Result<FoundSession> {
    let stored = match app.project_in(Some(folder))? {
        Some(project) => app.store.latest_session(project)?,
        None => None,
    };
    let transcript = of_project(app, &host::in_use(Some(folder)), folder)?.next();
    Ok(FoundSession { stored, transcript })
}
