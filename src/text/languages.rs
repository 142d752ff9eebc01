//! The spellings and inflections of words in other languages than English, which the index's
//! tokenizer does not know.

use std::collections::HashMap;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

use super::words::{self, MAX_STEMMED_BYTES};

/// Starts a stem in the index, so that no English word can be taken for one. No query can hold a
/// private-use character.
const STEM_MARK: char = '\u{E002}';
/// A shorter word has no ending worth removing.
const MIN_STEMMED_CHARS: usize = 4;
/// A text's language is told from this many of its words.
const SAMPLED_WORDS: usize = 400;
/// A text may have this many English function words for each of another language's.
const ENGLISH_PER_SIGN: usize = 3;

/// A language in Latin letters, and the signs that a text is in it.
struct Language {
    stemmer: Algorithm,
    /// None of them is common in English or in a shell.
    function_words: &'static str,
    letters: &'static str,
}

const LANGUAGES: [Language; 6] = [
    Language {
        stemmer: Algorithm::German,
        function_words: "der die das den dem des ein eine einen einem einer und ist sind nicht \
            kein keine auf ich wir sie zu zum zur von vom wie auch noch dann wird werden wurde \
            wurden bei beim nach oder aber wenn weil dass sich im aus bitte alle habe haben",
        letters: "äöüß",
    },
    Language {
        stemmer: Algorithm::French,
        function_words: "le les des une est sont pas pour avec dans sur qui que nous vous je ce \
            cette ces au aux mais sans ont ai elle ils tous tout avons fait puis chaque leur",
        letters: "àâçéèêëîïôùûœ",
    },
    Language {
        stemmer: Algorithm::Spanish,
        function_words: "el los las una que con para por pero como esto esta este hay sin cuando \
            porque todos cada fue han",
        letters: "áéíóúñ",
    },
    Language {
        stemmer: Algorithm::Portuguese,
        function_words: "uma que para por mas como isso esta este foi das quando porque todos \
            cada pelo pela sem",
        letters: "ãõáàâçéêíóôú",
    },
    Language {
        stemmer: Algorithm::Italian,
        function_words: "il gli una che di della delle dei nel nella sono questo questa quando \
            anche tutti ogni alla",
        letters: "àèéìòù",
    },
    Language {
        stemmer: Algorithm::Dutch,
        function_words: "het een niet zijn voor wordt worden ook maar naar deze dit dat wij bij \
            als geen heeft",
        letters: "",
    },
];

/// Some of [`LANGUAGES`], a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Languages(u8);

static FUNCTION_WORDS: LazyLock<HashMap<&str, Languages>> = LazyLock::new(|| {
    let mut table: HashMap<_, Languages> = HashMap::new();
    for (index, language) in LANGUAGES.iter().enumerate() {
        for word in language.function_words.split_whitespace() {
            table.entry(word).or_default().0 |= 1 << index;
        }
    }
    table
});

/// How many of a text's words are signs of English, and of each of [`LANGUAGES`].
#[derive(Default)]
struct Signs {
    english: usize,
    others: [usize; LANGUAGES.len()],
}

impl Signs {
    fn in_text(text: &str) -> Self {
        let mut signs = Self::default();
        let mut lower = String::new();
        for word in words::words(text).take(SAMPLED_WORDS) {
            words::write_lower_case(word, &mut lower);
            if words::is_stop_word(&lower) {
                signs.english += 1;
                continue;
            }
            let listed = FUNCTION_WORDS.get(lower.as_str()).copied();
            if listed.is_none() && word.is_ascii() {
                continue;
            }
            for (index, language) in LANGUAGES.iter().enumerate() {
                if listed.is_some_and(|listed| listed.has(index))
                    || lower.contains(|c| language.letters.contains(c))
                {
                    signs.others[index] += 1;
                }
            }
        }
        signs
    }

    /// Neighbouring languages share signs, so all that come near the likeliest are taken.
    fn likely(&self) -> Languages {
        let most = self.others.into_iter().max().unwrap_or(0);
        let mut likely = Languages::default();
        if most > 0 && most * ENGLISH_PER_SIGN >= self.english {
            for (index, count) in self.others.into_iter().enumerate() {
                likely.0 |= u8::from(count * 2 > most) << index;
            }
        }
        likely
    }
}

impl Languages {
    const ALL: Self = Self((1 << LANGUAGES.len()) - 1);

    /// Those that a text may be written in. An English one has none.
    pub fn of_text(text: &str) -> Self {
        Signs::in_text(text).likely()
    }

    /// A few words may be of any language, so only an English sentence has none.
    pub fn of_query(query: &str) -> Self {
        let signs = Signs::in_text(query);
        if signs.english > 1 && signs.likely().is_empty() {
            Self::default()
        } else {
            Self::ALL
        }
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    fn has(self, index: usize) -> bool {
        self.0 & (1 << index) != 0
    }

    /// The index's tokens for a word's inflections in these languages, or in that of its script.
    pub fn stems(self, folded: &str) -> Vec<String> {
        let is_word = folded.chars().all(char::is_alphabetic);
        if !is_word || folded.chars().count() < MIN_STEMMED_CHARS {
            return Vec::new();
        }
        let stemmers: Vec<Algorithm> = match stemmer_of_script(folded) {
            Some(stemmer) => vec![stemmer],
            None => (0..LANGUAGES.len())
                .filter(|index| self.has(*index))
                .map(|index| LANGUAGES[index].stemmer)
                .collect(),
        };
        let marked = |stemmer| format!("{STEM_MARK}{}", stem_with(stemmer, folded));
        let mut stems: Vec<String> = stemmers.into_iter().map(marked).collect();
        stems.sort();
        stems.dedup();
        stems
    }
}

fn stemmer_of_script(word: &str) -> Option<Algorithm> {
    match word.chars().next()? {
        '\u{400}'..='\u{4FF}' => Some(Algorithm::Russian),
        '\u{370}'..='\u{3FF}' => Some(Algorithm::Greek),
        _ => None,
    }
}

/// The stem of a folded word, in English unless its script tells the language.
pub fn stem_by_script(folded: &str) -> String {
    stem_with(
        stemmer_of_script(folded).unwrap_or(Algorithm::English),
        folded,
    )
}

/// What the index has for a stem that [`stem_by_script`] gave.
pub fn token_of(stem: &str) -> String {
    match stemmer_of_script(stem) {
        Some(_) => format!("{STEM_MARK}{stem}"),
        None => stem.into(),
    }
}

fn stem_with(stemmer: Algorithm, folded: &str) -> String {
    if folded.len() > MAX_STEMMED_BYTES {
        return folded.into();
    }
    Stemmer::create(stemmer).stem(folded).into()
}

/// What a word's spellings in any case have in common. By way of capitals, `ß` becomes `ss` and
/// `ı` becomes `i`.
pub fn fold(word: &str) -> String {
    const DOT_ABOVE: char = '\u{307}';
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let lower = word.to_lowercase().to_uppercase().to_lowercase();
    lower.replace('ё', "е").replace(DOT_ABOVE, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn english_and_shell_are_no_other_language() {
        for text in [
            "Let the worker die when the queue is empty, and then restart it.",
            "ls -la && du -sh && python -c 'import os'",
            "The café is closed, so we moved to the one that is open.",
        ] {
            assert!(Languages::of_text(text).is_empty(), "{text}");
        }
    }
}
