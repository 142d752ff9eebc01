//! Reads a transcript whose records are rows of a database. The last rows may still be changing.

use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::json_lines::{PIECE_EVENTS, Parser, Understood};
use super::reader::{self, Bookmark, Piece, ReadOptions, Tail};
use super::records::{self, MAX_RECORD};
use super::sink::{Sink, State};
use crate::domain::{Skipped, Stamp};
use crate::text::hash;

/// One transcript's rows, as they were at one moment. They are counted from 0.
pub trait Rows {
    fn stamp(&self) -> Stamp;

    /// Returns `None` past the last row.
    fn id(&self, index: usize) -> Option<&str>;

    /// Whether the row was there when the transcript's stamp had this length.
    fn is_within(&self, index: usize, length: u64) -> bool;

    /// The row as JSON, or `None` while it may still change.
    fn record(&self, index: usize) -> Result<Option<Vec<u8>>>;
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, bound = "P: Parser")]
struct Checkpoint<P> {
    rows: usize,
    state: State<P>,
}

/// Its fingerprint is of the id of the last row that was read.
type Progress<P> = reader::Progress<Checkpoint<P>>;

#[derive(Clone, Copy, PartialEq)]
enum Stop {
    AtEnd,
    /// The next row is still changing, or came after a postponed hook.
    ForNow,
    BeforeTurn,
    /// The time ran out inside a turn.
    InTurn,
}

fn fingerprint(rows: &impl Rows, read: usize) -> i64 {
    let last = read.checked_sub(1).and_then(|index| rows.id(index));
    last.map_or(0, |id| hash::short(&[id.as_bytes()]))
}

/// Does for rows what [`super::Transcript::read`] does.
pub fn read_rows<P: Parser>(
    rows: &impl Rows,
    from: &Bookmark,
    options: &ReadOptions,
) -> Result<Piece> {
    let mut resumed = Progress::<P>::deserialize(&from.0).ok();
    resumed.take_if(|progress| progress.fingerprint != fingerprint(rows, progress.end.rows));
    let started_over = resumed.is_none();
    let mut progress = resumed.unwrap_or_default();
    let read_before = progress.end.rows;
    let start = if options.whole_turns {
        progress.turn_start.clone()
    } else {
        progress.end.clone()
    };
    let mut reader = Reader {
        sink: Sink::new(options.header, options.config, start.state),
        next: start.rows,
        turn_start: progress.turn_start.clone(),
        skipped: Skipped::default(),
    };
    let stop = reader.read_piece(rows, read_before, options)?;
    // Part of a turn will do only if its dialogue is stored.
    if stop == Stop::InTurn && options.whole_turns {
        reader.sink.events.clear();
    } else {
        progress.end = Checkpoint {
            rows: reader.next,
            state: reader.sink.state,
        };
        progress.turn_start = reader.turn_start;
    }
    progress.fingerprint = fingerprint(rows, progress.end.rows);

    let end = &progress.end;
    Ok(Piece {
        events: reader.sink.events,
        tail: Tail {
            turn: end.state.turn.clone(),
            prompt_id: end.state.prompt_id.clone(),
            position: end.rows as i64,
            bytes: 0,
        },
        skipped: reader.skipped,
        started_over,
        stamp: (stop == Stop::AtEnd).then(|| rows.stamp()),
        is_last: matches!(stop, Stop::AtEnd | Stop::ForNow),
        is_idle: end.rows == read_before,
        bookmark: serde_json::from_value(serde_json::to_value(&progress)?)?,
    })
}

struct Reader<'a, P> {
    sink: Sink<'a, P>,
    next: usize,
    turn_start: Checkpoint<P>,
    skipped: Skipped,
}

impl<P: Parser> Reader<'_, P> {
    fn read_piece(
        &mut self,
        rows: &impl Rows,
        read_before: usize,
        options: &ReadOptions,
    ) -> Result<Stop> {
        while rows.id(self.next).is_some() {
            let index = self.next;
            let is_new = index >= read_before;
            if is_new
                && let Some(until) = options.until
                && !rows.is_within(index, until)
            {
                return Ok(Stop::ForNow);
            }
            let Some(record) = rows.record(index)? else {
                return Ok(Stop::ForNow);
            };
            let skipped = self.parse(&record);
            let is_late = options
                .deadline
                .is_some_and(|deadline| Instant::now() >= deadline);
            if let Some((state, events)) = self.sink.before_turn.take() {
                self.turn_start = Checkpoint { rows: index, state };
                if index > read_before && events > 0 && (is_late || events >= PIECE_EVENTS) {
                    self.sink.events.truncate(events);
                    self.sink.state = self.turn_start.state.clone();
                    return Ok(Stop::BeforeTurn);
                }
            }
            self.next += 1;
            if is_new {
                self.skipped += skipped;
                if is_late && rows.id(self.next).is_some() {
                    return Ok(Stop::InTurn);
                }
            }
        }
        Ok(Stop::AtEnd)
    }

    fn parse(&mut self, record: &[u8]) -> Skipped {
        let mut skipped = Skipped::default();
        if record.len() > MAX_RECORD {
            skipped.too_long = 1;
            return skipped;
        }
        self.sink.line = self.next as i64 + 1;
        self.sink.record_start = self.sink.events.len();
        match records::parse_leniently(record, |json| P::parse(json, &mut self.sink)) {
            Some((understood, repaired)) => {
                skipped.unknown = u64::from(understood == Understood::No);
                skipped.repaired = u64::from(repaired);
            }
            None => skipped.malformed = 1,
        }
        skipped
    }
}
