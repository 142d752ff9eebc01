//! What Codex finds of afterword in its settings, when it is started in a folder.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
use toml_edit::Item;

use super::approval::{Slot, is_enabled};
use super::config::Config;
use super::hooks::HookName;
use super::{HOST, files};
use crate::domain::Check;
use crate::host::settings::Settings;
use crate::host::{handlers, program};
use crate::project::Project;

const NAME: &str = "codex";
const TRUST: &str = "start `codex`, enter /hooks, and trust afterword's";

/// One of our handlers.
struct Handler {
    event: HookName,
    program: String,
    file: PathBuf,
    is_trusted: bool,
}

/// The folders of its settings, the weakest first: the user's, then the project's from its top.
fn config_folders(folder: Option<&str>) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    if let Some(folder) = folder {
        let checkout = Project::of(folder).checkout;
        let top = checkout.as_deref().unwrap_or(folder);
        let above = Path::new(folder).ancestors();
        let within = above.filter(|above| above.starts_with(top));
        folders.extend(within.map(|above| above.join(files::PROJECT_CONFIG)));
    }
    if let Ok(home) = files::home() {
        folders.retain(|folder| *folder != home);
        folders.push(home);
    }
    folders.reverse();
    folders
}

fn numbered(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
    list.as_array().into_iter().flatten().enumerate()
}

fn handlers_in(folder: &Path, user: Option<&Config>) -> Result<Vec<Handler>> {
    let file = &folder.join(files::HOOKS);
    let settings = Settings::open(file)?.value();
    let mut found = Vec::new();
    for event in HookName::ALL {
        for group in numbered(&settings["hooks"][event.as_str()]) {
            for handler in numbered(&group.1["hooks"]) {
                let Some(program) = handlers::own_program(HOST, handler.1) else {
                    continue;
                };
                let slot = Slot {
                    file,
                    event,
                    group,
                    handler,
                };
                found.push(Handler {
                    event,
                    program,
                    file: file.clone(),
                    is_trusted: user.is_some_and(|user| slot.is_trusted(user)),
                });
            }
        }
    }
    Ok(found)
}

pub fn is_registered(folder: Option<&str>) -> bool {
    config_folders(folder).iter().any(|folder| {
        let config = Config::open(&folder.join(files::CONFIG));
        handlers_in(folder, None).is_ok_and(|handlers| !handlers.is_empty())
            || config.is_ok_and(|config| config.server().is_some())
    })
}

pub fn check(folder: Option<&str>) -> Result<Vec<Check>> {
    let user = Config::open(&files::home()?.join(files::CONFIG))?;
    let mut handlers = Vec::new();
    let mut configs = Vec::new();
    for folder in config_folders(folder) {
        handlers.extend(handlers_in(&folder, Some(&user))?);
        configs.push(Config::open(&folder.join(files::CONFIG))?);
    }
    let hooks = check_hooks(&handlers, &configs);
    Ok(vec![hooks, check_server(&configs)])
}

/// The events that have no handler for which this holds.
fn events_without(handlers: &[Handler], holds: impl Fn(&Handler) -> bool) -> Vec<&'static str> {
    let lacks = |event: &HookName| !handlers.iter().any(|own| own.event == *event && holds(own));
    let events = HookName::ALL.into_iter().filter(lacks);
    events.map(HookName::as_str).collect()
}

fn check_hooks(handlers: &[Handler], configs: &[Config]) -> Check {
    let reinstall = handlers::reinstall(HOST);
    let Some(first) = handlers.first() else {
        return Check::error(NAME, "no hooks are registered", reinstall);
    };
    let mut strongest_first = configs.iter().rev();
    let switch = strongest_first
        .find_map(|config| Some((config, config.get(&["features", "hooks"])?.as_bool()?)));
    let mut programs = handlers.iter().map(|handler| &handler.program);
    let broken = programs.find_map(|word| Some((word, program::fault(word)?)));
    let missing = events_without(handlers, |_| true);
    let untrusted = events_without(handlers, |handler| handler.is_trusted);

    if let Some((config, false)) = switch {
        let detail = format!("{} turns features.hooks off", config.path.display());
        Check::error(NAME, detail, "remove that setting")
    } else if let Some((word, fault)) = broken {
        Check::error(NAME, format!("hooks run {word}, which {fault}"), reinstall)
    } else if !missing.is_empty() {
        let detail = format!("no hook is registered for {}", missing.join(", "));
        Check::error(NAME, detail, reinstall)
    } else if untrusted.len() == HookName::ALL.len() {
        let detail = "the hooks are new or changed, so Codex skips them until you trust them";
        Check::warning(NAME, detail, TRUST)
    } else if !untrusted.is_empty() {
        let events = untrusted.join(", ");
        let detail = format!("Codex skips the hooks for {events} until you trust them");
        Check::warning(NAME, detail, TRUST)
    } else {
        let detail = format!("hooks registered in {}, and trusted", first.file.display());
        Check::ok(NAME, detail)
    }
}

fn check_server(configs: &[Config]) -> Check {
    let reinstall = handlers::reinstall(HOST);
    let Some(server) = configs.iter().rev().find_map(Config::server) else {
        let detail = "the MCP server is not registered, so Codex has no memory tools";
        return Check::warning(NAME, detail, reinstall);
    };
    let command = server.get("command").and_then(Item::as_str).unwrap_or("");
    if let Some(fault) = program::fault(command) {
        let detail = format!("the MCP server is {command}, which {fault}");
        Check::error(NAME, detail, reinstall)
    } else if !is_enabled(server) {
        let remedy = "remove `enabled = false` from [mcp_servers.afterword]";
        Check::warning(NAME, "the MCP server is disabled", remedy)
    } else {
        Check::ok(NAME, "MCP server registered")
    }
}
