//! Registers afterword with Claude Code, checks that, and takes it back.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::hooks::HookName;
use super::permissions::AddedRules;
use super::settings::{self, Settings};
use super::{files, skill};
use crate::domain::Check;
use crate::host::interface::{Change, InstallOptions, InstallScope, Outcome};
use crate::project::{Project, base_name};
use crate::{paths, platform};

const SERVER: &str = "afterword";
/// The client's name for the server that the plugin registers.
const PLUGIN_SERVER: &str = "plugin_afterword_afterword";
const HOOKS: &str = "Hooks";
const MCP_SERVER: &str = "MCP server";
const APPROVAL: &str = "Tool approval";
const REMEDY: &str = "run `afterword install`";

/// The files of one of Claude Code's scopes.
struct ScopeFiles {
    config_dir: PathBuf,
    settings: PathBuf,
    servers: PathBuf,
}

impl ScopeFiles {
    fn of(scope: InstallScope) -> Result<Self> {
        let (config_dir, servers) = match scope {
            InstallScope::User => (files::config_dir()?, files::state_file()?),
            InstallScope::Project(folder) => {
                let checkout = Project::of(folder).checkout;
                let top = Path::new(checkout.as_deref().unwrap_or(folder));
                (top.join(".claude"), top.join(".mcp.json"))
            }
        };
        Ok(Self {
            settings: config_dir.join("settings.json"),
            config_dir,
            servers,
        })
    }

    /// The scopes that apply in a folder.
    fn all(folder: Option<&str>) -> Vec<Self> {
        let scopes = [Some(InstallScope::User), folder.map(InstallScope::Project)];
        let mut all: Vec<Self> = scopes.into_iter().flatten().flat_map(Self::of).collect();
        all.dedup_by(|a, b| a.settings == b.settings);
        all
    }
}

/// The program that each registered event runs.
fn registered_hooks(settings: &Value) -> Vec<(HookName, PathBuf)> {
    let mut hooks = Vec::new();
    for name in HookName::ALL {
        let groups = settings["hooks"][name.as_str()]
            .as_array()
            .into_iter()
            .flatten();
        let mut handlers = groups
            .filter_map(|group| group["hooks"].as_array())
            .flatten();
        if let Some(program) = handlers.find_map(own_program) {
            hooks.push((name, program));
        }
    }
    hooks
}

fn has_plugin(settings: &Value) -> bool {
    let mut plugins = settings["enabledPlugins"].as_object().into_iter().flatten();
    plugins.any(|(name, enabled)| name.starts_with("afterword@") && *enabled == true)
}

fn is_gone(program: &Path) -> bool {
    program.is_absolute() && !program.exists()
}

/// Whether `install` has registered a working hook for this event, so that the plugin's can stand
/// down.
pub fn is_registered_for(name: HookName, folder: Option<&str>) -> bool {
    let launch_folder = files::launch_folder();
    ScopeFiles::all(launch_folder.as_deref().or(folder))
        .iter()
        .flat_map(|scope| Settings::open(&scope.settings))
        .flat_map(|settings| registered_hooks(&settings.value()))
        .any(|(registered, program)| registered == name && !is_gone(&program))
}

/// The program of a handler that runs `afterword hook` and nothing else.
fn own_program(handler: &Value) -> Option<PathBuf> {
    let command = handler["command"].as_str()?;
    let words = match handler["args"].as_array() {
        Some(arguments) => {
            let mut words = vec![command.to_string()];
            for argument in arguments {
                words.push(argument.as_str()?.into());
            }
            words
        }
        None => shlex::split(command)?,
    };
    let [program, subcommand] = words.as_slice() else {
        return None;
    };
    let is_ours = base_name(program).starts_with("afterword")
        || std::env::current_exe().is_ok_and(|own| own == Path::new(program));
    let is_hook = subcommand == "hook" || subcommand == "capture-hook";
    (is_ours && is_hook).then(|| paths::expand_home(program))
}

fn is_own_handler(handler: &Value) -> bool {
    own_program(handler).is_some()
}

fn change(what: &'static str, file: &Settings, changed: bool) -> Change {
    Change {
        what,
        path: file.path.clone(),
        outcome: if changed {
            Outcome::Changed
        } else {
            Outcome::Unchanged
        },
        backup: None,
    }
}

/// Saves the files that were edited, and notes each backup on that file's first change.
fn save(files: [&Settings; 2], is_removal: bool, changes: &mut [Change]) -> Result<()> {
    for file in files.into_iter().filter(|file| file.is_changed()) {
        let backup = file.save(is_removal)?;
        let first = changes
            .iter_mut()
            .find(|change| change.path == file.path && matches!(change.outcome, Outcome::Changed));
        if let Some(change) = first {
            change.backup = backup;
        }
    }
    Ok(())
}

/// Edits both files in memory first, so that a fault in either leaves both as they were.
pub fn install(scope: InstallScope, options: &InstallOptions) -> Result<Vec<Change>> {
    let program = std::env::current_exe().context("cannot find afterword's own path")?;
    let files = ScopeFiles::of(scope)?;
    let settings = Settings::open(&files.settings)?;
    let servers = Settings::open(&files.servers)?;

    for name in HookName::ALL {
        register_hook(&settings, name, &program)?;
    }
    register_server(&servers, &program)?;
    let mut changes = vec![
        change(HOOKS, &settings, settings.is_changed()),
        change(MCP_SERVER, &servers, servers.is_changed()),
    ];

    if !options.allowed_tools.is_empty() {
        let mut added = AddedRules::read(&settings)?;
        let changed = added.add_to(&settings, &allow_rules(scope, &options.allowed_tools))?;
        changes.push(change(APPROVAL, &settings, changed));
        // Before the settings, so that an interruption leaves no rule that `uninstall` would miss.
        if changed && !options.dry_run {
            added.save()?;
        }
    }

    if !options.dry_run {
        save([&settings, &servers], false, &mut changes)?;
    }
    changes.push(skill::install(&files.config_dir, options.dry_run));
    Ok(changes)
}

/// Where the plugin is enabled too, Claude sees each tool under two names and may call either.
fn allow_rules(scope: InstallScope, tools: &[String]) -> Vec<String> {
    let folder = match scope {
        InstallScope::User => paths::working_dir(),
        InstallScope::Project(folder) => Some(folder.into()),
    };
    let is_plugin_enabled = ScopeFiles::all(folder.as_deref())
        .iter()
        .flat_map(|scope| Settings::open(&scope.settings))
        .any(|settings| has_plugin(&settings.value()));
    let mut servers = vec![SERVER];
    if is_plugin_enabled {
        servers.push(PLUGIN_SERVER);
    }

    let mut rules = Vec::new();
    for server in servers {
        rules.extend(tools.iter().map(|tool| format!("mcp__{server}__{tool}")));
    }
    rules
}

fn register_server(servers: &Settings, program: &Path) -> Result<()> {
    let server = servers.object(&["mcpServers", SERVER])?;
    settings::set(&server, "type", &json!("stdio"));
    settings::set(&server, "command", &json!(program));
    settings::set(&server, "args", &json!(["mcp"]));
    Ok(())
}

fn register_hook(settings: &Settings, name: HookName, program: &Path) -> Result<()> {
    let command = format!("{} hook", platform::shell_quote(program));
    let handlers = settings.handlers(name.as_str(), is_own_handler);
    if handlers.is_empty() {
        settings.append(&["hooks"], name.as_str(), &name.registration(&command))?;
    }
    // The binary may have moved. All else about a handler is as the person left it.
    for handler in handlers {
        let registered = handler.to_serde_value().as_ref().and_then(own_program);
        if registered.as_deref() == Some(program) {
            continue;
        }
        let command = match handler.get("args") {
            Some(_) => json!(program),
            None => json!(command),
        };
        settings::set(&handler, "command", &command);
    }
    Ok(())
}

pub fn uninstall(scope: InstallScope, dry_run: bool) -> Result<Vec<Change>> {
    let files = ScopeFiles::of(scope)?;
    let settings = Settings::open(&files.settings)?;
    let servers = Settings::open(&files.servers)?;
    let added = AddedRules::read(&settings)?;

    for name in HookName::ALL {
        settings.remove_handlers(name.as_str(), is_own_handler);
    }
    servers.remove(&["mcpServers", SERVER]);
    let mut changes = vec![
        change(HOOKS, &settings, settings.is_changed()),
        change(MCP_SERVER, &servers, servers.is_changed()),
    ];
    if !added.is_empty() {
        let changed = added.remove_from(&settings);
        changes.push(change(APPROVAL, &settings, changed));
    }

    if !dry_run {
        save([&settings, &servers], true, &mut changes)?;
        if !added.is_empty() {
            added.delete()?;
        }
    }
    changes.push(skill::uninstall(&files.config_dir, dry_run));
    Ok(changes)
}

/// What all the scopes of a folder hold of ours.
#[derive(Default)]
struct Registration {
    hooks: Vec<(HookName, PathBuf)>,
    /// The settings files that have hooks of ours.
    files: Vec<String>,
    has_plugin: bool,
    has_server: bool,
}

impl Registration {
    fn read(folder: Option<&str>) -> Result<Self> {
        let mut all = Self::default();
        for scope in ScopeFiles::all(folder) {
            let settings = Settings::open(&scope.settings)?.value();
            let hooks = registered_hooks(&settings);
            if !hooks.is_empty() {
                all.files.push(scope.settings.display().to_string());
            }
            all.hooks.extend(hooks);
            all.has_plugin |= has_plugin(&settings);
            let servers = Settings::open(&scope.servers)?.value();
            all.has_server |= servers["mcpServers"].get(SERVER).is_some();
        }
        Ok(all)
    }

    fn check_hooks(&self) -> Check {
        let missing: Vec<&str> = HookName::ALL
            .into_iter()
            .filter(|name| self.hooks.iter().all(|(own, _)| own != name))
            .map(HookName::as_str)
            .collect();
        if let Some((_, program)) = self.hooks.iter().find(|(_, program)| is_gone(program)) {
            let detail = format!("they run {}, which is gone", program.display());
            Check::error("hooks", detail, REMEDY)
        } else if self.has_plugin && self.hooks.is_empty() {
            Check::ok("hooks", "registered by the plugin")
        } else if self.has_plugin {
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
            Check::ok(
                "hooks",
                format!("registered in {}", self.files.join(" and ")),
            )
        }
    }
}

pub fn check(folder: Option<&str>) -> Result<Vec<Check>> {
    let registration = Registration::read(folder)?;
    let mut checks = vec![registration.check_hooks()];
    let user_settings = Settings::open(&ScopeFiles::of(InstallScope::User)?.settings)?;
    if user_settings.value()["disableAllHooks"] == true {
        let detail = "Claude Code's settings have disableAllHooks, so none runs";
        checks.push(Check::error("hooks", detail, "remove that setting"));
    }
    checks.push(if registration.has_server || registration.has_plugin {
        Check::ok("mcp", "registered")
    } else {
        Check::warning(
            "mcp",
            "not registered, so Claude has no memory tools",
            REMEDY,
        )
    });
    Ok(checks)
}
