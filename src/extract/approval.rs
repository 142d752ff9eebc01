//! Decisions that the person made through a tool: answers to questions, and approved plans.

use super::statement::{self, ALTERNATIVES, POINTERS};
use super::{Finding, MAX_TITLE_CHARS, Turn, mentions, observation};
use crate::domain::{Action, Content, MemoryType, Place, Role, Tool};
use crate::text;
use crate::text::prose::{self, Block, Phrases, Shape};

const ANSWER_CONFIDENCE: f64 = 0.95;
const PLAN_CONFIDENCE: f64 = 0.9;
const GIST_BYTES: usize = 700;
const REMEDY_BYTES: usize = 350;
const MAX_LINE_CHARS: usize = 600;

/// A question with one of these is about how the session goes on, and not about the product.
#[rustfmt::skip]
const ABOUT_THE_SESSION: [&str; 26] = [
    "i", "me", "you", "your", "you're", "this", "these", "here", "now", "next", "ready", "proceed",
    "continue", "plan", "phase", "review", "commit", "committed", "push", "pr", "branch", "bump",
    "release", "first", "approach", "option",
];

const ASSENTS: [&str; 9] = [
    "yes", "no", "ok", "skip", "done", "looks", "correct", "all", "other",
];
/// A longer answer is a turn of the conversation, and leans on the options that were shown.
const MAX_ANSWER_WORDS: usize = 8;
const EXPLAINING: [&str; 4] = ["because", "root cause", "caused by", "decision"];

#[rustfmt::skip]
const REMEDY_HEADINGS: [&str; 11] = [
    "solution", "approach", "recommended", "recommendation", "recommendations", "proposed",
    "changes", "steps", "implementation plan", "fix", "fixes",
];

pub fn find(turn: &Turn) -> Vec<Finding> {
    let mut found = Vec::new();
    for action in turn
        .actions
        .iter()
        .filter(|action| action.passed(Tool::Question))
    {
        let lines = action.result.detail.as_deref().unwrap_or_default().lines();
        found.extend(
            lines
                .filter_map(answer)
                .map(|content| by_person(content, action)),
        );
    }
    for action in turn
        .actions
        .iter()
        .filter(|action| action.passed(Tool::Plan))
    {
        found.extend(plan(action).map(|content| by_person(content, action)));
    }
    found
}

fn by_person(content: Content, action: &Action) -> Finding {
    let place = Place {
        role: Some(Role::User),
        ..action.place.clone()
    };
    Finding::new(content, place)
}

/// `line` is a question, its answer and what the answer meant, with tabs between.
fn answer(line: &str) -> Option<Content> {
    let mut fields = line.split('\t');
    let question = fields.next()?;
    let answer = fields.next()?.trim_end_matches("(Recommended)").trim();
    if !settles_something(question, answer) {
        return None;
    }
    let text = match fields.next() {
        None | Some("") => format!("{question} → {answer}"),
        Some(meaning) => format!("{question} → {answer} ({meaning})"),
    };
    let title = format!("{} → {}", text::clip(question, 70), text::clip(answer, 50));
    Some(Content {
        title: Some(title),
        ..observation(MemoryType::Decision, text, ANSWER_CONFIDENCE)
    })
}

/// Whether the answer names one of several ways to build something.
fn settles_something(question: &str, answer: &str) -> bool {
    let asked = Phrases::of(
        &question
            .replace("do you prefer", "")
            .replace("do you want", ""),
    );
    let chosen = Phrases::of(answer);
    let offers_choice = asked.has(&["which", "what", "what's", "how", "where", "or"]);
    let is_named = (1..=MAX_ANSWER_WORDS).contains(&chosen.word_count())
        && answer.contains(char::is_alphabetic)
        && !answer.ends_with('?')
        && !chosen.starts(&ASSENTS)
        && !chosen.has(&POINTERS)
        && !statement::has_numbered_part(&chosen);
    offers_choice && is_named && !asked.has(&ABOUT_THE_SESSION) && names_its_subject(question)
}

/// "What do you want to do?" has none, and "Where should the warning go?" leaves it to the
/// conversation to say which warning.
fn names_its_subject(question: &str) -> bool {
    let sentences = prose::sentences(question);
    let Some(asking) = sentences.iter().rfind(|sentence| sentence.ends_with('?')) else {
        return true;
    };
    let words = Phrases::of(asking);
    let is_empty = words
        .words()
        .all(|word| word == "want" || text::words::is_stop_word(word));
    let is_presupposed = words.starts(&["how should the", "where should the"]);
    let has_context = sentences.len() > 1 || words.has(&["or"]) || mentions::names_code(asking);
    !is_empty && (has_context || !is_presupposed)
}

/// A plan's title and as much of its prose as gives the gist.
fn plan(action: &Action) -> Option<Content> {
    let plan = action.result.detail.as_ref().or(action.input.as_ref())?;
    let all = prose::unwrapped_blocks(plan);
    let mut blocks = Vec::new();
    for (index, block) in all.iter().enumerate() {
        // A line that only introduces code says nothing without it.
        let next_is_code = all
            .get(index + 1)
            .is_some_and(|next| next.shape == Shape::Other);
        if block.shape != Shape::Other && !(block.text.ends_with(':') && next_is_code) {
            blocks.push(block);
        }
    }
    let (first, rest) = blocks.split_first()?;
    let title = prose::plain(first.text);
    let mut text = format!(
        "Approved plan: {}",
        title.trim_start_matches("Plan:").trim()
    );
    let taken = add_gist(&mut text, rest, GIST_BYTES);
    // A plan that opens with a long analysis says only later what is to be done.
    if let Some(start) = rest.iter().position(|block| heads_the_remedy(block))
        && start >= taken
    {
        let limit = text.len() + REMEDY_BYTES;
        add_gist(&mut text, &rest[start..], limit);
    }
    // The opening of a long plan is only a work order, unless it says why or in place of what.
    let gist = Phrases::of(&text);
    if taken < rest.len() && !gist.has(&EXPLAINING) && !gist.has(&ALTERNATIVES) {
        return None;
    }
    let title = text
        .lines()
        .next()
        .map(|line| text::clip(line, MAX_TITLE_CHARS));
    Some(Content {
        title,
        files: mentions::files(plan, &[]),
        ..observation(MemoryType::Decision, text, PLAN_CONFIDENCE)
    })
}

fn heads_the_remedy(block: &Block) -> bool {
    block.shape == Shape::Heading && Phrases::of(block.text).has(&REMEDY_HEADINGS)
}

/// Adds lines to `text` until it passes `limit` bytes, and returns how many blocks that took.
fn add_gist(text: &mut String, blocks: &[&Block], limit: usize) -> usize {
    for (index, block) in blocks.iter().enumerate() {
        let has_body = blocks
            .get(index + 1)
            .is_some_and(|next| next.shape != Shape::Heading);
        let line = match block.shape {
            Shape::Heading if has_body => {
                format!("{}:", prose::plain(block.text).trim_end_matches(':'))
            }
            Shape::Heading if is_numbered(block.text) => prose::plain(block.text),
            Shape::Heading => continue,
            Shape::Item(_) => format!("- {}", block.text),
            _ => block.text.to_string(),
        };
        if text.len() > limit && !text.ends_with(':') {
            return index;
        }
        text.push('\n');
        text.push_str(&text::clip(&line, MAX_LINE_CHARS));
    }
    blocks.len()
}

fn is_numbered(heading: &str) -> bool {
    heading
        .trim_start_matches("Step ")
        .starts_with(|c: char| c.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{Outcome, ToolResult};

    fn found(tool: Tool, outcome: Outcome, detail: &str) -> Vec<String> {
        let result = ToolResult {
            outcome,
            detail: Some(detail.into()),
        };
        let actions = [Action {
            result,
            ..Action::new(Place::default(), tool, String::new())
        }];
        find(&Turn::new(&[], &actions, &[]))
            .into_iter()
            .map(|finding| finding.content.text)
            .collect()
    }

    #[test]
    fn an_answer_counts_unless_it_only_gives_leave_or_asks_back() {
        let answers = "Which queue?\tRedis (Recommended)\tNo new server\n\
            Push now?\tYes\t\nHow should I present the findings?\tAs a table\t\n\
            Where should the warning go?\tIn the hook\t\n\
            The tag is taken. What do you want to do?\tPublish beta.6\t\n\
            Which region?\tWhat is cheapest?\t";
        assert_eq!(
            found(Tool::Question, Outcome::Passed, answers),
            ["Which queue? → Redis (No new server)"]
        );
    }

    #[test]
    fn a_long_analysis_does_not_crowd_out_what_was_chosen() {
        let analysis = "- Each page view asks the database for the price again\n".repeat(30);
        let plan = format!(
            "# Slow pages\n## Findings\n{analysis}## Solution\n\
             Keep prices in Redis instead of asking."
        );
        let work_order = plan.replace("instead of asking", "for a minute");
        assert_eq!(found(Tool::Plan, Outcome::Passed, &work_order), [""; 0]);
        let text = found(Tool::Plan, Outcome::Passed, &plan).remove(0);
        assert!(
            text.ends_with("\nSolution:\nKeep prices in Redis instead of asking.")
                && text.len() < 900,
            "{text}"
        );
    }

    #[test]
    fn an_approved_plan_is_kept_without_its_code() {
        let plan = "# Plan: Cache prices\n## 1. Add a field\nAfter line 30, add:\n```\nttl: u32\n```\n\
            ## Risks\n- Stale prices";
        assert_eq!(
            found(Tool::Plan, Outcome::Passed, plan),
            ["Approved plan: Cache prices\n1. Add a field\nRisks:\n- Stale prices"]
        );
        assert_eq!(found(Tool::Plan, Outcome::Void, plan), [""; 0]);
    }
}
