//! Registers afterword with Codex, and takes it back. Approving the hooks is the person's part.

use std::path::Path;

use anyhow::Result;

use super::config::Config;
use super::hooks::HookName;
use super::{HOST, files};
use crate::host::handlers;
use crate::host::interface::{Change, HOOKS, InstallScope, MCP_SERVER};
use crate::host::program::Program;
use crate::host::settings::{self, Settings};

/// Both are edited in memory first, so that a fault in either leaves both as they were.
struct ScopeFiles {
    hooks: Settings,
    config: Config,
}

impl ScopeFiles {
    fn open(scope: InstallScope) -> Result<Self> {
        let folder = match scope {
            InstallScope::User => files::home()?,
            InstallScope::Project(folder) => Path::new(folder).join(files::PROJECT_CONFIG),
        };
        Ok(Self {
            hooks: Settings::open(&folder.join(files::HOOKS))?,
            config: Config::open(&folder.join(files::CONFIG))?,
        })
    }

    fn finish(self, is_removal: bool, dry_run: bool) -> Result<Vec<Change>> {
        let Self { hooks, config } = self;
        let mut changes = vec![settings::change(HOOKS, &hooks, hooks.is_changed())];
        let mut server = Change::new(MCP_SERVER, &config.path, config.is_changed());
        if !dry_run {
            settings::save(&[&hooks], is_removal, &mut changes)?;
            if config.is_changed() {
                server.backup = config.save(is_removal)?;
            }
        }
        changes.push(server);
        Ok(changes)
    }
}

pub fn install(scope: InstallScope, dry_run: bool) -> Result<Vec<Change>> {
    let program = Program::for_scope(scope)?;
    let mut files = ScopeFiles::open(scope)?;
    let command = handlers::hook_command(HOST, &program);
    for name in HookName::ALL {
        let group = name.registration(&command);
        handlers::register_hook(&files.hooks, HOST, name.as_str(), &group, &program)?;
    }
    files.config.register_server(&program)?;
    files.finish(false, dry_run)
}

pub fn advice(scope: InstallScope) -> String {
    let mut advice = String::from(
        "One step is yours: Codex skips new or changed hooks until you trust them. Start `codex`, \
         enter /hooks, and trust afterword's.",
    );
    if matches!(scope, InstallScope::Project(_)) {
        advice += " It reads a project's settings only once you have trusted the folder.";
    }
    advice
}

pub fn uninstall(scope: InstallScope, dry_run: bool) -> Result<Vec<Change>> {
    let mut files = ScopeFiles::open(scope)?;
    for name in HookName::ALL {
        handlers::unregister_hook(&files.hooks, HOST, name.as_str());
    }
    files.config.remove_server();
    files.finish(true, dry_run)
}
