//! Runs today's rules over every turn whose dialogue is stored.

use anyhow::Result;

use super::derive::Derivation;
use super::tally::Tally;
use crate::config::Config;
use crate::store::{self, Store};

const TURNS_PER_TRANSACTION: usize = 100;

/// `progress` is given the turns done and the turns in all.
pub fn reextract(
    store: &Store,
    config: &Config,
    dry_run: bool,
    mut progress: impl FnMut(u64, u64),
) -> Result<Tally> {
    // A dry run is one transaction, so that a memory found in two turns is counted once.
    let page = if dry_run {
        usize::MAX
    } else {
        TURNS_PER_TRANSACTION
    };
    let all = store.whole_turns()?;
    let mut tally = Tally::default();
    let mut done = 0;
    for turns in all.chunks(page) {
        tally += store.write_unless(dry_run, |tx| {
            let mut derivation = Derivation::new(tx, config);
            for turn in turns {
                derivation.touch(turn);
            }
            derivation.finish()
        })?;
        done += turns.len() as u64;
        progress(done, all.len() as u64);
        store::give_way();
    }
    Ok(tally)
}
