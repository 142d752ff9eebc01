//! Extractive summaries: what was asked, and what came of it.

use super::statement::{self, FILLERS, Statement};
use super::{Finding, Turn, mentions, topics};
use crate::config::Config;
use crate::domain::{Content, Detail, FORGOTTEN, Kind, Tool, extend_unique};
use crate::text::prose::{self, Phrases, Shape};
use crate::text::{self, words};

const ASKED: &str = "Asked: ";
const RESULT: &str = "Result: ";
const CHANGED: &str = "Changed ";
const MAX_LISTED: usize = 50;

/// Replies that mean something only next to what they answer.
#[rustfmt::skip]
const ASSENT: [&str; 25] = [
    "go ahead", "proceed", "continue", "approved", "merged", "done", "sure", "do it", "thanks", "thank you", "yep", "y",
    "lgtm", "looks good", "sounds good", "try again", "retry", "it", "that", "this", "is", "nice", "cool", "there", "go",
];
const GREETINGS: [&str; 9] = [
    "hi",
    "hello",
    "hey",
    "thanks",
    "thank you",
    "good morning",
    "bye",
    "how are you",
    "你好",
];

/// The summary of a turn, or with `task` of a sub-agent's run. A trivial turn has none.
pub fn of_turn(
    turn: &Turn,
    task: Option<&str>,
    findings: &[Finding],
    config: &Config,
) -> Option<Content> {
    let files = turn.files(Tool::Edit);
    let prompt = turn
        .messages
        .first()
        .filter(|message| !message.is_assistant());
    let length: usize = turn
        .messages
        .iter()
        .map(|message| message.text.chars().count())
        .sum();
    let greets = prompt.is_some_and(|prompt| {
        let words = Phrases::of(text::head(&prompt.text, 100));
        words.has(&GREETINGS)
            && words
                .skipping(&[&GREETINGS[..], &FILLERS, &ASSENT].concat())
                .word_count()
                == 0
    });
    // Forgetting a part must not make the rest trivial.
    let is_short = length < config.capture.min_length
        && !turn
            .messages
            .iter()
            .any(|message| message.text.contains(FORGOTTEN));
    let outcome = outcome(turn).or_else(|| last_words(turn).filter(|_| files.is_empty()));
    let outcome = outcome.map(|said| text::clip(&prose::plain(&said), 280));
    if files.is_empty() && (outcome.is_none() || (task.is_none() && (greets || is_short))) {
        return None;
    }

    let asked = request(turn).or_else(|| task.filter(|task| !task.is_empty()).map(String::from));
    let outcome =
        outcome.unwrap_or_else(|| format!("{CHANGED}{}.", text::clip(&files.join(", "), 200)));
    let mut files_read = turn.files(Tool::Read);
    let known = [files.as_slice(), &files_read].concat();
    extend_unique(
        &mut files_read,
        turn.messages
            .iter()
            .flat_map(|message| mentions::files(&message.text, &known))
            .take(4 * MAX_LISTED),
    );
    let decided = findings
        .iter()
        .filter(|finding| finding.content.class.as_deref() == Some("decision"));
    let committed = turn
        .actions
        .iter()
        .filter(|action| action.passed(Tool::Command));
    let detail = Detail {
        files_read,
        decisions: decided
            .filter_map(|finding| finding.content.title.clone())
            .collect(),
        commits: committed
            .filter_map(|action| action.result.detail.clone())
            .collect(),
        web: turn.fetched_web(),
        ..Detail::default()
    };
    let mut summary = compose(
        if task.is_some() { "agent" } else { "turn" },
        asked.as_deref(),
        &outcome,
        files,
        detail,
    );
    if config.capture.auto_tag {
        summary.topics = topics::of(&format!("{} {}", summary.text, summary.files.join(" ")));
    }
    Some(summary)
}

/// The summary of a session, from those of its turns and agents in time order.
pub fn of_session(parts: &[Content]) -> Option<Content> {
    let parts: Vec<&Content> = parts.iter().map(Content::extractive).collect();
    let turns = || {
        parts
            .iter()
            .filter(|part| part.class.as_deref() == Some("turn"))
            .map(|part| split(&part.text))
    };
    let (last, (_, outcome)) = turns()
        .enumerate()
        .filter(|(_, (_, outcome))| !is_file_list(outcome))
        .last()
        .or(turns().enumerate().last())?;
    // The last result seldom answers the first question, so its own goes with it.
    let mut asks = turns().take(last + 1).filter_map(|(asked, _)| asked);
    let (first, later) = (asks.next(), asks.last());
    let asked = first.map(|first| {
        later.map_or_else(
            || first.into(),
            |later| {
                format!(
                    "{} Later: {}",
                    text::clip(first, 160),
                    text::clip(later, 120)
                )
            },
        )
    });
    let (mut files, mut topics, mut detail) = (Vec::new(), Vec::new(), Detail::default());
    let add = |list: &mut Vec<String>, items: &[String]| {
        if list.len() < 2 * MAX_LISTED {
            extend_unique(list, items.iter().cloned());
        }
    };
    for part in &parts {
        add(&mut files, &part.files);
        add(&mut topics, &part.topics);
        add(&mut detail.files_read, &part.detail.files_read);
        add(&mut detail.decisions, &part.detail.decisions);
        add(&mut detail.commits, &part.detail.commits);
        detail.web |= part.detail.web;
    }
    topics.sort();
    let title = Some(title(first.unwrap_or(outcome)));
    Some(Content {
        topics,
        title,
        ..compose("session", asked.as_deref(), outcome, files, detail)
    })
}

fn is_file_list(outcome: &str) -> bool {
    outcome
        .strip_prefix(CHANGED)
        .is_some_and(|files| !files.replace(", ", "").contains(' '))
}

fn title(text: &str) -> String {
    text::clip(text.trim_end_matches('.'), 100)
}

fn compose(
    class: &str,
    asked: Option<&str>,
    outcome: &str,
    mut files: Vec<String>,
    mut detail: Detail,
) -> Content {
    detail.files_read.retain(|file| !files.contains(file));
    for list in [
        &mut files,
        &mut detail.files_read,
        &mut detail.decisions,
        &mut detail.commits,
    ] {
        list.truncate(MAX_LISTED);
    }
    let text = asked.map_or_else(
        || outcome.to_string(),
        |asked| format!("{ASKED}{asked}\n{RESULT}{outcome}"),
    );
    let points = 4
        + u8::from(!files.is_empty())
        + u8::from(!detail.commits.is_empty())
        + u8::from(!detail.decisions.is_empty());
    Content {
        kind: Kind::Summary,
        class: Some(class.into()),
        title: Some(title(asked.unwrap_or(outcome))),
        text,
        files,
        quality: Some(f64::from(points) / 10.0),
        detail,
        ..Content::default()
    }
}

/// What an extractive summary says was asked, and what came of it.
pub fn split(summary: &str) -> (Option<&str>, &str) {
    let parts = summary
        .strip_prefix(ASKED)
        .and_then(|rest| rest.split_once('\n'));
    parts.map_or((None, summary), |(asked, rest)| {
        (Some(asked), rest.strip_prefix(RESULT).unwrap_or(rest))
    })
}

fn is_usable(statement: &&Statement) -> bool {
    statement.shape != Shape::Other && !statement.text.contains(FORGOTTEN)
}

/// The sentence of the prompt that asks for something, or else its first.
fn request(turn: &Turn) -> Option<String> {
    let opener = turn.actions.first().filter(|action| {
        turn.messages
            .first()
            .is_none_or(|message| action.place.position < message.place.position)
    });
    match opener.map(|action| (action.tool, action)) {
        Some((Tool::Slash, action)) => return Some(action.target.clone()),
        Some((Tool::Plan, action)) => {
            return Some(format!(
                "Implement the plan: {}",
                super::title(action.input.as_ref()?)
            ));
        }
        _ => {}
    }
    let (_, all) = turn
        .spoken()
        .next()
        .filter(|(message, _)| !message.is_assistant())?;
    let idle = [&FILLERS[..], &ASSENT].concat();
    let says_something = |statement: &&Statement| {
        statement.words.skipping(&idle).word_count() >= 2
            || statement.text.chars().filter(|c| words::is_cjk(*c)).count() > 3
    };
    let mut said = all
        .iter()
        .filter(is_usable)
        .filter(says_something)
        .filter(|statement| !statement.words.starts(&["you are"]));
    let first = said.next()?;
    let asks = |statement: &&Statement| {
        statement.is_question()
            || statement.words.has(&[
                "please",
                "can you",
                "could you",
                "i want",
                "i'd like",
                "let's",
            ])
    };
    let second = if asks(&first) && first.has_substance() {
        None
    } else {
        said.clone()
            .take(5)
            .find(asks)
            .or(said.next().filter(|_| first.text.len() < 60))
    };
    let sentences: Vec<String> = [Some(first), second]
        .iter()
        .flatten()
        .map(|statement| text::clip(&prose::plain(statement.text), 160))
        .collect();
    Some(sentences.join(" "))
}

/// The first real statement of the last reply that has one.
fn outcome(turn: &Turn) -> Option<String> {
    let replies = || {
        turn.spoken()
            .rev()
            .filter(|(message, _)| message.is_assistant())
    };
    let lead = |(_, all): (_, &[Statement])| {
        let mut reports = (0..all.len())
            .take(40)
            .filter_map(|index| report(all, index))
            .filter(|said| !said.ends_with(':'));
        let first = reports.next()?;
        // "All three agents are done." does not say what came of it.
        let says_little =
            first.len() < 40 && first.ends_with(['.', '!']) && !mentions::names_code(&first);
        let more = reports.find(|next| says_little && !first.contains(next.as_str()));
        Some(more.map_or(first.clone(), |more| format!("{first} {more}")))
    };
    replies().take(4).find_map(lead)
}

/// For a turn with no real statement, whatever its last reply begins with.
fn last_words(turn: &Turn) -> Option<String> {
    let (last, all) = turn.spoken().rfind(|(message, _)| message.is_assistant())?;
    let first: Vec<&str> = all
        .iter()
        .filter(is_usable)
        .take(2)
        .map(|statement| statement.text)
        .collect();
    let inside_block = || {
        super::insight::find(&last.text, &Default::default())
            .into_iter()
            .next()?
            .title
    };
    Some(first.join(" "))
        .filter(|said| !said.is_empty())
        .or_else(inside_block)
        .filter(|said| !said.contains(FORGOTTEN))
}

fn report(all: &[Statement], index: usize) -> Option<String> {
    let statement = Some(&all[index])
        .filter(is_usable)
        .filter(|statement| statement.shape != Shape::Heading)?;
    #[rustfmt::skip]
    let is_preamble = statement.words.skipping(&FILLERS).starts(&[
        "you're right", "you're absolutely right", "i have", "i now have", "question", "catch", "point", "i understand",
        "i can see", "based on my", "let me know", "all idle", "still waiting", "wait", "hmm",
    ]) && !statement.words.has(&["added", "fixed", "updated", "created", "implemented", "removed"]);
    if statement.is_narration() || statement.is_question() || is_preamble {
        return None;
    }
    if statement.leads_on() {
        let below = statement::lines_below(all, index, 600);
        let items: Vec<&str> = below
            .into_iter()
            .filter(|line| !line.contains(FORGOTTEN))
            .map(|line| line.trim_end_matches(['.', ':']))
            .collect();
        let is_empty_lead = statement
            .words
            .skipping(&FILLERS)
            .starts(&["here's", "here is", "here are", "summary"])
            && statement.words.word_count() < 7;
        let lead = if is_empty_lead { "" } else { statement.text };
        return (!items.is_empty()).then(|| format!("{lead} {}", items.join("; ")));
    }
    // A short sentence such as "All 12 tests pass." needs the next one to say what was done.
    let next = statement::neighbour(all, index, 1)
        .filter(is_usable)
        .filter(|next| !next.is_narration() && !next.is_question() && !next.leads_on());
    match next {
        Some(next) if statement.text.len() < 50 && statement.words.word_count() >= 3 => {
            Some(statement::span(statement, next).into())
        }
        _ => (statement.has_substance() || statement.words.skipping(&FILLERS).word_count() >= 4)
            .then(|| statement.text.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::message;
    use super::*;
    use crate::domain::Role;

    fn summary(prompt: &str, reply: &str) -> Option<String> {
        let reply = format!("{reply}\n\n```\n{}\n```", "padding ".repeat(30));
        let messages = [
            message(Role::User, 1, prompt),
            message(Role::Assistant, 2, &reply),
        ];
        of_turn(
            &Turn::new(&messages, &[], &[]),
            None,
            &[],
            &Config::default(),
        )
        .map(|summary| summary.text)
    }

    #[test]
    fn says_what_was_asked_and_what_came_of_it() {
        assert_eq!(
            summary(
                "Why is checkout slow?",
                "Great question! Let me look. The cart runs one query for **each** item."
            )
            .unwrap(),
            "Asked: Why is checkout slow?\nResult: The cart runs one query for each item."
        );
        assert_eq!(
            summary(
                "yes please",
                "Done! Here's what changed:\n- Added an index\n- Batched the query"
            )
            .unwrap(),
            "Added an index; Batched the query"
        );
    }

    #[test]
    fn a_greeting_gets_none() {
        assert_eq!(
            summary(
                "Hello there!",
                "Hello! I can help you with this project in many ways."
            ),
            None
        );
    }
}
