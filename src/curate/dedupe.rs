//! Merges restatements and links related memories. Similarity only nominates; the words decide.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::existing;
use super::sameness::{conflict, restates};
use crate::config::Config;
use crate::domain::{Id, Kind, time};
use crate::embed::vector;
use crate::store::{self, Store, Stored, Tx};
use crate::text::words;

/// A memory is compared with a bounded number of others, so that a backfill is not quadratic:
/// this many on each side in time, and as many that share its rarest-looking words.
const NEIGHBOURS: i64 = 150;
const MAX_LINKS: usize = 5;

#[derive(Default, Serialize)]
pub struct Report {
    pub compared: usize,
    /// Memories that have no vector yet.
    pub waiting: usize,
    /// Each merged memory with its keeper.
    pub merged: Vec<(Id, Id)>,
    pub linked: usize,
    /// Each newer memory with the older one that it may replace.
    pub conflicts: Vec<(Id, Id)>,
}

pub fn whole_store(store: &Store, config: &Config, dry_run: bool) -> Result<Report> {
    let mut report = Report::default();
    let memories = store.hashed_memories()?;
    // A dry run is one transaction, since each merge bears on the next.
    for slice in memories.chunks(if dry_run { usize::MAX } else { 30 }) {
        store.write_unless(dry_run, |tx| {
            slice
                .iter()
                .try_for_each(|id| relate(tx, config, *id, &mut report))
        })?;
        store::give_way();
    }
    Ok(report)
}

/// Splits a merge by the id of either side. Returns the memories that stand alone again.
pub fn undo(store: &Store, id: Id, dry_run: bool) -> Result<Vec<Id>> {
    store.write_unless(dry_run, |tx| {
        let entry = existing(tx, id)?;
        let split = if entry.merged_into.is_some() {
            vec![id]
        } else {
            entry.merged
        };
        ensure!(
            !split.is_empty(),
            "entry {id} is not part of a merge; `afterword show {id}` lists what is"
        );
        split
            .iter()
            .try_for_each(|id| tx.set_keeper(*id, None, time::now()))?;
        Ok(split)
    })
}

/// Compares one memory, which has its vector, with the others of its project and kind.
pub fn relate(tx: &Tx, config: &Config, id: Id, report: &mut Report) -> Result<()> {
    let Some(memory) = tx
        .stored(id)?
        .filter(|memory| memory.content.kind.is_hashed())
    else {
        return Ok(());
    };
    let Some(own) = tx.vector(id, vector::MODEL)? else {
        report.waiting += 1;
        return Ok(());
    };
    report.compared += 1;
    let mut similar = Vec::new();
    for other in candidates(tx, &memory)? {
        let similarity = tx
            .vector(other, vector::MODEL)?
            .map_or(0.0, |theirs| vector::between(&own, &theirs));
        if similarity >= config.dedup.link_above.min(config.dedup.merge_above) {
            similar.push((similarity, other));
        }
    }
    similar.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut links = 0;
    for (similarity, other) in similar.into_iter().take(4 * MAX_LINKS) {
        let Some(other) = tx
            .stored(other)?
            .filter(|other| other.content.kind == memory.content.kind)
        else {
            continue;
        };
        if tx.keeper_of(id)?.is_some() {
            break;
        }
        if tx.keeper_of(other.id)?.is_some() {
            continue;
        }
        let age = |memory: &Stored| (memory.place.at, memory.place.record.clone());
        let (older, newer) = if age(&other) < age(&memory) {
            (&other, &memory)
        } else {
            (&memory, &other)
        };
        if may_merge(tx, config, older, newer)? {
            merge(tx, config, older, newer)?;
            report.merged.push((newer.id, older.id));
        } else if config.capture.link_related && similarity >= config.dedup.link_above {
            let conflicts = conflict(&older.content.text, &newer.content.text);
            if (conflicts || links < MAX_LINKS) && tx.link(older.id, newer.id, conflicts)? {
                report.linked += 1;
                report
                    .conflicts
                    .extend(conflicts.then_some((newer.id, older.id)));
            }
            links += 1;
        }
    }
    Ok(())
}

fn candidates(store: &Store, memory: &Stored) -> Result<Vec<Id>> {
    let Stored {
        project,
        content,
        place,
        ..
    } = memory;
    let mut ids = store.memories_near(
        *project,
        content.kind,
        content.class.as_deref(),
        place.at,
        NEIGHBOURS,
    )?;
    let mut telling: Vec<&str> = words::words(&content.text)
        .filter(|word| !words::is_stop_word(&word.to_lowercase()))
        .take(60)
        .collect();
    telling.sort_by_key(|word| (std::cmp::Reverse(word.len()), *word));
    telling.dedup();
    let quoted: Vec<String> = telling
        .iter()
        .take(5)
        .map(|word| format!("\"{word}\""))
        .collect();
    // A restatement has all of the words, and a related memory is likely to have some.
    for joint in [" AND ", " OR "].iter().filter(|_| !quoted.is_empty()) {
        ids.extend(store.memories_matching(&quoted.join(joint), &[Some(*project)], NEIGHBOURS)?);
    }
    ids.sort_unstable();
    ids.dedup();
    ids.retain(|id| *id != memory.id);
    Ok(ids)
}

fn may_merge(tx: &Tx, config: &Config, keeper: &Stored, other: &Stored) -> Result<bool> {
    let vectors = tx
        .vector(keeper.id, vector::MODEL)?
        .zip(tx.vector(other.id, vector::MODEL)?);
    Ok(
        vectors.is_some_and(|(a, b)| vector::between(&a, &b) > config.dedup.merge_above)
        && restates(&keeper.content.text, &other.content.text)
        // A type decides when a memory is injected. An insight's is only a guess.
&& (other.content.class.is_none() || other.content.class == keeper.content.class || other.content.kind == Kind::Insight)
&& !tx.must_stand_alone(other.id)?
        && !tx.is_retired(keeper.id)?
        // Going back to an earlier decision is news, and must not be dated by the first time it was made.
        && tx.entry(keeper.id)?.is_some_and(|entry| entry.may_be_replaced_by.is_empty()),
    )
}

/// Merges never chain: what was merged into `other` is compared with the new keeper, or set free.
fn merge(tx: &Tx, config: &Config, keeper: &Stored, other: &Stored) -> Result<()> {
    let now = time::now();
    tx.set_keeper(other.id, Some(keeper.id), now)?;
    for id in tx.merged_into(other.id)? {
        let follows = tx
            .stored(id)?
            .map_or(Ok(false), |merged| may_merge(tx, config, keeper, &merged))?;
        tx.set_keeper(id, follows.then_some(keeper.id), now)?;
    }
    Ok(())
}
