//! Decides, once for each turn, how much of it may be stored.

use anyhow::Result;

use super::Policy;
use crate::config::{Config, Mode};
use crate::domain::{Id, Level, Place, time};
use crate::store::{Barred, GLOBAL, Grave, Tombstone, TurnRow, Tx};

/// Marks a prompt as typed in mode `off`, even before its record is on disk.
pub fn bar_prompt(tx: &Tx, prompt_id: &str) -> Result<()> {
    tx.bury(
        &Grave::Prompt(prompt_id.into()),
        GLOBAL,
        Tombstone {
            at: time::now(),
            local: true,
        },
    )
    .map(drop)
}

/// The row for a turn that is new to the store.
pub fn new_turn(
    tx: &Tx,
    config: &Config,
    policy: Policy,
    project: Id,
    place: &Place,
) -> Result<TurnRow> {
    let session = place.session.clone().unwrap_or_default();
    // A background agent may outlast the turn that started it.
    let in_sealed_turn = place.agent.is_some()
        && tx
            .turn_at(&session, place.at)?
            .is_some_and(|turn| turn.sealed);
    Ok(TurnRow {
        key: place.turn.clone().unwrap_or_default(),
        sealed: in_sealed_turn || tx.was_forgotten(project, Some(&session), place.at)?,
        session,
        agent: place.agent.clone(),
        previous: None,
        level: policy.level(),
        textless: !policy.keeps_text(config),
        claim: place.claim,
        started_at: place.at,
    })
}

/// Updates a turn whose first record is being read.
pub fn reopen(turn: &mut TurnRow, config: &Config, policy: Policy) {
    if policy == Policy::Explicit && !turn.sealed {
        turn.level = Level::Everything;
        turn.textless &= !config.capture.messages;
    }
}

/// What becomes of payload text under a mode that stores nothing.
pub fn barring(policy: Policy) -> Option<Barred> {
    match policy {
        Policy::Hook(Mode::Off) => Some(Barred::Off),
        Policy::Hook(Mode::Manual) => Some(Barred::Manual),
        _ => None,
    }
}

pub fn is_open(turn: &TurnRow, policy: Policy) -> bool {
    !turn.sealed && turn.level > Level::Nothing && policy.level() > Level::Nothing
}
