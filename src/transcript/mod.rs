//! Turns a host's transcript into events, a piece at a time.
//!
//! The events of a file do not depend on how it is cut into pieces: all that a parser remembers
//! is in [`State`], which is saved with the cursor.

mod claude;
mod codex;
mod header;
mod records;
mod sink;

use std::collections::VecDeque;
use std::io::{Read, Seek};
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::domain::{Action, Agent, Message, Place, ToolResult, named_enum, time::Millis};
pub use claude::typed_text;
pub use header::Header;
pub use records::{MAX_RECORD, Position};
use records::{Record, Records};
use sink::{Expected, Sink};
pub use sink::{clean_message, saying};

named_enum! {
    Host { Claude = "claude-code", Codex = "codex" }
}

#[derive(Debug, PartialEq)]
pub enum Event {
    /// A turn begins. Its key is `place.turn`.
    Turn {
        place: Place,
        previous: Option<String>,
    },
    /// The host's id for the prompt that the turn is now answering.
    Prompt {
        turn: String,
        id: String,
    },
    Agent {
        agent: Agent,
        prompt_hash: Option<i64>,
    },
    /// `saying` joins the message to the same text from a payload.
    Message {
        message: Message,
        saying: i64,
    },
    Call(Action),
    Result {
        call: String,
        result: ToolResult,
    },
}

/// What a parser remembers between records. It holds ids only, never what was said.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub turn: Option<String>,
    pub prompt_id: Option<String>,
    turn_events: u32,
    last_at: Millis,
    /// Calls whose result has not come yet.
    pending: VecDeque<(String, Expected)>,
    /// Recent records of inline sidechains, each with its agent; a warm-up has none.
    sidechains: VecDeque<(String, Option<String>)>,
    /// A forked agent's file opens with a copy of its parent's call.
    inherited: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    pub position: Position,
    pub state: State,
}

/// The records that could not be read as they were.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    pub malformed: u64,
    pub too_long: u64,
    pub unknown: u64,
    pub repaired: u64,
}

impl AddAssign for Skipped {
    fn add_assign(&mut self, other: Self) {
        self.malformed += other.malformed;
        self.too_long += other.too_long;
        self.unknown += other.unknown;
        self.repaired += other.repaired;
    }
}

/// Whether any of the first records is one that a host writes. A file without records counts too.
pub fn is_recognised(input: impl Read + Seek) -> std::io::Result<bool> {
    let (header, config) = (Header::unknown(String::new()), Config::default());
    let mut reader = Reader::new(input, Checkpoint::default(), &header, &config)?;
    let mut read = 0;
    while read < 100 && reader.advance()? {
        read += 1;
        let Skipped {
            malformed,
            too_long,
            unknown,
            ..
        } = reader.skipped;
        if read > malformed + too_long + unknown {
            return Ok(true);
        }
    }
    Ok(read == 0 && reader.records.is_blank_or_json())
}

pub struct Reader<'a, R> {
    records: Records<R>,
    sink: Sink<'a>,
    /// The start of the last turn that this reader saw begin, and the number of events before it.
    pub turn_start: Option<(Checkpoint, usize)>,
    pub skipped: Skipped,
}

impl<'a, R: Read + Seek> Reader<'a, R> {
    pub fn new(
        input: R,
        from: Checkpoint,
        header: &'a Header,
        config: &'a Config,
    ) -> std::io::Result<Self> {
        let records = Records::new(input, from.position)?;
        Ok(Self {
            records,
            sink: Sink::new(header, config, from.state),
            turn_start: None,
            skipped: Skipped::default(),
        })
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            position: self.records.position(),
            state: self.sink.state.clone(),
        }
    }

    pub fn offset(&self) -> u64 {
        self.records.position().offset
    }

    pub fn into_events(self) -> Vec<Event> {
        self.sink.events
    }

    /// Reads one record. At the end, or at a half-written last line, it returns false.
    pub fn advance(&mut self) -> std::io::Result<bool> {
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
        let sink = &mut self.sink;
        let parsed = records::parse_leniently(bytes, |json| match sink.header.host {
            Host::Claude => claude::parse(json, sink),
            Host::Codex => codex::parse(json, sink),
        });
        match parsed {
            Some((known, repaired)) => {
                self.skipped.unknown += u64::from(!known);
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
