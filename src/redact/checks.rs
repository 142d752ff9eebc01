//! The checks around a rule's pattern: a cheap one before it runs, and a careful one on a match.

/// A slug such as `sk-learn-pipeline-for-text` starts like a key.
pub fn is_key_and_not_a_slug(_lead: &str, key: &str) -> bool {
    key.starts_with("sk-ant-")
        || key.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
        || !key["sk-".len()..].contains('-')
}

pub fn is_long_word(rest: &[u8]) -> bool {
    const MIN_LENGTH: usize = 12;
    let is_token_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.+/=%~".contains(byte);
    rest.len() >= MIN_LENGTH && rest[..MIN_LENGTH].iter().all(is_token_byte)
}

/// Whether the rest of a URL has an `@`.
pub fn has_user_info(rest: &[u8]) -> bool {
    const LOOKAHEAD: usize = 400;
    rest.iter()
        .take(LOOKAHEAD)
        .take_while(|byte| !byte.is_ascii_whitespace())
        .any(|byte| *byte == b'@')
}

pub fn looks_random(value: &str) -> bool {
    let capitals = value.chars().filter(char::is_ascii_uppercase).count();
    let mixed_case = capitals * 4 > value.len() && value.contains(|c: char| c.is_ascii_lowercase());
    mixed_case || value.contains(|c: char| c.is_ascii_digit() || "!@#$%^&+".contains(c))
}

/// Whether base64 goes on for longer than any word.
pub fn is_base64(rest: &[u8]) -> bool {
    const MIN_LENGTH: usize = 32;
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    rest.len() >= MIN_LENGTH && rest[..MIN_LENGTH].iter().all(is_digit)
}
