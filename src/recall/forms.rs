//! Where a text has a term in another form than the typed one: inflected in another language,
//! spelled otherwise, or inside a sentence without spaces.

use std::ops::Range;

use super::query::Term;
use crate::text::languages::{self, Languages};
use crate::text::{range_in, words};

/// It goes through every word, so it is for where a quicker look has found nothing.
/// `languages` are the text's.
pub fn find(term: &Term, text: &str, languages: Languages) -> Vec<Range<usize>> {
    if term.text.starts_with(words::is_unspaced) {
        return find_letters(&term.text, text);
    }
    let folded_term = languages::fold(&term.text);
    let is_form = |word: &&str| {
        if word.is_ascii() && languages.is_empty() && term.text.is_ascii() {
            return false;
        }
        let folded = languages::fold(&words::normalise(word));
        let stems = languages.stems(&folded);
        folded == folded_term || stems.iter().any(|stem| term.forms.contains(stem))
    };
    let runs = words::words(text).flat_map(words::script_runs);
    runs.filter(is_form)
        .map(|word| range_in(text, word))
        .collect()
}

/// Marks above and below the letters do not count, and belong to the letter before them.
fn find_letters(wanted: &str, text: &str) -> Vec<Range<usize>> {
    let mut letters: Vec<(usize, char)> = Vec::new();
    for (at, c) in text.char_indices() {
        let plain = words::normalise(&text[at..at + c.len_utf8()]);
        letters.extend(plain.chars().next().map(|letter| (at, letter)));
    }
    let length = wanted.chars().count();
    let mut found = Vec::new();
    for (index, window) in letters.windows(length).enumerate() {
        if window.iter().map(|(_, letter)| *letter).eq(wanted.chars()) {
            let next = letters.get(index + length);
            found.push(window[0].0..next.map_or(text.len(), |(at, _)| *at));
        }
    }
    found
}
