//! Imports files and folders, telling their formats apart by content.

mod archive;
mod claude_mem;
mod transcripts;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Serialize;
use walkdir::WalkDir;

use super::{Tally, discover};
use crate::app::App;
use crate::{platform, store};
pub use claude_mem::usual_path as claude_mem_path;

#[derive(Default, Serialize)]
pub struct Report {
    pub files: u64,
    #[serde(flatten)]
    pub tally: Tally,
    pub unchanged_files: u64,
    /// Empty files, warm-up agents and sessions in which nothing was said.
    pub files_without_dialogue: u64,
    pub excluded_files: u64,
    /// Files of no known format inside a folder.
    pub unknown_files: u64,
    /// Entries that an imported export says were forgotten.
    pub forgotten: u64,
    #[serde(skip)]
    pub failures: Vec<anyhow::Error>,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Transcript,
    ClaudeMem,
    Export,
}

fn unknown_format(path: &Path) -> anyhow::Error {
    anyhow!(
        "{} is in no known format; afterword imports Claude Code transcripts, Codex CLI rollouts, \
         claude-mem's database, and its own JSON Lines export",
        path.display()
    )
}

fn detect(path: &Path) -> Result<Option<Format>> {
    ensure!(
        std::fs::metadata(path)?.is_file(),
        "it is not a regular file; save it to one first"
    );
    let mut start = Vec::new();
    File::open(path)?.take(512).read_to_end(&mut start)?;
    if start.starts_with(b"SQLite format 3\0") {
        return Ok(store::claude_mem::Database::open(path)?.map(|_| Format::ClaudeMem));
    }
    if archive::is_export(&String::from_utf8_lossy(&start)) {
        return Ok(Some(Format::Export));
    }
    let is_utf16 = matches!(start[..], [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
    ensure!(!is_utf16, "it is saved as UTF-16; save it as UTF-8");
    let is_codex = memchr::memmem::find(&start, b"\"session_meta\"").is_some();
    Ok(
        (is_codex || crate::transcript::is_recognised(File::open(path)?)?)
            .then_some(Format::Transcript),
    )
}

/// `progress` is given the bytes done and the bytes in all. A file that cannot be read is
/// reported, and the others are imported all the same.
pub fn run(app: &App, paths: &[PathBuf], mut progress: impl FnMut(u64, u64)) -> Result<Report> {
    super::begin_explicitly(app)?;
    app.store.prepare_for_bulk()?;
    let mut report = Report::default();
    let mut found: Vec<(Format, PathBuf)> = Vec::new();
    let own = platform::real_path(&app.paths.database);
    for root in paths {
        let walk = WalkDir::new(std::path::absolute(root)?)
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
                    let cause = error
                        .io_error()
                        .map_or_else(|| error.to_string(), ToString::to_string);
                    report.failures.push(anyhow!(
                        "cannot read {}: {cause}",
                        error.path().unwrap_or(root).display()
                    ));
                    continue;
                }
            };
            let (path, is_named) = (entry.path(), entry.depth() == 0);
            if !is_named && !discover::is_transcript_name(path) && !path.ends_with("claude-mem.db")
            {
                continue;
            }
            // Reading our own store as a file would drop this process's locks on it.
            let is_own = is_named && platform::real_path(path) == own;
            match if is_own {
                Ok(None)
            } else {
                detect(path).with_context(|| format!("cannot read {}", path.display()))
            } {
                Ok(Some(format)) => found.push((format, path.into())),
                Ok(None) if is_named => report.failures.push(unknown_format(path)),
                Ok(None) => report.unknown_files += 1,
                Err(error) => report.failures.push(error),
            }
        }
    }
    report.files = found.len() as u64;

    // Sessions go before their agents, and transcripts before the formats that refer to projects by name.
    found.sort_by_key(|(format, path)| {
        (*format != Format::Transcript, discover::is_agent_name(path))
    });
    let others =
        found.split_off(found.partition_point(|(format, _)| *format == Format::Transcript));
    transcripts::import(
        app,
        found.into_iter().map(|(_, path)| path).collect(),
        &mut report,
        &mut progress,
    )?;
    for (format, path) in others {
        let imported = if format == Format::Export {
            archive::import(app, &path, &mut report)
        } else {
            claude_mem::import(app, &path, &mut report.tally)
        };
        report.failures.extend(
            imported
                .with_context(|| format!("cannot import {}", path.display()))
                .err(),
        );
    }
    Ok(report)
}

/// Writes the items in short transactions, between which hooks get their turn.
fn in_slices<T>(
    app: &App,
    items: impl Iterator<Item = T>,
    mut write: impl FnMut(&store::Tx, T) -> Result<()>,
) -> Result<()> {
    let mut items = items.peekable();
    while items.peek().is_some() {
        app.store.write(|tx| {
            items
                .by_ref()
                .take(400)
                .try_for_each(|item| write(tx, item))
        })?;
        store::give_way();
    }
    Ok(())
}
