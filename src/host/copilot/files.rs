//! Where Copilot CLI keeps its settings and sessions.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use crate::host::interface::InstallScope;
use crate::paths;
use crate::project::Project;

const HISTORY_FOLDER: &str = "session-state";
const TRANSCRIPT: &str = "events.jsonl";
const HOOKS: &str = "hooks/afterword.json";
const PROJECT_CONFIG: &str = ".github";
/// A session that starts catches up on this many of the latest.
const RECENT_SESSIONS: usize = 20;

pub fn config_dir() -> Result<PathBuf> {
    paths::from_env("COPILOT_HOME")
        .or_else(|| Some(paths::home()?.join(".copilot")))
        .context("cannot find Copilot CLI's folder; set COPILOT_HOME")
}

/// The files of one scope.
pub struct ScopeFiles {
    /// A file of our own, since the client reads all in that folder.
    pub hooks: PathBuf,
    pub servers: PathBuf,
    pub settings: PathBuf,
}

impl ScopeFiles {
    pub fn of(scope: InstallScope) -> Result<Self> {
        let (config, servers, settings) = match scope {
            InstallScope::User => (config_dir()?, "mcp-config.json", "settings.json"),
            InstallScope::Project(folder) => {
                let top = Project::of(folder).checkout;
                let config = Path::new(top.as_deref().unwrap_or(folder)).join(PROJECT_CONFIG);
                (config, "mcp.json", "copilot/settings.json")
            }
        };
        Ok(Self {
            hooks: config.join(HOOKS),
            servers: config.join(servers),
            settings: config.join(settings),
        })
    }
}

pub fn history_dir() -> Result<PathBuf> {
    Ok(config_dir()?.join(HISTORY_FOLDER))
}

/// Most payloads name only the session.
pub fn transcript_of(session: &str) -> Option<PathBuf> {
    let parts: Vec<Component> = Path::new(session).components().collect();
    let [Component::Normal(name)] = parts[..] else {
        return None;
    };
    Some(history_dir().ok()?.join(name).join(TRANSCRIPT))
}

pub fn is_transcript(path: &Path) -> bool {
    let history = path.ancestors().nth(2);
    path.ends_with(TRANSCRIPT) && history.is_some_and(|folder| folder.ends_with(HISTORY_FOLDER))
}

/// A session's folder also holds files that the agent made, which are not transcripts. Older
/// clients wrote `SESSION.jsonl` instead of a folder.
pub fn transcripts_in(history: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(history).into_iter().flatten().flatten() {
        let path = entry.path();
        if path.extension().is_some_and(|ending| ending == "jsonl") {
            files.push(path);
        } else if path.join(TRANSCRIPT).is_file() {
            files.push(path.join(TRANSCRIPT));
        }
    }
    files.sort();
    files
}

pub fn recent_transcripts(transcript: &Path) -> Vec<PathBuf> {
    let history = transcript.ancestors().nth(2);
    let Some(history) = history.filter(|_| is_transcript(transcript)) else {
        return Vec::new();
    };
    let mut files = transcripts_in(history);
    let modified = |path: &PathBuf| fs::metadata(path).and_then(|file| file.modified()).ok();
    files.sort_by_cached_key(|path| std::cmp::Reverse(modified(path)));
    files.truncate(RECENT_SESSIONS);
    files
}

pub fn session_in_path(transcript: &Path) -> Option<&str> {
    if transcript.ends_with(TRANSCRIPT) {
        return transcript.parent()?.file_name()?.to_str();
    }
    transcript.file_stem()?.to_str()
}
