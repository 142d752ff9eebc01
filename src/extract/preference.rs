//! Lasting rules that the person typed.

use super::statement::{self, FILLERS, POINTERS, Statement};
use super::{Finding, Turn, observation};
use crate::text::prose::{Phrases, Shape};

/// These make a rule last, wherever they stand in the sentence.
#[rustfmt::skip]
const LASTING: [&str; 20] = [
    "remember that we", "from now onward", "from now onwards", "going forwards", "unless i ask", "unless i tell you",
    "unless i explicitly",
    "from now on", "from here on", "going forward", "moving forward", "for future reference", "in future sessions",
    "as a rule", "as a general rule", "my preference is", "our convention is", "i always want", "i never want", "henceforth",
];

/// These do so at its start.
#[rustfmt::skip]
const OPENINGS: [&str; 38] = [
    "always", "never", "don't ever", "do not ever", "you should always", "you should never", "you must always",
    "you must never", "we should always", "we should never", "we must always", "we must never", "we always", "we never", "we don't use", "we do not use", "make sure to always", "make sure you always", "remember to always",
    "i want you to always", "i prefer", "we prefer", "i generally prefer", "i usually prefer", "i always prefer", "i always use",
    "whenever you", "every time you", "any time you", "next time", "in future", "in the future", "in this repo we",
    "in this project we", "in this codebase we", "i don't want you to ever",
    "do never", "for the future",
];

/// These correct a habit.
#[rustfmt::skip]
const CORRECTIONS: [&str; 14] = [
    "i told you already", "i already told you", "i need you to stop", "i want you to stop",
    "i told you to", "i told you not to", "i keep telling you", "stop using", "stop adding",
    "stop putting", "stop writing", "stop creating", "stop asking", "i don't ever want",
];
/// An order lasts if it reaches this far.
#[rustfmt::skip]
const REACHES: [&str; 13] = [
    "in this repo", "in this repository", "in this project", "in this codebase", "in commit messages", "in any file",
    "in all my projects", "ever again", "in the future", "for the future", "next time", "without asking", "without my permission",
];
const ORDERS: [&str; 8] = [
    "don't",
    "do not",
    "avoid",
    "prefer",
    "we use",
    "only use",
    "we don't want",
    "we should not",
];
const LASTING_CJK: [&str; 9] = [
    "从现在开始",
    "从现在起",
    "以后都",
    "以后请",
    "以后不要",
    "今後は",
    "これからは",
    "앞으로는",
    "永远不要",
];

const ONE_TASK: [&str; 13] = [
    "in this component",
    "in this function",
    "on this page",
    "in this test",
    "for now",
    "this time",
    "today",
    "this once",
    "for this task",
    "for this pr",
    "for this one",
    "right now",
    "in this case",
];

/// After "never" or "always", these report on the past or on the program; they order nothing.
#[rustfmt::skip]
const NOT_AN_ORDER: [&str; 28] = [
    "get", "see", "mind", "seen", "heard", "had", "got", "been", "knew", "thought", "saw", "said", "did", "was", "is", "the", "a", "an",
    "happens", "fails", "works", "returns", "gets", "seems", "shows", "we", "on", "off",
];

pub fn find(turn: &Turn) -> Vec<Finding> {
    let mut found = Vec::new();
    for (message, all) in turn
        .spoken()
        .filter(|(message, _)| statement::is_own_words(message))
    {
        for index in (0..all.len()).filter(|index| is_rule(&all[*index])) {
            let spans = in_context(all, index);
            found.extend(
                spans.map(|spans| observation("preference", &spans, "\n- ", 0.85, &message.place)),
            );
        }
    }
    found
}

fn is_rule(statement: &Statement) -> bool {
    let words = &statement.words;
    if statement.shape == Shape::Other
        || asks(statement)
        || statement.text.len() > 500
        || words.has(&ONE_TASK)
    {
        return false;
    }
    // A rule may follow a correction: "No, that's wrong - always use tabs".
    let clauses = || {
        [" - ", " — ", ": ", "; ", ", "]
            .into_iter()
            .flat_map(|joint| statement.text.split(joint).skip(1))
    };
    let opens = |text: &str, openings: &[&str]| {
        let clause = Phrases::of(text).skipping(&FILLERS).skipping(&[
            "remember to",
            "remember",
            "important",
            "note",
            "just",
        ]);
        clause.following(openings).is_some_and(|rest| {
            let is_bare = clause.starts(&["always", "never", "we always", "we never"]);
            let reports = rest.starts(&NOT_AN_ORDER)
                || rest.words().next().is_some_and(|verb| {
                    verb.ends_with("ed") && !verb.ends_with("eed")
                        || verb.ends_with("ing") && verb.len() > 5
                });
            let is_plan = clause.starts(&["in future", "in the future", "for the future"])
                && rest.starts(&[
                    "we", "we'll", "i", "i'd", "i'll", "it", "this", "there", "of",
                ]);
            let ends_a_job =
                clause.has(&["you to stop"]) && !rest.words().next().is_some_and(is_habit);
            let picks_one = clause.has(&["prefer"]) && rest.starts(&["option", "the", "your"]);
            (rest.word_count() >= 2 || !is_bare && rest.word_count() >= 1)
                && !(is_bare && reports)
                && !is_plan
                && !ends_a_job
                && !picks_one
        })
    };
    // "From now on the server returns 500" describes, and "Translate: never share…" quotes.
    let describes = words.after(&LASTING).is_some_and(|rest| {
        rest.starts(&["the", "it", "this"])
            && !rest.has(&["should", "must", "is", "are", "goes", "go", "needs"])
    });
    let quotes = words.skipping(&FILLERS).starts(&[
        "translate",
        "say",
        "print",
        "display",
        "the message",
        "the error",
        "it says",
    ]);
    (words.has(&LASTING)
        && !describes
        && !is_only_a_purpose(words)
        && (words.word_count() >= 5 || statement.leads_on())
        && !words.has(&[
            "might",
            "maybe",
            "is moving forward",
            "we're moving forward",
            "keep moving forward",
            "moving forward with",
            "remember that we will",
            "remember that we still",
            "going forward with",
        ]))
        || opens(statement.text, &OPENINGS)
        || opens(statement.text, &CORRECTIONS)
        || ((words.has(&REACHES) || words.words().last() == Some("ever"))
            && !is_only_a_purpose(words)
            && clauses()
                .chain([statement.text])
                .any(|clause| opens(clause, &ORDERS)))
        || (!quotes && clauses().any(|clause| opens(clause, &OPENINGS[..15])))
        || reminds(words)
        || bars_a_kind_of_file(words)
        || (statement.text.chars().count() >= 8
            && LASTING_CJK
                .iter()
                .any(|phrase| statement.text.contains(phrase)))
}

/// A closing "ok?", or a polite "can you", asks for agreement and not for an answer.
fn asks(statement: &Statement) -> bool {
    let words = &statement.words;
    let has_tag = matches!(
        words.words().last(),
        Some("ok" | "okay" | "alright" | "understood")
    ) && !words.has(&["is it", "is that", "is this", "that be", "it be"]);
    let is_request = words.has(&["can you", "could you", "would you"])
        && words.has(&["from now on", "going forward"]);
    statement.is_question() && !has_tag && !is_request
}

/// "Stop apologising" is about a habit, and "stop the server" about this moment.
fn is_habit(verb: &str) -> bool {
    verb.ends_with("ing") && !["working", "running", "doing", "everything"].contains(&verb)
}

/// In "add a test so we catch this going forward", what lasts is the effect of one task.
fn is_only_a_purpose(words: &Phrases) -> bool {
    let purpose = words.after(&[
        "so that", "so we", "so i", "so it", "so this", "so they", "because",
    ]);
    let lasts = |words: &Phrases| words.count(&LASTING) + words.count(&REACHES);
    purpose.is_some_and(|purpose| lasts(&purpose) > 0 && lasts(&purpose) == lasts(words))
        && !words
            .skipping(&FILLERS)
            .starts(&["so that", "because", "we", "i"])
}

/// "Remember, you have to…" repeats a standing rule, while "remember to…" adds a step to the task.
fn reminds(words: &Phrases) -> bool {
    let rule = words.skipping(&FILLERS).following(&[
        "remember that",
        "remember",
        "keep in mind that",
        "keep in mind",
    ]);
    let rule = rule.and_then(|rule| rule.following(&["you", "we"]));
    rule.and_then(|rule| {
        rule.following(&[
            "must",
            "can't",
            "cannot",
            "don't use",
            "only",
            "use",
            "should not",
        ])
    })
    .is_some_and(|rest| rest.word_count() >= 2)
}

/// "Don't commit log files" holds for every commit; "don't commit the log yet" for one.
fn bars_a_kind_of_file(words: &Phrases) -> bool {
    words
        .skipping(&FILLERS)
        .following(&["don't commit", "do not commit"])
        .is_some_and(|what| {
            what.words().take(3).any(|noun| noun.ends_with('s'))
                && !what.starts(&POINTERS)
                && !what.starts(&["the", "my", "your", "anything", "just", "unless"])
                && !what.has(&["yet", "until", "now", "changes"])
        })
}

/// The rule with the list or sentence that it depends on, if that is at hand.
fn in_context<'a>(all: &[Statement<'a>], index: usize) -> Option<Vec<&'a str>> {
    let statement = &all[index];
    if statement.leads_on() {
        let below = statement::lines_below(all, index, 800);
        return (!below.is_empty()).then(|| [&[statement.text], below.as_slice()].concat());
    }
    let is_short = statement.words.word_count() < 9;
    let points = statement
        .words
        .after(&["do", "use", "prefer", "like", "try", "skip"])
        .is_some_and(|object| object.starts(&POINTERS));
    let first = if is_short && points {
        statement::neighbour(all, index, -1).filter(|before| before.has_substance())?
    } else {
        statement
    };
    Some(vec![statement::span(first, statement)])
}

#[cfg(test)]
mod tests {
    use super::super::testing::found;
    use super::*;
    use crate::domain::Role;

    #[test]
    fn takes_lasting_rules() {
        for text in [
            "From now on, write commit messages in the imperative.",
            "never skip the tests",
            "From now on use pnpm.",
            "No, we never mock the database in integration tests.",
            "Do not use any in TypeScript, ever.",
            "Remember that we deploy only on Tuesdays.",
            "No, that's wrong - always use pnpm in this repo",
            "I prefer small pull requests.",
            "Stop adding comments to every line.",
            "Please don't use emojis in commit messages.",
            "Whenever you touch the schema, add a migration.",
            "You pushed straight to main without asking me. Never do that again.",
            "以后都用中文写提交信息",
            "In the future, show me the diff before you commit, ok?",
            "From now on can you answer in Spanish?",
            "Don't push unless I ask.",
            "That works, but don't add dependencies without asking.",
            "Avoid scratch files in the future.",
            "I need you to stop apologising in every reply.",
            "Remember, you can't run Docker on my laptop.",
            "Don't commit generated files.",
            "Going forward, add a test so that we catch regressions.",
        ] {
            assert_eq!(found(find, Role::User, text), [text]);
        }
    }

    #[test]
    fn leaves_orders_for_one_task_and_reports() {
        for text in [
            "Never mind!",
            "We never tested that path.",
            "From now on the server returns 500 for every request, no idea why.",
            "Translate to French: Never share your password with anyone.",
            "Always show the spinner while loading in this component.",
            "Never mind the tests, just build it.",
            "Don't touch the README.",
            "Stop running the server.",
            "Find the dead code in this repo.",
            "Always skip the slow tests for now.",
            "It always seems to be the same hash.",
            "Never worked on my machine.",
            "Always on, with a few batch jobs at night.",
            "Remember that we still have to write the changelog.",
            "Should we always run the tests first?",
            "I prefer the second one.",
            "In the future we might add a second region.",
            "Never do that again.",
            "Add a lint rule so that we catch this going forward.",
            "Don't delete the table, because we will need it in the future.",
            "I need you to stop the dev server.",
            "Remember to update the README.",
            "Don't commit these changes yet.",
            "Is it ok if we always squash, is that ok?",
            "> Always use tabs, says their guide",
        ] {
            assert_eq!(found(find, Role::User, text), [""; 0], "{text}");
        }
        assert_eq!(
            found(find, Role::Assistant, "Always run the tests first."),
            [""; 0]
        );
    }
}
