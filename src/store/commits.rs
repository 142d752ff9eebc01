//! The actions that tie a turn to git's history: commits, pull requests and edits.

use anyhow::Result;

use super::Store;
use super::actions::{ACTIONS, action_row};
use super::sql::Json;
use crate::domain::command::{MIN_SHA_DIGITS, is_same_sha};
use crate::domain::{Action, EntryId, ProjectId, TurnKey};
use crate::text;

impl Store {
    /// The actions that made the commit with this hash, which may be of any length.
    pub fn makers_of(&self, hash: &str) -> Result<Vec<Action>> {
        let alike = format!(
            "{ACTIONS} WHERE a.tool IN ('commit', 'command')
             AND substr(a.detail, 1, {MIN_SHA_DIGITS}) = lower(?) ORDER BY a.at"
        );
        let mut makers = self.rows(&alike, [text::head(hash, MIN_SHA_DIGITS)], action_row)?;
        makers.retain(|maker| {
            maker
                .commit_hash()
                .is_some_and(|own| is_same_sha(own, hash))
        });
        Ok(makers)
    }

    /// The commits and pull requests of a project, or with none of every project, oldest first.
    pub fn publications(&self, project: Option<ProjectId>) -> Result<Vec<Action>> {
        let made = format!(
            "{ACTIONS} WHERE a.outcome = 'passed' AND coalesce(s.project_id = ?, 1)
             AND (a.tool IN ('commit', 'pull_request') OR a.tool = 'command' AND a.detail > '')
             ORDER BY a.at, a.position"
        );
        self.rows(&made, [project], action_row)
    }

    /// Newest first.
    pub fn edits_of(&self, project: Option<ProjectId>, files: &[String]) -> Result<Vec<Action>> {
        let edits = format!(
            "{ACTIONS} WHERE a.tool = 'edit' AND a.outcome = 'passed'
             AND coalesce(s.project_id = ?, 1) AND a.target IN (SELECT value FROM json_each(?))
             ORDER BY a.at DESC, a.position DESC"
        );
        self.rows(&edits, (project, Json(files)), action_row)
    }

    /// The entry that stands for a turn: its summary, or else its last message.
    pub fn entry_for(&self, turn: &TurnKey) -> Result<Option<EntryId>> {
        match self.keyed(&turn.summary())? {
            Some(summary) => Ok(Some(summary.id)),
            None => self.last_entry_of(turn),
        }
    }
}
