//! A session's messages as records. A message and its parts change while a reply streams, so each
//! is read only once it has settled.

use anyhow::Result;
use serde_json::Value;

use super::record::{Info, Speaker};
use crate::domain::Stamp;
use crate::domain::time::{self, DAY, MINUTE, Millis};
use crate::store::opencode::{Database, MessageRow};
use crate::transcript::{Rows, records};

/// A prompt's parts are written just after the prompt itself.
const PROMPT_WRITTEN_WITHIN: Millis = MINUTE;
/// A reply that has not ended after this long never will: OpenCode was killed.
const REPLY_ENDED_WITHIN: Millis = DAY;

pub struct Messages {
    database: Database,
    rows: Vec<MessageRow>,
    stamp: Stamp,
    is_scripted: bool,
}

fn parse_info(json: &[u8]) -> Option<Info> {
    let (info, _) = records::parse_leniently(json, |json| serde_json::from_str(json))?;
    Some(info)
}

impl Messages {
    /// A session has no length in bytes. The time of its last change grows as a length does.
    pub fn stamp_of(database: &Database, session: &str) -> Result<Option<Stamp>> {
        Ok(database.changed_at(session)?.map(|at| Stamp {
            length: at.unsigned_abs(),
            modified_at: at,
        }))
    }

    /// Returns `None` if there is no such session.
    pub fn load(database: Database, session: &str, is_scripted: bool) -> Result<Option<Self>> {
        let Some(stamp) = Self::stamp_of(&database, session)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            rows: database.messages(session)?,
            database,
            stamp,
            is_scripted,
        }))
    }

    fn has_settled(&self, index: usize, info: &Info) -> Result<bool> {
        let quiet_for = time::now().saturating_sub(self.stamp.modified_at);
        let later = &self.rows[index + 1..];
        match info.role {
            Speaker::User => Ok(!later.is_empty() || quiet_for > PROMPT_WRITTEN_WITHIN),
            Speaker::Assistant if info.time.completed.is_some() => Ok(true),
            Speaker::Assistant => Ok(quiet_for > REPLY_ENDED_WITHIN || self.has_reply(later)?),
            Speaker::Unknown => Ok(true),
        }
    }

    /// A prompt may be queued behind a reply that is under way, but another reply may not.
    fn has_reply(&self, rows: &[MessageRow]) -> Result<bool> {
        for row in rows {
            let info = parse_info(&self.database.message(&row.id)?);
            if info.is_some_and(|info| info.role == Speaker::Assistant) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Rows for Messages {
    fn stamp(&self) -> Stamp {
        self.stamp
    }

    fn id(&self, index: usize) -> Option<&str> {
        Some(&self.rows.get(index)?.id)
    }

    fn is_within(&self, index: usize, length: u64) -> bool {
        self.rows[index].created_at.unsigned_abs() <= length
    }

    /// The JSON of a [`super::record::Record`].
    fn record(&self, index: usize) -> Result<Option<Vec<u8>>> {
        let row = &self.rows[index];
        let info = self.database.message(&row.id)?;
        if let Some(info) = parse_info(&info)
            && !self.has_settled(index, &info)?
        {
            return Ok(None);
        }
        let opening = format!(
            r#"{{"id":{},"created_at":{},"is_scripted":{},"info":"#,
            Value::from(row.id.as_str()),
            row.created_at,
            self.is_scripted
        );
        let parts = self.database.parts(&row.id)?.join(&b',');
        let record = [opening.as_bytes(), &info, br#","parts":["#, &parts, b"]}"];
        Ok(Some(record.concat()))
    }
}
