//! Reads the result of `run_shell_command`, which counts as a success whatever the exit status.

use super::prompt::without_hook_context;

pub const TOOL: &str = "run_shell_command";

const OUTPUT: &str = "Output: ";
const WRAPPER_END: &str = "</untrusted_context>";
/// Older clients wrote every field, with this for those that had no value.
const NO_VALUE: &str = "(none)";

#[derive(Debug, PartialEq)]
pub struct Finished {
    pub output: String,
    pub failed: bool,
}

/// Returns `None` for a command that was cancelled, timed out or went to the background.
pub fn finished(result: &str) -> Option<Finished> {
    let result = without_hook_context(result);
    let wrapped = result.rsplit_once(WRAPPER_END).map(|(inside, _)| inside);
    let mut rest = wrapped.unwrap_or(&result).trim_end();
    if is_unfinished(rest) {
        return None;
    }

    // The client's fields come last, so that the same words in the output do not count.
    let mut failed = false;
    for field in [
        "Process Group PGID: ",
        "Background PIDs: ",
        "Signal: ",
        "Exit Code: ",
    ] {
        let (before, last_line) = rest.rsplit_once('\n').unwrap_or(("", rest));
        if let Some(value) = last_line.strip_prefix(field) {
            let is_status = matches!(field, "Signal: " | "Exit Code: ");
            failed |= is_status && !matches!(value.trim(), "0" | NO_VALUE);
            rest = before;
        }
    }
    let rest = rest.strip_suffix("\nError: (none)").unwrap_or(rest);
    let output = rest.split_once(OUTPUT).map_or(rest, |(_, output)| output);
    Some(Finished {
        output: output.strip_prefix("(empty)").unwrap_or(output).into(),
        failed,
    })
}

fn is_unfinished(result: &str) -> bool {
    let mut lines = result.lines();
    let first = lines.find(|line| !line.starts_with("<untrusted_context"));
    first.is_none_or(|line| {
        ["Command was ", "Command moved to ", "Command is running"]
            .iter()
            .any(|start| line.starts_with(start))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(result: &str) -> Option<(String, bool)> {
        finished(result).map(|run| (run.output, run.failed))
    }

    #[test]
    fn the_status_is_read_from_the_clients_own_lines() {
        let current = "<untrusted_context>\nOutput: no\nExit Code: 2\nProcess Group PGID: 8\n\
            </untrusted_context>\n\n<hook_context>error: ours</hook_context>";
        assert_eq!(read(current), Some(("no".into(), true)));
        let older = "Command: ls\nOutput: a\nError: (none)\nExit Code: 0\nSignal: (none)\n\
            Background PIDs: (none)\nProcess Group PGID: 8";
        assert_eq!(read(older), Some(("a".into(), false)));
        let quoted = "Output: Exit Code: 1\nfine\nProcess Group PGID: 8";
        assert_eq!(read(quoted), Some(("Exit Code: 1\nfine".into(), false)));
        assert_eq!(read("Command moved to background (PID: 8)."), None);
    }
}
