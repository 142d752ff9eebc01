//! What `doctor` says of a host's hooks and MCP server, from what its settings files hold.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::handlers::{SERVER, reinstall};
use super::interface::InstallScope;
use super::program;
use crate::domain::{Check, HostName};

/// The scopes whose settings apply in a folder, the weakest first.
pub fn scopes(folder: Option<&str>) -> impl Iterator<Item = InstallScope<'_>> {
    std::iter::once(InstallScope::User).chain(folder.map(InstallScope::Project))
}

/// It goes by the text, so that `doctor` also reports a file of ours that no longer parses.
pub fn mentions_us(settings: &Path) -> bool {
    let text = std::fs::read_to_string(settings).unwrap_or_default();
    text.contains(&format!("\"{SERVER}\"")) || text.contains(" hook --host ")
}

pub struct Registered {
    host: HostName,
    events: Vec<&'static str>,
    /// Each registered event, with the program that it runs.
    hooks: Vec<(&'static str, String)>,
    files: Vec<String>,
    has_server: bool,
    /// The settings that turn hooks off, each with its file.
    switched_off: BTreeMap<&'static str, String>,
}

impl Registered {
    pub fn new(host: HostName, events: &[&'static str]) -> Self {
        Self {
            host,
            events: events.to_vec(),
            hooks: Vec::new(),
            files: Vec::new(),
            has_server: false,
            switched_off: BTreeMap::new(),
        }
    }

    pub fn add_hooks(&mut self, file: &Path, program_of: impl Fn(&str) -> Option<String>) {
        let before = self.hooks.len();
        for event in &self.events {
            if let Some(program) = program_of(event) {
                self.hooks.push((event, program));
            }
        }
        let file = file.display().to_string();
        if self.hooks.len() > before && !self.files.contains(&file) {
            self.files.push(file);
        }
    }

    pub fn add_server(&mut self, settings: &Value) {
        self.has_server |= settings["mcpServers"].get(SERVER).is_some();
    }

    /// A later file's setting overrides an earlier one's.
    pub fn set_switch(&mut self, file: &Path, setting: &'static str, lets_hooks_run: bool) {
        if lets_hooks_run {
            self.switched_off.remove(setting);
        } else {
            let file = file.display().to_string();
            self.switched_off.insert(setting, file);
        }
    }

    pub fn checks(&self) -> Vec<Check> {
        let name = self.host.as_str();
        let server = if self.has_server {
            Check::ok(name, "the MCP server is registered")
        } else {
            let detail = "the MCP server is not registered, so the agent has no memory tools";
            Check::warning(name, detail, reinstall(self.host))
        };
        vec![self.check_hooks(), server]
    }

    fn check_hooks(&self) -> Check {
        let (name, remedy) = (self.host.as_str(), reinstall(self.host));
        let mut missing = self.events.clone();
        missing.retain(|event| self.hooks.iter().all(|(own, _)| own != event));
        let mut programs = self.hooks.iter().map(|(_, word)| word);
        let broken = programs.find_map(|word| Some((word, program::fault(word)?)));
        if let Some((setting, file)) = self.switched_off.first_key_value() {
            let detail = format!("{setting} in {file} turns the hooks off");
            Check::error(name, detail, "remove that setting")
        } else if let Some((word, fault)) = broken {
            Check::error(name, format!("the hooks run {word}, which {fault}"), remedy)
        } else if self.hooks.is_empty() {
            let detail = "the hooks are not registered, so nothing is captured";
            Check::error(name, detail, remedy)
        } else if !missing.is_empty() {
            let detail = format!("no hook is registered for {}", missing.join(", "));
            Check::error(name, detail, remedy)
        } else {
            let files = self.files.join(" and ");
            Check::ok(name, format!("the hooks are registered in {files}"))
        }
    }
}
