//! Cuts spans out of texts, however they are cased, spaced, emphasised or quoted there.

use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};

/// Visits the characters that tell one span from another, each with its offset.
fn significant(text: &str, mut visit: impl FnMut(usize, char)) {
    let mut at_line_start = true;
    for (offset, c) in text.char_indices() {
        let is_ignored =
            c.is_whitespace() || "*`_.,;:!?…。，、".contains(c) || (at_line_start && c == '>');
        at_line_start = c == '\n' || (at_line_start && is_ignored);
        if !is_ignored {
            for lower in c.to_lowercase() {
                visit(offset, lower);
            }
        }
    }
}

/// The text in lower case, without spacing, emphasis, quote marks or sentence punctuation.
pub fn skeleton(text: &str) -> String {
    let mut skeleton = String::with_capacity(text.len());
    significant(text, |_, c| skeleton.push(c));
    skeleton
}

/// The skeleton, and where in the text each of its bytes is from.
fn skeleton_with_offsets(text: &str) -> (String, Vec<usize>) {
    let mut skeleton = String::new();
    let mut offsets = Vec::new();
    significant(text, |offset, c| {
        skeleton.push(c);
        offsets.resize(skeleton.len(), offset);
    });
    (skeleton, offsets)
}

/// Where a span first stands in the text.
pub fn locate(span: &str, text: &str) -> Option<Range<usize>> {
    let wanted = skeleton(span);
    let (skeleton, offsets) = skeleton_with_offsets(text);
    let start = skeleton.find(&wanted)?;
    let last = start + wanted.len().checked_sub(1)?;
    Some(offsets[start]..text.ceil_char_boundary(offsets[last] + 1))
}

pub struct Cutter(AhoCorasick);

impl Cutter {
    pub fn new<'a>(spans: impl IntoIterator<Item = &'a str>) -> anyhow::Result<Self> {
        let skeletons = spans
            .into_iter()
            .map(skeleton)
            .filter(|skeleton| !skeleton.is_empty());
        let automaton = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(skeletons)?;
        Ok(Self(automaton))
    }

    pub fn finds(&self, text: &str) -> bool {
        self.0.is_match(&skeleton(text))
    }

    /// The text with `marker` in place of each span, or `None` if it has none.
    pub fn cut(&self, text: &str, marker: &str) -> Option<String> {
        if !self.finds(text) {
            return None;
        }
        let (skeleton, offsets) = skeleton_with_offsets(text);
        let mut rest = String::new();
        let mut copied = 0;
        for found in self.0.find_iter(&skeleton) {
            let before = &text[..offsets[found.start()]];
            let after = &text[text.ceil_char_boundary(offsets[found.end() - 1] + 1)..];
            // The span's emphasis and closing punctuation go with it.
            let before = before.trim_end_matches(['*', '`']);
            let after = after.trim_start_matches(['*', '`', '.', '!', '?', '。']);
            rest.extend([&text[copied..before.len().max(copied)], marker]);
            copied = text.len() - after.len();
        }
        Some(rest + &text[copied..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_every_spelling_and_keeps_the_rest() {
        let cutter = Cutter::new(["Keep x > 5 in `İt`."]).unwrap();
        assert_eq!(
            cutter.cut("A. **KEEP** x > 5\n> in İt! B", "_").unwrap(),
            "A. _ B"
        );
        assert_eq!(cutter.cut("Keep x < 5 in İt.", "_"), None);
    }
}
