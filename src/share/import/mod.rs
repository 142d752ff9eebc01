//! Imports files and folders. An importer only yields items, and the driver stores them.

mod claude_mem;
mod driver;
mod export_file;
mod files;
mod intake;
mod item;
mod report;

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::app::App;
use crate::capture::{self, bulk};
pub use claude_mem::usual_path as claude_mem_path;
use driver::Driver;
pub use driver::Loss;
use files::Format;
pub use intake::Intake;
pub use report::Report;

type Import = fn(&App, &Path, Permit, &mut Report) -> Result<()>;

/// Is told before a file erases much, and stops its import by failing.
pub type Permit<'a> = &'a dyn Fn(&Path, Loss) -> Result<()>;

/// `progress` is given the bytes done and the bytes in all. A file that cannot be read is
/// reported, and the others are imported all the same.
pub fn run(
    app: &App,
    paths: &[PathBuf],
    permit: Permit,
    mut progress: impl FnMut(u64, u64),
) -> Result<Report> {
    capture::begin_explicitly(app)?;
    app.store.prepare_for_bulk()?;
    let mut report = Report::default();
    let mut transcripts = Vec::new();
    let mut others: Vec<(Import, PathBuf)> = Vec::new();
    for (format, path) in files::find(paths, &app.paths.database, &mut report)? {
        // Each session of a database counts as a file, as it does when it is found unchanged.
        report.files += match &format {
            Format::Sessions(sessions) => sessions.len() as u64,
            _ => 1,
        };
        match format {
            Format::Transcript => transcripts.push(path),
            Format::Sessions(sessions) => transcripts.extend(sessions),
            Format::ClaudeMem => others.push((import_claude_mem, path)),
            Format::Export => others.push((import_export, path)),
        }
    }

    // Transcripts go first, since the other formats may know a project only by its name.
    let read = bulk::import(app, transcripts, &mut progress)?;
    report.tally += read.tally;
    report.unchanged_files = read.unchanged_files;
    report.files_without_dialogue = read.files_without_dialogue;
    report.excluded_files = read.excluded_files;
    report.silent_files.extend(read.silent_files);
    report.failures.extend(read.failures);

    for (import, path) in others {
        if let Err(error) = import(app, &path, permit, &mut report) {
            let error = error.context(format!("cannot import {}", path.display()));
            report.failures.push(error);
        }
    }
    erase_forgotten_names(app)?;
    Ok(report)
}

/// Reading a forgotten project's files has told us its name again.
fn erase_forgotten_names(app: &App) -> Result<()> {
    if app.store.write(|tx| tx.erase_forgotten_names())? {
        app.store.scrub()?;
    }
    Ok(())
}

fn import_export(app: &App, path: &Path, permit: Permit, report: &mut Report) -> Result<()> {
    let permit = |loss| permit(path, loss);
    let mut driver = Driver::new(app, report);
    let input = BufReader::new(File::open(path)?);
    let is_whole = export_file::read(input, |batch| driver.store_export(batch, &permit))?;
    driver.finish_export(&permit)?;
    ensure!(
        is_whole,
        "it is truncated, so only its first part was imported; export it again, and import that"
    );
    Ok(())
}

fn import_claude_mem(app: &App, path: &Path, _: Permit, report: &mut Report) -> Result<()> {
    let mut driver = Driver::new(app, report);
    claude_mem::read(path, |batch| driver.store(batch))
}
