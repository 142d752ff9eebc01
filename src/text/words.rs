//! Words as search sees them. The index and queries split text with the same functions.

use std::borrow::Cow;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A stemmer takes quadratic time, so a longer word stays as it is.
pub const MAX_STEMMED_BYTES: usize = 64;

/// Chinese, Japanese and Korean.
pub fn is_cjk(c: char) -> bool {
    matches!(c,
        '\u{3040}'..='\u{30FA}' | '\u{30FC}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}'
        | '\u{AC00}'..='\u{D7AF}' | '\u{F900}'..='\u{FAFF}' | '\u{FF66}'..='\u{FF9F}'
        | '\u{20000}'..='\u{3134F}')
}

/// The letters and marks of Thai, Lao, Burmese and Khmer.
pub fn is_southeast_asian(c: char) -> bool {
    matches!(c,
        '\u{E01}'..='\u{E3A}' | '\u{E40}'..='\u{E4E}' | '\u{E81}'..='\u{ECE}'
        | '\u{EDC}'..='\u{EDF}' | '\u{1000}'..='\u{103F}' | '\u{1780}'..='\u{17D3}')
}

/// Scripts that are indexed by pairs of characters, since spaces do not delimit their words.
pub fn is_unspaced(c: char) -> bool {
    !c.is_ascii() && (is_cjk(c) || is_southeast_asian(c))
}

/// Gives wide letters and ligatures their plain form. It drops the marks of Thai and its
/// neighbours, at which FTS5's tokenizer would split a pair.
pub fn normalise(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let is_dropped = |c: char| is_southeast_asian(c) && is_combining_mark(c);
    text.nfkc().filter(|c| !is_dropped(*c)).collect()
}

/// Reuses `lower`, for loops over every word of a text.
pub fn write_lower_case(word: &str, lower: &mut String) {
    if word.is_ascii() {
        word.clone_into(lower);
        lower.make_ascii_lowercase();
    } else {
        *lower = word.to_lowercase();
    }
}

pub fn is_in_word(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric();
    }
    c.is_alphanumeric() || matches!(c, '\u{300}'..='\u{36F}') || is_southeast_asian(c)
}

/// Runs of letters and digits, as FTS5's tokenizer finds them.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_word(c))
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
    split_where(text, |a, b, _| is_unspaced(a) != is_unspaced(b))
}

/// `parseHTTPHeader` gives `parse`, `HTTP`, `Header`.
pub fn humps(word: &str) -> Vec<&str> {
    split_where(word, |a, b, next| {
        let ends_acronym = a.is_uppercase() && next.is_some_and(|c| c.is_lowercase() && c != 's');
        b.is_uppercase() && (a.is_lowercase() || a.is_ascii_digit() || ends_acronym)
    })
}

pub fn bigrams(run: &str) -> impl Iterator<Item = &str> {
    windows(run, 2)
}

/// For the alphabets without spaces, in which two letters say too little.
pub fn trigrams(run: &str) -> impl Iterator<Item = &str> {
    windows(run, 3)
}

fn windows(run: &str, chars: usize) -> impl Iterator<Item = &str> {
    let ends = run
        .char_indices()
        .map(|(index, c)| index + c.len_utf8())
        .skip(chars - 1);
    run.char_indices()
        .zip(ends)
        .map(|((start, _), end)| &run[start..end])
}

/// Names that the tokenizer would reduce to one letter, and the words that stand for them.
pub const SYMBOLIC_NAMES: [(&str, &str); 3] =
    [("c++", "cplusplus"), ("c#", "csharp"), ("f#", "fsharp")];

/// The stem of a lower-case word.
pub fn stem(word: &str) -> Cow<'_, str> {
    if word.len() > MAX_STEMMED_BYTES {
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
}
