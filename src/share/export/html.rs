//! One page that holds its data, its style and its script, and asks nothing of the network.

use std::collections::{BTreeSet, HashMap};
use std::io::Write;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::domain::time::{self, Millis};
use crate::domain::{
    AgentId, Entry, EntryId, Kind, MemoryType, Role, SessionId, TurnKey, is_default,
};
use crate::store::Store;

/// The bytes that messages may take, so that a phone can still open the page.
const DIALOGUE_LIMIT: usize = 20_000_000;
const SHOWN_KINDS: [Kind; 6] = [
    Kind::Insight,
    Kind::Observation,
    Kind::Summary,
    Kind::Note,
    Kind::Commit,
    Kind::Message,
];

const PAGE: &str = include_str!("page/index.html");
const STYLE: &str = include_str!("page/style.css");
/// One script, since a page without a server cannot load modules.
const SCRIPT: &str = concat!(
    include_str!("page/common.js"),
    include_str!("page/search.js"),
    include_str!("page/data.js"),
    include_str!("page/state.js"),
    include_str!("page/filter.js"),
    include_str!("page/markdown.js"),
    include_str!("page/entries.js"),
    include_str!("page/conversation.js"),
    include_str!("page/sessions.js"),
    include_str!("page/chart.js"),
    include_str!("page/period.js"),
    include_str!("page/controls.js"),
    include_str!("page/results.js"),
    include_str!("page/start.js"),
);

/// The fields of an entry that the page shows.
#[derive(Serialize)]
struct PageEntry {
    id: EntryId,
    kind: Kind,
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    memory_type: Option<MemoryType>,
    #[serde(skip_serializing_if = "is_default")]
    title: Option<String>,
    text: String,
    #[serde(skip_serializing_if = "is_default")]
    project: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    topics: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    files: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    decisions: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    commits: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pull_requests: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    session_title: Option<String>,
    created_at: String,
    #[serde(skip_serializing_if = "is_default")]
    turn: Option<TurnNumber>,
    /// Its order within the turn.
    position: i64,
    #[serde(skip_serializing_if = "is_default")]
    role: Option<Role>,
    #[serde(skip_serializing_if = "is_default")]
    session_id: Option<SessionId>,
    #[serde(skip_serializing_if = "is_default")]
    agent: Option<PageAgent>,
    #[serde(skip_serializing_if = "is_default")]
    model: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    author: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pinned: bool,
    sighting_count: i64,
    #[serde(skip_serializing_if = "is_default")]
    replaced_by: Option<EntryId>,
    #[serde(skip_serializing_if = "is_default")]
    may_replace: Vec<EntryId>,
    #[serde(skip_serializing_if = "is_default")]
    may_be_replaced_by: Vec<EntryId>,
}

#[derive(PartialEq, Serialize)]
struct PageAgent {
    id: AgentId,
    #[serde(rename = "type")]
    agent_type: Option<String>,
    parent_agent_id: Option<AgentId>,
    tool_use_id: Option<String>,
    is_sidechain: bool,
    slug: Option<String>,
}

/// A sub-agent's place in its session's tree.
#[derive(Serialize)]
struct AgentRun {
    id: AgentId,
    session_id: SessionId,
    turn: TurnNumber,
    parent_turn: Option<TurnNumber>,
    started_at: String,
    #[serde(rename = "type")]
    agent_type: Option<String>,
    task: Option<String>,
}

/// The messages that did not fit.
#[derive(Serialize)]
struct LeftOut {
    messages: usize,
    /// The time of the newest of them.
    until: Millis,
    limit_bytes: usize,
}

/// Stands for a turn's long key.
type TurnNumber = usize;

/// The turns that are on the page.
#[derive(Default)]
struct Turns(HashMap<TurnKey, TurnNumber>);

impl Turns {
    fn add(&mut self, key: TurnKey) -> TurnNumber {
        let next = self.0.len();
        *self.0.entry(key).or_insert(next)
    }

    fn number(&self, key: &TurnKey) -> Option<TurnNumber> {
        self.0.get(key).copied()
    }
}

impl PageEntry {
    fn new(entry: Entry, turns: &mut Turns) -> Self {
        let Entry {
            content,
            place,
            links,
            ..
        } = entry;
        let agent = entry.agent.map(|agent| PageAgent {
            tool_use_id: agent.tool_use_id().map(String::from),
            id: agent.id,
            agent_type: agent.agent_type,
            parent_agent_id: agent.parent_agent_id,
            is_sidechain: true,
            slug: place.slug,
        });
        Self {
            id: entry.id,
            kind: content.kind,
            memory_type: content.memory_type,
            title: content.title,
            text: content.text,
            project: entry.project_name,
            topics: content.topics,
            files: content.files,
            decisions: content.detail.decisions,
            commits: content.detail.commits,
            pull_requests: content.detail.pull_requests,
            session_title: content.detail.session_title,
            created_at: time::iso(place.at),
            turn: place.turn.map(|key| turns.add(key)),
            position: place.position,
            role: place.role,
            session_id: place.session,
            agent,
            model: content.detail.model,
            author: content.detail.author,
            pinned: entry.pinned,
            sighting_count: entry.sighting_count,
            replaced_by: links.replaced_by,
            may_replace: links.may_replace,
            may_be_replaced_by: links.may_be_replaced_by,
        }
    }
}

/// JSON that is safe inside a script element: without `<`, no stored text can end it.
fn embedded(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)?.replace('<', "\\u003c"))
}

/// The page puts sessions together from its entries, so it quotes nothing that a filter left out.
/// `ids` are in the order of an export, and `is_whole` says that they are all of their projects.
pub fn write(store: &Store, ids: &[EntryId], is_whole: bool, out: &mut impl Write) -> Result<()> {
    let page = PAGE
        .replace("/*STYLE*/", STYLE)
        .replace("/*SCRIPT*/", SCRIPT);
    let (before, after) = page
        .split_once("/*DATA*/")
        .context("the page has no place for its data")?;
    let now = time::iso(time::now());
    write!(out, r#"{before}{{"exported_at":"{now}","entries":["#)?;

    let mut sessions = BTreeSet::new();
    let mut turns = Turns::default();
    let mut dialogue_bytes = 0;
    let mut left_out = None;
    let mut separator = "";
    // Newest first, so that the limit falls on the oldest messages.
    for id in ids.iter().rev() {
        let Some(entry) = store.entry(*id)? else {
            continue;
        };
        if entry.links.merged_into.is_some() || !SHOWN_KINDS.contains(&entry.content.kind) {
            continue;
        }
        let is_limited = entry.content.kind == Kind::Message && !entry.pinned;
        if is_limited && dialogue_bytes >= DIALOGUE_LIMIT {
            let left_out = left_out.get_or_insert(LeftOut {
                messages: 0,
                until: entry.place.at,
                limit_bytes: DIALOGUE_LIMIT,
            });
            left_out.messages += 1;
            continue;
        }
        sessions.extend(entry.place.session.clone());
        let json = embedded(&PageEntry::new(entry, &mut turns))?;
        if is_limited {
            dialogue_bytes += json.len();
        }
        write!(out, "{separator}{json}")?;
        separator = ",\n";
    }

    let mut runs = Vec::new();
    for session in &sessions {
        runs.extend(agent_runs(store, session, is_whole, &mut turns)?);
    }
    let (runs, left_out) = (embedded(&runs)?, embedded(&left_out)?);
    write!(out, r#"],"agents":{runs},"left_out":{left_out}}}{after}"#)?;
    Ok(())
}

/// No filter can judge a task, or an agent that has no entries, so only a whole export has those.
fn agent_runs(
    store: &Store,
    session: &SessionId,
    is_whole: bool,
    turns: &mut Turns,
) -> Result<Vec<AgentRun>> {
    let agents = store.agents_of(session)?;
    if is_whole {
        for agent in &agents {
            turns.add(agent.turn());
        }
    }
    let mut runs = Vec::new();
    for agent in agents {
        let Some(turn) = turns.number(&agent.turn()) else {
            continue;
        };
        let parent = match &agent.parent_agent_id {
            Some(parent) => Some(TurnKey::of_agent(session, parent)),
            None => agent.parent_turn,
        };
        runs.push(AgentRun {
            id: agent.id,
            session_id: agent.session,
            turn,
            parent_turn: parent.and_then(|key| turns.number(&key)),
            started_at: time::iso(agent.started_at),
            agent_type: agent.agent_type,
            task: if is_whole { agent.task } else { None },
        });
    }
    Ok(runs)
}
