//! A model behind a program, which reads a prompt on stdin and answers on stdout.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::PathBuf;
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::{Trouble, reply};
use crate::redact::redact_clipped;
use crate::{platform, text};

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const MAX_OUTPUT_BYTES: u64 = 4 << 20;
const MAX_ERROR_CHARS: usize = 200;

pub struct Program {
    pub path: PathBuf,
    pub arguments: Vec<String>,
    /// Where it runs. It is created if need be.
    pub folder: PathBuf,
    /// A variable that is set in its environment.
    pub marker: &'static str,
    pub timeout: Duration,
}

/// The output goes to nameless files. A pipe would stay open for as long as anything that the
/// program left running, and reading it would outlast the timeout.
struct Running {
    child: Child,
    stdout: File,
    stderr: File,
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Program {
    pub fn name(&self) -> String {
        let name = self.path.file_name().unwrap_or_default();
        name.to_string_lossy().into_owned()
    }

    pub fn run(&self, prompt: &str) -> Result<String, Trouble> {
        let cannot_start = || format!("cannot start {}; mend distill.command", self.path.display());
        let running = self.start(prompt).with_context(cannot_start);
        self.finish(running.map_err(Trouble::Absent)?)
            .map_err(Trouble::Failed)
    }

    fn start(&self, prompt: &str) -> Result<Running> {
        platform::create_private_dir(&self.folder)?;
        let file = || tempfile::tempfile_in(&self.folder);
        let (mut stdin, stdout, stderr) = (file()?, file()?, file()?);
        stdin.write_all(prompt.as_bytes())?;
        stdin.rewind()?;
        let child = platform::without_window(&mut platform::command(&self.path))
            .args(&self.arguments)
            .current_dir(&self.folder)
            .env(self.marker, "1")
            .stdin(stdin)
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?)
            .spawn()?;
        Ok(Running {
            child,
            stdout,
            stderr,
        })
    }

    fn finish(&self, mut running: Running) -> Result<String> {
        let status = self.wait(&mut running)?;
        let (stdout, stderr) = (read(&running.stdout)?, read(&running.stderr)?);
        ensure!(
            status.success(),
            "{} failed ({status}): {}; try distill.command by hand",
            self.name(),
            complaint(&stdout, &stderr)
        );
        Ok(stdout)
    }

    fn wait(&self, running: &mut Running) -> Result<ExitStatus> {
        let deadline = Instant::now() + self.timeout;
        loop {
            if let Some(status) = running.child.try_wait()? {
                return Ok(status);
            }
            ensure!(
                Instant::now() < deadline,
                "{} took more than {} s; raise summary.timeout",
                self.name(),
                self.timeout.as_secs()
            );
            ensure!(
                running.stdout.metadata()?.len() + running.stderr.metadata()?.len()
                    <= MAX_OUTPUT_BYTES,
                "{} wrote far more than an answer; try distill.command by hand",
                self.name()
            );
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

fn read(mut file: &File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// What a failed program said. `claude -p` says it in the `result` of its JSON.
fn complaint(stdout: &str, stderr: &str) -> String {
    let envelope = reply::object_with(stdout, "result").unwrap_or_default();
    let said = match envelope["result"].as_str() {
        Some(result) => result,
        None if stderr.trim().is_empty() => stdout,
        None => stderr,
    };
    text::one_line(&redact_clipped(said, MAX_ERROR_CHARS))
}
