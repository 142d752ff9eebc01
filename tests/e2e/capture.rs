//! What hooks, `capture` and `import` take from a conversation.

use serde_json::json;

use crate::support::*;

const WAL: &str = "Readers never block the writer in WAL mode, so searches can run beside a hook.";

#[test]
fn the_example_payload_gives_the_async_insight() {
    let home = Home::new();
    for command in ["hook", "capture-hook"] {
        assert!(
            Ran::of(
                &mut home.command(&[command]),
                read(in_repository("hooks/example-payload.json"))
            )
            .hook_output()
            .is_null()
        );
    }
    let found = home.search(&["--kind", "insight"]);
    assert_eq!(found.len(), 1);
    assert_eq!(
        found[0]["text"],
        "Always use async/await for database operations to prevent blocking the event loop"
    );
    assert_eq!(
        (&found[0]["type"], &found[0]["project"]),
        (&json!("pattern"), &json!("shop"))
    );
    assert_eq!(
        found[0]["topics"],
        json!(["async", "async-patterns", "database"])
    );
    assert!(found[0]["confidence"].as_f64().unwrap() > 0.5);
    assert_eq!(
        home.search(&["--type", "turn"])[0]["files"],
        json!(["app/reports.py"])
    );
    assert_eq!(home.count("messages"), 2);
}

#[test]
fn checkpoints_store_each_insight_once() {
    let home = Home::new();
    let mut session = home.session("s");
    let point = |number: u32| insight(&format!("{WAL} That is point {number}."));
    session
        .user("Explain.")
        .assistant(&point(1))
        .assistant(&point(2));
    home.fire("PreCompact", &session);
    assert_eq!(home.count("insights"), 2);
    home.fire("SessionEnd", &session);
    assert_eq!(home.count("insights"), 2);
    session
        .user("More.")
        .assistant(&format!("{}\n\n{}", point(3), point(4)));
    home.fire("post_response", &session);
    assert_eq!(home.count("insights"), 4);
}

#[test]
fn a_repeat_is_a_sighting_of_the_earliest_spelling() {
    let home = Home::new();
    let (mut early, mut late) = (home.session("early"), home.session("late"));
    late.clock += 1000;
    late.user("Again.")
        .assistant(&insight(&format!("**{}**", WAL.to_uppercase())));
    early.user("Explain.").assistant(&insight(WAL));
    home.fire("Stop", &late);
    home.fire("Stop", &early);
    let shown = &home.json(&["show", &home.id(&["--kind", "insight"])])[0];
    assert_eq!(
        (&shown["text"], &shown["created_at"]),
        (&json!(WAL), &json!("2026-01-01T00:00:01Z"))
    );
    assert_eq!(shown["sightings"].as_array().unwrap().len(), 2);
    assert_eq!(
        shown["source"],
        json!({"file": early.path, "line": 2, "host": "claude-code", "version": "2.1.358"})
    );
}

#[test]
fn the_record_takes_over_the_payloads_text() {
    let home = Home::new();
    let mut session = home.session("s");
    session.user("Explain.").save();
    home.hook(&session.payload("Stop", json!({"last_assistant_message": insight(WAL)})));
    let ids = || {
        [
            home.id(&["--kind", "insight"]),
            home.id(&["--kind", "message", "--role", "assistant"]),
        ]
    };
    let before = ids();
    home.fire("SessionEnd", session.assistant(&insight(WAL)));
    assert_eq!(ids(), before);
    let shown = &home.json(&["show", &before[0]])[0];
    assert_eq!(
        (&shown["uuid"], &shown["sighting_count"]),
        (&json!("s-2"), &json!(1))
    );
}

#[test]
fn the_same_reply_in_two_turns_is_two_messages() {
    let home = Home::new();
    let mut session = home.session("s");
    for prompt in ["Rename it.", "Now move it."] {
        session.user(prompt).save();
        home.hook(&session.payload("Stop", json!({"last_assistant_message": "Done."})));
        session.assistant("Done.");
    }
    home.fire("SessionEnd", &session);
    assert_eq!(home.texts(&["--role", "assistant"]), ["Done.", "Done."]);
}

#[test]
fn a_script_can_send_the_talk_in_each_form() {
    let text = insight(WAL);
    for payload in [
        json!({"hook_event_name": "post_response", "conversation": text}),
        json!({"conversation_history": [{"role": "Assistant", "content": [{"type": "text", "text": text}]}]}),
        json!({"conversation": format!("User: why?\nAssistant: Because.\n{text}"), "session_id": "s"}),
        json!({"last_assistant_message": text}),
    ] {
        let home = Home::new();
        home.hook(&payload);
        home.hook(&payload);
        let found = home.search(&["--kind", "insight"]);
        assert_eq!(
            (found.len(), &found[0]["text"], &found[0]["sighting_count"]),
            (1, &json!(WAL), &json!(1)),
            "{payload}"
        );
    }
}

#[test]
fn only_what_was_typed_and_written_is_dialogue() {
    let home = Home::new();
    let mut session = home.session("s");
    let block = insight(WAL);
    session
        .user(&format!(
            "<system-reminder>Be brief.</system-reminder>Is this right?\n{block}"
        ))
        .record(
            "assistant",
            json!([{"type": "thinking", "thinking": block}]),
            json!({}),
        )
        .read(
            "notes.md",
            &format!("{block}\nWe decided to use PostgreSQL for the orders table."),
        )
        .record("user", json!(block), json!({"isCompactSummary": true}))
        .record("user", json!("Skill text"), json!({"isMeta": true}))
        .user("<task-notification>done</task-notification>")
        .record(
            "assistant",
            json!([{"type": "text", "text": "API Error"}]),
            json!({"isApiErrorMessage": true}),
        )
        .assistant("Yes.")
        .save();
    home.hook(&session.payload(
        "StopFailure",
        json!({"last_assistant_message": "API Error: 500"}),
    ));
    home.hook(&session.payload(
        "SubagentStop",
        json!({"agent_id": "a1", "agent_type": "", "last_assistant_message": block}),
    ));
    home.hook(&session.payload("Notification", json!({"last_assistant_message": block})));
    assert_eq!(
        home.texts(&["--kind", "message"]),
        ["Yes.".into(), format!("Is this right?\n{block}")]
    );
    assert_eq!(
        (
            home.count("insights"),
            home.count("observations"),
            home.count("agents")
        ),
        (0, 0, 0)
    );
}

#[test]
fn session_start_catches_up_on_a_session_that_crashed() {
    let home = Home::new();
    home.session("crashed")
        .user("Explain.")
        .assistant(&insight(WAL))
        .save();
    home.hook(
        &home
            .session("next")
            .payload("SessionStart", json!({"source": "startup"})),
    );
    assert_eq!(home.count("insights"), 1);
}

#[test]
fn bad_lines_are_counted_and_the_rest_is_read() {
    let home = Home::new();
    let mut session = home.session("s");
    session
        .user("First.")
        .assistant("Half a pair: SURROGATE.")
        .user("Last.");
    let [first, second, last] = session.lines.as_slice() else {
        unreachable!()
    };
    let second = second.replace("SURROGATE", "\\ud83d");
    let start = format!("{first}{{broken\n{{\"type\":\"novelty\"}}\n{second}");
    write(&session.path, format!("{start}{}", &last[..40]));
    assert_eq!(
        home.import(&session.path)["skipped"],
        json!({"malformed": 1, "too_long": 0, "unknown": 1, "repaired": 1})
    );
    write(&session.path, format!("{start}{last}"));
    home.import(&session.path);
    assert_eq!(
        home.texts(&[]),
        ["Last.", "Half a pair: \u{FFFD}.", "First."]
    );
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let pretty = |line: &str| {
        format!(
            "{:#}\n",
            serde_json::from_str::<serde_json::Value>(line).unwrap()
        )
    };
    let savings: [&dyn Fn(&str) -> String; 5] = [
        &|text| text.replace('\n', "\r"),
        &|text| format!("\u{FEFF}{}", text.replace('\n', "\r\n")),
        &|text| text.replace('\n', "\n\n \n"),
        &|text| text.trim_end().into(),
        &|text| text.lines().map(pretty).collect(),
    ];
    for save in savings {
        let home = Home::new();
        let mut session = home.session("s");
        session.user("Explain.").assistant(&insight(WAL));
        write(&session.path, save(&session.text()));
        Ran::of(
            &mut home.command(&["hook"]),
            save(&format!("{}\n", session.payload("Stop", json!({})))),
        )
        .hook_output();
        assert_eq!(
            (home.count("messages"), home.texts(&["--kind", "insight"])),
            (2, vec![WAL.into()])
        );
    }
}

#[test]
fn worktrees_are_one_project_and_namesakes_are_two() {
    let home = Home::new();
    write(
        &home.path.join("tree/.git"),
        format!("gitdir: {}/.git/worktrees/tree\n", home.project.display()),
    );
    write(
        &home.project.join(".git/worktrees/tree/commondir"),
        "../..\n",
    );
    write(&home.project.join("src/lib.rs"), "");
    let other = home.repository("other/shop", "https://me:hunter2@example.com/other/shop");
    for (folder, text) in [
        (home.path.join("tree"), "one"),
        (home.project.join("src"), "two"),
        (other, "three"),
    ] {
        Ran::of(home.command(&["capture", text]).current_dir(folder), "").ok();
    }
    assert_eq!(
        (home.texts(&[]), home.count("projects")),
        (vec!["two".into(), "one".into()], 2)
    );
    assert!(!home.is_on_disk("hunter2"));
}

#[test]
fn a_note_keeps_its_type_and_tags_and_yields_its_insights() {
    let home = Home::new();
    let id = home.note(&[
        "--type",
        "Decision",
        "--tag",
        "Money",
        "Prices are stored in cents",
    ]);
    assert_eq!(
        home.id(&["--type", "decision", "--topic", "money", "--kind", "note"]),
        id
    );
    assert_has(
        &home.run(&["capture", "prices are stored in *cents*."]),
        &format!("Already stored as #{id}"),
    );
    Ran::of(&mut home.command(&["capture", "-"]), insight(WAL)).ok();
    assert_eq!(home.search(&["--kind", "insight"])[0]["origin"], "manual");
    assert_eq!(home.count("notes"), 1);
    home.refuses(&["capture", "--type", "rumour", "x"], 2, "use one of");
    home.refuses(&["capture", " "], 1, "no text");
}

#[test]
fn the_insight_keys_work() {
    let stored = |key: &str, value: &str| {
        let home = Home::new();
        home.configure(key, value);
        home.hook(&json!({"conversation": insight(&format!("{WAL} One.")) + "\n" + &insight(&format!("{WAL} Two."))}));
        home.search(&["--kind", "insight"])
    };
    assert_eq!(stored("insights.enabled", "false").len(), 0);
    assert_eq!(stored("insights.min_confidence", "0.99").len(), 0);
    assert_eq!(stored("insights.max_per_message", "1").len(), 1);
}
