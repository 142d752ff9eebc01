//! Recalls the earlier turns that are likely to help with a prompt. `docs/recall.md` has the
//! measurements.

mod candidates;
pub mod excerpt;
mod features;
mod lookup;

use anyhow::Result;
use serde::Serialize;

use super::audience::Audience;
use crate::app::App;
use crate::domain::{Message, Role, TurnKey};
use crate::extract::change::{self, Claim};
use crate::store::{IndexedTurn, Store};
use crate::text::terms::Terms;
use crate::transcript;
use candidates::{Candidates, Scored};
use excerpt::Excerpt;
use features::Features;
use lookup::Query;

/// Turns are shown if between them they are this likely to help.
const THRESHOLD: f64 = 0.3;
/// A turn that is less likely to help is never shown.
const MIN_PROBABILITY: f64 = 0.04;
/// A turn may match by words that its line does not show, and then it would seem beside the point.
/// So unless one of the lines has this much of the prompt, they need a higher chance.
const MIN_SHOWN_MATCH: f64 = 0.85;
const THRESHOLD_IF_UNSEEN: f64 = 0.45;
const MAX_TURNS: usize = 3;
/// Two turns with this share of their terms in common take one place.
const TWIN_OVERLAP: f64 = 0.7;
/// No more turns than this are read to see whether they overturn one.
const MAX_SUCCESSORS_READ: usize = 3;
/// A turn can overturn another only if it has this share of the terms that were shown of that.
const MIN_SUCCESSOR_SHARE: f64 = 0.3;
/// What each term of an outdated turn is worth, in choosing the passage of its successor.
const SUCCESSOR_TERM_WORTH: f64 = 2.0;
/// A message that takes something back says so within this many characters.
const OPENING_CHARS: usize = 400;

pub struct Recalled {
    pub excerpt: Excerpt,
    pub probability: f64,
    /// A later turn that changes or takes back this one.
    pub successor: Option<Excerpt>,
}

/// A scored turn, as the program that fits the weights reads it.
#[derive(Serialize)]
pub struct Trace {
    turn: TurnKey,
    /// The uuid of its last message.
    uuid: Option<String>,
    features: Features,
}

fn candidates_for(store: &Store, audience: &Audience, prompt: &str) -> Result<Candidates> {
    match audience.project {
        Some(project) if !audience.is_script => candidates::find(store, project, audience, prompt),
        _ => Ok(Candidates::default()),
    }
}

pub fn trace(store: &Store, audience: &Audience, prompt: &str) -> Result<Vec<Trace>> {
    let mut traces = Vec::new();
    for Scored { turn, features, .. } in candidates_for(store, audience, prompt)?.scored {
        let uuid = store
            .dialogue_of(&turn.key)?
            .pop()
            .and_then(|last| last.place.uuid);
        traces.push(Trace {
            turn: turn.key,
            uuid,
            features,
        });
    }
    Ok(traces)
}

/// The likeliest first, or none.
pub fn recall(app: &App, audience: &Audience, prompt: &str) -> Result<Vec<Recalled>> {
    let store = &app.store;
    let candidates = candidates_for(store, audience, prompt)?;
    let weights = Features::weights(&app.config)?;
    let mut ranked: Vec<(f64, &IndexedTurn)> = Vec::new();
    for Scored {
        turn,
        features,
        is_answer,
    } in &candidates.scored
    {
        // The labels teach silence in mid-session, even for a plain question about old work.
        let least = if *is_answer { THRESHOLD } else { 0.0 };
        let probability = features.probability(&weights).max(least);
        if probability >= MIN_PROBABILITY && !audience.shown_turns.contains(&turn.key) {
            ranked.push((probability, turn));
        }
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.id.cmp(&a.1.id)));
    if ranked
        .iter()
        .take(MAX_TURNS)
        .map(|(probability, _)| probability)
        .sum::<f64>()
        < THRESHOLD
    {
        return Ok(Vec::new());
    }

    let mut taken: Vec<(f64, &IndexedTurn, Excerpt)> = Vec::new();
    for (probability, turn) in ranked {
        if taken.len() == MAX_TURNS {
            break;
        }
        let terms = &turn.document.terms;
        if taken
            .iter()
            .all(|(_, other, _)| other.document.terms.overlap(terms) <= TWIN_OVERLAP)
            && let Some(excerpt) =
                excerpt::of(store, &turn.key, |terms| worth(&candidates.prompt, terms))?
            && !is_inherited(store, audience, &excerpt)?
        {
            taken.push((probability, turn, excerpt));
        }
    }
    let chance: f64 = taken.iter().map(|(probability, ..)| probability).sum();
    let prompt = &candidates.prompt;
    let shows_a_match = taken.iter().any(|(.., excerpt)| {
        prompt.normalise(worth(prompt, &Terms::of(&excerpt.text()))) >= MIN_SHOWN_MATCH
    });
    let needed = if shows_a_match {
        THRESHOLD
    } else {
        THRESHOLD_IF_UNSEEN
    };
    if chance < needed {
        return Ok(Vec::new());
    }
    let mut recalled = Vec::new();
    for (probability, turn, excerpt) in taken {
        let successor = successor(store, &candidates, turn, &excerpt)?;
        recalled.push(Recalled {
            excerpt,
            probability,
            successor,
        });
    }
    Ok(recalled)
}

/// The weight of the prompt's terms that are among these.
fn worth(prompt: &Query, terms: &Terms) -> f64 {
    let found = prompt.0.iter().filter(|weighted| terms.has(&weighted.term));
    found.map(|weighted| weighted.weight).sum()
}

/// Whether the session is a fork that has the turn in its own history.
fn is_inherited(store: &Store, audience: &Audience, excerpt: &Excerpt) -> Result<bool> {
    let Some(session) = &audience.session else {
        return Ok(false);
    };
    let digest = transcript::digest(None, Role::Assistant, &excerpt.entry.content.text);
    Ok(store
        .mark_of(session, digest, &excerpt.entry.place.record)?
        .is_some())
}

fn successor(
    store: &Store,
    candidates: &Candidates,
    turn: &IndexedTurn,
    shown: &Excerpt,
) -> Result<Option<Excerpt>> {
    if let Some(refutation) = refutation(store, turn, |terms| worth(&candidates.prompt, terms))? {
        return Ok(Some(refutation));
    }
    let claim = Claim::of(&shown.outcome);
    let share_in = |later: &IndexedTurn| {
        let shared = claim
            .terms
            .iter()
            .filter(|term| later.document.terms.get(term.id) > 0);
        shared.count() as f64 / claim.terms.count().max(1) as f64
    };
    let all = candidates
        .scored
        .iter()
        .map(|scored| &scored.turn)
        .chain(&candidates.others);
    let mut later: Vec<&IndexedTurn> = all
        .filter(|other| other.id > turn.id && share_in(other) >= MIN_SUCCESSOR_SHARE)
        .collect();
    later.sort_by(|a, b| share_in(b).total_cmp(&share_in(a)));
    for other in later.into_iter().take(MAX_SUCCESSORS_READ) {
        let worth =
            |terms: &Terms| SUCCESSOR_TERM_WORTH * terms.shared(&claim.terms).count() as f64;
        if let Some(excerpt) = excerpt::of(store, &other.key, worth)?
            && Claim::of(&excerpt.outcome).rejects(&claim)
        {
            return Ok(Some(excerpt));
        }
    }
    Ok(None)
}

/// The last of the turns that follow this one and each say that the one before was mistaken.
pub fn refutation(
    store: &Store,
    turn: &IndexedTurn,
    worth: impl Fn(&Terms) -> f64,
) -> Result<Option<Excerpt>> {
    let mut last = None;
    for id in store.documents_after(turn, MAX_SUCCESSORS_READ)? {
        let Some(next) = store.indexed_turn(id)?.filter(|next| !next.held) else {
            break;
        };
        let messages = store.dialogue_of(&next.key)?;
        let prompt = messages.first().filter(|first| first.is_typed());
        let reply = messages.last().filter(|last| Message::is_assistant(last));
        let opening = |message: Option<&Message>| {
            message.map_or(String::new(), |message| {
                crate::text::head(&message.text, OPENING_CHARS).into()
            })
        };
        if !change::refutes_previous(&opening(prompt), &opening(reply)) {
            break;
        }
        last = excerpt::of(store, &next.key, &worth)?.or(last);
    }
    Ok(last)
}
