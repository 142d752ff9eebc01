//! Which project a folder belongs to. It reads `.git` files itself, since a hook cannot afford to run git.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{paths, platform, redact::redact};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Project {
    pub name: String,
    /// The main checkout, or the folder itself outside git.
    pub root: Option<String>,
    /// `host/owner/repository`, without scheme or credentials.
    pub remote: Option<String>,
    /// The checkout that the folder is in. File names are relative to it.
    pub checkout: Option<String>,
}

impl Project {
    pub fn of(folder: &str) -> Self {
        let written = without_trailing_slash(folder);
        let home = paths::home();
        let path = Path::new(written);
        // A home folder under version control holds dot-files, not every project below it.
        let mut candidates = path
            .ancestors()
            .filter(|at| *at == path || Some(*at) != home.as_deref());
        let repository =
            candidates.find_map(|top| Some((top, common_dir(top).filter(|_| path.is_absolute())?)));
        let (root, remote, checkout) = match repository {
            Some((top, common)) => {
                let is_checkout = common
                    .file_name()
                    .is_some_and(|name| name == ".git" || name == ".bare");
                let root = common.parent().filter(|_| is_checkout).unwrap_or(&common);
                (
                    root.to_string_lossy().into_owned(),
                    remote(&common),
                    top.to_string_lossy().into_owned(),
                )
            }
            None => {
                let root = outside_worktree(written);
                let real = platform::real_path(Path::new(root))
                    .map(|real| real.to_string_lossy().into_owned());
                (real.unwrap_or_else(|| root.into()), None, written.into())
            }
        };
        let name = redact(base_name(&root).trim_end_matches(".git"));
        Self {
            name,
            root: Some(redact(&root)),
            remote,
            checkout: Some(redact(&checkout)),
        }
    }

    /// A project that is known only by name, as in another tool's database.
    pub fn named(name: &str) -> Self {
        Self {
            name: redact(name),
            ..Self::default()
        }
    }

    /// The names by which the store recognises it, strongest first.
    pub fn aliases(&self) -> Vec<String> {
        let remote = self.remote.iter().map(|remote| format!("remote:{remote}"));
        let aliases: Vec<String> = remote
            .chain(self.root.iter().map(|root| format!("path:{root}")))
            .collect();
        if aliases.is_empty() {
            vec![format!("name:{}", self.name)]
        } else {
            aliases
        }
    }
}

fn without_trailing_slash(folder: &str) -> &str {
    Some(folder.trim_end_matches(['/', '\\']))
        .filter(|trimmed| !trimmed.is_empty())
        .unwrap_or(folder)
}

/// The last part of a path from any platform.
pub fn base_name(path: &str) -> &str {
    path.rsplit(['/', '\\'])
        .find(|part| !part.is_empty())
        .unwrap_or(path)
}

const WORKTREE_FOLDERS: [&str; 4] = [
    "/.claude/worktrees/",
    "/.worktrees/",
    r"\.claude\worktrees\",
    r"\.worktrees\",
];

/// A deleted worktree can still be placed if it lay in one of the usual folders.
fn outside_worktree(folder: &str) -> &str {
    WORKTREE_FOLDERS
        .iter()
        .find_map(|marker| folder.split_once(marker))
        .map_or(folder, |(root, _)| root)
}

/// A file's path within its project, or the path as it is for a file outside.
pub fn relative(path: &str, checkout: Option<&str>) -> String {
    let below = |root: &str| path.strip_prefix(root)?.strip_prefix(['/', '\\']);
    let Some(inside) =
        checkout.and_then(|checkout| below(checkout).or_else(|| below(outside_worktree(checkout))))
    else {
        return path.strip_prefix("./").unwrap_or(path).into();
    };
    let inside = inside.replace('\\', "/");
    let in_worktree = WORKTREE_FOLDERS
        .iter()
        .find_map(|marker| inside.strip_prefix(&marker[1..])?.split_once('/'));
    in_worktree.map_or_else(|| inside.clone(), |(_, file)| file.into())
}

/// The git folder that all of a repository's worktrees share.
fn common_dir(top: &Path) -> Option<PathBuf> {
    let dot_git = top.join(".git");
    if fs::metadata(&dot_git).ok()?.is_dir() {
        return platform::real_path(&dot_git);
    }
    let own = top.join(
        fs::read_to_string(&dot_git)
            .ok()?
            .strip_prefix("gitdir:")?
            .trim(),
    );
    let shared = fs::read_to_string(own.join("commondir")).map(|common| own.join(common.trim()));
    platform::real_path(&shared.unwrap_or(own))
}

/// `origin`, or else the first remote.
fn remote(common: &Path) -> Option<String> {
    let config = fs::read_to_string(common.join("config")).ok()?;
    let (mut section, mut first) = ("", None);
    for line in config.lines().map(str::trim) {
        if line.starts_with('[') {
            section = line;
        } else if let Some((key, url)) = line
            .split_once('=')
            .filter(|_| section.starts_with("[remote "))
            && key.trim().eq_ignore_ascii_case("url")
        {
            if section.contains("\"origin\"") {
                return normalise_remote(url);
            }
            first = first.or(Some(url));
        }
    }
    normalise_remote(first?)
}

/// The SSH and HTTPS addresses of one repository give the same name.
pub fn normalise_remote(url: &str) -> Option<String> {
    let url = url.trim().trim_matches('"');
    if url.is_empty() || url.starts_with('.') {
        return None;
    }
    let (has_scheme, rest) = url
        .split_once("://")
        .map_or((false, url), |(_, rest)| (true, rest));
    let rest = rest.rsplit_once('@').map_or(rest, |(_, rest)| rest);
    let (host, path) = rest
        .split_once(if has_scheme { '/' } else { ':' })
        .unwrap_or(("", rest));
    let host = host.split(':').next().unwrap_or(host);
    let path = path
        .split('?')
        .next()
        .unwrap_or(path)
        .trim_matches('/')
        .trim_end_matches(".git");
    Some(redact(&format!("{host}/{path}")).to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remotes_lose_scheme_and_credentials() {
        for url in [
            "git@Example.com:acme/shop.git",
            "https://me:pw@example.com/acme/shop/",
            "ssh://git@example.com:22/acme/shop",
        ] {
            assert_eq!(
                normalise_remote(url).as_deref(),
                Some("example.com/acme/shop")
            );
        }
    }

    #[test]
    fn files_are_relative_to_any_checkout() {
        assert_eq!(relative("/p/src/a.rs", Some("/p")), "src/a.rs");
        assert_eq!(
            relative("/p/.claude/worktrees/x/src/a.rs", Some("/p")),
            "src/a.rs"
        );
        assert_eq!(relative("/p/src/a.rs", Some("/p/.worktrees/1")), "src/a.rs");
        assert_eq!(relative(r"C:\p\src\a.rs", Some(r"C:\p")), "src/a.rs");
        assert_eq!(relative("/papers/a.rs", Some("/p")), "/papers/a.rs");
    }
}
