//! How far a transcript has been read. It only saves work: unique keys keep a second reading from
//! adding anything.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::domain::{Skipped, Stamp, StreamId, StreamKey};
use crate::store::{Store, StreamRow, Tx};
use crate::transcript::Bookmark;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    /// Counts the commits, so that a writer can tell that another got there first.
    pub revision: u64,
    /// The last turn's dialogue is not stored, so it must be read again as it grows.
    pub textless: bool,
    /// A hook's mode left something that `import` may take.
    pub passed_over: bool,
    /// Dialogue was left out because of `capture.messages`.
    pub text_withheld: bool,
    /// An earlier release found only the calls in this transcript, and made up turns for them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub missed_dialogue: bool,
    #[serde(flatten)]
    pub bookmark: Bookmark,
    #[serde(skip)]
    pub skipped: Skipped,
}

impl Cursor {
    pub fn load(store: &Store, stream: &StreamKey) -> Result<Self> {
        let Some((json, skipped)) = store.cursor(stream)? else {
            return Ok(Self::default());
        };
        Ok(Self {
            skipped,
            ..serde_json::from_str(&json)?
        })
    }

    /// `stamp` is given once the file has been read to its end.
    pub fn save(
        &self,
        tx: &Tx,
        key: &StreamKey,
        path: &str,
        stamp: Option<Stamp>,
    ) -> Result<StreamId> {
        tx.save_stream(&StreamRow {
            key,
            path,
            cursor: &serde_json::to_string(self)?,
            skipped: self.skipped,
            stamp,
        })
    }

    pub fn rewind(&mut self) {
        *self = Self {
            revision: self.revision,
            missed_dialogue: self.missed_dialogue,
            ..Self::default()
        };
    }
}
