//! How much a text says, in characters of English.
//!
//! Characters would favour Chinese threefold. Tokens measure cost, and would leave Chinese two
//! thirds of the room that English gets, and Russian a third.

use super::words::is_cjk;

const IDEOGRAPH: usize = 3;
/// Kana and Hangul.
const SYLLABLE: usize = 2;

fn weight(c: char) -> usize {
    match c {
        '\u{3040}'..='\u{30FF}' | '\u{AC00}'..='\u{D7AF}' => SYLLABLE,
        c if is_cjk(c) => IDEOGRAPH,
        _ => 1,
    }
}

pub fn of(text: &str) -> usize {
    if text.is_ascii() {
        return text.len();
    }
    text.chars().map(weight).sum()
}

/// The text, clipped if it says more than `limit`.
pub fn clip(text: &str, limit: usize) -> String {
    let mut used = 0;
    let fitting = text.chars().take_while(|c| {
        used += weight(*c);
        used <= limit
    });
    super::clip(text, fitting.count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn translations_are_about_as_long() {
        let english = of("The connection pool is too small, so requests time out.");
        for translation in [
            "连接池太小了，所以请求总是会超时。",
            "Пул соединений слишком мал, и запросы не успевают.",
        ] {
            assert!(of(translation).abs_diff(english) < english / 5);
        }
        assert_eq!(clip("数据库连接池", 12), "数据库…");
        assert_eq!(clip("数据库连接池", 18), "数据库连接池");
    }
}
