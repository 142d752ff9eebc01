//! Reads a hook's JSON, within limits.

use std::io::Read;

use anyhow::{Result, ensure};

use crate::text::{self, json};

const MAX_PAYLOAD: usize = 64 << 20;

pub fn read(input: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    input.take(MAX_PAYLOAD as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= MAX_PAYLOAD,
        "it is larger than 64 MiB; name a transcript in it instead"
    );
    let decoded = text::decode(&bytes)?;
    let json = json::repair_surrogates(decoded.trim());
    ensure!(
        json.starts_with('{'),
        "it is not a JSON object; see hooks/example-payload.json"
    );
    let mut nesting = json::Nesting::default();
    nesting.feed(json.as_bytes());
    ensure!(
        nesting.deepest <= json::MAX_DEPTH,
        "its JSON is nested more than {} deep",
        json::MAX_DEPTH
    );
    Ok(json.into_owned())
}
