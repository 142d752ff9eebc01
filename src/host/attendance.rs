//! Whether a person is watching a client that does not tell its hooks.

use super::interface::Trigger;
use crate::platform::{self, Process};
use crate::project::base_name;

/// The client may start a hook through a shell, and that through another.
const MAX_SHELLS: usize = 2;
const SHELLS: [&str; 5] = ["sh", "bash", "dash", "zsh", "fish"];

/// `Some(true)` if the client writes to a terminal and was not told to answer once and exit.
/// Anything else may be a script or an editor, so it stays unknown.
pub fn of_client(trigger: &Trigger) -> Option<bool> {
    // The other hooks have nothing to show or to ask for.
    if !matches!(trigger, Trigger::SessionStart { .. } | Trigger::Prompt(_)) {
        return None;
    }
    let mut ancestors = platform::ancestors().take(MAX_SHELLS + 1);
    let client = ancestors.find(|process| !is_shell(process))?;
    let answers_once = client.arguments.iter().any(|word| is_prompt_flag(word));
    (client.has_terminal && !answers_once).then_some(true)
}

fn is_shell(process: &Process) -> bool {
    let program = process.arguments.first();
    program.is_some_and(|program| SHELLS.contains(&base_name(program)))
}

fn is_prompt_flag(word: &str) -> bool {
    let flag = word.split_once('=').map_or(word, |(flag, _)| flag);
    matches!(flag, "-p" | "--prompt")
}
