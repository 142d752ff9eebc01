//! What the tests and the benchmarks share. The binary only ever runs in a scratch home.

// Each test or benchmark uses a part.
#![allow(dead_code, unused_imports)]

mod bare;
mod client;
mod history;
mod home;
mod hosted;
mod mcp;
mod opencode;
mod server;
mod transcript;

use std::path::{Path, PathBuf};

pub use bare::Bare;
pub use client::{Answered, Client};
pub use history::History;
pub use home::{BINARY, Home, Ran, registered_binary};
pub use mcp::Mcp;
pub use opencode::OpenCodeSession;
pub use server::{Request, Server};
pub use transcript::{Transcript, insight};

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A path that an ignored test needs. `.ci/run` sets them all.
pub fn given(variable: &str) -> PathBuf {
    std::env::var_os(variable)
        .unwrap_or_else(|| panic!("set {variable}; see docs/development.md"))
        .into()
}

/// How many times larger than usual to make a seeded test.
pub fn scale() -> usize {
    std::env::var("AFTERWORD_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    entries
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path)
        .collect()
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

pub fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(&path)
        .unwrap_or_else(|error| panic!("{}: {error}", path.as_ref().display()))
}

/// Waits for something that another process does.
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..2400 {
        if holds() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    panic!("it never happened that {what}");
}

/// Shows only the lines that differ, since a store's content is long.
#[track_caller]
pub fn assert_same(found: &[String], expected: &[String], what: &str) {
    let only = |a: &[String], b: &[String]| {
        let b: std::collections::HashSet<&String> = b.iter().collect();
        a.iter()
            .filter(|line| !b.contains(line))
            .take(5)
            .cloned()
            .collect::<Vec<_>>()
            .join("\n")
    };
    assert!(
        found == expected,
        "{what}\nunexpected:\n{}\nmissing:\n{}",
        only(found, expected),
        only(expected, found)
    );
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}
