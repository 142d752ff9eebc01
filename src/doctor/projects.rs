//! Projects that may be mixed up, or wrongly apart.

use std::path::Path;

use anyhow::Result;

use crate::domain::Check;
use crate::project::{OnDisk, Project, alias, base_name, path_key, remote_key};
use crate::store::{Alias, ProjectRow, Store};
use crate::{paths, platform};

const NAME: &str = "projects";
/// One path in containers may have had any number of repositories.
const MAX_SUGGESTIONS: usize = 5;

pub fn check(checks: &mut Vec<Check>, store: &Store) -> Result<()> {
    let mut projects = Vec::new();
    for row in store.projects()? {
        if let Some(last_at) = store.project_size(row.id)?.last_at {
            let aliases = store.aliases_of(row.id)?;
            projects.push((last_at, row, aliases));
        }
    }
    projects.sort_by_key(|(last_at, ..)| std::cmp::Reverse(*last_at));

    let mut found = Vec::new();
    if let Some(folder) = paths::working_dir() {
        let here = Project::of(&folder);
        if here.on_disk == OnDisk::Repository && store.find_project(&here)?.is_none() {
            found.extend(
                projects
                    .iter()
                    .find_map(|(_, row, _)| predecessor(row, &here)),
            );
        }
    }
    for (index, (_, newer, aliases)) in projects.iter().enumerate() {
        checks.extend(mixed(newer, aliases));
        let mut older = projects[index + 1..].iter();
        found.extend(older.find_map(|(_, older, own)| apart((older, own), (newer, aliases))));
    }
    checks.extend(found.into_iter().take(MAX_SUGGESTIONS));
    Ok(())
}

/// Format 1 joined all repositories that had been at one path.
fn mixed(row: &ProjectRow, aliases: &[Alias]) -> Option<Check> {
    if aliases.iter().any(|alias| alias.chosen_at > 0) {
        return None;
    }
    let mut remotes: Vec<&str> = aliases
        .iter()
        .filter_map(|own| own.name.strip_prefix(alias::REMOTE))
        .collect();
    remotes.sort_by_key(|remote| remote_key(remote));
    remotes.dedup_by_key(|remote| base_name(remote));
    if remotes.len() < 2 {
        return None;
    }
    let name = &row.project.name;
    Some(Check::warning(
        NAME,
        format!("{name} holds sessions from {}", remotes.join(" and ")),
        format!(
            "if these are different projects, run `afterword project split {} {} --since DATE`",
            quoted(name),
            quoted(row.project.address())
        ),
    ))
}

/// A stored project that the repository here, which has no memory yet, may carry on.
fn predecessor(row: &ProjectRow, here: &Project) -> Option<Check> {
    let Project { name, root, .. } = &row.project;
    let root = root.as_ref()?;
    let reason = if Some(root) == here.root.as_ref() {
        "was another repository at this path".into()
    } else if row.project.remote.is_none() && !Path::new(root).exists() {
        format!("was at {root}, which is gone")
    } else {
        return None;
    };
    Some(suggestion(
        format!("this repository has no memory yet; {name} {reason}"),
        format!(
            "if it is this one, run `afterword project merge {} .` after a session here",
            quoted(row.project.address())
        ),
    ))
}

fn apart(
    (older, older_aliases): (&ProjectRow, &[Alias]),
    (newer, newer_aliases): (&ProjectRow, &[Alias]),
) -> Option<Check> {
    let (old, new) = (&older.project, &newer.project);
    let has_left = |aliases: &[Alias], other: &Project| {
        let former = other.remote.as_deref().map(alias::former);
        aliases.iter().any(|own| Some(&own.name) == former.as_ref())
    };
    let reason = if has_left(older_aliases, new) || has_left(newer_aliases, old) {
        "once had the same remote"
    } else if folder(old).is_some() && folder(old) == folder(new) {
        "were at the same path"
    } else if is_left_behind(old, new) || is_left_behind(new, old) {
        "have like names, and the folder of one is gone"
    } else {
        return None;
    };
    let (from, into) = if new.remote.is_none() && old.remote.is_some() {
        (new, old)
    } else {
        (old, new)
    };
    Some(suggestion(
        format!("{} and {} {reason}, and are kept apart", old.name, new.name),
        format!(
            "if they are one project, run `afterword project merge {} {}`",
            quoted(from.address()),
            quoted(into.address())
        ),
    ))
}

/// Where it is or was. Format 1 gave a submodule its git directory for a root.
fn folder(project: &Project) -> Option<String> {
    let root = path_key(project.root.as_ref()?);
    let ends = [" (until ", "/.git/modules/"].map(|mark| root.find(mark));
    let end = ends.into_iter().flatten().min().unwrap_or(root.len());
    Some(root[..end].into())
}

/// Whether it looks like a removed worktree or an earlier folder of the other.
fn is_left_behind(project: &Project, other: &Project) -> bool {
    let Some(root) = &project.root else {
        return false;
    };
    let suffix = project.name.strip_prefix(&other.name);
    project.remote.is_none()
        && suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with(['-', '_', '.']))
        && !Path::new(root).exists()
}

/// Being apart is often right, so it is no warning.
fn suggestion(detail: String, remedy: String) -> Check {
    Check::ok(NAME, format!("{detail}; {remedy}"))
}

fn quoted(word: &str) -> String {
    platform::shell_quote(Path::new(word))
}
