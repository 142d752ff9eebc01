//! The messages of commits, and the descriptions of pull requests.

use super::{Finding, MAX_TITLE_CHARS, Turn, quality, touched};
use crate::domain::{
    Action, Content, FORGOTTEN, Kind, MemoryType, Place, Producer, Role, Tool, extend_unique,
};
use crate::text;

pub fn find(turn: &Turn) -> Vec<Finding> {
    let mut found = commits(turn.actions);
    found.extend(pull_requests(turn));
    found.retain(|finding| finding.content.text != FORGOTTEN);
    found
}

fn commits(actions: &[Action]) -> Vec<Finding> {
    // A commit whose message is unknown still has its place, since an amend may replace it.
    let mut commits: Vec<Option<Finding>> = Vec::new();
    let mut uncommitted = 0;
    for (index, action) in actions.iter().enumerate() {
        if !action.passed(Tool::Commit) {
            continue;
        }
        let mut files = touched(&actions[uncommitted..index], Tool::Edit);
        uncommitted = index;
        extend_unique(&mut files, action.committed_files().map(String::from));
        let mut commit = action.input.as_deref().map(|text| entry(text, action));
        if action.amends()
            && let Some(Some(replaced)) = commits.pop()
        {
            let later = std::mem::replace(&mut files, replaced.content.files.clone());
            extend_unique(&mut files, later);
            commit = commit.or(Some(replaced));
        }
        if let Some(commit) = &mut commit {
            commit.content.files = files;
            commit.content.detail.commits = action.result.detail.iter().cloned().collect();
        }
        commits.push(commit);
    }
    commits.into_iter().flatten().collect()
}

fn pull_requests(turn: &Turn) -> Vec<Finding> {
    let mut latest: Vec<Action> = Vec::new();
    for action in turn.actions {
        if !action.passed(Tool::PullRequest) || (action.target.is_empty() && action.input.is_none())
        {
            continue;
        }
        let mut edited = action.clone();
        let address = &action.result.detail;
        let is_same = |earlier: &Action| address.is_some() && earlier.result.detail == *address;
        if let Some(index) = latest.iter().position(is_same) {
            let earlier = latest.remove(index);
            edited.input = edited.input.or(earlier.input);
            if edited.target.is_empty() {
                edited.target = earlier.target;
            }
        }
        latest.push(edited);
    }
    latest.iter().map(pull_request).collect()
}

fn pull_request(action: &Action) -> Finding {
    let description = action.input.as_deref().unwrap_or("");
    let text = match description {
        FORGOTTEN => FORGOTTEN.into(),
        _ => format!("{}\n\n{description}", action.target),
    };
    let mut finding = entry(text.trim(), action);
    let content = &mut finding.content;
    content.memory_type = Some(MemoryType::PullRequest);
    content.detail.pull_requests = action.result.detail.iter().cloned().collect();
    if action.target.is_empty() {
        content.title = Some(super::title(description));
    }
    finding
}

fn entry(text: &str, action: &Action) -> Finding {
    let subject = text.lines().next().unwrap_or(text);
    let content = Content {
        kind: Kind::Commit,
        producer: Some(Producer::Assistant),
        title: Some(text::clip(subject, MAX_TITLE_CHARS)),
        text: text.into(),
        quality: Some(quality(text)),
        ..Content::default()
    };
    let place = Place {
        role: Some(Role::Assistant),
        ..action.place.clone()
    };
    Finding::new(content, place)
}
