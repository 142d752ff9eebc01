//! OpenCode's database and plugin, without the client.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::*;

const INSTALL: [&str; 4] = ["install", "--host", "opencode", "--no-model"];

/// What the real client wrote for the work in `opencode_client.rs`, and for a fork of it.
fn recorded() -> Home {
    let home = Home::new();
    let rows = read(in_repository("tests/fixtures/opencode/work.sql"));
    let rows = rows.replace("/home/dev/shop", home.project.to_str().unwrap());
    home.opencode_database().execute_batch(&rows).unwrap();
    home
}

fn clean_pass(home: &Home, keeps_messages: bool) -> Vec<String> {
    let clean = Home::new();
    clean.configure("capture.messages", &keeps_messages.to_string());
    clean.import(&home.opencode_path());
    clean.content()
}

/// Oldest first.
fn dialogue(home: &Home) -> Vec<String> {
    let mut texts = home.texts(&["--kind", "message"]);
    texts.reverse();
    texts
}

pub fn assert_work_was_captured(home: &Home) {
    let said = dialogue(home);
    assert_eq!(said.len(), 7, "{said:#?}");
    assert_eq!(said[0], "Make the \"add\" test pass. The cue is [work].");
    assert_eq!(said[2..4], ["Do this: review", "The ledger is sound."]);
    assert_eq!(said[5..], ["Go on in a fork.", "This is the fork."]);
    let notes = home.texts(&["--type", "decision"]);
    assert_eq!(notes.len(), 1, "{notes:#?}");
    assert_has(&notes[0], "integer cents");
    let fixes = home.search(&["--type", "bugfix"]);
    assert_eq!((fixes.len(), &fixes[0]["files"]), (1, &json!(["add.sh"])));
    assert_has(fixes[0]["text"].as_str().unwrap(), "FAIL: add 2 3 gave -1");
    let commit = "Add the arguments instead of subtracting them";
    assert_eq!(home.texts(&["--kind", "commit"]), [commit]);
    let tree = home.run(&["search", "--agent-tree"]);
    assert_eq!(tree.matches("Review the ledger").count(), 1, "{tree}");
}

#[test]
fn plain_import_reads_the_database_and_leaves_it_as_it_was() {
    let home = recorded();
    let folder = home.path.join(".local/share/opencode");
    let before = std::fs::read(home.opencode_path()).unwrap();
    home.run(&["import"]);
    assert_work_was_captured(&home);
    assert_eq!(home.import(&folder)["unchanged_files"], 3);
    assert_eq!(files_under(&folder), [home.opencode_path()]);
    assert!(std::fs::read(home.opencode_path()).unwrap() == before);

    let first = home.search(&["--kind", "message", "cue"]).remove(0);
    let session = first["session_id"].as_str().unwrap();
    // The id as it is shown is enough, though the fork's begins alike.
    assert_has(&home.run(&["search", "cue"]), &session[..13]);
    let line = home.run(&["resume", "--print", &session[..13]]);
    assert_has(&line, &format!("opencode --session {session}"));
}

#[test]
fn a_fork_and_its_original_come_out_the_same_in_either_order() {
    let home = recorded();
    let database = home.opencode_database();
    let newest_first = "SELECT id FROM session ORDER BY time_created DESC";
    let mut ids = database.prepare(newest_first).unwrap();
    for id in ids.query_map([], |row| row.get::<_, String>(0)).unwrap() {
        home.import(&home.opencode_path().join(id.unwrap()));
    }
    assert_same(&home.content(), &clean_pass(&home, true), "order matters");
}

#[test]
fn a_reply_is_read_once_it_has_settled() {
    let home = Home::new();
    let mut session = OpenCodeSession::new(&home, "ses_a");
    session.begin("user").fire("idle");
    session.text("Why?").begin("assistant").text("Bec");
    session.fire("idle");
    assert_eq!(dialogue(&home), ["Why?"]);
    session.stream("Because.").complete().fire("idle");
    assert_eq!(dialogue(&home), ["Why?", "Because."]);

    // The client is killed in a reply, and the session is resumed.
    session.user("And then?").begin("assistant").text("Half");
    session.user("Again.").fire("idle");
    assert_eq!(dialogue(&home).len(), 3);
    session.assistant("Whole.").fire("idle");
    assert_eq!(dialogue(&home)[3..], ["Half", "Again.", "Whole."]);
}

#[test]
fn an_undone_turn_gives_no_memories_and_the_next_is_captured() {
    let home = Home::new();
    let mut session = OpenCodeSession::new(&home, "ses_a");
    session.user("One.").assistant("Two.");
    let kept = session.message.clone();
    let decision = "We decided to use PostgreSQL for the orders table.";
    session.user("Undone.").assistant(decision).fire("idle");
    assert_eq!(home.texts(&["--type", "decision"]), [decision]);
    let undo = "DELETE FROM message WHERE id > ?";
    session.database.execute(undo, [kept]).unwrap();
    session.user("Three.").assistant("Four.").fire("idle");
    let expected = ["One.", "Two.", "Undone.", decision, "Three.", "Four."];
    assert_eq!(home.texts(&["--type", "decision"]), [""; 0]);
    assert_eq!(dialogue(&home), expected);
}

#[test]
fn injected_text_and_summaries_are_neither_dialogue_nor_errors() {
    let home = Home::new();
    let mut session = OpenCodeSession::new(&home, "ses_a");
    let injected = json!({"type": "text", "text": "Never zebra.", "synthetic": true});
    let output = "it broke\n\n<afterword-memory>\nerror: zebra is down\n</afterword-memory>";
    session.user("Build it.").part(injected.clone());
    session.begin("assistant").command("make", output, 2);
    session.part(json!({"type": "reasoning", "text": "A zebra."}));
    session.complete().assistant("A summary about a zebra.");
    let compaction = "UPDATE message SET data = json_set(data, '$.agent', 'compaction')
                      WHERE id = ?";
    let summary = [&session.message];
    session.database.execute(compaction, summary).unwrap();
    session.begin("user").part(injected);
    session.assistant("It broke.").fire("idle");
    assert_eq!(dialogue(&home), ["Build it.", "It broke."]);
    assert!(home.is_on_disk("it broke") && !home.is_on_disk("zebra"));
}

#[test]
fn patches_answers_and_refusals_are_kept() {
    let home = Home::new();
    let mut session = OpenCodeSession::new(&home, "ses_a");
    let patch = "*** Begin Patch\n*** Update File: src/a.rs\n*** Add File: src/b.rs\n*** End Patch";
    let options = json!([{"label": "PostgreSQL", "description": "It has row locks"}]);
    let questions = json!([{"question": "Which database for orders?", "options": options}]);
    let refusal = "The user rejected permission to use this specific tool call with the \
                   following feedback: Keep the data.";
    session.user("Store the orders.").begin("assistant");
    let input = json!({"patchText": patch});
    session.tool(
        "apply_patch",
        json!({"status": "completed", "input": input}),
    );
    let asked = json!({
        "status": "completed",
        "input": {"questions": questions},
        "metadata": {"answers": [["PostgreSQL"]]},
    });
    session.tool("question", asked);
    let opened = json!({
        "status": "completed",
        "input": {"title": "Store the orders", "body": "They were lost at each restart."},
        "output": "https://example.com/acme/shop/pull/7",
    });
    session.tool("github_create_pull_request", opened);
    let input = json!({"command": "rm -r data"});
    let refused = json!({"status": "error", "input": input, "error": refusal});
    session.tool("bash", refused).complete().fire("idle");

    assert_eq!(dialogue(&home), ["Store the orders.", "Keep the data."]);
    assert_has(&home.texts(&["--type", "decision"])[0], "PostgreSQL");
    assert_has(&home.texts(&["--kind", "commit"])[0], "at each restart");
    let content = home.content().concat();
    assert_has(&content, "\"src/a.rs\"");
    assert_has(&content, "\"src/b.rs\"");
}

#[test]
fn a_prompt_typed_while_capture_is_off_stays_out() {
    let home = Home::new();
    let mut session = OpenCodeSession::new(&home, "ses_a");
    home.configure("capture.mode", "off");
    session.user("About the zebra.");
    let fields = json!({"prompt": "About the zebra.", "prompt_id": session.message});
    session.send("prompt", fields);
    home.configure("capture.mode", "always");
    session.assistant("A zebra.").fire("idle");
    session.user("One.").assistant("Two.").fire("idle");
    home.run(&["import"]);
    assert_eq!(dialogue(&home), ["One.", "Two."]);
}

#[test]
fn a_start_catches_up_and_gives_the_brief() {
    let home = Home::new();
    let mut crashed = OpenCodeSession::new(&home, "ses_a");
    crashed.user("From now on, never skip the linter before a commit.");
    crashed.assistant("I will run it.");
    let session = OpenCodeSession::new(&home, "ses_b");
    let brief = session.fire("start");
    assert_has(&brief, "never skip the linter");
    assert_has(&brief, "★ Remember");
    assert_lacks(&session.fire("start"), "never skip the linter");
    assert_has(&session.fire("compacted"), "never skip the linter");

    let agent = OpenCodeSession::new(&home, "ses_c");
    let adopt = "UPDATE session SET parent_id = 'ses_b' WHERE id = 'ses_c'";
    agent.database.execute(adopt, []).unwrap();
    let brief = agent.fire("start");
    assert_has(&brief, "never skip the linter");
    assert_lacks(&brief, "★ Remember");
}

#[test]
fn reading_a_file_recalls_its_fix() {
    let home = Home::new();
    let mut earlier = home.session("claude");
    let cause = "The pool is too small for the report's eight queries.";
    earlier.user("Make the test pass.");
    earlier.fix("error: pool exhausted", cause, "src/pool.rs");
    home.fire("Stop", &earlier);
    let session = OpenCodeSession::new(&home, "ses_a");
    assert_has(&session.send("read", json!({"file": "src/pool.rs"})), cause);
}

#[test]
fn a_new_format_or_a_damaged_database_is_reported() {
    let home = Home::new();
    home.run(&INSTALL);
    let session = OpenCodeSession::new(&home, "ses_a");
    let moved = "INSERT INTO session_message VALUES ('m', 'ses_a', 'assistant', 1, 1, 1, '{}')";
    session.database.execute(moved, []).unwrap();
    let warning = "no dialogue could be read";
    assert_has(&home.attempt(&["import"]).err, warning);
    assert_has(&home.attempt(&["doctor"]).out, warning);

    let payload = session.payload("idle", json!({}));
    drop(session);
    let mut bytes = std::fs::read(home.opencode_path()).unwrap();
    bytes[100..].fill(0xAB);
    write(&home.opencode_path(), bytes);
    home.refuses(&["import"], 1, "OpenCode's database");
    let mut hook = home.command(&["hook", "--host", "opencode"]);
    Ran::of(&mut hook, payload).hook_output();
    assert_has(&home.attempt(&["doctor"]).out, "OpenCode's database");
    home.session("claude").user("One.").save();
    home.run(&["capture", "--session", "claude"]);
    home.assert_sound();
}

#[test]
fn install_writes_one_file_and_uninstall_takes_it_back() {
    let home = Home::new();
    let config = home.path.join(".config/opencode");
    let (settings, plugin) = ("opencode.jsonc", config.join("plugins/afterword.js"));
    write(&config.join(settings), "// Mine\n{}");
    assert_has(&home.run(&["install", "--no-model"]), "--host opencode");
    home.run(&[&INSTALL[..], &["--dry-run"]].concat());
    assert!(!plugin.exists());

    home.run(&INSTALL);
    let source = read(&plugin);
    let binary = registered_binary();
    assert_has(&source, &format!("const PROGRAM = {};", json!(binary)));
    assert_has(&home.attempt(&["doctor"]).out, "the plugin is in");
    write(&plugin, source.replace(&binary, &format!("{binary}-moved")));
    assert_has(&home.attempt(&["doctor"]).out, "which is gone");
    home.run(&["uninstall", "--host", "opencode"]);
    assert!(plugin.exists(), "an edited plugin stays");

    write(&plugin, source);
    home.run(&["uninstall", "--host", "opencode"]);
    assert_eq!(files_under(&config), [config.join(settings)]);
    assert_eq!(read(config.join(settings)), "// Mine\n{}");

    let mut session = OpenCodeSession::new(&home, "ses_a");
    session.user("One.").assistant("Two.");
    home.run(&[&INSTALL[..], &["--project"]].concat());
    assert_eq!(dialogue(&home), ["One.", "Two."]);
    let shared = read(home.project.join(".opencode/plugins/afterword.js"));
    assert_has(&shared, "const PROGRAM = \"afterword\";");
    home.run(&["uninstall", "--host", "opencode", "--project"]);
    assert!(!home.project.join(".opencode").exists());
}

#[test]
fn a_long_session_is_read_in_pieces() {
    let (home, mut history) = (Home::new(), History::new(1));
    let mut session = OpenCodeSession::new(&home, "ses_a");
    for _ in 0..120 {
        session.user(&history.prompt()).assistant(&history.prose(1));
    }
    home.run(&["import"]);
    assert_eq!(home.count("messages"), 240);
}

/// Streams turns, with a hook in the middle of each last reply. A third of the hooks are killed.
fn hook_a_session(home: &Home, number: u64, turns: usize) -> usize {
    let mut session = OpenCodeSession::new(home, &format!("ses_{number}"));
    let mut history = History::new(number);
    let (mut killed, mut usual) = (0, Duration::from_millis(10));
    for _ in 0..turns {
        session.user(&history.prompt()).begin("assistant");
        session.command("cargo test", "error: pool exhausted", 101);
        session.complete().begin("assistant").text("So far");
        let mut hook = home.command(&["hook", "--host", "opencode"]);
        let start = Instant::now();
        let mut hook = Home::start(&mut hook, session.payload("idle", json!({})));
        std::thread::sleep(usual.mul_f64(history.0.f64()));
        session.stream(&insight(&history.prose(2))).complete();
        if history.0.u8(..3) == 0 {
            hook.kill().unwrap();
            killed += usize::from(hook.wait().unwrap().code().is_none());
        } else {
            assert!(hook.wait().unwrap().success());
            usual = start.elapsed() / 2;
        }
    }
    session.fire("end");
    killed
}

#[test]
fn racing_and_killed_hooks_change_nothing() {
    const LANES: u64 = 4;
    for keeps_messages in [true, false] {
        let (home, is_over) = (&Home::new(), AtomicBool::new(false));
        home.configure("capture.messages", &keeps_messages.to_string());
        home.configure("embedding.enabled", "false");
        let _open = home.opencode_database();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    home.run(&["import"]);
                    std::thread::sleep(Duration::from_millis(100));
                }
            });
            let lane = |number| scope.spawn(move || hook_a_session(home, number, 8 * scale()));
            let lanes: Vec<_> = (0..LANES).map(lane).collect();
            let killed: Vec<_> = lanes.into_iter().map(|lane| lane.join()).collect();
            is_over.store(true, Relaxed);
            assert!(killed.into_iter().map(Result::unwrap).sum::<usize>() > 0);
        });
        home.run(&["work"]);
        assert!(home.count("insights") > 0);
        let clean = clean_pass(home, keeps_messages);
        assert_same(&home.content(), &clean, "after the race");
        home.assert_sound();
    }
}
