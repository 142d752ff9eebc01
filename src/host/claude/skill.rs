//! The skill that says when to search. `install` writes the same text that the plugin carries.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::host::interface::{Change, Outcome};
use crate::host::owned_file::OwnedFile;

const TEXT: &str = include_str!("../../../hooks/skills/afterword-search/SKILL.md");
const FILE: &str = "skills/afterword-search/SKILL.md";
const SKILL: OwnedFile = OwnedFile {
    comment: ["<!--", "-->"],
    // The skill's own folder, and `skills`.
    folders: 2,
};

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
    let outcome = SKILL.write(&path, TEXT, dry_run);
    change(path, outcome)
}

pub fn uninstall(config_dir: &Path, dry_run: bool) -> Change {
    let path = config_dir.join(FILE);
    let outcome = SKILL.remove(&path, dry_run);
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
