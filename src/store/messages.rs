//! Messages and the processed marks.

use anyhow::Result;

use super::entries::{STORED, stored_row};
use super::{Store, Stored, Tx};
use crate::domain::{Content, Id, Kind, Message, Place, named_enum, time::Millis};

named_enum! {
    /// Why text from a payload was not stored. The same then goes for the turn that it turns up in.
    Barred { Off = "off", Manual = "manual" }
}

impl From<Stored> for Message {
    fn from(stored: Stored) -> Self {
        Self {
            place: stored.place,
            text: stored.content.text,
        }
    }
}

impl Store {
    pub fn messages_of(&self, turn: &str) -> Result<Vec<Stored>> {
        let of_turn = format!(
            "{STORED} WHERE e.turn_id = (SELECT id FROM turns WHERE key = ?) AND e.kind = 'message' ORDER BY e.position, e.key"
        );
        self.rows(&of_turn, [turn], stored_row)
    }

    /// The records in which the session has said this.
    pub fn marks(&self, session: &str, saying: i64) -> Result<Vec<(String, Option<Barred>)>> {
        let marks = "SELECT record, barred FROM marks WHERE session_id = (SELECT id FROM sessions WHERE key = ?) AND saying = ?";
        self.rows(marks, (session, saying), |row| row.try_into())
    }

    /// The marks that decide what becomes of `record`: its own, and those of payload text.
    /// A reply such as "Done." may have thousands of others.
    pub fn marks_for(
        &self,
        session: &str,
        saying: i64,
        record: &str,
    ) -> Result<Vec<(String, Option<Barred>)>> {
        let marks = "
            SELECT record, barred FROM sessions s JOIN marks m ON m.session_id = s.id WHERE s.key = ?1 AND saying = ?2 AND record = ?3
            UNION ALL
            SELECT record, barred FROM sessions s JOIN marks m ON m.session_id = s.id WHERE s.key = ?1 AND saying = ?2 AND record > '~'";
        self.rows(marks, (session, saying, record), |row| row.try_into())
    }

    pub fn last_position(&self, session: &str, agent: Option<&str>) -> Result<i64> {
        let last = "SELECT max(position) FROM entries
                    WHERE kind = 'message' AND session_id = (SELECT id FROM sessions WHERE key = ?) AND agent IS ?";
        self.number(last, (session, agent))
    }

    /// Up to `count` messages on each side of a place, and any at the place itself, in order.
    pub fn messages_around(&self, place: &Place, count: usize) -> Result<Vec<Id>> {
        let side = |comparison: &str, order: &str, limit: usize| -> Result<Vec<Id>> {
            let near = format!(
                "SELECT id FROM entries WHERE kind = 'message' AND session_id = (SELECT id FROM sessions WHERE key = ?)
                 AND agent IS ? AND position {comparison} ? ORDER BY position {order} LIMIT ?"
            );
            self.column(
                &near,
                (
                    &place.session,
                    &place.agent,
                    place.position,
                    i64::try_from(limit).unwrap_or(-1),
                ),
            )
        };
        let mut before = side("<", "DESC", count)?;
        before.reverse();
        Ok([before, side("=", "ASC", 1)?, side(">", "ASC", count)?].concat())
    }
}

impl Tx<'_> {
    pub fn save_message(
        &self,
        id: Option<Id>,
        project: Id,
        message: &Message,
        changed_at: Millis,
    ) -> Result<Id> {
        let content = Content {
            kind: Kind::Message,
            text: message.text.clone(),
            ..Content::default()
        };
        self.save_entry(id, project, &content, &message.place, changed_at)
    }

    pub fn mark(
        &self,
        session: &str,
        saying: i64,
        record: &str,
        barred: Option<Barred>,
    ) -> Result<()> {
        let mark = "INSERT INTO marks VALUES ((SELECT id FROM sessions WHERE key = ?), ?, ?, ?) ON CONFLICT DO NOTHING";
        self.run(mark, (session, saying, record, barred)).map(drop)
    }

    pub fn unmark(&self, session: &str, saying: i64, record: &str) -> Result<()> {
        let unmark = "DELETE FROM marks WHERE session_id = (SELECT id FROM sessions WHERE key = ?) AND saying = ? AND record = ?";
        self.run(unmark, (session, saying, record)).map(drop)
    }
}
