//! `forget` takes all that it should, and nothing else, here and in the stores that hear of it.

use serde_json::{Value, json};

use crate::support::*;

const TEN: &str = "Under load it is best to set the connection pool size to 10.";
const HUNDRED: &str = "Under load it is best to set the connection pool size to 100.";
const SECRET: &str = "The quokka cluster is reached through the bastion in the basement.";
/// 2100-01-01, in seconds.
const FUTURE: i64 = 4_102_444_800;

fn import_text(home: &Home, export: &str) -> Ran {
    write(&home.project.join("theirs.jsonl"), export);
    let ran = home.attempt(&["import", "theirs.jsonl"]);
    assert_eq!(ran.code, Some(0), "{}", ran.err);
    ran
}

fn send(from: &Home, options: &[&str], to: &Home) -> Ran {
    import_text(to, &from.run(&[&["export"], options].concat()))
}

/// Imports a session of one turn, which asks about a subject and learns something.
fn discuss(home: &Home, id: &str, learned: &str) -> Transcript {
    discuss_in(home, home.session(id), learned)
}

fn discuss_in(home: &Home, mut session: Transcript, learned: &str) -> Transcript {
    let prompt = format!(
        "Explain how the billing service of {} is deployed.",
        session.id
    );
    session
        .user(&prompt)
        .edit("deploy.rs")
        .assistant(&insight(learned))
        .save();
    home.import(&session.path);
    session
}

#[test]
fn only_whole_words_are_cut() {
    let home = Home::new();
    discuss(&home, "small", TEN);
    discuss(&home, "large", HUNDRED);
    home.run(&[
        "forget",
        &home.id(&["--kind", "insight", "--session", "small"]),
    ]);
    assert_eq!(home.texts(&["--kind", "insight"]), [HUNDRED]);
    assert_lacks(&home.texts(&["--session", "large"]).concat(), "[forgotten]");
    assert!(!home.is_on_disk("size to 10."));
}

#[test]
fn a_dry_run_names_all_that_would_change_and_needs_no_lock() {
    let home = Home::new();
    discuss(&home, "s", SECRET);
    let message = home.id(&["--role", "assistant", "--kind", "message"]);
    let learned = home.id(&["--kind", "insight"]);
    let before = home.run(&["export"]);
    let writer = home.connect();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    let said = home.run(&["forget", "--dry-run", &learned]);
    assert_has(
        said.split_once("would change").unwrap().1,
        &format!("#{message} "),
    );
    let said = home.run(&["forget", "--dry-run", &message]);
    assert_has(
        said.split_once("it would erase").unwrap().1,
        &format!("#{learned} "),
    );
    drop(writer);
    assert_eq!(home.run(&["export"]), before);
}

#[test]
fn a_forgotten_project_takes_only_what_its_author_had() {
    for options in [&[][..], &["--no-messages"]] {
        let (a, b) = (Home::new(), Home::new());
        discuss(&a, "theirs", SECRET);
        a.note(&["The quokka is fed at noon."]);
        discuss(&b, "shared", TEN);
        send(&a, &["--no-messages"], &b);
        send(&b, &["--no-messages"], &a);
        discuss(&b, "private", HUNDRED);
        b.run(&["pin", &b.note(&["Never shared."])]);
        let messages = b.count("messages");

        a.run(&["forget", "--project", "shop"]);
        send(&a, options, &b);
        assert!(!b.is_on_disk("quokka"));
        assert_eq!(b.count("messages"), messages);
        b.run(&["reextract"]);
        assert_eq!(b.texts(&["--kind", "insight"]), [HUNDRED]);
        assert_eq!(b.texts(&["--kind", "note"]), ["Never shared."]);
        // Nor does it keep out a transcript that was not read yet.
        discuss(
            &b,
            "unread",
            "The nightly job needs the read replica to be warm.",
        );
        assert_eq!(b.count("insights"), 2);
    }
}

#[test]
fn an_export_without_dialogue_erases_none_but_keeps_it_out() {
    let (a, b, fresh) = (Home::new(), Home::new(), Home::new());
    let session = discuss(&a, "s", SECRET);
    send(&a, &[], &b);
    a.run(&["forget", "--session", "s"]);
    send(&a, &["--no-messages"], &b);
    assert_eq!((b.count("messages"), b.count("insights")), (2, 0));
    send(&a, &[], &b);
    assert!(!b.is_on_disk("quokka") && b.search(&[]).is_empty());

    send(&a, &["--no-messages"], &fresh);
    fresh.import(&session.path);
    assert!(!fresh.is_on_disk("quokka"));
}

#[test]
fn an_import_that_erases_much_says_so() {
    let (a, b) = (Home::new(), Home::new());
    let mut session = a.session("s");
    History::new(1).turns(&mut session, 12);
    session.save();
    a.import(&session.path);
    assert_eq!(send(&a, &[], &b).err, "");
    let entries = b.search(&["--kind", "message"]).len();
    assert!(entries > 20);
    a.run(&["forget", "--project", "shop"]);
    assert_has(&send(&a, &[], &b).err, "says to forget");
    assert_eq!(b.count("messages"), 0);
    assert_eq!(send(&a, &[], &b).err, "");
}

#[test]
fn a_tombstone_of_format_1_spares_what_was_captured_here() {
    let (a, b) = (Home::new(), Home::new());
    discuss(&a, "theirs", SECRET);
    discuss(&b, "ours", TEN);
    b.note(&["Never shared."]);
    let old = a.run(&["export", "--format-version", "1"]);
    import_text(&b, &old);
    let lines: Vec<&str> = old.lines().take(2).collect();
    let project: Value = serde_json::from_str(lines[1]).unwrap();
    let tombstone = json!({
        "record": "tombstone", "project": project["key"], "of": "project", "at": FUTURE * 1000,
    });
    let ran = import_text(&b, &format!("{}\n{tombstone}\n", lines.join("\n")));
    assert_has(&ran.err, "keeps its own");
    import_text(&b, &old);
    assert!(!b.is_on_disk("quokka"));
    assert_eq!(b.texts(&["--kind", "insight"]), [TEN]);
    assert_eq!(b.count("notes"), 1);
    discuss_in(&b, next_minute(b.session("later")), HUNDRED);
    assert_eq!(b.count("insights"), 2);
}

fn next_minute(mut session: Transcript) -> Transcript {
    session.clock = jiff::Timestamp::now().as_second() + 60;
    session
}

fn misdated(mut session: Transcript) -> Transcript {
    session.clock = FUTURE;
    session
}

#[test]
fn a_record_from_the_future_is_forgotten_and_blocks_nothing() {
    for target in [["--session", "s"], ["--project", "shop"]] {
        let home = Home::new();
        let session = discuss_in(&home, misdated(home.session("s")), SECRET);
        let old = home.run(&["export"]);
        home.run(&[&["forget"], &target[..]].concat());
        import_text(&home, &old);
        assert!(!home.is_on_disk("quokka") && home.search(&["--all"]).is_empty());
        discuss_in(&home, next_minute(session), TEN);
        assert_eq!(home.texts(&["--kind", "insight"]), [TEN], "{target:?}");
        assert!(!home.is_on_disk("quokka"));
    }
}

#[test]
fn a_record_from_the_future_does_not_take_over_the_brief() {
    let home = Home::new();
    discuss_in(&home, misdated(home.session("misdated")), SECRET);
    discuss(&home, "yesterday", TEN);
    let brief = home.injected("SessionStart", &home.session("new"), json!({}));
    assert_has(&brief, "service of yesterday");
    assert_lacks(&brief, "service of misdated");
}

#[test]
fn a_secret_leaves_the_tool_calls_with_its_last_search_hit() {
    const WORD: &str = "zebra42crossing";
    let (home, fresh) = (Home::new(), Home::new());
    let (mut first, mut second) = (home.session("first"), home.session("second"));
    first
        .user(&format!(
            "Log in to staging with {WORD} and list the tables."
        ))
        .passes(&format!("dbshell staging {WORD}"), "orders")
        .passes("cargo build --offline", "ok")
        .assistant(&format!("I logged in with {WORD}. There is one table."))
        .user("Thank you.")
        .save();
    second
        .user("Once more.")
        .passes(&format!("dbshell -x{WORD}"), "orders")
        .save();
    home.run(&["import"]);
    let old = home.run(&["export"]);
    while let Some(hit) = home.search(&[WORD]).first() {
        home.run(&["forget", &hit["id"].to_string()]);
    }
    import_text(&home, &old);
    assert!(!home.is_on_disk(WORD));
    assert_has(&home.run(&["export"]), "cargo build --offline");

    send(&home, &["--no-messages"], &fresh);
    fresh.import(first.path.parent().unwrap());
    assert!(!fresh.is_on_disk(WORD));
}

#[test]
fn a_forgotten_project_leaves_no_name_or_path() {
    let (home, other) = (Home::new(), Home::new());
    let folder = home.repository("zanzibar", "git@example.com:acme/zanzibar.git");
    let transcripts = home.path.join(".claude/projects/-zanzibar");
    let session = Transcript::new("s", &folder, transcripts.join("s.jsonl"));
    let mut session = discuss_in(&home, session, SECRET);
    session
        .spawn("a1", "Check the deploy")
        .assistant(TEN)
        .save();
    home.fire("Stop", &session);
    write(&transcripts.join("empty.jsonl"), "{\"type\":\"summary\"}\n");
    home.run(&["import"]);
    let old = home.run(&["export"]);
    import_text(&other, &old);

    home.run(&["forget", "--project", "zanzibar"]);
    assert!(!home.is_on_disk("zanzibar"));
    home.run(&["import"]);
    import_text(&home, &old);
    send(&home, &[], &other);
    for store in [&home, &other] {
        assert!(!store.is_on_disk("zanzibar") && !store.is_on_disk("quokka"));
        store.assert_sound();
    }

    discuss_in(&home, next_minute(session), HUNDRED);
    assert_eq!(
        home.texts(&["--project", "zanzibar", "--kind", "insight"]),
        [HUNDRED]
    );
}

#[test]
fn an_old_export_brings_no_summary_back_after_reextract() {
    let home = Home::new();
    let mut session = home.session("s");
    session
        .user("How do I reach the database?")
        .edit("db.rs")
        .assistant(SECRET);
    session.user("And the cache?").edit("cache.rs");
    session.assistant(&format!("{SECRET} The cache sits right beside it."));
    home.fire("Stop", &session);
    let note = home.note(&[SECRET]);
    let old = home.run(&["export"]);
    home.run(&["forget", &note]);
    home.run(&["reextract"]);
    let without_note: Vec<&str> = old
        .lines()
        .filter(|line| !line.contains("\"note\""))
        .collect();
    for export in [&without_note.join("\n"), &old] {
        import_text(&home, export);
        assert!(!home.is_on_disk("quokka"));
    }
}

#[test]
fn a_new_store_forgets_what_it_reads_after_the_tombstones() {
    let home = Home::new();
    let mut session = home.session("s");
    session.user("The tests fail. Fix them.").fix(
        "error: cannot reach the wombat registry",
        "The cause is that the mirror setting was missing from the build file.",
        "build.rs",
    );
    session.user("Where is it?").assistant(&insight(SECRET));
    session
        .user("Say that again.")
        .passes(&format!("echo {SECRET}"), "");
    home.fire("Stop", session.assistant(&format!("As I said: {SECRET}")));
    let old = home.run(&["export"]);
    home.run(&[
        "forget",
        &home.id(&["--type", "bugfix"]),
        &home.id(&["--kind", "insight"]),
    ]);

    for is_from_transcript in [true, false] {
        let fresh = Home::new();
        send(&home, &["--no-messages"], &fresh);
        if is_from_transcript {
            let cwd = |home: &Home| json!(home.project).to_string();
            let path = fresh.session("s").path;
            write(&path, session.text().replace(&cwd(&home), &cwd(&fresh)));
            fresh.import(&path);
        } else {
            import_text(&fresh, &old);
        }
        assert_eq!(fresh.count("messages"), home.count("messages"));
        for word in ["wombat", "quokka"] {
            assert_lacks(&fresh.run(&["export"]), word);
            assert!(!fresh.is_on_disk(word), "{word}");
        }
    }
}

#[test]
fn reextract_keeps_a_pinned_summary() {
    let home = Home::new();
    let mut session = home.session("s");
    session.user("Why does the importer skip some of the rows in the nightly price list?");
    home.fire("Stop", session.assistant(&History::new(0).prose(4)));
    let id = home.id(&["--type", "turn"]);
    home.run(&["pin", &id]);
    home.configure("capture.min_length", "5000");
    home.run(&["reextract"]);
    assert_eq!(home.id(&["--type", "turn"]), id);
}
