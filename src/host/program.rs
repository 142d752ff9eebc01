//! How a host's settings name this binary, so that the name outlasts an upgrade.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::interface::InstallScope;
use crate::{paths, platform};

const NAME: &str = "afterword";

pub enum Program {
    Absolute(PathBuf),
    /// Found on each person's own PATH.
    OnPath,
    /// Relative to each person's own home folder.
    InHome(PathBuf),
}

impl Program {
    pub fn for_scope(scope: InstallScope) -> Result<Self> {
        match scope {
            InstallScope::User => Self::for_user(),
            InstallScope::Project(_) => Self::for_sharing(),
        }
    }

    /// For settings that only this person uses. A package manager keeps a link to a versioned
    /// folder, which the next upgrade removes, so a link is preferred to the file itself.
    pub fn for_user() -> Result<Self> {
        Ok(Self::Absolute(lasting_path()?))
    }

    /// For settings that get committed, and so must not hold anyone's home folder.
    pub fn for_sharing() -> Result<Self> {
        if on_path(NAME).next().is_some_and(|first| is_own(&first)) {
            return Ok(Self::OnPath);
        }
        let path = lasting_path()?;
        if let Some(home) = paths::home() {
            let homes = [platform::real_path(&home), Some(home)];
            for home in homes.into_iter().flatten() {
                if let Ok(relative) = path.strip_prefix(home) {
                    return Ok(Self::InHome(relative.into()));
                }
            }
        }
        Ok(Self::Absolute(path))
    }

    /// As the first word of a shell command.
    pub fn for_shell(&self) -> String {
        match self {
            Self::Absolute(path) => platform::shell_quote(path),
            Self::OnPath => NAME.into(),
            Self::InHome(path) => format!("~/{}", platform::shell_quote(path)),
        }
    }

    /// Whether it is an absolute path that a shell would not take as one word.
    pub fn needs_quotes(&self) -> bool {
        matches!(self, Self::Absolute(_)) && self.for_shell() != self.for_spawning()
    }

    /// PowerShell takes a quoted word for a value, unless `&` calls it.
    pub fn for_powershell(&self) -> String {
        if self.needs_quotes() {
            format!("& '{}'", self.for_spawning().replace('\'', "''"))
        } else {
            self.for_shell()
        }
    }

    /// For a host that starts it without a shell, but expands variables such as `${HOME}`.
    pub fn for_spawning(&self) -> String {
        match self {
            Self::Absolute(path) => platform::with_forward_slashes(path),
            Self::OnPath => NAME.into(),
            Self::InHome(path) => {
                let path = platform::with_forward_slashes(path);
                format!("${{{}}}/{path}", platform::HOME_VARIABLE)
            }
        }
    }

    /// Whether a command's first word, without its quotes, is as good as ours.
    pub fn is_named_by(&self, word: &str) -> bool {
        match self {
            Self::Absolute(path) => paths::expand_home(word) == *path,
            Self::OnPath => word == NAME,
            Self::InHome(path) => Path::new(word) == Path::new("~").join(path),
        }
    }
}

fn lasting_path() -> Result<PathBuf> {
    let file = env::current_exe().context("cannot find afterword's own path")?;
    let mut names: Vec<PathBuf> = on_path(NAME).collect();
    if let Some(invoked) = env::args_os().next() {
        names.extend(std::path::absolute(invoked).ok());
    }
    let is_link = |name: &PathBuf| platform::real_path(name).as_ref() != Some(name);
    // `..` would tie the command to the folder that `install` was run in.
    let is_direct = |name: &PathBuf| !name.iter().any(|part| part == "..");
    let mut names = names.into_iter();
    let link = names.find(|name| is_own(name) && is_link(name) && is_direct(name));
    Ok(link.unwrap_or(file))
}

fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    platform::files_on_path(format!("{name}{}", env::consts::EXE_SUFFIX))
}

/// Whether the path leads to the running binary.
pub fn is_own(path: &Path) -> bool {
    let (Ok(own), Some(real)) = (env::current_exe(), platform::real_path(path)) else {
        return false;
    };
    platform::real_path(&own) == Some(real)
}

/// Why a command that starts with this word would not run, if it would not.
pub fn fault(word: &str) -> Option<&'static str> {
    let path = paths::expand_home(word);
    if path.is_absolute() && !path.exists() {
        Some("is gone")
    } else if word == NAME && on_path(NAME).next().is_none() {
        Some("is not on PATH")
    } else {
        None
    }
}
