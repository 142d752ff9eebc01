//! What a transcript says of its own past: a message has other words now, or turns were taken back.

use std::collections::HashMap;

use anyhow::Result;

use super::derive::Derivation;
use crate::config::Config;
use crate::domain::{SessionId, TurnKey};
use crate::store::{Stored, TurnRow, Tx};
use crate::transcript::{Fact, Revision};

/// The stored message, if the revision changes it. One that `forget` has cut stays as it is, and a
/// fork's copy does not speak for the original.
pub fn outdated(tx: &Tx, revision: &Revision) -> Result<Option<Stored>> {
    Ok(tx.keyed(&revision.record)?.filter(|stored| {
        stored.changed_at == 0
            && stored.place.session.as_ref() == Some(&revision.session)
            && revision.text.as_ref() != Some(&stored.content.text)
    }))
}

pub fn revise(derivation: &mut Derivation, mut stored: Stored, revision: &Revision) -> Result<()> {
    derivation.touch_turn_of(&stored.place);
    let Some(text) = &revision.text else {
        return derivation.tx.delete_entry(stored.id);
    };
    stored.content.text.clone_from(text);
    derivation.tx.update_entry(&stored)
}

/// Marks the turns that a fact about this one undoes, and returns them.
pub fn undo(derivation: &mut Derivation, turn: &TurnRow, fact: &Fact) -> Result<Vec<TurnRow>> {
    let tx = derivation.tx;
    let mut undone = match fact {
        Fact::Follows(record) => replaced_by(tx, turn, record)?,
        Fact::UndoneSince(first) => between(tx, first, turn)?,
        _ => Vec::new(),
    };
    undone.retain(|turn| !turn.facts.rewound);
    for turn in &mut undone {
        turn.facts.rewound = true;
        tx.save_turn(turn)?;
        derivation.touch(&turn.key);
        derivation.touch_session(&turn.session);
    }
    Ok(undone)
}

/// If an earlier prompt follows the same record as this turn's, the person has gone back, and all
/// the turns from that one to this are undone.
fn replaced_by(tx: &Tx, turn: &TurnRow, follows: &str) -> Result<Vec<TurnRow>> {
    let Some(first) = tx.turn_following(&turn.session, follows)? else {
        return Ok(Vec::new());
    };
    let undone = first.started_at..turn.started_at;
    if undone.is_empty() {
        return Ok(Vec::new());
    }
    let mut turns = tx.turns_of(&turn.session)?;
    turns.retain(|other| undone.contains(&other.started_at));
    Ok(turns)
}

/// Both ends included. There are none unless `last` descends from `first`.
fn between(tx: &Tx, first: &TurnKey, last: &TurnRow) -> Result<Vec<TurnRow>> {
    let turns = tx.turns_of(&last.session)?.into_iter();
    let mut turns: HashMap<TurnKey, TurnRow> = turns.map(|turn| (turn.key.clone(), turn)).collect();
    let mut chain = Vec::new();
    let mut next = Some(last.key.clone());
    while let Some(turn) = next.and_then(|key| turns.remove(&key)) {
        let is_first = turn.key == *first;
        next = turn.previous.clone();
        chain.push(turn);
        if is_first {
            return Ok(chain);
        }
    }
    Ok(Vec::new())
}

/// Removes the turns of a session in which an earlier release found calls but no dialogue. The
/// calls are about to be stored again, in the turns of their prompts.
pub fn drop_made_up_turns(tx: &Tx, config: &Config, session: &SessionId) -> Result<()> {
    let mut derivation = Derivation::new(tx, config);
    let mut emptied = Vec::new();
    for turn in tx.turns_of(session)? {
        if turn.sealed || turn.textless || !tx.messages_of(&turn.key)?.is_empty() {
            continue;
        }
        for action in tx.actions_of(&turn.key)? {
            tx.delete_action(&action.place.record)?;
        }
        derivation.touch(&turn.key);
        emptied.push(turn.key);
    }
    derivation.finish()?;
    emptied.iter().try_for_each(|turn| tx.delete_turn(turn))
}
