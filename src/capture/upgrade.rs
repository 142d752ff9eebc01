//! Brings what an earlier release captured up to today's. It only adds: what is stored keeps its
//! id and its text.

use std::path::Path;

use anyhow::Result;

use super::commit;
use super::cursor::Cursor;
use super::derive::Derivation;
use super::policy::Policy;
use super::source::{Limit, Source};
use super::tally::Tally;
use crate::app::App;
use crate::domain::{SessionRowId, StreamId, TurnKey};
use crate::store;

/// The newest turns can be recalled as soon as the store is upgraded. The worker adds the rest.
const INDEXED_AT_ONCE: usize = 1000;
const TURNS_PER_TRANSACTION: usize = 25;

/// Holds back the findings that today's rules reject. It is quick enough to do before the
/// upgraded store is first used.
pub fn check_findings(app: &App) -> Result<()> {
    add_to(app, &app.store.whole_turns_in_use(INDEXED_AT_ONCE)?)?;
    Ok(())
}

pub fn rederive(app: &App, session: SessionRowId) -> Result<()> {
    add_to(app, &app.store.turn_keys_in(session)?)?;
    Ok(())
}

pub(super) fn add_to(app: &App, all: &[TurnKey]) -> Result<Tally> {
    let mut tally = Tally::default();
    for turns in all.chunks(TURNS_PER_TRANSACTION) {
        tally += app.store.write(|tx| {
            let mut derivation = Derivation::new(tx, &app.config);
            derivation.only_adds = true;
            for turn in turns {
                derivation.touch(turn);
                tx.index_turn(turn)?;
            }
            derivation.finish()
        })?;
        store::give_way();
    }
    Ok(tally)
}

/// Reads again the part of a transcript that has been read, if it is still there.
pub fn reread(app: &App, stream: StreamId) -> Result<()> {
    let Some((path, length)) = app.store.read_extent(stream)? else {
        return Ok(());
    };
    let source = Source::open(Path::new(&path), None, app)?;
    let Some(source) = source.filter(|source| !source.is_excluded(&app.config)) else {
        return Ok(());
    };
    let limit = Limit {
        deadline: None,
        until: Some(length.unsigned_abs()),
    };
    let mut cursor = Cursor::default();
    loop {
        let batch = source.read(cursor, Policy::Reread, &app.config, limit)?;
        let is_last = batch.piece.is_last;
        cursor = batch.cursor.clone();
        app.store
            .write(|tx| commit::reread(tx, &app.config, batch))?;
        if is_last {
            return Ok(());
        }
        store::give_way();
    }
}
