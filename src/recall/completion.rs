//! Completes the word that someone is still typing, since a search goes by whole words.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::store::Store;
use crate::text::{self, words};

/// Fewer letters than this begin too many words to look through.
const MIN_LETTERS: usize = 3;
/// The index holds stems, and what was typed may run this far into a word's ending.
const MAX_ENDING: usize = 3;
/// The completion is chosen from the start of this many of the newest entries.
const SAMPLE_ENTRIES: usize = 30;
const SAMPLE_BYTES: usize = 8000;

/// The query with its last word completed, unless that is a stored word already.
pub fn complete(store: &Store, query: &str) -> Result<String> {
    let (before, last) = query.split_at(query.trim_end_matches(char::is_alphanumeric).len());
    let begun = last.to_lowercase();
    if !begun.chars().all(char::is_alphabetic) || begun.contains(words::is_unspaced) {
        return Ok(query.into());
    }
    let letters = begun.chars().count();
    let end = store.id_limit()?;
    let newest = |phrase: String, limit| store.newest_matches(&phrase, &[], end, limit);
    if letters < MIN_LETTERS || !newest(format!("\"{begun}\""), 1)?.is_empty() {
        return Ok(query.into());
    }
    let shortest = letters.saturating_sub(MAX_ENDING).max(MIN_LETTERS);
    for length in (shortest..=letters).rev() {
        let prefix = format!("\"{}\"*", text::head(&begun, length));
        let mut counts = BTreeMap::<String, usize>::new();
        for id in newest(prefix, SAMPLE_ENTRIES)? {
            let sample = store.text_of(id, SAMPLE_BYTES)?.to_lowercase();
            for word in words::words(&sample).filter(|word| word.starts_with(&begun)) {
                *counts.entry(word.into()).or_default() += 1;
            }
        }
        if let Some((word, _)) = counts.into_iter().max_by_key(|(_, count)| *count) {
            return Ok(format!("{before}{word}"));
        }
    }
    Ok(query.into())
}
