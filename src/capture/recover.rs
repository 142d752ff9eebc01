//! After a repair, takes from the transcripts what the store has lost.

use std::path::Path;

use anyhow::Result;

use super::cursor::Cursor;
use super::policy::Policy;
use super::run::Run;
use super::tally::Tally;
use super::upgrade;
use crate::app::App;
use crate::config::Mode;
use crate::{host, store};

/// Tombstones and sealed turns keep out what must stay out, as in any reading.
pub fn recover(app: &App) -> Result<Tally> {
    let mode = app.config.capture.mode;
    let reads_now = matches!(mode, Mode::Always | Mode::Decisions);
    let mut run = Run::new(app, Policy::Hook(mode), None);
    for (stream, path) in app.store.streams()? {
        if host::stamp(Path::new(&path)).is_none() {
            continue;
        }
        app.store.write(|tx| {
            let mut cursor = Cursor::load(tx, &stream)?;
            // A hook in mode `off` would seal all that it reads, so then it is left to `import`.
            if reads_now {
                cursor.rewind();
            } else {
                cursor.passed_over = true;
            }
            cursor.revision += 1;
            cursor.save(tx, &stream, &path, None)
        })?;
        if reads_now {
            match run.file(Path::new(&path)) {
                Err(error) if !store::is_store_fault(&error) => app.log().failure(&error),
                outcome => outcome?,
            }
        }
    }
    // A memory may be lost while the messages that it was found in are not.
    let mut tally = run.tally;
    tally += upgrade::add_to(app, &app.store.whole_turns()?)?;
    Ok(tally)
}
