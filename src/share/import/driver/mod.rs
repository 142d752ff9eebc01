//! Joins what an importer yields with the store, applying redaction, exclusions and tombstones.
//! Every step gives the same result in any order and any number of times.

mod entries;
mod foreign;
mod lineage;
mod records;

use std::collections::HashMap;

use anyhow::Result;

use super::item::Item;
use super::report::Report;
use crate::app::App;
use crate::capture::{self, erase::Erasure};
use crate::domain::time::Millis;
use crate::domain::{Content, Digest, ProjectId, SessionId};
use crate::project::Project;
use crate::store::{self, Tx};

/// Stores the items of one file.
pub struct Driver<'a> {
    app: &'a App,
    report: &'a mut Report,
    /// By the file's key for each; `None` if the project is excluded.
    projects: HashMap<String, Option<Target>>,
    /// By the file's key, when a project was forgotten that has been merged with another since.
    forgotten_projects: HashMap<String, Millis>,
    /// Texts that the file has and that we have forgotten, with when. Its messages may quote them.
    forgotten: Vec<(ProjectId, Content, Millis)>,
    /// Whether one of the file's tombstones erased an entry.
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
            projects: HashMap::new(),
            forgotten_projects: HashMap::new(),
            forgotten: Vec::new(),
            has_erased: false,
            repeats: HashMap::new(),
        }
    }

    /// Stores a batch in one transaction, and then lets a waiting hook have its turn.
    pub fn store(&mut self, batch: Vec<Item>) -> Result<()> {
        let app = self.app;
        app.store.write(|tx| {
            for item in batch {
                match self.join(tx, item) {
                    Err(error) if store::is_refusal(&error) => self.count_malformed(),
                    outcome => outcome?,
                }
            }
            Ok(())
        })?;
        store::give_way();
        Ok(())
    }

    /// Does what can be done only once all of another store's entries are here.
    pub fn finish_export(self) -> Result<()> {
        let erased = self.app.store.write_durably(|tx| {
            tx.break_merge_chains()?;
            let mut erasure = Erasure::new(tx, &self.app.config);
            for (project, content, at) in &self.forgotten {
                erasure.cut_everywhere(*project, content, *at);
            }
            erasure.finish()
        })?;
        if erased.cut > 0 || self.has_erased {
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
        let folder = project.root.as_deref().unwrap_or(&project.name);
        capture::is_excluded(folder, project, &self.app.config)
    }
}
