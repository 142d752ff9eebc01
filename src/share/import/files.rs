//! Finds the files to import, and tells their formats apart by content.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use walkdir::WalkDir;

use super::report::Report;
use super::{claude_mem, export_file};
use crate::store::claude_mem::Database;
use crate::{host, platform};

/// Enough of a file's start to hold an export's header.
const START_BYTES: u64 = 512;
const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";

pub enum Format {
    Transcript,
    /// A host's database, with the transcripts in it.
    Sessions(Vec<PathBuf>),
    ClaudeMem,
    Export,
}

/// The files of a known format at or below `roots`. The others go into the report.
pub fn find(
    roots: &[PathBuf],
    store: &Path,
    report: &mut Report,
) -> Result<Vec<(Format, PathBuf)>> {
    let store = platform::real_path(store);
    let mut found = Vec::new();
    for root in roots {
        let absolute = std::path::absolute(root)?;
        if host::is_in_database(&absolute) {
            found.push((Format::Transcript, absolute));
            continue;
        }
        let walk = WalkDir::new(absolute)
            .follow_links(true)
            .sort_by_file_name();
        for entry in walk
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git")
        {
            let entry = match entry {
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) => entry,
                Err(error) => {
                    report.failures.push(unreadable(root, &error));
                    continue;
                }
            };
            let path = entry.path();
            let is_named = entry.depth() == 0;
            if !is_named && !has_likely_name(path) {
                continue;
            }
            // Reading our own store as a file would drop this process's locks on it.
            if is_named && platform::real_path(path) == store {
                report.failures.push(unknown_format(path));
                continue;
            }
            match detect(path).with_context(|| format!("cannot read {}", path.display())) {
                Ok(Some(format)) => found.push((format, path.into())),
                Ok(None) if is_named => report.failures.push(unknown_format(path)),
                Ok(None) => {
                    report.unknown_files += 1;
                    if host::is_in_history(path) && host::has_turns(path) {
                        report.silent_files.push(path.into());
                    }
                }
                Err(error) => report.failures.push(error),
            }
        }
    }
    Ok(found)
}

/// An export is named like a transcript.
fn has_likely_name(path: &Path) -> bool {
    host::is_transcript_name(path)
        || host::is_database_name(path)
        || path.ends_with(claude_mem::FILE_NAME)
}

fn detect(path: &Path) -> Result<Option<Format>> {
    ensure!(
        std::fs::metadata(path)?.is_file(),
        "it is not a regular file; save it to one first"
    );
    let mut start = Vec::new();
    File::open(path)?
        .take(START_BYTES)
        .read_to_end(&mut start)?;
    if start.starts_with(SQLITE_MAGIC) {
        if let Some(sessions) = host::transcripts_in_database(path)? {
            return Ok(Some(Format::Sessions(sessions)));
        }
        return Ok(Database::open(path)?.map(|_| Format::ClaudeMem));
    }
    if export_file::is_export(&String::from_utf8_lossy(&start)) {
        return Ok(Some(Format::Export));
    }
    let is_utf16 = matches!(start[..], [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
    ensure!(!is_utf16, "it is saved as UTF-16; save it as UTF-8");
    Ok(host::is_transcript(path)?.then_some(Format::Transcript))
}

fn unreadable(root: &Path, error: &walkdir::Error) -> anyhow::Error {
    let path = error.path().unwrap_or(root).display();
    match error.io_error() {
        Some(cause) => anyhow!("cannot read {path}: {cause}"),
        None => anyhow!("cannot read {path}: {error}"),
    }
}

fn unknown_format(path: &Path) -> anyhow::Error {
    anyhow!(
        "{} is in no known format; afterword imports the history of Claude Code, Gemini CLI, \
         OpenCode and Copilot CLI, Codex CLI rollouts, claude-mem's database, and its own JSON \
         Lines export",
        path.display()
    )
}
