//! Registers afterword with Claude Code, and takes it back.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::hooks::HookName;
use super::permissions::AddedRules;
use super::registration::{Registration, registered_hooks};
use super::{exec_form, files, skill};
use crate::domain::HostName;
use crate::host::handlers::{self, SERVER};
use crate::host::interface::{Change, HOOKS, InstallOptions, InstallScope, MCP_SERVER};
use crate::host::program::Program;
use crate::host::settings::{self, Settings, change, save};
use crate::paths;
use crate::project::Project;

/// The client's name for the server that the plugin registers.
const PLUGIN_SERVER: &str = "plugin_afterword_afterword";
const HOST: HostName = HostName::ClaudeCode;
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

/// Edits both files in memory first, so that a fault in either leaves both as they were.
pub fn install(scope: InstallScope, options: &InstallOptions) -> Result<Vec<Change>> {
    let program = Program::for_scope(scope)?;
    let files = ScopeFiles::of(scope)?;
    let settings = Settings::open(&files.settings)?;
    let servers = Settings::open(&files.servers)?;

    let command = handlers::hook_command(HOST, &program);
    for name in HookName::ALL {
        let group = name.registration(&command);
        handlers::register_hook(&settings, HOST, name.as_str(), &group, &program)?;
    }
    if exec_form::is_wanted(&program) {
        exec_form::apply(&settings, &program);
    }
    let server = servers.object(&["mcpServers", SERVER])?;
    settings::set(&server, "type", &json!("stdio"));
    handlers::register_server(&servers, HOST, &program)?;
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

pub fn uninstall(scope: InstallScope, dry_run: bool) -> Result<Vec<Change>> {
    let files = ScopeFiles::to_uninstall(scope)?;
    let settings = Settings::open(&files.settings)?;
    let servers = Settings::open(&files.servers)?;
    let added = AddedRules::read(&settings)?;

    for name in HookName::ALL {
        handlers::unregister_hook(&settings, HOST, name.as_str());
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
