//! A session as a tree of its turns and their agents.

use std::collections::HashSet;

use anyhow::Result;
use serde::Serialize;

use crate::domain::time::{self, Millis};
use crate::domain::{Agent, Id, Role};
use crate::extract::summary;
use crate::store::{Store, Stored};
use crate::text::{self, prose};

const QUOTE: usize = 200;
/// Real trees are a few levels deep. This bounds the recursion on a made-up one.
const MAX_DEPTH: usize = 32;

/// `--agent-tree --json`. The field names are a public interface.
#[derive(Serialize)]
pub struct SessionTree {
    pub session_id: String,
    pub project: Option<String>,
    pub started_at: String,
    pub summary: Option<String>,
    pub turns: Vec<TurnNode>,
    /// The agents whose spawning call is not stored.
    pub agents: Vec<AgentNode>,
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
    pub id: String,
    #[serde(rename = "type")]
    pub class: Option<String>,
    pub task: Option<String>,
    pub tool_use_id: Option<String>,
    pub parent_agent_id: Option<String>,
    pub messages: usize,
    pub files_changed: Vec<String>,
    pub reply: Option<String>,
    pub agents: Vec<AgentNode>,
}

/// Whether the tree may quote an entry.
type MayQuote<'a> = &'a dyn Fn(Id) -> bool;

/// What a turn or an agent's run comes to.
struct Gist {
    prompt: Option<String>,
    reply: Option<String>,
    messages: usize,
    files: Vec<String>,
}

fn gist(store: &Store, turn: &str, may_quote: MayQuote) -> Result<Gist> {
    let mut messages = store.messages_of(turn)?;
    let count = messages.len();
    messages.retain(|message| may_quote(message.id));
    let summary = store
        .keyed(&Store::turn_summary_key(turn))?
        .filter(|summary| may_quote(summary.id));
    let extractive = summary
        .as_ref()
        .map(|summary| summary::split(&summary.content.extractive().text));
    let said_by = |message: &&Stored, role| message.place.role == Some(role);
    let prompt = messages
        .first()
        .filter(|first| said_by(first, Role::User))
        .map(|first| first.content.text.as_str());
    let last = messages
        .iter()
        .rfind(|message| said_by(message, Role::Assistant))
        .map(|last| last.content.text.as_str());
    let quote = |text: &str| {
        let lines: Vec<&str> = text::head(text, 2000)
            .lines()
            .filter(|line| !line.contains("───"))
            .collect();
        text::excerpt(&prose::plain(&lines.join(" ")), QUOTE)
    };
    Ok(Gist {
        prompt: prompt
            .or(extractive.and_then(|(asked, _)| asked))
            .map(quote),
        reply: extractive.map(|(_, outcome)| outcome).or(last).map(quote),
        messages: count,
        files: summary
            .map(|summary| summary.content.files)
            .unwrap_or_default(),
    })
}

struct Builder<'a> {
    store: &'a Store,
    agents: &'a [Agent],
    may_quote: MayQuote<'a>,
    placed: HashSet<&'a str>,
}

impl Builder<'_> {
    /// The agents that `belongs` picks and that have no place yet, each with those below it.
    fn nodes(&mut self, depth: usize, belongs: &dyn Fn(&Agent) -> bool) -> Result<Vec<AgentNode>> {
        let mut nodes = Vec::new();
        for agent in self
            .agents
            .iter()
            .filter(|agent| depth < MAX_DEPTH && belongs(agent))
        {
            if !self.placed.insert(&agent.id) {
                continue;
            }
            let gist = gist(
                self.store,
                &format!("{}/{}", agent.session, agent.id),
                self.may_quote,
            )?;
            nodes.push(AgentNode {
                id: agent.id.clone(),
                class: agent.agent_type.clone(),
                task: agent.task.clone().or(gist.prompt),
                tool_use_id: agent.tool_use_id.clone(),
                parent_agent_id: agent.parent_agent_id.clone(),
                messages: gist.messages,
                files_changed: gist.files,
                reply: gist.reply,
                agents: self.nodes(depth + 1, &|child| {
                    child.parent_agent_id.as_ref() == Some(&agent.id)
                })?,
            });
        }
        Ok(nodes)
    }
}

pub fn of_session(store: &Store, session: &str, may_quote: MayQuote) -> Result<SessionTree> {
    let (all_turns, agents) = (store.turns_of(session)?, store.agents_of(session)?);
    let mut builder = Builder {
        store,
        agents: &agents,
        may_quote,
        placed: HashSet::new(),
    };
    let mut turns = Vec::new();
    for turn in all_turns.iter().filter(|turn| turn.agent.is_none()) {
        let Gist { prompt, reply, .. } = gist(store, &turn.key, may_quote)?;
        let agents = builder.nodes(0, &|agent| {
            agent.parent_agent_id.is_none() && agent.parent_turn.as_ref() == Some(&turn.key)
        })?;
        if prompt.is_some() || reply.is_some() || !agents.is_empty() {
            let uuid = Some(turn.key.clone()).filter(|key| !key.starts_with(['~', '@']));
            turns.push(TurnNode {
                uuid,
                started_at: time::iso(turn.started_at),
                prompt,
                reply,
                agents,
            });
        }
    }
    let has_parent = |agent: &Agent| {
        agents
            .iter()
            .any(|other| Some(&other.id) == agent.parent_agent_id.as_ref())
    };
    let mut unplaced = builder.nodes(0, &|agent| !has_parent(agent))?;
    unplaced.extend(builder.nodes(0, &|_| true)?);

    let summary = store
        .keyed(&Store::session_summary_key(session))?
        .filter(|summary| may_quote(summary.id));
    let span = store.session_span(session)?;
    Ok(SessionTree {
        session_id: session.into(),
        project: store
            .session_project(session)?
            .map(|project| store.project_name(project))
            .transpose()?
            .flatten(),
        started_at: time::iso(span.0),
        summary: summary.map(|summary| summary.content.text),
        turns,
        agents: unplaced,
        last_at: span.1,
    })
}
