//! What the hosts' tool calls have in common.

use std::path::Path;

use crate::domain::{Outcome, Place, RecordKey, Tool};
use crate::text;
use crate::transcript::{Event, Expected, Sink};

pub const MAX_PLAN: usize = 4000;
pub const MAX_ANSWERS: usize = 4000;
pub const MAX_AGENT_TYPE: usize = 100;

/// Words in the name of an MCP tool that reads the web.
const WEB_WORDS: [&str; 6] = ["fetch", "web", "browser", "scrape", "crawl", "navigate"];
const PATCH_HEADERS: [&str; 3] = ["*** Update File: ", "*** Add File: ", "*** Delete File: "];

/// What an MCP tool does, if its name tells.
pub fn of_mcp(name: &str) -> Option<Tool> {
    if name.ends_with("create_pull_request") || name.ends_with("update_pull_request") {
        return Some(Tool::PullRequest);
    }
    let name = name.to_lowercase();
    let reads_web = WEB_WORDS.iter().any(|word| name.contains(word));
    reads_web.then_some(Tool::Web)
}

/// A model may name a file from the session's folder, which need not be the project's top.
pub fn in_folder(path: &str, folder: Option<&str>) -> String {
    let has_drive = path.get(1..2) == Some(":");
    match folder {
        Some(folder) if !path.is_empty() && !has_drive => {
            let path = path.strip_prefix("./").unwrap_or(path);
            Path::new(folder).join(path).to_string_lossy().into_owned()
        }
        _ => path.into(),
    }
}

/// A file as an action names it.
pub fn file<P: Clone>(path: &str, sink: &Sink<P>) -> String {
    let folder = sink.header.cwd.as_deref();
    sink.relative(&in_folder(path, folder), folder)
}

/// The files of a patch in the format of OpenAI's `apply_patch`.
fn patched_files(patch: &str) -> impl Iterator<Item = &str> {
    patch.lines().filter_map(|line| {
        let mut headers = PATCH_HEADERS.iter();
        Some(headers.find_map(|header| line.strip_prefix(header))?.trim())
    })
}

/// Emits one edit for each file of a patch whose result is to come.
pub fn patch<P: Clone>(text: &str, id: &str, place: &Place, sink: &mut Sink<P>) {
    edits(&Vec::from_iter(patched_files(text)), id, place, sink);
}

/// Emits the edits of one call whose result is to come.
pub fn edits<P: Clone>(files: &[&str], id: &str, place: &Place, sink: &mut Sink<P>) {
    let call = sink.call_key(place, id);
    for (index, path) in files.iter().enumerate() {
        let target = file(path, sink);
        let action = sink.action(place, edit_key(&call, index), Tool::Edit, &target);
        if index == 0 {
            sink.call(action, Expected::Patch(files.len()));
        } else {
            sink.events.push(Event::Call(action));
        }
    }
}

pub fn patch_result<P: Clone>(call: &RecordKey, files: usize, applied: bool, sink: &mut Sink<P>) {
    let outcome = if applied {
        Outcome::Passed
    } else {
        Outcome::Void
    };
    for index in 0..files {
        sink.result(edit_key(call, index), outcome, None);
    }
}

/// A patch's first edit has the call's key, and the others add their number to it.
fn edit_key(call: &RecordKey, index: usize) -> RecordKey {
    match index {
        0 => call.clone(),
        _ => call.part(index),
    }
}

/// What the person answered when the agent asked.
pub struct Choice<'a> {
    pub question: &'a str,
    pub answer: &'a str,
    /// The description of the option that was chosen.
    pub meaning: &'a str,
}

/// The result of a question as it is stored: a line for each choice, with tabs between its fields.
pub fn answers(choices: &[Choice]) -> String {
    let line = |choice: &Choice| {
        let fields = [choice.question, choice.answer, choice.meaning];
        fields.map(text::one_line).join("\t")
    };
    choices.iter().map(line).collect::<Vec<_>>().join("\n")
}
