//! Single numbers that the store keeps about itself.

use anyhow::Result;

use super::jobs::JobKind;
use super::{Store, Tx};
use crate::domain::SessionId;
use crate::domain::time::{self, Millis};

#[derive(Clone, Copy)]
pub enum MetaKey<'a> {
    LastCapture,
    LastPrune,
    /// The time before which history was declined, by `install --no-import`.
    HistoryStart,
    /// When a worker last started.
    LastWork,
    /// The number of the model that the person has been told to download.
    ToldOfModel,
    /// The number of the model that made every vector whose entry is not queued for embedding.
    VectorModel,
    /// The store is from before Claude was asked for notes, and the person has not been told.
    OwesNoticeOfAsking,
    /// When the session was last asked for notes.
    AskedAt(&'a SessionId),
    /// When the session was last compacted.
    CompactedAt(&'a SessionId),
    /// Until when hooks leave a kind of job alone, because its model or server was absent.
    AbsentUntil(JobKind),
    /// The tokens that `distill` has spent on the day, in UTC, of this time.
    DistillTokensOn(Millis),
    /// The random number that names this store's folder in teams' repositories.
    TeamMember,
}

impl MetaKey<'_> {
    fn name(self) -> String {
        match self {
            Self::LastCapture => "last_capture".into(),
            Self::TeamMember => "team_member".into(),
            Self::LastPrune => "last_prune".into(),
            Self::HistoryStart => "history_start".into(),
            Self::LastWork => "last_work".into(),
            Self::VectorModel => "vector_model".into(),
            Self::ToldOfModel => "told_of_model".into(),
            Self::OwesNoticeOfAsking => "owes_notice_of_asking".into(),
            Self::AskedAt(session) => format!("asked:{session}"),
            Self::CompactedAt(session) => format!("compacted:{session}"),
            Self::AbsentUntil(kind) => format!("absent_until:{kind}"),
            Self::DistillTokensOn(at) => format!("distill_tokens:{}", time::date(at)),
        }
    }
}

impl Store {
    pub fn meta(&self, key: MetaKey) -> Result<Option<i64>> {
        self.value("SELECT value FROM meta WHERE key = ?", [key.name()])
    }
}

impl Tx<'_> {
    pub fn set_meta(&self, key: MetaKey, value: i64) -> Result<()> {
        let set = "INSERT INTO meta VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2";
        self.run(set, (key.name(), value))
    }

    pub fn unset_meta(&self, key: MetaKey) -> Result<()> {
        self.run("DELETE FROM meta WHERE key = ?", [key.name()])
    }
}
