//! A rollout's first record, which describes its thread.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use super::{HOST, compressed, files};
use crate::domain::time::{self, Millis};
use crate::domain::{Agent, Stamp};
use crate::host::interface::open_file;
use crate::host::payload::id;
use crate::project;
use crate::transcript::records::{self, Position, Record, Records};
use crate::transcript::{Header, MAX_RECORD};

/// It also ends a chain of parents that leads back to itself.
const MAX_AGENT_DEPTH: usize = 16;
/// The sources of threads that a program started.
const SCRIPTED: [&str; 2] = ["exec", "mcp"];
/// The sub-agents in which Codex has a model read another thread.
const OBSERVERS: [&str; 3] = ["guardian", "compact", "memory_consolidation"];

#[derive(Deserialize)]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    timestamp: Option<String>,
    payload: Meta,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Meta {
    pub id: Option<String>,
    /// A sub-agent's root thread. Older clients leave it out, and migration sets it to `id`.
    session_id: Option<String>,
    parent_thread_id: Option<String>,
    forked_from_id: Option<String>,
    history_base: Value,
    pub subagent_history_start_ordinal: Option<u64>,
    pub cwd: Option<String>,
    cli_version: Option<String>,
    source: Value,
    agent_role: Option<String>,
    git: Value,
    #[serde(skip)]
    written_at: Option<Millis>,
}

impl Meta {
    /// Returns `None` for a file that cannot be read, too.
    pub fn at(path: &Path) -> Option<Self> {
        Self::read(&open_file(path).ok()??).ok()?
    }

    pub fn read(file: &File) -> io::Result<Option<Self>> {
        if !compressed::is_compressed(file)? {
            return Self::find(file);
        }
        let mut line = Vec::new();
        let start = compressed::plain_text(file)?.take(MAX_RECORD as u64);
        BufReader::new(start).read_until(b'\n', &mut line)?;
        Self::find(Cursor::new(line))
    }

    fn find(input: impl Read + Seek) -> io::Result<Option<Self>> {
        let mut records = Records::new(input, Position::default())?;
        while let Some(record) = records.next()? {
            if let Record::Json { bytes, .. } = record
                && let Some((Some(meta), _)) = records::parse_leniently(bytes, Self::parse)
            {
                return Ok(Some(meta));
            }
        }
        Ok(None)
    }

    /// Returns `None` for a record of another type.
    pub fn parse(json: &str) -> serde_json::Result<Option<Self>> {
        let line: Line = serde_json::from_str(json)?;
        Ok((line.kind == "session_meta").then(|| Self {
            written_at: line.timestamp.as_deref().and_then(time::parse),
            ..line.payload
        }))
    }

    fn parent(&self) -> Option<&str> {
        let spawner = self.source["subagent"]["thread_spawn"]["parent_thread_id"].as_str();
        self.parent_thread_id.as_deref().or(spawner)
    }

    pub fn is_agent(&self) -> bool {
        self.parent().is_some()
    }

    /// Whether another thread's records may stand before its own.
    pub fn opens_with_copy(&self) -> bool {
        self.is_agent() || (self.forked_from_id.is_some() && self.history_base.is_null())
    }

    pub fn is_scripted(&self) -> bool {
        SCRIPTED.iter().any(|source| self.source == *source)
    }

    fn is_observer(&self) -> bool {
        let agent = &self.source["subagent"];
        let kind = agent.get("other").unwrap_or(agent);
        self.source.get("internal").is_some() || OBSERVERS.iter().any(|name| kind == name)
    }

    fn stated_root(&self) -> Option<String> {
        let is_another = |root: &String| Some(root) != self.id.as_ref();
        self.session_id.clone().filter(is_another)
    }

    /// For a sub-agent, the thread of its session's main conversation.
    pub fn root(&self, path: &Path) -> Option<String> {
        let mut thread = self.parent()?.to_string();
        if let Some(root) = self.stated_root() {
            return Some(root);
        }
        let depth = self.source["subagent"]["thread_spawn"]["depth"].as_u64();
        for _ in (1..depth.unwrap_or(1)).take(MAX_AGENT_DEPTH) {
            let above = files::rollout_of(&thread, path).and_then(|path| Self::at(&path));
            match above.as_ref().and_then(Self::parent) {
                Some(parent) => thread = parent.into(),
                None => break,
            }
        }
        Some(thread)
    }

    pub fn header(self, path: &Path, stamp: Stamp) -> Result<Header> {
        let thread: String =
            id(self.id.as_deref()).context("the rollout's session_meta record has no id")?;
        let root: Option<String> = id(self.root(path).as_deref());
        let agent = root.as_deref().map(|root| Agent {
            session: root.into(),
            id: thread.as_str().into(),
            agent_type: id(self.agent_role.as_deref()),
            parent_agent_id: id(self.parent().filter(|parent| *parent != root)),
            ..Agent::default()
        });
        let name = files::Name::of(path).filter(|name| name.thread == thread);
        let remote = self.git["repository_url"].as_str();
        Ok(Header {
            host: HOST,
            session: root.unwrap_or(thread).into(),
            agent,
            part: id(name.and_then(|name| name.part)),
            remote: remote.and_then(project::normalise_remote),
            branch: id(self.git["branch"].as_str()),
            automated: self.is_scripted(),
            version: id(self.cli_version.as_deref()),
            opened_at: self.written_at.unwrap_or(stamp.modified_at),
            is_observer: self.is_observer(),
            cwd: self.cwd,
            ..Header::default()
        })
    }
}
