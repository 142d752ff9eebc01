//! Whose context a memory would go into, and what that holds already.

use std::collections::HashSet;

use anyhow::Result;

use crate::domain::time::Millis;
use crate::domain::{Entry, EntryId, ProjectId, SessionId, TurnKey};
use crate::project::{self, Project};
use crate::store::Store;

#[derive(Default)]
pub struct Audience {
    pub project: Option<ProjectId>,
    pub checkout: Option<String>,
    pub branch: Option<String>,
    pub session: Option<SessionId>,
    /// Nobody is watching, so it is not taking up anyone's work.
    pub is_script: bool,
    /// What is in the context already.
    pub shown: HashSet<EntryId>,
    pub shown_turns: HashSet<TurnKey>,
    /// What this session itself said since this time is in its context too.
    pub own_since: Option<(SessionId, Millis)>,
}

impl Audience {
    /// Someone who starts afresh in this folder.
    pub fn in_folder(store: &Store, folder: Option<&str>) -> Result<Self> {
        let Some(here) = folder.map(Project::of) else {
            return Ok(Self::default());
        };
        let project = store.project_around(&here)?;
        // Outside git, the folder may be below the project's root.
        let mut root_above = None;
        if let Some(id) = project
            && store.find_project(&here)?.is_none()
        {
            root_above = store.project(id)?.and_then(|above| above.root);
        }
        Ok(Self {
            project,
            checkout: root_above.or(here.checkout),
            branch: folder.and_then(project::branch_in),
            ..Self::default()
        })
    }

    /// Whether it said this itself, and still has that in view.
    pub fn has_said(&self, entry: &Entry) -> bool {
        let Some((session, since)) = &self.own_since else {
            return false;
        };
        entry.place.session.as_ref() == Some(session)
            && entry.agent.is_none()
            && entry.place.at >= *since
    }
}
