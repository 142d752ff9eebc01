//! A session may also commit to another repository. That commit is stored with the session, but is
//! not for the team of the session's project.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::domain::{Content, Place, ProjectId, Tool};
use crate::project::shell::{self, Step};
use crate::project::{alias, base_name, path_key};
use crate::store::Store;

/// The folders in which a project is known to have been checked out.
pub fn checkouts(store: &Store, project: ProjectId) -> Result<Vec<String>> {
    let mut checkouts = Vec::from_iter(store.project(project)?.and_then(|it| it.root));
    for own in store.aliases_of(project)? {
        checkouts.extend(own.name.strip_prefix(alias::PATH).map(String::from));
    }
    Ok(checkouts)
}

/// Whether the command that made a commit or pull request first left the project's folders.
pub fn was_run_outside(store: &Store, project: ProjectId, place: &Place) -> Result<bool> {
    let Some((session, turn)) = place.session.as_ref().zip(place.turn.as_ref()) else {
        return Ok(false);
    };
    let command = store.actions_of(turn)?.into_iter().find(|action| {
        action.tool == Tool::Command && place.record.is_part_of(&action.place.record)
    });
    let mut folders = Vec::from_iter(store.session_folder(session)?);
    folders.extend(checkouts(store, project)?);
    let Some((command, start)) = command.zip(folders.first()) else {
        return Ok(false);
    };
    let Some(entered) = last_entered(&command.target, Path::new(start)) else {
        return Ok(false);
    };
    let entered = PathBuf::from(path_key(&entered.to_string_lossy()));
    Ok(!folders.iter().any(|own| entered.starts_with(path_key(own))))
}

fn last_entered(command: &str, start: &Path) -> Option<PathBuf> {
    // The stored line ends within the quotes of its message.
    let before_message = command.split(" commit").next()?;
    let steps = shell::steps(before_message, start);
    steps.into_iter().rev().find_map(|step| match step {
        Step::Entered(folder) => Some(folder),
        _ => None,
    })
}

/// Only the repository's name is compared, since a fork's pull request goes to another owner.
pub fn is_anothers_pull_request(content: &Content, remotes: &[String]) -> bool {
    let is_anothers = |address: &String| {
        let Some((repository, _)) = address.rsplit_once("/pull/") else {
            return false;
        };
        let is_it = |own: &String| base_name(own).eq_ignore_ascii_case(base_name(repository));
        !remotes.iter().any(is_it)
    };
    !remotes.is_empty() && content.detail.pull_requests.iter().any(is_anothers)
}
