//! Reads a transcript in batches, with no lock held.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::Policy;
use crate::app::App;
use crate::config::Config;
use crate::project::Project;
use crate::store::{Cursor, Evidence, Stamp};
use crate::text::hash;
use crate::transcript::{Event, Header, Reader, Skipped};

/// A batch ends at the first turn that starts past either of these, to keep transactions short.
const BATCH_EVENTS: usize = 300;
const BATCH_BYTES: u64 = 16 << 20;
const FINGERPRINT_BYTES: u64 = 2048;

pub struct Source {
    pub path: PathBuf,
    pub header: Header,
    project: Option<Project>,
    evidence: Evidence,
    file: File,
}

#[derive(Clone, Copy, Default)]
pub struct Limit {
    pub deadline: Option<Instant>,
    /// How long the file was when a postponed hook fired. What came later may be under another mode.
    pub until: Option<u64>,
}

/// Whole turns of one transcript, except that the file's last may still grow.
pub struct Batch {
    pub path: String,
    pub header: Header,
    pub project: Option<Project>,
    pub evidence: Evidence,
    pub events: Vec<Event>,
    /// Where the cursor goes, if its revision is still the same.
    pub cursor: Cursor,
    pub skipped: Skipped,
    /// Given if the file was read to its end.
    pub whole: Option<Stamp>,
    pub is_last: bool,
    /// Nothing new was read.
    pub is_idle: bool,
}

pub fn is_excluded(cwd: &str, project: &Project, config: &Config) -> bool {
    config.excludes_folder(cwd)
        || project
            .root
            .as_ref()
            .is_some_and(|root| config.excludes_folder(root))
}

/// The name under which a transcript is stored.
pub fn stored_path(path: &Path) -> String {
    crate::redact::redact(&path.to_string_lossy())
}

fn open_file(path: &Path) -> Result<Option<File>> {
    // Opening a named pipe would wait for ever.
    match std::fs::metadata(path)
        .and_then(|metadata| metadata.is_file().then(|| File::open(path)).transpose())
    {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened?.context("it is not a file").map(Some),
    }
}

impl Source {
    /// Returns `None` for a file that is not there or has no dialogue, which is usual early in a session.
    pub fn open(path: &Path, session: Option<&str>, app: &App) -> Result<Option<Self>> {
        let path = std::path::absolute(path)?;
        Self::try_open(&path, session, app)
            .with_context(|| format!("cannot read the transcript {}", path.display()))
    }

    fn try_open(path: &Path, session: Option<&str>, app: &App) -> Result<Option<Self>> {
        let Some(file) = open_file(path)? else {
            return Ok(None);
        };
        let Some(mut header) = Header::read(&file, path, session)? else {
            return Ok(None);
        };
        let mut evidence = Evidence::OwnTranscript;
        if let Some(agent) = &header.agent {
            if header.lone_reply && app.store.agent(&agent.session, &agent.id)?.is_none() {
                return Ok(None);
            }
            // An agent may start in a subfolder or a worktree, but it belongs to its session's project.
            let read = |parent: PathBuf| {
                Header::read(&open_file(&parent).ok()??, &parent, None)
                    .ok()??
                    .cwd
            };
            let parents = header.parent_paths(path).find_map(read);
            header.cwd = parents.or(header.cwd);
            evidence = Evidence::OtherTranscript;
        }
        let project = header
            .cwd
            .as_deref()
            .map(Project::of)
            .map(|project| Project {
                remote: project.remote.or(header.remote.clone()),
                ..project
            });
        header.checkout = project
            .as_ref()
            .and_then(|project| project.checkout.clone());
        Ok(Some(Self {
            path: path.into(),
            header,
            project,
            evidence,
            file,
        }))
    }

    pub fn is_excluded(&self, config: &Config) -> bool {
        self.header
            .cwd
            .as_ref()
            .zip(self.project.as_ref())
            .is_some_and(|(cwd, project)| is_excluded(cwd, project, config))
    }

    fn fingerprint(&self, end: u64) -> io::Result<i64> {
        let mut bytes = Vec::new();
        for start in [0, end.saturating_sub(FINGERPRINT_BYTES)] {
            (&self.file).seek(SeekFrom::Start(start))?;
            (&self.file)
                .take(FINGERPRINT_BYTES.min(end))
                .read_to_end(&mut bytes)?;
        }
        Ok(hash::short(&[&bytes]))
    }

    pub fn read(
        &self,
        cursor: Cursor,
        policy: Policy,
        config: &Config,
        limit: Limit,
    ) -> Result<Batch> {
        self.try_read(cursor, policy, config, limit)
            .with_context(|| format!("cannot read the transcript {}", self.path.display()))
    }

    fn try_read(
        &self,
        mut cursor: Cursor,
        policy: Policy,
        config: &Config,
        limit: Limit,
    ) -> Result<Batch> {
        let stamp = Stamp::of(&self.file.metadata()?);
        let has_leftovers = cursor.passed_over || (cursor.text_withheld && config.capture.messages);
        if (policy == Policy::Explicit && has_leftovers)
            || cursor.fingerprint != self.fingerprint(cursor.end.position.offset)?
        {
            cursor = Cursor {
                revision: cursor.revision,
                ..Cursor::default()
            };
        }
        let read_before = cursor.end.position.offset;
        let rereads = cursor.textless || !policy.keeps_text(config);
        let start = if rereads {
            cursor.turn_start.clone()
        } else {
            cursor.end.clone()
        };
        let mut reader = Reader::new(&self.file, start, &self.header, config)?;

        let (mut is_last, mut kept_events) = (true, usize::MAX);
        while limit
            .until
            .is_none_or(|until| reader.offset() < until.max(read_before))
            && reader.advance()?
        {
            if reader.offset() <= read_before {
                reader.skipped = Skipped::default();
                continue;
            }
            let is_late = limit
                .deadline
                .is_some_and(|deadline| Instant::now() >= deadline);
            let boundary = reader
                .turn_start
                .as_ref()
                .filter(|(start, events)| start.position.offset > read_before && *events > 0);
            if let Some((start, events)) = boundary
                && (is_late
                    || *events >= BATCH_EVENTS
                    || start.position.offset - read_before >= BATCH_BYTES)
            {
                (cursor.end, cursor.turn_start) = (start.clone(), start.clone());
                (is_last, kept_events) = (false, *events);
                break;
            }
            if is_late {
                // Part of a turn will do only if its dialogue is stored.
                (is_last, kept_events) = (false, if rereads { 0 } else { usize::MAX });
                break;
            }
        }
        if kept_events == usize::MAX {
            cursor.end = reader.checkpoint();
            cursor.turn_start = reader
                .turn_start
                .take()
                .map_or(cursor.turn_start, |(start, _)| start);
        }
        let end = cursor.end.position.offset;
        cursor.fingerprint = self.fingerprint(end)?;
        ensure!(
            self.file.metadata()?.len() >= end,
            "it was cut short while it was being read; the next run starts over"
        );
        let skipped = reader.skipped;
        cursor.skipped += skipped;
        let mut events = reader.into_events();
        events.truncate(kept_events);
        Ok(Batch {
            path: stored_path(&self.path),
            header: self.header.clone(),
            project: self.project.clone(),
            evidence: self.evidence,
            events,
            cursor,
            skipped,
            whole: (is_last && limit.until.is_none_or(|until| until >= stamp.length))
                .then_some(stamp),
            is_last,
            is_idle: end == read_before,
        })
    }
}
