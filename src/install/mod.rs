//! Registers afterword with Claude Code, and takes that back.

mod settings;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::hook::wire::Event;
use crate::project::{Project, base_name};
use crate::{paths, platform};
use settings::Settings;

const SERVER: &str = "afterword";
/// Seconds. A hook stops by itself long before; this is for a machine that is swapping.
const TIMEOUT: u32 = 10;

/// The two files of one of Claude Code's scopes.
pub struct Scope {
    pub settings: PathBuf,
    pub servers: PathBuf,
}

impl Scope {
    pub fn user() -> Result<Self> {
        Ok(Self {
            settings: paths::claude_dir()?.join("settings.json"),
            servers: paths::claude_state()?,
        })
    }

    pub fn project(folder: &str) -> Self {
        let top = PathBuf::from(
            Project::of(folder)
                .checkout
                .unwrap_or_else(|| folder.into()),
        );
        Self {
            settings: top.join(".claude").join("settings.json"),
            servers: top.join(".mcp.json"),
        }
    }

    /// The scopes that apply in a folder.
    pub fn all(folder: Option<&str>) -> Vec<Self> {
        let mut scopes: Vec<Self> = Self::user()
            .into_iter()
            .chain(folder.map(Self::project))
            .collect();
        scopes.dedup_by(|a, b| a.settings == b.settings);
        scopes
    }

    /// The program that each registered event runs.
    pub fn hooks(&self) -> Result<Vec<(Event, PathBuf)>> {
        let settings = Settings::open(&self.settings)?.value();
        let program = |event: Event| {
            let groups = settings["hooks"][event.name()].as_array()?;
            groups
                .iter()
                .filter_map(|group| group["hooks"].as_array())
                .flatten()
                .find_map(own_program)
                .map(|program| (event, program))
        };
        Ok(Event::ALL.into_iter().filter_map(program).collect())
    }

    pub fn has_server(&self) -> Result<bool> {
        Ok(Settings::open(&self.servers)?.value()["mcpServers"]
            .get(SERVER)
            .is_some())
    }

    pub fn disables_hooks(&self) -> Result<bool> {
        Ok(Settings::open(&self.settings)?.value()["disableAllHooks"] == true)
    }

    pub fn has_plugin(&self) -> Result<bool> {
        let settings = Settings::open(&self.settings)?.value();
        let mut plugins = settings["enabledPlugins"].as_object().into_iter().flatten();
        Ok(plugins.any(|(name, enabled)| name.starts_with("afterword@") && *enabled == true))
    }
}

/// Whether `install` has registered a working hook for this event, so that the plugin's can stand down.
pub fn is_registered_for(event: Event, folder: Option<&str>) -> bool {
    let launched_in =
        paths::from_env("CLAUDE_PROJECT_DIR").map(|folder| folder.to_string_lossy().into_owned());
    let hooks = Scope::all(launched_in.as_deref().or(folder))
        .into_iter()
        .flat_map(|scope| scope.hooks().unwrap_or_default());
    hooks.into_iter().any(|(registered, program)| {
        registered == event && (program.is_relative() || program.exists())
    })
}

/// The program of a handler that runs `afterword hook` and nothing else.
fn own_program(handler: &Value) -> Option<PathBuf> {
    let command = handler["command"].as_str()?;
    let words = match handler["args"].as_array() {
        Some(arguments) => [Some(command)]
            .into_iter()
            .chain(arguments.iter().map(Value::as_str))
            .map(|word| word.map(String::from))
            .collect(),
        None => shlex::split(command),
    }?;
    let [program, subcommand] = words.as_slice() else {
        return None;
    };
    let is_ours = base_name(program).starts_with("afterword")
        || std::env::current_exe().is_ok_and(|own| own == Path::new(program));
    (is_ours && (subcommand == "hook" || subcommand == "capture-hook"))
        .then(|| paths::expand_home(program))
}

/// One event's group of handlers.
pub fn registration(event: Event, command: &str) -> Value {
    // One shell string rather than `args`: a client before 2.1.139 would drop those, and the usage error would block it.
    let hooks = json!([{"type": "command", "command": command, "timeout": TIMEOUT}]);
    match event {
        Event::PostToolUse => json!({"matcher": "Read|Bash|PowerShell", "hooks": hooks}),
        Event::PostToolUseFailure => json!({"matcher": "Bash|PowerShell", "hooks": hooks}),
        _ => json!({"hooks": hooks}),
    }
}

/// A file that was, or in a dry run would be, changed.
pub struct Change {
    pub what: &'static str,
    pub path: PathBuf,
    pub changed: bool,
    pub backup: Option<PathBuf>,
}

/// Edits both files in memory first, so that a fault in either leaves both as they were.
fn edit(
    scope: &Scope,
    dry_run: bool,
    is_removal: bool,
    change: impl FnOnce(&Settings, &Settings) -> Result<()>,
) -> Result<Vec<Change>> {
    let (settings, servers) = (
        Settings::open(&scope.settings)?,
        Settings::open(&scope.servers)?,
    );
    change(&settings, &servers)?;
    let save = |(what, file): (&'static str, Settings)| {
        let changed = file.is_changed();
        let backup = if changed && !dry_run {
            file.save(is_removal)?
        } else {
            None
        };
        Ok(Change {
            what,
            path: file.path,
            changed,
            backup,
        })
    };
    [("Hooks", settings), ("MCP server", servers)]
        .into_iter()
        .map(save)
        .collect()
}

pub fn install(scope: &Scope, dry_run: bool) -> Result<Vec<Change>> {
    let program = std::env::current_exe().context("cannot find afterword's own path")?;
    let command = format!("{} hook", platform::shell_quote(&program));
    edit(scope, dry_run, false, |settings, servers| {
        for event in Event::ALL {
            let handlers =
                settings.handlers(&event.name(), |handler| own_program(handler).is_some());
            if handlers.is_empty() {
                settings.append(&["hooks"], &event.name(), &registration(event, &command))?;
            }
            // The binary may have moved. All else about the handler is as the person left it.
            for handler in handlers.iter().filter(|handler| {
                handler
                    .to_serde_value()
                    .as_ref()
                    .and_then(own_program)
                    .as_ref()
                    != Some(&program)
            }) {
                let uses_arguments = handler.get("args").is_some();
                settings::set(
                    handler,
                    "command",
                    &if uses_arguments {
                        json!(program)
                    } else {
                        json!(command)
                    },
                );
            }
        }
        let server = servers.object(&["mcpServers", SERVER])?;
        for (key, value) in [
            ("type", json!("stdio")),
            ("command", json!(program)),
            ("args", json!(["mcp"])),
        ] {
            settings::set(&server, key, &value);
        }
        Ok(())
    })
}

pub fn uninstall(scope: &Scope, dry_run: bool) -> Result<Vec<Change>> {
    edit(scope, dry_run, true, |settings, servers| {
        for event in Event::ALL.map(Event::name) {
            settings.remove_handlers(&event, |handler| own_program(handler).is_some());
        }
        servers.remove(&["mcpServers", SERVER]);
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_files_hold_the_same_registration() {
        for (file, command) in [
            (include_str!("../../hooks/settings.json"), "afterword hook"),
            (
                include_str!("../../hooks/hooks.json"),
                "sh \"${CLAUDE_PLUGIN_ROOT}/hooks/run.sh\" hook --plugin",
            ),
        ] {
            let expected: Value = Event::ALL
                .iter()
                .map(|event| (event.name(), json!([registration(*event, command)])))
                .collect();
            assert_eq!(
                serde_json::from_str::<Value>(file).unwrap()["hooks"],
                expected
            );
        }
    }
}
