//! A wallet's seed phrase: a dozen or more short words that make no sentence, after its name.

use std::ops::Range;

use super::names;
use crate::text::range_in;

const MIN_WORDS: usize = 12;
/// The lengths of the words in the BIP 39 list.
const WORD_LENGTHS: Range<usize> = 3..9;
const BYTES_BEFORE: usize = 80;
const NAMES: [&str; 6] = [
    "seed",
    "mnemonic",
    "phrase",
    "recovery",
    "wallet",
    "passphrase",
];
/// Hardly a sentence of that length does without these, and the list has none of them.
#[rustfmt::skip]
const GRAMMAR: [&str; 16] = [
    "the", "and", "for", "with", "not", "are", "was", "but", "from", "should", "would", "could",
    "its", "has", "which", "your",
];

pub fn find(text: &str, spans: &mut Vec<Range<usize>>) {
    if !mentions_phrase(text) {
        return;
    }
    let mut run = 0..0;
    let mut length = 0;
    // The empty word at the end closes the last run.
    let words = text.split_ascii_whitespace().chain([&text[text.len()..]]);
    for spaced in words {
        if spaced.ends_with(['.', ')']) && spaced.starts_with(|c: char| c.is_ascii_digit()) {
            continue;
        }
        let unassigned = spaced.rsplit(['=', ':']).next().unwrap_or(spaced);
        let word =
            unassigned.trim_matches(['"', '\'', '`', ',', '.', ';', '(', ')', '[', ']', '}']);
        let is_listed = WORD_LENGTHS.contains(&word.len())
            && word.bytes().all(|byte| byte.is_ascii_lowercase())
            && !GRAMMAR.contains(&word);
        if !is_listed || unassigned.len() < spaced.len() {
            if length >= MIN_WORDS && is_named(&text[..run.start]) {
                spans.push(run.clone());
            }
            length = 0;
        }
        if is_listed && (length > 0 || !NAMES.contains(&word)) {
            let span = range_in(text, word);
            run = if length == 0 {
                span
            } else {
                run.start..span.end
            };
            length += 1;
        }
    }
}

/// A quick look, which spares most texts the reading of each word.
fn mentions_phrase(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    NAMES.iter().any(|name| lower.contains(name))
}

fn is_named(before: &str) -> bool {
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(BYTES_BEFORE))..];
    let words = names::words(near);
    words.iter().any(|(_, word)| NAMES.contains(&word.as_ref()))
}
