//! Joins what an importer yields with the store, applying redaction, exclusions and tombstones.
//! Every step gives the same result in any order and any number of times.

mod entries;
mod foreign;
mod lineage;
mod records;
mod tombstones;

use std::collections::HashMap;

use anyhow::Result;

use super::item::Item;
use super::report::Report;
use crate::app::App;
use crate::capture::{self, Derivation, erase::Erasure};
use crate::domain::time::Millis;
use crate::domain::{Content, Digest, Place, ProjectId, RemoteId, SessionId};
use crate::project::Project;
use crate::store::{self, Tx};
pub use tombstones::Loss;
use tombstones::{Pending, Permit};

/// Stores the items of one file.
pub struct Driver<'a> {
    app: &'a App,
    report: &'a mut Report,
    /// Where the items come from, if that is a remote. It need not be sent them.
    remote: Option<RemoteId>,
    /// By the file's key for each; `None` if the project is excluded.
    projects: HashMap<String, Option<Target>>,
    /// By the file's key, when a project was forgotten that has been merged with another since.
    forgotten_projects: HashMap<String, Millis>,
    /// The file's memories that we have forgotten, with when. Its dialogue may quote them.
    forgotten: Vec<(ProjectId, Content, Place, Millis)>,
    /// The tombstones that have been read, and wait until it is known how much they erase.
    pending: Vec<Pending>,
    /// The sessions whose summaries a tombstone has outdated.
    outdated: Vec<SessionId>,
    /// Whether one of the file's tombstones erased any text.
    has_erased: bool,
    /// How often each session has said each of another tool's prompts.
    repeats: HashMap<(SessionId, Digest), usize>,
}

/// The project of ours that one of the file's goes into.
#[derive(Clone)]
struct Target {
    id: ProjectId,
    root: Option<String>,
}

impl<'a> Driver<'a> {
    pub fn new(app: &'a App, report: &'a mut Report) -> Self {
        Self {
            app,
            report,
            remote: None,
            projects: HashMap::new(),
            forgotten_projects: HashMap::new(),
            forgotten: Vec::new(),
            pending: Vec::new(),
            outdated: Vec::new(),
            has_erased: false,
            repeats: HashMap::new(),
        }
    }

    pub fn taking_from(mut self, remote: RemoteId) -> Self {
        self.remote = Some(remote);
        self
    }

    /// Stores a batch in one transaction, and then lets a waiting hook have its turn.
    pub fn store(&mut self, batch: Vec<Item>) -> Result<()> {
        let app = self.app;
        app.store.write(|tx| {
            tx.taking_from(self.remote, || {
                for item in batch {
                    match self.join(tx, item) {
                        Err(error) if store::is_refusal(&error) => self.count_malformed(),
                        outcome => outcome?,
                    }
                }
                Ok(())
            })
        })?;
        store::give_way();
        Ok(())
    }

    /// Does what can be done only once all of another store's entries are here.
    pub fn finish_export(mut self, permit: Permit) -> Result<()> {
        self.apply_tombstones(permit)?;
        if self.has_erased {
            lineage::remove_forgotten_descriptions(&self.app.store)?;
        }
        self.app.store.write_durably(|tx| {
            tx.break_merge_chains()?;
            let mut erasure = Erasure::new(tx, &self.app.config);
            for (project, content, place, at) in &self.forgotten {
                erasure.erase_traces(*project, content, place, *at)?;
            }
            erasure.finish()?;
            // We may have turns of a session that the file's author never had.
            let mut derivation = Derivation::new(tx, &self.app.config);
            for session in &self.outdated {
                if tx.keyed(&session.summary())?.is_none() {
                    derivation.touch_session(session);
                }
            }
            derivation.finish()
        })?;
        if self.has_erased || !self.forgotten.is_empty() {
            self.app.store.scrub()?;
        }
        Ok(())
    }

    fn join(&mut self, tx: &Tx, item: Item) -> Result<()> {
        match item {
            Item::Record(record) => self.join_record(tx, record)?,
            Item::Foreign(foreign) => self.join_foreign(tx, *foreign)?,
            Item::Malformed => self.count_malformed(),
            Item::TooLong => self.report.tally.skipped.too_long += 1,
        }
        Ok(())
    }

    fn count_malformed(&mut self) {
        self.report.tally.skipped.malformed += 1;
    }

    fn count_withheld(&mut self) {
        self.report.tally.withheld += 1;
    }

    fn count_known(&mut self) {
        self.report.tally.known += 1;
    }

    fn is_excluded(&self, project: &Project) -> bool {
        capture::is_project_excluded(project, &self.app.config)
    }
}
