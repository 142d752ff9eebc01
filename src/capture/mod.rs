//! Read, extract, commit: every way by which something gets into the store.

mod admit;
pub mod derive;
pub mod discover;
pub mod erase;
pub mod import;
mod ingest;
mod lineage;
pub mod note;
mod payload;
mod placing;
mod source;
pub mod spool;

use std::ops::AddAssign;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use crate::app::App;
use crate::config::{Config, Mode};
use crate::domain::{Entry, Kind, Level, time};
use crate::project::Project;
use crate::store::{self, Store};
use crate::transcript::Skipped;
pub use ingest::LAST_CAPTURE;
pub use payload::{Request, Said, Talk};
use source::{Limit, Source};

/// Who is capturing, and so how much may be stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Policy {
    /// A hook, under the mode that was in force when it fired.
    Hook(Mode),
    /// A person asked, so what hooks passed over is taken too.
    Explicit,
}

impl Policy {
    fn level(self) -> Level {
        match self {
            Self::Explicit | Self::Hook(Mode::Always) => Level::Everything,
            Self::Hook(Mode::Decisions) => Level::Decisions,
            Self::Hook(Mode::Manual | Mode::Off) => Level::Nothing,
        }
    }

    fn keeps_text(self, config: &Config) -> bool {
        config.capture.messages && self.level() == Level::Everything
    }
}

/// What a capture added, and what it had already.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    pub messages: u64,
    pub insights: u64,
    pub observations: u64,
    pub summaries: u64,
    pub notes: u64,
    pub known: u64,
    /// Memories that were removed because their source no longer yields them.
    pub removed: u64,
    /// Entries that were not stored because they are forgotten or excluded.
    pub withheld: u64,
    pub skipped: Skipped,
}

impl Tally {
    fn count(&mut self, kind: Kind, is_new: bool) {
        *match kind {
            _ if !is_new => &mut self.known,
            Kind::Message => &mut self.messages,
            Kind::Insight => &mut self.insights,
            Kind::Observation => &mut self.observations,
            Kind::Summary => &mut self.summaries,
            Kind::Note => &mut self.notes,
        } += 1;
    }

    /// `3 messages, 1 insight`, or `nothing`.
    pub fn describe_new(&self) -> String {
        let counts = [
            (self.messages, "message"),
            (self.insights, "insight"),
            (self.observations, "observation"),
            (self.summaries, "summary"),
            (self.notes, "note"),
        ];
        let parts: Vec<String> = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, noun)| crate::text::count(count, noun))
            .collect();
        if parts.is_empty() {
            "nothing".into()
        } else {
            parts.join(", ")
        }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.messages += other.messages;
        self.insights += other.insights;
        self.observations += other.observations;
        self.summaries += other.summaries;
        self.notes += other.notes;
        self.known += other.known;
        self.removed += other.removed;
        self.withheld += other.withheld;
        self.skipped += other.skipped;
    }
}

/// One pass over transcripts, with its policy and its time limit.
pub struct Run<'a> {
    app: &'a App,
    policy: Policy,
    deadline: Option<Instant>,
    pub tally: Tally,
    /// The time ran out before the work was done.
    pub unfinished: bool,
}

impl<'a> Run<'a> {
    pub fn new(app: &'a App, policy: Policy, deadline: Option<Instant>) -> Self {
        Self {
            app,
            policy,
            deadline,
            tally: Tally::default(),
            unfinished: false,
        }
    }

    fn is_late(&mut self) -> bool {
        self.unfinished |= self
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline);
        self.unfinished
    }

    /// Captures what a hook was told of.
    pub fn request(&mut self, request: &Request) -> Result<()> {
        if let (Policy::Hook(Mode::Off), Some(prompt)) = (self.policy, &request.prompt_id) {
            self.app.store.write(|tx| admit::bar_prompt(tx, prompt))?;
        }
        let mut talk = request.talk.as_ref();
        let mut is_excluded = false;
        for file in &request.files {
            let Some(source) = Source::open(&file.path, request.session.as_deref(), self.app)?
            else {
                continue;
            };
            is_excluded |= source.is_excluded(&self.app.config);
            let agent = source.header.agent.as_ref().map(|agent| &agent.id);
            let own = talk.take_if(|talk| talk.agent.as_ref().map(|agent| &agent.id) == agent);
            self.source(&source, own.map(|talk| (request, talk)), file.length)?;
        }
        let project = request.cwd.as_deref().map(Project::of);
        is_excluded |= request
            .cwd
            .as_ref()
            .zip(project.as_ref())
            .is_some_and(|(cwd, project)| source::is_excluded(cwd, project, &self.app.config));
        if let Some(talk) = talk.filter(|_| !is_excluded && !self.unfinished) {
            let config = &self.app.config;
            self.tally += self.app.store.write(|tx| {
                payload::commit(tx, config, self.policy, project.as_ref(), request, talk)
            })?;
        }
        Ok(())
    }

    /// Captures those of the files that have changed since they were last read.
    /// Returns how many it got through.
    pub fn catch_up(&mut self, files: &[PathBuf]) -> Result<usize> {
        for (index, path) in files.iter().enumerate() {
            if !discover::has_news(&self.app.store, path)? {
                continue;
            }
            if self.is_late() {
                return Ok(index);
            }
            // One unreadable file must not hold up the others.
            match self.file(path) {
                Err(error) if !store::is_store_fault(&error) => self.app.log().failure(&error),
                outcome => outcome?,
            }
            if self.unfinished {
                return Ok(index);
            }
        }
        Ok(files.len())
    }

    pub fn file(&mut self, path: &Path) -> Result<()> {
        let stamp = std::fs::metadata(path)
            .ok()
            .map(|metadata| store::Stamp::of(&metadata));
        if let Some(source) = Source::open(path, None, self.app)? {
            return self.source(&source, None, None);
        }
        // Old clients left many files without dialogue. Noting them spares opening them at every start.
        let Some(stamp) = stamp.filter(|stamp| stamp.modified_at < time::now() - time::DAY) else {
            return Ok(());
        };
        let name = source::stored_path(path);
        self.app
            .store
            .write(|tx| tx.save_cursor(&name, &name, &Default::default(), Some(stamp)))
            .map(drop)
    }

    /// Reads with no lock held, then commits unless another process has moved the cursor meanwhile.
    fn source(
        &mut self,
        source: &Source,
        talk: Option<(&Request, &Talk)>,
        until: Option<u64>,
    ) -> Result<()> {
        let App { store, config, .. } = self.app;
        while !source.is_excluded(config) && !self.unfinished {
            let cursor = store.cursor(&source.header.stream())?;
            let batch = source.read(
                cursor,
                self.policy,
                config,
                Limit {
                    deadline: self.deadline,
                    until,
                },
            )?;
            let is_last = batch.is_last;
            let talk = talk.filter(|_| is_last);
            if batch.is_idle
                && talk.is_none()
                && (!is_last || !discover::has_news(store, &source.path)?)
            {
                self.unfinished = !is_last;
                break;
            }
            if let Some(tally) =
                store.write(|tx| ingest::commit(tx, config, self.policy, batch, talk))?
            {
                self.tally += tally;
                if is_last {
                    break;
                }
                store::give_way();
            }
            self.is_late();
        }
        Ok(())
    }
}

/// Every explicit way in starts here.
pub fn begin_explicitly(app: &App) -> Result<()> {
    ensure!(
        app.config.capture.mode != Mode::Off,
        "capture.mode is off, so nothing is stored; run `afterword config set capture.mode always` first"
    );
    // A hook that ran in mode `off` must leave its marks before anything reads those turns.
    spool::drain(app, None).map(drop)
}

/// Captures a session now, or with no id the latest one of the project in `folder`.
/// Returns its id and its summary, if it has one.
pub fn session(
    app: &App,
    id: Option<&str>,
    folder: Option<&str>,
) -> Result<(String, Option<Entry>, Tally)> {
    begin_explicitly(app)?;
    let (known, path) = discover::session(app, id, folder)?;
    let mut run = Run::new(app, Policy::Explicit, None);
    let source = path
        .map(|path| Source::open(&path, None, app))
        .transpose()?
        .flatten();
    if let Some(source) = &source {
        if source.is_excluded(&app.config) {
            bail!("that session's project is in capture.exclude_projects, so it is not stored");
        }
        run.source(source, None, None)?;
        discover::agent_files(&source.path, true)
            .iter()
            .try_for_each(|path| run.file(path))?;
    }
    let session = source
        .map(|source| source.header.session)
        .or(known)
        .context("that session has no dialogue yet")?;
    let summary = app.store.keyed(&Store::session_summary_key(&session))?;
    Ok((
        session,
        summary
            .map(|summary| app.store.entry(summary.id))
            .transpose()?
            .flatten(),
        run.tally,
    ))
}
