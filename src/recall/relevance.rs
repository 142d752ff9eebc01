//! Which memories clearly bear on a prompt. Silence is the default: a wrong memory costs tokens
//! and trust. `docs/recall.md` has the measurement behind the thresholds.

use std::collections::HashMap;

use anyhow::Result;

use super::matches::bits;
use super::query::{Query, Term};
use crate::domain::{Entry, Id};
use crate::store::Store;
use crate::text::{self, words::is_stop_word};

/// The share of the prompt's weight that a memory must have.
pub const THRESHOLD: f64 = 0.55;
/// The weight of a word that is in one entry in a thousand, or fewer.
const MAX_WEIGHT: f64 = 6.9;
/// A prompt counts as at most this heavy, so that a long one can be matched by a part of it.
const MAX_PROMPT_WEIGHT: f64 = 8.0 * MAX_WEIGHT;
/// Words that are further apart than this many telling words are hardly about one thing.
const WINDOW: usize = 18;
const MAX_TERMS: usize = 32;
const MATCHES_PER_TERM: i64 = 100;

pub struct Relevant {
    pub entry: Entry,
    pub score: f64,
    pub shared: Vec<String>,
}

/// Words that any request to a coding agent may have.
#[rustfmt::skip]
fn is_generic(word: &str) -> bool {
    let is_listed = |word: &str| matches!(word,
        "yes" | "yeah" | "ok" | "okay" | "thank" | "sure" | "go" | "ahead" | "proceed" | "continue" | "done" | "now" | "still"
        | "add" | "fix" | "make" | "use" | "run" | "check" | "look" | "see" | "show" | "tell" | "give" | "get" | "try" | "help"
        | "need" | "want" | "like" | "think" | "know" | "work" | "change" | "update" | "create" | "write" | "implement"
        | "explain" | "review" | "remind" | "remember" | "decide" | "start" | "keep" | "take" | "put" | "set" | "find" | "say"
        | "commit" | "push" | "merge" | "pr" | "code" | "file" | "project" | "thing" | "something" | "anything" | "everything"
        | "issue" | "problem" | "way" | "new" | "next" | "first" | "last" | "one" | "two" | "good" | "great" | "better" | "right"
        | "up" | "out" | "over" | "back" | "only" | "well" | "really" | "actually" | "maybe" | "instead" | "same" | "much"
        | "claude" | "hey" | "hi" | "hello" | "time" | "bit" | "lot" | "able" | "etc" | "earlier" | "happen" | "going" | "made"
        | "build" | "ensure" | "verify" | "off" | "point" | "command" | "true" | "false");
    let stems = ["", "s", "d", "ed", "es", "ing"].into_iter().filter_map(|ending| word.strip_suffix(ending));
    word.len() < 2 || word.bytes().all(|byte| byte.is_ascii_digit()) && word.len() < 3
        || stems.into_iter().any(is_listed) || word.strip_suffix("ing").is_some_and(|stem| is_listed(&format!("{stem}e")))
}

/// The memories of `projects` that share enough telling words with the prompt, best first.
/// Those below [`THRESHOLD`] are there for `context --explain`.
pub fn find(
    store: &Store,
    prompt: &str,
    projects: &[Option<Id>],
    loosely: bool,
) -> Result<Vec<Relevant>> {
    let mut terms = Query::of(text::head(prompt, 2000), |term| {
        !is_stop_word(&term.text) && !is_generic(&term.text)
    })
    .terms;
    terms.truncate(MAX_TERMS);
    let id_limit = store.id_limit()?;
    let (mut weights, mut matched) = (Vec::new(), HashMap::<Id, u64>::new());
    for (bit, term) in terms.iter().enumerate() {
        // A small store says little about what is common, so it counts as if padded with unrelated entries.
        let frequency =
            store.frequency(&term.phrase, id_limit)? * id_limit as f64 / (id_limit + 500) as f64;
        let weight = (-frequency.ln()).min(MAX_WEIGHT);
        // Character pairs overlap, and many straddle two words.
        weights.push(if frequency == 0.0 {
            weight * if is_pair(term) { 0.15 } else { 0.5 }
        } else {
            weight
        });
        for id in if frequency > 0.0 {
            store.memories_matching(&term.phrase, projects, MATCHES_PER_TERM)?
        } else {
            Vec::new()
        } {
            *matched.entry(id).or_default() |= 1 << bit;
        }
    }
    let whole = weights.iter().sum::<f64>().min(MAX_PROMPT_WEIGHT);
    let weight = |set: u64| bits(set).map(|bit| weights[bit]).sum::<f64>();
    // One word is a coincidence, unless it is a rare identifier or path.
    let is_enough = |set: u64| {
        weight(set) >= MAX_WEIGHT * 1.2
            || (weight(set) >= MAX_WEIGHT * 0.7 && bits(set).any(|bit| is_identifier(&terms[bit])))
    };
    let mut best: Vec<(f64, Id, u64)> = matched
        .into_iter()
        .filter(|(_, set)| loosely || is_enough(*set))
        .map(|(id, set)| (weight(set) / whole, id, set))
        .collect();
    best.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));

    let mut found = Vec::new();
    for (_, id, set) in best.into_iter().take(12) {
        let Some(entry) = store.entry(store.keeper_of(id)?.unwrap_or(id))? else {
            continue;
        };
        let (apart, paired) = arrangement(&entry.text, &terms, set);
        let named = bits(set)
            .filter(|bit| is_identifier(&terms[*bit]) && weights[*bit] >= MAX_WEIGHT * 0.7);
        let pairs = bits(paired).map(|bit| weights[bit].min(weights[bit + 1]));
        let evidence = weight(set) - 0.75 * weight(apart)
            + pairs.sum::<f64>()
            + named.map(|bit| 2.0 * weights[bit]).sum::<f64>();
        // A long text has any few words by chance, so it needs more of them.
        let needed =
            MAX_WEIGHT * 1.2 * (text::tokens(&entry.text) as f64 / 60.0).max(1.0).powf(0.4);
        let doubt = if evidence < needed {
            THRESHOLD * evidence / needed
        } else {
            1.0
        };
        let score = (evidence / whole + 0.02 * entry.votes.clamp(0, 3) as f64).min(doubt);
        found.push(Relevant {
            score,
            shared: bits(set).map(|bit| terms[bit].text.clone()).collect(),
            entry,
        });
    }
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(found)
}

/// Of the terms in `set`: those that lie apart from the most, and those that the next term follows, as in the prompt.
fn arrangement(memory: &str, terms: &[Term], set: u64) -> (u64, u64) {
    let roots: Vec<(usize, String)> = bits(set).map(|bit| (bit, terms[bit].root())).collect();
    let lower = text::head(memory, 4000).to_lowercase();
    let telling = lower.split_whitespace().filter(|word| !is_stop_word(word));
    let terms_in = |word: &str| {
        roots
            .iter()
            .filter(|(_, root)| word.contains(root.as_str()))
            .fold(0, |found, (bit, _)| found | 1 << bit)
    };
    let found: Vec<u64> = telling.map(terms_in).collect();
    let union = |words: &[u64]| words.iter().fold(0, |all, word| all | word);
    let closest = found
        .windows(WINDOW.min(found.len()).max(1))
        .map(union)
        .max_by_key(|window| window.count_ones());
    let paired = found
        .windows(2)
        .fold(0, |paired, pair| paired | pair[0] & pair[1] >> 1);
    (union(&found) & !closest.unwrap_or(0), paired)
}

fn is_pair(term: &Term) -> bool {
    term.text.starts_with(text::words::is_cjk)
}

fn is_identifier(term: &Term) -> bool {
    term.loose.is_some()
        && (term.text.contains(['_', '/', '.']) || term.phrase.starts_with('('))
        && term.text.len() >= 8
}
