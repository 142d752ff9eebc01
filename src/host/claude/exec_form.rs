//! Hooks that the client starts without a shell, which are written with `args`.
//!
//! On Windows the shell may be PowerShell, which starts slowly and takes a quoted path for an
//! error. A client before 2.1.139 drops `args`, and gives the bare path to a shell.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::files;
use super::hooks::HookName;
use crate::domain::HostName;
use crate::host::handlers;
use crate::host::program::Program;
use crate::host::settings::{self, Settings};
use crate::{paths, platform};

const HOST: HostName = HostName::ClaudeCode;
const USUAL_GIT_BASH: &str = r"C:\Program Files\Git\bin\bash.exe";

/// Committed settings keep the shell string, which has to do on every teammate's system.
pub fn is_wanted(program: &Program) -> bool {
    if !cfg!(windows) || !matches!(program, Program::Absolute(_)) {
        return false;
    }
    // An older client's Bash would exit 2 on a bare `(` or `'`, and that blocks the session.
    !(program.needs_quotes() && has_git_bash())
}

/// Looks where the client does.
fn has_git_bash() -> bool {
    let beside = |git: PathBuf| Some(git.parent()?.parent()?.join("bin/bash.exe"));
    let mut on_path = platform::files_on_path("git.exe".into()).filter_map(beside);
    paths::from_env("CLAUDE_CODE_GIT_BASH_PATH").is_some()
        || Path::new(USUAL_GIT_BASH).exists()
        || on_path.any(|bash| bash.exists())
}

/// Rewrites those of our handlers that are shell strings.
pub fn apply(settings: &Settings, program: &Program) {
    for name in HookName::ALL {
        let shell_strings = settings.handlers(name.as_str(), |handler| {
            handler["args"].is_null() && handlers::own_program(HOST, handler).is_some()
        });
        for handler in shell_strings {
            settings::set(&handler, "command", &json!(program.for_spawning()));
            settings::set(&handler, "args", &json!(handlers::arguments("hook", HOST)));
        }
    }
}

/// Whether a run without arguments is a hook whose `args` were dropped. The client names its
/// project folder to hooks, and not to the commands that the model runs.
pub fn is_bare_hook() -> bool {
    files::launch_folder().is_some() && !std::io::stdin().is_terminal()
}
