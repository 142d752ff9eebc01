//! Lists what a store has of a session or project, as the tombstones that erase just that.

use anyhow::Result;

use crate::capture::outdating_time;
use crate::domain::time::Millis;
use crate::domain::{EntryId, Kind, ProjectId, RecordKey, SessionId};
use crate::store::{Sighting, Store, Stored, TombstoneKey};

pub struct Item {
    pub key: TombstoneKey,
    pub project: ProjectId,
    pub at: Millis,
}

pub struct Inventory<'a> {
    store: &'a Store,
    /// When it is forgotten.
    at: Millis,
    /// What is dated after this is left out.
    until: Millis,
    pub items: Vec<Item>,
}

impl<'a> Inventory<'a> {
    /// Takes everything, whatever its date.
    pub fn new(store: &'a Store, at: Millis) -> Self {
        Self {
            store,
            at,
            until: Millis::MAX,
            items: Vec::new(),
        }
    }

    /// Takes what is dated up to the time of forgetting.
    pub fn up_to(store: &'a Store, at: Millis) -> Self {
        Self {
            until: at,
            ..Self::new(store, at)
        }
    }

    pub fn add_project(&mut self, project: ProjectId) -> Result<()> {
        let sessions = self.store.sessions_of(project)?;
        for session in &sessions {
            self.add_session(session)?;
        }
        let is_listed =
            |own: &Option<SessionId>| own.as_ref().is_some_and(|own| sessions.contains(own));
        for id in self.store.entries_of(project)? {
            for sighting in self.store.sightings_of(id)? {
                if !is_listed(&sighting.place.session) {
                    self.add_sighting(sighting, project);
                }
            }
            if let Some(entry) = self.store.stored(id)?
                && !entry.content.kind.is_hashed()
                && !is_listed(&entry.place.session)
            {
                self.add_keyed(entry);
            }
        }
        Ok(())
    }

    pub fn add_session(&mut self, session: &SessionId) -> Result<()> {
        let store = self.store;
        for turn in store.turns_of(session)? {
            let said = store
                .messages_of(&turn.key)?
                .into_iter()
                .map(|it| it.place.at);
            let done = store
                .actions_of(&turn.key)?
                .into_iter()
                .map(|it| it.place.at);
            if let Some(last) = said.chain(done).filter(|at| *at <= self.until).max() {
                self.push(TombstoneKey::Turn(turn.key), ProjectId::GLOBAL, last);
            }
        }
        for agent in store.agents_of(session)? {
            if agent.started_at <= self.until {
                let key = TombstoneKey::Agent(agent.session, agent.id);
                self.push(key, ProjectId::GLOBAL, self.at);
            }
        }
        for sighting in store.sightings_in_session(session)? {
            if let Some(memory) = store.stored(sighting.memory)? {
                self.add_sighting(sighting, memory.project);
            }
        }
        for id in store.keyed_in_session(session, self.until)? {
            if let Some(entry) = store.stored(id)? {
                self.add_keyed(entry);
            }
        }
        Ok(())
    }

    fn add_sighting(&mut self, Sighting { place, content, .. }: Sighting, project: ProjectId) {
        if place.at <= self.until {
            let hash = content.hash();
            let key = TombstoneKey::Sighting(place.record, content.kind, hash);
            self.push(key, project, self.at);
        }
    }

    fn add_keyed(&mut self, entry: Stored) {
        let (key, at) = match entry.place.record {
            key if entry.content.kind == Kind::Message => (TombstoneKey::Message(key), self.at),
            // The session may go on, and then it has a summary again.
            key @ RecordKey::SessionSummary(_) => (
                TombstoneKey::Outdated(key),
                outdating_time(entry.changed_at, self.at),
            ),
            key => (TombstoneKey::Keyed(key), self.at),
        };
        self.push(key, ProjectId::GLOBAL, at);
    }

    fn push(&mut self, key: TombstoneKey, project: ProjectId, at: Millis) {
        self.items.push(Item { key, project, at });
    }
}

impl Item {
    /// The entry that it names, if that is here.
    pub fn entry(&self, store: &Store) -> Result<Option<EntryId>> {
        match &self.key {
            TombstoneKey::Keyed(key) | TombstoneKey::Message(key) => {
                Ok(store.keyed(key)?.map(|entry| entry.id))
            }
            TombstoneKey::Memory(kind, hash) | TombstoneKey::Sighting(_, kind, hash) => {
                store.memory_with(self.project, *kind, hash)
            }
            _ => Ok(None),
        }
    }
}
