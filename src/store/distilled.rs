//! Which messages a model has read for `distill`.

use anyhow::Result;

use super::entries::{STORED, Stored, stored_row};
use super::{Store, Tx};
use crate::domain::{EntryId, SessionId, SessionRowId, TurnKey};

impl Store {
    pub fn is_distilled(&self, message: EntryId) -> Result<bool> {
        self.holds("SELECT 1 FROM distilled WHERE entry_id = ?", [message])
    }

    pub fn undistilled_messages(&self, turn: &TurnKey) -> Result<Vec<Stored>> {
        let unread = format!(
            "{STORED} WHERE e.turn_id = (SELECT id FROM turns WHERE key = ?) AND e.kind = 'message'
             AND e.id NOT IN (SELECT entry_id FROM distilled) ORDER BY e.position, e.key"
        );
        self.rows(&unread, [turn], stored_row)
    }

    pub fn session_row(&self, session: &SessionId) -> Result<Option<SessionRowId>> {
        self.value("SELECT id FROM sessions WHERE key = ?", [session])
    }

    pub fn session_in_row(&self, row: SessionRowId) -> Result<Option<SessionId>> {
        self.value("SELECT key FROM sessions WHERE id = ?", [row])
    }
}

impl Tx<'_> {
    pub fn mark_distilled(&self, message: EntryId) -> Result<()> {
        let mark = "INSERT INTO distilled VALUES (?) ON CONFLICT DO NOTHING";
        self.run(mark, [message])
    }
}
