//! Stores a message exactly once, whichever of its forms comes first: a payload's text, the
//! record, or a fork's copy of that.

use anyhow::Result;

use super::derive::Derivation;
use crate::domain::{Digest, Message, Place, ProjectId, RecordKey, SessionId, TurnKey};
use crate::store::{Mark, Stored, TombstoneKey, Tx, WithheldBy};

/// What may become of a message that is new.
#[derive(Clone, Copy, PartialEq)]
pub enum Admission {
    Store,
    /// It is only marked as processed, with the mode that kept a payload's text out.
    MarkOnly(Option<WithheldBy>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placed {
    New,
    Known,
    /// It is marked as processed, but its text is not stored.
    Withheld,
    Forgotten,
}

/// The mark of the provisional text that a place stands for. A record that has been here before
/// stands for none.
fn provisional_mark(tx: &Tx, place: &Place, digest: Digest) -> Result<Option<Mark>> {
    let Some(session) = &place.session else {
        return Ok(None);
    };
    if place.is_provisional() {
        return tx.mark_of(session, digest, &place.record);
    }
    match tx.provisional_mark(session, digest)? {
        Some(mark) if tx.mark_of(session, digest, &place.record)?.is_none() => Ok(Some(mark)),
        _ => Ok(None),
    }
}

/// The mode that stored nothing when this text came in a payload, if it did.
pub(super) fn withheld_by(tx: &Tx, place: &Place, digest: Digest) -> Result<Option<WithheldBy>> {
    Ok(provisional_mark(tx, place, digest)?.and_then(|mark| mark.withheld_by))
}

/// Whether the record is stored, in whatever words, or was left out.
pub(super) fn was_processed(tx: &Tx, place: &Place, digest: Digest) -> Result<bool> {
    let session = place.session.clone().unwrap_or_default();
    Ok(
        tx.keyed(&place.record)?.is_some()
            || tx.mark_of(&session, digest, &place.record)?.is_some(),
    )
}

/// Marks the message as processed, and stores it if it is admitted or its text is there already.
pub fn place(
    derivation: &mut Derivation,
    project: ProjectId,
    message: &Message,
    digest: Digest,
    admission: Admission,
) -> Result<Placed> {
    let tx = derivation.tx;
    let place = &message.place;
    let session = &place.session.clone().unwrap_or_default();
    let mut known = tx.keyed(&place.record)?;
    let mut is_taken_over = false;
    if !place.is_provisional()
        && let Some(mark) = provisional_mark(tx, place, digest)?
    {
        tx.remove_mark(session, digest, &mark.record)?;
        let provisional = take_over(derivation, session, &mark.record, &place.record)?;
        if known.is_none() {
            known = provisional;
            is_taken_over = true;
        } else if let Some(provisional) = provisional {
            tx.delete_entry(provisional.id)?;
        }
    }
    let mark = Mark {
        record: place.record.clone(),
        withheld_by: match admission {
            Admission::MarkOnly(mode) if place.is_provisional() => mode,
            _ => None,
        },
    };
    tx.add_mark(session, digest, &mark)?;

    if let Some(known) = known {
        if is_taken_over || (!place.is_provisional() && place.outranks(&known.place)) {
            move_to(derivation, project, known, message)?;
        }
        return Ok(Placed::Known);
    }
    if tx.has_tombstone(&TombstoneKey::Keyed(place.record.clone()))?
        || tx.has_tombstone(&TombstoneKey::Message(place.record.clone()))?
    {
        return Ok(Placed::Forgotten);
    }
    if admission != Admission::Store {
        return Ok(Placed::Withheld);
    }
    tx.save_message(None, project, message, 0)?;
    derivation.touch_turn_of(place);
    Ok(Placed::New)
}

/// Gives a stored message the place of a better copy.
fn move_to(
    derivation: &mut Derivation,
    project: ProjectId,
    known: Stored,
    copy: &Message,
) -> Result<()> {
    let mut message = copy.clone();
    // The stored text stands if `forget` has cut it.
    if known.changed_at > 0 {
        message.text = known.content.text;
        message.provenance = known.content.detail.provenance;
    }
    let tx = derivation.tx;
    tx.save_message(Some(known.id), project, &message, known.changed_at)?;
    derivation.touch_turn_of(&known.place);
    derivation.touch_turn_of(&copy.place);
    Ok(())
}

/// Hands all that hangs on provisional text over to its record. Returns that text's entry, if it
/// was stored.
fn take_over(
    derivation: &mut Derivation,
    session: &SessionId,
    provisional: &RecordKey,
    record: &RecordKey,
) -> Result<Option<Stored>> {
    let tx = derivation.tx;
    tx.move_sightings(provisional, record)?;
    let forgotten = TombstoneKey::Keyed(provisional.clone());
    if let Some(tombstone) = tx.tombstone(&forgotten, ProjectId::GLOBAL)? {
        let key = TombstoneKey::Keyed(record.clone());
        tx.save_tombstone(&key, ProjectId::GLOBAL, tombstone)?;
    }
    // The text may have opened a turn of its own, which the record's now replaces.
    if let Some(summary) = tx.keyed(&TurnKey::opened_by(provisional).summary())? {
        tx.delete_entry(summary.id)?;
        derivation.touch_session(session);
    }
    let entry = tx.keyed(provisional)?;
    if let Some(entry) = &entry {
        derivation.touch_turn_of(&entry.place);
    }
    Ok(entry)
}
