//! Decisions that the person made through a tool: answers to questions, and approved plans.

use super::{Finding, Turn, mentions, observation};
use crate::domain::{Action, Place, Role, Tool};
use crate::text::{self, prose, prose::Phrases, prose::Shape};

pub fn find(turn: &Turn) -> Vec<Finding> {
    let passed = |tool| {
        turn.actions
            .iter()
            .filter(move |action| action.passed(tool))
    };
    passed(Tool::Question)
        .flat_map(answers)
        .chain(passed(Tool::Plan).filter_map(plan))
        .collect()
}

fn by_person(action: &Action) -> Place {
    Place {
        role: Some(Role::User),
        ..action.place.clone()
    }
}

fn answers(action: &Action) -> Vec<Finding> {
    let decision = |line: &str| {
        let mut parts = line.split('\t');
        let (question, answer) = (
            parts.next()?,
            parts.next()?.trim_end_matches("(Recommended)").trim(),
        );
        let only_asks_leave = Phrases::of(question).starts(&[
            "ready",
            "proceed",
            "continue",
            "shall i proceed",
            "should i proceed",
            "should i continue",
        ]);
        if answer.is_empty() || answer.ends_with('?') || only_asks_leave {
            return None;
        }
        let meaning = parts
            .next()
            .filter(|meaning| !meaning.is_empty())
            .map_or_else(String::new, |meaning| format!(" ({meaning})"));
        let mut finding = observation(
            "decision",
            &[&format!("{question} → {answer}{meaning}")],
            "",
            0.95,
            &by_person(action),
        );
        finding.content.title = Some(format!(
            "{} → {}",
            text::clip(question, 70),
            text::clip(answer, 50)
        ));
        Some(finding)
    };
    action
        .result
        .detail
        .iter()
        .flat_map(|detail| detail.lines())
        .filter_map(decision)
        .collect()
}

/// A plan's title and as much of its prose as gives the gist.
fn plan(action: &Action) -> Option<Finding> {
    let plan = action.result.detail.as_ref().or(action.input.as_ref())?;
    let all = prose::unwrapped_blocks(plan);
    // A line that only introduces code says nothing without it.
    let is_prose = |(index, block): &(usize, &prose::Block)| {
        let leads_to_code = block.text.ends_with(':')
            && all
                .get(index + 1)
                .is_some_and(|next| next.shape == Shape::Other);
        block.shape != Shape::Other && !leads_to_code
    };
    let blocks: Vec<_> = all
        .iter()
        .enumerate()
        .filter(is_prose)
        .map(|(_, block)| block)
        .collect();
    let (first, rest) = blocks.split_first()?;
    let title = prose::plain(first.text);
    let mut text = format!(
        "Approved plan: {}",
        title.trim_start_matches("Plan:").trim()
    );
    let taken = add_gist(&mut text, rest, 700);
    // A plan that opens with a long analysis says only later what is to be done.
    if let Some(start) = rest
        .iter()
        .position(|block| heads_the_remedy(block))
        .filter(|start| *start >= taken)
    {
        let limit = text.len() + 350;
        add_gist(&mut text, &rest[start..], limit);
    }
    let mut finding = observation("decision", &[&text], "", 0.9, &by_person(action));
    finding.content.title = text.lines().next().map(|line| text::clip(line, 100));
    finding.content.files = mentions::files(plan, &[]);
    Some(finding)
}

#[rustfmt::skip]
fn heads_the_remedy(block: &prose::Block) -> bool {
    block.shape == Shape::Heading && Phrases::of(block.text).has(&[
        "solution", "approach", "recommended", "recommendation", "recommendations", "proposed", "changes", "steps",
        "implementation plan", "fix", "fixes",
    ])
}

/// Adds lines to `text` until it passes `limit` bytes, and returns how many blocks that took.
fn add_gist(text: &mut String, blocks: &[&prose::Block], limit: usize) -> usize {
    for (index, block) in blocks.iter().enumerate() {
        let line = match block.shape {
            Shape::Heading
                if blocks
                    .get(index + 1)
                    .is_none_or(|next| next.shape == Shape::Heading) =>
            {
                if !block
                    .text
                    .trim_start_matches("Step ")
                    .starts_with(|c: char| c.is_ascii_digit())
                {
                    continue;
                }
                prose::plain(block.text)
            }
            Shape::Heading => format!("{}:", prose::plain(block.text).trim_end_matches(':')),
            Shape::Item(_) => format!("- {}", block.text),
            _ => block.text.to_string(),
        };
        if text.len() > limit && !text.ends_with(':') {
            return index;
        }
        text.push('\n');
        text.push_str(&text::clip(&line, 600));
    }
    blocks.len()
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
        let answers = "Which queue?\tRedis (Recommended)\tNo new server\nReady to start?\tYes\t\nWhich region?\tWhat is cheapest?\t";
        assert_eq!(
            found(Tool::Question, Outcome::Passed, answers),
            ["Which queue? → Redis (No new server)"]
        );
    }

    #[test]
    fn a_long_analysis_does_not_crowd_out_what_was_chosen() {
        let analysis = "- Each page view asks the database for the price again\n".repeat(30);
        let plan = format!(
            "# Slow pages\n## Findings\n{analysis}## Solution\nKeep prices in Redis for a minute."
        );
        let text = found(Tool::Plan, Outcome::Passed, &plan).remove(0);
        assert!(
            text.ends_with("\nSolution:\nKeep prices in Redis for a minute.") && text.len() < 900,
            "{text}"
        );
    }

    #[test]
    fn an_approved_plan_is_kept_without_its_code() {
        let plan = "# Plan: Cache prices\n## 1. Add a field\nAfter line 30, add:\n```\nttl: u32\n```\n## Risks\n- Stale prices";
        assert_eq!(
            found(Tool::Plan, Outcome::Passed, plan),
            ["Approved plan: Cache prices\n1. Add a field\nRisks:\n- Stale prices"]
        );
        assert_eq!(found(Tool::Plan, Outcome::Void, plan), [""; 0]);
    }
}
