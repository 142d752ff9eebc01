//! A command's run as an entry: which are worth keeping, and which are the same.

use super::{command, named_enum};
use crate::text::hash;

named_enum! {
    /// How a command ended.
    Verdict { Passed = "passed", Failed = "failed" }
}

/// Programs that look around, or tidy up, in ways that nobody looks up afterwards.
#[rustfmt::skip]
const ROUTINE_PROGRAMS: [&str; 39] = [
    "ls", "cat", "grep", "egrep", "rg", "find", "fd", "head", "tail", "sed", "wc", "tree", "which",
    "echo", "printf", "pwd", "cd", "diff", "stat", "file", "test", "sleep", "mkdir", "nl", "sort",
    "uniq", "cut", "tr", "true", "rm", "mv", "cp", "touch", "chmod", "xxd", "ps", "du", "date",
    "afterword",
];

/// Commits and pull requests are among these, since they are entries of their own.
#[rustfmt::skip]
const ROUTINE_GIT: [&str; 23] = [
    "status", "log", "diff", "show", "branch", "blame", "grep", "ls-files", "ls-tree", "cat-file",
    "rev-parse", "reflog", "describe", "fsck", "remote", "add", "commit", "push", "pull", "fetch",
    "checkout", "switch", "stash",
];
const ROUTINE_GH: [&str; 7] = [
    "view", "list", "diff", "checks", "comment", "create", "edit",
];

/// Whether every command on the line is routine.
pub fn is_routine(line: &str) -> bool {
    let bare = without_quotes(line).replace(">&", ">");
    let before_heredoc = bare.split("<<").next().unwrap_or_default();
    before_heredoc.split([';', '&', '|', '\n']).all(|command| {
        let words: Vec<&str> = command.split_whitespace().collect();
        match words[..] {
            [] => true,
            ["git", "-C", _, verb, ..] | ["git", verb, ..] => ROUTINE_GIT.contains(&verb),
            ["gh", "pr" | "issue", verb, ..] => ROUTINE_GH.contains(&verb),
            ["sed", option, ..] if option.starts_with("-i") => false,
            [program, ..] => program.starts_with('#') || ROUTINE_PROGRAMS.contains(&program),
        }
    })
}

/// Whether it is only the start of a program of several lines, which nobody could run again.
pub fn is_script(line: &str) -> bool {
    let is_code = |line: &&str| !line.is_empty() && !line.starts_with('#');
    let joined = line.replace("\\\n", " ");
    line.ends_with('…') && joined.lines().filter(is_code).count() > 1
}

/// With only the opening mark of each quoted string.
fn without_quotes(line: &str) -> String {
    let mut bare = String::new();
    let mut quote = None;
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        match quote {
            Some(open) if c == open => quote = None,
            None | Some('"') if c == '\\' => {
                chars.next();
            }
            Some(_) => {}
            None => {
                quote = matches!(c, '"' | '\'').then_some(c);
                bare.push(c);
            }
        }
    }
    bare
}

/// Runs are one entry if they differ only in how much output they showed and how long they took.
/// Case and punctuation count, unlike in prose.
pub fn hash(line: &str, outcome: Verdict, error: Option<&str>) -> String {
    let mut words: Vec<&str> = line.split_whitespace().collect();
    if let Some(pipe) = words.iter().rposition(|word| *word == "|")
        && let ["head" | "tail", options @ ..] = &words[pipe + 1..]
        && options.iter().all(|option| is_count(option))
    {
        words.truncate(pipe);
    }
    words.retain(|word| *word != "2>&1");
    let mut error: Vec<&str> = error.unwrap_or_default().split_whitespace().collect();
    error.retain(|word| !is_duration(word));
    let (line, error) = (words.join(" "), error.join(" "));
    hash::content(&hash::key(&[&line, outcome.as_str(), &error]))
}

fn is_count(option: &str) -> bool {
    let mut chars = option.chars();
    chars.all(|c| c.is_ascii_digit() || "-n".contains(c))
}

/// `(0.02s)`, `[15ms]`
fn is_duration(word: &str) -> bool {
    let bare = word.trim_matches(['(', ')', '[', ']']);
    let number = bare.strip_suffix("ms").or(bare.strip_suffix('s'));
    number.is_some_and(|number| number.parse::<f64>().is_ok())
}

/// What calls a failed command to mind when its error comes back. It differs from the signature
/// itself, so that many failures cannot crowd out one bugfix.
pub fn cue(error_line: &str) -> Option<String> {
    command::error_signature(error_line).map(|signature| format!("failed:{signature}"))
}
