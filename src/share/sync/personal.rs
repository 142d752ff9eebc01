//! A person's own repository. Each machine has a folder of small exports, one for each part of its
//! store that it has changed itself.

use anyhow::Result;

use super::blobs::Blobs;
use super::report::Report;
use super::repository::{Change, Draft, Object};
use crate::app::App;
use crate::domain::{RemoteId, SessionRowId};
use crate::share::export::Parts;
use crate::share::import::{self, Intake, Loss};
use crate::store::{self, PartKind, Unsent};
use crate::text::{count, hash};

const MACHINES: &str = "machines";
const PROJECTS: &str = "projects.jsonl";
const TOMBSTONES: &str = "tombstones";
const SESSIONS: &str = "sessions";
const NOTES: &str = "notes";
const CURATION: &str = "curation";
/// Each refers only to those before it.
const ORDER: [&str; 5] = [PROJECTS, TOMBSTONES, SESSIONS, NOTES, CURATION];
const MAX_FILE_BYTES: u64 = 1 << 30;

pub fn folder(machine: &str) -> String {
    format!("{MACHINES}/{machine}/")
}

/// What a machine's file holds, as one of `ORDER`.
fn group_of(path: &str) -> Option<&str> {
    let inside = path.strip_prefix(MACHINES)?.strip_prefix('/')?;
    inside.split('/').nth(1)
}

pub fn take(
    app: &App,
    remote: RemoteId,
    (blobs, changes): (&mut Blobs, &[Change]),
    permit: &dyn Fn(Loss) -> Result<()>,
    report: &mut Report,
) -> Result<()> {
    let mut imported = import::Report::default();
    let mut intake = Intake::new(app, remote, permit, &mut imported);
    let mut revised = Vec::new();
    for group in ORDER {
        for change in changes {
            if group_of(&change.path) != Some(group) {
                continue;
            }
            take_file(&mut intake, blobs, change, report)?;
            if let (SESSIONS, Object::File(before), Object::File(after)) =
                (group, &change.before, &change.after)
            {
                revised.push((before, after));
            }
        }
        intake.erase()?;
    }
    for (before, after) in revised {
        if let Some(before) = blobs.with_id(before, MAX_FILE_BYTES)?
            && let Some(after) = blobs.with_id(after, MAX_FILE_BYTES)?
        {
            intake.revise(&before, &after)?;
        }
    }
    intake.finish()?;

    let skipped = imported.tally.skipped;
    let unread = skipped.malformed + skipped.too_long;
    if unread > 0 {
        report.skip(MACHINES, count(unread, "malformed line"));
    }
    report.tally += imported.tally;
    report.forgotten += imported.forgotten;
    Ok(())
}

/// A bad file is reported, and holds up none of the others.
fn take_file(
    intake: &mut Intake,
    blobs: &mut Blobs,
    change: &Change,
    report: &mut Report,
) -> Result<()> {
    let content = match &change.after {
        // Only a tombstone erases.
        Object::Absent => return Ok(()),
        Object::Link => Err("it is a link"),
        Object::File(id) => blobs.with_id(id, MAX_FILE_BYTES)?.ok_or("it is too large"),
    };
    report.files_received += 1;
    match content.map(|content| intake.take(&content)) {
        Ok(Ok(())) => {}
        Ok(Err(error)) if store::is_store_fault(&error) || store::is_locked(&error) => {
            return Err(error);
        }
        Ok(Err(error)) => report.skip(&change.path, error),
        Err(why) => report.skip(&change.path, why),
    }
    Ok(())
}

/// Adds to the draft the machine's files that differ from those at `head`.
pub fn write(
    app: &App,
    machine: &str,
    unsent: &[Unsent],
    (blobs, head): (&mut Blobs, Option<&str>),
    draft: &mut Draft,
) -> Result<()> {
    let parts = Parts::new(app)?;
    let folder = folder(machine);
    let mut update = |name: &str, is_echo: bool, text: &dyn Fn() -> Result<Option<Vec<u8>>>| {
        let path = format!("{folder}{name}");
        let old = blobs.at(head, &path, MAX_FILE_BYTES)?;
        if is_echo && old.is_none() {
            return Ok(());
        }
        let new = text()?;
        if new == old {
            return Ok(());
        }
        draft.set(&path, new.as_deref())
    };
    update(PROJECTS, false, &|| parts.projects())?;
    for Unsent { kind, key, is_echo } in unsent {
        let Ok(number) = key.parse() else { continue };
        let numbered = |group| format!("{group}/{number}.jsonl");
        match kind {
            PartKind::Session => {
                if let Some(session) = app.store.session_in_row(SessionRowId(number))? {
                    // An id may be any text. The subfolders keep git's lists of files short.
                    let name = hash::key(&[session.as_str()]);
                    let name = format!("{SESSIONS}/{}/{name}.jsonl", &name[..2]);
                    update(&name, *is_echo, &|| parts.session(&session))?;
                }
            }
            PartKind::Notes => update(&numbered(NOTES), *is_echo, &|| parts.notes(number))?,
            PartKind::Curation => {
                update(&numbered(CURATION), *is_echo, &|| parts.curation(number))?;
            }
            PartKind::Tombstones => {
                update(&numbered(TOMBSTONES), *is_echo, &|| {
                    parts.tombstones(number)
                })?;
            }
            PartKind::Memory => {}
        }
    }
    Ok(())
}
