//! Cuts spans out of texts, however they are cased, spaced, emphasised or quoted there.

use aho_corasick::{AhoCorasick, MatchKind};

/// Visits the characters that tell one span from another, each with its offset.
fn significant(text: &str, mut visit: impl FnMut(usize, char)) {
    let mut at_line_start = true;
    for (offset, c) in text.char_indices() {
        let is_dressing =
            c.is_whitespace() || "*`_.,;:!?…。，、".contains(c) || (at_line_start && c == '>');
        at_line_start = c == '\n' || (at_line_start && is_dressing);
        if !is_dressing {
            c.to_lowercase().for_each(|lower| visit(offset, lower));
        }
    }
}

pub fn skeleton(text: &str) -> String {
    let mut skeleton = String::with_capacity(text.len());
    significant(text, |_, c| skeleton.push(c));
    skeleton
}

pub struct Cutter(AhoCorasick);

impl Cutter {
    pub fn new<'a>(spans: impl IntoIterator<Item = &'a str>) -> anyhow::Result<Self> {
        let skeletons = spans
            .into_iter()
            .map(skeleton)
            .filter(|skeleton| !skeleton.is_empty());
        Ok(Self(
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(skeletons)?,
        ))
    }

    pub fn finds(&self, text: &str) -> bool {
        self.0.is_match(&skeleton(text))
    }

    /// The text with `marker` in place of each span, or `None` if it has none.
    pub fn cut(&self, text: &str, marker: &str) -> Option<String> {
        if !self.finds(text) {
            return None;
        }
        let (mut skeleton, mut offsets) = (String::new(), Vec::new());
        significant(text, |offset, c| {
            skeleton.push(c);
            offsets.resize(skeleton.len(), offset);
        });
        let (mut rest, mut copied) = (String::new(), 0);
        for found in self.0.find_iter(&skeleton) {
            let start = text[..offsets[found.start()]]
                .trim_end_matches(['*', '`'])
                .len()
                .max(copied);
            let after = &text[text.ceil_char_boundary(offsets[found.end() - 1] + 1)..];
            rest.extend([&text[copied..start], marker]);
            copied = text.len()
                - after
                    .trim_start_matches(['*', '`', '.', '!', '?', '。'])
                    .len();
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
