//! One sync with one remote: fetch, take in what changed there, send what changed here.
//!
//! Taking in can be repeated, and a part counts as sent only after its push, so a sync may stop
//! anywhere. Each commit is built on the remote's newest, so there is never anything to merge.

use std::time::Duration;

use anyhow::Result;

use super::blobs::Blobs;
use super::marker::{self, Found};
use super::report::Report;
use super::repository::{Branch, Change, Repository};
use super::{Permit, personal, team};
use crate::app::App;
use crate::domain::time;
use crate::store::{Remote, Store};
use crate::text::hash;

/// How often a sync starts over because another push came first.
const MAX_ROUNDS: u32 = 20;
/// The longest pause between two rounds. Chance keeps rivals from meeting again.
const MAX_PAUSE_MS: u64 = 300;

pub struct Exchange<'a> {
    pub app: &'a App,
    pub repository: &'a Repository<'a>,
    pub remote: Remote,
    /// `None` for the person's own repository.
    pub member: Option<&'a team::Member<'a>>,
    pub permit: Permit<'a>,
    pub report: &'a mut Report,
}

pub fn machine_name(number: i64) -> String {
    format!("{number:016x}")
}

impl Exchange<'_> {
    pub fn run(mut self) -> Result<()> {
        let store = &self.app.store;
        let mut refused_at = None;
        let mut round = 0;
        loop {
            round += 1;
            self.repository.fetch()?;
            let mut blobs = self.repository.blobs()?;
            let found = marker::find(self.repository, &mut blobs, self.report.kind)?;
            self.take(&mut blobs, &found.branch)?;
            let Some((commit, files)) = self.commit(&mut blobs, &found)? else {
                break;
            };
            self.remote.offered = Some(commit.clone());
            store.write(|tx| tx.update_remote(&self.remote))?;
            let Err(error) = self.repository.push(&commit, &found.branch) else {
                self.remote.taken = self.remote.offered.take();
                self.report.files_sent += files;
                break;
            };
            // If the branch stood still, no race was lost.
            let head = Some(found.branch.head);
            if refused_at == head || round == MAX_ROUNDS {
                return Err(error);
            }
            refused_at = head;
            pause(store)?;
        }
        self.remote.synced_at = Some(time::now());
        self.remote.error = None;
        store.write(|tx| {
            tx.mark_claimed_sent(self.remote.id)?;
            tx.update_remote(&self.remote)
        })
    }

    fn take(&mut self, blobs: &mut Blobs, branch: &Branch) -> Result<()> {
        let changes = self.plan(branch.head.as_deref())?;
        if !changes.is_empty() {
            self.app.store.prepare_for_bulk()?;
            let fetched = (blobs, &changes[..]);
            match self.member {
                Some(member) => member.take(fetched, self.report)?,
                None => {
                    let permit = |loss| (self.permit)(&self.remote.url, loss);
                    personal::take(self.app, self.remote.id, fetched, &permit, self.report)?;
                }
            }
        }
        self.remote.taken.clone_from(&branch.head);
        self.remote.offered = None;
        self.remote.exclusions = Some(self.exclusions()?);
        self.app.store.write(|tx| tx.update_remote(&self.remote))
    }

    /// Returns the files to take in, and lists everything as unsent if the remote may lack it.
    fn plan(&mut self, head: Option<&str>) -> Result<Vec<Change>> {
        let (store, id) = (&self.app.store, self.remote.id);
        let known = [&self.remote.offered, &self.remote.taken];
        let base = known
            .into_iter()
            .flatten()
            .find(|commit| head.is_some_and(|head| self.repository.leads_to(commit, head)));
        let (Some(base), Some(head)) = (base.cloned(), head) else {
            // This is the first sync, or the remote's history was rewritten.
            store.write(|tx| tx.mark_all_unsent(id, false))?;
            return head.map_or(Ok(Vec::new()), |head| self.repository.changes(None, head));
        };

        let changes = self.repository.changes(Some(&base), head)?;
        let own = personal::folder(&self.remote.machine);
        if self.member.is_none() && changes.iter().any(|it| it.path.starts_with(&own)) {
            // A copy of this store writes there too, and each would overwrite the other's files.
            self.remote.machine = machine_name(store.random_number()?);
            store.write(|tx| {
                tx.mark_all_unsent(id, false)?;
                tx.update_remote(&self.remote)
            })?;
        }
        if self.remote.exclusions != Some(self.exclusions()?) {
            store.write(|tx| tx.mark_all_unsent(id, true))?;
            return self.repository.changes(None, head);
        }
        Ok(changes)
    }

    /// What was passed over under other exclusions must be looked at again, in both directions.
    fn exclusions(&self) -> Result<String> {
        let capture = &self.app.config.capture;
        let settings = (
            &capture.exclude_patterns,
            &capture.exclude_projects,
            capture.messages,
        );
        Ok(hash::key(&[&serde_json::to_string(&settings)?]))
    }

    /// Returns the commit and the number of files in it, or `None` if there is nothing to send.
    fn commit(&self, blobs: &mut Blobs, found: &Found) -> Result<Option<(String, u64)>> {
        let (store, remote) = (&self.app.store, &self.remote);
        let unsent = store.write(|tx| tx.claim_unsent(remote.id))?;
        let sender = self.member.map_or(&remote.machine, |it| &it.author);
        let message = format!("Sync from {sender}");
        let mut draft = self.repository.draft(&found.branch, &message)?;
        let existing = (blobs, found.branch.head.as_deref());
        // One snapshot, so that no part refers to what the others lack.
        store.read(|_| match self.member {
            Some(member) => member.write(&unsent, existing, &mut draft),
            None => personal::write(self.app, &remote.machine, &unsent, existing, &mut draft),
        })?;
        let files = draft.files;
        if !found.is_marked {
            marker::write(&mut draft, self.report.kind)?;
        }
        if draft.files == 0 {
            return Ok(None);
        }
        Ok(Some((self.repository.commit(draft)?, files)))
    }
}

fn pause(store: &Store) -> Result<()> {
    let milliseconds = store.random_number()?.unsigned_abs() % MAX_PAUSE_MS;
    std::thread::sleep(Duration::from_millis(milliseconds));
    Ok(())
}
