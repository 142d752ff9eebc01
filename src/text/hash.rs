//! The identity of a text. Stored hashes depend on every detail here, so a change needs a
//! migration.

use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

use super::words::is_cjk;

pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits
        .map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)]))
        .collect()
}

fn sha256(parts: &[&[u8]]) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for (index, part) in parts.iter().enumerate() {
        if index > 0 {
            hasher.update([0]);
        }
        hasher.update(part);
    }
    hasher.finalize().into()
}

/// The SHA-256 of the normalised text: what makes two memories the same memory.
pub fn content(text: &str) -> String {
    hex(&sha256(&[normalise(text).as_bytes()]))
}

/// A key for something that has no id of its own.
pub fn key(parts: &[&str]) -> String {
    const KEY_BYTES: usize = 16;
    let parts: Vec<&[u8]> = parts.iter().map(|part| part.as_bytes()).collect();
    hex(&sha256(&parts)[..KEY_BYTES])
}

/// A digest that fits an SQL integer, for comparisons within one session or file.
pub fn short(parts: &[&[u8]]) -> i64 {
    // 48 bits, so that it survives JSON tools that read numbers as doubles.
    const SHORT_BYTES: usize = 6;
    sha256(parts)[..SHORT_BYTES]
        .iter()
        .fold(0, |value, byte| value << 8 | i64::from(*byte))
}

/// Drops case, spacing, emphasis, code ticks and sentence punctuation. Keeps digits and operators.
pub fn normalise(text: &str) -> String {
    let lower = fold_case(&text.replace('`', ""));
    let mut tokens: Vec<&str> = lower
        .lines()
        .map(without_bullet)
        .flat_map(str::split_whitespace)
        .map(without_closing_punctuation)
        .collect();
    drop_emphasis(&mut tokens);

    let mut normal = String::with_capacity(lower.len());
    for token in tokens.into_iter().filter(|token| !token.is_empty()) {
        if !normal.is_empty()
            && !normal.ends_with(needs_no_space)
            && !token.starts_with(needs_no_space)
        {
            normal.push(' ');
        }
        for c in token.chars() {
            let is_pause = ",.!?:;*".contains(c) && normal.ends_with(is_cjk);
            if !is_pause {
                normal.push(c);
            }
        }
    }
    normal
}

fn fold_case(text: &str) -> String {
    let mut lower = String::with_capacity(text.len());
    for word in text.split_inclusive(char::is_whitespace) {
        if is_short_flag(without_closing_punctuation(word.trim_end())) {
            lower.push_str(word);
        } else if word.is_ascii() {
            lower.extend(word.chars().map(|c| c.to_ascii_lowercase()));
        } else {
            lower.extend(
                word.nfc()
                    .flat_map(char::to_lowercase)
                    .map(plain_punctuation),
            );
        }
    }
    lower
}

fn without_bullet(line: &str) -> &str {
    let line = line.trim_start();
    ["- ", "* ", "• "]
        .iter()
        .find_map(|bullet| line.strip_prefix(bullet))
        .unwrap_or(line)
}

/// Spacing around these means nothing: `x > 5` is `x>5`.
fn needs_no_space(c: char) -> bool {
    is_cjk(c) || "<>=+()".contains(c)
}

/// Here case matters: `git branch -d` is not `git branch -D`.
pub fn is_short_flag(word: &str) -> bool {
    matches!(word.as_bytes(), [b'-', letter] if letter.is_ascii_alphabetic())
}

fn plain_punctuation(c: char) -> char {
    match c {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        '。' | '、' | '，' | '！' | '？' | '；' | '：' | '…' => ' ',
        c => c,
    }
}

/// A token that is nothing but punctuation is an operand, as in `cd ..`.
fn without_closing_punctuation(token: &str) -> &str {
    match token.trim_end_matches(['.', ',', ';', ':', '!', '?']) {
        "" => token,
        word => word,
    }
}

/// Only paired marks are emphasis: `*.rs`, `a * b` and `__init__` stay as they are.
fn drop_emphasis(tokens: &mut [&str]) {
    for mark in ['*', '_'] {
        let mut opener = None;
        for index in 0..tokens.len() {
            let token = tokens[index];
            let inner = token.trim_matches(mark);
            let dunder = mark == '_' && token.starts_with("__") && token.ends_with("__");
            if inner.is_empty() || dunder {
                continue;
            }
            if token.starts_with(mark) && !inner.starts_with(['.', '/']) {
                opener = Some(index);
            }
            if token.ends_with(mark)
                && let Some(start) = opener.take()
            {
                tokens[start] = tokens[start].trim_start_matches(mark);
                tokens[index] = without_closing_punctuation(tokens[index].trim_end_matches(mark));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spelling_does_not_matter() {
        for (a, b) in [
            ("Use **WAL mode**, always.", "use wal   mode\nalways"),
            ("- Call `close()` _first_!", "call close() first"),
            ("**Why:** x > 5", "why x>5"),
            ("连接池很小，需要扩大。", "连接池很小 需要扩大"),
            ("Don’t cafe\u{301}", "don't café"),
        ] {
            assert_eq!(normalise(a), normalise(b));
        }
    }

    #[test]
    fn meaning_does() {
        for (a, b) in [
            ("x > 5", "x < 5"),
            ("version 1.10", "version 11.0"),
            ("a != b", "a = b"),
            ("a * b", "a b"),
            ("if !ready", "if ready"),
            ("run cd .. first", "run cd . first"),
            ("call __init__", "call init"),
            ("set it to -1", "set it to 1"),
            ("is safe", "is not safe"),
        ] {
            assert_ne!(content(a), content(b), "{a}");
        }
    }
}
