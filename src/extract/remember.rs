//! `★ Remember (TYPE): …` lines, which the agent writes because it was asked to.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use super::{Finding, quality, spans_of, title};
use crate::domain::{Content, Detail, EntryId, Kind, MemoryType, Message, Producer};
use crate::text;

const STARS: [char; 6] = ['★', '✶', '☆', '✦', '⭐', '🌟'];
const EMPHASIS: [char; 3] = ['*', '_', '`'];
const SEPARATORS: [char; 5] = [':', '：', '—', '–', '-'];
const CONFIDENCE: f64 = 0.95;
/// It was written to be kept, so it is worth more than a sentence that a rule picked.
const MIN_QUALITY: f64 = 0.7;
const MIN_TOKENS: usize = 3;
const MAX_BYTES: usize = 2000;
const MAX_LABEL_BYTES: usize = 40;

/// How "Remember" begins in other languages. Any label will do before a known type.
#[rustfmt::skip]
const LABELS: [&str; 38] = [
    "remember", "recuerd", "recordar", "lembr", "ricord", "rappel", "retenir", "à retenir",
    "retiens", "retenez", "souvien", "mémo", "merk", "erinner", "onthoud", "kom ihåg", "husk",
    "muista", "zapamięt", "pamięt", "zapamat", "запомн", "помни", "запам", "hatırla", "unutma",
    "ingat", "ghi nhớ", "记住", "記住", "记忆", "記憶", "覚え", "기억", "จำ", "याद", "تذك", "זכור",
];

/// How the names of the types begin, in the languages in which models translate them.
#[rustfmt::skip]
const TYPE_NAMES: [(MemoryType, &[&str]); 4] = [
    (MemoryType::Decision, &[
        "decis", "décis", "entscheid", "решени", "决定", "决策", "決定", "決策", "결정",
    ]),
    (MemoryType::Discovery, &[
        "discover", "finding", "descub", "descob", "découv", "scopert", "entdeck", "erkenntnis",
        "открыти", "находк", "发现", "発見", "發現", "발견",
    ]),
    (MemoryType::Howto, &[
        "howto", "how-to", "how to", "how_to", "cómo", "anleitung", "инструкц", "方法", "操作",
        "手順", "방법",
    ]),
    (MemoryType::Preference, &[
        "prefer", "préfér", "präferenz", "vorliebe", "предпочтени", "偏好", "好み", "선호",
    ]),
];

/// The parts of a line.
struct Line<'a> {
    /// What stands in brackets after the label.
    arguments: &'a str,
    sentence: &'a str,
}

pub fn find(message: &Message) -> Vec<Finding> {
    let whole = &message.text;
    if !whole.contains(STARS) {
        return Vec::new();
    }
    let quoted = quoted_ranges(whole);
    let mut found = Vec::new();
    let mut lines = whole.lines().peekable();
    while let Some(raw) = lines.next() {
        let Some(mut line) = parse(raw) else { continue };
        let end = text::range_in(whole, raw.trim_end()).end - 1;
        if quoted.iter().any(|range| range.contains(&end)) {
            continue;
        }
        if line.sentence.is_empty()
            && let Some(below) = lines.next_if(|below| !is_marked(below))
        {
            line.sentence = without_list_marker(below).trim_end();
        }
        found.extend(finding(&line, message));
    }
    found
}

pub fn is_marked(line: &str) -> bool {
    parse(line).is_some()
}

/// The code blocks and quotations.
fn quoted_ranges(text: &str) -> Vec<Range<usize>> {
    let events = Parser::new(text).into_offset_iter();
    events
        .filter(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(_) | Tag::BlockQuote(_))))
        .map(|(_, range)| range)
        .collect()
}

fn without_list_marker(line: &str) -> &str {
    let line = line.trim_start();
    match line.split_once(' ') {
        Some((marker, rest)) if is_list_marker(marker) => rest.trim_start(),
        _ => line,
    }
}

fn is_list_marker(word: &str) -> bool {
    let number = word.strip_suffix(['.', ')']).unwrap_or_default();
    matches!(word, "-" | "*" | "+" | "•") || number.parse::<u32>().is_ok()
}

fn parse(raw: &str) -> Option<Line<'_>> {
    let line = without_list_marker(raw)
        .trim_start_matches(['#', ' '])
        .trim_end();
    let marked = line.trim_start_matches(EMPHASIS).strip_prefix(STARS)?;
    let labelled = marked.trim_start_matches(|c| c == '\u{FE0F}' || is_dressing(c));
    let label_end = labelled
        .find(['(', '（', '[', ':', '：', '—', '–'])
        .or(labelled.find(" - "))?;
    let (label, mut rest) = labelled.split_at(label_end);
    let mut arguments = "";
    if let Some(opened) = rest.strip_prefix(['(', '（', '[']) {
        (arguments, rest) = opened.split_once([')', '）', ']'])?;
    }
    let label = label.trim_end_matches(is_dressing).to_lowercase();
    let is_label = LABELS.iter().any(|known| label.starts_with(known))
        || (type_in(arguments).is_some() && !label.starts_with("insight"));
    if !is_label || label.len() > MAX_LABEL_BYTES || label.split(' ').count() > 3 {
        return None;
    }

    let separated = rest
        .trim_start_matches(is_dressing)
        .strip_prefix(SEPARATORS);
    let after = separated.unwrap_or(rest);
    let lead = &line[..text::range_in(line, after).start];
    Some(Line {
        arguments,
        sentence: without_closing_emphasis(after, lead),
    })
}

fn is_dressing(c: char) -> bool {
    c == ' ' || EMPHASIS.contains(&c)
}

/// The emphasis that `lead` leaves open closes at once, or else at the end of the sentence.
fn without_closing_emphasis<'a>(mut sentence: &'a str, lead: &str) -> &'a str {
    let mut open: Vec<&str> = Vec::new();
    for run in lead
        .split(|c| !EMPHASIS.contains(&c))
        .filter(|run| !run.is_empty())
    {
        if open
            .last()
            .is_some_and(|last| last.chars().rev().eq(run.chars()))
        {
            open.pop();
        } else {
            open.push(run);
        }
    }
    let closers: Vec<String> = open.iter().map(|run| run.chars().rev().collect()).collect();
    for closer in closers {
        let closed = sentence
            .strip_prefix(&closer)
            .or(sentence.strip_suffix(&closer));
        sentence = closed.unwrap_or(sentence);
    }
    sentence.trim()
}

fn each_argument(arguments: &str) -> impl Iterator<Item = String> {
    let parts = arguments.split([',', '，', ';', '、', '/']);
    parts.map(|part| part.trim_matches(is_dressing).to_lowercase())
}

fn type_in(arguments: &str) -> Option<MemoryType> {
    each_argument(arguments).find_map(|argument| {
        for (memory_type, names) in TYPE_NAMES {
            if names.iter().any(|name| argument.starts_with(name)) {
                return Some(memory_type);
            }
        }
        let named = MemoryType::for_note(&argument).ok()?;
        (!named.is_for_summaries()).then_some(named)
    })
}

/// Every number in the brackets is the id of a memory that the line overturns.
fn ids_in(arguments: &str) -> Vec<EntryId> {
    let numbers = arguments.split(|c: char| !c.is_ascii_digit());
    numbers.filter_map(|number| number.parse().ok()).collect()
}

fn finding(line: &Line, message: &Message) -> Option<Finding> {
    let Line {
        arguments,
        sentence,
    } = *line;
    let is_the_template =
        arguments.starts_with("TYPE") || sentence.starts_with("one sentence that");
    if is_the_template || text::tokens(sentence) < MIN_TOKENS || sentence.len() > MAX_BYTES {
        return None;
    }
    let is_global = each_argument(arguments).any(|argument| {
        ["global", "全局", "глобал"]
            .iter()
            .any(|word| argument.contains(word))
    });
    let says_replaces = arguments.contains('#') || arguments.to_lowercase().contains("replace");
    let content = Content {
        kind: Kind::Observation,
        memory_type: Some(type_in(arguments).unwrap_or(MemoryType::General)),
        producer: Some(Producer::Assistant),
        title: Some(title(sentence)),
        text: sentence.into(),
        confidence: Some(CONFIDENCE),
        quality: Some(quality(sentence).max(MIN_QUALITY)),
        detail: Detail {
            spans: spans_of(&[sentence], message),
            global: is_global,
            ..Detail::default()
        },
        ..Content::default()
    };
    Some(Finding {
        content,
        place: message.place.clone(),
        replaces: if says_replaces {
            ids_in(arguments)
        } else {
            Vec::new()
        },
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::message;
    use super::*;
    use crate::domain::Role;

    const SENTENCE: &str = "`make test` needs the database, so run `make up`";

    fn found(pattern: &str) -> Vec<Finding> {
        find(&message(
            Role::Assistant,
            1,
            &pattern.replace('@', SENTENCE),
        ))
    }

    #[test]
    fn reads_a_line_however_it_is_dressed() {
        for pattern in [
            "★ Remember (howto): @",
            "Done.\r\n★ REMEMBER (How-To): @\r\n",
            "**★ Remember (howto):** @",
            "**★ Remember (howto)**: @",
            "★ **Remember** (howto): @",
            "★ **Remember (howto):** @",
            "**★ Remember (howto): @**",
            "`★ Remember (howto): @`",
            "`★ Remember (howto)`: @",
            "- ★ Remember (howto) — @",
            "* *★ Remember (howto): @*",
            "1. Steps\n   2. ⭐️ Remember (howto): @",
            "### ★ Remember (howto):\n@",
            "★ Recuerda (howto): @",
            "★ 记住（方法）：@",
        ] {
            let contents: Vec<_> = found(pattern)
                .into_iter()
                .map(|line| line.content)
                .collect();
            assert_eq!(contents.len(), 1, "{pattern}");
            assert_eq!(contents[0].text, SENTENCE, "{pattern}");
            assert!(contents[0].is(MemoryType::Howto), "{pattern}");
        }
        assert!(found("★ Remember: @")[0].content.is(MemoryType::General));
    }

    #[test]
    fn reads_what_a_line_replaces_and_where_it_holds() {
        let line = found("★ Remember (preference, global, replaces #14 and #9): @").remove(0);
        assert_eq!(line.replaces, [EntryId(14), EntryId(9)]);
        assert!(line.content.detail.global && line.content.is(MemoryType::Preference));
    }

    #[test]
    fn leaves_what_is_only_quoted() {
        for pattern in [
            "```\n★ Remember (howto): @\n```",
            "````md\n```\nx\n```\n★ Remember (howto): @\n````",
            "Example:\n\n    ★ Remember (howto): @",
            "> ★ Remember (howto): @",
            "> The file says\n★ Remember (howto): @",
            "I write `★ Remember (howto): @` lines.",
            "★ Remember (TYPE): one sentence that stands alone",
            "★ Insight (decision): @",
            "★ Remember lines are read by the hook: @",
        ] {
            assert_eq!(found(pattern), [], "{pattern}");
        }
    }
}
