//! What a value looks like by itself.

use super::names::starts_camel_word;

/// From the least like a secret to the most.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Look {
    /// Words, numbers, code or a path.
    Plain,
    /// Words with digits or signs, as people make up passwords.
    Mixed,
    Uuid,
    /// A key, or just as well a hash.
    Hex,
    Random,
}

pub const MIN_LENGTH: usize = 6;
const MIN_RANDOM: usize = 8;
/// Without both cases it takes more to tell a random value from a short hash or a code name.
const MIN_RANDOM_IN_ONE_CASE: usize = 12;
const MIN_HEX: usize = 16;
const UUID_GROUPS: [usize; 5] = [8, 4, 4, 4, 12];
const SEPARATORS: [char; 4] = ['-', '_', '.', '/'];
const SIGNS: &[u8] = b"!@#$%^&*+?";
/// They are often named beside a password.
#[rustfmt::skip]
const ALGORITHMS: [&str; 12] = [
    "base32", "base64", "base64url", "sha256", "sha-256", "sha512", "sha-512", "argon2", "argon2id",
    "pbkdf2", "aes-256", "oauth2",
];
/// For each letter, those that often follow it in English and in code.
#[rustfmt::skip]
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy", "aeijlorsuy", "acehiklorstuy", "abdegilorsuy", "abcdefgilmnopqrstuvwxy",
    "aefilorstuy", "aeghilnorsu", "aeimortuy", "abcdefgklmnoprstvxz", "aeosu", "aeinsu",
    "adefilopstuvy", "abdeilmopsuy", "acdefgiklnopstuvy", "abcdfgijklmnoprstuvwxy", "adehiloprstuy",
    "lu", "acdefgiklmnoprstuvy", "acehiklmnopqstuwy", "acehilmoprstuwy", "abcdefgilmnprst", "aeio",
    "aehinors", "aceipt", "eilmnopst", "aeio",
];

pub fn look(value: &str) -> Look {
    let bytes = value.as_bytes();
    if bytes.len() < MIN_LENGTH || !value.is_ascii() {
        return Look::Plain;
    }
    // Most are ordinary words.
    if bytes[1..].iter().all(u8::is_ascii_lowercase) && bytes[0].is_ascii_alphabetic() {
        return Look::Plain;
    }
    let has_digit = bytes.iter().any(u8::is_ascii_digit);
    let has_lower = bytes.iter().any(u8::is_ascii_lowercase);
    let has_upper = bytes.iter().any(u8::is_ascii_uppercase);
    let has_sign = bytes.iter().any(|byte| SIGNS.contains(byte));
    let has_inner_upper = bytes[1..].iter().any(u8::is_ascii_uppercase);
    if !(has_lower || has_upper) || !(has_digit || has_sign || (has_lower && has_inner_upper)) {
        return Look::Plain;
    }
    if is_uuid(value) {
        return Look::Uuid;
    }
    let digits = value.strip_prefix("0x").unwrap_or(value);
    let is_hex = digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_hex && digits.len() >= MIN_HEX {
        return Look::Hex;
    }
    let is_character_class = value.contains("0-9") && value.contains("a-z");
    let is_algorithm = ALGORITHMS
        .iter()
        .any(|name| name.eq_ignore_ascii_case(value));
    if is_algorithm
        || is_character_class
        || is_path(value)
        || value.starts_with(|c: char| c.is_ascii_digit()) && is_date(bytes)
    {
        return Look::Plain;
    }
    let is_long_enough = if has_lower && has_upper {
        bytes.len() >= MIN_RANDOM
    } else {
        let is_long = |part: &str| part.len() >= MIN_RANDOM_IN_ONE_CASE;
        has_digit && !is_hex && value.split(SEPARATORS).any(is_long)
    };
    if is_long_enough && !is_mostly_words(value) {
        Look::Random
    } else if (has_digit || has_sign) && value.matches(SEPARATORS).count() < 2 {
        Look::Mixed
    } else {
        Look::Plain
    }
}

pub fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq(UUID_GROUPS)
        && value.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

fn is_date(bytes: &[u8]) -> bool {
    matches!(bytes, [b'1' | b'2', _, _, _, b'-', _, _, b'-', ..])
}

/// Base64 has slashes too, but no file extension and hardly a word between two of them.
pub fn is_path(value: &str) -> bool {
    let has_extension = value.rsplit_once('.').is_some_and(|(_, extension)| {
        (2..=5).contains(&extension.len()) && extension.bytes().all(|b| b.is_ascii_lowercase())
    });
    let is_folder =
        |part: &str| part.bytes().all(|b| b.is_ascii_lowercase()) && is_word(part.as_bytes());
    let has_folder = value
        .rsplit_once('/')
        .is_some_and(|(folders, _)| folders.split(SEPARATORS).any(is_folder));
    let is_relative = ["./", "../", "~/", "//"]
        .iter()
        .any(|start| value.starts_with(start));
    is_relative || has_folder || (has_extension && !value.contains(['!', '#', '$', '^', '&']))
}

/// Whether most of its letters and digits are in words or abbreviations, as in `useOAuth2Flow`.
fn is_mostly_words(value: &str) -> bool {
    let (mut in_words, mut all) = (0, 0);
    for part in value.split(|c: char| !c.is_ascii_alphanumeric()) {
        // A number by itself, as in a version, is no evidence either way.
        if part.bytes().all(|byte| byte.is_ascii_digit()) {
            continue;
        }
        all += part.len();
        let has_lower = part.bytes().any(|byte| byte.is_ascii_lowercase());
        for run in part.as_bytes().split(u8::is_ascii_digit) {
            let mut start = 0;
            for end in 1..=run.len() {
                if end < run.len() && !starts_camel_word(run, end) {
                    continue;
                }
                let is_stray_capitals = has_lower && run[end - 1].is_ascii_uppercase();
                if !is_stray_capitals && is_word(&run[start..end]) {
                    in_words += end - start;
                }
                start = end;
            }
        }
    }
    in_words * 2 >= all
}

/// Whether these ASCII letters could be a word. A long one may have an odd pair of letters.
fn is_word(word: &[u8]) -> bool {
    const LETTERS_PER_ODD_PAIR: usize = 6;
    let is_odd = |pair: &&[u8]| {
        let followers = FOLLOWERS[usize::from(pair[0].to_ascii_lowercase() - b'a')];
        !followers.as_bytes().contains(&pair[1].to_ascii_lowercase())
    };
    let odd_pairs = word.windows(2).filter(is_odd).count();
    word.len() >= 3 && odd_pairs <= word.len() / LETTERS_PER_ODD_PAIR
}

/// A variable, a template, a stand-in such as `your-key-here`, or an earlier mask.
pub fn is_placeholder(value: &str) -> bool {
    const STARTS: [&str; 8] = [
        "${",
        "$(",
        "{{",
        "%(",
        "#{",
        "[redacted",
        "[forgotten",
        "***",
    ];
    const FILLERS: [&str; 5] = ["...", "…", "xxxx", "placeholder", "[redacted]"];
    const ENCLOSURES: [(char, char); 4] = [('<', '>'), ('{', '}'), ('[', ']'), ('%', '%')];

    let lower = value.to_ascii_lowercase();
    if STARTS.iter().any(|start| lower.starts_with(start)) || lower == "%s" {
        return true;
    }
    let is_enclosed = |(open, close): &(char, char)| {
        let inner = value.strip_prefix(*open);
        inner.is_some_and(|inner| inner.contains(*close) || look(inner) == Look::Plain)
    };
    let is_variable = value
        .trim_start_matches('\\')
        .strip_prefix('$')
        .is_some_and(|name| {
            is_identifier(name) && (is_constant(name) || look(name) == Look::Plain)
        });
    let is_stand_in = lower.starts_with("your")
        || lower.ends_with("-here")
        || lower.ends_with("_here")
        || FILLERS.iter().any(|filler| lower.contains(filler))
        || ENCLOSURES.iter().any(is_enclosed);
    is_variable || (is_stand_in && look(value) != Look::Random)
}

pub fn is_identifier(value: &str) -> bool {
    value.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && value.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Such as `API_KEY`.
pub fn is_constant(value: &str) -> bool {
    is_identifier(value) && !value.contains(|c: char| c.is_ascii_lowercase())
}
