//! Edits one of a host's JSON files, keeping every byte that is not ours.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::interface::{Change, Outcome};
use crate::paths::with_suffix;
use crate::platform;

pub const BACKUP_SUFFIX: &str = ".afterword-backup";
pub const BOM: &str = "\u{FEFF}";

/// What the host accepts in the file.
#[derive(Clone, Copy)]
pub enum Syntax {
    Strict,
    /// Comments and trailing commas too.
    WithComments,
}

impl Syntax {
    fn parse(self, json: &str) -> Result<Value> {
        match self {
            Self::Strict => Ok(serde_json::from_str(json)?),
            Self::WithComments => {
                let root = CstRootNode::parse(json, &Default::default())?;
                Ok(root.to_serde_value().unwrap_or_else(|| json!({})))
            }
        }
    }
}

pub struct Settings {
    pub path: PathBuf,
    /// The file as it was read, if it was there.
    original: Option<String>,
    syntax: Syntax,
    root: CstRootNode,
    /// The text of `root` before any edit.
    unedited: String,
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields
                .iter()
                .map(|(key, value)| (key.clone(), input(value)))
                .collect(),
        ),
    }
}

pub fn set(object: &CstObject, key: &str, value: &Value) {
    match object.get(key) {
        Some(known) if known.to_serde_value().as_ref() == Some(value) => {}
        Some(known) => known.set_value(input(value)),
        None => {
            object.append(key, input(value));
        }
    }
}

impl Settings {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_as(path, Syntax::Strict)
    }

    pub fn open_as(path: &Path, syntax: Syntax) -> Result<Self> {
        Self::read(path, syntax).with_context(|| {
            format!(
                "cannot use {}; nothing was changed, so mend it and try again",
                path.display()
            )
        })
    }

    fn read(path: &Path, syntax: Syntax) -> Result<Self> {
        let original = match fs::read_to_string(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
            read => Some(read?),
        };
        let json = original
            .as_deref()
            .map(|text| text.trim_start_matches(BOM))
            .filter(|json| !json.trim().is_empty())
            .unwrap_or("{}\n");
        let value = syntax.parse(json).context("it is not valid JSON")?;
        ensure!(value.is_object(), "it is not a JSON object");
        Ok(Self {
            path: path.into(),
            syntax,
            root: CstRootNode::parse(json, &Default::default())?,
            unedited: json.into(),
            original,
        })
    }

    pub fn value(&self) -> Value {
        self.syntax.parse(&self.unedited).unwrap_or_default()
    }

    fn backup_path(&self) -> PathBuf {
        with_suffix(&self.path, BACKUP_SUFFIX)
    }

    fn backup(&self) -> Result<Self> {
        Self::open_as(&self.backup_path(), self.syntax)
    }

    fn wrong_shape(&self, key: &str, shape: &str) -> String {
        format!(
            "{key:?} in {} is not {shape}; nothing was changed, so mend it and try again",
            self.path.display()
        )
    }

    /// The object at a path of keys, created if need be.
    pub fn object(&self, keys: &[&str]) -> Result<CstObject> {
        let mut object = self.root.object_value_or_set();
        for key in keys {
            object = object
                .object_value_or_create(key)
                .with_context(|| self.wrong_shape(key, "an object"))?;
        }
        Ok(object)
    }

    fn existing(&self, keys: &[&str]) -> Option<CstObject> {
        let mut object = self.root.object_value()?;
        for key in keys {
            object = object.object_value(key)?;
        }
        Some(object)
    }

    pub fn append(&self, keys: &[&str], list: &str, item: &Value) -> Result<()> {
        let list = self
            .object(keys)?
            .array_value_or_create(list)
            .with_context(|| self.wrong_shape(list, "a list"))?;
        list.append(input(item));
        Ok(())
    }

    /// Returns whether the list had any such item.
    pub fn remove_items(
        &self,
        keys: &[&str],
        list: &str,
        is_ours: impl Fn(&Value) -> bool,
    ) -> bool {
        let Some(items) = self
            .existing(keys)
            .and_then(|parent| parent.array_value(list))
        else {
            return false;
        };
        let mut removed = false;
        for item in items.elements() {
            if item.to_serde_value().is_some_and(|value| is_ours(&value)) {
                item.remove();
                removed = true;
            }
        }
        if removed {
            self.remove_if_empty(&[keys, &[list]].concat());
        }
        removed
    }

    fn groups(&self, event: &str) -> Vec<CstObject> {
        let groups = self
            .existing(&["hooks"])
            .and_then(|hooks| hooks.array_value(event));
        groups
            .iter()
            .flat_map(|groups| groups.elements())
            .filter_map(|group| group.as_object())
            .collect()
    }

    fn handlers_in(group: &CstObject, is_ours: &impl Fn(&Value) -> bool) -> Vec<CstObject> {
        let handlers = group
            .array_value("hooks")
            .into_iter()
            .flat_map(|handlers| handlers.elements());
        handlers
            .filter(|handler| {
                handler
                    .to_serde_value()
                    .is_some_and(|handler| is_ours(&handler))
            })
            .filter_map(|handler: CstNode| handler.as_object())
            .collect()
    }

    pub fn handlers(&self, event: &str, is_ours: impl Fn(&Value) -> bool) -> Vec<CstObject> {
        self.groups(event)
            .iter()
            .flat_map(|group| Self::handlers_in(group, &is_ours))
            .collect()
    }

    pub fn remove_handlers(&self, event: &str, is_ours: impl Fn(&Value) -> bool) {
        let mut removed = false;
        for group in self.groups(event) {
            let ours = Self::handlers_in(&group, &is_ours);
            if ours.is_empty() {
                continue;
            }
            removed = true;
            let has_only_ours = group
                .array_value("hooks")
                .is_some_and(|all| all.elements().len() == ours.len());
            if has_only_ours {
                group.remove();
            } else {
                for handler in ours {
                    handler.remove();
                }
            }
        }
        if removed {
            self.remove_if_empty(&["hooks", event]);
        }
    }

    /// Removes a key, and then its parents if that leaves them empty.
    pub fn remove(&self, keys: &[&str]) {
        let Some((last, parents)) = keys.split_last() else {
            return;
        };
        if let Some(property) = self.existing(parents).and_then(|parent| parent.get(last)) {
            property.remove();
            self.remove_if_empty(parents);
        }
    }

    /// One that was there and empty before the install, as the backup shows, stays.
    fn remove_if_empty(&self, keys: &[&str]) {
        let is_empty = |root: &Value| {
            let value = keys.iter().fold(root, |value, key| &value[key]);
            value.as_array().is_some_and(Vec::is_empty)
                || value.as_object().is_some_and(serde_json::Map::is_empty)
        };
        let was_empty = self.backup().is_ok_and(|backup| is_empty(&backup.value()));
        if self
            .root
            .to_serde_value()
            .is_some_and(|root| is_empty(&root))
            && !was_empty
        {
            self.remove(keys);
        }
    }

    /// Makes one part of a registration, in a file that may hold others too.
    pub fn edit(&self, what: &'static str, edit: impl Fn(&Self) -> Result<()>) -> Result<Change> {
        let before = self.root.to_string();
        edit(self)?;
        Ok(change(what, self, self.root.to_string() != before))
    }

    pub fn is_changed(&self) -> bool {
        self.root.to_string() != self.unedited
    }

    /// Comments are no part of the value, and one that was written since the install must stay.
    fn has_same_words(&self, edited: &str) -> bool {
        let letters = |text: &str| text.replace(|c: char| c.is_whitespace() || c == ',', "");
        matches!(self.syntax, Syntax::Strict) || letters(&self.unedited) == letters(edited)
    }

    /// Returns the backup, if one was made.
    pub fn save(&self, is_removal: bool) -> Result<Option<PathBuf>> {
        let backup = self.backup_path();
        let edited = self.root.to_string();
        let value = self
            .syntax
            .parse(&edited)
            .context("the edit went wrong, so nothing was written")?;
        // The client rewrites these files too.
        ensure!(
            fs::read_to_string(&self.path).ok() == self.original,
            "{} changed meanwhile; try again",
            self.path.display()
        );

        // If all is as it was before the install, its very bytes go back.
        if is_removal
            && let Ok(before) = self.backup()
            && before.value() == value
            && before.has_same_words(&edited)
        {
            if let Some(original) = before.original {
                platform::write_atomically(&self.path, original.as_bytes())?;
                return Ok(None);
            }
            if !self.path.is_symlink() {
                fs::remove_file(&self.path)?;
                return Ok(None);
            }
        }

        let original = self.original.as_deref();
        let mut saved_backup = None;
        // A backup from before the first install is worth more than one that has our hooks in it.
        if !is_removal
            && let Some(text) = original
            && !(backup.exists() && text.contains("afterword"))
        {
            platform::write_atomically(&backup, text.as_bytes())?;
            saved_backup = Some(backup);
        }
        let has_bom = original.is_some_and(|text| text.starts_with(BOM));
        let mark = if has_bom { BOM } else { "" };
        platform::write_atomically(&self.path, format!("{mark}{edited}").as_bytes())?;
        Ok(saved_backup)
    }
}

/// What has become of one part of the registration, which lies in this file.
pub fn change(what: &'static str, file: &Settings, changed: bool) -> Change {
    Change::new(what, &file.path, changed)
}

/// Saves the files that were edited, and notes each backup on that file's first change.
pub fn save(files: &[&Settings], is_removal: bool, changes: &mut [Change]) -> Result<()> {
    for file in files.iter().filter(|file| file.is_changed()) {
        let backup = file.save(is_removal)?;
        let first = changes
            .iter_mut()
            .find(|change| change.path == file.path && matches!(change.outcome, Outcome::Changed));
        if let Some(change) = first {
            change.backup = backup;
        }
    }
    Ok(())
}
