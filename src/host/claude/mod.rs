//! Claude Code.

mod branch;
mod exec_form;
mod files;
mod header;
mod hooks;
mod install;
mod memory_file;
mod payload;
mod permissions;
mod prompt;
mod record;
mod registration;
mod relay;
mod skill;
mod state;
mod tools;
mod transcript;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::interface::{Caller, Change, HookCall, Host, InstallOptions, InstallScope, Integration};
use crate::domain::{Check, HostName, SessionId};
use crate::paths;
use crate::transcript::{JsonLines, Opened, has_known_record};
pub use exec_form::is_bare_hook;
use payload::Payload;
use state::ParserState;

pub struct ClaudeCode;

impl Host for ClaudeCode {
    fn recognises(&self, file: &File) -> io::Result<bool> {
        has_known_record::<ParserState>(file)
    }

    fn open(&self, file: File, path: &Path, session: Option<&SessionId>) -> Result<Option<Opened>> {
        let Some(header) = header::read(&file, path, session)? else {
            return Ok(None);
        };
        let transcript = Box::new(JsonLines::<ParserState>::new(file));
        Ok(Some(Opened { header, transcript }))
    }

    fn resume_command(&self) -> &'static [&'static str] {
        &["claude", "--resume"]
    }
}

impl Integration for ClaudeCode {
    fn name(&self) -> HostName {
        HostName::ClaudeCode
    }

    fn is_present(&self) -> bool {
        files::config_dir().is_ok_and(|folder| folder.exists())
    }

    fn is_registered(&self, folder: Option<&str>) -> bool {
        registration::Registration::read_leniently(folder).has_anything()
    }

    fn can_approve_tools(&self) -> bool {
        true
    }

    fn history_dir(&self) -> Result<PathBuf> {
        files::history_dir()
    }

    fn main_transcripts(&self) -> Result<Vec<PathBuf>> {
        files::main_transcripts()
    }

    fn is_agent_transcript(&self, path: &Path) -> bool {
        files::is_agent_transcript(path)
    }

    fn agent_transcripts(&self, main: &Path, widely: bool) -> Vec<PathBuf> {
        files::agent_transcripts(main, widely)
    }

    fn project_folder<'a>(&self, transcript: &'a Path) -> Option<&'a Path> {
        files::project_folder(transcript)
    }

    fn typed_text(&self, prompt: &str) -> Option<String> {
        prompt::typed_text(prompt)
    }

    fn read_hook(&self, json: &str, from_plugin: bool) -> Result<Option<HookCall>> {
        let payload = Payload::parse(json)?;
        let Some(name) = payload.hook_name() else {
            return Ok(None);
        };
        if from_plugin && registration::is_registered_for(name, payload.cwd.as_deref()) {
            return Ok(None);
        }
        payload.into_call(name)
    }

    fn last_branch(&self, transcript: &Path) -> Option<String> {
        branch::last_in(transcript)
    }

    fn mcp_caller(&self) -> Caller {
        let session = std::env::var("CLAUDE_CODE_SESSION_ID").ok();
        Caller {
            folder: files::launch_folder().or_else(paths::working_dir),
            session: session.filter(|id| !id.is_empty()).map(SessionId::from),
        }
    }

    fn install(&self, scope: InstallScope, options: &InstallOptions) -> Result<Vec<Change>> {
        install::install(scope, options)
    }

    fn uninstall(&self, scope: InstallScope, dry_run: bool) -> Result<Vec<Change>> {
        install::uninstall(scope, dry_run)
    }

    fn check_registration(&self, folder: Option<&str>) -> Result<Vec<Check>> {
        registration::check(folder)
    }
}
