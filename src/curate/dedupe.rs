//! Merges restatements and links related memories. Similarity only nominates; the words decide.

use std::cmp::Reverse;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::negation::negates;
use super::sameness::{conflict, contradict, restates};
use crate::app::App;
use crate::domain::{Content, EntryId, Kind, MemoryType, time};
use crate::extract::change::Claim;
use crate::model::vector;
use crate::store::{MemoryScope, Store, Stored, Tx};
use crate::text::words;

/// A memory is compared with a bounded number of others, so that a backfill is not quadratic:
/// this many on each side in time, and as many that share its rarest-looking words.
const NEIGHBOURS: usize = 150;
/// Its rarest-looking words are the longest few of its first.
const WORDS_CONSIDERED: usize = 60;
const WORDS_SEARCHED: usize = 5;
const MAX_LINKS: usize = 5;
/// Only this many of the most similar have their words compared.
const MAX_NOMINEES: usize = 4 * MAX_LINKS;

#[derive(Default, Serialize)]
pub struct Report {
    pub compared: usize,
    /// Memories that have no vector yet.
    pub waiting: usize,
    /// Each merged memory with its keeper.
    pub merged: Vec<(EntryId, EntryId)>,
    pub linked: usize,
    /// Each newer memory with the older one that it may replace.
    pub conflicts: Vec<(EntryId, EntryId)>,
}

pub fn whole_store(app: &App, dry_run: bool) -> Result<Report> {
    let mut report = Report::default();
    let memories = app.store.hashed_memories()?;
    app.store
        .write_in_steps(dry_run, memories, |tx, id| relate(tx, app, id, &mut report))?;
    Ok(report)
}

/// Splits a merge by the id of either side. Returns the memories that stand alone again.
pub fn undo(app: &App, id: EntryId, dry_run: bool) -> Result<Vec<EntryId>> {
    app.store.write_unless(dry_run, |tx| {
        let links = tx.existing_entry(id)?.links;
        let split = match links.merged_into {
            Some(_) => vec![id],
            None => links.merged,
        };
        ensure!(
            !split.is_empty(),
            "entry {id} is not part of a merge; `afterword show {id}` lists what is"
        );
        for id in &split {
            tx.set_keeper(*id, None, time::now())?;
        }
        Ok(split)
    })
}

/// Compares one memory, which has its vector, with the others of its project and kind.
pub fn relate(tx: &Tx, app: &App, id: EntryId, report: &mut Report) -> Result<()> {
    let memory = match tx.stored(id)? {
        Some(memory) if memory.content.kind.is_statement() => memory,
        _ => return Ok(()),
    };
    let Some(own) = tx.vector(id, app.chosen_model().name)? else {
        report.waiting += 1;
        return Ok(());
    };
    report.compared += 1;

    let config = &app.config;
    let mut links = 0;
    for (similarity, other) in nominees(tx, app, &memory, &own)? {
        let other = match tx.stored(other)? {
            Some(other) if other.content.kind == memory.content.kind => other,
            _ => continue,
        };
        if tx.keeper_of(id)?.is_some() {
            break;
        }
        if tx.keeper_of(other.id)?.is_some() {
            continue;
        }
        let (older, newer) = by_age(&memory, &other);
        if may_merge(tx, app, older, newer)? {
            merge(tx, app, older, newer)?;
            report.merged.push((newer.id, older.id));
        } else if config.capture.link_related && is_related(app, similarity, older, newer) {
            let conflicts = may_replace(&newer.content, &older.content);
            if (conflicts || links < MAX_LINKS) && tx.link(older.id, newer.id, conflicts)? {
                report.linked += 1;
                if conflicts {
                    report.conflicts.push((newer.id, older.id));
                }
            }
            links += 1;
        }
    }
    Ok(())
}

fn is_related(app: &App, similarity: f64, older: &Stored, newer: &Stored) -> bool {
    let least = app.config.dedup.link_above;
    similarity >= least
        || (similarity >= least - app.chosen_model().negation_cost
            && negates(&older.content.text, &newer.content.text))
}

fn may_replace(newer: &Content, older: &Content) -> bool {
    let (new, old) = (&newer.text, &older.text);
    if newer.type_is(MemoryType::comes_from_tool_calls) || newer.is_a_teammates() {
        // Each fix happened, however alike the two are. A teammate has no say over others' notes.
        false
    } else if negates(old, new) {
        true
    } else if newer.is(MemoryType::Discovery) {
        // A finding that is made again comes in other words.
        contradict(old, new) || Claim::of(new).overturns(&Claim::of(old))
    } else {
        conflict(old, new)
    }
}

/// The older first. The hash breaks a tie, so that every store agrees.
fn by_age<'a>(a: &'a Stored, b: &'a Stored) -> (&'a Stored, &'a Stored) {
    if (b.place.at, &b.place.record) < (a.place.at, &a.place.record) {
        (b, a)
    } else {
        (a, b)
    }
}

/// The memories that are similar enough to merge or link, the most similar first.
fn nominees(store: &Store, app: &App, memory: &Stored, own: &[u8]) -> Result<Vec<(f64, EntryId)>> {
    let model = app.chosen_model();
    let dedup = &app.config.dedup;
    let threshold = dedup
        .merge_above
        .min(dedup.link_above - model.negation_cost);
    let mut similar = Vec::new();
    for other in candidates(store, memory)? {
        let Some(theirs) = store.vector(other, model.name)? else {
            continue;
        };
        let similarity = vector::between(own, &theirs);
        if similarity >= threshold {
            similar.push((similarity, other));
        }
    }
    similar.sort_by(|a, b| b.0.total_cmp(&a.0));
    similar.truncate(MAX_NOMINEES);
    Ok(similar)
}

fn candidates(store: &Store, memory: &Stored) -> Result<Vec<EntryId>> {
    let Stored {
        project,
        content,
        place,
        ..
    } = memory;
    let memory_type = content.memory_type.as_ref();
    let mut ids = store.memories_near(*project, content.kind, memory_type, place.at, NEIGHBOURS)?;
    let terms = search_terms(&content.text);
    if !terms.is_empty() {
        let scopes = [MemoryScope::Project(*project)];
        // A restatement has all of the words, and a related memory is likely to have some.
        for operator in [" AND ", " OR "] {
            let phrase = terms.join(operator);
            ids.extend(store.newest_matches(&phrase, &scopes, store.id_limit()?, NEIGHBOURS)?);
        }
    }
    ids.sort_unstable();
    ids.dedup();
    ids.retain(|id| *id != memory.id);
    Ok(ids)
}

/// The rarest-looking words of a text, each in quotes.
fn search_terms(text: &str) -> Vec<String> {
    let mut telling: Vec<&str> = words::words(text)
        .filter(|word| !words::is_stop_word(&word.to_lowercase()))
        .take(WORDS_CONSIDERED)
        .collect();
    telling.sort_by_key(|word| (Reverse(word.len()), *word));
    telling.dedup();
    telling.truncate(WORDS_SEARCHED);
    telling.iter().map(|word| format!("\"{word}\"")).collect()
}

fn may_merge(store: &Store, app: &App, keeper: &Stored, other: &Stored) -> Result<bool> {
    // A merge would hide who said what.
    if keeper.content.is_a_teammates() || other.content.is_a_teammates() {
        return Ok(false);
    }
    let model = app.chosen_model().name;
    let (Some(a), Some(b)) = (
        store.vector(keeper.id, model)?,
        store.vector(other.id, model)?,
    ) else {
        return Ok(false);
    };
    let says_the_same = vector::between(&a, &b) > app.config.dedup.merge_above
        && restates(&keeper.content.text, &other.content.text);
    // A type decides when a memory is injected. An insight's is only a guess.
    let keeps_its_type = other.content.memory_type.is_none()
        || other.content.memory_type == keeper.content.memory_type
        || other.content.kind == Kind::Insight;
    if !says_the_same || !keeps_its_type {
        return Ok(false);
    }
    if store.must_stand_alone(other.id)? || store.is_retired(keeper.id)? {
        return Ok(false);
    }
    // Going back to an earlier decision is news, and must not be dated by when it was first made.
    let keeper = store.entry(keeper.id)?;
    Ok(keeper.is_some_and(|keeper| keeper.links.may_be_replaced_by.is_empty()))
}

/// Merges never chain: what was merged into `other` is compared with the new keeper, or set free.
fn merge(tx: &Tx, app: &App, keeper: &Stored, other: &Stored) -> Result<()> {
    let now = time::now();
    tx.set_keeper(other.id, Some(keeper.id), now)?;
    for id in tx.merged_into(other.id)? {
        if let Some(merged) = tx.stored(id)?
            && may_merge(tx, app, keeper, &merged)?
        {
            tx.set_keeper(id, Some(keeper.id), now)?;
        } else {
            tx.set_keeper(id, None, now)?;
        }
    }
    Ok(())
}
