//! Reads a transcript in batches, with no lock held.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};

use super::cursor::Cursor;
use super::forecast::Forecasts;
use super::policy::{self, Policy};
use crate::app::App;
use crate::config::Config;
use crate::domain::SessionId;
use crate::host;
use crate::project::Project;
use crate::store::Store;
use crate::transcript::{Header, Opened, Piece, ReadOptions, Transcript};

pub struct Source {
    pub path: PathBuf,
    pub header: Header,
    pub(super) project: Option<Project>,
    transcript: Box<dyn Transcript>,
}

#[derive(Clone, Copy, Default)]
pub struct Limit {
    pub deadline: Option<Instant>,
    /// How long the file was when a postponed hook fired.
    pub until: Option<u64>,
}

/// A piece of a transcript, with all that is needed to commit it.
pub struct Batch {
    pub path: String,
    pub header: Header,
    pub project: Option<Project>,
    pub piece: Piece,
    /// Where the cursor goes, if its revision is still the same.
    pub cursor: Cursor,
    pub forecasts: Forecasts,
}

/// The name under which a transcript is stored.
pub fn stored_path(path: &Path) -> String {
    crate::redact::redact(&path.to_string_lossy())
}

/// Whether the file's length is not what it was when it was last read.
pub fn has_news(store: &Store, path: &Path) -> Result<bool> {
    let length = host::stamp(path).map_or(0, |stamp| stamp.length);
    Ok(length > 0 && !store.has_read(&stored_path(path), length)?)
}

impl Source {
    /// Returns `None` for a file that is not there or has no dialogue.
    pub fn open(path: &Path, session: Option<&SessionId>, app: &App) -> Result<Option<Self>> {
        let path = std::path::absolute(path)?;
        let Some(Opened {
            mut header,
            transcript,
        }) = host::open_transcript(&path, session)?
        else {
            return Ok(None);
        };
        if header.lone_reply
            && let Some(agent) = &header.agent
            && app.store.agent(&agent.session, &agent.id)?.is_none()
        {
            return Ok(None);
        }
        let project = header.cwd.as_deref().map(Project::of);
        let project = project.map(|here| here.with_recorded_remote(header.remote.as_deref()));
        if let Some(project) = &project {
            header.checkout = project.checkout.clone();
        }
        Ok(Some(Self {
            path,
            header,
            project,
            transcript,
        }))
    }

    pub fn is_excluded(&self, config: &Config) -> bool {
        match (&self.header.cwd, &self.project) {
            _ if self.header.is_observer => true,
            (Some(cwd), Some(project)) => policy::is_excluded(cwd, project, config),
            _ => false,
        }
    }

    pub fn cursor(&self, store: &Store) -> Result<Cursor> {
        Cursor::load(store, &self.header.stream())
    }

    pub fn read(
        &self,
        mut cursor: Cursor,
        policy: Policy,
        config: &Config,
        limit: Limit,
    ) -> Result<Batch> {
        let has_leftovers = cursor.passed_over || (cursor.text_withheld && config.capture.messages);
        if policy == Policy::Explicit && has_leftovers {
            cursor.rewind();
        }
        let options = ReadOptions {
            header: &self.header,
            config,
            whole_turns: cursor.textless || !policy.keeps_text(config),
            deadline: limit.deadline,
            until: limit.until,
        };
        let mut piece = self
            .transcript
            .read(&cursor.bookmark, &options)
            .with_context(|| format!("cannot read the transcript {}", self.path.display()))?;
        if piece.started_over {
            cursor.rewind();
        }
        cursor.bookmark = std::mem::take(&mut piece.bookmark);
        cursor.skipped += piece.skipped;
        Ok(Batch {
            path: stored_path(&self.path),
            header: self.header.clone(),
            project: self.project.clone(),
            piece,
            cursor,
            forecasts: Forecasts::new(),
        })
    }
}
