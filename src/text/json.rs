//! Help for JSON that a strict parser refuses.

use std::borrow::Cow;

pub const MAX_DEPTH: usize = 128;
/// The length of `\uXXXX`.
const ESCAPE: usize = 6;

/// Follows the nesting of JSON that arrives in pieces.
#[derive(Default)]
pub struct Nesting {
    pub depth: usize,
    pub deepest: usize,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    pub fn feed(&mut self, bytes: &[u8]) {
        for byte in bytes {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b'{' | b'[' => {
                    self.depth += 1;
                    self.deepest = self.deepest.max(self.depth);
                }
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
    }
}

/// Replaces each escaped half of a surrogate pair that stands alone, which JavaScript writes when
/// it cuts a string through an emoji.
pub fn repair_surrogates(json: &str) -> Cow<'_, str> {
    let bytes = json.as_bytes();
    let mut repaired = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(rest) = bytes.get(at..)
        && let Some(found) = memchr::memchr(b'\\', rest)
    {
        at += found;
        match (escaped_unit(json, at), escaped_unit(json, at + ESCAPE)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at += 2 * ESCAPE,
            (Some(0xD800..=0xDFFF), _) => {
                repaired.to_mut().replace_range(at..at + ESCAPE, "\\uFFFD");
                at += ESCAPE;
            }
            // Skips the escaped character, which may be another backslash.
            _ => at += 2,
        }
    }
    repaired
}

/// The UTF-16 code unit whose escape starts at `at`.
fn escaped_unit(json: &str, at: usize) -> Option<u16> {
    let digits = json.get(at..at + ESCAPE)?.strip_prefix("\\u")?;
    u16::from_str_radix(digits, 16).ok()
}

/// Escapes the characters that JSON allows but a terminal would act on.
pub fn printable(json: &str) -> Cow<'_, str> {
    if !json.contains(super::is_unsafe) {
        return Cow::Borrowed(json);
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if super::is_unsafe(c) {
            for unit in c.encode_utf16(&mut [0; 2]) {
                escaped.push_str(&format!("\\u{unit:04x}"));
            }
        } else {
            escaped.push(c);
        }
    }
    Cow::Owned(escaped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repairs_only_lone_halves() {
        assert_eq!(
            repair_surrogates(r"\ud83d\ude00 \\ud83d"),
            r"\ud83d\ude00 \\ud83d"
        );
        assert_eq!(repair_surrogates(r"\ud83d. \ude00"), r"\uFFFD. \uFFFD");
    }
}
