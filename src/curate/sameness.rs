//! Whether two similar texts say the same thing, or opposite things.

use std::collections::HashSet;

use crate::text::{hash, prose};

/// Words that can open a phrase which may stand at either end of its sentence.
#[rustfmt::skip]
const INTRODUCERS: [&str; 30] = [
    "in", "on", "at", "for", "to", "with", "without", "by", "during", "before", "after", "when",
    "whenever", "while", "if", "unless", "because", "since", "until", "once", "under", "within",
    "inside", "outside", "from", "as", "near", "through", "across", "where",
];

/// Those whose phrase gives a setting, and so means the same after the subject.
const SETTINGS: [&str; 6] = ["in", "on", "under", "inside", "within", "during"];

const MAX_SUBJECT_WORDS: usize = 2;
/// The most words in an introductory phrase that no comma ends.
const MAX_PHRASE_WORDS: usize = 4;
const MIN_BASE_LETTERS: usize = 3;
/// A shorter word with a negative prefix is mostly another word: "into" is not the opposite of
/// "to".
const MIN_PREFIXED_LETTERS: usize = 4;
const MAX_SUBSTITUTED_WORDS: usize = 2;
const MAX_COMPARED_CHARS: usize = 2000;

/// A word with whether a comma follows it. Code, names and numbers are `exact`.
#[derive(Clone, Debug)]
struct Token {
    word: String,
    exact: bool,
    comma: bool,
}

fn tokens(sentence: &str) -> Vec<Token> {
    let raw: Vec<&str> = sentence.split_whitespace().collect();
    let mut tokens = Vec::<Token>::new();
    let mut in_code = false;
    for (index, piece) in raw.iter().enumerate() {
        let is_code = in_code || piece.contains('`');
        in_code ^= piece.matches('`').count() % 2 == 1;
        let bare = without_markup(piece);
        let word = if hash::is_short_flag(&bare) {
            bare.clone()
        } else {
            bare.to_lowercase()
        };
        let is_plain = word.chars().all(|c| c.is_ascii_lowercase() || c == '\'')
            && !bare.chars().skip(1).any(char::is_uppercase);
        // The A of "plan A" is a name, and "a few" is not "few".
        let is_article = match word.as_str() {
            "the" | "an" => true,
            "a" => {
                (bare == "a" || index == 0)
                    && raw
                        .get(index + 1)
                        .is_some_and(|next| !matches!(*next, "few" | "little"))
            }
            _ => false,
        };
        if is_article && !is_code {
            continue;
        }
        let is_name = tokens
            .last()
            .is_some_and(|last| matches!(last.word.as_str(), "named" | "called"));
        let exact =
            is_code || is_name || !is_plain || (index > 0 && bare.starts_with(char::is_uppercase));
        let words = if is_code { vec![word] } else { expanded(&word) };
        tokens.extend(words.into_iter().map(|word| Token {
            word,
            exact,
            comma: false,
        }));
        if let Some(last) = tokens.last_mut() {
            last.comma = piece.ends_with(',');
        }
    }
    tokens
}

/// A piece that is nothing but punctuation stays as it is.
fn without_markup(piece: &str) -> String {
    let bare = piece
        .trim_end_matches(['.', ',', ';', ':', '!'])
        .replace("**", "")
        .replace('`', "")
        .replace('’', "'");
    if bare.is_empty() {
        piece.to_string()
    } else {
        bare
    }
}

/// Spells out a contraction, and drops a verb's person: "doesn't" gives "do", "not".
fn expanded(word: &str) -> Vec<String> {
    let (verb, negated) = match word {
        "can't" | "cannot" => ("can", true),
        "won't" => ("will", true),
        word => match word.strip_suffix("n't") {
            Some(verb) => (verb, true),
            None => (word, false),
        },
    };
    let verb = match verb {
        "are" | "am" => "is",
        "were" => "was",
        "has" => "have",
        "does" => "do",
        verb => verb,
    };
    if negated {
        vec![verb.into(), "not".into()]
    } else {
        vec![verb.into()]
    }
}

#[rustfmt::skip]
const IRREGULAR: [(&str, &str); 14] = [
    ("kept", "keep"), ("chose", "choose"), ("ran", "run"), ("wrote", "write"), ("built", "build"),
    ("sent", "send"), ("made", "make"), ("took", "take"), ("held", "hold"), ("threw", "throw"),
    ("got", "get"), ("broke", "break"), ("indices", "index"), ("children", "child"),
];

/// Each ending, and what the base has in its place.
#[rustfmt::skip]
const ENDINGS: [(&str, &str); 8] = [
    ("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ied", "y"), ("ing", ""),
    ("ing", "e"),
];

/// The word without its ending, in every way that it might be read.
fn bases(word: &str) -> Vec<String> {
    let mut bases = vec![word.to_string()];
    for (form, base) in IRREGULAR {
        if form == word {
            bases.push(base.into());
        }
    }
    if word.ends_with("ss") {
        return bases;
    }
    for (ending, replacement) in ENDINGS {
        let Some(stem) = word.strip_suffix(ending) else {
            continue;
        };
        bases.push(format!("{stem}{replacement}"));
        if let [.., a, b] = stem.as_bytes()
            && a == b
            && matches!(ending, "ed" | "ing")
        {
            bases.push(stem[..stem.len() - 1].into());
        }
    }
    bases.retain(|base| base == word || is_plausible_base(base));
    bases
}

/// `https` is no plural of `http`, and `noted` is no form of `not`.
fn is_plausible_base(base: &str) -> bool {
    base.len() >= MIN_BASE_LETTERS
        && base.contains(['a', 'e', 'i', 'o', 'u', 'y'])
        && !matches!(base, "not" | "new" | "the" | "off" | "out")
}

fn is_inflection(a: &Token, b: &Token) -> bool {
    a.word == b.word
        || (!a.exact
            && !b.exact
            && bases(&a.word)
                .iter()
                .any(|base| bases(&b.word).contains(base)))
}

/// "Is running" is "runs", but "is blocking" is not "is blocked": so a passive keeps its "is".
fn without_progressive(tokens: Vec<Token>) -> Vec<Token> {
    let mut kept = Vec::with_capacity(tokens.len());
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let is_auxiliary = token.word == "is"
            && tokens
                .peek()
                .is_some_and(|next| next.word.ends_with("ing") && next.word != "being");
        if !is_auxiliary {
            kept.push(token);
        }
    }
    kept
}

fn is_same_sequence<'a>(a: impl Iterator<Item = &'a Token>, b: &[Token]) -> bool {
    let mut before = "";
    a.zip(b).all(|(a, b)| {
        let changes_voice = matches!(before, "is" | "was" | "be" | "been" | "not")
            && a.word.ends_with("ed") != b.word.ends_with("ed");
        before = &a.word;
        is_inflection(a, b) && !changes_voice
    })
}

/// Whether `b` is `a` with its introductory phrase moved to the end, or after the subject.
fn has_moved_phrase(a: &[Token], b: &[Token]) -> bool {
    let opens_phrase = INTRODUCERS.contains(&a[0].word.as_str());
    let lengths = match a.iter().position(|token| token.comma) {
        Some(0) if a[0].word.ends_with("ly") => 1..2,
        Some(comma) if opens_phrase => comma + 1..comma + 2,
        None if opens_phrase => 2..a.len().min(MAX_PHRASE_WORDS + 1),
        _ => return false,
    };
    for length in lengths {
        let (phrase, main) = a.split_at(length);
        // At the end of a sentence with two clauses, the phrase would apply to only the second.
        let has_two_clauses = main
            .iter()
            .any(|token| token.comma || matches!(token.word.as_str(), "but" | "otherwise"));
        if !has_two_clauses && is_same_sequence(main.iter().chain(phrase), b) {
            return true;
        }
        if has_phrase_after_subject(phrase, main, b) {
            return true;
        }
    }
    false
}

/// "In WAL mode, SQLite lets…" and "SQLite in WAL mode lets…". No other word may move.
fn has_phrase_after_subject(phrase: &[Token], main: &[Token], b: &[Token]) -> bool {
    let mut lengths = 1..main.len().min(MAX_SUBJECT_WORDS + 1);
    SETTINGS.contains(&phrase[0].word.as_str())
        && lengths.any(|length| {
            let (subject, predicate) = main.split_at(length);
            !is_negated(subject)
                && is_same_sequence(subject.iter().chain(phrase).chain(predicate), b)
        })
}

fn sentences(text: &str) -> Vec<Vec<Token>> {
    let lines = text
        .lines()
        .map(|line| line.trim().trim_start_matches("- "));
    lines
        .flat_map(prose::sentences)
        .map(tokens)
        .map(without_progressive)
        .filter(|tokens| !tokens.is_empty())
        .collect()
}

/// Whether the texts differ only in articles, inflection or where an introductory phrase stands.
pub fn restates(a: &str, b: &str) -> bool {
    let a = sentences(a);
    let b = sentences(b);
    let is_same = |(a, b): (&Vec<Token>, &Vec<Token>)| {
        a.len() == b.len()
            && (is_same_sequence(a.iter(), b) || has_moved_phrase(a, b) || has_moved_phrase(b, a))
    };
    a.len() == b.len() && a.iter().zip(&b).all(is_same)
}

const NEGATIONS: [&str; 9] = [
    "not", "no", "never", "nobody", "nothing", "none", "without", "avoid", "stop",
];

#[rustfmt::skip]
const OPPOSITES: [(&str, &str); 22] = [
    ("before", "after"), ("enable", "disable"), ("on", "off"), ("true", "false"), ("allow", "deny"),
    ("allow", "forbid"), ("include", "exclude"), ("add", "remove"), ("keep", "remove"),
    ("keep", "drop"), ("increase", "decrease"), ("min", "max"), ("first", "last"),
    ("sync", "async"), ("public", "private"), ("required", "optional"), ("accept", "reject"),
    ("above", "below"), ("more", "less"), (">", "<"), ("ascending", "descending"), ("tab", "space"),
];

/// Whether the texts are about the same thing, and differ in a negation, an opposite, an order, or
/// a word or two.
pub fn conflict(a: &str, b: &str) -> bool {
    differ(a, b, is_substitution)
}

/// As [`conflict`], but one word for another may be a synonym.
pub fn contradict(a: &str, b: &str) -> bool {
    differ(a, b, |_, _| false)
}

/// `is_change` is given the words that only the one has, and those that only the other has.
fn differ(a: &str, b: &str, is_change: fn(&[Token], &[Token]) -> bool) -> bool {
    let a = sentences(crate::text::head(a, MAX_COMPARED_CHARS)).concat();
    let b = sentences(crate::text::head(b, MAX_COMPARED_CHARS)).concat();
    let only_a = difference(&a, &b);
    let only_b = difference(&b, &a);
    let mostly_differ = (only_a.len() + only_b.len()) * 2 > a.len() + b.len();
    if mostly_differ {
        return false;
    }
    is_negated(&a) != is_negated(&b)
        || opposes(&only_a, &only_b)
        || opposes(&only_b, &only_a)
        || is_change(&only_a, &only_b)
        || (only_a.is_empty() && swaps_roles(&a, &b))
        || reverses_choice(&a, &b)
}

/// The tokens of `own` that `other` has in no form.
fn difference(own: &[Token], other: &[Token]) -> Vec<Token> {
    let known: HashSet<String> = other.iter().flat_map(|token| bases(&token.word)).collect();
    own.iter()
        .filter(|token| !bases(&token.word).iter().any(|base| known.contains(base)))
        .cloned()
        .collect()
}

fn has(tokens: &[Token], word: &str) -> bool {
    tokens
        .iter()
        .any(|token| bases(&token.word).iter().any(|base| base == word))
}

fn is_negated(tokens: &[Token]) -> bool {
    NEGATIONS.iter().any(|word| has(tokens, word))
}

/// Whether `b` has the opposite of a word in `a`.
fn opposes(a: &[Token], b: &[Token]) -> bool {
    const NEGATIVE_PREFIXES: [&str; 4] = ["un", "non-", "dis", "in"];
    let is_negated_in_b = |word: &str| {
        word.len() >= MIN_PREFIXED_LETTERS
            && NEGATIVE_PREFIXES
                .iter()
                .any(|prefix| has(b, &format!("{prefix}{word}")))
    };
    OPPOSITES
        .iter()
        .any(|(one, other)| has(a, one) && has(b, other))
        || a.iter().any(|token| is_negated_in_b(&token.word))
}

/// "In cents" and "in dollars". A synonym looks the same, but then the newer text is as good as the
/// older.
fn is_substitution(only_a: &[Token], only_b: &[Token]) -> bool {
    let few = 1..=MAX_SUBSTITUTED_WORDS;
    few.contains(&only_a.len()) && few.contains(&only_b.len())
}

/// "The API calls the worker" and "the worker calls the API". Around "and", order means nothing.
fn swaps_roles(a: &[Token], b: &[Token]) -> bool {
    let moved = a.iter().zip(b).filter(|(a, b)| !is_inflection(a, b));
    a.len() == b.len() && moved.count() == 2 && !has(a, "and")
}

/// "X instead of Y" and "Y instead of X".
fn reverses_choice(a: &[Token], b: &[Token]) -> bool {
    let (Some((chosen_a, rest_a)), Some((chosen_b, rest_b))) = (choice(a), choice(b)) else {
        return false;
    };
    chosen_a != chosen_b
        && rest_a.iter().any(|token| token.word == chosen_b)
        && rest_b.iter().any(|token| token.word == chosen_a)
}

/// The word before the first comparison, and the tokens from there on.
fn choice(tokens: &[Token]) -> Option<(&str, &[Token])> {
    const COMPARISONS: [&str; 7] = [
        "instead", "over", "rather", "before", "after", "not", "than",
    ];
    let at = tokens
        .iter()
        .position(|token| COMPARISONS.contains(&token.word.as_str()))?;
    let (before, rest) = tokens.split_at(at);
    Some((&before.last()?.word, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn restatements_merge() {
        for (a, b) in [
            (
                "Use a connection pool for the database.",
                "Use connection pools for databases",
            ),
            (
                "In production, the cache is disabled.",
                "The cache is disabled in production.",
            ),
            (
                "To avoid deadlocks, take the locks in order",
                "Take locks in order to avoid a deadlock",
            ),
            (
                "The worker retries failed jobs",
                "A worker is retrying the failed job",
            ),
            (
                "During startup the app validates its config.",
                "The app validates its config during startup.",
            ),
            (
                "Locally, we kept the emails on disk",
                "We keep emails on disk locally",
            ),
            (
                "SQLite in WAL mode lets readers run during a write.",
                "In WAL mode, SQLite lets readers run during a write.",
            ),
            (
                "Workers don't share state",
                "The worker does not share state",
            ),
        ] {
            assert!(restates(a, b) && restates(b, a), "{a}");
            assert!(!conflict(a, b), "{a}");
        }
    }

    #[test]
    fn reversals_conflict() {
        for (a, b) in [
            (
                "Run the migrations before restarting the workers",
                "Run the migrations after restarting the workers",
            ),
            ("Set the pool size to 10", "Set the pool size to 50"),
            (
                "Use PostgreSQL instead of MySQL",
                "Use MySQL instead of PostgreSQL",
            ),
            (
                "The handler is thread-safe",
                "The handler is not thread-safe",
            ),
            ("Enable the cache", "Disable the cache"),
            ("Prices are stored in cents", "Prices are stored in dollars"),
            ("The API calls the worker", "The worker calls the API"),
            (
                "The call is safe in a signal handler",
                "The call is unsafe in a signal handler",
            ),
            ("Store sessions in Redis", "Store sessions in Postgres"),
        ] {
            assert!(!restates(a, b) && conflict(a, b), "{a}");
        }
    }

    #[test]
    fn any_doubt_keeps_them_apart() {
        for (a, b) in [
            ("The client calls the server", "The server calls the client"),
            (
                "In tests, the client calls the server",
                "The server in tests calls the client",
            ),
            ("In Docker, Podman runs", "Docker in Podman runs"),
            ("Serve it over http", "Serve it over https"),
            ("The writer is blocking", "The writer is blocked"),
            ("Call `user` first", "Call `users` first"),
            ("A few tests fail", "Few tests fail"),
            ("The flag is on", "The flag was on"),
            (
                "Before deploying, run the tests",
                "Before running the tests, deploy",
            ),
            ("The table is named user", "The table is named users"),
            ("Go with plan A", "Go with plan"),
        ] {
            assert!(!restates(a, b), "{a}");
        }
    }
}
