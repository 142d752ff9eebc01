//! Ties a commit to stored actions, also after a rebase or squash has changed its hash.

use super::git::Commit;
use crate::domain::time::{DAY, MINUTE, Millis};
use crate::domain::{Action, Tool, named_enum};

/// A commit may be made this long after the call that makes it starts, since hooks run first.
const SAME_TIME: Millis = 10 * MINUTE;
/// How long before a squash its commits may have been made.
const BRANCH_LIFE: Millis = 60 * DAY;
/// How long before a commit an edit may have gone into it.
const EDIT_LIFE: Millis = 3 * DAY;
/// A shorter subject, such as "Fix lint", fits many commits.
const TELLING_WORDS: usize = 3;
/// How many turns are named on no better grounds than their time.
pub const MAX_GUESSES: usize = 3;

named_enum! {
    Certainty { Certain = "certain", Likely = "likely", Possible = "possible" }
}

#[derive(Clone, Copy)]
pub struct Clue<'a> {
    pub action: &'a Action,
    pub certainty: Certainty,
    pub reason: &'static str,
}

impl<'a> Clue<'a> {
    pub fn new(action: &'a Action, certainty: Certainty, reason: &'static str) -> Self {
        Self {
            action,
            certainty,
            reason,
        }
    }
}

/// The commits and pull requests that a commit with an unknown hash was made from.
pub fn forerunners<'a>(commit: &Commit, publications: &'a [Action]) -> Vec<Clue<'a>> {
    let (subject, number) = subject_and_number(&commit.subject);
    let nearest = |subject: &str| {
        let named = publications.iter().filter(|action| {
            let age = commit.at - action.place.at;
            action.commit_subject() == Some(subject) && (-SAME_TIME..BRANCH_LIFE).contains(&age)
        });
        named.min_by_key(|action| (commit.at - action.place.at).abs())
    };

    let mut clues = Vec::new();
    if let Some(action) = nearest(&commit.subject).or_else(|| nearest(subject)) {
        let is_same_time = (commit.at - action.place.at).abs() < SAME_TIME;
        let certainty = if is_same_time || is_telling(subject) {
            Certainty::Likely
        } else {
            Certainty::Possible
        };
        clues.push(Clue::new(
            action,
            certainty,
            "it made a commit with this subject",
        ));
    }
    // A squash lists the subjects of its commits.
    for line in commit.body.lines() {
        let listed = line.trim_start_matches(['*', '-', ' ']);
        if is_telling(listed)
            && let Some(action) = nearest(listed)
        {
            let reason = "it made a commit that this one lists";
            clues.push(Clue::new(action, Certainty::Likely, reason));
        }
    }
    let ending = number.map(|number| format!("/pull/{number}"));
    let is_its_pull_request = |action: &&Action| {
        let is_numbered = match (&action.result.detail, &ending) {
            (Some(address), Some(ending)) => Some(address.ends_with(ending)),
            _ => None,
        };
        action.tool == Tool::PullRequest
            && is_numbered.unwrap_or(action.target == subject && is_telling(subject))
    };
    if let Some(action) = publications.iter().find(is_its_pull_request) {
        clues.push(Clue::new(
            action,
            Certainty::Likely,
            "it wrote the pull request",
        ));
    }
    clues
}

fn is_telling(subject: &str) -> bool {
    subject.split_whitespace().count() >= TELLING_WORDS
}

/// From `Subject (#12)` or `Merge pull request #12 from …`.
fn subject_and_number(subject: &str) -> (&str, Option<u32>) {
    if let Some((own, number)) = subject.rsplit_once(" (#")
        && let Some(Ok(number)) = number.strip_suffix(')').map(str::parse)
    {
        return (own, Some(number));
    }
    let merged = subject.strip_prefix("Merge pull request #");
    let number = merged.and_then(|rest| rest.split(' ').next()?.parse().ok());
    (subject, number)
}

/// The edits that a session made for a commit or pull request: those since its last of that kind.
/// The turn that commits was often only asked to, and the reasons are with the edits.
pub fn edits_for<'a>(clue: Clue, publications: &[Action], edits: &'a [Action]) -> Vec<Clue<'a>> {
    let made = &clue.action.place;
    let is_pull_request = |action: &Action| action.tool == Tool::PullRequest;
    let previous = publications.iter().rfind(|other| {
        other.place.session == made.session
            && other.place.at < made.at
            && is_pull_request(other) == is_pull_request(clue.action)
            // An amend takes over the edits of the commit before it.
            && !is_amended(other, publications)
    });
    let since = previous.map_or(Millis::MIN, |previous| previous.place.at);
    let certainty = clue.certainty.max(Certainty::Likely);
    let is_for_it = |edit: &&Action| {
        edit.place.session == made.session && (since..=made.at).contains(&edit.place.at)
    };
    let as_clue = |edit| Clue::new(edit, certainty, "it made edits that led up to the commit");
    edits.iter().filter(is_for_it).map(as_clue).collect()
}

fn is_amended(commit: &Action, publications: &[Action]) -> bool {
    let next = publications.iter().find(|other| {
        other.tool == Tool::Commit
            && other.place.session == commit.place.session
            && other.place.at > commit.place.at
    });
    next.is_some_and(Action::amends)
}

/// The edits of the days before a commit.
pub fn edits_before<'a>(commit: &Commit, edits: &'a [Action]) -> Vec<Clue<'a>> {
    let is_recent = |edit: &&Action| (-MINUTE..EDIT_LIFE).contains(&(commit.at - edit.place.at));
    let reason = "it edited the same file shortly before the commit";
    let as_clue = |edit| Clue::new(edit, Certainty::Possible, reason);
    edits.iter().filter(is_recent).map(as_clue).collect()
}
