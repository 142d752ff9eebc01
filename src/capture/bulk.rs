//! Captures many transcripts: one thread parses while the other writes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::forecast::Forecaster;
use super::policy::Policy;
use super::run::Run;
use super::source::{self, Batch, Limit, Source};
use super::tally::Tally;
use super::{commit, silent};
use crate::app::App;
use crate::host;
use crate::store::{self, Tx};

/// How long one transaction may keep a hook waiting.
const TRANSACTION_TIME: Duration = Duration::from_millis(100);
/// How far the parser may get ahead of the writer.
const WAITING_BATCHES: usize = 16;

#[derive(Default)]
pub struct Report {
    pub tally: Tally,
    pub unchanged_files: u64,
    /// Empty files, warm-up agents and sessions in which nothing was said.
    pub files_without_dialogue: u64,
    pub excluded_files: u64,
    /// Those that have turns but yield no dialogue.
    pub silent_files: Vec<PathBuf>,
    pub failures: Vec<anyhow::Error>,
}

enum Read {
    Batch(Box<Batch>),
    Unchanged,
    Excluded,
    /// Whether a lone reply is dialogue depends on what the writer has yet to store.
    Undecided,
    Failed(anyhow::Error),
}

/// What was read of the file with this index.
type Parcel = (usize, Read);

/// `progress` is given the bytes done and the bytes in all.
pub fn import(
    app: &App,
    mut files: Vec<PathBuf>,
    progress: impl FnMut(u64, u64),
) -> Result<Report> {
    // Sessions go before their agents.
    files.sort_by_cached_key(|path| host::is_agent_transcript(path));
    let files = &files;
    let reader = App {
        paths: app.paths.clone(),
        config: app.config.clone(),
        store: app.store.reopen()?,
    };
    let mut writer = Writer::new(app, files, progress);
    let (sender, receiver) = sync_channel(WAITING_BATCHES);
    std::thread::scope(|scope| {
        scope.spawn(move || read_all(&reader, files, &sender));
        writer.write_all(receiver)
    })?;

    let mut report = writer.report;
    let mut suspects = BTreeSet::new();
    for index in writer.again {
        let mut run = Run::new(app, Policy::Explicit, None);
        match Source::open(&files[index], None, app) {
            Ok(None) => {
                report.files_without_dialogue += 1;
                suspects.insert(source::stored_path(&files[index]));
            }
            Ok(Some(source)) => run.source(&source, None, None)?,
            Err(error) => report.failures.push(error),
        }
        report.tally += run.tally;
    }
    suspects.extend(app.store.files_without_messages()?);
    for path in files {
        if suspects.contains(&source::stored_path(path)) && silent::is_silent(path) {
            report.silent_files.push(path.clone());
        }
    }
    Ok(report)
}

fn read_all(app: &App, files: &[PathBuf], sender: &SyncSender<Parcel>) {
    for (index, path) in files.iter().enumerate() {
        let send = |read| {
            sender
                .send((index, read))
                .map_err(|_| anyhow!("the writer has stopped"))
        };
        let last = read_file(app, path, send).unwrap_or_else(Read::Failed);
        if send(last).is_err() {
            return;
        }
    }
}

/// Sends every batch but the last, which it returns.
fn read_file(app: &App, path: &Path, send: impl Fn(Read) -> Result<()>) -> Result<Read> {
    let Some(source) = Source::open(path, None, app)? else {
        return Ok(Read::Undecided);
    };
    if source.is_excluded(&app.config) {
        return Ok(Read::Excluded);
    }
    let mut cursor = source.cursor(&app.store)?;
    let mut forecaster = Forecaster::default();
    loop {
        let mut batch = source.read(cursor, Policy::Explicit, &app.config, Limit::default())?;
        batch.forecasts = forecaster.forecast(&batch.piece.events, &app.config);
        if batch.piece.is_last {
            if batch.piece.is_idle && !source::has_news(&app.store, &source.path)? {
                return Ok(Read::Unchanged);
            }
            return Ok(Read::Batch(batch.into()));
        }
        cursor = batch.cursor.clone();
        cursor.revision += 1;
        send(Read::Batch(batch.into()))?;
    }
}

struct Writer<'a, P> {
    app: &'a App,
    progress: P,
    /// The bytes in the files before each, and then in all.
    starts: Vec<u64>,
    report: Report,
    /// The files to go through again on one thread: the undecided, and those whose cursor a hook
    /// has moved.
    again: BTreeSet<usize>,
}

impl<'a, P: FnMut(u64, u64)> Writer<'a, P> {
    fn new(app: &'a App, files: &[PathBuf], progress: P) -> Self {
        let mut starts = vec![0];
        let mut total = 0;
        for path in files {
            total += std::fs::metadata(path).map_or(0, |metadata| metadata.len());
            starts.push(total);
        }
        Self {
            app,
            progress,
            starts,
            report: Report::default(),
            again: BTreeSet::new(),
        }
    }

    fn write_all(&mut self, receiver: Receiver<Parcel>) -> Result<()> {
        while let Ok(first) = receiver.recv() {
            self.app.store.write(|tx| {
                let end = Instant::now() + TRANSACTION_TIME;
                self.write(tx, first)?;
                while let Some(left) = end.checked_duration_since(Instant::now())
                    && let Ok(next) = receiver.recv_timeout(left)
                {
                    self.write(tx, next)?;
                }
                Ok(())
            })?;
            store::give_way();
        }
        Ok(())
    }

    fn write(&mut self, tx: &Tx, (index, read): Parcel) -> Result<()> {
        match read {
            Read::Batch(_) if self.again.contains(&index) => {}
            Read::Batch(batch) => {
                let total = self.starts[self.starts.len() - 1];
                (self.progress)(self.starts[index] + batch.piece.tail.bytes, total);
                match commit::batch(tx, &self.app.config, Policy::Explicit, *batch, None)? {
                    Some(tally) => self.report.tally += tally,
                    None => {
                        self.again.insert(index);
                    }
                }
            }
            Read::Undecided => {
                self.again.insert(index);
            }
            Read::Unchanged => self.report.unchanged_files += 1,
            Read::Excluded => self.report.excluded_files += 1,
            Read::Failed(error) => self.report.failures.push(error),
        }
        Ok(())
    }
}
