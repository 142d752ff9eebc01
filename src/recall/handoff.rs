//! "Where was I?": the last real session on this branch, or else in this checkout or project.

use std::collections::HashMap;

use anyhow::Result;

use super::audience::Audience;
use super::offer::{Offer, Reason};
use super::turns::excerpt;
use crate::domain::{Content, Entry, ProjectId, SessionId, time};
use crate::extract::{conclusion, request};
use crate::project::Project;
use crate::store::{self, DocumentId, Store, TurnRow};
use crate::text;
use crate::text::terms::{self, Terms};

/// The last session is looked for among this many of the newest.
const SESSIONS_CONSIDERED: usize = 20;
const TURNS_CONSIDERED: usize = 200;
/// Its last request is looked for among this many of its last turns.
const LAST_TURNS: usize = 6;
/// A request with less than this that changed nothing is an aside, such as "are we finished?".
const MIN_REQUEST_MASS: f64 = 1.5;
/// The most of the budget that the session takes, and its last request.
const OVERVIEW_PERCENT: usize = 30;
const REQUEST_PERCENT: usize = 22;
/// What came of the whole session.
const RESULT_TOKENS: usize = 60;
const REQUEST_TOKENS: usize = 45;
const OUTCOME_TOKENS: usize = 100;
const SUBJECT_TOKENS: usize = 30;
/// Two outcomes that start with the same this many characters are one.
const SAME_START: usize = 40;
const MAX_COMMITS: usize = 3;
const MAX_PULL_REQUESTS: usize = 2;

pub fn offers(store: &Store, audience: &Audience, budget: usize) -> Result<Vec<Offer>> {
    let Some(project) = audience.project.filter(|_| !audience.is_script) else {
        return Ok(Vec::new());
    };
    // A resumed session knows where it was.
    if let Some(own) = &audience.session
        && !store.documents_of(own)?.is_empty()
    {
        return Ok(Vec::new());
    }
    // A turn that is dated in the future would be the last one until that day.
    let horizon = time::now() + time::CLOCK_SKEW;
    for session in sessions(store, audience, project, DocumentId::first_at(horizon))? {
        let summary = match store.keyed(&session.summary())? {
            Some(summary) => store.entry(summary.id)?,
            None => None,
        };
        let mut turns = store.last_turns(&session, LAST_TURNS)?;
        turns.retain(|turn| turn.started_at < horizon);
        if turns.first().is_none_or(|last| last.facts.automated) {
            continue;
        }
        let last = last_request(store, &turns)?;
        let has_retired = store.session_has_retired_memory(&session)?;
        let is_real = match &summary {
            Some(summary) => summary.votes >= 0,
            None => last.as_ref().is_some_and(|last| !last.is_chore()),
        };
        if !is_real {
            continue;
        }
        let label = match turns.iter().find_map(|turn| turn.facts.branch.as_ref()) {
            Some(branch) => format!("last session on {branch}"),
            None => "last session".into(),
        };
        let offers = lines(summary, last, &label, has_retired, budget);
        if !offers.is_empty() {
            return Ok(offers);
        }
    }
    Ok(Vec::new())
}

/// Those on this branch, then those in this checkout, then the others, each newest first.
fn sessions(
    store: &Store,
    audience: &Audience,
    project: ProjectId,
    before: DocumentId,
) -> Result<Vec<SessionId>> {
    let mut sessions = Vec::new();
    if let Some(branch) = &audience.branch {
        let mut turns =
            store.documents_with(project, store::branch_term(branch), TURNS_CONSIDERED)?;
        turns.retain(|turn| *turn < before);
        sessions = store.sessions_with(&turns, usize::MAX)?;
    }
    let mut elsewhere = Vec::new();
    let newest = store.newest_attended_documents(project, before, TURNS_CONSIDERED)?;
    // Most began in the same few folders, and a look at one takes a dozen system calls.
    let mut is_here: HashMap<Option<String>, bool> = HashMap::new();
    let is_in_checkout = |folder: &Option<String>| {
        let project = folder.as_deref().map(Project::of);
        project.and_then(|project| project.checkout) == audience.checkout
    };
    for session in store.sessions_with(&newest, SESSIONS_CONSIDERED)? {
        let folder = store.session_folder(&session)?;
        if *is_here.entry(folder).or_insert_with_key(is_in_checkout) {
            sessions.push(session);
        } else {
            elsewhere.push(session);
        }
    }
    sessions.append(&mut elsewhere);
    sessions.retain(|session| Some(session) != audience.session.as_ref());
    Ok(sessions)
}

/// One line on the session and one on its last request, or a single line if that says it all.
fn lines(
    summary: Option<Entry>,
    last: Option<LastRequest>,
    label: &str,
    has_retired: bool,
    budget: usize,
) -> Vec<Offer> {
    let mut offers = Vec::new();
    let mut heading = None;
    if let Some(summary) = summary {
        let content = summary.content.extractive();
        heading = heading_of(content, last.as_ref());
        let results = results_of(content, last.as_ref(), has_retired);
        if !results.is_empty() {
            let parts: Vec<String> = heading.take().into_iter().chain(results).collect();
            let offer = Offer::new(
                summary,
                Reason::LastSession,
                budget / 100 * OVERVIEW_PERCENT,
            );
            offers.push(offer.worded(label, parts.join(" · "), String::new()));
        }
    }
    if let Some(last) = last {
        let (label, percent) = if offers.is_empty() {
            (label, OVERVIEW_PERCENT)
        } else {
            ("its last request", REQUEST_PERCENT)
        };
        let parts: Vec<String> = heading.into_iter().chain([last.text()]).collect();
        let offer = Offer::new(last.entry, Reason::LastSession, budget / 100 * percent);
        offers.push(offer.worded(label, parts.join(" · "), last.outcome.unwrap_or_default()));
    }
    offers
}

/// The host's title, or else the first request, unless that was also the last.
fn heading_of(summary: &Content, last: Option<&LastRequest>) -> Option<String> {
    if let Some(title) = &summary.detail.session_title {
        return Some(format!("“{title}”"));
    }
    summary.gist()?.asked.as_ref()?;
    let first = summary.title.as_ref()?;
    let last = last
        .and_then(|last| last.asked.as_deref())
        .unwrap_or_default();
    (!last.starts_with(first.trim_end_matches('…'))).then(|| format!("First asked: {first}"))
}

/// The session's recap or main result, its pull requests and its commits.
fn results_of(summary: &Content, last: Option<&LastRequest>, has_retired: bool) -> Vec<String> {
    let detail = &summary.detail;
    let mut parts = Vec::new();
    // It must not bring back, as a quotation, what was replaced or voted down.
    let is_trusted = detail.hold.is_none() && !has_retired;
    if let Some(recap) = detail.recap.as_ref().filter(|_| is_trusted) {
        parts.push(format!(
            "Recap: {}",
            text::within_tokens(recap, OUTCOME_TOKENS)
        ));
    } else if let Some(gist) = summary
        .gist()
        .filter(|gist| is_trusted && !gist.lists_files)
        && detail.commits.is_empty()
    {
        let shown = last
            .and_then(|last| last.outcome.as_deref())
            .unwrap_or_default();
        if !gist.outcome.contains(text::head(shown, SAME_START)) {
            parts.push(text::within_tokens(&gist.outcome, RESULT_TOKENS));
        }
    }
    let pull_requests = last_few(&detail.pull_requests, MAX_PULL_REQUESTS);
    if !pull_requests.is_empty() {
        parts.push(format!("Pull requests: {}", pull_requests.join(" ")));
    }
    let commits = last_few(&detail.commits, MAX_COMMITS).iter();
    let subjects: Vec<String> = commits
        .map(|commit| text::within_tokens(commit, SUBJECT_TOKENS))
        .collect();
    if !subjects.is_empty() {
        parts.push(format!("Commits: {}", subjects.join("; ")));
    }
    parts
}

fn last_few(list: &[String], count: usize) -> &[String] {
    &list[list.len().saturating_sub(count)..]
}

struct LastRequest {
    entry: Entry,
    asked: Option<String>,
    outcome: Option<String>,
    is_unfinished: bool,
    has_edited: bool,
    has_shipped: bool,
}

impl LastRequest {
    fn text(&self) -> String {
        let mut parts = Vec::new();
        parts.extend(self.asked.as_ref().map(|asked| format!("Asked: {asked}")));
        parts.extend(self.is_unfinished.then(|| "Left unfinished.".to_string()));
        parts.extend(self.outcome.clone());
        parts.join(" → ")
    }

    fn is_chore(&self) -> bool {
        let Some(asked) = self
            .asked
            .as_deref()
            .filter(|asked| request::has_subject(asked))
        else {
            return true;
        };
        let is_slight = self.has_shipped || terms::mass(Terms::of(asked).iter()) < MIN_REQUEST_MASS;
        is_slight && !self.has_edited && !self.is_unfinished
    }
}

/// The last of the turns, which are newest first, that asked for more than a chore.
fn last_request(store: &Store, turns: &[TurnRow]) -> Result<Option<LastRequest>> {
    let mut last_chore = None;
    for turn in turns {
        match request_in(store, turn)? {
            Some(request) if !request.is_chore() => return Ok(Some(request)),
            Some(chore) if chore.outcome.is_some() => last_chore = last_chore.or(Some(chore)),
            _ => {}
        }
    }
    Ok(last_chore)
}

fn request_in(store: &Store, turn: &TurnRow) -> Result<Option<LastRequest>> {
    let messages = store.dialogue_of(&turn.key)?;
    let summary = store
        .keyed(&turn.key.summary())?
        .map(|summary| summary.content);
    let concluded = conclusion::of(&messages, &store.actions_of(&turn.key)?);
    let cited = match &concluded {
        Some(conclusion) => store
            .keyed(&conclusion.message.place.record)?
            .map(|cited| cited.id),
        None => store.last_entry_of(&turn.key)?,
    };
    let is_local_command = summary.is_none()
        && messages
            .first()
            .is_none_or(|first| first.text.starts_with('/'));
    let Some(cited) = cited.filter(|_| !is_local_command) else {
        return Ok(None);
    };

    let gist = summary.as_ref().and_then(Content::gist);
    let mut outcome = match &concluded {
        Some(conclusion) => Some(conclusion.opening(OUTCOME_TOKENS)),
        None => gist.map(|gist| gist.outcome.clone()),
    };
    let is_unanswered = outcome.is_none() && !messages.iter().any(|message| message.is_assistant());
    // What the person asked is theirs, but the answer may have been steered or withdrawn since.
    let is_held = turn.facts.outside
        || store.has_fetched_web(&turn.key)?
        || summary
            .as_ref()
            .is_some_and(|summary| summary.detail.hold.is_some());
    if is_held || store.has_retired_memory(&turn.key)? {
        outcome = None;
    }
    Ok(Some(LastRequest {
        entry: store.existing_entry(cited)?,
        asked: excerpt::request_behind(store, &turn.key, &messages, REQUEST_TOKENS)?,
        outcome,
        is_unfinished: turn.facts.cut_off || is_unanswered,
        has_edited: summary
            .as_ref()
            .is_some_and(|summary| !summary.files.is_empty()),
        has_shipped: summary.is_some_and(|Content { detail, .. }| {
            !detail.commits.is_empty() || !detail.pull_requests.is_empty()
        }),
    }))
}
