//! Lasting rules that the person typed.

use super::statement::{self, FILLERS, POINTERS, Statement};
use super::{Finding, Turn, quoting};
use crate::domain::MemoryType;
use crate::text::prose::Phrases;

/// These make a rule last, wherever they stand in the sentence.
#[rustfmt::skip]
const LASTING: [&str; 16] = [
    "remember that we", "from now onwards", "unless i ask", "unless i tell you",
    "unless i explicitly", "from now on", "from here on", "going forward", "in future sessions",
    "as a rule", "as a general rule", "my preference is", "our convention is", "i always want",
    "i never want", "henceforth",
];

#[rustfmt::skip]
const LASTING_CJK: [&str; 9] = [
    "从现在开始", "从现在起", "以后都", "以后请", "以后不要", "今後は",
    "これからは", "앞으로는", "永远不要",
];

/// These do so at the start of any clause, after any of [`MODALS`].
const ABSOLUTES: [&str; 4] = ["always", "never", "don't ever", "do not ever"];

#[rustfmt::skip]
const MODALS: [&str; 10] = [
    "you should", "you must", "we should", "we must", "we", "make sure to", "make sure you",
    "i want you to", "remember to", "just",
];

/// These do so only at the start of the sentence.
#[rustfmt::skip]
const OPENINGS: [&str; 25] = [
    "we do not use", "we don't use", "i prefer", "we prefer", "i generally prefer",
    "i always prefer", "i always use", "whenever you", "every time you", "any time you",
    "next time", "in future", "in the future", "moving forward", "for future reference",
    "in this repo we", "in this project we", "in this codebase we", "i told you to",
    "i told you not to", "i keep telling you", "remember you can't", "remember you must",
    "remember we use", "remember we only",
];

/// An order lasts if it reaches this far.
#[rustfmt::skip]
const REACHES: [&str; 11] = [
    "in this repo", "in this repository", "in this project", "in this codebase",
    "in commit messages", "in all my projects", "ever", "in the future", "next time",
    "without asking", "without my permission",
];

const ORDERS: [&str; 6] = ["don't", "do not", "avoid", "prefer", "we use", "only use"];

/// These limit a rule to one task, hedge it, or use the words of a lasting phrase in another sense.
#[rustfmt::skip]
const NOT_LASTING: [&str; 20] = [
    "in this component", "in this function", "on this page", "in this test", "in this case",
    "for now", "this time", "today", "this once", "for this", "right now", "yet", "until", "might",
    "maybe", "forward with", "that we will", "that we still", "the first one", "the second one",
];

/// After "never", "always" or "in the future", these report or plan; they order nothing.
#[rustfmt::skip]
const NOT_AN_ORDER: [&str; 27] = [
    "get", "see", "mind", "seen", "heard", "had", "got", "been", "knew", "thought", "saw", "said",
    "did", "the", "a", "an", "we", "we'll", "i", "i'd", "i'll", "it", "this", "there", "on", "off",
    "of",
];

const PRESCRIBING: [&str; 7] = ["should", "must", "is", "are", "goes", "go", "needs"];
const PURPOSES: [&str; 6] = ["so that", "so we", "so i", "so it", "so this", "because"];
const CLAUSE_JOINTS: [&str; 5] = [" - ", " — ", ": ", "; ", ", "];
const LEAD_INS: [&str; 4] = ["remember", "important", "note", "rule"];

const MAX_RULE_BYTES: usize = 500;
const MAX_LIST_BYTES: usize = 800;
/// In a longer prompt, a bare "always" or "never" specifies the task.
const MAX_REMARK_BYTES: usize = 1000;
const MIN_LASTING_WORDS: usize = 5;
const MIN_CJK_CHARS: usize = 8;
/// A shorter rule with "that" for its object needs the sentence before it.
const MIN_STANDALONE_WORDS: usize = 9;
const CONFIDENCE: f64 = 0.85;

pub fn find(turn: &Turn) -> Vec<Finding> {
    let mut found = Vec::new();
    for (message, all) in turn.spoken().filter(|(message, _)| message.is_typed()) {
        let own = all.iter().filter(|statement| statement.is_own);
        let is_remark =
            own.map(|statement| statement.text.len()).sum::<usize>() <= MAX_REMARK_BYTES;
        for (index, statement) in all.iter().enumerate() {
            if is_rule(statement, is_remark)
                && let Some(passages) = in_context(all, index)
            {
                found.push(quoting(
                    MemoryType::Preference,
                    &passages,
                    "\n- ",
                    CONFIDENCE,
                    message,
                ));
            }
        }
    }
    found
}

fn is_rule(statement: &Statement, is_remark: bool) -> bool {
    if !statement.is_own || statement.text.len() > MAX_RULE_BYTES || asks(statement) {
        return false;
    }
    let words = statement.unquoted().skipping(&FILLERS);
    if words.has(&NOT_LASTING) || statement::has_numbered_part(&words) || is_only_a_purpose(&words)
    {
        return false;
    }
    let clauses = clauses(statement.text);
    let is_far_reaching =
        words.has(&REACHES) && clauses.iter().any(|clause| clause.starts(&ORDERS));
    let is_habitual = || clauses.iter().any(is_absolute) || opens_as_a_rule(&words);
    has_lasting_phrase(statement, &words) || is_far_reaching || (is_remark && is_habitual())
}

fn has_lasting_phrase(statement: &Statement, words: &Phrases) -> bool {
    let Some(rest) = words.after(&LASTING) else {
        return statement.text.chars().count() >= MIN_CJK_CHARS
            && LASTING_CJK
                .iter()
                .any(|phrase| statement.text.contains(phrase));
    };
    // "From now on the server returns 500" describes.
    let describes = rest.starts(&["the", "it", "this"]) && !rest.has(&PRESCRIBING);
    !describes && (words.word_count() >= MIN_LASTING_WORDS || statement.leads_on())
}

/// The clauses before any quotation. A rule may follow a correction: "No - always use tabs".
fn clauses(text: &str) -> Vec<Phrases> {
    let mut clauses: Vec<&str> = text.split(['"', '“']).take(1).collect();
    for joint in CLAUSE_JOINTS {
        clauses = clauses
            .iter()
            .flat_map(|clause| clause.split(joint))
            .collect();
    }
    // In "it retries, but never gives up" the subject is the first clause's.
    let shares_subject = |number: usize, clause: &Phrases| {
        number > 0
            && clause
                .following(&["and", "but"])
                .is_some_and(|rest| rest.starts(&ABSOLUTES))
    };
    let numbered = clauses.into_iter().map(Phrases::of).enumerate();
    numbered
        .filter(|(number, clause)| !shares_subject(*number, clause))
        .map(|(_, clause)| clause.skipping(&FILLERS).skipping(&LEAD_INS))
        .collect()
}

fn is_absolute(clause: &Phrases) -> bool {
    let rest = clause
        .skipping(&["to"])
        .skipping(&MODALS)
        .following(&ABSOLUTES);
    rest.is_some_and(|rest| is_order(&rest))
}

fn opens_as_a_rule(words: &Phrases) -> bool {
    if let Some(rest) = words.following(&OPENINGS) {
        return rest.word_count() >= 2 && !rest.starts(&NOT_AN_ORDER) && !rest.starts(&POINTERS);
    }
    // "Stop apologising" is about a habit, and "stop the server" about this moment.
    if let Some(rest) = words
        .skipping(&["i need you to", "i want you to"])
        .following(&["stop"])
    {
        let is_habit = rest
            .words()
            .next()
            .is_some_and(|verb| verb.ends_with("ing"));
        return is_habit
            && rest.word_count() >= 2
            && !rest.starts(&["working", "running", "doing", "everything"]);
    }
    // "Don't commit log files" holds for every commit, and "don't commit the logs" for one.
    words
        .following(&["don't commit", "do not commit"])
        .is_some_and(|what| {
            what.words().take(3).any(|noun| noun.ends_with('s'))
                && !what.starts(&POINTERS)
                && !what.has(&["the", "my", "your", "anything", "changes"])
        })
}

/// Whether the words open with a bare verb, unlike "never worked" or "always fails".
fn is_order(rest: &Phrases) -> bool {
    let verb = rest.words().next().unwrap_or_default();
    // "Need", "bring", "pass" and "focus" only look inflected.
    let is_inflected = (verb.ends_with("ed") && !verb.ends_with("eed"))
        || (verb.ends_with("ing") && verb.len() > "bring".len())
        || (verb.ends_with('s') && !verb.ends_with("ss") && !verb.ends_with("us"));
    rest.word_count() >= 2 && !is_inflected && !rest.starts(&NOT_AN_ORDER)
}

/// A closing "ok?", or a polite "can you", asks for agreement and not for an answer.
fn asks(statement: &Statement) -> bool {
    let words = &statement.words;
    let has_tag =
        matches!(words.words().last(), Some("ok" | "okay")) && !words.has(&["is it", "is that"]);
    let is_request = words.has(&["can you", "could you", "would you"]) && words.has(&LASTING);
    statement.is_question() && !has_tag && !is_request
}

/// In "add a test so we catch this going forward", what lasts is the effect of one task.
fn is_only_a_purpose(words: &Phrases) -> bool {
    let lasts =
        |words: &Phrases| words.count(&LASTING) + words.count(&REACHES) + words.count(&ABSOLUTES);
    let purpose = words.after(&PURPOSES);
    purpose.is_some_and(|purpose| lasts(&purpose) > 0 && lasts(&purpose) == lasts(words))
}

/// The rule with the list or sentence that it depends on, if that is at hand.
fn in_context<'a>(all: &[Statement<'a>], index: usize) -> Option<Vec<&'a str>> {
    let statement = &all[index];
    if statement.leads_on() {
        let below = statement::lines_below(all, index, MAX_LIST_BYTES);
        return (!below.is_empty()).then(|| [vec![statement.text], below].concat());
    }
    let object = statement
        .words
        .after(&["do", "doing", "use", "prefer", "like", "try", "skip"]);
    let points = object.is_some_and(|object| object.starts(&POINTERS));
    let first = if points && statement.words.word_count() < MIN_STANDALONE_WORDS {
        statement::neighbour(all, index, -1)
            .filter(|before| before.is_own && before.has_substance())?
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
            "i prefer 2",
            "It sets up the folders, but never creates the database.",
            "Never includes: file paths or project names.",
            "Put it in a document for future reference.",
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
