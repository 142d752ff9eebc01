//! Whether two similar texts say the same thing, or opposite things.

use std::collections::HashSet;

use crate::text::{hash, prose};

/// Words that can open a phrase which may stand at either end of its sentence.
#[rustfmt::skip]
const INTRODUCERS: [&str; 30] = [
    "in", "on", "at", "for", "to", "with", "without", "by", "during", "before", "after", "when", "whenever", "while", "if",
    "unless", "because", "since", "until", "once", "under", "within", "inside", "outside", "from", "as", "near", "through", "across", "where",
];

/// A word with whether a comma follows it. Code, names and numbers are `exact`.
#[derive(Clone, Debug)]
struct Token {
    word: String,
    exact: bool,
    comma: bool,
}

fn tokens(sentence: &str) -> Vec<Token> {
    let raw: Vec<&str> = sentence.split_whitespace().collect();
    let (mut tokens, mut in_code) = (Vec::<Token>::new(), false);
    for (index, piece) in raw.iter().enumerate() {
        let is_code = in_code || piece.contains('`');
        in_code ^= piece.matches('`').count() % 2 == 1;
        let bare = piece
            .trim_end_matches(['.', ',', ';', ':', '!'])
            .replace("**", "")
            .replace('`', "")
            .replace('’', "'");
        let bare = if bare.is_empty() {
            piece.to_string()
        } else {
            bare
        };
        let word = if hash::is_short_flag(&bare) {
            bare.clone()
        } else {
            bare.to_lowercase()
        };
        let is_plain = word.chars().all(|c| c.is_ascii_lowercase() || c == '\'')
            && !bare.chars().skip(1).any(char::is_uppercase);
        // The A of "plan A" is a name, and "a few" is not "few".
        let is_article = matches!(word.as_str(), "the" | "an")
            || (word == "a"
                && (bare == "a" || index == 0)
                && raw
                    .get(index + 1)
                    .is_some_and(|next| !["few", "little"].contains(next)));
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

fn expanded(word: &str) -> Vec<String> {
    let (verb, negated) = match word {
        "can't" | "cannot" => ("can", true),
        "won't" => ("will", true),
        word => word
            .strip_suffix("n't")
            .map_or((word, false), |verb| (verb, true)),
    };
    let verb = match verb {
        "are" | "am" => "is",
        "were" => "was",
        "has" => "have",
        "does" => "do",
        verb => verb,
    };
    [verb]
        .into_iter()
        .chain(negated.then_some("not"))
        .map(String::from)
        .collect()
}

#[rustfmt::skip]
const IRREGULAR: [(&str, &str); 14] = [
    ("kept", "keep"), ("chose", "choose"), ("ran", "run"), ("wrote", "write"), ("built", "build"), ("sent", "send"),
    ("made", "make"), ("took", "take"), ("held", "hold"), ("threw", "throw"), ("got", "get"), ("broke", "break"),
    ("indices", "index"), ("children", "child"),
];

/// The word without its ending, in every way that it might be read.
fn bases(word: &str) -> Vec<String> {
    let mut bases = vec![word.to_string()];
    bases.extend(
        IRREGULAR
            .iter()
            .filter(|(form, _)| *form == word)
            .map(|(_, base)| base.to_string()),
    );
    for (ending, replacement) in [
        ("s", ""),
        ("es", ""),
        ("ies", "y"),
        ("ed", ""),
        ("ed", "e"),
        ("ied", "y"),
        ("ing", ""),
        ("ing", "e"),
    ] {
        let Some(stem) = word.strip_suffix(ending).filter(|_| !word.ends_with("ss")) else {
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
    // `https` is no plural of `http`, and `noted` is no form of `not`.
    bases.retain(|base| {
        base == word
            || (base.len() >= 3
                && base.contains(['a', 'e', 'i', 'o', 'u', 'y'])
                && !matches!(base.as_str(), "not" | "new" | "the" | "off" | "out"))
    });
    bases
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
fn without_progressive(mut tokens: Vec<Token>) -> Vec<Token> {
    let followers: Vec<bool> = tokens
        .iter()
        .skip(1)
        .map(|next| next.word.ends_with("ing") && next.word != "being")
        .chain([false])
        .collect();
    let mut followers = followers.into_iter();
    tokens.retain(|token| !(followers.next().unwrap_or(false) && token.word == "is"));
    tokens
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

/// Whether `b` is `a` with its introductory phrase moved to the end.
fn has_moved_phrase(a: &[Token], b: &[Token]) -> bool {
    let opens_phrase = INTRODUCERS.contains(&a[0].word.as_str());
    let lengths = match a.iter().position(|token| token.comma) {
        Some(0) if a[0].word.ends_with("ly") => 1..2,
        Some(comma) if opens_phrase => comma + 1..comma + 2,
        None if opens_phrase => 2..a.len().min(5),
        _ => return false,
    };
    lengths
        .map(|length| a.split_at(length))
        .any(|(phrase, main)| {
            // At the end of a sentence with two clauses, the phrase would apply to only the second.
            !main
                .iter()
                .any(|token| token.comma || matches!(token.word.as_str(), "but" | "otherwise"))
                && is_same_sequence(main.iter().chain(phrase), b)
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
    let (a, b) = (sentences(a), sentences(b));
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
    ("before", "after"), ("enable", "disable"), ("on", "off"), ("true", "false"), ("allow", "deny"), ("allow", "forbid"),
    ("include", "exclude"), ("add", "remove"), ("keep", "remove"), ("keep", "drop"), ("increase", "decrease"), ("min", "max"),
    ("first", "last"), ("sync", "async"), ("public", "private"), ("required", "optional"), ("accept", "reject"),
    ("above", "below"), ("more", "less"), (">", "<"), ("ascending", "descending"), ("tab", "space"),
];

/// Whether the texts are about the same thing, and differ in a negation, an opposite, an order, or a word or two.
pub fn conflict(a: &str, b: &str) -> bool {
    let (a, b) = (
        sentences(crate::text::head(a, 2000)).concat(),
        sentences(crate::text::head(b, 2000)).concat(),
    );
    let only = |own: &[Token], other: &[Token]| -> Vec<Token> {
        let known: HashSet<String> = other.iter().flat_map(|token| bases(&token.word)).collect();
        own.iter()
            .filter(|token| !bases(&token.word).iter().any(|base| known.contains(base)))
            .cloned()
            .collect()
    };
    let (only_a, only_b) = (only(&a, &b), only(&b, &a));
    if (only_a.len() + only_b.len()) * 2 > a.len() + b.len() {
        return false;
    }
    let has = |tokens: &[Token], word: &str| {
        tokens
            .iter()
            .any(|token| bases(&token.word).iter().any(|base| base == word))
    };
    let is_negated = |tokens: &[Token]| NEGATIONS.iter().any(|word| has(tokens, word));
    let opposes = |a: &[Token], b: &[Token]| {
        OPPOSITES
            .iter()
            .any(|(one, other)| has(a, one) && has(b, other))
            || a.iter().any(|token| {
                ["un", "non-", "dis", "in"].iter().any(|prefix| {
                    token.word.len() > 3 && has(b, &format!("{prefix}{}", token.word))
                })
            })
    };
    let is_small = only_a.len().max(only_b.len()) <= 2;
    // "In cents" and "in dollars". A synonym looks the same, but then the newer text is as good as the older.
    let substitutes = is_small && !only_a.is_empty() && !only_b.is_empty();
    let moved: Vec<_> = a
        .iter()
        .zip(&b)
        .filter(|(a, b)| !is_inflection(a, b))
        .collect();
    let swaps_roles =
        a.len() == b.len() && moved.len() == 2 && only_a.is_empty() && !has(&a, "and");
    let chosen = |tokens: &[Token]| {
        let at = tokens.iter().position(|token| {
            matches!(
                token.word.as_str(),
                "instead" | "over" | "rather" | "before" | "after" | "not" | "than"
            )
        })?;
        Some((
            tokens.get(at.checked_sub(1)?)?.word.clone(),
            tokens[at..]
                .iter()
                .map(|token| token.word.clone())
                .collect::<Vec<_>>(),
        ))
    };
    let is_reversed = chosen(&a)
        .zip(chosen(&b))
        .is_some_and(|((a, after_a), (b, after_b))| {
            a != b && after_a.contains(&b) && after_b.contains(&a)
        });
    is_negated(&a) != is_negated(&b)
        || opposes(&only_a, &only_b)
        || opposes(&only_b, &only_a)
        || substitutes
        || swaps_roles
        || is_reversed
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
