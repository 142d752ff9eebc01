//! Statements that name what was chosen.

use super::statement::{self, FILLERS, POINTERS, Statement};
use super::{Finding, Turn, mentions, quoting};
use crate::domain::{MemoryType, Message};
use crate::text::{self, prose, prose::Phrases, prose::Shape};

/// These state a choice whatever follows them.
#[rustfmt::skip]
const CHOSE: [&str; 35] = [
    "we're sticking with", "we'll stick with", "i'm sticking with", "i've settled on",
    "we've settled on", "we decided to", "we decided on", "we decided against", "we decided that",
    "we've decided to", "we've decided on", "we have decided to", "i decided to", "i decided on",
    "i decided against", "i've decided to", "i've decided on", "i have decided to", "we chose",
    "i chose", "i've chosen", "we've chosen", "i opted for", "i opted to", "we opted for",
    "we opted to", "we settled on", "i settled on", "we went with", "i went with", "i'll go with",
    "we'll go with", "we're going with", "i'm going with", "we agreed to",
];

/// These are as often a passing step, so they count only with an alternative or a reason.
#[rustfmt::skip]
const USES: [&str; 19] = [
    "we'll use", "we will use", "we're using", "i'll use", "i will use", "i'm using", "i used",
    "i'll keep", "i kept", "we'll keep", "i'll switch to", "i switched to", "i've switched to",
    "we switched to", "i picked", "i'll replace", "we'll store", "switching to", "sticking with",
];

/// A choice when the person says it. From the assistant it counts as one of [`USES`].
const PROPOSALS: [&str; 2] = ["let's go with", "lets go with"];

#[rustfmt::skip]
const PERSON_CHOOSES: [&str; 10] = [
    "go with", "going with", "let's use", "lets use", "let's switch to", "lets switch to",
    "let's stick with", "let's migrate to", "we'll use", "we will use",
];

/// Every phrase that states a choice starts with one of these, so most sentences need no closer
/// look.
#[rustfmt::skip]
const FIRST_WORDS: [&str; 16] = [
    "we", "i", "we've", "i've", "we'll", "i'll", "we're", "i'm", "let's", "lets", "go", "going",
    "decided", "chose", "switching", "sticking",
];

const ALTERNATIVES: [&str; 3] = ["instead of", "rather than", "over"];
const REASONS: [&str; 4] = ["because", "since", "so that", "to avoid"];

const MAX_STATEMENT_BYTES: usize = 600;
const MAX_REASON_BYTES: usize = 400;
const MAX_HEADING_WORDS: usize = 7;
const MIN_ITEM_WORDS: usize = 8;
const MIN_LINE_BYTES: usize = 30;
const MAX_ITEM_BYTES: usize = 800;

pub fn find(turn: &Turn) -> Vec<Finding> {
    let mut found = Vec::new();
    for (message, all) in turn
        .spoken()
        .filter(|(message, _)| message.is_assistant() || statement::is_own_words(message))
    {
        let mut taken = None;
        for (index, statement) in all.iter().enumerate() {
            if taken >= Some(statement.line_number) {
                continue;
            }
            let listed = listed(message, all, index);
            if let Some(last) = listed.last().map(|(line, _)| *line) {
                taken = Some(last);
                found.extend(listed.into_iter().map(|(_, finding)| finding));
            } else if let Some(finding) =
                labelled(message, all, index).or_else(|| stated(message, all, index))
            {
                taken = Some(statement.line_number);
                found.push(finding);
            }
        }
    }
    found
}

#[rustfmt::skip]
const SETTLED_QUALIFIERS: [&str; 9] = [
    "key", "design", "architecture", "architectural", "technical", "made", "final", "locked",
    "agreed",
];

#[rustfmt::skip]
const OPEN_QUALIFIERS: [&str; 10] = [
    "open", "pending", "needed", "need", "to make", "for you", "your", "remaining", "questions",
    "outstanding",
];

/// Each item under a heading such as "Key design decisions", with the last line that it took.
fn listed(message: &Message, all: &[Statement], index: usize) -> Vec<(usize, Finding)> {
    let lead = &all[index];
    let is_heading = lead.shape == Shape::Heading || (lead.leads_on() && lead.text == lead.line);
    if !is_heading
        || lead.words.word_count() > MAX_HEADING_WORDS
        || !lead.words.has(&["decisions", "design choices"])
    {
        return Vec::new();
    }
    let qualified = lead.words.has(&SETTLED_QUALIFIERS);
    let still_open = lead.words.has(&OPEN_QUALIFIERS);
    if still_open || !(qualified || lead.words.word_count() == 1) {
        return Vec::new();
    }
    // The message's own title says what the decisions are about.
    let subject = all[..index]
        .iter()
        .find(|earlier| earlier.shape == Shape::Heading)
        .filter(|title| title.words.word_count() >= 3);
    let heading = subject.map_or_else(
        || lead.text.into(),
        |title| format!("{}: {}", title.text, lead.text),
    );
    let items = (index + 1..all.len()).take_while(|at| matches!(all[*at].shape, Shape::Item(_)));
    let first_depth = all.get(index + 1).map(|first| first.shape);
    let tops = items.filter(|at| {
        Some(all[*at].shape) == first_depth && all[*at].line_number != all[*at - 1].line_number
    });
    tops.filter_map(|at| {
        let details = statement::lines_below(all, at, 500);
        let passages = [&[heading.as_str(), all[at].line], details.as_slice()].concat();
        let said = passages[1..].join(" ");
        let is_settled = !said.contains('?')
            && Phrases::of(&said).word_count() >= MIN_ITEM_WORDS
            && said.len() < MAX_ITEM_BYTES;
        let mut finding = quoting(MemoryType::Decision, &passages, "\n- ", 0.75, message);
        finding.content.title = Some(text::clip(&prose::plain(all[at].line), 100));
        finding.content.detail.quotes.remove(0);
        is_settled.then_some((all[at].line_number + details.len(), finding))
    })
    .collect()
}

#[rustfmt::skip]
const LABEL_QUALIFIERS: [&str; 9] = [
    "the", "my", "our", "key", "final", "design", "scope", "architecture", "technical",
];

const LABELS: [&str; 4] = ["decision", "decided", "决定", "決定"];

/// `Decision: keep the queue in Postgres.`
fn labelled(message: &Message, all: &[Statement], index: usize) -> Option<Finding> {
    let statement = &all[index];
    let (label, rest) = statement
        .text
        .split_once([':', '：'])
        .unwrap_or((statement.text, ""));
    let label = Phrases::of(label).skipping(&LABEL_QUALIFIERS);
    if label.word_count() != 1 || !label.starts(&LABELS) || statement.is_question() {
        return None;
    }
    let rest = Phrases::of(rest);
    if rest.word_count() == 0 && (statement.shape == Shape::Heading || statement.leads_on()) {
        let below = statement::lines_below(all, index, 700);
        let said = below.join(" ");
        // "Review: yes" ticks off a step of a routine.
        let is_checklist = below.iter().any(|line| {
            line.split_once(':')
                .is_some_and(|(_, value)| Phrases::of(value).starts(&["yes", "no"]))
        });
        let is_settled = !is_checklist
            && !said.contains('?')
            && !said.ends_with(':')
            && Phrases::of(&said).word_count() >= MIN_ITEM_WORDS;
        return is_settled.then(|| {
            quoting(
                MemoryType::Decision,
                &[&[statement.text], below.as_slice()].concat(),
                "\n",
                0.75,
                message,
            )
        });
    }
    let enough = names_a_choice(&rest)
        && statement.line.len() >= MIN_LINE_BYTES
        && statement.line.len() < MAX_ITEM_BYTES
        && !statement.line.ends_with(':');
    enough.then(|| quoting(MemoryType::Decision, &[statement.line], "", 0.85, message))
}

#[rustfmt::skip]
const VAGUE_OBJECTS: [&str; 27] = [
    "option", "your", "yours", "the first", "the second", "the third", "the former", "the latter",
    "the same", "the other", "the recommended", "the approved", "the suggested", "the proposed",
    "whatever", "what", "the wrong", "pending", "deferred", "postponed", "tbd", "none", "not yet",
    "look", "check", "investigate", "start by",
];

const CHOOSING_VERBS: [&str; 5] = ["use", "do", "go with", "keep", "try"];

/// "That approach" and "option B" name nothing outside their conversation.
fn names_a_choice(object: &Phrases) -> bool {
    let object = object.skipping(&CHOOSING_VERBS);
    let is_letter = object
        .words()
        .next()
        .is_some_and(|word| word.len() == 1 && (word != "a" || object.word_count() < 3));
    object.word_count() > 0
        && !object.starts(&POINTERS)
        && !object.starts(&VAGUE_OBJECTS)
        && !is_letter
}

const CHOSE_WITHOUT_SUBJECT: [&str; 4] = ["going with", "decided to", "decided on", "chose"];

const PURPOSES: [&str; 3] = ["for", "as", "to"];

const JOINT_SUBJECTS: [&str; 4] = ["we'll", "we", "we're", "let's"];

/// These mark a choice of how to work, and not of what to build.
#[rustfmt::skip]
const ABOUT_TOOLS: [&str; 20] = [
    "tool", "workflow", "because this", "because you", "since this", "since you", "then i'll",
    "agent", "agents", "subagent", "skill", "grep", "glob", "to check", "to search", "to find",
    "to verify", "to look", "to read", "to see",
];

const STEP_VERBS: [&str; 4] = ["read", "run", "open", "search"];

#[rustfmt::skip]
const CONDITIONALS: [&str; 7] = [
    "if we", "if you", "if i", "would", "could", "why", "for now",
];

fn stated(message: &Message, all: &[Statement], index: usize) -> Option<Finding> {
    let statement = &all[index];
    if !statement.words.has(&FIRST_WORDS) {
        return None;
    }
    let (object, is_certain) = chosen(message, statement)?;
    // The reason often has a sentence of its own.
    let reason = if object.has(&REASONS) {
        None
    } else {
        statement::neighbour(all, index, 1).filter(|next| could_be_a_reason(next))
    };
    let is_complete = if is_passing(message, statement, &object) {
        object.has(&ALTERNATIVES) || object.has(&REASONS) || reason.is_some()
    } else if is_certain || message.is_typed() {
        is_specific(&object)
    } else {
        is_justified(statement, &object)
    };
    let is_about_tools = object.has(&ABOUT_TOOLS) && !message.is_typed() && !is_certain;
    if !names_a_choice(&object)
        || !is_complete
        || is_about_tools
        || is_a_step(message, &object)
        || is_open(statement)
        || is_reported(statement, &object)
        || statement.text.len() > MAX_STATEMENT_BYTES
    {
        return None;
    }
    let quote = statement::span(statement, reason.unwrap_or(statement)).trim_end_matches(':');
    Some(quoting(
        MemoryType::Decision,
        &[quote],
        "",
        if is_certain { 0.8 } else { 0.7 },
        message,
    ))
}

/// The words after the phrase that states a choice, and whether that phrase leaves no doubt.
fn chosen(message: &Message, statement: &Statement) -> Option<(Phrases, bool)> {
    if let Some(object) = statement.words.after(&CHOSE) {
        return Some((object, true));
    }
    let opening = statement.words.skipping(&FILLERS);
    if let Some(object) = opening.following(&CHOSE_WITHOUT_SUBJECT) {
        return Some((object, true));
    }
    if message.is_typed()
        && let Some(object) = opening.following(&PERSON_CHOOSES)
    {
        return Some((object, false));
    }
    let object = opening
        .following(&USES)
        .or_else(|| opening.following(&PROPOSALS))?;
    Some((object, false))
}

fn could_be_a_reason(next: &Statement) -> bool {
    next.has_substance()
        && !next.is_narration()
        && !next.is_question()
        && !next.leads_on()
        && next.text.len() < MAX_REASON_BYTES
}

/// The assistant "goes with" something at every small fork, so that needs a purpose or a reason.
fn is_passing(message: &Message, statement: &Statement, object: &Phrases) -> bool {
    message.is_assistant()
        && statement.words.has(&["go with", "going with"])
        && !object.has(&PURPOSES)
}

/// Whether it says enough to be understood later.
fn is_specific(object: &Phrases) -> bool {
    object.has(&ALTERNATIVES)
        || object.has(&["not"])
        || object.has(&REASONS)
        || object.word_count() >= 4
        || (object.word_count() >= 3 && object.has(&["for"]))
}

/// Whether it gives a reason, or names an alternative in a matter of the code or of both parties.
fn is_justified(statement: &Statement, object: &Phrases) -> bool {
    if object.has(&REASONS) {
        return true;
    }
    object.has(&ALTERNATIVES)
        && (mentions::names_code(statement.text) || statement.words.has(&JOINT_SUBJECTS))
}

/// "I decided to read the config first"
fn is_a_step(message: &Message, object: &Phrases) -> bool {
    message.is_assistant() && object.has(&["to understand", "first"]) && object.starts(&STEP_VERBS)
}

fn is_open(statement: &Statement) -> bool {
    statement.is_hedged() || statement.words.has(&CONDITIONALS)
}

/// Whether the phrase that states the choice is within a quotation, or too near one to tell.
fn is_reported(statement: &Statement, object: &Phrases) -> bool {
    const MAX_LEAD_IN_BYTES: usize = 12;
    let Some((before, _)) = statement.text.split_once(['"', '“']) else {
        return false;
    };
    before.len() <= MAX_LEAD_IN_BYTES
        || Phrases::of(before).word_count() + object.word_count() < statement.words.word_count()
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
