//! Makes a session's title, which is often a prompt as it was typed, fit a report.

use super::request;
use crate::text::{self, prose};

const MAX_LENGTH: usize = 110;
/// A shorter first sentence, such as "Thanks.", does not name the subject.
const MIN_SENTENCE_WORDS: usize = 5;
/// A path that is longer is shown by its last part.
const MAX_PATH_LENGTH: usize = 24;

pub fn of(title: &str) -> String {
    let title = text::one_line(title);
    let title = title.strip_prefix(request::OF_A_PLAN).unwrap_or(&title);
    // `fix-slow-query`
    if !title.contains([' ', '/', '.']) {
        return capitalised(&title.replace('-', " "));
    }
    let mut words: Vec<&str> = opening(title).split(' ').collect();
    // `/plugin:review`
    if let Some(command) = words[0].strip_prefix('/')
        && !command.contains('/')
    {
        words[0] = command.rsplit(':').next().unwrap_or(command);
    }
    let words: Vec<&str> = words.into_iter().map(without_folders).collect();
    capitalised(&text::excerpt(&words.join(" "), MAX_LENGTH))
}

/// Whether it is only a piece of a prompt, so that what was shipped says more.
pub fn is_fragment(headline: &str) -> bool {
    headline.ends_with('…') || !headline.contains(' ')
}

/// Of a prompt that was too long to be kept whole, only the first sentence.
fn opening(title: &str) -> &str {
    if !title.contains('…') && title.chars().count() <= MAX_LENGTH {
        return title;
    }
    let passage = title.split(" … ").next().unwrap_or(title);
    match prose::sentences(passage).first() {
        Some(first) if first.split(' ').count() >= MIN_SENTENCE_WORDS => {
            first.trim_end_matches('.')
        }
        _ => title,
    }
}

/// Pasted into a chat, an `@` would also mention someone.
fn without_folders(word: &str) -> &str {
    let path = word.trim_start_matches('@');
    match path.rsplit_once('/') {
        Some((_, name)) if name.contains('.') && !path.contains("://") => {
            if path.len() > MAX_PATH_LENGTH {
                name
            } else {
                path
            }
        }
        _ => word,
    }
}

/// A first word that may be a name in code keeps its case.
fn capitalised(text: &str) -> String {
    let first_word = text.split(' ').next().unwrap_or(text);
    let mut text = text.to_string();
    if first_word.chars().all(|c| c.is_ascii_lowercase())
        && let Some(initial) = text.get_mut(..1)
    {
        initial.make_ascii_uppercase();
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prompts_become_headlines() {
        for (title, headline) in [
            ("fix-slow-query", "Fix slow query"),
            ("Implement the plan: Faster carts", "Faster carts"),
            (
                "/team:review @docs/plans/2026/faster-carts.md",
                "Review faster-carts.md",
            ),
            (
                "the upload fails on large files. It began when…",
                "The upload fails on large files",
            ),
            ("parseCart drops src/cart.rs", "parseCart drops src/cart.rs"),
            ("", ""),
        ] {
            assert_eq!(of(title), headline);
        }
    }
}
