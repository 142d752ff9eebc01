//! Cuts a text into pieces that a model reads whole.

use crate::text;

/// In `text::tokens`, which counts about half as many again as the model's tokenizer.
const PIECE_TOKENS: usize = 300;
pub const MAX_PIECES: usize = 48;
/// A long sentence is taken in steps of this many characters, each well within a piece.
const ASCII_STEP_CHARS: usize = 400;
/// Other scripts take more tokens for their length.
const OTHER_STEP_CHARS: usize = 100;
const MIN_CONCLUSION_BYTES: usize = 30;
/// A conclusion is split off only if more than this stays before it.
const MIN_BYTES_BEFORE_CONCLUSION: usize = 100;

/// Up to `count` of the text's pieces, evenly spread: the first, and from two on also the last.
pub fn spread(text: &str, count: usize) -> Vec<&str> {
    let mut pieces = split(text);
    if pieces.len() <= count || count < 2 {
        pieces.truncate(count);
        return pieces;
    }
    (0..count)
        .map(|index| pieces[index * (pieces.len() - 1) / (count - 1)])
        .collect()
}

/// Cuts at line and sentence ends.
fn split(text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let (mut start, mut end) = (0, 0);
    let mut tokens = 0;
    for mut sentence in sentences(text) {
        while !sentence.is_empty() {
            let step = first_step(sentence);
            let step_tokens = text::tokens(step);
            if tokens + step_tokens > PIECE_TOKENS && end > start {
                pieces.push(&text[start..end]);
                start = end;
                tokens = 0;
            }
            end += step.len();
            tokens += step_tokens;
            sentence = &sentence[step.len()..];
        }
    }

    // A long message ends with its conclusion, which would be drowned in a full piece.
    let last = &text[start..];
    if !pieces.is_empty()
        && let Some((body, conclusion)) = split_conclusion(last)
    {
        pieces.push(body);
        pieces.push(conclusion);
    } else {
        pieces.push(last);
    }
    pieces
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(['\n', '。'])
        .flat_map(|line| line.split_inclusive(". "))
}

fn first_step(sentence: &str) -> &str {
    if sentence.is_ascii() {
        text::head(sentence, ASCII_STEP_CHARS)
    } else {
        text::head(sentence, OTHER_STEP_CHARS)
    }
}

/// Splits before the last line, or failing that the last sentence.
fn split_conclusion(piece: &str) -> Option<(&str, &str)> {
    let latest = piece.floor_char_boundary(piece.len().saturating_sub(MIN_CONCLUSION_BYTES));
    let body = &piece[..latest];
    let boundary = body.rfind('\n').or_else(|| body.rfind(". "))?;
    if boundary <= MIN_BYTES_BEFORE_CONCLUSION {
        return None;
    }
    Some(piece.split_at(boundary + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_cover_the_text_to_its_end() {
        let text = format!(
            "{}{}The end.",
            "A sentence of some length. ".repeat(80),
            "数据".repeat(300)
        );
        assert_eq!(split(&text).concat(), text);
        for piece in split(&text) {
            assert!(text::tokens(piece) <= PIECE_TOKENS);
        }
        let long = text.repeat(30);
        assert_eq!(spread(&long, MAX_PIECES).len(), MAX_PIECES);
        assert!(spread(&long, 2)[1].ends_with("The end."));
        assert!(long.starts_with(&spread(&long, 1).concat()));
        assert!(spread(&long, 0).is_empty());
    }
}
