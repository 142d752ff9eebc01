//! A session as a tree of its turns and their agents.

use std::collections::HashSet;

use anyhow::Result;
use serde::Serialize;

use crate::domain::time::{self, Millis};
use crate::domain::{Agent, AgentId, HostName, Role, SessionId, TurnKey};
use crate::store::{Store, Stored};
use crate::text::{self, prose};

/// The length of a quotation, and how much of a text it is made from.
const QUOTE_LENGTH: usize = 200;
const QUOTED_BYTES: usize = 2000;
/// Real trees are a few levels deep. This bounds the recursion on a made-up one.
const MAX_DEPTH: usize = 32;

/// The field names are a public interface.
#[derive(Serialize)]
pub struct SessionTree {
    pub session_id: SessionId,
    pub project: Option<String>,
    pub started_at: String,
    pub summary: Option<String>,
    pub turns: Vec<TurnNode>,
    /// The agents whose spawning call is not stored.
    pub agents: Vec<AgentNode>,
    #[serde(skip)]
    pub host: HostName,
    #[serde(skip)]
    pub last_at: Millis,
}

#[derive(Serialize)]
pub struct TurnNode {
    pub uuid: Option<String>,
    pub started_at: String,
    pub prompt: Option<String>,
    pub reply: Option<String>,
    pub agents: Vec<AgentNode>,
}

#[derive(Serialize)]
pub struct AgentNode {
    pub id: AgentId,
    #[serde(rename = "type")]
    pub agent_type: Option<String>,
    pub task: Option<String>,
    pub tool_use_id: Option<String>,
    pub parent_agent_id: Option<AgentId>,
    pub messages: usize,
    pub files_changed: Vec<String>,
    pub reply: Option<String>,
    pub agents: Vec<AgentNode>,
}

pub fn of_session(store: &Store, session: &SessionId) -> Result<SessionTree> {
    let agents = store.agents_of(session)?;
    let mut builder = Builder {
        store,
        agents: &agents,
        placed: HashSet::new(),
    };
    let turns = builder.turns(session)?;
    let unplaced = builder.unplaced_agents()?;
    let project = match store.session_project(session)? {
        Some(id) => store.project(id)?,
        None => None,
    };
    let (started_at, last_at) = store.session_span(session)?;
    let host = store
        .session(session)?
        .and_then(|row| row.host.parse().ok());
    Ok(SessionTree {
        host: host.unwrap_or_default(),
        session_id: session.clone(),
        project: project.map(|project| project.name),
        started_at: time::iso(started_at),
        summary: store
            .keyed(&session.summary())?
            .map(|summary| summary.content.text),
        turns,
        agents: unplaced,
        last_at,
    })
}

/// What a turn or an agent's run comes to.
struct Outline {
    prompt: Option<String>,
    reply: Option<String>,
    messages: usize,
    files: Vec<String>,
}

struct Builder<'a> {
    store: &'a Store,
    agents: &'a [Agent],
    placed: HashSet<&'a AgentId>,
}

impl Builder<'_> {
    fn turns(&mut self, session: &SessionId) -> Result<Vec<TurnNode>> {
        let mut nodes = Vec::new();
        for turn in self.store.turns_of(session)? {
            if turn.agent.is_some() {
                continue;
            }
            let Outline { prompt, reply, .. } = self.outline(&turn.key)?;
            let agents = self.place_agents(0, &|agent| {
                agent.parent_agent_id.is_none() && agent.parent_turn.as_ref() == Some(&turn.key)
            })?;
            if prompt.is_some() || reply.is_some() || !agents.is_empty() {
                nodes.push(TurnNode {
                    uuid: turn.key.opener().host_id().map(String::from),
                    started_at: time::iso(turn.started_at),
                    prompt,
                    reply,
                    agents,
                });
            }
        }
        Ok(nodes)
    }

    /// Those without a parent first, so that their children come below them.
    fn unplaced_agents(&mut self) -> Result<Vec<AgentNode>> {
        let all = self.agents;
        let has_parent = |agent: &Agent| {
            all.iter()
                .any(|other| Some(&other.id) == agent.parent_agent_id.as_ref())
        };
        let mut nodes = self.place_agents(0, &|agent| !has_parent(agent))?;
        nodes.extend(self.place_agents(0, &|_| true)?);
        Ok(nodes)
    }

    /// The agents that `belongs` picks and that have no place yet, each with those below it.
    fn place_agents(
        &mut self,
        depth: usize,
        belongs: &dyn Fn(&Agent) -> bool,
    ) -> Result<Vec<AgentNode>> {
        let mut nodes = Vec::new();
        if depth >= MAX_DEPTH {
            return Ok(nodes);
        }
        for agent in self.agents {
            if !belongs(agent) || !self.placed.insert(&agent.id) {
                continue;
            }
            let outline = self.outline(&agent.turn())?;
            let is_child = |child: &Agent| child.parent_agent_id.as_ref() == Some(&agent.id);
            nodes.push(AgentNode {
                id: agent.id.clone(),
                agent_type: agent.agent_type.clone(),
                task: agent.task.clone().or(outline.prompt),
                tool_use_id: agent.tool_use_id().map(String::from),
                parent_agent_id: agent.parent_agent_id.clone(),
                messages: outline.messages,
                files_changed: outline.files,
                reply: outline.reply,
                agents: self.place_agents(depth + 1, &is_child)?,
            });
        }
        Ok(nodes)
    }

    fn outline(&self, turn: &TurnKey) -> Result<Outline> {
        let messages = self.store.messages_of(turn)?;
        let mut prompt = messages
            .first()
            .and_then(|first| said_by(first, Role::User));
        let mut reply = messages
            .iter()
            .rev()
            .find_map(|last| said_by(last, Role::Assistant));
        let mut files = Vec::new();

        let summary = self.store.keyed(&turn.summary())?;
        if let Some(Stored { content, .. }) = &summary {
            files.clone_from(&content.files);
            match content.gist() {
                Some(gist) => {
                    prompt = prompt.or(gist.asked.as_deref());
                    reply = Some(&gist.outcome);
                }
                // Another tool's summary has only its text.
                None => reply = Some(&content.extractive().text),
            }
        }
        Ok(Outline {
            prompt: prompt.map(quote),
            reply: reply.map(quote),
            messages: messages.len(),
            files,
        })
    }
}

fn said_by(message: &Stored, role: Role) -> Option<&str> {
    (message.place.role == Some(role)).then_some(&message.content.text)
}

/// The start of a text as one plain line, without the rules around an insight.
fn quote(text: &str) -> String {
    let lines: Vec<&str> = text::head(text, QUOTED_BYTES)
        .lines()
        .filter(|line| !line.contains("───"))
        .collect();
    text::excerpt(&prose::plain(&lines.join(" ")), QUOTE_LENGTH)
}
