//! A command fails, files are edited, and the same command passes.

use std::collections::HashMap;

use super::statement::Statement;
use super::{Finding, MAX_TITLE_CHARS, Turn, observation, spans_of};
use crate::domain::{
    Action, MemoryType, Message, Outcome, Place, Role, Tool, command, extend_unique,
};
use crate::project::base_name;
use crate::text::{self, prose};

const CONFIDENCE: f64 = 0.9;
const MAX_NAMED_FILES: usize = 6;

/// Errors that come from calling a command wrongly, whatever was edited afterwards.
const MISUSE: [&str; 11] = [
    "usage:",
    "--help",
    "command not found",
    "file or directory not found",
    "no tests ran",
    "no tests collected",
    "unknown option",
    "unrecognized arguments",
    "unexpected argument",
    "could not find `cargo.toml`",
    "cd: ",
];

/// Words of a sentence that is about a fault or its repair.
#[rustfmt::skip]
const CUES: [&str; 14] = [
    "fix", "fixed", "bug", "error", "issue", "problem", "cause", "because", "was", "were",
    "missing", "wrong", "instead", "failed",
];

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
    let error = action
        .result
        .detail
        .as_deref()
        .unwrap_or_default()
        .to_lowercase();
    !error.is_empty()
        && !command::is_chore(&command::core(&action.target))
        && !MISUSE.iter().any(|sign| error.contains(sign))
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
    let errors: Vec<&str> = failures
        .iter()
        .filter_map(|index| actions[*index].result.detail.as_deref())
        .collect();
    // A retry that passes after a change to the docs was a fluke.
    let is_about_docs = [errors[0], &pass.target].iter().any(|text| {
        ["md", "doc", "spell"]
            .iter()
            .any(|sign| text.contains(sign))
    });
    if files
        .iter()
        .all(|file| file.ends_with(".md") && !is_about_docs)
    {
        return None;
    }

    let (failed, passed) = (actions[failures[0]].place.position, pass.place.position);
    if said_between(turn, failed, passed).any(|(_, statement)| statement.words.has(&STAGED)) {
        return None;
    }

    let command = text::clip(&command::core(&pass.target), 120);
    let mut text = format!(
        "`{command}` failed with: {}\nFixed by editing {}.",
        errors[0],
        listed(&files)
    );
    let mut place = Place {
        role: Some(Role::Assistant),
        ..pass.place.clone()
    };
    let mut quotes = Vec::new();
    let mut spans = Vec::new();
    let explained = explanation(
        turn,
        &others,
        failed,
        actions[first_edit].place.position,
        passed,
    );
    if let Some((source, sentences)) = explained.or_else(|| remedy(turn, &others, failed, passed)) {
        // The items of a list end in no full stop.
        let separator = if sentences[0].ends_with(['.', '!', '。']) {
            " "
        } else {
            "; "
        };
        text = format!("{text}\n{}", text::clip(&sentences.join(separator), 600));
        spans = spans_of(&sentences, source);
        quotes = sentences.into_iter().map(String::from).collect();
        // It is keyed by the passing call, which stays the same while the turn grows.
        place = Place {
            record: place.record,
            at: place.at,
            ..source.place.clone()
        };
    }

    if quotes.is_empty() && command::is_tally(errors[0]) {
        // It would say neither what went wrong nor why.
        return None;
    }
    let mut content = observation(MemoryType::Bugfix, text, CONFIDENCE);
    content.title = Some(text::clip(
        &format!("Fixed: {}", errors[0]),
        MAX_TITLE_CHARS,
    ));
    content.files = files;
    content.detail.quotes = quotes;
    content.detail.spans = spans;
    extend_unique(
        &mut content.detail.errors,
        errors.into_iter().filter_map(command::error_signature),
    );
    Some(Finding::new(content, place))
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
        let words = prose::Phrases::of(&command::core(&action.target));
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

/// What the assistant said about the failure: before its first edit, or else later, up to just after the pass.
fn explanation<'a>(
    turn: &'a Turn,
    others: &[String],
    failed: i64,
    edited: i64,
    passed: i64,
) -> Option<(&'a Message, Vec<&'a str>)> {
    let next_call = turn
        .actions
        .iter()
        .map(|action| action.place.position)
        .find(|position| *position > passed);
    let explains = |statement: &&Statement| {
        let is_report = statement
            .words
            .has(&["pass", "passes", "passing", "passed", "green"])
            && !statement.words.starts(&["fixed"]);
        let is_about_itself =
            statement
                .words
                .has(&["i can", "i've successfully", "i have successfully"]);
        statement.has_substance()
            && !is_about_itself
            && !statement.is_narration()
            && !statement.is_hedged()
            && !statement.leads_on()
            && !is_report
            && !names_any(statement, others)
    };
    let said = turn.spoken().filter(|(message, _)| {
        message.is_assistant()
            && message.place.position > failed
            && next_call.is_none_or(|next| message.place.position < next)
    });
    let candidates = said.filter_map(|(message, statements)| {
        // After the first edit the talk may have moved on.
        let is_tied = |statement: &&Statement| {
            message.place.position <= edited
                || statement.words.has(&CUES)
                || super::mentions::names_code(statement.text)
        };
        let mut sentences: Vec<&str> = statements
            .iter()
            .filter(explains)
            .filter(is_tied)
            .take(2)
            .map(|statement| statement.text)
            .collect();
        if sentences.is_empty() && message.place.position < passed {
            sentences.extend(insight_sentence(&message.text));
        }
        (!sentences.is_empty()).then_some((message, sentences))
    });
    // The last word before the first edit is the diagnosis that was acted on, unless it only adds to one.
    candidates.min_by_key(|(message, sentences)| {
        let place = &message.place;
        let only_adds = prose::Phrases::of(sentences[0]).has(&["also"]);
        if place.position <= edited {
            (0, only_adds, -place.position)
        } else {
            (1, only_adds, place.position)
        }
    })
}

/// Where nothing says why it failed, a "Let me fix it by…" still says how it was mended.
fn remedy<'a>(
    turn: &'a Turn,
    others: &[String],
    failed: i64,
    passed: i64,
) -> Option<(&'a Message, Vec<&'a str>)> {
    let (message, statement) = said_between(turn, failed, passed).find(|(_, statement)| {
        let means = statement
            .words
            .after(&["fix"])
            .and_then(|rest| rest.after(&["by"]));
        means.is_some_and(|means| means.word_count() >= 3)
            && !statement.is_hedged()
            && !names_any(statement, others)
    })?;
    Some((message, vec![statement.text.trim_end_matches(':')]))
}

fn names_any(statement: &Statement, files: &[String]) -> bool {
    files
        .iter()
        .any(|file| statement.text.contains(base_name(file)))
}

fn said_between<'a>(
    turn: &'a Turn,
    from: i64,
    to: i64,
) -> impl Iterator<Item = (&'a Message, &'a Statement<'a>)> {
    turn.spoken()
        .filter(move |(message, _)| {
            message.is_assistant() && (from..to).contains(&message.place.position)
        })
        .flat_map(|(message, statements)| {
            statements.iter().map(move |statement| (message, statement))
        })
}

/// In the Explanatory style, the explanation is often all inside a block.
fn insight_sentence(message: &str) -> Option<&str> {
    let body = super::insight::find(message, &Default::default())
        .into_iter()
        .next()?
        .text;
    let blocks = prose::blocks(&body);
    let first = *prose::sentences(blocks.first()?.text).first()?;
    message.find(first).map(|at| &message[at..at + first.len()])
}

#[cfg(test)]
mod tests {
    use super::super::testing::message;
    use super::*;
    use crate::domain::ToolResult;

    const ERROR: Option<&str> = Some("error[E0308]: mismatched types");

    fn run(steps: &[(Tool, &str, Outcome, Option<&str>)]) -> Vec<String> {
        run_saying(
            steps,
            &["The `total` field is a float, not an integer. Let me fix that."],
        )
    }

    /// The assistant says `words` after the first step.
    fn run_saying(steps: &[(Tool, &str, Outcome, Option<&str>)], words: &[&str]) -> Vec<String> {
        let action = |(step, position): (&(Tool, &str, Outcome, Option<&str>), i64)| Action {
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
            .zip(11..)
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
        let expected = "`cargo build` failed with: error[E0308]: mismatched types\nFixed by editing src/a.rs, src/b.rs.\n\
                        The `total` field is a float, not an integer.";
        assert_eq!(found, [expected]);
    }

    #[test]
    fn the_explanation_is_the_cause_or_else_the_remedy() {
        let steps = [
            (Tool::Command, "cargo build", Outcome::Failed, ERROR),
            (Tool::Edit, "src/a.rs", Outcome::Passed, None),
            (Tool::Command, "cargo build", Outcome::Passed, None),
        ];
        let last_line = |words: &[&str]| {
            run_saying(&steps, words)[0]
                .lines()
                .last()
                .unwrap()
                .to_string()
        };
        let (cause, remedy) = (
            "The `total` field is a float now.",
            "Let me fix it by rounding the total",
        );
        assert_eq!(
            last_line(&[cause, "The `tax` field also has the old type."]),
            cause
        );
        assert_eq!(last_line(&[remedy, cause]), cause);
        assert_eq!(last_line(&[&format!("{remedy}:")]), remedy);
        assert_eq!(
            last_line(&["Let me fix that:"]),
            "Fixed by editing src/a.rs."
        );
        assert_eq!(
            last_line(&["- Made `total` a float again\n- Dropped the `round` call"]),
            "Made `total` a float again; Dropped the `round` call"
        );
        assert_eq!(
            run_saying(
                &steps,
                &["It fails without the `round` call. Now restoring the fix."]
            ),
            [""; 0]
        );
    }

    #[test]
    fn two_failures_side_by_side_keep_their_own_files() {
        let found = run(&[
            (Tool::Command, "cargo build", Outcome::Failed, ERROR),
            (
                Tool::Command,
                "npm test",
                Outcome::Failed,
                Some("TypeError: total is undefined"),
            ),
            (Tool::Edit, "ui/cart.ts", Outcome::Passed, None),
            (Tool::Edit, "src/a.rs", Outcome::Passed, None),
            (Tool::Command, "cargo build", Outcome::Passed, None),
            (Tool::Command, "npm test", Outcome::Passed, None),
        ]);
        assert!(
            found[0].contains("editing src/a.rs.") && found[1].contains("editing ui/cart.ts."),
            "{found:?}"
        );
    }

    #[test]
    fn a_change_to_the_docs_fixes_no_network() {
        let steps = [
            (
                Tool::Command,
                "npm install",
                Outcome::Failed,
                Some("Error: connect ETIMEDOUT"),
            ),
            (Tool::Edit, "README.md", Outcome::Passed, None),
            (Tool::Command, "npm install", Outcome::Passed, None),
        ];
        assert_eq!(run(&steps), [""; 0]);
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
