//! Turns, and what may be stored of each.

use anyhow::Result;
use rusqlite::{Row, named_params};
use serde::{Deserialize, Serialize};

use super::sql::{self, Json, json};
use super::{Store, Tx};
use crate::domain::time::Millis;
use crate::domain::{
    AgentId, Level, Place, SessionId, SessionRowId, TurnFacts, TurnKey, is_default,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnRow {
    pub key: TurnKey,
    pub session: SessionId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub agent: Option<AgentId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub previous: Option<TurnKey>,
    pub level: Level,
    /// Some of its dialogue is not stored, so it can be derived only from the transcript.
    #[serde(default, skip_serializing_if = "is_default")]
    pub textless: bool,
    /// Nothing more of it may ever be stored.
    #[serde(skip)]
    pub sealed: bool,
    /// When the transcript that owns it was opened.
    pub opened_at: Millis,
    pub started_at: Millis,
    /// The record that its prompt follows.
    #[serde(default, skip_serializing_if = "is_default")]
    pub follows: Option<String>,
    #[serde(flatten)]
    pub facts: TurnFacts,
}

const TURNS: &str = "
    SELECT t.key, s.key, t.agent, (SELECT key FROM turns WHERE id = t.previous_id), t.level,
           t.textless, t.sealed, t.opened_at, t.started_at, t.follows, t.facts
    FROM turns t JOIN sessions s ON s.id = t.session_id";

fn turn_row(row: &Row) -> rusqlite::Result<TurnRow> {
    Ok(TurnRow {
        key: row.get(0)?,
        session: row.get(1)?,
        agent: row.get(2)?,
        previous: row.get(3)?,
        level: row.get(4)?,
        textless: row.get(5)?,
        sealed: row.get(6)?,
        opened_at: row.get(7)?,
        started_at: row.get(8)?,
        follows: row.get(9)?,
        facts: json(row, 10)?,
    })
}

impl Store {
    pub fn turn(&self, key: &TurnKey) -> Result<Option<TurnRow>> {
        self.row(&format!("{TURNS} WHERE t.key = ?"), [key], turn_row)
    }

    /// The turn that a place is in, if it is in one.
    pub fn turn_of(&self, place: &Place) -> Result<Option<TurnRow>> {
        match &place.turn {
            Some(key) => self.turn(key),
            None => Ok(None),
        }
    }

    pub fn turns_of(&self, session: &SessionId) -> Result<Vec<TurnRow>> {
        let of_session = format!("{TURNS} WHERE s.key = ? ORDER BY t.started_at, t.key");
        self.rows(&of_session, [session], turn_row)
    }

    /// The main turn that was under way at this time.
    pub fn turn_at(&self, session: &SessionId, at: Millis) -> Result<Option<TurnRow>> {
        let latest = format!(
            "{TURNS} WHERE s.key = ? AND t.agent IS NULL AND t.started_at <= ?
             ORDER BY t.started_at DESC LIMIT 1"
        );
        self.row(&latest, (session, at), turn_row)
    }

    /// The last turns of the main conversation that were kept and not rewound, newest first.
    pub fn last_turns(&self, session: &SessionId, limit: usize) -> Result<Vec<TurnRow>> {
        let last = format!(
            "{TURNS} WHERE s.key = ? AND t.agent IS NULL AND t.level != 'nothing'
             AND t.facts ->> 'rewound' IS NULL ORDER BY t.started_at DESC, t.id DESC LIMIT ?"
        );
        self.rows(&last, (session, sql::limit(limit)), turn_row)
    }

    /// The session's first turn whose prompt follows this record.
    pub fn turn_following(&self, session: &SessionId, record: &str) -> Result<Option<TurnRow>> {
        let first = format!("{TURNS} WHERE t.follows = ? AND +s.key = ? ORDER BY t.started_at");
        self.row(&first, (record, session), turn_row)
    }

    pub fn turn_keys_in(&self, session: SessionRowId) -> Result<Vec<TurnKey>> {
        self.column(
            "SELECT key FROM turns WHERE session_id = ? ORDER BY id",
            [session],
        )
    }

    /// The turns whose dialogue is all stored, and that are among the `newest` or in which a rule
    /// has found something.
    pub fn whole_turns_in_use(&self, newest: usize) -> Result<Vec<TurnKey>> {
        let with_findings = "
            SELECT key FROM turns WHERE NOT textless
            AND (id IN (SELECT turn_id FROM sightings WHERE producer = 'rule')
                 OR id IN (SELECT id FROM turns ORDER BY started_at DESC LIMIT ?))
            ORDER BY id";
        self.column(with_findings, [sql::limit(newest)])
    }

    /// The turns whose dialogue is all stored.
    pub fn whole_turns(&self) -> Result<Vec<TurnKey>> {
        self.column("SELECT key FROM turns WHERE NOT textless ORDER BY id", [])
    }
}

impl Tx<'_> {
    pub fn save_turn(&self, turn: &TurnRow) -> Result<()> {
        let save = "
            INSERT INTO turns (key, session_id, agent, previous_id, level, textless, sealed,
                               opened_at, started_at, follows, facts)
            VALUES (:key, (SELECT id FROM sessions WHERE key = :session), :agent,
                    (SELECT id FROM turns WHERE key = :previous), :level, :textless, :sealed,
                    :opened_at, :started_at, :follows, :facts)
            ON CONFLICT DO UPDATE SET session_id = excluded.session_id,
                previous_id = excluded.previous_id, level = :level, textless = :textless,
                sealed = :sealed, opened_at = :opened_at, started_at = :started_at,
                follows = :follows, facts = :facts";
        let values = named_params! {
            ":key": turn.key,
            ":session": turn.session,
            ":agent": turn.agent,
            ":previous": turn.previous,
            ":level": turn.level,
            ":textless": turn.textless,
            ":sealed": turn.sealed,
            ":opened_at": turn.opened_at,
            ":started_at": turn.started_at,
            ":follows": turn.follows,
            ":facts": Json(&turn.facts),
        };
        self.run(save, values)
    }

    /// Closes a turn whose dialogue is being removed, so that nothing brings it back, and nothing
    /// is derived from what is left.
    pub fn seal_turn(&self, key: &TurnKey) -> Result<()> {
        self.run(
            "UPDATE turns SET sealed = 1, textless = 1 WHERE key = ?",
            [key],
        )
    }

    pub fn delete_turn(&self, key: &TurnKey) -> Result<()> {
        self.run("DELETE FROM turns WHERE key = ?", [key])
    }
}
