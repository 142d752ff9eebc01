//! One pass over transcripts, with its policy and its time limit.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

use super::cursor::Cursor;
use super::policy::{self, Policy};
use super::request::Request;
use super::source::{self, Limit, Source};
use super::tally::Tally;
use super::{admit, commit};
use crate::app::App;
use crate::config::Mode;
use crate::domain::{Level, StreamKey, time};
use crate::project::Project;
use crate::{host, store};

pub struct Run<'a> {
    app: &'a App,
    policy: Policy,
    deadline: Option<Instant>,
    /// Asked as often as the time, and ends the run as that does.
    pub must_stop: fn(&App) -> bool,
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
            must_stop: |_| false,
            tally: Tally::default(),
            unfinished: false,
        }
    }

    /// Notes whether the time has run out.
    pub(super) fn check_time(&mut self) {
        self.unfinished |= self
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline);
        self.unfinished |= (self.must_stop)(self.app);
    }

    /// Captures what a hook was told of.
    pub fn request(&mut self, request: &Request) -> Result<()> {
        self.dialogue_of(request)?;
        if request.reads_again && !self.unfinished {
            self.queue_second_reading(request)?;
        }
        let store = &self.app.store;
        if (request.distills || request.syncs)
            && !self.unfinished
            && let Some(session) = &request.session
            && let Some(row) = store.session_row(session)?
        {
            if request.distills {
                // The oldest goes first, so that later notes can replace its own.
                store.write(|tx| tx.queue(store::Job::Distill(row), -request.at))?;
            }
            if request.syncs {
                store.write(|tx| tx.queue(store::Job::Sync(row), request.at))?;
            }
        }
        Ok(())
    }

    fn dialogue_of(&mut self, request: &Request) -> Result<()> {
        let App { store, config, .. } = self.app;
        if self.policy == Policy::Hook(Mode::Off)
            && let Some(prompt) = &request.prompt_id
        {
            store.write(|tx| admit::withhold_prompt(tx, prompt))?;
        }
        let mut unplaced = request.payload.as_ref();
        let mut is_excluded = false;
        let as_it_was = |project: Project| project.or_earlier(request.repository.as_ref());
        for file in &request.files {
            let Some(mut source) = Source::open(&file.path, request.session.as_ref(), self.app)?
            else {
                continue;
            };
            source.project = source.project.take().map(as_it_was);
            is_excluded |= source.is_excluded(config);
            let own = unplaced.take_if(|payload| payload.agent_id() == source.header.agent_id());
            self.unfinished |= (self.must_stop)(self.app);
            self.source(&source, own.and(Some(request)), file.length)?;
        }

        let Some(payload) = unplaced else {
            return Ok(());
        };
        let project = request.cwd.as_deref().map(Project::of).map(as_it_was);
        if let (Some(cwd), Some(project)) = (&request.cwd, &project) {
            is_excluded |= policy::is_excluded(cwd, project, config);
        }
        if !is_excluded && !self.unfinished {
            self.tally += store.write(|tx| {
                commit::payload(tx, config, self.policy, project.as_ref(), request, payload)
            })?;
        }
        Ok(())
    }

    /// The file of a session that was quickly over may not even be there yet.
    fn queue_second_reading(&self, request: &Request) -> Result<()> {
        let App { store, config, .. } = self.app;
        let (Some(session), Some(file)) = (&request.session, request.files.first()) else {
            return Ok(());
        };
        if !config.worker.auto || self.policy.level() == Level::Nothing {
            return Ok(());
        }
        let key = StreamKey::of(session, None);
        store.write(|tx| {
            tx.ensure_stream(&key, &source::stored_path(&file.path))?;
            match tx.stream_id(&key)? {
                Some(stream) => tx.queue(store::Job::CatchUp(stream), time::now()),
                None => Ok(()),
            }
        })
    }

    /// Captures those of the files that have changed since they were last read. Returns the files
    /// that there was no time for.
    pub fn catch_up<'f>(&mut self, files: &'f [PathBuf]) -> Result<&'f [PathBuf]> {
        for (index, path) in files.iter().enumerate() {
            if !source::has_news(&self.app.store, path)? {
                continue;
            }
            self.check_time();
            if !self.unfinished {
                match self.file(path) {
                    // One unreadable file must not hold up the others.
                    Err(error) if !store::is_store_fault(&error) => self.app.log().failure(&error),
                    outcome => outcome?,
                }
            }
            if self.unfinished {
                return Ok(&files[index..]);
            }
        }
        Ok(&[])
    }

    pub fn file(&mut self, path: &Path) -> Result<()> {
        self.file_until(path, None)
    }

    /// `length` is how long the file was when a postponed hook fired.
    pub(super) fn file_until(&mut self, path: &Path, length: Option<u64>) -> Result<()> {
        let stamp = host::stamp(path);
        if let Some(source) = Source::open(path, None, self.app)? {
            return self.source(&source, None, length);
        }
        // Old clients left many files without dialogue. Noting them spares opening them at every
        // start.
        if let Some(stamp) = stamp
            && stamp.modified_at < time::now() - time::DAY
        {
            let name = source::stored_path(path);
            let key = name.as_str().into();
            let store = &self.app.store;
            store.write(|tx| Cursor::default().save(tx, &key, &name, Some(stamp)))?;
        }
        Ok(())
    }

    /// Reads with no lock held, then commits unless another process has moved the cursor
    /// meanwhile. The messages of `request` go with the last batch.
    pub(super) fn source(
        &mut self,
        source: &Source,
        request: Option<&Request>,
        until: Option<u64>,
    ) -> Result<()> {
        let App { store, config, .. } = self.app;
        if source.is_excluded(config) {
            return Ok(());
        }
        let limit = Limit {
            deadline: self.deadline,
            until,
        };
        while !self.unfinished {
            let batch = source.read(source.cursor(store)?, self.policy, config, limit)?;
            let is_last = batch.piece.is_last;
            if batch.piece.is_idle && !is_last {
                self.unfinished = true;
                break;
            }
            if batch.piece.is_idle && request.is_none() && !source::has_news(store, &source.path)? {
                break;
            }
            let request = if is_last { request } else { None };
            let committed =
                store.write(|tx| commit::batch(tx, config, self.policy, batch, request))?;
            if let Some(tally) = committed {
                self.tally += tally;
                if is_last {
                    break;
                }
                store::give_way();
            }
            self.check_time();
        }
        Ok(())
    }
}
