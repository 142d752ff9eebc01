//! Sub-agents and the calls that spawned them.

use anyhow::Result;
use rusqlite::{Row, params};

use super::actions::{ACTIONS, action_row};
use super::{Store, Tx};
use crate::domain::{Action, Agent};

const AGENTS: &str = "
    SELECT s.key, g.key, g.type, g.task, g.tool_use_id, g.parent_agent, g.parent_turn, g.started_at
    FROM agents g JOIN sessions s ON s.id = g.session_id";

fn agent_row(row: &Row) -> rusqlite::Result<Agent> {
    let (session, id, agent_type, task, tool_use_id, parent_agent_id, parent_turn, started_at) =
        row.try_into()?;
    Ok(Agent {
        session,
        id,
        agent_type,
        task,
        tool_use_id,
        parent_agent_id,
        parent_turn,
        started_at,
    })
}

impl Store {
    pub fn agent(&self, session: &str, id: &str) -> Result<Option<Agent>> {
        self.row(
            &format!("{AGENTS} WHERE s.key = ? AND g.key = ?"),
            [session, id],
            agent_row,
        )
    }

    pub fn agents_of(&self, session: &str) -> Result<Vec<Agent>> {
        self.rows(
            &format!("{AGENTS} WHERE s.key = ? ORDER BY g.started_at, g.key"),
            [session],
            agent_row,
        )
    }

    pub fn agents_called_by(&self, tool_use_id: &str) -> Result<Vec<Agent>> {
        self.rows(
            &format!("{AGENTS} WHERE g.tool_use_id = ?"),
            [tool_use_id],
            agent_row,
        )
    }

    /// The call whose result named this agent.
    pub fn call_naming(&self, agent: &Agent) -> Result<Option<Action>> {
        let named = format!(
            "{ACTIONS} WHERE a.tool = 'agent' AND a.detail = ? ORDER BY s.key = ? DESC, a.at, a.key LIMIT 1"
        );
        self.row(&named, [&agent.id, &agent.session], action_row)
    }

    /// The first call with this prompt that was not refused and has spawned no other agent.
    pub fn call_prompting(&self, agent: &Agent, prompt_hash: i64) -> Result<Option<Action>> {
        let prompted = format!(
            "{ACTIONS} WHERE a.prompt_hash = ?1 AND s.key = ?2 AND a.outcome != 'void' AND a.detail IS NULL
             AND NOT EXISTS (SELECT 1 FROM agents WHERE tool_use_id = a.key) ORDER BY a.position, a.id LIMIT 1"
        );
        self.row(&prompted, (prompt_hash, &agent.session), action_row)
    }
}

impl Tx<'_> {
    /// Keeps what is known of the agent and that `agent` leaves out.
    pub fn save_agent(&self, agent: &Agent) -> Result<()> {
        let Agent {
            session,
            id,
            agent_type,
            task,
            tool_use_id,
            parent_agent_id,
            parent_turn,
            started_at,
        } = agent;
        let save = "
            INSERT INTO agents VALUES ((SELECT id FROM sessions WHERE key = ?1), ?2, ?3, ?4, ?5, ?6, ?7, ?8)
            ON CONFLICT DO UPDATE SET type = coalesce(?3, type), task = coalesce(?4, task),
                tool_use_id = coalesce(?5, tool_use_id), parent_agent = coalesce(?6, parent_agent),
                parent_turn = coalesce(?7, parent_turn), started_at = min(?8, started_at)";
        self.run(
            save,
            params![
                session,
                id,
                agent_type,
                task,
                tool_use_id,
                parent_agent_id,
                parent_turn,
                started_at
            ],
        )
        .map(drop)
    }

    pub fn delete_agent(&self, agent: &Agent) -> Result<()> {
        let delete = "DELETE FROM agents WHERE session_id = (SELECT id FROM sessions WHERE key = ?) AND key = ?";
        self.run(delete, [&agent.session, &agent.id]).map(drop)
    }
}
