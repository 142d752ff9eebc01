//! Root causes and findings that the assistant states as fact.

use super::statement::{self, FILLERS, Statement};
use super::{Finding, Turn, mentions, observation};
use crate::text::prose::{Phrases, Shape};

/// A sentence that only announces the finding in the next one.
#[rustfmt::skip]
const ANNOUNCEMENTS: [&str; 17] = [
    "found it", "found the bug", "found the issue", "found the problem", "found the root cause", "found the cause",
    "found the culprit", "i see the issue", "i see the problem", "i see the bug", "that's the bug", "there's the bug",
    "here's the root cause", "here's the root cause chain", "root cause found", "root cause identified", "root cause confirmed",
];

#[rustfmt::skip]
const CAUSES: [&str; 12] = [
    "root cause is", "root cause was", "is caused by", "was caused by", "are caused by", "were caused by", "turns out",
    "turned out", "the culprit is", "the culprit was", "i discovered that", "i found that",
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
    "fails", "failed", "failing", "fail", "failure", "failures", "crashes", "crashed", "breaks", "broke", "broken", "hangs",
    "hung", "deadlocks", "panics", "throws", "leaks", "times out", "timed out", "happens", "happened", "occurs", "occurred", "flaky",
];

const SYMPTOMS: [&str; 7] = [
    "timeout", "leak", "crash", "error", "bug", "slowdown", "deadlock",
];
/// If the message goes on like this, its diagnosis was a guess.
#[rustfmt::skip]
const STILL_LOOKING: [&str; 19] = [
    "let me check", "let me debug", "let me look", "let me investigate", "let me verify", "let me test", "let me see",
    "let me try", "let me examine", "let me search", "let me confirm", "let me trace", "let me add some debug",
    "i need to look", "i need to investigate", "i need to understand", "i need to debug", "i'll investigate", "i'll debug",
];
/// Second thoughts that come later than this many messages are mostly about another fault.
const RETRACTION_REACH: usize = 3;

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
            if let Some(spans) = quoted.filter(|spans| is_self_contained(spans)) {
                taken = Some(statement.line_number + spans.len() - 1);
                let mut finding = observation("discovery", &spans, "\n", 0.75, &message.place);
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

/// Whether the message opens with second thoughts, and diagnoses the fault anew.
fn retracts(all: &[Statement]) -> bool {
    let opening = &all[..all.len().min(3)];
    opening.first().is_some_and(|first| {
        first
            .words
            .starts(&["actually", "wait", "hmm", "i was wrong", "correction"])
    }) && opening
        .iter()
        .any(|said| said.words.has(&DIAGNOSES) || said.words.has(&["problem must", "issue must"]))
}

/// The list under "The problem is X. Here's what's going on:".
fn details<'a>(all: &[Statement<'a>], index: usize) -> Vec<&'a str> {
    let introduces = |next: &Statement| {
        next.leads_on()
            && next
                .words
                .starts(&["here's what", "here's what's", "here's why"])
    };
    let is_the_repair = |next: &Statement| {
        next.words
            .has(&["i", "i'll", "i'd", "we", "we'll", "you", "changed", "fix"])
    };
    match statement::neighbour(all, index, 1) {
        Some(next) if introduces(next) && !is_the_repair(next) => {
            statement::lines_below(all, index + 1, 500)
        }
        _ => Vec::new(),
    }
}

fn is_self_contained(spans: &[&str]) -> bool {
    let text = spans.join(" ");
    let words = Phrases::of(&text);
    // A slip of the assistant's own, a moment ago, teaches nothing about the project.
    let is_own_deed = spans
        .iter()
        .any(|span| Phrases::of(span).starts(&["i", "i've", "we're", "we are", "my"]))
        && !words.has(&["found", "discovered", "see", "traced"]);
    let is_own_slip = is_own_deed
        || words.has(&[
            "i'm",
            "i was",
            "i forgot",
            "i used",
            "my test",
            "my script",
            "my change",
            "my edit",
            "my mistake",
            "i accidentally",
        ]);
    let enough = words.word_count()
        >= if mentions::names_code(&text) || words.has(&["root cause"]) {
            8
        } else {
            9
        };
    enough && text.len() <= 900 && !is_own_slip && !text.trim_end_matches('*').ends_with(':')
}

/// `Root cause: …`, on its line or in the lines under it.
fn labelled<'a>(all: &[Statement<'a>], index: usize) -> Option<Vec<&'a str>> {
    let statement = &all[index];
    if !statement
        .words
        .has(&["cause", "finding", "findings", "gotcha", "根本原因", "原因"])
        || statement.is_hedged()
    {
        return None;
    }
    let (label, rest) = statement
        .text
        .split_once([':', '：', '—'])
        .unwrap_or((statement.text, ""));
    let label = Phrases::of(label).skipping(&[
        "here's",
        "the",
        "actual",
        "real",
        "key",
        "main",
        "critical",
        "important",
    ]);
    let named = label.following(&[
        "root cause analysis",
        "root cause chain",
        "root cause",
        "cause",
        "finding",
        "gotcha",
        "根本原因",
        "原因",
    ])?;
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

fn stated<'a>(all: &[Statement<'a>], index: usize, is_settled: bool) -> Option<&'a str> {
    let statement = &all[index];
    let words = &statement.words;
    let has_cause = |rest: Phrases| {
        let rest = rest.skipping(&["immediately", "precisely", "now", "very", "quite", "fully"]);
        // "The bug is in retry.py" only says where, unless it goes on.
        let only_locates = rest.starts(&["in"])
            && !statement
                .text
                .trim_end_matches([':', '*'])
                .contains([':', '—']);
        (rest.word_count() >= 4
            || (rest.word_count() == 0 && statement.leads_on() && words.word_count() >= 7))
            && !only_locates
            && !rest.starts(&[
                "identified",
                "obvious",
                "confirmed",
                "understood",
                "real",
                "not",
                "the same",
                "elsewhere",
                "clear",
                "fixed",
                "still",
                "gone",
                "resolved",
            ])
    };
    let before = statement::neighbour(all, index, -1);

    let is_announced = before
        .and_then(after_announcement)
        .is_some_and(|rest| rest.word_count() == 0);
    // "Line 12 has a typo" means nothing once the file is edited.
    let announces = after_announcement(statement)
        .is_some_and(|rest| rest.word_count() >= 6 && !rest.starts(&["line"]))
        && [": ", ":** ", "—", " - ", " – "]
            .iter()
            .any(|joint| statement.text.contains(joint));
    let links = [
        "because",
        "is due to",
        "was due to",
        "comes from",
        "came from",
        "stems from",
    ];
    let link = links
        .into_iter()
        .chain(
            words
                .skipping(&FILLERS)
                .starts(&["the reason"])
                .then_some("is that"),
        )
        .find(|link| words.has(&[link]));
    let explains = link
        .and_then(|link| Some((link, words.after(&[link])?)))
        .is_some_and(|(link, reason)| {
            let effect = Phrases::of(statement.text.split(link).next().unwrap_or_default());
            reason.word_count() >= 4
                && !effect.has(&["would", "will", "can", "should", "expected"])
                && (effect.has(&FAULTS)
                    || (link != "because" && effect.has(&SYMPTOMS))
                    || (statement.points_back()
                        && before.is_some_and(|before| before.words.has(&FAULTS))))
        });
    // "It turned out to be easy" judges the work.
    let is_verdict = words.has(&["turned out to be", "turns out to be", "turned out well"])
        && !words.has(&["cause", "a bug", "culprit", "problem", "issue"])
        && !mentions::names_code(statement.text);
    let is_named_cause =
        (words.after(&CAUSES).is_some_and(has_cause) && !words.has(&["not caused"]) && !is_verdict)
            || (announces && words.has(&["root cause"]));
    // One sign is enough once the search is over. Before that it takes two.
    let is_finding = is_named_cause
        || ((is_announced || announces) && explains)
        || (is_settled
            && !words.has(&["still"])
            && (is_announced
                || announces
                || explains
                || after_diagnosis(words).is_some_and(has_cause)));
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

/// What follows an opening such as "The real problem is".
fn after_diagnosis(words: &Phrases) -> Option<Phrases> {
    let subject = words.skipping(&FILLERS).following(&["the"])?;
    subject
        .skipping(&[
            "real",
            "actual",
            "underlying",
            "core",
            "main",
            "root",
            "exact",
        ])
        .following(&DIAGNOSES)
}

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
    (!rest.starts(&["from", "in", "on", "at", "with"])).then(|| rest.skipping(&["now"]))
}

/// The last of the sentences after `all[index]` that go on explaining it.
fn continuation<'s, 'a>(all: &'s [Statement<'a>], index: usize) -> &'s Statement<'a> {
    let explains = |next: &&Statement| {
        !next.is_narration() && !next.is_hedged() && !next.leads_on() && next.text.len() < 350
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
            "The root cause is that the pool hands out connections that the server has already closed.",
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
            "The nightly `sync_users` job crashed at midnight. This happens because the token expires after a day.",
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
        let listed = "The root cause is two limits that disagree:\n- nginx takes 1 MB\n- the form allows 5 MB";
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
        let wrapped = "The `Select` component expects its choices under `options`, but\nthe form passes `items`.";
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
            "The job fails because the `queue` mock is never filled. I need to look at the real class.",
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
