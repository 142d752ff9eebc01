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
    let spelt_out = command_in_words(title);
    let title = spelt_out.as_deref().unwrap_or(title);
    let words: Vec<&str> = opening(title).split(' ').map(without_folders).collect();
    capitalised(&text::excerpt(&words.join(" "), MAX_LENGTH))
}

/// `/team:create-plan for carts` is `create plan: for carts`.
fn command_in_words(title: &str) -> Option<String> {
    let (command, arguments) = title.strip_prefix('/')?.split_once(' ')?;
    let name = command.rsplit(':').next()?;
    (!command.contains('/')).then(|| format!("{}: {arguments}", name.replace('-', " ")))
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
        Some((_, name)) if name.contains('.') && !path.contains("://") && !path.contains('@') => {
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
    if first_word
        .trim_end_matches([':', ','])
        .chars()
        .all(|c| c.is_ascii_lowercase())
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
                "Review: faster-carts.md",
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
