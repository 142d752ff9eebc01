//! Turns a transcript into events, a piece at a time. The parsers themselves are in `host`.

mod awaited;
mod content;
mod event;
mod exchange;
pub mod git;
mod json_lines;
mod reader;
pub mod records;
mod rows;
mod shell;
mod sink;
mod written;

pub use awaited::Title;
pub use content::Content;
pub use event::{
    Event, Exchange, Fact, Header, Revision, clean_message, digest, with_results_in_calls,
};
pub use git::Output;
pub use json_lines::{JsonLines, Parser, Understood, has_known_record};
pub use reader::{Bookmark, Opened, Piece, ReadOptions, Transcript};
pub use records::MAX_RECORD;
pub use rows::{Rows, read_rows};
pub use sink::{Expected, Sink};
