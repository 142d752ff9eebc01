//! The skill that says when to search. `install` writes the same text that the plugin carries.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::host::interface::{Change, Outcome};
use crate::platform;
use crate::text::hash;

const TEXT: &str = include_str!("../../../hooks/skills/afterword-search/SKILL.md");
const FILE: &str = "skills/afterword-search/SKILL.md";
/// The skill's own folder, and `skills`.
const FOLDERS_CREATED: usize = 2;
const STAMP_START: &str = "\n<!-- Written by afterword install, checksum ";

/// The checksum tells an edited skill from one that another version wrote.
fn stamped(text: &str) -> String {
    format!("{text}{STAMP_START}{} -->\n", hash::key(&[text]))
}

fn is_unedited(found: &str) -> bool {
    found
        .rsplit_once(STAMP_START)
        .is_some_and(|(text, _)| stamped(text) == found)
}

/// Git may have changed the line endings of a project's skill, which is no edit.
fn with_unix_newlines(text: &str) -> String {
    text.replace("\r\n", "\n")
}

fn read(path: &Path) -> Result<Option<String>> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(with_unix_newlines(&String::from_utf8_lossy(&bytes)))),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn write(path: &Path, dry_run: bool) -> Result<Outcome> {
    let wanted = stamped(&with_unix_newlines(TEXT));
    if let Some(found) = read(path)? {
        if found == wanted {
            return Ok(Outcome::Unchanged);
        }
        if !is_unedited(&found) {
            return Ok(Outcome::Edited);
        }
    }
    if !dry_run {
        platform::write_atomically(path, wanted.as_bytes())?;
    }
    Ok(Outcome::Changed)
}

fn remove(path: &Path, dry_run: bool) -> Result<Outcome> {
    let Some(found) = read(path)? else {
        return Ok(Outcome::Unchanged);
    };
    if !is_unedited(&found) {
        return Ok(Outcome::Edited);
    }
    if !dry_run {
        fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
        for folder in path.ancestors().skip(1).take(FOLDERS_CREATED) {
            // A folder that holds anything else stays.
            if fs::remove_dir(folder).is_err() {
                break;
            }
        }
    }
    Ok(Outcome::Changed)
}

/// Everything else works without the skill, so a failure here does not stop the command.
fn change(path: PathBuf, outcome: Result<Outcome>) -> Change {
    Change {
        what: "Skill",
        path,
        outcome: outcome.unwrap_or_else(Outcome::Failed),
        backup: None,
    }
}

pub fn install(config_dir: &Path, dry_run: bool) -> Change {
    let path = config_dir.join(FILE);
    let outcome = write(&path, dry_run);
    change(path, outcome)
}

pub fn uninstall(config_dir: &Path, dry_run: bool) -> Change {
    let path = config_dir.join(FILE);
    let outcome = remove(&path, dry_run);
    change(path, outcome)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_skill_of_another_version_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("SKILL.md");
        fs::write(&path, stamped("Older advice.\n").replace('\n', "\r\n")).unwrap();
        assert!(matches!(write(&path, false), Ok(Outcome::Changed)));
        assert!(matches!(write(&path, false), Ok(Outcome::Unchanged)));
    }

    #[test]
    fn an_edit_anywhere_is_noticed() {
        let skill = stamped("Advice.\n");
        assert!(is_unedited(&skill));
        assert!(!is_unedited(&skill.replace("Advice", "advice")));
        assert!(!is_unedited(&format!("{skill}More.\n")));
        assert!(!is_unedited("Advice.\n"));
    }
}
