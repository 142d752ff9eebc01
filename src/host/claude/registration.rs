//! What Claude Code finds of afterword in its settings, when it is started in a folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::files;
use super::hooks::HookName;
use crate::domain::{Check, HostName};
use crate::host::handlers::{self, SERVER};
use crate::host::program;
use crate::host::settings::Settings;
use crate::project::Project;

const REMEDY: &str = "run `afterword install`";

/// The program that each registered event runs.
pub fn registered_hooks(settings: &Value) -> Vec<(HookName, String)> {
    let mut hooks = Vec::new();
    for name in HookName::ALL {
        let host = HostName::ClaudeCode;
        if let Some(program) = handlers::registered_program(settings, host, name.as_str()) {
            hooks.push((name, program));
        }
    }
    hooks
}

/// What the settings files hold of ours, taken together.
#[derive(Default)]
pub struct Registration {
    hooks: Vec<(HookName, String)>,
    /// The settings files that have hooks of ours.
    files: Vec<String>,
    /// Whether our plugin is enabled, for each marketplace that has it.
    plugins: BTreeMap<String, bool>,
    /// The file whose `disableAllHooks` is in force.
    disabled_by: Option<PathBuf>,
}

impl Registration {
    fn read(folder: Option<&str>) -> Result<Self> {
        let mut all = Self::default();
        for path in files::settings_files(folder) {
            all.add(&Settings::open(&path)?);
        }
        Ok(all)
    }

    /// Passes over the files that cannot be read.
    pub fn read_leniently(folder: Option<&str>) -> Self {
        let mut all = Self::default();
        for path in files::settings_files(folder) {
            if let Ok(settings) = Settings::open(&path) {
                all.add(&settings);
            }
        }
        all
    }

    /// Hooks add up. For any other setting, a later file overrides an earlier one.
    fn add(&mut self, file: &Settings) {
        let settings = file.value();
        let hooks = registered_hooks(&settings);
        if !hooks.is_empty() {
            self.files.push(file.path.display().to_string());
        }
        self.hooks.extend(hooks);
        for (name, enabled) in settings["enabledPlugins"].as_object().into_iter().flatten() {
            if name.starts_with("afterword@") {
                self.plugins.insert(name.clone(), *enabled == true);
            }
        }
        if let Some(disables) = settings["disableAllHooks"].as_bool() {
            self.disabled_by = disables.then(|| file.path.clone());
        }
    }

    pub fn has_plugin(&self) -> bool {
        self.plugins.values().any(|enabled| *enabled)
    }

    pub fn has_anything(&self) -> bool {
        self.has_plugin() || !self.hooks.is_empty()
    }

    fn check_hooks(&self) -> Check {
        let missing: Vec<&str> = HookName::ALL
            .into_iter()
            .filter(|name| self.hooks.iter().all(|(own, _)| own != name))
            .map(HookName::as_str)
            .collect();
        let mut programs = self.hooks.iter().map(|(_, word)| word);
        let broken = programs.find_map(|word| Some((word, program::fault(word)?)));
        if let Some(file) = &self.disabled_by {
            let detail = format!("{} has disableAllHooks, so none runs", file.display());
            Check::error("hooks", detail, "remove that setting")
        } else if let Some((word, fault)) = broken {
            Check::error("hooks", format!("they run {word}, which {fault}"), REMEDY)
        } else if self.has_plugin() && self.hooks.is_empty() {
            Check::ok("hooks", "registered by the plugin")
        } else if self.has_plugin() {
            Check::warning(
                "hooks",
                "registered both by the plugin and by `install`; the plugin's stand down, so \
                 nothing is done twice",
                "run `afterword uninstall`, or disable the plugin",
            )
        } else if self.hooks.is_empty() {
            Check::error("hooks", "not registered, so nothing is captured", REMEDY)
        } else if !missing.is_empty() {
            let detail = format!("not registered for {}", missing.join(", "));
            Check::error("hooks", detail, REMEDY)
        } else {
            let detail = format!("registered in {}", self.files.join(" and "));
            Check::ok("hooks", detail)
        }
    }
}

/// Whether `install` has registered a working hook for this event, so that the plugin's can stand
/// down.
pub fn is_registered_for(name: HookName, folder: Option<&str>) -> bool {
    let launch_folder = files::launch_folder();
    Registration::read_leniently(launch_folder.as_deref().or(folder))
        .hooks
        .iter()
        .any(|(registered, word)| *registered == name && program::fault(word).is_none())
}

/// The client has servers for the user, for one project in the same file, and in the `.mcp.json`
/// of every folder above it.
fn has_server(folder: Option<&str>) -> Result<bool> {
    let lists_ours = |scope: &Value| scope["mcpServers"].get(SERVER).is_some();
    let state = Settings::open(&files::state_file()?)?.value();
    if lists_ours(&state) {
        return Ok(true);
    }
    let Some(folder) = folder else {
        return Ok(false);
    };
    let root = Project::of(folder).root;
    if lists_ours(&state["projects"][root.as_deref().unwrap_or(folder)]) {
        return Ok(true);
    }
    for above in Path::new(folder).ancestors() {
        if lists_ours(&Settings::open(&above.join(files::PROJECT_SERVERS))?.value()) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn check(folder: Option<&str>) -> Result<Vec<Check>> {
    let registration = Registration::read(folder)?;
    let server = if has_server(folder)? || registration.has_plugin() {
        Check::ok("mcp", "registered")
    } else {
        let detail = "not registered, so Claude has no memory tools";
        Check::warning("mcp", detail, REMEDY)
    };
    Ok(vec![registration.check_hooks(), server])
}
