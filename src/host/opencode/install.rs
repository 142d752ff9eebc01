//! Writes our plugin, which registers the MCP server too, so that no settings are edited.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::files;
use crate::domain::{Check, HostName};
use crate::host::handlers::reinstall;
use crate::host::interface::{Change, InstallScope, Outcome};
use crate::host::owned_file::{self, OwnedFile};
use crate::host::program::{self, Program};
use crate::project::Project;

const SOURCE: &str = include_str!("plugin.mjs");
const FILE: &str = "plugins/afterword.js";
const PROJECT_CONFIG: &str = ".opencode";
/// How the line begins that names our binary.
const PROGRAM_LINE: &str = "const PROGRAM = ";

fn plugin(scope: InstallScope) -> OwnedFile {
    OwnedFile {
        comment: ["/*", "*/"],
        folders: match scope {
            InstallScope::User => 1,
            InstallScope::Project(_) => 2,
        },
    }
}

fn in_project(folder: &Path) -> PathBuf {
    folder.join(PROJECT_CONFIG).join(FILE)
}

fn for_user() -> Result<PathBuf> {
    Ok(files::config_dir()?.join(FILE))
}

/// OpenCode looks in each folder from the working one up to the top of the checkout.
fn found_in_project(folder: &str) -> Vec<PathBuf> {
    let top = Project::of(folder).checkout.unwrap_or_default();
    let folders = Path::new(folder).ancestors();
    let within = folders.take_while(|folder| folder.starts_with(&top));
    within.map(in_project).filter(|it| it.exists()).collect()
}

/// The copies of the plugin that OpenCode would load in this folder.
pub fn found(folder: Option<&str>) -> Vec<PathBuf> {
    let mut found = Vec::from_iter(for_user().ok().filter(|path| path.exists()));
    found.extend(folder.into_iter().flat_map(found_in_project));
    found
}

fn source_for(program: &Program) -> String {
    let word = match program {
        Program::InHome(path) => format!("~/{}", path.display()),
        _ => program.for_spawning(),
    };
    let line = |word: &str| format!("{PROGRAM_LINE}{};", Value::from(word));
    SOURCE.replacen(&line("afterword"), &line(&word), 1)
}

fn program_in(source: &str) -> Option<String> {
    let mut lines = source.lines();
    let literal = lines.find_map(|line| line.strip_prefix(PROGRAM_LINE))?;
    serde_json::from_str(literal.trim_end_matches(';')).ok()
}

fn changes(path: PathBuf, outcome: Outcome) -> Vec<Change> {
    vec![Change {
        what: "Plugin",
        path,
        outcome,
        backup: None,
    }]
}

pub fn install(scope: InstallScope, dry_run: bool) -> Result<Vec<Change>> {
    let path = match scope {
        InstallScope::User => for_user()?,
        InstallScope::Project(folder) => in_project(Path::new(folder)),
    };
    let source = source_for(&Program::for_scope(scope)?);
    let outcome = plugin(scope).write(&path, &source, dry_run)?;
    Ok(changes(path, outcome))
}

pub fn uninstall(scope: InstallScope, dry_run: bool) -> Result<Vec<Change>> {
    let path = match scope {
        InstallScope::User => for_user()?,
        InstallScope::Project(folder) => {
            let nearest = found_in_project(folder).into_iter().next();
            nearest.unwrap_or_else(|| in_project(Path::new(folder)))
        }
    };
    let outcome = plugin(scope).remove(&path, dry_run)?;
    Ok(changes(path, outcome))
}

pub fn check(folder: Option<&str>) -> Result<Vec<Check>> {
    let name = HostName::OpenCode.as_str();
    let remedy = reinstall(HostName::OpenCode);
    let mut checks = Vec::new();
    for path in found(folder) {
        let source = owned_file::read(&path)?.unwrap_or_default();
        let path = path.display();
        let Some(program) = program_in(&source) else {
            let detail = format!("{path} does not name afterword");
            let remedy = format!("delete it, and {remedy}");
            checks.push(Check::error(name, detail, remedy));
            continue;
        };
        checks.push(match program::fault(&program) {
            Some(fault) => {
                let detail = format!("{path} runs {program}, which {fault}");
                Check::error(name, detail, &remedy)
            }
            None => Check::ok(name, format!("the plugin is in {path}")),
        });
    }
    if checks.is_empty() {
        checks.push(Check::error(name, "the plugin is not there", remedy));
    }
    Ok(checks)
}
