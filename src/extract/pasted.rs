//! The parts of a prompt that the person did not write, though Markdown takes them for prose.
//!
//! Where the end of a paste cannot be seen, it runs to the end of the prompt: a rule that is missed
//! costs less than a stranger's rule that is obeyed.

use std::ops::Range;

use crate::text::prose::{self, Phrases};
use crate::text::range_in;

/// Words by which a line says that what follows is from elsewhere.
#[rustfmt::skip]
const SOURCES: [&str; 36] = [
    "said", "says", "wrote", "writes", "replied", "commented", "suggests", "suggested", "reads",
    "review", "reviewer", "feedback", "comment", "comments", "advice", "message", "email", "output",
    "log", "logs", "error", "doc", "docs", "readme", "guide", "prompt", "text", "translate",
    "summarize", "summarise", "assistant", "agent", "bot", "copilot", "codex", "chatgpt",
];

const POINTERS: [&str; 6] = ["this", "these", "here", "here's", "below", "following"];

/// Labels by which a person stresses their own words. Any other names a speaker or a field.
#[rustfmt::skip]
const OWN_LABELS: [&str; 12] = [
    "note", "important", "remember", "reminder", "rule", "also", "btw", "ps", "fyi", "decision",
    "decided", "no",
];

const CODE_STARTS: [&str; 12] = [
    "//", "/*", "*/", "#", "-- ", "$ ", "@@", "+", "[", "{", "}", "at ",
];
const CODE_PARTS: [&str; 7] = [" = ", " := ", " => ", " // ", " # ", "/*", "\t"];
const LOG_LEVELS: [&str; 6] = ["ERROR", "WARN", "WARNING", "INFO", "DEBUG", "FATAL"];
/// What agents draw in a terminal.
const TERMINAL_MARKS: [char; 8] = ['⏺', '●', '⎿', '❯', '│', '─', '✻', '★'];
const MAX_LABEL_WORDS: usize = 2;

/// From each line that opens an XML-like tag to its closer, or else to the end.
pub fn elements(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    for line in text.lines().map(str::trim) {
        let start = range_in(text, line).start;
        if let Some(name) = opened_tag(line)
            && found.last().is_none_or(|last| last.end <= start)
        {
            found.push(start..start + element_length(&text[start..], name));
        }
    }
    found
}

/// The name of the tag with which the line starts or ends.
fn opened_tag(line: &str) -> Option<&str> {
    let tag = match line.strip_prefix('<') {
        Some(tag) => tag,
        None if line.ends_with('>') => line.rsplit_once(" <")?.1,
        None => return None,
    };
    let inside = tag.split_once('>')?.0;
    let name = inside.split(' ').next()?;
    let is_name = name.starts_with(char::is_alphabetic)
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-:".contains(c));
    (is_name && !inside.ends_with('/')).then_some(name)
}

fn element_length(text: &str, name: &str) -> usize {
    let mut depth = 0;
    for (at, _) in text.match_indices(name) {
        let (before, after) = (&text[..at], &text[at + name.len()..]);
        if !after.starts_with([' ', '>']) {
            continue;
        }
        if before.ends_with('<') {
            depth += 1;
        } else if before.ends_with("</") {
            depth -= 1;
            if depth <= 0 {
                return at;
            }
        }
    }
    text.len()
}

/// The pastes that nothing marks. What is in the `marked` ones is no sign of another.
pub fn unmarked(text: &str, marked: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let blocks = prose::blocks(text);
    let is_marked = |line: &str| overlaps(marked, &range_in(text, line));
    let is_delimited = |block: &prose::Block| {
        is_marked(block.text)
            || (block.shape == prose::Shape::Other && !block.text.contains(TERMINAL_MARKS))
    };
    for (index, block) in blocks.iter().enumerate() {
        if is_delimited(block) {
            continue;
        }
        let line = range_in(text, block.text);
        let below = blocks.get(index + 1).filter(|next| !is_delimited(next));
        if is_typeset(block) {
            // Whether the document began here or above, only a first line can be the request.
            let first = range_in(text, blocks[0].text);
            found.push(line.start.min(first.end)..text.len());
        } else if is_machine_line(block.text) {
            let length = text[line.start..].find("\n\n");
            found.push(line.start..length.map_or(text.len(), |length| line.start + length));
        } else if let Some(colon) = attribution(block.text) {
            found.push(line.start + colon..text.len());
        } else if below.is_some_and(|below| introduces(block.text, below)) {
            found.push(line.end..text.len());
        }
    }
    found
}

pub fn overlaps(ranges: &[Range<usize>], part: &Range<usize>) -> bool {
    ranges
        .iter()
        .any(|range| range.start < part.end && part.start < range.end)
}

/// Documents and agents' replies have headings and bold labels. Typed prompts seldom do.
fn is_typeset(block: &prose::Block) -> bool {
    let has_bold_label = block.text.starts_with("**") && !has_own_label(block.text);
    block.shape == prose::Shape::Heading || has_bold_label || block.text.contains(TERMINAL_MARKS)
}

fn has_own_label(line: &str) -> bool {
    let words = Phrases::of(line);
    words.starts(&OWN_LABELS) || words.starts(&["always", "never", "from now on", "going forward"])
}

/// Code, a comment, a diff or a log.
fn is_machine_line(line: &str) -> bool {
    let outside_code: String = line.split('`').step_by(2).collect();
    let mut words = outside_code.split([' ', '[', ']', ':']);
    let is_stamp = |word: &str| word.contains(':') && word.starts_with(|c: char| c.is_numeric());
    CODE_STARTS.iter().any(|start| line.starts_with(start))
        || CODE_PARTS.iter().any(|part| outside_code.contains(part))
        || line.ends_with([';', '{', '}'])
        || line.ends_with("):")
        || line.contains("\"\"\"")
        || words.any(|word| LOG_LEVELS.contains(&word))
        || line.split(' ').take(2).any(is_stamp)
}

/// Where the colon is in "Sam: …" or "the reviewer says: …".
fn attribution(line: &str) -> Option<usize> {
    let (before, _) = line.split_once(": ")?;
    let label = Phrases::of(prose::sentences(before).last()?);
    let is_speaker = Phrases::of(before).word_count() <= MAX_LABEL_WORDS;
    ((is_speaker || label.has(&SOURCES)) && !has_own_label(before)).then_some(before.len())
}

/// "Here is what came back:" or "Is this advice any good?"
fn introduces(line: &str, below: &prose::Block) -> bool {
    let words = Phrases::of(line);
    if !line.ends_with([':', '：']) {
        return words.has(&SOURCES) && words.has(&POINTERS);
    }
    let is_list = matches!(below.shape, prose::Shape::Item(_));
    !has_own_label(line) && (!is_list || words.has(&SOURCES))
}

/// Whether a quotation that `before` opens is still open at its end.
pub fn is_in_quotes(before: &str) -> bool {
    before.matches('"').count() % 2 == 1
        || before.rfind(['“', '«', '「']) > before.rfind(['”', '»', '」'])
}
