//! The summary of a session, from those of its turns.

use std::ptr;

use super::task::{self, Part, Task};
use super::{MAX_LISTED, compose, shipped, subject, title};
use crate::domain::{Content, Detail, Gist, Hold, MemoryType, extend_unique};

/// `parts` are the summaries of its turns and agents, in time order. A session in which nothing of
/// substance was said or done has no summary.
pub fn of_session(parts: &[Content]) -> Option<Content> {
    let parts: Vec<&Content> = parts.iter().map(Content::extractive).collect();
    let mut turns = Vec::new();
    for content in parts.iter().filter(|part| part.is(MemoryType::Turn)) {
        turns.extend(content.gist().map(|gist| Part { content, gist }));
    }
    let last = *turns.last()?;
    let first_request = turns.iter().find_map(|turn| turn.real_request());
    let (gist, is_outside) = match &last.content.detail.recap {
        Some(recap) => {
            let gist = Gist {
                asked: first_request.map(String::from),
                outcome: recap.clone(),
                unfinished: last.gist.unfinished && last.real_request().is_some(),
                ..Gist::default()
            };
            // The host wrote it from the whole session.
            (gist, turns.iter().any(|turn| turn.is_outside()))
        }
        None => gist_of(&turns)?,
    };

    let mut files = Vec::new();
    let mut topics = Vec::new();
    let mut detail = Detail {
        recap: last.content.detail.recap.clone(),
        hold: hold(&turns, is_outside),
        ..Detail::default()
    };
    for part in &parts {
        add_to_list(&mut files, &part.files);
        add_to_list(&mut topics, &part.topics);
        add_to_list(&mut detail.files_read, &part.detail.files_read);
        add_to_list(&mut detail.decisions, &part.detail.decisions);
        add_to_list(&mut detail.commits, &part.detail.commits);
        add_to_list(&mut detail.pull_requests, &part.detail.pull_requests);
        detail.web |= part.detail.web;
    }
    topics.sort();
    let mut trusted = turns.iter().filter(|turn| is_outside || !turn.is_outside());
    detail.session_title = trusted
        .rfind(|turn| turn.content.detail.session_title.is_some())
        .and_then(|turn| turn.content.detail.session_title.clone());
    let heading = detail.session_title.as_deref().or(first_request);
    Some(Content {
        topics,
        title: Some(title(heading.unwrap_or(&gist.outcome))),
        ..compose(MemoryType::Session, gist, files, detail)
    })
}

pub fn give_title(summary: &mut Content, given: String) {
    summary.title = Some(title(&given));
    summary.detail.session_title = Some(given);
}

/// The gist, and whether it has words from a turn that read something from outside.
fn gist_of(turns: &[Part]) -> Option<(Gist, bool)> {
    let tasks = task::split(turns);
    let Some(main) = task::main(&tasks) else {
        return without_conclusion(turns, &tasks);
    };
    let turn = main.result()?;
    // What the whole task shipped takes the place of what this turn did.
    let by_turn = shipped_by(&[turn]).unwrap_or_default();
    let outcome = &turn.gist.outcome;
    let conclusion = outcome.strip_prefix(&by_turn).unwrap_or(outcome).trim();
    // A commit's subject is not worth holding the whole summary back for.
    let shown = turns
        .iter()
        .filter(|other| turn.is_outside() || !other.is_outside());
    let is_main = |part: &Part| {
        main.turns
            .iter()
            .any(|it| ptr::eq(it.content, part.content))
    };
    let (own, others): (Vec<Part>, Vec<Part>) = shown.copied().partition(is_main);

    let mut sentences = Vec::from_iter(shipped_by(&own));
    sentences.extend((!conclusion.is_empty()).then(|| conclusion.to_string()));
    let mut outcome = sentences.join(" ");
    // Other requests' work comes last, so that it is not read as the answer to this one.
    if let Some(shipped) = shipped_by(&others) {
        let has_end = outcome.ends_with(['.', '!', '…', '。']);
        outcome = format!("{outcome}{} {shipped}", if has_end { "" } else { ";" });
    }
    let last = *turns.last()?;
    let is_telling = last.real_request().is_some() || ptr::eq(last.content, turn.content);
    let gist = Gist {
        asked: main.request().map(String::from),
        outcome,
        unfinished: last.gist.unfinished && is_main(&last) && is_telling,
        ..Gist::default()
    };
    Some((gist, turn.is_outside()))
}

/// What was shipped, or else the files that a real request led to.
fn without_conclusion(turns: &[Part], tasks: &[Task]) -> Option<(Gist, bool)> {
    if let Some(outcome) = shipped_by(turns) {
        let asked = turns.iter().find_map(|turn| turn.real_request());
        // To commit the work of another session is a chore.
        if asked.is_none() && turns.iter().all(|turn| turn.content.files.is_empty()) {
            return None;
        }
        let gist = Gist {
            asked: asked.map(String::from),
            outcome,
            ..Gist::default()
        };
        let is_outside = turns.iter().any(|it| it.has_shipped() && it.is_outside());
        return Some((gist, is_outside));
    }
    let mut substantial = tasks.iter().filter(|task| !task.is_routine());
    substantial.find_map(|task| {
        let turn = task.turns.iter().rfind(|turn| turn.gist.lists_files)?;
        let gist = Gist {
            asked: Some(task.request()?.into()),
            ..turn.gist.clone()
        };
        Some((gist, turn.is_outside()))
    })
}

fn shipped_by(turns: &[Part]) -> Option<String> {
    let titles = turns
        .iter()
        .filter_map(|it| it.gist.pull_request.as_deref());
    let commits = turns.iter().flat_map(|turn| &turn.content.detail.commits);
    let subjects = commits.filter_map(|commit| subject(commit));
    shipped(&titles.collect::<Vec<_>>(), &subjects.collect::<Vec<_>>())
}

fn hold(turns: &[Part], is_outside: bool) -> Option<Hold> {
    if is_outside {
        return Some(Hold::Outside);
    }
    // A script's turn that read the web is held for that, so any hold may be a script's.
    let mut holds = turns.iter().map(|turn| turn.content.detail.hold);
    let is_automated =
        holds.clone().all(|hold| hold.is_some()) && holds.any(|hold| hold == Some(Hold::Automated));
    is_automated.then_some(Hold::Automated)
}

fn add_to_list(list: &mut Vec<String>, items: &[String]) {
    if list.len() < 2 * MAX_LISTED {
        extend_unique(list, items.iter().cloned());
    }
}
