//! Turns the records of format 1 into today's. It fills in what they lack just as the store's
//! migration does, so that an old export adds nothing to the store that it came from.

use std::collections::HashMap;

use anyhow::Result;

use crate::domain::time::Millis;
use crate::domain::{
    Action, Agent, Content, Detail, Digest, Gist, Hold, Kind, Origin, Place, Producer, RecordKey,
    Tool, ToolResult, TurnFacts,
};
use crate::share::format_1 as old;
use crate::share::record::{EntryRecord, Record, SightingRecord};
use crate::store::{Curation, Feedback, PortableId, TombstoneKey, TurnRow};

/// Starts the key of a plan that came in a prompt, and so has no call.
const PLAN_KEY: &str = "plan:";

/// Reads one export's records, in order. Format 1 took every tool call's id for unique, and only
/// a call's own line tells its scope.
#[derive(Default)]
pub struct Reader {
    /// Today's key for each call that needed a scope.
    scoped: HashMap<RecordKey, RecordKey>,
    /// The agents whose call has not been read yet, by its old key.
    waiting: HashMap<RecordKey, Vec<Agent>>,
    /// When each forgotten call was forgotten, by its old key.
    forgotten: HashMap<RecordKey, Millis>,
}

impl Reader {
    /// A call is followed by the agents that named it earlier, now with its scope.
    pub fn records(&mut self, record: old::Record) -> Result<Vec<Record>> {
        let record = match record {
            old::Record::Header { format, version } => Record::Header { format, version },
            old::Record::Project {
                key,
                name,
                root,
                remote,
            } => Record::Project {
                key,
                name,
                root,
                remote,
                named_at: 0,
                aliases: Vec::new(),
            },
            old::Record::Tombstone { project, of, at } => {
                let of = tombstone_key(of)?;
                if let TombstoneKey::Call(call) = &of {
                    self.forgotten.insert(call.clone(), at);
                }
                Record::Tombstone {
                    project,
                    of,
                    at,
                    only_bars: false,
                }
            }
            old::Record::Session { id, project, host } => Record::Session {
                moved_at: 0,
                id: id.into(),
                project,
                host,
            },
            old::Record::Transcript { key, path } => Record::Transcript {
                key: key.into(),
                path,
            },
            old::Record::Turn(old) => Record::Turn(turn(old)?),
            old::Record::Agent(old) => Record::Agent(self.scope_agent(agent(old))),
            old::Record::Action(old) => return Ok(self.scope_action(action(*old)?)),
            old::Record::Entry(old) => Record::Entry(self.entry(*old)?.into()),
            old::Record::Curation {
                project,
                of,
                curation: old,
            } => Record::Curation {
                project,
                of: portable_id(of)?,
                curation: curation(old)?,
            },
        };
        Ok(vec![record])
    }

    fn scope_agent(&mut self, mut agent: Agent) -> Agent {
        if let Some(call) = agent.call.clone() {
            match self.scoped.get(&call) {
                Some(scoped) => agent.call = Some(scoped.clone()),
                None => self.waiting.entry(call).or_default().push(agent.clone()),
            }
        }
        agent
    }

    fn scope_action(&mut self, mut action: Action) -> Vec<Record> {
        let agents = self.waiting.remove(&action.place.record);
        let Some(scoped) = scoped_key(&action) else {
            return vec![Record::Action(action.into())];
        };
        let unscoped = std::mem::replace(&mut action.place.record, scoped.clone());
        let mut records = vec![Record::Action(action.into())];
        if let Some(at) = self.forgotten.remove(&unscoped) {
            let of = TombstoneKey::Call(scoped.clone());
            records.push(Record::Tombstone {
                project: None,
                of,
                at,
                only_bars: false,
            });
        }
        for mut agent in agents.into_iter().flatten() {
            agent.call = Some(scoped.clone());
            records.push(Record::Agent(agent));
        }
        self.scoped.insert(unscoped, scoped);
        records
    }

    fn entry(&self, entry: old::Entry) -> Result<EntryRecord> {
        let mut sightings = Vec::new();
        for sighting in entry.sightings {
            let mut place = place(sighting.place)?;
            if let Some(scoped) = self.scoped.get(&place.record) {
                place.record = scoped.clone();
            }
            let mut own = content(sighting.content.unwrap_or_else(|| entry.content.clone()))?;
            own.producer = Some(sighting_producer(&own, &place));
            sightings.push(SightingRecord {
                place,
                content: Some(own),
            });
        }
        let held_by = entry.held_by.into_iter();
        Ok(EntryRecord {
            project: entry.project,
            content: content(entry.content)?,
            place: convert(entry.place, place)?,
            changed_at: entry.changed_at,
            held_by: held_by
                .map(|(session, digest)| (session.into(), Digest(digest)))
                .collect(),
            distilled: false,
            sightings,
        })
    }
}

/// `None` if the action's key needs no scope, or has one because a later release wrote it.
fn scoped_key(action: &Action) -> Option<RecordKey> {
    let place = &action.place;
    let RecordKey::Host(id) = &place.record else {
        return None;
    };
    if action.tool == Tool::Slash || id.starts_with(PLAN_KEY) {
        return None;
    }
    let key = RecordKey::call(id, place.uuid.as_deref(), place.turn.as_ref()?);
    (key != place.record).then_some(key)
}

fn sighting_producer(content: &Content, place: &Place) -> Producer {
    match content.detail.origin {
        Origin::Import => Producer::Import,
        // Only `memory_capture` gave its notes a session.
        Origin::Manual if place.session.is_some() => Producer::Assistant,
        Origin::Manual => Producer::Person,
        Origin::Auto if content.kind == Kind::Insight => Producer::Assistant,
        Origin::Auto => Producer::Rule,
    }
}

/// Gives a summary its producer and its fields.
fn complete_summary(summary: &mut Content) {
    if summary.detail.origin == Origin::Import {
        summary.producer = Some(Producer::Import);
        return;
    }
    summary.producer = match summary.detail.model {
        Some(_) => Some(Producer::Model),
        None => Some(Producer::Rule),
    };
    if summary.detail.extractive.is_none() {
        summary.detail.gist = Some(Gist::from_format_1(&summary.text));
    }
}

/// Converts a field that may be absent.
fn convert<Old, New>(field: Option<Old>, to_new: fn(Old) -> Result<New>) -> Result<Option<New>> {
    match field {
        Some(old) => Ok(Some(to_new(old)?)),
        None => Ok(None),
    }
}

fn tombstone_key(key: old::TombstoneKey) -> Result<TombstoneKey> {
    Ok(match key {
        old::TombstoneKey::Memory(kind, hash) => TombstoneKey::Memory(kind.parse()?, hash),
        old::TombstoneKey::Keyed(key) => TombstoneKey::Keyed(key.into()),
        old::TombstoneKey::Call(key) => TombstoneKey::Call(key.into()),
        old::TombstoneKey::Outdated(key) => TombstoneKey::Outdated(key.into()),
        old::TombstoneKey::Prompt(id) => TombstoneKey::Prompt(id),
        old::TombstoneKey::Session(id) => TombstoneKey::Session(id.into()),
        old::TombstoneKey::Project => TombstoneKey::Project,
    })
}

fn turn(turn: old::Turn) -> Result<TurnRow> {
    Ok(TurnRow {
        key: turn.key.into(),
        session: turn.session.into(),
        agent: turn.agent.map(Into::into),
        previous: turn.previous.map(Into::into),
        level: turn.level.parse()?,
        textless: turn.textless,
        sealed: false,
        opened_at: turn.claim,
        started_at: turn.started_at,
        follows: None,
        facts: TurnFacts::default(),
    })
}

fn agent(agent: old::Agent) -> Agent {
    Agent {
        session: agent.session.into(),
        id: agent.id.into(),
        agent_type: agent.agent_type,
        task: agent.task,
        call: agent.tool_use_id.map(Into::into),
        parent_agent_id: agent.parent_agent_id.map(Into::into),
        parent_turn: agent.parent_turn.map(Into::into),
        started_at: agent.started_at,
    }
}

fn action(action: old::Action) -> Result<Action> {
    Ok(Action {
        place: place(action.place)?,
        tool: action.tool.parse()?,
        target: action.target,
        input: action.input,
        prompt_hash: action.prompt_hash,
        result: ToolResult {
            outcome: action.result.outcome.parse()?,
            detail: action.result.detail,
        },
    })
}

fn place(place: old::Place) -> Result<Place> {
    Ok(Place {
        record: place.record.into(),
        at: place.at,
        session: place.session.map(Into::into),
        agent: place.agent.map(Into::into),
        turn: place.turn.map(Into::into),
        stream: place.stream.map(Into::into),
        position: place.position,
        uuid: place.uuid,
        parent_uuid: place.parent_uuid,
        role: convert(place.role, |role| role.parse())?,
        version: place.version,
        slug: place.slug,
        opened_at: place.claim,
    })
}

/// A memory other than a summary gets its producer from its sightings.
pub fn content(content: old::Content) -> Result<Content> {
    let mut content = Content {
        kind: convert(content.kind, |kind| kind.parse())?.unwrap_or(Kind::Note),
        memory_type: content.memory_type.map(Into::into),
        producer: None,
        title: content.title,
        text: content.text,
        topics: content.topics,
        files: content.files,
        confidence: content.confidence,
        quality: content.quality,
        detail: detail(content.detail)?,
    };
    if content.kind == Kind::Summary {
        complete_summary(&mut content);
    }
    Ok(content)
}

fn detail(detail: old::Detail) -> Result<Detail> {
    Ok(Detail {
        origin: convert(detail.origin, |origin| origin.parse())?.unwrap_or(Origin::Auto),
        files_read: detail.files_read,
        decisions: detail.decisions,
        commits: detail.commits,
        errors: detail.errors,
        quotes: detail.quotes,
        web: detail.web,
        hold: detail.web.then_some(Hold::Outside),
        model: detail.model,
        extractive: convert(detail.extractive, |summary| content(*summary))?.map(Box::new),
        ..Detail::default()
    })
}

fn portable_id(old::EntryName(kind, name): old::EntryName) -> Result<PortableId> {
    Ok(PortableId(kind.parse()?, name))
}

fn flagged_id((name, flag): (old::EntryName, bool)) -> Result<(PortableId, bool)> {
    Ok((portable_id(name)?, flag))
}

fn feedback(event: old::Event) -> Result<Feedback> {
    Ok(Feedback {
        key: event.key,
        kind: event.kind.parse()?,
        at: event.at,
    })
}

fn curation(curation: old::Curation) -> Result<Curation> {
    let (merged_at, keeper) = curation.merged;
    let (replaced_at, successor) = curation.replaced;
    Ok(Curation {
        pinned: curation.pinned,
        merged: (merged_at, convert(keeper, portable_id)?),
        replaced: (replaced_at, convert(successor, flagged_id)?),
        feedback: curation
            .events
            .into_iter()
            .map(feedback)
            .collect::<Result<_>>()?,
        links: curation
            .links
            .into_iter()
            .map(flagged_id)
            .collect::<Result<_>>()?,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(reader: &mut Reader, line: Value) -> Value {
        let records = reader.records(serde_json::from_value(line).unwrap());
        serde_json::to_value(records.unwrap()).unwrap()
    }

    #[test]
    fn the_released_export_is_written_back_as_it_was() {
        let mut reader = Reader::default();
        for line in include_str!("../../../tests/fixtures/version-1/export.jsonl").lines() {
            for record in reader.records(serde_json::from_str(line).unwrap()).unwrap() {
                let written = serde_json::to_string(&old::write::record(record)).unwrap();
                assert_eq!(written, line);
            }
        }
    }

    #[test]
    fn a_call_and_all_that_names_it_get_one_scope() {
        let mut reader = Reader::default();
        let place = json!({"record": "call_1", "session": "s1", "turn": "t1"});
        read(
            &mut reader,
            json!({"record": "agent", "tool_use_id": "call_1"}),
        );
        let call = read(
            &mut reader,
            json!({"record": "action", "tool": "agent", "place": place}),
        );
        assert_eq!(call[0]["place"]["record"], "call:t1/call_1");
        assert_eq!(call[1]["call"], "call:t1/call_1");

        let entry =
            json!({"record": "entry", "kind": "observation", "sightings": [{"place": place}]});
        let sighting = &read(&mut reader, entry)[0]["sightings"][0];
        assert_eq!(sighting["place"]["record"], "call:t1/call_1");
        assert_eq!(sighting["content"]["producer"], "rule");
    }
}
