//! Replaces what some producers found in a turn with what they find now.

use std::collections::HashSet;

use anyhow::Result;

use super::tally::Tally;
use crate::config::Config;
use crate::domain::{
    Entry, EntryId, Hold, Kind, MemoryType, Producer, ProjectId, Role, SessionId, TurnKey, time,
};
use crate::extract::Finding;
use crate::store::{Sighting, TurnRow, Tx};
use crate::text::hash;

/// A statement that holds a shown memory is an echo if that is at least this share of it.
const ECHO_SHARE: f64 = 0.4;

/// With one of these beside it, a repeated statement says something else.
const NEGATIONS: [&str; 8] = [
    "not", "no", "never", "but", "except", "unless", "instead", "stop",
];

pub struct Replacement<'a> {
    pub project: ProjectId,
    pub turn: &'a TurnRow,
    /// The sightings of other producers are left alone.
    pub producers: &'a [Producer],
    pub findings: &'a [Finding],
    /// What is not found again is held back, rather than removed.
    pub only_adds: bool,
}

pub fn replace(tx: &Tx, config: &Config, replacement: &Replacement) -> Result<Tally> {
    let Replacement {
        project,
        turn,
        producers,
        findings,
        only_adds,
    } = *replacement;
    let mut earlier = tx.sightings_in_turn(&turn.key)?;
    earlier.retain(|old| {
        old.content
            .producer
            .is_some_and(|own| producers.contains(&own))
    });
    let mut shown = Vec::new();
    if findings
        .iter()
        .any(|found| found.content.kind.is_statement())
    {
        let texts = tx.injected_texts(&turn.session)?;
        shown.extend(texts.iter().map(|text| words_of(text)));
    }

    let mut tally = Tally::default();
    let mut current = HashSet::new();
    for finding in findings {
        let Finding { content, place, .. } = finding;
        let known = tx.memory_with(project, content.kind, &content.hash())?;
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
        // An id means something only in the store and at the time that it was shown.
        let replaces = match &finding.replaces[..] {
            [_, ..]
                if !tx
                    .sightings_at(&place.record)?
                    .iter()
                    .any(is_first_said_here) =>
            {
                &finding.replaces[..]
            }
            _ => &[],
        };
        let (id, is_new) = tx.add_sighting(project, content, place)?;
        for old in replaces {
            retire(tx, *old, id, finding, &turn.session)?;
        }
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
        if is_unread || is_switched_off || tx.is_pinned(old.memory)? {
            continue;
        }
        if only_adds {
            let hold = if turn.facts.rewound {
                Hold::Rewound
            } else {
                Hold::Rejected
            };
            hold_back(tx, old, hold)?;
        } else {
            let is_gone = tx.remove_sighting(&old)?;
            tally.removed += u64::from(is_gone);
        }
    }
    Ok(tally)
}

pub fn hold_all(tx: &Tx, turn: &TurnKey, hold: Hold) -> Result<()> {
    for sighting in tx.sightings_in_turn(turn)? {
        hold_back(tx, sighting, hold)?;
    }
    Ok(())
}

/// Holds back the notes that `distill` wrote, which no derivation replaces.
pub fn hold_distilled(tx: &Tx, turn: &TurnKey, hold: Hold) -> Result<()> {
    for sighting in tx.sightings_in_turn(turn)? {
        if sighting.content.producer == Some(Producer::Model) {
            hold_back(tx, sighting, hold)?;
        }
    }
    Ok(())
}

fn hold_back(tx: &Tx, mut sighting: Sighting, hold: Hold) -> Result<()> {
    if let Some(memory) = tx.stored(sighting.memory)? {
        sighting.content.detail.hold = Some(hold);
        tx.add_sighting(memory.project, &sighting.content, &sighting.place)?;
    }
    Ok(())
}

/// Does what a line's `replaces` asks, if the session was shown that memory.
fn retire(tx: &Tx, old: EntryId, new: EntryId, line: &Finding, session: &SessionId) -> Result<()> {
    if old == new || !tx.was_shown(session, old)? {
        return Ok(());
    }
    overturn(tx, old, new, line.content.detail.hold)
}

pub fn is_the_persons(memory: &Entry) -> bool {
    memory.pinned || memory.content.producer == Some(Producer::Person)
}

/// Retires `old` for what a model wrote under `hold`, or only marks the conflict if the model has
/// no say over it.
pub fn overturn(tx: &Tx, old: EntryId, new: EntryId, hold: Option<Hold>) -> Result<()> {
    let (older, newer) = (tx.existing_entry(old)?, tx.existing_entry(new)?);
    let is_trusted = hold.is_none_or(|hold| hold == Hold::Automated);
    if older.project == newer.project && is_trusted && !is_the_persons(&older) {
        // Going back to an earlier note makes that current again.
        if newer.links.replaced_by.is_some() {
            tx.set_successor(new, None, time::now())?;
        }
        tx.set_successor(old, Some(new), time::now())?;
    } else if [newer.project, ProjectId::GLOBAL].contains(&older.project) {
        tx.link(old, new, true)?;
    }
    Ok(())
}

/// The text's words, each between spaces, so that `10` is not found in `100`.
fn words_of(text: &str) -> String {
    let mut words = String::from(" ");
    for word in hash::normalise(text).split_whitespace() {
        words.extend([word.trim_matches(|c: char| !c.is_alphanumeric()), " "]);
    }
    words
}

/// Whether the assistant is only repeating a memory that the session was shown.
fn is_echo(finding: &Finding, shown: &[String]) -> bool {
    let Finding {
        content,
        place,
        replaces,
    } = finding;
    if shown.is_empty()
        || !replaces.is_empty()
        || !content.kind.is_statement()
        || place.role != Some(Role::Assistant)
        || content.type_is(MemoryType::comes_from_tool_calls)
    {
        return false;
    }
    let said = words_of(&content.text);
    shown.iter().any(|shown| {
        let is_most_of_it = shown.len() as f64 >= said.len() as f64 * ECHO_SHARE;
        match (shown.split_once(&said), said.split_once(shown.as_str())) {
            (Some((before, _)), _) => !negates(before),
            (_, Some((before, after))) if is_most_of_it => {
                !negates(before) && !negates(after) && !after.contains(|c: char| c.is_ascii_digit())
            }
            _ => false,
        }
    })
}

fn negates(words: &str) -> bool {
    words
        .split(' ')
        .any(|word| NEGATIONS.contains(&word) || word.ends_with("n't"))
}
