//! Gives what another tool stored a project, a session and a key, and joins it like any entry.

use anyhow::Result;

use super::entries::Joined;
use super::{Driver, Target};
use crate::capture::placing::Placed;
use crate::capture::provisional::{self, Occurrence};
use crate::config::Config;
use crate::domain::{
    Agent, AgentId, Content, Detail, Kind, Message, Origin, Place, Producer, ProjectId, RecordKey,
    Role, SessionId, extend_unique,
};
use crate::project::{self, Project};
use crate::redact::redact;
use crate::share::import::item::{Body, Draft, Foreign, ForeignProject};
use crate::share::record::{EntryRecord, SightingRecord};
use crate::store::{ProjectEvidence, SessionRow, Tx};
use crate::text::{self, hash};
use crate::{extract, transcript};

const OBSERVATION_CONFIDENCE: f64 = 0.7;
const QUALITY: f64 = 0.6;
const MAX_TITLE: usize = 100;

/// Where in our store something goes.
struct Location {
    project: ProjectId,
    root: Option<String>,
    session: SessionId,
    /// It has no record yet.
    place: Place,
}

impl Driver<'_> {
    pub(super) fn join_foreign(&mut self, tx: &Tx, foreign: Foreign) -> Result<()> {
        let Some(location) = self.locate(tx, &foreign)? else {
            self.count_withheld();
            return Ok(());
        };
        let config = &self.app.config;
        let root = location.root.as_deref();
        match foreign.body {
            Body::Prompt { text, position } => {
                if config.capture.messages
                    && let Some(text) = text
                    && let Some(text) = transcript::clean_message(&text, config)
                {
                    return self.join_prompt(tx, location, text, position);
                }
            }
            Body::Observation {
                draft,
                agent,
                agent_type,
            } => {
                if let Some(content) = content(Kind::Observation, draft, root, config) {
                    let agent = agent.map(|id| Agent {
                        session: location.session.clone(),
                        id: AgentId::from(redact(&id)),
                        agent_type: agent_type.as_deref().map(redact),
                        started_at: foreign.at,
                        ..Agent::default()
                    });
                    return self.join_observation(tx, location, content, agent);
                }
            }
            Body::Summary { draft, scope } => {
                if let Some(content) = content(Kind::Summary, draft, root, config) {
                    let hash = hash::key(&[&scope, &hash::content(&content.text)]);
                    let key = RecordKey::Host(format!("{}:{hash}", foreign.tool));
                    return self.join_summary(tx, location, content, key);
                }
            }
        }
        // Its text is empty or excluded.
        self.count_withheld();
        Ok(())
    }

    /// Returns `None` for an excluded or forgotten project or session.
    fn locate(&mut self, tx: &Tx, foreign: &Foreign) -> Result<Option<Location>> {
        let key = &foreign.project.key;
        if !self.projects.contains_key(key) {
            let target = self.join_foreign_project(tx, &foreign.project)?;
            self.projects.insert(key.clone(), target);
        }
        let Some(target) = self.projects[key].clone() else {
            return Ok(None);
        };
        let session = SessionId::from(redact(&foreign.session));
        let row = SessionRow {
            id: session.clone(),
            host: foreign.tool.into(),
            project: target.id,
        };
        tx.ensure_session(&row, ProjectEvidence::Payload)?;
        // A session that we have read ourselves settles a name that two projects share.
        let project = match tx.transcript_of(&session)? {
            Some(_) => tx.session_project(&session)?.unwrap_or(target.id),
            None => target.id,
        };
        if tx.is_cut_off(project, &session, foreign.at)? {
            return Ok(None);
        }
        let place = Place {
            at: foreign.at,
            session: Some(session.clone()),
            opened_at: foreign.at,
            ..Place::default()
        };
        Ok(Some(Location {
            project,
            root: target.root,
            session,
            place,
        }))
    }

    /// Maps a name to one of our projects where only one can be meant, and remembers the choice.
    fn join_foreign_project(&self, tx: &Tx, theirs: &ForeignProject) -> Result<Option<Target>> {
        let named = Project::named(&theirs.name);
        let mut on_disk: Vec<Project> = theirs
            .folders
            .iter()
            .map(|folder| Project::of(folder))
            .collect();
        on_disk.retain(|project| project.name == named.name);
        on_disk.dedup_by_key(|project| project.root.clone());
        let ours = tx.projects_named(&named.name)?;
        let likely = match (ours.as_slice(), on_disk.as_slice()) {
            ([only], _) => &only.project,
            (_, [only]) => only,
            _ => &named,
        };
        if self.is_excluded(likely) {
            return Ok(None);
        }
        let id = match tx.find_project(&named)? {
            Some(id) => id,
            None => tx.ensure_project(likely)?,
        };
        tx.add_alias(id, &named.key())?;
        let root = likely.root.clone();
        Ok(Some(Target { id, root }))
    }

    /// A prompt is provisional text, so that the transcript's own record can take it over.
    fn join_prompt(
        &mut self,
        tx: &Tx,
        location: Location,
        text: String,
        position: i64,
    ) -> Result<()> {
        let digest = transcript::digest(None, Role::User, &text);
        let repeats = self
            .repeats
            .entry((location.session.clone(), digest))
            .or_insert(0);
        let occurrence = provisional::key_for(tx, &location.session, digest, *repeats)?;
        *repeats += 1;
        let Occurrence::Unseen(record) = occurrence else {
            self.count_known();
            return Ok(());
        };
        let place = Place {
            record,
            position,
            role: Some(Role::User),
            ..location.place
        };
        match self.place_message(tx, location.project, &Message::new(place, text), digest)? {
            Placed::Forgotten => self.count_withheld(),
            placed => self
                .report
                .tally
                .count(Kind::Message, placed == Placed::New),
        }
        Ok(())
    }

    fn join_observation(
        &mut self,
        tx: &Tx,
        location: Location,
        content: Content,
        agent: Option<Agent>,
    ) -> Result<()> {
        // However often a session repeats an observation, that is one sighting: the first.
        let hash = hash::content(&content.text);
        let place = Place {
            record: RecordKey::synthetic(&[location.session.as_str(), &hash]),
            agent: agent.as_ref().map(|agent| agent.id.clone()),
            ..location.place
        };
        if tx.sightings_at(&place.record)?.is_empty() {
            let entry = EntryRecord {
                content,
                sightings: vec![SightingRecord {
                    place,
                    content: None,
                }],
                ..EntryRecord::default()
            };
            if self.join_entry(tx, location.project, entry)? == Joined::Withheld {
                return Ok(());
            }
        } else {
            self.count_known();
        }
        if let Some(agent) = agent {
            tx.save_agent(&agent)?;
        }
        Ok(())
    }

    fn join_summary(
        &mut self,
        tx: &Tx,
        location: Location,
        content: Content,
        record: RecordKey,
    ) -> Result<()> {
        // A repeat is no revision: the first stands.
        if tx.keyed(&record)?.is_some() {
            self.count_known();
            return Ok(());
        }
        let entry = EntryRecord {
            content,
            place: Some(Place {
                record,
                ..location.place
            }),
            ..EntryRecord::default()
        };
        self.join_entry(tx, location.project, entry)?;
        Ok(())
    }
}

/// Redacts a draft and completes it. Returns `None` for an empty or excluded text.
fn content(kind: Kind, draft: Draft, root: Option<&str>, config: &Config) -> Option<Content> {
    let mut lines = draft.lines;
    lines.extend(draft.facts.iter().map(|fact| format!("- {}", redact(fact))));
    let text = transcript::clean_message(&lines.join("\n"), config)?;
    let title = match draft.title {
        Some(title) => text::excerpt(&redact(&title), MAX_TITLE),
        None => extract::title(&text),
    };
    let mut topics: Vec<String> = draft.topics.iter().map(|topic| redact(topic)).collect();
    if config.capture.auto_tag {
        extend_unique(&mut topics, extract::topics::of(&text));
    }
    Some(Content {
        kind,
        memory_type: Some(redact(draft.memory_type.as_str()).into()),
        producer: Some(Producer::Import),
        title: Some(title),
        text,
        topics,
        files: clean_paths(&draft.files, root),
        confidence: (kind == Kind::Observation).then_some(OBSERVATION_CONFIDENCE),
        quality: Some(QUALITY),
        detail: Detail {
            origin: Origin::Import,
            files_read: clean_paths(&draft.files_read, root),
            ..Detail::default()
        },
    })
}

fn clean_paths(paths: &[String], root: Option<&str>) -> Vec<String> {
    paths
        .iter()
        .map(|path| project::relative(&redact(path), root))
        .collect()
}
