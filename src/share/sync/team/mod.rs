//! A team's repository. Each member has a folder in each project, with a file for each memory.
//! A file speaks only for its own folder, which is why nobody withdraws another's memory.

mod elsewhere;
mod file;
mod homes;
mod preview;
mod send;
mod take;

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::git;
use crate::app::App;
use crate::domain::{FORGOTTEN, Kind, ProjectId, RecordKey};
use crate::project::Project;
use crate::store::Remote;
use crate::{capture, paths};
use homes::Homes;
pub use preview::Preview;

const PROJECTS: &str = "projects";
const EXTENSION: &str = ".json";

/// This store, as a member of one project's team.
pub struct Member<'a> {
    app: &'a App,
    remote: &'a Remote,
    /// The project's folder in the repository, with a slash at its end.
    folder: String,
    id: ProjectId,
    project: Project,
    homes: Homes,
    pub author: String,
}

/// Names a memory's file within a member's folder. It is the memory's identity in its author's
/// store, and means nothing more to others.
struct FileName {
    kind: Kind,
    hash: String,
}

impl FileName {
    /// From `KIND/HASH`.
    fn of_key(key: &str) -> Option<Self> {
        let (kind, hash) = key.split_once('/')?;
        let is_hash = hash.len() > 2 && hash.bytes().all(|digit| digit.is_ascii_hexdigit());
        is_hash.then_some(Self {
            kind: kind.parse().ok()?,
            hash: hash.into(),
        })
    }

    fn key(&self) -> String {
        format!("{}/{}", self.kind, self.hash)
    }

    fn of_path(path: &str) -> Option<Self> {
        let (_, name) = path.strip_suffix(EXTENSION)?.split_once('/')?;
        Self::of_key(&name.replacen('-', "/", 1)).filter(|name| name.path() == path)
    }

    /// The subfolders keep git's lists of files short.
    fn path(&self) -> String {
        let Self { kind, hash } = self;
        format!("{}/{kind}-{hash}{EXTENSION}", &hash[..2])
    }
}

impl<'a> Member<'a> {
    /// Returns `None` for the person's own remote.
    pub fn of(app: &'a App, remote: &'a Remote) -> Result<Option<Self>> {
        let Some(team) = &remote.team else {
            return Ok(None);
        };
        let gone = "its project is gone; run `afterword sync --remove` with its address";
        let id = app.store.aliased(&team.project)?.context(gone)?;
        let project = shareable_project(app, id)?;
        let checkouts = elsewhere::checkouts(&app.store, id)?;
        let home = paths::home().map(|home| home.to_string_lossy().into_owned());
        Ok(Some(Self {
            app,
            remote,
            folder: format!("{PROJECTS}/{}/", team.folder),
            id,
            author: author(&project),
            project,
            homes: Homes::new(checkouts, home),
        }))
    }

    pub fn project_name(&self) -> String {
        self.project.name.clone()
    }

    pub fn is_project_forgotten(&self) -> bool {
        self.project.name == FORGOTTEN
    }

    fn own_path(&self, name: &FileName) -> String {
        format!("{}{}/{}", self.folder, self.remote.machine, name.path())
    }
}

/// The sightings that a file has given are at parts of this record.
fn record_of(path: &str) -> RecordKey {
    RecordKey::synthetic(&["team", path])
}

fn shareable_project(app: &App, id: ProjectId) -> Result<Project> {
    let project = app.store.project(id)?.context("there is no such project")?;
    ensure!(
        !capture::is_project_excluded(&project, &app.config),
        "{} is in capture.exclude_projects, so nothing of it is sent or stored",
        project.name
    );
    Ok(project)
}

/// The name under which the person commits to the project, or else their login.
fn author(project: &Project) -> String {
    let root = project.root.as_deref().map(Path::new);
    let folder = root.filter(|root| root.is_dir()).unwrap_or(Path::new("."));
    let variable = |name| std::env::var(name).ok();
    let names = [
        variable("GIT_AUTHOR_NAME"),
        git::setting(folder, "user.name"),
        variable("USER"),
        variable("USERNAME"),
    ];
    names
        .into_iter()
        .flatten()
        .map(|name| file::author_name(&name))
        .find(|name| !name.is_empty())
        .unwrap_or_else(|| "(unnamed)".into())
}
