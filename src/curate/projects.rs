//! Renames, merges and splits projects.

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use crate::app::App;
use crate::capture::erase::Erasure;
use crate::domain::time::{self, Millis};
use crate::domain::{ProjectId, SessionId};
use crate::project::{self, Project, alias};
use crate::redact::redact;
use crate::store::{ProjectRow, Store, Tombstone, TombstoneKey, Tx};
use crate::text;

const MAX_NAME: usize = 200;

/// What goes from one project to another.
pub struct Move {
    pub from: String,
    pub into: String,
    pub sessions: Vec<SessionId>,
    pub entries: usize,
    /// Memories that one side holds and the other has forgotten. They are erased.
    pub forgotten: usize,
    /// The remote whose later sessions go there too.
    pub remote: Option<String>,
}

/// Returns the name as it is stored.
pub fn rename(store: &Store, row: &ProjectRow, name: &str, dry_run: bool) -> Result<String> {
    let name = checked_name(name)?;
    ensure!(
        with_name(store, &name)?.iter().all(|own| own.id == row.id),
        "there is a project {name:?} already; choose another name, or use `afterword project merge`"
    );
    if !dry_run {
        store.write_durably(|tx| {
            let now = time::now();
            // Other stores may know it by nothing but its old name.
            if row.project.key() == alias::name(&row.project.name) {
                tx.choose_alias(row.id, &row.project.key(), now)?;
                tx.choose_alias(row.id, &alias::name(&name), now)?;
            }
            tx.rename_project(row.id, &name, now)
        })?;
    }
    Ok(name)
}

pub fn merge(app: &App, from: &ProjectRow, into: &ProjectRow, dry_run: bool) -> Result<Move> {
    ensure!(
        from.id != into.id,
        "both name the project {:?}; `afterword project list` shows the others",
        into.project.name
    );
    let store = &app.store;
    let planned = Move {
        from: from.project.name.clone(),
        into: into.project.name.clone(),
        sessions: store.sessions_of(from.id)?,
        entries: store.entries_of(from.id)?.len(),
        forgotten: forgotten_in(store, from.id, into.id)?.len()
            + forgotten_in(store, into.id, from.id)?.len(),
        remote: from.project.remote.clone(),
    };
    if dry_run {
        return Ok(planned);
    }
    let has_erased = store.write_durably(|tx| {
        let now = time::now();
        for session in tx.sessions_of(from.id)? {
            tx.set_session_moved(&session, now)?;
        }
        tx.merge_projects(from.id, into.id)?;
        for key in [from.project.key(), into.project.key()] {
            tx.choose_alias(into.id, &key, now)?;
        }
        erase_forgotten(tx, app, into.id)
    })?;
    if has_erased {
        store.scrub()?;
    }
    Ok(planned)
}

/// The sessions that meet all of this.
pub struct Selection {
    /// Any one of these, if there are any.
    pub sessions: Vec<SessionId>,
    pub began: RangeInclusive<Millis>,
}

/// Where a split's sessions go.
struct Destination {
    existing: Option<ProjectId>,
    project: Project,
}

/// `new` is a name, a folder, or one of the project's remotes.
pub fn split(
    app: &App,
    from: &ProjectRow,
    new: &str,
    selection: &Selection,
    dry_run: bool,
) -> Result<Move> {
    let store = &app.store;
    let sessions = select(store, from, selection)?;
    let Destination { existing, project } = destination(store, from, new)?;
    let entries = store.entries_in_sessions(from.id, &sessions)?;
    let mut forgotten = 0;
    if let Some(existing) = existing {
        for (key, _) in forgotten_in(store, existing, from.id)? {
            if let TombstoneKey::Memory(kind, hash) = key
                && let Some(id) = store.memory_with(from.id, kind, &hash)?
            {
                forgotten += usize::from(entries.contains(&id));
            }
        }
    }
    let planned = Move {
        from: from.project.name.clone(),
        into: project.name.clone(),
        sessions,
        entries: entries.len(),
        forgotten,
        remote: project.remote.clone(),
    };
    if dry_run {
        return Ok(planned);
    }
    let has_erased = store.write_durably(|tx| {
        let to = match existing {
            Some(existing) => existing,
            None => create(tx, from.id, &project)?,
        };
        tx.narrow_project_tombstone(to)?;
        tx.move_sessions(&planned.sessions, from.id, to)?;
        for session in &planned.sessions {
            tx.set_session_moved(session, time::now())?;
        }
        erase_forgotten(tx, app, to)
    })?;
    if has_erased {
        store.scrub()?;
    }
    Ok(planned)
}

fn select(store: &Store, from: &ProjectRow, selection: &Selection) -> Result<Vec<SessionId>> {
    let name = &from.project.name;
    let own = store.sessions_of(from.id)?;
    if let Some(stranger) = selection.sessions.iter().find(|id| !own.contains(id)) {
        bail!("session {stranger} is not in the project {name:?}; nothing was moved");
    }
    let mut selected = Vec::new();
    for session in own {
        let is_named = selection.sessions.is_empty() || selection.sessions.contains(&session);
        if is_named && selection.began.contains(&store.session_span(&session)?.0) {
            selected.push(session);
        }
    }
    ensure!(
        !selected.is_empty(),
        "no session of {name:?} began in that time; widen --since or --until"
    );
    Ok(selected)
}

fn destination(store: &Store, from: &ProjectRow, new: &str) -> Result<Destination> {
    let is_folder = (new == "." || new.contains(['/', '\\'])) && Path::new(new).is_dir();
    let mut project;
    let mut found;
    if is_folder {
        project = Project::of(&std::path::absolute(new)?.to_string_lossy());
        found = store.find_project(&project)?;
        ensure!(
            project.key() != from.project.key() || project.remote.is_some(),
            "{new} is the folder of {:?} itself; give a new name",
            from.project.name
        );
    } else {
        project = Project::named(&checked_name(new)?);
        found = match with_name(store, &project.name)?.as_slice() {
            [] => store.aliased(&alias::remote(new))?,
            [only] if only.id != from.id => Some(only.id),
            _ => bail!("the name {new:?} is taken; give another, or a project's folder or remote"),
        };
        // Of the repositories that were mixed in the project, the name may pick one.
        let remotes = store.remotes_of(from.id)?;
        let is_meant = |remote: &&String| *remote == new || project::base_name(remote) == new;
        if let [meant] = remotes.iter().filter(is_meant).collect::<Vec<_>>()[..]
            && remotes.len() > 1
        {
            project = Project::named(project::base_name(meant));
            project.remote = Some(meant.clone());
        }
    }
    found.take_if(|id| *id == from.id);
    if let Some(id) = found
        && let Some(stored) = store.project(id)?
    {
        project = Project::named(&stored.name);
    }
    Ok(Destination {
        existing: found,
        project,
    })
}

fn create(tx: &Tx, from: ProjectId, project: &Project) -> Result<ProjectId> {
    let id = tx.add_project(&project.name)?;
    if let Some(remote) = &project.remote {
        tx.hand_over_remote(remote, from, id)?;
    }
    tx.choose_alias(id, &project.key(), time::now())?;
    tx.learn(id, project)?;
    Ok(id)
}

fn checked_name(name: &str) -> Result<String> {
    let name = redact(name.trim());
    ensure!(
        !name.is_empty() && name.len() <= MAX_NAME && text::one_line(&name) == name,
        "a project's name is one line of 1 to {MAX_NAME} bytes"
    );
    Ok(name)
}

fn with_name(store: &Store, name: &str) -> Result<Vec<ProjectRow>> {
    let mut projects = store.projects()?;
    projects.retain(|row| row.project.name.to_lowercase() == name.to_lowercase());
    Ok(projects)
}

/// The tombstones of `project` that stand for memories of `holder`.
fn forgotten_in(
    store: &Store,
    project: ProjectId,
    holder: ProjectId,
) -> Result<Vec<(TombstoneKey, Millis)>> {
    let mut found = Vec::new();
    for (key, owner, at) in store.shared_tombstones()? {
        if owner == project
            && let TombstoneKey::Memory(kind, hash) = &key
            && store.memory_with(holder, *kind, hash)?.is_some()
        {
            found.push((key, at));
        }
    }
    Ok(found)
}

/// Returns whether there was anything to erase.
fn erase_forgotten(tx: &Tx, app: &App, project: ProjectId) -> Result<bool> {
    let mut erasure = Erasure::new(tx, &app.config);
    for (key, at) in forgotten_in(tx, project, project)? {
        erasure.apply(&key, project, Tombstone::shared(at))?;
    }
    Ok(erasure.finish()?.erased > 0)
}
