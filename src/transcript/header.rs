//! What the start of a transcript says about the whole of it.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;

use super::records::{self, Position, Record, Records};
use super::{Host, claude};
use crate::domain::{Agent, time, time::Millis};
use crate::redact::{redact, redact_clipped};
use crate::text::hash;

#[derive(Clone, Debug)]
pub struct Header {
    pub host: Host,
    pub session: String,
    /// Set when the whole file is one sub-agent's.
    pub agent: Option<Agent>,
    pub cwd: Option<String>,
    /// The checkout that file names are made relative to.
    pub checkout: Option<String>,
    pub remote: Option<String>,
    pub version: Option<String>,
    /// The file's first timestamp. A fork's file is opened later than the one it copies.
    pub opened_at: Millis,
    /// An agent's file with one reply and no prompt. Some clients wrote warm-ups that way.
    pub lone_reply: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Opening {
    #[serde(rename = "type")]
    kind: Value,
    session_id: Value,
    agent_id: Value,
    cwd: Value,
    timestamp: Value,
    payload: Value,
}

/// A sub-agent's `.meta.json`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Meta {
    agent_type: Option<String>,
    description: Option<String>,
    tool_use_id: Option<String>,
    parent_agent_id: Option<String>,
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(redact)
}

fn is_uuid(name: &str) -> bool {
    name.len() == 36
        && name
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

impl Header {
    pub fn unknown(session: String) -> Self {
        let (cwd, checkout, remote, version) = Default::default();
        Self {
            host: Host::Claude,
            session,
            agent: None,
            cwd,
            checkout,
            remote,
            version,
            opened_at: 0,
            lone_reply: false,
        }
    }

    /// The key of the cursor. It leaves out the path, because entering a worktree moves the file.
    pub fn stream(&self) -> String {
        self.agent.as_ref().map_or_else(
            || self.session.clone(),
            |agent| format!("{}/{}", self.session, agent.id),
        )
    }

    /// Returns `None` for a file that has no dialogue, or none yet.
    pub fn read(file: &File, path: &Path, fallback_session: Option<&str>) -> Result<Option<Self>> {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let fallback =
            fallback_session.map_or_else(|| hash::key(&[&path.to_string_lossy()]), redact);
        let Some(mut header) = Self::scan(file, &stem, fallback)? else {
            return Ok(None);
        };
        if header.opened_at == 0 {
            header.opened_at = file
                .metadata()
                .and_then(|metadata| metadata.modified())
                .map_or(0, time::of);
        }
        if let Some(agent) = &mut header.agent {
            let meta = std::fs::read(path.with_extension("meta.json")).unwrap_or_default();
            let meta: Meta = crate::text::decode(&meta)
                .ok()
                .and_then(|json| serde_json::from_str(&json).ok())
                .unwrap_or_default();
            agent.agent_type = meta.agent_type.as_deref().map(redact);
            agent.task = meta.description.map(|task| redact_clipped(&task, 300));
            agent.tool_use_id = meta.tool_use_id.as_deref().map(redact);
            agent.parent_agent_id = meta.parent_agent_id.as_deref().map(redact);
        }
        Ok(Some(header))
    }

    pub fn scan(
        mut input: impl Read + Seek,
        stem: &str,
        fallback_session: String,
    ) -> Result<Option<Self>> {
        let mut mark = [0; 2];
        input.rewind()?;
        if input.read(&mut mark)? == 2 && matches!(mark, [0xFF, 0xFE] | [0xFE, 0xFF]) {
            bail!("it is saved as UTF-16; save it as UTF-8");
        }
        let mut records = Records::new(input, Position::default())?;
        let mut header = Self::unknown(fallback_session);
        while let Some(record) = records.next()? {
            let Record::Json { bytes, .. } = record else {
                continue;
            };
            let Some((opening, _)) =
                records::parse_leniently(bytes, |json| serde_json::from_str::<Opening>(json))
            else {
                continue;
            };
            if header.opened_at == 0 {
                header.opened_at = opening
                    .timestamp
                    .as_str()
                    .and_then(time::parse)
                    .unwrap_or(0);
            }
            header.cwd = header.cwd.or(opening
                .cwd
                .as_str()
                .filter(|cwd| !cwd.is_empty())
                .map(String::from));
            match opening.kind.as_str() {
                Some("session_meta") => return header.codex(&opening.payload).map(Some),
                Some("user" | "assistant") => {}
                _ => continue,
            }
            let named = Some(stem.to_string()).filter(|stem| is_uuid(stem));
            header.session = named
                .or(text(&opening.session_id))
                .unwrap_or(header.session);
            if let Some(id) = stem.strip_prefix("agent-") {
                if claude::is_warm_up(bytes) {
                    return Ok(None);
                }
                let id = text(&opening.agent_id).unwrap_or_else(|| redact(id));
                header.agent = Some(Agent {
                    session: header.session.clone(),
                    id,
                    ..Agent::default()
                });
                header.lone_reply = opening.kind == "assistant" && records.next()?.is_none();
            }
            return Ok(Some(header));
        }
        Ok(None)
    }

    fn codex(self, meta: &Value) -> Result<Self> {
        Ok(Self {
            host: Host::Codex,
            session: text(&meta["id"]).context("the rollout's session_meta record has no id")?,
            cwd: meta["cwd"].as_str().map(String::from),
            remote: meta["git"]["repository_url"]
                .as_str()
                .and_then(crate::project::normalise_remote),
            version: text(&meta["cli_version"]),
            ..self
        })
    }

    /// Where the main transcript of a sub-agent's session would be, in each layout.
    pub fn parent_paths(&self, path: &Path) -> impl Iterator<Item = PathBuf> {
        let name = format!("{}.jsonl", self.session);
        path.ancestors()
            .skip(1)
            .take(5)
            .map(move |folder| folder.join(&name))
    }
}
