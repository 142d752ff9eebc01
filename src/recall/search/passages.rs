//! Splits a text into passages: its paragraphs, list items and table rows.

use std::ops::Range;

use crate::text::prose::{self, Block, Shape};
use crate::text::range_in;

/// A longer passage is cut, but not before `MIN_CUT_BYTES`.
const MAX_BYTES: usize = 420;
const MIN_CUT_BYTES: usize = 140;

pub struct Passage {
    pub range: Range<usize>,
    /// The heading that it stands under, or an empty range.
    pub heading: Range<usize>,
}

/// In order.
pub fn split(text: &str) -> Vec<Passage> {
    let mut whole: Vec<Passage> = Vec::new();
    let mut heading = 0..0;
    for block in prose::blocks(text) {
        let range = range_in(text, block.text);
        if block.shape == Shape::Heading {
            heading = range;
        } else if let Some(last) = whole.last_mut()
            && continues(&block, &text[last.range.end..range.start])
        {
            last.range.end = range.end;
        } else {
            let heading = heading.clone();
            whole.push(Passage { range, heading });
        }
    }

    let mut passages = Vec::new();
    for Passage { mut range, heading } in whole {
        while !range.is_empty() {
            let end = range.start + first_cut(&text[range.clone()]);
            passages.push(Passage {
                range: range.start..end,
                heading: heading.clone(),
            });
            range.start = end;
        }
    }
    passages
}

/// Whether a line goes on with the passage that ended `gap` before it.
fn continues(line: &Block, gap: &str) -> bool {
    let is_item = matches!(line.shape, Shape::Item(_)) || line.text.starts_with('|');
    !is_item && gap.matches('\n').count() == 1
}

/// The length of the first passage: up to the end of a line, a sentence or a word.
fn first_cut(text: &str) -> usize {
    if text.len() <= MAX_BYTES {
        return text.len();
    }
    let head = &text[..text.floor_char_boundary(MAX_BYTES)];
    for boundary in ["\n", ". ", "。", " "] {
        if let Some(at) = head.rfind(boundary)
            && at > MIN_CUT_BYTES
        {
            return at + boundary.len();
        }
    }
    head.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_and_paragraphs_stand_under_their_heading() {
        let text = "One\nwrapped.\n\nTwo.\n## Cache\n- first\n  more\n- second\n| a |\n| b |";
        let found: Vec<(&str, &str)> = split(text)
            .into_iter()
            .map(|passage| (&text[passage.heading], &text[passage.range]))
            .collect();
        let expected = [
            ("", "One\nwrapped."),
            ("", "Two."),
            ("Cache", "first\n  more"),
            ("Cache", "second"),
            ("Cache", "| a |"),
            ("Cache", "| b |"),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_long_passage_is_cut_between_characters() {
        let text = "数据库".repeat(200);
        let passages = split(&text);
        assert!(passages.iter().all(|part| part.range.len() <= MAX_BYTES));
        assert_eq!(passages.last().unwrap().range.end, text.len());
    }
}
