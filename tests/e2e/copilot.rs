//! Copilot CLI, without its client.

use std::fs::File;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::*;

const HOST: &str = "copilot";
const CART: &str = "c734bce4-d59c-41bb-8c1c-5d40eb2be694";

fn transcript(home: &Home, session: &str) -> PathBuf {
    let history = home.path.join(".copilot/session-state");
    history.join(session).join("events.jsonl")
}

/// Writes session `s1`. Each event has the second at which it happened, which is also its id.
fn save(home: &Home, events: &[(u32, &str, Value)]) {
    let start = json!({"sessionId": "s1", "context": {"cwd": home.project}});
    let mut lines = String::new();
    for (second, kind, data) in [(0, "session.start", start)].iter().chain(events) {
        let (id, at) = (
            format!("e{second}"),
            format!("2026-01-05T10:00:{second:02}Z"),
        );
        lines += &format!(
            "{}\n",
            json!({"type": kind, "data": data, "id": id, "timestamp": at})
        );
    }
    write(&transcript(home, "s1"), lines);
}

fn said(second: u32, kind: &'static str, text: &str) -> (u32, &'static str, Value) {
    (second, kind, json!({"content": text}))
}

fn stop(home: &Home) {
    home.hook_of(HOST, json!({"hook_event_name": "Stop", "session_id": "s1"}));
}

#[test]
fn recorded_sessions_are_imported() {
    let home = Home::new();
    home.restore_history(HOST);
    write(
        &transcript(&home, CART).with_file_name("files/data.jsonl"),
        "{}\n",
    );
    assert_has(&home.run(&["import"]), "Skipped: nothing");

    assert_eq!(home.dialogue(CART)[0], "Make the cart print its total.");
    assert!(!home.is_on_disk("CTX-") && !home.is_on_disk("print(totl)\n"));
    let expected = [
        "Approved plan: Use Redis.",
        "Which queue? → Redis",
        "Cart totals are kept in whole cents, because floats lose pennies.",
    ];
    assert_eq!(home.texts(&["--type", "decision"]), expected);
    let commit = &home.search(&["--kind", "commit"])[0];
    assert_eq!(commit["text"], "Print the cart total");
    assert_eq!(commit["branch"], "main");
    assert_has(
        &home.search(&["--outcome", "failed"])[0].to_string(),
        "NameError",
    );
    assert_has(
        &home.run(&["search", "--agent-tree", "--session", CART]),
        "Find users",
    );
    assert_has(
        &home.run(&["resume", "--print", CART]),
        "copilot --resume c734bce4-",
    );
}

#[test]
fn a_patch_edits_each_of_its_files() {
    let home = Home::new();
    let patch = "*** Begin Patch\n*** Update File: a.rs\n*** Add File: src/b.rs\n*** End Patch";
    let call = json!({"toolCallId": "c", "toolName": "apply_patch", "arguments": patch});
    save(
        &home,
        &[
            said(1, "user.message", "Split the module."),
            (2, "tool.execution_start", call),
            (
                3,
                "tool.execution_complete",
                json!({"toolCallId": "c", "success": true}),
            ),
        ],
    );
    stop(&home);
    for file in ["a.rs", "src/b.rs"] {
        let edit = format!(r#""target":"{file}","result":{{"outcome":"passed"}}"#);
        assert_has(&home.content().join("\n"), &edit);
    }
}

#[test]
fn a_rewind_shows_in_the_file_being_cut_short() {
    let home = Home::new();
    let note = "★ Remember (howto): Deploy with `make ship`, because CI cannot reach the host.";
    let mut events = vec![
        said(1, "user.message", "Hello."),
        said(2, "user.message", "How do we deploy?"),
        said(3, "assistant.message", note),
    ];
    save(&home, &events);
    stop(&home);
    assert_eq!(home.search(&["--type", "howto"]).len(), 1);
    events.splice(1.., [said(4, "user.message", "Never mind.")]);
    save(&home, &events);
    stop(&home);
    assert!(home.search(&["--type", "howto"]).is_empty());
}

#[test]
fn the_worker_reads_what_reaches_the_disk_after_stop() {
    let mut home = Home::new();
    home.note(&["It creates the store."]);
    home.set("AFTERWORD_WORKER_AUTO", "true");
    // While its lock is taken, the hook starts no worker that could outrun the test.
    let lock = File::create(home.path.join("afterword/afterword.db-worker.lock")).unwrap();
    lock.lock().unwrap();
    stop(&home);
    let prompt = said(1, "user.message", "Hello.");
    save(&home, &[prompt, said(2, "assistant.message", "Late.")]);
    drop(lock);
    home.attempt(&["work"]);
    assert_eq!(home.dialogue("s1"), ["Hello.", "Late."]);
}

#[test]
fn a_turns_last_message_does_not_wait_for_a_batch() {
    let mut home = Home::new();
    home.configure("embedding.enabled", "false");
    home.note(&["It creates the store."]);
    // A worker has run just now, so the next batch is far off.
    home.run(&["work"]);
    home.set("AFTERWORD_WORKER_AUTO", "true");
    save(&home, &[said(1, "user.message", "Hello.")]);
    stop(&home);
    eventually("the worker has read the transcript again", || {
        let waiting = "SELECT count(*) FROM jobs WHERE kind = 'catch-up'";
        home.connect().query_row(waiting, [], |row| row.get(0)) == Ok(0)
    });
}

#[test]
fn context_is_at_the_top_level_and_claudes_hook_stands_down() {
    let home = Home::new();
    home.restore_history(HOST);
    let (error, cause) = (
        "NameError: name 'totl' is not defined",
        "The cart has a typo in its total.",
    );
    home.fire(
        "Stop",
        home.session("earlier")
            .user("Fix it.")
            .fix(error, cause, "cart.py"),
    );
    let before = home.content();
    home.configure("capture.ask", "always");
    let payloads = home.recorded_payloads(HOST);
    for payload in &payloads {
        assert_eq!(home.hook(payload), Value::Null, "{payload}");
    }
    assert_eq!(home.content(), before);

    let failure = home.hook_of(HOST, payloads[3].clone());
    assert_has(failure["additionalContext"].as_str().unwrap(), "has a typo");
    let start = home.hook_of(HOST, payloads[0].clone());
    assert_has(
        start["additionalContext"].as_str().unwrap(),
        "★ Remember (TYPE)",
    );
    for payload in payloads {
        home.hook_of(HOST, payload);
    }
    let messages = home.search(&["--kind", "message", "--session", CART]);
    assert_eq!(messages.len(), 7);
    assert!(
        messages
            .iter()
            .all(|message| message["source"]["host"] == HOST)
    );
}

#[test]
fn claude_code_still_captures_when_copilot_has_started_it() {
    let mut home = Home::new();
    home.set("COPILOT_PROJECT_DIR", home.project.clone());
    home.fire("Stop", home.session("s").user("One.").assistant("Two."));
    assert_eq!(home.count("messages"), 2);
}

#[test]
fn install_adds_a_file_of_hooks_and_uninstall_takes_it_away() {
    let home = Home::new();
    let servers = home.path.join(".copilot/mcp-config.json");
    let hooks = home.path.join(".copilot/hooks/afterword.json");
    let own = r#"{"mcpServers": {"other": {"command": "other"}}}"#;
    write(&servers, own);
    home.run(&["install", "--host", HOST]);
    let installed = read(&hooks);
    let parsed: Value = serde_json::from_str(&installed).unwrap();
    assert_eq!(parsed["version"], 1);
    assert_eq!(parsed["hooks"]["Stop"][0]["timeoutSec"], 10);
    assert_lacks(&home.checks(HOST), "\"error\"");

    let binary = registered_binary();
    write(
        &hooks,
        installed.replace(&binary, &format!("{binary}-moved")),
    );
    assert_has(&home.checks(HOST), "is gone");
    home.run(&["install", "--host", HOST]);
    assert_lacks(&home.checks(HOST), "\"error\"");
    home.run(&["uninstall", "--host", HOST]);
    assert_eq!(read(&servers), own);
    assert!(!hooks.exists());
}
