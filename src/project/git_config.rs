//! The remotes and address rewrites in git's configuration files.

use std::fs;
use std::path::Path;

use crate::paths;

/// Files may include each other.
const MAX_INCLUDE_DEPTH: usize = 4;

#[derive(Default)]
pub struct GitConfig {
    /// Names and addresses.
    remotes: Vec<(String, String)>,
    /// Prefixes, and what `insteadOf` puts in their place.
    rewrites: Vec<(String, String)>,
}

/// The repository's configuration, with the user's rewrites.
pub fn read(git_dir: &Path) -> GitConfig {
    let mut config = GitConfig::default();
    if let Some(file) = paths::from_env("GIT_CONFIG_GLOBAL") {
        config.add_file(&file, 0);
    } else if let Some(home) = paths::home() {
        let folder = paths::from_env("XDG_CONFIG_HOME").unwrap_or(home.join(".config"));
        config.add_file(&folder.join("git/config"), 0);
        config.add_file(&home.join(".gitconfig"), 0);
    }
    config.remotes.clear();
    config.add_file(&git_dir.join("config"), 0);
    config
}

impl GitConfig {
    /// That of `origin`, or else of the first remote.
    pub fn remote_url(&self) -> Option<&str> {
        let origin = self.remotes.iter().find(|(name, _)| name == "origin");
        let (_, url) = origin.or(self.remotes.first())?;
        Some(url)
    }

    /// The longest prefix wins, as in git.
    pub fn rewrite(&self, url: &str) -> String {
        let matching = self.rewrites.iter().filter(|(old, _)| url.starts_with(old));
        match matching.max_by_key(|(old, _)| old.len()) {
            Some((old, new)) => url.replacen(old, new, 1),
            None => url.into(),
        }
    }

    fn add_file(&mut self, file: &Path, depth: usize) {
        let Ok(bytes) = fs::read(file) else { return };
        let text = String::from_utf8_lossy(&bytes);
        let text = text.replace("\\\r\n", "").replace("\\\n", "");
        let mut section = String::new();
        let mut subsection = String::new();
        for line in text.trim_start_matches('\u{feff}').lines() {
            let line = without_quotes_and_comment(line);
            let mut line = line.trim();
            if let Some(rest) = line.strip_prefix('[')
                && let Some((heading, rest)) = rest.split_once(']')
            {
                let (name, sub) = heading
                    .split_once([' ', '\t', '.'])
                    .unwrap_or((heading, ""));
                section = name.to_lowercase();
                subsection = sub.trim().into();
                line = rest;
            }
            let Some((key, value)) = line.split_once('=') else {
                continue;
            };
            let value = value.trim().to_string();
            match (section.as_str(), key.trim().to_lowercase().as_str()) {
                ("remote", "url") => self.remotes.push((subsection.clone(), value)),
                ("url", "insteadof") => self.rewrites.push((value, subsection.clone())),
                ("include", "path") if depth < MAX_INCLUDE_DEPTH => {
                    self.add_file(&file.with_file_name(paths::expand_home(&value)), depth + 1);
                }
                _ => {}
            }
        }
    }
}

fn without_quotes_and_comment(line: &str) -> String {
    let mut plain = String::new();
    let mut is_quoted = false;
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            '"' => is_quoted = !is_quoted,
            '\\' => plain.extend(characters.next()),
            '#' | ';' if !is_quoted => break,
            _ => plain.push(character),
        }
    }
    plain
}
