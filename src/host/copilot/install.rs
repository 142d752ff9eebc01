//! Our hooks and our MCP server in Copilot CLI's settings.

use anyhow::Result;
use serde_json::{Value, json};

use super::files::ScopeFiles;
use super::hooks::HookName;
use crate::domain::{Check, HostName};
use crate::host::handlers::{self, SERVER};
use crate::host::interface::{Change, HOOKS, InstallScope, MCP_SERVER};
use crate::host::program::Program;
use crate::host::registered::{self, Registered};
use crate::host::settings::{self, Settings, Syntax};
use crate::platform;

const HOST: HostName = HostName::Copilot;
const VERSION: &str = "version";

fn open(files: &ScopeFiles) -> Result<(Settings, Settings)> {
    Ok((
        Settings::open_as(&files.hooks, Syntax::WithComments)?,
        Settings::open_as(&files.servers, Syntax::WithComments)?,
    ))
}

/// Each event has a plain list of handlers, without Claude Code's groups.
fn registered_program(hooks: &Value, event: &str) -> Option<String> {
    let mut handlers = hooks["hooks"][event].as_array()?.iter();
    handlers.find_map(|handler| handlers::own_program(HOST, handler))
}

fn remove_handler(hooks: &Settings, name: HookName) {
    let is_ours = |handler: &Value| handlers::own_program(HOST, handler).is_some();
    hooks.remove_items(&["hooks"], name.as_str(), is_ours);
}

fn add_hooks(hooks: &Settings, program: &Program) -> Result<()> {
    settings::set(&hooks.object(&[])?, VERSION, &json!(1));
    let command = handlers::hook_command(HOST, program);
    let before = hooks.value();
    for name in HookName::ALL {
        let registered = registered_program(&before, name.as_str());
        if !registered.is_some_and(|word| program.is_named_by(&word)) {
            remove_handler(hooks, name);
            hooks.append(&["hooks"], name.as_str(), &name.registration(&command))?;
        }
    }
    Ok(())
}

fn add_server(servers: &Settings, program: &Program) -> Result<()> {
    handlers::register_server(servers, HOST, program)?;
    let server = servers.object(&["mcpServers", SERVER])?;
    if server.get("tools").is_none() {
        settings::set(&server, "tools", &json!(["*"]));
    }
    Ok(())
}

pub fn install(scope: InstallScope, dry_run: bool) -> Result<Vec<Change>> {
    let program = Program::for_scope(scope)?;
    let (hooks, servers) = open(&ScopeFiles::of(scope)?)?;
    let mut changes = vec![
        hooks.edit(HOOKS, |file| add_hooks(file, &program))?,
        servers.edit(MCP_SERVER, |file| add_server(file, &program))?,
    ];
    if !dry_run {
        settings::save(&[&hooks, &servers], false, &mut changes)?;
    }
    Ok(changes)
}

pub fn uninstall(scope: InstallScope, dry_run: bool) -> Result<Vec<Change>> {
    let files = ScopeFiles::of(scope)?;
    let (hooks, servers) = open(&files)?;
    for name in HookName::ALL {
        remove_handler(&hooks, name);
    }
    servers.remove(&["mcpServers", SERVER]);
    let mut changes = vec![
        settings::change(HOOKS, &hooks, hooks.is_changed()),
        settings::change(MCP_SERVER, &servers, servers.is_changed()),
    ];
    if !dry_run {
        settings::save(&[&hooks, &servers], true, &mut changes)?;
        // The file is ours, unless the person has added to it.
        if hooks.is_changed() && open(&files)?.0.value() == json!({VERSION: 1}) {
            platform::remove_if_present(&files.hooks)?;
        }
    }
    Ok(changes)
}

pub fn is_registered(folder: Option<&str>) -> bool {
    let mut scopes = registered::scopes(folder).flat_map(ScopeFiles::of);
    scopes.any(|files| {
        registered::mentions_us(&files.hooks) || registered::mentions_us(&files.servers)
    })
}

pub fn check(folder: Option<&str>) -> Result<Vec<Check>> {
    let mut found = Registered::new(HOST, &HookName::ALL.map(HookName::as_str));
    for scope in registered::scopes(folder) {
        let files = ScopeFiles::of(scope)?;
        let (hooks, servers) = open(&files)?;
        let value = hooks.value();
        found.add_hooks(&hooks.path, |event| registered_program(&value, event));
        found.add_server(&servers.value());
        let settings = Settings::open_as(&files.settings, Syntax::WithComments)?;
        if let Some(disables) = settings.value()["disableAllHooks"].as_bool() {
            found.set_switch(&settings.path, "disableAllHooks", !disables);
        }
    }
    Ok(found.checks())
}
