//! Feedback, pruning and forgetting.

use serde_json::json;

use crate::support::*;

const SECRET: &str = "The quokka cluster fails over to Reykjavik whenever the primary is slow.";

#[test]
fn feedback_moves_quality_and_rank() {
    let home = Home::new();
    let (first, second) = (
        home.note(&["Deploy on Monday"]),
        home.note(&["Deploy on Friday"]),
    );
    home.run(&["feedback", &first, "up"]);
    assert_eq!(
        home.texts(&["deploy"]),
        ["Deploy on Monday", "Deploy on Friday"]
    );
    (0..3).for_each(|_| drop(home.run(&["feedback", &first, "down"])));
    assert_eq!(
        home.texts(&["deploy"]),
        ["Deploy on Friday", "Deploy on Monday"]
    );
    assert_eq!(home.id(&["--min-quality", "0.6"]), second);
    home.run(&["show", &second]);
    assert!(home.search(&["friday"])[0]["last_used_at"].is_string());
    assert_eq!(
        home.json(&["stats"])[0]["most_used"][0]["title"],
        "Deploy on Friday"
    );
}

#[test]
fn a_forgotten_memory_leaves_the_file_and_stays_out() {
    let home = Home::new();
    let mut session = home.session("s");
    session
        .user("How does failover work?")
        .edit("ops.md")
        .assistant(&format!("Before it.\n\n{}\n\nAfter it.", insight(SECRET)));
    home.fire(
        "Stop",
        session
            .user("Say it again.")
            .edit("ops.md")
            .assistant(SECRET),
    );
    // An idle connection keeps the write-ahead log from being deleted.
    let idle = home.connect();
    idle.query_row("SELECT count(*) FROM entries", [], |_| Ok(()))
        .unwrap();
    home.run(&["forget", &home.id(&["--kind", "insight"]), "--yes"]);
    assert!(!home.is_on_disk("quokka") && !home.is_on_disk("reykjavik"));

    let mut other = home.session("other");
    home.fire("Stop", other.user("And now?").assistant(&insight(SECRET)));
    idle.execute("UPDATE streams SET cursor = NULL, length = NULL", [])
        .unwrap();
    drop(idle);
    home.run(&["import"]);
    home.run(&["reextract"]);
    assert_eq!(home.texts(&["quokka"]), [""; 0]);
    assert_has(
        &home.texts(&["before after", "--kind", "message"])[0],
        "[forgotten]",
    );
    home.assert_sound();
}

#[test]
fn a_forgotten_fix_or_message_stays_out() {
    let home = Home::new();
    let mut session = home.session("s");
    home.fire(
        "Stop",
        session.user("Mend the wombat importer please.").fix(
            "error: no quokka here",
            SECRET,
            "a.rs",
        ),
    );
    home.run(&[
        "forget",
        &home.id(&["--type", "bugfix"]),
        &home.id(&["wombat", "--kind", "message"]),
    ]);
    home.fire(
        "Stop",
        session.assistant("It builds again and all is well."),
    );
    home.run(&["reextract"]);
    assert!(
        home.count("observations") == 0 && !home.is_on_disk("quokka") && !home.is_on_disk("wombat")
    );
}

#[test]
fn a_session_or_project_can_be_forgotten() {
    for target in [["--session", "s"], ["--project", "shop"]] {
        let home = Home::new();
        let mut session = home.session("s");
        session
            .user(SECRET)
            .passes("ping quokka", "")
            .spawn("a1", "Check the quokka")
            .assistant(SECRET)
            .save();
        home.fire("Stop", session.assistant(&insight(SECRET)));
        home.note(&["--global", "Kept"]);
        home.run(&[&["forget", "--yes"], &target[..]].concat());
        home.connect()
            .execute("UPDATE streams SET cursor = NULL, length = NULL", [])
            .unwrap();
        home.run(&["import"]);
        assert_eq!(home.texts(&["--all"]), ["Kept"]);
        assert!(!home.is_on_disk("quokka"), "{target:?}");
    }
}

#[test]
fn an_id_is_never_reused() {
    let home = Home::new();
    let id = home.note(&["One"]);
    home.run(&["forget", &id]);
    assert_ne!(home.note(&["Two"]), id);
    home.refuses(&["forget", &id], 1, "no entry");
}

#[test]
fn prune_takes_only_the_old_unused_and_poor() {
    let home = Home::new();
    let mut session = home.session("s");
    session.clock -= 400 * 86_400;
    session.user("Explain.");
    for name in ["stale", "pinned", "opened"] {
        session.assistant(&insight(&format!("A plain remark that is called {name}.")));
    }
    home.fire("Stop", &session);
    home.run(&["pin", &home.id(&["pinned", "--kind", "insight"])]);
    home.run(&["show", &home.id(&["opened", "--kind", "insight"])]);
    let note = home.note(&["A poor note"]);
    (0..4).for_each(|_| drop(home.run(&["feedback", &note, "down"])));

    assert_has(&home.run(&["prune", "--dry-run"]), "called stale");
    assert_eq!(home.count("insights"), 3);
    home.run(&["prune"]);
    home.run(&["reextract"]);
    assert_eq!(
        (
            home.count("insights"),
            home.count("notes"),
            home.count("messages")
        ),
        (2, 1, 4)
    );
    assert!(home.search(&["stale", "--kind", "insight"]).is_empty());
}

#[test]
fn the_worker_applies_retention_and_memories_outlive_their_dialogue() {
    let home = Home::new();
    home.configure("embedding.enabled", "false");
    home.fire(
        "Stop",
        home.session("s")
            .user("Explain.")
            .assistant(&insight(SECRET)),
    );
    home.hook(&json!({"conversation": "Said today."}));
    home.configure("capture.retain_days", "30");
    for command in ["work", "import", "reextract"] {
        home.run(&[command]);
    }
    assert_eq!(
        (home.texts(&["--kind", "message"]), home.count("insights")),
        (vec!["Said today.".into()], 1)
    );
}

#[test]
fn forgetting_most_of_a_turn_leaves_its_summary() {
    let home = Home::new();
    let reply =
        insight(&History::new(0).prose(4)) + "\n\nThe importer now skips rows that have no price.";
    home.fire(
        "Stop",
        home.session("s")
            .user("Mend the importer.")
            .assistant(&reply),
    );
    let summaries = home.texts(&["--kind", "summary"]);
    home.run(&["forget", &home.id(&["--kind", "insight"])]);
    assert_eq!(
        (summaries.len(), home.texts(&["--kind", "summary"])),
        (2, summaries)
    );
}
