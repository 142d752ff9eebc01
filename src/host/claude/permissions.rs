//! Approves tools in advance, with rules in `permissions.allow`.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;

use crate::host::settings::Settings;
use crate::paths::with_suffix;
use crate::platform;

const SECTION: &str = "permissions";
const LIST: &str = "allow";

/// The rules that `install` added to one settings file. A rule cannot be marked as ours, and the
/// person may have written the same one, so they are listed in a file beside it.
pub struct AddedRules {
    path: PathBuf,
    rules: Vec<String>,
}

impl AddedRules {
    pub fn read(settings: &Settings) -> Result<Self> {
        let path = with_suffix(&settings.path, ".afterword-rules");
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let rules = text.lines().map(String::from).collect();
        Ok(Self { path, rules })
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// Returns whether the settings lacked any of them.
    pub fn add_to(&mut self, settings: &Settings, wanted: &[String]) -> Result<bool> {
        let value = settings.value();
        let allowed = value[SECTION][LIST].as_array();
        let mut changed = false;
        for rule in wanted {
            if allowed.is_some_and(|allowed| allowed.contains(&json!(rule))) {
                continue;
            }
            settings.append(&[SECTION], LIST, &json!(rule))?;
            changed = true;
            if !self.rules.contains(rule) {
                self.rules.push(rule.clone());
            }
        }
        Ok(changed)
    }

    /// Returns whether the settings still had any of them.
    pub fn remove_from(&self, settings: &Settings) -> bool {
        let is_ours = |item: &_| self.rules.iter().any(|rule| json!(rule) == *item);
        settings.remove_items(&[SECTION], LIST, is_ours)
    }

    pub fn save(&self) -> Result<()> {
        let text = self.rules.join("\n") + "\n";
        platform::write_atomically(&self.path, text.as_bytes())
    }

    pub fn delete(&self) -> Result<()> {
        fs::remove_file(&self.path)
            .with_context(|| format!("cannot remove {}", self.path.display()))
    }
}
