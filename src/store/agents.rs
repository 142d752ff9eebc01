//! Sub-agents and the calls that spawned them.

use anyhow::Result;
use rusqlite::{Row, params};

use super::actions::{ACTIONS, action_row};
use super::{Store, Tx};
use crate::domain::{Action, Agent, AgentId, RecordKey, SessionId};

const AGENTS: &str = "
    SELECT s.key, g.key, g.type, g.task, g.call, g.parent_agent, g.parent_turn, g.started_at
    FROM agents g JOIN sessions s ON s.id = g.session_id";

fn agent_row(row: &Row) -> rusqlite::Result<Agent> {
    Ok(Agent {
        session: row.get(0)?,
        id: row.get(1)?,
        agent_type: row.get(2)?,
        task: row.get(3)?,
        call: row.get(4)?,
        parent_agent_id: row.get(5)?,
        parent_turn: row.get(6)?,
        started_at: row.get(7)?,
    })
}

impl Store {
    pub fn agent(&self, session: &SessionId, id: &AgentId) -> Result<Option<Agent>> {
        let by_id = format!("{AGENTS} WHERE s.key = ? AND g.key = ?");
        self.row(&by_id, (session, id), agent_row)
    }

    pub fn agents_of(&self, session: &SessionId) -> Result<Vec<Agent>> {
        let of_session = format!("{AGENTS} WHERE s.key = ? ORDER BY g.started_at, g.key");
        self.rows(&of_session, [session], agent_row)
    }

    pub fn agents_called_by(&self, call: &RecordKey) -> Result<Vec<Agent>> {
        self.rows(&format!("{AGENTS} WHERE g.call = ?"), [call], agent_row)
    }

    /// The agent with this id, or else those whose ids start with it.
    pub fn agents_like(&self, id: &str) -> Result<Vec<AgentId>> {
        let like = "SELECT DISTINCT key FROM agents WHERE instr(key, ?) = 1 ORDER BY key";
        let mut found: Vec<AgentId> = self.column(like, [id])?;
        if found.first().is_some_and(|first| first.as_str() == id) {
            found.truncate(1);
        }
        Ok(found)
    }

    /// The call whose result named this agent.
    pub fn call_naming(&self, agent: &Agent) -> Result<Option<Action>> {
        let named = format!(
            "{ACTIONS} WHERE a.tool = 'agent' AND a.detail = ?
             ORDER BY s.key = ? DESC, a.at, a.key LIMIT 1"
        );
        self.row(&named, (&agent.id, &agent.session), action_row)
    }

    /// The first call with this prompt that was not refused and has spawned no other agent.
    pub fn call_prompting(&self, agent: &Agent, prompt_hash: i64) -> Result<Option<Action>> {
        let prompted = format!(
            "{ACTIONS} WHERE a.prompt_hash = ? AND s.key = ? AND a.outcome != 'void'
             AND a.detail IS NULL AND NOT EXISTS (SELECT 1 FROM agents WHERE call = a.key)
             ORDER BY a.position, a.id LIMIT 1"
        );
        self.row(&prompted, (prompt_hash, &agent.session), action_row)
    }
}

impl Tx<'_> {
    /// Keeps what is known of the agent and that `agent` leaves out.
    pub fn save_agent(&self, agent: &Agent) -> Result<()> {
        let save = "
            INSERT INTO agents
            VALUES ((SELECT id FROM sessions WHERE key = ?1), ?2, ?3, ?4, ?5, ?6, ?7, ?8)
            ON CONFLICT DO UPDATE SET type = coalesce(?3, type), task = coalesce(?4, task),
                call = coalesce(?5, call), parent_agent = coalesce(?6, parent_agent),
                parent_turn = coalesce(?7, parent_turn), started_at = min(?8, started_at)";
        let values = params![
            agent.session,
            agent.id,
            agent.agent_type,
            agent.task,
            agent.call,
            agent.parent_agent_id,
            agent.parent_turn,
            agent.started_at
        ];
        self.run(save, values)
    }

    pub fn delete_agent(&self, agent: &Agent) -> Result<()> {
        let delete = "DELETE FROM agents
                      WHERE session_id = (SELECT id FROM sessions WHERE key = ?) AND key = ?";
        self.run(delete, (&agent.session, &agent.id))
    }
}
