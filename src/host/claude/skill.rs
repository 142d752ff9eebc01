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
