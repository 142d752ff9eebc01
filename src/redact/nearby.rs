//! A random-looking value near a telling name, whatever the syntax between them. The less random
//! the value, the more telling and the closer the name must be.

use std::ops::Range;

use super::assigned::starts_parameter;
use super::names::{self, Name, Word};
use super::values::{self, Look, is_placeholder, look};
use crate::text::range_in;

const BYTES_BEFORE: usize = 120;
const BYTES_AFTER: usize = 64;
/// How many words may stand between a name and its value.
const MAX_DISTANCE: usize = 7;
/// The same for a hint.
const MAX_HINT_DISTANCE: usize = 4;
/// The same for a name that follows its value.
const MAX_DISTANCE_AFTER: usize = 5;
/// The least length of a random value that is not said to be a password.
const MIN_KEY: usize = 12;
/// The most bytes between two items of a list.
const MAX_LIST_GAP: usize = 16;
const PASSWORD_FLAGS: [&str; 6] = [" -p", " -P", " -w", " -a", " -N", " -k"];

/// A name before a value.
struct Lead<'a> {
    name: Name,
    /// The words between the two.
    between: &'a [Word<'a>],
    /// The text from the name's start to the value.
    text: &'a str,
}

pub fn find(text: &str, spans: &mut Vec<Range<usize>>) {
    let mut last_end = None;
    let mut at = 0;
    while let Some(token) = next_token(text, at) {
        at = token.end;
        if token.len() < values::MIN_LENGTH {
            continue;
        }
        let value = trimmed(&text[token]);
        let look = look(value);
        let span = range_in(text, value);
        if look == Look::Plain || is_placeholder(value) || is_in_code_or_path(text, &span) {
            continue;
        }
        let is_next_item =
            look == Look::Random && last_end.is_some_and(|end| is_list_gap(&text[end..span.start]));
        if is_next_item
            || is_named_before(&text[..span.start], value, look)
            || is_named_after(&text[span.end..], value, look)
        {
            let span = widened(text, span);
            at = at.max(span.end);
            last_end = Some(span.end);
            spans.push(span);
        }
    }
}

fn next_token(text: &str, from: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let is_inside = |at: &usize| match bytes[*at] {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' => true,
        b'_' | b'-' | b'.' | b'/' | b'+' | b'~' | b'%' => true,
        b'!' | b'@' | b'#' | b'$' | b'^' | b'*' => true,
        b'&' | b'?' => !starts_parameter(&text[at + 1..]),
        _ => false,
    };
    let mut start = (from..bytes.len()).find(is_inside)?;
    // The shell's `${NAME:-default}`.
    if bytes[..=start].ends_with(b":-") {
        start += 1;
    }
    let end = (start..bytes.len()).find(|at| !is_inside(at));
    Some(start..end.unwrap_or(bytes.len()))
}

/// Without the emphasis and punctuation of the sentence around it, or a flag joined to it.
fn trimmed(token: &str) -> &str {
    let token = token.strip_prefix("-p").unwrap_or(token);
    token.trim_matches('*').trim_end_matches(['.', '?', '*'])
}

fn is_in_code_or_path(text: &str, span: &Range<usize>) -> bool {
    text[..span.start].ends_with('\\') || text[span.end..].starts_with("()")
}

/// With base64's padding, or up to the closing quote if the value began one.
fn widened(text: &str, span: Range<usize>) -> Range<usize> {
    let after = text_after(&text[span.end..]);
    if let Some(quote @ ('"' | '\'' | '`')) = text[..span.start].chars().next_back()
        && let Some(end) = after.find([quote, ' ', '\n', '\\'])
        && after[end..].starts_with(quote)
    {
        return span.start..span.end + end;
    }
    span.start..span.end + after.len() - after.trim_start_matches('=').len()
}

fn is_list_gap(gap: &str) -> bool {
    gap.len() <= MAX_LIST_GAP && gap.chars().all(|c| " \r\n\t-,\"'".contains(c))
}

fn text_after(after: &str) -> &str {
    &after[..after.floor_char_boundary(BYTES_AFTER)]
}

/// The end of `before`, back to the start of its sentence.
fn text_before(before: &str) -> &str {
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(BYTES_BEFORE))..];
    let sentence = near.rmatch_indices(". ").find(|(at, _)| {
        near[..*at].ends_with(char::is_alphabetic) && near[at + 2..].starts_with(char::is_uppercase)
    });
    sentence.map_or(near, |(at, _)| &near[at..])
}

fn is_named_before(before: &str, value: &str, look: Look) -> bool {
    let near = text_before(before);
    let unquoted = near.trim_end_matches([' ', '"', '\'']);
    let is_odd =
        look == Look::Random || (look == Look::Mixed && has_sign(value) && is_made_up(value));
    if is_odd && PASSWORD_FLAGS.iter().any(|flag| unquoted.ends_with(flag)) {
        return true;
    }
    let words = names::words(near);
    let word = |index: Option<usize>| index.and_then(|at| words.get(at)).map_or("", |w| &w.1);
    let line = near.rsplit('\n').next().unwrap_or(near);
    let is_in_cookie = near.ends_with('=') && line.to_ascii_lowercase().contains("cookie");
    if is_in_cookie && look > Look::Mixed {
        return true;
    }
    if names::is_harmless(word(words.len().checked_sub(1))) {
        return false;
    }
    let mut nearest = words.iter().enumerate().rev().take(MAX_DISTANCE + 1);
    nearest.any(|(index, (start, own))| {
        let Some(name) = names::of_word(word(index.checked_sub(1)), own) else {
            return false;
        };
        let next = words.get(index + 1);
        let is_qualified = next.is_some_and(|(at, next)| {
            names::is_harmless(next) && !near[*start..*at].contains(['\n', ',', ':'])
        });
        let lead = Lead {
            // Tests pass, and a model counts tokens.
            name: match own.as_ref() {
                "pass" if matches!(near[*start..].get(own.len()..), Some(":" | " is ")) => name,
                "pass" | "tokens" if look != Look::Random => Name::Hint,
                _ => name,
            },
            between: &words[index + 1..],
            text: &near[*start..],
        };
        !is_qualified && lead.tells(value, look)
    })
}

impl Lead<'_> {
    fn tells(&self, value: &str, look: Look) -> bool {
        let is_key = value.len() >= MIN_KEY;
        let is_stated = self.is_direct() || self.is_introduced() || self.is_member();
        match (self.name, look) {
            (_, Look::Plain) => false,
            (Name::Password, Look::Random) => is_stated || (is_key && !has_id_prefix(value)),
            (_, Look::Mixed | Look::Random) if is_made_up(value) && self.is_later_argument() => {
                true
            }
            (Name::Password, Look::Mixed) => is_stated && self.is_like_a_password(value),
            (Name::Secret, Look::Random) if self.is_direct() => true,
            (Name::Secret | Name::Ambiguous, Look::Random) => {
                is_key && (is_stated || !has_id_prefix(value))
            }
            (Name::Secret | Name::Password, Look::Hex | Look::Uuid) => is_stated,
            (Name::Ambiguous | Name::Hint, Look::Hex) if self.is_passed() => true,
            (Name::Ambiguous, Look::Hex) => self.is_direct(),
            (Name::Ambiguous, Look::Uuid) => self.text.starts_with("KEY") && self.is_direct(),
            (Name::Hint, Look::Random) => is_key && !has_id_prefix(value) && self.is_argument(),
            _ => false,
        }
    }

    /// Whether only syntax and linking words stand between the two.
    #[rustfmt::skip]
    fn is_direct(&self) -> bool {
        self.between.iter().all(|(_, word)| {
            matches!(
                word.as_ref(),
                "is" | "was" | "to" | "be" | "now" | "ist" | "es" | "est" | "value" | "default"
                    | "parameter" | "or" | "unwrap" | "string" | "str" | "from" | "byte" | "new"
                    | "f" | "b" | "none" | "body" | "data" | "basic" | "negotiate"
            )
        })
    }

    /// As in "the token for staging is", and `TOKEN_STAGING=`.
    fn is_introduced(&self) -> bool {
        let end = self.text.trim_end_matches([' ', '"', '\'', '`', '*']);
        let is_about_else = self.between.iter().any(|(_, w)| names::is_harmless(w));
        !is_about_else
            && !self.text.contains(['\n', ',', '(', '{', ';', '|'])
            && (end.ends_with([':', '=', '：']) || end.ends_with(" is") || end.ends_with(" was"))
            && end.matches([':', '=']).count() <= 1
    }

    /// As in YAML's `secrets:` with a key below it, and the `value` of a name and value pair.
    fn is_member(&self) -> bool {
        let Some((_, last)) = self.between.last() else {
            return false;
        };
        let opens_block = self.text.split_once(":\n ").is_some_and(|(name, member)| {
            name.chars().all(char::is_alphabetic) && member.matches(':').count() == 1
        });
        opens_block || last == "value" || last == "default"
    }

    /// Whether it is a literal in a call to the name, as in `Stripe("…")`.
    fn is_passed(&self) -> bool {
        let arguments = self.text.trim_start_matches(char::is_alphabetic);
        arguments.starts_with('(') && arguments.ends_with(['"', '\'']) && !arguments.contains(')')
    }

    /// As the password is in `Credential("me", "…")`.
    fn is_later_argument(&self) -> bool {
        let arguments = self
            .text
            .trim_start_matches(|c: char| c.is_alphabetic() || c == '=');
        let previous = arguments.trim_end_matches(['"', '\'', ' ']);
        arguments.starts_with('(')
            && !arguments.contains(')')
            && arguments.ends_with(['"', '\''])
            && previous.ends_with(',')
    }

    /// As in `login("me", …)` and `admin:…`, but not `user: …`, which is the user's id.
    fn is_argument(&self) -> bool {
        let is_assigned = ["=", ": ", "\":"]
            .iter()
            .any(|sign| self.text.contains(sign));
        self.between.len() <= MAX_HINT_DISTANCE && !is_assigned && !self.text.contains('\n')
    }

    /// Tells `Tr0ub4dor` from "the password argon2id hash", and from a variable.
    fn is_like_a_password(&self, value: &str) -> bool {
        let is_quoted = self.text.ends_with(['"', '\'']);
        let ends_oddly = !value.ends_with(char::is_alphabetic);
        let has_both_cases =
            value.contains(char::is_uppercase) && value.contains(char::is_lowercase);
        let is_linked = self.text.contains([':', '=', '：', '|']) || !self.between.is_empty();
        let is_code = value.contains(['.', '/']) || value.starts_with(['#', '@', '-']);
        !is_code && (is_quoted || is_made_up(value) || (has_both_cases && ends_oddly) || is_linked)
    }
}

/// As `Summer2024!` and `hunter22` are, but not `gpt-4o` or `v1.2`.
fn is_made_up(value: &str) -> bool {
    const MIN_LENGTH: usize = 8;
    value.len() >= MIN_LENGTH
        && value.starts_with(char::is_alphabetic)
        && value.contains(|c: char| c.is_ascii_digit())
        && !value.contains(['.', '/', '-'])
}

fn has_sign(value: &str) -> bool {
    value.contains(['!', '#', '$', '%', '^', '&', '*'])
}

/// As in `toolu_01A…` and `GHSA-9r75-…`.
fn has_id_prefix(value: &str) -> bool {
    let prefix = value
        .split_once(['_', '-'])
        .map_or("", |(prefix, _)| prefix);
    let is_in_one_case = prefix.bytes().all(|byte| byte.is_ascii_lowercase())
        || prefix.bytes().all(|byte| byte.is_ascii_uppercase());
    prefix.len() >= 3 && is_in_one_case
}

/// As in "… is my password", and a value that is piped to a command that reads one.
fn is_named_after(after: &str, value: &str, look: Look) -> bool {
    const READERS: [&str; 6] = [
        "password-stdin",
        "sudo -S",
        "passwd",
        " login",
        "secret ",
        "-token",
    ];
    let near = text_after(after).trim_start_matches(['"', '\'', '`', '=', ' ']);
    let line = near.split(['\n', '.', ',']).next().unwrap_or(near);
    if let Some(command) = near.lines().next().and_then(|line| line.strip_prefix("| ")) {
        return !command.contains('|') && READERS.iter().any(|reader| command.contains(reader));
    }
    let is_linked = ["is ", "as ", "for the ", "for my "]
        .iter()
        .any(|link| line.starts_with(link));
    let least = match look {
        Look::Random if is_linked => Name::Secret,
        Look::Hex if line.starts_with("is my ") || line.starts_with("as the ") => Name::Secret,
        Look::Mixed if is_linked && is_made_up(value) => Name::Password,
        _ => return false,
    };
    let words = names::words(line);
    let mut pairs = words.windows(2).take(MAX_DISTANCE_AFTER);
    pairs.any(|pair| names::of_word(&pair[0].1, &pair[1].1) >= Some(least))
}
