//! `distill`, with a script in the model's place.

use serde_json::{Value, json};

use crate::support::*;

const ASKED: &str = "Why does the nightly report fail? Log in with password=hunter2hunter2 to see.";
const SAID: &str =
    "I looked.\nThe report opens **eight** connections\nat once, and `POOL` has four.";
const QUOTE: &str = "the report opens eight connections at once";
const NOTE: &str = "The nightly report needs a pool of at least eight connections.";
const NEWER: &str = "The nightly report uses one connection, so the pool can be small.";

/// Keeps each prompt, does what `during` says, and gives the answer.
const SCRIPT: &str = r#"cat > "$HOME/prompts/$(ls "$HOME/prompts" | wc -l)"
[ ! -e "$HOME/during" ] || . "$HOME/during"
cat "$HOME/answer""#;

fn scripted() -> Home {
    let home = Home::new();
    std::fs::create_dir(home.path.join("prompts")).unwrap();
    home.configure("embedding.enabled", "false");
    home.configure("distill.command", &json!(["sh", "-c", SCRIPT]).to_string());
    answer(&home, json!([note(NOTE)]));
    home
}

fn capture(home: &Home, session: &Transcript) {
    session.save();
    home.import(&session.path);
}

fn with_session(home: &Home, id: &str) -> Transcript {
    let mut session = home.session(id);
    capture(home, session.user(ASKED).assistant(SAID));
    session
}

fn note(text: &str) -> Value {
    json!({"type": "discovery", "text": text, "message": 2, "quote": QUOTE})
}

fn answer(home: &Home, notes: Value) {
    let fenced = format!("Here they are:\n```json\n{}\n```", json!({"notes": notes}));
    let envelope = json!({"type": "result", "result": fenced});
    write(&home.path.join("answer"), envelope.to_string());
}

fn during(home: &Home, commands: &str) {
    write(&home.path.join("during"), commands);
}

fn prompts(home: &Home) -> Vec<String> {
    let files = files_under(&home.path.join("prompts"));
    files.iter().map(read).collect()
}

fn distill(home: &Home) -> Value {
    home.json(&["distill"]).remove(0)
}

fn notes(home: &Home) -> Vec<String> {
    home.texts(&["--producer", "model"])
}

fn shown(home: &Home, id: &str) -> Value {
    home.json(&["show", id]).remove(0)
}

#[test]
fn only_a_note_with_its_quotation_is_stored() {
    let home = scripted();
    with_session(&home, "s");
    let secret = "The report logs in with password=swordfish99swordfish to the pool.";
    answer(
        &home,
        json!([
            note(NOTE),
            note(secret),
            {"text": NEWER, "message": 2, "quote": "the report opens one connection"},
            {"text": NEWER, "message": 1, "quote": QUOTE},
            {"text": NEWER, "message": 9, "quote": QUOTE},
            {"text": NEWER, "message": 2, "quote": "the"},
            {"text": NEWER, "message": 2, "quote": QUOTE, "type": "preference"},
            "nonsense",
        ]),
    );
    let estimate = home.json(&["distill", "--dry-run"]).remove(0);
    assert!(estimate["sessions"] == 1 && prompts(&home).is_empty());

    let report = distill(&home);
    assert_eq!(report["spent_tokens"], estimate["estimated_tokens"]);
    assert_eq!(
        [&report["notes"], &report["unsupported"], &report["refused"]],
        [2, 5, 1]
    );
    assert!(prompts(&home)[0].starts_with("You are afterword's note taker."));
    assert_lacks(&prompts(&home)[0], "hunter2");
    assert!(!home.is_on_disk("swordfish"));
    home.run(&["reextract"]);
    let stored = home.search(&["--producer", "model", "least"]).remove(0);
    assert_eq!(
        [&stored["text"], &stored["type"], &stored["model"]],
        [NOTE, "discovery", "sh"]
    );
}

#[test]
fn nothing_is_sent_twice() {
    let home = scripted();
    let mut session = with_session(&home, "s");
    during(&home, "sleep 1");
    let racers = [(); 2].map(|()| Home::start(&mut home.command(&["distill"]), ""));
    for mut racer in racers {
        assert!(racer.wait().unwrap().success());
    }
    assert_eq!(prompts(&home).len(), 1);

    capture(
        &home,
        session.user("And the weekly one?").assistant("It is fine."),
    );
    distill(&home);
    assert_has(&prompts(&home)[1], "weekly");
    assert_lacks(&prompts(&home)[1], "Why does");

    let other = scripted();
    write(&other.path.join("export.jsonl"), home.run(&["export"]));
    other.import(&other.path.join("export.jsonl"));
    assert_eq!(distill(&other)["sessions"], 0);
    assert_eq!(notes(&other), [NOTE]);
}

#[test]
fn a_long_session_resumes_after_a_failure_and_at_the_daily_limit() {
    let home = scripted();
    let mut session = home.session("s");
    for step in 0..20 {
        let long = "The ledger has more columns than it needs. ".repeat(230);
        session.user(&format!("Take step {step}.")).assistant(&long);
    }
    capture(&home, &session);
    during(
        &home,
        r#"[ ! -e "$HOME/prompts/1" ] || { echo no credit >&2; exit 3; }"#,
    );
    home.refuses(&["distill"], 1, "no credit");

    during(&home, "");
    home.configure("distill.daily_tokens", "70000");
    home.refuses(&["distill"], 0, "distill.daily_tokens");
    assert_eq!(prompts(&home).len(), 2);
    home.configure("distill.daily_tokens", "200000");
    assert_eq!(distill(&home)["distilled"], 1);
    let mut sent = prompts(&home);
    sent.remove(1);
    assert_eq!(sent.concat().matches("Take step").count(), 20);
}

#[test]
fn a_broken_command_is_named_and_loses_nothing() {
    let home = scripted();
    with_session(&home, "s");
    home.configure("summary.timeout", "2");
    for (command, told) in [
        ("", "there is no model"),
        ("./missing", "cannot start"),
        ("cat", "not a JSON list of notes"),
        ("sleep 60", "raise summary.timeout"),
    ] {
        home.configure("distill.command", command);
        home.refuses(&["distill"], 1, told);
    }
    assert_eq!(home.json(&["distill", "--dry-run"])[0]["sessions"], 1);
}

#[test]
fn it_replaces_what_it_was_shown_but_not_the_persons_own() {
    let home = scripted();
    let mut session = with_session(&home, "s");
    distill(&home);
    let old = home.id(&["--producer", "model"]);
    let own = home.note(&["The pool for the report must have eight connections."]);
    let unshown = home.id(&["--role", "user"]);
    capture(&home, session.user("Look again.").assistant(SAID));
    let mut newer = note(NEWER);
    newer["replaces"] = json!([old, format!("#{own}"), unshown]);
    answer(&home, json!([newer]));

    assert_eq!(distill(&home)["replaced"], 1);
    assert_has(&prompts(&home)[1], NOTE);
    let new = &shown(&home, &old)["replaced_by"];
    assert_eq!(shown(&home, &new.to_string())["text"], NEWER);
    assert!(shown(&home, &own)["replaced_by"].is_null());
    assert_eq!(shown(&home, &own)["may_be_replaced_by"], json!([new]));
}

#[test]
fn forgotten_stays_forgotten() {
    let home = scripted();
    with_session(&home, "s");
    answer(&home, json!([note(NOTE), note(NEWER)]));
    distill(&home);
    home.run(&["forget", &home.id(&["--producer", "model", "least"])]);
    assert!(!home.is_on_disk("at least eight") && !home.is_on_disk("report opens"));

    with_session(&home, "t");
    distill(&home);
    assert_eq!(notes(&home), [NEWER]);
    let said = home.id(&["--session", "t", "--kind", "message", "--role", "assistant"]);
    home.run(&["forget", &said]);
    assert!(notes(&home).is_empty());
}

#[test]
fn an_answer_is_dropped_if_a_message_was_forgotten_meanwhile() {
    let home = scripted();
    with_session(&home, "s");
    let asked = home.id(&["--role", "user"]);
    during(
        &home,
        &format!(r#"afterword forget {asked}; rm "$HOME/during""#),
    );
    distill(&home);
    assert!(notes(&home).is_empty());
    assert_lacks(&prompts(&home)[1], "Why does");
}

#[test]
fn what_is_excluded_or_automated_is_not_sent() {
    let home = scripted();
    let mut scripted_run = home.session("robot");
    scripted_run.record(
        "user",
        json!("Lint it all."),
        json!({"entrypoint": "sdk-cli"}),
    );
    capture(&home, scripted_run.assistant(SAID));
    assert_eq!(distill(&home)["sessions"], 0);

    with_session(&home, "s");
    home.configure("capture.mode", "off");
    home.refuses(&["distill"], 1, "capture.mode is off");
    home.configure("capture.mode", "always");
    home.configure("capture.exclude_projects", "shop");
    assert_eq!(distill(&home)["sessions"], 0);
    home.configure("capture.exclude_projects", "");
    home.configure("capture.exclude_patterns", "nightly");
    answer(&home, json!([{"text": NOTE, "message": 1, "quote": QUOTE}]));
    assert_eq!(distill(&home)["refused"], 1);
    assert_lacks(&prompts(&home).concat(), "nightly");
}

#[test]
fn a_note_from_a_turn_that_read_the_web_is_held_back() {
    let home = scripted();
    let mut session = home.session("s");
    let fetch = json!({"url": "https://example.com/pools"});
    session
        .user(ASKED)
        .tool("WebFetch", fetch, false, "Pools", json!({}));
    capture(&home, session.assistant(SAID));
    distill(&home);
    assert_eq!(notes(&home), [NOTE]);
    assert_lacks(&home.run(&["context", NOTE]), NOTE);
}

#[test]
fn auto_distils_an_ended_session_and_the_childs_hooks_do_nothing() {
    let home = scripted();
    let mut child = home.session("child");
    child
        .user("Say something.")
        .assistant("Something is said.")
        .save();
    let payload = child.payload("SessionEnd", json!({}));
    write(&home.path.join("payload"), payload.to_string());
    during(&home, r#"afterword hook < "$HOME/payload""#);
    home.fire("SessionEnd", &with_session(&home, "before"));
    home.configure("distill.auto", "true");
    let session = with_session(&home, "s");
    home.run(&["work"]);
    assert!(prompts(&home).is_empty());

    home.fire("SessionEnd", &session);
    home.configure("distill.daily_tokens", "10");
    home.refuses(&["work"], 0, "raise distill.daily_tokens");
    home.configure("distill.daily_tokens", "10000");
    home.run(&["work"]);
    assert_eq!((prompts(&home).len(), home.count("pending_jobs")), (1, 0));
    assert_eq!(notes(&home), [NOTE]);
    assert!(home.search(&["--session", "child"]).is_empty());
}

#[test]
fn without_a_command_it_asks_ollama() {
    let server = Server::start(|_| {
        let content = json!({"notes": [note(NOTE)]}).to_string();
        Server::response(200, json!({"message": {"content": content}}).to_string())
    });
    let home = Home::new();
    with_session(&home, "s");
    home.configure("summary.url", &server.url);
    home.configure("summary.model", "big:cloud");
    home.refuses(&["distill"], 0, "off this machine");
    assert_eq!(notes(&home), [NOTE]);
}
