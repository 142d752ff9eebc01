//! Tells what the person typed from what an application put around it.

/// The editor extension and the desktop app put open files and attachments before such a line.
const REQUEST_HEADINGS: [&str; 2] = ["\n## My request for Codex:", "\n## My request:"];
/// Early clients recorded their own messages as prompts.
const CLIENT_TAGS: [&str; 4] = [
    "<environment_context>",
    "<user_instructions>",
    "<turn_aborted>",
    "<subagent_notification>",
];

pub fn typed_text(prompt: &str) -> Option<&str> {
    let mut typed = prompt.trim();
    if CLIENT_TAGS.iter().any(|tag| typed.starts_with(tag)) {
        return None;
    }
    let mut headings = REQUEST_HEADINGS.iter();
    if typed.starts_with("# ")
        && let Some((_, request)) = headings.find_map(|heading| typed.split_once(heading))
    {
        typed = request.trim();
    }
    (!typed.is_empty()).then_some(typed)
}
