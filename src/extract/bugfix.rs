//! A command fails, the assistant says why, files are edited, and the same command passes.

use std::collections::HashMap;

use super::statement::{self, Statement};
use super::{Finding, MAX_TITLE_CHARS, Turn, observation, spans_of};
use crate::domain::{Action, MemoryType, Message, Outcome, Place, Tool, command};
use crate::project::base_name;
use crate::text::{self, prose::Phrases, words};

const CONFIDENCE: f64 = 0.9;
const MAX_NAMED_FILES: usize = 6;

const MAX_COMMAND_CHARS: usize = 120;
const MAX_EXPLANATION_CHARS: usize = 600;
const MIN_TERM_BYTES: usize = 4;

/// Errors that come from calling a command wrongly, or that fit any failed assertion.
#[rustfmt::skip]
const UNSPECIFIC: [&str; 12] = [
    "usage:", "--help", "command not found", "file or directory not found", "no tests",
    "unknown option", "unrecognized arguments", "unexpected argument", "cd: ", "expect(received)",
    "exit status", "exit code",
];

/// What a linter asks for is routine, and its message says all that there is to know.
#[rustfmt::skip]
const LINTING: [&str; 12] = [
    "lint", "linter", "linting", "clippy", "eslint", "ruff", "biome", "prettier", "fmt",
    "formatting", "unused", "nolint",
];

/// Words that any error and any talk of one have in common.
#[rustfmt::skip]
const COMMON_TERMS: [&str; 10] = [
    "error", "errors", "fail", "failed", "test", "tests", "file", "found", "expected", "type",
];

const CAUSAL: [&str; 5] = ["because", "cause", "caused", "since", "due to"];
const REPORTING: [&str; 8] = [
    "pass", "passes", "passing", "passed", "i", "fix", "need to", "also",
];
const DOCUMENTS: [&str; 4] = [".md", ".mdx", ".rst", "LICENSE"];

/// Words that show a fix being taken out on purpose, to prove that a test notices.
#[rustfmt::skip]
const STAGED: [&str; 8] = [
    "reverted code", "temporarily revert", "temporarily reverting", "temporarily reverted",
    "restoring the fix", "restore the fix", "reverting the fix", "revert the fix",
];

pub fn find(turn: &Turn) -> Vec<Finding> {
    let actions: Vec<&Action> = turn.earlier_actions.iter().chain(turn.actions).collect();
    let mut failures: HashMap<String, Vec<usize>> = HashMap::new();
    let mut found = Vec::new();
    for (index, action) in actions
        .iter()
        .enumerate()
        .filter(|(_, action)| action.tool == Tool::Command)
    {
        match action.result.outcome {
            Outcome::Failed if is_fault(action) => failures
                .entry(command::core(&action.target))
                .or_default()
                .push(index),
            Outcome::Passed if !failures.is_empty() => {
                let run = failures
                    .remove(&command::core(&action.target))
                    .unwrap_or_default();
                if index >= turn.earlier_actions.len() {
                    found.extend(fix(turn, &actions[..=index], &run));
                }
            }
            _ => {}
        }
    }
    found
}

fn is_fault(action: &Action) -> bool {
    action.result.detail.is_some() && !command::is_chore(&command::core(&action.target))
}

/// `actions` ends with the pass, and `failures` are the runs before it.
fn fix(turn: &Turn, actions: &[&Action], failures: &[usize]) -> Option<Finding> {
    let (pass, first) = (actions.last()?, *failures.first()?);
    let others = foreign_files(actions, first);
    let is_own_edit =
        |action: &&Action| action.passed(Tool::Edit) && !others.contains(&action.target);
    let files = super::touched(
        actions[first..].iter().copied().filter(is_own_edit),
        Tool::Edit,
    );
    let first_edit = first + actions[first..].iter().position(is_own_edit)?;
    let failures = &failures[failures.iter().rposition(|failure| *failure < first_edit)?..];
    let failure = actions[failures[0]];
    let error = failure.error_line()?;
    let command = text::clip(&command::core(&pass.target), MAX_COMMAND_CHARS);
    let is_lint = Phrases::of(&command).has(&LINTING);
    if is_lint || !is_specific(error) || !files.iter().any(|file| could_mend(file, error)) {
        return None;
    }

    let (failed, passed) = (failure.place.position, pass.place.position);
    if said_between(turn, failed, passed).any(|(_, statement)| statement.words.has(&STAGED)) {
        return None;
    }
    let (source, explanation) = explanation(turn, &others, error, failed, passed)?;
    // Where the compiler pointed at the very place, only a stated cause adds to its message.
    if files.iter().any(|file| points_at(error, file)) && !Phrases::of(explanation).has(&CAUSAL) {
        return None;
    }

    let text = format!(
        "`{command}` failed with: {error}\nFixed by editing {}.\n{}",
        listed(&files),
        text::clip(explanation, MAX_EXPLANATION_CHARS)
    );
    let mut content = observation(MemoryType::Bugfix, text, CONFIDENCE);
    content.title = Some(text::clip(&format!("Fixed: {error}"), MAX_TITLE_CHARS));
    content.files = files;
    content.detail.quotes = vec![explanation.into()];
    content.detail.spans = spans_of(&[explanation], source);
    content
        .detail
        .errors
        .extend(command::error_signature(error));
    // It is keyed by the passing call, which stays the same while the turn grows.
    let place = Place {
        record: pass.place.record.clone(),
        at: pass.place.at,
        ..source.place.clone()
    };
    Some(Finding::new(content, place))
}

/// Whether the line says what went wrong, and not only that something did.
pub fn is_specific(error: &str) -> bool {
    let lower = error.to_lowercase();
    let only_names_a_test =
        error.starts_with("--- FAIL") || error.ends_with("... FAILED") || error.ends_with(':');
    !command::is_tally(error)
        && !only_names_a_test
        && !terms(error).is_empty()
        && !UNSPECIFIC.iter().any(|sign| lower.contains(sign))
}

/// A pass after a change to the docs is a fluke, and one after a change to a test mends no code.
fn could_mend(file: &str, error: &str) -> bool {
    if is_document(file) {
        return error.contains(base_name(file));
    }
    !is_test(file)
}

pub(super) fn is_document(file: &str) -> bool {
    DOCUMENTS.iter().any(|ending| file.ends_with(ending))
}

pub(super) fn is_test(file: &str) -> bool {
    words::words(base_name(file)).any(|word| matches!(word, "test" | "tests" | "spec"))
}

fn points_at(error: &str, file: &str) -> bool {
    let after = error.split_once(base_name(file)).map(|(_, after)| after);
    let line = after.and_then(|after| after.strip_prefix([':', '(']));
    line.is_some_and(|line| line.starts_with(char::is_numeric))
}

/// The stems of the words that tell one error from another.
fn terms(text: &str) -> Vec<String> {
    let lower = text.to_lowercase();
    let is_telling = |word: &&str| {
        word.len() >= MIN_TERM_BYTES && !words::is_stop_word(word) && !COMMON_TERMS.contains(word)
    };
    let outside_paths = lower
        .split_whitespace()
        .filter(|piece| !piece.contains('/'));
    let telling = outside_paths.flat_map(words::words).filter(is_telling);
    telling.map(|word| words::stem(word).into()).collect()
}

fn listed(files: &[String]) -> String {
    match files.split_at_checked(MAX_NAMED_FILES) {
        Some((named, rest)) if !rest.is_empty() => {
            format!("{} and {} more", named.join(", "), rest.len())
        }
        _ => files.join(", "),
    }
}

/// Words that give a command's language away, with the endings of that language's files.
#[rustfmt::skip]
const LANGUAGES: [(&[&str], &[&str]); 4] = [
    (&["cargo", "rustc"], &[".rs", "Cargo.toml"]),
    (&["npm", "pnpm", "yarn", "bun", "npx", "tsc", "vitest", "jest", "eslint"],
        &[".ts", ".tsx", ".js", ".jsx", "package.json"]),
    (&["pytest", "python", "python3", "uv", "mypy", "pyright", "ruff"],
        &[".py", "pyproject.toml"]),
    (&["go"], &[".go", "go.mod"]),
];

/// When two languages' checks fail side by side, the files that were edited for the other one.
fn foreign_files(actions: &[&Action], first: usize) -> Vec<String> {
    let language = |action: &Action| {
        let words = Phrases::of(&command::core(&action.target));
        LANGUAGES
            .iter()
            .position(|(programs, _)| words.has(programs))
    };
    let Some(own) = language(actions[first]) else {
        return Vec::new();
    };
    let since_last_edit = actions[..first]
        .iter()
        .rposition(|action| action.passed(Tool::Edit))
        .unwrap_or(0);
    let failed = actions[since_last_edit..]
        .iter()
        .filter(|action| action.result.outcome == Outcome::Failed);
    let endings: Vec<&str> = failed
        .filter_map(|action| language(action))
        .filter(|other| *other != own)
        .flat_map(|other| LANGUAGES[other].1)
        .copied()
        .collect();
    let mut files = super::touched(actions[first..].iter().copied(), Tool::Edit);
    files.retain(|file| endings.iter().any(|ending| file.ends_with(ending)));
    files
}

/// What the assistant said of this error: in the error's own terms, or as its first answer to it.
fn explanation<'a>(
    turn: &'a Turn,
    others: &[String],
    error: &str,
    failed: i64,
    passed: i64,
) -> Option<(&'a Message, &'a str)> {
    let next_step = |after: i64| {
        let steps = turn
            .actions
            .iter()
            .filter(|action| action.tool != Tool::Read);
        let mut positions = steps.map(|action| action.place.position);
        positions
            .find(|position| *position > after)
            .unwrap_or(i64::MAX)
    };
    let (answered, acted) = (next_step(failed), next_step(passed));
    let error_terms = terms(error);
    let mut said = said_between(turn, failed, acted).enumerate();
    let (_, (message, statement)) = said.find(|(number, (message, statement))| {
        let words = &statement.words;
        let is_fact = statement.is_lasting() && statement.has_substance() && !statement.leads_on();
        let is_aside = statement.is_narration()
            || words.has(&REPORTING)
            || words.has(&LINTING)
            || statement::has_numbered_part(words)
            || names_any(statement, others);
        if !is_fact || is_aside || statement.points_back() {
            return false;
        }
        let shares_terms = terms(statement.text)
            .iter()
            .any(|term| error_terms.contains(term));
        // After the next step the talk may have moved on.
        if message.place.position <= answered {
            shares_terms || (*number == 0 && !words.has(&["test", "tests"]))
        } else {
            shares_terms && words.has(&CAUSAL)
        }
    })?;
    Some((message, statement.text))
}

fn names_any(statement: &Statement, files: &[String]) -> bool {
    files
        .iter()
        .any(|file| statement.text.contains(base_name(file)))
}

/// Words that share a record with a call come before that call.
fn said_between<'a>(
    turn: &'a Turn,
    from: i64,
    to: i64,
) -> impl Iterator<Item = (&'a Message, &'a Statement<'a>)> {
    turn.spoken()
        .filter(move |(message, _)| {
            message.is_assistant() && (from + 1..=to).contains(&message.place.position)
        })
        .flat_map(|(message, statements)| {
            statements.iter().map(move |statement| (message, statement))
        })
}

#[cfg(test)]
mod tests {
    use super::super::testing::message;
    use super::*;
    use crate::domain::{Role, ToolResult};

    const ERROR: Option<&str> = Some("error[E0308]: mismatched types");

    type Step<'a> = (Tool, &'a str, Outcome, Option<&'a str>);

    fn run(steps: &[Step]) -> Vec<String> {
        run_saying(
            steps,
            &["The `total` field is a float, not an integer. Let me fix that."],
        )
    }

    /// The assistant says `words` after the first step.
    fn run_saying(steps: &[Step], words: &[&str]) -> Vec<String> {
        run_saying_at(steps, words, 11)
    }

    /// The steps are at the positions 10, 20 and so on.
    fn run_saying_at(steps: &[Step], words: &[&str], position: i64) -> Vec<String> {
        let action = |(step, position): (&Step, i64)| Action {
            result: ToolResult {
                outcome: step.2,
                detail: step.3.map(String::from),
            },
            ..Action::new(
                Place {
                    position: position * 10,
                    ..Place::default()
                },
                step.0,
                step.1.into(),
            )
        };
        let actions: Vec<Action> = steps.iter().zip(1..).map(action).collect();
        let said: Vec<_> = words
            .iter()
            .zip(position..)
            .map(|(text, at)| message(Role::Assistant, at, text))
            .collect();
        find(&Turn::new(&said, &actions, &[]))
            .into_iter()
            .map(|finding| finding.content.text)
            .collect()
    }

    #[test]
    fn fail_edit_pass_is_one_fix() {
        let found = run(&[
            (
                Tool::Command,
                "cargo build 2>&1 | tail -5",
                Outcome::Failed,
                ERROR,
            ),
            (Tool::Edit, "src/a.rs", Outcome::Passed, None),
            (
                Tool::Command,
                "cargo build",
                Outcome::Failed,
                Some("error: something else"),
            ),
            (Tool::Edit, "src/b.rs", Outcome::Passed, None),
            (Tool::Command, "cargo build", Outcome::Passed, None),
            (Tool::Command, "cargo build", Outcome::Passed, None),
        ]);
        let expected = "`cargo build` failed with: error[E0308]: mismatched types\n\
                        Fixed by editing src/a.rs, src/b.rs.\n\
                        The `total` field is a float, not an integer.";
        assert_eq!(found, [expected]);
    }

    #[test]
    fn the_explanation_may_share_a_record_with_the_edit() {
        let steps = [
            (Tool::Command, "cargo build", Outcome::Failed, ERROR),
            (Tool::Edit, "src/a.rs", Outcome::Passed, None),
            (Tool::Command, "cargo build", Outcome::Passed, None),
        ];
        let words = ["The `total` field is a float, not an integer."];
        assert_eq!(run_saying_at(&steps, &words, 20).len(), 1);
        assert_eq!(run_saying_at(&steps, &words, 10).len(), 0);
    }

    #[test]
    fn a_fix_needs_a_specific_error_and_its_explanation() {
        let count = |command, error, said, file| {
            let steps = [
                (Tool::Command, command, Outcome::Failed, Some(error)),
                (Tool::Edit, file, Outcome::Passed, None),
                (Tool::Command, command, Outcome::Passed, None),
            ];
            run_saying(&steps, &[said]).len()
        };
        let (error, cause) = (
            "Error: pool exhausted",
            "The pool is too small for eight queries.",
        );
        assert_eq!(count("make", error, cause, "pool.rs"), 1);
        for (command, error, said, file) in [
            ("make", error, "Let me fix that:", "pool.rs"),
            (
                "make",
                error,
                "The linter wants a switch in `run` for that.",
                "pool.rs",
            ),
            (
                "make",
                error,
                "The pool fails without it. Restoring the fix.",
                "pool.rs",
            ),
            ("make", error, cause, "pool_test.go"),
            ("make", "2 failed, 5 passed", cause, "pool.rs"),
            ("make", "pool.go:3:1: undefined: pool", cause, "pool.go"),
            ("make lint", error, cause, "pool.rs"),
            ("docker build .", error, cause, "README.md"),
        ] {
            assert_eq!(
                count(command, error, said, file),
                0,
                "{error} {said} {file}"
            );
        }
    }

    #[test]
    fn two_failures_side_by_side_keep_their_own_files() {
        let found = run(&[
            (Tool::Command, "cargo build", Outcome::Failed, ERROR),
            (
                Tool::Command,
                "npm test",
                Outcome::Failed,
                Some("TypeError: no total"),
            ),
            (Tool::Edit, "ui/cart.ts", Outcome::Passed, None),
            (Tool::Edit, "src/a.rs", Outcome::Passed, None),
            (Tool::Command, "cargo build", Outcome::Passed, None),
        ]);
        assert!(found[0].contains("editing src/a.rs."), "{found:?}");
    }

    #[test]
    fn anything_less_is_none() {
        for (failure, edit, pass) in [
            (("make", Outcome::Failed, ERROR), Outcome::Void, "make"),
            (("make", Outcome::Failed, ERROR), Outcome::Pending, "make"),
            (
                ("make", Outcome::Failed, ERROR),
                Outcome::Passed,
                "make docs",
            ),
            (("make", Outcome::Void, None), Outcome::Passed, "make"),
            (
                ("make", Outcome::Failed, Some("make: command not found")),
                Outcome::Passed,
                "make",
            ),
            (
                ("make", Outcome::Failed, ERROR),
                Outcome::Passed,
                "make 2>&1 | grep -c error",
            ),
            (
                ("./tool", Outcome::Failed, Some("Usage: tool FILE")),
                Outcome::Passed,
                "./tool",
            ),
            (
                ("ls a.rs", Outcome::Failed, Some("ls: a.rs: No such file")),
                Outcome::Passed,
                "ls a.rs",
            ),
        ] {
            let steps = [
                (Tool::Command, failure.0, failure.1, failure.2),
                (Tool::Edit, "a.rs", edit, None),
                (Tool::Command, pass, Outcome::Passed, None),
            ];
            assert_eq!(run(&steps), [""; 0], "{steps:?}");
        }
    }
}
