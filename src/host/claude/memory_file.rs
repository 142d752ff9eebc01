//! Cuts what Claude writes to its own memory files into notes.

use std::collections::HashSet;

use pulldown_cmark::{Event, Parser, Tag};

use super::record::{Field, Input};
use super::state::Sink;
use crate::domain::Place;
use crate::redact::redact;
use crate::text;

/// A longer text gives a note for each of its sections.
const MAX_WHOLE_TOKENS: usize = 300;
/// Less than this is a changed word or a bare heading.
const MIN_TOKENS: usize = 5;
const INDEX: &str = "MEMORY.md";
const FRONT_MATTER_STARTS: [&str; 4] = ["---", "name:", "description:", "type:"];

pub fn write(input: &Input, path: &str, id: &str, place: &Place, sink: &mut Sink) {
    let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let content = input.content.text().unwrap_or_default();
    let (front_matter, body) = split_front_matter(&content);
    let mut lines: Vec<String> = body.lines().map(String::from).collect();
    lines.extend(added_lines(input.old_string, input.new_string));
    for edit in input.edits.list::<Input>() {
        lines.extend(added_lines(edit.old_string, edit.new_string));
    }
    lines.retain(|line| !is_index_line(line));
    let written = lines.join("\n");
    if sink.excludes(&written) || sink.excludes(front_matter) {
        return;
    }
    // A secret may span sections.
    let notes = notes(&redact(&written), file == INDEX);
    let mut fields = front_matter.lines();
    let stated = fields.find_map(|line| line.trim().strip_prefix("type:"));
    // An edit does not show the front matter, but files are named like `feedback_tests.md`.
    let label = stated.or(file.split_once(['_', '-']).map(|(start, _)| start));
    let label = label.map(|label| label.trim_matches([' ', '"', '\'']));
    sink.memory_file(place, id, file, label, &notes);
}

fn split_front_matter(content: &str) -> (&str, &str) {
    let rest = content.trim_start().strip_prefix("---");
    rest.and_then(|rest| rest.split_once("\n---"))
        .unwrap_or(("", content))
}

fn added_lines(old: Field, new: Field) -> Vec<String> {
    let (old, new) = (old.joined(), new.joined());
    let known: HashSet<&str> = old.lines().map(str::trim).collect();
    let is_added = |line: &&str| {
        let is_front_matter = FRONT_MATTER_STARTS.iter().any(|key| line.starts_with(key));
        line.is_empty() || !(known.contains(line.trim()) || is_front_matter)
    };
    new.lines().filter(is_added).map(String::from).collect()
}

/// `- [Title](file.md) — what it holds`
fn is_index_line(line: &str) -> bool {
    let item = line.trim_start_matches(['-', '*', ' ']);
    let item = item.strip_prefix("See ").unwrap_or(item);
    item.starts_with('[')
        && item
            .split_once("](")
            .and_then(|(_, rest)| rest.split_once(')'))
            .is_some_and(|(target, _)| target.ends_with(".md") && !target.contains("://"))
}

fn notes(text: &str, is_index: bool) -> Vec<String> {
    let mut starts = vec![0];
    if is_index || text::tokens(text) > MAX_WHOLE_TOKENS {
        for (event, range) in Parser::new(text).into_offset_iter() {
            if matches!(event, Event::Start(Tag::Heading { .. })) {
                starts.push(range.start);
            }
        }
    }
    starts.push(text.len());
    let sections = starts.windows(2).map(|pair| text[pair[0]..pair[1]].trim());
    let says_something = |section: &&str| {
        let prose = section.lines().filter(|line| !line.starts_with('#'));
        prose.map(text::tokens).sum::<usize>() >= MIN_TOKENS
    };
    sections.filter(says_something).map(String::from).collect()
}
