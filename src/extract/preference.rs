//! Lasting rules that the person typed.

use super::statement::{self, FILLERS, POINTERS, Statement};
use super::{Finding, Turn, quoting};
use crate::domain::MemoryType;
use crate::text::prose::{Phrases, Shape};

/// These make a rule last, wherever they stand in the sentence.
#[rustfmt::skip]
const LASTING: [&str; 20] = [
    "remember that we", "from now onward", "from now onwards", "going forwards", "unless i ask",
    "unless i tell you", "unless i explicitly", "from now on", "from here on", "going forward",
    "moving forward", "for future reference", "in future sessions", "as a rule",
    "as a general rule", "my preference is", "our convention is", "i always want", "i never want",
    "henceforth",
];

/// These do so at the start of any of its clauses.
#[rustfmt::skip]
const ABSOLUTES: [&str; 15] = [
    "always", "never", "don't ever", "do not ever", "you should always", "you should never",
    "you must always", "you must never", "we should always", "we should never", "we must always",
    "we must never", "we always", "we never", "we don't use",
];

/// These do so only at its start.
#[rustfmt::skip]
const OPENINGS: [&str; 23] = [
    "we do not use", "make sure to always", "make sure you always", "remember to always",
    "i want you to always", "i prefer", "we prefer", "i generally prefer", "i usually prefer",
    "i always prefer", "i always use", "whenever you", "every time you", "any time you",
    "next time", "in future", "in the future", "in this repo we", "in this project we",
    "in this codebase we", "i don't want you to ever", "do never", "for the future",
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
    "in this repo", "in this repository", "in this project", "in this codebase",
    "in commit messages", "in any file", "in all my projects", "ever again", "in the future",
    "for the future", "next time", "without asking", "without my permission",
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
    "get", "see", "mind", "seen", "heard", "had", "got", "been", "knew", "thought", "saw", "said",
    "did", "was", "is", "the", "a", "an", "happens", "fails", "works", "returns", "gets", "seems",
    "shows", "we", "on", "off",
];

const MAX_RULE_BYTES: usize = 500;
const MAX_LIST_BYTES: usize = 800;
const MIN_LASTING_WORDS: usize = 5;
const MIN_CJK_CHARS: usize = 8;
/// A shorter rule with "that" for its object needs the sentence before it.
const MIN_STANDALONE_WORDS: usize = 9;

pub fn find(turn: &Turn) -> Vec<Finding> {
    let mut found = Vec::new();
    for (message, all) in turn
        .spoken()
        .filter(|(message, _)| statement::is_own_words(message))
    {
        for index in (0..all.len()).filter(|index| is_rule(&all[*index])) {
            let passages = in_context(all, index);
            found.extend(
                passages.map(|passages| {
                    quoting(MemoryType::Preference, &passages, "\n- ", 0.85, message)
                }),
            );
        }
    }
    found
}

const CLAUSE_JOINTS: [&str; 5] = [" - ", " — ", ": ", "; ", ", "];

const LEAD_INS: [&str; 5] = ["remember to", "remember", "important", "note", "just"];

/// These open a report as readily as an order.
const BARE_ABSOLUTES: [&str; 4] = ["always", "never", "we always", "we never"];

const FUTURE_OPENINGS: [&str; 3] = ["in future", "in the future", "for the future"];

#[rustfmt::skip]
const PLAN_SUBJECTS: [&str; 9] = [
    "we", "we'll", "i", "i'd", "i'll", "it", "this", "there", "of",
];

const ONE_OF_SEVERAL: [&str; 3] = ["option", "the", "your"];

const THING_SUBJECTS: [&str; 3] = ["the", "it", "this"];

const PRESCRIBING_VERBS: [&str; 7] = ["should", "must", "is", "are", "goes", "go", "needs"];

#[rustfmt::skip]
const QUOTING_OPENINGS: [&str; 7] = [
    "translate", "say", "print", "display", "the message", "the error", "it says",
];

/// These hedge, or use the words of a lasting phrase in another sense.
#[rustfmt::skip]
const NOT_LASTING: [&str; 9] = [
    "might", "maybe", "is moving forward", "we're moving forward", "keep moving forward",
    "moving forward with", "remember that we will", "remember that we still", "going forward with",
];

fn is_rule(statement: &Statement) -> bool {
    let words = &statement.words;
    if statement.shape == Shape::Other
        || asks(statement)
        || statement.text.len() > MAX_RULE_BYTES
        || words.has(&ONE_TASK)
    {
        return false;
    }
    has_lasting_phrase(statement)
        || opens_as_a_rule(statement)
        || is_far_reaching_order(statement)
        || has_absolute_clause(statement)
        || reminds(words)
        || bars_a_kind_of_file(words)
        || has_lasting_cjk_phrase(statement.text)
}

fn has_lasting_phrase(statement: &Statement) -> bool {
    let words = &statement.words;
    let Some(rest) = words.after(&LASTING) else {
        return false;
    };
    // "From now on the server returns 500" describes.
    let describes = rest.starts(&THING_SUBJECTS) && !rest.has(&PRESCRIBING_VERBS);
    !describes
        && !is_only_a_purpose(words)
        && (words.word_count() >= MIN_LASTING_WORDS || statement.leads_on())
        && !words.has(&NOT_LASTING)
}

fn has_lasting_cjk_phrase(text: &str) -> bool {
    text.chars().count() >= MIN_CJK_CHARS && LASTING_CJK.iter().any(|phrase| text.contains(phrase))
}

fn opens_as_a_rule(statement: &Statement) -> bool {
    let clause = without_lead_in(statement.text);
    opens(&clause, &ABSOLUTES) || opens(&clause, &OPENINGS) || opens(&clause, &CORRECTIONS)
}

/// "Don't add dependencies without asking"
fn is_far_reaching_order(statement: &Statement) -> bool {
    let words = &statement.words;
    let reaches_far = words.has(&REACHES) || words.words().last() == Some("ever");
    reaches_far
        && !is_only_a_purpose(words)
        && later_clauses(statement.text)
            .chain([statement.text])
            .any(|clause| opens(&without_lead_in(clause), &ORDERS))
}

/// A rule may follow a correction: "No, that's wrong - always use tabs".
fn has_absolute_clause(statement: &Statement) -> bool {
    // "Translate: never share…" quotes.
    let quotes = statement.words.skipping(&FILLERS).starts(&QUOTING_OPENINGS);
    !quotes
        && later_clauses(statement.text).any(|clause| opens(&without_lead_in(clause), &ABSOLUTES))
}

fn later_clauses(text: &str) -> impl Iterator<Item = &str> {
    CLAUSE_JOINTS
        .into_iter()
        .flat_map(move |joint| text.split(joint).skip(1))
}

fn without_lead_in(clause: &str) -> Phrases {
    Phrases::of(clause).skipping(&FILLERS).skipping(&LEAD_INS)
}

/// Whether the clause starts with one of `openings` and goes on as a rule does.
fn opens(clause: &Phrases, openings: &[&str]) -> bool {
    let Some(rest) = clause.following(openings) else {
        return false;
    };
    let gives_an_order = if clause.starts(&BARE_ABSOLUTES) {
        rest.word_count() >= 2 && !is_report(&rest)
    } else {
        rest.word_count() >= 1
    };
    let is_plan = clause.starts(&FUTURE_OPENINGS) && rest.starts(&PLAN_SUBJECTS);
    let ends_a_job = clause.has(&["you to stop"]) && !rest.words().next().is_some_and(is_habit);
    let picks_one = clause.has(&["prefer"]) && rest.starts(&ONE_OF_SEVERAL);
    gives_an_order && !is_plan && !ends_a_job && !picks_one
}

/// Whether what follows "never" or "always" tells what happened, as in "never worked".
fn is_report(rest: &Phrases) -> bool {
    rest.starts(&NOT_AN_ORDER) || rest.words().next().is_some_and(is_participle)
}

/// "Need" and "bring" only look like one.
fn is_participle(verb: &str) -> bool {
    (verb.ends_with("ed") && !verb.ends_with("eed"))
        || (verb.ends_with("ing") && verb.len() > "bring".len())
}

const CONFIRMATIONS: [&str; 5] = ["is it", "is that", "is this", "that be", "it be"];

const REQUESTS: [&str; 3] = ["can you", "could you", "would you"];

/// A closing "ok?", or a polite "can you", asks for agreement and not for an answer.
fn asks(statement: &Statement) -> bool {
    let words = &statement.words;
    let has_tag = matches!(
        words.words().last(),
        Some("ok" | "okay" | "alright" | "understood")
    ) && !words.has(&CONFIRMATIONS);
    let is_request = words.has(&REQUESTS) && words.has(&["from now on", "going forward"]);
    statement.is_question() && !has_tag && !is_request
}

const MOMENTARY_VERBS: [&str; 4] = ["working", "running", "doing", "everything"];

/// "Stop apologising" is about a habit, and "stop the server" about this moment.
fn is_habit(verb: &str) -> bool {
    verb.ends_with("ing") && !MOMENTARY_VERBS.contains(&verb)
}

#[rustfmt::skip]
const PURPOSES: [&str; 7] = [
    "so that", "so we", "so i", "so it", "so this", "so they", "because",
];

/// In "add a test so we catch this going forward", what lasts is the effect of one task.
fn is_only_a_purpose(words: &Phrases) -> bool {
    let purpose = words.after(&PURPOSES);
    let lasts = |words: &Phrases| words.count(&LASTING) + words.count(&REACHES);
    purpose.is_some_and(|purpose| lasts(&purpose) > 0 && lasts(&purpose) == lasts(words))
        && !words
            .skipping(&FILLERS)
            .starts(&["so that", "because", "we", "i"])
}

#[rustfmt::skip]
const REMINDERS: [&str; 4] = [
    "remember that", "remember", "keep in mind that", "keep in mind",
];

#[rustfmt::skip]
const OBLIGATIONS: [&str; 7] = [
    "must", "can't", "cannot", "don't use", "only", "use", "should not",
];

/// "Remember, you have to…" repeats a standing rule, while "remember to…" adds a step to the task.
fn reminds(words: &Phrases) -> bool {
    let rule = words.skipping(&FILLERS).following(&REMINDERS);
    let rule = rule.and_then(|rule| rule.following(&["you", "we"]));
    rule.and_then(|rule| rule.following(&OBLIGATIONS))
        .is_some_and(|rest| rest.word_count() >= 2)
}

const PARTICULAR_FILES: [&str; 6] = ["the", "my", "your", "anything", "just", "unless"];

const FOR_A_WHILE: [&str; 4] = ["yet", "until", "now", "changes"];

/// "Don't commit log files" holds for every commit; "don't commit the log yet" for one.
fn bars_a_kind_of_file(words: &Phrases) -> bool {
    words
        .skipping(&FILLERS)
        .following(&["don't commit", "do not commit"])
        .is_some_and(|what| {
            what.words().take(3).any(|noun| noun.ends_with('s'))
                && !what.starts(&POINTERS)
                && !what.starts(&PARTICULAR_FILES)
                && !what.has(&FOR_A_WHILE)
        })
}

const VERBS_WITH_OBJECT: [&str; 6] = ["do", "use", "prefer", "like", "try", "skip"];

/// The rule with the list or sentence that it depends on, if that is at hand.
fn in_context<'a>(all: &[Statement<'a>], index: usize) -> Option<Vec<&'a str>> {
    let statement = &all[index];
    if statement.leads_on() {
        let below = statement::lines_below(all, index, MAX_LIST_BYTES);
        return (!below.is_empty()).then(|| [&[statement.text], below.as_slice()].concat());
    }
    let is_short = statement.words.word_count() < MIN_STANDALONE_WORDS;
    let points = statement
        .words
        .after(&VERBS_WITH_OBJECT)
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
