//! Joins messages and memories, wherever they come from. Their text is redacted by now.

use anyhow::Result;

use super::Driver;
use super::lineage::lacks_scope;
use crate::capture::Derivation;
use crate::capture::placing::{self, Admission, Placed};
use crate::capture::provisional::{self, Occurrence};
use crate::domain::time::Millis;
use crate::domain::{
    Content, Digest, FORGOTTEN, Kind, Message, Origin, Place, Producer, ProjectId, RecordKey,
    SessionId,
};
use crate::share::format_1;
use crate::share::record::EntryRecord;
use crate::store::{Mark, Sighting, Tombstone, TombstoneKey, Tx};
use crate::text::hash;

/// A sighting is compared with this many of a memory's earliest, so that an import is not
/// quadratic.
const COMPARED_SIGHTINGS: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Joined {
    New,
    Known,
    Withheld,
}

impl Joined {
    fn kept(is_new: bool) -> Self {
        if is_new { Self::New } else { Self::Known }
    }
}

impl Driver<'_> {
    pub(super) fn join_entry(
        &mut self,
        tx: &Tx,
        project: ProjectId,
        entry: EntryRecord,
    ) -> Result<Joined> {
        let kind = entry.content.kind;
        let joined = if kind.is_hashed() {
            self.join_memory(tx, project, entry)?
        } else {
            self.join_keyed(tx, project, entry)?
        };
        match joined {
            Joined::New => self.report.tally.count(kind, true),
            Joined::Known => self.count_known(),
            Joined::Withheld => self.count_withheld(),
        }
        Ok(joined)
    }

    fn join_memory(&mut self, tx: &Tx, project: ProjectId, entry: EntryRecord) -> Result<Joined> {
        let shown = entry.content;
        let hash = shown.hash();
        let own_tombstone =
            tx.tombstone(&TombstoneKey::Memory(shown.kind, hash.clone()), project)?;
        let mut is_kept = false;
        let mut is_new = false;
        for sighting in entry.sightings {
            let place = sighting.place;
            let mut content = match sighting.content {
                // The store files a sighting under its own kind and text.
                Some(own) if own.kind == shown.kind && own.hash() == hash => own,
                Some(own) => Content {
                    producer: own.producer,
                    ..shown.clone()
                },
                None => shown.clone(),
            };
            content.producer.get_or_insert(Producer::Import);
            let tombstone = match own_tombstone {
                Some(tombstone) if !outlives(&content, &place, tombstone) => Some(tombstone),
                _ => tx.call_tombstone(content.kind, &place.record)?,
            };
            if let Some(tombstone) = tombstone {
                if !tombstone.local {
                    self.forgotten.push((project, content, place, tombstone.at));
                }
            } else if !is_sighting_forgotten(tx, project, &place, shown.kind, &hash)?
                && !tx.is_outdated_run(&content, &place)?
            {
                is_kept = true;
                is_new |= join_sighting(tx, project, &hash, &content, &place)?;
            }
        }
        Ok(if is_kept {
            Joined::kept(is_new)
        } else {
            Joined::Withheld
        })
    }

    /// A message or summary.
    fn join_keyed(&self, tx: &Tx, project: ProjectId, entry: EntryRecord) -> Result<Joined> {
        let EntryRecord {
            content,
            changed_at,
            held_by,
            distilled,
            ..
        } = entry;
        let place = entry.place.unwrap_or_default();
        let is_message = content.kind == Kind::Message;
        let mut is_new = tx.keyed(&place.record)?.is_none();
        let is_unwanted = is_message && !self.app.config.capture.messages;
        if is_new && (is_unwanted || is_barred(tx, project, &place, changed_at)?) {
            return Ok(Joined::Withheld);
        }

        if is_message {
            let own = held_by
                .iter()
                .find(|(session, _)| Some(session) == place.session.as_ref());
            if let Some((session, digest)) = own {
                if is_new && is_taken_over(tx, &place, session, *digest)? {
                    return Ok(Joined::Known);
                }
                let message = Message {
                    place: place.clone(),
                    text: content.text.clone(),
                    provenance: content.detail.provenance.clone(),
                };
                is_new = self.place_message(tx, project, &message, *digest)? == Placed::New;
            }
            mark_holders(tx, &place.record, &held_by)?;
        }

        match tx.keyed(&place.record)? {
            None => {
                tx.save_entry(None, project, &content, &place, changed_at)?;
            }
            Some(ours) if supersedes((&content, changed_at), (&ours.content, ours.changed_at))? => {
                // Which copy of a message owns it has been settled already.
                let place = if is_message { &ours.place } else { &place };
                tx.save_entry(Some(ours.id), project, &content, place, changed_at)?;
            }
            Some(_) => {}
        }
        if distilled && let Some(message) = tx.keyed(&place.record)? {
            tx.mark_distilled(message.id)?;
        }
        Ok(Joined::kept(is_new))
    }

    /// A file brings its own summaries, so the turns that this touches are not derived.
    pub(super) fn place_message(
        &self,
        tx: &Tx,
        project: ProjectId,
        message: &Message,
        digest: Digest,
    ) -> Result<Placed> {
        let mut derivation = Derivation::new(tx, &self.app.config);
        placing::place(&mut derivation, project, message, digest, Admission::Store)
    }
}

/// Asking for something to be remembered outranks having forgotten it before.
fn outlives(content: &Content, place: &Place, tombstone: Tombstone) -> bool {
    content.detail.origin == Origin::Manual && place.at > tombstone.at
}

/// Whether it was forgotten with the message, session or project in which it was said.
fn is_sighting_forgotten(
    tx: &Tx,
    project: ProjectId,
    place: &Place,
    kind: Kind,
    hash: &str,
) -> Result<bool> {
    let record = &place.record;
    let own = TombstoneKey::Sighting(record.clone(), kind, hash.into());
    let of_message = tx.tombstone(&TombstoneKey::Keyed(record.clone()), project)?;
    Ok(of_message.is_some_and(|tombstone| !tombstone.local)
        || tx.tombstone(&own, project)?.is_some()
        || tx.has_tombstone(&TombstoneKey::Message(record.clone()))?
        || tx.was_forgotten(project, place.session.as_ref(), place.at)?)
}

/// Returns whether the memory is new.
fn join_sighting(
    tx: &Tx,
    project: ProjectId,
    hash: &str,
    content: &Content,
    place: &Place,
) -> Result<bool> {
    let mut ours = match tx.memory_with(project, content.kind, hash)? {
        Some(id) => tx.first_sightings(id, COMPARED_SIGHTINGS)?,
        None => Vec::new(),
    };
    ours.retain(|ours| ours.content.producer == content.producer);
    let mut is_new = false;
    if !ours.iter().any(|ours| is_as_good(ours, content, place)) {
        is_new = tx.add_sighting(project, content, place)?.1;
    }
    for ours in &ours {
        if is_early_form(&ours.place, place) {
            tx.remove_sighting(ours)?;
        }
    }
    Ok(is_new)
}

/// Whether our sighting leaves nothing for theirs to add.
fn is_as_good(ours: &Sighting, content: &Content, place: &Place) -> bool {
    if ours.place.record != place.record {
        return is_early_form(place, &ours.place);
    }
    // One that has been through format 1 has no spans.
    let adds_spans = ours.content.detail.spans.is_empty() && !content.detail.spans.is_empty();
    ours.place.outranks(place) || !(place.outranks(&ours.place) || adds_spans)
}

/// Whether a sighting at `early` only stood in for one at `settled`. An old export may still have
/// the provisional text that a record has since taken over, or a call's key without its scope.
fn is_early_form(early: &Place, settled: &Place) -> bool {
    let is_taken_over = early.is_provisional() && !settled.is_provisional();
    early.session == settled.session
        && (is_taken_over || lacks_scope(&early.record, &settled.record))
}

/// Whether a message or summary that we lack must stay out.
fn is_barred(tx: &Tx, project: ProjectId, place: &Place, changed_at: Millis) -> Result<bool> {
    let key = &place.record;
    let outdated = tx.tombstone(&TombstoneKey::Outdated(key.clone()), project)?;
    Ok(*key == RecordKey::default()
        || outdated.is_some_and(|tombstone| changed_at < tombstone.at)
        || tx.turn_of(place)?.is_some_and(|turn| turn.sealed)
        || tx.has_tombstone(&TombstoneKey::Keyed(key.clone()))?
        || tx.has_tombstone(&TombstoneKey::Message(key.clone()))?
        || tx.was_forgotten(project, place.session.as_ref(), place.at)?)
}

/// Whether this is provisional text whose record we have.
fn is_taken_over(tx: &Tx, place: &Place, session: &SessionId, digest: Digest) -> Result<bool> {
    Ok(place.is_provisional()
        && matches!(
            provisional::key_for(tx, session, digest, 0)?,
            Occurrence::Recorded(_)
        ))
}

pub fn mark_holders(tx: &Tx, record: &RecordKey, held_by: &[(SessionId, Digest)]) -> Result<()> {
    let mark = Mark {
        record: record.clone(),
        withheld_by: None,
    };
    for (session, digest) in held_by {
        if tx.session_project(session)?.is_some() {
            tx.add_mark(session, *digest, &mark)?;
        }
    }
    Ok(())
}

/// A message or summary, with the time of its last change.
type Revision<'a> = (&'a Content, Millis);

fn supersedes(theirs: Revision, ours: Revision) -> Result<bool> {
    Ok(theirs != ours && Precedence::of(theirs)? > Precedence::of(ours)?)
}

/// Orders the revisions of a message or summary alike in every store. The first field that
/// differs decides.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Precedence {
    changed_at: Millis,
    is_by_model: bool,
    cuts: usize,
    /// Of only what format 1 holds, so that a store of the first release chooses as we do.
    format_1_hash: String,
    /// Format 1 would lose some of it, so a copy that went through that must not replace it.
    exceeds_format_1: bool,
    hash: String,
}

impl Precedence {
    fn of((content, changed_at): Revision) -> Result<Self> {
        let old = format_1::write::content(content.clone());
        Ok(Self {
            changed_at,
            is_by_model: content.detail.model.is_some(),
            cuts: content.text.matches(FORGOTTEN).count(),
            format_1_hash: hash::key(&[&serde_json::to_string(&old)?]),
            exceeds_format_1: format_1::read::content(old)? != *content,
            hash: hash::key(&[&serde_json::to_string(content)?]),
        })
    }
}
