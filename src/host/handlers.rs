//! Our hooks and our MCP server as entries in a host's JSON settings.

use anyhow::Result;
use serde_json::{Value, json};

use super::program::{self, Program};
use super::settings::{self, Settings};
use crate::domain::HostName;
use crate::paths;
use crate::project::base_name;

/// The name under which every host lists our MCP server.
pub const SERVER: &str = "afterword";

/// A subcommand's words for a host. Claude Code's has no `--host`, as it was first released.
pub fn arguments(subcommand: &'static str, host: HostName) -> Vec<&'static str> {
    match host {
        HostName::ClaudeCode => vec![subcommand],
        _ => vec![subcommand, "--host", host.as_str()],
    }
}

/// The shell command of a host's hooks.
pub fn hook_command(host: HostName, program: &Program) -> String {
    let arguments = arguments("hook", host).join(" ");
    let program = if cfg!(windows) && matches!(host, HostName::Gemini | HostName::Copilot) {
        program.for_powershell()
    } else {
        program.for_shell()
    };
    format!("{program} {arguments}")
}

/// The words of a command that is written for either shell.
fn split(command: &str) -> Option<Vec<String>> {
    match command.strip_prefix("& ") {
        Some(call) => shlex::split(&call.replace("''", r"'\''")),
        None => shlex::split(command),
    }
}

/// The remedy for a registration that is missing or broken.
pub fn reinstall(host: HostName) -> String {
    format!("run `afterword {}`", arguments("install", host).join(" "))
}

/// The program, as it is written, of a handler that runs our hook for this host and nothing else.
pub fn own_program(host: HostName, handler: &Value) -> Option<String> {
    let command = handler["command"].as_str()?;
    let mut words = match handler["args"].as_array() {
        Some(arguments) => {
            let mut words = vec![command.to_string()];
            for argument in arguments {
                words.push(argument.as_str()?.into());
            }
            words
        }
        None => split(command)?,
    };
    let rest = words.split_off(words.len().min(1));
    if rest != arguments("hook", host) && rest != arguments("capture-hook", host) {
        return None;
    }
    words.pop().filter(|word| {
        base_name(word).starts_with("afterword") || program::is_own(&paths::expand_home(word))
    })
}

/// The program that an event runs, in settings of the shape `hooks.EVENT[].hooks[]`.
pub fn registered_program(settings: &Value, host: HostName, event: &str) -> Option<String> {
    let groups = settings["hooks"][event].as_array()?;
    let handlers = groups.iter().filter_map(|group| group["hooks"].as_array());
    handlers
        .flatten()
        .find_map(|handler| own_program(host, handler))
}

/// Adds `group` to the event, unless it has our handler already. The group is the host's own, as
/// are its matcher and the unit of its timeout.
pub fn register_hook(
    settings: &Settings,
    host: HostName,
    event: &str,
    group: &Value,
    program: &Program,
) -> Result<()> {
    let handlers = settings.handlers(event, |handler| own_program(host, handler).is_some());
    if handlers.is_empty() {
        settings.append(&["hooks"], event, group)?;
    }
    // The binary may have moved. All else about a handler is as the person left it.
    for handler in handlers {
        let value = handler.to_serde_value().unwrap_or_default();
        if own_program(host, &value).is_some_and(|word| program.is_named_by(&word)) {
            continue;
        }
        let command = match (handler.get("args"), program) {
            // Only a shell expands `~`, and a handler with `args` has none.
            (Some(arguments), Program::InHome(_)) => {
                arguments.remove();
                hook_command(host, program)
            }
            (Some(_), _) => program.for_spawning(),
            (None, _) => hook_command(host, program),
        };
        settings::set(&handler, "command", &json!(command));
    }
    Ok(())
}

pub fn unregister_hook(settings: &Settings, host: HostName, event: &str) {
    settings.remove_handlers(event, |handler| own_program(host, handler).is_some());
}

/// Sets the command of `mcpServers.afterword`. Its other fields stay.
pub fn register_server(settings: &Settings, host: HostName, program: &Program) -> Result<()> {
    let server = settings.object(&["mcpServers", SERVER])?;
    settings::set(&server, "command", &json!(program.for_spawning()));
    settings::set(&server, "args", &json!(arguments("mcp", host)));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_is_quoted_for_powershell_is_known_again() {
        let path = "C:/Jo O'Brien/afterword.exe";
        let program = Program::Absolute(path.into()).for_powershell();
        assert_eq!(program, "& 'C:/Jo O''Brien/afterword.exe'");
        let handler = json!({"command": format!("{program} hook --host gemini")});
        assert_eq!(own_program(HostName::Gemini, &handler).unwrap(), path);
    }
}
