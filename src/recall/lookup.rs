//! Finds the project, type or session that someone means by a name.

use std::fmt;
use std::path::Path;

use anyhow::{Result, bail};

use crate::domain::{Kind, MemoryType, SessionId, extend_unique};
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

/// A type that is neither ours nor one that an import brought.
pub struct UnknownType {
    name: MemoryType,
    pub nearest: Option<MemoryType>,
    known: Vec<MemoryType>,
}

impl UnknownType {
    /// Returns `None` for a type that is known.
    pub fn check(store: &Store, name: &MemoryType) -> Result<Option<Self>> {
        if !matches!(name, MemoryType::Other(_)) {
            return Ok(None);
        }
        let mut known = MemoryType::FOR_NOTES.to_vec();
        known.push(MemoryType::PullRequest);
        extend_unique(&mut known, store.stored_types()?);
        if known.contains(name) {
            return Ok(None);
        }
        Ok(Some(Self {
            name: name.clone(),
            nearest: name.nearest(&known).cloned(),
            known,
        }))
    }
}

impl fmt::Display for UnknownType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.as_str();
        write!(f, "there is no type {name:?}; ")?;
        if let Some(nearest) = &self.nearest {
            return write!(f, "did you mean {:?}?", nearest.as_str());
        }
        if name.parse::<Kind>().is_ok() {
            return f.write_str("it is a kind, so filter by that");
        }
        let known: Vec<&str> = self.known.iter().map(MemoryType::as_str).collect();
        write!(f, "the types are: {}", known.join(", "))
    }
}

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
