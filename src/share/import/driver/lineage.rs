//! Joins an export's turns, agents and tool calls.

use anyhow::Result;

use crate::capture::is_forgotten_description;
use crate::config::Config;
use crate::domain::time::Millis;
use crate::domain::{Action, Agent, Outcome, RecordKey, SessionId, TurnFacts};
use crate::store::{Store, TombstoneKey, TurnRow, Tx};

/// Whether `bare` is the key of the same call as `scoped`, without its scope. An export of format
/// 1 that leaves out the tool calls cannot tell their scopes.
pub fn lacks_scope(bare: &RecordKey, scoped: &RecordKey) -> bool {
    matches!((bare, scoped), (RecordKey::Host(bare), RecordKey::Call { id, .. }) if bare == id)
}

/// Whether the session is here, and was not forgotten at or after this time.
fn is_admitted(tx: &Tx, session: &SessionId, at: Millis) -> Result<bool> {
    match tx.session_project(session)? {
        Some(project) => Ok(!tx.was_forgotten(project, Some(session), at)?),
        None => Ok(false),
    }
}

pub fn join_turn(tx: &Tx, config: &Config, mut theirs: TurnRow) -> Result<()> {
    if !is_admitted(tx, &theirs.session, theirs.started_at)? {
        return Ok(());
    }
    theirs.textless |= !config.capture.messages;
    let Some(ours) = tx.turn(&theirs.key)? else {
        theirs.sealed = tx.has_tombstone(&TombstoneKey::Turn(theirs.key.clone()))?;
        theirs.textless |= theirs.sealed;
        return tx.save_turn(&theirs);
    };
    if ours.sealed {
        return Ok(());
    }
    let is_theirs = (theirs.opened_at, &theirs.session) < (ours.opened_at, &ours.session);
    let owner = if is_theirs {
        theirs.clone()
    } else {
        ours.clone()
    };
    tx.save_turn(&TurnRow {
        level: ours.level.max(theirs.level),
        textless: ours.textless && theirs.textless,
        previous: ours.previous.or(theirs.previous),
        follows: ours.follows.or(theirs.follows),
        facts: united(ours.facts, theirs.facts),
        ..owner
    })
}

/// The same whichever is ours, so that two stores agree.
fn united(ours: TurnFacts, theirs: TurnFacts) -> TurnFacts {
    TurnFacts {
        branch: ours.branch.max(theirs.branch),
        automated: ours.automated || theirs.automated,
        outside: ours.outside || theirs.outside,
        cut_off: ours.cut_off || theirs.cut_off,
        rewound: ours.rewound || theirs.rewound,
    }
}

pub fn join_agent(tx: &Tx, mut theirs: Agent) -> Result<()> {
    let own = TombstoneKey::Agent(theirs.session.clone(), theirs.id.clone());
    if !is_admitted(tx, &theirs.session, theirs.started_at)? || tx.has_tombstone(&own)? {
        return Ok(());
    }
    if let Some(ours) = tx.agent(&theirs.session, &theirs.id)?
        && let (Some(their_call), Some(our_call)) = (&theirs.call, &ours.call)
        && lacks_scope(their_call, our_call)
    {
        theirs.call = ours.call;
    }
    tx.save_agent(&theirs)?;
    match &theirs.call {
        Some(call) => tx.blank_forgotten_texts(call),
        None => Ok(()),
    }
}

pub fn join_action(tx: &Tx, config: &Config, theirs: &Action) -> Result<()> {
    let is_open = tx.turn_of(&theirs.place)?.is_some_and(|turn| !turn.sealed);
    let texts = [
        Some(&theirs.target),
        theirs.input.as_ref(),
        theirs.result.detail.as_ref(),
    ];
    if !is_open
        || is_forgotten_description(tx, theirs)?
        || texts
            .into_iter()
            .flatten()
            .any(|text| config.excludes_text(text))
    {
        return Ok(());
    }
    let ours = tx.action(&theirs.place.record)?;
    if ours.is_none_or(|ours| theirs.place.outranks(&ours.place)) {
        tx.save_action(theirs)?;
    }
    if theirs.result.outcome != Outcome::Pending {
        tx.finish_action(&theirs.place.record, &theirs.result)?;
    }
    tx.blank_forgotten_texts(&theirs.place.record)
}

/// The tombstone of a title or recap is a hash of its text, so each must be tried against those.
pub fn remove_forgotten_descriptions(store: &Store) -> Result<()> {
    store.write_in_steps(false, store.session_ids()?, |tx, session| {
        for action in tx.descriptions_of(&session)? {
            if is_forgotten_description(tx, &action)? {
                tx.delete_action(&action.place.record)?;
            }
        }
        Ok(())
    })
}
