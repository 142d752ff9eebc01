//! Where Claude Code keeps its settings and transcripts.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::host::interface::transcripts_under;
use crate::paths;
use crate::project::Project;

pub const PROJECT_CONFIG: &str = ".claude";
pub const PROJECT_SERVERS: &str = ".mcp.json";
pub const SETTINGS: &str = "settings.json";
const LOCAL_SETTINGS: &str = "settings.local.json";
const HISTORY_FOLDER: &str = "projects";
/// `subagents/workflows/NAME/agent-ID.jsonl` is the deepest.
const AGENT_DEPTH: usize = 4;

pub fn config_dir() -> Result<PathBuf> {
    paths::from_env("CLAUDE_CONFIG_DIR")
        .or_else(|| Some(paths::home()?.join(".claude")))
        .context("cannot find Claude Code's folder; set CLAUDE_CONFIG_DIR")
}

/// The settings that the client reads when it is started in `folder`, the weakest first. Of the
/// folders above, it reads only the local settings at the top of the repository.
pub fn settings_files(folder: Option<&str>) -> Vec<PathBuf> {
    let mut files = Vec::from_iter(config_dir().ok().map(|config| config.join(SETTINGS)));
    if let Some(folder) = folder {
        let config = Path::new(folder).join(PROJECT_CONFIG);
        files.extend([config.join(SETTINGS), config.join(LOCAL_SETTINGS)]);
        if let Some(top) = Project::of(folder).root {
            files.push(Path::new(&top).join(PROJECT_CONFIG).join(LOCAL_SETTINGS));
        }
    }
    files.dedup();
    files
}

/// The file that lists the user's MCP servers. Where the older one exists, the client reads only
/// that.
pub fn state_file() -> Result<PathBuf> {
    let older = config_dir()?.join(".config.json");
    if older.exists() {
        return Ok(older);
    }
    usual_state_file()
}

pub fn usual_state_file() -> Result<PathBuf> {
    let folder = paths::from_env("CLAUDE_CONFIG_DIR")
        .or_else(paths::home)
        .context("cannot find your home folder; set HOME")?;
    Ok(folder.join(".claude.json"))
}

/// The folder that the client was started in. It stays when a session changes directory.
pub fn launch_folder() -> Option<String> {
    let folder = paths::from_env("CLAUDE_PROJECT_DIR")?;
    Some(folder.to_string_lossy().into_owned())
}

pub fn history_dir() -> Result<PathBuf> {
    Ok(config_dir()?.join(HISTORY_FOLDER))
}

pub fn main_transcripts() -> Result<Vec<PathBuf>> {
    let mut files = transcripts_under(&history_dir()?, 2);
    files.retain(|path| !is_agent_transcript(path));
    Ok(files)
}

pub fn is_agent_transcript(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(b"agent-")
}

/// Client 2.0 left its agents' files beside the sessions', where any may be this session's.
pub fn agent_transcripts(main: &Path, widely: bool) -> Vec<PathBuf> {
    let mut files = transcripts_under(&main.with_extension("").join("subagents"), AGENT_DEPTH);
    if widely && let Some(folder) = main.parent() {
        let beside = transcripts_under(folder, 1).into_iter();
        files.extend(beside.filter(|path| is_agent_transcript(path)));
    }
    files.sort();
    files
}

/// Where the main transcript of a sub-agent's session would be, in each layout.
pub fn main_transcript_candidates(agent: &Path, session: &str) -> impl Iterator<Item = PathBuf> {
    let name = format!("{session}.jsonl");
    let above = agent.ancestors().skip(1).take(AGENT_DEPTH + 1);
    above.map(move |folder| folder.join(&name))
}

pub fn project_folder(transcript: &Path) -> Option<&Path> {
    let folder = transcript.parent()?;
    folder.parent()?.ends_with(HISTORY_FOLDER).then_some(folder)
}
