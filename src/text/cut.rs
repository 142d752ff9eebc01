//! Cuts spans out of texts, however they are cased, spaced, emphasised or quoted there.

use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::{hash, words};

/// Visits the characters that tell one span from another, each with its offset.
fn significant(text: &str, mut visit: impl FnMut(usize, char)) {
    let mut at_line_start = true;
    for (offset, c) in text.char_indices() {
        let is_punctuation = "*`_.,;:!?…。，、".contains(c) && !is_in_number(text, offset, c);
        let is_ignored = c.is_whitespace() || is_punctuation || (at_line_start && c == '>');
        at_line_start = c == '\n' || (at_line_start && is_ignored);
        if !is_ignored {
            for lower in c.to_lowercase() {
                visit(offset, lower);
            }
        }
    }
}

/// 1.5 is not 15.
fn is_in_number(text: &str, offset: usize, c: char) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    matches!(c, '.' | ',' | ':')
        && text[..offset].ends_with(is_digit)
        && text[offset + 1..].starts_with(is_digit)
}

/// A letter or digit of a script that puts spaces between its words.
fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() && !words::is_unspaced(c)
}

/// Whether a word or number goes on across this offset, as in `10|0`, `10|.5` and `non-|blocking`.
fn splits_word(text: &str, offset: usize) -> bool {
    let (mut before, mut after) = (text[..offset].chars().rev(), text[offset..].chars());
    let (Some(left), Some(right)) = (before.next(), after.next()) else {
        return false;
    };
    let joins = |left: Option<char>, joiner: char, right: Option<char>| {
        let (Some(left), Some(right)) = (left, right) else {
            return false;
        };
        let is_joiner = match joiner {
            '_' | '-' | '\'' | '’' => true,
            '.' => !right.is_uppercase(),
            ',' | ':' => left.is_ascii_digit() && right.is_ascii_digit(),
            _ => false,
        };
        is_joiner && is_in_word(left) && is_in_word(right)
    };
    (is_in_word(left) && is_in_word(right))
        || joins(Some(left), right, after.next())
        || joins(before.next(), left, Some(right))
}

/// The stretch of the text that a part of its skeleton stands for, if that is whole words.
fn whole_words(text: &str, offsets: &[usize], part: Range<usize>) -> Option<Range<usize>> {
    let start = *offsets.get(part.start)?;
    let end = text.ceil_char_boundary(offsets.get(part.end.checked_sub(1)?)? + 1);
    (!splits_word(text, start) && !splits_word(text, end)).then_some(start..end)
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

/// Whether the span stands in the text as whole words.
pub fn contains(text: &str, span: &str) -> bool {
    let wanted = skeleton(span);
    let (skeleton, offsets) = skeleton_with_offsets(text);
    let mut starts = skeleton.match_indices(&wanted).map(|(start, _)| start);
    starts.any(|start| whole_words(text, &offsets, start..start + wanted.len()).is_some())
}

/// Recognises a span without holding its words.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Fingerprint {
    length: usize,
    hash: String,
}

impl Fingerprint {
    pub fn of(span: &str) -> Self {
        let skeleton = skeleton(span);
        Self {
            length: skeleton.len(),
            hash: hash::key(&[&skeleton]),
        }
    }

    /// The span, as the text first spells it.
    pub fn find_in<'a>(&self, text: &'a str) -> Option<&'a str> {
        let (skeleton, offsets) = skeleton_with_offsets(text);
        for start in 0..skeleton.len() {
            let part = start..start.saturating_add(self.length);
            if let Some(letters) = skeleton.get(part.clone())
                && let Some(range) = whole_words(text, &offsets, part)
                && hash::key(&[letters]) == self.hash
            {
                return Some(&text[range]);
            }
        }
        None
    }
}

/// Finds spans only as whole words.
pub struct Cutter(AhoCorasick);

impl Cutter {
    pub fn new<'a>(spans: impl IntoIterator<Item = &'a str>) -> anyhow::Result<Self> {
        let skeletons = spans
            .into_iter()
            .map(skeleton)
            .filter(|skeleton| !skeleton.is_empty());
        Ok(Self(AhoCorasick::new(skeletons)?))
    }

    /// A quick test that ignores where words end, so it also holds for the text in JSON.
    pub fn may_find(&self, text: &str) -> bool {
        self.0.is_match(&skeleton(text))
    }

    pub fn finds(&self, text: &str) -> bool {
        !self.ranges(text).is_empty()
    }

    /// Where the spans stand, in order. Those that overlap are one.
    pub fn ranges(&self, text: &str) -> Vec<Range<usize>> {
        if !self.may_find(text) {
            return Vec::new();
        }
        let (skeleton, offsets) = skeleton_with_offsets(text);
        let mut found: Vec<Range<usize>> = self
            .0
            .find_overlapping_iter(&skeleton)
            .filter_map(|found| whole_words(text, &offsets, found.range()))
            .collect();
        found.sort_by_key(|range| range.start);
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for range in found {
            match ranges.last_mut() {
                Some(last) if range.start < last.end => last.end = last.end.max(range.end),
                _ => ranges.push(range),
            }
        }
        ranges
    }

    /// The text with `marker` in place of each span, or `None` if it has none.
    pub fn cut(&self, text: &str, marker: &str) -> Option<String> {
        let ranges = self.ranges(text);
        if ranges.is_empty() {
            return None;
        }
        let mut rest = String::new();
        let mut copied = 0;
        for range in ranges {
            // The span's emphasis and closing punctuation go with it.
            let before = text[..range.start].trim_end_matches(['*', '`']);
            let after = text[range.end..].trim_start_matches(['*', '`', '.', '!', '?', '。']);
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

    #[test]
    fn cuts_only_whole_words() {
        let cutter = Cutter::new(["set the size to 10."]).unwrap();
        for other in ["100", "10.5", "1.0", "10,000", "10k", "10-20", "10_000"] {
            assert!(
                !cutter.finds(&format!("Set the size to {other}.")),
                "{other}"
            );
        }
        assert!(!cutter.finds("Reset the size to 10."));
        assert!(cutter.finds("So _set the size to 10_, please."));
        assert!(Cutter::new(["连接池"]).unwrap().finds("把连接池调大"));
    }

    #[test]
    fn a_fingerprint_finds_its_span() {
        let fingerprint = Fingerprint::of("größe is 10.");
        let text = "Größe is 100, or **Größe** is 10!";
        assert_eq!(fingerprint.find_in(text), Some("Größe** is 10"));
    }
}
