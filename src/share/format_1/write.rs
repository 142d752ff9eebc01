//! Turns today's records into those of format 1, leaving out what that cannot express: producers,
//! spans, commits, a turn's facts and a summary's fields.

use crate::domain::{Action, Agent, Content, Detail, Hold, Kind, Origin, Place, Tool};
use crate::share::format_1 as old;
use crate::share::record::{EntryRecord, Record};
use crate::store::{Curation, Feedback, PortableId, TombstoneKey, TurnRow};

const TOOLS: [Tool; 8] = [
    Tool::Command,
    Tool::Edit,
    Tool::Read,
    Tool::Web,
    Tool::Agent,
    Tool::Question,
    Tool::Plan,
    Tool::Slash,
];

/// Whether the first release knows the record's kind of entry or action.
fn can_express(record: &Record) -> bool {
    let kind = match record {
        Record::Action(action) => return TOOLS.contains(&action.tool),
        Record::Entry(entry) => entry.content.kind,
        Record::Curation { of, .. } => of.0,
        Record::Tombstone {
            of: TombstoneKey::Memory(kind, _) | TombstoneKey::Sighting(_, kind, _),
            ..
        } => *kind,
        _ => return true,
    };
    Kind::USUAL.contains(&kind)
}

/// Returns `None` for a record that the first release would not know.
pub fn record(record: Record) -> Option<old::Record> {
    if !can_express(&record) {
        return None;
    }
    Some(match record {
        Record::Header { format, .. } => old::Record::Header {
            format,
            version: old::VERSION,
        },
        Record::Project {
            key,
            name,
            root,
            remote,
            ..
        } => old::Record::Project {
            key,
            name,
            root,
            remote,
        },
        Record::Tombstone {
            project, of, at, ..
        } => old::Record::Tombstone {
            project,
            of: tombstone_key(of)?,
            at,
        },
        Record::Session {
            id, project, host, ..
        } => old::Record::Session {
            id: id.to_string(),
            project,
            host,
        },
        Record::Transcript { key, path } => old::Record::Transcript {
            key: key.to_string(),
            path,
        },
        Record::Copies { .. } => return None,
        Record::Turn(new) => old::Record::Turn(turn(new)),
        Record::Agent(new) => old::Record::Agent(agent(new)),
        Record::Action(new) => old::Record::Action(action(*new).into()),
        Record::Entry(new) => old::Record::Entry(entry(*new).into()),
        Record::Curation {
            project,
            of,
            curation: new,
        } => old::Record::Curation {
            project,
            of: entry_name(of),
            curation: curation(new),
        },
    })
}

fn text(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}

/// Returns `None` for what the first release has no tombstone for.
fn tombstone_key(key: TombstoneKey) -> Option<old::TombstoneKey> {
    Some(match key {
        TombstoneKey::Memory(kind, hash) | TombstoneKey::Sighting(_, kind, hash) => {
            old::TombstoneKey::Memory(kind.to_string(), hash)
        }
        TombstoneKey::Keyed(key) | TombstoneKey::Message(key) => {
            old::TombstoneKey::Keyed(key.into())
        }
        TombstoneKey::Call(key) => old::TombstoneKey::Call(key.into()),
        TombstoneKey::Outdated(key) => old::TombstoneKey::Outdated(key.into()),
        TombstoneKey::Prompt(id) => old::TombstoneKey::Prompt(id),
        TombstoneKey::Session(id) => old::TombstoneKey::Session(id.to_string()),
        TombstoneKey::Project => old::TombstoneKey::Project,
        TombstoneKey::Passage(..)
        | TombstoneKey::Blanked(..)
        | TombstoneKey::Turn(_)
        | TombstoneKey::Agent(..)
        | TombstoneKey::Name
        | TombstoneKey::SessionCutoff(_)
        | TombstoneKey::ProjectCutoff => return None,
    })
}

fn turn(turn: TurnRow) -> old::Turn {
    old::Turn {
        key: turn.key.to_string(),
        session: turn.session.to_string(),
        agent: text(turn.agent),
        previous: text(turn.previous),
        level: turn.level.to_string(),
        textless: turn.textless,
        claim: turn.opened_at,
        started_at: turn.started_at,
    }
}

fn agent(agent: Agent) -> old::Agent {
    old::Agent {
        session: agent.session.to_string(),
        id: agent.id.to_string(),
        agent_type: agent.agent_type,
        task: agent.task,
        tool_use_id: text(agent.call),
        parent_agent_id: text(agent.parent_agent_id),
        parent_turn: text(agent.parent_turn),
        started_at: agent.started_at,
    }
}

fn action(action: Action) -> old::Action {
    let error_line = action.error_line().map(String::from);
    old::Action {
        place: place(action.place),
        tool: action.tool.to_string(),
        target: action.target,
        input: action.input,
        prompt_hash: action.prompt_hash,
        result: old::ToolResult {
            outcome: action.result.outcome.to_string(),
            // Format 1 has one error line.
            detail: error_line.or(action.result.detail),
        },
    }
}

fn entry(entry: EntryRecord) -> old::Entry {
    let shown = content(entry.content);
    let mut sightings: Vec<old::Sighting> = Vec::new();
    for sighting in entry.sightings {
        // It may have differed from the entry only in what is now left out.
        let own = sighting.content.map(content).filter(|own| *own != shown);
        sightings.push(old::Sighting {
            place: place(sighting.place),
            content: own,
        });
    }
    // Format 1 has one sighting for a record, however many producers found the memory there.
    sightings.dedup_by(|later, earlier| later.place.record == earlier.place.record);
    let held_by = entry.held_by.into_iter();
    old::Entry {
        project: entry.project,
        content: shown,
        place: entry.place.map(place),
        changed_at: entry.changed_at,
        held_by: held_by
            .map(|(session, digest)| (session.to_string(), digest.0))
            .collect(),
        sightings,
    }
}

fn place(place: Place) -> old::Place {
    old::Place {
        record: place.record.into(),
        at: place.at,
        session: text(place.session),
        agent: text(place.agent),
        turn: text(place.turn),
        stream: text(place.stream),
        position: place.position,
        uuid: place.uuid,
        parent_uuid: place.parent_uuid,
        role: text(place.role),
        version: place.version,
        slug: place.slug,
        claim: place.opened_at,
    }
}

pub fn content(content: Content) -> old::Content {
    old::Content {
        kind: Some(content.kind.to_string()),
        memory_type: text(content.memory_type),
        title: content.title,
        text: content.text,
        topics: content.topics,
        files: content.files,
        confidence: content.confidence,
        quality: content.quality,
        detail: detail(content.detail),
    }
}

fn detail(detail: Detail) -> old::Detail {
    old::Detail {
        origin: match detail.origin {
            Origin::Auto => None,
            origin => Some(origin.to_string()),
        },
        files_read: detail.files_read,
        decisions: detail.decisions,
        commits: detail.commits,
        errors: detail.errors,
        quotes: detail.quotes,
        web: detail.web || detail.hold == Some(Hold::Outside),
        model: detail.model,
        extractive: detail.extractive.map(|summary| content(*summary).into()),
    }
}

fn entry_name(PortableId(kind, name): PortableId) -> old::EntryName {
    old::EntryName(kind.to_string(), name)
}

fn flagged_name((id, flag): (PortableId, bool)) -> (old::EntryName, bool) {
    (entry_name(id), flag)
}

fn event(feedback: Feedback) -> old::Event {
    old::Event {
        key: feedback.key,
        kind: feedback.kind.to_string(),
        at: feedback.at,
    }
}

fn curation(curation: Curation) -> old::Curation {
    let (merged_at, keeper) = curation.merged;
    let (replaced_at, successor) = curation.replaced;
    old::Curation {
        pinned: curation.pinned,
        merged: (merged_at, keeper.map(entry_name)),
        replaced: (replaced_at, successor.map(flagged_name)),
        events: curation.feedback.into_iter().map(event).collect(),
        links: curation.links.into_iter().map(flagged_name).collect(),
    }
}
