//! Turns, and what may be stored of each.

use anyhow::Result;
use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use super::{Store, Tx};
use crate::domain::{Level, is_default, time::Millis};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnRow {
    pub key: String,
    pub session: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub agent: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub previous: Option<String>,
    pub level: Level,
    #[serde(default, skip_serializing_if = "is_default")]
    pub textless: bool,
    #[serde(skip)]
    pub sealed: bool,
    pub claim: i64,
    pub started_at: Millis,
}

const TURNS: &str = "
    SELECT t.key, s.key, t.agent, (SELECT key FROM turns WHERE id = t.previous_id), t.level, t.textless, t.sealed,
           t.claim, t.started_at
    FROM turns t JOIN sessions s ON s.id = t.session_id";

fn turn_row(row: &Row) -> rusqlite::Result<TurnRow> {
    let (key, session, agent, previous, level, textless, sealed, claim, started_at) =
        row.try_into()?;
    Ok(TurnRow {
        key,
        session,
        agent,
        previous,
        level,
        textless,
        sealed,
        claim,
        started_at,
    })
}

impl Store {
    pub fn turn(&self, key: &str) -> Result<Option<TurnRow>> {
        self.row(&format!("{TURNS} WHERE t.key = ?"), [key], turn_row)
    }

    pub fn turns_of(&self, session: &str) -> Result<Vec<TurnRow>> {
        self.rows(
            &format!("{TURNS} WHERE s.key = ? ORDER BY t.started_at, t.key"),
            [session],
            turn_row,
        )
    }

    /// The main turn that was under way at this time.
    pub fn turn_at(&self, session: &str, at: Millis) -> Result<Option<TurnRow>> {
        let latest = format!(
            "{TURNS} WHERE s.key = ? AND t.agent IS NULL AND t.started_at <= ? ORDER BY t.started_at DESC LIMIT 1"
        );
        self.row(&latest, (session, at), turn_row)
    }

    /// The turns whose dialogue is all stored.
    pub fn whole_turns(&self) -> Result<Vec<String>> {
        self.column("SELECT key FROM turns WHERE NOT textless ORDER BY id", [])
    }
}

impl Tx<'_> {
    pub fn save_turn(&self, turn: &TurnRow) -> Result<()> {
        let TurnRow {
            key,
            session,
            agent,
            previous,
            level,
            textless,
            sealed,
            claim,
            started_at,
        } = turn;
        let save = "
            INSERT INTO turns (key, session_id, agent, previous_id, level, textless, sealed, claim, started_at)
            VALUES (?1, (SELECT id FROM sessions WHERE key = ?2), ?3, (SELECT id FROM turns WHERE key = ?4), ?5, ?6, ?7, ?8, ?9)
            ON CONFLICT DO UPDATE SET session_id = excluded.session_id, previous_id = excluded.previous_id,
                level = ?5, textless = ?6, sealed = ?7, claim = ?8, started_at = ?9";
        self.run(
            save,
            params![
                key, session, agent, previous, level, textless, sealed, claim, started_at
            ],
        )
        .map(drop)
    }

    pub fn delete_turn(&self, key: &str) -> Result<()> {
        self.run("DELETE FROM turns WHERE key = ?", [key]).map(drop)
    }
}
