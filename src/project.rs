//! Which project a folder belongs to. It reads `.git` files itself, since a hook cannot afford to
//! run git.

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
        match repository(Path::new(written)) {
            Some((top, common)) => Self::at(
                &main_checkout(&common).to_string_lossy(),
                remote(&common),
                &top.to_string_lossy(),
            ),
            None => {
                let root = Path::new(outside_worktree(written));
                let real = platform::real_path(root);
                Self::at(
                    &real.as_deref().unwrap_or(root).to_string_lossy(),
                    None,
                    written,
                )
            }
        }
    }

    fn at(root: &str, remote: Option<String>, checkout: &str) -> Self {
        let name = redact(base_name(root).trim_end_matches(".git"));
        Self {
            name,
            root: Some(redact(root)),
            remote,
            checkout: Some(redact(checkout)),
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
        let mut aliases = Vec::new();
        if let Some(remote) = &self.remote {
            aliases.push(format!("remote:{remote}"));
        }
        if let Some(root) = &self.root {
            aliases.push(format!("path:{root}"));
        }
        if aliases.is_empty() {
            aliases.push(format!("name:{}", self.name));
        }
        aliases
    }
}

fn without_trailing_slash(folder: &str) -> &str {
    match folder.trim_end_matches(['/', '\\']) {
        "" => folder,
        trimmed => trimmed,
    }
}

/// The top of the checkout that the folder is in, and the repository's common git folder.
fn repository(folder: &Path) -> Option<(&Path, PathBuf)> {
    if !folder.is_absolute() {
        return None;
    }
    let home = paths::home();
    for top in folder.ancestors() {
        // A home folder under version control holds dot-files, not every project below it.
        if top != folder && Some(top) == home.as_deref() {
            continue;
        }
        if let Some(common) = common_dir(top) {
            return Some((top, common));
        }
    }
    None
}

/// A bare repository or a submodule has no checkout around its git folder, which then stands in.
fn main_checkout(common: &Path) -> &Path {
    if let Some(name) = common.file_name()
        && (name == ".git" || name == ".bare")
        && let Some(parent) = common.parent()
    {
        return parent;
    }
    common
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
    match in_worktree {
        Some((_, file)) => file.into(),
        None => inside,
    }
}

/// The git folder that all of a repository's worktrees share.
/// The branch that is checked out in a folder, if it is in a repository and on a branch.
pub fn branch_in(folder: &str) -> Option<String> {
    let (top, _) = repository(Path::new(without_trailing_slash(folder)))?;
    let head = fs::read_to_string(own_git_dir(top)?.join("HEAD")).ok()?;
    Some(redact(head.trim().strip_prefix("ref: refs/heads/")?))
}

/// A worktree's `.git` is a file that names its folder in the repository's.
fn own_git_dir(top: &Path) -> Option<PathBuf> {
    let dot_git = top.join(".git");
    if fs::metadata(&dot_git).ok()?.is_dir() {
        return Some(dot_git);
    }
    let link = fs::read_to_string(&dot_git).ok()?;
    Some(top.join(link.strip_prefix("gitdir:")?.trim()))
}

fn common_dir(top: &Path) -> Option<PathBuf> {
    let own = own_git_dir(top)?;
    let shared = fs::read_to_string(own.join("commondir")).map(|common| own.join(common.trim()));
    platform::real_path(&shared.unwrap_or(own))
}

/// `origin`, or else the first remote.
fn remote(common: &Path) -> Option<String> {
    let config = fs::read_to_string(common.join("config")).ok()?;
    let mut section = "";
    let mut first = None;
    for line in config.lines().map(str::trim) {
        if line.starts_with('[') {
            section = line;
        } else if section.starts_with("[remote ")
            && let Some((key, url)) = line.split_once('=')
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
    let (after_host, rest) = match url.split_once("://") {
        Some((_, rest)) => ('/', rest),
        None => (':', url),
    };
    let rest = rest.rsplit_once('@').map_or(rest, |(_, rest)| rest);
    let (host, path) = rest.split_once(after_host).unwrap_or(("", rest));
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
