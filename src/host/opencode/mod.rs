//! OpenCode. It runs a JavaScript plugin instead of hooks, and keeps all sessions in one database.

mod files;
mod hook;
mod install;
mod messages;
mod parser;
mod record;
mod session;
mod tools;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::interface::{Answer, Change, HookCall, Host, InstallOptions, InstallScope, Integration};
use crate::domain::{Check, HostName, SessionId};
use crate::store::opencode::Database;
use crate::transcript::Opened;
pub use files::is_database_name;
pub use session::{Session, all_in as sessions_in};

pub struct OpenCode;

/// None of its transcripts is a file. [`Session`] opens them.
impl Host for OpenCode {
    fn recognises(&self, _: &File) -> io::Result<bool> {
        Ok(false)
    }

    fn open(&self, _: File, _: &Path, _: Option<&SessionId>) -> Result<Option<Opened>> {
        Ok(None)
    }

    fn resume_command(&self) -> &'static [&'static str] {
        &["opencode", "--session"]
    }
}

impl Integration for OpenCode {
    fn name(&self) -> HostName {
        HostName::OpenCode
    }

    fn is_present(&self) -> bool {
        let mut folders = [files::config_dir(), files::data_dir()].into_iter();
        folders.any(|folder| folder.is_ok_and(|folder| folder.exists()))
    }

    fn history_dir(&self) -> Result<PathBuf> {
        files::data_dir()
    }

    fn history(&self) -> Result<Vec<PathBuf>> {
        files::databases()
    }

    fn transcripts(&self) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for path in files::databases()? {
            let found = sessions_in(&path);
            let found = found.with_context(|| format!("cannot read {}", path.display()))?;
            paths.extend(found.unwrap_or_default());
        }
        Ok(paths)
    }

    /// A database that cannot be read must not hinder the search for another host's session.
    fn main_transcripts(&self) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for path in files::databases()? {
            let ids = Database::open(&path).and_then(|database| database.main_session_ids());
            paths.extend(session::paths_of(&path, ids.unwrap_or_default()));
        }
        Ok(paths)
    }

    fn is_agent_transcript(&self, path: &Path) -> bool {
        let lineage = Session::at(path).and_then(|session| session.lineage().ok()?);
        lineage.is_some_and(|lineage| lineage.agent_id().is_some())
    }

    // A database that cannot be read is reported when the session itself is.
    fn agent_transcripts(&self, main: &Path, _: bool) -> Vec<PathBuf> {
        let agents = Session::at(main).and_then(|session| session.agents().ok());
        agents.unwrap_or_default()
    }

    fn recent_transcripts(&self, transcript: &Path) -> Vec<PathBuf> {
        let recent = Session::at(transcript).and_then(|session| session.recent_neighbours().ok());
        recent.unwrap_or_default()
    }

    fn typed_text(&self, prompt: &str) -> Option<String> {
        hook::typed_text(prompt)
    }

    fn read_hook(&self, json: &str, _: bool) -> Result<Option<HookCall>> {
        hook::read(json)
    }

    fn answer_hook(&self, _: &HookCall, answer: Answer) -> Option<String> {
        hook::answer(answer)
    }

    fn install(&self, scope: InstallScope, options: &InstallOptions) -> Result<Vec<Change>> {
        install::install(scope, options.dry_run)
    }

    fn advice(&self, _: InstallScope) -> Option<String> {
        Some("OpenCode loads the plugin when it next starts.".into())
    }

    fn uninstall(&self, scope: InstallScope, dry_run: bool) -> Result<Vec<Change>> {
        install::uninstall(scope, dry_run)
    }

    fn is_registered(&self, folder: Option<&str>) -> bool {
        !install::found(folder).is_empty()
    }

    fn check_registration(&self, folder: Option<&str>) -> Result<Vec<Check>> {
        install::check(folder)
    }
}
