//! How `capture` reads any host's transcript.

use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::event::{Event, Header};
use crate::config::Config;
use crate::domain::{Skipped, Stamp, TurnKey};

pub struct Opened {
    pub header: Header,
    pub transcript: Box<dyn Transcript>,
}

pub trait Transcript {
    /// Reads on from the bookmark. The events of a transcript must not depend on how it is cut
    /// into pieces.
    fn read(&self, from: &Bookmark, options: &ReadOptions) -> Result<Piece>;
}

/// How far a transcript has been read, in terms that only its reader knows. An empty one is the
/// start.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bookmark(pub serde_json::Map<String, serde_json::Value>);

/// What a reader keeps in a [`Bookmark`], with checkpoints of its own kind.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, bound(deserialize = "C: Default + Deserialize<'de>"))]
pub(super) struct Progress<C> {
    pub end: C,
    pub turn_start: C,
    /// Tells whether the transcript is still the one that was read.
    pub fingerprint: i64,
}

pub struct ReadOptions<'a> {
    pub header: &'a Header,
    pub config: &'a Config,
    /// The last turn's dialogue is not stored, so it is needed again from its start.
    pub whole_turns: bool,
    pub deadline: Option<Instant>,
    /// How long the file was when a postponed hook fired. What came later may be under another
    /// mode.
    pub until: Option<u64>,
}

/// Whole turns of one transcript, except that its last may still grow.
pub struct Piece {
    pub events: Vec<Event>,
    pub bookmark: Bookmark,
    pub tail: Tail,
    pub skipped: Skipped,
    /// The bookmark no longer fitted the transcript, so this piece is from its start.
    pub started_over: bool,
    /// Given if the file was read to its end.
    pub stamp: Option<Stamp>,
    pub is_last: bool,
    /// Nothing new was read.
    pub is_idle: bool,
}

impl Piece {
    /// For a transcript that has been read to its end, and cannot have grown.
    pub fn idle(bookmark: Bookmark, stamp: Stamp) -> Self {
        Self {
            events: Vec::new(),
            bookmark,
            tail: Tail::default(),
            skipped: Skipped::default(),
            started_over: false,
            stamp: Some(stamp),
            is_last: true,
            is_idle: true,
        }
    }
}

/// Where a piece ends.
#[derive(Default)]
pub struct Tail {
    pub turn: Option<TurnKey>,
    pub prompt_id: Option<String>,
    pub position: i64,
    pub bytes: u64,
}
