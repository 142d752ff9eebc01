//! claude-mem's database and Codex CLI's rollouts.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::*;

const TOKEN: &str = concat!("ghp_", "0123456789abcdefghijklmnopqrstuvwxyz");

/// The database, and the connection of a worker that still has it open.
fn claude_mem(home: &Home) -> (PathBuf, rusqlite::Connection) {
    let path = home.path.join(".claude-mem/claude-mem.db");
    write(&path, "");
    let worker = rusqlite::Connection::open(&path).unwrap();
    let rows = format!(
        r#"PRAGMA journal_mode = WAL;
        CREATE TABLE sdk_sessions (content_session_id, memory_session_id, project);
        INSERT INTO sdk_sessions VALUES ('s1', 'm1', 'shop'), ('s2', 'm2', 'shop/hotfix');
        CREATE TABLE observations (memory_session_id, project, type, title, subtitle, facts, files_modified, created_at_epoch);
        INSERT INTO observations VALUES
            ('m2', 'shop/hotfix', 'feature', 'CART CACHE', 'KEYED BY LOCALE', '["EXPIRES HOURLY"]', NULL, 1767312000000),
            ('m1', 'shop', 'feature', 'Cart cache', 'Keyed by locale', '["Expires hourly"]', 'src/cart.rs', 1767225600);
        CREATE TABLE session_summaries (memory_session_id, project, request, completed, created_at_epoch);
        INSERT INTO session_summaries VALUES ('m1', 'shop', 'Cache the cart', 'Cached', 1767225601), ('m1', 'shop', 'Cache the cart', 'Cached', 1767225602);
        CREATE TABLE user_prompts (content_session_id, prompt_number, prompt_text, created_at_epoch);
        INSERT INTO user_prompts VALUES ('s1', 1, 'Deploy with {TOKEN}', 1767225500);"#
    );
    worker.execute_batch(&rows).unwrap();
    (path, worker)
}

#[test]
fn claude_mems_rows_come_once_into_our_project() {
    let home = Home::new();
    home.note(&["A note of our own"]);
    let (path, worker) = claude_mem(&home);
    worker.execute_batch("BEGIN IMMEDIATE").unwrap();
    let before = std::fs::read(&path).unwrap();
    assert_has(
        &home.run(&["install", "--no-model"]),
        "Found claude-mem's database",
    );
    assert_has(
        &home.run(&["import", path.to_str().unwrap()]),
        "New:     1 message, 1 observation, 1 summary",
    );
    assert_has(
        &home.run(&["import", path.to_str().unwrap()]),
        "New:     nothing",
    );

    let found = &home.search(&["--kind", "observation"])[0];
    assert_eq!(
        found["text"],
        "Cart cache\nKeyed by locale\n- Expires hourly"
    );
    assert_eq!(
        [&found["type"], &found["origin"], &found["created_at"]],
        ["feature", "import", "2026-01-01T00:00:00Z"]
    );
    assert_eq!(
        (&found["files"], home.count("projects")),
        (&json!(["src/cart.rs"]), 1)
    );
    assert!(!home.is_on_disk(TOKEN) && std::fs::read(&path).unwrap() == before);
}

#[test]
fn a_prompt_from_claude_mem_and_its_record_are_one_message() {
    for transcript_first in [true, false] {
        let home = Home::new();
        let mut session = home.session("s1");
        session.user(&format!("Deploy with {TOKEN}")).save();
        let mut paths = [claude_mem(&home).0, session.path.clone()];
        paths.rotate_left(usize::from(transcript_first));
        paths.iter().for_each(|path| drop(home.import(path)));
        assert_eq!((home.count("messages"), home.count("projects")), (1, 1));
    }
}

#[test]
fn a_codex_rollout_feeds_the_same_rules() {
    let home = Home::new();
    let said = |kind: &str, text: &str| ("event_msg", json!({"type": kind, "message": text}));
    let call = |id: &str, name: &str, arguments: Value| {
        (
            "response_item",
            json!({"type": "function_call", "name": name, "call_id": id, "arguments": arguments.to_string()}),
        )
    };
    let output = |id: &str, code: u8, text: &str| {
        let output = format!("Process exited with code {code}\nOutput:\n{text}");
        (
            "response_item",
            json!({"type": "function_call_output", "call_id": id, "output": output}),
        )
    };
    let records = [
        (
            "session_meta",
            json!({"id": "rollout-1", "cwd": home.project, "cli_version": "0.120.0"}),
        ),
        (
            "response_item",
            json!({"type": "message", "role": "user", "content": "<environment_context>"}),
        ),
        said(
            "user_message",
            "From now on, run the tests before each commit.",
        ),
        call("c1", "exec_command", json!({"cmd": "cargo test"})),
        output("c1", 101, "error[E0308]: mismatched types"),
        said("agent_message", "The `total` field is a float in the cart."),
        call(
            "c2",
            "apply_patch",
            json!({"input": "*** Update File: src/a.rs\n*** Add File: src/b.rs"}),
        ),
        output("c2", 0, "Success."),
        call(
            "c3",
            "shell",
            json!({"command": ["bash", "-lc", "cargo test"]}),
        ),
        output("c3", 0, "ok"),
        said("agent_message", "The tests pass now."),
    ];
    let line = |(second, (kind, payload)): (usize, &(&str, Value))| {
        json!({"timestamp": format!("2026-01-01T00:00:{second:02}Z"), "type": kind, "payload": payload}).to_string()
            + "\n"
    };
    let path = home.path.join("rollout.jsonl");
    write(
        &path,
        records.iter().enumerate().map(line).collect::<String>(),
    );
    assert_has(
        &home.run(&["import", "../rollout.jsonl"]),
        "3 messages, 2 observations, 1 summary",
    );
    let fix = &home.search(&["--type", "bugfix"])[0];
    assert_eq!(
        (&fix["files"], &fix["source"]["host"]),
        (&json!(["src/a.rs", "src/b.rs"]), &json!("codex"))
    );
    assert_has(
        &home.run(&["import", "../rollout.jsonl"]),
        "New:     nothing",
    );
}

#[test]
fn an_unknown_format_gets_the_list_of_known_ones() {
    let home = Home::new();
    for content in ["Dear diary", "{\"level\":\"info\"}\n", "a,b\n1,2\n"] {
        write(&home.project.join("file.jsonl"), content);
        home.refuses(
            &["import", "file.jsonl"],
            1,
            "Codex CLI rollouts, claude-mem's database",
        );
    }
    assert_has(&home.run(&["import", "."]), "1 file of no known format");
    home.refuses(&["import", "missing.jsonl"], 1, "missing.jsonl");
}

#[test]
fn two_rollouts_may_use_the_same_call_ids() {
    let home = Home::new();
    for (session, file) in [("first", "src/a.rs"), ("second", "src/b.rs")] {
        let patch = json!({"input": format!("*** Update File: {file}")}).to_string();
        let records = [
            ("session_meta", json!({"id": session, "cwd": home.project})),
            (
                "event_msg",
                json!({"type": "user_message", "message": format!("Tidy {file}")}),
            ),
            (
                "response_item",
                json!({"type": "function_call", "name": "apply_patch", "call_id": "call_1",
                       "arguments": patch}),
            ),
            (
                "response_item",
                json!({"type": "function_call_output", "call_id": "call_1", "output": "Success."}),
            ),
        ];
        let lines = records.map(|(kind, payload)| {
            json!({"timestamp": "2026-01-01T00:00:00Z", "type": kind, "payload": payload})
                .to_string()
        });
        let path = home.path.join(format!("{session}.jsonl"));
        write(&path, lines.join("\n") + "\n");
        home.import(&path);
        let summaries = home.search(&["--type", "turn", "--session", session]);
        assert_eq!(summaries[0]["files"], json!([file]));
    }
}
