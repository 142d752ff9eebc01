//! Takes in teammates' files, which are not trusted. A file adds or removes one sighting of its
//! own, and can do nothing else.

use anyhow::{Result, anyhow};

use super::file::{self, MAX_BYTES, MemberFile, SharedMemory};
use super::{FileName, Member, homes, record_of};
use crate::capture::note::NOTE_QUALITY;
use crate::domain::{Content, Detail, Kind, Origin, Place, Producer, RecordKey, time};
use crate::share::sync::blobs::Blobs;
use crate::share::sync::report::Report;
use crate::share::sync::repository::{Change, Object};
use crate::store::{self, PartKind, Tombstone, TombstoneKey, Tx};
use crate::{extract, text, transcript};

const FILES_PER_TRANSACTION: usize = 100;
/// The most topics, files, commits or pull requests of one memory.
const MAX_LISTED: usize = 50;
const MAX_LISTED_CHARS: usize = 300;
const MAX_TITLE_CHARS: usize = 100;

struct Fetched<'a> {
    path: &'a str,
    name: FileName,
    /// `None` if it is gone or unreadable. Neither takes anything back.
    file: Option<MemberFile>,
}

impl Member<'_> {
    pub(in crate::share::sync) fn take(
        &self,
        (blobs, changes): (&mut Blobs, &[Change]),
        report: &mut Report,
    ) -> Result<()> {
        if self.is_project_forgotten() {
            return Ok(());
        }
        let store = &self.app.store;
        let forgotten = report.forgotten;
        let mut any_erased = false;
        let mut must_scrub = false;
        for changes in changes.chunks(FILES_PER_TRANSACTION) {
            let mut batch = Vec::new();
            for change in changes {
                let Some(fetched) = self.read(blobs, change, report)? else {
                    continue;
                };
                if fetched.file == Some(MemberFile::Withdrawn { erased: true }) {
                    any_erased = true;
                    // One that was only replaced at first is gone, but the index has its words.
                    must_scrub |= matches!(change.before, Object::File(_));
                }
                batch.push(fetched);
            }
            store.write(|tx| {
                batch
                    .into_iter()
                    .try_for_each(|it| self.join(tx, it, report))
            })?;
            store::give_way();
        }
        if must_scrub || (any_erased && report.forgotten > forgotten) {
            store.scrub()?;
        }
        Ok(())
    }

    fn read<'c>(
        &self,
        blobs: &mut Blobs,
        change: &'c Change,
        report: &mut Report,
    ) -> Result<Option<Fetched<'c>>> {
        let path = change.path.as_str();
        let Some(inside) = path.strip_prefix(&self.folder) else {
            return Ok(None);
        };
        let name = inside.split_once('/');
        let name = name.and_then(|(_member, path)| FileName::of_path(path));
        let file = match (&change.after, &name) {
            (Object::Absent, _) => Ok(None),
            (Object::Link, _) => Err(anyhow!("it is a link")),
            (_, None) => Err(anyhow!("no memory has such a name")),
            (Object::File(id), _) => match blobs.with_id(id, MAX_BYTES)? {
                Some(bytes) => MemberFile::parse(&bytes).map(Some),
                None => Err(anyhow!("it is too large")),
            },
        };
        let file = file.unwrap_or_else(|why| {
            report.skip(path, why);
            None
        });
        report.files_received += u64::from(file.is_some());
        Ok(name.map(|name| Fetched { path, name, file }))
    }

    fn join(&self, tx: &Tx, fetched: Fetched, report: &mut Report) -> Result<()> {
        let Fetched { path, name, file } = fetched;
        let record = record_of(path);
        let is_stored = match file {
            Some(MemberFile::Withdrawn { .. }) => return self.withdraw(tx, &record, None, report),
            Some(MemberFile::Memory(memory)) => self.add(tx, &record, &name, *memory, report)?,
            None => false,
        };
        // Our own file is written again if it was lost, and withdrawn if we have forgotten it.
        if !is_stored && path == self.own_path(&name) {
            tx.mark_unsent(self.remote.id, PartKind::Memory, &name.key())?;
        }
        Ok(())
    }

    /// Returns whether the store has the memory now.
    fn add(
        &self,
        tx: &Tx,
        record: &RecordKey,
        name: &FileName,
        memory: SharedMemory,
        report: &mut Report,
    ) -> Result<bool> {
        let place = Place {
            record: record.part(memory.since),
            at: memory.at.clamp(0, time::now()),
            ..Place::default()
        };
        let content = match self.content(memory) {
            Some(content) if !self.is_barred(tx, name, &content, &place)? => content,
            _ => {
                report.tally.withheld += 1;
                return Ok(false);
            }
        };
        // The name finds our own memory even where its paths were taken out for the team.
        let is_ours = self.is_ours(tx, content.kind, &content.hash())?
            || self.is_ours(tx, name.kind, &name.hash)?;
        let is_new = !is_ours && tx.add_sighting(self.id, &content, &place)?.1;
        report.tally.count(content.kind, is_new);
        self.withdraw(tx, record, Some((&place, &content)), report)?;
        Ok(true)
    }

    fn is_ours(&self, tx: &Tx, kind: Kind, hash: &str) -> Result<bool> {
        let Some(id) = tx.memory_with(self.id, kind, hash)? else {
            return Ok(false);
        };
        Ok(tx
            .stored(id)?
            .is_some_and(|it| !it.content.is_a_teammates()))
    }

    fn is_barred(&self, tx: &Tx, name: &FileName, content: &Content, at: &Place) -> Result<bool> {
        let (kind, hash) = (content.kind, content.hash());
        for key in [
            TombstoneKey::Memory(name.kind, name.hash.clone()),
            TombstoneKey::Memory(kind, hash.clone()),
            TombstoneKey::Sighting(at.record.clone(), kind, hash),
        ] {
            if tx.tombstone(&key, self.id)?.is_some() {
                return Ok(true);
            }
        }
        tx.was_forgotten(self.id, None, at.at)
    }

    /// Removes what a file has given, but for what it says `now`. The tombstones tell this
    /// person's other machines, and cut no text out of anything.
    fn withdraw(
        &self,
        tx: &Tx,
        record: &RecordKey,
        now: Option<(&Place, &Content)>,
        report: &mut Report,
    ) -> Result<()> {
        let identity = |place: &Place, content: &Content| {
            TombstoneKey::Sighting(place.record.clone(), content.kind, content.hash())
        };
        let current = now.map(|(place, content)| identity(place, content));
        for sighting in tx.sightings_in_parts(record)? {
            let key = identity(&sighting.place, &sighting.content);
            if Some(&key) != current.as_ref() {
                tx.save_tombstone(&key, self.id, Tombstone::shared(time::now()))?;
                report.forgotten += u64::from(tx.remove_sighting(&sighting)?);
            }
        }
        Ok(())
    }

    /// Returns `None` for an empty or excluded text.
    fn content(&self, memory: SharedMemory) -> Option<Content> {
        let config = &self.app.config;
        let text = transcript::clean_message(&memory.text, config)?;
        let list = |items: Vec<String>| -> Vec<String> {
            let kept = items.iter().filter(|item| !config.excludes_text(item));
            let lines = kept.take(MAX_LISTED).map(|item| text::safe_line(item));
            lines.map(|it| text::clip(&it, MAX_LISTED_CHARS)).collect()
        };
        let mut files = list(memory.files);
        files.retain(|file| homes::is_inside(file));
        let title = match text.lines().next() {
            Some(subject) if memory.kind == Kind::Commit => text::clip(subject, MAX_TITLE_CHARS),
            _ => extract::title(&text),
        };
        Some(Content {
            kind: memory.kind,
            memory_type: memory.memory_type,
            // Whoever wrote it, it has no more say here than another tool's note.
            producer: Some(Producer::Import),
            title: Some(title),
            text,
            topics: list(memory.topics),
            files,
            confidence: None,
            quality: Some(NOTE_QUALITY),
            detail: Detail {
                origin: Origin::Import,
                author: Some(file::author_name(&memory.author)),
                commits: list(memory.commits),
                pull_requests: list(memory.pull_requests),
                hold: memory.hold,
                ..Detail::default()
            },
        })
    }
}
