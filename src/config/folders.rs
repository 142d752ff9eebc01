//! The folders that `capture.exclude_projects` covers, under any of their names.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobMatcher};

use crate::{paths, platform};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

#[derive(Clone, Debug, Default)]
pub struct Folders {
    globs: Vec<GlobMatcher>,
}

impl Folders {
    /// A relative glob matches at any depth.
    pub fn add(&mut self, glob: &str) -> Result<(), globset::Error> {
        let expanded = with_slashes(&paths::expand_home(glob));
        let glob = expanded.trim_end_matches('/');
        if !Path::new(glob).has_root() {
            let depth = if glob.starts_with('*') { "" } else { "**/" };
            return self.push(&format!("{depth}{glob}"));
        }
        self.push(glob)?;

        // A session is told the real name of its folder, while a glob may go through a link.
        let literal_end = match glob.find(WILDCARDS) {
            Some(wildcard) => glob[..wildcard].rfind('/').unwrap_or(0),
            None => glob.len(),
        };
        let (literal, rest) = glob.split_at(literal_end);
        self.push_resolved(Path::new(literal), rest)?;
        let Some(rest) = rest.strip_prefix('/') else {
            return Ok(());
        };
        let (first, below) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let below = if first == "**" {
            &glob[literal_end..]
        } else {
            below
        };
        // Alternatives that hold a slash are no glob once they are cut.
        let Ok(first) = matcher(first) else {
            return Ok(());
        };
        for entry in std::fs::read_dir(literal).into_iter().flatten().flatten() {
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            if is_link && first.is_match(comparable(Path::new(&entry.file_name()))) {
                self.push_resolved(&entry.path(), below)?;
            }
        }
        Ok(())
    }

    fn push(&mut self, glob: &str) -> Result<(), globset::Error> {
        self.globs.push(matcher(glob)?);
        Ok(())
    }

    fn push_resolved(&mut self, folder: &Path, below: &str) -> Result<(), globset::Error> {
        match resolved(folder) {
            Some(real) => self.push(&(globset::escape(&with_slashes(&real)) + below)),
            None => Ok(()),
        }
    }

    /// Whether a glob matches the folder or one above it. `dir/**` covers `dir` itself.
    pub fn cover(&self, folder: &Path) -> bool {
        let matches = |path: &Path| self.globs.iter().any(|glob| glob.is_match(path));
        let covers = |path: &Path| {
            let path = comparable(path);
            path.ancestors().any(matches) || matches(&path.join(""))
        };
        !self.globs.is_empty()
            && (covers(folder) || resolved(folder).is_some_and(|real| covers(&real)))
    }
}

fn matcher(glob: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(Glob::new(&platform::comparable_name(glob))?.compile_matcher())
}

fn comparable(path: &Path) -> PathBuf {
    platform::comparable_name(&path.to_string_lossy()).into()
}

fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace('\\', "/")
}

/// The path's other name, if it goes through a link. Its end need not exist any more.
fn resolved(path: &Path) -> Option<PathBuf> {
    if !path.has_root() {
        return None;
    }
    let (existing, mut real) = path
        .ancestors()
        .find_map(|above| Some((above, platform::real_path(above)?)))?;
    real.extend(path.strip_prefix(existing).ok()?);
    (real != path).then_some(real)
}
