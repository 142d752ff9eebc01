//! Where Gemini CLI keeps its settings and chats.
//!
//! A session is `tmp/PROJECT/chats/session-TIME-ID.jsonl`, with the first eight characters of its
//! id. Its sub-agents are `chats/SESSION/AGENT.jsonl`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::host::interface::{InstallScope, transcripts_under};
use crate::paths;

const CONFIG: &str = ".gemini";
const SETTINGS: &str = "settings.json";
const CHATS: &str = "chats";
const SESSION_PREFIX: &str = "session-";

pub fn config_dir() -> Result<PathBuf> {
    let home = paths::from_env("GEMINI_CLI_HOME").or_else(paths::home);
    let home = home.context("cannot find Gemini CLI's folder; set GEMINI_CLI_HOME")?;
    Ok(home.join(CONFIG))
}

pub fn settings(scope: InstallScope) -> Result<PathBuf> {
    Ok(match scope {
        InstallScope::User => config_dir()?.join(SETTINGS),
        InstallScope::Project(folder) => Path::new(folder).join(CONFIG).join(SETTINGS),
    })
}

pub fn history_dir() -> Result<PathBuf> {
    Ok(config_dir()?.join("tmp"))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// Beside its chats, a project has logs and tools' outputs, which may be JSON Lines too.
pub fn chat_folders() -> Result<Vec<PathBuf>> {
    let projects = entries(&history_dir()?);
    let mut folders: Vec<PathBuf> = projects.map(|project| project.join(CHATS)).collect();
    folders.sort();
    Ok(folders)
}

pub fn project_folder(transcript: &Path) -> Option<&Path> {
    transcript.parent().filter(|folder| folder.ends_with(CHATS))
}

/// The folder that the client was started in.
pub fn project_root(transcript: &Path) -> Option<String> {
    let mut above = transcript.ancestors().take(3);
    let chats = above.find(|folder| folder.ends_with(CHATS))?;
    let root = fs::read_to_string(chats.with_file_name(".project_root")).ok()?;
    Some(root.trim().to_string()).filter(|root| !root.is_empty())
}

/// The start of the session's id.
fn session_in_name(transcript: &Path) -> Option<&str> {
    let name = transcript.file_stem()?.to_str()?;
    name.strip_prefix(SESSION_PREFIX)?.rsplit('-').next()
}

/// The session of a sub-agent's file.
pub fn parent_session(transcript: &Path) -> Option<&str> {
    let folder = transcript.parent()?;
    project_folder(folder)?;
    folder.file_name()?.to_str()
}

pub fn is_agent_transcript(path: &Path) -> bool {
    // Other hosts' files may lie below a folder of that name too.
    parent_session(path).is_some() && project_root(path).is_some()
}

pub fn agent_transcripts(main: &Path) -> Vec<PathBuf> {
    let (Some(chats), Some(session)) = (project_folder(main), session_in_name(main)) else {
        return Vec::new();
    };
    let is_own = |folder: &PathBuf| {
        let name = folder.file_name().unwrap_or_default();
        name.as_encoded_bytes().starts_with(session.as_bytes())
    };
    let folders = entries(chats).filter(is_own);
    let mut files: Vec<PathBuf> = folders
        .flat_map(|folder| transcripts_under(&folder, 1))
        .collect();
    files.sort();
    files
}
