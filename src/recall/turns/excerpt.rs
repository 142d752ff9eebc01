//! A turn in one line: what was asked, and what came of it.

use anyhow::Result;

use crate::domain::{Entry, Kind, Message, Role, TurnKey};
use crate::extract::{conclusion, request};
use crate::store::Store;
use crate::text::terms::Terms;
use crate::text::{self, prose};

const REQUEST_TOKENS: usize = 40;
const OUTCOME_TOKENS: usize = 110;
/// After "yes", the request is looked for in this many earlier turns.
const LOOK_BACK: usize = 5;
/// A commit is shown in place of the conclusion if it answers the prompt better by this much.
const COMMIT_ADVANTAGE: f64 = 4.0;

pub struct Excerpt {
    /// What is cited: the concluding message, a commit, or the summary if no dialogue is stored.
    pub entry: Entry,
    pub asked: Option<String>,
    pub outcome: String,
}

impl Excerpt {
    pub fn text(&self) -> String {
        match &self.asked {
            Some(asked) => format!("Asked: {asked} → {}", self.outcome),
            None => self.outcome.clone(),
        }
    }
}

/// `worth` says how well some terms answer the prompt. Returns `None` for a turn that concluded
/// nothing, or said something that has since been replaced or voted down.
pub fn of(store: &Store, turn: &TurnKey, worth: impl Fn(&Terms) -> f64) -> Result<Option<Excerpt>> {
    if store.has_retired_memory(turn)? {
        return Ok(None);
    }
    let messages = store.dialogue_of(turn)?;
    let worth_of = |text: &str| worth(&Terms::of(text));
    let mut best = None;
    if let Some(conclusion) = conclusion::of(&messages, &store.actions_of(turn)?) {
        let outcome = conclusion.passage(OUTCOME_TOKENS, worth_of);
        best = store
            .keyed(&conclusion.message.place.record)?
            .map(|cited| (cited.id, outcome));
    } else if !messages.iter().any(Message::is_assistant)
        && let Some(summary) = store.keyed(&turn.summary())?
        && let Some(gist) = summary.content.gist().filter(|gist| !gist.lists_files)
    {
        best = Some((
            summary.id,
            text::within_tokens(&gist.outcome, OUTCOME_TOKENS),
        ));
    }
    for commit in store.sightings_in_turn(turn)? {
        if commit.content.kind != Kind::Commit {
            continue;
        }
        let hashes = commit
            .content
            .detail
            .commits
            .iter()
            .filter_map(|commit| commit.split(' ').next());
        let words: Vec<&str> = hashes
            .take(1)
            .chain([commit.content.text.as_str()])
            .collect();
        let outcome = text::one_line(&prose::plain(&words.join(" ").replacen("\n\n", ": ", 1)));
        let outcome = text::within_tokens(&outcome, OUTCOME_TOKENS);
        if best
            .as_ref()
            .is_none_or(|(_, shown)| worth_of(&outcome) >= worth_of(shown) + COMMIT_ADVANTAGE)
        {
            best = Some((commit.memory, outcome));
        }
    }

    let Some((id, outcome)) = best else {
        return Ok(None);
    };
    Ok(Some(Excerpt {
        entry: store.existing_entry(id)?,
        asked: request_behind(store, turn, &messages, REQUEST_TOKENS)?,
        outcome,
    }))
}

/// What a turn was asked, or if the person only agreed, what led to that.
pub fn request_behind(
    store: &Store,
    turn: &TurnKey,
    messages: &[Message],
    max_tokens: usize,
) -> Result<Option<String>> {
    let mut key = turn.clone();
    let mut asked = own_request(store, turn, messages)?;
    for _ in 0..LOOK_BACK {
        if asked.is_some() {
            break;
        }
        let Some(previous) = store.turn(&key)?.and_then(|turn| turn.previous) else {
            break;
        };
        if store
            .turn(&previous)?
            .is_some_and(|turn| !turn.facts.rewound)
        {
            asked = own_request(store, &previous, &store.dialogue_of(&previous)?)?;
        }
        key = previous;
    }
    Ok(asked.map(|asked| text::within_tokens(&asked, max_tokens)))
}

fn own_request(store: &Store, turn: &TurnKey, messages: &[Message]) -> Result<Option<String>> {
    if messages
        .first()
        .is_some_and(|first| first.place.role == Some(Role::User))
    {
        return Ok(request::of(messages, &[]));
    }
    // The summary knows of a slash command, a plan, or a prompt that is not stored.
    let summary = store.keyed(&turn.summary())?;
    Ok(summary.and_then(|summary| summary.content.gist()?.asked.clone()))
}
