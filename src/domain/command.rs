//! What can be told from a shell command and its output.

use crate::text::{self, hash, prose::Phrases};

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
    let filters = [
        "tail", "head", "grep", "egrep", "rg", "tee", "cat", "sed", "less", "sort",
    ];
    // A count hides the errors themselves, so its success proves nothing.
    let counts = rest.contains("grep -c") || rest.contains("| wc");
    let is_filter = |at: &usize| {
        !counts
            && rest[at + 1..]
                .split_whitespace()
                .next()
                .is_some_and(|word| filters.contains(&word))
    };
    let end = rest
        .match_indices('|')
        .map(|(at, _)| at)
        .find(is_filter)
        .unwrap_or(rest.len());
    let is_noise = |word: &&str| {
        word.starts_with("2>")
            || word.starts_with("--tb=")
            || matches!(*word, "-v" | "-vv" | "-q" | "--verbose" | "--quiet")
    };
    rest[..end]
        .split_whitespace()
        .filter(|word| !is_noise(word))
        .collect::<Vec<_>>()
        .join(" ")
}

/// Whether the command only looks around or does chores, so that its failure is no fault in the code.
#[rustfmt::skip]
pub fn is_chore(core: &str) -> bool {
    matches!(core.split(' ').next().unwrap_or_default(),
        "" | "ls" | "cat" | "grep" | "rg" | "find" | "fd" | "head" | "tail" | "sed" | "awk" | "wc" | "tree" | "which"
        | "echo" | "printf" | "pwd" | "cd" | "git" | "gh" | "diff" | "stat" | "file" | "test" | "[" | "ps" | "pgrep"
        | "kill" | "pkill" | "lsof" | "sleep" | "mkdir" | "rm" | "mv" | "cp" | "touch" | "chmod" | "open" | "nl" | "afterword")
}

/// Whether the command builds, tests or lints. A pipe often hides the exit status of these.
#[rustfmt::skip]
pub fn is_check(command: &str) -> bool {
    let core = core(command);
    !is_chore(&core) && Phrases::of(core.split(['"', '\'']).next().unwrap_or_default()).words().any(|word| matches!(word,
        "test" | "tests" | "build" | "check" | "lint" | "clippy" | "nextest" | "tsc" | "typecheck" | "pytest" | "unittest"
        | "vitest" | "jest" | "mypy" | "pyright" | "ruff" | "eslint" | "make" | "vet" | "compile" | "rspec" | "phpunit"
        | "mvn" | "gradle" | "gradlew" | "ctest" | "gcc" | "clang" | "rustc" | "javac" | "tox" | "ci"))
}

/// Output that proves a failure by itself, from the most telling kind of line to the least.
fn failure_rank(line: &str) -> Option<u8> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| line.starts_with(prefix));
    let has = |parts: &[&str]| parts.iter().any(|part| line.contains(part));
    let exception = line
        .trim_start_matches("E ")
        .trim_start()
        .split_once(": ")
        .is_some_and(|(name, _)| {
            !name.contains(' ') && (name.ends_with("Error") || name.ends_with("Exception"))
        });
    let counts_failures = || {
        let words: Vec<&str> = line.split([' ', ',', ';', '.']).collect();
        words.windows(2).any(|pair| {
            matches!(pair[1], "failed" | "failing" | "error" | "errors")
                && pair[0].parse::<u32>().is_ok_and(|count| count > 0)
        })
    };
    if starts(&[
        "error: could not compile",
        "error: test failed",
        "error: aborting",
        "npm ERR!",
        "npm error",
        "FAIL\t",
    ]) {
        Some(3)
    } else if starts(&[
        "error[",
        "error: ",
        "Type error: ",
        "panic: ",
        "undefined: ",
    ]) || has(&[
        ": error TS",
        " - error TS",
        " - error: ",
        ": error: ",
        ": error ",
        ": undefined: ",
    ]) || (line.starts_with("FAILED ") && line.contains(" - ") && !line.ends_with("..."))
        || is_go_diagnostic(line)
    {
        Some(0)
    } else if exception {
        Some(1)
    } else if starts(&["FAILED ", "FAIL ", "FAIL:", "--- FAIL:", "not ok "])
        || line.ends_with("... FAILED")
        || has(&["panicked at"])
    {
        Some(2)
    } else if line == "FAIL"
        || has(&["BUILD FAILED", "BUILD FAILURE", "make: ***", "ELIFECYCLE"])
        || (has(&[" fail", " error"]) && counts_failures())
    {
        Some(3)
    } else {
        None
    }
}

/// `./main.go:12:3: declared and not used: x`
fn is_go_diagnostic(line: &str) -> bool {
    line.split_once(": ").is_some_and(|(place, _)| {
        place.contains(".go:") && place.matches(':').count() == 2 && !place.contains(' ')
    })
}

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
    let ranked = lines().filter_map(|line| Some((failure_rank(text::head(line, 400))?, line)));
    let proof = ranked.min_by_key(|(rank, _)| *rank);
    let hints = |line: &&str| {
        Phrases::of(text::head(line, 400)).has(&[
            "error",
            "failed",
            "fatal",
            "cannot",
            "not found",
            "invalid",
            "undefined",
            "expected",
        ])
    };
    let line = match proof {
        Some((_, line)) => line,
        None if certain => {
            let is_usage = |line: &&str| {
                line.get(..6)
                    .is_some_and(|start| start.eq_ignore_ascii_case("usage:"))
            };
            lines()
                .find(is_usage)
                .or_else(|| lines().find(hints))
                .or_else(|| lines().next_back())?
        }
        None => return None,
    };
    Some(text::clip(
        &text::one_line(line.trim_matches(['=', ' ']).trim_start_matches("E  ")),
        240,
    ))
}

/// What stays the same when an error comes back: its words, without folders or free-standing numbers.
pub fn error_signature(line: &str) -> Option<String> {
    let names = line
        .split_whitespace()
        .map(|word| word.rsplit(['/', '\\']).next().unwrap_or(word));
    let is_number = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit());
    let words: Vec<&str> = names
        .flat_map(text::words::words)
        .filter(|word| !is_number(word))
        .collect();
    (words.len() >= 3 && !is_tally(line)).then(|| hash::key(&[&words.join(" ").to_lowercase()]))
}

/// A line such as "2 failed, 5 passed" fits every failure there is.
pub fn is_tally(line: &str) -> bool {
    failure_rank(line) == Some(3)
}

/// `1a2b3c4 Subject`, from the line that `git commit` prints.
pub fn commit(output: &str) -> Option<String> {
    output.lines().find_map(|line| {
        let (place, subject) = line.strip_prefix('[')?.split_once("] ")?;
        let (_, sha) = place.rsplit_once(' ')?;
        (sha.len() >= 7 && sha.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .then(|| format!("{sha} {subject}"))
    })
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
