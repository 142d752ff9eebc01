//! Paths as text, from any platform.

use std::path::Path;

use unicode_normalization::UnicodeNormalization;

pub(super) fn without_trailing_slash(folder: &str) -> &str {
    match folder.trim_end_matches(['/', '\\']) {
        "" => folder,
        trimmed => trimmed,
    }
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
pub(super) fn outside_worktree(folder: &str) -> &str {
    WORKTREE_FOLDERS
        .iter()
        .find_map(|marker| folder.split_once(marker))
        .map_or(folder, |(root, _)| root)
}

/// A file's path within its project, or the path as it is for a file outside.
pub fn relative(path: &str, checkout: Option<&str>) -> String {
    let below = |root: &str| below(path, root);
    let Some(inside) =
        checkout.and_then(|checkout| below(checkout).or_else(|| below(outside_worktree(checkout))))
    else {
        return path.strip_prefix("./").unwrap_or(path).into();
    };
    let inside = with_slashes_composed(inside);
    let in_worktree = WORKTREE_FOLDERS
        .iter()
        .find_map(|marker| inside.strip_prefix(&marker[1..])?.split_once('/'));
    match in_worktree {
        Some((_, file)) => file.into(),
        None => inside,
    }
}

/// The rest of a path after a folder, however each spells it.
fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    if let Some(rest) = path.strip_prefix(folder) {
        return rest.strip_prefix(['/', '\\']);
    }
    let folder = path_key(folder);
    if !path_key(path).starts_with(&folder) {
        return None;
    }
    let mut ends = path.match_indices(['/', '\\']).map(|(end, _)| end);
    let end = ends.find(|end| path_key(&path[..*end]) == folder)?;
    Some(&path[end + 1..])
}

/// Where WSL and Cygwin mount Windows' drives.
const DRIVE_MOUNTS: [&str; 2] = ["/mnt/", "/cygdrive/"];
/// Where Windows shows WSL's distributions.
const WSL_SHARES: [&str; 2] = ["//wsl$/", "//wsl.localhost/"];
/// macOS keeps these in `/private`, and links to them.
const MAC_LINKS: [&str; 2] = ["/tmp", "/var"];
/// What lies below these is on a Mac, where case does not count.
const MAC_ROOTS: [&str; 2] = ["/Users/", "/Volumes/"];

/// macOS may give an accent apart from its letter, where git and models join them.
fn with_slashes_composed(path: &str) -> String {
    let path = path.replace('\\', "/");
    if path.is_ascii() {
        path
    } else {
        path.nfc().collect()
    }
}

/// What the Windows, WSL or macOS spellings of a path have in common.
pub fn path_key(path: &str) -> String {
    let path = with_slashes_composed(path).replacen("//?/UNC/", "//", 1);
    let path = without_trailing_slash(path.strip_prefix("//?/").unwrap_or(&path));
    if let Some(share) = WSL_SHARES.iter().find_map(|share| path.strip_prefix(share))
        && let Some((_distribution, inside)) = share.split_once('/')
    {
        return path_key(&format!("/{inside}"));
    }
    let mounted = DRIVE_MOUNTS.iter().find_map(|at| path.strip_prefix(at));
    let (drive, rest) = match mounted {
        Some(mounted) => mounted.split_once('/').unwrap_or((mounted, "")),
        None => path.split_once(':').unwrap_or(("", "")),
    };
    if matches!(drive.as_bytes(), [letter] if letter.is_ascii_alphabetic()) {
        format!("{drive}:/{}", rest.trim_start_matches('/')).to_lowercase()
    } else if MAC_ROOTS.iter().any(|root| path.starts_with(root)) {
        path.to_lowercase()
    } else if let Some(linked) = path.strip_prefix("/private")
        && MAC_LINKS
            .iter()
            .any(|link| Path::new(linked).starts_with(link))
    {
        linked.into()
    } else {
        path.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_and_wsl_spellings_share_a_key() {
        for path in [
            r"C:\Dev\shop\",
            "c:/dev/shop",
            "/mnt/c/dev/Shop",
            r"\\?\C:\dev\shop",
        ] {
            assert_eq!(path_key(path), "c:/dev/shop");
        }
        assert_eq!(path_key(r"\\wsl$\Ubuntu\home\Me"), "/home/Me");
        assert_eq!(path_key("/mnt/data/Shop"), "/mnt/data/Shop");
        assert_eq!(relative(r"C:\p\Src\a.rs", Some(r"c:\p")), "Src/a.rs");
    }

    #[test]
    fn a_macs_spellings_share_a_key() {
        assert_eq!(relative("/var/x/a.rs", Some("/private/var/x")), "a.rs");
        assert_eq!(relative("/private/tmp/x/a.rs", Some("/tmp/x")), "a.rs");
        assert_eq!(path_key("/private/various"), "/private/various");
        assert_eq!(
            relative("/Users/jo/shop/A.rs", Some("/Users/jo/Shop")),
            "A.rs"
        );
        assert_ne!(path_key("/home/jo/shop"), path_key("/home/jo/Shop"));
        let decomposed = "/Users/jo/cafe\u{301}/menu\u{308}.rs";
        assert_eq!(relative(decomposed, Some("/Users/jo/café")), "menü.rs");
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
