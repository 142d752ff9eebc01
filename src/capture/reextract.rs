//! Runs today's rules over every turn whose dialogue is stored.

use anyhow::Result;

use super::derive::Derivation;
use super::tally::Tally;
use crate::config::Config;
use crate::store::Store;

/// Their session's summary is made once for them all.
const TURNS_AT_ONCE: usize = 10;

/// `progress` is given the turns done and the turns in all.
pub fn reextract(
    store: &Store,
    config: &Config,
    dry_run: bool,
    mut progress: impl FnMut(u64, u64),
) -> Result<Tally> {
    let all = store.whole_turns()?;
    let mut tally = Tally::default();
    let mut done = 0;
    store.write_in_steps(dry_run, all.chunks(TURNS_AT_ONCE), |tx, turns| {
        let mut derivation = Derivation::new(tx, config);
        for turn in turns {
            derivation.touch(turn);
        }
        tally += derivation.finish()?;
        done += turns.len() as u64;
        progress(done, all.len() as u64);
        Ok(())
    })?;
    Ok(tally)
}
