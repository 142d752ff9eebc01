//! Finds the messages, summaries and tool calls that repeat something forgotten.

use std::collections::BTreeSet;

use anyhow::Result;

use super::cutting;
use crate::domain::time::Millis;
use crate::domain::{Content, EntryId, Kind, ProjectId, RecordKey};
use crate::store::Store;
use crate::text::cut::{Cutter, skeleton};
use crate::text::prose;

/// Wordings to cut out of all of a project.
#[derive(Default)]
pub struct Repeats {
    wordings: BTreeSet<String>,
    /// When the last of them was forgotten.
    pub(super) at: Millis,
    searched: Option<Suspects>,
}

/// What a search found, and how far it went.
#[derive(Default)]
pub(super) struct Suspects {
    /// The skeletons that were looked for.
    wanted: Vec<String>,
    pub entries: Vec<EntryId>,
    pub actions: Vec<RecordKey>,
    last_entry: i64,
    last_action: i64,
}

/// A global note may be quoted in any project.
pub fn scope(project: ProjectId) -> Option<ProjectId> {
    (project != ProjectId::GLOBAL).then_some(project)
}

impl Repeats {
    /// Searches ahead for what forgetting these memories will cut. That reads the whole project,
    /// so it is best done before the write lock is taken.
    pub fn foreseen(store: &Store, project: ProjectId, memories: &[Content]) -> Result<Self> {
        let mut expected = Self::default();
        for memory in memories {
            expected.add(memory);
            if memory.kind == Kind::Commit {
                expected.add_wording(memory.text.lines().next().unwrap_or_default());
            }
        }
        Ok(Self {
            searched: Some(store.read(|store| expected.suspects(store, project))?),
            ..Self::default()
        })
    }

    pub(super) fn add(&mut self, content: &Content) {
        for wording in content.wordings() {
            self.add_wording(wording);
        }
    }

    fn add_wording(&mut self, wording: &str) {
        if cutting::is_telling(wording) {
            self.wordings
                .extend([wording.into(), prose::plain(wording)]);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.wordings.is_empty()
    }

    pub(super) fn cutter(&self) -> Result<Cutter> {
        Cutter::new(self.wordings.iter().map(String::as_str))
    }

    /// All that may hold one of the wordings. Only what an earlier search left out is read.
    pub(super) fn suspects(&mut self, store: &Store, project: ProjectId) -> Result<Suspects> {
        let wanted: Vec<String> = self.wordings.iter().map(|text| skeleton(text)).collect();
        let mut suspects = match self.searched.take() {
            Some(earlier) if wanted.iter().all(|own| earlier.wanted.contains(own)) => earlier,
            _ => Suspects::default(),
        };
        let cutter = self.cutter()?;
        let test = |text: &str| cutter.may_find(text);
        let entries = store.quoting(scope(project), EntryId(suspects.last_entry), test)?;
        let actions = store.actions_quoting(scope(project), suspects.last_action, test)?;
        suspects.entries.extend(entries);
        suspects.actions.extend(actions);
        suspects.wanted = wanted;
        suspects.last_entry = store.last_entry_id()?.0;
        suspects.last_action = store.last_settled_action()?;
        Ok(suspects)
    }
}
