//! Finds a commit's hash at any length, where the index knows only the one that was printed.

use anyhow::Result;

use super::{Found, Hit, Notice, Request};
use crate::domain::command::{MIN_SHA_DIGITS, is_same_sha, is_sha};
use crate::domain::{EntryId, extend_unique};
use crate::recall::retrieve::Eligible;
use crate::store::Store;
use crate::text::{self, words};

/// How many of a query's hashes are looked up, and how many mentions of each.
const MAX_HASHES: usize = 3;
const MAX_MENTIONS: usize = 50;

/// Puts the turn that made a commit that the query names before the other hits.
pub fn put_first(store: &Store, request: &Request, found: &mut Found) -> Result<()> {
    let hashes = words::words(request.query).filter(|word| is_sha(word));
    let mut ids = Vec::new();
    for hash in hashes.take(MAX_HASHES) {
        extend_unique(&mut ids, makers(store, hash)?);
        // Beside other words, those decide which mentions matter.
        if hash == request.query.trim() {
            extend_unique(&mut ids, mentions(store, hash)?);
        }
    }
    if ids.is_empty() {
        return Ok(());
    }
    let eligible = Eligible::by(store, &request.filter)?;
    ids.retain(|id| eligible.contains(*id));
    if ids.is_empty() {
        return Ok(());
    }

    let best = found.hits.iter().filter_map(|hit| hit.score);
    let score = Some(best.fold(1.0, f64::max));
    found.hits.retain(|hit| !ids.contains(&hit.id));
    let hit = |id| Hit {
        id,
        score,
        similarity: None,
        focus: None,
    };
    found.hits.splice(..0, ids.into_iter().map(hit));
    if request.by_time {
        let ids: Vec<EntryId> = found.hits.iter().map(|hit| hit.id).collect();
        let mut entries = store.candidates(&ids)?;
        entries.sort_by_key(|entry| entry.created_at);
        let rank = |hit: &Hit| entries.iter().rev().position(|entry| entry.id == hit.id);
        found.hits.sort_by_cached_key(rank);
    }
    found.hits.truncate(request.max_results());
    let is_doubt = |notice: &Notice| matches!(notice, Notice::WeakMatches | Notice::PhraseMissing);
    found.notices.retain(|notice| !is_doubt(notice));
    Ok(())
}

/// The commit's own entry, and its turn's.
fn makers(store: &Store, hash: &str) -> Result<Vec<EntryId>> {
    let mut ids = Vec::new();
    for action in store.makers_of(hash)? {
        let sightings = store.sightings_at(&action.place.record)?;
        ids.extend(sightings.iter().map(|seen| seen.memory));
        if let Some(turn) = &action.place.turn {
            ids.extend(store.entry_for(turn)?);
        }
    }
    Ok(ids)
}

fn mentions(store: &Store, hash: &str) -> Result<Vec<EntryId>> {
    let prefix = format!("\"{}\"*", text::head(hash, MIN_SHA_DIGITS));
    let alike = store.newest_matches(&prefix, &[], store.id_limit()?, MAX_MENTIONS)?;
    let mut ids = Vec::new();
    store.each_text(&alike, |id, text| {
        if words::words(&String::from_utf8_lossy(text)).any(|word| is_same_sha(word, hash)) {
            ids.push(id);
        }
    })?;
    Ok(ids)
}
