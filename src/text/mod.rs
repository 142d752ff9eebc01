//! Pure functions over text.

pub mod cut;
pub mod hash;
pub mod json;
pub mod prose;
pub mod words;

use std::borrow::Cow;
use std::ops::Range;

use anyhow::{Result, bail};

/// The first `limit` characters.
pub fn head(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        text
    } else {
        text.char_indices()
            .nth(limit)
            .map_or(text, |(end, _)| &text[..end])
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
    let kept = head(text, limit.saturating_sub(1));
    let at_word = kept
        .rfind(char::is_whitespace)
        .filter(|end| kept.len() - end < 24 && *end > 0);
    let kept = &kept[..at_word.unwrap_or(kept.len())];
    format!("{}…", kept.trim_end_matches([' ', '\n', ',', ';', ':']))
}

/// Joins the lines and collapses runs of white space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// One clipped line that is safe to print.
pub fn excerpt(text: &str, limit: usize) -> String {
    clip(&one_line(&sanitise(head(text, limit * 4))), limit)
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

/// Drops escape sequences, control characters and direction overrides, which could drive a terminal.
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
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest
            .chunks_exact(2)
            .map(|pair| unit([pair[0], pair[1]]))
            .collect();
        Cow::Owned(String::from_utf16_lossy(&units))
    };
    Ok(match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ if bytes.iter().take(4).any(|byte| *byte == 0) => {
            bail!("it is not text; save it as UTF-8")
        }
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => String::from_utf8_lossy(rest),
    })
}

/// Replaces each `<tag …>…</tag>` element, in any letter case. An unclosed one runs to the end
/// if `unclosed` says so, and is otherwise left alone.
pub fn replace_elements<'a>(text: &'a str, tag: &str, with: &str, unclosed: bool) -> Cow<'a, str> {
    let bytes = text.as_bytes();
    // The end of the tag that starts at `start`, and whether it closes an element.
    let tag_at = |start: usize| {
        let closing = bytes.get(start + 1) == Some(&b'/');
        let name = start + 1 + usize::from(closing);
        let rest = bytes.get(name + tag.len()..)?;
        let named = bytes[name..name + tag.len()].eq_ignore_ascii_case(tag.as_bytes());
        if !named || !matches!(rest.first()?, b'>' | b' ') {
            return None;
        }
        Some((
            name + tag.len() + rest.iter().take(300).position(|byte| *byte == b'>')? + 1,
            closing,
        ))
    };
    // A tag in code ticks, with nothing to close it, is only being talked about.
    let is_ever_closed = std::cell::LazyCell::new(|| {
        memchr::memchr_iter(b'<', bytes).any(|start| tag_at(start).is_some_and(|tag| tag.1))
    });
    let is_mention = |start: usize, end: usize| {
        text[..start].ends_with('`') && text[end..].starts_with('`') && !*is_ever_closed
    };
    let (mut kept, mut copied, mut opened, mut depth) = (String::new(), 0, 0, 0usize);
    for start in memchr::memchr_iter(b'<', bytes) {
        match tag_at(start).filter(|(end, _)| start >= copied && !is_mention(start, *end)) {
            Some((_, false)) => {
                opened = if depth == 0 { start } else { opened };
                depth += 1;
            }
            Some((end, true)) if depth == 1 => {
                kept.extend([&text[copied..opened], with]);
                (copied, depth) = (end, 0);
            }
            Some((_, true)) => depth = depth.saturating_sub(1),
            None => {}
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
        c => [6, 10, 18][c.len_utf8() - 2],
    }
}

pub fn tokens(text: &str) -> usize {
    text.chars().map(token_cost).sum::<usize>().div_ceil(6)
}

/// The text, clipped if it would take more than `limit` tokens.
pub fn within_tokens(text: &str, limit: usize) -> String {
    if tokens(head(text, limit.saturating_mul(3).saturating_add(1))) <= limit {
        return text.into();
    }
    let mut left = (limit * 6).saturating_sub(token_cost('…'));
    let fitting = text.chars().take_while(|c| {
        left.checked_sub(token_cost(*c))
            .map(|rest| left = rest)
            .is_some()
    });
    clip(text, fitting.count())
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
