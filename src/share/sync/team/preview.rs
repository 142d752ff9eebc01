//! What a first sync with a team would send, and where.

use anyhow::Result;

use super::{PROJECTS, author, send, shareable_project};
use crate::app::App;
use crate::capture::Tally;
use crate::domain::{Kind, ProjectId};
use crate::project::{Project, remote_key};
use crate::share::sync::repository::{Branch, Repository};
use crate::store::Team;

/// Stands for the slashes of a remote in a folder's name.
const SEPARATOR: char = '+';

pub struct Preview {
    pub team: Team,
    pub project: String,
    pub author: String,
    pub tally: Tally,
    /// The projects that the repository has, if this one is not among them.
    pub others: Vec<String>,
}

impl Preview {
    pub(in crate::share::sync) fn of(
        app: &App,
        id: ProjectId,
        repository: &Repository,
        branch: &Branch,
    ) -> Result<Self> {
        let project = shareable_project(app, id)?;
        let mut others = match &branch.head {
            Some(head) => repository.folders(head, Some(PROJECTS))?,
            None => Vec::new(),
        };
        others.retain(|name| *name == folder_name(name));
        let folder = choose_folder(&project, &app.store.remotes_of(id)?, &others);
        if others.contains(&folder) {
            others.clear();
        }
        let mut tally = Tally::default();
        for entry in app.store.entries_of(id)? {
            if let Some(entry) = app.store.stored(entry)?
                && entry.content.kind.is_hashed()
                && entry.content.kind != Kind::Command
                && send::is_shared(app, &entry)?
            {
                tally.count(entry.content.kind, true);
            }
        }
        Ok(Self {
            team: Team {
                project: project.key(),
                folder,
            },
            author: author(&project),
            project: project.name,
            tally,
            others,
        })
    }
}

/// Members know a project by its remote. One that has none on a server goes by its name.
fn choose_folder(project: &Project, remotes: &[String], existing: &[String]) -> String {
    let remotes = project.remote.iter().chain(remotes);
    let mut names: Vec<String> = remotes
        .filter(|remote| is_on_a_server(remote))
        .map(|remote| folder_name(&remote_key(remote)))
        .collect();
    let by_name = folder_name(&project.name);
    if names.is_empty() {
        let ending = format!("{SEPARATOR}{by_name}");
        let alike: Vec<_> = existing.iter().filter(|it| it.ends_with(&ending)).collect();
        if let [only] = alike[..] {
            return only.clone();
        }
    }
    names.push(by_name);
    let known = names.iter().position(|name| existing.contains(name));
    names.swap_remove(known.unwrap_or(0))
}

/// The others are folders, and may be in a home.
fn is_on_a_server(remote: &str) -> bool {
    let host = remote.split('/').next().unwrap_or(remote);
    host.len() > 1 && !remote.contains('\\') && super::homes::is_inside(remote)
}

fn folder_name(name: &str) -> String {
    let safe = |c: char| match c {
        '/' | SEPARATOR => SEPARATOR,
        _ if c.is_alphanumeric() || "._".contains(c) => c,
        _ => '-',
    };
    let name: String = name.to_lowercase().chars().map(safe).collect();
    match name.trim_matches('.') {
        "" => "-".into(),
        name => name.into(),
    }
}
