//! The tools as the model sees them. Every word here is paid for in each session, so they are few.

use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Value, json};

fn tool(
    name: &'static str,
    description: &'static str,
    read_only: bool,
    required: &[&str],
    properties: Value,
) -> Tool {
    let schema = [
        ("type", json!("object")),
        ("properties", properties),
        ("required", json!(required)),
    ];
    let schema: serde_json::Map<_, _> = schema
        .into_iter()
        .map(|(key, value)| (key.to_string(), value))
        .collect();
    Tool::new(name, description, schema).annotate(
        ToolAnnotations::new()
            .read_only(read_only)
            .destructive(false)
            .open_world(false),
    )
}

pub fn tools() -> Vec<Tool> {
    let (text, flag, whole) = (
        json!({"type": "string"}),
        json!({"type": "boolean"}),
        json!({"type": "integer", "minimum": 0}),
    );
    let texts = json!({"type": "array", "items": text});
    let share = json!({"type": "number", "minimum": 0, "maximum": 1});
    let one_of = |names: &[&str]| json!({"type": "string", "enum": names});
    let budget =
        json!({"type": "integer", "minimum": 0, "description": "Most tokens in the answer"});
    let time = json!({"type": "string", "description": "7d, yesterday, 2026-01-02"});
    let types = [
        "decision",
        "bugfix",
        "discovery",
        "preference",
        "gotcha",
        "pattern",
        "architecture",
        "best_practice",
        "general",
    ];
    vec![
        tool(
            "memory_search",
            "Search past sessions of this project. Returns ids, titles and snippets. No query lists the newest.",
            true,
            &[],
            json!({
                "query": text, "project": texts, "all": {"type": "boolean", "description": "Every project"},
                "kind": {"type": "array", "items": one_of(&["insight", "observation", "summary", "note", "message"])},
                "type": texts, "topic": texts, "role": {"type": "array", "items": one_of(&["user", "assistant"])},
                "file": texts, "session": texts, "since": time, "until": time, "min_quality": share, "min_similarity": share,
                "agents": {"type": "boolean", "description": "Sub-agent work only"}, "sidechains": flag,
                "agent_id": texts, "parent_session": texts, "mode": one_of(&["hybrid", "text", "semantic"]),
                "limit": whole, "recent": {"type": "integer", "minimum": 0, "description": "Like limit, but newest first"},
                "budget": budget,
            }),
        ),
        tool(
            "memory_get",
            "Read entries in full, by id.",
            true,
            &["ids"],
            json!({
                "ids": {"type": "array", "items": whole},
                "context": {"type": "integer", "minimum": 0, "description": "Messages to add on each side"},
                "budget": budget,
            }),
        ),
        tool(
            "memory_context",
            "A ready brief on a task, or with no query on the project.",
            true,
            &[],
            json!({"query": text, "budget": budget}),
        ),
        tool(
            "memory_capture",
            "Capture the current session now, optionally with your own summary and decisions.",
            false,
            &[],
            json!({"summary": text, "topics": texts, "decisions": texts}),
        ),
        tool(
            "memory_remember",
            "Store a lasting fact, decision or preference, worded to make sense on its own.",
            false,
            &["text"],
            json!({
                "text": text, "type": one_of(&types), "tags": texts,
                "global": {"type": "boolean", "description": "For every project"},
                "replaces": {"type": "integer", "description": "Id of the memory that this outdates"},
            }),
        ),
        tool(
            "memory_feedback",
            "Say whether a memory helped. An unhelpful one is no longer injected.",
            false,
            &["id", "helpful"],
            json!({"id": whole, "helpful": flag}),
        ),
        tool(
            "memory_stats",
            "Counts of what is stored.",
            true,
            &[],
            json!({}),
        ),
    ]
}
