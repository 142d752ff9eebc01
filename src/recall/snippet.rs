//! The stretch of a text that best shows why it matched.

use std::ops::Range;

use super::query::Query;
use crate::text::{self, words};

/// A longer text is searched only this far for its best stretch.
const MAX_SCANNED: usize = 200_000;

/// Where the query's words are in the text, each with the word's number.
fn occurrences(text: &str, query: &Query) -> Vec<(Range<usize>, usize)> {
    let parts = query
        .terms
        .iter()
        .flat_map(|term| words::words(&term.phrase))
        .filter(|word| *word != "OR");
    let mut wanted: Vec<String> = parts.map(|word| words::stem(word).into()).collect();
    if wanted.iter().any(|word| !words::is_stop_word(word)) {
        wanted.retain(|word| !words::is_stop_word(word));
    }
    let mut found = Vec::new();
    let mut note = |part: &str, number: usize| found.push((text::range_in(text, part), number));
    let number_of = |word: &str| {
        let lower = word.to_lowercase();
        let could_be = wanted
            .iter()
            .any(|stem| lower.starts_with(text::head(stem, 2)));
        could_be
            .then(|| words::stem(&lower))
            .and_then(|stem| wanted.iter().position(|known| *known == stem))
    };
    for run in words::words(text).flat_map(words::script_runs) {
        if run.starts_with(words::is_cjk) {
            for (number, word) in wanted.iter().enumerate() {
                run.matches(word.as_str())
                    .for_each(|part| note(part, number));
            }
        } else if let Some(number) = number_of(run) {
            note(run, number);
        } else {
            words::humps(run).into_iter().for_each(|part| {
                number_of(part)
                    .into_iter()
                    .for_each(|number| note(part, number))
            });
        }
    }
    for (name, stand_in) in words::SYMBOLIC_NAMES {
        if let Some(number) = number_of(stand_in) {
            text.matches(name)
                .chain(text.matches(&name.to_uppercase()))
                .for_each(|part| note(part, number));
        }
    }
    found.sort_by_key(|(range, _)| range.start);
    found
}

/// One line of about `length` characters, safe to print, with `highlight` applied to the query's words.
pub fn snippet(
    text: &str,
    query: &Query,
    length: usize,
    highlight: impl Fn(&str) -> String,
) -> String {
    let lines = text::head(text, MAX_SCANNED)
        .lines()
        .filter(|line| !line.contains("───"));
    let mut flat =
        text::one_line(&text::sanitise(&lines.collect::<Vec<_>>().join(" ")).replace("**", ""));
    if flat.is_empty() {
        flat = text::excerpt(text, length);
    }
    let found = occurrences(&flat, query);
    let variety = |first: usize| {
        let within = found[first..]
            .iter()
            .take(40)
            .take_while(|(range, _)| range.end <= found[first].0.start + length * 3 / 4);
        within
            .fold(0u128, |seen, (_, number)| seen | 1 << (number % 128))
            .count_ones()
    };
    let anchor = (0..found.len())
        .min_by_key(|first| std::cmp::Reverse(variety(*first)))
        .map_or(0, |first| found[first].0.start);

    let fits = text::head(&flat, length).len() == flat.len();
    let lead = flat.floor_char_boundary(anchor.saturating_sub(length / 4));
    let start = if fits || anchor < length / 3 {
        0
    } else {
        flat[lead..anchor]
            .find(' ')
            .map_or(lead, |space| lead + space + 1)
    };
    let window = text::clip(&flat[start..], length);
    let end = start + window.strip_suffix('…').unwrap_or(&window).len();
    let (mut shown, mut copied) = (String::from(if start > 0 { "…" } else { "" }), start);
    for (range, _) in found
        .iter()
        .filter(|(range, _)| range.start >= start && range.end <= end)
    {
        let from = range.start.max(copied);
        if from < range.end {
            shown.extend([&flat[copied..from], &highlight(&flat[from..range.end])]);
            copied = range.end;
        }
    }
    shown + &window[copied - start..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_the_words_wherever_they_are() {
        let marked = |text: &str, query: &str| {
            snippet(text, &Query::parse(query), 40, |word| format!("[{word}]"))
        };
        assert_eq!(
            marked("Retrying getUserById in C++", "retries user c++"),
            "[Retrying] get[User]ById in [C++]"
        );
        assert_eq!(marked("数据库连接池", "连接池"), "数据库[连接][池]");
        assert_eq!(
            marked(
                &format!("{} the pool is full", "filler ".repeat(30)),
                "pool"
            ),
            "…the [pool] is full"
        );
    }
}
