//! The real Gemini CLI and Copilot CLI, against a scripted model.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;

const RULE: &str = "Never deploy on a Friday, because nobody is on call.";
const NOTE: &str = "Cart totals are kept in whole cents, because floats lose pennies.";

/// Copilot CLI writes a turn's end after its hooks, so it is the worker that reads it.
fn home_for(host: &str) -> Home {
    let mut home = Home::new();
    home.set("AFTERWORD_WORKER_AUTO", (host == "copilot").to_string());
    home
}

fn await_message(home: &Home, text: &str) {
    eventually("the last reply was captured", || {
        let messages = home.texts(&["--kind", "message"]);
        messages.iter().any(|message| message.starts_with(text))
    });
}

/// What Claude Code has learned, by way of its hook.
fn learn_in_claude_code(home: &Home) {
    let mut session = home.session("earlier");
    session.user("What should we keep in mind?");
    session.assistant(&format!("★ Remember (preference): {RULE}"));
    home.fire("Stop", &session);
}

/// So that only a prompt or a failure can recall a note.
fn remove_session_start(settings: &Path) {
    let mut value: Value = serde_json::from_str(&read(settings)).unwrap();
    let hooks = value["hooks"].as_object_mut().unwrap();
    hooks.remove("SessionStart").unwrap();
    write(settings, value.to_string());
}

fn remembers_across_hosts(host: &'static str) {
    let home = home_for(host);
    let client = Client::new(host, &home);
    home.run(&["install", "--host", host]);
    home.configure("capture.ask", "always");
    learn_in_claude_code(&home);

    let replies = json!([
        [{"text": "I will look."}, {"mcp": "memory_search", "input": {"query": "Friday"}}],
        [{"shell": "echo 1 > cart.py && git add . && git commit -m 'Add the cart'"}],
        [{"text": format!("Done.\n\n★ Remember (decision): {NOTE}")}],
    ]);
    let answered = client.ask("Add a cart.", replies);
    let first = &answered.requests[0];
    assert_eq!(first.matches(RULE).count(), 1);
    assert_eq!(first.matches("Remember (TYPE)").count(), 1);
    assert!(answered.request_with("I will look.").matches(RULE).count() > 1);

    await_message(&home, "Done.");
    let found = home.search(&["--type", "decision"]);
    assert_eq!((found.len(), &found[0]["text"]), (1, &json!(NOTE)));
    assert_eq!(found[0]["source"]["host"], host);
    assert_eq!(home.texts(&["--kind", "commit"]), ["Add the cart"]);
    let session = found[0]["session_id"].as_str().unwrap();
    assert_eq!(home.dialogue(session)[..2], ["Add a cart.", "I will look."]);
    let captured = home.content();
    assert_has(&home.run(&["import"]), "New:     nothing");
    assert_same(&home.content(), &captured, "after an import");

    let brief = home.injected("SessionStart", &home.session("later"), json!({}));
    assert_has(&brief, NOTE);
    // With the arguments that `resume` gives.
    let resumed = client.run("And then?", &["--resume", session], json!([]));
    resumed.request_with("I will look.");
    await_message(&home, "OK.");
    assert_eq!(home.dialogue(session)[3..], ["And then?", "OK."]);
}

fn recalls_at_a_prompt_and_a_failure(host: &'static str, settings: &str) {
    let home = home_for(host);
    let client = Client::new(host, &home);
    home.run(&["install", "--host", host, "--project"]);
    remove_session_start(&home.project.join(settings));
    let mut session = home.session("earlier");
    session.user("What did we learn?");
    session.assistant(&format!("★ Remember (decision): {NOTE}"));
    let cause = "POOL_SIZE is too small for the report's eight queries.";
    session.user("Fix the report.");
    session.fix("error: zebra pool exhausted", cause, "src/pool.rs");
    home.fire("Stop", &session);

    let replies = json!([
        [{"shell": "echo 'error: zebra pool exhausted'; exit 3"}],
        [{"mcp": "memory_remember", "input": {"text": "The warehouse closes at noon."}}],
    ]);
    let answered = client.ask(
        "Why are cart totals kept in whole cents and not floats?",
        replies,
    );
    assert_has(&answered.requests[0], NOTE);
    assert_lacks(&answered.requests[0], "POOL_SIZE");
    assert_has(&answered.requests[1], "POOL_SIZE");
    await_message(&home, "OK.");
    let failed = home.texts(&["--outcome", "failed"]);
    assert!(failed.iter().any(|line| line.ends_with("exit 3")));
    assert_eq!(
        home.texts(&["--kind", "note"]),
        ["The warehouse closes at noon."]
    );
}

#[test]
#[ignore = "needs the clients in AFTERWORD_TEST_HOSTS"]
fn gemini_remembers_across_hosts() {
    remembers_across_hosts("gemini");
}

#[test]
#[ignore = "needs the clients in AFTERWORD_TEST_HOSTS"]
fn copilot_remembers_across_hosts() {
    remembers_across_hosts("copilot");
}

#[test]
#[ignore = "needs the clients in AFTERWORD_TEST_HOSTS"]
fn gemini_recalls_at_a_prompt_and_a_failure() {
    recalls_at_a_prompt_and_a_failure("gemini", ".gemini/settings.json");
}

#[test]
#[ignore = "needs the clients in AFTERWORD_TEST_HOSTS"]
fn copilot_recalls_at_a_prompt_and_a_failure() {
    recalls_at_a_prompt_and_a_failure("copilot", ".github/hooks/afterword.json");
}

#[test]
#[ignore = "needs the clients in AFTERWORD_TEST_HOSTS"]
fn copilot_does_nothing_twice_through_claudes_settings() {
    let home = home_for("copilot");
    let client = Client::new("copilot", &home);
    home.run(&["install", "--project"]);
    home.configure("capture.ask", "always");
    learn_in_claude_code(&home);
    // It shows that the client does run the hooks in these settings.
    let witness =
        json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "touch ran"}]}]}});
    write(
        &home.project.join(".claude/settings.local.json"),
        witness.to_string(),
    );

    let alone = client.ask("First.", json!([]));
    assert!(home.project.join("ran").exists());
    assert_lacks(&alone.requests[0], RULE);
    assert_eq!(home.count("messages"), 2);

    home.run(&["install", "--host", "copilot"]);
    let task =
        json!({"agent_type": "explore", "name": "a", "description": "Look", "prompt": "Go."});
    let both = client.ask(
        "Second.",
        json!([[{"tool": "task", "input": task}], [{"text": "Done."}]]),
    );
    assert_eq!(both.requests[0].matches(RULE).count(), 1);
    assert_eq!(both.requests[0].matches("Remember (TYPE)").count(), 1);
    await_message(&home, "Done.");
    let messages = home.search(&["--kind", "message"]);
    let of_host = |host: &str| {
        let hosts = messages.iter().map(|message| &message["source"]["host"]);
        hosts.filter(|own| *own == host).count()
    };
    assert_eq!((of_host("claude-code"), of_host("copilot")), (2, 6));
    assert_eq!(home.count("agents"), 1);
}
