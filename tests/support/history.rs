//! Seeded sessions of real-looking work. A few words are everywhere and most are rare, as in real prose.

use fastrand::Rng;

use super::{Transcript, insight};

#[rustfmt::skip]
const NOUNS: [&str; 60] = [
    "test", "file", "function", "error", "request", "database", "cache", "query", "handler", "config", "build", "user",
    "session", "server", "client", "worker", "queue", "index", "schema", "migration", "token", "route", "parser",
    "logger", "pool", "socket", "timeout", "lock", "transaction", "cursor", "buffer", "thread", "template", "invoice",
    "order", "cart", "payment", "webhook", "upload", "report", "scheduler", "snapshot", "fixture", "container",
    "certificate", "proxy", "locale", "currency", "ledger", "refund", "thumbnail", "checksum", "manifest", "shard",
    "replica", "quota", "cookie", "redirect", "sitemap", "tenant",
];
#[rustfmt::skip]
const VERBS: [&str; 16] = [
    "reads", "calls", "returns", "updates", "checks", "creates", "skips", "retries", "closes", "validates", "loads",
    "drops", "blocks", "wraps", "flushes", "invalidates",
];
const LINKS: [&str; 6] = ["before", "after", "when", "while", "and then", "so"];
const SYLLABLES: [&str; 16] = [
    "ka", "lor", "min", "tes", "ur", "van", "po", "dex", "ri", "sol", "na", "bel", "zu", "fen",
    "gi", "tor",
];

pub struct History(pub Rng);

impl History {
    pub fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    /// An index below `count`, by Zipf's law.
    fn rank(&mut self, count: usize) -> usize {
        (count as f64 + 1.0).powf(self.0.f64()) as usize - 1
    }

    fn noun(&mut self) -> String {
        match self.rank(30_000) {
            rank if rank < NOUNS.len() => NOUNS[rank].into(),
            rank => [rank, rank >> 4, rank >> 8, rank >> 12]
                .iter()
                .filter(|part| **part > 0)
                .map(|part| SYLLABLES[part % 16])
                .collect(),
        }
    }

    pub fn file(&mut self) -> String {
        format!("src/{}/{}.rs", NOUNS[self.rank(20)], NOUNS[self.rank(60)])
    }

    fn clause(&mut self) -> String {
        let subject = match self.0.u8(..5) {
            0 => format!("`{}_{}()`", self.noun(), self.noun()),
            _ => format!("the {} {}", self.noun(), self.noun()),
        };
        format!("{subject} {} the {}", VERBS[self.rank(16)], self.noun())
    }

    pub fn prose(&mut self, sentences: usize) -> String {
        let sentence = |_| {
            let text = format!(
                "{} {} {}.",
                self.clause(),
                LINKS[self.rank(6)],
                self.clause()
            );
            text.strip_prefix("the")
                .map_or_else(|| text.clone(), |rest| format!("The{rest}"))
        };
        (0..sentences).map(sentence).collect::<Vec<_>>().join(" ")
    }

    pub fn prompt(&mut self) -> String {
        format!(
            "Can you look at why {} {} {}?",
            self.clause(),
            LINKS[self.rank(6)],
            self.clause()
        )
    }

    /// Four messages with tool calls between them. Returns the last message, which is not added yet.
    pub fn unfinished_turn(&mut self, transcript: &mut Transcript) -> String {
        let file = self.file();
        transcript
            .user(&self.prompt())
            .assistant(&format!("Let me look at {file}."))
            .read(&file, &self.prose(8));
        if self.0.u8(..10) == 0 {
            let error = format!(
                "error[E0425]: cannot find value `{}` in this scope",
                self.noun()
            );
            transcript.fix(&error, &self.prose(2), &file);
        } else {
            transcript
                .assistant(&self.prose(2))
                .edit(&file)
                .passes("cargo test", "test result: ok");
        }
        let remark = match self.0.u8(..12) {
            0 => insight(&self.prose(3)),
            1 => format!(
                "We decided to keep the {} in {file} because {}.",
                self.noun(),
                self.clause()
            ),
            2 => format!(
                "The root cause is that {} when {}.",
                self.clause(),
                self.clause()
            ),
            _ => self.prose(1),
        };
        let length = 1 + self.rank(12);
        format!("{}\n\n{remark}", self.prose(length))
    }

    pub fn turns(&mut self, transcript: &mut Transcript, count: usize) {
        for _ in 0..count {
            let last = self.unfinished_turn(transcript);
            transcript.assistant(&last);
        }
    }
}
