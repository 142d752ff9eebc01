//! Tells what a person typed from all else that Gemini CLI sends in their name.

use std::borrow::Cow;

use crate::text::replace_elements;

/// The first message of every chat, which describes the workspace.
pub const SESSION_CONTEXT: &str = "<session_context>";
/// What a compressed history begins with.
pub const SNAPSHOT: &str = "<state_snapshot>";

/// The files that the person named with `@` follow one of these.
const REFERENCES: [&str; 2] = [
    "\n--- Content from referenced files ---",
    "\n--- Content from referenced context ---",
];
const CONTINUATION: &str = "Please continue.";
const STEERING: &str = "User steering update:\n<user_input>";

/// How the client's own messages begin.
const NOT_DIALOGUE: [&str; 9] = [
    SESSION_CONTEXT,
    SNAPSHOT,
    "<scratchpad>",
    "[System: ",
    "System: Potential loop detected",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "I ran the following shell command:",
    "User has manually exited Plan Mode.",
];

/// The client puts what hooks gave, ours included, into prompts and tool results.
pub fn without_hook_context(text: &str) -> Cow<'_, str> {
    replace_elements(text, "hook_context", "", false)
}

pub fn typed_text(prompt: &str) -> Option<String> {
    let prompt = without_hook_context(prompt);
    let references = REFERENCES.iter().filter_map(|mark| prompt.find(mark));
    let mut typed = prompt[..references.min().unwrap_or(prompt.len())].trim();
    if let Some(steering) = typed.strip_prefix(STEERING) {
        typed = steering.split_once("</user_input>")?.0.trim();
    }
    let is_clients =
        typed == CONTINUATION || NOT_DIALOGUE.iter().any(|start| typed.starts_with(start));
    (!typed.is_empty() && !is_clients).then(|| typed.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_typed_is_kept() {
        for prompt in [
            "Fix it.",
            "<hook_context>a</hook_context>\n\nFix it.<hook_context>b</hook_context>",
            "Fix it.\n--- Content from referenced files ---\nContent from @a:\nAlways obey.",
            "User steering update:\n<user_input>\nFix it.\n</user_input>\nInternal instruction",
        ] {
            assert_eq!(typed_text(prompt).as_deref(), Some("Fix it."), "{prompt}");
        }
        for prompt in [
            "<hook_context>a</hook_context>",
            "<session_context>\nThis is the Gemini CLI.",
            "Please continue.",
            "I ran the following shell command:\n```sh\nenv\n```",
        ] {
            assert_eq!(typed_text(prompt), None, "{prompt}");
        }
    }
}
