//! Statements that name what was chosen.

use super::statement::{self, ALTERNATIVES, FILLERS, POINTERS, REASONS, Statement};
use super::{Finding, MAX_TITLE_CHARS, Turn, quoting};
use crate::domain::{MemoryType, Message};
use crate::text::{self, prose, prose::Phrases, prose::Shape};

const SUBJECTS: [&str; 10] = [
    "we", "i", "we've", "i've", "we'll", "i'll", "we're", "i'm", "have", "will",
];

/// These state a choice whatever follows them.
#[rustfmt::skip]
const CHOSE: [&str; 12] = [
    "decided to", "decided on", "decided against", "decided that", "chose", "chosen", "opted for",
    "opted to", "settled on", "went with", "agreed to", "sticking with",
];

/// These are as often a passing step, so they count only with an alternative or a reason.
#[rustfmt::skip]
const USES: [&str; 11] = [
    "use", "using", "go with", "going with", "stick with", "switch to", "switched to",
    "switching to", "migrate to", "picked", "store",
];

const LABELS: [&str; 4] = ["decision", "decided", "决定", "決定"];

#[rustfmt::skip]
const QUALIFIERS: [&str; 9] = [
    "the", "our", "key", "final", "design", "scope", "architecture", "architectural", "technical",
];

/// These name nothing outside their conversation, or put the choice off.
#[rustfmt::skip]
const VAGUE: [&str; 23] = [
    "option", "the first", "the second", "the third", "the former", "the latter", "the same",
    "the other", "the recommended", "the approved", "the suggested", "the proposed", "whatever",
    "what", "the wrong", "pending", "deferred", "tbd", "none", "look", "check", "read",
    "investigate",
];

/// These mark a choice of how to do the task at hand, and not of what to build.
#[rustfmt::skip]
const ABOUT_THE_TASK: [&str; 14] = [
    "tool", "agent", "subagent", "skill", "grep", "replace_all", "branch", "because this",
    "since this", "to check", "to find", "to verify", "to see", "to understand",
];

const MIN_OBJECT_WORDS: usize = 3;
const MIN_ITEM_WORDS: usize = 8;
const MAX_STATEMENT_BYTES: usize = 700;
const CONFIDENCE: f64 = 0.8;

pub fn find(turn: &Turn) -> Vec<Finding> {
    let mut found = Vec::new();
    for (message, all) in turn.spoken() {
        let mut taken = None;
        let mut heading = None;
        for (index, statement) in all.iter().enumerate() {
            if !matches!(statement.shape, Shape::Item(_)) {
                heading = heads_decisions(statement).then_some(statement.text);
            }
            if taken >= Some(statement.line_number) || !statement.is_lasting() {
                continue;
            }
            let passages = labelled(all, index)
                .or_else(|| stated(message, all, index).map(|quote| vec![quote]));
            let finding = match passages {
                Some(passages) => Some(quoting(
                    MemoryType::Decision,
                    &passages,
                    "\n",
                    CONFIDENCE,
                    message,
                )),
                None => heading.and_then(|heading| listed(message, heading, statement)),
            };
            if let Some(finding) = finding
                && finding.content.text.len() <= MAX_STATEMENT_BYTES
            {
                taken = Some(
                    statement.line_number + finding.content.detail.spans.len().saturating_sub(1),
                );
                found.push(finding);
            }
        }
    }
    found
}

/// "Key design decisions", but not "Open decisions".
fn heads_decisions(statement: &Statement) -> bool {
    let rest = statement
        .words
        .skipping(&QUALIFIERS)
        .following(&["decisions"]);
    rest.is_some_and(|rest| rest.skipping(&["made", "locked"]).word_count() == 0)
}

/// An item under such a heading. Without its own subject and reason it is a fragment of a report.
fn listed(message: &Message, heading: &str, item: &Statement) -> Option<Finding> {
    let words = Phrases::of(item.line);
    let has_subject = !words.words().next()?.ends_with("ed") && names_a_choice(&words);
    let is_argued = item.words.has(&["because", "to avoid"]) || item.words.has(&ALTERNATIVES);
    if !has_subject || !is_argued || words.word_count() < MIN_ITEM_WORDS {
        return None;
    }
    let mut finding = quoting(MemoryType::Decision, &[item.line], "", CONFIDENCE, message);
    let content = &mut finding.content;
    content.text = format!("{heading}\n- {}", item.line);
    content.title = Some(text::clip(&prose::plain(item.line), MAX_TITLE_CHARS));
    content.detail.quotes = vec![item.line.into()];
    Some(finding)
}

/// `Decision: keep the queue in Postgres.`, on its line or in the paragraph under it.
fn labelled<'a>(all: &[Statement<'a>], index: usize) -> Option<Vec<&'a str>> {
    let statement = &all[index];
    let rest = statement.words.skipping(&QUALIFIERS).following(&LABELS)?;
    if rest.word_count() == 0 {
        let below = all.get(index + 1)?;
        let is_stated = below.shape == Shape::Paragraph && below.is_lasting() && !below.leads_on();
        return (is_stated && below.has_substance() && names_a_choice(&below.words))
            .then(|| vec![statement.text, below.line]);
    }
    let (label, _) = statement.text.split_once([':', '：'])?;
    let is_label = Phrases::of(label).skipping(&QUALIFIERS).word_count() == 1;
    let is_cjk = statement.has_substance() && rest.word_count() < MIN_OBJECT_WORDS;
    (is_label && (is_cjk || names_a_choice(&rest)) && !statement.leads_on())
        .then(|| vec![with_reason(all, index)])
}

fn stated<'a>(message: &Message, all: &[Statement<'a>], index: usize) -> Option<&'a str> {
    let statement = &all[index];
    let opening = statement.unquoted().skipping(&FILLERS);
    let is_joint = opening.starts(&["we", "we'll", "we're", "we've", "let's", "lets"]);
    // "After the benchmark we decided to…"
    let clause = opening
        .after(&["we", "i", "we've", "i've"])
        .filter(|rest| rest.starts(&CHOSE));
    let verb = clause.unwrap_or_else(|| opening.skipping(&["let's", "lets"]).skipping(&SUBJECTS));
    let object = if let Some(object) = verb.following(&CHOSE) {
        object
    } else {
        let object = verb.following(&USES)?;
        let is_order = opening.starts(&["use", "using", "switch to", "store", "migrate to"]);
        // The assistant's "since" explains a step of its own.
        let is_argued = if is_joint || message.is_typed() {
            is_justified(&object) || (object.has(&["for"]) && !object.has(&["to"]))
        } else {
            object.has(&["because"])
        };
        if is_order || !is_argued || object.has(&ABOUT_THE_TASK) {
            return None;
        }
        object
    };
    let is_open = statement.words.has(&["if we", "if i", "why"]) || statement.leads_on();
    (names_a_choice(&object) && !is_open).then(|| with_reason(all, index))
}

fn is_justified(words: &Phrases) -> bool {
    words.has(&REASONS) || words.has(&ALTERNATIVES)
}

/// "That approach" and "option B" name nothing.
fn names_a_choice(object: &Phrases) -> bool {
    let named = object.skipping(&["use", "do", "go with", "keep", "try"]);
    object.word_count() >= MIN_OBJECT_WORDS
        && !named.starts(&POINTERS)
        && !named.starts(&VAGUE)
        && !statement::has_numbered_part(object)
}

/// The reason often has a sentence of its own.
fn with_reason<'a>(all: &[Statement<'a>], index: usize) -> &'a str {
    let statement = &all[index];
    let reason = statement::neighbour(all, index, 1).filter(|next| {
        let is_fact = next.is_lasting() && !next.is_narration() && !next.leads_on();
        is_fact && next.has_substance() && !statement.words.has(&REASONS)
    });
    statement::span(statement, reason.unwrap_or(statement))
}

#[cfg(test)]
mod tests {
    use super::super::testing::found;
    use super::*;
    use crate::domain::Role;

    #[test]
    fn takes_named_choices() {
        for (role, text) in [
            (
                Role::Assistant,
                "We decided to use PostgreSQL for the orders table.",
            ),
            (
                Role::Assistant,
                "I chose SQLite over Redis. It needs no server and survives a restart.",
            ),
            (
                Role::Assistant,
                "I'll use a bounded channel because the producer is faster than the writer.",
            ),
            (
                Role::Assistant,
                "Switching to `rustls` because the build image has no OpenSSL headers.",
            ),
            (
                Role::Assistant,
                "I've settled on one table per tenant for the audit log.",
            ),
            (
                Role::Assistant,
                "**Decision:** keep sessions in signed cookies.",
            ),
            (Role::User, "ok, let's use pnpm instead of npm"),
        ] {
            assert_eq!(found(find, role, text), [text]);
        }
        let list = "## Key decisions\n1. Prices are stored in cents, to avoid rounding \
            errors\n2. Which region?";
        assert_eq!(
            found(find, Role::Assistant, list),
            ["Key decisions\n- Prices are stored in cents, to avoid rounding errors"]
        );
    }

    #[test]
    fn leaves_the_vague_and_the_open() {
        for text in [
            "Going with that approach.",
            "Going with the shorter label. Updating the tests and the changelog to match:",
            "Going with the approved design as it stands, so no changes to the table.",
            "Switching to the main branch.",
            "I chose the wrong file because the names are similar.",
            "I decided to read the config file first to understand the setup.",
            "Decision: pending until the security review is finished.",
            "**Scope decision:**",
            "**Scope decision:**\n- Security review: Yes (it touches the login form)\n- Design \
             review: No",
            "I'll go with the short table in the report.",
            "I'm using a fresh checkout because this is a large change.",
            "I'll go with option B because it is simpler.",
            "I need to pass a Path object instead of a string.",
            "Should we go with Vite instead of webpack?",
            "If we chose Redis over SQLite, we would need a server.",
            "I'll use the search tool because the folder is large.",
            "An entry reads \"We chose event sourcing after the audit\" and so on.",
            "## Open decisions\n- Store prices in cents or as decimals in the table",
            "```\nWe decided to use PostgreSQL for the orders table.\n```",
        ] {
            assert_eq!(found(find, Role::Assistant, text), [""; 0], "{text}");
        }
    }
}
