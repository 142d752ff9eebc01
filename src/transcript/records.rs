//! Cuts a JSON Lines file into records, in bounded memory.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::text::json::{Nesting, repair_surrogates};

pub const MAX_RECORD: usize = 64 << 20;
const READ_BUFFER: usize = 64 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub offset: u64,
    /// The line breaks before `offset`.
    pub lines: i64,
}

pub enum Record<'a> {
    Json { line: i64, bytes: &'a [u8] },
    TooLong,
}

pub struct Records<R> {
    input: BufReader<R>,
    /// The end of the last whole record.
    settled: Position,
    ahead: Position,
    buffer: Vec<u8>,
    overflowed: bool,
    finished: bool,
}

impl<R: Read + Seek> Records<R> {
    pub fn new(mut input: R, from: Position) -> io::Result<Self> {
        input.seek(SeekFrom::Start(from.offset))?;
        let input = BufReader::with_capacity(READ_BUFFER, input);
        Ok(Self {
            input,
            settled: from,
            ahead: from,
            buffer: Vec::new(),
            overflowed: false,
            finished: false,
        })
    }

    pub fn position(&self) -> Position {
        self.settled
    }

    /// Whether what is left unread at the end could be the start of a record.
    pub fn is_blank_or_json(&self) -> bool {
        trim(&self.buffer).first().is_none_or(|byte| *byte == b'{')
    }

    /// Appends a line to the buffer, and says whether it was complete.
    fn read_line(&mut self) -> io::Result<bool> {
        loop {
            let available = self.input.fill_buf()?;
            if available.is_empty() {
                return Ok(false);
            }
            let end = memchr::memchr2(b'\n', b'\r', available);
            let is_line_feed = end.is_some_and(|end| available[end] == b'\n');
            let length = end.map_or(available.len(), |end| end + 1);
            self.overflowed |= self.buffer.len() + end.unwrap_or(length) > MAX_RECORD;
            if !self.overflowed {
                self.buffer.extend_from_slice(&available[..length]);
            }
            self.input.consume(length);
            self.ahead.offset += length as u64;
            // A carriage return alone ends a line only if a record follows.
            if is_line_feed || (end.is_some() && self.input.fill_buf()?.starts_with(b"{")) {
                self.ahead.lines += 1;
                return Ok(true);
            }
        }
    }

    /// Reads the rest of a record that was pretty-printed over many lines.
    fn read_pretty(&mut self) -> io::Result<bool> {
        let mut nesting = Nesting::default();
        let mut fed = 0;
        loop {
            nesting.feed(&self.buffer[fed..]);
            fed = self.buffer.len();
            if nesting.depth == 0 || self.overflowed {
                return Ok(true);
            }
            let before = self.ahead;
            let complete = self.read_line()?;
            // A one-line record follows, so the opening brace was a stray: give the line back.
            if self.buffer[fed..].starts_with(b"{\"") {
                self.input.seek(SeekFrom::Start(before.offset))?;
                self.buffer.truncate(fed);
                self.ahead = before;
                return Ok(true);
            }
            if !complete {
                return Ok(false);
            }
        }
    }

    pub fn next(&mut self) -> io::Result<Option<Record<'_>>> {
        while !self.finished {
            self.buffer.clear();
            self.overflowed = false;
            let line = self.ahead.lines + 1;
            let mut complete = self.read_line()?;
            if complete && trim(&self.buffer) == b"{" {
                complete = self.read_pretty()?;
            }
            self.finished = !complete;
            // Without its line break, a record counts only if it is whole; otherwise it is still
            // being written.
            if !complete && (self.overflowed || !is_whole(trim(&self.buffer))) {
                break;
            }
            self.settled = self.ahead;
            if self.overflowed {
                return Ok(Some(Record::TooLong));
            }
            if !matches!(trim(&self.buffer), b"" | b"[" | b"]") {
                return Ok(Some(Record::Json {
                    line,
                    bytes: trim(&self.buffer),
                }));
            }
        }
        Ok(None)
    }
}

fn trim(line: &[u8]) -> &[u8] {
    let line = line
        .strip_prefix("\u{FEFF}".as_bytes())
        .unwrap_or(line)
        .trim_ascii();
    line.strip_suffix(b",").unwrap_or(line)
}

fn is_whole(json: &[u8]) -> bool {
    json.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(json).is_ok()
}

/// Parses a record, if need be after mending its encoding. The flag says whether it was mended.
pub fn parse_leniently<T>(
    bytes: &[u8],
    mut parse: impl FnMut(&str) -> serde_json::Result<T>,
) -> Option<(T, bool)> {
    if let Ok(json) = std::str::from_utf8(bytes)
        && let Ok(parsed) = parse(json)
    {
        return Some((parsed, false));
    }
    let lossy = String::from_utf8_lossy(bytes);
    let repaired = repair_surrogates(&lossy);
    if repaired.as_bytes() == bytes {
        return None;
    }
    Some((parse(&repaired).ok()?, true))
}
