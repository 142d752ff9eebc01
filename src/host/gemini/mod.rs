//! Gemini CLI.

mod chat;
mod files;
mod header;
mod hooks;
mod install;
mod prompt;
mod record;
mod shell;
mod state;
mod tools;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::interface::{
    Change, HookCall, Host, InstallOptions, InstallScope, Integration, has_string, opens_with,
};
use super::payload;
use crate::domain::{Check, HostName, SessionId};
use crate::transcript::{JsonLines, Opened};
use hooks::Payload;
use state::Chat;

pub struct Gemini;

impl Host for Gemini {
    fn recognises(&self, file: &File) -> io::Result<bool> {
        opens_with(file, "projectHash")
    }

    fn open(&self, file: File, path: &Path, _: Option<&SessionId>) -> Result<Option<Opened>> {
        let Some(header) = header::read(&file, path)? else {
            return Ok(None);
        };
        let transcript = Box::new(JsonLines::<Chat>::new(file));
        Ok(Some(Opened { header, transcript }))
    }

    fn has_turns(&self, file: &File) -> io::Result<bool> {
        Ok(has_string(file, "gemini")? || has_string(file, "model")?)
    }

    fn resume_command(&self) -> &'static [&'static str] {
        &["gemini", "--resume"]
    }
}

impl Integration for Gemini {
    fn name(&self) -> HostName {
        HostName::Gemini
    }

    fn is_present(&self) -> bool {
        files::config_dir().is_ok_and(|folder| folder.is_dir())
    }

    fn history_dir(&self) -> Result<PathBuf> {
        files::history_dir()
    }

    fn history(&self) -> Result<Vec<PathBuf>> {
        files::chat_folders()
    }

    fn session_in_path(&self, transcript: &Path) -> Option<String> {
        header::session_id(transcript)
    }

    fn is_agent_transcript(&self, path: &Path) -> bool {
        files::is_agent_transcript(path)
    }

    fn agent_transcripts(&self, main: &Path, _: bool) -> Vec<PathBuf> {
        files::agent_transcripts(main)
    }

    fn project_folder<'a>(&self, transcript: &'a Path) -> Option<&'a Path> {
        files::project_folder(transcript)
    }

    fn typed_text(&self, prompt: &str) -> Option<String> {
        prompt::typed_text(prompt)
    }

    fn read_hook(&self, json: &str, _: bool) -> Result<Option<HookCall>> {
        Ok(payload::parse::<Payload>(json)?.into_call())
    }

    fn install(&self, scope: InstallScope, options: &InstallOptions) -> Result<Vec<Change>> {
        install::install(scope, options.dry_run)
    }

    fn advice(&self, _: InstallScope) -> Option<String> {
        Some("Gemini CLI runs hooks and MCP servers only in folders that you have trusted.".into())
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
