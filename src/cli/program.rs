//! The programs that the person chooses through the environment: an editor and a pager.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::output::{Out, notice};
use crate::platform;

const USUAL_PAGER: &str = "less";
/// Quit if it fits the screen, show colours, and leave the text there.
const LESS_OPTIONS: &str = "FRX";

/// The value of the first of these variables that has one.
pub fn named_by(variables: &[&str]) -> Option<String> {
    let mut values = variables.iter().filter_map(|name| std::env::var(name).ok());
    values.find(|value| !value.trim().is_empty())
}

/// Reads a program with its arguments, such as `code --wait`.
pub fn command(line: &str) -> Result<Command> {
    if Path::new(line).is_absolute() && Path::new(line).is_file() {
        return Ok(Command::new(line));
    }
    let words = platform::split_command(line).unwrap_or_default();
    let (program, arguments) = words
        .split_first()
        .with_context(|| format!("`{line}` is not a command; check its quotes"))?;
    let mut command = platform::command(program);
    command.args(arguments);
    Ok(command)
}

/// Prints text that is safe to print already, on a terminal through the pager.
pub fn page(text: &str, out: &mut Out) -> Result<()> {
    let chosen = std::env::var("PAGER").ok();
    let pager = chosen.as_deref().unwrap_or(USUAL_PAGER);
    if !io::stdout().is_terminal() || pager.trim().is_empty() {
        return Ok(out.write_all(text.as_bytes())?);
    }
    let mut command = command(pager)?;
    if std::env::var_os("LESS").is_none() {
        command.env("LESS", LESS_OPTIONS);
    }
    out.flush()?;
    let mut child = match command.stdin(Stdio::piped()).spawn() {
        Ok(child) => child,
        Err(error) => {
            if chosen.is_some() {
                notice(format!("warning: cannot start $PAGER `{pager}`: {error}"));
            }
            return Ok(out.write_all(text.as_bytes())?);
        }
    };
    platform::survive_interrupt();
    if let Some(mut input) = child.stdin.take() {
        // The reader may quit before the end.
        let _ = input.write_all(text.as_bytes());
    }
    child.wait()?;
    Ok(())
}
