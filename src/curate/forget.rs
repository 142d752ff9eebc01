//! Erases entries, sessions and projects for good.

use anyhow::Result;

use crate::app::App;
use crate::capture::erase::{Erased, Erasure};
use crate::capture::spool;
use crate::domain::{EntryId, ProjectId, SessionId, Tool, time};
use crate::store::{Store, Tombstone, TombstoneKey};

pub enum Target {
    Entry(EntryId),
    Session(SessionId),
    Project(ProjectId),
}

/// Returns what was erased, and whether the write-ahead log could be emptied too.
pub fn forget(app: &App, targets: &[Target]) -> Result<(Erased, bool)> {
    // A capture that is still waiting may hold the very text.
    spool::drain(app, None)?;
    let erased = app.store.write_durably(|tx| {
        let mut keys = Vec::new();
        for target in targets {
            keys.extend(tombstone_keys(tx, target)?);
        }
        let now = time::now();
        // A record's clock may be ahead of ours.
        let after_everything = now.max(tx.latest_time()?);
        let mut erasure = Erasure::new(tx, &app.config);
        for (key, project) in keys {
            let at = match key {
                TombstoneKey::Session(_) | TombstoneKey::Project => after_everything,
                _ => now,
            };
            erasure.apply(&key, project, Tombstone::shared(at))?;
        }
        erasure.finish()
    })?;
    Ok((erased, app.store.scrub()?))
}

fn tombstone_keys(store: &Store, target: &Target) -> Result<Vec<(TombstoneKey, ProjectId)>> {
    match target {
        Target::Entry(id) => keys_of_entry(store, *id),
        Target::Session(id) => Ok(vec![(TombstoneKey::Session(id.clone()), ProjectId::GLOBAL)]),
        Target::Project(id) => Ok(vec![(TombstoneKey::Project, *id)]),
    }
}

fn keys_of_entry(store: &Store, id: EntryId) -> Result<Vec<(TombstoneKey, ProjectId)>> {
    let entry = store.existing_entry(id)?;
    if !entry.content.kind.is_hashed() {
        return Ok(vec![(
            TombstoneKey::Keyed(entry.place.record),
            ProjectId::GLOBAL,
        )]);
    }
    // What was merged into it says the same thing.
    let mut memories = store.entries(&entry.links.merged)?;
    memories.push(entry);
    let mut keys = Vec::new();
    for memory in memories {
        keys.push((
            TombstoneKey::Memory(memory.content.kind, memory.hash()),
            memory.project,
        ));
        for sighting in store.sightings_of(memory.id)? {
            // One call may ask several questions, and the other answers are to stay.
            if let Some(call) = store.action(&sighting.place.record)?
                && call.tool != Tool::Question
            {
                keys.push((TombstoneKey::Call(call.place.record), ProjectId::GLOBAL));
            }
        }
    }
    Ok(keys)
}
