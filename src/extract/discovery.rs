//! Root causes and findings that the assistant states as fact.

use super::statement::{self, FILLERS, Statement};
use super::{Finding, Turn, conclusion, mentions, quoting};
use crate::domain::{MemoryType, Message, Tool};
use crate::text::length;
use crate::text::prose::{Phrases, Shape};

#[rustfmt::skip]
const LABELS: [&str; 6] = [
    "root cause analysis", "root cause chain", "root cause", "gotcha", "根本原因", "原因",
];

/// These name a cause wherever they stand.
#[rustfmt::skip]
const CAUSES: [&str; 13] = [
    "root cause is", "root cause was", "is caused by", "was caused by", "are caused by",
    "were caused by", "turns out", "it turned out that", "the culprit is", "the culprit was",
    "i discovered that", "i found that", "cause turned out to be",
];

const QUALIFIERS: [&str; 8] = [
    "here's",
    "the",
    "real",
    "actual",
    "underlying",
    "core",
    "main",
    "root",
];
const PROBLEMS: [&str; 5] = ["issue", "problem", "bug", "cause", "culprit"];

#[rustfmt::skip]
const FAULTS: [&str; 22] = [
    "fails", "failed", "failing", "fail", "crashes", "crashed", "crash", "breaks", "broke", "hangs",
    "hung", "deadlocks", "deadlock", "panics", "throws", "leaks", "leak", "times out", "timed out",
    "timeout", "slowdown", "flaky",
];

const LINKS: [&str; 5] = ["because", "due to", "comes from", "stems from", "is that"];

/// What goes wrong while a change is made is mended within minutes, and teaches little.
#[rustfmt::skip]
const ROUTINE: [&str; 17] = [
    "test", "tests", "lint", "linter", "import", "typo", "mock", "uncommitted", "expected", "i",
    "i'm", "i've", "we", "we're", "our", "accidentally", "these",
];

/// If the message goes on like this, its diagnosis was a guess.
#[rustfmt::skip]
const SEARCHING: [&str; 13] = [
    "check", "debug", "look", "investigate", "verify", "test", "see", "try", "examine", "search",
    "confirm", "trace", "understand",
];

const SECOND_THOUGHTS: [&str; 5] = ["actually", "wait", "hmm", "i was wrong", "correction"];
const CLAUSE_JOINTS: [&str; 4] = [": ", "—", " - ", " – "];
/// Second thoughts that come later than this many messages are mostly about another fault.
const RETRACTION_REACH: usize = 3;
const MIN_CAUSE_WORDS: usize = 5;
const MIN_FINDING_WORDS: usize = 9;
const MAX_FINDING_BYTES: usize = 900;
const MAX_LIST_BYTES: usize = 700;
/// What it takes to tell both a symptom and its cause, as `text::length` counts.
const MIN_EXPLANATION: usize = 190;
/// In a longer reply, a short diagnosis leans on what stands around it.
const MAX_PLAIN_REPLY: usize = 500;
/// A fix and its check. With more work after it, a message is from the middle of the task.
const MAX_CLOSING_STEPS: usize = 2;
const CONFIDENCE: f64 = 0.75;

/// Where in the turn's work a message was said.
#[derive(Clone, Copy)]
enum Stage {
    /// Work goes on, and nothing has been edited yet.
    Investigating,
    /// Work goes on after edits, so a fault is most often in those.
    Changing,
    Reporting,
}

impl Stage {
    fn of(message: &Message, turn: &Turn) -> Self {
        let actions = turn.actions.iter();
        let later = actions
            .clone()
            .filter(|it| conclusion::follows(it, message));
        let mut earlier = actions.filter(|it| it.place.position < message.place.position);
        if later.count() <= MAX_CLOSING_STEPS {
            Self::Reporting
        } else if earlier.any(|action| action.passed(Tool::Edit)) {
            Self::Changing
        } else {
            Self::Investigating
        }
    }
}

pub fn find(turn: &Turn) -> Vec<Finding> {
    let mut found = Vec::new();
    let said: Vec<_> = turn
        .spoken()
        .filter(|(message, _)| message.is_assistant())
        .collect();
    for (number, &(message, all)) in said.iter().enumerate() {
        let mut later = said[number + 1..].iter().take(RETRACTION_REACH);
        if later.any(|(_, later)| retracts(later)) {
            continue;
        }
        let searches_until = all.iter().rposition(is_searching);
        let stage = Stage::of(message, turn);
        let mut taken = None;
        for (index, statement) in all.iter().enumerate() {
            if !statement.is_own || taken >= Some(statement.line_number) {
                continue;
            }
            let is_settled = searches_until < Some(index);
            if let Some(passages) = labelled(all, index).or_else(|| stated(all, index, is_settled))
                && is_complete(&passages)
                && stands_alone(&passages.join(" "), message, stage)
            {
                taken = Some(statement.line_number + passages.len() - 1);
                let mut finding =
                    quoting(MemoryType::Discovery, &passages, "\n", CONFIDENCE, message);
                // A bare label is no quotation by which to know the finding again.
                finding
                    .content
                    .detail
                    .quotes
                    .retain(|quote| !is_label(quote));
                found.push(finding);
            }
        }
    }
    found
}

fn is_searching(statement: &Statement) -> bool {
    let step = statement.words.after(&["let me", "i need to", "i'll"]);
    step.is_some_and(|step| step.starts(&SEARCHING))
}

/// Whether the message opens with second thoughts, and diagnoses the fault anew.
fn retracts(all: &[Statement]) -> bool {
    all.first()
        .is_some_and(|first| first.words.starts(&SECOND_THOUGHTS))
        && all.iter().take(3).any(|said| said.words.has(&PROBLEMS))
}

fn is_complete(passages: &[&str]) -> bool {
    let text = passages.join(" ");
    Phrases::of(&text).word_count() >= MIN_FINDING_WORDS
        && text.len() <= MAX_FINDING_BYTES
        && !text.trim_end_matches('*').ends_with(':')
}

/// Whether a reader who has not seen the conversation would learn something from the finding.
fn stands_alone(finding: &str, message: &Message, stage: Stage) -> bool {
    let words = Phrases::of(finding);
    let is_explained = length::of(finding) >= MIN_EXPLANATION;
    match stage {
        Stage::Investigating => is_explained,
        Stage::Changing => is_explained && (words.has(&LABELS) || words.has(&CAUSES)),
        Stage::Reporting => {
            is_explained || words.has(&FAULTS) || length::of(&message.text) <= MAX_PLAIN_REPLY
        }
    }
}

fn is_label(text: &str) -> bool {
    let label = Phrases::of(text).skipping(&["here's", "the", "actual", "real"]);
    label
        .following(&LABELS)
        .is_some_and(|rest| rest.word_count() == 0)
}

/// `Root cause: …`, on its line or in the lines under it.
fn labelled<'a>(all: &[Statement<'a>], index: usize) -> Option<Vec<&'a str>> {
    let statement = &all[index];
    let (label, rest) = statement
        .text
        .split_once([':', '：', '—'])
        .unwrap_or((statement.text, ""));
    if !statement.words.has(&LABELS) || !is_label(label) {
        return None;
    }
    if rest.contains(char::is_alphanumeric) && statement.shape != Shape::Heading {
        // Without a full stop it is a caption for what follows.
        let is_sentence = rest.trim_end_matches('*').ends_with(['.', '。']) || !rest.contains('`');
        return (is_sentence && statement.is_lasting())
            .then(|| vec![with_sequel(all, index, index)]);
    }
    let first = all.get(index + 1)?;
    let heads_it = statement.shape == Shape::Heading || statement.leads_on();
    let below = statement::lines_below(all, index, MAX_LIST_BYTES);
    (heads_it && first.is_lasting() && !first.words.starts(&["i", "i've"]))
        .then(|| [vec![statement.text], below].concat())
}

fn stated<'a>(all: &[Statement<'a>], index: usize, is_settled: bool) -> Option<Vec<&'a str>> {
    let statement = &all[index];
    if statement.shape == Shape::Heading {
        return None;
    }
    let before = statement::neighbour(all, index, -1);
    let is_announced = before
        .and_then(after_announcement)
        .is_some_and(|rest| rest.word_count() == 0);
    let cause = statement.words.after(&CAUSES);
    let is_named = cause.is_some_and(|cause| tells(statement, &cause));
    let opening = after_announcement(statement).or_else(|| after_diagnosis(&statement.words));
    let signs = [
        is_announced && opening.is_none() && mentions::names_code(statement.text),
        opening.as_ref().is_some_and(|rest| tells(statement, rest)),
        explains_a_fault(statement, before),
    ];
    // One sign is enough once the search is over. Before that it takes two.
    let needed = if is_settled { 1 } else { 2 };
    if !is_named && signs.into_iter().filter(|sign| *sign).count() < needed {
        return None;
    }
    let leans = statement.points_back() && !statement.words.has(&["it turns out", "it turned out"]);
    let first = if leans { before? } else { statement };
    let told = opening.unwrap_or_else(|| Phrases::of(statement::span(first, statement)));
    let is_routine = told.has(&ROUTINE) || statement::has_numbered_part(&told);
    let is_fact = |said: &Statement| said.is_lasting() && !said.is_narration();
    if !is_fact(first)
        || !is_fact(statement)
        || (leans && (first.points_back() || !first.has_substance()))
        || (is_routine && !is_named)
    {
        return None;
    }
    let mut passages = vec![with_sequel(all, index - usize::from(leans), index)];
    if statement.leads_on() && is_named {
        passages.extend(statement::lines_below(all, index, MAX_LIST_BYTES));
    }
    Some(passages)
}

/// Whether `rest`, the words after "the cause is", says what it is or leads to a list that does.
fn tells(statement: &Statement, rest: &Phrases) -> bool {
    if rest.starts(&["that"]) {
        return rest.word_count() >= MIN_CAUSE_WORDS;
    }
    let has_second_clause = CLAUSE_JOINTS
        .iter()
        .any(|joint| statement.text.contains(joint));
    // "The bug is in retry.py" only says where, unless it goes on.
    let only_locates = rest.starts(&["in", "at", "with", "clear"]) && !has_second_clause;
    // "The bug is isolated to…" and "the cause is confirmed" tell how the search stands.
    let first = rest.words().next().unwrap_or_default();
    let is_status = first.ends_with("ed")
        || first.ends_with("ly")
        || rest.starts(&[
            "not",
            "real",
            "obvious",
            "well",
            "to be",
            "the same",
            "elsewhere",
        ]);
    (rest.word_count() >= MIN_CAUSE_WORDS || statement.leads_on()) && !only_locates && !is_status
}

/// "The upload fails because nginx limits request bodies"
fn explains_a_fault(statement: &Statement, before: Option<&Statement>) -> bool {
    let Some(link) = LINKS.into_iter().find(|link| statement.words.has(&[link])) else {
        return false;
    };
    let (effect, cause) = statement.text.split_once(link).unwrap_or_default();
    let effect = match before {
        Some(before) if statement.points_back() => Phrases::of(before.text),
        _ => Phrases::of(effect),
    };
    // "Failed because…" does not say what did.
    effect.has(&FAULTS)
        && !effect.starts(&FAULTS)
        && !effect.has(&["would", "will", "can", "should"])
        && Phrases::of(cause).word_count() >= MIN_CAUSE_WORDS
}

/// What follows an opening such as "The real problem is".
fn after_diagnosis(words: &Phrases) -> Option<Phrases> {
    let subject = words.skipping(&FILLERS).following(&["the"])?;
    subject
        .skipping(&QUALIFIERS)
        .following(&PROBLEMS)?
        .following(&["is", "was"])
}

/// What follows an opening such as "I found the bug" or "The cause is clear now".
fn after_announcement(statement: &Statement) -> Option<Phrases> {
    let opening = statement
        .words
        .skipping(&FILLERS)
        .skipping(&["i've", "i have", "i"]);
    if let Some(object) = opening.following(&["found", "see"]) {
        let object = object.skipping(&QUALIFIERS);
        return object
            .following(&PROBLEMS)
            .or_else(|| object.following(&["it"]));
    }
    let rest = after_diagnosis(&statement.words)?.following(&["clear now", "clear"])?;
    (rest.word_count() == 0).then_some(rest)
}

/// From `all[first]` to the last of the sentences after `all[index]` that go on explaining it.
fn with_sequel<'a>(all: &[Statement<'a>], first: usize, index: usize) -> &'a str {
    let explains = |next: &&Statement| {
        next.is_lasting() && !next.is_narration() && !next.leads_on() && !next.words.starts(&["i"])
    };
    let sequel = (1..=2).map_while(|step| statement::neighbour(all, index, step).filter(explains));
    statement::span(&all[first], sequel.last().unwrap_or(&all[index]))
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
            "Found the bug in retry.py: the counter is reset inside the loop.",
            "The root cause is that [#412](https://x.dev/412) dropped the index on `orders`.",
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
    fn a_diagnosis_amid_the_work_must_explain_itself() {
        use crate::domain::{Action, Place};
        let count = |text: &str, edits: std::ops::Range<i64>| {
            let edit = |position| {
                let place = Place {
                    position,
                    ..Place::default()
                };
                Action::done(place, Tool::Edit, "cart.rs".into())
            };
            let actions: Vec<Action> = edits.map(edit).collect();
            find(&Turn::new(
                &[message(Role::Assistant, 5, text)],
                &actions,
                &[],
            ))
            .len()
        };
        let short = "The issue is that `load()` reads the prices from a second connection.";
        let full = format!(
            "{short} That connection cannot see the open transaction, so a cart that was changed \
             a moment ago is charged at its old total, and the invoice disagrees."
        );
        assert_eq!(count(short, 6..7), 1);
        assert_eq!(count(short, 6..12), 0);
        assert_eq!(count(&full, 6..12), 1);
        assert_eq!(count(&full, 1..12), 0);
        assert_eq!(count(&full.replace("issue", "root cause"), 1..12), 1);
        let report = "The cart was reviewed line by line.\n\n".repeat(20);
        assert_eq!(count(&format!("{report}{short}"), 0..0), 0);
    }

    #[test]
    fn leaves_guesses_and_fragments() {
        for text in [
            "The job fails because the `queue` mock is never filled. I need to look at the real \
             class.",
            "The root cause is probably that the pool hands out connections that are closed.",
            "The issue is that `render` returns no link for this session. Let me debug this.",
            "Let me find the root cause of the failing `sync_users` job in the logs.",
            "As [#12 discovery, 2026-01-02] says, the root cause is that the pool is too small.",
            "Two tests fail because they call `init` without setting `SESSION_KEY`.",
            "The bug was introduced in commit `dfba5083` by a change to the hooks.",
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
