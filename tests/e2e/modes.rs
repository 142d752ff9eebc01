//! The capture modes and exclusions.

use serde_json::json;

use crate::support::*;

const DECISION: &str = "We decided to use PostgreSQL for the orders table.";

#[test]
fn what_was_said_while_off_is_never_stored() {
    let home = Home::new();
    let mut session = home.session("s");
    home.fire("Stop", session.user("Before.").assistant("Kept."));
    home.configure("capture.mode", "off");
    session.user("The merger with Zebracorp is secret.").save();
    home.hook(&session.payload(
        "Stop",
        json!({"last_assistant_message": "Zebracorp it is."}),
    ));
    home.refuses(&["capture", "Zebracorp"], 1, "capture.mode is off");

    home.configure("capture.mode", "always");
    home.fire(
        "Stop",
        session
            .assistant("Zebracorp it is.")
            .user("After.")
            .assistant("Kept too."),
    );
    for command in [&["import"][..], &["capture", "--session"], &["reextract"]] {
        home.run(command);
    }
    assert_eq!(home.texts(&[]), ["Kept too.", "After.", "Kept.", "Before."]);
    assert!(!home.is_on_disk("zebracorp"));
}

#[test]
fn a_turn_that_began_while_off_stays_out_when_it_ends_later() {
    let home = Home::new();
    let mut session = home.session("s");
    home.configure("capture.mode", "off");
    home.hook(&session.user("Zebracorp is secret.").payload(
        "UserPromptSubmit",
        json!({"prompt": "Zebracorp is secret."}),
    ));
    home.configure("capture.mode", "always");
    session.save();
    home.hook(&session.payload(
        "Stop",
        json!({"last_assistant_message": "Zebracorp it is."}),
    ));
    home.fire("SessionEnd", session.assistant("Zebracorp it is."));
    assert!(!home.is_on_disk("zebracorp"));
}

#[test]
fn what_manual_passes_over_is_left_to_import() {
    for explicit in [&["import"][..], &["capture", "--session"]] {
        let home = Home::new();
        let mut session = home.session("s");
        home.configure("capture.mode", "manual");
        session.user("One.").save();
        home.hook(&session.payload("Stop", json!({"last_assistant_message": "Two."})));
        home.configure("capture.mode", "always");
        home.fire(
            "Stop",
            session.assistant("Two.").user("Three.").assistant("Four."),
        );
        assert_eq!(home.texts(&[]), ["Four.", "Three."]);
        home.run(explicit);
        assert_eq!(home.texts(&[]), ["Four.", "Three.", "Two.", "One."]);
    }
}

#[test]
fn decisions_keeps_decisions_and_code_changes() {
    let home = Home::new();
    home.configure("capture.mode", "decisions");
    let mut session = home.session("s");
    let talk = History::new(1).prose(5);
    home.fire(
        "Stop",
        session
            .user("Which database?")
            .assistant(&format!("{DECISION}\n\n{}", insight(&talk))),
    );
    home.fire(
        "Stop",
        session
            .user("Add the orders table.")
            .edit("db/orders.sql")
            .assistant("The table is in place now."),
    );
    assert_eq!(
        home.texts(&[]),
        [
            "Asked: Add the orders table.\nResult: The table is in place now.",
            DECISION
        ]
    );
    home.run(&["import"]);
    assert_eq!(
        (
            home.count("messages"),
            home.count("insights"),
            home.count("observations")
        ),
        (4, 1, 1)
    );
}

#[test]
fn without_messages_a_split_turn_comes_out_right_and_leaves_no_dialogue() {
    let home = Home::new();
    home.configure("capture.messages", "false");
    let mut session = home.session("s");
    session
        .user("Fix the failing cart test.")
        .assistant("Let me look, said the zebra.");
    home.fire(
        "PreCompact",
        session.fails("make test", "error: total is wrong"),
    );
    session
        .assistant("The total leaves out the shipping cost for small orders.")
        .edit("cart.c")
        .passes("make test", "ok")
        .save();
    home.hook(&session.payload("Stop", json!({"last_assistant_message": DECISION})));
    assert_eq!(home.texts(&["--type", "decision"]), [DECISION]);
    home.fire("SessionEnd", session.assistant(DECISION));
    assert_has(&home.texts(&["--type", "bugfix"])[0], "shipping cost");
    assert_eq!(
        home.texts(&["--type", "turn"]),
        [format!(
            "Asked: Fix the failing cart test.\nResult: {DECISION}"
        )]
    );
    assert_eq!(home.count("messages"), 0);
    assert!(!home.is_on_disk("zebra"));
}

#[test]
fn an_excluded_message_leaves_nothing() {
    let home = Home::new();
    home.configure("capture.exclude_patterns", "(?i)zebra\\w+");
    let mut session = home.session("s");
    session
        .user("From now on, call it Zebracorp in all the docs.")
        .edit("a.md")
        .assistant(&format!("{DECISION} ZEBRACORP"));
    home.fire("Stop", session.assistant("Kept."));
    home.refuses(&["capture", "zebracorp"], 1, "exclude_patterns");
    assert_eq!(
        (
            home.texts(&["--kind", "message"]),
            home.count("observations")
        ),
        (vec!["Kept.".into()], 0)
    );
    assert!(!home.is_on_disk("zebracorp"));
}

#[test]
fn an_excluded_project_leaves_nothing() {
    let home = Home::new();
    home.configure("capture.exclude_projects", "~/shop/**");
    let mut session = home.session("s");
    session.user("Zebracorp").save();
    home.hook(&session.payload("Stop", json!({"last_assistant_message": "Zebracorp"})));
    assert_has(&home.run(&["import"]), "1 file of excluded projects");
    home.refuses(&["capture", "Zebracorp"], 1, "exclude_projects");
    assert!(!home.is_on_disk("zebracorp"));
}

#[test]
fn an_interrupted_turn_stays_out_even_if_its_prompt_has_no_id() {
    let home = Home::new();
    let mut session = home.session("s");
    home.configure("capture.mode", "off");
    home.hook(&session.payload("UserPromptSubmit", json!({"prompt": "A private question"})));
    session
        .user("A private question")
        .assistant("A private answer");
    home.configure("capture.mode", "always");
    home.fire(
        "Stop",
        session
            .user("A public question")
            .assistant("A public answer"),
    );
    home.run(&["import"]);
    assert_eq!(home.texts(&[]), ["A public answer", "A public question"]);
}
