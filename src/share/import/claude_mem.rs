//! Reads claude-mem's prompts, observations and summaries.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use serde_json::Value;

use super::item::{BATCH, Body, Draft, Foreign, ForeignProject, Item};
use crate::domain::MemoryType;
use crate::domain::time::{self, Millis};
use crate::host::{CLAUDE_CODE, Integration};
use crate::store::claude_mem::{Database, Row};
use crate::{paths, text};

pub const FILE_NAME: &str = "claude-mem.db";
const TOOL: &str = "claude-mem";
const FOLDER_SETTING: &str = "CLAUDE_MEM_DATA_DIR";
const UNKNOWN_PROJECT: &str = "unknown-project";
/// A smaller time is in seconds.
const LEAST_MILLISECONDS: i64 = 1_000_000_000_000;

const SESSION_COLUMNS: [&str; 2] = ["content_session_id", "memory_session_id"];
const OBSERVATION_COLUMNS: [&str; 4] = ["title", "subtitle", "narrative", "text"];
/// Each column of a summary, after its label.
const SUMMARY_COLUMNS: [(&str, &str); 6] = [
    ("Asked", "request"),
    ("Result", "completed"),
    ("Investigated", "investigated"),
    ("Learned", "learned"),
    ("Next", "next_steps"),
    ("Notes", "notes"),
];

type ReadBody = fn(&Row) -> Body;

const TABLES: [(&str, ReadBody); 3] = [
    ("user_prompts", prompt),
    ("observations", observation),
    ("session_summaries", summary),
];

/// Where claude-mem keeps its database on this machine, if it has one.
pub fn usual_path() -> Option<PathBuf> {
    let usual = paths::home()?.join(".claude-mem");
    let folder = paths::from_env(FOLDER_SETTING)
        .or_else(|| configured_folder(&usual.join("settings.json")))
        .unwrap_or(usual);
    let path = folder.join(FILE_NAME);
    path.is_file().then_some(path)
}

fn configured_folder(settings: &Path) -> Option<PathBuf> {
    let bytes = std::fs::read(settings).ok()?;
    let settings: Value = serde_json::from_str(&text::decode(&bytes).ok()?).ok()?;
    let folder = settings[FOLDER_SETTING].as_str();
    folder
        .or(settings["env"][FOLDER_SETTING].as_str())
        .map(paths::expand_home)
}

/// Hands over each table's rows, oldest first, a batch at a time.
pub fn read(path: &Path, mut visit: impl FnMut(Vec<Item>) -> Result<()>) -> Result<()> {
    let database = Database::open(path)?.context("it is not claude-mem's database")?;
    let mut reader = Reader {
        database: &database,
        sessions: sessions(&database)?,
        projects: HashMap::new(),
    };
    for (table, read_body) in TABLES {
        database.read(table, BATCH, |rows| {
            let items = rows.iter().map(|row| reader.item(row, read_body(row)));
            visit(items.collect::<Result<_>>()?)
        })?;
    }
    Ok(())
}

#[derive(Clone)]
struct Session {
    /// Claude Code's id for it.
    id: String,
    project: Option<String>,
}

/// The sessions, by either of the two ids that claude-mem has for each.
fn sessions(database: &Database) -> Result<HashMap<String, Session>> {
    let mut sessions = HashMap::new();
    database.read("sdk_sessions", BATCH, |rows| {
        for row in rows {
            let session = Session {
                id: row.get("content_session_id").unwrap_or_default().into(),
                project: row.get("project").map(String::from),
            };
            for id in SESSION_COLUMNS.iter().filter_map(|column| row.get(column)) {
                sessions.insert(id.to_string(), session.clone());
            }
        }
        Ok(())
    })?;
    Ok(sessions)
}

struct Reader<'a> {
    database: &'a Database,
    sessions: HashMap<String, Session>,
    projects: HashMap<String, Rc<ForeignProject>>,
}

impl Reader<'_> {
    fn item(&mut self, row: &Row, body: Body) -> Result<Item> {
        let session = self.session(row);
        let project = row
            .get("merged_into_project")
            .or(row.get("project"))
            .or(session.project.as_deref())
            .unwrap_or(UNKNOWN_PROJECT);
        Ok(Item::Foreign(Box::new(Foreign {
            tool: TOOL,
            project: self.project(project)?,
            session: session.id,
            at: created_at(row).unwrap_or(0),
            body,
        })))
    }

    fn session(&self, row: &Row) -> Session {
        let id = SESSION_COLUMNS
            .iter()
            .find_map(|column| row.get(column))
            .unwrap_or(TOOL);
        match self.sessions.get(id) {
            Some(session) => session.clone(),
            None => Session {
                id: id.into(),
                project: None,
            },
        }
    }

    fn project(&mut self, key: &str) -> Result<Rc<ForeignProject>> {
        if let Some(project) = self.projects.get(key) {
            return Ok(project.clone());
        }
        // A worktree is `<parent>/<worktree>`.
        let name = key.split('/').next().unwrap_or(key);
        let project = Rc::new(ForeignProject {
            key: key.into(),
            name: name.into(),
            folders: self.database.folders(key)?,
        });
        self.projects.insert(key.into(), project.clone());
        Ok(project)
    }
}

fn created_at(row: &Row) -> Option<Millis> {
    match row.number("created_at_epoch") {
        Some(seconds) if seconds < LEAST_MILLISECONDS => Some(seconds.saturating_mul(1000)),
        Some(milliseconds) => Some(milliseconds),
        None => time::parse(row.get("created_at")?),
    }
}

fn prompt(row: &Row) -> Body {
    let raw = row.get("prompt_text");
    Body::Prompt {
        text: raw.and_then(|raw| CLAUDE_CODE.typed_text(raw)),
        position: row.number("prompt_number").unwrap_or(0),
    }
}

fn observation(row: &Row) -> Body {
    let memory_type = row
        .get("type")
        .map_or(MemoryType::Discovery, MemoryType::from_spelling);
    let lines = OBSERVATION_COLUMNS
        .iter()
        .filter_map(|column| row.get(column));
    Body::Observation {
        draft: Draft {
            facts: list(row, "facts"),
            ..draft(row, memory_type, lines.map(String::from).collect())
        },
        agent: row.get("agent_id").map(String::from),
        agent_type: row.get("agent_type").map(String::from),
    }
}

fn summary(row: &Row) -> Body {
    let mut lines = Vec::new();
    for (label, column) in SUMMARY_COLUMNS {
        if let Some(text) = row.get(column) {
            lines.push(format!("{label}: {text}"));
        }
    }
    Body::Summary {
        draft: draft(row, MemoryType::Turn, lines),
        scope: row.get("project").unwrap_or_default().into(),
    }
}

fn draft(row: &Row, memory_type: MemoryType, lines: Vec<String>) -> Draft {
    Draft {
        memory_type,
        title: row.get("title").or(row.get("request")).map(String::from),
        lines,
        facts: Vec::new(),
        topics: list(row, "concepts"),
        files: [list(row, "files_modified"), list(row, "files_edited")].concat(),
        files_read: list(row, "files_read"),
    }
}

/// A JSON list, or one bare value.
fn list(row: &Row, column: &str) -> Vec<String> {
    let Some(text) = row.get(column) else {
        return Vec::new();
    };
    match serde_json::from_str(text) {
        Ok(Value::Array(items)) => items
            .iter()
            .filter_map(Value::as_str)
            .map(String::from)
            .collect(),
        Ok(_) => Vec::new(),
        Err(_) => vec![text.into()],
    }
}
