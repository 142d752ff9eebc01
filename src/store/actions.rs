//! Tool calls and their outcomes.

use anyhow::Result;
use rusqlite::{Row, params};

use super::{Store, Tx};
use crate::domain::{Action, Id, Place, ToolResult};

pub(super) const ACTIONS: &str = "
    SELECT a.key, a.at, s.key, t.agent, t.key, (SELECT key FROM streams WHERE id = a.stream_id), a.position, a.uuid,
           a.version, a.claim, a.tool, a.target, a.input, a.prompt_hash, a.outcome, a.detail
    FROM actions a JOIN turns t ON t.id = a.turn_id JOIN sessions s ON s.id = a.session_id";

pub(super) fn action_row(row: &Row) -> rusqlite::Result<Action> {
    let (
        record,
        at,
        session,
        agent,
        turn,
        stream,
        position,
        uuid,
        version,
        claim,
        tool,
        target,
        input,
        prompt_hash,
        outcome,
        detail,
    ) = row.try_into()?;
    let place = Place {
        record,
        at,
        session,
        agent,
        turn,
        stream,
        position,
        uuid,
        version,
        claim,
        ..Place::default()
    };
    Ok(Action {
        place,
        tool,
        target,
        input,
        prompt_hash,
        result: ToolResult { outcome, detail },
    })
}

impl Store {
    pub fn action(&self, key: &str) -> Result<Option<Action>> {
        self.row(&format!("{ACTIONS} WHERE a.key = ?"), [key], action_row)
    }

    pub fn actions_of(&self, turn: &str) -> Result<Vec<Action>> {
        self.rows(
            &format!("{ACTIONS} WHERE t.key = ? ORDER BY a.position, a.id"),
            [turn],
            action_row,
        )
    }
}

impl Tx<'_> {
    /// Adds the action, or moves it to its new place. What it says is changed only by a first result.
    pub fn save_action(&self, action: &Action) -> Result<()> {
        let Action {
            place,
            tool,
            target,
            input,
            prompt_hash,
            result,
        } = action;
        let save = "
            INSERT INTO actions (key, turn_id, session_id, stream_id, claim, position, at, uuid, version, tool, target, input,
                                 prompt_hash, outcome, detail)
            VALUES (?1, (SELECT id FROM turns WHERE key = ?2), (SELECT id FROM sessions WHERE key = ?3),
                    (SELECT id FROM streams WHERE key = ?4), ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)
            ON CONFLICT DO UPDATE SET turn_id = excluded.turn_id, session_id = excluded.session_id,
                stream_id = excluded.stream_id, claim = ?5, position = ?6, at = ?7, uuid = ?8, version = ?9";
        let Place {
            record,
            turn,
            session,
            stream,
            claim,
            position,
            at,
            uuid,
            version,
            ..
        } = place;
        let values = params![
            record,
            turn,
            session,
            stream,
            claim,
            position,
            at,
            uuid,
            version,
            tool,
            target,
            input,
            prompt_hash,
            result.outcome,
            result.detail
        ];
        self.run(save, values).map(drop)
    }

    pub fn finish_action(&self, key: &str, result: &ToolResult) -> Result<()> {
        let finish =
            "UPDATE actions SET outcome = ?, detail = ? WHERE key = ? AND outcome = 'pending'";
        self.run(finish, (result.outcome, &result.detail, key))
            .map(drop)
    }

    /// Rewrites the texts of a project's actions and agents wherever `cut` returns a new one.
    pub fn cut_actions(
        &self,
        project: Option<Id>,
        cut: impl Fn(&str) -> Option<String>,
    ) -> Result<()> {
        let of_project =
            "session_id IN (SELECT id FROM sessions WHERE coalesce(project_id = ?, 1))";
        for (table, column) in [
            ("actions", "target"),
            ("actions", "input"),
            ("actions", "detail"),
            ("agents", "task"),
        ] {
            let mut changes = Vec::new();
            self.each(
                &format!("SELECT key, {column} FROM {table} WHERE {column} > '' AND {of_project}"),
                [project],
                |row| {
                    if let Some(rest) = cut(row.get_ref(1)?.as_str()?) {
                        changes.push((rest, row.get::<_, String>(0)?, row.get::<_, String>(1)?));
                    }
                    Ok(())
                },
            )?;
            for change in changes {
                self.run(
                    &format!("UPDATE {table} SET {column} = ? WHERE key = ? AND {column} = ?"),
                    change,
                )?;
            }
        }
        Ok(())
    }

    /// Erases an answer, plan or error line that a forgotten memory quoted.
    pub fn blank_action(&self, key: &str, input: Option<&str>, detail: Option<&str>) -> Result<()> {
        self.run(
            "UPDATE actions SET input = ?, detail = ? WHERE key = ?",
            (input, detail, key),
        )
        .map(drop)
    }
}
