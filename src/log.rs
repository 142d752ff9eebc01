//! A bounded log of what went wrong where nobody was watching.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::domain::time::{self, Millis};
use crate::paths::{Paths, with_suffix};
use crate::{platform, redact, text};

/// The log is rotated once at this size, so at most twice as much is kept.
const MAX_BYTES: u64 = 128 * 1024;
const MAX_MESSAGE_CHARS: usize = 500;
/// How much of an error is redacted before it is cut to one message.
const MAX_ERROR_CHARS: usize = 2000;

pub struct Log {
    pub path: PathBuf,
}

impl Log {
    pub fn new(paths: &Paths) -> Self {
        Self {
            path: paths.data.join("afterword.log"),
        }
    }

    fn rotated(&self) -> PathBuf {
        with_suffix(&self.path, ".1")
    }

    /// Holds the last failure until a session has been told of it.
    fn unreported(&self) -> PathBuf {
        self.path.with_file_name("unreported")
    }

    /// Logs a failure, and leaves it for the next SessionStart to report.
    pub fn failure(&self, error: &anyhow::Error) {
        let message = describe(error);
        self.append("error", &message);
        if let Ok(mut file) = platform::open_private(
            &self.unreported(),
            OpenOptions::new().write(true).truncate(true),
        ) {
            let _ = file.write_all(message.as_bytes());
        }
    }

    pub fn warning(&self, message: &str) {
        self.append(
            "warning",
            &text::excerpt(&redact::redact(message), MAX_MESSAGE_CHARS),
        );
    }

    /// Errors are dropped: this is the place of last resort.
    fn append(&self, level: &str, message: &str) {
        if fs::metadata(&self.path).is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
            let _ = fs::rename(&self.path, self.rotated());
        }
        if let Ok(mut file) = platform::open_private(&self.path, OpenOptions::new().append(true)) {
            let line = format!("{} {level} {message}\n", time::iso(time::now()));
            let _ = file.write_all(line.as_bytes());
        }
    }

    /// Applies today's redaction to what was logged earlier.
    pub fn redact(&self) {
        for path in [&self.path, &self.rotated(), &self.unreported()] {
            let Ok(old) = fs::read_to_string(path) else {
                continue;
            };
            let new: String = old.split_inclusive('\n').map(redact::redact).collect();
            if new != old {
                let _ = fs::write(path, new);
            }
        }
    }

    pub fn take_unreported(&self) -> Option<String> {
        let message = fs::read_to_string(self.unreported()).ok()?;
        let _ = fs::remove_file(self.unreported());
        // A full disk can leave the file without its text.
        Some(if message.is_empty() {
            "the disk may have been full".into()
        } else {
            message
        })
    }

    pub fn last_failure(&self) -> Option<(Millis, String)> {
        last_failure_in(&self.path).or_else(|| last_failure_in(&self.rotated()))
    }
}

fn last_failure_in(path: &Path) -> Option<(Millis, String)> {
    let bytes = fs::read(path).ok()?;
    String::from_utf8_lossy(&bytes)
        .lines()
        .rev()
        .find_map(parse_failure)
}

fn parse_failure(line: &str) -> Option<(Millis, String)> {
    let (at, rest) = line.split_once(' ')?;
    Some((time::parse(at)?, rest.strip_prefix("error ")?.to_string()))
}

/// An error and its causes as one short line without secrets.
pub fn describe(error: &anyhow::Error) -> String {
    let redacted = redact::redact_clipped(&format!("{error:#}"), MAX_ERROR_CHARS);
    text::excerpt(&redacted, MAX_MESSAGE_CHARS)
}
