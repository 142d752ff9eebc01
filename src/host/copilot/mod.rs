//! GitHub Copilot CLI.

mod events;
mod files;
mod hooks;
mod install;
mod record;
mod shell;
mod state;
mod tools;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::interface::{
    Answer, Caller, Change, HookCall, Host, InstallOptions, InstallScope, Integration, has_string,
    opens_with,
};
use super::payload;
use crate::domain::{Check, HostName, SessionId, Stamp, time};
use crate::transcript::records::{self, Position, Records};
use crate::transcript::{Header, JsonLines, Opened};
use crate::{paths, project};
use hooks::Payload;
pub use hooks::is_own_payload;
use record::Record;
use state::Events;

pub struct Copilot;

impl Host for Copilot {
    fn recognises(&self, file: &File) -> io::Result<bool> {
        opens_with(file, "session.start")
    }

    fn open(&self, file: File, _: &Path, _: Option<&SessionId>) -> Result<Option<Opened>> {
        let Some(header) = header(&file)? else {
            return Ok(None);
        };
        let transcript = Box::new(JsonLines::<Events>::new(file));
        Ok(Some(Opened { header, transcript }))
    }

    fn has_turns(&self, file: &File) -> io::Result<bool> {
        Ok(has_string(file, "assistant.turn_end")? || has_string(file, "assistant.message")?)
    }

    fn resume_command(&self) -> &'static [&'static str] {
        &["copilot", "--resume"]
    }
}

/// Returns `None` while the first record is half written.
fn header(file: &File) -> Result<Option<Header>> {
    let mut records = Records::new(file, Position::default())?;
    let Some(records::Record::Json { bytes, .. }) = records.next()? else {
        return Ok(None);
    };
    let parsed = records::parse_leniently(bytes, |json| {
        let record: Record = serde_json::from_str(json)?;
        Ok((record.data()?, record.timestamp))
    });
    let ((start, timestamp), _) = parsed.context("its session.start record is not valid")?;
    let session = payload::id(start.session_id.as_deref());
    let context = start.context.unwrap_or_default();
    let repository = context.repository_host.zip(context.repository);
    Ok(Some(Header {
        host: HostName::Copilot,
        session: session.context("its session.start record has no sessionId")?,
        cwd: context.cwd,
        remote: repository
            .and_then(|(host, name)| project::normalise_remote(&format!("https://{host}/{name}"))),
        version: payload::id(start.copilot_version.as_deref()),
        opened_at: match timestamp.as_deref().and_then(time::parse) {
            Some(at) => at,
            None => Stamp::of(&file.metadata()?).modified_at,
        },
        ..Header::default()
    }))
}

impl Integration for Copilot {
    fn name(&self) -> HostName {
        HostName::Copilot
    }

    fn is_present(&self) -> bool {
        files::config_dir().is_ok_and(|folder| folder.is_dir())
    }

    fn history_dir(&self) -> Result<PathBuf> {
        files::history_dir()
    }

    fn history(&self) -> Result<Vec<PathBuf>> {
        Ok(files::transcripts_in(&files::history_dir()?))
    }

    fn session_in_path(&self, transcript: &Path) -> Option<String> {
        files::session_in_path(transcript).map(String::from)
    }

    fn recent_transcripts(&self, transcript: &Path) -> Vec<PathBuf> {
        files::recent_transcripts(transcript)
    }

    fn ends_turns_unwritten(&self) -> bool {
        true
    }

    fn typed_text(&self, prompt: &str) -> Option<String> {
        hooks::typed_text(prompt)
    }

    fn read_hook(&self, json: &str, _: bool) -> Result<Option<HookCall>> {
        Ok(payload::parse::<Payload>(json)?.into_call())
    }

    fn answer_hook(&self, call: &HookCall, answer: Answer) -> Option<String> {
        hooks::answer(call, answer)
    }

    fn mcp_caller(&self) -> Caller {
        let session = std::env::var("COPILOT_AGENT_SESSION_ID").ok();
        Caller {
            folder: paths::working_dir(),
            session: payload::id(session.as_deref()),
        }
    }

    fn install(&self, scope: InstallScope, options: &InstallOptions) -> Result<Vec<Change>> {
        install::install(scope, options.dry_run)
    }

    fn advice(&self, scope: InstallScope) -> Option<String> {
        let advice = "Copilot CLI reads a project's hooks and servers once you trust its folder.";
        matches!(scope, InstallScope::Project(_)).then(|| advice.into())
    }

    fn uninstall(&self, scope: InstallScope, dry_run: bool) -> Result<Vec<Change>> {
        install::uninstall(scope, dry_run)
    }

    fn is_registered(&self, folder: Option<&str>) -> bool {
        install::is_registered(folder)
    }

    fn check_registration(&self, folder: Option<&str>) -> Result<Vec<Check>> {
        install::check(folder)
    }
}
