//! Imports many transcripts: one thread parses while the other writes.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Report;
use crate::app::App;
use crate::capture::source::{Batch, Limit, Source};
use crate::capture::{Policy, Run, discover, ingest};
use crate::store::{self, Store};

/// How long one transaction may keep a hook waiting.
const SLICE: Duration = Duration::from_millis(50);

enum Read {
    Batch(Box<Batch>),
    Unchanged,
    Excluded,
    /// Whether a lone reply is dialogue depends on what the writer has yet to store.
    Undecided,
    Failed(anyhow::Error),
}

fn length(path: &PathBuf) -> u64 {
    std::fs::metadata(path).map_or(0, |metadata| metadata.len())
}

pub fn import(
    app: &App,
    files: Vec<PathBuf>,
    report: &mut Report,
    progress: &mut impl FnMut(u64, u64),
) -> Result<()> {
    let reader = App {
        paths: app.paths.clone(),
        config: app.config.clone(),
        store: Store::open(&app.paths.database, store::PATIENT)?,
    };
    let (sender, receiver) = sync_channel(16);
    let files = &files;
    let again = std::thread::scope(|scope| {
        scope.spawn(move || read_all(&reader, files, &sender));
        write_all(app, files, receiver, report, progress)
    })?;
    for path in again.into_iter().map(|index| &files[index]) {
        let mut run = Run::new(app, Policy::Explicit, None);
        match Source::open(path, None, app) {
            Ok(None) => report.files_without_dialogue += 1,
            Ok(Some(source)) => run.source(&source, None, None)?,
            Err(error) => report.failures.push(error),
        }
        report.tally += run.tally;
    }
    Ok(())
}

fn read_all(app: &App, files: &[PathBuf], sender: &SyncSender<(usize, Read)>) {
    for (index, path) in files.iter().enumerate() {
        let read = || -> Result<Read> {
            let Some(source) = Source::open(path, None, app)? else {
                return Ok(Read::Undecided);
            };
            if source.is_excluded(&app.config) {
                return Ok(Read::Excluded);
            }
            let mut cursor = app.store.cursor(&source.header.stream())?;
            loop {
                let batch = source.read(cursor, Policy::Explicit, &app.config, Limit::default())?;
                if batch.is_last {
                    let is_unchanged =
                        batch.is_idle && !discover::has_news(&app.store, &source.path)?;
                    return Ok(if is_unchanged {
                        Read::Unchanged
                    } else {
                        Read::Batch(batch.into())
                    });
                }
                cursor = store::Cursor {
                    revision: batch.cursor.revision + 1,
                    ..batch.cursor.clone()
                };
                sender
                    .send((index, Read::Batch(batch.into())))
                    .map_err(|_| anyhow::anyhow!("the writer has stopped"))?;
            }
        };
        if sender
            .send((index, read().unwrap_or_else(Read::Failed)))
            .is_err()
        {
            return;
        }
    }
}

/// Returns the files to go through again on one thread: the undecided, and those whose cursor a hook moved.
fn write_all(
    app: &App,
    files: &[PathBuf],
    receiver: Receiver<(usize, Read)>,
    report: &mut Report,
    progress: &mut impl FnMut(u64, u64),
) -> Result<Vec<usize>> {
    let starts: Vec<u64> = files
        .iter()
        .scan(0, |sum, path| {
            Some(std::mem::replace(sum, *sum + length(path)))
        })
        .collect();
    let total = starts
        .last()
        .zip(files.last())
        .map_or(0, |(start, path)| start + length(path));
    let (mut again, mut overtaken) = (Vec::new(), HashSet::new());
    while let Ok(first) = receiver.recv() {
        app.store.write(|tx| {
            let end = Instant::now() + SLICE;
            let more = std::iter::from_fn(|| {
                receiver
                    .recv_timeout(end.checked_duration_since(Instant::now())?)
                    .ok()
            });
            for (index, read) in [first].into_iter().chain(more) {
                match read {
                    Read::Batch(_) if overtaken.contains(&index) => {}
                    Read::Batch(batch) => {
                        progress(starts[index] + batch.cursor.end.position.offset, total);
                        match ingest::commit(tx, &app.config, Policy::Explicit, *batch, None)? {
                            Some(tally) => report.tally += tally,
                            None => again.extend(overtaken.insert(index).then_some(index)),
                        }
                    }
                    Read::Undecided => again.push(index),
                    Read::Unchanged => report.unchanged_files += 1,
                    Read::Excluded => report.excluded_files += 1,
                    Read::Failed(error) => report.failures.push(error),
                }
            }
            Ok(())
        })?;
        store::give_way();
    }
    Ok(again)
}
