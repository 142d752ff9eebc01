//! A message as the sentences that its author is asserting.

use super::{insight, mentions, remember};
use crate::domain::Message;
use crate::text::prose::{self, Phrases, Shape};
use crate::text::range_in;

/// Beyond this, a prompt is mostly pasted material rather than the person's own words.
const MAX_TYPED: usize = 4000;
const MAX_READ: usize = 100_000;
/// Rules look along the line from each sentence, which on an endless one would take quadratic time.
const MAX_PER_LINE: usize = 40;

pub struct Statement<'a> {
    pub text: &'a str,
    pub words: Phrases,
    pub shape: Shape,
    /// The whole line that the sentence is in, and that line's number among the message's.
    pub line: &'a str,
    pub line_number: usize,
}

/// Leaves out insight blocks, which are memories already.
pub fn split(message: &Message) -> Vec<Statement<'_>> {
    if message.provenance.relayed {
        return Vec::new();
    }
    let limit = if message.is_assistant() {
        MAX_READ
    } else {
        MAX_TYPED
    };
    let text = crate::text::head(&message.text, limit);
    // People often end a sentence with only a line break.
    let cut = if message.is_assistant() {
        prose::unwrapped_blocks
    } else {
        prose::blocks
    };
    let blocks = insight::outside(text).into_iter().flat_map(|part| {
        let gap = prose::Block {
            shape: Shape::Other,
            text: "",
        };
        cut(part).into_iter().chain([gap])
    });
    let mut statements = Vec::new();
    for (line_number, prose::Block { shape, text: line }) in blocks.enumerate() {
        // A line that cites one of our ids is repeating what we injected.
        let shape = if line.contains("[#")
            || remember::is_marked(line)
            || line.starts_with(['"', '{', '}', '<'])
        {
            Shape::Other
        } else {
            shape
        };
        let sentences = match shape {
            Shape::Other => vec![""],
            Shape::Heading => vec![line],
            _ => prose::sentences(line),
        };
        statements.extend(
            sentences
                .into_iter()
                .take(MAX_PER_LINE)
                .map(|text| Statement {
                    text,
                    words: Phrases::of(text),
                    shape,
                    line,
                    line_number,
                }),
        );
    }
    statements
}

/// Whether a prompt is short enough to be all the person's own.
pub fn is_own_words(message: &Message) -> bool {
    message.is_typed() && message.text.chars().count() <= MAX_TYPED
}

/// Words that open a sentence without adding to it.
#[rustfmt::skip]
pub const FILLERS: [&str; 26] = [
    "ok", "okay", "so", "and", "but", "also", "now", "well", "ah", "oh", "good", "great", "perfect",
    "excellent", "right", "alright", "yes", "yeah", "no", "fine", "actually", "then", "btw",
    "please", "hey", "claude",
];

/// Words that point at something said elsewhere.
pub const POINTERS: [&str; 13] = [
    "this", "that", "that's", "it", "it's", "these", "those", "they", "they're", "them", "both",
    "here", "which",
];

#[rustfmt::skip]
const HEDGES: [&str; 24] = [
    "might", "may", "maybe", "could be", "probably", "likely", "possibly", "perhaps", "seems",
    "seem", "appears", "looks like", "i think", "i suspect", "i believe", "i guess", "not sure",
    "must be", "hypothesis", "unclear", "whether", "potentially", "presumably", "either",
];

const CONDITIONS: [&str; 4] = ["if", "unless", "suppose", "assuming"];

#[rustfmt::skip]
const INTENTIONS: [&str; 8] = [
    "let me", "let's", "i'll", "i will", "i need to", "i'm going to", "i should", "want me to",
];

#[rustfmt::skip]
const STEP_OPENINGS: [&str; 7] = [
    "checking", "running", "looking", "reading", "waiting", "now", "next",
];

impl Statement<'_> {
    pub fn is_question(&self) -> bool {
        self.text
            .trim_end_matches(['*', ')', '"'])
            .ends_with(['?', '？'])
    }

    /// Whether it ends in a colon, so that what it says is in the lines below.
    pub fn leads_on(&self) -> bool {
        self.text.trim_end_matches('*').ends_with([':', '：'])
    }

    pub fn is_hedged(&self) -> bool {
        self.is_question()
            || self.words.has(&HEDGES)
            || self.words.skipping(&FILLERS).starts(&CONDITIONS)
    }

    /// Whether it announces a next step instead of stating something.
    pub fn is_narration(&self) -> bool {
        self.words.has(&INTENTIONS) || self.words.skipping(&FILLERS).starts(&STEP_OPENINGS)
    }

    pub fn points_back(&self) -> bool {
        self.words.skipping(&FILLERS).starts(&POINTERS)
    }

    /// Whether it has enough in it to be worth repeating.
    pub fn has_substance(&self) -> bool {
        let length = self.words.word_count().max(
            self.text
                .chars()
                .filter(|c| crate::text::words::is_cjk(*c))
                .count()
                / 2,
        );
        matches!(self.shape, Shape::Paragraph | Shape::Item(_))
            && (length >= 7 || (length >= 4 && mentions::names_code(self.text)))
    }
}

/// The lines of the list or paragraph that follows `all[index]`, within `limit` characters.
pub fn lines_below<'a>(all: &[Statement<'a>], index: usize, limit: usize) -> Vec<&'a str> {
    let lead = &all[index];
    let mut below = all[index + 1..]
        .iter()
        .skip_while(|next| next.line_number == lead.line_number)
        .peekable();
    let in_list = below
        .peek()
        .is_some_and(|first| matches!(first.shape, Shape::Item(_)));
    let belongs = |next: &&Statement| match (next.shape, lead.shape) {
        (Shape::Item(depth), Shape::Item(lead_depth)) => depth > lead_depth,
        (Shape::Item(_), _) => in_list,
        (Shape::Paragraph, Shape::Heading | Shape::Paragraph) => {
            next.line_number == lead.line_number + 1
        }
        _ => false,
    };
    let mut lines = Vec::new();
    let mut length = 0;
    let mut last = lead.line_number;
    for next in below.take_while(belongs) {
        if next.line_number == last {
            continue;
        }
        last = next.line_number;
        length += next.line.len();
        if length > limit {
            break;
        }
        lines.push(next.line);
    }
    lines
}

/// The span from the start of `first` to the end of `last`, two sentences of one line.
pub fn span<'a>(first: &Statement<'a>, last: &Statement<'a>) -> &'a str {
    &first.line[range_in(first.line, first.text).start..range_in(first.line, last.text).end]
}

/// The sentence before or after `all[index]`, if it is on the same line.
pub fn neighbour<'s, 'a>(
    all: &'s [Statement<'a>],
    index: usize,
    step: isize,
) -> Option<&'s Statement<'a>> {
    all.get(index.checked_add_signed(step)?)
        .filter(|other| other.line_number == all[index].line_number)
}

#[cfg(test)]
mod tests {
    use super::super::testing::message;
    use super::*;

    #[test]
    fn an_endless_line_is_cut_short_and_the_next_is_read() {
        let message = message(
            crate::domain::Role::Assistant,
            1,
            &("Root cause: x. ".repeat(5000) + "\nThe end."),
        );
        let statements = split(&message);
        assert_eq!(statements[MAX_PER_LINE].text, "The end.");
    }
}
