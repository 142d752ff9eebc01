//! Scores search on LoCoMo (Maharana et al. 2024), through the command line alone.
//!
//! Each conversation is imported as transcripts into a store of its own, and each question that has
//! evidence is searched for, as typed, among the messages.

#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeSet;

use clap::Parser;
use serde_json::{Value, json};

use support::Home;

#[derive(Parser)]
struct Options {
    /// locomo10.json from github.com/snap-research/locomo
    #[arg(long)]
    file: Option<std::path::PathBuf>,
    /// Any mode but text needs the model's folder in AFTERWORD_TEST_MODEL
    #[arg(long, default_value = "hybrid")]
    mode: String,
    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

fn text(value: &Value) -> &str {
    value.as_str().expect("this is not LoCoMo's format")
}

/// Session 3 gets the id `D3`, and its messages keep theirs, such as `D3:14`.
fn import(home: &Home, conversation: &Value) {
    for (label, turns) in conversation.as_object().unwrap() {
        let (Some(number), Some(turns)) = (label.strip_prefix("session_"), turns.as_array()) else {
            continue;
        };
        let start = jiff::civil::DateTime::strptime(
            "%I:%M %p on %d %B, %Y",
            text(&conversation[format!("{label}_date_time")]),
        );
        let mut session = home.session(&format!("D{number}"));
        session.clock = jiff::tz::TimeZone::UTC
            .to_timestamp(start.unwrap())
            .unwrap()
            .as_second();
        for turn in turns {
            let role = if turn["speaker"] == conversation["speaker_a"] {
                "user"
            } else {
                "assistant"
            };
            let said = format!("{}: {}", text(&turn["speaker"]), text(&turn["text"]));
            session.record(role, json!(said), json!({"uuid": turn["dia_id"]}));
        }
        session.save();
    }
    home.run(&["import"]);
}

fn main() {
    let Options {
        file: Some(file),
        mode,
        ..
    } = Options::parse()
    else {
        return println!(
            "To score search on LoCoMo: cargo bench --bench locomo -- --file locomo10.json"
        );
    };
    let samples: Vec<Value> =
        serde_json::from_str(&support::read(file)).expect("this is not LoCoMo's format");
    let message_id = regex::Regex::new(r"D\d+:\d+").unwrap();
    let (mut questions, mut recall, mut first_hits) = (0.0, 0.0, 0.0);
    for sample in &samples {
        let home = if mode == "text" {
            Home::new()
        } else {
            Home::with_model()
        };
        import(&home, &sample["conversation"]);
        if mode != "text" {
            home.run(&["work"]);
        }
        for item in sample["qa"].as_array().unwrap() {
            let listed = item["evidence"].to_string();
            let evidence: BTreeSet<&str> = message_id
                .find_iter(&listed)
                .map(|id| id.as_str())
                .collect();
            if evidence.is_empty() {
                continue;
            }
            let hits = home.json(&[
                "search",
                "--all",
                "--kind",
                "message",
                "--mode",
                &mode,
                "--",
                text(&item["question"]),
            ]);
            let holds_evidence = |hit: &Value| {
                evidence
                    .iter()
                    .any(|id| id.split(':').next() == hit["session_id"].as_str())
            };
            questions += 1.0;
            recall += hits
                .iter()
                .filter(|hit| evidence.contains(text(&hit["uuid"])))
                .count() as f64
                / evidence.len() as f64;
            first_hits += f64::from(u8::from(hits.first().is_some_and(holds_evidence)));
        }
    }
    println!(
        "{questions} questions, {mode}: recall@10 {:.3}, hit@1 {:.3}",
        recall / questions,
        first_hits / questions
    );
}
