//! Memories that are identified by their text, and their sightings.

use anyhow::Result;
use rusqlite::{Row, params};

use super::sql::{Json, json};
use super::{Store, Tx};
use crate::domain::{Content, Id, Kind, Place, extend_unique};
use crate::project::base_name;

#[derive(Clone, Debug, PartialEq)]
pub struct Sighting {
    pub memory: Id,
    pub place: Place,
    pub content: Content,
}

/// The record is taken from its column, which changes when a real record takes over payload text.
const SIGHTINGS: &str = "SELECT entry_id, record, place, content FROM sightings";

fn sighting_row(row: &Row) -> rusqlite::Result<Sighting> {
    Ok(Sighting {
        memory: row.get(0)?,
        place: Place {
            record: row.get(1)?,
            ..json(row, 2)?
        },
        content: json(row, 3)?,
    })
}

impl Store {
    pub fn memory_with(&self, project: Id, kind: Kind, hash: &str) -> Result<Option<Id>> {
        self.value(
            "SELECT id FROM entries WHERE project_id = ? AND kind = ? AND hash = ?",
            (project, kind, hash),
        )
    }

    /// Earliest first.
    pub fn sightings_of(&self, memory: Id, limit: i64) -> Result<Vec<Sighting>> {
        self.rows(
            &format!("{SIGHTINGS} WHERE entry_id = ? ORDER BY at, record LIMIT ?"),
            (memory, limit),
            sighting_row,
        )
    }

    pub fn sighting(&self, memory: Id, record: &str) -> Result<Option<Sighting>> {
        self.row(
            &format!("{SIGHTINGS} WHERE entry_id = ? AND record = ?"),
            (memory, record),
            sighting_row,
        )
    }

    pub fn sightings_at(&self, record: &str) -> Result<Vec<Sighting>> {
        self.rows(
            &format!("{SIGHTINGS} WHERE record = ?"),
            [record],
            sighting_row,
        )
    }

    pub fn sightings_in_turn(&self, turn: &str) -> Result<Vec<Sighting>> {
        self.rows(
            &format!("{SIGHTINGS} WHERE turn_id = (SELECT id FROM turns WHERE key = ?)"),
            [turn],
            sighting_row,
        )
    }

    pub fn sightings_in_session(&self, session: &str) -> Result<Vec<Sighting>> {
        self.rows(
            &format!("{SIGHTINGS} WHERE session_id = (SELECT id FROM sessions WHERE key = ?)"),
            [session],
            sighting_row,
        )
    }

    /// The newest memories that a file name or an error signature calls to mind.
    pub fn cued(&self, project: Id, cue: &str) -> Result<Vec<Id>> {
        self.column(
            "SELECT entry_id FROM cues WHERE project_id = ? AND cue = ? ORDER BY entry_id DESC LIMIT 30",
            (project, cue),
        )
    }
}

impl Tx<'_> {
    /// Records that this was said at this place. Returns the memory, and whether it is new.
    pub fn sight(
        &self,
        project: Id,
        hash: &str,
        content: &Content,
        place: &Place,
    ) -> Result<(Id, bool)> {
        let known = self.memory_with(project, content.kind, hash)?;
        let id = match known {
            Some(id) => id,
            None => self.show(
                None,
                project,
                content,
                Place {
                    record: hash.into(),
                    ..place.clone()
                },
            )?,
        };
        let sight = "
            INSERT INTO sightings (entry_id, record, session_id, turn_id, at, place, content)
            VALUES (?1, ?2, (SELECT id FROM sessions WHERE key = ?3), (SELECT id FROM turns WHERE key = ?4), ?5, ?6, ?7)
            ON CONFLICT DO UPDATE SET session_id = excluded.session_id, turn_id = excluded.turn_id, at = ?5, place = ?6, content = ?7
            WHERE place != ?6 OR content != ?7";
        let changed = self.run(
            sight,
            params![
                id,
                place.record,
                place.session,
                place.turn,
                place.at,
                Json(place),
                Json(content)
            ],
        )?;
        if known.is_some() && changed > 0 {
            self.settle(id)?;
        }
        Ok((id, known.is_none()))
    }

    /// Removes a sighting, and the memory with its last one. Returns whether the memory is gone.
    pub fn unsight(&self, sighting: &Sighting) -> Result<bool> {
        self.run(
            "DELETE FROM sightings WHERE entry_id = ? AND record = ?",
            (sighting.memory, &sighting.place.record),
        )?;
        self.settle(sighting.memory)
    }

    /// Hands the sightings of payload text over to the real record.
    pub fn move_sightings(&self, from: &str, to: &str) -> Result<()> {
        self.run(
            "UPDATE OR IGNORE sightings SET record = ? WHERE record = ?",
            [to, from],
        )?;
        self.sightings_at(from)?
            .iter()
            .try_for_each(|twin| self.unsight(twin).map(drop))
    }

    /// Makes the entry show its earliest sighting, so that the order of capture does not matter.
    fn settle(&self, id: Id) -> Result<bool> {
        let mut sightings = self.sightings_of(id, 20)?.into_iter();
        let (
            Some(Sighting {
                place, mut content, ..
            }),
            Some(shown),
        ) = (sightings.next(), self.stored(id)?)
        else {
            return self.delete_entry(id).map(|()| true);
        };
        for later in sightings {
            extend_unique(&mut content.topics, later.content.topics);
            extend_unique(&mut content.files, later.content.files);
            content.class = content.class.or(later.content.class);
        }
        let place = Place {
            record: shown.place.record.clone(),
            ..place
        };
        if (&content, &place) != (&shown.content, &shown.place) {
            self.show(Some(id), shown.project, &content, place)?;
        }
        Ok(false)
    }

    fn show(&self, id: Option<Id>, project: Id, content: &Content, place: Place) -> Result<Id> {
        if let Some(id) = id {
            self.run("DELETE FROM cues WHERE entry_id = ?", [id])?;
        }
        let id = self.save_entry(id, project, content, &place, 0)?;
        for cue in content
            .files
            .iter()
            .map(|file| base_name(file))
            .chain(content.detail.errors.iter().map(String::as_str))
        {
            self.run(
                "INSERT INTO cues VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                (project, cue, id),
            )?;
        }
        Ok(id)
    }
}
