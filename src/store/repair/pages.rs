//! Reads rows straight from the pages of an SQLite file, as <https://sqlite.org/fileformat2.html>
//! describes them. SQLite itself gives up at the first bad page, and cannot reach the pages below
//! one.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use rusqlite::types::Value;

use crate::paths::with_suffix;

pub type PageNumber = u32;

const MAGIC: &[u8] = b"SQLite format 3\0";
const FILE_HEADER: usize = 100;
const DEFAULT_PAGE_SIZE: usize = 4096;
const LOG_HEADER: usize = 32;
const FRAME_HEADER: usize = 24;
/// Text with this many zero bytes in a row has lost a page.
const ZEROED: [u8; 16] = [0; 16];

const INDEX_INTERIOR: u8 = 2;
const TABLE_INTERIOR: u8 = 5;
const INDEX_LEAF: u8 = 10;
const TABLE_LEAF: u8 = 13;

pub struct Header {
    pub user_version: u32,
    pub application_id: u32,
}

pub struct Record {
    /// `None` in an index, and in a table without row ids.
    pub rowid: Option<i64>,
    pub values: Vec<Value>,
}

/// A page of a b-tree.
#[derive(Default)]
pub struct Node {
    pub children: Vec<PageNumber>,
    pub records: Vec<Record>,
    /// Some of its cells could not be read.
    pub has_gaps: bool,
}

pub struct Pages {
    file: File,
    size: usize,
    pub count: PageNumber,
    /// The pages that have a later version in the write-ahead log.
    logged: HashMap<PageNumber, Vec<u8>>,
}

fn big_endian(bytes: &[u8], at: usize, length: usize) -> Option<u64> {
    let bytes = bytes.get(at..at.checked_add(length)?)?;
    Some(bytes.iter().fold(0, |n, byte| n << 8 | u64::from(*byte)))
}

fn word(bytes: &[u8], at: usize) -> Option<u32> {
    big_endian(bytes, at, 4).map(|number| number as u32)
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for _ in 0..8 {
        let byte = *bytes.split_off_first()?;
        number = number << 7 | u64::from(byte & 0x7F);
        if byte < 0x80 {
            return Some(number);
        }
    }
    Some(number << 8 | u64::from(*bytes.split_off_first()?))
}

impl Pages {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let mut start = Vec::new();
        file.by_ref()
            .take(FILE_HEADER as u64)
            .read_to_end(&mut start)?;
        let size = match big_endian(&start, 16, 2) {
            Some(size) if start.starts_with(MAGIC) && size >= 512 && size.is_power_of_two() => {
                size as usize
            }
            _ => DEFAULT_PAGE_SIZE,
        };
        let log = match fs::read(with_suffix(path, "-wal")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            log => log?,
        };
        let logged = committed_frames(&log, size);
        let in_file = (file.metadata()?.len() / size as u64) as PageNumber;
        let count = in_file.saturating_add(logged.len() as PageNumber);
        Ok(Self {
            file,
            size,
            count,
            logged,
        })
    }

    pub fn header(&self) -> Option<Header> {
        let first = self.page(1).filter(|page| page.starts_with(MAGIC))?;
        Some(Header {
            user_version: word(&first, 60)?,
            application_id: word(&first, 68)?,
        })
    }

    /// A page that the disk cannot give is as lost as a zeroed one.
    fn page(&self, number: PageNumber) -> Option<Vec<u8>> {
        if let Some(page) = self.logged.get(&number) {
            return Some(page.clone());
        }
        let offset = u64::from(number.checked_sub(1)?) * self.size as u64;
        let mut page = vec![0; self.size];
        (&self.file).seek(SeekFrom::Start(offset)).ok()?;
        (&self.file).read_exact(&mut page).ok()?;
        Some(page)
    }

    /// Returns `None` for a page that is no b-tree's.
    pub fn node(&self, number: PageNumber) -> Option<Node> {
        let page = self.page(number)?;
        let start = if number == 1 { FILE_HEADER } else { 0 };
        let mut node = Node::default();
        let kind = page[start];
        let pointers = match kind {
            INDEX_LEAF | TABLE_LEAF => start + 8,
            INDEX_INTERIOR | TABLE_INTERIOR => {
                node.children.push(word(&page, start + 8)?);
                start + 12
            }
            _ => return None,
        };
        let cells = big_endian(&page, start + 3, 2)? as usize;
        let content = pointers + 2 * cells;
        for pointer in page.get(pointers..content)?.chunks(2) {
            let offset = big_endian(pointer, 0, 2)? as usize;
            let cell = page.get(offset..).filter(|_| offset >= content);
            let was_read = cell.and_then(|cell| self.read_cell(kind, cell, &mut node));
            node.has_gaps |= was_read.is_none();
        }
        Some(node)
    }

    fn read_cell(&self, kind: u8, mut cell: &[u8], node: &mut Node) -> Option<()> {
        if matches!(kind, INDEX_INTERIOR | TABLE_INTERIOR) {
            node.children.push(word(cell.split_off(..4)?, 0)?);
        }
        if kind == TABLE_INTERIOR {
            return Some(());
        }
        let length = usize::try_from(varint(&mut cell)?).ok()?;
        let rowid = match kind {
            TABLE_LEAF => Some(varint(&mut cell)? as i64),
            _ => None,
        };
        let values = decode(&self.payload(kind, cell, length)?)?;
        node.records.push(Record { rowid, values });
        Some(())
    }

    /// The part that is in the cell, and then that on overflow pages.
    fn payload(&self, kind: u8, cell: &[u8], length: usize) -> Option<Vec<u8>> {
        let most = match kind {
            TABLE_LEAF => self.size - 35,
            _ => (self.size - 12) * 64 / 255 - 23,
        };
        if length <= most {
            return Some(cell.get(..length)?.to_vec());
        }
        if length / self.size > self.count as usize {
            return None;
        }
        let least = (self.size - 12) * 32 / 255 - 23;
        let mut local = least + (length - least) % (self.size - 4);
        if local > most {
            local = least;
        }
        let mut payload = cell.get(..local)?.to_vec();
        let mut next = word(cell, local)?;
        while payload.len() < length {
            let page = self.page(next)?;
            if page.iter().all(|byte| *byte == 0) {
                return None;
            }
            next = word(&page, 0)?;
            payload.extend(&page[4..]);
        }
        payload.truncate(length);
        (next == 0).then_some(payload)
    }
}

fn committed_frames(log: &[u8], page_size: usize) -> HashMap<PageNumber, Vec<u8>> {
    let mut committed = HashMap::new();
    let Some((header, frames)) = log.split_at_checked(LOG_HEADER) else {
        return committed;
    };
    let mut pending = Vec::new();
    for frame in frames.chunks_exact(FRAME_HEADER + page_size) {
        // A frame with another salt is left over from before the last checkpoint.
        if frame[8..16] != header[16..24] {
            break;
        }
        pending.extend(word(frame, 0).map(|number| (number, frame[FRAME_HEADER..].to_vec())));
        let is_commit = word(frame, 4) != Some(0);
        if is_commit {
            committed.extend(pending.drain(..));
        }
    }
    committed
}

fn decode(payload: &[u8]) -> Option<Vec<Value>> {
    let header_length = usize::try_from(varint(&mut &payload[..])?).ok()?;
    let (mut types, mut body) = payload.split_at_checked(header_length)?;
    varint(&mut types)?;
    let mut values = Vec::new();
    while !types.is_empty() {
        values.push(decode_value(varint(&mut types)?, &mut body)?);
    }
    body.is_empty().then_some(values)
}

fn decode_value(serial_type: u64, body: &mut &[u8]) -> Option<Value> {
    const INTEGER_LENGTHS: [usize; 6] = [1, 2, 3, 4, 6, 8];
    Some(match serial_type {
        0 => Value::Null,
        1..=6 => {
            let length = INTEGER_LENGTHS[serial_type as usize - 1];
            let unsigned = big_endian(body.split_off(..length)?, 0, length)?;
            let unused_bits = 64 - 8 * length;
            Value::Integer((unsigned << unused_bits) as i64 >> unused_bits)
        }
        7 => Value::Real(f64::from_bits(big_endian(body.split_off(..8)?, 0, 8)?)),
        8 => Value::Integer(0),
        9 => Value::Integer(1),
        10 | 11 => return None,
        _ => {
            let bytes = body.split_off(..usize::try_from((serial_type - 12) / 2).ok()?)?;
            if serial_type.is_multiple_of(2) {
                Value::Blob(bytes.to_vec())
            } else if memchr::memmem::find(bytes, &ZEROED).is_some() {
                return None;
            } else {
                Value::Text(str::from_utf8(bytes).ok()?.into())
            }
        }
    })
}
