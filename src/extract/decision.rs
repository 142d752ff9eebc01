//! Statements that name what was chosen.

use super::statement::{self, FILLERS, POINTERS, Statement};
use super::{Finding, Turn, mentions, observation};
use crate::domain::Message;
use crate::text::{self, prose, prose::Phrases, prose::Shape};

/// These state a choice whatever follows them.
#[rustfmt::skip]
const CHOSE: [&str; 35] = [
    "we're sticking with", "we'll stick with", "i'm sticking with", "i've settled on", "we've settled on",
    "we decided to", "we decided on", "we decided against", "we decided that", "we've decided to", "we've decided on",
    "we have decided to", "i decided to", "i decided on", "i decided against", "i've decided to", "i've decided on",
    "i have decided to", "we chose", "i chose", "i've chosen", "we've chosen", "i opted for", "i opted to", "we opted for",
    "we opted to", "we settled on", "i settled on", "we went with", "i went with", "i'll go with", "we'll go with",
    "we're going with", "i'm going with", "we agreed to",
];

/// These are as often a passing step, so they count only with an alternative or a reason.
#[rustfmt::skip]
const USES: [&str; 19] = [
    "we'll use", "we will use", "we're using", "i'll use", "i will use", "i'm using", "i used", "i'll keep", "i kept",
    "we'll keep", "i'll switch to", "i switched to", "i've switched to", "we switched to", "i picked", "i'll replace", "we'll store",
    "switching to", "sticking with",
];

#[rustfmt::skip]
const PERSON_CHOOSES: [&str; 12] = [
    "let's go with", "lets go with", "go with", "going with", "let's use", "lets use", "let's switch to", "lets switch to",
    "let's stick with", "let's migrate to", "we'll use", "we will use",
];

/// Every phrase that states a choice starts with one of these, so most sentences need no closer look.
#[rustfmt::skip]
const FIRST_WORDS: [&str; 16] = [
    "we", "i", "we've", "i've", "we'll", "i'll", "we're", "i'm", "let's", "lets", "go", "going", "decided", "chose",
    "switching", "sticking",
];

const ALTERNATIVES: [&str; 4] = ["instead of", "rather than", "over", "not"];
const REASONS: [&str; 4] = ["because", "since", "so that", "to avoid"];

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

/// Each item under a heading such as "Key design decisions", with the last line that it took.
fn listed(message: &Message, all: &[Statement], index: usize) -> Vec<(usize, Finding)> {
    let lead = &all[index];
    let is_heading = lead.shape == Shape::Heading || (lead.leads_on() && lead.text == lead.line);
    if !is_heading
        || lead.words.word_count() > 7
        || !lead.words.has(&["decisions", "design choices"])
    {
        return Vec::new();
    }
    let qualified = lead.words.has(&[
        "key",
        "design",
        "architecture",
        "architectural",
        "technical",
        "made",
        "final",
        "locked",
        "agreed",
    ]);
    let still_open = lead.words.has(&[
        "open",
        "pending",
        "needed",
        "need",
        "to make",
        "for you",
        "your",
        "remaining",
        "questions",
        "outstanding",
    ]);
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
        let spans = [&[heading.as_str(), all[at].line], details.as_slice()].concat();
        let said = spans[1..].join(" ");
        let is_settled =
            !said.contains('?') && Phrases::of(&said).word_count() >= 8 && said.len() < 800;
        let mut finding = observation("decision", &spans, "\n- ", 0.75, &message.place);
        finding.content.title = Some(text::clip(&prose::plain(all[at].line), 100));
        finding.content.detail.quotes.remove(0);
        is_settled.then_some((all[at].line_number + details.len(), finding))
    })
    .collect()
}

/// `Decision: keep the queue in Postgres.`
fn labelled(message: &Message, all: &[Statement], index: usize) -> Option<Finding> {
    let statement = &all[index];
    let (label, rest) = statement
        .text
        .split_once([':', '：'])
        .unwrap_or((statement.text, ""));
    let label = Phrases::of(label).skipping(&[
        "the",
        "my",
        "our",
        "key",
        "final",
        "design",
        "scope",
        "architecture",
        "technical",
    ]);
    if label.word_count() != 1
        || !label.starts(&["decision", "decided", "决定", "決定"])
        || statement.is_question()
    {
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
            && Phrases::of(&said).word_count() >= 8;
        return is_settled.then(|| {
            observation(
                "decision",
                &[&[statement.text], below.as_slice()].concat(),
                "\n",
                0.75,
                &message.place,
            )
        });
    }
    let enough = names_a_choice(&rest)
        && statement.line.len() >= 30
        && statement.line.len() < 800
        && !statement.line.ends_with(':');
    enough.then(|| observation("decision", &[statement.line], "", 0.85, &message.place))
}

/// "That approach" and "option B" name nothing outside their conversation.
fn names_a_choice(object: &Phrases) -> bool {
    let vague = [
        "option",
        "your",
        "yours",
        "the first",
        "the second",
        "the third",
        "the former",
        "the latter",
        "the same",
        "the other",
        "the recommended",
        "the approved",
        "the suggested",
        "the proposed",
        "whatever",
        "what",
        "the wrong",
        "pending",
        "deferred",
        "postponed",
        "tbd",
        "none",
        "not yet",
        "look",
        "check",
        "investigate",
        "start by",
    ];
    let object = object.skipping(&["use", "do", "go with", "keep", "try"]);
    let is_letter = object
        .words()
        .next()
        .is_some_and(|word| word.len() == 1 && (word != "a" || object.word_count() < 3));
    object.word_count() > 0 && !object.starts(&POINTERS) && !object.starts(&vague) && !is_letter
}

fn stated(message: &Message, all: &[Statement], index: usize) -> Option<Finding> {
    let statement = &all[index];
    if !statement.words.has(&FIRST_WORDS) {
        return None;
    }
    let opening = statement.words.skipping(&FILLERS);
    let certain = statement
        .words
        .after(&CHOSE)
        .or_else(|| opening.following(&["going with", "decided to", "decided on", "chose"]));
    let by_person = message
        .is_typed()
        .then(|| opening.following(&PERSON_CHOOSES))
        .flatten();
    let is_certain = certain.is_some();
    let object = certain.or(by_person).or_else(|| {
        opening
            .following(&USES)
            .or(opening.following(&PERSON_CHOOSES[..2]))
    })?;

    let (weighed, reasoned) = (object.has(&ALTERNATIVES[..3]), object.has(&REASONS));
    // The assistant "goes with" something at every small fork, so that needs a purpose or a reason.
    let is_passing = message.is_assistant()
        && statement.words.has(&["go with", "going with"])
        && !object.has(&["for", "as", "to"]);
    // The reason often has a sentence of its own.
    let reason = statement::neighbour(all, index, 1).filter(|next| {
        !reasoned
            && next.has_substance()
            && !next.is_narration()
            && !next.is_question()
            && !next.leads_on()
            && next.text.len() < 400
    });
    let is_complete = if is_passing {
        weighed || reasoned || reason.is_some()
    } else if is_certain || message.is_typed() {
        weighed
            || reasoned
            || object.has(&ALTERNATIVES)
            || object.word_count() >= 4
            || (object.word_count() >= 3 && object.has(&["for"]))
    } else {
        reasoned
            || (weighed
                && (mentions::names_code(statement.text)
                    || statement.words.has(&["we'll", "we", "we're", "let's"])))
    };
    let is_about_tools = object.has(&[
        "tool",
        "workflow",
        "because this",
        "because you",
        "since this",
        "since you",
        "then i'll",
        "agent",
        "agents",
        "subagent",
        "skill",
        "grep",
        "glob",
        "to check",
        "to search",
        "to find",
        "to verify",
        "to look",
        "to read",
        "to see",
    ]);
    let is_reported = statement.text.contains(['"', '“'])
        && !statement
            .text
            .split(['"', '“'])
            .next()
            .is_some_and(|before| {
                Phrases::of(before).word_count() + object.word_count()
                    >= statement.words.word_count()
                    && before.len() > 12
            });
    let is_a_step = message.is_assistant()
        && object.has(&["to understand", "first"])
        && object.starts(&["read", "run", "open", "search"]);
    let is_open = is_a_step
        || statement.is_hedged()
        || statement.words.has(&[
            "if we", "if you", "if i", "would", "could", "why", "for now",
        ]);
    if !names_a_choice(&object)
        || !is_complete
        || is_open
        || is_reported
        || statement.text.len() > 600
        || (is_about_tools && !message.is_typed() && !is_certain)
    {
        return None;
    }
    let quote = statement::span(statement, reason.unwrap_or(statement)).trim_end_matches(':');
    Some(observation(
        "decision",
        &[quote],
        "",
        if is_certain { 0.8 } else { 0.7 },
        &message.place,
    ))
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
        let list = "## Key decisions\n1. Prices are stored in cents, to avoid rounding errors\n2. Which region?";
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
            "**Scope decision:**\n- Security review: Yes (it touches the login form)\n- Design review: No",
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
