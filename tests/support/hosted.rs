//! A scratch home as the hooks of a host other than Claude Code see it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Home, Ran, files_under, in_repository, read, write};

/// The home in which the fixtures were recorded.
const RECORDED_HOME: &str = "/home/dev";

impl Home {
    /// Fires a host's hook in the project.
    #[track_caller]
    pub fn hook_of(&self, host: &str, mut payload: Value) -> Value {
        payload["cwd"] = json!(self.project);
        let mut hook = self.command(&["hook", "--host", host]);
        Ran::of(&mut hook, payload.to_string()).hook_output()
    }

    /// Copies what a host's real client wrote into its folder here. Returns the transcripts.
    pub fn restore_history(&self, host: &str) -> Vec<PathBuf> {
        let fixtures = in_repository("tests/fixtures").join(host);
        let mut transcripts = Vec::new();
        for file in files_under(&fixtures) {
            let name = file.strip_prefix(&fixtures).unwrap();
            let copy = self.path.join(format!(".{host}")).join(name);
            write(&copy, self.as_if_recorded_here(&file));
            if copy.extension().is_some_and(|ending| ending == "jsonl") {
                transcripts.push(copy);
            }
        }
        transcripts
    }

    /// What a host's real client sent to its hooks, in order.
    pub fn recorded_payloads(&self, host: &str) -> Vec<Value> {
        let file = in_repository(&format!("tests/fixtures/{host}/payloads.txt"));
        let payloads = self.as_if_recorded_here(&file);
        let parse = |line| serde_json::from_str(line).unwrap();
        payloads.lines().map(parse).collect()
    }

    fn as_if_recorded_here(&self, file: &Path) -> String {
        let home = json!(self.path).to_string();
        read(file).replace(RECORDED_HOME, home.trim_matches('"'))
    }

    /// The messages of a session, oldest first.
    pub fn dialogue(&self, session: &str) -> Vec<String> {
        let mut texts = self.texts(&["--kind", "message", "--session", session]);
        texts.reverse();
        texts
    }

    /// The status and detail of each of `doctor`'s checks with this name.
    pub fn checks(&self, name: &str) -> String {
        let report: Value = serde_json::from_str(&self.attempt(&["doctor", "--json"]).out).unwrap();
        let checks = report["checks"].as_array().unwrap().iter();
        let named = checks.filter(|check| check["name"] == name);
        let lines = named.map(|check| format!("{} {}\n", check["status"], check["detail"]));
        lines.collect()
    }
}
