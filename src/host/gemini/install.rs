//! Our hooks and our MCP server in Gemini CLI's settings, which hold both.

use anyhow::Result;
use serde_json::Value;

use super::files;
use super::hooks::HookName;
use crate::domain::{Check, HostName};
use crate::host::handlers::{self, SERVER};
use crate::host::interface::{Change, HOOKS, InstallScope, MCP_SERVER};
use crate::host::program::Program;
use crate::host::registered::{self, Registered};
use crate::host::settings::{self, Settings, Syntax};

const HOST: HostName = HostName::Gemini;

fn open(scope: InstallScope) -> Result<Settings> {
    Settings::open_as(&files::settings(scope)?, Syntax::WithComments)
}

pub fn install(scope: InstallScope, dry_run: bool) -> Result<Vec<Change>> {
    let program = Program::for_scope(scope)?;
    let command = handlers::hook_command(HOST, &program);
    let add_hooks = |file: &Settings| {
        for name in HookName::REGISTERED {
            let group = name.registration(&command);
            handlers::register_hook(file, HOST, name.as_str(), &group, &program)?;
        }
        Ok(())
    };
    let add_server = |file: &Settings| handlers::register_server(file, HOST, &program);

    let file = open(scope)?;
    let mut changes = vec![
        file.edit(HOOKS, add_hooks)?,
        file.edit(MCP_SERVER, add_server)?,
    ];
    if !dry_run {
        settings::save(&[&file], false, &mut changes)?;
    }
    Ok(changes)
}

pub fn uninstall(scope: InstallScope, dry_run: bool) -> Result<Vec<Change>> {
    let remove_hooks = |file: &Settings| {
        for name in HookName::REGISTERED {
            handlers::unregister_hook(file, HOST, name.as_str());
        }
        Ok(())
    };
    let remove_server = |file: &Settings| {
        file.remove(&["mcpServers", SERVER]);
        Ok(())
    };

    let file = open(scope)?;
    let mut changes = vec![
        file.edit(HOOKS, remove_hooks)?,
        file.edit(MCP_SERVER, remove_server)?,
    ];
    if !dry_run {
        settings::save(&[&file], true, &mut changes)?;
    }
    Ok(changes)
}

pub fn is_registered(folder: Option<&str>) -> bool {
    registered::scopes(folder)
        .any(|scope| files::settings(scope).is_ok_and(|path| registered::mentions_us(&path)))
}

pub fn check(folder: Option<&str>) -> Result<Vec<Check>> {
    let mut found = Registered::new(HOST, &HookName::REGISTERED.map(HookName::as_str));
    for scope in registered::scopes(folder) {
        let file = open(scope)?;
        let settings = file.value();
        found.add_hooks(&file.path, |event| {
            handlers::registered_program(&settings, HOST, event)
        });
        found.add_server(&settings);
        let switches = &settings["hooksConfig"];
        if let Some(enabled) = switches["enabled"].as_bool() {
            found.set_switch(&file.path, "hooksConfig.enabled", enabled);
        }
        let disabled = switches["disabled"].as_array();
        if disabled.is_some_and(|names| names.contains(&Value::from(SERVER))) {
            found.set_switch(&file.path, "hooksConfig.disabled", false);
        }
    }
    Ok(found.checks())
}
