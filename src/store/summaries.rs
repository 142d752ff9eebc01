//! Summaries, which are identified by their turn or session.

use anyhow::Result;

use super::entries::{STORED, stored_row};
use super::{Store, Stored};

/// A session's summary is made from this many of its first and last parts, so that writing it
/// takes no longer as the session grows.
const FIRST_PARTS: i64 = 20;
const LAST_PARTS: i64 = 60;

impl Store {
    pub fn turn_summary_key(turn: &str) -> String {
        format!("turn:{turn}")
    }

    pub fn session_summary_key(session: &str) -> String {
        format!("session:{session}")
    }

    /// The summaries of the session's fully kept turns and agents, in time order.
    pub fn session_parts(&self, session: &str) -> Result<Vec<Stored>> {
        let end = |order: &str, limit: i64| {
            let parts = format!(
                "{STORED} WHERE e.kind = 'summary' AND e.session_id = (SELECT id FROM sessions WHERE key = ?) AND e.type != 'session'
                 AND (SELECT level FROM turns WHERE id = e.turn_id) = 'everything' ORDER BY e.created_at {order}, e.key {order} LIMIT ?"
            );
            self.rows(&parts, (session, limit), stored_row)
        };
        let mut parts = end("DESC", LAST_PARTS)?;
        if parts.len() as i64 == LAST_PARTS {
            let mut first = end("ASC", FIRST_PARTS)?;
            first.retain(|part| parts.iter().all(|last| last.id != part.id));
            parts.extend(first.into_iter().rev());
        }
        parts.reverse();
        Ok(parts)
    }
}
