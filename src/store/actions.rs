//! Tool calls and their outcomes.

use anyhow::Result;
use rusqlite::{Row, named_params};

use super::{Store, TombstoneKey, Tx};
use crate::domain::{
    Action, FORGOTTEN, Place, ProjectId, RecordKey, SessionId, Tool, ToolResult, TurnKey,
};

/// One of the texts of a tool call.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionText {
    Target,
    Input,
    Detail,
}

impl ActionText {
    pub const ALL: [Self; 3] = [Self::Target, Self::Input, Self::Detail];

    pub fn of(self, action: &Action) -> Option<&str> {
        match self {
            Self::Target => Some(&action.target),
            Self::Input => action.input.as_deref(),
            Self::Detail => action.result.detail.as_deref(),
        }
    }
}

pub(super) const ACTIONS: &str = "
    SELECT a.key, a.at, s.key, t.agent, t.key, (SELECT key FROM streams WHERE id = a.stream_id),
           a.position, a.uuid, a.version, a.opened_at, a.tool, a.target, a.input, a.prompt_hash,
           a.outcome, a.detail
    FROM actions a JOIN turns t ON t.id = a.turn_id JOIN sessions s ON s.id = a.session_id";

/// An action that is still pending after this many later ones will get no result.
const RECENT_ACTIONS: i64 = 1000;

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

    /// The title that the host or the person last gave the session.
    pub fn last_title(&self, session: &SessionId) -> Result<Option<Action>> {
        let last = format!(
            "{ACTIONS} WHERE s.key = ? AND a.tool = 'title' AND a.target != ''
             ORDER BY a.at DESC, a.position DESC"
        );
        self.row(&last, [session], action_row)
    }

    /// The session's titles and recaps.
    pub fn descriptions_of(&self, session: &SessionId) -> Result<Vec<Action>> {
        let of_session = format!(
            "{ACTIONS} WHERE t.session_id = (SELECT id FROM sessions WHERE key = ?)
             AND a.tool IN ('title', 'recap')"
        );
        self.rows(&of_session, [session], action_row)
    }

    /// The actions of a project, or of every project, that have a text that passes `test`.
    pub fn actions_quoting(
        &self,
        project: Option<ProjectId>,
        after_row: i64,
        test: impl Fn(&str) -> bool,
    ) -> Result<Vec<RecordKey>> {
        let texts = "SELECT target, input, detail, key FROM actions WHERE id > ?
                     AND session_id IN (SELECT id FROM sessions WHERE coalesce(project_id = ?, 1))";
        let mut found = Vec::new();
        self.each(texts, (after_row, project), |row| {
            for column in 0..ActionText::ALL.len() {
                if row.get_ref(column)?.as_str_or_null()?.is_some_and(&test) {
                    found.push(row.get("key")?);
                    break;
                }
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// Every action that is added or finished from now on has a higher row than this.
    pub fn last_settled_action(&self) -> Result<i64> {
        let last = "SELECT coalesce(min(id) FILTER (WHERE outcome = 'pending') - 1, max(id))
                    FROM (SELECT id, outcome FROM actions ORDER BY id DESC LIMIT ?)";
        self.number(last, [RECENT_ACTIONS])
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

    /// Rewrites the tasks of a project's agents, or of every project's, wherever `cut` returns a
    /// new one.
    pub fn cut_tasks(
        &self,
        project: Option<ProjectId>,
        cut: impl Fn(&str) -> Option<String>,
    ) -> Result<()> {
        let tasks = "SELECT key, task FROM agents WHERE task > ''
                     AND session_id IN (SELECT id FROM sessions WHERE coalesce(project_id = ?, 1))";
        for (key, task) in self.rows(tasks, [project], |row| <(String, String)>::try_from(row))? {
            if let Some(rest) = cut(&task) {
                let update = "UPDATE agents SET task = ? WHERE key = ? AND task = ?";
                self.run(update, (rest, key, task))?;
            }
        }
        Ok(())
    }

    /// Erases those texts of a call that have a tombstone.
    pub fn blank_forgotten_texts(&self, call: &RecordKey) -> Result<()> {
        if !self.has_any_tombstone()? {
            return Ok(());
        }
        for text in ActionText::ALL {
            if !self.has_tombstone(&TombstoneKey::Blanked(call.clone(), text))? {
                continue;
            }
            self.withdraw_run(call)?;
            match text {
                ActionText::Target => {
                    self.run(
                        "UPDATE actions SET target = ? WHERE key = ?",
                        (FORGOTTEN, call),
                    )?;
                    self.run("UPDATE agents SET task = NULL WHERE call = ?", [call])?;
                }
                ActionText::Input => {
                    self.run(
                        "UPDATE actions SET input = ? WHERE key = ?",
                        (FORGOTTEN, call),
                    )?;
                }
                ActionText::Detail => {
                    self.run("UPDATE actions SET detail = NULL WHERE key = ?", [call])?;
                }
            }
        }
        Ok(())
    }

    /// Erases an answer, plan or error line that a forgotten memory quoted, leaving `detail`.
    pub fn blank_action(&self, key: &RecordKey, detail: Option<&str>) -> Result<()> {
        self.withdraw_run(key)?;
        let blank = "UPDATE actions SET input = NULL, detail = ? WHERE key = ?";
        self.run(blank, (detail, key))
    }

    pub fn reword_action(&self, action: &Action) -> Result<()> {
        self.withdraw_run(&action.place.record)?;
        let reword = "UPDATE actions SET target = ?, input = ?, detail = ? WHERE key = ?";
        let (key, detail) = (&action.place.record, &action.result.detail);
        self.run(reword, (&action.target, &action.input, detail, key))
    }

    pub fn delete_action(&self, key: &RecordKey) -> Result<()> {
        self.run("DELETE FROM actions WHERE key = ?", [key])
    }
}
