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

/// Whether `:` or `=` follows the rest of a name.
pub fn has_assignment(rest: &[u8]) -> bool {
    const LOOKAHEAD: usize = 48;
    rest.iter()
        .take(LOOKAHEAD)
        .skip_while(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte))
        .find(|byte| !b" \t\"'`*\\]".contains(byte))
        .is_some_and(|byte| b":=".contains(byte))
}

/// Whether YAML's `value:`, or a word with a digit, follows the rest of a name.
pub fn has_likely_value(rest: &[u8]) -> bool {
    const LOOKAHEAD: usize = 80;
    const YAML_KEY: &[u8] = b"value:";
    let value = rest
        .iter()
        .take(LOOKAHEAD)
        .skip_while(|byte| byte.is_ascii_alphabetic() || **byte == b'_')
        .skip_while(|byte| byte.is_ascii_whitespace() || b"\"',:=".contains(byte));
    value.clone().take(YAML_KEY.len()).eq(YAML_KEY)
        || value
            .take_while(|byte| !byte.is_ascii_whitespace())
            .any(u8::is_ascii_digit)
}

/// A variable, a template or an earlier mask.
pub fn is_placeholder(value: &str) -> bool {
    #[rustfmt::skip]
    const STARTS: [&str; 10] = [
        "${", "$(", "{", "<", "%(", "%s", "[REDACTED", "[forgotten", "***", "...",
    ];
    let is_variable = value
        .strip_prefix('$')
        .is_some_and(|name| name.chars().all(is_name_char));
    is_variable || STARTS.iter().any(|start| value.starts_with(start))
}

pub fn looks_random(value: &str) -> bool {
    let capitals = value.chars().filter(char::is_ascii_uppercase).count();
    let mixed_case = capitals * 4 > value.len() && value.contains(|c: char| c.is_ascii_lowercase());
    mixed_case || value.contains(|c: char| c.is_ascii_digit() || "!@#$%^&+".contains(c))
}

pub fn has_letters_and_digits(value: &str) -> bool {
    value.contains(char::is_alphabetic) && value.contains(|c: char| c.is_ascii_digit())
}

/// Tells a secret from a word such as `argon2id`, where no assignment vouches for it.
pub fn is_random_value(lead: &str, value: &str) -> bool {
    const LONGER_THAN_A_WORD: usize = 24;
    if !has_letters_and_digits(value) || is_placeholder(value) {
        return false;
    }
    let has_both_cases = value.contains(|c: char| c.is_ascii_uppercase())
        && value.contains(|c: char| c.is_ascii_lowercase());
    value.len() >= LONGER_THAN_A_WORD || lead.contains("value:") || has_both_cases
}

/// Tells `password = "x"` from code and prose such as `token = next()` or `password: string`.
pub fn is_assigned_secret(lead: &str, value: &str) -> bool {
    const MIN_PASSWORD: usize = 4;
    const MIN_TOKEN: usize = 6;
    const MIN_PLAIN_TOKEN: usize = 16;

    let lower = value.to_ascii_lowercase();
    if is_placeholder(value) || KEYWORDS.contains(&lower.as_str()) {
        return false;
    }
    let name = lead.to_ascii_lowercase();
    let is_password = name.contains("pass") || name.contains("pwd");
    let is_quoted = lead.ends_with(['"', '\'']);
    if is_quoted {
        return is_password || value.len() >= MIN_TOKEN;
    }
    let in_shell = lead.ends_with('=') && !lead.ends_with(" =");
    let sets_environment = in_shell
        && !lead.contains(|c: char| c.is_ascii_lowercase())
        && !value.contains(['(', '['])
        && !lower.contains("env.");
    let is_folder = lead == "PWD=" && value.starts_with('/');
    if is_folder || (is_code(value) && !sets_environment) {
        return false;
    }
    if is_password {
        return value.len() >= MIN_PASSWORD;
    }
    value.len() >= MIN_PLAIN_TOKEN
        || (value.len() >= MIN_TOKEN && (in_shell || looks_random(value)))
}

/// Types and literals, which follow a secret's name in code.
#[rustfmt::skip]
const KEYWORDS: [&str; 21] = [
    "string", "str", "&str", "none", "null", "nil", "true", "false", "undefined", "required",
    "optional", "bool", "boolean", "number", "bytes", "await", "new", "the", "password", "token",
    "secret",
];

/// A call, an index, a generic type or a field access.
fn is_code(value: &str) -> bool {
    if let Some((callee, _)) = value.split_once(['(', '[', '<'])
        && callee
            .split(['.', ':'])
            .all(|part| part.is_empty() || is_name(part))
    {
        return true;
    }
    value.contains('.') && value.split('.').all(is_name)
}

fn is_name(part: &str) -> bool {
    !part.is_empty() && part.chars().all(is_name_char)
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphabetic() || c == '_'
}
