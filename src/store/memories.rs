//! Memories that are identified by their text, and their sightings.

use anyhow::Result;
use rusqlite::{Row, params};

use super::sql::{self, Json, json};
use super::{Store, Tx};
use crate::domain::{
    Content, EntryId, Kind, Place, ProjectId, RecordKey, SessionId, TurnKey, extend_unique, run,
};
use crate::project::base_name;

/// An entry takes its topics and files from this many of its earliest sightings.
const SHOWN_SIGHTINGS: usize = 20;

/// One place where a memory was said, with the words used there.
#[derive(Clone, Debug, PartialEq)]
pub struct Sighting {
    pub memory: EntryId,
    pub place: Place,
    pub content: Content,
}

const SIGHTINGS: &str = "
    SELECT entry_id, record, place, content, at, (SELECT key FROM sessions WHERE id = session_id),
           (SELECT key FROM turns WHERE id = turn_id)
    FROM sightings";

fn sighting_row(row: &Row) -> rusqlite::Result<Sighting> {
    let mut place: Place = json(row, 2)?;
    let content: Content = json(row, 3)?;
    // The column changes when a record takes over provisional text.
    place.record = row.get(1)?;
    if content.kind == Kind::Command {
        (place.at, place.session, place.turn) = (row.get(4)?, row.get(5)?, row.get(6)?);
    }
    Ok(Sighting {
        memory: row.get(0)?,
        place,
        content,
    })
}

/// Commands are run so often that their places leave out what the row's columns hold.
fn place_json(place: &Place, kind: Kind) -> Result<String> {
    if kind != Kind::Command {
        return Ok(serde_json::to_string(place)?);
    }
    let mut json = serde_json::to_value(place)?;
    if let Some(fields) = json.as_object_mut() {
        fields.retain(|name, _| !["record", "at", "session", "turn"].contains(&name.as_str()));
    }
    Ok(json.to_string())
}

impl Store {
    pub fn memory_with(
        &self,
        project: ProjectId,
        kind: Kind,
        hash: &str,
    ) -> Result<Option<EntryId>> {
        let by_hash = "SELECT id FROM entries WHERE project_id = ? AND kind = ? AND hash = ?";
        self.value(by_hash, (project, kind, hash))
    }

    /// Earliest first.
    pub fn sightings_of(&self, memory: EntryId) -> Result<Vec<Sighting>> {
        self.first_sightings(memory, usize::MAX)
    }

    pub fn first_sightings(&self, memory: EntryId, limit: usize) -> Result<Vec<Sighting>> {
        let first = format!("{SIGHTINGS} WHERE entry_id = ? ORDER BY at, record, producer LIMIT ?");
        self.rows(&first, (memory, sql::limit(limit)), sighting_row)
    }

    /// Latest first.
    pub fn last_sightings(&self, memory: EntryId, limit: usize) -> Result<Vec<Sighting>> {
        let last = format!("{SIGHTINGS} WHERE entry_id = ? ORDER BY at DESC, record DESC");
        let mut statement = self.connection.prepare_cached(&last)?;
        let sightings = statement.query_map([memory], sighting_row)?.take(limit);
        Ok(sightings.collect::<rusqlite::Result<_>>()?)
    }

    pub fn sightings_at(&self, record: &RecordKey) -> Result<Vec<Sighting>> {
        let at_record = format!("{SIGHTINGS} WHERE record = ?");
        self.rows(&at_record, [record], sighting_row)
    }

    /// Those at the [parts](RecordKey::part) of a record.
    pub fn sightings_in_parts(&self, record: &RecordKey) -> Result<Vec<Sighting>> {
        let longer = format!("{SIGHTINGS} WHERE record > ?1 AND record < ?1 || char(1114111)");
        let mut sightings = self.rows(&longer, [record], sighting_row)?;
        sightings.retain(|sighting| sighting.place.record.is_part_of(record));
        Ok(sightings)
    }

    pub fn sessionless_sightings(&self, memory: EntryId) -> Result<Vec<Sighting>> {
        let outside = format!("{SIGHTINGS} WHERE entry_id = ? AND +session_id IS NULL");
        self.rows(&outside, [memory], sighting_row)
    }

    pub fn sightings_in_turn(&self, turn: &TurnKey) -> Result<Vec<Sighting>> {
        let in_turn = format!("{SIGHTINGS} WHERE turn_id = (SELECT id FROM turns WHERE key = ?)");
        self.rows(&in_turn, [turn], sighting_row)
    }

    pub fn sightings_in_session(&self, session: &SessionId) -> Result<Vec<Sighting>> {
        let in_session =
            format!("{SIGHTINGS} WHERE session_id = (SELECT id FROM sessions WHERE key = ?)");
        self.rows(&in_session, [session], sighting_row)
    }

    /// The newest memories that a file name or an error signature calls to mind.
    pub fn cued(&self, project: ProjectId, cue: &str, limit: usize) -> Result<Vec<EntryId>> {
        let cued = "SELECT entry_id FROM cues WHERE project_id = ? AND cue = ?
                    ORDER BY entry_id DESC LIMIT ?";
        self.column(cued, (project, cue, sql::limit(limit)))
    }
}

impl Tx<'_> {
    /// Records that this was said at this place. Returns the memory, and whether it is new.
    pub fn add_sighting(
        &self,
        project: ProjectId,
        content: &Content,
        place: &Place,
    ) -> Result<(EntryId, bool)> {
        let hash = content.hash();
        let known = self.memory_with(project, content.kind, &hash)?;
        let id = match known {
            Some(id) => id,
            None => {
                let place = Place {
                    record: RecordKey::Content(hash),
                    ..place.clone()
                };
                self.save_memory(None, project, content, &place)?
            }
        };
        let add = "
            INSERT INTO sightings (entry_id, record, producer, session_id, turn_id, at, place,
                                   content)
            VALUES (?1, ?2, ?3, (SELECT id FROM sessions WHERE key = ?4),
                    (SELECT id FROM turns WHERE key = ?5), ?6, ?7, ?8)
            ON CONFLICT DO UPDATE SET session_id = excluded.session_id, turn_id = excluded.turn_id,
                at = ?6, place = ?7, content = ?8
            WHERE (session_id, turn_id, at, place, content)
                IS NOT (excluded.session_id, excluded.turn_id, ?6, ?7, ?8)";
        let values = params![
            id,
            place.record,
            content.producer,
            place.session,
            place.turn,
            place.at,
            place_json(place, content.kind)?,
            Json(content)
        ];
        if self.changes(add, values)? && known.is_some() {
            self.refresh_memory(id)?;
        }
        Ok((id, known.is_none()))
    }

    /// Removes a sighting, and the memory with its last one. Returns whether the memory is gone.
    pub fn remove_sighting(&self, sighting: &Sighting) -> Result<bool> {
        let remove = "DELETE FROM sightings WHERE entry_id = ? AND record = ? AND producer = ?";
        let record = &sighting.place.record;
        self.run(remove, (sighting.memory, record, sighting.content.producer))?;
        self.refresh_memory(sighting.memory)
    }

    /// Hands the sightings of provisional text over to its record.
    pub fn move_sightings(&self, from: &RecordKey, to: &RecordKey) -> Result<()> {
        let hand_over = "UPDATE OR IGNORE sightings SET record = ? WHERE record = ?";
        self.run(hand_over, [to, from])?;
        for twin in self.sightings_at(from)? {
            self.remove_sighting(&twin)?;
        }
        Ok(())
    }

    /// Makes the entry show its earliest sighting and its most trusted producer and mildest hold,
    /// so that the order of capture does not matter. A command shows its last run.
    /// Returns whether it is gone, for want of any.
    pub(super) fn refresh_memory(&self, id: EntryId) -> Result<bool> {
        let shown = self.stored(id)?;
        let mut sightings = match &shown {
            Some(shown) if shown.content.kind == Kind::Command => self.last_sightings(id, 1)?,
            _ => self.first_sightings(id, SHOWN_SIGHTINGS)?,
        };
        // A teammate who says the same changes nothing of this person's own memory.
        if sightings.iter().any(|it| !it.content.is_a_teammates()) {
            sightings.retain(|it| !it.content.is_a_teammates());
        }
        let mut sightings = sightings.into_iter();
        let (Some(earliest), Some(shown)) = (sightings.next(), shown) else {
            self.delete_entry(id)?;
            return Ok(true);
        };
        let mut content = earliest.content;
        for later in sightings {
            extend_unique(&mut content.topics, later.content.topics);
            extend_unique(&mut content.files, later.content.files);
            content.memory_type = content.memory_type.or(later.content.memory_type);
            extend_unique(&mut content.detail.commits, later.content.detail.commits);
            extend_unique(
                &mut content.detail.pull_requests,
                later.content.detail.pull_requests,
            );
            content.detail.hold = content.detail.hold.min(later.content.detail.hold);
            content.detail.global |= later.content.detail.global;
            content.producer = content.producer.min(later.content.producer);
        }
        if content.kind.is_statement()
            && let Some(edit) = self.last_edit(id)?
        {
            content.producer = edit.producer;
            content.memory_type = edit.memory_type;
            content.title = edit.title;
            content.text = edit.text;
            content.detail.hold = None;
        }
        let place = Place {
            record: shown.place.record.clone(),
            ..earliest.place
        };
        if content != shown.content || place != shown.place {
            self.run("DELETE FROM cues WHERE entry_id = ?", [id])?;
            self.save_memory(Some(id), shown.project, &content, &place)?;
        }
        Ok(false)
    }

    /// What the person last made of the memory.
    fn last_edit(&self, id: EntryId) -> Result<Option<Content>> {
        let last = "SELECT content FROM sightings
                    WHERE entry_id = ? AND producer = 'person' AND content ->> '$.detail.edited'
                    ORDER BY at DESC, record DESC LIMIT 1";
        self.row(last, [id], |row| json(row, 0))
    }

    pub(super) fn save_memory(
        &self,
        id: Option<EntryId>,
        project: ProjectId,
        content: &Content,
        place: &Place,
    ) -> Result<EntryId> {
        let id = self.save_entry(id, project, content, place, 0)?;
        let add = "INSERT INTO cues VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
        if let Some(cue) = content.error_lines().next().and_then(run::cue) {
            self.run(add, (project, cue, id))?;
        }
        if !content.kind.is_statement() {
            return Ok(id);
        }
        let file_names = content.files.iter().map(|file| base_name(file));
        for cue in file_names.chain(content.detail.errors.iter().map(String::as_str)) {
            self.run(add, (project, cue, id))?;
        }
        Ok(id)
    }
}
