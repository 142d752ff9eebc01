//! Reads a transcript that is a growing file of JSON records.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::marker::PhantomData;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::content::{Content, Input};
use super::event::Header;
use super::reader::{self, Bookmark, Piece, ReadOptions, Tail, Transcript};
use super::records::{self, Position, Record, Records};
use super::sink::{Sink, State};
use crate::config::Config;
use crate::domain::Skipped;
use crate::text::hash;

/// A piece ends at the first turn that starts past either of these, to keep transactions short.
pub(super) const PIECE_EVENTS: usize = 300;
const PIECE_BYTES: u64 = 16 << 20;
const FINGERPRINT_BYTES: u64 = 2048;
/// A file is no transcript if none of this many first records is known.
const RECORDS_TO_RECOGNISE: u64 = 100;

/// One host's records. The implementing type is what the parser remembers between them, and is
/// saved in the bookmark: it holds ids only, never what was said.
pub trait Parser: Clone + Default + Serialize + DeserializeOwned {
    fn parse(json: &str, sink: &mut Sink<Self>) -> serde_json::Result<Understood>;
}

/// Whether a record's type is one that the parser knows.
#[derive(Clone, Copy, PartialEq)]
pub enum Understood {
    Yes,
    No,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, bound = "P: Parser")]
struct Checkpoint<P> {
    position: Position,
    state: State<P>,
}

/// Its fingerprint is of the bytes around the start and the end of what was read.
type Progress<P> = reader::Progress<Checkpoint<P>>;

pub struct JsonLines<P> {
    content: Content,
    parser: PhantomData<P>,
}

impl<P: Parser> JsonLines<P> {
    pub fn new(file: File) -> Self {
        Self::of(Content::File(file))
    }

    pub fn of(content: Content) -> Self {
        Self {
            content,
            parser: PhantomData,
        }
    }

    fn fingerprint(&self, end: u64) -> io::Result<i64> {
        let mut bytes = Vec::new();
        for start in [0, end.saturating_sub(FINGERPRINT_BYTES)] {
            let mut input = self.content.input();
            input.seek(SeekFrom::Start(start))?;
            let mut part = input.take(FINGERPRINT_BYTES.min(end));
            part.read_to_end(&mut bytes)?;
        }
        Ok(hash::short(&[&bytes]))
    }

    /// Returns `None` if the file is no longer the one that the bookmark was made for.
    fn resume(&self, bookmark: &Bookmark) -> io::Result<Option<Progress<P>>> {
        let Ok(progress) = Progress::<P>::deserialize(&bookmark.0) else {
            return Ok(None);
        };
        let is_same = progress.fingerprint == self.fingerprint(progress.end.position.offset)?;
        Ok(is_same.then_some(progress))
    }
}

/// Why a piece ended.
enum Stop<P> {
    AtEnd,
    /// At the start of a turn, which has this many events before it.
    BeforeTurn(Checkpoint<P>, usize),
    /// The time ran out inside a turn.
    InTurn,
}

impl<P: Parser> Transcript for JsonLines<P> {
    fn read(&self, from: &Bookmark, options: &ReadOptions) -> Result<Piece> {
        let stamp = self.content.stamp()?;
        let resumed = self.resume(from)?;
        let started_over = resumed.is_none();
        let mut progress = resumed.unwrap_or_default();
        let read_before = progress.end.position.offset;
        let start = if options.whole_turns {
            progress.turn_start.clone()
        } else {
            progress.end.clone()
        };
        let mut reader = Reader::new(self.content.input(), start, options.header, options.config)?;
        let stop = reader.read_piece(read_before, options)?;
        let is_last = matches!(stop, Stop::AtEnd);
        match stop {
            Stop::BeforeTurn(start, events) => {
                progress.end = start.clone();
                progress.turn_start = start;
                reader.sink.events.truncate(events);
            }
            // Part of a turn will do only if its dialogue is stored.
            Stop::InTurn if options.whole_turns => reader.sink.events.clear(),
            // A bookmark holds no text, so a title that waits for its turn is read again.
            Stop::InTurn | Stop::AtEnd if reader.sink.early_title.is_some() => {}
            Stop::InTurn | Stop::AtEnd => {
                progress.end = reader.checkpoint();
                if let Some((start, _)) = reader.turn_start.take() {
                    progress.turn_start = start;
                }
            }
        }

        let Checkpoint { position, state } = &progress.end;
        progress.fingerprint = self.fingerprint(position.offset)?;
        ensure!(
            self.content.length()? >= position.offset,
            "it was cut short while it was being read; the next run starts over"
        );
        let is_whole = is_last && options.until.is_none_or(|until| until >= stamp.length);
        Ok(Piece {
            events: reader.sink.events,
            tail: Tail {
                turn: state.turn.clone(),
                prompt_id: state.prompt_id.clone(),
                position: position.lines,
                bytes: position.offset,
            },
            skipped: reader.skipped,
            started_over,
            stamp: is_whole.then_some(stamp),
            is_last,
            is_idle: position.offset == read_before,
            bookmark: serde_json::from_value(serde_json::to_value(&progress)?)?,
        })
    }
}

/// Whether the parser knows any of the first records. A file without records counts too.
pub fn has_known_record<P: Parser>(file: &File) -> io::Result<bool> {
    let (header, config) = (Header::default(), Config::default());
    let mut reader = Reader::<P>::new(Box::new(file), Checkpoint::default(), &header, &config)?;
    let mut read = 0;
    while read < RECORDS_TO_RECOGNISE && reader.advance()? {
        read += 1;
        let skipped = reader.skipped;
        if read > skipped.malformed + skipped.too_long + skipped.unknown {
            return Ok(true);
        }
    }
    Ok(read == 0 && reader.records.is_blank_or_json())
}

struct Reader<'a, P> {
    records: Records<Box<dyn Input + 'a>>,
    sink: Sink<'a, P>,
    /// The start of the last turn that this reader saw begin, and the number of events before it.
    turn_start: Option<(Checkpoint<P>, usize)>,
    skipped: Skipped,
}

impl<'a, P: Parser> Reader<'a, P> {
    fn new(
        input: Box<dyn Input + 'a>,
        from: Checkpoint<P>,
        header: &'a Header,
        config: &'a Config,
    ) -> io::Result<Self> {
        Ok(Self {
            records: Records::new(input, from.position)?,
            sink: Sink::new(header, config, from.state),
            turn_start: None,
            skipped: Skipped::default(),
        })
    }

    fn checkpoint(&self) -> Checkpoint<P> {
        Checkpoint {
            position: self.records.position(),
            state: self.sink.state.clone(),
        }
    }

    fn offset(&self) -> u64 {
        self.records.position().offset
    }

    fn read_piece(&mut self, read_before: u64, options: &ReadOptions) -> io::Result<Stop<P>> {
        let end = options
            .until
            .map_or(u64::MAX, |until| until.max(read_before));
        while self.offset() < end && self.advance()? {
            if self.offset() <= read_before {
                // These were counted when they were first read.
                self.skipped = Skipped::default();
                continue;
            }
            let is_late = options
                .deadline
                .is_some_and(|deadline| Instant::now() >= deadline);
            if let Some((start, events)) = &self.turn_start
                && start.position.offset > read_before
                && *events > 0
            {
                let bytes = start.position.offset - read_before;
                if is_late || *events >= PIECE_EVENTS || bytes >= PIECE_BYTES {
                    return Ok(Stop::BeforeTurn(start.clone(), *events));
                }
            }
            if is_late {
                return Ok(Stop::InTurn);
            }
        }
        Ok(Stop::AtEnd)
    }

    /// Reads one record. At the end, or at a half-written last line, it returns false.
    fn advance(&mut self) -> io::Result<bool> {
        let position = self.records.position();
        let (line, bytes) = match self.records.next()? {
            None => return Ok(false),
            Some(Record::TooLong) => {
                self.skipped.too_long += 1;
                return Ok(true);
            }
            Some(Record::Json { line, bytes }) => (line, bytes),
        };
        self.sink.line = line;
        self.sink.record_start = self.sink.events.len();
        match records::parse_leniently(bytes, |json| P::parse(json, &mut self.sink)) {
            Some((understood, repaired)) => {
                self.skipped.unknown += u64::from(understood == Understood::No);
                self.skipped.repaired += u64::from(repaired);
            }
            None => self.skipped.malformed += 1,
        }
        if let Some((state, events)) = self.sink.before_turn.take() {
            self.turn_start = Some((Checkpoint { position, state }, events));
        }
        Ok(true)
    }
}
