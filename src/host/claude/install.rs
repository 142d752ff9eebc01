//! Registers afterword with Claude Code, and takes it back.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::hooks::HookName;
use super::permissions::AddedRules;
use super::registration::{Registration, SERVER, own_program, registered_hooks};
use super::settings::{self, Settings};
use super::{files, skill};
use crate::host::interface::{Change, InstallOptions, InstallScope, Outcome};
use crate::host::program::Program;
use crate::paths;
use crate::project::Project;

/// The client's name for the server that the plugin registers.
const PLUGIN_SERVER: &str = "plugin_afterword_afterword";
const HOOKS: &str = "Hooks";
const MCP_SERVER: &str = "MCP server";
const APPROVAL: &str = "Tool approval";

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
            // The client reads a project's settings only from the folder that it is started in.
            InstallScope::Project(folder) => (
                Path::new(folder).join(files::PROJECT_CONFIG),
                Path::new(folder).join(files::PROJECT_SERVERS),
            ),
        };
        Ok(Self {
            settings: config_dir.join(files::SETTINGS),
            config_dir,
            servers,
        })
    }

    /// A subfolder that has nothing of ours stands for the top of its checkout.
    fn to_uninstall(scope: InstallScope) -> Result<Self> {
        let own = Self::of(scope)?;
        if let InstallScope::Project(folder) = scope
            && let Some(top) = Project::of(folder).checkout
            && registered_hooks(&Settings::open(&own.settings)?.value()).is_empty()
            && Settings::open(&own.servers)?.value()["mcpServers"][SERVER].is_null()
        {
            return Self::of(InstallScope::Project(&top));
        }
        Ok(own)
    }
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
fn save(files: &[&Settings], is_removal: bool, changes: &mut [Change]) -> Result<()> {
    for file in files.iter().filter(|file| file.is_changed()) {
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
    let program = match scope {
        InstallScope::User => Program::for_user()?,
        InstallScope::Project(_) => Program::for_sharing()?,
    };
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
        save(&[&settings, &servers], false, &mut changes)?;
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
    let mut servers = vec![SERVER];
    if Registration::read_leniently(folder.as_deref()).has_plugin() {
        servers.push(PLUGIN_SERVER);
    }

    let mut rules = Vec::new();
    for server in servers {
        rules.extend(tools.iter().map(|tool| format!("mcp__{server}__{tool}")));
    }
    rules
}

fn register_server(servers: &Settings, program: &Program) -> Result<()> {
    let server = servers.object(&["mcpServers", SERVER])?;
    settings::set(&server, "type", &json!("stdio"));
    settings::set(&server, "command", &json!(program.for_spawning()));
    settings::set(&server, "args", &json!(["mcp"]));
    Ok(())
}

fn register_hook(settings: &Settings, name: HookName, program: &Program) -> Result<()> {
    let command = format!("{} hook", program.for_shell());
    let handlers = settings.handlers(name.as_str(), is_own_handler);
    if handlers.is_empty() {
        settings.append(&["hooks"], name.as_str(), &name.registration(&command))?;
    }
    // The binary may have moved. All else about a handler is as the person left it.
    for handler in handlers {
        let registered = handler.to_serde_value().as_ref().and_then(own_program);
        if registered.is_some_and(|word| program.is_named_by(&word)) {
            continue;
        }
        let command = match (handler.get("args"), program) {
            // Only a shell expands `~`, and a handler with `args` has none.
            (Some(arguments), Program::InHome(_)) => {
                arguments.remove();
                json!(command)
            }
            (Some(_), _) => json!(program.for_spawning()),
            (None, _) => json!(command),
        };
        settings::set(&handler, "command", &command);
    }
    Ok(())
}

pub fn uninstall(scope: InstallScope, dry_run: bool) -> Result<Vec<Change>> {
    let files = ScopeFiles::to_uninstall(scope)?;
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

    let unread = unread_servers(scope, &files)?;
    let mut edited = vec![&settings, &servers];
    if let Some(unread) = &unread {
        unread.remove(&["mcpServers", SERVER]);
        changes.push(change(MCP_SERVER, unread, unread.is_changed()));
        edited.push(unread);
    }

    if !dry_run {
        save(&edited, true, &mut changes)?;
        if !added.is_empty() {
            added.delete()?;
        }
    }
    changes.push(skill::uninstall(&files.config_dir, dry_run));
    Ok(changes)
}

/// The usual list of servers, if the client reads the older one instead. Ours may be in both.
fn unread_servers(scope: InstallScope, files: &ScopeFiles) -> Result<Option<Settings>> {
    if matches!(scope, InstallScope::User) {
        let usual = files::usual_state_file()?;
        if usual != files.servers {
            return Ok(Some(Settings::open(&usual)?));
        }
    }
    Ok(None)
}
