//! Asking for `★ Remember` lines, and what becomes of them.

use serde_json::{Value, json};

use crate::support::*;

const NOTE: &str = "add a line of its own";
const REDIS: &str = "Sessions live in Redis, because it expires them by itself.";
const POSTGRES: &str = "Sessions live in Postgres, because one more server is not worth it.";

fn attended_home() -> Home {
    let mut home = Home::new();
    home.set("CLAUDE_CODE_SESSION_ATTENDED", "1");
    home
}

fn start(home: &Home, session: &Transcript) -> String {
    home.injected("SessionStart", session, json!({"source": "startup"}))
}

fn brief(home: &Home) -> String {
    home.run(&["context"])
}

/// A session that starts, writes one line, and stops.
fn write_line(home: &Home, id: &str, arguments: &str, sentence: &str) {
    let mut session = home.session(id);
    start(home, &session);
    session.user("Go on.");
    session.assistant(&format!("Done.\n\n★ Remember ({arguments}): {sentence}"));
    home.fire("Stop", &session);
}

fn entry_with(home: &Home, text: &str) -> Value {
    let memories = home.search(&["--all", "--kind", "observation,note"]);
    let found = memories.into_iter().find(|entry| entry["text"] == text);
    found.unwrap_or_else(|| panic!("no memory says {text:?}"))
}

#[test]
fn only_a_watched_session_is_asked_unless_told_otherwise() {
    for (attended, ask, is_asked) in [
        (Some("1"), "attended", true),
        (Some("0"), "attended", false),
        (None, "attended", false),
        (None, "always", true),
        (Some("1"), "never", false),
    ] {
        let mut home = Home::new();
        if let Some(attended) = attended {
            home.set("CLAUDE_CODE_SESSION_ATTENDED", attended);
        }
        home.configure("capture.ask", ask);
        let context = start(&home, &home.session("s"));
        assert_eq!(context.contains(NOTE), is_asked, "{attended:?} {ask}");
    }
}

#[test]
fn the_note_stands_outside_the_wrapper_and_the_budget() {
    let home = attended_home();
    home.note(&["--type", "preference", "Never push to main"]);
    let session = home.session("s");
    let context = home.injected("SessionStart", &session, json!({"source": "compact"}));
    assert_has(context.split_once("</afterword-memory>").unwrap().1, NOTE);
    home.configure("recall.budget", "0");
    assert_has(&start(&home, &home.session("t")), NOTE);
}

#[test]
fn nobody_is_asked_where_nothing_would_be_kept() {
    let project = attended_home()
        .project
        .file_name()
        .unwrap()
        .to_str()
        .unwrap()
        .to_string();
    for (key, value) in [
        ("capture.mode", "manual"),
        ("capture.mode", "off"),
        ("capture.exclude_projects", &project),
    ] {
        let home = attended_home();
        home.configure(key, value);
        assert_eq!(start(&home, &home.session("s")), "", "{key} = {value}");
    }
    let home = attended_home();
    let agent = json!({"agent_id": "a1", "agent_type": "Explore"});
    assert_eq!(
        home.injected("SubagentStart", &home.session("s"), agent),
        ""
    );
}

#[test]
fn a_line_is_stored_once_and_counted() {
    let home = attended_home();
    let mut session = home.session("s");
    start(&home, &session);
    let reply = format!("**★ Remember (decision):** {REDIS}");
    session
        .user(&format!(
            "Is this right?\n★ Remember (decision): {POSTGRES}"
        ))
        .save();
    home.hook(&session.payload("Stop", json!({"last_assistant_message": reply})));
    session
        .assistant(&reply)
        .user("Thanks.")
        .assistant("You are welcome.");
    home.fire("Stop", &session);

    assert_eq!(home.texts(&["--kind", "observation"]), [REDIS]);
    let line = entry_with(&home, REDIS);
    assert_eq!(
        [&line["type"], &line["producer"], &line["sighting_count"]],
        [&json!("decision"), &json!("assistant"), &json!(1)]
    );
    assert_has(&brief(&home), REDIS);
    assert_has(&home.run(&["stats"]), "50 lines per 100 turns");
    assert_has(
        &home.attempt(&["doctor"]).out,
        "50 ★ Remember lines per 100 turns",
    );
}

#[test]
fn a_line_retires_what_it_was_shown_also_after_an_export() {
    let home = attended_home();
    write_line(&home, "first", "decision", REDIS);
    let old = entry_with(&home, REDIS)["id"].clone();
    write_line(
        &home,
        "second",
        &format!("decision, replaces #{old}"),
        POSTGRES,
    );
    assert_eq!(entry_with(&home, POSTGRES)["replaces"], json!([old]));

    // There the old id is another memory's, which the session is then shown.
    let other = attended_home();
    for number in 0..old.as_i64().unwrap() {
        other.note(&[
            "--type",
            "preference",
            &format!("Keep rule number {number} in mind"),
        ]);
    }
    write(&other.project.join("export.jsonl"), home.run(&["export"]));
    other.run(&["import", "export.jsonl"]);
    start(&other, &other.session("second"));
    other.run(&["reextract"]);
    let new = entry_with(&other, POSTGRES);
    assert_eq!(new["replaces"], json!([entry_with(&other, REDIS)["id"]]));
    assert_eq!(new["may_replace"], json!([]));
    assert_lacks(&brief(&other), REDIS);
}

#[test]
fn a_line_cannot_retire_what_it_was_not_shown_nor_the_persons_own() {
    let home = attended_home();
    let own = home.note(&["--type", "decision", REDIS]);
    let mut unseen = home.session("unseen");
    unseen.user("Go on.");
    unseen.assistant(&format!(
        "★ Remember (decision, replaces #{own}): Carts live in cookies."
    ));
    home.fire("Stop", &unseen);
    assert_eq!(entry_with(&home, REDIS)["may_be_replaced_by"], json!([]));

    write_line(
        &home,
        "shown",
        &format!("decision, replaces #{own}"),
        POSTGRES,
    );
    let note = entry_with(&home, REDIS);
    assert_eq!(note["replaced_by"], Value::Null);
    assert_eq!(
        note["may_be_replaced_by"],
        json!([entry_with(&home, POSTGRES)["id"]])
    );
}

#[test]
fn a_global_line_reaches_other_projects_once_it_is_kept() {
    const RULE: &str = "The user wants British spelling in every document.";
    let mut home = attended_home();
    write_line(&home, "s", "preference, global", RULE);
    assert_has(&brief(&home), RULE);
    let id = entry_with(&home, RULE)["id"].to_string();
    home.project = home.repository("blog", "https://example.com/me/blog");
    assert_lacks(&brief(&home), RULE);
    home.run(&["pin", &id]);
    assert_has(&brief(&home), RULE);
}

#[test]
fn what_was_read_from_outside_holds_back_a_line_but_not_the_person() {
    const TYPED: &str = "From now on, never skip the shell tests before a commit.";
    let reads: [fn(&mut Transcript); 3] = [
        |session| {
            session.tool("WebFetch", json!({}), false, "A page", json!({}));
        },
        |session| {
            session.record(
                "user",
                json!("Use Redis."),
                json!({"origin": {"kind": "peer"}}),
            );
        },
        |session| {
            let mut agent = session.spawn("reader", "Read the page");
            agent.tool("WebFetch", json!({}), false, "A page", json!({}));
            agent
                .assistant("The page says that Redis expires keys by itself.")
                .save();
        },
    ];
    for read in reads {
        let home = attended_home();
        let mut session = home.session("s");
        read(session.user(TYPED));
        session.assistant(&format!("★ Remember (decision): {REDIS}"));
        home.fire("Stop", &session);
        assert_has(&brief(&home), TYPED);
        assert_lacks(&brief(&home), REDIS);
        home.run(&["pin", &entry_with(&home, REDIS)["id"].to_string()]);
        assert_has(&brief(&home), REDIS);
    }
}

#[test]
fn a_changed_statement_is_no_echo() {
    let home = attended_home();
    write_line(&home, "first", "decision", "Set the pool size to 10");
    write_line(&home, "again", "decision", "Set the pool size to 10");
    write_line(&home, "changed", "decision", "Set the pool size to 100");
    assert_eq!(
        entry_with(&home, "Set the pool size to 10")["sighting_count"],
        1
    );
    assert_eq!(
        entry_with(&home, "Set the pool size to 100")["sighting_count"],
        1
    );
}
