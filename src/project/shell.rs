//! What a shell command shows about folders and remotes.

use std::path::{Component, Path, PathBuf};

use super::normalise_remote;
use crate::paths;

#[derive(Debug, PartialEq)]
pub enum Step {
    Entered(PathBuf),
    Moved { from: PathBuf, to: PathBuf },
    AddedWorktree { within: PathBuf, at: PathBuf },
    SetOrigin { within: PathBuf, remote: String },
}

/// The options of `git worktree add` that take a value.
const WORKTREE_OPTIONS: [&str; 3] = ["-b", "-B", "--reason"];

/// A quick test of whether a command could have any step besides entering a folder.
pub fn may_relocate(command: &str) -> bool {
    ["worktree add ", "remote set-url ", "mv "]
        .iter()
        .any(|words| command.contains(words))
}

/// The steps of a command that began in `folder`, as far as they can be told without a shell.
pub fn steps(command: &str, folder: &Path) -> Vec<Step> {
    // What follows the start of a here-document is text.
    let command = command.split("<<").next().unwrap_or(command);
    let mut folder = folder.to_path_buf();
    let mut steps = Vec::new();
    for part in command.split([';', '&', '|', '\n']) {
        // A quotation that holds a separator has been cut in two.
        let Some(words) = shlex::split(part) else {
            break;
        };
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let step = match words.as_slice() {
            ["cd" | "pushd" | "(cd", path, ..] => {
                let Some(entered) = resolve(&folder, path) else {
                    break;
                };
                folder.clone_from(&entered);
                Some(Step::Entered(entered))
            }
            ["mv", from, to] | ["mv", "-v" | "-f" | "-n" | "-T", from, to] => {
                let ends = resolve(&folder, from).zip(resolve(&folder, to));
                ends.map(|(from, to)| Step::Moved { from, to })
            }
            ["git", "-C", path, arguments @ ..] => resolve(&folder, path)
                .map(|within| git_step(&within, arguments).unwrap_or(Step::Entered(within))),
            ["git", arguments @ ..] => git_step(&folder, arguments),
            _ => None,
        };
        steps.extend(step);
    }
    steps
}

fn git_step(within: &Path, arguments: &[&str]) -> Option<Step> {
    match arguments {
        ["remote", "set-url", "origin", url, ..] if !url.contains('$') => Some(Step::SetOrigin {
            within: within.into(),
            remote: normalise_remote(url)?,
        }),
        ["worktree", "add", arguments @ ..] => {
            let mut arguments = arguments.iter();
            while let Some(argument) = arguments.next() {
                if WORKTREE_OPTIONS.contains(argument) {
                    arguments.next();
                } else if !argument.starts_with('-') {
                    return Some(Step::AddedWorktree {
                        within: within.into(),
                        at: resolve(within, argument)?,
                    });
                }
            }
            None
        }
        _ => None,
    }
}

/// Goes by the text, since the folders may be gone. Returns `None` for what a shell would expand.
fn resolve(folder: &Path, path: &str) -> Option<PathBuf> {
    if path.starts_with('-') || path.contains(['$', '`', '*', '?']) {
        return None;
    }
    let mut resolved = PathBuf::new();
    for part in folder.join(paths::expand_home(path)).components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
        }
    }
    Some(resolved)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_run_is_a_step() {
        let steps = |command| steps(command, Path::new("/code/shop"));
        let added = Step::AddedWorktree {
            within: "/code/shop".into(),
            at: "/code/tax".into(),
        };
        assert_eq!(steps("git fetch && git worktree add -b x ../tax"), [added]);
        assert_eq!(steps("echo 'a; git worktree add ../tax'"), []);
        assert_eq!(steps("cd $OTHER && git worktree add ../tax"), []);
    }
}
