//! The tools as the model sees them. Every word here is paid for in each session, so they are few.

use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Map, Value, json};

const KINDS: [&str; 7] = [
    "insight",
    "observation",
    "summary",
    "note",
    "message",
    "commit",
    "command",
];

/// The types that the model is offered. Those of summaries would only mislead it.
const TYPES: [&str; 10] = [
    "decision",
    "bugfix",
    "discovery",
    "preference",
    "howto",
    "gotcha",
    "pattern",
    "architecture",
    "best_practice",
    "general",
];

#[derive(PartialEq)]
enum Access {
    Reads,
    Writes,
}

pub fn tools() -> Vec<Tool> {
    vec![
        tool(
            "memory_search",
            "Search past sessions of this project. Returns ids, titles and snippets. No query \
             lists the newest.",
            Access::Reads,
            &[],
            search_properties(),
        ),
        tool(
            "memory_get",
            "Read entries in full by id, or a session's prompts and answers.",
            Access::Reads,
            &[],
            json!({
                "ids": list_of(whole()),
                "context": described(whole(), "Messages to add on each side"),
                "session": text(),
                "after": described(whole(), "Read the session on from this id"),
                "budget": budget(),
            }),
        ),
        tool(
            "memory_context",
            "A ready brief on a task, or with no query on the project.",
            Access::Reads,
            &[],
            json!({"query": text(), "budget": budget()}),
        ),
        tool(
            "memory_capture",
            "Capture the current session now, optionally with your own summary and decisions.",
            Access::Writes,
            &[],
            json!({"summary": text(), "topics": list_of(text()), "decisions": list_of(text())}),
        ),
        tool(
            "memory_remember",
            "Store a lasting fact, decision or preference, worded to make sense on its own.",
            Access::Writes,
            &["text"],
            json!({
                "text": text(),
                "type": one_of(&TYPES),
                "tags": list_of(text()),
                "global": described(flag(), "For every project"),
                "replaces": {
                    "type": "integer",
                    "description": "Id of the memory that this outdates",
                },
            }),
        ),
        tool(
            "memory_feedback",
            "Say whether a memory helped. An unhelpful one is no longer recalled.",
            Access::Writes,
            &["id", "helpful"],
            json!({"id": whole(), "helpful": flag()}),
        ),
        tool(
            "memory_stats",
            "Counts of what is stored.",
            Access::Reads,
            &[],
            json!({}),
        ),
        tool(
            "memory_sessions",
            "List past sessions with titles, commits and pull requests: the newest, or those \
             about a query.",
            Access::Reads,
            &[],
            json!({
                "query": text(),
                "since": described(text(), "7d, monday, last week"),
                "until": text(),
                "branch": text(),
                "all": described(flag(), "Every project"),
                "limit": whole(),
            }),
        ),
        tool(
            "memory_blame",
            "Why is this code here? The past turns behind it.",
            Access::Reads,
            &["target"],
            json!({"target": described(text(), "FILE, FILE:LINE or COMMIT")}),
        ),
    ]
}

/// The names of the tools that change nothing.
pub fn read_only_tools() -> Vec<String> {
    let mut names = Vec::new();
    for tool in tools() {
        if tool
            .annotations
            .is_some_and(|hints| hints.read_only_hint == Some(true))
        {
            names.push(tool.name.into_owned());
        }
    }
    names
}

fn search_properties() -> Value {
    let texts = list_of(text());
    let time = described(text(), "7d, yesterday, 2026-01-02");
    let outcome = one_of(&["passed", "failed"]);
    let share = json!({"type": "number", "minimum": 0, "maximum": 1});
    json!({
        "query": text(),
        "project": texts,
        "all": described(flag(), "Every project"),
        "kind": list_of(one_of(&KINDS)),
        "outcome": described(outcome, "Of shell commands; failed finds errors"),
        "type": texts,
        "topic": texts,
        "role": list_of(one_of(&["user", "assistant"])),
        "file": texts,
        "session": texts,
        "since": time,
        "until": time,
        "min_quality": share,
        "min_similarity": share,
        "pinned": flag(),
        "agents": described(flag(), "Sub-agent work only"),
        "sidechains": flag(),
        "agent_id": texts,
        "parent_session": texts,
        "mode": one_of(&["hybrid", "text", "semantic"]),
        "limit": whole(),
        "recent": described(whole(), "Like limit, but newest first"),
        "budget": budget(),
    })
}

fn tool(
    name: &'static str,
    description: &'static str,
    access: Access,
    required: &[&str],
    properties: Value,
) -> Tool {
    let mut schema = Map::new();
    schema.insert("type".into(), json!("object"));
    schema.insert("properties".into(), properties);
    schema.insert("required".into(), json!(required));
    let annotations = ToolAnnotations::new()
        .read_only(access == Access::Reads)
        .destructive(false)
        .open_world(false);
    Tool::new(name, description, schema).annotate(annotations)
}

fn text() -> Value {
    json!({"type": "string"})
}

fn flag() -> Value {
    json!({"type": "boolean"})
}

fn whole() -> Value {
    json!({"type": "integer", "minimum": 0})
}

fn budget() -> Value {
    described(whole(), "Most tokens in the answer")
}

fn one_of(names: &[&str]) -> Value {
    json!({"type": "string", "enum": names})
}

fn list_of(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn described(mut schema: Value, description: &str) -> Value {
    schema["description"] = description.into();
    schema
}
