//! The coding agents that we work with. All that one of them does differently is in its folder.

mod claude;
mod codex;
mod interface;
mod program;

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};

use crate::domain::{HostName, SessionId};
use crate::transcript::Opened;
pub use claude::ClaudeCode;
pub use interface::{
    Answer, Caller, Change, HookCall, Host, InstallOptions, InstallScope, Integration, Outcome,
    Trigger, is_transcript_name, transcripts_under,
};

/// The host of every command that names no other.
pub static CLAUDE_CODE: ClaudeCode = ClaudeCode;

/// The hosts whose transcripts say at their start whose they are. Claude Code's do not.
static SELF_NAMING: [&dyn Host; 1] = [&codex::Codex];

/// The hosts that run our hooks.
pub static INTEGRATIONS: [&dyn Integration; 1] = [&CLAUDE_CODE];

/// The program and arguments that reopen a session, if it is a host's rather than another tool's.
pub fn resume_arguments(host: &str, session: &SessionId) -> Option<Vec<String>> {
    let host: &dyn Host = match host.parse().ok()? {
        HostName::ClaudeCode => &CLAUDE_CODE,
        HostName::Codex => &codex::Codex,
    };
    // An imported id can be anything, and must not pass for a flag.
    if !session.as_str().starts_with(char::is_alphanumeric) {
        return None;
    }
    let words = host.resume_command().iter().copied();
    Some(words.chain([session.as_str()]).map(String::from).collect())
}

/// Whether some host wrote the file.
pub fn is_transcript(path: &Path) -> Result<bool> {
    let file = File::open(path)?;
    Ok(self_named(&file)?.is_some() || CLAUDE_CODE.recognises(&file)?)
}

fn self_named(file: &File) -> io::Result<Option<&'static dyn Host>> {
    for host in SELF_NAMING {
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
        let Some(file) = interface::open_file(path)? else {
            return Ok(None);
        };
        let host = self_named(&file)?.unwrap_or(&CLAUDE_CODE);
        host.open(file, path, session)
    };
    open().with_context(|| format!("cannot read the transcript {}", path.display()))
}
