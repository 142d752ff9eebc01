//! afterword: long-term memory for coding agents. `docs/architecture.md` is the map of the code.

mod app;
mod browse;
mod capture;
mod cli;
mod config;
mod curate;
mod doctor;
mod domain;
mod edge;
mod extract;
#[cfg(test)]
#[path = "../tests/fuzz/mod.rs"]
mod fuzz;
mod hook;
mod host;
mod log;
mod mcp;
mod model;
mod paths;
mod platform;
mod project;
mod recall;
mod redact;
mod share;
mod store;
mod text;
mod transcript;
mod worker;

use std::ffi::OsString;
use std::process::ExitCode;

fn main() -> ExitCode {
    platform::with_unix_stack(run)
}

fn run() -> ExitCode {
    platform::survive_file_size_limit();
    let mut arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    if arguments.is_empty() && host::is_bare_hook() {
        arguments.push("hook".into());
    }
    let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
    let command = arguments
        .iter()
        .find(|argument| !argument.as_encoded_bytes().starts_with(b"-"));
    // clap exits 2 on a bad flag, and a hook that exits 2 blocks the session.
    if command.is_some_and(|command| command == "hook" || command == "capture-hook")
        && !has("--help")
        && !has("-h")
    {
        hook::run(hook::Options {
            host: value_of("--host", &arguments),
            from_plugin: has("--plugin"),
            trace: has("--trace"),
        });
        return ExitCode::SUCCESS;
    }
    cli::run()
}

/// The value in `FLAG VALUE` or `FLAG=VALUE`. It is empty if the flag comes last.
fn value_of(flag: &str, arguments: &[OsString]) -> Option<String> {
    let mut words = arguments.iter().map(|word| word.to_string_lossy());
    while let Some(word) = words.next() {
        match word.split_once('=') {
            Some((name, value)) if name == flag => return Some(value.into()),
            None if word == flag => return Some(words.next().unwrap_or_default().into()),
            _ => {}
        }
    }
    None
}
