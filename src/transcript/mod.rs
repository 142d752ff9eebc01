//! Turns a transcript into events, a piece at a time. The parsers themselves are in `host`.

mod event;
mod json_lines;
mod reader;
pub mod records;
mod sink;

pub use event::{Event, Fact, Header, clean_message, digest};
pub use json_lines::{JsonLines, Parser, Understood, has_known_record};
pub use reader::{Bookmark, Opened, Piece, ReadOptions, Transcript};
pub use records::MAX_RECORD;
pub use sink::{Expected, Sink};
