//! A file that `install` writes whole, and leaves alone once the person has edited it.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};

use super::interface::Outcome;
use crate::platform;
use crate::text::hash;

pub struct OwnedFile {
    /// How a comment opens and closes in the file's language.
    pub comment: [&'static str; 2],
    /// How many of the folders above it go with it, if they hold nothing else.
    pub folders: usize,
}

impl OwnedFile {
    fn stamp_start(&self) -> String {
        let opening = self.comment[0];
        format!("\n{opening} Written by afterword install, checksum ")
    }

    /// The checksum tells an edited file from one that another version wrote.
    fn stamped(&self, text: &str) -> String {
        let (start, closing) = (self.stamp_start(), self.comment[1]);
        format!("{text}{start}{} {closing}\n", hash::key(&[text]))
    }

    fn is_unedited(&self, found: &str) -> bool {
        found
            .rsplit_once(&self.stamp_start())
            .is_some_and(|(text, _)| self.stamped(text) == found)
    }

    pub fn write(&self, path: &Path, text: &str, dry_run: bool) -> Result<Outcome> {
        let wanted = self.stamped(&with_unix_newlines(text));
        if let Some(found) = read(path)? {
            if found == wanted {
                return Ok(Outcome::Unchanged);
            }
            if !self.is_unedited(&found) {
                return Ok(Outcome::Edited);
            }
        }
        if !dry_run {
            platform::write_atomically(path, wanted.as_bytes())?;
        }
        Ok(Outcome::Changed)
    }

    pub fn remove(&self, path: &Path, dry_run: bool) -> Result<Outcome> {
        let Some(found) = read(path)? else {
            return Ok(Outcome::Unchanged);
        };
        if !self.is_unedited(&found) {
            return Ok(Outcome::Edited);
        }
        if !dry_run {
            fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
            for folder in path.ancestors().skip(1).take(self.folders) {
                if fs::remove_dir(folder).is_err() {
                    break;
                }
            }
        }
        Ok(Outcome::Changed)
    }
}

/// Git may have changed the line endings of a project's file, which is no edit.
fn with_unix_newlines(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// Returns `None` if the file is not there.
pub fn read(path: &Path) -> Result<Option<String>> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(with_unix_newlines(&String::from_utf8_lossy(&bytes)))),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: OwnedFile = OwnedFile {
        comment: ["<!--", "-->"],
        folders: 0,
    };

    #[test]
    fn the_file_of_another_version_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("SKILL.md");
        fs::write(&path, FILE.stamped("Older advice.\n").replace('\n', "\r\n")).unwrap();
        let write = || FILE.write(&path, "Advice.\n", false);
        assert!(matches!(write(), Ok(Outcome::Changed)));
        assert!(matches!(write(), Ok(Outcome::Unchanged)));
    }

    #[test]
    fn an_edit_anywhere_is_noticed() {
        let text = FILE.stamped("Advice.\n");
        assert!(FILE.is_unedited(&text));
        assert!(!FILE.is_unedited(&text.replace("Advice", "advice")));
        assert!(!FILE.is_unedited(&format!("{text}More.\n")));
        assert!(!FILE.is_unedited("Advice.\n"));
    }
}
