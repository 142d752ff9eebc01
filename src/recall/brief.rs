//! What a session is told before anything is asked.

use std::cmp::Reverse;

use anyhow::Result;

use super::handoff;
use super::offer::{Offer, Reason};
use super::selection::Selection;
use crate::domain::{
    Entry, EntryId, Kind, MemoryType, Origin, Outcome, Producer, ProjectId, SessionId, Tool,
    command, time,
};
use crate::text;

// The most tokens for one text.
const PINNED_TOKENS: usize = 300;
const RULE_TOKENS: usize = 100;
const NOTE_TOKENS: usize = 90;

const MAX_PINNED: usize = 50;
/// How many memories of a project, kind and type are considered.
const CONSIDERED: usize = 12;
/// The most written memories that are shown, and the most that a rule picked.
const MAX_WRITTEN: usize = 8;
const MAX_PICKED: usize = 2;
/// Of the budget that the hand-off leaves, standing rules take this share before the rest has had
/// its turn.
const RULES_PERCENT: usize = 60;
const MAX_COMMANDS: usize = 4;
/// Working commands are looked for in this many of the session's last turns.
const COMMAND_TURNS: usize = 30;

/// The types of written memory that a brief shows. It takes one of each in turn.
const WRITTEN_TYPES: [MemoryType; 5] = [
    MemoryType::Decision,
    MemoryType::Howto,
    MemoryType::Discovery,
    MemoryType::Gotcha,
    MemoryType::General,
];

pub fn for_new_session(selection: &mut Selection, budget: usize) -> Result<()> {
    for offer in handoff::offers(selection.store, selection.audience, budget)? {
        selection.offer(offer)?;
    }
    rules_and_notes(selection, budget)
}

/// The host's summary tells what the session was doing, but tends to lose the details.
pub fn after_compaction(selection: &mut Selection, budget: usize) -> Result<()> {
    if let Some(session) = &selection.audience.session {
        let mut own = own_statements(selection, session)?;
        own.extend(working_commands(selection, session)?);
        // The commands are few, so they go before the older statements.
        own.sort_by_key(|offer| {
            !offer.entry.content.is(MemoryType::Preference) && offer.wording.is_none()
        });
        for offer in own {
            if selection.tokens_taken() < budget / 100 * RULES_PERCENT {
                selection.offer(offer)?;
            }
        }
    }
    rules_and_notes(selection, budget)
}

pub fn standing_rules(selection: &mut Selection) -> Result<()> {
    selection.fill(rules(selection)?, usize::MAX)
}

fn rules_and_notes(selection: &mut Selection, budget: usize) -> Result<()> {
    let before = selection.tokens_taken();
    let share = before + budget.saturating_sub(before) / 100 * RULES_PERCENT;
    let mut rules = rules(selection)?.into_iter();
    while selection.tokens_taken() <= share
        && let Some(rule) = rules.next()
    {
        selection.offer(rule)?;
    }
    let (written, picked) = notes(selection)?;
    selection.fill(written, selection.places_taken() + MAX_WRITTEN)?;
    selection.fill(rules, usize::MAX)?;
    selection.fill(picked, selection.places_taken() + MAX_PICKED)
}

/// The best of a type, by votes and then by time.
fn best(
    selection: &Selection,
    project: ProjectId,
    kind: Kind,
    memory_type: Option<&MemoryType>,
) -> Result<Vec<Entry>> {
    let store = selection.store;
    let best = store.best_recent(project, kind, memory_type, CONSIDERED)?;
    store.entries(&ids_of(best))
}

fn ids_of(memories: Vec<(EntryId, Option<Producer>)>) -> Vec<EntryId> {
    memories.into_iter().map(|(id, _)| id).collect()
}

fn sort_by_trust(entries: &mut [Entry]) {
    let horizon = time::now() + time::CLOCK_SKEW;
    entries.sort_by_key(|entry| {
        (
            Reverse(entry.votes),
            entry.content.producer,
            entry.place.at > horizon,
            Reverse(entry.place.at),
        )
    });
}

/// Another tool's notes are shown only when they match.
fn is_ours(entry: &Entry) -> bool {
    entry.content.producer != Some(Producer::Import)
}

/// The host loads those itself.
fn is_from_memory_file(entry: &Entry) -> bool {
    entry.content.kind == Kind::Note && entry.content.detail.origin == Origin::Auto
}

/// The pins, and then the preferences and what the person has noted for every project.
fn rules(selection: &Selection) -> Result<Vec<Offer>> {
    let store = selection.store;
    let project = selection.project();
    let preference = Some(&MemoryType::Preference);
    let mut rules = best(selection, project, Kind::Note, preference)?;
    rules.extend(best(selection, project, Kind::Observation, preference)?);
    rules.extend(best(selection, ProjectId::GLOBAL, Kind::Note, preference)?);
    rules.extend(best(selection, ProjectId::GLOBAL, Kind::Note, None)?);
    rules.retain(is_ours);
    sort_by_trust(&mut rules);

    let pins = store.entries(&store.pinned(project, MAX_PINNED)?)?;
    let pins = pins
        .into_iter()
        .map(|entry| Offer::new(entry, Reason::Pinned, PINNED_TOKENS));
    let rules = rules
        .into_iter()
        .map(|entry| Offer::new(entry, Reason::StandingRule, RULE_TOKENS));
    Ok(pins.chain(rules).collect())
}

/// The memories that someone wrote to be kept, and the decisions that a rule picked out.
fn notes(selection: &Selection) -> Result<(Vec<Offer>, Vec<Offer>)> {
    let store = selection.store;
    let project = selection.project();
    let mut lists = Vec::new();
    let mut picked = Vec::new();
    for memory_type in &WRITTEN_TYPES {
        let mut list = best(selection, project, Kind::Note, Some(memory_type))?;
        list.extend(best(
            selection,
            ProjectId::GLOBAL,
            Kind::Note,
            Some(memory_type),
        )?);
        let mut observed =
            store.best_recent(project, Kind::Observation, Some(memory_type), CONSIDERED)?;
        if *memory_type != MemoryType::Decision {
            observed.retain(|(_, producer)| *producer != Some(Producer::Rule));
        }
        for entry in store.entries(&ids_of(observed))? {
            if entry.content.producer != Some(Producer::Rule) {
                list.push(entry);
            } else if is_stated_decision(&entry) {
                picked.push(Offer::new(entry, Reason::Decided, NOTE_TOKENS));
            }
        }
        lists.push(list);
    }
    lists.push(best(selection, project, Kind::Note, None)?);
    // Insights are written to teach rather than to be kept, so one is enough.
    let gotcha = store.best_recent(project, Kind::Insight, Some(&MemoryType::Gotcha), 1)?;
    lists.push(store.entries(&ids_of(gotcha))?);

    let mut ranked = Vec::new();
    for mut list in lists {
        list.retain(|entry| is_ours(entry) || entry.content.is_a_teammates());
        list.retain(|entry| !is_from_memory_file(entry));
        sort_by_trust(&mut list);
        ranked.extend(list.into_iter().enumerate());
    }
    ranked.sort_by_key(|(rank, entry)| (*rank, entry.content.producer));
    let written = ranked
        .into_iter()
        .map(|(_, entry)| Offer::new(entry, Reason::Written, NOTE_TOKENS));
    Ok((written.collect(), picked))
}

/// An answer to a question or an approved plan belongs to its task, and does not stand alone.
fn is_stated_decision(entry: &Entry) -> bool {
    let is_from_a_call = entry.content.detail.spans.is_empty()
        && (entry.content.text.contains(" → ") || entry.content.text.starts_with("Approved plan"));
    entry.content.is(MemoryType::Decision) && !is_from_a_call
}

/// The session's rules, decisions and ways of doing things, newest first.
fn own_statements(selection: &Selection, session: &SessionId) -> Result<Vec<Offer>> {
    let mut sightings = selection.store.sightings_in_session(session)?;
    sightings.retain(|seen| {
        let content = &seen.content;
        let is_settled = [
            MemoryType::Preference,
            MemoryType::Decision,
            MemoryType::Howto,
        ]
        .into_iter()
        .any(|kept| content.is(kept));
        let is_a_line =
            content.kind == Kind::Observation && content.producer == Some(Producer::Assistant);
        seen.place.agent.is_none() && (is_settled || is_a_line)
    });
    sightings.sort_by_key(|seen| Reverse(seen.place.at));
    let ids: Vec<_> = sightings
        .iter()
        .map(|seen| seen.memory)
        .take(2 * CONSIDERED)
        .collect();
    let entries = selection.store.entries(&ids)?.into_iter();
    Ok(entries
        .map(|entry| Offer::new(entry, Reason::OwnSession, RULE_TOKENS))
        .collect())
}

/// The builds and tests that passed when the session last ran them, cited by the turn of the
/// latest.
fn working_commands(selection: &Selection, session: &SessionId) -> Result<Option<Offer>> {
    let store = selection.store;
    let mut seen = Vec::new();
    let mut working = Vec::new();
    let mut cited = None;
    for turn in store.last_turns(session, COMMAND_TURNS)? {
        for action in store.actions_of(&turn.key)?.into_iter().rev() {
            let core = command::core(&action.target);
            let has_run = matches!(action.result.outcome, Outcome::Passed | Outcome::Failed);
            if action.tool != Tool::Command
                || !has_run
                || !command::is_check(&action.target)
                || seen.contains(&core)
            {
                continue;
            }
            if action.passed(Tool::Command)
                && working.len() < MAX_COMMANDS
                && !action.target.contains(['\n', '…'])
            {
                working.push(format!("`{}`", text::one_line(&action.target)));
                cited = cited.or(store.last_entry_of(&turn.key)?);
            }
            seen.push(core);
        }
    }
    let Some(id) = cited else { return Ok(None) };
    let text = format!("These worked: {}", working.join("; "));
    let offer = Offer::new(
        store.existing_entry(id)?,
        Reason::OwnSession,
        2 * RULE_TOKENS,
    );
    Ok(Some(offer.worded("commands", text, String::new())))
}
