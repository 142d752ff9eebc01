//! The shell commands that were run, with how they ended.

use super::{Finding, Turn};
use crate::domain::run::{self, Verdict};
use crate::domain::{Action, Content, Detail, FORGOTTEN, Kind, Outcome, Place, Producer, Tool};

pub fn find(turn: &Turn) -> Vec<Finding> {
    turn.actions.iter().filter_map(of_action).collect()
}

fn of_action(action: &Action) -> Option<Finding> {
    let line = &action.target;
    if action.tool != Tool::Command || line.is_empty() || line.contains(FORGOTTEN) {
        return None;
    }
    let (outcome, error) = match action.result.outcome {
        // A commit is an entry of its own.
        Outcome::Passed if action.commit_hash().is_none() => (Verdict::Passed, None),
        Outcome::Failed => (Verdict::Failed, action.result.detail.clone()),
        _ => return None,
    };
    if error.is_none() && (run::is_routine(line) || run::is_script(line)) {
        return None;
    }
    let content = Content {
        kind: Kind::Command,
        producer: Some(Producer::Assistant),
        text: line.clone(),
        detail: Detail {
            outcome: Some(outcome),
            error,
            ..Detail::default()
        },
        ..Content::default()
    };
    let place = Place {
        version: None,
        ..action.place.clone()
    };
    Some(Finding::new(content, place))
}
