//! Replaces what some producers found in a turn with what they find now.

use std::collections::HashSet;

use anyhow::Result;

use super::tally::Tally;
use crate::config::Config;
use crate::domain::{Kind, MemoryType, Producer, ProjectId, Role};
use crate::extract::Finding;
use crate::store::{Sighting, TurnRow, Tx};
use crate::text::hash;

/// A statement that holds a shown memory is an echo if that is at least this share of it.
const ECHO_SHARE: f64 = 0.4;

pub struct Replacement<'a> {
    pub project: ProjectId,
    pub turn: &'a TurnRow,
    /// The sightings of other producers are left alone.
    pub producers: &'a [Producer],
    pub findings: &'a [Finding],
}

pub fn replace(tx: &Tx, config: &Config, replacement: &Replacement) -> Result<Tally> {
    let Replacement {
        project,
        turn,
        producers,
        findings,
    } = *replacement;
    let mut earlier = tx.sightings_in_turn(&turn.key)?;
    earlier.retain(|old| {
        old.content
            .producer
            .is_some_and(|own| producers.contains(&own))
    });
    let mut shown = Vec::new();
    if !findings.is_empty() {
        let texts = tx.injected_texts(&turn.session)?;
        shown.extend(texts.iter().map(|text| hash::normalise(text)));
    }

    let mut tally = Tally::default();
    let mut current = HashSet::new();
    for finding in findings {
        let Finding { content, place } = finding;
        let known = tx.memory_with(project, content.kind, &hash::content(&content.text))?;
        if known.is_some_and(|id| current.contains(&(id, &place.record, content.producer))) {
            continue;
        }
        // What was said here first may have been shown to the session since.
        let is_first_said_here = |old: &Sighting| Some(old.memory) == known;
        if is_echo(finding, &shown)
            && !tx
                .sightings_at(&place.record)?
                .iter()
                .any(is_first_said_here)
        {
            continue;
        }
        let (id, is_new) = tx.add_sighting(project, content, place)?;
        tally.count(content.kind, is_new);
        current.insert((id, &place.record, content.producer));
    }

    for old in earlier {
        if current.contains(&(old.memory, &old.place.record, old.content.producer)) {
            continue;
        }
        // Provisional text that is not stored was not read again, so its absence proves nothing.
        let is_unread = turn.textless && old.place.is_provisional();
        let is_switched_off = old.content.kind == Kind::Insight && !config.insights.enabled;
        if !is_unread && !is_switched_off && !tx.is_pinned(old.memory)? {
            let is_gone = tx.remove_sighting(&old)?;
            tally.removed += u64::from(is_gone);
        }
    }
    Ok(tally)
}

/// Whether the assistant is only repeating a memory that the session was shown.
fn is_echo(finding: &Finding, shown: &[String]) -> bool {
    let Finding { content, place } = finding;
    if shown.is_empty()
        || place.role != Some(Role::Assistant)
        || content.type_is(MemoryType::comes_from_tool_calls)
    {
        return false;
    }
    let said = hash::normalise(&content.text);
    shown.iter().any(|shown| {
        let is_most_of_it = shown.len() as f64 >= said.len() as f64 * ECHO_SHARE;
        shown.contains(&said) || (is_most_of_it && said.contains(shown))
    })
}
