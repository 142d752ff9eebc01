//! What a turn is recalled by.

use crate::domain::{Content, Message};
use crate::project::base_name;
use crate::text::terms::{Counts, Terms};
use crate::text::{head, tail};

const ASKED_CHARS: usize = 1000;
/// The end of a turn holds what came of it.
const REPLY_CHARS: usize = 4000;
const FACT_CHARS: usize = 500;
const COMMIT_CHARS: usize = 600;

#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub terms: Counts,
    /// The terms of its prompt alone.
    pub asked: Counts,
    /// In characters.
    pub reply_length: i64,
}

/// A turn whose dialogue is not stored is known by its summary. One with no reply has no document.
pub fn of(
    messages: &[Message],
    summary: Option<&Content>,
    commits: &[Content],
) -> Option<Document> {
    let joined = |by_assistant: bool| {
        let own = messages
            .iter()
            .filter(|message| message.is_assistant() == by_assistant);
        own.map(|message| message.text.as_str())
            .collect::<Vec<_>>()
            .join("\n\n")
    };
    let mut asked = joined(false);
    let mut replies = joined(true);
    let gist = summary.and_then(Content::gist);
    if replies.is_empty() {
        replies.clone_from(&gist?.outcome);
    }
    // A slash command or a handed-over plan is no message.
    if asked.is_empty() {
        asked = gist.and_then(|gist| gist.asked.clone()).unwrap_or_default();
    }

    let mut terms = Terms::of(head(&asked, ASKED_CHARS));
    let asked = Counts::of(&terms);
    terms.add(tail(&replies, REPLY_CHARS));
    if let Some(summary) = summary {
        terms.add(head(&facts(summary), FACT_CHARS));
    }
    for commit in commits {
        let body = commit.text.split_once('\n').map_or("", |(_, body)| body);
        terms.add(head(body, COMMIT_CHARS));
    }
    Some(Document {
        terms: Counts::of(&terms),
        asked,
        reply_length: replies.chars().count() as i64,
    })
}

/// Its pull requests' numbers, its commits and the names of the files that it changed.
fn facts(summary: &Content) -> String {
    let mut facts: Vec<&str> = summary
        .detail
        .pull_requests
        .iter()
        .map(|url| base_name(url))
        .collect();
    facts.extend(summary.detail.commits.iter().map(String::as_str));
    facts.extend(summary.files.iter().map(|file| base_name(file)));
    facts.join(" ")
}
