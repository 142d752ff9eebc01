//! Links each agent to the call that spawned it, whichever of the two is captured first.

use anyhow::Result;

use crate::domain::{Action, Agent};
use crate::store::Tx;

/// The key of the turn that is the agent's run.
pub fn turn_of(agent: &Agent) -> String {
    format!("{}/{}", agent.session, agent.id)
}

/// Stores an agent, with its call if that is known: by the call's id, the agent's id or the prompt.
pub fn link(tx: &Tx, agent: Agent, prompt_hash: Option<i64>) -> Result<()> {
    let known = tx
        .agent(&agent.session, &agent.id)?
        .and_then(|known| known.tool_use_id);
    let call = match (agent.tool_use_id.as_ref().or(known.as_ref()), prompt_hash) {
        (Some(id), _) => tx.action(id)?,
        (None, Some(hash)) => tx
            .call_naming(&agent)?
            .map_or_else(|| tx.call_prompting(&agent, hash), |call| Ok(Some(call)))?,
        (None, None) => tx.call_naming(&agent)?,
    };
    tx.save_agent(&call.map_or(agent.clone(), |call| spawned_by(&call, agent)))
}

/// Stores what a call says of its agent. Returns the turns of the agents that it spawned.
pub fn link_call(tx: &Tx, call: &Action) -> Result<Vec<String>> {
    let mut agents = tx.agents_called_by(&call.place.record)?;
    // A fork copies the call and its result, but the agent stays with the session that ran it.
    if let (Some(id), Some(session), true) =
        (&call.result.detail, &call.place.session, agents.is_empty())
    {
        let named = Agent {
            session: session.clone(),
            id: id.clone(),
            started_at: call.place.at,
            ..Agent::default()
        };
        agents.push(tx.agent(session, id)?.unwrap_or(named));
    }
    let mut turns = Vec::new();
    for mut agent in agents {
        let is_known_by_call_alone = tx.turn(&turn_of(&agent))?.is_none();
        if let Some(owner) = call
            .place
            .session
            .clone()
            .filter(|owner| is_known_by_call_alone && *owner != agent.session)
        {
            tx.delete_agent(&agent)?;
            agent.session = owner;
        }
        turns.push(turn_of(&agent));
        // An agent that is resumed by a second call keeps its first.
        if agent
            .tool_use_id
            .as_ref()
            .is_none_or(|id| *id == call.place.record)
        {
            tx.save_agent(&spawned_by(call, agent))?;
        }
    }
    Ok(turns)
}

fn spawned_by(call: &Action, agent: Agent) -> Agent {
    Agent {
        agent_type: call.input.clone().or(agent.agent_type),
        task: Some(call.target.clone())
            .filter(|task| !task.is_empty())
            .or(agent.task),
        tool_use_id: Some(call.place.record.clone()),
        parent_agent_id: call.place.agent.clone().or(agent.parent_agent_id),
        parent_turn: call.place.turn.clone(),
        started_at: call.place.at.min(agent.started_at),
        ..agent
    }
}
