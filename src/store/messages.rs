//! Messages and the processed marks.

use anyhow::Result;
use rusqlite::Row;

use super::entries::{STORED, Stored, stored_row};
use super::sql::{self, stored_by_name};
use super::{Store, Tx};
use crate::domain::time::Millis;
use crate::domain::{
    AgentId, Content, Detail, Digest, EntryId, Kind, Message, Place, ProjectId, RecordKey,
    SessionId, TurnKey, named_enum,
};

named_enum! {
    /// The mode that kept a payload's text from being stored. The same then goes for the turn
    /// that the text turns up in.
    WithheldBy { Off = "off", Manual = "manual" }
}
stored_by_name!(WithheldBy);

/// Says that a session's message has been processed.
#[derive(Clone, Debug)]
pub struct Mark {
    pub record: RecordKey,
    pub withheld_by: Option<WithheldBy>,
}

const MARKS: &str = "
    SELECT record, withheld_by FROM marks
    WHERE session_id = (SELECT id FROM sessions WHERE key = ?1) AND digest = ?2";

fn mark_row(row: &Row) -> rusqlite::Result<Mark> {
    Ok(Mark {
        record: row.get(0)?,
        withheld_by: row.get(1)?,
    })
}

impl From<Stored> for Message {
    fn from(stored: Stored) -> Self {
        Self {
            place: stored.place,
            text: stored.content.text,
            provenance: stored.content.detail.provenance,
        }
    }
}

impl Store {
    pub fn messages_of(&self, turn: &TurnKey) -> Result<Vec<Stored>> {
        let of_turn = format!(
            "{STORED} WHERE e.turn_id = (SELECT id FROM turns WHERE key = ?) AND e.kind = 'message'
             ORDER BY e.position, e.key"
        );
        self.rows(&of_turn, [turn], stored_row)
    }

    pub fn dialogue_of(&self, turn: &TurnKey) -> Result<Vec<Message>> {
        Ok(self
            .messages_of(turn)?
            .into_iter()
            .map(Into::into)
            .collect())
    }

    /// The messages of a session's main conversation, in order. A fork's begin with those that it
    /// copied, which another session owns.
    pub fn main_messages(&self, session: &SessionId) -> Result<Vec<EntryId>> {
        let main = "
            WITH own AS (SELECT id FROM sessions WHERE key = ?)
            SELECT id FROM entries WHERE +agent IS NULL AND id IN (
                SELECT id FROM entries WHERE kind = 'message' AND session_id IN own
                UNION ALL
                SELECT m.id FROM marks k JOIN entries m ON m.key = k.record
                WHERE k.session_id IN own)
            ORDER BY session_id IN own, iif(session_id IN own, 0, opened_at), position,
                     created_at, id";
        self.column(main, [session])
    }

    /// The turn's last message, or else its summary.
    pub fn last_entry_of(&self, turn: &TurnKey) -> Result<Option<EntryId>> {
        let last = "SELECT id FROM entries WHERE turn_id = (SELECT id FROM turns WHERE key = ?)
                    AND +key IS NOT NULL ORDER BY kind = 'message' DESC, position DESC LIMIT 1";
        self.value(last, [turn])
    }

    pub fn mark_of(
        &self,
        session: &SessionId,
        digest: Digest,
        record: &RecordKey,
    ) -> Result<Option<Mark>> {
        let own = format!("{MARKS} AND provisional = ?3 AND record = ?4");
        self.row(
            &own,
            (session, digest, record.is_provisional(), record),
            mark_row,
        )
    }

    /// The mark of a payload's text that no record has taken over yet.
    pub fn provisional_mark(&self, session: &SessionId, digest: Digest) -> Result<Option<Mark>> {
        let first = format!("{MARKS} AND provisional = 1 ORDER BY record LIMIT 1");
        self.row(&first, (session, digest), mark_row)
    }

    /// Every record or payload in which the session said this.
    pub fn marked_records(&self, session: &SessionId, digest: Digest) -> Result<Vec<RecordKey>> {
        self.column(MARKS, (session, digest))
    }

    /// The `ordinal`th of the transcript's records in which the session said this.
    pub fn nth_record(
        &self,
        session: &SessionId,
        digest: Digest,
        ordinal: usize,
    ) -> Result<Option<RecordKey>> {
        let nth = format!("{MARKS} AND provisional = 0 ORDER BY record LIMIT 1 OFFSET ?3");
        self.value(&nth, (session, digest, sql::limit(ordinal)))
    }

    pub fn last_position(&self, session: &SessionId, agent: Option<&AgentId>) -> Result<i64> {
        let last = "SELECT max(position) FROM entries WHERE kind = 'message'
                    AND session_id = (SELECT id FROM sessions WHERE key = ?) AND agent IS ?";
        self.number(last, (session, agent))
    }

    /// Up to `count` messages on each side of a place, and any at the place itself, in order.
    pub fn messages_around(&self, place: &Place, count: usize) -> Result<Vec<EntryId>> {
        let side = |comparison: &str, order: &str, limit: usize| -> Result<Vec<EntryId>> {
            let near = format!(
                "SELECT id FROM entries WHERE kind = 'message'
                 AND session_id = (SELECT id FROM sessions WHERE key = ?) AND agent IS ?
                 AND position {comparison} ? ORDER BY position {order} LIMIT ?"
            );
            let limit = sql::limit(limit);
            self.column(&near, (&place.session, &place.agent, place.position, limit))
        };
        let mut before = side("<", "DESC", count)?;
        before.reverse();
        Ok([before, side("=", "ASC", 1)?, side(">", "ASC", count)?].concat())
    }
}

impl Tx<'_> {
    pub fn save_message(
        &self,
        id: Option<EntryId>,
        project: ProjectId,
        message: &Message,
        changed_at: Millis,
    ) -> Result<EntryId> {
        let content = Content {
            kind: Kind::Message,
            text: message.text.clone(),
            detail: Detail {
                provenance: message.provenance.clone(),
                ..Detail::default()
            },
            ..Content::default()
        };
        self.save_entry(id, project, &content, &message.place, changed_at)
    }

    pub fn add_mark(&self, session: &SessionId, digest: Digest, mark: &Mark) -> Result<()> {
        let add = "INSERT INTO marks VALUES ((SELECT id FROM sessions WHERE key = ?), ?, ?, ?, ?)
                   ON CONFLICT DO NOTHING";
        let is_provisional = mark.record.is_provisional();
        self.run(
            add,
            (
                session,
                digest,
                is_provisional,
                &mark.record,
                mark.withheld_by,
            ),
        )
    }

    pub fn remove_mark(
        &self,
        session: &SessionId,
        digest: Digest,
        record: &RecordKey,
    ) -> Result<()> {
        let remove = "DELETE FROM marks WHERE session_id = (SELECT id FROM sessions WHERE key = ?)
                      AND digest = ? AND provisional = ? AND record = ?";
        self.run(remove, (session, digest, record.is_provisional(), record))
    }
}
