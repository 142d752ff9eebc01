//! The structure of Markdown prose: its blocks, sentences and phrases.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Heading,
    /// A list item, with how many lists it is in.
    Item(usize),
    Paragraph,
    /// Code, a table, a quotation, HTML or a rule: not the author's own statement.
    Other,
}

/// One line of Markdown, without its marker.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    pub shape: Shape,
    pub text: &'a str,
}

pub fn is_fence(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with("~~~")
        || line
            .strip_prefix("```")
            .is_some_and(|rest| !rest.trim_start_matches('`').contains('`'))
}

/// The lines that are not blank, in order.
pub fn blocks(text: &str) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    for (shape, range) in leaves(text) {
        let lines = text[range].lines().filter(|line| !line.trim().is_empty());
        for (number, line) in lines.enumerate() {
            blocks.push(match shape {
                Shape::Other => Block { shape, text: line },
                Shape::Item(_) if number > 0 => prose_line(Shape::Paragraph, line),
                _ => prose_line(shape, line),
            });
        }
    }
    blocks
}

/// Where each run of prose lies, and each block that is not prose.
fn leaves(text: &str) -> Vec<(Shape, Range<usize>)> {
    let mut leaves: Vec<(Shape, Range<usize>)> = Vec::new();
    let mut shape = Shape::Paragraph;
    let mut depth = 0;
    let mut in_run = false;
    let mut in_outer_fence = false;
    let mut events = Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter();
    while let Some((event, range)) = events.next() {
        if is_inline(&event) {
            match leaves.last_mut() {
                Some((_, run)) if in_run => run.end = run.end.max(range.end),
                _ if in_outer_fence => leaves.push((Shape::Other, range)),
                _ => leaves.push((shape, range)),
            }
            in_run = true;
            continue;
        }
        in_run = false;
        match event {
            Event::Start(Tag::Paragraph) => {}
            Event::Start(Tag::Heading { .. }) => shape = Shape::Heading,
            Event::Start(Tag::Item) => shape = Shape::Item(depth),
            Event::Start(Tag::List(_)) => depth += 1,
            Event::End(TagEnd::List(_)) => depth -= 1,
            Event::Start(tag) => {
                if matches!(tag, Tag::CodeBlock(_)) {
                    in_outer_fence = is_closed_early(&text[range.clone()]);
                }
                let end = (Event::End(tag.to_end()), range.clone());
                events.find(|inner| *inner == end);
                leaves.push((Shape::Other, range));
                shape = Shape::Paragraph;
            }
            Event::Rule => leaves.push((Shape::Other, range)),
            _ => shape = Shape::Paragraph,
        }
    }
    leaves
}

fn is_inline(event: &Event) -> bool {
    let tag = match event {
        Event::Start(tag) => tag.to_end(),
        Event::End(tag) => *tag,
        other => return *other != Event::Rule,
    };
    matches!(
        tag,
        TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image
    )
}

/// People and models nest fences of one length. Markdown ends the outer block where the inner one
/// ends, though what follows was meant to be inside.
fn is_closed_early(code: &str) -> bool {
    let fence = |line: &str| line.chars().take_while(|c| *c == '`').count();
    let outer = fence(code);
    let mut inner = code.lines().skip(1).map(str::trim);
    outer > 0 && inner.any(|line| fence(line) == outer && line.len() > outer && is_fence(line))
}

/// Sees what Markdown does not: a table without a header, a typeset bullet, a label in bold.
fn prose_line(shape: Shape, line: &str) -> Block<'_> {
    let text = line.trim();
    let (shape, text) = if text.starts_with('|') || !text.contains(char::is_alphanumeric) {
        (Shape::Other, text)
    } else if let Some(item) = text.strip_prefix("• ") {
        (Shape::Item(1), item.trim_start())
    } else if shape == Shape::Paragraph && is_bold_label(text) {
        (Shape::Heading, text)
    } else {
        (shape, text)
    };
    Block { shape, text }
}

/// As [`blocks`], but a sentence that was wrapped over several lines stays in one block.
pub fn unwrapped_blocks(text: &str) -> Vec<Block<'_>> {
    let mut joined = blocks(text);
    // `dedup_by` drops `next` on `true`, which merges in place.
    joined.dedup_by(|next, last| {
        let above = super::range_in(text, last.text);
        let below = super::range_in(text, next.text);
        let is_wrapped =
            continues(last, next) && text[above.end..below.start].matches('\n').count() == 1;
        if is_wrapped {
            last.text = &text[above.start..below.end];
        }
        is_wrapped
    });
    joined
}

/// Whether `next` reads as the rest of a sentence that `last` leaves open.
fn continues(last: &Block, next: &Block) -> bool {
    const MIN_WRAPPED: usize = 60;
    let unmarked = last.text.trim_end_matches(['*', ')', '"']);
    let is_open = last.text.len() >= MIN_WRAPPED && !unmarked.ends_with(['.', '!', '?', ':']);
    // A block that has wrapped once may go on with a capital.
    let goes_on = next.text.starts_with(char::is_lowercase) || last.text.rfind('\n').is_some();
    let is_prose = matches!(last.shape, Shape::Paragraph | Shape::Item(_));
    is_prose && is_open && next.shape == Shape::Paragraph && goes_on
}

/// A short line all in bold, such as `**Next steps**`, serves as a heading.
fn is_bold_label(line: &str) -> bool {
    const MAX_LABEL: usize = 80;
    if let Some(rest) = line.strip_prefix("**")
        && let Some(label) = rest.trim_end_matches(':').strip_suffix("**")
    {
        return !label.contains("**")
            && !label.ends_with(['.', '!', '?'])
            && label.len() < MAX_LABEL;
    }
    false
}

/// A full stop after one of these ends no sentence. The lone dot stands for an ellipsis.
const ABBREVIATIONS: [&str; 6] = ["e.g", "i.e", " vs", " etc", ".", " cf"];

/// Splits a line into sentences, but not inside code or after an abbreviation.
pub fn sentences(line: &str) -> Vec<&str> {
    let mut found = Vec::new();
    let mut start = 0;
    let mut in_code = false;
    for (index, c) in line.char_indices() {
        in_code ^= c == '`';
        let wide = matches!(c, '。' | '！' | '？');
        if index < start || in_code || !(wide || matches!(c, '.' | '!' | '?')) {
            continue;
        }
        let rest = line[index + c.len_utf8()..].trim_start_matches(['*', '"', '”', ')']);
        let goes_on = ABBREVIATIONS
            .iter()
            .any(|word| line[..index].ends_with(word));
        if wide || (rest.starts_with(' ') && !goes_on) {
            let end = line.len() - rest.len();
            found.push(line[start..end].trim());
            start = end;
        }
    }
    found.push(line[start..].trim());
    found.retain(|sentence| !sentence.is_empty());
    found
}

/// Without bold marks or link targets, for titles and summaries.
pub fn plain(text: &str) -> String {
    let text = text.replace("**", "");
    let mut kept = String::new();
    let mut rest = text.as_str();
    while let Some((before, after)) = rest.split_once("](") {
        let (Some(open), Some(close)) = (before.rfind('['), after.find(')')) else {
            break;
        };
        kept.extend([&before[..open], &before[open + 1..]]);
        rest = &after[close + 1..];
    }
    super::one_line(&(kept + rest))
}

/// Text prepared for matching phrases as whole words: lower case, with one space around each word.
/// Matching this way spares a hook the cost of compiling regular expressions.
pub struct Phrases(String);

impl Phrases {
    pub fn of(text: &str) -> Self {
        let mut spaced = String::with_capacity(text.len() + 2);
        spaced.push(' ');
        for c in text.chars() {
            if c.is_ascii_alphanumeric() || c == '_' {
                spaced.push(c.to_ascii_lowercase());
            } else if c.is_alphanumeric()
                && !(super::words::is_cjk(c)
                    && spaced.ends_with(|c: char| c.is_ascii_alphanumeric()))
            {
                spaced.extend(c.to_lowercase());
            } else if spaced.ends_with(' ') {
                continue;
            } else if matches!(c, '\'' | '’') {
                spaced.push('\'');
            } else {
                spaced.push(' ');
                if c.is_alphanumeric() {
                    spaced.push(c);
                }
            }
        }
        if !spaced.ends_with(' ') {
            spaced.push(' ');
        }
        Self(spaced)
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.0.split_ascii_whitespace()
    }

    pub fn word_count(&self) -> usize {
        self.0.bytes().filter(|byte| *byte == b' ').count() - 1
    }

    /// The words after the first of `phrases` that occurs.
    pub fn after(&self, phrases: &[&str]) -> Option<Self> {
        phrases.iter().find_map(|phrase| {
            let end = self.find(phrase)? + phrase.len();
            Some(Self(self.0[end..].to_string()))
        })
    }

    fn find(&self, phrase: &str) -> Option<usize> {
        // `contains` is several times faster than a search for the position.
        if !self.0.contains(phrase) {
            return None;
        }
        let whole = |at: &usize| {
            self.0[..*at].ends_with(' ') && self.0[at + phrase.len()..].starts_with(' ')
        };
        self.0.match_indices(phrase).map(|(at, _)| at).find(whole)
    }

    pub fn has(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.find(phrase).is_some())
    }

    pub fn count(&self, phrases: &[&str]) -> usize {
        phrases
            .iter()
            .filter(|phrase| self.find(phrase).is_some())
            .count()
    }

    fn rest_after(&self, phrases: &[&str]) -> Option<&str> {
        strip_phrase(&self.0, phrases)
    }

    pub fn starts(&self, phrases: &[&str]) -> bool {
        self.rest_after(phrases).is_some()
    }

    /// The words after the first of `phrases` that opens the text. So a phrase must be listed
    /// before any shorter one that it starts with.
    pub fn following(&self, phrases: &[&str]) -> Option<Self> {
        self.rest_after(phrases).map(|rest| Self(rest.to_string()))
    }

    /// Without any run of `phrases` at the start.
    pub fn skipping(&self, phrases: &[&str]) -> Self {
        let mut rest = self.0.as_str();
        while let Some(shorter) = strip_phrase(rest, phrases) {
            rest = shorter;
        }
        Self(rest.to_string())
    }
}

/// What follows the first of `phrases` that opens `spaced`, the text of a [`Phrases`].
fn strip_phrase<'a>(spaced: &'a str, phrases: &[&str]) -> Option<&'a str> {
    phrases
        .iter()
        .filter_map(|phrase| spaced[1..].strip_prefix(phrase))
        .find(|rest| rest.starts_with(' '))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_prose_is_prose() {
        for quoted in [
            "````md\n```\ncode\n```\ntheirs\n````",
            "~~~\n```\ntheirs\n~~~",
            "    theirs",
            "> > one\n>\n> two\ntheirs",
            "a | b\n--|--\ntheirs | theirs",
            "<div>\ntheirs\n</div>",
            "<!--\n\ntheirs\n-->",
            "- ```\n  theirs\n  ```",
        ] {
            let text = format!("# Mine\n\n{quoted}\n\n1. **mine** too\n   - [this](u)");
            let mut prose = blocks(&text);
            prose.retain(|block| block.shape != Shape::Other);
            let prose: Vec<_> = prose
                .iter()
                .map(|block| (block.shape, block.text))
                .collect();
            let expected = [
                (Shape::Heading, "Mine"),
                (Shape::Item(1), "**mine** too"),
                (Shape::Item(2), "[this](u)"),
            ];
            assert_eq!(prose, expected, "{quoted}");
        }
        let nested = blocks("```md\n```sh\nls\n```\ntheirs\n```");
        assert!(nested.iter().all(|block| block.shape == Shape::Other));
    }

    #[test]
    fn splits_sentences() {
        let line = "**It broke.** See `a. b` in db.rs, e.g. here! 好的。Done";
        assert_eq!(
            sentences(line),
            [
                "**It broke.**",
                "See `a. b` in db.rs, e.g. here!",
                "好的。",
                "Done"
            ]
        );
    }

    #[test]
    fn only_a_wrapped_sentence_is_joined() {
        let line = "The `Select` component expects its choices under `options`, but";
        let count = |rest| unwrapped_blocks(&format!("{line}{rest}")).len();
        assert_eq!(["\nit gets none", "\r\n  it gets\nJSON"].map(count), [1, 1]);
        assert_eq!(
            [
                "\n\nit gets none",
                "\n- it gets none",
                "\nIt gets none",
                ":\nnpm test"
            ]
            .map(count),
            [2; 4]
        );
    }

    #[test]
    fn matches_whole_words() {
        let text = Phrases::of("Don’t use **rapid** tests.");
        assert!(text.starts(&["don't use"]) && text.has(&["rapid tests"]));
        assert!(!text.has(&["api", "test"]));
        assert_eq!(text.after(&["use"]).unwrap().word_count(), 2);
    }
}
