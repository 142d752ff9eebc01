//! Decides a session's project: by where it began, and then by what it did.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::policy;
use crate::config::Config;
use crate::domain::time::Millis;
use crate::domain::{Action, ProjectId, SessionId, Tool};
use crate::project::shell::{self, Step};
use crate::project::{OnDisk, Project, alias};
use crate::store::{ProjectEvidence, Tombstone, TombstoneKey, Tx};

/// The project for a session that began in `folder`. One that has been placed on evidence as good
/// stays where it is, since another repository may be in that folder by now.
pub fn by_folder(
    tx: &Tx,
    session: &SessionId,
    folder: Option<&Project>,
    evidence: ProjectEvidence,
) -> Result<ProjectId> {
    let unknown = Project::named("unknown");
    let folder = folder.unwrap_or(&unknown);
    if tx.settled_project(session, evidence)?.is_some() {
        // Its remote may have changed.
        if folder.git_dir.is_some() && tx.find_project(folder)?.is_some() {
            tx.ensure_project(folder)?;
        }
        if let Some(project) = tx.session_project(session)? {
            return Ok(project);
        }
    }
    let project = tx.ensure_project(folder)?;
    if let Some(at) = tx.forgotten_under(folder)? {
        let key = TombstoneKey::Session(session.clone());
        tx.save_tombstone(&key, project, Tombstone::shared(at))?;
    }
    Ok(project)
}

/// A session that began in a plain folder belongs to the repository below it in which it worked,
/// if there is just one. It goes by all stored actions, so it does not matter when hooks fired.
pub fn by_work(tx: &Tx, config: &Config, session: &SessionId, start: &Project) -> Result<()> {
    let (Some(folder), OnDisk::Folder) = (&start.checkout, start.on_disk) else {
        return Ok(());
    };
    let Some(current) = tx.session_project(session)? else {
        return Ok(());
    };
    if tx.session_moved_at(session)? > 0 {
        return Ok(());
    }
    let mut repositories = repositories_below(tx, session, folder, &[Tool::Edit])?;
    if repositories.is_empty() {
        repositories = repositories_below(tx, session, folder, &[Tool::Read, Tool::Command])?;
    }
    let is_excluded = |project: &Project| policy::is_excluded(folder, project, config);
    let place = match repositories.as_slice() {
        [] => return Ok(()),
        [only] if !is_excluded(only) => only,
        _ => start,
    };
    let project = tx.ensure_project(place)?;
    if project != current {
        tx.move_sessions(std::slice::from_ref(session), current, project)?;
        tx.set_session_clone(session, place.git_dir.as_deref())?;
        if tx.find_project(start)? == Some(current) {
            tx.remove_project_if_empty(current)?;
        }
    }
    Ok(())
}

fn repositories_below(
    tx: &Tx,
    session: &SessionId,
    folder: &str,
    tools: &[Tool],
) -> Result<Vec<Project>> {
    let folder = Path::new(folder);
    let mut visited = BTreeSet::new();
    for tool in tools {
        for target in tx.targets_in_session(session, *tool)? {
            if *tool != Tool::Command {
                visited.extend(folder.join(target).parent().map(Path::to_path_buf));
                continue;
            }
            for step in shell::steps(&target, folder) {
                if let Step::Entered(entered) = step {
                    visited.insert(entered);
                }
            }
        }
    }
    let mut found: Vec<Project> = Vec::new();
    for path in visited.iter().filter(|path| path.starts_with(folder)) {
        let mut checkouts = found.iter().filter_map(|known| known.checkout.as_ref());
        if checkouts.any(|checkout| path.starts_with(checkout)) {
            continue;
        }
        let project = project_at(path);
        if project.on_disk == OnDisk::Repository
            && found.iter().all(|known| known.key() != project.key())
        {
            found.push(project);
        }
    }
    Ok(found)
}

fn project_at(folder: &Path) -> Project {
    Project::of(&folder.to_string_lossy())
}

/// Learns from a command that passed where a project has gone, for when the disk no longer shows.
pub fn by_command(tx: &Tx, command: &Action) -> Result<()> {
    let Some(session) = &command.place.session else {
        return Ok(());
    };
    let Some(folder) = tx.session_folder(session)? else {
        return Ok(());
    };
    let folder = Path::new(&folder);
    for step in shell::steps(&command.target, folder) {
        let Some(own) = tx.session_project(session)? else {
            break;
        };
        match step {
            // One that still exists speaks for itself.
            Step::AddedWorktree { within, at } if within == folder && !at.exists() => {
                join_folder(tx, own, &at, command.place.at)?;
            }
            Step::Moved { from, to } if !from.exists() => {
                let old = from.to_string_lossy();
                if let Some(moved) = tx.aliased(&alias::path(&old))? {
                    let inside = to.join(from.file_name().unwrap_or_default());
                    let to = if inside.exists() { inside } else { to };
                    join_folder(tx, moved, &to, command.place.at)?;
                    let new = to.to_string_lossy();
                    if tx.aliased(&alias::path(&new))? == Some(moved) {
                        tx.move_root(moved, &old, &new)?;
                    }
                }
            }
            Step::SetOrigin { within, remote } if within == folder => {
                follow_origin(tx, session, own, &project_at(folder), remote)?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Makes a folder part of a project, with the sessions that it has had `since`.
fn join_folder(tx: &Tx, project: ProjectId, folder: &Path, since: Millis) -> Result<()> {
    let there = project_at(folder);
    if there.checkout.as_deref().map(Path::new) != Some(folder) {
        return Ok(());
    }
    let has_remote = |id| anyhow::Ok(tx.project(id)?.is_some_and(|own| own.remote.is_some()));
    let Some(other) = tx.find_project(&there)? else {
        if there.remote.is_some() && has_remote(project)? {
            return Ok(());
        }
        return tx.learn(project, &there);
    };
    if other == project || (has_remote(other)? && has_remote(project)?) {
        return Ok(());
    }
    for session in tx.sessions_of(other)? {
        if tx.session_span(&session)?.0 < since || tx.session_moved_at(&session)? > 0 {
            return Ok(());
        }
    }
    if there.on_disk == OnDisk::Nothing {
        tx.merge_projects(other, project)
    } else {
        tx.merge_projects(project, other)
    }
}

fn follow_origin(
    tx: &Tx,
    session: &SessionId,
    project: ProjectId,
    on_disk: &Project,
    remote: String,
) -> Result<()> {
    let clone = tx.clone_with(tx.session_clone(session)?.as_deref())?;
    // A clone that still exists speaks for itself.
    let is_gone = match &clone {
        Some(clone) => !clone.exists(),
        None => on_disk.on_disk != OnDisk::Repository,
    };
    if is_gone {
        let now = Project {
            remote: Some(remote),
            ..Project::default()
        };
        tx.change_remote(project, clone.as_ref(), &now)?;
    }
    Ok(())
}
