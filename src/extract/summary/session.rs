//! The summary of a session, from those of its turns.

use super::{MAX_LISTED, compose, shipped, subject, title};
use crate::domain::{Content, Detail, Gist, Hold, MemoryType, extend_unique};
use crate::extract::request;
use crate::text::length;

// These are lengths, as `text::length` counts them.
const MAX_FIRST_REQUEST: usize = 160;
const MAX_LATER_REQUEST: usize = 120;
/// What a conclusion must say to count as fully as it can.
const FULL_CONCLUSION: usize = 200;
/// What it must say if no request names its subject and no file was changed.
const MIN_UNASKED: usize = 150;

/// More changed files than this make a turn no weightier.
const MANY_FILES: usize = 6;
/// The share of the weightiest turn's weight that a later one needs to be shown in its place.
const SUBSTANTIAL: f64 = 0.85;

#[derive(Clone, Copy)]
struct Part<'a> {
    content: &'a Content,
    gist: &'a Gist,
}

impl<'a> Part<'a> {
    fn real_request(self) -> Option<&'a str> {
        let asked = self.gist.asked.as_deref();
        asked.filter(|asked| request::has_subject(asked))
    }

    fn is_outside(self) -> bool {
        self.content.detail.hold == Some(Hold::Outside)
    }

    fn has_shipped(self) -> bool {
        self.gist.pull_request.is_some() || !self.content.detail.commits.is_empty()
    }

    /// How well its outcome would stand for the session. A chore's is zero.
    fn weight(self) -> f64 {
        let said = length::of(&self.gist.outcome);
        let files = self.content.files.len();
        let is_real = self.real_request().is_some();
        let is_unasked_report = said >= MIN_UNASKED && !self.has_shipped() && !self.is_chore();
        let has_result = !self.gist.lists_files && self.gist.outcome != Gist::NO_RESULT;
        if !has_result || !(is_real || files > 0 || is_unasked_report) {
            return 0.0;
        }
        let share = |amount: usize, full: usize| amount.min(full) as f64 / full as f64;
        let weight = share(said, FULL_CONCLUSION)
            * (1.0 + share(files, MANY_FILES) + if is_real { 0.5 } else { 0.0 });
        if self.gist.unfinished {
            weight / 2.0
        } else {
            weight
        }
    }

    fn is_chore(self) -> bool {
        let asked = self.gist.asked.as_deref();
        asked.is_some_and(request::is_chore)
    }
}

/// `parts` are the summaries of its turns and agents, in time order. A session in which nothing of
/// substance was said or shipped has no summary.
pub fn of_session(parts: &[Content]) -> Option<Content> {
    let parts: Vec<&Content> = parts.iter().map(Content::extractive).collect();
    let mut turns = Vec::new();
    for content in parts.iter().filter(|part| part.is(MemoryType::Turn)) {
        turns.extend(content.gist().map(|gist| Part { content, gist }));
    }
    let last = *turns.last()?;
    let first_request = turns.iter().find_map(|turn| turn.real_request());
    let (mut gist, is_outside) = match &last.content.detail.recap {
        Some(recap) => {
            let gist = Gist {
                asked: first_request.map(String::from),
                outcome: recap.clone(),
                ..Gist::default()
            };
            // The host wrote it from the whole session.
            (gist, turns.iter().any(|turn| turn.is_outside()))
        }
        None => gist_of(&turns)?,
    };
    gist.unfinished |= last.gist.unfinished && last.real_request().is_some();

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

/// The gist, and whether it has words from a turn that read something from outside.
fn gist_of(turns: &[Part]) -> Option<(Gist, bool)> {
    let weights: Vec<f64> = turns.iter().map(|turn| turn.weight()).collect();
    let heaviest = weights.iter().copied().fold(0.0, f64::max);
    let main = weights
        .iter()
        .rposition(|weight| *weight > heaviest * SUBSTANTIAL);
    let Some(main) = main else {
        return without_conclusion(turns);
    };
    let turn = turns[main];
    // What the whole session shipped takes the place of what this turn did.
    let own = shipped_by(&[turn]).unwrap_or_default();
    let outcome = &turn.gist.outcome;
    let conclusion = outcome.strip_prefix(&own).unwrap_or(outcome).trim_start();
    // A commit's subject is not worth holding the whole summary back for.
    let mut shown = turns.to_vec();
    shown.retain(|other| turn.is_outside() || !other.is_outside());
    let gist = Gist {
        asked: asked(&turns[..=main]),
        outcome: match shipped_by(&shown) {
            Some(shipped) => format!("{shipped} {conclusion}").trim_end().into(),
            None => conclusion.into(),
        },
        unfinished: turn.gist.unfinished && main + 1 == turns.len(),
        ..Gist::default()
    };
    Some((gist, turn.is_outside()))
}

/// What was shipped, or else the files that a real request led to.
fn without_conclusion(turns: &[Part]) -> Option<(Gist, bool)> {
    let asked = asked(turns);
    if let Some(outcome) = shipped_by(turns) {
        let gist = Gist {
            asked,
            outcome,
            ..Gist::default()
        };
        let is_outside = turns.iter().any(|it| it.has_shipped() && it.is_outside());
        return Some((gist, is_outside));
    }
    let turn = turns.iter().rfind(|turn| turn.gist.lists_files)?;
    let gist = Gist {
        asked: Some(asked?),
        ..turn.gist.clone()
    };
    Some((gist, turn.is_outside()))
}

/// A later result seldom answers the first request, so its own goes with it.
fn asked(turns: &[Part]) -> Option<String> {
    let mut requests = turns.iter().filter_map(|turn| turn.real_request());
    let first = requests.next()?;
    Some(match requests.next_back() {
        Some(later) if later != first => format!(
            "{} Later: {}",
            length::clip(first, MAX_FIRST_REQUEST),
            length::clip(later, MAX_LATER_REQUEST)
        ),
        _ => first.into(),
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
