//! A value that is assigned to a secret's name. Here even a plain word may be the secret.

use std::ops::Range;

use super::names::{self, Name};
use super::values::{self, Look, is_constant, is_identifier, is_placeholder, look};
use crate::text::range_in;

const MAX_NAME_BYTES: usize = 64;
const MAX_QUOTED_BYTES: usize = 512;
const MIN_PASSWORD: usize = 4;
const QUOTES: [char; 3] = ['"', '\'', '`'];
const BLANKS: [char; 2] = [' ', '\t'];

/// Types, literals and states, which follow a secret's name in code and in messages.
#[rustfmt::skip]
const KEYWORDS: [&str; 32] = [
    "string", "str", "&str", "none", "null", "nil", "true", "false", "undefined", "required",
    "optional", "bool", "boolean", "number", "bytes", "text", "await", "password", "token",
    "secret", "include", "same-origin", "omit", "inherit", "missing", "invalid", "expired",
    "empty", "unset", "hidden", "write", "read",
];

struct Assignment<'a> {
    identifier: &'a str,
    name: Name,
    /// The telling word is the last in the identifier.
    is_exact: bool,
    /// As in a shell, a URL or a connection string: `=` with no space around it.
    is_tight: bool,
}

pub fn find(text: &str, spans: &mut Vec<Range<usize>>) {
    let mut read = 0;
    for at in memchr::memchr2_iter(b'=', b':', text.as_bytes()) {
        if at < read {
            continue;
        }
        let Some(operator) = operator(&text[at..]) else {
            continue;
        };
        let identifier = identifier_before(&text[..at]);
        let Some((name, is_exact)) = names::of_identifier(identifier) else {
            continue;
        };
        let after = &text[at + operator.len()..];
        let assignment = Assignment {
            identifier,
            name,
            is_exact,
            is_tight: matches!(operator, "=" | ":-") && !after.starts_with(BLANKS),
        };
        let rest = after.trim_start_matches("**").trim_start_matches(BLANKS);
        if name >= Name::Secret
            && let Some(secret) = assignment.secret(rest)
        {
            let span = range_in(text, secret);
            read = span.end;
            spans.push(span);
        }
    }
}

fn operator(text: &str) -> Option<&'static str> {
    const OPERATORS: [&str; 8] = ["==", "::", ":/", ":=", "=>", ":-", "=", ":"];
    let found = OPERATORS.into_iter().find(|own| text.starts_with(own))?;
    (!matches!(found, "==" | "::" | ":/")).then_some(found)
}

fn identifier_before(text: &str) -> &str {
    let mut near = &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_NAME_BYTES))..];
    near = near.trim_end_matches(BLANKS);
    for annotation in [": string", ": str", ": &str", ": String", ": &'static str"] {
        near = near.strip_suffix(annotation).unwrap_or(near);
    }
    near = near.trim_end_matches(['"', '\'', '`', '\\', '*', ']']);
    let before = near.trim_end_matches(|c: char| c.is_alphanumeric() || "_-.".contains(c));
    &near[before.len()..]
}

impl Assignment<'_> {
    /// The secret at the start of `rest`, if there is one.
    fn secret<'t>(&self, rest: &'t str) -> Option<&'t str> {
        if self.is_exact
            && let Some(block) = yaml_block(rest)
        {
            return Some(block);
        }
        if let Some(value) = quoted(rest) {
            return (!is_stand_in(value) && self.is_quoted_secret(value)).then_some(value);
        }
        let rest = rest.strip_prefix(['"', '\'']).unwrap_or(rest);
        let value = bare(rest);
        let is_secret = !is_stand_in(value) && self.is_bare_secret(value, &rest[value.len()..]);
        is_secret.then_some(value)
    }

    fn min_length(&self) -> usize {
        match self.name {
            Name::Password => MIN_PASSWORD,
            _ => values::MIN_LENGTH,
        }
    }

    /// A name such as `passwordHint`, or a lexer's `token`, needs more than a plain word.
    fn takes_words(&self) -> bool {
        let is_variable = is_constant(self.identifier) && self.name == Name::Password;
        (self.is_exact || is_variable) && !self.identifier.ends_with("token")
    }

    fn is_quoted_secret(&self, value: &str) -> bool {
        let is_label = value.contains(' ') && mentions_secret(value);
        let is_reference = value.contains("${") || (is_constant(value) && mentions_secret(value));
        if value.len() < self.min_length() || is_label || is_reference {
            return false;
        }
        self.takes_words() || look(value) > Look::Mixed || (self.is_exact && has_digit(value))
    }

    fn is_bare_secret(&self, value: &str, after: &str) -> bool {
        let is_folder = self.identifier.eq_ignore_ascii_case("pwd") && value.contains(['/', '\\']);
        if value.len() < self.min_length() || is_folder || is_call(value) || !value.is_ascii() {
            return false;
        }
        let look = look(value);
        if look > Look::Mixed {
            return true;
        }
        if value.starts_with('/') || value.contains("://") || value.contains("env.") {
            return false;
        }
        if self.is_tight && is_constant(self.identifier) {
            let is_number = value.parse::<f64>().is_ok() && self.name != Name::Password;
            return self.takes_words() && !is_number;
        }
        let is_field = value.contains('.') && value.split(['.', '?', '!']).all(is_code_name);
        let is_variable = is_identifier(value)
            && (value.contains('_') || names::words(value).len() > 1)
            && (look == Look::Plain || self.name != Name::Password);
        if !self.is_exact || is_field || is_variable {
            return false;
        }
        // In `1Password: failed to unlock`, a sentence goes on.
        let after = after.trim_start_matches(BLANKS);
        let ends_line = after.is_empty() || after.starts_with(['\n', '\r', '#']);
        let is_word_or_number = value.chars().all(|c| c.is_alphanumeric() || c == '-');
        let stands_alone = (self.is_tight || ends_line) && is_word_or_number;
        look == Look::Mixed || (stands_alone && self.name == Name::Password)
    }
}

fn has_digit(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit())
}

fn is_stand_in(value: &str) -> bool {
    is_placeholder(value) || KEYWORDS.iter().any(|word| word.eq_ignore_ascii_case(value))
}

fn mentions_secret(value: &str) -> bool {
    let words = names::words(value);
    words
        .iter()
        .any(|(_, word)| names::of_word("", word) > Some(Name::Hint))
}

fn is_code_name(part: &str) -> bool {
    part.is_empty() || is_identifier(part)
}

/// A call, an index or a generic type.
fn is_call(value: &str) -> bool {
    value
        .split_once(['(', '[', '<'])
        .is_some_and(|(callee, _)| {
            let is_name = |part: &str| is_code_name(part) && look(part) != Look::Random;
            let mut parts = callee.split(['.', ':', '&', '!', '?', '+']);
            !value.starts_with('<') && parts.all(is_name)
        })
}

fn quoted(rest: &str) -> Option<&str> {
    let rest = rest.strip_prefix(['\\', 'f', 'b', 'r']).unwrap_or(rest);
    let quote = rest.chars().next().filter(|c| QUOTES.contains(c))?;
    let inner = &rest[1..rest.floor_char_boundary(MAX_QUOTED_BYTES)];
    let value = &inner[..inner.find([quote, '\n'])?];
    // In "`password:` or `token:`" the quote closes the name.
    let is_value = inner[value.len()..].starts_with(quote) && !value.starts_with([' ', ',', ')']);
    is_value.then(|| value.trim_end_matches('\\'))
}

/// A value without quotes. Of a longer one than this reads, `nearby` finds the whole.
fn bare(rest: &str) -> &str {
    let near = &rest[..rest.floor_char_boundary(MAX_QUOTED_BYTES)];
    let is_end = |(at, c): &(usize, char)| {
        let starts_next = matches!(c, '&' | ';' | ',') && starts_parameter(&near[at + 1..]);
        !c.is_ascii_graphic() || QUOTES.contains(c) || starts_next
    };
    let end = near.char_indices().find(is_end);
    let value = &near[..end.map_or(near.len(), |(at, _)| at)];
    let value = value.trim_end_matches([',', ';', '.', ')', '\\', '*']);
    if value.contains('{') {
        value
    } else {
        value.trim_end_matches('}')
    }
}

/// Whether the text starts with `name=`.
pub fn starts_parameter(text: &str) -> bool {
    let mut bytes = text.bytes().take(MAX_NAME_BYTES);
    bytes.find(|byte| !byte.is_ascii_alphanumeric() && !b"_-".contains(byte)) == Some(b'=')
}

/// The lines of a YAML block scalar, which `|` or `>` introduces.
fn yaml_block(rest: &str) -> Option<&str> {
    let header = rest.strip_prefix(['|', '>'])?;
    let body = header
        .trim_start_matches(['-', '+', ' ', '\r'])
        .strip_prefix('\n')?;
    let first = body.trim_start_matches(BLANKS);
    let indent = &body[..body.len() - first.len()];
    if indent.is_empty() || is_placeholder(bare(first)) {
        return None;
    }
    let lines = body.split_inclusive('\n');
    let indented = lines.take_while(|line| line.starts_with(indent));
    let block = body[..indented.map(str::len).sum()].trim();
    (!block.is_empty()).then_some(block)
}
