//! Where in a text a query's term is. The index only says which entries have it.

use memchr::memmem::Finder;

use crate::recall::forms;
use crate::recall::query::Term;
use crate::text::languages::Languages;
use crate::text::words::{self, SYMBOLIC_NAMES, is_cjk, is_unspaced};

/// The words of a phrase are at most this many bytes apart.
const MAX_GAP: usize = 8;
/// No more is read of a word, so that a blob costs no more than prose.
const MAX_WORD: usize = 64;

/// A text, and the same with its ASCII letters in lower case.
pub struct Haystack<'a> {
    text: &'a str,
    lower: String,
}

impl<'a> Haystack<'a> {
    pub fn new(text: &'a str) -> Self {
        let lower = text.to_ascii_lowercase();
        Self { text, lower }
    }

    /// Whether a word, or a part of a `camelCase` one, starts here.
    fn starts_word(&self, at: usize) -> bool {
        let bytes = self.text.as_bytes();
        at == 0 || !bytes[at - 1].is_ascii_alphanumeric() || bytes[at].is_ascii_uppercase()
    }

    /// The end of the word that starts here, if it or its first hump is an inflection of `word`.
    fn end_of(&self, word: &Word, at: usize) -> Option<usize> {
        let rest = &self.text[at..self.text.floor_char_boundary(at + MAX_WORD)];
        let whole = rest
            .split(|c: char| !c.is_alphanumeric() || is_unspaced(c))
            .next()?;
        let is_inflection = |length: usize| {
            let found = &self.lower[at..at + length];
            found == word.typed || words::stem(found) == word.stem
        };
        if is_inflection(whole.len()) {
            return Some(at + whole.len());
        }
        let hump = words::humps(whole)[0];
        (hump.len() < whole.len() && is_inflection(hump.len())).then_some(at + hump.len())
    }

    fn has_phrase(&self, phrase: &[Word], mut at: usize) -> bool {
        for word in phrase {
            let mut next = self.text[at..].char_indices().take(MAX_GAP);
            let Some((gap, _)) = next.find(|(_, c)| c.is_alphanumeric()) else {
                return false;
            };
            match self.end_of(word, at + gap) {
                Some(end) => at = end,
                None => return false,
            }
        }
        true
    }
}

struct Word {
    typed: String,
    stem: String,
}

impl Word {
    fn new(word: &str) -> Self {
        let typed = word.to_lowercase();
        let stem = words::stem(&typed).into();
        Self { typed, stem }
    }

    /// What all its inflections start with. The stem of `retry` is `retri`.
    fn root(&self) -> &str {
        let stem = match self.stem.strip_suffix('i') {
            Some(shorter) if !shorter.is_empty() => shorter,
            _ => &self.stem,
        };
        let pairs = self.typed.chars().zip(stem.chars());
        let common = pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8());
        &self.typed[..common.sum()]
    }
}

/// One way to write a term.
struct Spelling {
    start: Finder<'static>,
    /// With none, `start` is all of it, and may be anywhere in a word.
    words: Vec<Word>,
}

impl Spelling {
    fn literal(text: &str) -> Self {
        Self {
            start: Finder::new(text).into_owned(),
            words: Vec::new(),
        }
    }

    fn of(words: &[String]) -> Option<Self> {
        let words: Vec<Word> = words.iter().map(|word| Word::new(word)).collect();
        let root = words.first()?.root();
        if root.is_empty() {
            return None;
        }
        let start = Finder::new(root).into_owned();
        Some(Self { start, words })
    }
}

pub struct Locator {
    spellings: Vec<Spelling>,
    term: Option<Term>,
}

impl Locator {
    /// For a query that has no words.
    pub fn literal(text: &str) -> Self {
        Self {
            spellings: vec![Spelling::literal(text)],
            term: None,
        }
    }

    pub fn of(term: &Term) -> Self {
        let is_symbolic = SYMBOLIC_NAMES.iter().any(|(name, _)| *name == term.text);
        if is_symbolic || term.text.starts_with(is_cjk) {
            return Self::literal(&term.text);
        }
        let spellings = term.spellings();
        Self {
            spellings: spellings.filter_map(|words| Spelling::of(&words)).collect(),
            term: Some(term.clone()),
        }
    }

    /// As [`Self::find`], for a text that the index says has the term, if only in another form.
    pub fn find_known(&self, haystack: &Haystack) -> Vec<usize> {
        let found = self.find(haystack);
        match &self.term {
            Some(term) if found.is_empty() => {
                let languages = Languages::of_text(haystack.text);
                let ranges = forms::find(term, haystack.text, languages);
                ranges.into_iter().map(|range| range.start).collect()
            }
            _ => found,
        }
    }

    /// Where each occurrence starts, in order.
    pub fn find(&self, haystack: &Haystack) -> Vec<usize> {
        let mut found = Vec::new();
        for Spelling { start, words } in &self.spellings {
            found.extend(start.find_iter(haystack.lower.as_bytes()).filter(|at| {
                words.is_empty() || haystack.starts_word(*at) && haystack.has_phrase(words, *at)
            }));
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recall::query::Query;

    #[test]
    fn finds_inflections_and_compounds_and_no_other_word() {
        for (typed, text, expected) in [
            ("retries", "Retry, retrieve, maxRetries", &[0, 20][..]),
            ("log", "catalog login logs", &[14]),
            ("rate-limit", "rate of rateLimits, rate  limit", &[8, 20]),
            ("getUser", "getuser get_user get a user", &[0, 8]),
            ("C++", "in C++", &[3]),
            ("连接", "库连接池", &[3]),
            ("größe", "die Größe", &[4]),
        ] {
            let locator = Locator::of(&Query::parse(typed).terms[0]);
            assert_eq!(locator.find(&Haystack::new(text)), expected, "{typed}");
        }
    }
}
