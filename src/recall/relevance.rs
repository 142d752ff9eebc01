//! Which memories clearly bear on a prompt. Silence is the default: a wrong memory costs tokens
//! and trust. `docs/recall.md` has the measurement behind the thresholds.

use anyhow::Result;

use super::ids::IdSet;
use super::query::{Query, Term};
use super::retrieve::{Eligible, Retriever, TermSet, terms_in};
use crate::domain::{Entry, EntryId, Producer};
use crate::store::{MemoryScope, Store};
use crate::text::{self, words::is_stop_word};

/// The share of the prompt's weight that a memory must have.
const THRESHOLD: f64 = 0.55;
/// A text of more tokens than this is about many things, and must have more of the prompt.
const LONG_TOKENS: usize = 120;
const THRESHOLD_IF_LONG: f64 = 0.85;

/// The weight of a word that is in one entry in a thousand, or fewer.
const MAX_WEIGHT: f64 = 6.9;
/// A prompt counts as at most this heavy, so that a long one can be matched by a part of it.
const MAX_PROMPT_WEIGHT: f64 = 8.0 * MAX_WEIGHT;
/// One word is a coincidence, so a match needs more weight than one can have.
const ENOUGH_WEIGHT: f64 = 1.2 * MAX_WEIGHT;
/// An identifier or path with this weight is rare enough to match alone.
const RARE_WEIGHT: f64 = 0.7 * MAX_WEIGHT;
/// A small store says little about what is common, so it counts as if padded with this many
/// unrelated entries.
const PADDING: usize = 500;
/// How much of its weight a term keeps if no entry has it.
const UNKNOWN_WORD: f64 = 0.5;
/// The same for a pair of characters. Pairs overlap, and many straddle two words.
const UNKNOWN_PAIR: f64 = 0.15;

/// Words that are further apart than this many telling words are hardly about one thing.
const WINDOW: usize = 18;
/// How much of its weight a term loses if it lies apart from the others.
const APART_PENALTY: f64 = 0.75;
/// How many times more a rare identifier counts.
const IDENTIFIER_BONUS: f64 = 2.0;
const MIN_IDENTIFIER_BYTES: usize = 8;
/// A text of more tokens than this has any few words by chance, so it needs more of them.
const USUAL_TOKENS: f64 = 60.0;
const LENGTH_POWER: f64 = 0.4;
const PER_VOTE: f64 = 0.02;
const MAX_VOTES: i64 = 3;

const PROMPT_BYTES: usize = 2000;
const MEMORY_BYTES: usize = 4000;
const MAX_TERMS: usize = 32;
const MATCHES_PER_TERM: usize = 100;
/// How many of the matches are read and scored in full.
const POOL: usize = 12;

/// Words that any request to a coding agent may have.
#[rustfmt::skip]
const GENERIC_WORDS: &[&str] = &[
    "yes", "yeah", "ok", "okay", "thank", "sure", "go", "ahead", "proceed", "continue", "done",
    "now", "still", "add", "fix", "make", "use", "run", "check", "look", "see", "show", "tell",
    "give", "get", "try", "help", "need", "want", "like", "think", "know", "work", "change",
    "update", "create", "write", "implement", "explain", "review", "remind", "remember", "decide",
    "start", "keep", "take", "put", "set", "find", "say", "commit", "push", "merge", "pr", "code",
    "file", "project", "thing", "something", "anything", "everything", "issue", "problem", "way",
    "new", "next", "first", "last", "one", "two", "good", "great", "better", "right", "up", "out",
    "over", "back", "only", "well", "really", "actually", "maybe", "instead", "same", "much",
    "claude", "hey", "hi", "hello", "time", "bit", "lot", "able", "etc", "earlier", "happen",
    "going", "made", "build", "ensure", "verify", "off", "point", "command", "true", "false",
];
const ENDINGS: [&str; 6] = ["", "s", "d", "ed", "es", "ing"];

pub struct Relevant {
    pub entry: Entry,
    pub score: f64,
    /// The prompt's words that it has.
    pub shared: Vec<String>,
}

impl Relevant {
    /// Whether it bears on the prompt clearly enough to be volunteered.
    pub fn is_clear(&self) -> bool {
        let is_long = text::tokens(&self.entry.content.text) > LONG_TOKENS;
        let is_the_persons = self.entry.content.producer == Some(Producer::Person);
        self.score
            >= if is_long && !is_the_persons {
                THRESHOLD_IF_LONG
            } else {
                THRESHOLD
            }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    /// Nobody asked, so a chance word is not enough.
    Strict,
    /// Any word in common will do.
    Loose,
}

/// The memories in `scopes` that share enough telling words with the prompt, best first. Those
/// below [`THRESHOLD`] are there so that their absence can be explained.
pub fn find(
    store: &Store,
    prompt: &str,
    scopes: &[MemoryScope],
    strictness: Strictness,
) -> Result<Vec<Relevant>> {
    let all = Eligible::Except(IdSet::default());
    let mut retriever = Retriever::new(store, scopes, &all)?;
    let prompt = Prompt::read(prompt, &mut retriever)?;
    let mut pool: Vec<(f64, EntryId)> = Vec::new();
    for id in retriever.found() {
        let shared = retriever.terms_of(*id);
        if strictness == Strictness::Loose || prompt.is_enough(shared) {
            pool.push((prompt.weight_of(shared) / prompt.whole_weight, *id));
        }
    }
    pool.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
    pool.truncate(POOL);

    let mut found = Vec::new();
    for (_, id) in pool {
        let Some(entry) = store.entry(store.keeper_of(id)?.unwrap_or(id))? else {
            continue;
        };
        let shared = retriever.terms_of(id);
        found.push(Relevant {
            score: prompt.score(&entry, shared),
            shared: terms_in(shared)
                .map(|term| prompt.terms[term].text.clone())
                .collect(),
            entry,
        });
    }
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(found)
}

/// A prompt's telling terms, and the weight of each.
struct Prompt {
    terms: Vec<Term>,
    weights: Vec<f64>,
    whole_weight: f64,
}

impl Prompt {
    /// Weighs the terms, and has the retriever find the memories with each.
    fn read(prompt: &str, retriever: &mut Retriever) -> Result<Self> {
        let is_telling = |term: &Term| !is_stop_word(&term.text) && !is_generic(&term.text);
        let mut terms = Query::of(text::head(prompt, PROMPT_BYTES), is_telling).terms;
        terms.truncate(MAX_TERMS);
        let size = retriever.store_size();
        let mut weights = Vec::new();
        for (index, term) in terms.iter().enumerate() {
            let expression = term.expression();
            let frequency =
                retriever.frequency(&expression)? * size as f64 / (size + PADDING) as f64;
            weights.push(term_weight(term, frequency));
            if frequency > 0.0 {
                let mut list = retriever.list(&expression);
                retriever.read(index, &mut list, MATCHES_PER_TERM)?;
            }
        }
        Ok(Self {
            whole_weight: weights.iter().sum::<f64>().min(MAX_PROMPT_WEIGHT),
            terms,
            weights,
        })
    }

    fn weight_of(&self, set: TermSet) -> f64 {
        terms_in(set).map(|term| self.weights[term]).sum()
    }

    fn is_enough(&self, shared: TermSet) -> bool {
        let weight = self.weight_of(shared);
        let has_identifier = terms_in(shared).any(|term| is_identifier(&self.terms[term]));
        weight >= ENOUGH_WEIGHT || (weight >= RARE_WEIGHT && has_identifier)
    }

    fn score(&self, entry: &Entry, shared: TermSet) -> f64 {
        let evidence = self.evidence(&entry.content.text, shared);
        let length = text::tokens(&entry.content.text) as f64 / USUAL_TOKENS;
        let needed = ENOUGH_WEIGHT * length.max(1.0).powf(LENGTH_POWER);
        let ceiling = if evidence < needed {
            THRESHOLD * evidence / needed
        } else {
            1.0
        };
        let votes = PER_VOTE * entry.votes.clamp(0, MAX_VOTES) as f64;
        (evidence / self.whole_weight + votes).min(ceiling)
    }

    /// The weight of the shared terms, allowing for how they stand in the memory.
    fn evidence(&self, memory: &str, shared: TermSet) -> f64 {
        let Arrangement { apart, paired } = Arrangement::of(memory, &self.terms, shared);
        let pairs: f64 = terms_in(paired)
            .map(|term| self.weights[term].min(self.weights[term + 1]))
            .sum();
        let identifiers: f64 = terms_in(shared)
            .filter(|term| is_identifier(&self.terms[*term]) && self.weights[*term] >= RARE_WEIGHT)
            .map(|term| IDENTIFIER_BONUS * self.weights[term])
            .sum();
        self.weight_of(shared) - APART_PENALTY * self.weight_of(apart) + pairs + identifiers
    }
}

/// How a prompt's terms stand in a memory.
struct Arrangement {
    /// Those that lie apart from the most.
    apart: TermSet,
    /// Those that the next term follows, as in the prompt.
    paired: TermSet,
}

impl Arrangement {
    fn of(memory: &str, terms: &[Term], shared: TermSet) -> Self {
        let roots: Vec<(usize, String)> = terms_in(shared)
            .map(|term| (term, terms[term].root()))
            .collect();
        let lower = text::head(memory, MEMORY_BYTES).to_lowercase();
        let mut by_word: Vec<TermSet> = Vec::new();
        for word in lower.split_whitespace().filter(|word| !is_stop_word(word)) {
            let matching = roots
                .iter()
                .filter(|(_, root)| word.contains(root.as_str()));
            by_word.push(matching.fold(0, |set, (term, _)| set | (1 << term)));
        }
        let densest = by_word
            .windows(by_word.len().clamp(1, WINDOW))
            .map(union)
            .max_by_key(|window| window.count_ones());
        let mut paired = 0;
        for pair in by_word.windows(2) {
            paired |= pair[0] & (pair[1] >> 1);
        }
        Self {
            apart: union(&by_word) & !densest.unwrap_or(0),
            paired,
        }
    }
}

fn union(sets: &[TermSet]) -> TermSet {
    sets.iter().fold(0, |all, set| all | set)
}

fn term_weight(term: &Term, frequency: f64) -> f64 {
    if frequency > 0.0 {
        (-frequency.ln()).min(MAX_WEIGHT)
    } else if term.text.starts_with(text::words::is_unspaced) {
        MAX_WEIGHT * UNKNOWN_PAIR
    } else {
        MAX_WEIGHT * UNKNOWN_WORD
    }
}

fn is_generic(word: &str) -> bool {
    let is_small_number = word.len() < 3 && word.bytes().all(|byte| byte.is_ascii_digit());
    if word.len() < 2 || is_small_number {
        return true;
    }
    let is_listed = |word: &str| GENERIC_WORDS.contains(&word);
    let mut stems = ENDINGS
        .into_iter()
        .filter_map(|ending| word.strip_suffix(ending));
    // "making" has lost the "e" of "make".
    let with_e = word.strip_suffix("ing").map(|stem| format!("{stem}e"));
    stems.any(is_listed) || with_e.as_deref().is_some_and(is_listed)
}

fn is_identifier(term: &Term) -> bool {
    term.loose.is_some()
        && (term.text.contains(['_', '/', '.']) || term.phrase.starts_with('('))
        && term.text.len() >= MIN_IDENTIFIER_BYTES
}
