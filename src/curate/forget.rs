//! Erases entries, sessions and projects for good.

use anyhow::Result;

use super::existing;
use crate::app::App;
use crate::capture::erase::{Erased, Erasure};
use crate::domain::{Id, Tool, time};
use crate::store::{GLOBAL, Grave, Tombstone, Tx};

pub enum Target {
    Entry(Id),
    Session(String),
    Project(Id),
}

/// Returns what was erased, and whether the write-ahead log could be emptied too.
pub fn forget(app: &App, targets: &[Target]) -> Result<(Erased, bool)> {
    // A capture that is still waiting may hold the very text.
    crate::capture::spool::drain(app, None)?;
    let erased = app.store.write_durably(|tx| {
        let graves: Vec<Vec<(Grave, Id)>> = targets
            .iter()
            .map(|target| graves(tx, target))
            .collect::<Result<_>>()?;
        // A record's clock may be ahead of ours.
        let is_timed = |grave: &Grave| matches!(grave, Grave::Session(_) | Grave::Project);
        let (now, latest) = (time::now(), tx.latest_time()?);
        let mut erasure = Erasure::new(tx, &app.config);
        for (grave, project) in graves.concat() {
            let at = if is_timed(&grave) {
                now.max(latest)
            } else {
                now
            };
            erasure.bury(&grave, project, Tombstone { at, local: false })?;
        }
        erasure.finish()
    })?;
    Ok((erased, app.store.scrub()?))
}

fn graves(tx: &Tx, target: &Target) -> Result<Vec<(Grave, Id)>> {
    let id = match target {
        Target::Session(session) => return Ok(vec![(Grave::Session(session.clone()), GLOBAL)]),
        Target::Project(project) => return Ok(vec![(Grave::Project, *project)]),
        Target::Entry(id) => *id,
    };
    let entry = existing(tx, id)?;
    if !entry.kind.is_hashed() {
        return Ok(vec![(Grave::Keyed(entry.place.record), GLOBAL)]);
    }
    // What was merged into it says the same thing.
    let mut graves = Vec::new();
    for memory in tx.entries(&entry.merged)?.into_iter().chain([entry]) {
        graves.push((Grave::Memory(memory.kind, memory.hash), memory.project_id));
        for sighting in tx.sightings_of(memory.id, -1)? {
            let call = tx
                .action(&sighting.place.record)?
                .filter(|call| call.tool != Tool::Question);
            graves.extend(call.map(|call| (Grave::Call(call.place.record), GLOBAL)));
        }
    }
    Ok(graves)
}
