//! The filters that keys step through.

use crate::domain::time::{self, DAY, Millis};
use crate::domain::{Kind, ProjectId};
use crate::store::{Filter, ProjectRow};

const KINDS: &[(&str, &[Kind])] = &[
    ("any", &[]),
    ("memories", &Kind::STATEMENTS),
    ("summaries", &[Kind::Summary]),
    ("messages", &[Kind::Message]),
    ("commits", &[Kind::Commit]),
    ("commands", &[Kind::Command]),
];
const PERIODS: &[(&str, Millis)] = &[("day", DAY), ("week", 7 * DAY), ("month", 30 * DAY)];
/// What a filter is called if the flags set it to something that no key does.
const GIVEN: &str = "as given";

/// Named values in a ring.
pub struct Choice<T> {
    options: Vec<(String, T)>,
    chosen: usize,
}

impl<T: PartialEq> Choice<T> {
    fn starting_at(value: T, mut options: Vec<(String, T)>) -> Self {
        let known = options.iter().position(|(_, option)| *option == value);
        let chosen = known.unwrap_or_else(|| {
            options.insert(0, (GIVEN.into(), value));
            0
        });
        Self { options, chosen }
    }

    pub fn step(&mut self) {
        self.chosen = (self.chosen + 1) % self.options.len();
    }

    pub fn name(&self) -> &str {
        &self.options[self.chosen].0
    }

    fn value(&self) -> &T {
        &self.options[self.chosen].1
    }
}

pub struct Choices {
    pub(super) project: Choice<Vec<ProjectId>>,
    pub(super) kind: Choice<Vec<Kind>>,
    pub(super) since: Choice<Option<Millis>>,
    flags: Filter,
}

impl Choices {
    pub fn new(flags: Filter, mut projects: Vec<ProjectRow>) -> Self {
        projects.retain(|row| row.id != ProjectId::GLOBAL);
        // One step from the starting project leads to all of them.
        projects.sort_by_key(|row| flags.projects.contains(&row.id));
        let mut scopes = vec![("all".to_string(), Vec::new())];
        for row in projects {
            let mut ids = vec![row.id];
            if flags.projects != ids {
                ids.push(ProjectId::GLOBAL);
            }
            scopes.push((row.project.name, ids));
        }

        let kinds = KINDS
            .iter()
            .map(|(name, kinds)| (name.to_string(), kinds.to_vec()));
        let mut periods = vec![("any".to_string(), None)];
        for (name, length) in PERIODS {
            periods.push((format!("past {name}"), Some(time::now() - length)));
        }
        Self {
            project: Choice::starting_at(flags.projects.clone(), scopes),
            kind: Choice::starting_at(flags.kinds.clone(), kinds.collect()),
            since: Choice::starting_at(flags.since, periods),
            flags,
        }
    }

    pub(super) fn filter(&self) -> Filter {
        Filter {
            projects: self.project.value().clone(),
            kinds: self.kind.value().clone(),
            since: *self.since.value(),
            ..self.flags.clone()
        }
    }
}
