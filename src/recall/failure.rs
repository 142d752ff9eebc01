//! For an error that no bugfix knows: what was done the last time that it went away.

use std::cmp::Reverse;

use anyhow::Result;

use super::offer::{Offer, Reason};
use super::selection::Selection;
use crate::domain::{Entry, Place, Tool, extend_unique, run};
use crate::extract;
use crate::store::{Resolution, Store};
use crate::text;

/// How many of the commands that failed with the error are considered.
const MAX_FAILURES: usize = 5;
const MAX_NAMED_STEPS: usize = 3;
const COMMAND_CHARS: usize = 80;
/// After more steps than this, nobody can say which of them helped.
const MAX_STEPS: usize = 30;

pub fn offer_resolution(selection: &mut Selection, error: &str, max_tokens: usize) -> Result<()> {
    let Some(cue) = run::cue(error).filter(|_| extract::is_specific_error(error)) else {
        return Ok(());
    };
    let store = selection.store;
    let mut failures = store.entries(&store.cued(selection.project(), &cue, MAX_FAILURES)?)?;
    failures.retain(|failed| failed.votes >= 0 && failed.links.resolved_in.is_some());
    // That `ls` or `git commit` passed later says nothing of how to mend anything.
    failures.retain(|failed| !run::is_routine(&failed.content.text));
    failures.sort_by_key(|failed| Reverse(failed.place.at));
    for failed in failures {
        let Some(resolution) = store.resolution_of(failed.id)? else {
            continue;
        };
        if is_held(store, &resolution.failure)? || is_held(store, &resolution.pass)? {
            continue;
        }
        let Some(account) = account(&failed, &resolution) else {
            continue;
        };
        let entry = store.existing_entry(resolution.entry)?;
        let text = format!("{account} Said then: {}", entry.content.text);
        let offer = Offer::new(entry, Reason::FixedSameError, max_tokens);
        if selection.offer(offer.worded("turn", text, account))? {
            break;
        }
    }
    Ok(())
}

/// Whether its turn may have been steered from outside, or has been taken back.
fn is_held(store: &Store, place: &Place) -> Result<bool> {
    let Some(turn) = store.turn_of(place)? else {
        return Ok(true);
    };
    let summary = store.keyed(&turn.key.summary())?;
    Ok(turn.facts.outside
        || turn.facts.rewound
        || summary.is_some_and(|summary| summary.content.detail.web)
        || store.has_fetched_web(&turn.key)?
        || store.has_retired_memory(&turn.key)?)
}

/// Returns `None` if it passed with nothing done, or with too much.
fn account(failed: &Entry, resolution: &Resolution) -> Option<String> {
    let quoted = |line: &str| format!("`{}`", text::excerpt(line, COMMAND_CHARS));
    let mut steps = Vec::new();
    for step in &resolution.steps {
        if step.tool == Tool::Edit {
            extend_unique(&mut steps, [format!("editing {}", step.target)]);
        } else if !run::is_routine(&step.target) {
            extend_unique(&mut steps, [quoted(&step.target)]);
        }
    }
    if steps.is_empty() || steps.len() > MAX_STEPS {
        return None;
    }
    let unnamed = steps.split_off(steps.len().min(MAX_NAMED_STEPS));
    if !unnamed.is_empty() {
        steps.push(format!("and {} more", unnamed.len()));
    }
    let (command, steps) = (quoted(&failed.content.text), steps.join(", "));
    Some(format!(
        "{command} failed with this error, and passed after {steps}."
    ))
}
