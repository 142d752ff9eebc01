//! The coding agents that we work with. All that one of them does differently is in its folder.

mod attendance;
mod claude;
mod codex;
mod copilot;
mod gemini;
mod handlers;
mod interface;
mod opencode;
mod owned_file;
mod payload;
mod program;
mod registered;
mod settings;
mod tools;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::domain::{HostName, SessionId, Stamp};
use crate::transcript::Opened;
pub use claude::{ClaudeCode, is_bare_hook};
pub use handlers::reinstall;
pub use interface::{
    Answer, Caller, Change, HookCall, Host, InstallOptions, InstallScope, Integration, Outcome,
    Trigger, is_transcript_name,
};

/// The host of every command that names no other.
pub static CLAUDE_CODE: ClaudeCode = ClaudeCode;

/// The hosts whose transcripts say at their start whose they are. Claude Code's do not.
static SELF_NAMING: &[&dyn Host] = &[&codex::Codex, &gemini::Gemini, &copilot::Copilot];

/// The hosts that run our hooks.
pub static INTEGRATIONS: &[&dyn Integration] = &[
    &CLAUDE_CODE,
    &codex::Codex,
    &gemini::Gemini,
    &opencode::OpenCode,
    &copilot::Copilot,
];

pub fn integration(name: HostName) -> Result<&'static dyn Integration> {
    let found = INTEGRATIONS.iter().find(|host| host.name() == name);
    found
        .copied()
        .with_context(|| format!("afterword has no hooks for {}", name.title()))
}

/// Whether another host is running this one's hook. It has hooks of its own, if it is wanted.
pub fn is_borrowed_hook(host: HostName, payload: &str) -> bool {
    host == HostName::ClaudeCode && copilot::is_own_payload(payload)
}

/// The hosts that the person has registered. With none, it is the one that `install` would.
pub fn in_use(folder: Option<&str>) -> Vec<&'static dyn Integration> {
    let mut hosts = INTEGRATIONS.to_vec();
    hosts.retain(|host| host.is_registered(folder));
    if hosts.is_empty() {
        hosts.push(&CLAUDE_CODE);
    }
    hosts
}

/// Whether the file lies where some host keeps its transcripts.
pub fn is_in_history(path: &Path) -> bool {
    let mut roots = INTEGRATIONS
        .iter()
        .flat_map(|host| host.history())
        .flatten();
    roots.any(|root| path.starts_with(root))
}

pub fn is_agent_transcript(path: &Path) -> bool {
    INTEGRATIONS
        .iter()
        .any(|host| host.is_agent_transcript(path))
}

/// Whether a model has replied in a main conversation. A sub-agent may be only a warm-up.
pub fn has_turns(path: &Path) -> bool {
    let look = || -> Result<bool> {
        if let Some(session) = opencode::Session::at(path) {
            return session.has_reply();
        }
        let Some(file) = interface::open_file(path)? else {
            return Ok(false);
        };
        let host = self_named(&file)?.unwrap_or(&CLAUDE_CODE);
        Ok(host.has_turns(&file)?)
    };
    !is_agent_transcript(path) && look().unwrap_or(false)
}

/// The program and arguments that reopen a session, if it is a host's rather than another tool's.
pub fn resume_arguments(host: &str, session: &SessionId) -> Option<Vec<String>> {
    let host = integration(host.parse().ok()?).ok()?;
    // An imported id can be anything, and must not pass for a flag.
    if !session.as_str().starts_with(char::is_alphanumeric) {
        return None;
    }
    let words = host.resume_command().iter().copied();
    Some(words.chain([session.as_str()]).map(String::from).collect())
}

/// Whether a transcript is there, though its host may have compressed it since.
pub fn has_kept(transcript: &Path) -> bool {
    let compressed = transcript.with_added_extension(interface::COMPRESSED);
    stamp(transcript).is_some() || compressed.exists()
}

/// How far a transcript has grown, or `None` if it is not there. It need not be a file.
pub fn stamp(transcript: &Path) -> Option<Stamp> {
    match std::fs::metadata(transcript) {
        Ok(metadata) => Some(Stamp::of(&metadata)),
        Err(_) => opencode::Session::at(transcript)?.stamp().ok()?,
    }
}

/// Whether the file is named like a host's database of many sessions.
pub fn is_database_name(path: &Path) -> bool {
    opencode::is_database_name(path)
}

/// The transcripts in an SQLite file, or `None` if it is no host's.
pub fn transcripts_in_database(path: &Path) -> Result<Option<Vec<PathBuf>>> {
    opencode::sessions_in(path)
}

/// Whether a path names one session in a host's database.
pub fn is_in_database(path: &Path) -> bool {
    opencode::Session::at(path).is_some_and(|session| matches!(session.stamp(), Ok(Some(_))))
}

/// Whether some host wrote the file.
pub fn is_transcript(path: &Path) -> Result<bool> {
    let file = File::open(path)?;
    Ok(self_named(&file)?.is_some() || CLAUDE_CODE.recognises(&file)?)
}

fn self_named(file: &File) -> io::Result<Option<&'static dyn Host>> {
    for &host in SELF_NAMING {
        if host.recognises(file)? {
            return Ok(Some(host));
        }
    }
    Ok(None)
}

/// Returns `None` for a file that is not there or has no dialogue, which is usual early in a
/// session. `session` is for a transcript that names none.
pub fn open_transcript(path: &Path, session: Option<&SessionId>) -> Result<Option<Opened>> {
    let open = || {
        if let Some(session) = opencode::Session::at(path) {
            return session.open();
        }
        let Some(file) = interface::open_file(path)? else {
            return Ok(None);
        };
        let host = self_named(&file)?.unwrap_or(&CLAUDE_CODE);
        host.open(file, path, session)
    };
    open().with_context(|| format!("cannot read the transcript {}", path.display()))
}
