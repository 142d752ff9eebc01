//! A scratch home with one project, `shop`, and the binary run in it with a cleared environment.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::{Transcript, assert_has, files_under, given, write};

pub const BINARY: &str = env!("CARGO_BIN_EXE_afterword");

/// The binary's path as a host's settings spell it.
pub fn registered_binary() -> String {
    let path = std::path::absolute(BINARY).unwrap();
    path.to_str().unwrap().replace('\\', "/")
}

pub struct Home {
    folder: tempfile::TempDir,
    pub path: PathBuf,
    /// The working directory of every command.
    pub project: PathBuf,
    /// The benchmark times other builds too.
    pub binary: PathBuf,
    environment: Vec<(String, String)>,
}

pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let output = Home::start(command, input).wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.out, self.err);
        self.out
    }

    /// Checks what every hook must do, and returns its output, or null.
    #[track_caller]
    pub fn hook_output(self) -> Value {
        assert_eq!(self.err, "");
        Some(self.ok())
            .filter(|out| !out.is_empty())
            .map_or(Value::Null, |out| serde_json::from_str(&out).unwrap())
    }
}

/// Without the `\\?\` that Windows adds, and hosts do not.
fn real_path(path: &Path) -> PathBuf {
    let real = path.canonicalize().unwrap();
    real.to_str().unwrap().trim_start_matches(r"\\?\").into()
}

/// The binary's folder, and the system's programs. Of those, Windows tests need only git.
fn search_path() -> OsString {
    let mut folders = vec![real_path(Path::new(BINARY).parent().unwrap())];
    if cfg!(windows) {
        let own = env::var_os("PATH").unwrap_or_default();
        folders.extend(env::split_paths(&own).find(|folder| folder.join("git.exe").exists()));
    } else {
        folders.extend(["/usr/bin".into(), "/bin".into()]);
    }
    env::join_paths(folders).unwrap()
}

impl Home {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = real_path(folder.path());
        let mut home = Self {
            project: path.join("shop"),
            path,
            folder,
            binary: BINARY.into(),
            environment: Vec::new(),
        };
        home.repository("shop", "git@example.com:acme/shop.git");
        home.set("AFTERWORD_HOME", home.path.join("afterword"));
        home.set("AFTERWORD_WORKER_AUTO", "false");
        if cfg!(windows) {
            home.set("USERPROFILE", home.path.clone());
            // Sockets do not work without it.
            home.set("SYSTEMROOT", env::var_os("SYSTEMROOT").unwrap());
        }
        // No test may download by accident.
        home.set("HF_ENDPOINT", "nowhere:");
        home
    }

    pub fn with_model() -> Self {
        let mut home = Self::new();
        home.set("AFTERWORD_EMBEDDING_DIR", given("AFTERWORD_TEST_MODEL"));
        home
    }

    pub fn set(&mut self, variable: &str, value: impl AsRef<OsStr>) {
        self.environment
            .push((variable.into(), value.as_ref().to_str().unwrap().into()));
    }

    pub fn configure(&self, key: &str, value: &str) {
        self.run(&["config", "set", key, value]);
    }

    pub fn repository(&self, name: &str, remote: &str) -> PathBuf {
        write(
            &self.path.join(name).join(".git/config"),
            format!("[remote \"origin\"]\n\turl = {remote}\n"),
        );
        self.path.join(name)
    }

    pub fn database(&self) -> PathBuf {
        self.path.join("afterword/afterword.db")
    }

    pub fn connect(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.database()).unwrap()
    }

    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("HOME", &self.path)
            .env("PATH", search_path())
            .envs(self.environment.clone());
        command
            .env("CLAUDE_CONFIG_DIR", self.path.join(".claude"))
            .current_dir(&self.project);
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(arguments);
        command
    }

    pub fn start(command: &mut Command, input: impl AsRef<[u8]>) -> Child {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // It may stop reading at a limit.
        let _ = child.stdin.take().unwrap().write_all(input.as_ref());
        child
    }

    pub fn attempt(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments), "")
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        self.attempt(arguments).ok()
    }

    #[track_caller]
    pub fn refuses(&self, arguments: &[&str], code: i32, message: &str) {
        let ran = self.attempt(arguments);
        assert_eq!(ran.code, Some(code), "{}{}", ran.out, ran.err);
        assert_has(&ran.err, message);
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Vec<Value> {
        let out = self.run(&[&arguments[..1], &["--json"], &arguments[1..]].concat());
        out.lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    #[track_caller]
    pub fn search(&self, arguments: &[&str]) -> Vec<Value> {
        self.json(&[&["search", "--limit", "0"], arguments].concat())
    }

    /// The texts that a search finds, in its order.
    #[track_caller]
    pub fn texts(&self, arguments: &[&str]) -> Vec<String> {
        self.search(arguments)
            .iter()
            .map(|entry| entry["text"].as_str().unwrap().into())
            .collect()
    }

    /// The id of the one entry that a search finds.
    #[track_caller]
    pub fn id(&self, arguments: &[&str]) -> String {
        let found = self.search(arguments);
        assert_eq!(found.len(), 1, "{found:#?}");
        found[0]["id"].to_string()
    }

    #[track_caller]
    pub fn note(&self, arguments: &[&str]) -> String {
        self.json(&[&["capture"], arguments].concat())[0]["id"].to_string()
    }

    #[track_caller]
    pub fn count(&self, what: &str) -> i64 {
        self.json(&["stats"])[0][what].as_i64().unwrap()
    }

    #[track_caller]
    pub fn import(&self, path: &Path) -> Value {
        self.json(&["import", path.to_str().unwrap()]).remove(0)
    }

    pub fn session(&self, id: &str) -> Transcript {
        Transcript::new(
            id,
            &self.project,
            self.path.join(format!(".claude/projects/-shop/{id}.jsonl")),
        )
    }

    #[track_caller]
    pub fn hook(&self, payload: &Value) -> Value {
        Ran::of(&mut self.command(&["hook"]), payload.to_string()).hook_output()
    }

    /// Saves the transcript and fires an event about it.
    #[track_caller]
    pub fn fire(&self, event: &str, transcript: &Transcript) -> Value {
        transcript.save();
        self.hook(&transcript.payload(event, json!({})))
    }

    /// The context that an event gets back.
    #[track_caller]
    pub fn injected(&self, event: &str, transcript: &Transcript, fields: Value) -> String {
        let output = &self.hook(&transcript.payload(event, fields))["hookSpecificOutput"];
        assert!(output.is_null() || output["hookEventName"] == event);
        output["additionalContext"]
            .as_str()
            .unwrap_or_default()
            .into()
    }

    /// What must not depend on how or when it was captured: entries, sightings and lineage, without local ids.
    pub fn content(&self) -> Vec<String> {
        let export = self.run(&["export"]);
        let is_content = |line: &&str| {
            ["entry", "agent", "action"]
                .iter()
                .any(|record| line.starts_with(&format!("{{\"record\":\"{record}\"")))
        };
        export
            .lines()
            .filter(is_content)
            .map(String::from)
            .collect()
    }

    #[track_caller]
    pub fn assert_sound(&self) {
        let report: Value = serde_json::from_str(&self.attempt(&["doctor", "--json"]).out).unwrap();
        let store = report["checks"]
            .as_array()
            .unwrap()
            .iter()
            .find(|check| check["name"] == "store")
            .unwrap();
        assert_has(
            store["detail"].as_str().unwrap(),
            "passes its integrity checks",
        );
    }

    /// Whether any file of ours has these bytes, in any letter case.
    pub fn is_on_disk(&self, text: &str) -> bool {
        let holds = |path: &PathBuf| {
            let bytes = std::fs::read(path).unwrap().to_ascii_lowercase();
            memchr::memmem::find(&bytes, text.to_ascii_lowercase().as_bytes()).is_some()
        };
        files_under(&self.path.join("afterword"))
            .iter()
            .filter(|path| !path.ends_with("config.toml"))
            .any(holds)
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.folder.disable_cleanup(true);
            println!("kept for inspection: {}", self.path.display());
        }
    }
}
