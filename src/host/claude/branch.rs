//! The git branch that a session is on, by its own transcript.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use crate::host::interface::open_file;
use crate::redact::redact;

const FIELD: &[u8] = b"\"gitBranch\":";
/// Nearly every record names the branch, so the end of the file is enough.
const TAIL_BYTES: u64 = 64 << 10;

pub fn last_in(transcript: &Path) -> Option<String> {
    let mut file = open_file(transcript).ok()??;
    let start = file.metadata().ok()?.len().saturating_sub(TAIL_BYTES);
    file.seek(SeekFrom::Start(start)).ok()?;
    let mut tail = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut tail).ok()?;
    let value = &tail[memchr::memmem::rfind(&tail, FIELD)? + FIELD.len()..];
    let name: String = serde_json::Deserializer::from_slice(value)
        .into_iter()
        .next()?
        .ok()?;
    (!name.is_empty() && name != "HEAD").then(|| redact(&name))
}
