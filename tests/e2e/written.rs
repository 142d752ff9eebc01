//! What a model has already written: commits, pull requests, memory files, titles and reports.

use serde_json::{Value, json};

use crate::support::*;

const MESSAGE: &str = "Round walrus invoices once\n\nRounding each line lost a cent in ten.";
const RULE: &str = "Never mock the pelican database in tests.\n\n**Why:** mocks hid a bad index.";
const REPORT: &str = "The narwhal queue drops a job when its lease runs out.";
const ADDRESS: &str = "https://github.com/acme/shop/pull/7";
const MEMORY: &str = "/home/a/.claude/projects/-shop/memory";

fn aside(session: &mut Transcript, record: Value) {
    session.lines.push(format!("{record}\n"));
}

fn busy_session(home: &Home) -> Transcript {
    let mut session = home.session("s");
    aside(
        &mut session,
        json!({"type": "custom-title", "customTitle": "Ocelot billing work"}),
    );
    let commit = format!("git commit -m \"$(cat <<'EOF'\n{MESSAGE}\nEOF\n)\" && git push");
    let file = format!("---\nname: db\ndescription: Real ones\ntype: feedback\n---\n\n{RULE}\n");
    let note = json!({"file_path": format!("{MEMORY}/db.md"), "content": file});
    let index = json!({"file_path": format!("{MEMORY}/MEMORY.md"), "old_string": "# Index",
        "new_string": "# Index\n- [Database](db.md) — which one the tests are to use"});
    session
        .user("Fix the totals and ship it")
        .edit("src/invoice.py")
        .fails(&commit, "husky - pre-commit script failed")
        .fails(
            &commit,
            "[main 1a2b3c4] Round walrus invoices once\nerror: failed to push",
        )
        .passes(
            "gh pr create -t 'Toucan totals, exact' -b 'Adds up the gannet first.'",
            ADDRESS,
        )
        .tool("Write", note, false, "Written.", json!({}))
        .tool("Edit", index, false, "Updated.", json!({}))
        .assistant("The totals are right now, and the change is up for review.");
    aside(
        &mut session,
        json!({"type": "ai-title", "aiTitle": "Lemur totals"}),
    );
    aside(&mut session, json!({"type": "pr-link", "prUrl": ADDRESS}));
    let recap = "We mended the ibis sums. (disable recaps in /config)";
    aside(
        &mut session,
        json!({"type": "system", "subtype": "away_summary", "content": recap}),
    );
    session.save();
    session
}

#[test]
fn it_is_kept_once_however_the_transcript_is_split() {
    let home = Home::new();
    let session = busy_session(&home);
    home.import(&session.path);
    let commit = &home.search(&["--kind", "commit", "walrus"])[0];
    assert_eq!(commit["text"], MESSAGE);
    assert_eq!(commit["commits"], json!(["1a2b3c4"]));
    assert_has(&commit.to_string(), "src/invoice.py");
    assert_eq!(home.texts(&["--kind", "commit"]).len(), 2);
    assert_eq!(
        home.texts(&["--kind", "note", "--type", "preference"]),
        [RULE]
    );
    assert_eq!(home.texts(&["--kind", "note"]).len(), 1);
    assert!(home.is_on_disk("Ocelot") && home.is_on_disk("ibis") && home.is_on_disk(ADDRESS));
    assert!(!home.is_on_disk("Lemur") && !home.is_on_disk("disable recaps"));

    let split = Home::new();
    let whole = busy_session(&split);
    for length in 1..=whole.lines.len() {
        write(&whole.path, whole.lines[..length].concat());
        split.fire("Stop", &whole);
    }
    assert_same(&split.content(), &home.content(), "a record at a time");
}

#[test]
fn amends_and_chains_give_the_commits_that_stand() {
    let home = Home::new();
    let mut session = home.session("s");
    session
        .user("Commit it")
        .passes(
            "git commit -m One; git commit -m Two",
            "[a 1111111] One\n[a 2222222] Two",
        )
        .passes("git commit --amend -m Three", "[a 3333333] Three")
        .passes("git commit --amend --no-edit", "[a 4444444] Three")
        .passes(
            "git commit -qm Four && git log --oneline",
            "5555555 Four\n4444444 Three",
        )
        .passes(
            "git commit -m Five | tail -1",
            "nothing to commit, working tree clean",
        )
        .passes("echo 'git commit -m Six'", "git commit -m Six")
        .save();
    home.import(&session.path);
    let mut found: Vec<String> = home
        .search(&["--kind", "commit"])
        .iter()
        .map(|commit| format!("{} {}", commit["commits"][0], commit["text"]).replace('"', ""))
        .collect();
    found.sort();
    assert_eq!(found, ["1111111 One", "4444444 Three", "5555555 Four"]);
}

#[test]
fn forgetting_leaves_nothing_here_or_in_a_store_that_imports_the_tombstones() {
    let home = Home::new();
    let session = busy_session(&home);
    home.import(&session.path);
    for (kind, word) in [
        ("commit", "walrus"),
        ("commit", "toucan"),
        ("note", "pelican"),
    ] {
        home.run(&["forget", "--yes", &home.id(&["--kind", kind, word])]);
    }
    let export = session.path.with_file_name("export.txt");
    write(&export, home.run(&["export", "--format", "jsonl"]));
    home.import(&session.path);
    home.run(&["reextract"]);

    let other = Home::new();
    other.import(&export);
    other.import(&busy_session(&other).path);
    for word in ["walrus", "lost a cent", "toucan", "gannet", "pelican"] {
        assert!(!home.is_on_disk(word) && !other.is_on_disk(word), "{word}");
    }
}

#[test]
fn a_recap_goes_with_the_message_that_it_repeats() {
    let home = Home::new();
    let mut session = home.session("s");
    session.user("Look at the queue").assistant(REPORT);
    aside(
        &mut session,
        json!({"type": "system", "subtype": "away_summary", "content": REPORT}),
    );
    session.save();
    home.import(&session.path);
    home.run(&[
        "forget",
        "--yes",
        &home.id(&["--kind", "message", "narwhal"]),
    ]);
    home.import(&session.path);
    assert!(!home.is_on_disk("narwhal"));
}

#[test]
fn modes_and_exclusions_hold() {
    for (key, value, is_kept) in [
        ("capture.mode", "decisions", false),
        (
            "capture.exclude_patterns",
            "[\"cent in ten\", \"pelican\"]",
            false,
        ),
        ("capture.messages", "false", true),
    ] {
        let home = Home::new();
        home.configure(key, value);
        home.fire("Stop", &busy_session(&home));
        for words in ["lost a cent", "pelican"] {
            assert_eq!(home.is_on_disk(words), is_kept, "{key}: {words}");
        }
    }
}

/// A session that was told of a report, and the transcript of the agent that made it.
fn reported(home: &Home, as_teammate: bool) -> (Transcript, Transcript) {
    let mut session = home.session("s");
    let mut agent = session.user("Review the queue").spawn("a1", "Queue review");
    if as_teammate {
        let input = json!({"to": "team-lead", "message": REPORT});
        agent.tool("SendMessage", input, false, "Sent.", json!({}));
        let idle = r#"{"type":"idle_notification"}"#;
        let wrap = |text| format!("<teammate-message teammate_id=\"r\">{text}</teammate-message>");
        session.user(&[wrap(idle), wrap(REPORT)].join("\n"));
    } else {
        agent.assistant(REPORT);
        session.user(&format!(
            "<task-notification><task-id>a1</task-id><result>{REPORT}</result></task-notification>"
        ));
    }
    session.assistant("The review is in.");
    (session, agent)
}

#[test]
fn a_report_is_stored_once_whichever_file_comes_first() {
    for as_teammate in [false, true] {
        let contents = [[0, 1], [1, 0]].map(|order| {
            let home = Home::new();
            let (session, agent) = reported(&home, as_teammate);
            for index in order {
                let transcript = [&session, &agent][index];
                transcript.save();
                home.import(&transcript.path);
                assert_eq!(home.texts(&["--kind", "message", "narwhal"]), [REPORT]);
            }
            assert!(!home.is_on_disk("idle_notification"));
            home.assert_sound();
            home.content()
        });
        assert_same(&contents[0], &contents[1], "the other order");
    }
}

#[test]
fn a_forgotten_report_does_not_return_with_its_agents_transcript() {
    for as_teammate in [false, true] {
        let home = Home::new();
        let (session, agent) = reported(&home, as_teammate);
        session.save();
        home.import(&session.path);
        home.run(&[
            "forget",
            "--yes",
            &home.id(&["--kind", "message", "narwhal"]),
        ]);
        agent.save();
        home.import(&agent.path);
        assert!(!home.is_on_disk("narwhal"));
    }
}

#[test]
fn a_title_in_a_slight_turn_heads_the_session() {
    let home = Home::new();
    let mut session = home.session("s");
    session.user("Make the invoice totals round once, at the end");
    session.edit("src/invoice.py");
    session.assistant("The totals are now rounded once, after all the lines have been added up.");
    home.fire("Stop", &session);
    session.user("thanks").assistant("You're welcome.");
    aside(
        &mut session,
        json!({"type": "ai-title", "aiTitle": "Lemur totals"}),
    );
    home.fire("Stop", &session);
    let brief = home.injected("SessionStart", &home.session("next"), json!({}));
    assert_has(&brief, "Lemur totals");
}

#[test]
fn an_import_counts_a_report_once() {
    let home = Home::new();
    let transcripts = in_repository(crate::recorded::SCENARIOS).join("subagent-nested/projects");
    let report = home.import(&transcripts);
    assert_eq!(report["messages"], home.count("messages"));
}
