//! Decides what a team is sent, and writes the member's files.

use anyhow::Result;

use super::file::{self, MAX_BYTES, MemberFile, SharedMemory};
use super::{FileName, Member, elsewhere, record_of};
use crate::app::App;
use crate::domain::{Content, Entry, Hold, Kind, MemoryType, Origin, Producer, time};
use crate::share::sync::blobs::Blobs;
use crate::share::sync::repository::Draft;
use crate::store::{Stored, TombstoneKey, Unsent};
use crate::text::prose::Phrases;

/// A note without a type that has one of these is a preference all the same.
#[rustfmt::skip]
const PERSONAL: [&str; 14] = [
    "i prefer", "i like", "i dislike", "i hate", "i don't like", "i always want", "i never want",
    "my preference", "user prefers", "the user likes", "the user dislikes", "the user hates",
    "the user wants", "user's preference",
];

/// What becomes of the member's file for a memory.
enum Verdict {
    Share(Box<Entry>),
    Withdraw,
    Erase,
    Leave,
}

/// Whether a memory is one that this person or their agent wrote, about the project.
pub fn is_shared(app: &App, memory: &Stored) -> Result<bool> {
    let entry = app.store.existing_entry(memory.id)?;
    let content = &entry.content;
    let is_held = content.detail.hold >= Some(Hold::Rewound) && !entry.pinned;
    if is_withdrawn(&entry)
        || is_held
        || content.detail.global
        || content.text.len() as u64 > MAX_BYTES / 4
        || app.config.excludes_text(&content.text)
    {
        return Ok(false);
    }
    let sightings = app.store.sightings_of(memory.id)?;
    if content.kind == Kind::Commit {
        let mut is_outside = true;
        for sighting in &sightings {
            is_outside &= elsewhere::was_run_outside(&app.store, memory.project, &sighting.place)?;
        }
        let remotes = app.store.remotes_of(memory.project)?;
        if is_outside || elsewhere::is_anothers_pull_request(content, &remotes) {
            return Ok(false);
        }
    }
    let mut sayings = sightings.iter().map(|sighting| &sighting.content);
    // Whoever repeats a teammate is not the author.
    let is_repeated = sayings.clone().next().is_some_and(Content::is_a_teammates);
    Ok(!is_repeated && sayings.clone().any(is_written) && !sayings.any(is_from_memory_file))
}

/// Whether it is not for the team, whichever of the person's stores first shared it.
fn is_withdrawn(entry: &Entry) -> bool {
    let content = &entry.content;
    entry.links.replaced_by.is_some()
        || entry.votes < 0
        || !file::is_for_teams(content.kind, content.memory_type.as_ref())
        || is_untyped_preference(content)
}

fn is_untyped_preference(content: &Content) -> bool {
    let is_untyped = matches!(content.memory_type, None | Some(MemoryType::General));
    content.kind == Kind::Note && is_untyped && Phrases::of(&content.text).has(&PERSONAL)
}

/// What a rule picked is a piece of the dialogue.
fn is_written(content: &Content) -> bool {
    let writers = [Producer::Person, Producer::Assistant, Producer::Model];
    !content.is_a_teammates() && content.producer.is_some_and(|own| writers.contains(&own))
}

fn is_from_memory_file(content: &Content) -> bool {
    content.kind == Kind::Note && content.detail.origin == Origin::Auto
}

impl Member<'_> {
    /// Adds to the draft the member's files that differ from those at `head`.
    pub(in crate::share::sync) fn write(
        &self,
        unsent: &[Unsent],
        (blobs, head): (&mut Blobs, Option<&str>),
        draft: &mut Draft,
    ) -> Result<()> {
        for name in unsent.iter().filter_map(|it| FileName::of_key(&it.key)) {
            let path = self.own_path(&name);
            let old = blobs.at(head, &path, MAX_BYTES)?;
            let new = match self.verdict(&name)? {
                Verdict::Share(entry) => {
                    let since = match old.as_deref().map(MemberFile::parse) {
                        Some(Ok(MemberFile::Memory(shared))) => shared.since,
                        _ => usize::try_from(time::now())?,
                    };
                    MemberFile::Memory(self.shared(*entry, since)?.into())
                }
                Verdict::Withdraw if old.is_some() => MemberFile::Withdrawn { erased: false },
                Verdict::Erase if old.is_some() => MemberFile::Withdrawn { erased: true },
                _ => continue,
            };
            let new = Some(new.to_bytes()?);
            if new != old {
                draft.set(&path, new.as_deref())?;
            }
        }
        Ok(())
    }

    fn verdict(&self, name: &FileName) -> Result<Verdict> {
        let store = &self.app.store;
        let id = store.memory_with(self.id, name.kind, &name.hash)?;
        let Some(memory) = id.map_or(Ok(None), |id| store.stored(id))? else {
            // Pruning stays local.
            let key = TombstoneKey::Memory(name.kind, name.hash.clone());
            return Ok(match store.tombstone(&key, self.id)? {
                Some(tombstone) if tombstone.local => Verdict::Leave,
                _ => Verdict::Erase,
            });
        };
        let entry = store.existing_entry(memory.id)?;
        if is_shared(self.app, &memory)? {
            return Ok(Verdict::Share(entry.into()));
        }
        // A copy of this store, which writes the same folder, has shared it.
        let from_own_file = store.sightings_in_parts(&record_of(&self.own_path(name)))?;
        Ok(if from_own_file.is_empty() || is_withdrawn(&entry) {
            Verdict::Withdraw
        } else {
            Verdict::Leave
        })
    }

    fn shared(&self, entry: Entry, since: usize) -> Result<SharedMemory> {
        // Unlike the entry, this has nothing of what was merged into it.
        let own = self.app.store.stored(entry.id)?;
        let content = own.map_or(entry.content, |own| own.content);
        let clean = |texts: &[String]| -> Vec<String> {
            let kept = texts.iter().filter(|it| !self.app.config.excludes_text(it));
            kept.map(|text| self.homes.out_of_text(text)).collect()
        };
        Ok(SharedMemory {
            author: self.author.clone(),
            kind: content.kind,
            memory_type: content.memory_type,
            text: self.homes.out_of_text(&content.text),
            topics: clean(&content.topics),
            files: clean(&self.homes.out_of_files(&content.files)),
            commits: clean(&content.detail.commits),
            pull_requests: clean(&content.detail.pull_requests),
            hold: content.detail.hold.filter(|_| !entry.pinned),
            at: entry.place.at,
            since,
        })
    }
}
