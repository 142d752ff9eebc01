//! A session's turns, grouped by the request that they serve, and which group is its main work.

use crate::domain::{Content, Gist, Hold};
use crate::extract::{bugfix, request};
use crate::text::length;

// These are lengths, as `text::length` counts them.
/// What a conclusion must say to count as fully as it can.
const FULL_CONCLUSION: usize = 200;
/// What it must say if no request names its subject and no file was changed.
const MIN_UNASKED: usize = 150;

/// More changed files than this make a turn no weightier.
const MANY_FILES: usize = 6;
/// What any edit adds to a turn's weight: what was done counts for more than what was proposed.
const EDIT_WEIGHT: f64 = 0.5;
/// What a commit or a pull request adds to a task's weight.
const SHIPPED_WEIGHT: f64 = 1.0;
/// A session is mostly opened for its main work, so an earlier task needs only this share of the
/// weightiest one's weight.
const MAIN_TASK_SHARE: f64 = 0.45;
/// The same, among the turns of a task.
const MAIN_TURN_SHARE: f64 = 0.8;
/// To touch up this many documents, tests or dotfiles is routine.
const MAX_TOUCHED_UP: usize = 2;

/// A turn, by its summary.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub content: &'a Content,
    pub gist: &'a Gist,
}

impl<'a> Part<'a> {
    pub fn real_request(self) -> Option<&'a str> {
        let asked = self.gist.asked.as_deref();
        asked.filter(|asked| request::has_subject(asked))
    }

    pub fn is_outside(self) -> bool {
        self.content.detail.hold == Some(Hold::Outside)
    }

    pub fn has_shipped(self) -> bool {
        self.gist.pull_request.is_some() || !self.content.detail.commits.is_empty()
    }

    /// How well its outcome would stand for its task. A chore's is zero.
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
        let edited = if files > 0 { EDIT_WEIGHT } else { 0.0 };
        let weight = share(said, FULL_CONCLUSION) * (1.0 + edited + share(files, MANY_FILES));
        // What is said unasked and changes nothing is often news of a background job.
        if self.gist.unfinished || (!is_real && files == 0) {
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

/// A real request, with the turns of assent and chores after it. Those that open a session are a
/// task without a request.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub turns: &'a [Part<'a>],
}

impl<'a> Task<'a> {
    pub fn request(self) -> Option<&'a str> {
        self.turns.first()?.real_request()
    }

    /// The turn whose outcome best tells what came of it.
    pub fn result(self) -> Option<Part<'a>> {
        first_weighty(self.turns, Part::weight, MAIN_TURN_SHARE)
    }

    pub fn is_routine(self) -> bool {
        let mut files: Vec<&String> = self.turns.iter().flat_map(|it| &it.content.files).collect();
        files.sort();
        files.dedup();
        (1..=MAX_TOUCHED_UP).contains(&files.len())
            && files.iter().all(|file| is_beside_the_product(file))
            && !self.has_shipped()
    }

    fn has_shipped(self) -> bool {
        self.turns.iter().any(|turn| turn.has_shipped())
    }

    fn weight(self) -> f64 {
        match self.result() {
            Some(turn) if self.has_shipped() => turn.weight() + SHIPPED_WEIGHT,
            Some(turn) if !self.is_routine() => turn.weight(),
            _ => 0.0,
        }
    }
}

pub fn split<'a>(turns: &'a [Part<'a>]) -> Vec<Task<'a>> {
    let groups = turns.chunk_by(|_, next| next.real_request().is_none());
    groups.map(|turns| Task { turns }).collect()
}

/// The task that stands for the session, if any came to a conclusion.
pub fn main<'a>(tasks: &[Task<'a>]) -> Option<Task<'a>> {
    let mut clear = Vec::new();
    for task in tasks {
        if let Some(asked) = task.request()
            && (clear.is_empty() || request::stands_alone(asked))
        {
            clear.push(*task);
        }
    }
    first_weighty(&clear, Task::weight, MAIN_TASK_SHARE)
        .or_else(|| first_weighty(tasks, Task::weight, MAIN_TASK_SHARE))
}

/// The first item with more than `share` of the greatest weight.
fn first_weighty<T: Copy>(items: &[T], weight: fn(T) -> f64, share: f64) -> Option<T> {
    let mut items = items.iter().copied();
    let heaviest = items.clone().map(weight).fold(0.0, f64::max);
    items.find(|item| weight(*item) > heaviest * share)
}

fn is_beside_the_product(path: &str) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.starts_with('.') || bugfix::is_document(path) || bugfix::is_test(path)
}
