//! Words as search sees them. The index and queries split text with the same functions.

use std::borrow::Cow;
use std::collections::HashSet;

use rust_stemmers::{Algorithm, Stemmer};

/// Scripts that are searched by character pairs, since spaces do not delimit their words.
pub fn is_cjk(c: char) -> bool {
    matches!(c,
        '\u{3040}'..='\u{30FA}' | '\u{30FC}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}'
        | '\u{AC00}'..='\u{D7AF}' | '\u{F900}'..='\u{FAFF}' | '\u{FF66}'..='\u{FF9F}'
        | '\u{20000}'..='\u{3134F}')
}

/// Runs of letters and digits, as FTS5's tokenizer finds them.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let inside = |c: char| c.is_alphanumeric() || matches!(c, '\u{300}'..='\u{36F}');
    text.split(move |c| !inside(c))
        .filter(|word| !word.is_empty())
}

/// Splits wherever `at` says that two neighbouring characters, followed by a third, part.
fn split_where(word: &str, at: impl Fn(char, char, Option<char>) -> bool) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut before = None;
    let mut chars = word.char_indices().peekable();
    while let Some((index, c)) = chars.next() {
        if before.is_some_and(|before| at(before, c, chars.peek().map(|next| next.1))) {
            parts.push(&word[start..index]);
            start = index;
        }
        before = Some(c);
    }
    parts.push(&word[start..]);
    parts
}

/// `使用Redis缓存` gives `使用`, `Redis`, `缓存`.
pub fn script_runs(text: &str) -> Vec<&str> {
    split_where(text, |a, b, _| is_cjk(a) != is_cjk(b))
}

/// `parseHTTPHeader` gives `parse`, `HTTP`, `Header`.
pub fn humps(word: &str) -> Vec<&str> {
    split_where(word, |a, b, next| {
        let ends_acronym = a.is_uppercase() && next.is_some_and(|c| c.is_lowercase() && c != 's');
        b.is_uppercase() && (a.is_lowercase() || a.is_ascii_digit() || ends_acronym)
    })
}

pub fn bigrams(run: &str) -> impl Iterator<Item = &str> {
    let ends = run
        .char_indices()
        .map(|(index, c)| index + c.len_utf8())
        .skip(1);
    run.char_indices()
        .zip(ends)
        .map(|((start, _), end)| &run[start..end])
}

/// Names that the tokenizer would reduce to one letter, and the words that stand for them.
pub const SYMBOLIC_NAMES: [(&str, &str); 3] =
    [("c++", "cplusplus"), ("c#", "csharp"), ("f#", "fsharp")];

/// What the index needs besides the text: the parts of identifiers, and character pairs.
pub fn index_terms(text: &str) -> String {
    let mut terms: Vec<&str> = Vec::new();
    let mut split = HashSet::new();
    for word in words(text) {
        if word.is_ascii() && !word.bytes().skip(1).any(|byte| byte.is_ascii_uppercase()) {
            continue;
        }
        for run in script_runs(word) {
            if let Some((last, c)) = run.char_indices().last()
                && is_cjk(c)
            {
                // With the last character too, a prefix query finds any single one.
                terms.extend(bigrams(run).chain([&run[last..]]));
                continue;
            }
            if run.len() < word.len() {
                terms.push(run);
            }
            let parts = humps(run);
            if parts.len() > 1 && split.insert(run) {
                terms.extend(parts);
            }
        }
    }
    for (name, word) in SYMBOLIC_NAMES {
        if has_symbolic_name(text, name) {
            terms.push(word);
        }
    }
    terms.join(" ")
}

/// Whether `name`, a letter and then symbols, starts a word of the text, in either case.
fn has_symbolic_name(text: &str, name: &str) -> bool {
    text.match_indices(&name[1..]).any(|(at, _)| {
        let mut before = text[..at].chars().rev();
        let has_letter = before
            .next()
            .is_some_and(|c| name.starts_with(c.to_ascii_lowercase()));
        has_letter && before.next().is_none_or(|c| !c.is_ascii_alphanumeric())
    })
}

/// The stem of a lower-case word. The stemmer takes quadratic time, so a blob stays as it is.
pub fn stem(word: &str) -> Cow<'_, str> {
    const MAX_STEMMED: usize = 64;
    if word.len() > MAX_STEMMED {
        word.into()
    } else {
        Stemmer::create(Algorithm::English).stem(word)
    }
}

/// Whether a lower-case word says nothing about what a text is about.
#[rustfmt::skip]
pub fn is_stop_word(word: &str) -> bool {
    matches!(word,
        "a" | "about" | "after" | "again" | "all" | "also" | "am" | "an" | "and" | "any" | "are"
        | "as" | "at" | "be" | "because" | "been" | "before" | "being" | "both" | "but" | "by"
        | "can" | "could" | "did" | "do" | "does" | "doing" | "during" | "each" | "for" | "from"
        | "had" | "has" | "have" | "having" | "he" | "her" | "here" | "hers" | "him" | "his"
        | "how" | "i" | "if" | "in" | "into" | "is" | "it" | "its" | "just" | "me" | "might"
        | "more" | "most" | "my" | "no" | "nor" | "not" | "of" | "on" | "or" | "other" | "our"
        | "ours" | "please" | "s" | "she" | "should" | "so" | "some" | "such" | "than" | "that"
        | "the" | "their" | "theirs" | "them" | "then" | "there" | "these" | "they" | "this"
        | "those" | "to" | "too" | "us" | "very" | "was" | "we" | "were" | "what" | "when"
        | "where" | "which" | "while" | "who" | "whom" | "whose" | "why" | "will" | "with"
        | "would" | "you" | "your" | "yours" | "i'm" | "i'd" | "i'll" | "i've" | "we're" | "we'll"
        | "we've" | "you're" | "let" | "don't" | "didn't" | "doesn't" | "isn't" | "can't" | "won't")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_stemmed_and_blobs_are_not() {
        let blob = "eyj".repeat(30) + "ing";
        assert_eq!([stem("running"), stem(&blob)], ["run", &blob]);
    }

    #[test]
    fn terms_hold_what_the_tokenizer_misses() {
        assert_eq!(index_terms("plain snake_case URLs"), "");
        assert_eq!(
            index_terms("getUserById parseHTTPHeader"),
            "get User By Id parse HTTP Header"
        );
        assert_eq!(index_terms("用Redis缓存数"), "用 Redis 缓存 存数 数");
        assert_eq!(index_terms("C++ but not abc# or i++"), "cplusplus");
    }
}
