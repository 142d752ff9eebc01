//! Edits Codex's `config.toml`, keeping all that is not ours.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike};

use super::HOST;
use crate::host::handlers::{self, SERVER};
use crate::host::program::Program;
use crate::host::settings::{BACKUP_SUFFIX, BOM};
use crate::paths::with_suffix;
use crate::platform;

const SERVERS: &str = "mcp_servers";
/// Codex hides most variables from a server, which would then use another store than the hooks.
const PASSED_VARIABLES: [&str; 6] = [
    "AFTERWORD_HOME",
    "AFTERWORD_DB",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "CODEX_HOME",
];

pub struct Config {
    pub path: PathBuf,
    /// The file as it was read, if it was there.
    original: Option<String>,
    document: DocumentMut,
    /// The text of `document` before any edit.
    unedited: String,
}

fn mend(path: &Path) -> String {
    let path = path.display();
    format!("cannot use {path}; nothing was changed, so mend it and try again")
}

fn table_in<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, Item::Table(table));
    }
    let table = parent.get_mut(key).and_then(Item::as_table_like_mut);
    table.with_context(|| format!("{key:?} is not a table"))
}

fn list(words: &[&str]) -> Item {
    toml_edit::value(Array::from_iter(words.iter().copied()))
}

fn words_in(list: &Item) -> Vec<&str> {
    let items = list.as_array().into_iter().flatten();
    items.filter_map(|word| word.as_str()).collect()
}

impl Config {
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(path).with_context(|| mend(path))
    }

    fn read(path: &Path) -> Result<Self> {
        let original = match fs::read_to_string(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
            read => Some(read?),
        };
        let text = original.as_deref().unwrap_or("");
        // The parser's own message quotes the line, which may hold a key.
        let document = text.parse::<DocumentMut>().map_err(|error| {
            let before = text.get(..error.span().map_or(0, |span| span.start));
            let line = before.unwrap_or("").matches('\n').count() + 1;
            anyhow!("it is not valid TOML at line {line}")
        })?;
        Ok(Self {
            path: path.into(),
            unedited: document.to_string(),
            document,
            original,
        })
    }

    pub fn get(&self, keys: &[&str]) -> Option<&Item> {
        let root = self.document.as_item();
        keys.iter().try_fold(root, |item, key| item.get(*key))
    }

    pub fn server(&self) -> Option<&Item> {
        self.get(&[SERVERS, SERVER])
    }

    /// All else about the server is as the person left it.
    pub fn register_server(&mut self, program: &Program) -> Result<()> {
        let mut arguments = handlers::arguments("mcp", HOST);
        let mut command = program.for_spawning();
        let line = format!("exec {} {}", program.for_shell(), arguments.join(" "));
        // Codex expands nothing in a command.
        if matches!(program, Program::InHome(_)) {
            command = "sh".into();
            arguments = vec!["-c", &line];
        }
        let server = table_in(self.document.as_table_mut(), SERVERS)
            .and_then(|servers| table_in(servers, SERVER))
            .with_context(|| mend(&self.path))?;
        if server.get("command").and_then(Item::as_str) != Some(&command) {
            server.insert("command", toml_edit::value(&command));
        }
        if server.get("args").map(words_in).as_ref() != Some(&arguments) {
            server.insert("args", list(&arguments));
        }
        if !server.contains_key("env_vars") {
            server.insert("env_vars", list(&PASSED_VARIABLES));
        }
        Ok(())
    }

    pub fn remove_server(&mut self) {
        let servers = self.document.get_mut(SERVERS);
        if let Some(servers) = servers.and_then(Item::as_table_like_mut) {
            servers.remove(SERVER);
        }
    }

    pub fn is_changed(&self) -> bool {
        self.document.to_string() != self.unedited
    }

    /// Returns the backup, if one was made.
    pub fn save(&self, is_removal: bool) -> Result<Option<PathBuf>> {
        // The client rewrites this file too.
        ensure!(
            fs::read_to_string(&self.path).ok() == self.original,
            "{} changed meanwhile; try again",
            self.path.display()
        );
        let backup = with_suffix(&self.path, BACKUP_SUFFIX);
        let original = self.original.as_deref();
        let mut edited = self.document.to_string();

        // If all is as it was before the install, its very bytes go back.
        if is_removal
            && let Ok(before) = Self::open(&backup)
            && before.unedited == edited
        {
            match before.original {
                None if !self.path.is_symlink() => fs::remove_file(&self.path)?,
                text => {
                    platform::write_atomically(&self.path, text.unwrap_or_default().as_bytes())?
                }
            }
            return Ok(None);
        }

        let mut saved_backup = None;
        // A backup from before the first install is worth more than one that has our server in it.
        if !is_removal
            && let Some(text) = original
            && !(backup.exists() && text.contains(&format!("{SERVERS}.{SERVER}")))
        {
            platform::write_atomically(&backup, text.as_bytes())?;
            saved_backup = Some(backup);
        }
        if original.is_some_and(|text| text.contains("\r\n")) {
            edited = edited.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        if original.is_some_and(|text| text.starts_with(BOM)) {
            edited.insert_str(0, BOM);
        }
        platform::write_atomically(&self.path, edited.as_bytes())?;
        Ok(saved_backup)
    }
}
