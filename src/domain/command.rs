//! What can be told from a shell command and its output.

use crate::text::{self, hash, prose::Phrases};

/// Only this much of a line of output is examined.
const MAX_EXAMINED_CHARS: usize = 400;
const MAX_ERROR_CHARS: usize = 240;
const MAX_ERROR_LINES: usize = 3;
/// Further into a line, a word such as "error" is more likely prose.
const HINT_CHARS: usize = 40;
/// Fewer words would fit unrelated errors.
const MIN_SIGNATURE_WORDS: usize = 3;
pub const MIN_SHA_DIGITS: usize = 7;

#[rustfmt::skip]
const OUTPUT_FILTERS: [&str; 10] = [
    "tail", "head", "grep", "egrep", "rg", "tee", "cat", "sed", "less", "sort",
];

/// The command without what varies between two runs of "the same command": a leading `cd`,
/// redirections, filters on its output, and flags that only set verbosity.
pub fn core(command: &str) -> String {
    let mut rest = command.trim();
    while let Some((_, after)) = rest
        .strip_prefix("cd ")
        .and_then(|rest| rest.split_once("&&"))
    {
        rest = after.trim_start();
    }
    without_filters(rest)
        .split_whitespace()
        .filter(|word| !is_noise(word))
        .collect::<Vec<_>>()
        .join(" ")
}

fn without_filters(command: &str) -> &str {
    // A count hides the errors themselves, so its success proves nothing.
    if command.contains("grep -c") || command.contains("| wc") {
        return command;
    }
    for (at, _) in command.match_indices('|') {
        if let Some(program) = command[at + 1..].split_whitespace().next()
            && OUTPUT_FILTERS.contains(&program)
        {
            return &command[..at];
        }
    }
    command
}

fn is_noise(word: &str) -> bool {
    word.starts_with("2>")
        || word.starts_with("--tb=")
        || matches!(word, "-v" | "-vv" | "-q" | "--verbose" | "--quiet")
}

/// Whether the command only looks around or does chores, so that its failure is no fault in the
/// code.
#[rustfmt::skip]
pub fn is_chore(core: &str) -> bool {
    matches!(core.split(' ').next().unwrap_or_default(),
        "" | "ls" | "cat" | "grep" | "rg" | "find" | "fd" | "head" | "tail" | "sed" | "awk" | "wc"
        | "tree" | "which" | "echo" | "printf" | "pwd" | "cd" | "git" | "gh" | "diff" | "stat"
        | "file" | "test" | "[" | "ps" | "pgrep" | "kill" | "pkill" | "lsof" | "sleep" | "mkdir"
        | "rm" | "mv" | "cp" | "touch" | "chmod" | "open" | "nl" | "afterword")
}

/// Whether the command builds, tests or lints. A pipe often hides the exit status of these.
pub fn is_check(command: &str) -> bool {
    let core = core(command);
    if is_chore(&core) {
        return false;
    }
    let before_quotes = core.split(['"', '\'']).next().unwrap_or_default();
    Phrases::of(before_quotes).words().any(names_a_check)
}

#[rustfmt::skip]
fn names_a_check(word: &str) -> bool {
    matches!(word,
        "test" | "tests" | "build" | "check" | "lint" | "clippy" | "nextest" | "tsc" | "typecheck"
        | "pytest" | "unittest" | "vitest" | "jest" | "mypy" | "pyright" | "ruff" | "eslint"
        | "make" | "vet" | "compile" | "rspec" | "phpunit" | "mvn" | "gradle" | "gradlew" | "ctest"
        | "gcc" | "clang" | "rustc" | "javac" | "tox" | "ci")
}

#[rustfmt::skip]
const TALLY_STARTS: [&str; 6] = [
    "error: could not compile", "error: test failed", "error: aborting", "npm ERR!", "npm error",
    "FAIL\t",
];

#[rustfmt::skip]
const DIAGNOSTIC_STARTS: [&str; 5] = [
    "error[", "error: ", "Type error: ", "panic: ", "undefined: ",
];

#[rustfmt::skip]
const DIAGNOSTIC_PARTS: [&str; 6] = [
    ": error TS", " - error TS", " - error: ", ": error: ", ": error ", ": undefined: ",
];

const FAILED_TEST_STARTS: [&str; 5] = ["FAILED ", "FAIL ", "FAIL:", "--- FAIL:", "not ok "];

const FAILED_BUILD_PARTS: [&str; 4] = ["BUILD FAILED", "BUILD FAILURE", "make: ***", "ELIFECYCLE"];

/// Output that proves a failure by itself, from the most telling kind of line to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Diagnostic,
    Exception,
    FailedTest,
    Tally,
}

fn evidence(line: &str) -> Option<Evidence> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| line.starts_with(prefix));
    let has = |parts: &[&str]| parts.iter().any(|part| line.contains(part));
    // These go first, since some of them start like a diagnostic.
    if starts(&TALLY_STARTS) {
        Some(Evidence::Tally)
    } else if starts(&DIAGNOSTIC_STARTS)
        || has(&DIAGNOSTIC_PARTS)
        || is_pytest_diagnostic(line)
        || is_go_diagnostic(line)
    {
        Some(Evidence::Diagnostic)
    } else if is_exception(line) {
        Some(Evidence::Exception)
    } else if starts(&FAILED_TEST_STARTS)
        || line.ends_with("... FAILED")
        || line.contains("panicked at")
    {
        Some(Evidence::FailedTest)
    } else if line == "FAIL" || has(&FAILED_BUILD_PARTS) || counts_failures(line) {
        Some(Evidence::Tally)
    } else {
        None
    }
}

/// `KeyError: 'id'`, with or without pytest's `E` in front.
fn is_exception(line: &str) -> bool {
    let Some((name, _)) = line.trim_start_matches("E ").trim_start().split_once(": ") else {
        return false;
    };
    !name.contains(' ') && (name.ends_with("Error") || name.ends_with("Exception"))
}

/// `2 failed`, but not `0 failed`.
fn counts_failures(line: &str) -> bool {
    if !line.contains(" fail") && !line.contains(" error") {
        return false;
    }
    let words: Vec<&str> = line.split([' ', ',', ';', '.']).collect();
    words.windows(2).any(|pair| {
        matches!(pair[1], "failed" | "failing" | "error" | "errors")
            && pair[0].parse::<u32>().is_ok_and(|count| count > 0)
    })
}

/// `FAILED a.py::test_b - KeyError: 'id'`, unless the reason was cut short.
fn is_pytest_diagnostic(line: &str) -> bool {
    line.starts_with("FAILED ") && line.contains(" - ") && !line.ends_with("...")
}

/// `./main.go:12:3: declared and not used: x`
fn is_go_diagnostic(line: &str) -> bool {
    line.split_once(": ").is_some_and(|(place, _)| {
        place.contains(".go:") && place.matches(':').count() == 2 && !place.contains(' ')
    })
}

/// Words that suggest a failure without proving one.
#[rustfmt::skip]
const ERROR_HINTS: [&str; 8] = [
    "error", "failed", "fatal", "cannot", "not found", "invalid", "undefined", "expected",
];

/// The one line that best says why a command failed. Unless the failure is `certain`, only a
/// line that proves one counts.
pub fn error_line(output: &str, certain: bool) -> Option<String> {
    let output = text::sanitise(output);
    let lines = || {
        output
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with("Exit code "))
    };
    let proof = lines()
        .filter_map(|line| Some((evidence(text::head(line, MAX_EXAMINED_CHARS))?, line)))
        .min_by_key(|(evidence, _)| *evidence);
    let line = match proof {
        Some((_, line)) => line,
        None if certain => lines()
            .find(|line| is_usage(line))
            .or_else(|| lines().find(|line| hints_at_error(line)))
            .or_else(|| lines().next_back())?,
        None => return None,
    };
    Some(tidy(line))
}

fn tidy(line: &str) -> String {
    let line = line.trim_matches(['=', ' ']).trim_start_matches("E  ");
    text::clip(&text::one_line(line), MAX_ERROR_CHARS)
}

/// [`error_line`], and then a few more that speak of an error.
pub fn error_lines(output: &str, certain: bool) -> Vec<String> {
    let Some(best) = error_line(output, certain) else {
        return Vec::new();
    };
    let output = text::sanitise(output);
    let lines: Vec<&str> = output.lines().map(str::trim).collect();
    // A panic's message stands on the line after its place.
    let messages = lines
        .windows(2)
        .filter(|pair| pair[0].contains("panicked at") && pair[0].ends_with(':'))
        .map(|pair| &pair[1]);
    let proofs = lines.iter().filter(|line| {
        evidence(text::head(line, MAX_EXAMINED_CHARS)).is_some_and(|kind| kind != Evidence::Tally)
    });
    let hints = lines.iter().filter(|line| {
        hints_at_error(text::head(line, HINT_CHARS)) && !is_tally(line) && !reports_a_pass(line)
    });
    let mut kept = vec![best];
    for line in messages.chain(proofs).chain(hints).map(|line| tidy(line)) {
        if !line.is_empty() && !kept.contains(&line) {
            kept.push(line);
        }
        if kept.len() == MAX_ERROR_LINES {
            break;
        }
    }
    kept
}

/// The name of a test that passed may well speak of errors.
fn reports_a_pass(line: &str) -> bool {
    const STARTS: [&str; 7] = ["✓", "✔", "ok ", "(pass)", "--- PASS", "=== ", "PASS"];
    STARTS.iter().any(|start| line.starts_with(start))
        || line.ends_with("... ok")
        || line.contains(" PASSED")
        || line.contains(" 0 failed")
}

fn is_usage(line: &str) -> bool {
    const USAGE: &str = "usage:";
    line.get(..USAGE.len())
        .is_some_and(|start| start.eq_ignore_ascii_case(USAGE))
}

fn hints_at_error(line: &str) -> bool {
    Phrases::of(text::head(line, MAX_EXAMINED_CHARS)).has(&ERROR_HINTS)
}

/// What stays the same when an error comes back: its words, without folders or free-standing
/// numbers.
pub fn error_signature(line: &str) -> Option<String> {
    let names = line
        .split_whitespace()
        .map(|word| word.rsplit(['/', '\\']).next().unwrap_or(word));
    let is_number = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit());
    let words: Vec<&str> = names
        .flat_map(text::words::words)
        .filter(|word| !is_number(word))
        .collect();
    if words.len() < MIN_SIGNATURE_WORDS || is_tally(line) {
        return None;
    }
    Some(hash::key(&[&words.join(" ").to_lowercase()]))
}

/// A line such as "2 failed, 5 passed" fits every failure there is.
pub fn is_tally(line: &str) -> bool {
    evidence(line) == Some(Evidence::Tally)
}

/// `1a2b3c4 Subject`, from the line that `git commit` prints.
pub fn commit(output: &str) -> Option<String> {
    let (sha, subject) = output.lines().find_map(announced_commit)?;
    Some(format!("{sha} {subject}"))
}

/// The hash and subject in `[main 1a2b3c4] Subject`.
pub fn announced_commit(line: &str) -> Option<(&str, &str)> {
    let (place, subject) = line.strip_prefix('[')?.split_once("] ")?;
    let (_, sha) = place.rsplit_once(' ')?;
    is_sha(sha).then_some((sha, subject))
}

pub fn is_sha(word: &str) -> bool {
    word.len() >= MIN_SHA_DIGITS && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether two hashes, each of any length from [`MIN_SHA_DIGITS`] up, name one commit.
pub fn is_same_sha(one: &str, other: &str) -> bool {
    let mut digits = one.bytes().zip(other.bytes());
    is_sha(one) && is_sha(other) && digits.all(|(a, b)| a.eq_ignore_ascii_case(&b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_command_has_one_core() {
        assert_eq!(
            core("cd /app && cargo  test -q 2>&1 | tail -30"),
            "cargo test"
        );
        assert_ne!(core("pytest a.py"), core("pytest b.py"));
        assert!(is_check("cd ui && npm run build") && !is_check("grep -r error build/"));
    }

    #[test]
    fn picks_the_telling_line() {
        for (output, expected) in [
            (
                "Compiling\nerror[E0308]: mismatched types\nerror: could not compile `a`",
                "error[E0308]: mismatched types",
            ),
            (
                "Traceback (most recent call last):\n  File \"a.py\"\nKeyError: 'id'",
                "KeyError: 'id'",
            ),
            (
                "--- FAIL: TestAdd (0.00s)\nFAIL\nFAIL\tshop\t0.1s",
                "--- FAIL: TestAdd (0.00s)",
            ),
            (
                "\x1b[31mTests  2 failed | 9 passed\x1b[0m",
                "Tests 2 failed | 9 passed",
            ),
        ] {
            assert_eq!(error_line(output, false).as_deref(), Some(expected));
        }
        assert_eq!(
            error_line(
                "test handles_error ... ok\ntest result: ok. 3 passed; 0 failed",
                false
            ),
            None
        );
        assert_eq!(
            error_line("Exit code 2\nno rule for lunch", true).as_deref(),
            Some("no rule for lunch")
        );
    }

    #[test]
    fn a_signature_survives_moved_lines() {
        let signature =
            error_signature("/a/src/x.ts(12,3): error TS2304: Cannot find name 'pool'.");
        assert_eq!(
            signature,
            error_signature("src/x.ts(40,1): error TS2304: Cannot find name 'pool'.")
        );
        assert_ne!(
            signature,
            error_signature("src/x.ts(40,1): error TS2304: Cannot find name 'user'.")
        );
        assert_eq!(error_signature("2 failed, 5 passed in the run"), None);
    }
}
