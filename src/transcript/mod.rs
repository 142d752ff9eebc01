//! Turns a transcript into events, a piece at a time. The parsers themselves are in `host`.

mod event;
mod exchange;
mod git;
mod json_lines;
mod reader;
pub mod records;
mod shell;
mod sink;
mod written;

pub use event::{Event, Fact, Header, clean_message, digest};
pub use exchange::Exchange;
pub use git::Output;
pub use json_lines::{JsonLines, Parser, Understood, has_known_record};
pub use reader::{Bookmark, Opened, Piece, ReadOptions, Transcript};
pub use records::MAX_RECORD;
pub use sink::{Expected, Sink};
pub use written::Title;
