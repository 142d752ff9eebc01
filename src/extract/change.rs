//! Whether a later text says the same as an earlier one, or takes it back. It goes by words alone,
//! so that a hook can ask.

use crate::text::prose::{self, Phrases};
use crate::text::terms::{self, Terms};
use crate::text::words;

/// Two texts with this share of their terms in common say one thing, unless a detail differs.
const SAME_SUBJECT: f64 = 0.6;
/// Two texts that choose different things are rivals from this share on.
const RIVAL_SUBJECT: f64 = 0.3;
/// Texts that share less evidence than this are not on one subject.
const MIN_SHARED: f64 = 2.0;
/// What a cue rejects stands within this many words of it.
const REACH: usize = 4;

/// What follows one of these is given up.
#[rustfmt::skip]
const REJECTS_NEXT: [&str; 26] = [
    "instead of", "rather than", "no longer", "drop", "dropped", "dropping", "away from",
    "switch from", "switched from", "switching from", "moved from", "migrated from", "changed from",
    "replace", "replaced", "replaces", "replacing", "revert", "reverted", "reverting", "abandon",
    "abandoned", "stop using", "stopped using", "ruled out", "nothing to do with",
];

/// What comes before one of these is given up.
#[rustfmt::skip]
const REJECTS_PREVIOUS: [&str; 12] = [
    "not the cause", "wasn't the cause", "isn't the cause", "not the problem", "wasn't the problem",
    "isn't the problem", "not the culprit", "not to blame", "red herring", "was a mistake",
    "was reverted", "is no longer",
];

/// How a reply takes back the one before it.
#[rustfmt::skip]
const RETRACTIONS: [&str; 15] = [
    "i was wrong", "i was mistaken", "my mistake", "i misdiagnosed", "diagnosis was wrong",
    "earlier diagnosis", "previous diagnosis", "real cause", "real root cause", "actual cause",
    "actual root cause", "real problem", "actual problem", "real culprit", "real issue",
];

/// How the person says that a diagnosis has not held.
#[rustfmt::skip]
const REBUTTALS: [&str; 16] = [
    "still fails", "still failing", "still broken", "still happens", "still happening",
    "still hangs", "still getting", "still seeing", "same error", "didn't help", "did not help",
    "didn't fix", "did not fix", "didn't work", "that's not it", "that's wrong",
];

const NEGATIONS: [&str; 8] = [
    "not", "never", "no", "don't", "doesn't", "cannot", "can't", "won't",
];
const CHOICES: [&str; 9] = [
    "decided", "chose", "use", "uses", "using", "prefer", "live", "lives", "keep",
];

/// A text, read once for all its comparisons.
pub struct Claim {
    pub terms: Terms,
    /// What it says is given up.
    rejected: Terms,
    /// Its capitalised and code-like words.
    names: Terms,
    numbers: Vec<String>,
    is_negated: bool,
    is_choice: bool,
}

impl Claim {
    pub fn of(text: &str) -> Self {
        let mut rejected = Terms::default();
        let mut names = Terms::default();
        for sentence in text.lines().flat_map(prose::sentences) {
            add_rejected(&mut rejected, sentence);
            for word in sentence
                .split_whitespace()
                .skip(1)
                .filter(|word| is_name(word))
            {
                names.add(word);
            }
        }
        let words = Phrases::of(text);
        let values = text.split_whitespace().filter(|word| !word.contains('#'));
        let numbers = values
            .flat_map(words::words)
            .filter(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        let mut numbers: Vec<String> = numbers.map(String::from).collect();
        numbers.sort();
        Self {
            terms: Terms::of(text),
            rejected,
            names,
            numbers,
            is_negated: words.has(&NEGATIONS),
            is_choice: words.has(&CHOICES),
        }
    }

    /// Whether both say one thing in other words.
    pub fn rewords(&self, other: &Self) -> bool {
        self.terms.overlap(&other.terms) >= SAME_SUBJECT
            && !self.differs_in_value(other)
            && !self.differs_in_names(other)
            && !self.rejects(other)
            && !other.rejects(self)
    }

    /// Whether it says in so many words that something of the earlier text is given up.
    pub fn rejects(&self, earlier: &Self) -> bool {
        let mut given_up = self.rejected.shared(&earlier.terms);
        terms::mass(self.terms.shared(&earlier.terms)) >= MIN_SHARED
            && given_up.any(|term| !earlier.rejected.has(term))
    }

    /// Whether it rejects an earlier statement, or gives its subject another value.
    pub fn overturns(&self, earlier: &Self) -> bool {
        let overlap = self.overlap_in_words(earlier);
        let is_rival = self.is_choice
            && earlier.is_choice
            && overlap >= RIVAL_SUBJECT
            && terms::mass(self.terms.shared(&earlier.terms)) >= MIN_SHARED
            && self.differs_in_names(earlier);
        self.rejects(earlier)
            || is_rival
            || (overlap >= SAME_SUBJECT && self.differs_in_value(earlier))
    }

    /// The overlap of the terms that say what it is about, not how much or whether.
    fn overlap_in_words(&self, other: &Self) -> f64 {
        let is_word = |term: &&terms::Term| {
            !term.stem.starts_with(|c: char| c.is_ascii_digit())
                && !["alway", "never"].contains(&term.stem.as_ref())
        };
        let shared = self.terms.shared(&other.terms).filter(is_word).count();
        let all = self
            .terms
            .iter()
            .chain(other.terms.iter())
            .filter(is_word)
            .count()
            - shared;
        shared as f64 / all.max(1) as f64
    }

    fn differs_in_value(&self, other: &Self) -> bool {
        let both_count = !self.numbers.is_empty() && !other.numbers.is_empty();
        self.is_negated != other.is_negated || (both_count && self.numbers != other.numbers)
    }

    /// Whether each names something that the other lacks.
    fn differs_in_names(&self, other: &Self) -> bool {
        let has_own =
            |one: &Self, other: &Self| one.names.iter().any(|name| !other.terms.has(name));
        has_own(self, other) && has_own(other, self)
    }
}

fn is_name(word: &str) -> bool {
    let bare = word.trim_end_matches(|c: char| !c.is_alphanumeric());
    bare.contains(|c: char| c.is_uppercase() || matches!(c, '`' | '_' | '/' | '.'))
}

fn add_rejected(rejected: &mut Terms, sentence: &str) {
    for clause in sentence.split([',', ';', ':', '—']) {
        let phrases = Phrases::of(clause);
        if let Some(rest) = phrases.after(&REJECTS_NEXT) {
            // "drop Redis and keep Postgres" rejects only the first.
            let object = rest
                .words()
                .take(REACH)
                .take_while(|word| !["and", "with", "to", "for", "in"].contains(word));
            rejected.add(&object.collect::<Vec<_>>().join(" "));
        }
        if let Some(rest) = phrases.after(&REJECTS_PREVIOUS) {
            let words: Vec<&str> = phrases.words().collect();
            rejected.add(&words[..words.len() - rest.word_count()].join(" "));
        }
    }
}

/// Whether a turn says that the one before it was mistaken.
pub fn refutes_previous(prompt: &str, reply: &str) -> bool {
    let reply = Phrases::of(reply);
    Phrases::of(prompt).has(&REBUTTALS) || reply.has(&RETRACTIONS) || reply.has(&REJECTS_PREVIOUS)
}

#[cfg(test)]
mod tests {
    use super::*;

    const REDIS: &str = "We decided to use Redis for the session store because it has expiry.";

    #[test]
    fn a_change_overturns_and_is_no_rewording() {
        for (earlier, later) in [
            (
                REDIS,
                "We decided to drop Redis and keep sessions in Postgres instead.",
            ),
            (REDIS, "We decided to use Postgres for the session store."),
            (REDIS, "The session store no longer uses Redis."),
            ("Set the pool size to 10.", "Set the pool size to 100."),
            (
                "Always squash feature commits.",
                "Never squash feature commits.",
            ),
            (
                "The export hangs on a slow disk.",
                "The slow disk was not the cause of the hang.",
            ),
        ] {
            let (earlier, claim) = (Claim::of(earlier), Claim::of(later));
            assert!(
                claim.overturns(&earlier) && !claim.rewords(&earlier),
                "{later}"
            );
        }
    }

    #[test]
    fn a_rewording_or_another_subject_overturns_nothing() {
        let left_out =
            Claim::of("The root cause was that the cache key in cache.py left out the locale.");
        let missing = Claim::of(
            "The root cause is that the locale is missing from the cache key in cache.py.",
        );
        assert!(missing.rewords(&left_out) && !missing.overturns(&left_out));
        for (earlier, later) in [
            (REDIS, "We decided to use Stripe for payments."),
            (REDIS, "The Redis session store has a timeout of its own."),
            (
                "Prices are cents instead of floats.",
                "Store prices as cents rather than floats.",
            ),
        ] {
            assert!(!Claim::of(later).overturns(&Claim::of(earlier)), "{later}");
        }
    }
}
