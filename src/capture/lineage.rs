//! Links each agent to the call that spawned it, whichever of the two is captured first.

use anyhow::Result;

use super::relay;
use crate::domain::{Action, Agent, AgentId, TurnKey};
use crate::store::Tx;

/// Stores an agent, with its call if that is known.
pub fn link(tx: &Tx, mut agent: Agent, prompt_hash: Option<i64>) -> Result<()> {
    if let Some(call) = find_call(tx, &agent, prompt_hash)? {
        add_call(&mut agent, &call);
    }
    tx.save_agent(&agent)
}

/// The agent that a transcript mentions, in the session that ran it. A fork may copy the mention.
pub fn resolve(tx: &Tx, mentioned: Agent) -> Result<Agent> {
    if let Some(call) = find_call(tx, &mentioned, None)? {
        let mut called = tx.agents_called_by(&call.place.record)?.into_iter();
        let is_unnamed = call.result.detail.is_none();
        if let Some(known) = called.find(|known| is_unnamed || known.id == mentioned.id) {
            return Ok(known);
        }
    }
    Ok(mentioned)
}

/// By the call's id, the agent's id or the prompt.
fn find_call(tx: &Tx, agent: &Agent, prompt_hash: Option<i64>) -> Result<Option<Action>> {
    let known = tx
        .agent(&agent.session, &agent.id)?
        .and_then(|known| known.call);
    if let Some(key) = agent.call.as_ref().or(known.as_ref()) {
        if let Some(call) = tx.action(key)? {
            return Ok(Some(call));
        }
        // An agent's file gives the call's id without its scope.
        let named = tx.call_naming(agent)?;
        return Ok(named.filter(|call| call.place.record.host_id() == key.host_id()));
    }
    match (tx.call_naming(agent)?, prompt_hash) {
        (None, Some(hash)) => tx.call_prompting(agent, hash),
        (named, _) => Ok(named),
    }
}

/// Stores what a call says of its agent. Returns the turns of the agents that it spawned.
pub fn link_call(tx: &Tx, call: &Action) -> Result<Vec<TurnKey>> {
    let mut agents = tx.agents_called_by(&call.place.record)?;
    // A fork copies the call and its result, but the agent stays with the session that ran it.
    if agents.is_empty()
        && let Some(id) = &call.result.detail
        && let Some(session) = &call.place.session
    {
        let id = AgentId::from(id.as_str());
        agents.push(tx.agent(session, &id)?.unwrap_or(Agent {
            session: session.clone(),
            id,
            started_at: call.place.at,
            ..Agent::default()
        }));
    }
    let mut turns = Vec::new();
    for mut agent in agents {
        if let Some(owner) = &call.place.session
            && *owner != agent.session
            && (tx.turn(&agent.turn())?.is_none() || relay::is_hearsay(tx, &agent.turn())?)
        {
            tx.delete_agent(&agent)?;
            agent.session = owner.clone();
        }
        turns.push(agent.turn());
        // An agent that is resumed by a second call keeps its first.
        if agent.call.is_none() || agent.tool_use_id() == call.place.record.host_id() {
            add_call(&mut agent, call);
            tx.save_agent(&agent)?;
        }
    }
    Ok(turns)
}

fn add_call(agent: &mut Agent, call: &Action) {
    if call.input.is_some() {
        agent.agent_type = call.input.clone();
    }
    if !call.target.is_empty() {
        agent.task = Some(call.target.clone());
    }
    if call.place.agent.is_some() {
        agent.parent_agent_id = call.place.agent.clone();
    }
    agent.call = Some(call.place.record.clone());
    agent.parent_turn = call.place.turn.clone();
    agent.started_at = call.place.at.min(agent.started_at);
}
