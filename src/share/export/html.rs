//! One page that holds its data, its style and its script, and asks nothing of the network.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::domain::{AgentId, Entry, EntryId, Kind, MemoryType, Role, SessionId, is_default, time};
use crate::recall::tree;
use crate::store::Store;

const PAGE: &str = include_str!("page/index.html");
const STYLE: &str = include_str!("page/style.css");
/// One script, since a page without a server cannot load modules.
const SCRIPT: &str = concat!(
    include_str!("page/common.js"),
    include_str!("page/search.js"),
    include_str!("page/state.js"),
    include_str!("page/markdown.js"),
    include_str!("page/entries.js"),
    include_str!("page/sessions.js"),
    include_str!("page/chart.js"),
    include_str!("page/controls.js"),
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
    created_at: String,
    #[serde(skip_serializing_if = "is_default")]
    role: Option<Role>,
    #[serde(skip_serializing_if = "is_default")]
    session_id: Option<SessionId>,
    #[serde(skip_serializing_if = "is_default")]
    agent: Option<PageAgent>,
    #[serde(skip_serializing_if = "is_default")]
    model: Option<String>,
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

impl From<Entry> for PageEntry {
    fn from(entry: Entry) -> Self {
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
            created_at: time::iso(place.at),
            role: place.role,
            session_id: place.session,
            agent,
            model: content.detail.model,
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

pub fn write(store: &Store, ids: &[EntryId], out: &mut impl Write) -> Result<()> {
    let page = PAGE
        .replace("/*STYLE*/", STYLE)
        .replace("/*SCRIPT*/", SCRIPT);
    let (before, after) = page
        .split_once("/*DATA*/")
        .context("the page has no place for its data")?;
    let now = time::iso(time::now());
    write!(out, r#"{before}{{"exported_at":"{now}","entries":["#)?;

    let mut sessions = BTreeSet::new();
    let mut separator = "";
    for id in ids {
        if let Some(entry) = store.entry(*id)?
            && entry.links.merged_into.is_none()
        {
            sessions.extend(entry.place.session.clone());
            write!(out, "{separator}{}", embedded(&PageEntry::from(entry))?)?;
            separator = ",\n";
        }
    }

    // A tree quotes prompts and replies, which must not get out if the filters leave them out.
    let included: BTreeSet<EntryId> = ids.iter().copied().collect();
    let mut trees = Vec::new();
    for session in &sessions {
        trees.push(tree::of_session(store, session, &|id| {
            included.contains(&id)
        })?);
    }
    write!(out, r#"],"sessions":{}}}{after}"#, embedded(&trees)?)?;
    Ok(())
}
