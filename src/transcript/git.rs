//! Reads the commits and pull requests that a shell line makes, and what became of them.

use serde::{Deserialize, Serialize};

use super::shell::{self, Joint, Script};
use crate::domain::command;
use crate::redact::redact;
use crate::text::{self, hash};

/// Options of `git` itself that take a value.
const GIT_OPTIONS: [&str; 4] = ["-C", "-c", "--git-dir", "--work-tree"];
/// The short options of `git commit` that take a value.
const VALUE_FLAGS: [char; 5] = ['m', 'F', 'C', 'c', 't'];
const NOTHING_STAGED: [&str; 3] = [
    "nothing to commit",
    "nothing added to commit",
    "no changes added to commit",
];
const FAILURES: [&str; 6] = ["fatal:", "error", "failed", "aborting", "denied", "✖"];
/// How much of a text is looked for in the line that carries it.
const OPENING_CHARS: usize = 12;

#[derive(Debug, PartialEq)]
pub enum Draft {
    Commit {
        message: Option<String>,
        amends: bool,
    },
    PullRequest {
        title: Option<String>,
        body: Option<String>,
    },
}

/// What helps to tell from a line's output whether one of its commands worked.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Clues {
    /// The hash of a commit's subject.
    subject: Option<i64>,
    /// The line can succeed only if this command does.
    is_required: bool,
    /// A push follows that runs only if this command succeeds.
    guards_push: bool,
}

/// A quick test that spares nearly all lines the parser.
pub fn may_write(line: &str) -> bool {
    (line.contains("git") && line.contains(" commit")) || line.contains("gh pr ")
}

pub fn drafts(line: &str) -> Vec<(Draft, Clues)> {
    let script = Script::parse(line);
    let mut drafts = Vec::new();
    for (index, command) in script.commands.iter().enumerate() {
        let words: Vec<&str> = command.words.iter().map(String::as_str).collect();
        let read = |path: &str| script.read(index, path);
        let draft = match (&words[..], git_arguments(&words)) {
            (_, Some(["commit", options @ ..])) => commit(options, read),
            (["gh", "pr", "create" | "new" | "edit", options @ ..], _) => {
                pull_request(options, read)
            }
            _ => None,
        };
        let Some(draft) = draft else { continue };
        let later = &script.commands[index..];
        let guarded: Vec<_> = later
            .windows(2)
            .take_while(|pair| pair[0].joint == Joint::And)
            .map(|pair| &pair[1])
            .collect();
        let mut clues = Clues {
            subject: None,
            is_required: guarded.len() + 1 == later.len(),
            guards_push: guarded
                .iter()
                .any(|next| next.words.iter().any(|word| word == "push")),
        };
        if let Draft::Commit { message, .. } = &draft {
            let subject = message.as_ref().and_then(|all| all.split("\n\n").next());
            clues.subject = subject.map(subject_hash);
        }
        drafts.push((draft, clues));
    }
    drafts
}

/// The line up to the first of the texts that it carries, which are kept on their own.
pub fn before_texts<'a>(line: &'a str, drafts: &[(Draft, Clues)]) -> &'a str {
    let texts = drafts.iter().flat_map(|(draft, _)| match draft {
        Draft::Commit { message, .. } => [message, &None],
        Draft::PullRequest { title, body } => [title, body],
    });
    let starts = texts.flatten().filter_map(|text| {
        line.find(text::head(text, OPENING_CHARS))
            .or_else(|| line.find(['"', '\'']))
    });
    &line[..starts.min().unwrap_or(line.len())]
}

fn subject_hash(subject: &str) -> i64 {
    hash::short(&[redact(&text::one_line(subject)).as_bytes()])
}

/// The subcommand and its arguments, if the words run git.
fn git_arguments<'a>(words: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let (program, mut rest) = words.split_first()?;
    if !matches!(program.rsplit(['/', '\\']).next()?, "git" | "git.exe") {
        return None;
    }
    while let Some(option) = rest.first().filter(|word| word.starts_with('-')) {
        rest = rest.get(if GIT_OPTIONS.contains(option) { 2 } else { 1 }..)?;
    }
    Some(rest)
}

fn known(text: &str) -> Option<String> {
    let text = text.trim();
    (!text.is_empty() && !shell::is_unknown(text)).then(|| text.into())
}

/// An option's name, and the value that is joined to it. `-am` counts as `-m`.
fn split_option<'a>(word: &'a str, value_flags: &[char]) -> (&'a str, Option<&'a str>) {
    if word.starts_with("--") {
        return match word.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (word, None),
        };
    }
    match word.find(value_flags) {
        Some(at) if word.starts_with('-') => {
            let value = Some(&word[at + 1..]).filter(|value| !value.is_empty());
            (&word[at..=at], value)
        }
        _ => ("", None),
    }
}

fn commit(options: &[&str], read: impl Fn(&str) -> Option<String>) -> Option<Draft> {
    let mut paragraphs = Vec::new();
    let mut amends = false;
    let mut options = options.iter().copied();
    while let Some(word) = options.next() {
        let (name, joined) = split_option(word, &VALUE_FLAGS);
        let mut value = || joined.or_else(|| options.next());
        match name {
            "m" | "--message" => paragraphs.extend(known(value()?)),
            "F" | "--file" => paragraphs.extend(read(value()?).as_deref().and_then(known)),
            "--amend" => amends = true,
            "--dry-run" | "--help" => return None,
            "--" => break,
            _ => {}
        }
    }
    let message = known(&paragraphs.join("\n\n"));
    Some(Draft::Commit { message, amends })
}

fn pull_request(options: &[&str], read: impl Fn(&str) -> Option<String>) -> Option<Draft> {
    let (mut title, mut body) = (None, None);
    let mut options = options.iter().copied();
    while let Some(word) = options.next() {
        let (name, joined) = split_option(word, &['t', 'b', 'F']);
        let mut value = || joined.or_else(|| options.next());
        match name {
            "t" | "--title" => title = known(value()?),
            "b" | "--body" => body = known(value()?),
            "F" | "--body-file" => body = read(value()?).as_deref().and_then(known),
            "--dry-run" | "--help" => return None,
            _ => {}
        }
    }
    Some(Draft::PullRequest { title, body })
}

/// What a command that worked has made.
#[derive(Clone, Default)]
pub struct Made {
    /// A commit's hash, or a pull request's address.
    pub name: Option<String>,
    pub files: Vec<String>,
}

/// What a call printed, and how it ended.
pub struct Output<'a> {
    pub text: &'a str,
    pub failed: bool,
    /// The commit that the host saw it make.
    pub commit: Option<&'a str>,
}

impl Output<'_> {
    /// For each of a line's commits, what it made, if it worked.
    pub fn commits(&self, all: &[Clues]) -> Vec<Option<Made>> {
        let mut announced = self.announced();
        let is_each_announced = announced.len() == all.len();
        let mut results = Vec::new();
        for (index, clues) in all.iter().enumerate() {
            let own = announced.iter().position(|(subject, _)| {
                is_each_announced || clues.subject.is_none_or(|own| own == *subject)
            });
            results.push(match own {
                Some(own) => Some(announced.remove(own).1),
                None => self.quiet_commit(*clues, index + 1 == all.len()),
            });
        }
        results
    }

    /// The commits that git announced, each with the hash of its subject.
    fn announced(&self) -> Vec<(i64, Made)> {
        let mut commits: Vec<(i64, Made)> = Vec::new();
        for line in self.text.lines() {
            if let Some((sha, subject)) = command::announced_commit(line) {
                let name = Some(sha.into());
                let files = Vec::new();
                commits.push((subject_hash(subject), Made { name, files }));
            } else if let Some((_, commit)) = commits.last_mut()
                && let Some(change) = line
                    .strip_prefix(" create mode ")
                    .or(line.strip_prefix(" delete mode "))
                && let Some((_, file)) = change.split_once(' ')
            {
                commit.files.push(file.into());
            }
        }
        commits
    }

    fn quiet_commit(&self, clues: Clues, is_last: bool) -> Option<Made> {
        let is_proven = (clues.is_required && !self.failed)
            || (clues.guards_push && self.text.contains("failed to push"));
        let reported = self.commit.filter(|_| is_last);
        if !is_proven && reported.is_none() && self.says(&NOTHING_STAGED) {
            return None;
        }
        let name = reported.or_else(|| self.logged(clues));
        let is_named = reported.is_some() || (name.is_some() && clues.subject.is_some());
        let seems_fine = !self.failed && !self.says(&FAILURES);
        (is_proven || is_named || seems_fine).then(|| Made {
            name: name.map(String::from),
            files: Vec::new(),
        })
    }

    /// The commit's hash, from a `git log --oneline` or `git rev-parse` later in the line.
    fn logged(&self, clues: Clues) -> Option<&str> {
        self.text.lines().find_map(|line| {
            let (sha, mut subject) = line.split_once(' ').unwrap_or((line, ""));
            if subject.starts_with("(HEAD") {
                subject = subject.split_once(") ")?.1;
            }
            let is_own = |own| own == subject_hash(subject) || (subject.is_empty() && !self.failed);
            (command::is_sha(sha) && clues.subject.is_none_or(is_own)).then_some(sha)
        })
    }

    fn says(&self, signs: &[&str]) -> bool {
        let text = self.text.to_lowercase();
        signs.iter().any(|sign| text.contains(sign))
    }

    /// For each of a call's pull requests, what it made, if it worked.
    pub fn pull_requests(&self, all: &[Clues]) -> Vec<Option<Made>> {
        let words = self.text.split(|c: char| c.is_whitespace() || c == '"');
        let mut addresses = words.filter(|word| is_pull_request(word));
        let was_refused = self.text.contains("already exists:");
        let result = |clues: &Clues| {
            let name = addresses.next().map(String::from);
            let worked = name.is_some() || (clues.is_required && !self.failed);
            let files = Vec::new();
            (worked && !was_refused).then_some(Made { name, files })
        };
        all.iter().map(result).collect()
    }
}

impl Clues {
    /// For a call that does nothing else.
    pub fn alone() -> Self {
        Self {
            is_required: true,
            ..Self::default()
        }
    }
}

fn is_pull_request(word: &str) -> bool {
    let number = word.rsplit_once("/pull/").map(|(_, number)| number);
    word.starts_with("http") && number.is_some_and(|number| number.parse::<u64>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(line: &str) -> Vec<String> {
        let found = drafts(line).into_iter().map(|(draft, _)| match draft {
            Draft::Commit { message, .. } => message,
            Draft::PullRequest { body, .. } => body,
        });
        found.flatten().collect()
    }

    #[test]
    fn reads_a_message_however_it_is_given() {
        for line in [
            "git add . && git commit -m \"$(cat <<'EOF'\nA\n\nIt's (b\nEOF\n)\" && git push",
            "git commit -m \"$(cat <<EOF\nA\n\nIt's (b\nEOF)\"",
            "git commit -m A -m \"It's (b\" 2>&1 | tail -3",
            "(cd x; HUSKY=0 git -C a -c b=c commit -qam $'A\\n\\nIt\\'s (b')",
            "git commit --message=A \\\n --message \"It's (b\" # done",
            "git commit -F - <<'EOF' && git push\nA\n\nIt's (b\nEOF",
            "cat <<-EOF | git commit --file=-\n\tA\n\n\tIt's (b\n\tEOF",
            "cat > m <<'EOF'\nA\n\nIt's (b\nEOF\ngit commit -F m",
            "M=$(printf \"A\\n\\nIt's (b\"); git commit -m \"$M\"",
            "git commit -m @'\nA\n\nIt's (b\n'@",
            "gh pr create -t T --body-file - <<'EOF'\nA\n\nIt's (b\nEOF",
        ] {
            assert_eq!(messages(line), ["A\n\nIt's (b"], "{line}");
            for (end, _) in line.char_indices() {
                drafts(&line[..end]);
            }
        }
    }

    #[test]
    fn reads_none_that_is_only_mentioned_or_unknown() {
        for line in [
            "echo \"git commit -m A\"",
            "cat <<EOF\ngit commit -m A\nEOF",
            "# git commit -m A",
            "git commit --dry-run -m A",
            "git commit -m \"$(cat file)\"",
            "git commit -m \"$MESSAGE\"",
            &"$(".repeat(100_000),
        ] {
            assert_eq!(messages(line), [""; 0]);
        }
    }
}
