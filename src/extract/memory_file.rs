//! The notes that the assistant wrote to its host's own memory files.

use super::{Finding, MAX_TITLE_CHARS, Turn, quality, title};
use crate::domain::{Action, Content, Kind, MemoryType, Place, Producer, Role, Tool};
use crate::text::{self, prose};

/// A rule with its reason and when to apply it fits in this.
const MAX_RULE_TOKENS: usize = 250;

#[rustfmt::skip]
const RULE_WORDS: [&str; 14] = [
    "always", "never", "don't", "do not", "must", "should", "prefer", "prefers", "avoid", "use",
    "only", "wants", "before", "instead of",
];

pub fn find(turn: &Turn) -> Vec<Finding> {
    let actions = turn.actions.iter();
    let written = actions.filter(|action| action.passed(Tool::MemoryFile));
    written.filter_map(note).collect()
}

fn note(action: &Action) -> Option<Finding> {
    let text = action.input.as_deref()?;
    let memory_type = match action.memory_label() {
        Some("feedback") if is_one_rule(text) => MemoryType::Preference,
        Some("feedback") => MemoryType::BestPractice,
        Some(label @ ("decision" | "gotcha" | "architecture")) => MemoryType::from_spelling(label),
        _ => MemoryType::General,
    };
    let title = match text.lines().next().and_then(|line| line.strip_prefix('#')) {
        Some(heading) => text::clip(heading.trim_matches(['#', ' ']), MAX_TITLE_CHARS),
        None => title(text),
    };
    let content = Content {
        kind: Kind::Note,
        memory_type: Some(memory_type),
        producer: Some(Producer::Assistant),
        title: Some(title),
        text: text.into(),
        quality: Some(quality(text)),
        ..Content::default()
    };
    let place = Place {
        role: Some(Role::Assistant),
        ..action.place.clone()
    };
    Some(Finding::new(content, place))
}

/// Whether it opens with an order, and is no list of several.
fn is_one_rule(text: &str) -> bool {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    let opening = lines.find(|line| !line.starts_with('#')).unwrap_or("");
    let is_list = lines.any(|line| ["- ", "* ", "2. ", "#"].iter().any(|s| line.starts_with(s)));
    !is_list
        && text::tokens(text) <= MAX_RULE_TOKENS
        && prose::Phrases::of(opening).has(&RULE_WORDS)
}
