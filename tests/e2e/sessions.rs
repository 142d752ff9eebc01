//! Finding, reading and reopening sessions, the log, and correcting the memory.

use serde_json::{Value, json};

use crate::support::*;

const CHECKOUT: &str = "12345678-aaaa-4000-8000-000000000001";
const UPLOADS: &str = "beefcafe-bbbb-4000-8000-000000000002";
const DAY: i64 = 24 * 60 * 60;
const REDIS: &str = "Sessions live in Redis, because it expires them by itself.";
const POSTGRES: &str = "Sessions live in Postgres, because one more server is not worth it.";

/// One session on Thursday 2026-01-01 and the day after, and one on the Saturday.
fn home_with_sessions() -> (Home, Transcript) {
    let mut home = Home::new();
    home.set("TZ", "UTC");
    let mut checkout = home.session(CHECKOUT);
    checkout
        .user("Why is the checkout page so slow for large carts?")
        .assistant("Let me look at the queries.")
        .edit("cart.rs")
        .passes("git commit -m 'Batch carts'", "[main abc1234] Batch carts")
        .assistant("It ran one query for each item.\x1b[2J");
    checkout.clock += DAY;
    checkout
        .user("Now add an index for the orders table")
        .edit("schema.sql")
        .passes(
            "git commit -m 'Index orders'",
            "[main def5678] Index orders",
        )
        .assistant(&format!("Done.\n\n★ Remember (decision): {REDIS}"))
        .save();
    let mut uploads = home.session(UPLOADS);
    uploads.clock += 2 * DAY;
    uploads
        .user("Make the photo uploads retry after a timeout")
        .edit("upload.rs")
        .assistant("They now retry three times.")
        .save();
    home.run(&["import"]);
    (home, checkout)
}

fn field<'a>(lines: &'a [Value], name: &str) -> Vec<&'a str> {
    lines.iter().map(|it| it[name].as_str().unwrap()).collect()
}

#[cfg(unix)]
fn script(home: &Home, name: &str, body: &str) -> std::path::PathBuf {
    use std::os::unix::fs::PermissionsExt;
    let path = home.path.join("bin").join(name);
    write(&path, format!("#!/bin/sh\n{body}\n"));
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
    path
}

#[test]
fn sessions_are_listed_newest_first_and_found_by_a_query() {
    let (home, _) = home_with_sessions();
    let listed = home.json(&["sessions"]);
    assert_eq!(field(&listed, "session_id"), [UPLOADS, CHECKOUT]);
    let checkout = &listed[1];
    assert_eq!(checkout["turns"], 2);
    assert_eq!(checkout["started_at"], "2026-01-01T00:00:00Z");
    assert_has(checkout["ended_at"].as_str().unwrap(), "2026-01-02");
    assert_eq!(
        checkout["commits"],
        json!(["abc1234 Batch carts", "def5678 Index orders"])
    );
    assert_eq!(checkout["resume"], json!(["claude", "--resume", CHECKOUT]));

    assert_eq!(
        field(&home.json(&["sessions", "carts"]), "session_id"),
        [CHECKOUT]
    );
    let recent = home.json(&["sessions", "--since", "3 jan 2026"]);
    assert_eq!(field(&recent, "session_id"), [UPLOADS]);
    // Eight digits alone would be an entry's id.
    assert_has(&home.run(&["sessions"]), "12345678-a Why is the checkout");

    home.run(&["forget", "--session", UPLOADS, "--yes"]);
    assert_eq!(field(&home.json(&["sessions"]), "session_id"), [CHECKOUT]);
    home.refuses(&["show", UPLOADS], 1, "no dialogue");
}

#[test]
fn a_session_is_shown_in_order_and_a_fork_with_what_it_inherited() {
    let (home, checkout) = home_with_sessions();
    let dialogue = home.json(&["show", "12345678-a"]);
    let roles = ["user", "assistant", "assistant", "user", "assistant"];
    assert_eq!(field(&dialogue, "role"), roles);
    let page = home.run(&["show", "--session", "12345678"]);
    assert_has(&page, "\n  It ran one query for each item.\n");
    assert_lacks(&page, "\x1b");
    home.refuses(&["show", "12345678"], 1, "no entry 12345678");
    home.refuses(&["show", "nonesuch"], 1, "`afterword sessions`");

    let mut fork = home.session("fork");
    let copies = checkout.lines.iter();
    let named = |id| format!("\"sessionId\":\"{id}\"");
    fork.lines = copies
        .map(|line| line.replace(&named(CHECKOUT), &named("fork")))
        .collect();
    fork.clock += 3 * DAY;
    fork.user("Try a cache instead.")
        .assistant("Cached.")
        .save();
    home.run(&["import"]);
    let forked = home.json(&["show", "fork"]);
    assert_eq!(field(&forked, "text")[..5], field(&dialogue, "text"));
    assert_eq!(
        field(&forked, "text")[5..],
        ["Try a cache instead.", "Cached."]
    );
}

#[cfg(unix)]
#[test]
fn resume_runs_the_host_in_the_sessions_folder_or_says_why_not() {
    let (mut home, checkout) = home_with_sessions();
    home.set("PATH", home.path.join("bin"));
    home.refuses(&["resume", "beef"], 1, "cannot start `claude`");

    script(&home, "claude", "echo \"$(pwd) $*\"; exit 7");
    let entry = home.id(&["--kind", "observation"]);
    let mut command = home.command(&["resume", &entry]);
    let ran = Ran::of(command.current_dir(&home.path), "");
    let folder = home.project.display();
    assert_eq!(ran.out, format!("{folder} --resume {CHECKOUT}\n"));
    assert_eq!(ran.code, Some(7));
    assert_eq!(
        home.run(&["resume", "beef", "--print"]),
        format!("cd {folder} && claude --resume {UPLOADS}\n")
    );

    std::fs::remove_file(&checkout.path).unwrap();
    home.refuses(&["resume", CHECKOUT], 1, "is gone");
    home.refuses(
        &["resume", &home.note(&["A note"])],
        1,
        "not from a session",
    );
}

#[test]
fn the_log_puts_each_days_work_under_that_day() {
    let (mut home, _) = home_with_sessions();
    let expected = format!(
        "## Friday 2026-01-02\n\n### shop\n\n- Now add an index for the orders table\n  \
         - Index orders (def5678)\n- Decided: {REDIS}\n"
    );
    let friday = ["log", "--since", "2026-01-02", "--until", "2026-01-02"];
    assert_eq!(home.run(&friday), expected);
    let days = home.json(&["log"]);
    assert_eq!(
        field(&days, "date"),
        ["2026-01-01", "2026-01-02", "2026-01-03"]
    );
    assert_eq!(
        days[0]["sessions"][0]["commits"],
        json!(["abc1234 Batch carts"])
    );
    home.refuses(&["log", "--since", "last week"], 0, "from 2026-01-03");

    home.set("TZ", "EST5");
    assert_eq!(home.json(&["log"])[0]["date"], "2025-12-31");
}

#[test]
fn claude_lists_sessions_and_reads_one_in_parts() {
    let (home, _) = home_with_sessions();
    let mut long = home.session("long");
    let mut history = History::new(0);
    for turn in 0..8 {
        long.user(&format!("Question {turn}"));
        long.assistant(&history.prose(400));
    }
    long.save();
    home.run(&["import"]);

    let mut mcp = Mcp::connect(&home);
    let mut call = |tool, arguments| mcp.call(tool, arguments).unwrap();
    assert_has(&call("memory_sessions", json!({})), "abc1234 Batch carts");
    let whole = call("memory_get", json!({"session": CHECKOUT}));
    assert_has(&whole, "It ran one query");
    assert_lacks(&whole, "Let me look");

    let (mut read, mut after) = (String::new(), None::<i64>);
    loop {
        let part = call(
            "memory_get",
            json!({"session": "long", "after": after, "budget": 800}),
        );
        read += &part;
        match part.rsplit_once("after: ") {
            Some((_, id)) => after = Some(id.trim_end_matches(".)").parse().unwrap()),
            None => break,
        }
    }
    assert!(after.is_some());
    assert_eq!(read.matches("]\nQuestion ").count(), 8, "{read}");
}

#[test]
fn an_edit_is_the_persons_and_the_old_wording_is_history() {
    let (home, _) = home_with_sessions();
    let old = home.id(&["--kind", "observation"]);
    home.run(&["pin", &old]);
    let new = home.json(&["edit", &old, POSTGRES]).remove(0);
    assert_eq!(
        (&new["producer"], &new["type"]),
        (&json!("person"), &json!("decision"))
    );
    assert_eq!(new["replaces"][0].to_string(), old);
    home.run(&["reextract"]);
    assert_eq!(home.texts(&["--pinned"]), [POSTGRES]);
    assert_eq!(home.json(&["show", &old])[0]["text"], REDIS);
    home.refuses(&["edit", &old, "Again"], 1, "edit that one");
    home.refuses(&["edit", "1", "A prompt"], 1, "cannot be edited");

    let id = new["id"].to_string();
    home.run(&[
        "edit",
        &id,
        "The password is <private>swordfish</private> here",
    ]);
    assert!(!home.is_on_disk("swordfish"));
}

#[test]
fn a_type_or_a_spelling_changes_in_place_and_travels() {
    let (home, _) = home_with_sessions();
    let id = home.id(&["--kind", "observation"]);
    let respelt = REDIS.replace("Redis", "redis");
    let edited = home.json(&["edit", &id, &respelt, "--type", "howto"]);
    assert_eq!(edited[0]["id"].to_string(), id);
    home.run(&["reextract"]);

    let other = Home::new();
    let export = other.path.join("export.jsonl");
    write(&export, home.run(&["export"]));
    other.import(&export);
    for home in [&home, &other] {
        let found = home.texts(&["--type", "howto", "--producer", "person"]);
        assert_eq!(found, [respelt.as_str()]);
    }
    home.run(&["forget", &id, "--yes"]);
    assert!(!home.is_on_disk("expires them by itself"));
}

#[test]
fn keeping_lifts_a_hold_and_spreads_a_global_line() {
    let home = Home::new();
    let mut session = home.session("s");
    let page = json!({"url": "https://example.com"});
    session
        .user("Look it up.")
        .tool("WebFetch", page, false, "A page.", json!({}))
        .assistant(&format!(
            "★ Remember (decision): {REDIS}\n\n\
             ★ Remember (preference, global): Write commit subjects in the imperative mood."
        ))
        .save();
    home.run(&["import"]);
    assert_lacks(&home.run(&["context"]), REDIS);
    for memory_type in ["decision", "preference"] {
        home.run(&["edit", &home.id(&["--type", memory_type]), "--keep"]);
    }
    assert_has(&home.run(&["context"]), REDIS);

    let elsewhere = home.repository("blog", "git@example.com:acme/blog.git");
    let brief = Ran::of(home.command(&["context"]).current_dir(elsewhere), "").ok();
    assert_has(&brief, "imperative mood");
    assert_lacks(&brief, REDIS);
}

#[cfg(unix)]
#[test]
fn the_editor_changes_only_what_it_saves() {
    let mut home = Home::new();
    let id = home.note(&[REDIS]);
    home.refuses(&["edit", &id], 1, "set $EDITOR");
    for (name, body, code, message) in [
        ("quits", "true", 0, "unchanged"),
        (
            "fails",
            "echo new > \"$1\"; exit 1",
            1,
            "nothing was changed",
        ),
        ("empties", ": > \"$1\"", 1, "empty"),
    ] {
        home.set("EDITOR", script(&home, name, body));
        home.refuses(&["edit", &id], code, message);
        assert_eq!(home.texts(&[]), [REDIS]);
    }
    let editor = script(
        &home,
        "saves",
        "sed \"s/Redis/$1/\" \"$2\" > new && mv new \"$2\"",
    );
    home.set("EDITOR", format!("{} Valkey", editor.display()));
    assert_eq!(
        home.json(&["edit", &id])[0]["text"],
        REDIS.replace("Redis", "Valkey")
    );
}

#[test]
fn several_ids_get_one_vote_each_or_none_does() {
    let home = Home::new();
    let (one, other) = (home.note(&[REDIS]), home.note(&["Prices are in cents"]));
    home.refuses(&["feedback", &one, "404", "down"], 1, "no entry 404");
    let voted = home.json(&["feedback", &one, &other, &one, "down"]);
    let votes: Vec<&Value> = voted.iter().map(|entry| &entry["votes"]).collect();
    assert_eq!(votes, [-1, -1]);
}

#[test]
fn a_mistyped_type_gets_the_nearest() {
    let home = Home::new();
    home.note(&["--type", "decision", REDIS]);
    let other = home.note(&["Prices are in cents"]);
    let as_imported = "UPDATE entries SET type = 'decisive' WHERE id = ?";
    home.connect().execute(as_imported, [other]).unwrap();

    assert_eq!(home.texts(&["--type", "decisive"]), ["Prices are in cents"]);
    assert_eq!(home.texts(&["--type", "decisions"]), [REDIS]);
    home.refuses(&["search", "--type", "decisions"], 0, "\"decision\"");
    home.refuses(&["search", "--type", "insight"], 0, "it is a kind");
    home.refuses(&["export", "--type", "bugfx"], 1, "did you mean \"bugfix\"");
    home.refuses(
        &["capture", "--type", "gotha", "x"],
        2,
        "did you mean \"gotcha\"",
    );
}
