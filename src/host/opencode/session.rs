//! One session in OpenCode's database. Its path, as a transcript, is `DATABASE/SESSION`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::messages::Messages;
use super::parser::Conversation;
use crate::domain::{Agent, AgentId, DISTILL_OPENING, HostName, Stamp};
use crate::redact::redact;
use crate::store::opencode::{Database, SessionRow};
use crate::transcript::{Bookmark, Header, Opened, Piece, ReadOptions, Transcript, read_rows};

/// Bounds the walk from a sub-agent to its session, in case the parents form a ring.
const MAX_DEPTH: usize = 32;
const RECENT_SESSIONS: u32 = 20;

#[derive(Clone)]
pub struct Session {
    pub database: PathBuf,
    pub id: String,
}

/// A session's row, and that of the main session which it works for. They may be the same.
pub struct Lineage {
    pub own: SessionRow,
    pub main: SessionRow,
}

impl Lineage {
    fn find(database: &Database, id: &str) -> Result<Option<Self>> {
        let Some(own) = database.session(id)? else {
            return Ok(None);
        };
        let mut main = own.clone();
        for _ in 0..MAX_DEPTH {
            let Some(parent) = &main.parent else { break };
            match database.session(parent)? {
                Some(parent) => main = parent,
                None => break,
            }
        }
        Ok(Some(Self { own, main }))
    }

    pub fn agent_id(&self) -> Option<AgentId> {
        (self.own.id != self.main.id).then(|| redact(&self.own.id).into())
    }

    /// `opencode run` denies its sessions the tool that asks the person a question.
    pub fn is_scripted(&self) -> bool {
        let rules = self.main.permissions.as_deref().unwrap_or_default();
        let rules: Vec<Value> = serde_json::from_str(rules).unwrap_or_default();
        let mut rules = rules.iter();
        rules.any(|rule| rule["permission"] == "question" && rule["action"] == "deny")
    }

    fn header(&self) -> Header {
        let session = redact(&self.main.id);
        let parent = self.own.parent.as_ref();
        let parent_agent = parent.filter(|parent| **parent != self.main.id);
        let agent = self.agent_id().map(|id| Agent {
            session: session.as_str().into(),
            id,
            parent_agent_id: parent_agent.map(|id| redact(id).into()),
            ..Agent::default()
        });
        Header {
            host: HostName::OpenCode,
            session: session.into(),
            agent,
            cwd: Some(self.main.folder.clone()),
            version: Some(redact(&self.own.version)),
            opened_at: self.own.created_at,
            ..Header::default()
        }
    }
}

/// An id that would lead out of the database is none of OpenCode's.
pub fn paths_of(database: &Path, ids: Vec<String>) -> Vec<PathBuf> {
    let paths = ids.iter().map(|id| database.join(id));
    paths
        .filter(|path| path.parent() == Some(database) && path.file_name().is_some())
        .collect()
}

/// The sessions in a database, or `None` if it is another program's.
pub fn all_in(path: &Path) -> Result<Option<Vec<PathBuf>>> {
    let database = Database::open(path)?;
    if !database.is_opencodes()? {
        return Ok(None);
    }
    Ok(Some(paths_of(path, database.session_ids()?)))
}

impl Session {
    /// Returns `None` for an ordinary path, whose parent is no file.
    pub fn at(path: &Path) -> Option<Self> {
        let database = path.parent().filter(|parent| parent.is_file())?;
        Some(Self {
            database: database.into(),
            id: path.file_name()?.to_str()?.into(),
        })
    }

    pub fn path(&self) -> PathBuf {
        self.database.join(&self.id)
    }

    fn connect(&self) -> Result<Database> {
        Database::open(&self.database)
    }

    /// Returns `None` if the database has no such session.
    pub fn lineage(&self) -> Result<Option<Lineage>> {
        Lineage::find(&self.connect()?, &self.id)
    }

    pub fn stamp(&self) -> Result<Option<Stamp>> {
        Messages::stamp_of(&self.connect()?, &self.id)
    }

    pub fn has_reply(&self) -> Result<bool> {
        self.connect()?.has_reply(&self.id)
    }

    pub fn agents(&self) -> Result<Vec<PathBuf>> {
        let ids = self.connect()?.descendants(&self.id)?;
        Ok(paths_of(&self.database, ids))
    }

    pub fn recent_neighbours(&self) -> Result<Vec<PathBuf>> {
        let ids = self.connect()?.recent_beside(&self.id, RECENT_SESSIONS)?;
        Ok(paths_of(&self.database, ids))
    }

    /// Returns `None` for a session that is gone, or has no message yet.
    pub fn open(self) -> Result<Option<Opened>> {
        let database = self.connect()?;
        let Some(lineage) = Lineage::find(&database, &self.id)? else {
            return Ok(None);
        };
        let messages = database.messages(&self.id)?;
        let Some(first) = messages.first() else {
            return Ok(None);
        };
        let mut header = lineage.header();
        header.is_observer = database.parts(&first.id)?.iter().any(|part| {
            let part: Value = serde_json::from_slice(part).unwrap_or_default();
            let text = part["text"].as_str().unwrap_or_default();
            text.trim_start().starts_with(DISTILL_OPENING)
        });
        let transcript = Box::new(Reader {
            session: self,
            is_scripted: lineage.is_scripted(),
        });
        Ok(Some(Opened { header, transcript }))
    }
}

/// It connects for each piece, so as not to keep OpenCode from emptying its log.
struct Reader {
    session: Session,
    is_scripted: bool,
}

impl Transcript for Reader {
    fn read(&self, from: &Bookmark, options: &ReadOptions) -> Result<Piece> {
        let messages = Messages::load(self.session.connect()?, &self.session.id, self.is_scripted)?;
        let messages = messages.context("the session was deleted while it was being read")?;
        read_rows::<Conversation>(&messages, from, options)
    }
}
