//! Tool calls and their outcomes.

use anyhow::Result;
use rusqlite::{Row, named_params};

use super::{Store, Tx};
use crate::domain::{Action, Place, ProjectId, RecordKey, SessionId, Tool, ToolResult, TurnKey};

pub(super) const ACTIONS: &str = "
    SELECT a.key, a.at, s.key, t.agent, t.key, (SELECT key FROM streams WHERE id = a.stream_id),
           a.position, a.uuid, a.version, a.opened_at, a.tool, a.target, a.input, a.prompt_hash,
           a.outcome, a.detail
    FROM actions a JOIN turns t ON t.id = a.turn_id JOIN sessions s ON s.id = a.session_id";

/// The columns that hold text from the dialogue, each with its table.
const TEXT_COLUMNS: [(&str, &str); 4] = [
    ("actions", "target"),
    ("actions", "input"),
    ("actions", "detail"),
    ("agents", "task"),
];

pub(super) fn action_row(row: &Row) -> rusqlite::Result<Action> {
    Ok(Action {
        place: Place {
            record: row.get(0)?,
            at: row.get(1)?,
            session: row.get(2)?,
            agent: row.get(3)?,
            turn: row.get(4)?,
            stream: row.get(5)?,
            position: row.get(6)?,
            uuid: row.get(7)?,
            version: row.get(8)?,
            opened_at: row.get(9)?,
            ..Place::default()
        },
        tool: row.get(10)?,
        target: row.get(11)?,
        input: row.get(12)?,
        prompt_hash: row.get(13)?,
        result: ToolResult {
            outcome: row.get(14)?,
            detail: row.get(15)?,
        },
    })
}

impl Store {
    pub fn action(&self, key: &RecordKey) -> Result<Option<Action>> {
        self.row(&format!("{ACTIONS} WHERE a.key = ?"), [key], action_row)
    }

    pub fn actions_of(&self, turn: &TurnKey) -> Result<Vec<Action>> {
        let of_turn = format!("{ACTIONS} WHERE t.key = ? ORDER BY a.position, a.id");
        self.rows(&of_turn, [turn], action_row)
    }

    pub fn has_fetched_web(&self, turn: &TurnKey) -> Result<bool> {
        let fetched = "SELECT 1 FROM actions
                       WHERE turn_id = (SELECT id FROM turns WHERE key = ?) AND tool = 'web'";
        self.holds(fetched, [turn])
    }

    /// The session's titles and recaps.
    pub fn descriptions_of(&self, session: &SessionId) -> Result<Vec<Action>> {
        let of_session = format!(
            "{ACTIONS} WHERE t.session_id = (SELECT id FROM sessions WHERE key = ?)
             AND a.tool IN ('title', 'recap')"
        );
        self.rows(&of_session, [session], action_row)
    }

    /// The commits, pull requests and notes of a project's actions, or of every project's.
    pub fn written_actions(&self, project: Option<ProjectId>) -> Result<Vec<Action>> {
        let written = format!(
            "{ACTIONS} WHERE a.tool IN ('commit', 'pull_request', 'memory_file')
             AND coalesce(s.project_id = ?, 1)"
        );
        self.rows(&written, [project], action_row)
    }

    /// The files or commands of a session's calls to a tool, each once.
    pub fn targets_in_session(&self, session: &SessionId, tool: Tool) -> Result<Vec<String>> {
        let targets = "SELECT DISTINCT target FROM turns t JOIN actions ON turn_id = t.id
                       WHERE t.session_id = (SELECT id FROM sessions WHERE key = ?) AND tool = ?";
        self.column(targets, (session, tool))
    }

    pub fn actions_in_session(&self, session: &SessionId) -> Result<Vec<Action>> {
        let of_session = format!(
            "{ACTIONS} WHERE t.session_id = (SELECT id FROM sessions WHERE key = ?)
             ORDER BY t.started_at, t.key, a.position, a.id"
        );
        self.rows(&of_session, [session], action_row)
    }
}

impl Tx<'_> {
    /// Adds the action, or moves it to its new place. Only a first result changes what it says.
    pub fn save_action(&self, action: &Action) -> Result<()> {
        let save = "
            INSERT INTO actions (key, turn_id, session_id, stream_id, opened_at, position, at, uuid,
                                 version, tool, target, input, prompt_hash, outcome, detail)
            VALUES (:key, (SELECT id FROM turns WHERE key = :turn),
                    (SELECT id FROM sessions WHERE key = :session),
                    (SELECT id FROM streams WHERE key = :stream), :opened_at, :position, :at, :uuid,
                    :version, :tool, :target, :input, :prompt_hash, :outcome, :detail)
            ON CONFLICT DO UPDATE SET turn_id = excluded.turn_id, session_id = excluded.session_id,
                stream_id = excluded.stream_id, opened_at = :opened_at, position = :position,
                at = :at, uuid = :uuid, version = :version";
        let place = &action.place;
        let values = named_params! {
            ":key": place.record,
            ":turn": place.turn,
            ":session": place.session,
            ":stream": place.stream,
            ":opened_at": place.opened_at,
            ":position": place.position,
            ":at": place.at,
            ":uuid": place.uuid,
            ":version": place.version,
            ":tool": action.tool,
            ":target": action.target,
            ":input": action.input,
            ":prompt_hash": action.prompt_hash,
            ":outcome": action.result.outcome,
            ":detail": action.result.detail,
        };
        self.run(save, values)
    }

    pub fn finish_action(&self, key: &RecordKey, result: &ToolResult) -> Result<()> {
        let finish =
            "UPDATE actions SET outcome = ?, detail = ? WHERE key = ? AND outcome = 'pending'";
        self.run(finish, (result.outcome, &result.detail, key))
    }

    /// Rewrites the texts of a project's actions and agents wherever `cut` returns a new one.
    /// With no project, it is every project's.
    pub fn cut_actions(
        &self,
        project: Option<ProjectId>,
        cut: impl Fn(&str) -> Option<String>,
    ) -> Result<()> {
        for (table, column) in TEXT_COLUMNS {
            let texts = format!(
                "SELECT key, {column} FROM {table} WHERE {column} > ''
                 AND session_id IN (SELECT id FROM sessions WHERE coalesce(project_id = ?, 1))"
            );
            let mut changes = Vec::new();
            self.each(&texts, [project], |row| {
                if let Some(rest) = cut(row.get_ref(1)?.as_str()?) {
                    changes.push((rest, row.get::<_, String>(0)?, row.get::<_, String>(1)?));
                }
                Ok(())
            })?;
            let update = format!("UPDATE {table} SET {column} = ? WHERE key = ? AND {column} = ?");
            for change in changes {
                self.run(&update, change)?;
            }
        }
        Ok(())
    }

    /// Erases an answer, plan or error line that a forgotten memory quoted, leaving `detail`.
    pub fn blank_action(&self, key: &RecordKey, detail: Option<&str>) -> Result<()> {
        let blank = "UPDATE actions SET input = NULL, detail = ? WHERE key = ?";
        self.run(blank, (detail, key))
    }

    pub fn reword_action(&self, action: &Action) -> Result<()> {
        let reword = "UPDATE actions SET target = ?, input = ?, detail = ? WHERE key = ?";
        let (key, detail) = (&action.place.record, &action.result.detail);
        self.run(reword, (&action.target, &action.input, detail, key))
    }

    pub fn delete_action(&self, key: &RecordKey) -> Result<()> {
        self.run("DELETE FROM actions WHERE key = ?", [key])
    }

    pub fn delete_actions(&self, turn: &TurnKey) -> Result<()> {
        let delete = "DELETE FROM actions WHERE turn_id = (SELECT id FROM turns WHERE key = ?)";
        self.run(delete, [turn])
    }
}
