//! Turns whatever was typed into terms that FTS5 cannot misread.

use crate::text::languages::{self, Languages};
use crate::text::range_in;
use crate::text::words::{self, SYMBOLIC_NAMES, is_stop_word, is_unspaced};

/// One bit of a `u64` stands for each.
pub const MAX_TERMS: usize = 64;
/// A longer run of joined words is a pasted blob; its start identifies it.
const MAX_PHRASE_WORDS: usize = 12;
const QUOTES: [char; 3] = ['"', '“', '”'];

#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// In lower case, as typed.
    pub text: String,
    /// An FTS5 expression.
    pub phrase: String,
    /// For a path or an identifier: its words in any order, to try if the phrase finds nothing.
    pub loose: Option<String>,
    /// For a single word: the index's tokens for its other spellings and its foreign stems.
    pub forms: Vec<String>,
}

impl Term {
    /// An FTS5 expression for the term in any form.
    pub fn expression(&self) -> String {
        if self.forms.is_empty() {
            return self.phrase.clone();
        }
        let forms: Vec<String> = self.forms.iter().map(|form| quoted(&[form])).collect();
        format!("({} OR {})", self.phrase, forms.join(" OR "))
    }

    fn add_forms(&mut self, languages: Languages) {
        if self.text.starts_with(is_unspaced) || !self.text.chars().all(words::is_in_word) {
            return;
        }
        let folded = languages::fold(&self.text);
        // An identifier is not inflected.
        if self.loose.is_none() {
            self.forms = languages.stems(&folded);
        }
        if folded != self.text {
            self.forms.push(folded);
        }
    }

    /// What its inflections start with.
    pub fn root(&self) -> String {
        let stem = words::stem(&self.text);
        self.text
            .chars()
            .zip(stem.chars())
            .take_while(|(a, b)| a == b)
            .map(|(a, _)| a)
            .collect()
    }

    /// The runs of words that it stands for: `getUser` is `getuser`, or `get` and then `user`.
    pub fn spellings(&self) -> impl Iterator<Item = Vec<String>> {
        let in_quotes = self.phrase.split('"').skip(1).step_by(2);
        in_quotes.map(|words| words.split(' ').map(String::from).collect())
    }
}

#[derive(Default)]
pub struct Query {
    pub terms: Vec<Term>,
    /// There were more terms than [`MAX_TERMS`].
    pub is_cut: bool,
    /// An FTS5 expression for all that was typed in double quotes.
    pub required: Option<String>,
}

/// Only letters and digits ever stand between the quotes.
fn quoted(words: &[&str]) -> String {
    format!("\"{}\"", words.join(" ").to_lowercase())
}

fn word(text: &str) -> Term {
    Term {
        text: text.to_lowercase(),
        phrase: quoted(&[text]),
        loose: None,
        forms: Vec::new(),
    }
}

/// A run without spaces in one script: a word, `src/db.rs`, `getUserById`, `can't`.
fn compound(text: &str) -> Option<Term> {
    let text = text.trim_matches(|c: char| !c.is_alphanumeric());
    let text = ["'s", "’s"]
        .iter()
        .find_map(|possessive| text.strip_suffix(possessive))
        .unwrap_or(text);
    let joined: Vec<&str> = words::words(text).take(MAX_PHRASE_WORDS).collect();
    let parts: Vec<&str> = joined
        .iter()
        .flat_map(|word| words::humps(word))
        .take(MAX_PHRASE_WORDS)
        .collect();
    if parts.len() < 2 {
        return parts.first().map(|part| word(part));
    }
    let phrase = if parts == joined {
        quoted(&joined)
    } else {
        format!("({} OR {})", quoted(&joined), quoted(&parts))
    };
    let each: Vec<String> = parts.iter().map(|part| quoted(&[part])).collect();
    let is_contraction = text.contains(['\'', '’']);
    let loose = if is_contraction {
        None
    } else {
        Some(format!("({})", each.join(" AND ")))
    };
    Some(Term {
        text: text.to_lowercase().replace('’', "'"),
        phrase,
        loose,
        forms: Vec::new(),
    })
}

/// The index has them as pairs in a row.
fn letters(text: &str) -> Term {
    let pairs: Vec<&str> = words::bigrams(text).collect();
    Term {
        phrase: quoted(&pairs),
        ..word(text)
    }
}

fn terms_of(token: &str) -> Vec<Term> {
    let mut terms = Vec::new();
    for run in words::script_runs(token) {
        let lower = run
            .trim_start_matches(|c: char| !c.is_alphanumeric())
            .to_lowercase();
        if let Some((name, stand_in)) = SYMBOLIC_NAMES
            .iter()
            .find(|(name, _)| lower.starts_with(name))
        {
            terms.push(Term {
                text: name.to_string(),
                ..word(stand_in)
            });
        } else if !run.starts_with(is_unspaced) {
            if let Some(term) = compound(run) {
                terms.push(term);
            }
        } else if run.chars().count() == 1 {
            terms.push(Term {
                phrase: quoted(&[run]) + "*",
                ..word(run)
            });
        } else if run.starts_with(words::is_southeast_asian) && run.chars().count() > 2 {
            terms.extend(words::trigrams(run).map(letters));
        } else {
            terms.extend(words::bigrams(run).map(word));
        }
    }
    terms
}

/// Normalises the words as the index does, and leaves what is between them: `™` is not `TM`.
fn normalise(text: &str) -> String {
    let mut plain = String::new();
    let mut copied = 0;
    for word in words::words(text) {
        let range = range_in(text, word);
        plain.push_str(&text[copied..range.start]);
        plain.push_str(&words::normalise(word));
        copied = range.end;
    }
    plain + &text[copied..]
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || c.is_control() || ",;()[]{}\"“”`|—–".contains(c)
}

/// The term for several words that were typed in quotes.
fn exact_phrase(text: &str) -> Option<Term> {
    if !text.trim().contains(' ') || text.contains(is_unspaced) {
        return None;
    }
    let words: Vec<&str> = words::words(text).take(MAX_PHRASE_WORDS).collect();
    if words.len() < 2 {
        return None;
    }
    Some(Term {
        text: text.to_lowercase(),
        phrase: quoted(&words),
        loose: None,
        forms: Vec::new(),
    })
}

/// What stands between pairs of double quotes.
fn in_quotes(text: &str) -> impl Iterator<Item = &str> {
    let pairs = text.matches(QUOTES).count() / 2;
    text.split(QUOTES).skip(1).step_by(2).take(pairs)
}

/// The expressions that an entry must all match to have a phrase.
fn requirements(phrase: &str) -> Vec<String> {
    let mut required = Vec::new();
    for run in words::script_runs(phrase) {
        let is_one_token = !run.trim().contains(is_separator);
        let words: Vec<&str> = if run.starts_with(is_unspaced) {
            // The index has a run's pairs of characters in order.
            words::bigrams(run).take(MAX_TERMS).collect()
        } else if is_one_token {
            Vec::new()
        } else {
            words::words(run).take(MAX_TERMS).collect()
        };
        if words.is_empty() {
            for mut term in terms_of(run.trim()) {
                term.add_forms(Languages::default());
                required.push(term.expression());
            }
        } else {
            required.push(quoted(&words));
        }
    }
    required
}

impl Query {
    /// Stop words are dropped, unless there is nothing else.
    pub fn parse(text: &str) -> Self {
        let mut query = Self::of(text, |term| !is_stop_word(&term.text));
        if query.terms.is_empty() {
            query = Self::of(text, |_| true);
        }
        let text = normalise(text);
        let required = in_quotes(&text).flat_map(requirements).take(MAX_TERMS);
        query.required = required.reduce(|all, next| format!("{all} AND {next}"));
        query
    }

    pub fn of(text: &str, keep: impl Fn(&Term) -> bool) -> Self {
        let text = &normalise(text);
        let languages = Languages::of_query(text);
        let tokens = text.split(is_separator);
        // Words in quotes also count as a phrase, which puts the exact wording first.
        let phrases = in_quotes(text).filter_map(exact_phrase);
        let mut query = Self::default();
        for mut term in tokens.flat_map(terms_of).chain(phrases).filter(keep) {
            if query.terms.iter().any(|known| known.phrase == term.phrase) {
                continue;
            }
            if query.terms.len() == MAX_TERMS {
                query.is_cut = true;
                break;
            }
            term.add_forms(languages);
            query.terms.push(term);
        }
        query
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_in_quotes_is_required() {
        for (typed, expected) in [
            (
                "the \"lock order\" “redis”",
                Some(r#""lock order" AND "redis""#),
            ),
            ("\"getUser\"", Some(r#"("getuser" OR "get user")"#)),
            (
                "\"用Redis连接池\"",
                Some(r#""用"* AND "redis" AND "连接 接池""#),
            ),
            ("a \"stray quote", None),
            ("\"\" \"=>\"", None),
        ] {
            assert_eq!(Query::parse(typed).required.as_deref(), expected);
        }
    }

    #[test]
    fn quotes_every_kind_of_term() {
        for (typed, expected) in [
            ("Why can't the pool's size grow?", r#""pool" "size" "grow""#),
            ("can't", r#""can t""#),
            ("src/db.rs AND \"stray", r#""src db rs" "stray""#),
            ("getUserById", r#"("getuserbyid" OR "get user by id")"#),
            ("C++ 连接池 锁", r#""cplusplus" "连接" "接池" "锁"*"#),
            ("\"lock order\"", r#""lock" "order" "lock order""#),
            ("* ^ \0 -", ""),
        ] {
            let phrases: Vec<String> = Query::parse(typed)
                .terms
                .into_iter()
                .map(|term| term.phrase)
                .collect();
            assert_eq!(phrases.join(" "), expected);
        }
    }
}
