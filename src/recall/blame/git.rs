//! Asks the installed `git`. Nothing that a person gave can be taken for an option.

use std::fmt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::domain::command::{MIN_SHA_DIGITS, is_sha};
use crate::domain::time::{self, Millis};
use crate::text;

pub struct Commit {
    pub hash: String,
    /// The author's time, which a rebase keeps.
    pub at: Millis,
    pub subject: String,
    pub body: String,
    pub files: Vec<String>,
}

impl fmt::Display for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (hash, date) = (text::head(&self.hash, MIN_SHA_DIGITS), time::date(self.at));
        write!(f, "Commit {hash}, {date}: {}", self.subject)
    }
}

/// The commit that last changed a line, and the file's path as of then.
pub struct Origin {
    pub hash: String,
    pub file: String,
}

pub fn commit(folder: &Path, revision: &str) -> Result<Commit> {
    ensure!(!revision.starts_with('-'), "{revision:?} is no commit");
    let arguments = [
        "log",
        "-1",
        "-z",
        "--no-show-signature",
        "--no-relative",
        "--name-only",
        "--format=%H%x00%at%x00%s%x00%b",
        &format!("{revision}^{{commit}}"),
        "--",
    ];
    let output = run(folder, &arguments)?;
    let mut fields = output.split('\0').map(|field| field.trim().to_string());
    let mut next = || fields.next().context("git described no commit");
    Ok(Commit {
        hash: next()?,
        at: next()?.parse::<Millis>()?.saturating_mul(1000),
        subject: next()?,
        body: next()?,
        files: fields.filter(|file| !file.is_empty()).collect(),
    })
}

/// Returns `None` for a line that is not committed yet.
pub fn origin(file: &Path, line: usize) -> Result<Option<Origin>> {
    let folder = file.parent().context("it is no file")?;
    let name = file.file_name().context("it is no file")?.to_string_lossy();
    let range = format!("-L{line},{line}");
    let arguments = [
        "blame",
        "--porcelain",
        "--no-textconv",
        "-w",
        &range,
        "--",
        &name,
    ];
    let output = run(folder, &arguments)?;
    let hash = output.split(' ').next().filter(|hash| is_sha(hash));
    let hash = hash.context("git named no commit")?;
    if hash.bytes().all(|digit| digit == b'0') {
        return Ok(None);
    }
    let file = output
        .lines()
        .find_map(|line| line.strip_prefix("filename "));
    Ok(Some(Origin {
        hash: hash.into(),
        file: file.context("git named no file")?.into(),
    }))
}

fn run(folder: &Path, arguments: &[&str]) -> Result<String> {
    let output = Command::new("git")
        // A repository's configuration may name a program for the first.
        .args(["-c", "core.fsmonitor=false", "-c", "core.quotePath=false"])
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .context("git could not be run")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let reason = complaint.lines().next().unwrap_or("git failed");
    ensure!(
        output.status.success(),
        "{}",
        reason.trim_start_matches("fatal: ")
    );
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
