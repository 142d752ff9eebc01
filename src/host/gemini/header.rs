//! Reads what the start of a chat file says about the whole of it.

use std::fs::File;
use std::path::Path;

use anyhow::Result;

use super::record::Record;
use super::{files, prompt};
use crate::domain::{Agent, HostName, SessionId, Stamp, time};
use crate::host::interface::open_file;
use crate::host::payload;
use crate::transcript::Header;
use crate::transcript::records::{self, Position, Records};

/// Returns `None` until somebody has spoken. That matters: on resuming, the client briefly has a
/// second, empty file for the same session, which must not move its cursor.
pub fn read(file: &File, path: &Path) -> Result<Option<Header>> {
    let mut records = Records::new(file, Position::default())?;
    let Some(first) = next(&mut records)? else {
        return Ok(None);
    };
    let Some(own_id) = payload::id::<String>(first.session_id.as_deref()) else {
        return Ok(None);
    };
    let mut opening = Opening::default();
    opening.read(&first);
    while !opening.has_dialogue {
        match next(&mut records)? {
            Some(record) => opening.read(&record),
            None => return Ok(None),
        }
    }

    let mut header = Header {
        host: HostName::Gemini,
        session: own_id.as_str().into(),
        cwd: files::project_root(path)
            .or(opening.workspace)
            .or_else(|| first.directories?.into_iter().next()),
        opened_at: match first.start_time.as_deref().and_then(time::parse) {
            Some(at) => at,
            None => Stamp::of(&file.metadata()?).modified_at,
        },
        ..Header::default()
    };
    if first.kind.as_deref() == Some("subagent")
        && let Some(session) = payload::id::<SessionId>(files::parent_session(path))
    {
        header.session = session.clone();
        header.agent = Some(Agent {
            session,
            id: own_id.into(),
            ..Agent::default()
        });
    }
    Ok(Some(header))
}

/// The file's name has only the start of it.
pub fn session_id(path: &Path) -> Option<String> {
    let file = open_file(path).ok()??;
    let mut records = Records::new(&file, Position::default()).ok()?;
    next(&mut records).ok()??.session_id
}

fn next(records: &mut Records<&File>) -> Result<Option<Record>> {
    while let Some(record) = records.next()? {
        if let records::Record::Json { bytes, .. } = record
            && let Some((record, _)) =
                records::parse_leniently(bytes, |json| serde_json::from_str(json))
        {
            return Ok(Some(record));
        }
    }
    Ok(None)
}

/// The records before the dialogue.
#[derive(Default)]
struct Opening {
    workspace: Option<String>,
    has_dialogue: bool,
}

impl Opening {
    fn read(&mut self, record: &Record) {
        if let Some(fields) = &record.set {
            self.read(fields);
        }
        for message in record.messages.iter().flatten() {
            self.read(message);
        }
        let text = record.content.text();
        match record.speaker.as_deref() {
            Some("user") if text.starts_with(prompt::SESSION_CONTEXT) => {
                self.workspace = self.workspace.take().or_else(|| workspace(&text));
            }
            Some("user") => self.has_dialogue |= prompt::typed_text(&text).is_some(),
            Some("gemini") => self.has_dialogue = true,
            _ => {}
        }
    }
}

fn workspace(context: &str) -> Option<String> {
    let (_, list) = context.split_once("**Workspace Directories:**\n")?;
    let folder = list.lines().next()?.trim_start().strip_prefix("- ")?;
    Some(folder.into())
}
