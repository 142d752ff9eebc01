//! What the first records of a transcript say about the whole of it.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::Value;

use super::files;
use super::record::Record as FullRecord;
use crate::domain::{Agent, DISTILL_OPENING, RecordKey, SessionId, Stamp, time};
use crate::host::interface::open_file;
use crate::redact::{redact, redact_clipped};
use crate::text::{self, hash};
use crate::transcript::Header;
use crate::transcript::records::{self, Position, Record, Records};

pub const MAX_TASK: usize = 300;

/// How memory tools, this one included, open the sessions in which a model reads another session.
const OBSERVER_OPENINGS: [&str; 5] = [
    "You are a Claude-Mem",
    "Hello memory agent",
    "<observed_from_primary_session>",
    "You are a memory processor",
    DISTILL_OPENING,
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Opening {
    #[serde(rename = "type")]
    kind: Value,
    session_id: Value,
    agent_id: Value,
    cwd: Value,
    timestamp: Value,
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

/// Returns `None` for a file that has no dialogue, or none yet.
pub fn read(file: &File, path: &Path, session: Option<&SessionId>) -> Result<Option<Header>> {
    let Some(mut header) = scan(file, path, session)? else {
        return Ok(None);
    };
    if header.opened_at == 0 {
        header.opened_at = Stamp::of(&file.metadata()?).modified_at;
    }
    if let Some(agent) = &mut header.agent {
        add_meta(agent, &path.with_extension("meta.json"));
        // An agent may start in a subfolder or a worktree, but it belongs to its session's project.
        let mut candidates = files::main_transcript_candidates(path, header.session.as_str());
        if let Some(cwd) = candidates.find_map(|main| first_cwd(&main)) {
            header.cwd = Some(cwd);
        }
    }
    Ok(Some(header))
}

fn first_cwd(transcript: &Path) -> Option<String> {
    let file = open_file(transcript).ok()??;
    scan(&file, transcript, None).ok()??.cwd
}

fn add_meta(agent: &mut Agent, path: &Path) {
    let read = || -> Option<Meta> {
        let bytes = std::fs::read(path).ok()?;
        serde_json::from_str(&text::decode(&bytes).ok()?).ok()
    };
    let Some(meta) = read() else { return };
    agent.agent_type = meta.agent_type.as_deref().map(redact);
    agent.task = meta.description.map(|task| redact_clipped(&task, MAX_TASK));
    agent.call = meta.tool_use_id.map(|id| RecordKey::Host(redact(&id)));
    agent.parent_agent_id = meta.parent_agent_id.map(|id| redact(&id).into());
}

fn scan(mut file: &File, path: &Path, session: Option<&SessionId>) -> Result<Option<Header>> {
    let mut mark = [0; 2];
    file.rewind()?;
    if file.read(&mut mark)? == 2 && matches!(mark, [0xFF, 0xFE] | [0xFE, 0xFF]) {
        bail!("it is saved as UTF-16; save it as UTF-8");
    }
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut records = Records::new(file, Position::default())?;
    let mut header = Header::default();
    while let Some(record) = records.next()? {
        let Record::Json { bytes, .. } = record else {
            continue;
        };
        let parsed = records::parse_leniently(bytes, |json| serde_json::from_str::<Opening>(json));
        let Some((opening, _)) = parsed else {
            continue;
        };
        if header.opened_at == 0 {
            header.opened_at = opening
                .timestamp
                .as_str()
                .and_then(time::parse)
                .unwrap_or(0);
        }
        if header.cwd.is_none() {
            header.cwd = non_empty(&opening.cwd).map(String::from);
        }
        if opening.kind != "user" && opening.kind != "assistant" {
            continue;
        }

        let first = serde_json::from_slice::<FullRecord>(bytes).unwrap_or_default();
        header.is_observer = is_observer(&first, header.cwd.as_deref());
        header.session = match (non_empty(&opening.session_id), session) {
            _ if is_uuid(&stem) => stem.as_ref().into(),
            (Some(named), _) => redact(named).into(),
            (None, Some(given)) => given.clone(),
            (None, None) => hash::key(&[&path.to_string_lossy()]).into(),
        };
        if let Some(id) = stem.strip_prefix("agent-") {
            if first.is_warm_up() {
                return Ok(None);
            }
            header.agent = Some(Agent {
                session: header.session.clone(),
                id: redact(non_empty(&opening.agent_id).unwrap_or(id)).into(),
                ..Agent::default()
            });
            header.lone_reply = opening.kind == "assistant" && records.next()?.is_none();
        }
        return Ok(Some(header));
    }
    Ok(None)
}

fn is_observer(first: &FullRecord, folder: Option<&str>) -> bool {
    let prompt = first.texts().next().unwrap_or_default().trim_start();
    folder.is_some_and(|folder| folder.ends_with("observer-sessions"))
        || OBSERVER_OPENINGS
            .iter()
            .any(|opening| prompt.starts_with(opening))
}

fn non_empty(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn is_uuid(name: &str) -> bool {
    name.len() == 36
        && name
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}
