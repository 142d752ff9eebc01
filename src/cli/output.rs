//! Results go to stdout and all else to stderr. Colour and progress are for terminals only.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;

use crate::domain::{Entry, time};
use crate::edge::wording;
use crate::recall::reference;
use crate::text;

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

// SGR codes.
const BOLD: &str = "1";
const DIM: &str = "2";
const BOLD_YELLOW: &str = "1;33";
const CYAN: &str = "36";
pub const RED: &str = "31";
pub const GREEN: &str = "32";
pub const YELLOW: &str = "33";

pub struct Out {
    stdout: BufWriter<Stdout>,
    pub style: Style,
    closed: bool,
}

impl Out {
    pub fn new() -> Self {
        let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        Self {
            stdout: BufWriter::new(io::stdout()),
            style: Style(io::stdout().is_terminal() && !is_plain),
            closed: false,
        }
    }

    pub fn is_closed(&self) -> bool {
        self.closed
    }

    fn watch<T>(&mut self, result: io::Result<T>) -> io::Result<T> {
        self.closed |= result
            .as_ref()
            .is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
        result
    }

    /// Prints a line that has no colour of its own, and may hold stored text or paths.
    pub fn say(&mut self, line: impl Display) -> Result<()> {
        writeln!(self, "{}", text::sanitise(&line.to_string()))?;
        Ok(self.flush()?)
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_string(value)?;
        Ok(writeln!(self, "{}", text::json::printable(&json))?)
    }

    /// The blank line between the items of a list.
    pub fn separate(&mut self, index: usize) -> Result<()> {
        if index > 0 {
            writeln!(self)?;
        }
        Ok(())
    }
}

impl Write for Out {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let result = self.stdout.write(bytes);
        self.watch(result)
    }

    fn flush(&mut self) -> io::Result<()> {
        let result = self.stdout.flush();
        self.watch(result)
    }
}

pub fn notice(message: impl Display) {
    let _ = writeln!(io::stderr(), "{}", text::sanitise(&message.to_string()));
}

/// Each method also makes its text safe to print.
#[derive(Clone, Copy)]
pub struct Style(bool);

impl Style {
    pub fn paint(self, code: &str, text: &str) -> String {
        let text = text::sanitise(text);
        if self.0 {
            format!("\x1b[{code}m{text}\x1b[0m")
        } else {
            text.into()
        }
    }

    pub fn bold(self, text: &str) -> String {
        self.paint(BOLD, text)
    }

    pub fn dim(self, text: &str) -> String {
        self.paint(DIM, text)
    }

    pub fn mark(self, text: &str) -> String {
        self.paint(BOLD_YELLOW, text)
    }

    pub fn label(self, text: &str) -> String {
        self.paint(CYAN, text)
    }

    /// `#42 insight: gotcha · shop · 2026-01-02, 2 days ago · session 60cacdf6`
    pub fn heading(self, entry: &Entry) -> String {
        let project = entry.project_name.as_deref().unwrap_or("global");
        let when = format!(
            "{}, {}",
            time::date(entry.place.at),
            time::age(entry.place.at)
        );
        let mut facts = vec![project.to_string(), when];
        facts.extend(entry.place.session.as_ref().map(wording::session));
        if let Some(agent) = &entry.agent {
            facts.push(format!("agent {}", agent.id.short()));
        }
        facts.extend(reference::caveats(entry));
        let facts: Vec<String> = facts.iter().map(|fact| text::excerpt(fact, 60)).collect();

        let id = self.bold(&format!("#{}", entry.id));
        let label = self.label(&text::excerpt(&entry.label(), 40));
        let facts = self.dim(&format!("· {}", facts.join(" · ")));
        format!("{id} {label} {facts}")
    }
}

/// One line on stderr that rewrites itself.
pub struct Progress {
    label: &'static str,
    next: Option<Instant>,
    is_drawn: bool,
}

impl Progress {
    pub fn new(label: &'static str) -> Self {
        Self {
            label,
            next: io::stderr().is_terminal().then(Instant::now),
            is_drawn: false,
        }
    }

    pub fn show(&mut self, done: u64, total: u64, unit: fn(u64) -> String) {
        if self.next.is_some_and(|next| Instant::now() >= next) {
            let percent = (done * 100 / total.max(1)).min(100);
            let _ = write!(
                io::stderr(),
                "\r{}: {percent}% ({} of {})\x1b[K",
                self.label,
                unit(done),
                unit(total.max(done))
            );
            self.next = Some(Instant::now() + REDRAW_INTERVAL);
            self.is_drawn = true;
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_drawn {
            let _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}

pub fn bytes(count: u64) -> String {
    if count < 1_000_000 {
        format!("{} kB", count.div_ceil(1000))
    } else {
        format!("{:.1} MB", count as f64 / 1e6)
    }
}
