//! Stores a message exactly once, whichever of its forms comes first: payload text, the real
//! record, or a fork's copy of that.

use anyhow::Result;

use super::derive::Derivation;
use crate::domain::{Id, Message, Place};
use crate::store::{Barred, GLOBAL, Grave, Store, Stored, Tx};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placed {
    New,
    Known,
    /// It is marked as processed, but its text is not stored.
    Withheld,
    Forgotten,
}

/// The mark of the payload text that a record stands for, unless the record has been here before.
fn forerunner(tx: &Tx, place: &Place, saying: i64) -> Result<Option<(String, Option<Barred>)>> {
    let marks = tx.marks_for(
        place.session.as_deref().unwrap_or_default(),
        saying,
        &place.record,
    )?;
    let own = marks
        .iter()
        .find(|(record, _)| *record == place.record)
        .cloned();
    Ok(match (place.is_provisional(), own) {
        (true, own) => own,
        (false, Some(_)) => None,
        (false, None) => marks.into_iter().next(),
    })
}

/// Whether this text came in a payload under a mode that stored nothing.
pub fn barred(tx: &Tx, place: &Place, saying: i64) -> Result<Option<Barred>> {
    Ok(forerunner(tx, place, saying)?.and_then(|(_, barred)| barred))
}

/// Marks the message as processed and, if it `may_add` or its text is there already, stores it.
pub fn place(
    derivation: &mut Derivation,
    project: Id,
    message: &Message,
    saying: i64,
    barred: Option<Barred>,
    may_add: bool,
) -> Result<Placed> {
    let (tx, place) = (derivation.tx, &message.place);
    let session = place.session.as_deref().unwrap_or_default();
    let mut known = tx.keyed(&place.record)?;
    let mut is_taken_over = false;
    if let Some((early, _)) = forerunner(tx, place, saying)?.filter(|_| !place.is_provisional()) {
        tx.unmark(session, saying, &early)?;
        let stand_in = take_over(derivation, &early, place)?;
        match (&known, stand_in) {
            (Some(_), Some(stand_in)) => tx.delete_entry(stand_in.id)?,
            (None, stand_in) => (known, is_taken_over) = (stand_in, true),
            (Some(_), None) => {}
        }
    }
    tx.mark(session, saying, &place.record, barred)?;

    match known {
        Some(known)
            if is_taken_over
                || (!place.is_provisional() && place.ownership() < known.place.ownership()) =>
        {
            // The stored text stands, since `forget` may have cut it.
            let text = if known.changed_at > 0 {
                known.content.text
            } else {
                message.text.clone()
            };
            tx.save_message(
                Some(known.id),
                project,
                &Message {
                    place: place.clone(),
                    text,
                },
                known.changed_at,
            )?;
            known
                .place
                .turn
                .iter()
                .chain(&place.turn)
                .for_each(|turn| derivation.touch(turn));
            Ok(Placed::Known)
        }
        Some(_) => Ok(Placed::Known),
        None if tx.is_buried(&Grave::Keyed(place.record.clone()))? => Ok(Placed::Forgotten),
        None if may_add => {
            tx.save_message(None, project, message, 0)?;
            place.turn.iter().for_each(|turn| derivation.touch(turn));
            Ok(Placed::New)
        }
        None => Ok(Placed::Withheld),
    }
}

/// Hands all that hangs on payload text over to the real record. Returns the stored stand-in, if any.
fn take_over(derivation: &mut Derivation, early: &str, real: &Place) -> Result<Option<Stored>> {
    let tx = derivation.tx;
    tx.move_sightings(early, &real.record)?;
    if let Some(tombstone) = tx.tombstone(&Grave::Keyed(early.into()), GLOBAL)? {
        tx.bury(&Grave::Keyed(real.record.clone()), GLOBAL, tombstone)?;
    }
    // The text may have opened a turn of its own, which the real one now replaces.
    if let Some(summary) = tx.keyed(&Store::turn_summary_key(early))? {
        tx.delete_entry(summary.id)?;
        derivation.touch_session(real.session.as_deref().unwrap_or_default());
    }
    let stand_in = tx.keyed(early)?;
    stand_in
        .iter()
        .flat_map(|stand_in| &stand_in.place.turn)
        .for_each(|turn| derivation.touch(turn));
    Ok(stand_in)
}
