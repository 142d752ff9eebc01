//! A message as the sentences that its author is asserting.

use std::ops::Range;

use super::{insight, mentions, pasted, remember};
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
    /// Whether the assistant or the person composed it, and did not paste, quote or relay it.
    pub is_own: bool,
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
    let (elements, foreign) = foreign_parts(message, text);
    let has_author =
        !message.provenance.relayed && (message.is_assistant() || is_own_words(message));
    let mut statements = Vec::new();
    for (line_number, prose::Block { shape, text: line }) in blocks.enumerate() {
        let shape = if shape == Shape::Other
            || pasted::overlaps(&elements, &range_in(text, line))
            || cites_a_memory(line)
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
        for sentence in sentences.into_iter().take(MAX_PER_LINE) {
            let is_own = has_author && shape != Shape::Other && {
                let range = range_in(text, sentence);
                // The assistant's quotations end with their line. A pasted one may not.
                let from = if message.is_assistant() {
                    range_in(text, line).start
                } else {
                    0
                };
                !pasted::overlaps(&foreign, &range)
                    && !pasted::is_in_quotes(&text[from..range.start])
            };
            statements.push(Statement {
                text: sentence,
                words: Phrases::of(sentence),
                shape,
                line,
                line_number,
                is_own,
            });
        }
    }
    statements
}

/// The tagged elements of the message's `text`, and all that was pasted into it.
fn foreign_parts(message: &Message, text: &str) -> (Vec<Range<usize>>, Vec<Range<usize>>) {
    let mut elements = pasted::elements(text);
    if message.is_assistant() {
        // Its unclosed tags are placeholders, or in code.
        elements.retain(|element| element.end < text.len());
        return (elements, Vec::new());
    }
    let mut foreign = [elements.as_slice(), &message.provenance.pasted].concat();
    foreign.extend(pasted::unmarked(text, &foreign));
    (elements, foreign)
}

/// Such a line repeats what we injected. `[#412](…)` is a link, and no citation.
fn cites_a_memory(line: &str) -> bool {
    let mut brackets = line
        .split("[#")
        .skip(1)
        .filter_map(|rest| rest.split_once(']'));
    brackets.any(|(inside, after)| {
        inside.starts_with(|c: char| c.is_ascii_digit()) && !after.starts_with(['(', '['])
    })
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

/// Words that tie a sentence to its conversation, or to the state of the work at that moment.
#[rustfmt::skip]
const OF_THE_MOMENT: [&str; 19] = [
    "my", "your", "you", "you're", "now", "currently", "still", "earlier", "above", "below",
    "here", "we just", "is just", "this pr", "this branch", "this test", "this case", "as i said",
    "pre existing",
];

/// Words that count the parts of something that is not at hand, as in "option 2".
const NUMBERED: [&str; 8] = [
    "line", "lines", "step", "phase", "option", "item", "fix", "approach",
];

pub const REASONS: [&str; 4] = ["because", "since", "so that", "to avoid"];
pub const ALTERNATIVES: [&str; 2] = ["instead of", "rather than"];

/// Whether the words refer to "line 12" or "option B".
pub fn has_numbered_part(words: &Phrases) -> bool {
    words
        .words()
        .zip(words.words().skip(1))
        .any(|(noun, number)| {
            NUMBERED.contains(&noun)
                && (number.starts_with(char::is_numeric) || matches!(number, "b" | "c" | "d"))
        })
}

impl Statement<'_> {
    /// Whether it is asserted as a fact that will outlast the conversation.
    pub fn is_lasting(&self) -> bool {
        self.is_own && !self.is_hedged() && !self.words.skipping(&FILLERS).has(&OF_THE_MOMENT)
    }

    /// Its words, without those that it quotes.
    pub fn unquoted(&self) -> Phrases {
        let outside: Vec<&str> = self.text.split(['"', '“', '”']).step_by(2).collect();
        Phrases::of(&outside.join(" quotation "))
    }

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
    for next in below.take_while(|next| belongs(next) && (next.is_own || !lead.is_own)) {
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
    fn what_the_host_calls_pasted_or_relayed_is_nobodys_own() {
        let mut message = message(crate::domain::Role::User, 1, "Mine. Theirs.");
        let own = |message: &Message| split(message).iter().filter(|said| said.is_own).count();
        message.provenance.pasted.push(6..1000);
        assert_eq!(own(&message), 1);
        message.provenance.relayed = true;
        assert_eq!(own(&message), 0);
    }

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
