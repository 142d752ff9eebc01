//! Reads any number of a clone's files through one `git cat-file`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use super::git;

const DAMAGED: &str = "git cannot read a file of the clone";

pub struct Blobs {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

enum Answer {
    Missing,
    /// It is too large, or no file.
    Unfit,
    Content(Vec<u8>),
}

impl Blobs {
    pub fn start(mut git: Command) -> Result<Self> {
        git.args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = git::spawn(&mut git)?;
        Ok(Self {
            requests: child.stdin.take().context("git has no input")?,
            answers: BufReader::new(child.stdout.take().context("git has no output")?),
            child,
        })
    }

    /// The content with this id, or `None` if it has more than `limit` bytes.
    pub fn with_id(&mut self, id: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        match self.ask(id, limit).context(DAMAGED)? {
            Answer::Missing => bail!(DAMAGED),
            Answer::Unfit => Ok(None),
            Answer::Content(content) => Ok(Some(content)),
        }
    }

    /// `None` unless there is a commit, and it has a file of at most `limit` bytes at the path.
    pub fn at(&mut self, commit: Option<&str>, path: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        let Some(commit) = commit else {
            return Ok(None);
        };
        let answer = self.ask(&format!("{commit}:{path}"), limit);
        match answer.context(DAMAGED)? {
            Answer::Missing | Answer::Unfit => Ok(None),
            Answer::Content(content) => Ok(Some(content)),
        }
    }

    fn ask(&mut self, name: &str, limit: u64) -> Result<Answer> {
        self.requests.write_all(format!("{name}\n").as_bytes())?;
        let mut heading = String::new();
        ensure!(self.answers.read_line(&mut heading)? > 0, "git has ended");
        let [_id, kind, size] = heading.split_whitespace().collect::<Vec<_>>()[..] else {
            return Ok(Answer::Missing);
        };
        let size: u64 = size.parse()?;
        // A line break follows the content.
        let mut body = self.answers.by_ref().take(size + 1);
        if kind != "blob" || size > limit {
            io::copy(&mut body, &mut io::sink())?;
            return Ok(Answer::Unfit);
        }
        let mut content = Vec::new();
        body.read_to_end(&mut content)?;
        ensure!(content.len() as u64 > size, "git has ended");
        content.pop();
        Ok(Answer::Content(content))
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
