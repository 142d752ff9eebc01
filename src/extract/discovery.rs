//! Root causes and findings that the assistant states as fact.

use super::statement::{self, FILLERS, Statement};
use super::{Finding, Turn, mentions, quoting};
use crate::domain::MemoryType;
use crate::text::prose::{Phrases, Shape};

/// A sentence that only announces the finding in the next one.
#[rustfmt::skip]
const ANNOUNCEMENTS: [&str; 17] = [
    "found it", "found the bug", "found the issue", "found the problem", "found the root cause",
    "found the cause", "found the culprit", "i see the issue", "i see the problem", "i see the bug",
    "that's the bug", "there's the bug", "here's the root cause", "here's the root cause chain",
    "root cause found", "root cause identified", "root cause confirmed",
];

#[rustfmt::skip]
const CAUSES: [&str; 12] = [
    "root cause is", "root cause was", "is caused by", "was caused by", "are caused by",
    "were caused by", "turns out", "turned out", "the culprit is", "the culprit was",
    "i discovered that", "i found that",
];

const DIAGNOSES: [&str; 8] = [
    "issue is",
    "issue was",
    "problem is",
    "problem was",
    "bug is",
    "bug was",
    "cause is",
    "cause was",
];

#[rustfmt::skip]
const FAULTS: [&str; 24] = [
    "fails", "failed", "failing", "fail", "failure", "failures", "crashes", "crashed", "breaks",
    "broke", "broken", "hangs", "hung", "deadlocks", "panics", "throws", "leaks", "times out",
    "timed out", "happens", "happened", "occurs", "occurred", "flaky",
];

const SYMPTOMS: [&str; 7] = [
    "timeout", "leak", "crash", "error", "bug", "slowdown", "deadlock",
];
/// If the message goes on like this, its diagnosis was a guess.
#[rustfmt::skip]
const STILL_LOOKING: [&str; 19] = [
    "let me check", "let me debug", "let me look", "let me investigate", "let me verify",
    "let me test", "let me see", "let me try", "let me examine", "let me search", "let me confirm",
    "let me trace", "let me add some debug", "i need to look", "i need to investigate",
    "i need to understand", "i need to debug", "i'll investigate", "i'll debug",
];
/// Second thoughts that come later than this many messages are mostly about another fault.
const RETRACTION_REACH: usize = 3;
const MIN_CAUSE_WORDS: usize = 4;
const MAX_FINDING_BYTES: usize = 900;
const MAX_CONTINUATION_BYTES: usize = 350;

pub fn find(turn: &Turn) -> Vec<Finding> {
    let mut found = Vec::new();
    let said: Vec<_> = turn
        .spoken()
        .filter(|(message, _)| message.is_assistant())
        .collect();
    for (number, &(message, all)) in said.iter().enumerate() {
        if said[number + 1..]
            .iter()
            .take(RETRACTION_REACH)
            .any(|(_, later)| retracts(later))
        {
            continue;
        }
        let looks_until = all
            .iter()
            .rposition(|statement| statement.words.has(&STILL_LOOKING));
        let mut taken = None;
        for (index, statement) in all.iter().enumerate() {
            if statement.shape == Shape::Other || taken >= Some(statement.line_number) {
                continue;
            }
            let is_settled = looks_until < Some(index);
            let with_list = |quote| {
                let says_what = !statement.words.starts(&["here's", "here is"]);
                let below = if statement.leads_on() && says_what {
                    statement::lines_below(all, index, 700)
                } else {
                    Vec::new()
                };
                [vec![quote], below, details(all, index)].concat()
            };
            let quoted =
                labelled(all, index).or_else(|| stated(all, index, is_settled).map(with_list));
            if let Some(passages) = quoted.filter(|passages| is_self_contained(passages)) {
                taken = Some(statement.line_number + passages.len() - 1);
                let mut finding = quoting(MemoryType::Discovery, &passages, "\n", 0.75, message);
                finding
                    .content
                    .detail
                    .quotes
                    .retain(|quote| quote.len() > 25);
                found.push(finding);
            }
        }
    }
    found
}

const SECOND_THOUGHTS: [&str; 5] = ["actually", "wait", "hmm", "i was wrong", "correction"];

/// Whether the message opens with second thoughts, and diagnoses the fault anew.
fn retracts(all: &[Statement]) -> bool {
    let opening = &all[..all.len().min(3)];
    opening
        .first()
        .is_some_and(|first| first.words.starts(&SECOND_THOUGHTS))
        && opening.iter().any(|said| {
            said.words.has(&DIAGNOSES) || said.words.has(&["problem must", "issue must"])
        })
}

const INTRODUCTIONS: [&str; 3] = ["here's what", "here's what's", "here's why"];

const REPAIR_WORDS: [&str; 8] = ["i", "i'll", "i'd", "we", "we'll", "you", "changed", "fix"];

/// The list under "The problem is X. Here's what's going on:".
fn details<'a>(all: &[Statement<'a>], index: usize) -> Vec<&'a str> {
    let introduces = |next: &Statement| next.leads_on() && next.words.starts(&INTRODUCTIONS);
    let is_the_repair = |next: &Statement| next.words.has(&REPAIR_WORDS);
    match statement::neighbour(all, index, 1) {
        Some(next) if introduces(next) && !is_the_repair(next) => {
            statement::lines_below(all, index + 1, 500)
        }
        _ => Vec::new(),
    }
}

const OWN_SUBJECTS: [&str; 5] = ["i", "i've", "we're", "we are", "my"];

const FINDING_VERBS: [&str; 4] = ["found", "discovered", "see", "traced"];

#[rustfmt::skip]
const OWN_SLIPS: [&str; 10] = [
    "i'm", "i was", "i forgot", "i used", "my test", "my script", "my change", "my edit",
    "my mistake", "i accidentally",
];

fn is_self_contained(passages: &[&str]) -> bool {
    let text = passages.join(" ");
    let words = Phrases::of(&text);
    // A slip of the assistant's own, a moment ago, teaches nothing about the project.
    let is_own_deed = passages
        .iter()
        .any(|span| Phrases::of(span).starts(&OWN_SUBJECTS))
        && !words.has(&FINDING_VERBS);
    let is_own_slip = is_own_deed || words.has(&OWN_SLIPS);
    let is_concrete = mentions::names_code(&text) || words.has(&["root cause"]);
    let min_words = if is_concrete { 8 } else { 9 };
    let enough = words.word_count() >= min_words;
    enough
        && text.len() <= MAX_FINDING_BYTES
        && !is_own_slip
        && !text.trim_end_matches('*').ends_with(':')
}

/// Every label has one of these, so most sentences need no closer look.
const LABEL_WORDS: [&str; 6] = ["cause", "finding", "findings", "gotcha", "根本原因", "原因"];

#[rustfmt::skip]
const LABEL_QUALIFIERS: [&str; 8] = [
    "here's", "the", "actual", "real", "key", "main", "critical", "important",
];

#[rustfmt::skip]
const LABELS: [&str; 8] = [
    "root cause analysis", "root cause chain", "root cause", "cause", "finding", "gotcha",
    "根本原因", "原因",
];

/// `Root cause: …`, on its line or in the lines under it.
fn labelled<'a>(all: &[Statement<'a>], index: usize) -> Option<Vec<&'a str>> {
    let statement = &all[index];
    if !statement.words.has(&LABEL_WORDS) || statement.is_hedged() {
        return None;
    }
    let (label, rest) = statement
        .text
        .split_once([':', '：', '—'])
        .unwrap_or((statement.text, ""));
    let label = Phrases::of(label).skipping(&LABEL_QUALIFIERS);
    let named = label.following(&LABELS)?;
    if named.word_count() > 0 {
        return None;
    }
    if Phrases::of(rest).word_count() > 0 && statement.shape != Shape::Heading {
        return Some(vec![statement::span(statement, continuation(all, index))]);
    }
    let below = statement::lines_below(all, index, 800);
    let is_open = all[index + 1..]
        .iter()
        .take_while(|next| next.line_number <= statement.line_number + 1)
        .any(Statement::is_hedged);
    (!below.is_empty() && !is_open && (statement.shape == Shape::Heading || statement.leads_on()))
        .then(|| [&[statement.text], below.as_slice()].concat())
}

const INTENSIFIERS: [&str; 6] = ["immediately", "precisely", "now", "very", "quite", "fully"];

/// After "the cause is", these tell how the search stands.
#[rustfmt::skip]
const NOT_A_CAUSE: [&str; 13] = [
    "identified", "obvious", "confirmed", "understood", "real", "not", "the same", "elsewhere",
    "clear", "fixed", "still", "gone", "resolved",
];

const CLAUSE_JOINTS: [&str; 5] = [": ", ":** ", "—", " - ", " – "];

#[rustfmt::skip]
const CAUSAL_LINKS: [&str; 6] = [
    "because", "is due to", "was due to", "comes from", "came from", "stems from",
];

const PREDICTIONS: [&str; 5] = ["would", "will", "can", "should", "expected"];

const VERDICTS: [&str; 3] = ["turned out to be", "turns out to be", "turned out well"];

const FAULT_NOUNS: [&str; 5] = ["cause", "a bug", "culprit", "problem", "issue"];

fn stated<'a>(all: &[Statement<'a>], index: usize, is_settled: bool) -> Option<&'a str> {
    let statement = &all[index];
    let words = &statement.words;
    let before = statement::neighbour(all, index, -1);
    let is_announced = before
        .and_then(after_announcement)
        .is_some_and(|rest| rest.word_count() == 0);
    let announces = announces_and_tells(statement);
    let explains = explains_a_fault(statement, before);
    let is_named_cause = names_a_cause(statement) || (announces && words.has(&["root cause"]));
    let is_over = is_settled && !words.has(&["still"]);
    // One sign is enough once the search is over. Before that it takes two.
    let is_finding = is_named_cause
        || ((is_announced || announces) && explains)
        || (is_over && (is_announced || announces || explains || diagnoses(statement)));
    if !is_finding
        || statement.is_hedged()
        || statement.is_narration()
        || statement.shape == Shape::Heading
    {
        return None;
    }
    let first = match before {
        _ if !statement.points_back() || words.has(&["it turns out", "it turned out"]) => statement,
        Some(before)
            if before.has_substance() && !before.points_back() && !before.is_narration() =>
        {
            before
        }
        _ => return None,
    };
    Some(statement::span(first, continuation(all, index)))
}

/// "I see the bug - `retry` reads the global config"
fn announces_and_tells(statement: &Statement) -> bool {
    const MIN_TOLD_WORDS: usize = 6;
    let Some(rest) = after_announcement(statement) else {
        return false;
    };
    // "Line 12 has a typo" means nothing once the file is edited.
    rest.word_count() >= MIN_TOLD_WORDS
        && !rest.starts(&["line"])
        && CLAUSE_JOINTS
            .iter()
            .any(|joint| statement.text.contains(joint))
}

/// "The upload fails because nginx limits request bodies"
fn explains_a_fault(statement: &Statement, before: Option<&Statement>) -> bool {
    let Some(link) = causal_link(&statement.words) else {
        return false;
    };
    let Some(reason) = statement.words.after(&[link]) else {
        return false;
    };
    let effect = Phrases::of(statement.text.split(link).next().unwrap_or_default());
    if reason.word_count() < MIN_CAUSE_WORDS || effect.has(&PREDICTIONS) {
        return false;
    }
    effect.has(&FAULTS)
        || (link != "because" && effect.has(&SYMPTOMS))
        || (statement.points_back() && before.is_some_and(|before| before.words.has(&FAULTS)))
}

/// The phrase that joins an effect to its cause.
fn causal_link(words: &Phrases) -> Option<&'static str> {
    if let Some(link) = CAUSAL_LINKS.into_iter().find(|link| words.has(&[link])) {
        return Some(link);
    }
    if words.has(&["is that"]) && words.skipping(&FILLERS).starts(&["the reason"]) {
        return Some("is that");
    }
    None
}

/// "The root cause is…"
fn names_a_cause(statement: &Statement) -> bool {
    let words = &statement.words;
    let Some(rest) = words.after(&CAUSES) else {
        return false;
    };
    // "It turned out to be easy" judges the work.
    let is_verdict =
        words.has(&VERDICTS) && !words.has(&FAULT_NOUNS) && !mentions::names_code(statement.text);
    gives_cause(statement, &rest) && !words.has(&["not caused"]) && !is_verdict
}

/// "The real problem is…"
fn diagnoses(statement: &Statement) -> bool {
    after_diagnosis(&statement.words).is_some_and(|rest| gives_cause(statement, &rest))
}

/// Whether `rest`, the words after "the cause is", says what it is or leads to a list that does.
fn gives_cause(statement: &Statement, rest: &Phrases) -> bool {
    const MIN_LEAD_WORDS: usize = 7;
    let rest = rest.skipping(&INTENSIFIERS);
    // "The bug is in retry.py" only says where, unless it goes on.
    let only_locates = rest.starts(&["in"])
        && !statement
            .text
            .trim_end_matches([':', '*'])
            .contains([':', '—']);
    let leads_to_list = rest.word_count() == 0
        && statement.leads_on()
        && statement.words.word_count() >= MIN_LEAD_WORDS;
    (rest.word_count() >= MIN_CAUSE_WORDS || leads_to_list)
        && !only_locates
        && !rest.starts(&NOT_A_CAUSE)
}

#[rustfmt::skip]
const DIAGNOSIS_QUALIFIERS: [&str; 7] = [
    "real", "actual", "underlying", "core", "main", "root", "exact",
];

/// What follows an opening such as "The real problem is".
fn after_diagnosis(words: &Phrases) -> Option<Phrases> {
    let subject = words.skipping(&FILLERS).following(&["the"])?;
    subject
        .skipping(&DIAGNOSIS_QUALIFIERS)
        .following(&DIAGNOSES)
}

const PREPOSITIONS: [&str; 5] = ["from", "in", "on", "at", "with"];

/// What follows an opening such as "I found the bug" or "The cause is clear now".
fn after_announcement(statement: &Statement) -> Option<Phrases> {
    let opening = statement.words.skipping(&FILLERS);
    let rest = opening
        .following(&ANNOUNCEMENTS)
        .or_else(|| {
            opening
                .skipping(&["i've", "i have", "i"])
                .following(&ANNOUNCEMENTS)
        })
        .or_else(|| {
            after_diagnosis(&opening)?
                .skipping(&["now", "very"])
                .following(&["clear"])
        })?;
    (!rest.starts(&PREPOSITIONS)).then(|| rest.skipping(&["now"]))
}

/// The last of the sentences after `all[index]` that go on explaining it.
fn continuation<'s, 'a>(all: &'s [Statement<'a>], index: usize) -> &'s Statement<'a> {
    let explains = |next: &&Statement| {
        !next.is_narration()
            && !next.is_hedged()
            && !next.leads_on()
            && next.text.len() < MAX_CONTINUATION_BYTES
    };
    (1..=2)
        .map_while(|step| statement::neighbour(all, index, step).filter(explains))
        .last()
        .unwrap_or(&all[index])
}

#[cfg(test)]
mod tests {
    use super::super::testing::{found, message};
    use super::*;
    use crate::domain::Role;

    #[test]
    fn takes_stated_causes() {
        for text in [
            "The root cause is that the pool hands out connections that the server has already \
             closed.",
            "**Root cause:** `parse_date` assumes UTC, but the export is in local time.",
            "The upload fails because nginx limits request bodies to 1 MB by default.",
            "Root cause: nginx caps request bodies at 1 MB.",
            "It turns out the SDK retries POST requests, which created duplicate orders.",
            "The bug is in retry.py: the counter is reset inside the loop.",
            "The root cause is clear: the `export` job runs before the tables are filled.",
            "I see the bug - `retry` reads the global config instead of the one it was given.",
            "The root issue is that `stop()` returns before the child has exited.",
            "The timeout comes from a missing index on orders.customer_id.",
            "The reason the upload hangs is that the stream is never closed.",
            "The nightly `sync_users` job crashed at midnight. This happens because the token \
             expires after a day.",
        ] {
            assert_eq!(found(find, Role::Assistant, text), [text]);
        }
        let explained = "The job fails because `cron` runs it without a PATH of its own.";
        assert_eq!(
            found(
                find,
                Role::Assistant,
                &format!("Found it. {explained}\n\nLet me check the other jobs.")
            ),
            [explained]
        );
        let listed = "The root cause is two limits that disagree:\n- nginx takes 1 MB\n- the \
            form allows 5 MB";
        assert_eq!(
            found(find, Role::Assistant, listed),
            [listed.replace("- ", "")]
        );
        let cause = "`retry()` swallows the error, so the caller sees a success.";
        for lead in ["Found it.", "The problem is clear now!"] {
            assert_eq!(
                found(
                    find,
                    Role::Assistant,
                    &format!("{lead} {cause} Let me fix that.")
                ),
                [cause]
            );
        }
        assert_eq!(
            found(find, Role::Assistant, &format!("## Root cause\n\n{cause}")),
            [format!("Root cause\n{cause}")]
        );
    }

    #[test]
    fn a_short_diagnosis_brings_the_list_that_explains_it() {
        let (cause, detail) = (
            "The problem is a stale lock file in the `spool` folder.",
            "The cron job was killed",
        );
        let said = |lead| {
            found(
                find,
                Role::Assistant,
                &format!("{cause} {lead}\n\n1. {detail}"),
            )
        };
        assert_eq!(
            said("Here's what's going on:"),
            [format!("{cause}\n{detail}")]
        );
        assert_eq!(said("Here's what I changed:"), [cause]);
    }

    #[test]
    fn a_cause_is_read_past_the_end_of_its_line() {
        let wrapped = "The `Select` component expects its choices under `options`, but\nthe form \
            passes `items`.";
        assert_eq!(
            found(
                find,
                Role::Assistant,
                &format!("I see the issue! {wrapped}")
            ),
            [wrapped]
        );
        let (lead, cause) = (
            "The blank checkout page was caused by:",
            "Two copies of React in the bundle",
        );
        assert_eq!(
            found(find, Role::Assistant, &format!("{lead}\n\n1. {cause}")),
            [format!("{lead}\n{cause}")]
        );
    }

    #[test]
    fn a_diagnosis_that_is_taken_back_was_a_guess() {
        let first = "The problem is that the `proxy` strips the cookie from each request.";
        let count = |later| {
            let said = [
                message(Role::Assistant, 1, first),
                message(Role::Assistant, 2, later),
            ];
            find(&Turn::new(&said, &[], &[]))
                .iter()
                .filter(|finding| finding.content.text == first)
                .count()
        };
        assert_eq!(
            count("Wait, the real issue is that the cookie has no `Secure` flag."),
            0
        );
        assert_eq!(count("Actually, let me run the linter first."), 1);
    }

    #[test]
    fn leaves_guesses_and_fragments() {
        for text in [
            "The job fails because the `queue` mock is never filled. I need to look at the real \
             class.",
            "The root cause is probably that the pool hands out connections that are closed.",
            "The issue is that `render` returns no link for this session. Let me debug this.",
            "Let me find the root cause of the failing `sync_users` job in the logs.",
            "Found the root cause. Here's what is happening:",
            "Nobody read the error message because the `staging` server was switched off.",
            "The bug is in the second half of `retry.py`, somewhere below the loop.",
            "The root cause is clear from the `access.log` that you pasted: see the lines above.",
            "I see the issue - line 12 has `colour` where the rest of the file has `color`.",
            "The problem is now obvious from the `access.log` that you pasted above.",
            "The rewrite turned out to be much shorter than any of us had expected at first.",
            "The problem is that the links are still pointing at the old `docs` folder.",
            "## Root cause\nI've pinned down the exact place in `export.py` where this goes wrong.",
            "It fails because of that, as I said before, so there is nothing more to do.",
            "The issue is that I'm calling `load()` twice in my test of the cache.",
            "I see the issue! I removed the navigation that listed the sessions on the front page.",
        ] {
            assert_eq!(found(find, Role::Assistant, text), [""; 0], "{text}");
        }
        assert_eq!(
            found(
                find,
                Role::User,
                "The upload fails because nginx limits request bodies to 1 MB."
            ),
            [""; 0]
        );
    }
}
