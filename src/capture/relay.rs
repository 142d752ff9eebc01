//! Keeps one copy of what passed between agents, whichever transcript is read first. The copy in
//! its author's own transcript wins.

use anyhow::Result;

use super::derive::Derivation;
use super::written;
use crate::domain::{Digest, Message, Place, ProjectId, RecordKey, TurnKey};
use crate::store::{Stored, Tombstone, TombstoneKey, Tx};

/// The other records in which the session said the same.
fn copies(tx: &Tx, place: &Place, digest: Digest) -> Result<Vec<RecordKey>> {
    let mut records = tx.marked_records(&place.session.clone().unwrap_or_default(), digest)?;
    records.retain(|record| *record != place.record);
    Ok(records)
}

fn is_relayed(message: &Stored) -> bool {
    message.content.detail.provenance.relayed
}

/// Whether a relayed message would add nothing.
pub fn is_redundant(tx: &Tx, message: &Message, digest: Digest) -> Result<bool> {
    let place = &message.place;
    if !copies(tx, place, digest)?.is_empty() {
        return Ok(true);
    }
    let Some(turn) = tx.turn_of(place)?.filter(|_| message.is_assistant()) else {
        return Ok(false);
    };
    // The client may shorten a report, so whatever the agent said for itself stands in for it.
    if turn.textless {
        return Ok(true);
    }
    let mut messages = tx.messages_of(&turn.key)?.into_iter().map(Message::from);
    Ok(messages.any(|own| own.is_assistant() && !own.provenance.relayed))
}

/// Whether the turn is known only from other agents' transcripts.
pub fn is_hearsay(tx: &Tx, turn: &TurnKey) -> Result<bool> {
    let messages = tx.messages_of(turn)?;
    Ok(!messages.is_empty() && messages.iter().all(is_relayed))
}

/// Removes the relayed reports of an agent that now speaks for itself.
pub fn drop_reports(derivation: &mut Derivation, turn: &TurnKey) -> Result<()> {
    for stored in derivation.tx.messages_of(turn)? {
        let id = stored.id;
        if is_relayed(&stored) && Message::from(stored).is_assistant() {
            derivation.tx.delete_entry(id)?;
            derivation.dropped_copies += 1;
            derivation.touch(turn);
        }
    }
    Ok(())
}

/// Removes the relayed copies of a message. Returns their turns.
pub fn drop_copies(
    derivation: &mut Derivation,
    place: &Place,
    digest: Digest,
) -> Result<Vec<TurnKey>> {
    let tx = derivation.tx;
    let mut turns = Vec::new();
    for record in copies(tx, place, digest)? {
        if let Some(copy) = tx.keyed(&record)?.filter(is_relayed) {
            tx.delete_entry(copy.id)?;
            derivation.dropped_copies += 1;
            turns.extend(copy.place.turn);
        }
    }
    Ok(turns)
}

/// Removes an agent's turn if nothing is left in it, and the agent unless a call names it.
pub fn drop_if_empty(derivation: &mut Derivation, key: &TurnKey) -> Result<()> {
    let tx = derivation.tx;
    derivation.touch(key);
    if let Some(turn) = tx.turn(key)?
        && let Some(id) = &turn.agent
        && !turn.textless
        && tx.messages_of(key)?.is_empty()
        && tx.actions_of(key)?.is_empty()
    {
        if let Some(summary) = tx.keyed(&key.summary())? {
            tx.delete_entry(summary.id)?;
        }
        if let Some(agent) = tx.agent(&turn.session, id)?
            && agent.call.is_none()
        {
            tx.delete_agent(&agent)?;
        }
        tx.delete_turn(key)?;
        derivation.touch_session(&turn.session);
    }
    Ok(())
}

/// If another copy of the message was forgotten, so is this one.
pub fn inherit_tombstone(tx: &Tx, message: &Message) -> Result<()> {
    if !tx.has_any_tombstone()? {
        return Ok(());
    }
    let key = written::tombstone_of(&message.place, &message.text);
    if let Some(Tombstone { at, .. }) = tx.tombstone(&key, ProjectId::GLOBAL)? {
        let own = TombstoneKey::Keyed(message.place.record.clone());
        tx.save_tombstone(&own, ProjectId::GLOBAL, Tombstone::shared(at))?;
    }
    Ok(())
}
