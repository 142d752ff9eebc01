//! A text as the terms that tell what it is about: stems, without the words that any request to a
//! coding agent has. Stored indexes hold these terms' ids, so changing them needs a migration.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use super::words::{self, is_unspaced};
use super::{hash, languages};

const MAX_WORD_CHARS: usize = 40;
/// A commit's hash is known by this many digits, however many were written.
const HASH_DIGITS: usize = 7;
const MAX_SHORT_WORD: usize = 3;
const MIN_NAME_BYTES: usize = 8;
const MAX_REMEMBERED_WORDS: usize = 50_000;

/// Chores and filler. Git's verbs are the same in most languages.
#[rustfmt::skip]
const IDLE_WORDS: &[&str] = &[
    "yes", "yeah", "yep", "ok", "okay", "sure", "thanks", "pls", "lets", "ll", "ve", "re", "don",
    "doesn", "didn", "isn", "go", "ahead", "continue", "proceed", "approved", "done", "good",
    "great", "nice", "now", "next", "first", "last", "new", "one", "two", "up", "out", "off",
    "over", "only", "still", "well", "like", "want", "need", "think", "know", "see", "look", "make",
    "made", "take", "get", "got", "give", "use", "try", "keep", "put", "say", "tell", "show",
    "help", "start", "work", "run", "add", "create", "update", "change", "fix", "check", "review",
    "commit", "push", "pull", "merge", "rebase", "branch", "main", "master", "pr", "git", "code",
    "file", "test", "issue", "thing", "way", "time", "everything", "something", "sounds", "right",
    "current", "same", "back",
];

/// Assent, courtesy and the commonest function words of other languages. A large store would
/// learn that they are common, but a small one cannot.
const FOREIGN_STOP_WORDS: &str = "\
    ja bitte danke mach mache machen weiter jetzt genau gut gerne das der den dem ein eine und \
    ist sind nicht mit für auf ich du wir es zu von wie auch noch dann passt klingt \
    sí si vale gracias favor por hazlo sigue continúa adelante perfecto bien el la los las un una \
    que de en con para eso esto lo del al se como está ahora \
    oui merci vas fais continuer parfait accord ça le les des du et est pas pour avec dans ce il \
    plaît te vous très \
    sim obrigado pode faça isso não um uma os em sì grazie vai procedi pure va bene che di per \
    да спасибо пожалуйста давай продолжай хорошо отлично сделай это не на что как дальше \
    好的 继续 续吧 谢谢 可以 没问 问题 开始 始吧 一下 这个 就这 这样 请继 \
    はい お願 願い いし しま ます 続け けて てく くだ ださ さい あり りが がと とう です \
    계속 진행 주세 세요 감사 합니 니다";

static IDLE_STEMS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    IDLE_WORDS
        .iter()
        .map(|word| words::stem(word).into())
        .collect()
});
static FOREIGN: LazyLock<HashSet<&str>> =
    LazyLock::new(|| FOREIGN_STOP_WORDS.split_whitespace().collect());

thread_local! {
    /// What became of each word. Most come again, and stemming is the dearest part of indexing.
    static REMEMBERED: RefCell<HashMap<String, Option<Term>>> = RefCell::default();
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TermId(pub u32);

impl TermId {
    pub fn of(text: &str) -> Self {
        Self(hash::short(&[text.as_bytes()]) as u32)
    }
}

#[derive(Clone, Debug)]
pub struct Term {
    pub id: TermId,
    pub stem: Arc<str>,
    pub count: usize,
    /// It is evidence on its own: a commit's hash, or a long identifier.
    pub is_name: bool,
}

impl Term {
    fn new(stem: &str) -> Self {
        Self {
            id: TermId::of(stem),
            stem: stem.into(),
            count: 1,
            is_name: false,
        }
    }

    /// `None` for a word that tells nothing.
    fn of_word(word: &str) -> Option<Self> {
        if !(2..=MAX_WORD_CHARS).contains(&word.chars().count()) {
            return None;
        }
        let folded = languages::fold(word);
        if words::is_stop_word(&folded) || FOREIGN.contains(folded.as_str()) {
            return None;
        }
        let stem = languages::stem_by_script(&folded);
        (!IDLE_STEMS.contains(&stem)).then(|| Self::new(&stem))
    }

    /// How many words' worth of evidence it is.
    pub fn mass(&self) -> f64 {
        let is_short =
            self.stem.len() <= MAX_SHORT_WORD && self.stem.chars().all(char::is_alphabetic);
        if is_short || self.stem.starts_with(is_unspaced) {
            0.5
        } else {
            1.0
        }
    }
}

/// A text's distinct terms, in the order in which they first come.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    list: Vec<Term>,
    positions: HashMap<TermId, usize>,
}

impl Terms {
    pub fn of(text: &str) -> Self {
        let mut terms = Self::default();
        terms.add(text);
        terms
    }

    pub fn add(&mut self, text: &str) {
        for mut token in text.split_whitespace() {
            let mut is_reference = false;
            if token.contains(['/', '#']) {
                token = without_home_folders(token);
                is_reference = ["#", "/pull/", "/issues/"]
                    .iter()
                    .any(|sign| token.contains(sign));
            }
            for word in words::words(token) {
                if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
                    self.add_word(word, false);
                    continue;
                }
                let plain = words::normalise(word);
                for run in words::words(&plain).flat_map(words::script_runs) {
                    self.add_run(run, is_reference);
                }
            }
        }
    }

    /// `is_reference` says that a number here stands for an issue or a pull request.
    fn add_run(&mut self, run: &str, is_reference: bool) {
        if run.starts_with(words::is_southeast_asian) {
            for letters in words::trigrams(run) {
                self.push(Term::new(letters), false);
            }
        } else if run.starts_with(is_unspaced) {
            for pair in words::bigrams(run).filter(|pair| !FOREIGN.contains(pair)) {
                self.push(Term::new(pair), false);
            }
        } else if is_hash(run) {
            self.push(Term::new(&run[..HASH_DIGITS]), true);
        } else {
            let parts = words::humps(run);
            let is_number = is_reference && run.bytes().all(|byte| byte.is_ascii_digit());
            let is_identifier = parts.len() > 1 && run.len() >= MIN_NAME_BYTES;
            self.add_word(run, is_number || is_identifier);
            if parts.len() > 1 {
                for part in parts {
                    self.add_word(part, false);
                }
            }
        }
    }

    fn add_word(&mut self, word: &str, is_name: bool) {
        let term = REMEMBERED.with_borrow_mut(|remembered| {
            if let Some(known) = remembered.get(word) {
                return known.clone();
            }
            if remembered.len() == MAX_REMEMBERED_WORDS {
                remembered.clear();
            }
            let term = Term::of_word(word);
            if word.len() <= words::MAX_STEMMED_BYTES {
                remembered.insert(word.into(), term.clone());
            }
            term
        });
        if let Some(term) = term {
            self.push(term, is_name);
        }
    }

    fn push(&mut self, term: Term, is_name: bool) {
        let position = *self.positions.entry(term.id).or_insert(self.list.len());
        match self.list.get_mut(position) {
            Some(known) => {
                known.count += 1;
                known.is_name |= is_name;
            }
            None => self.list.push(Term { is_name, ..term }),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Term> + Clone {
        self.list.iter()
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }

    pub fn has(&self, term: &Term) -> bool {
        self.positions.contains_key(&term.id)
    }

    /// The terms that `other` has too.
    pub fn shared<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Term> + Clone {
        self.iter().filter(|term| other.has(term))
    }

    /// The share of both texts' terms that each of them has.
    pub fn overlap(&self, other: &Self) -> f64 {
        jaccard(self.shared(other).count(), self.count(), other.count())
    }

    /// The `count` terms that promise most, by repeats and length. It needs no look at a store.
    pub fn most_telling(&self, count: usize) -> Vec<Term> {
        const LONG_ENOUGH: usize = 8;
        let mut terms = self.list.clone();
        terms.sort_by_key(|term| {
            std::cmp::Reverse(term.count * term.stem.chars().count().min(LONG_ENOUGH))
        });
        terms.truncate(count);
        terms
    }
}

pub fn mass<'a>(terms: impl IntoIterator<Item = &'a Term>) -> f64 {
    terms.into_iter().map(Term::mass).sum()
}

fn jaccard(shared: usize, one: usize, other: usize) -> f64 {
    shared as f64 / (one + other - shared).max(1) as f64
}

/// The folders above a file in someone's home say nothing of the file.
fn without_home_folders(token: &str) -> &str {
    if token.contains("/Users/") || token.contains("/home/") {
        return token.rsplit('/').next().unwrap_or(token);
    }
    token
}

fn is_hash(word: &str) -> bool {
    (HASH_DIGITS..=MAX_WORD_CHARS).contains(&word.len())
        && word
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        && word.contains(|c: char| c.is_ascii_digit())
        && word.contains(|c: char| c.is_ascii_lowercase())
}

/// How often a text has each term, without the words: what an index keeps of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counts(Vec<(TermId, u8)>);

impl Counts {
    const BYTES_PER_TERM: usize = 5;

    pub fn of(terms: &Terms) -> Self {
        let count_of = |term: &Term| (term.id, u8::try_from(term.count).unwrap_or(u8::MAX));
        let mut counts: Vec<_> = terms.iter().map(count_of).collect();
        counts.sort_unstable();
        Self(counts)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.0.len() * Self::BYTES_PER_TERM);
        for (TermId(id), count) in &self.0 {
            bytes.extend(id.to_le_bytes());
            bytes.push(*count);
        }
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let (terms, _) = bytes.as_chunks::<{ Self::BYTES_PER_TERM }>();
        let read =
            |&[a, b, c, d, count]: &[u8; 5]| (TermId(u32::from_le_bytes([a, b, c, d])), count);
        Self(terms.iter().map(read).collect())
    }

    pub fn get(&self, id: TermId) -> u8 {
        let found = self.0.binary_search_by_key(&id, |(own, _)| *own);
        found.map_or(0, |index| self.0[index].1)
    }

    pub fn ids(&self) -> impl Iterator<Item = TermId> {
        self.0.iter().map(|(id, _)| *id)
    }

    /// The text's length in terms.
    pub fn total(&self) -> usize {
        self.0.iter().map(|(_, count)| usize::from(*count)).sum()
    }

    /// The share of both texts' terms that each of them has.
    pub fn overlap(&self, other: &Self) -> f64 {
        let shared = self.ids().filter(|id| other.get(*id) > 0).count();
        jaccard(shared, self.0.len(), other.0.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stems(text: &str) -> Vec<String> {
        Terms::of(text)
            .iter()
            .map(|term| term.stem.to_string())
            .collect()
    }

    #[test]
    fn keeps_what_tells_and_drops_the_rest() {
        assert_eq!(
            stems("Please fix retryUploads in /home/ada/shop/queue.rs, see 1a2b3c4d5e 连接池"),
            [
                "retryupload",
                "retri",
                "upload",
                "queue",
                "rs",
                "1a2b3c4",
                "连接",
                "接池"
            ]
        );
        for filler in [
            "ok, commit and push",
            "ja bitte mach das jetzt",
            "好的，继续吧",
            "sí, hazlo",
        ] {
            assert_eq!(stems(filler), [""; 0], "{filler}");
        }
    }

    #[test]
    fn counts_survive_being_stored() {
        let counts = Counts::of(&Terms::of("ledger locks, ledger rows"));
        assert_eq!(Counts::from_bytes(&counts.to_bytes()), counts);
        assert_eq!((counts.get(TermId::of("ledger")), counts.total()), (2, 4));
    }
}
