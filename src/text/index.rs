//! What the search index holds of a text besides the words that its tokenizer finds.

use std::collections::HashSet;

use super::languages::{self, Languages};
use super::words::{self, SYMBOLIC_NAMES};

#[derive(Default)]
struct Extra {
    terms: String,
    /// A word is worked on only where it first comes.
    seen: HashSet<String>,
}

impl Extra {
    fn push(&mut self, term: &str) {
        if !self.terms.is_empty() {
            self.terms.push(' ');
        }
        self.terms.push_str(term);
    }

    /// With the last character too, a prefix query finds any single one.
    fn add_unspaced(&mut self, run: &str) {
        for pair in words::bigrams(run) {
            self.push(pair);
        }
        self.push(&run[run.floor_char_boundary(run.len() - 1)..]);
    }

    /// `written` is the word of the text that `run` is all or part of.
    fn add_spaced(&mut self, run: &str, written: &str, languages: Languages) {
        let folded = languages::fold(run);
        if folded != written.to_lowercase() {
            self.push(&folded);
        }
        if !self.seen.insert(run.into()) {
            return;
        }
        let parts = words::humps(run);
        if parts.len() > 1 {
            for part in parts {
                self.push(part);
            }
        }
        for stem in languages.stems(&folded) {
            self.push(&stem);
        }
    }
}

/// The parts of identifiers, pairs of characters, plain spellings and other languages' stems.
pub fn terms(text: &str) -> String {
    let languages = Languages::of_text(text);
    let mut extra = Extra::default();
    for word in words::words(text) {
        let has_humps = word.bytes().skip(1).any(|byte| byte.is_ascii_uppercase());
        if word.is_ascii() && !has_humps && languages.is_empty() {
            continue;
        }
        let plain = words::normalise(word);
        for run in words::words(&plain).flat_map(words::script_runs) {
            if run.starts_with(words::is_unspaced) {
                extra.add_unspaced(run);
            } else {
                extra.add_spaced(run, word, languages);
            }
        }
    }
    for (name, word) in SYMBOLIC_NAMES {
        if has_symbolic_name(text, name) {
            extra.push(word);
        }
    }
    extra.terms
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_hold_what_the_tokenizer_misses() {
        assert_eq!(terms("plain snake_case URLs"), "");
        assert_eq!(
            terms("getUserById parseHTTPHeader"),
            "get User By Id parse HTTP Header"
        );
        assert_eq!(terms("用Redis缓存数"), "用 redis 缓存 存数 数");
        assert_eq!(terms("C++ but not abc# or i++"), "cplusplus");
    }
}
