//! The stretch of a text that best shows why it matched.

use std::cmp::Reverse;
use std::ops::Range;

use super::forms;
use super::query::Query;
use super::search::Focus;
use crate::model::pieces;
use crate::text::languages::Languages;
use crate::text::{self, words};

/// A longer text is searched only this far for its best stretch.
const MAX_SCANNED: usize = 200_000;
/// A stretch is judged by at most this many of its occurrences.
const MAX_COUNTED: usize = 40;

/// Where one of the query's words is in the text, and that word's number.
type Occurrence = (Range<usize>, usize);

/// The stems of the query's words. Stop words are dropped, unless there is nothing else.
fn stems(query: &Query) -> Vec<String> {
    let parts = query
        .terms
        .iter()
        .flat_map(|term| words::words(&term.phrase))
        .filter(|word| *word != "OR");
    let mut stems: Vec<String> = parts.map(|word| words::stem(word).into()).collect();
    if stems.iter().any(|word| !words::is_stop_word(word)) {
        stems.retain(|word| !words::is_stop_word(word));
    }
    stems
}

/// Which of the stems the word has.
fn number_of(word: &str, stems: &[String]) -> Option<usize> {
    let lower = word.to_lowercase();
    // Stemming is slow, and the first two letters rule out most words.
    if !stems
        .iter()
        .any(|stem| lower.starts_with(text::head(stem, 2)))
    {
        return None;
    }
    let stem = words::stem(&lower);
    stems.iter().position(|known| *known == stem)
}

fn occurrences(text: &str, query: &Query) -> Vec<Occurrence> {
    let stems = stems(query);
    let mut found = Vec::new();
    let mut note = |part: &str, number: usize| found.push((text::range_in(text, part), number));
    for run in words::words(text).flat_map(words::script_runs) {
        if run.starts_with(words::is_southeast_asian) {
            continue;
        }
        if run.starts_with(words::is_cjk) {
            for (number, stem) in stems.iter().enumerate() {
                for part in run.matches(stem.as_str()) {
                    note(part, number);
                }
            }
        } else if let Some(number) = number_of(run, &stems) {
            note(run, number);
        } else {
            for part in words::humps(run) {
                if let Some(number) = number_of(part, &stems) {
                    note(part, number);
                }
            }
        }
    }
    for (name, stand_in) in words::SYMBOLIC_NAMES {
        if let Some(number) = number_of(stand_in, &stems) {
            for part in text.matches(name).chain(text.matches(&name.to_uppercase())) {
                note(part, number);
            }
        }
    }
    let languages = Languages::of_text(text);
    for (index, term) in query.terms.iter().enumerate() {
        let ranges = forms::find(term, text, languages).into_iter();
        found.extend(ranges.map(|range| (range, stems.len() + index)));
    }
    found.sort_by_key(|(range, _)| range.start);
    found.dedup_by(|later, earlier| later.0 == earlier.0);
    found
}

/// Where the query's words are in the text, by their starts. They may overlap.
pub fn marks(text: &str, query: &Query) -> Vec<Range<usize>> {
    let found = occurrences(text, query);
    found.into_iter().map(|(range, _)| range).collect()
}

/// How many different words occur within `reach` bytes of the first occurrence.
fn variety(found: &[Occurrence], reach: usize) -> u32 {
    let end = found[0].0.start + reach;
    let mut seen = 0u128;
    for (range, number) in found.iter().take(MAX_COUNTED) {
        if range.end > end {
            break;
        }
        seen |= 1 << (number % u128::BITS as usize);
    }
    seen.count_ones()
}

/// Where the snippet starts: a quarter of its length before the most varied stretch, at a word.
fn window_start(flat: &str, found: &[Occurrence], length: usize) -> usize {
    let best =
        (0..found.len()).min_by_key(|first| Reverse(variety(&found[*first..], length * 3 / 4)));
    let anchor = best.map_or(0, |first| found[first].0.start);
    let fits = text::head(flat, length).len() == flat.len();
    if fits || anchor < length / 3 {
        return 0;
    }
    let lead = flat.floor_char_boundary(anchor.saturating_sub(length / 4));
    match flat[lead..anchor].find(' ') {
        Some(space) => lead + space + 1,
        None => lead,
    }
}

/// One line of about `length` characters, safe to print, with `highlight` applied to the query's
/// words.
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
    let start = window_start(&flat, &found, length);
    let window = text::clip(&flat[start..], length);
    let end = start + window.strip_suffix('…').unwrap_or(&window).len();
    let mut shown = String::from(if start > 0 { "…" } else { "" });
    let mut copied = start;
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

/// As [`snippet`], but of the part that the ranking found best, and what follows if there is room.
pub fn focused_snippet(
    text: &str,
    focus: Option<Focus>,
    query: &Query,
    length: usize,
    highlight: impl Fn(&str) -> String,
) -> String {
    let fits = text::head(text, length).len() == text.len();
    let range = match focus {
        Some(focus) if !fits => range_of(focus, text),
        _ => None,
    };
    let Some(Range { start, end }) = range else {
        return snippet(text, query, length, highlight);
    };
    // With more than fits, the snippet ends with a mark that the text goes on.
    let filled = start + text::head(&text[start..], length + length / 4).len();
    let shown = snippet(&text[start..end.max(filled)], query, length, highlight);
    if text[..start].contains(char::is_alphanumeric) && !shown.starts_with('…') {
        format!("…{shown}")
    } else {
        shown
    }
}

/// `None` if the text has changed since it was ranked.
fn range_of(focus: Focus, text: &str) -> Option<Range<usize>> {
    let part = match focus {
        Focus::Passage { start, end } => text.get(start..end)?,
        Focus::Piece { index, among } => pieces::spread(text, among).get(index)?,
    };
    Some(text::range_in(text, part))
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
