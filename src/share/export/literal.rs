//! Keeps stored text from becoming markup of the digest's own: a heading, HTML, a link, an image,
//! or an `@path` that CLAUDE.md would import.
//!
//! The parser says what is code. That is written again in a form that every Markdown reader takes
//! the same way, whatever it was nested in, and all else is escaped.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::text;

const MIN_FENCE: usize = 3;

/// One item of a list, with `text` below its label.
pub fn item(label: &str, text: &str) -> String {
    let mut item = format!("- **{label}:**");
    for line in blocks(&text::sanitise(text)).lines() {
        item += "\n  ";
        item += line;
    }
    item
}

fn blocks(text: &str) -> String {
    let mut written = String::new();
    // What stands since the last code block, already escaped within its lines.
    let mut prose = String::new();
    let mut done = 0;
    let mut events = Parser::new(text).into_offset_iter();
    while let Some((event, range)) = events.next() {
        let before = text.get(done..range.start).unwrap_or("");
        match event {
            Event::Code(code) => {
                if ends_in_address(before) {
                    continue;
                }
                let Some(span) = code_span(&code) else {
                    continue;
                };
                prose += &inline(before);
                prose += &span;
            }
            Event::Start(Tag::CodeBlock(kind)) => {
                prose += inline(before).trim_end_matches([' ', '\t']);
                written += &without_block_markup(&prose);
                prose.clear();
                let mut code = String::new();
                for (event, _) in events.by_ref() {
                    match event {
                        Event::Text(part) => code += &part,
                        Event::End(TagEnd::CodeBlock) => break,
                        _ => {}
                    }
                }
                written += &code_block(&kind, &code);
            }
            _ => continue,
        }
        done = range.end;
    }
    prose += &inline(&text[done..]);
    written + &without_block_markup(&prose)
}

/// GitHub's dialect makes a link of a bare address, and takes a backtick after it for part of that.
fn ends_in_address(prose: &str) -> bool {
    let word = prose.rsplit([' ', '\t', '\n']).next().unwrap_or(prose);
    word.contains("://") || word.contains("www.")
}

fn longest_backtick_run(code: &str) -> usize {
    code.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// Returns `None` for a span with `@path` after a space, which Claude Code imports even from code
/// when that is in a list.
fn code_span(code: &str) -> Option<String> {
    let ticks = "`".repeat(longest_backtick_run(code) + 1);
    let needs_padding = code.starts_with('`') || code.ends_with('`');
    let padding = if needs_padding { " " } else { "" };
    let span = format!("{ticks}{padding}{code}{padding}{ticks}");
    let mut words = span.split(|c: char| c.is_whitespace() || c == '\u{FEFF}');
    if words.any(|word| word.starts_with('@')) {
        return None;
    }
    Some(span)
}

fn code_block(kind: &CodeBlockKind, code: &str) -> String {
    let fence = "`".repeat(MIN_FENCE.max(longest_backtick_run(code) + 1));
    let language = match kind {
        CodeBlockKind::Fenced(info) if info.chars().all(|c| c.is_ascii_alphanumeric()) => info,
        _ => "",
    };
    format!("{fence}{language}\n{}\n{fence}\n", code.trim_end())
}

/// Escapes what is markup anywhere in a line.
pub fn inline(prose: &str) -> String {
    let mut escaped = String::new();
    let mut chars = prose.chars().peekable();
    while let Some(c) = chars.next() {
        let next = chars.peek().copied();
        match (c, next) {
            // An escape stays one, since a second backslash would undo it.
            ('\\', Some('\\' | '`' | '@')) => {
                escaped.push(c);
                escaped.extend(chars.next());
            }
            ('\\', None | Some('<' | '~')) | ('`' | '@', _) | ('~', Some('~')) => {
                escaped.extend(['\\', c]);
            }
            ('!', Some('[')) | (']', Some('(' | ':')) => escaped.extend([c, '\\']),
            ('<', _) => escaped += "&lt;",
            _ => escaped.push(c),
        }
    }
    escaped
}

/// Escapes headings, their underlines, and the rule of a table, whose cells would split code spans.
/// Each line gets its newline.
fn without_block_markup(prose: &str) -> String {
    let mut escaped = String::new();
    for line in prose.lines() {
        let in_quotes = line.trim_start_matches([' ', '\t', '>']);
        let in_lists = line.trim_start_matches(|c| " \t>-+*.)0123456789".contains(c));
        let is_rule = in_quotes.chars().all(|c| "-=|: \t".contains(c));
        let markup = if is_rule {
            in_quotes
        } else if in_lists.starts_with('#') {
            in_lists
        } else {
            ""
        };
        escaped += &line[..line.len() - markup.len()];
        if !markup.is_empty() {
            escaped.push('\\');
            escaped += markup;
        }
        escaped.push('\n');
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_text_stays_text() {
        for (stored, written) in [
            (
                "# a <b> `Vec<T>` @x.md\n```\n<i>",
                "\\# a &lt;b> `Vec<T>` \\@x.md\n```\n<i>\n```",
            ),
            ("````\n```\n````\n<i>", "````\n```\n````\n\n&lt;i>"),
            ("~~~\n```\n~~~\n@x.md", "````\n```\n````\n\n\\@x.md"),
            ("> ```\n> a\n<i>", ">\n```\na\n```\n&lt;i>"),
            ("`a\nb` <i> `c`", "`a b` &lt;i> `c`"),
            ("a\t@x.md **b**@y.md", "a\t\\@x.md **b**\\@y.md"),
            ("\\@x.md \\\\@y.md", "\\@x.md \\\\\\@y.md"),
            ("`cat @x.md` `@y`", "\\`cat \\@x.md\\` `@y`"),
            ("- # a\n\nb\n=", "- \\# a\n\nb\n\\="),
            ("http://a.b/`c <i>`", "http://a.b/\\`c &lt;i>\\`"),
            ("![a](b)", "!\\[a]\\(b)"),
        ] {
            assert_eq!(blocks(stored).trim_end(), written, "{stored:?}");
        }
    }
}
