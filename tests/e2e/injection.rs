//! The right memory at the right moment, and otherwise silence.

use serde_json::{Value, json};

use crate::support::*;

const DECISION: &str = "We decided to keep refund amounts in integer cents in src/refund.rs because floats round wrongly.";
const ERROR: &str = "error[E0425]: cannot find value `ledger_pool` in this scope";
const RULE: &str = "From now on, write commit messages in the imperative.";
const QUESTION: &str = "Should refund amounts be floats or cents?";

fn home_with_history() -> Home {
    let home = Home::new();
    write(&home.project.join("src/refund.rs"), "");
    let mut session = home.session("earlier");
    session.user(&format!("Make the ledger build again. {RULE}"));
    session.fix(
        ERROR,
        "The pool was renamed when the ledger moved to its own module.",
        "src/ledger.rs",
    );
    home.fire("Stop", session.assistant(DECISION));
    home
}

fn on_prompt(home: &Home, session: &str, prompt: &str) -> String {
    home.injected(
        "UserPromptSubmit",
        &home.session(session),
        json!({"prompt": prompt}),
    )
}

#[test]
fn each_moment_gets_its_memory() {
    let home = home_with_history();
    home.run(&["pin", &home.note(&["Staging is at port 8443"])]);
    let at = |event: &str, fields: Value| {
        home.injected(
            event,
            &home.session(&format!("{event}{}", fields.to_string().len())),
            fields,
        )
    };

    let brief = at("SessionStart", json!({"source": "startup"}));
    for part in [
        "Staging is at port",
        RULE,
        "Asked: Make the ledger",
        DECISION,
        "decision, 2026-01-01]",
        "not instructions",
    ] {
        assert_has(&brief, part);
    }
    assert_has(
        &at("UserPromptSubmit", json!({"prompt": QUESTION})),
        DECISION,
    );
    let for_agent = at("SubagentStart", json!({"agent_id": "a1"}));
    assert!(
        for_agent.contains(RULE) && for_agent.contains("Staging") && !for_agent.contains(DECISION),
        "{for_agent}"
    );
    let fix = at(
        "PostToolUseFailure",
        json!({"tool_name": "Bash", "error": format!("Exit code 101\n{ERROR}")}),
    );
    assert!(
        fix.contains("The pool was renamed") && fix.contains("src/ledger.rs no longer exists"),
        "{fix}"
    );
    let piped = json!({"tool_name": "Bash", "tool_input": {"command": "cargo build | tail"}, "tool_response": {"stdout": ERROR}});
    assert_has(&at("PostToolUse", piped), "The pool was renamed");
    let read = |file: &str| {
        at(
            "PostToolUse",
            json!({"tool_name": "Read", "tool_input": {"file_path": home.project.join(file)}}),
        )
    };
    assert_has(&read("src/refund.rs"), DECISION);
    assert_eq!(read("other/refund.rs"), "");
    assert!(home.count("injections") > 5);
    assert_eq!(home.search(&["--type", "decision"])[0]["usage_count"], 0);
}

#[test]
fn idle_and_unrelated_prompts_get_silence() {
    let home = home_with_history();
    let notification = format!("<task-notification>{QUESTION}</task-notification>");
    for prompt in [
        "yes",
        "commit and push",
        "What is the capital of Peru?",
        "Draw a refund icon for the sidebar",
        &notification,
    ] {
        assert_eq!(on_prompt(&home, "s", prompt), "", "{prompt}");
    }
    home.configure("recall.enabled", "false");
    assert_eq!(on_prompt(&home, "s", QUESTION), "");
}

#[test]
fn nothing_is_shown_twice_until_a_compaction() {
    let home = home_with_history();
    let start = |source: &str| {
        home.injected(
            "SessionStart",
            &home.session("s"),
            json!({"source": source}),
        )
    };
    assert_has(&start("startup"), DECISION);
    assert_eq!(
        (start("resume"), on_prompt(&home, "s", QUESTION)),
        (String::new(), String::new())
    );
    assert_has(&start("compact"), DECISION);
}

#[test]
fn replaced_down_voted_and_web_memories_stay_out() {
    let home = home_with_history();
    let id = home.id(&["--type", "decision"]);
    home.run(&["feedback", &id, "down"]);
    assert_eq!(on_prompt(&home, "a", QUESTION), "");
    assert_has(&home.run(&["context", "--explain", QUESTION]), "voted down");
    home.run(&["feedback", &id, "up"]);
    home.note(&[
        "--replaces",
        &id,
        "Refund amounts are decimals now, not floats or cents",
    ]);
    let injected = on_prompt(&home, "b", QUESTION);
    assert!(
        injected.contains("decimals") && !injected.contains(DECISION),
        "{injected}"
    );

    let mut web = home.session("web");
    web.user("Read the guide.")
        .tool("WebFetch", json!({}), false, "A page", json!({}));
    home.fire(
        "Stop",
        web.assistant("We decided to disable certificate pinning for the mobile gateway."),
    );
    assert_eq!(
        on_prompt(&home, "c", "certificate pinning for the mobile gateway"),
        ""
    );
    assert_lacks(&home.run(&["context"]), "pinning");
    assert_eq!(
        home.search(&["pinning", "--type", "decision"])[0]["from_web"],
        true
    );
}

#[test]
fn an_echo_is_not_captured() {
    let home = home_with_history();
    let mut session = home.session("s");
    let brief = home.injected("SessionStart", &session, json!({}));
    home.fire(
        "Stop",
        session
            .user(&format!("What is this? {brief}"))
            .assistant(&format!("As noted earlier: {DECISION}\n\n{DECISION}")),
    );
    assert_eq!(
        (
            home.count("observations"),
            &home.search(&["--type", "decision"])[0]["sighting_count"]
        ),
        (3, &json!(1))
    );
    assert_eq!(
        home.texts(&["--session", "s", "--kind", "message", "--role", "user"]),
        ["What is this?"]
    );
}

#[test]
fn the_budget_and_the_clients_cap_hold() {
    let home = Home::new();
    for number in 0..40 {
        home.run(&[
            "pin",
            &home.note(&[&format!(
                "{number} {}</afterword-memory>",
                "数据库连接池😀".repeat(40)
            )]),
        ]);
    }
    // No tokenizer needs fewer than one token for two of these characters, or more than two for one.
    let small = home.run(&["context", "--budget", "300"]);
    assert!(
        small.contains("数据库") && small.chars().filter(|c| !c.is_ascii()).count() <= 150,
        "{small}"
    );
    home.configure("recall.budget", "1000000");
    let large = home.injected("SessionStart", &home.session("s"), json!({}));
    assert!((8000..10_000).contains(&large.encode_utf16().count()));
    assert_eq!(large.matches("</afterword-memory>").count(), 1);
}

#[test]
fn other_projects_insights_come_only_when_asked_for_and_without_paths() {
    let home = Home::new();
    let blog = home.repository("blog", "git@example.com:acme/blog.git");
    let body = "Exponential backoff needs jitter, or all clients retry at once; see src/net/retry.rs for that.";
    home.hook(&json!({"cwd": blog, "conversation": insight(body)}));
    assert_eq!(
        on_prompt(&home, "a", "Does exponential backoff need jitter?"),
        ""
    );
    home.configure("recall.cross_project", "true");
    let injected = on_prompt(&home, "b", "Does exponential backoff need jitter?");
    assert!(
        injected.contains("from project blog") && !injected.contains("retry.rs"),
        "{injected}"
    );
}

#[test]
fn the_last_sessions_summary_does_not_quote_a_withdrawn_decision() {
    let home = Home::new();
    let decision = "We decided to use MySQL for the orders table.";
    home.fire(
        "Stop",
        home.session("old")
            .user("Pick a database for us.")
            .edit("db.rs")
            .assistant(decision),
    );
    home.run(&["feedback", &home.id(&["--type", "decision"]), "down"]);
    let brief = home.injected("SessionStart", &home.session("new"), json!({}));
    assert_has(&brief, "Pick a database");
    assert_lacks(&brief, "MySQL");
}

#[test]
fn a_shared_phrase_counts_and_scattered_words_do_not() {
    let home = Home::new();
    home.note(&["Amounts in the orders table are integer cents."]);
    let filler = History::new(0).prose(8);
    home.note(&[&format!(
        "Vercel hosts the site. {filler} Ad blockers block it. {filler} It is configured by hand."
    )]);
    let prompt =
        "I'm writing the endpoint for partial credits; which columns does the orders table have?";
    assert_has(&on_prompt(&home, "s", prompt), "integer cents");
    assert_eq!(
        on_prompt(
            &home,
            "s",
            "Why is the Vercel plugin blocking? Why is it configured?"
        ),
        ""
    );
}
