//! Entries as `--json` prints them. The field names and their order are a public interface.

use serde::Serialize;

use crate::domain::run::Verdict;
use crate::domain::{
    AgentId, Entry, EntryId, Hold, Kind, MemoryType, Origin, Producer, ProjectId, Role, SessionId,
    time,
};
use crate::recall::search::Hit;
use crate::recall::show::{Seen, Shown};

#[derive(Serialize)]
pub struct EntryJson<'a> {
    id: EntryId,
    kind: Kind,
    #[serde(rename = "type")]
    memory_type: Option<&'a MemoryType>,
    title: Option<&'a str>,
    text: &'a str,
    project: Option<&'a str>,
    topics: &'a [String],
    files: &'a [String],
    files_read: &'a [String],
    decisions: &'a [String],
    commits: &'a [String],
    related: &'a [EntryId],
    confidence: Option<f64>,
    quality: Option<f64>,
    usage_count: i64,
    last_used_at: Option<String>,
    hash: String,
    score: Option<f64>,
    similarity: Option<f64>,
    created_at: String,
    role: Option<Role>,
    session_id: Option<&'a SessionId>,
    uuid: Option<&'a str>,
    parent_uuid: Option<&'a str>,
    source: Option<SourceJson<'a>>,
    agent: Option<AgentJson<'a>>,
    origin: Origin,
    model: Option<&'a str>,
    pinned: bool,
    votes: i64,
    sighting_count: i64,
    merged: &'a [EntryId],
    merged_into: Option<EntryId>,
    replaces: &'a [EntryId],
    replaced_by: Option<EntryId>,
    may_replace: &'a [EntryId],
    may_be_replaced_by: &'a [EntryId],
    from_web: bool,
    producer: Option<Producer>,
    author: Option<&'a str>,
    branch: Option<&'a str>,
    pull_requests: &'a [String],
    held: Option<Hold>,
    global: bool,
    outcome: Option<Verdict>,
    error: Option<&'a str>,
    resolved_in: Option<EntryId>,
}

impl<'a> EntryJson<'a> {
    pub fn of(entry: &'a Entry) -> Self {
        let Entry {
            content,
            place,
            links,
            ..
        } = entry;
        Self {
            id: entry.id,
            kind: content.kind,
            memory_type: content.memory_type.as_ref(),
            title: content.title.as_deref(),
            text: &content.text,
            project: entry.project_name.as_deref(),
            topics: &content.topics,
            files: &content.files,
            files_read: &content.detail.files_read,
            decisions: &content.detail.decisions,
            commits: &content.detail.commits,
            related: &links.related,
            confidence: content.confidence,
            quality: entry.quality,
            usage_count: entry.usage_count,
            last_used_at: entry.last_used_at.map(time::iso),
            hash: entry.hash(),
            score: None,
            similarity: None,
            created_at: time::iso(place.at),
            role: place.role,
            session_id: place.session.as_ref(),
            uuid: place.uuid.as_deref(),
            parent_uuid: place.parent_uuid.as_deref(),
            source: SourceJson::of(entry),
            agent: AgentJson::of(entry),
            origin: content.detail.origin,
            model: content.detail.model.as_deref(),
            pinned: entry.pinned,
            votes: entry.votes,
            sighting_count: entry.sighting_count,
            merged: &links.merged,
            merged_into: links.merged_into,
            replaces: &links.replaces,
            replaced_by: links.replaced_by,
            may_replace: &links.may_replace,
            may_be_replaced_by: &links.may_be_replaced_by,
            from_web: content.detail.web,
            producer: content.producer,
            author: content.detail.author.as_deref(),
            branch: entry.turn.branch.as_deref(),
            pull_requests: &content.detail.pull_requests,
            held: content.detail.hold.filter(|_| !entry.pinned),
            global: content.detail.global || entry.project == ProjectId::GLOBAL,
            outcome: content.detail.outcome,
            error: content.detail.error.as_deref(),
            resolved_in: links.resolved_in,
        }
    }

    pub fn of_hit(entry: &'a Entry, hit: &Hit) -> Self {
        Self {
            score: hit.score.map(to_thousandths),
            similarity: hit.similarity.map(to_thousandths),
            ..Self::of(entry)
        }
    }
}

fn to_thousandths(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

#[derive(Serialize)]
struct SourceJson<'a> {
    file: Option<&'a str>,
    line: Option<i64>,
    host: &'a str,
    version: Option<&'a str>,
}

impl<'a> SourceJson<'a> {
    fn of(entry: &'a Entry) -> Option<Self> {
        let source = entry.source.as_ref()?;
        Some(Self {
            file: source.file.as_deref(),
            line: source.line,
            host: &source.host,
            version: entry.place.version.as_deref(),
        })
    }
}

#[derive(Serialize)]
struct AgentJson<'a> {
    id: &'a AgentId,
    #[serde(rename = "type")]
    agent_type: Option<&'a str>,
    parent_agent_id: Option<&'a AgentId>,
    tool_use_id: Option<&'a str>,
    is_sidechain: bool,
    slug: Option<&'a str>,
}

impl<'a> AgentJson<'a> {
    fn of(entry: &'a Entry) -> Option<Self> {
        let agent = entry.agent.as_ref()?;
        Some(Self {
            id: &agent.id,
            agent_type: agent.agent_type.as_deref(),
            parent_agent_id: agent.parent_agent_id.as_ref(),
            tool_use_id: agent.tool_use_id(),
            is_sidechain: true,
            slug: entry.place.slug.as_deref(),
        })
    }
}

#[derive(Serialize)]
pub struct ShownJson<'a> {
    #[serde(flatten)]
    entry: EntryJson<'a>,
    sightings: Vec<SightingJson<'a>>,
    context: Vec<EntryJson<'a>>,
}

impl<'a> ShownJson<'a> {
    pub fn of(shown: &'a Shown) -> Self {
        Self {
            entry: EntryJson::of(&shown.entry),
            sightings: shown.sightings.iter().map(SightingJson::of).collect(),
            context: shown.context.iter().map(EntryJson::of).collect(),
        }
    }
}

#[derive(Serialize)]
struct SightingJson<'a> {
    created_at: String,
    session_id: Option<&'a SessionId>,
    uuid: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<i64>,
    text: &'a str,
}

impl<'a> SightingJson<'a> {
    fn of(seen: &'a Seen) -> Self {
        Self {
            created_at: time::iso(seen.place.at),
            session_id: seen.place.session.as_ref(),
            uuid: seen.place.uuid.as_deref(),
            file: seen.file.as_deref(),
            line: seen.line,
            text: &seen.text,
        }
    }
}
