//! Takes the sentences out of Markdown, and joins some of them into one line.
//!
//! The words stay as they were, so that `forget` can find them again.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::remember;
use crate::domain::FORGOTTEN;
use crate::text::{self, length, prose};

/// A path with this many slashes is shown by its last folder and its name.
const LONG_PATH_SLASHES: usize = 4;
const END_MARKS: [char; 11] = ['.', '!', '?', ':', ';', '…', '。', '！', '？', '：', '；'];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Form {
    Heading,
    Item,
    #[default]
    Paragraph,
    /// Stands for code, a table, a quotation or a marker, and has no text.
    Gap,
}

#[derive(Clone, Debug, Default)]
pub struct Sentence {
    pub form: Form,
    pub text: String,
    /// It is in a ruled box, such as `★ Insight`.
    pub is_aside: bool,
}

impl Sentence {
    pub fn is_question(&self) -> bool {
        let text = self.text.trim_end_matches([')', '"', '”']);
        text.ends_with(['?', '？', '؟'])
    }

    /// Whether it introduces what follows.
    pub fn leads_on(&self) -> bool {
        self.form == Form::Heading || self.text.ends_with([':', '：'])
    }
}

pub fn sentences(markdown: &str) -> Vec<Sentence> {
    let mut reader = Reader::default();
    for (event, range) in Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter() {
        reader.read(event, &markdown[range]);
    }
    reader.end_line();
    reader.sentences
}

#[derive(Default)]
struct Reader {
    sentences: Vec<Sentence>,
    line: String,
    /// The bytes of the line that are bold from its start on.
    bold: usize,
    is_after_break: bool,
    in_heading: bool,
    in_box: bool,
    item_depth: usize,
    skipped_depth: usize,
}

impl Reader {
    fn read(&mut self, event: Event, source: &str) {
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::Table(_) | Tag::BlockQuote(_)) => {
                self.end_line();
                self.add(Form::Gap, "");
                self.skipped_depth += 1;
            }
            Event::End(TagEnd::CodeBlock | TagEnd::Table | TagEnd::BlockQuote(_)) => {
                self.skipped_depth -= 1;
            }
            _ if self.skipped_depth > 0 => {}
            Event::Text(text) | Event::InlineHtml(text) => self.write(&text),
            Event::Code(code) => self.write(&format!("`{code}`")),
            // `__init__.py` is not emphasis.
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if source.starts_with('_') => {
                self.write("__");
            }
            Event::End(TagEnd::Strong) if self.line.len() <= source.len() => {
                self.bold = self.line.len();
            }
            Event::SoftBreak | Event::HardBreak => self.is_after_break = true,
            Event::Start(Tag::Heading { .. }) => {
                self.end_line();
                self.in_heading = true;
            }
            Event::End(TagEnd::Heading(_)) => {
                self.end_line();
                self.in_heading = false;
            }
            Event::Start(Tag::Item) => {
                self.end_line();
                self.item_depth += 1;
            }
            Event::End(TagEnd::Item) => {
                self.end_line();
                self.item_depth -= 1;
            }
            Event::End(TagEnd::Paragraph) => self.end_line(),
            _ => {}
        }
    }

    /// In a chat, a line break ends a statement unless the text is plainly wrapped.
    fn write(&mut self, text: &str) {
        if std::mem::take(&mut self.is_after_break) {
            if text.starts_with(char::is_lowercase) && !self.line.ends_with(END_MARKS) {
                self.line.push(' ');
            } else {
                self.end_line();
            }
        }
        self.line.push_str(text);
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        let bold = std::mem::take(&mut self.bold);
        let is_label =
            bold >= line.trim_end_matches(':').len() && !line.ends_with(['.', '!', '。']);
        if line.contains("──") || line.contains("━━") {
            self.in_box = line.contains(char::is_alphabetic);
            return self.add(Form::Gap, "");
        }
        if remember::is_marked(&line) || line.starts_with('|') {
            return self.add(Form::Gap, "");
        }
        let form = if self.item_depth > 0 {
            Form::Item
        } else if self.in_heading || is_label {
            Form::Heading
        } else {
            Form::Paragraph
        };
        let line = with_short_paths(&line);
        if form == Form::Heading {
            return self.add(form, without_numbering(&line));
        }
        for sentence in prose::sentences(without_numbering(&line)) {
            self.add(form, sentence);
        }
    }

    fn add(&mut self, form: Form, text: &str) {
        // A forgotten span takes its full stop with it, so a whole sentence may follow.
        let whole = match text.rsplit_once(FORGOTTEN) {
            None => text,
            Some((_, after)) if starts_sentence(after.trim_start()) => after.trim_start(),
            Some(_) => return self.add(Form::Gap, ""),
        };
        if form == Form::Gap || whole.contains(char::is_alphanumeric) {
            self.sentences.push(Sentence {
                form,
                text: whole.into(),
                is_aside: self.in_box,
            });
        }
    }
}

fn starts_sentence(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() && !c.is_lowercase())
}

/// Without a leading `1.` or pictogram.
fn without_numbering(line: &str) -> &str {
    let is_pictogram =
        |c: char| matches!(c, '\u{2190}'..='\u{2BFF}' | '\u{FE0F}' | '\u{1F000}'..='\u{1FAFF}');
    let line = line.trim_start_matches(|c| c == ' ' || is_pictogram(c));
    match line.split_once(". ") {
        Some((number, rest)) if number.parse::<u8>().is_ok() => rest,
        _ => line,
    }
}

/// One line, with `…/` for the upper folders of long paths. Addresses stay whole.
pub fn with_short_paths(line: &str) -> String {
    let mut short = String::with_capacity(line.len());
    for word in line.split_whitespace() {
        if !short.is_empty() {
            short.push(' ');
        }
        let path = word.trim_start_matches(['`', '(', '"', '\'', '@']);
        let mut slashes = path.rmatch_indices(['/', '\\']).map(|(at, _)| at);
        let is_path = path.starts_with(['/', '~']) || path.trim_end_matches('.').contains('.');
        if is_path
            && !path.contains("://")
            && slashes.clone().count() >= LONG_PATH_SLASHES
            && let Some(folder) = slashes.nth(1)
            && path[..folder].is_ascii()
        {
            short.extend([&word[..word.len() - path.len()], "…", &path[folder..]]);
        } else {
            short.push_str(word);
        }
    }
    short
}

/// How long an excerpt may be.
#[derive(Clone, Copy)]
pub enum Room {
    /// By what it costs a model to read.
    Tokens(usize),
    /// By what it says: see [`length`].
    Length(usize),
}

impl Room {
    /// The share of the room that the text takes.
    pub fn taken_by(self, text: &str) -> f64 {
        let (size, limit) = match self {
            Self::Tokens(limit) => (text::tokens(text), limit),
            Self::Length(limit) => (length::of(text), limit),
        };
        size as f64 / limit.max(1) as f64
    }

    fn clip(self, text: &str) -> String {
        match self {
            Self::Tokens(limit) => text::within_tokens(text, limit),
            Self::Length(limit) => length::clip(text, limit),
        }
    }
}

/// As many of the sentences as fit, on one line that ends in no lead-in.
pub fn joined<'a>(sentences: impl IntoIterator<Item = &'a Sentence>, room: Room) -> String {
    /// With this share of the room taken, a clean end is better than a part of one more sentence.
    const ENOUGH: f64 = 0.55;
    let mut line = String::new();
    let mut complete = 0;
    for sentence in sentences {
        if !line.is_empty() {
            let has_end = line.trim_end_matches([')', '"', '”']).ends_with(END_MARKS);
            line.push_str(if has_end { " " } else { "; " });
        }
        line.push_str(&sentence.text);
        if sentence.leads_on() {
            if !line.ends_with(END_MARKS) {
                line.push(':');
            }
        } else if room.taken_by(&line) <= 1.0 {
            complete = line.len();
        } else if room.taken_by(&line[..complete]) < ENOUGH {
            return room.clip(&line);
        } else {
            break;
        }
    }
    if complete == 0 {
        return room.clip(line.trim_end_matches([':', '：']));
    }
    line.truncate(complete);
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(markdown: &str, limit: usize) -> String {
        let all = sentences(markdown);
        let prose = all.iter().filter(|sentence| sentence.form != Form::Gap);
        joined(prose, Room::Length(limit))
    }

    #[test]
    fn keeps_the_words_and_drops_the_markup() {
        assert_eq!(
            line(
                "## 1. Cause\n- A **slow** [query](x)\n- `a.b` in __init__.py\n\n> No",
                99
            ),
            "Cause: A slow query; `a.b` in __init__.py"
        );
        assert_eq!(
            line("See /home/al/shop/src/cart.rs and https://a.b/c/d/e/f", 99),
            "See …/src/cart.rs and https://a.b/c/d/e/f"
        );
    }

    #[test]
    fn ends_at_a_sentence_where_enough_is_said() {
        let text = "The pool was too small. Changes:\n- It has ten connections now";
        assert_eq!(line(text, 36), "The pool was too small.");
        assert_eq!(line(text, 15), "The pool was…");
    }

    #[test]
    fn leaves_out_what_surrounds_a_forgotten_span() {
        let text = "The key is [forgotten] for now. [forgotten] It rotates daily.";
        assert_eq!(line(text, 99), "It rotates daily.");
    }
}
