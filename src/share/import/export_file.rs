//! Reads an export of any version, and yields today's records.

use std::io::{BufRead, Read};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::item::{BATCH, Item};
use crate::share::format_1;
use crate::share::record::{END, FORMAT, Record, VERSION};
use crate::transcript::MAX_RECORD;

const BYTE_ORDER_MARK: &str = "\u{FEFF}";

pub fn is_export(start: &str) -> bool {
    let start = start.trim_start_matches(BYTE_ORDER_MARK).trim_start();
    let Some(first_line) = start.lines().next() else {
        return false;
    };
    serde_json::from_str::<Value>(first_line)
        .is_ok_and(|header| header["record"] == "header" && header["format"] == FORMAT)
}

/// Hands over the file's items, a batch at a time. Returns whether the file is whole.
pub fn read(input: impl BufRead, mut visit: impl FnMut(Vec<Item>) -> Result<()>) -> Result<bool> {
    let mut reader = Reader {
        input,
        version: format_1::VERSION,
        format_1: format_1::read::Reader::default(),
        awaits_end: false,
        is_truncated: false,
    };
    let mut batch = Vec::new();
    while let Some(items) = reader.next_line()? {
        batch.extend(items);
        if batch.len() >= BATCH {
            visit(std::mem::take(&mut batch))?;
        }
    }
    visit(batch)?;
    Ok(!reader.awaits_end && !reader.is_truncated)
}

fn is_end(line: &[u8]) -> bool {
    serde_json::from_slice::<Value>(line).is_ok_and(|line| line["record"] == END)
}

struct Reader<R> {
    input: R,
    /// That of the last header. Several exports may have been joined into one file.
    version: u32,
    format_1: format_1::read::Reader,
    /// The last header's closing record is yet to come.
    awaits_end: bool,
    /// An export in the file was cut short.
    is_truncated: bool,
}

impl<R: BufRead> Reader<R> {
    /// The items of the next line, or `None` at the end of the file.
    fn next_line(&mut self) -> Result<Option<Vec<Item>>> {
        let mut line = Vec::new();
        let mut bounded = self.input.by_ref().take(MAX_RECORD as u64);
        if bounded.read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let is_cut = line.len() == MAX_RECORD;
        if is_cut {
            self.input.skip_until(b'\n')?;
        }
        if line.trim_ascii().is_empty() {
            return Ok(Some(Vec::new()));
        }
        let records = match self.parse(&line) {
            Ok(records) => records,
            Err(_) if is_cut => return Ok(Some(vec![Item::TooLong])),
            Err(_) if is_end(&line) => {
                self.awaits_end = false;
                Vec::new()
            }
            Err(_) => {
                // Half a line is the only sign that version 1 gives.
                self.is_truncated |= !line.ends_with(b"\n") && line.starts_with(b"{");
                return Ok(Some(vec![Item::Malformed]));
            }
        };
        if let [Record::Header { version, .. }] = records[..] {
            self.begin(version)?;
        }
        Ok(Some(records.into_iter().map(Item::Record).collect()))
    }

    fn parse(&mut self, line: &[u8]) -> Result<Vec<Record>> {
        let line = line
            .strip_prefix(BYTE_ORDER_MARK.as_bytes())
            .unwrap_or(line);
        if self.version <= format_1::VERSION {
            self.format_1.records(serde_json::from_slice(line)?)
        } else {
            Ok(vec![serde_json::from_slice(line)?])
        }
    }

    fn begin(&mut self, version: u32) -> Result<()> {
        ensure!(
            version <= VERSION,
            "it has export version {version}, but this afterword knows only up to {VERSION}; \
             upgrade afterword"
        );
        self.version = version;
        self.is_truncated |= self.awaits_end;
        self.awaits_end = version > format_1::VERSION;
        self.format_1 = format_1::read::Reader::default();
        Ok(())
    }
}
