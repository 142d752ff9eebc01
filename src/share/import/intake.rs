//! Takes in the parts that `sync` has fetched, as if they were one export.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::driver::{Driver, Loss};
use super::export_file;
use super::report::Report;
use crate::app::App;
use crate::capture::Derivation;
use crate::domain::RemoteId;
use crate::share::record::Record;

/// Give it the projects and tombstones first, and the curation last.
pub struct Intake<'a> {
    app: &'a App,
    remote: RemoteId,
    driver: Driver<'a>,
    permit: &'a dyn Fn(Loss) -> Result<()>,
}

impl<'a> Intake<'a> {
    pub fn new(
        app: &'a App,
        remote: RemoteId,
        permit: &'a dyn Fn(Loss) -> Result<()>,
        report: &'a mut Report,
    ) -> Self {
        Self {
            app,
            remote,
            driver: Driver::new(app, report).taking_from(remote),
            permit,
        }
    }

    /// Its tombstones wait for [`Self::erase`].
    pub fn take(&mut self, part: &[u8]) -> Result<()> {
        let first_line = part.split(|byte| *byte == b'\n').next().unwrap_or_default();
        ensure!(
            export_file::is_export(&String::from_utf8_lossy(first_line)),
            "it is not an export"
        );
        let is_whole = export_file::read(part, |batch| self.driver.store(batch))?;
        ensure!(is_whole, "it is truncated");
        Ok(())
    }

    pub fn erase(&mut self) -> Result<()> {
        self.driver.apply_tombstones(self.permit)
    }

    /// An import only adds. But a turn that went on or was rewound after its last sync may have
    /// lost findings, so it is derived again here as it was there.
    pub fn revise(&self, earlier: &[u8], later: &[u8]) -> Result<()> {
        let kept: HashSet<&[u8]> = later.split(|byte| *byte == b'\n').collect();
        let mut turns = Vec::new();
        for line in earlier.split(|byte| *byte == b'\n') {
            if kept.contains(line) {
                continue;
            }
            match serde_json::from_slice(line) {
                Ok(Record::Turn(turn)) => turns.push(turn.key),
                Ok(Record::Entry(entry)) => {
                    turns.extend(entry.sightings.into_iter().filter_map(|it| it.place.turn));
                }
                _ => {}
            }
        }
        if turns.is_empty() {
            return Ok(());
        }
        self.app.store.write(|tx| {
            let mut derivation = Derivation::new(tx, &self.app.config);
            for turn in &turns {
                derivation.touch(turn);
            }
            tx.taking_from(Some(self.remote), || derivation.finish())?;
            Ok(())
        })
    }

    pub fn finish(self) -> Result<()> {
        self.driver.finish_export(self.permit)?;
        super::erase_forgotten_names(self.app)
    }
}
