//! The git repositories that the store syncs with.

use anyhow::Result;
use rusqlite::{Row, params};

use super::{Store, Tx};
use crate::domain::RemoteId;
use crate::domain::time::Millis;

#[derive(Clone, Debug)]
pub struct Remote {
    pub id: RemoteId,
    /// It has no password.
    pub url: String,
    /// `None` for the person's own repository.
    pub team: Option<Team>,
    /// Names the folder that this store writes.
    pub machine: String,
    /// The commit up to which everything has been taken in.
    pub taken: Option<String>,
    /// A commit whose push began, and may or may not have arrived.
    pub offered: Option<String>,
    /// A hash of the exclusions that were in force at the last sync.
    pub exclusions: Option<String>,
    pub synced_at: Option<Millis>,
    /// Why the last sync failed.
    pub error: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Team {
    /// An alias of the project, since that outlasts a merge.
    pub project: String,
    /// The project's folder in the repository.
    pub folder: String,
}

fn remote_row(row: &Row) -> rusqlite::Result<Remote> {
    let project: Option<String> = row.get(2)?;
    let team = project.zip(row.get(3)?);
    Ok(Remote {
        id: row.get(0)?,
        url: row.get(1)?,
        team: team.map(|(project, folder)| Team { project, folder }),
        machine: row.get(4)?,
        taken: row.get(5)?,
        offered: row.get(6)?,
        exclusions: row.get(7)?,
        synced_at: row.get(8)?,
        error: row.get(9)?,
    })
}

impl Store {
    /// The person's own comes first.
    pub fn remotes(&self) -> Result<Vec<Remote>> {
        let all = "SELECT id, url, project, folder, machine, taken, offered, exclusions, synced_at,
                          error
                   FROM remotes ORDER BY project";
        self.rows(all, [], remote_row)
    }

    pub fn random_number(&self) -> Result<i64> {
        self.number("SELECT random()", [])
    }
}

impl Tx<'_> {
    pub fn add_remote(&self, url: &str, team: Option<Team>, machine: &str) -> Result<Remote> {
        let add = "INSERT INTO remotes (url, project, folder, machine) VALUES (?, ?, ?, ?)";
        let project = team.as_ref().map(|team| &team.project);
        let folder = team.as_ref().map(|team| &team.folder);
        let id = self.insert(add, (url, project, folder, machine))?;
        Ok(Remote {
            id: RemoteId(id),
            url: url.into(),
            team,
            machine: machine.into(),
            taken: None,
            offered: None,
            exclusions: None,
            synced_at: None,
            error: None,
        })
    }

    /// Saves how far syncing has come.
    pub fn update_remote(&self, remote: &Remote) -> Result<()> {
        let update = "UPDATE remotes SET machine = ?, taken = ?, offered = ?, exclusions = ?,
                                         synced_at = ?, error = ?
                      WHERE id = ?";
        let values = params![
            remote.machine,
            remote.taken,
            remote.offered,
            remote.exclusions,
            remote.synced_at,
            remote.error,
            remote.id
        ];
        self.run(update, values)
    }

    pub fn set_remote_error(&self, remote: RemoteId, error: &str) -> Result<()> {
        self.run("UPDATE remotes SET error = ? WHERE id = ?", (error, remote))
    }

    pub fn remove_remote(&self, remote: RemoteId) -> Result<()> {
        self.run("DELETE FROM remotes WHERE id = ?", [remote])?;
        if !self.holds("SELECT 1 FROM remotes", [])? {
            self.stop_tracking_changes()?;
        }
        Ok(())
    }
}
