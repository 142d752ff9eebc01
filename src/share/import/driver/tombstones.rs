//! Applies an export's tombstones, once it is known how much they erase.

use std::collections::HashSet;

use anyhow::Result;

use super::Driver;
use crate::capture::erase::Erasure;
use crate::curate::inventory::{self, Inventory};
use crate::domain::{EntryId, RecordKey, SessionId, StreamKey, time};
use crate::share::import::item::Item;
use crate::share::record::Record;
use crate::store::{self, Store, Tombstone, TombstoneKey};

/// The person is told first if this many entries would go, or any that is pinned.
const MUCH: usize = 20;
const TOMBSTONES_PER_TRANSACTION: usize = 100;

/// What a file's tombstones would erase.
pub struct Loss {
    pub entries: usize,
    pub pinned: usize,
}

pub type Permit<'a> = &'a dyn Fn(Loss) -> Result<()>;

pub struct Pending {
    pub item: inventory::Item,
    pub only_bars: bool,
}

/// A tombstone that is news to this store.
struct Step {
    item: inventory::Item,
    /// It is not passed on to other stores.
    local: bool,
    erases: bool,
}

impl Driver<'_> {
    /// Stores a batch of an export, whose tombstones come after its projects and before the rest.
    pub fn store_export(&mut self, batch: Vec<Item>, permit: Permit) -> Result<()> {
        let mut run = Vec::new();
        let mut is_after_tombstone = !self.pending.is_empty();
        for item in batch {
            match &item {
                Item::Record(Record::Tombstone { .. }) => is_after_tombstone = true,
                Item::Record(_) if is_after_tombstone => {
                    self.store(std::mem::take(&mut run))?;
                    self.apply_tombstones(permit)?;
                    is_after_tombstone = false;
                }
                _ => {}
            }
            run.push(item);
        }
        self.store(run)
    }

    pub fn apply_tombstones(&mut self, permit: Permit) -> Result<()> {
        let app = self.app;
        // They may be from several files.
        self.pending.sort_by_key(|pending| pending.item.at);
        let steps = app.store.read(|store| self.steps(store))?;
        let loss = loss(&app.store, &steps)?;
        if loss.entries >= MUCH || loss.pinned > 0 {
            permit(loss)?;
        }
        for batch in steps.chunks(TOMBSTONES_PER_TRANSACTION) {
            app.store.write(|tx| {
                for Step {
                    item,
                    local,
                    erases,
                } in batch
                {
                    let tombstone = Tombstone {
                        at: item.at,
                        local: *local,
                    };
                    if !erases {
                        tx.save_tombstone(&item.key, item.project, tombstone)?;
                        continue;
                    }
                    // One at a time, so that each change bears its own tombstone's time.
                    let mut erasure = Erasure::new(tx, &app.config);
                    erasure.apply(&item.key, item.project, tombstone)?;
                    self.report.forgotten += erasure.finish()?.erased;
                    if let TombstoneKey::Outdated(RecordKey::SessionSummary(id)) = &item.key {
                        self.outdated.push(id.clone());
                    }
                    self.has_erased = true;
                }
                Ok(())
            })?;
            store::give_way();
        }
        Ok(())
    }

    fn steps(&mut self, store: &Store) -> Result<Vec<Step>> {
        let now = time::now();
        let mut steps = Vec::new();
        for Pending {
            mut item,
            only_bars,
        } in std::mem::take(&mut self.pending)
        {
            let is_format_1 = matches!(item.key, TombstoneKey::Session(_) | TombstoneKey::Project);
            // Format 1 dated these after its latest record, which may lie in the future.
            let is_misdated = is_format_1 && item.at > now;
            if let Some(ours) = store.tombstone(&item.key, item.project)?
                && (only_bars || !ours.local)
                && (ours.at >= item.at || is_misdated)
            {
                continue;
            }
            if is_format_1 {
                item.at = item.at.min(now);
                // What we had does not show what its author had, so we do not pass that on.
                for item in self.covered_by(store, &item)? {
                    steps.push(Step {
                        item,
                        local: true,
                        erases: true,
                    });
                }
            }
            steps.push(Step {
                item,
                local: only_bars,
                erases: !only_bars,
            });
        }
        Ok(steps)
    }

    /// A session's or project's tombstone of format 1 has only a time. It takes the sessions that
    /// came from other stores, but for what is pinned. Of a session that was captured here, it
    /// takes only the memories, and only if it names that session.
    fn covered_by(
        &mut self,
        store: &Store,
        tombstone: &inventory::Item,
    ) -> Result<Vec<inventory::Item>> {
        let mut whole = Inventory::up_to(store, tombstone.at);
        let sessions = match &tombstone.key {
            TombstoneKey::Session(session) => {
                whole.add_session(session)?;
                vec![session.clone()]
            }
            _ => {
                whole.add_project(tombstone.project)?;
                store.sessions_of(tombstone.project)?
            }
        };
        let mut covered = Vec::new();
        for session in sessions {
            let is_imported = is_imported(store, &session)?;
            let mut inventory = Inventory::up_to(store, tombstone.at);
            inventory.add_session(&session)?;
            let is_pinned = |id: Option<EntryId>| id.map_or(Ok(false), |id| store.is_pinned(id));
            for item in inventory.items {
                let is_dialogue = matches!(
                    item.key,
                    TombstoneKey::Turn(_) | TombstoneKey::Message(_) | TombstoneKey::Agent(..)
                );
                let is_named_memory = tombstone.key != TombstoneKey::Project && !is_dialogue;
                if (is_imported || is_named_memory) && !is_pinned(item.entry(store)?)? {
                    covered.push(item);
                }
            }
        }
        let taken = entries_of(store, &covered)?;
        self.report.spared += entries_of(store, &whole.items)?.difference(&taken).count() as u64;
        Ok(covered)
    }
}

/// Whether the session is known only from another store's export.
fn is_imported(store: &Store, session: &SessionId) -> Result<bool> {
    Ok(store.transcript_of(session)?.is_none()
        && store.stream_file(&StreamKey::of(session, None))?.is_some())
}

fn entries_of<'a>(
    store: &Store,
    items: impl IntoIterator<Item = &'a inventory::Item>,
) -> Result<HashSet<EntryId>> {
    let mut entries = HashSet::new();
    for item in items {
        entries.extend(item.entry(store)?);
    }
    Ok(entries)
}

fn loss(store: &Store, steps: &[Step]) -> Result<Loss> {
    let erasing = steps.iter().filter(|step| step.erases);
    let entries = entries_of(store, erasing.map(|step| &step.item))?;
    let mut pinned = 0;
    for id in &entries {
        pinned += usize::from(store.is_pinned(*id)?);
    }
    Ok(Loss {
        entries: entries.len(),
        pinned,
    })
}
