//! Commands that were run, and where their errors went away.

use anyhow::Result;

use super::actions::{ACTIONS, action_row};
use super::sql::Json;
use super::{ActionText, Store, TombstoneKey, Tx};
use crate::domain::{
    Action, Content, EntryId, Kind, Outcome, Place, ProjectId, RecordKey, Role, Tool, command,
};

/// A pass is looked for after this many of a failure's last runs.
const LAST_FAILURES: usize = 5;
/// And among this many of the edits and commands that follow each.
const FOLLOWING_ACTIONS: usize = 500;

/// The next time in its session that a failed command passed.
pub struct Resolution {
    pub failure: Place,
    pub pass: Place,
    /// The edits and commands that passed in between.
    pub steps: Vec<Action>,
    /// What was said on seeing the error if that was in the turn of the pass, or else at its end.
    pub entry: EntryId,
}

impl Store {
    /// Whether one error has all of these words. With no projects, that of any will do.
    pub fn has_error_with(&self, words: &[&str], projects: &[ProjectId]) -> Result<bool> {
        let quoted = |word: &&str| format!("\"{}\"", word.replace('"', " "));
        let words: Vec<String> = words.iter().map(quoted).collect();
        let failed = "
            SELECT 1 FROM search CROSS JOIN entries e ON e.id = search.rowid
            WHERE search MATCH ?1 AND kind = 'command' AND detail ->> 'error' IS NOT NULL
              AND (?2 IS NULL OR project_id IN (SELECT value FROM json_each(?2)))";
        let query = format!("terms: ({})", words.join(" "));
        self.holds(failed, (query, Json(projects)))
    }

    /// It is looked up rather than stored, so that it cannot depend on when a turn was captured.
    pub fn resolution_of(&self, failed: EntryId) -> Result<Option<Resolution>> {
        for run in self.last_sightings(failed, LAST_FAILURES)? {
            let core = command::core(&run.content.text);
            let mut steps = self.steps_after(&run.place)?;
            let is_same =
                |step: &Action| step.tool == Tool::Command && command::core(&step.target) == core;
            let Some(index) = steps.iter().position(is_same) else {
                continue;
            };
            let pass = steps[index].place.clone();
            steps.truncate(index);
            if let Some(entry) = self.account_of(&run.place, &pass)? {
                return Ok(Some(Resolution {
                    failure: run.place,
                    pass,
                    steps,
                    entry,
                }));
            }
        }
        Ok(None)
    }

    /// Whether a run from another store holds words that were forgotten here.
    pub fn is_outdated_run(&self, run: &Content, place: &Place) -> Result<bool> {
        if run.kind != Kind::Command {
            return Ok(false);
        }
        if let Some(ours) = self.action(&place.record)?
            && ours.result.outcome != Outcome::Pending
            && (&ours.target, &ours.result.detail) != (&run.text, &run.detail.error)
        {
            return Ok(true);
        }
        let error = run.detail.error.as_ref().map(|_| ActionText::Detail);
        for text in error.into_iter().chain([ActionText::Target]) {
            if self.has_tombstone(&TombstoneKey::Blanked(place.record.clone(), text))? {
                return Ok(true);
            }
        }
        let passages = self.forgotten_passages(&place.turn.clone().unwrap_or_default())?;
        Ok(passages
            .iter()
            .any(|(passage, _)| run.wordings().any(|text| passage.find_in(text).is_some())))
    }

    fn steps_after(&self, failure: &Place) -> Result<Vec<Action>> {
        let after = format!(
            "{ACTIONS} WHERE t.session_id = (SELECT id FROM sessions WHERE key = ?)
             AND a.tool IN ('command', 'edit') AND a.outcome = 'passed'
             AND (a.at, a.position) > (?, ?) ORDER BY a.at, a.position LIMIT {FOLLOWING_ACTIONS}"
        );
        let values = (&failure.session, failure.at, failure.position);
        self.rows(&after, values, action_row)
    }

    fn account_of(&self, failure: &Place, pass: &Place) -> Result<Option<EntryId>> {
        let Some(turn) = &pass.turn else {
            return Ok(None);
        };
        if failure.turn == pass.turn {
            for message in self.messages_of(turn)? {
                let Place { role, position, .. } = message.place;
                if role == Some(Role::Assistant) && position > failure.position {
                    return Ok(Some(message.id));
                }
            }
        }
        self.last_entry_of(turn)
    }
}

impl Tx<'_> {
    /// Removes the sighting that copies a command whose text is about to change. Its turn gives
    /// what is left of it when it is next derived.
    pub(super) fn withdraw_run(&self, call: &RecordKey) -> Result<()> {
        for sighting in self.sightings_at(call)? {
            if sighting.content.kind == Kind::Command {
                self.remove_sighting(&sighting)?;
            }
        }
        Ok(())
    }
}
