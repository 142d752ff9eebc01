//! Exchanges memory through git repositories. `docs/sync.md` describes what is in them.

mod address;
mod blobs;
mod exchange;
mod git;
mod marker;
mod personal;
mod report;
mod repository;
mod team;

use anyhow::{Context, Result};

use super::import::Loss;
use crate::app::App;
use crate::domain::ProjectId;
use crate::store::{MetaKey, Remote, Team, Tx};
use crate::{capture, log};
pub use address::Address;
use exchange::Exchange;
pub use git::Attendance;
use marker::Scope;
pub use report::Report;
use repository::Repository;
pub use team::Preview;

/// Is told before the remote with this address erases much, and stops the sync by failing.
pub type Permit<'a> = &'a dyn Fn(&str, Loss) -> Result<()>;

/// Only one may be at work on a store; the caller holds the lock for that.
pub struct Syncer<'a> {
    pub app: &'a App,
    pub attendance: Attendance,
    pub permit: Permit<'a>,
}

impl Syncer<'_> {
    /// Remembers a repository, as the person's own or else as the team's for a project, in place
    /// of any earlier one. If it is new, `consent` is asked, and told what a team would get.
    pub fn connect(
        &self,
        address: &Address,
        project: Option<ProjectId>,
        consent: impl FnOnce(Option<&Preview>) -> Result<()>,
    ) -> Result<Remote> {
        let earlier = remote_of(self.app, project)?;
        if let Some(remote) = earlier.as_ref().filter(|it| it.url == address.url) {
            return Ok(remote.clone());
        }
        let preview = self.inspect(address, project);
        let agreed = preview.and_then(|preview| consent(preview.as_ref()).map(|()| preview));
        if agreed.is_err() {
            self.remove_unused_clone(&address.url)?;
        }
        let team = agreed?.map(|preview| preview.team);
        if let Some(earlier) = earlier {
            self.disconnect(&earlier)?;
        }
        let store = &self.app.store;
        store.write_durably(|tx| add_remote(tx, &address.url, team))
    }

    fn inspect(&self, address: &Address, project: Option<ProjectId>) -> Result<Option<Preview>> {
        let scope = project.map_or(Scope::Personal, |_| Scope::Team);
        let inspected = self.with_clone(address, |repository| {
            repository.fetch()?;
            let found = marker::find(repository, &mut repository.blobs()?, scope)?;
            if !found.is_marked {
                marker::ensure_unused(repository, &found.branch)?;
            }
            let Some(project) = project else {
                return Ok(None);
            };
            Preview::of(self.app, project, repository, &found.branch).map(Some)
        });
        inspected.with_context(|| format!("cannot sync with {}", address.url))
    }

    /// Stops syncing with a remote. What it holds, and what came from it, stays.
    pub fn disconnect(&self, remote: &Remote) -> Result<()> {
        let store = &self.app.store;
        store.write_durably(|tx| tx.remove_remote(remote.id))?;
        self.remove_unused_clone(&remote.url)
    }

    fn remove_unused_clone(&self, url: &str) -> Result<()> {
        if self.app.store.remotes()?.iter().all(|it| it.url != url) {
            repository::remove_clone(&self.app.paths, url)?;
        }
        Ok(())
    }

    /// A failure is also kept for `doctor`.
    pub fn sync(&self, remote: &Remote, address: &Address) -> Result<Report> {
        let outcome = self.exchange(remote, address);
        if let Err(error) = &outcome {
            let error = log::describe(error);
            // If the store is what failed, the caller still hears of that.
            let store = &self.app.store;
            let _ = store.write_if_free(|tx| tx.set_remote_error(remote.id, &error));
        }
        outcome.with_context(|| format!("cannot sync with {}", address.url))
    }

    fn exchange(&self, remote: &Remote, address: &Address) -> Result<Report> {
        let (app, store) = (self.app, &self.app.store);
        capture::begin_explicitly(app)?;
        if !store.is_tracking_changes()? {
            store.write(|tx| tx.start_tracking_changes())?;
        }
        let member = team::Member::of(app, remote)?;
        let mut report = match &member {
            Some(member) => Report::new(&remote.url, Scope::Team, Some(member.project_name())),
            None => Report::new(&remote.url, Scope::Personal, None),
        };
        self.with_clone(address, |repository| {
            let current = store.remotes()?.into_iter().find(|it| it.id == remote.id);
            let exchange = Exchange {
                app,
                repository,
                remote: current.context("it has been removed")?,
                member: member.as_ref(),
                permit: self.permit,
                report: &mut report,
            };
            exchange.run()?;
            repository.tidy();
            Ok(())
        })?;
        // Its memories are withdrawn now, and the remote's row would keep its name.
        if member.is_some_and(|member| member.is_project_forgotten()) {
            self.disconnect(remote)?;
        }
        Ok(report)
    }

    /// If `work` fails and the clone proves damaged, that is made anew, and `work` runs again.
    fn with_clone<T>(
        &self,
        address: &Address,
        mut work: impl FnMut(&Repository) -> Result<T>,
    ) -> Result<T> {
        let open = || Repository::open(&self.app.paths, address, self.attendance);
        let (repository, is_new) = open()?;
        match work(&repository) {
            Err(_) if !is_new && !repository.is_sound() => {
                repository::remove_clone(&self.app.paths, &address.url)?;
                work(&open()?.0)
            }
            outcome => outcome,
        }
    }
}

/// A project's team remote, or with none the person's own.
pub fn remote_of(app: &App, project: Option<ProjectId>) -> Result<Option<Remote>> {
    for remote in app.store.remotes()? {
        let is_wanted = match &remote.team {
            Some(team) => project.is_some() && app.store.aliased(&team.project)? == project,
            None => project.is_none(),
        };
        if is_wanted {
            return Ok(Some(remote));
        }
    }
    Ok(None)
}

fn add_remote(tx: &Tx, url: &str, team: Option<Team>) -> Result<Remote> {
    let mut number = tx.random_number()?;
    // A member keeps one folder, so as to withdraw from it even after leaving and coming back.
    if team.is_some() {
        number = tx.meta(MetaKey::TeamMember)?.unwrap_or(number);
        tx.set_meta(MetaKey::TeamMember, number)?;
    }
    tx.add_remote(url, team, &exchange::machine_name(number))
}
