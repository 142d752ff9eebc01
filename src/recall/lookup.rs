//! Finds the project or session that someone means by a name.

use std::fmt;
use std::path::Path;

use anyhow::{Result, bail};

use crate::domain::SessionId;
use crate::project::Project;
use crate::store::{ProjectRow, Store};
use crate::text;

/// How many names are suggested for one that matches nothing, and how much of each is shown.
const SUGGESTIONS: usize = 8;
const SUGGESTION_LENGTH: usize = 60;

#[derive(Debug)]
pub struct UnknownProject {
    name: String,
    nearest: Vec<String>,
}

impl UnknownProject {
    pub fn new(store: &Store, name: &str) -> Result<Self> {
        let mut nearest = Vec::new();
        for row in store.projects()? {
            nearest.push(text::excerpt(&row.project.name, SUGGESTION_LENGTH));
        }
        nearest.dedup();
        nearest.sort_by_key(|known| strsim::levenshtein(known, name));
        nearest.truncate(SUGGESTIONS);
        Ok(Self {
            name: name.into(),
            nearest,
        })
    }
}

impl fmt::Display for UnknownProject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "there is no project {:?}; ", self.name)?;
        if self.nearest.is_empty() {
            f.write_str("nothing is stored yet")
        } else {
            write!(f, "the nearest are: {}", self.nearest.join(", "))
        }
    }
}

impl std::error::Error for UnknownProject {}

#[derive(Debug)]
pub struct UnknownSession(pub(super) String);

impl fmt::Display for UnknownSession {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "there is no session {:?}", self.0)
    }
}

impl std::error::Error for UnknownSession {}

/// The projects that a name, a remote or a folder means.
pub fn projects(store: &Store, name: &str) -> Result<Vec<ProjectRow>> {
    let named = store.projects_named(name)?;
    if !named.is_empty() || !Path::new(name).is_dir() {
        return Ok(named);
    }
    let folder = std::path::absolute(name)?;
    let around = store.project_around(&Project::of(&folder.to_string_lossy()))?;
    let mut projects = store.projects()?;
    projects.retain(|row| Some(row.id) == around);
    Ok(projects)
}

pub fn one_project(store: &Store, name: &str) -> Result<ProjectRow> {
    match projects(store, name)?.as_slice() {
        [only] => Ok(only.clone()),
        [] => Err(UnknownProject::new(store, name)?.into()),
        several => {
            let places: Vec<&str> = several
                .iter()
                .filter_map(|row| {
                    row.project
                        .root
                        .as_deref()
                        .or(row.project.remote.as_deref())
                })
                .collect();
            let places = places.join(", ");
            bail!("several projects are called {name:?}; name one of: {places}")
        }
    }
}

/// The one session that an id or its start means.
pub fn one_session(store: &Store, id: &str) -> Result<SessionId> {
    match store.sessions_like(id)?.as_slice() {
        [only] => Ok(only.clone()),
        [] => bail!(UnknownSession(id.into())),
        several => bail!(
            "{} sessions start with {id:?}; give more of the id",
            several.len()
        ),
    }
}
