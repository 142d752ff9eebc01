//! Runs the installed `git` with the person's credentials, but with none of their hooks, keys or
//! identity.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::address::Address;
use crate::{platform, text};

const POLL_INTERVAL: Duration = Duration::from_millis(2);
const MAX_COMPLAINT_CHARS: usize = 300;

pub const COMMITTER: &str = "afterword";
pub const EMAIL: &str = "afterword@localhost";

/// A git hook that runs us has these set, for its own repository.
const REPOSITORY_VARIABLES: [&str; 11] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
    "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
    "GIT_PREFIX",
];

const SETTINGS: [&str; 8] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "protocol.ext.allow=never",
    "push.gpgSign=false",
    "push.recurseSubmodules=no",
    "init.defaultBranch=main",
    // Nothing of git's may outlive our lock on the clone.
    "maintenance.auto=false",
    "gc.autoDetach=false",
];

const WITHOUT_PROMPTS: [(&str, &str); 5] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("GCM_INTERACTIVE", "never"),
    // Any ssh, even behind a wrapper or a jump host, then asks this and never the terminal.
    ("SSH_ASKPASS_REQUIRE", "force"),
    ("SSH_ASKPASS", "false"),
];

#[derive(Clone, Copy)]
pub enum Attendance {
    /// Git may ask for a password, and take as long as it needs.
    Person,
    /// Git asks nothing, and each of its commands is stopped after this time.
    Nobody(Duration),
}

pub struct Git<'a> {
    /// The bare clone.
    pub folder: PathBuf,
    pub address: &'a Address,
    pub attendance: Attendance,
}

impl Git<'_> {
    /// The private folder that holds the clone.
    pub fn parent(&self) -> &Path {
        self.folder.parent().unwrap_or(&self.folder)
    }

    /// Git, with no repository chosen.
    pub fn outside(&self) -> Command {
        let mut command = program();
        command.current_dir(self.parent());
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        command
            .env("GIT_COMMITTER_NAME", COMMITTER)
            .env("GIT_COMMITTER_EMAIL", EMAIL);
        command
    }

    pub fn inside(&self) -> Command {
        let mut command = self.outside();
        command.arg("--git-dir").arg(&self.folder);
        command
    }

    /// Lets a command reach the remote.
    pub fn connected(&self, mut command: Command) -> Command {
        if let Some(full) = self.address.with_secrets() {
            // Unlike arguments and the clone's configuration, the environment is private.
            let count = std::env::var("GIT_CONFIG_COUNT").unwrap_or_default();
            let index: usize = count.parse().unwrap_or(0);
            let key = format!("url.{full}.insteadOf");
            command
                .env(format!("GIT_CONFIG_KEY_{index}"), key)
                .env(format!("GIT_CONFIG_VALUE_{index}"), &self.address.url)
                .env("GIT_CONFIG_COUNT", (index + 1).to_string());
        }
        if let Attendance::Nobody(_) = self.attendance {
            command
                .envs(WITHOUT_PROMPTS)
                .args(["-c", "credential.interactive=false"]);
            if let Some(ssh) = batch_ssh(self.parent()) {
                command.env("GIT_SSH_COMMAND", ssh);
            }
        }
        command
    }

    /// Runs a command in the clone, and returns its output.
    pub fn text(&self, arguments: &[&str]) -> Result<String> {
        let output = self.run(self.inside().args(arguments), None)?;
        Ok(String::from_utf8_lossy(&output).trim_end().into())
    }

    /// A file without a name, which no crash can leave behind.
    pub fn scratch_file(&self) -> Result<File> {
        tempfile::tempfile_in(self.parent())
            .with_context(|| format!("cannot write in {}", self.parent().display()))
    }

    /// The output goes to files. A pipe would stay open for as long as ssh's control master.
    pub fn run(&self, command: &mut Command, input: Option<File>) -> Result<Vec<u8>> {
        let (stdout, stderr) = (self.scratch_file()?, self.scratch_file()?);
        command
            .stdin(input.map_or_else(Stdio::null, Stdio::from))
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        let status = match self.attendance {
            Attendance::Person => spawn(command)?.wait()?,
            Attendance::Nobody(limit) => wait(spawn(platform::in_own_group(command))?, limit)?,
        };
        if !status.success() {
            let said = String::from_utf8_lossy(&contents(stderr)?).into_owned();
            bail!("git: {}", complaint(&self.address.conceal(&said), status));
        }
        contents(stdout)
    }
}

fn program() -> Command {
    let mut command = Command::new("git");
    for variable in REPOSITORY_VARIABLES {
        command.env_remove(variable);
    }
    command
}

pub fn spawn(command: &mut Command) -> Result<Child> {
    command
        .spawn()
        .context("cannot run git; install it, and put it on the PATH")
}

fn wait(mut child: Child, limit: Duration) -> Result<ExitStatus> {
    let deadline = Instant::now() + limit;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        let is_late = Instant::now() >= deadline;
        if is_late {
            platform::kill_group(&mut child);
        }
        ensure!(!is_late, "git took more than {} s", limit.as_secs());
        std::thread::sleep(POLL_INTERVAL);
    }
}

fn contents(mut file: File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn complaint(said: &str, status: ExitStatus) -> String {
    let lines: Vec<&str> = said
        .lines()
        .filter(|line| !line.starts_with("hint:"))
        .map(|line| line.trim_start_matches("fatal: "))
        .collect();
    match text::excerpt(&lines.join(" "), MAX_COMPLAINT_CHARS) {
        nothing if nothing.is_empty() => status.to_string(),
        complaint => complaint,
    }
}

/// A value of the person's git configuration, as it holds in a folder.
pub fn setting(folder: &Path, key: &str) -> Option<String> {
    let mut command = program();
    command.args(["config", "--get", key]).current_dir(folder);
    let output = command.stdin(Stdio::null()).output().ok()?;
    let value = String::from_utf8_lossy(&output.stdout).trim().to_string();
    (!value.is_empty()).then_some(value)
}

/// The person's ssh command, told never to ask. `None` for a program whose options are unknown.
fn batch_ssh(folder: &Path) -> Option<String> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let command = variable("GIT_SSH_COMMAND")
        .or_else(|| setting(folder, "core.sshCommand"))
        .or_else(|| Some(platform::shell_quote(Path::new(&variable("GIT_SSH")?))))
        .unwrap_or_else(|| "ssh".into());
    let program = shlex::split(&command)?.into_iter().next()?;
    let name = Path::new(&program).file_stem()?.to_str()?.to_lowercase();
    match name.as_str() {
        "ssh" => Some(format!("{command} -o BatchMode=yes")),
        "plink" => Some(format!("{command} -batch")),
        _ => None,
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_hangs_is_stopped_with_what_it_started() {
        let folder = tempfile::tempdir().unwrap();
        let git = Git {
            folder: folder.path().join("clone"),
            address: &Address::remembered("unused"),
            attendance: Attendance::Nobody(Duration::from_millis(100)),
        };
        let mut command = Command::new("sh");
        command.args(["-c", "(sleep 1; touch survived) & wait"]);
        let error = git.run(command.current_dir(folder.path()), None);
        assert!(error.unwrap_err().to_string().contains("took more than"));
        std::thread::sleep(Duration::from_millis(1500));
        assert!(!folder.path().join("survived").exists());
    }
}
