//! Extractive summaries: what was asked, and what came of it.

mod session;
mod task;
mod turn;

pub use session::{give_title, of_session};
pub use turn::of_turn;

use super::{MAX_TITLE_CHARS, score};
use crate::domain::{Content, Detail, Gist, Kind, MemoryType, Producer};
use crate::text::{self, length};

const MAX_LISTED: usize = 50;
/// As `text::length` counts.
const MAX_SHIPPED: usize = 200;
const COMMITTED: &str = "Committed";
const PULL_REQUEST: &str = "Pull request";

pub fn title(text: &str) -> String {
    text::clip(text.trim_end_matches('.'), MAX_TITLE_CHARS)
}

/// The subject of an item of `Detail::commits`, unless it is a merge.
pub fn subject(commit: &str) -> Option<&str> {
    let (_hash, subject) = commit.split_once(' ')?;
    (!subject.starts_with("Merge ")).then_some(subject)
}

/// Whether a summary's title only lists what was shipped, for want of a request.
pub fn is_of_shipping(title: &str) -> bool {
    matches!(title.split_once(": "), Some((COMMITTED | PULL_REQUEST, _)))
}

/// One sentence on the pull requests' titles, or else on the commits' subjects.
fn shipped(pull_requests: &[&str], subjects: &[&str]) -> Option<String> {
    let (label, items) = match pull_requests {
        [] => (COMMITTED, subjects),
        titles => (PULL_REQUEST, titles),
    };
    let (first, others) = items.split_first()?;
    let mut list = length::clip(first, MAX_SHIPPED);
    for item in others {
        if !list.contains(item) && length::of(&list) + length::of(item) < MAX_SHIPPED {
            list = format!("{list}; {item}");
        }
    }
    Some(format!("{label}: {}.", list.trim_end_matches('.')))
}

fn compose(
    memory_type: MemoryType,
    gist: Gist,
    mut files: Vec<String>,
    mut detail: Detail,
) -> Content {
    detail.files_read.retain(|file| !files.contains(file));
    files.truncate(MAX_LISTED);
    detail.files_read.truncate(MAX_LISTED);
    detail.decisions.truncate(MAX_LISTED);
    detail.commits.truncate(MAX_LISTED);
    detail.pull_requests.truncate(MAX_LISTED);
    let edited = !files.is_empty();
    let committed = !detail.commits.is_empty();
    let decided = !detail.decisions.is_empty();
    Content {
        kind: Kind::Summary,
        memory_type: Some(memory_type),
        producer: Some(Producer::Rule),
        title: Some(title(gist.asked.as_ref().unwrap_or(&gist.outcome))),
        text: gist.text(),
        files,
        quality: Some(score(4, &[(1, edited), (1, committed), (1, decided)])),
        detail: Detail {
            gist: Some(gist),
            ..detail
        },
        ..Content::default()
    }
}
