//! Pure functions over text.

pub mod cut;
pub mod hash;
pub mod index;
pub mod json;
pub mod languages;
pub mod length;
pub mod prose;
pub mod terms;
pub mod words;

use std::borrow::Cow;
use std::ops::Range;

use anyhow::{Result, bail};

/// [`clip`] cuts through a word this long rather than drop it.
const MAX_WORD_BYTES: usize = 24;
/// How far a tag's `>` may be from its name.
const MAX_ATTRIBUTE_BYTES: usize = 300;
/// The unit of [`token_cost`].
const SIXTHS: usize = 6;

/// The first `limit` characters.
pub fn head(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        return text;
    }
    match text.char_indices().nth(limit) {
        Some((end, _)) => &text[..end],
        None => text,
    }
}

/// The last `limit` characters.
pub fn tail(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        return text;
    }
    match text.char_indices().nth_back(limit) {
        Some((before, c)) => &text[before + c.len_utf8()..],
        None => text,
    }
}

/// Where `part` lies in `whole`, of which it must be a slice.
pub fn range_in(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// At most `limit` characters, cut at a word where one is near and marked with `…`.
pub fn clip(text: &str, limit: usize) -> String {
    if head(text, limit).len() == text.len() {
        return text.to_string();
    }
    let mut kept = head(text, limit.saturating_sub(1));
    if let Some(end) = kept.rfind(char::is_whitespace)
        && end > 0
        && kept.len() - end < MAX_WORD_BYTES
    {
        kept = &kept[..end];
    }
    format!("{}…", kept.trim_end_matches([' ', '\n', ',', ';', ':']))
}

/// Joins the lines and collapses runs of white space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// One line that is safe to print.
pub fn safe_line(text: &str) -> String {
    one_line(&sanitise(text))
}

/// One clipped line that is safe to print.
pub fn excerpt(text: &str, limit: usize) -> String {
    clip(&safe_line(head(text, limit * 4)), limit)
}

/// `1 file`, `2 files`
pub fn count<N: std::fmt::Display>(number: N, noun: &str) -> String {
    match (number.to_string().as_str(), noun.strip_suffix('y')) {
        ("1", _) => format!("1 {noun}"),
        (number, Some(stem)) => format!("{number} {stem}ies"),
        (number, None) => format!("{number} {noun}s"),
    }
}

fn is_unsafe(c: char) -> bool {
    let reorders =
        matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}');
    let invisible_tag = matches!(c, '\u{E0000}'..='\u{E007F}');
    (c.is_control() && c != '\n' && c != '\t') || reorders || invisible_tag
}

/// Drops escape sequences, control characters and direction overrides, which could drive a
/// terminal.
pub fn sanitise(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut clean = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if c == '\x1b' && chars.next_if_eq(&'[').is_some() {
            while chars.next_if(|c| matches!(c, ' '..='?')).is_some() {}
            chars.next_if(|c| matches!(c, '@'..='~'));
        } else if !is_unsafe(c) {
            clean.push(c);
        }
    }
    Cow::Owned(clean)
}

/// Reads a text file as editors save it: UTF-8 or UTF-16, with or without a byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    match bytes {
        [0xFF, 0xFE, rest @ ..] => Ok(decode_utf16(rest, u16::from_le_bytes).into()),
        [0xFE, 0xFF, rest @ ..] => Ok(decode_utf16(rest, u16::from_be_bytes).into()),
        _ if bytes.iter().take(4).any(|byte| *byte == 0) => {
            bail!("it is not text; save it as UTF-8")
        }
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => Ok(String::from_utf8_lossy(rest)),
    }
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units: Vec<u16> = bytes
        .chunks_exact(2)
        .map(|pair| unit([pair[0], pair[1]]))
        .collect();
    String::from_utf16_lossy(&units)
}

struct Tag {
    end: usize,
    is_closing: bool,
}

/// The tag whose `<` is at `start`, if it has this name.
fn tag_at(bytes: &[u8], start: usize, name: &str) -> Option<Tag> {
    let is_closing = bytes.get(start + 1) == Some(&b'/');
    let name_start = start + 1 + usize::from(is_closing);
    let name_end = name_start + name.len();
    let rest = bytes.get(name_end..)?;
    let has_name = bytes[name_start..name_end].eq_ignore_ascii_case(name.as_bytes());
    if !has_name || !matches!(rest.first()?, b'>' | b' ') {
        return None;
    }
    let attributes = rest
        .iter()
        .take(MAX_ATTRIBUTE_BYTES)
        .position(|byte| *byte == b'>')?;
    Some(Tag {
        end: name_end + attributes + 1,
        is_closing,
    })
}

/// Replaces each `<tag …>…</tag>` element, in any letter case. An unclosed one runs to the end
/// if `unclosed` says so, and is otherwise left alone.
pub fn replace_elements<'a>(text: &'a str, tag: &str, with: &str, unclosed: bool) -> Cow<'a, str> {
    let bytes = text.as_bytes();
    // A tag in code ticks, with nothing to close it, is only being talked about.
    let is_ever_closed = std::cell::LazyCell::new(|| {
        memchr::memchr_iter(b'<', bytes)
            .any(|start| tag_at(bytes, start, tag).is_some_and(|found| found.is_closing))
    });
    let is_mention = |start: usize, end: usize| {
        text[..start].ends_with('`') && text[end..].starts_with('`') && !*is_ever_closed
    };
    // So is a type's argument or a placeholder, unless the next such tag closes it.
    let is_lookalike = |start: usize, end: usize| {
        let inner = &text[start + 1..end - 1];
        let is_type = text[..start].ends_with(|c: char| c.is_ascii_alphanumeric() || c == ':')
            && inner.starts_with(char::is_uppercase)
            && inner.ends_with(char::is_lowercase);
        let is_placeholder = inner.trim_end().contains(' ') && !inner.contains('=');
        let mut later = memchr::memchr_iter(b'<', &bytes[end..])
            .filter_map(|offset| tag_at(bytes, end + offset, tag));
        (is_type || is_placeholder) && !later.next().is_some_and(|next| next.is_closing)
    };
    let mut kept = String::new();
    let mut copied = 0;
    let mut opened = 0;
    let mut depth = 0usize;
    for start in memchr::memchr_iter(b'<', bytes) {
        let Some(found) = tag_at(bytes, start, tag) else {
            continue;
        };
        if start < copied || is_mention(start, found.end) {
            continue;
        }
        if !found.is_closing {
            if is_lookalike(start, found.end) {
                continue;
            }
            if depth == 0 {
                opened = start;
            }
            depth += 1;
        } else if depth == 1 {
            kept.extend([&text[copied..opened], with]);
            copied = found.end;
            depth = 0;
        } else {
            depth = depth.saturating_sub(1);
        }
    }
    if depth > 0 && unclosed {
        kept.extend([&text[copied..opened], with]);
        copied = text.len();
    }
    if copied == 0 {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(kept + &text[copied..])
    }
}

/// Sixths of a token. The estimate errs high, above all for Chinese and Japanese.
fn token_cost(c: char) -> usize {
    match c {
        c if c.is_ascii_alphabetic() || c == ' ' => 2,
        c if c.is_ascii() => 4,
        c if c.len_utf8() == 2 => 6,
        c if c.len_utf8() == 3 => 10,
        _ => 18,
    }
}

pub fn tokens(text: &str) -> usize {
    text.chars().map(token_cost).sum::<usize>().div_ceil(SIXTHS)
}

/// The text, clipped if it would take more than `limit` tokens.
pub fn within_tokens(text: &str, limit: usize) -> String {
    // No character costs less than a third of a token, so a longer text need not be read.
    let start = head(text, limit.saturating_mul(3).saturating_add(1));
    if tokens(start) <= limit {
        return text.into();
    }
    let mut left = (limit * SIXTHS).saturating_sub(token_cost('…'));
    let mut fitting = 0;
    for cost in text.chars().map(token_cost) {
        if cost > left {
            break;
        }
        left -= cost;
        fitting += 1;
    }
    clip(text, fitting)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clips_at_a_word() {
        assert_eq!(clip("one two three", 13), "one two three");
        assert_eq!(clip("one two, three", 12), "one two…");
        assert_eq!(clip("数据库连接池", 4), "数据库…");
    }

    #[test]
    fn drops_terminal_controls() {
        assert_eq!(sanitise("a\x1b[31mb\x07\u{202E}c\u{9b}\n"), "abc\n");
    }

    #[test]
    fn replaces_nested_and_unclosed_elements() {
        assert_eq!(
            replace_elements("a<P>b<p>c</p>d</P>e<pre>", "p", "_", false),
            "a_e<pre>"
        );
        assert_eq!(replace_elements("a<p>b", "p", "_", true), "a_");
        assert_eq!(replace_elements("a<p>b", "p", "_", false), "a<p>b");
    }
}
