//! Summaries, which are identified by their turn or session.

use anyhow::Result;

use super::Store;
use super::entries::{STORED, Stored, stored_row};
use super::sql;
use crate::domain::SessionId;

/// A session's summary is made from this many of its first and last parts, so that writing it
/// takes no longer as the session grows.
const FIRST_PARTS: usize = 20;
const LAST_PARTS: usize = 60;

impl Store {
    /// All of a session's summaries, in time order.
    pub fn summaries_in(&self, session: &SessionId) -> Result<Vec<Stored>> {
        let all = format!(
            "{STORED} WHERE e.kind = 'summary'
             AND e.session_id = (SELECT id FROM sessions WHERE key = ?)
             ORDER BY e.created_at, e.key"
        );
        self.rows(&all, [session], stored_row)
    }

    /// The summaries of the session's fully kept turns and agents that were not rewound, in time
    /// order.
    pub fn session_parts(&self, session: &SessionId) -> Result<Vec<Stored>> {
        let from_end = |order: &str, limit: usize| {
            let parts = format!(
                "{STORED} WHERE e.kind = 'summary' AND e.type != 'session'
                 AND e.session_id = (SELECT id FROM sessions WHERE key = ?)
                 AND (SELECT level = 'everything' AND facts ->> 'rewound' IS NULL
                      FROM turns WHERE id = e.turn_id)
                 ORDER BY e.created_at {order}, e.key {order} LIMIT ?"
            );
            self.rows(&parts, (session, sql::limit(limit)), stored_row)
        };
        let mut last = from_end("DESC", LAST_PARTS)?;
        last.reverse();
        if last.len() < LAST_PARTS {
            return Ok(last);
        }
        let mut parts = from_end("ASC", FIRST_PARTS)?;
        parts.retain(|part| last.iter().all(|late| late.id != part.id));
        parts.extend(last);
        Ok(parts)
    }
}
