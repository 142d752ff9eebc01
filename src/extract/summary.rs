//! Extractive summaries: what was asked, and what came of it.

use super::statement::{self, FILLERS, Statement};
use super::{Finding, MAX_TITLE_CHARS, Turn, mentions, score, topics};
use crate::config::Config;
use crate::domain::{
    Content, Detail, FORGOTTEN, Gist, Kind, MemoryType, Producer, Tool, extend_unique,
};
use crate::text::prose::{self, Phrases, Shape};
use crate::text::{self, words};

const MAX_LISTED: usize = 50;
const MAX_OUTCOME_CHARS: usize = 280;

/// Replies that mean something only next to what they answer.
#[rustfmt::skip]
const ASSENT: [&str; 25] = [
    "go ahead", "proceed", "continue", "approved", "merged", "done", "sure", "do it", "thanks",
    "thank you", "yep", "y", "lgtm", "looks good", "sounds good", "try again", "retry", "it",
    "that", "this", "is", "nice", "cool", "there", "go",
];

#[rustfmt::skip]
const GREETINGS: [&str; 9] = [
    "hi", "hello", "hey", "thanks", "thank you", "good morning", "bye", "how are you", "你好",
];

#[rustfmt::skip]
const PREAMBLES: [&str; 15] = [
    "you're right", "you're absolutely right", "i have", "i now have", "question", "catch", "point",
    "i understand", "i can see", "based on my", "let me know", "all idle", "still waiting", "wait",
    "hmm",
];

const DEEDS: [&str; 6] = [
    "added",
    "fixed",
    "updated",
    "created",
    "implemented",
    "removed",
];

/// The summary of a turn, or with `task` of a sub-agent's run. A trivial turn has none.
pub fn of_turn(
    turn: &Turn,
    task: Option<&str>,
    findings: &[Finding],
    config: &Config,
) -> Option<Content> {
    let files = turn.files(Tool::Edit);
    let mut said = outcome(turn);
    if files.is_empty() {
        if task.is_none() && (only_greets(turn) || is_short(turn, config)) {
            return None;
        }
        said = Some(said.or_else(|| last_words(turn))?);
    }
    let gist = Gist {
        asked: request(turn).or_else(|| task.filter(|task| !task.is_empty()).map(String::from)),
        lists_files: said.is_none(),
        outcome: match said {
            Some(said) => text::clip(&prose::plain(&said), MAX_OUTCOME_CHARS),
            None => format!("Changed {}.", text::clip(&files.join(", "), 200)),
        },
    };
    let memory_type = match task {
        Some(_) => MemoryType::Agent,
        None => MemoryType::Turn,
    };
    let detail = detail_of(turn, &files, findings);
    let mut summary = compose(memory_type, gist, files, detail);
    if config.capture.auto_tag {
        summary.topics = topics::of(&format!("{} {}", summary.text, summary.files.join(" ")));
    }
    Some(summary)
}

fn only_greets(turn: &Turn) -> bool {
    let Some(prompt) = turn.messages.first().filter(|first| !first.is_assistant()) else {
        return false;
    };
    let words = Phrases::of(text::head(&prompt.text, 100));
    let idle = [&GREETINGS[..], &FILLERS, &ASSENT].concat();
    words.has(&GREETINGS) && words.skipping(&idle).word_count() == 0
}

fn is_short(turn: &Turn, config: &Config) -> bool {
    let texts = || turn.messages.iter().map(|message| &message.text);
    let length: usize = texts().map(|text| text.chars().count()).sum();
    // Forgetting a part must not make the rest trivial.
    length < config.capture.min_length && !texts().any(|text| text.contains(FORGOTTEN))
}

fn detail_of(turn: &Turn, edited: &[String], findings: &[Finding]) -> Detail {
    let mut detail = Detail {
        files_read: turn.files(Tool::Read),
        web: turn.fetched_web(),
        hold: turn.hold(),
        ..Detail::default()
    };
    let known = [edited, &detail.files_read].concat();
    let named = turn
        .messages
        .iter()
        .flat_map(|message| mentions::files(&message.text, &known));
    extend_unique(&mut detail.files_read, named.take(4 * MAX_LISTED));
    for Finding { content, .. } in findings {
        if content.is(MemoryType::Decision) {
            detail.decisions.extend(content.title.clone());
        }
    }
    for action in turn.actions {
        if action.passed(Tool::Command) {
            detail.commits.extend(action.result.detail.clone());
        }
    }
    detail
}

/// The summary of a session, from those of its turns and agents in time order.
pub fn of_session(parts: &[Content]) -> Option<Content> {
    let parts: Vec<&Content> = parts.iter().map(Content::extractive).collect();
    let turns = parts.iter().filter(|part| part.is(MemoryType::Turn));
    let gists: Vec<&Gist> = turns.filter_map(|turn| turn.gist()).collect();
    let last = match gists.iter().rposition(|gist| !gist.lists_files) {
        Some(last) => last,
        None => gists.len().checked_sub(1)?,
    };
    // The last result seldom answers the first question, so its own goes with it.
    let mut asks = gists[..=last]
        .iter()
        .filter_map(|gist| gist.asked.as_deref());
    let first = asks.next();
    let asked = match (first, asks.next_back()) {
        (Some(first), Some(later)) => Some(format!(
            "{} Later: {}",
            text::clip(first, 160),
            text::clip(later, 120)
        )),
        _ => first.map(String::from),
    };
    let gist = Gist {
        asked,
        ..gists[last].clone()
    };

    let mut files = Vec::new();
    let mut topics = Vec::new();
    let mut detail = Detail::default();
    for part in &parts {
        add_to_list(&mut files, &part.files);
        add_to_list(&mut topics, &part.topics);
        add_to_list(&mut detail.files_read, &part.detail.files_read);
        add_to_list(&mut detail.decisions, &part.detail.decisions);
        add_to_list(&mut detail.commits, &part.detail.commits);
        detail.web |= part.detail.web;
    }
    detail.hold = parts.iter().filter_map(|part| part.detail.hold).max();
    topics.sort();
    Some(Content {
        topics,
        title: Some(title(first.unwrap_or(&gist.outcome))),
        ..compose(MemoryType::Session, gist, files, detail)
    })
}

fn add_to_list(list: &mut Vec<String>, items: &[String]) {
    if list.len() < 2 * MAX_LISTED {
        extend_unique(list, items.iter().cloned());
    }
}

pub fn title(text: &str) -> String {
    text::clip(text.trim_end_matches('.'), MAX_TITLE_CHARS)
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
    let is_preamble =
        statement.words.skipping(&FILLERS).starts(&PREAMBLES) && !statement.words.has(&DEEDS);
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
