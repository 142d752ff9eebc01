//! Codex CLI. We import its rollouts; no hook runs in it.

mod rollout;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::interface::Host;
use crate::domain::{HostName, SessionId, Stamp, time};
use crate::project;
use crate::redact::redact;
use crate::transcript::records::{self, Position, Record, Records};
use crate::transcript::{Header, JsonLines, Opened};
use rollout::Rollout;

/// The type of a rollout's first record stands within this many bytes.
const OPENING_BYTES: u64 = 512;

pub struct Codex;

impl Host for Codex {
    fn recognises(&self, mut file: &File) -> io::Result<bool> {
        let mut start = Vec::new();
        file.rewind()?;
        file.take(OPENING_BYTES).read_to_end(&mut start)?;
        Ok(memchr::memmem::find(&start, b"\"session_meta\"").is_some())
    }

    fn open(&self, file: File, _: &Path, _: Option<&SessionId>) -> Result<Option<Opened>> {
        let Some(record) = session_meta(&file)? else {
            return Ok(None);
        };
        let meta = &record["payload"];
        let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(redact);
        let session = text(&meta["id"]).context("the rollout's session_meta record has no id")?;
        let opened_at = match record["timestamp"].as_str().and_then(time::parse) {
            Some(at) => at,
            None => Stamp::of(&file.metadata()?).modified_at,
        };
        let remote = meta["git"]["repository_url"].as_str();
        let header = Header {
            host: HostName::Codex,
            session: session.into(),
            cwd: meta["cwd"].as_str().map(String::from),
            remote: remote.and_then(project::normalise_remote),
            version: text(&meta["cli_version"]),
            opened_at,
            ..Header::default()
        };
        let transcript = Box::new(JsonLines::<Rollout>::new(file));
        Ok(Some(Opened { header, transcript }))
    }

    fn resume_command(&self) -> &'static [&'static str] {
        &["codex", "resume"]
    }
}

fn session_meta(file: &File) -> io::Result<Option<Value>> {
    let mut records = Records::new(file, Position::default())?;
    while let Some(record) = records.next()? {
        if let Record::Json { bytes, .. } = record
            && let Some((record, _)) =
                records::parse_leniently(bytes, |json| serde_json::from_str::<Value>(json))
            && record["type"] == "session_meta"
        {
            return Ok(Some(record));
        }
    }
    Ok(None)
}
