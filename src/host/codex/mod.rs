//! Codex CLI.

mod approval;
mod calls;
mod compressed;
mod config;
mod files;
mod hooks;
mod install;
mod meta;
mod payload;
mod prompt;
mod record;
mod registration;
mod related;
mod rollout;
mod state;

use std::fs::File;
use std::io::{self, Cursor};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::interface::{
    Change, HookCall, Host, InstallOptions, InstallScope, Integration, has_string,
    starts_with_string,
};
use crate::domain::{Check, HostName, SessionId, Stamp};
use crate::transcript::{JsonLines, Opened, Transcript};
use compressed::Compressed;
use meta::Meta;
use state::ParserState;

const HOST: HostName = HostName::Codex;

pub struct Codex;

impl Host for Codex {
    fn recognises(&self, file: &File) -> io::Result<bool> {
        starts_with_string(compressed::plain_text(file)?, "session_meta")
    }

    fn open(&self, file: File, path: &Path, _: Option<&SessionId>) -> Result<Option<Opened>> {
        let Some(meta) = Meta::read(&file)? else {
            return Ok(None);
        };
        let header = meta.header(path, Stamp::of(&file.metadata()?))?;
        let transcript: Box<dyn Transcript> = if compressed::is_compressed(&file)? {
            Box::new(Compressed::<ParserState>::new(file))
        } else {
            Box::new(JsonLines::<ParserState>::new(file))
        };
        Ok(Some(Opened { header, transcript }))
    }

    fn has_turns(&self, file: &File) -> io::Result<bool> {
        if Meta::read(file)?.is_some_and(|meta| meta.opens_with_copy()) {
            return Ok(false);
        }
        if compressed::is_compressed(file)? {
            return has_string(Cursor::new(compressed::unpack(file)?), "assistant");
        }
        has_string(file, "assistant")
    }

    fn resume_command(&self) -> &'static [&'static str] {
        &["codex", "resume"]
    }
}

impl Integration for Codex {
    fn name(&self) -> HostName {
        HOST
    }

    fn is_present(&self) -> bool {
        files::home().is_ok_and(|home| home.exists())
    }

    fn history_dir(&self) -> Result<PathBuf> {
        Ok(files::home()?.join(files::SESSIONS))
    }

    fn history(&self) -> Result<Vec<PathBuf>> {
        let archive = files::home()?.join(files::ARCHIVE);
        Ok(vec![self.history_dir()?, archive])
    }

    fn session_in_path(&self, transcript: &Path) -> Option<String> {
        files::Name::of(transcript).map(|name| name.thread.into())
    }

    fn is_agent_transcript(&self, path: &Path) -> bool {
        files::Name::of(path).is_some() && Meta::at(path).is_some_and(|meta| meta.is_agent())
    }

    fn agent_transcripts(&self, main: &Path, widely: bool) -> Vec<PathBuf> {
        related::agent_rollouts(main, widely)
    }

    fn recent_transcripts(&self, transcript: &Path) -> Vec<PathBuf> {
        related::recent_in_same_folder(transcript)
    }

    fn typed_text(&self, prompt: &str) -> Option<String> {
        prompt::typed_text(prompt).map(String::from)
    }

    fn read_hook(&self, json: &str, _: bool) -> Result<Option<HookCall>> {
        payload::read(json)
    }

    fn install(&self, scope: InstallScope, options: &InstallOptions) -> Result<Vec<Change>> {
        install::install(scope, options.dry_run)
    }

    fn advice(&self, scope: InstallScope) -> Option<String> {
        Some(install::advice(scope))
    }

    fn uninstall(&self, scope: InstallScope, dry_run: bool) -> Result<Vec<Change>> {
        install::uninstall(scope, dry_run)
    }

    fn is_registered(&self, folder: Option<&str>) -> bool {
        registration::is_registered(folder)
    }

    fn check_registration(&self, folder: Option<&str>) -> Result<Vec<Check>> {
        registration::check(folder)
    }
}
