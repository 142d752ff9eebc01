//! Gathers the earlier turns that might help with a prompt, and scores those that share enough
//! with it.

use anyhow::Result;

use super::features::Features;
use super::lookup::{Earlier, Query, WEIGHT_PADDING};
use crate::domain::{Message, ProjectId};
use crate::recall::audience::Audience;
use crate::store::{self, DocumentId, IndexedTurn, Store};
use crate::text::terms::{self, Counts, TermId, Terms};
use crate::text::{head, tail};

const PROMPT_CHARS: usize = 4000;
const PROMPT_TERMS: usize = 28;
// This session is about its last reply, its first prompt and its last few.
const LAST_REPLY_CHARS: usize = 2000;
const OWN_PROMPT_CHARS: usize = 500;
const LAST_PROMPTS: usize = 2;
const CONTEXT_TERMS: usize = 12;

// How many candidates come from each source.
const BY_PROMPT: usize = 18;
const BY_CONTEXT: usize = 6;
const BY_BRANCH: usize = 6;
const BY_RECENCY: usize = 6;

/// Sharing one of these says nothing.
const TRUNKS: [&str; 5] = ["main", "master", "trunk", "dev", "develop"];

// Beyond these a feature grows no more.
const MAX_WORDS: f64 = 8.0;
const MAX_TURNS_AGO: usize = 100;
const MAX_TURNS_AFTER: usize = 30;
const MAX_PLACE: usize = 15;
const REPLY_LENGTHS: (i64, i64) = (200, 20_000);

// A candidate is scored only if it has this much of the prompt.
const MIN_WORDS: f64 = 1.6;
const MIN_SHARED_MASS: f64 = 2.0;

// An order this short, and this much like an earlier one, is a chore.
const CHORE_MASS: f64 = 5.0;
const CHORE_OVERLAP: f64 = 0.75;

// The best match answers a prompt outright if it has this much of it, and this session has not.
const ANSWER_MASS: f64 = 2.5;
const ANSWER: Bar = Bar {
    words: 3.0,
    share: 0.75,
};
const ANSWER_IN_SMALL_STORE: Bar = Bar {
    words: 2.0,
    share: 0.4,
};
const SMALL_STORE: usize = 30;
const MAX_SHARE_IN_CONTEXT: f64 = 0.25;

struct Bar {
    words: f64,
    /// Of the prompt's weight.
    share: f64,
}

pub struct Scored {
    pub turn: IndexedTurn,
    pub features: Features,
    /// It answers the prompt outright, whatever the model says.
    pub is_answer: bool,
}

#[derive(Default)]
pub struct Candidates {
    pub prompt: Query,
    pub scored: Vec<Scored>,
    /// Those that share too little with the prompt. One may still overturn another.
    pub others: Vec<IndexedTurn>,
}

/// What is known of the session that is asking.
struct Situation {
    turns: usize,
    said: Terms,
    context: Query,
    branch: Option<TermId>,
}

pub fn find(
    store: &Store,
    project: ProjectId,
    audience: &Audience,
    text: &str,
) -> Result<Candidates> {
    let text = head(text, PROMPT_CHARS);
    let terms = Terms::of(text);
    let own = match &audience.session {
        Some(session) => store.documents_of(session)?,
        None => Vec::new(),
    };
    let earlier = Earlier::new(store, project, &own)?;
    if terms.count() == 0 || earlier.count == 0 {
        return Ok(Candidates::default());
    }
    let prompt = earlier.query(terms.most_telling(PROMPT_TERMS))?;
    let said = said_in(store, &own)?;
    let branch = audience
        .branch
        .as_deref()
        .filter(|name| !TRUNKS.contains(name));
    let situation = Situation {
        turns: own.len(),
        context: earlier.query(said.most_telling(CONTEXT_TERMS))?,
        said,
        branch: branch.map(store::branch_term),
    };
    let turns = gather(store, &earlier, &prompt, &situation)?;
    if is_chore(text, &terms, &turns) {
        return Ok(Candidates::default());
    }
    score(store, &earlier, prompt, &situation, turns)
}

/// The terms of what the session has been about.
fn said_in(store: &Store, own: &[DocumentId]) -> Result<Terms> {
    let mut said = Terms::default();
    for (index, id) in own.iter().enumerate().rev() {
        let from_end = own.len() - index;
        if index > 0 && from_end > LAST_PROMPTS {
            continue;
        }
        let Some(turn) = store.indexed_turn(*id)? else {
            continue;
        };
        let messages = store.dialogue_of(&turn.key)?;
        let (replies, prompts): (Vec<_>, Vec<_>) =
            messages.into_iter().partition(Message::is_assistant);
        if from_end == 1 {
            let texts: Vec<String> = replies.into_iter().map(|reply| reply.text).collect();
            said.add(tail(&texts.join("\n"), LAST_REPLY_CHARS));
        }
        if let Some(prompt) = prompts.first() {
            said.add(head(&prompt.text, OWN_PROMPT_CHARS));
        }
    }
    Ok(said)
}

fn gather(
    store: &Store,
    earlier: &Earlier,
    prompt: &Query,
    situation: &Situation,
) -> Result<Vec<IndexedTurn>> {
    let read = |ids: &[DocumentId], count: usize| -> Result<Vec<IndexedTurn>> {
        // Some will be held, or taken already.
        let ids = ids.iter().take(4 * count);
        ids.filter_map(|id| store.indexed_turn(*id).transpose())
            .collect()
    };
    let on_branch = match situation.branch {
        Some(branch) => earlier.with_term(branch, 4 * BY_BRANCH)?,
        None => Vec::new(),
    };
    let sources = [
        (earlier.best_matches(prompt, BY_PROMPT)?, BY_PROMPT),
        (
            earlier.best_matches(&situation.context, BY_CONTEXT)?,
            BY_CONTEXT,
        ),
        (read(&on_branch, BY_BRANCH)?, BY_BRANCH),
        (read(earlier.newest(), BY_RECENCY)?, BY_RECENCY),
    ];
    let mut taken: Vec<IndexedTurn> = Vec::new();
    for (mut turns, count) in sources {
        turns.retain(|turn| !turn.held && taken.iter().all(|other| other.id != turn.id));
        taken.extend(turns.into_iter().take(count));
    }
    Ok(taken)
}

/// A short order that has been given before needs no reminder of how it went.
fn is_chore(text: &str, terms: &Terms, turns: &[IndexedTurn]) -> bool {
    let counts = Counts::of(terms);
    terms::mass(terms.iter()) <= CHORE_MASS
        && !text.contains(['?', '？'])
        && !terms.iter().any(|term| term.is_name)
        && turns
            .iter()
            .any(|turn| turn.document.asked.overlap(&counts) >= CHORE_OVERLAP)
}

fn score(
    store: &Store,
    earlier: &Earlier,
    prompt: Query,
    situation: &Situation,
    turns: Vec<IndexedTurn>,
) -> Result<Candidates> {
    let matches: Vec<f64> = turns
        .iter()
        .map(|turn| prompt.bm25(&turn.document.terms))
        .collect();
    let best = matches.iter().copied().fold(0.0, f64::max);
    let prompt_terms = || prompt.0.iter().map(|weighted| &weighted.term);
    let in_context = prompt_terms()
        .filter(|term| situation.said.has(term))
        .count();
    let is_new_subject = in_context as f64 <= MAX_SHARE_IN_CONTEXT * prompt.0.len() as f64;
    let bar = if earlier.count < SMALL_STORE {
        ANSWER_IN_SMALL_STORE
    } else {
        ANSWER
    };

    let mut scored = Vec::new();
    let mut others = Vec::new();
    for (turn, own_match) in turns.iter().zip(&matches) {
        let counts = &turn.document.terms;
        let shared = prompt.found_in(counts).map(|weighted| &weighted.term);
        let shared_mass = terms::mass(shared.clone());
        let has_name = shared.clone().any(|term| term.is_name);
        let words = prompt.normalise(*own_match);
        let is_on_branch = situation.branch.is_some() && turn.branch == situation.branch;
        let shares_enough = words >= MIN_WORDS && (shared_mass >= MIN_SHARED_MASS || has_name);
        let continues_branch = is_on_branch
            && shared.clone().any(|term| term.mass() >= 1.0)
            && terms::mass(prompt_terms()) >= MIN_SHARED_MASS;
        if !shares_enough && !continues_branch {
            others.push(turn.clone());
            continue;
        }

        let siblings = turns
            .iter()
            .zip(&matches)
            .filter(|(other, _)| other.session == turn.session && other.id != turn.id);
        let context = &situation.context;
        let turns_after = store.documents_after(turn, MAX_TURNS_AFTER)?.len();
        let features = Features {
            intercept: 1.0,
            words: words.min(MAX_WORDS),
            session: siblings.map(|(_, score)| *score).fold(0.0, f64::max) / (best + 1.0),
            context: context.bm25(counts) / (context.weight() + WEIGHT_PADDING),
            turns_ago: (earlier.turns_ago(turn.id).min(MAX_TURNS_AGO) as f64).ln(),
            turns_after: (turns_after as f64).ln_1p(),
            reply_length: (turn
                .document
                .reply_length
                .clamp(REPLY_LENGTHS.0, REPLY_LENGTHS.1) as f64)
                .ln(),
            place: (situation.turns.min(MAX_PLACE) as f64).ln_1p(),
            branch: f64::from(is_on_branch),
            branch_at_start: f64::from(is_on_branch && situation.turns == 0),
        };
        let shared_weight: f64 = prompt.found_in(counts).map(|term| term.weight).sum();
        let is_answer = is_new_subject
            && *own_match == best
            && (has_name || (shared_mass >= ANSWER_MASS && words >= bar.words))
            && shared_weight >= bar.share * prompt.weight();
        scored.push(Scored {
            turn: turn.clone(),
            features,
            is_answer,
        });
    }
    Ok(Candidates {
        prompt,
        scored,
        others,
    })
}
