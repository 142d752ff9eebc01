//! Imports claude-mem's observations, summaries and prompts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::in_slices;
use crate::app::App;
use crate::capture::derive::Derivation;
use crate::capture::placing::{self, Placed};
use crate::capture::{Tally, note, payload, source};
use crate::domain::{Agent, Content, Detail, Id, Kind, Message, Origin, Place, Role, time};
use crate::project::{self, Project};
use crate::redact::redact;
use crate::store::claude_mem::{Database, Row};
use crate::store::{Evidence, Grave, Tx};
use crate::text::{self, hash};
use crate::{extract, paths, transcript};

const HOST: &str = "claude-mem";

/// Where claude-mem keeps its database on this machine, if it has one.
pub fn usual_path() -> Option<PathBuf> {
    const KEY: &str = "CLAUDE_MEM_DATA_DIR";
    let usual = paths::home()?.join(".claude-mem");
    let configured = || {
        let bytes = std::fs::read(usual.join("settings.json")).ok()?;
        let settings: Value = serde_json::from_str(&text::decode(&bytes).ok()?).ok()?;
        settings[KEY]
            .as_str()
            .or(settings["env"][KEY].as_str())
            .map(paths::expand_home)
    };
    let folder = paths::from_env(KEY)
        .or_else(configured)
        .unwrap_or_else(|| usual.clone());
    Some(folder.join("claude-mem.db")).filter(|path| path.is_file())
}

struct Importer<'a> {
    app: &'a App,
    database: &'a Database,
    tally: &'a mut Tally,
    /// The host's session id and the project's name, by either of claude-mem's session ids.
    sessions: HashMap<String, (String, String)>,
    /// Our project and its folder for each of its names; `None` if it is excluded.
    projects: HashMap<String, Option<(Id, Option<String>)>>,
    /// How often each session has said each prompt.
    ordinals: HashMap<(String, i64), usize>,
}

/// A row's project, the project's folder, and its place.
type Located = (Id, Option<String>, Place);

pub fn import(app: &App, path: &Path, tally: &mut Tally) -> Result<()> {
    let Some(database) = Database::open(path)? else {
        return Err(super::unknown_format(path));
    };
    let (mut sessions, projects, ordinals): (HashMap<_, _>, _, _) = Default::default();
    database.read("sdk_sessions", |rows| {
        for row in rows {
            let known = (
                row.get("content_session_id")
                    .unwrap_or_default()
                    .to_string(),
                row.get("project").unwrap_or_default().to_string(),
            );
            sessions.extend(
                ["content_session_id", "memory_session_id"]
                    .iter()
                    .filter_map(|id| Some((row.get(id)?.to_string(), known.clone()))),
            );
        }
        Ok(())
    })?;
    let mut importer = Importer {
        app,
        database: &database,
        tally,
        sessions,
        projects,
        ordinals,
    };
    type Step<'a> = fn(&mut Importer<'a>, &Tx, &Row, Located) -> Result<()>;
    let tables: [(&str, Step); 3] = [
        ("user_prompts", Importer::prompt),
        ("observations", Importer::observation),
        ("session_summaries", Importer::summary),
    ];
    for (table, step) in tables {
        database.read(table, |rows| {
            in_slices(app, rows.iter(), |tx, row| {
                match importer.locate(tx, row)? {
                    Some(located) => step(&mut importer, tx, row, located),
                    None => importer.withhold(),
                }
            })
        })?;
    }
    Ok(())
}

/// A JSON list, or one bare value.
fn list(row: &Row, column: &str) -> Vec<String> {
    let items = row
        .get(column)
        .map(|json| serde_json::from_str(json).unwrap_or_else(|_| Value::from([json])));
    items
        .iter()
        .filter_map(Value::as_array)
        .flatten()
        .filter_map(Value::as_str)
        .map(redact)
        .collect()
}

impl Importer<'_> {
    fn withhold(&mut self) -> Result<()> {
        self.tally.withheld += 1;
        Ok(())
    }

    /// Maps a name to one of our projects where only one can be meant, and remembers the choice.
    fn project(&mut self, tx: &Tx, name: &str) -> Result<Option<(Id, Option<String>)>> {
        if let Some(known) = self.projects.get(name) {
            return Ok(known.clone());
        }
        // A worktree is `<parent>/<worktree>`.
        let named = Project::named(name.split('/').next().unwrap_or(name));
        let mut folders: Vec<Project> = self
            .database
            .folders(name)?
            .iter()
            .map(|folder| Project::of(folder))
            .collect();
        folders.retain(|project| project.name == named.name);
        folders.dedup_by_key(|project| project.root.clone());
        let ours = tx.projects_named(&named.name)?;
        let likely = match (ours.as_slice(), folders.as_slice()) {
            ([only], _) => &only.project,
            (_, [only]) => only,
            _ => &named,
        };
        let root = likely.root.clone();
        let mapped = if source::is_excluded(
            root.as_deref().unwrap_or(&named.name),
            likely,
            &self.app.config,
        ) {
            None
        } else {
            let id = tx
                .find_project(&named)?
                .map_or_else(|| tx.ensure_project(likely), Ok)?;
            tx.alias_project(id, &named)?;
            Some((id, root))
        };
        self.projects.insert(name.into(), mapped.clone());
        Ok(mapped)
    }

    /// Returns `None` for a row of an excluded or forgotten project or session.
    fn locate(&mut self, tx: &Tx, row: &Row) -> Result<Option<Located>> {
        let own_id = row
            .get("content_session_id")
            .or(row.get("memory_session_id"))
            .unwrap_or(HOST);
        let (session, of_session) = self
            .sessions
            .get(own_id)
            .cloned()
            .unwrap_or_else(|| (own_id.into(), String::new()));
        let name = row
            .get("merged_into_project")
            .or(row.get("project"))
            .unwrap_or(&of_session);
        let Some((project, root)) = self.project(
            tx,
            if name.is_empty() {
                "unknown-project"
            } else {
                name
            },
        )?
        else {
            return Ok(None);
        };

        let epoch = row
            .get("created_at_epoch")
            .and_then(|epoch| epoch.parse::<i64>().ok());
        let at = epoch.map(|epoch| {
            if epoch < 1_000_000_000_000 {
                epoch.saturating_mul(1000)
            } else {
                epoch
            }
        });
        let at = at
            .or_else(|| time::parse(row.get("created_at")?))
            .unwrap_or(0);
        let session = redact(&session);
        tx.ensure_session(&session, HOST, project, Evidence::Payload)?;
        // A session that we have read ourselves settles a name that two projects share.
        let has_transcript = tx.transcript_of(&session)?.is_some();
        let project = tx
            .session_project(&session)?
            .filter(|_| has_transcript)
            .unwrap_or(project);
        let is_forgotten = tx.was_forgotten(project, Some(&session), at)?;
        Ok((!is_forgotten).then(|| {
            (
                project,
                root,
                Place {
                    at,
                    session: Some(session),
                    claim: at,
                    ..Place::default()
                },
            )
        }))
    }

    /// Returns `None` for an empty or excluded text.
    fn content(
        &self,
        kind: Kind,
        class: &str,
        lines: &[String],
        row: &Row,
        root: Option<&str>,
    ) -> Option<Content> {
        let text = transcript::clean_message(&lines.join("\n"), &self.app.config)?;
        let files = |column| {
            list(row, column)
                .iter()
                .map(|file| project::relative(file, root))
                .collect::<Vec<_>>()
        };
        let title = row.get("title").or(row.get("request")).map_or_else(
            || extract::title(&text),
            |title| text::excerpt(&redact(title), 100),
        );
        let mut content = Content {
            kind,
            class: Some(redact(&note::spell_type(class))),
            title: Some(title),
            text,
            topics: list(row, "concepts"),
            files: [files("files_modified"), files("files_edited")].concat(),
            confidence: (kind == Kind::Observation).then_some(0.7),
            quality: Some(0.6),
            detail: Detail {
                origin: Origin::Import,
                files_read: files("files_read"),
                ..Detail::default()
            },
        };
        if self.app.config.capture.auto_tag {
            crate::domain::extend_unique(&mut content.topics, extract::topics::of(&content.text));
        }
        Some(content)
    }

    fn observation(
        &mut self,
        tx: &Tx,
        row: &Row,
        (project, root, mut place): Located,
    ) -> Result<()> {
        let prose = ["title", "subtitle", "narrative", "text"]
            .iter()
            .filter_map(|column| row.get(column))
            .map(String::from);
        let lines: Vec<String> = prose
            .chain(list(row, "facts").iter().map(|fact| format!("- {fact}")))
            .collect();
        let Some(content) = self.content(
            Kind::Observation,
            row.get("type").unwrap_or("discovery"),
            &lines,
            row,
            root.as_deref(),
        ) else {
            return self.withhold();
        };
        let (hash, session) = (
            hash::content(&content.text),
            place.session.clone().unwrap_or_default(),
        );
        if tx
            .tombstone(&Grave::Memory(content.kind, hash.clone()), project)?
            .is_some()
        {
            return self.withhold();
        }
        // However often a session repeats an observation, that is one sighting: the earliest.
        place.record = format!("@{}", hash::key(&[&session, &hash]));
        place.agent = row.get("agent_id").map(redact);
        if let Some(id) = place.agent.clone() {
            tx.save_agent(&Agent {
                session,
                id,
                agent_type: row.get("agent_type").map(redact),
                started_at: place.at,
                ..Agent::default()
            })?;
        }
        let is_new = tx.sightings_at(&place.record)?.is_empty()
            && tx.sight(project, &hash, &content, &place)?.1;
        self.tally.count(Kind::Observation, is_new);
        Ok(())
    }

    fn summary(&mut self, tx: &Tx, row: &Row, (project, root, mut place): Located) -> Result<()> {
        let parts = [
            ("Asked", "request"),
            ("Result", "completed"),
            ("Investigated", "investigated"),
            ("Learned", "learned"),
            ("Next", "next_steps"),
            ("Notes", "notes"),
        ];
        let lines: Vec<String> = parts
            .iter()
            .filter_map(|(label, column)| Some(format!("{label}: {}", row.get(column)?)))
            .collect();
        let Some(content) = self.content(Kind::Summary, "turn", &lines, row, root.as_deref())
        else {
            return self.withhold();
        };
        place.record = format!(
            "{HOST}:{}",
            hash::key(&[
                row.get("project").unwrap_or_default(),
                &hash::content(&content.text)
            ])
        );
        if tx.is_buried(&Grave::Keyed(place.record.clone()))? {
            return self.withhold();
        }
        let is_new = tx.keyed(&place.record)?.is_none();
        if is_new {
            tx.save_entry(None, project, &content, &place, 0)?;
        }
        self.tally.count(Kind::Summary, is_new);
        Ok(())
    }

    /// A prompt is stored like payload text, so that the transcript's own record can take it over.
    fn prompt(&mut self, tx: &Tx, row: &Row, (project, _, place): Located) -> Result<()> {
        let config = &self.app.config;
        let typed = row
            .get("prompt_text")
            .and_then(transcript::typed_text)
            .filter(|_| config.capture.messages);
        let Some(text) = typed.and_then(|typed| transcript::clean_message(&typed, config)) else {
            return self.withhold();
        };
        let (session, saying) = (
            place.session.clone().unwrap_or_default(),
            transcript::saying(None, Role::User, &text),
        );
        let ordinal = *self
            .ordinals
            .entry((session.clone(), saying))
            .and_modify(|count| *count += 1)
            .or_insert(0);
        let placed = match payload::stand_in_key(tx, &session, saying, ordinal)? {
            Ok(record) => {
                let position = row
                    .get("prompt_number")
                    .and_then(|number| number.parse().ok())
                    .unwrap_or(0);
                let message = Message {
                    place: Place {
                        record,
                        position,
                        role: Some(Role::User),
                        ..place
                    },
                    text,
                };
                placing::place(
                    &mut Derivation::new(tx, config),
                    project,
                    &message,
                    saying,
                    None,
                    true,
                )?
            }
            Err(_) => Placed::Known,
        };
        if placed == Placed::Forgotten {
            return self.withhold();
        }
        self.tally.count(Kind::Message, placed == Placed::New);
        Ok(())
    }
}
