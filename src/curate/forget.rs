//! Erases entries, sessions and projects for good.

use std::collections::BTreeMap;

use anyhow::Result;

use super::inventory::{Inventory, Item};
use super::leftovers::Words;
use crate::app::App;
use crate::capture::erase::{Erased, Erasure};
use crate::capture::repeats::Repeats;
use crate::capture::spool;
use crate::config::Config;
use crate::domain::time::{self, Millis};
use crate::domain::{Content, Entry, EntryId, Kind, Origin, ProjectId, SessionId, Tool};
use crate::store::{self, Store, Tombstone, TombstoneKey};

const ITEMS_PER_TRANSACTION: usize = 200;

pub enum Target {
    Entry(EntryId),
    Session(SessionId),
    Project(ProjectId),
}

/// What forgetting would do to the entries, which are given as they are now.
pub struct Preview {
    pub erased: Vec<Entry>,
    pub changed: Vec<Entry>,
    /// How many tool calls would lose some of their text.
    pub calls: u64,
}

/// Returns what was erased, and whether the write-ahead log could be emptied too.
pub fn forget(app: &App, targets: &[Target]) -> Result<(Erased, bool)> {
    // A capture that is still waiting may hold the very text.
    spool::drain(app, None)?;
    let erased = erase(&app.store, &app.config, targets)?;
    Ok((erased, app.store.scrub()?))
}

/// Forgets in a copy of the store, and compares.
pub fn preview(app: &App, targets: &[Target]) -> Result<Preview> {
    app.store.read(|store| {
        let before = store.entry_ids()?;
        let copy = store.private_copy()?;
        let calls = erase(&copy, &app.config, targets)?.calls;
        let (mut erased, mut changed) = (Vec::new(), Vec::new());
        for id in before {
            match (store.stored(id)?, copy.stored(id)?) {
                (_, None) => erased.push(id),
                (Some(old), Some(new)) if old.content != new.content => changed.push(id),
                _ => {}
            }
        }
        Ok(Preview {
            erased: store.entries(&erased)?,
            changed: store.entries(&changed)?,
            calls,
        })
    })
}

fn erase(store: &Store, config: &Config, targets: &[Target]) -> Result<Erased> {
    let mut forgetting = Forgetting {
        store,
        config,
        now: time::now(),
        words: BTreeMap::new(),
        erased: Erased::default(),
    };
    let ids = targets.iter().filter_map(|target| match target {
        Target::Entry(id) => Some(*id),
        _ => None,
    });
    forgetting.entries(ids)?;
    for target in targets {
        match target {
            Target::Entry(_) => {}
            Target::Session(session) => forgetting.session(session)?,
            Target::Project(project) => forgetting.project(*project)?,
        }
    }
    forgetting.leftovers()?;
    Ok(forgetting.erased)
}

/// It reads with no lock held, and writes in short transactions.
struct Forgetting<'a> {
    store: &'a Store,
    config: &'a Config,
    now: Millis,
    words: BTreeMap<ProjectId, Words>,
    erased: Erased,
}

impl Forgetting<'_> {
    /// One transaction, since a memory's repeats cannot be found once it is gone.
    fn entries(&mut self, ids: impl Iterator<Item = EntryId>) -> Result<()> {
        let store = self.store;
        let mut at = self.now;
        let mut keys = Vec::new();
        let mut memories: BTreeMap<ProjectId, Vec<Content>> = BTreeMap::new();
        for id in ids {
            keys.extend(keys_of_entry(store, id)?);
            let entry = store.existing_entry(id)?;
            let words = self.words.entry(entry.project).or_default();
            words.add(&entry.content, entry.place.session.as_ref());
            for memory in entry.links.merged.iter().chain([&id]) {
                for sighting in store.sightings_of(*memory)? {
                    // A note outlives an earlier tombstone, and another clock may have dated it.
                    if sighting.content.detail.origin == Origin::Manual {
                        at = at.max(sighting.place.at);
                    }
                    words.add(&sighting.content, sighting.place.session.as_ref());
                    memories
                        .entry(entry.project)
                        .or_default()
                        .push(sighting.content);
                }
            }
        }
        let mut repeats = BTreeMap::new();
        for (project, memories) in memories {
            repeats.insert(project, Repeats::foreseen(store, project, &memories)?);
        }
        self.erased += store.write_durably(|tx| {
            let mut erasure = Erasure::new(tx, self.config);
            erasure.foresee(repeats);
            for (key, project) in keys {
                let is_memory = matches!(key, TombstoneKey::Memory(..));
                let at = if is_memory { at } else { self.now };
                erasure.apply(&key, project, Tombstone::shared(at))?;
            }
            erasure.finish()
        })?;
        Ok(())
    }

    fn session(&mut self, session: &SessionId) -> Result<()> {
        let store = self.store;
        self.close(session)?;
        let project = store.session_project(session)?.unwrap_or(ProjectId::GLOBAL);
        let words = self.words.entry(project).or_default();
        for entry in store.entries(&store.keyed_in_session(session, Millis::MAX)?)? {
            words.add(&entry.content, None);
        }
        let mut inventory = Inventory::new(store, self.now);
        store.read(|_| inventory.add_session(session))?;
        self.apply(&inventory.items)
    }

    fn project(&mut self, project: ProjectId) -> Result<()> {
        let (store, now) = (self.store, self.now);
        store.write(|tx| {
            tx.save_tombstone(&TombstoneKey::ProjectCutoff, project, Tombstone::local(now))?;
            tx.save_tombstone(&TombstoneKey::Name, project, Tombstone::shared(now))
        })?;
        for session in store.sessions_of(project)? {
            self.close(&session)?;
        }
        let mut inventory = Inventory::new(store, now);
        store.read(|_| inventory.add_project(project))?;
        self.apply(&inventory.items)?;
        store.write_durably(|tx| tx.erase_forgotten_names())?;
        Ok(())
    }

    /// Keeps capture from adding to what is about to be listed and erased.
    fn close(&self, session: &SessionId) -> Result<()> {
        self.store.write(|tx| {
            for turn in tx.turns_of(session)? {
                tx.seal_turn(&turn.key)?;
            }
            let cutoff = TombstoneKey::SessionCutoff(session.clone());
            tx.save_tombstone(&cutoff, ProjectId::GLOBAL, Tombstone::local(self.now))
        })?;
        store::give_way();
        Ok(())
    }

    fn leftovers(&mut self) -> Result<()> {
        for (project, words) in std::mem::take(&mut self.words) {
            let keys = self.store.read(|store| words.leftovers(store, project))?;
            let at = self.now;
            let items: Vec<Item> = keys
                .into_iter()
                .map(|key| Item { key, project, at })
                .collect();
            self.apply(&items)?;
        }
        Ok(())
    }

    fn apply(&mut self, items: &[Item]) -> Result<()> {
        for batch in items.chunks(ITEMS_PER_TRANSACTION) {
            self.erased += self.store.write_durably(|tx| {
                let mut erasure = Erasure::new(tx, self.config);
                for Item { key, project, at } in batch {
                    erasure.apply(key, *project, Tombstone::shared(*at))?;
                }
                erasure.finish()
            })?;
            store::give_way();
        }
        Ok(())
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
        if memory.content.kind == Kind::Command {
            continue;
        }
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
