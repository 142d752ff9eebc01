//! Decides, once for each turn, how much of it may be stored.

use anyhow::Result;

use super::policy::Policy;
use crate::config::Config;
use crate::domain::{Level, Place, ProjectId, TurnFacts, time};
use crate::store::{Tombstone, TombstoneKey, TurnRow, Tx};

/// Marks a prompt as typed in mode `off`, even before its record is on disk.
pub fn withhold_prompt(tx: &Tx, prompt_id: &str) -> Result<()> {
    let key = TombstoneKey::Prompt(prompt_id.into());
    tx.save_tombstone(&key, ProjectId::GLOBAL, Tombstone::local(time::now()))
}

/// The row for a turn that is new to the store.
pub fn new_turn(
    tx: &Tx,
    config: &Config,
    policy: Policy,
    project: ProjectId,
    place: &Place,
) -> Result<TurnRow> {
    let session = place.session.clone().unwrap_or_default();
    // A background agent may outlast the turn that started it.
    let is_in_sealed_turn = place.agent.is_some()
        && tx
            .turn_at(&session, place.at)?
            .is_some_and(|turn| turn.sealed);
    let key = place.turn.clone().unwrap_or_default();
    let is_forgotten = tx.has_tombstone(&TombstoneKey::Turn(key.clone()))?
        || tx.is_cut_off(project, &session, place.at)?;
    let mut turn = TurnRow {
        key,
        sealed: is_in_sealed_turn || is_forgotten,
        session,
        agent: place.agent.clone(),
        previous: None,
        level: policy.level(),
        textless: !policy.keeps_text(config),
        opened_at: place.opened_at,
        started_at: place.at,
        follows: None,
        facts: TurnFacts::default(),
    };
    // Today's parser may see a turn where an earlier one saw part of the turn before.
    if policy == Policy::Reread
        && let Some(around) = tx.turn_at(&turn.session, place.at)?
        && !is_open(&around, policy)
    {
        turn.level = Level::Nothing;
        turn.textless = true;
        turn.sealed |= around.sealed;
    }
    Ok(turn)
}

/// Updates a turn whose first record is being read.
pub fn reopen(turn: &mut TurnRow, config: &Config, policy: Policy) {
    if policy == Policy::Explicit && !turn.sealed {
        turn.level = Level::Everything;
        turn.textless &= !config.capture.messages;
    }
}

/// Whether more of the turn may be stored.
pub fn is_open(turn: &TurnRow, policy: Policy) -> bool {
    if policy == Policy::Reread && (turn.level < Level::Everything || turn.textless) {
        return false;
    }
    !turn.sealed && turn.level > Level::Nothing && policy.level() > Level::Nothing
}
