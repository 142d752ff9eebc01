//! `★ Insight` blocks, which Claude writes in its Explanatory and Learning output styles.

use std::ops::Range;

use super::{Finding, MAX_TITLE_CHARS, mentions, quality, score};
use crate::config;
use crate::domain::{Content, Kind, MemoryType, Message, Producer, Span};
use crate::text;
use crate::text::prose::{self, Phrases};
use crate::text::words::is_cjk;

const LENGTH: std::ops::RangeInclusive<usize> = 30..=10_000;
const STARS: [char; 7] = ['★', '✶', '☆', '✦', '⭐', '✳', '*'];
const LABELS: [&str; 11] = [
    "insights",
    "insight",
    "key insight",
    "洞察",
    "见解",
    "見解",
    "인사이트",
    "통찰",
    "インサイト",
    "инсайт",
    "einblick",
];

struct Block {
    /// The block in its message, rules included.
    range: Range<usize>,
    body: String,
    title: Option<String>,
    closed: bool,
}

/// The first line of a block.
struct Opener<'a> {
    /// What each line of the body starts with, in a quotation or a copy from a terminal.
    quoted: bool,
    indent: usize,
    /// The character of its rule, if it has one.
    rule: Option<char>,
    /// The words after the label: a title or, with no rule, the body itself.
    words: &'a str,
}

fn is_rule_char(c: char) -> bool {
    matches!(c, '─' | '━' | '═' | '—' | '-' | '=')
}

fn unquoted(line: &str) -> &str {
    line.trim_start()
        .strip_prefix('>')
        .map_or(line, |rest| rest.strip_prefix(' ').unwrap_or(rest))
}

fn opener(line: &str) -> Option<Opener<'_>> {
    let marked = unquoted(line)
        .trim_start()
        .trim_start_matches(['⏺', '●', '#', ' ']);
    let dressed = marked
        .trim_start_matches("**")
        .trim_start_matches('`')
        .trim_start_matches("**");
    let named = dressed
        .strip_prefix(STARS)?
        .trim_start_matches(['\u{FE0F}', ' '])
        .trim_start_matches("**");
    let rest = LABELS.iter().find_map(|label| {
        let (start, rest) = named.split_at_checked(label.len())?;
        (start.to_lowercase() == *label && !rest.starts_with(char::is_alphabetic)).then_some(rest)
    })?;
    let undressed = rest.trim_end_matches(['`', '*', ' ', '\t', '\r']);
    let rule = undressed.chars().next_back().filter(|c| is_rule_char(*c));
    let rest = if rule.is_some() {
        undressed
    } else {
        rest.trim_end()
    };
    let numbered =
        rest.trim_start_matches(|c: char| c.is_ascii_digit() || matches!(c, '`' | '*' | ' ' | '#'));
    let set_off = numbered
        .strip_prefix([':', '：'])
        .or(numbered.strip_prefix(is_rule_char));
    let words = match (set_off, rule) {
        (Some(words), Some(_)) => words.trim_matches(|c| is_rule_char(c) || c == ' '),
        (None, Some(_)) => numbered.trim_matches(|c| is_rule_char(c) || c == ' '),
        (Some(words), None) => words
            .strip_prefix("**")
            .or(words.strip_prefix("` "))
            .unwrap_or(words)
            .trim(),
        (None, None) if numbered.is_empty() => "",
        // Prose that merely starts with the marker.
        (None, None) => return None,
    };
    // A bare asterisk is also a bullet, so it needs the rule.
    if dressed.starts_with('*') && rule.is_none() {
        return None;
    }
    let indent = if line.trim_start().starts_with(['⏺', '●']) {
        2
    } else {
        0
    } + line.len()
        - line.trim_start_matches(' ').len();
    Some(Opener {
        quoted: line.trim_start().starts_with('>'),
        indent,
        rule,
        words,
    })
}

/// Markdown's own `---` closes only a block that was opened with the like.
fn closes(line: &str, opener: &Opener) -> bool {
    let rule = unquoted(line).trim().trim_matches(['`', '*', ' ']);
    let is_markdown =
        rule.is_ascii() && rule.len() < 10 && !opener.rule.is_some_and(|c| c.is_ascii());
    rule.chars().count() >= 3 && rule.chars().all(is_rule_char) && !is_markdown
}

fn blocks(text: &str) -> Vec<Block> {
    if !text.contains(&STARS[..6]) && !text.contains("* Insight") {
        return Vec::new();
    }
    let mut offset = 0;
    let lines: Vec<(usize, &str)> = text
        .split_inclusive('\n')
        .map(|line| {
            offset += line.len();
            (offset - line.len(), line.trim_end_matches(['\n', '\r']))
        })
        .collect();
    let starts: Vec<usize> = (0..lines.len())
        .filter(|index| opener(lines[*index].1).is_some())
        .collect();
    let (mut found, mut fence, mut scanned) = (Vec::new(), None::<&str>, 0);
    for (nth, &start) in starts.iter().enumerate() {
        for (_, line) in lines[scanned..start]
            .iter()
            .filter(|(_, line)| prose::is_fence(line))
        {
            fence = if fence.is_some() {
                None
            } else {
                Some(line.trim().trim_start_matches(['`', '~']))
            };
        }
        scanned = start;
        // Inside source code it is a comment or a string.
        if fence.is_some_and(|language| !["", "text", "txt", "markdown", "md"].contains(&language))
        {
            continue;
        }
        let until = starts.get(nth + 1).copied().unwrap_or(lines.len());
        found.extend(block(&lines[start..until], fence.is_some()));
    }
    found
}

/// Reads the block that starts at `lines[0]`.
fn block(lines: &[(usize, &str)], in_fence: bool) -> Option<Block> {
    let opener = opener(lines[0].1)?;
    let below = &lines[1..];
    let is_outside = |line: &str| {
        if opener.quoted {
            !line.trim_start().starts_with('>')
        } else {
            in_fence && prose::is_fence(line)
        }
    };
    let reach = below
        .iter()
        .position(|(_, line)| is_outside(line))
        .unwrap_or(below.len());
    let mut in_code = false;
    let closer = below[..reach].iter().position(|(_, line)| {
        in_code ^= prose::is_fence(unquoted(line));
        !in_code && closes(line, &opener)
    });
    let closer = closer.or_else(|| {
        below[..reach]
            .iter()
            .position(|(_, line)| closes(line, &opener))
    });
    let is_one_liner =
        closer.is_none() && opener.rule.is_none() && weight(opener.words) >= *LENGTH.start();
    let length = match closer {
        Some(closer) => closer,
        None if is_one_liner => 0,
        None if opener.quoted || in_fence => reach,
        None => unclosed_length(&below[..reach]),
    };
    let plain = |line: &'_ str| {
        let line = if opener.quoted { unquoted(line) } else { line };
        line[(line.len() - line.trim_start_matches(' ').len()).min(opener.indent)..].to_string()
    };
    let body = if is_one_liner {
        opener.words.to_string()
    } else {
        below[..length]
            .iter()
            .map(|(_, line)| plain(line))
            .collect::<Vec<_>>()
            .join("\n")
    };
    let (offset, last) = lines[length + usize::from(closer.is_some())];
    let title = Some(prose::plain(opener.words.trim_matches(['*', '`'])))
        .filter(|title| !title.is_empty() && !is_one_liner);
    Some(Block {
        range: lines[0].0..offset + last.len(),
        body: body.trim().into(),
        title,
        closed: closer.is_some(),
    })
}

/// Without a closing rule, a block is its first paragraph and any list that continues it.
fn unclosed_length(lines: &[(usize, &str)]) -> usize {
    let (mut length, mut after_gap) = (0, false);
    for (index, (_, line)) in lines.iter().enumerate() {
        match prose::blocks(line.trim_start())
            .first()
            .map(|block| block.shape)
        {
            None => after_gap = length > 0,
            Some(shape)
                if line.starts_with('#')
                    || (after_gap && !matches!(shape, prose::Shape::Item(_))) =>
            {
                break;
            }
            Some(_) => (length, after_gap) = (index + 1, false),
        }
    }
    length
}

/// Length in characters, where one Chinese, Japanese or Korean character says as much as three.
fn weight(text: &str) -> usize {
    text.chars().map(|c| if is_cjk(c) { 3 } else { 1 }).sum()
}

impl Block {
    fn is_real(&self) -> bool {
        let wrapped = |open, close| {
            self.body
                .strip_prefix(open)
                .and_then(|rest| rest.strip_suffix(close))
                .is_some_and(|inner| !inner.contains(close))
        };
        let placeholder = wrapped('[', ']') || wrapped('<', '>') || wrapped('{', '}');
        !placeholder
            && weight(&self.body) >= *LENGTH.start()
            && self.body.chars().count() <= *LENGTH.end()
            && self.body.contains(char::is_alphabetic)
    }
}

pub fn find(text: &str, config: &config::Insights) -> Vec<Content> {
    kept(text, config).map(|(_, content)| content).collect()
}

pub fn in_message(message: &Message, config: &config::Insights) -> Vec<Finding> {
    let mut found = Vec::new();
    for (range, mut content) in kept(&message.text, config) {
        let place = message.place.clone();
        content.detail.spans.push(Span {
            record: place.record.clone(),
            range,
        });
        found.push(Finding::new(content, place));
    }
    found
}

fn kept<'a>(
    text: &str,
    config: &'a config::Insights,
) -> impl Iterator<Item = (Range<usize>, Content)> + 'a {
    let all = if config.enabled {
        blocks(text)
    } else {
        Vec::new()
    };
    all.into_iter()
        .filter(Block::is_real)
        .map(|block| (block.range.clone(), content_of(block)))
        .filter(|(_, content)| content.confidence >= Some(config.min_confidence))
        .take(config.max_per_message)
}

fn content_of(block: Block) -> Content {
    let has_substance = weight(&block.body) >= 80;
    let names_code = mentions::names_code(&block.body);
    let confidence = score(6, &[(1, block.closed), (1, has_substance), (1, names_code)]);
    let title = match block.title {
        Some(title) => text::clip(&title, MAX_TITLE_CHARS),
        None => super::title(&block.body),
    };
    Content {
        kind: Kind::Insight,
        memory_type: Some(type_of(&block.body)),
        producer: Some(Producer::Assistant),
        title: Some(title),
        confidence: Some(confidence),
        quality: Some(quality(&block.body)),
        text: block.body,
        ..Content::default()
    }
}

fn between(text: &str, ranges: impl Iterator<Item = Range<usize>>) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    for range in ranges {
        parts.push(&text[start..range.start]);
        start = range.end;
    }
    parts.push(&text[start..]);
    parts
}

/// The stretches of a text before, between and after its blocks.
pub fn outside(text: &str) -> Vec<&str> {
    between(text, blocks(text).into_iter().map(|block| block.range))
}

/// All of a text that [`find`] does not take.
pub fn remainder(text: &str, config: &config::Insights) -> String {
    let parts = between(text, kept(text, config).map(|(range, _)| range));
    parts
        .into_iter()
        .map(str::trim)
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// Of types with equally many cues the later wins, so the more specific come last.
#[rustfmt::skip]
const TYPE_CUES: [(MemoryType, &[&str]); 4] = [
    (MemoryType::BestPractice, &[
        "best practice", "best practices", "always", "never", "should", "prefer", "rule of thumb",
        "recommended", "convention", "make sure", "good practice",
    ]),
    (MemoryType::Architecture, &[
        "architecture", "architectural", "layer", "layers", "layered", "boundary", "boundaries",
        "separation of concerns", "coupling", "decouples", "pipeline", "source of truth", "design",
        "microservices", "monolith",
    ]),
    (MemoryType::Pattern, &[
        "pattern", "patterns", "idiom", "technique", "approach", "strategy", "always use",
        "async await",
    ]),
    (MemoryType::Gotcha, &[
        "gotcha", "pitfall", "beware", "careful", "watch out", "silently", "subtle", "trap",
        "footgun", "root cause", "bug", "fails", "breaks", "caveat", "race condition",
        "surprising", "unexpected",
    ]),
];

fn type_of(body: &str) -> MemoryType {
    let words = Phrases::of(body);
    let mut best = (1, MemoryType::General);
    for (memory_type, cues) in TYPE_CUES {
        let count = words.count(cues);
        if count >= best.0 {
            best = (count, memory_type);
        }
    }
    best.1
}

#[cfg(test)]
mod tests {
    use super::*;

    const BODY: &str = "Readers never block the writer in WAL mode.";

    fn bodies(text: &str) -> Vec<String> {
        find(text, &config::Insights::default())
            .into_iter()
            .map(|content| content.text)
            .collect()
    }

    #[test]
    fn reads_each_shape() {
        for shape in [
            "`★ Insight ─────`\n@\n`─────`\nAfter.",
            "✶ Insight ─────\r\n\r\n@\r\n─────\r\n",
            "> **★ INSIGHT ───**\n> \n> @\n> **───**",
            "> **★ Insight**\n>\n> @\n\nAfter.",
            "### ★ Insight 2: Locks ───\n@\n\n## After",
            "```\n★ 洞察 ───\n@\n───\n```",
            "⏺ ★ Insight ───\n  @\n  ───",
            "`* Insight ───`\n@\n`───`",
            "★ Insight ---\n@\n---",
            "**★ Insight**: @\n\nAfter.",
            "**★ Insight:** @",
        ] {
            assert_eq!(
                bodies(&format!("Before.\n\n{}", shape.replace('@', BODY))),
                [BODY],
                "{shape}"
            );
        }
    }

    #[test]
    fn keeps_rules_and_fences_inside_a_body() {
        let body = format!("{BODY}\n\n---\n```\n─────\n```\n{BODY}");
        assert_eq!(bodies(&format!("`★ Insight ───`\n{body}\n`───`")), [body]);
    }

    #[test]
    fn refuses_what_is_no_block() {
        for text in [
            "★ Insight ───\n[2-3 key educational points about the code]\n───",
            "★ Insight ───\nToo short.\n───",
            "★ Insight blocks are what the Explanatory style adds.\n@",
            "The `★ Insight ───` line opens one.\n@\n───",
            "* Insight: @",
            "```ts\n/**\n * ★ Insight ───\n * @\n * ───\n */\n```",
            "# ── Key Insight ───\n@\n───",
        ] {
            assert_eq!(bodies(&text.replace('@', BODY)), [""; 0], "{text}");
        }
        assert_eq!(
            bodies(&format!("★ Insight ───\n{}\n───", "long ".repeat(2001))),
            [""; 0]
        );
        assert_eq!(
            bodies("★ Insight ───\n连接池耗尽会导致请求超时\n───").len(),
            1
        );
    }
}
