//! Exports, and machines that exchange them.

use serde_json::json;

use crate::support::*;

fn send(from: &Home, to: &Home) -> serde_json::Value {
    let file = to.path.join("theirs.jsonl");
    from.run(&["export", "--output", file.to_str().unwrap()]);
    to.import(&file)
}

pub fn exported(home: &Home) -> Vec<String> {
    home.run(&["export"]).lines().map(String::from).collect()
}

pub fn busy_home(seed: u64) -> Home {
    let (home, mut history) = (Home::new(), History::new(seed));
    let mut session = home.session(&format!("s{seed}"));
    history.turns(&mut session, 6);
    session
        .spawn("a1", "Review it")
        .assistant(&insight(&history.prose(2)))
        .save();
    home.fire(
        "Stop",
        session.assistant(&insight("Both machines have heard this very same insight.")),
    );
    home
}

#[test]
fn an_export_comes_back_whole() {
    let home = busy_home(1);
    let (old, gone) = (home.note(&["Old"]), home.note(&["Gone"]));
    let new = home.note(&["--replaces", &old, "--global", "New"]);
    for command in [
        &["pin", &new][..],
        &["feedback", &old, "down"],
        &["show", &new],
        &["forget", &gone],
    ] {
        home.run(command);
    }
    let empty = Home::new();
    send(&home, &empty);
    assert_same(&exported(&empty), &exported(&home), "the copy differs");
    assert_eq!(
        empty.run(&["search", "--agent-tree"]),
        home.run(&["search", "--agent-tree"])
    );
    let again = send(&home, &empty);
    assert!(
        ["messages", "insights", "observations", "summaries", "notes"]
            .iter()
            .all(|kind| again[kind] == 0),
        "{again}"
    );
    empty.run(&["reextract"]);
    assert_same(
        &empty.content(),
        &home.content(),
        "the copy derives something else",
    );
}

/// Has two stores do random things and exchange their exports, and then brings in the stale ones.
fn converge(homes: &[Home; 2], seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut stale = Vec::new();
    for step in 0..28 {
        let side = random.usize(..2);
        let (home, other) = (&homes[side], &homes[1 - side]);
        let kind = random
            .choice(["message", "summary", "insight,observation,note"])
            .unwrap();
        let Some(entry) = random.choice(home.search(&["--all", "--kind", kind])) else {
            continue;
        };
        let id = entry["id"].to_string();
        match random.u8(..12) {
            0 => drop(home.run(&["pin", &id])),
            1 => drop(home.run(&["unpin", &id])),
            2 => drop(home.run(&["feedback", &id, random.choice(["up", "down"]).unwrap()])),
            3 => drop(home.run(&["show", &id])),
            4 | 5 => drop(home.run(&["forget", &id])),
            6 => drop(home.note(&[&format!("Note {}", step % 3)])),
            7 => stale.push(home.run(&["export"])),
            8 => drop(home.run(&["reextract"])),
            _ => drop(send(home, other)),
        }
    }
    let exchange = || {
        send(&homes[0], &homes[1]);
        send(&homes[1], &homes[0]);
        assert_same(
            &exported(&homes[0]),
            &exported(&homes[1]),
            &format!("seed {seed}"),
        );
    };
    let bring_in_stale = || {
        let before = homes[0].content();
        for export in &stale {
            write(&homes[0].path.join("stale.jsonl"), export);
            homes[0].import(&homes[0].path.join("stale.jsonl"));
        }
        assert_same(&homes[0].content(), &before, &format!("seed {seed}, stale"));
    };
    exchange();
    homes[0].run(&["reextract"]);
    bring_in_stale();

    let sessions = homes[0].search(&["--all", "--kind", "message"]);
    let session = random.choice(sessions).unwrap()["session_id"].clone();
    homes[0].run(&["forget", "--session", session.as_str().unwrap()]);
    bring_in_stale();
    exchange();
}

#[test]
fn two_machines_end_up_the_same_whatever_they_did() {
    for seed in 0..3 * scale() as u64 {
        let homes = [busy_home(2 * seed), busy_home(2 * seed + 1)];
        converge(&homes, seed);
        assert_eq!(homes[0].count("projects"), 1);
    }
}

/// Whether it is the transcript of a main conversation.
pub fn is_transcript(file: &std::path::Path) -> bool {
    let name = file.file_name().unwrap().to_string_lossy();
    let is_in_history = file
        .iter()
        .any(|part| part == "projects" || part == "transcripts");
    is_in_history && name.ends_with(".jsonl") && !name.starts_with("agent-")
}

#[test]
fn two_machines_end_up_the_same_with_recorded_transcripts() {
    let mut files = files_under(&in_repository("tests/fixtures/recorded/scenarios"));
    files.retain(|file| is_transcript(file));
    // Some scenarios were recorded under the same session id.
    files.sort_by_key(|file| file.file_name().map(ToOwned::to_owned));
    files.dedup_by(|a, b| a.file_name() == b.file_name());
    for seed in 0..scale() as u64 {
        let homes = [Home::new(), Home::new()];
        for (index, file) in files.iter().enumerate() {
            homes[index % 2].import(file);
        }
        converge(&homes, seed);
    }
}

#[test]
#[ignore = "needs real transcripts in AFTERWORD_TEST_DATA"]
fn two_machines_end_up_the_same_with_real_data() {
    const FILES: usize = 6;
    const MAX_BYTES: u64 = 1 << 20;
    let mut files = files_under(&given("AFTERWORD_TEST_DATA").join("transcripts"));
    files.retain(|file| is_transcript(file) && file.metadata().unwrap().len() < MAX_BYTES);
    for seed in 0..3 * scale() as u64 {
        let homes = [Home::new(), Home::new()];
        let chosen = fastrand::Rng::with_seed(seed).choose_multiple(&files, FILES);
        for (index, file) in chosen.iter().enumerate() {
            homes[index % 2].attempt(&["import", file.to_str().unwrap()]);
        }
        converge(&homes, seed);
    }
}

#[test]
fn what_one_forgot_is_forgotten_on_both_but_pruning_stays_local() {
    let (a, b) = (busy_home(1), busy_home(2));
    a.run(&["forget", &a.id(&["very same", "--kind", "insight"])]);
    a.configure("capture.retain_days", "1");
    send(&a, &b);
    let messages = b.count("messages");
    a.run(&["prune"]);
    send(&b, &a);
    send(&a, &b);
    assert!(!a.is_on_disk("very same insight") && !b.is_on_disk("very same insight"));
    assert_eq!(b.count("messages"), messages);
}

#[test]
fn a_grown_summary_wins() {
    let (a, b) = (Home::new(), Home::new());
    let mut session = a.session("s");
    a.fire(
        "Stop",
        session.user("Speed up the checkout.").edit("cart.rs"),
    );
    send(&a, &b);
    a.fire(
        "Stop",
        session.assistant("The cart now loads in one query."),
    );
    send(&b, &a);
    send(&a, &b);
    for home in [a, b] {
        assert_eq!(
            home.texts(&["--type", "turn"]),
            ["Asked: Speed up the checkout.\nResult: The cart now loads in one query."]
        );
    }
}

#[test]
fn memories_can_travel_without_the_dialogue() {
    let (home, team) = (busy_home(1), Home::new());
    for format in ["jsonl", "html"] {
        assert_has(&home.run(&["export", "--format", format]), "Let me look at");
        assert_lacks(
            &home.run(&["export", "--format", format, "--no-messages"]),
            "Let me look at",
        );
    }
    write(
        &team.path.join("team.jsonl"),
        home.run(&["export", "--project", "shop", "--no-messages"]),
    );
    team.import(&team.path.join("team.jsonl"));
    team.run(&["reextract"]);
    assert_eq!(
        (team.count("messages"), team.count("insights")),
        (0, home.count("insights"))
    );
}

#[test]
fn a_newer_export_is_refused() {
    let home = Home::new();
    write(
        &home.project.join("new.jsonl"),
        json!({"record": "header", "format": "afterword", "version": 99}).to_string(),
    );
    home.refuses(&["import", "new.jsonl"], 1, "version 99");
}

#[test]
fn the_digest_has_what_still_holds() {
    let home = Home::new();
    let old = home.note(&["--type", "decision", "Prices are floats"]);
    home.note(&["--type", "decision", "--replaces", &old, "Prices are cents"]);
    home.note(&["--type", "preference", "# Use tabs"]);
    let digest = home.run(&["export", "--format", "markdown"]);
    assert_eq!(
        digest
            .lines()
            .filter(|line| line.starts_with('#'))
            .collect::<Vec<_>>(),
        ["# Memory of shop", "## Preferences", "## Decisions"]
    );
    assert!(
        digest.contains("Prices are cents") && !digest.contains("floats"),
        "{digest}"
    );
}

#[test]
#[ignore = "needs Node, Chromium, and playwright-core in AFTERWORD_TEST_NODE_MODULES"]
fn the_page_works_in_a_browser() {
    let mut node = std::process::Command::new("node");
    node.arg(in_repository("tests/browser/page.mjs"))
        .arg(BINARY);
    Ran::of(
        node.env(
            "AFTERWORD_TEST_NODE_MODULES",
            given("AFTERWORD_TEST_NODE_MODULES"),
        ),
        "",
    )
    .ok();
}

#[test]
fn an_old_export_brings_back_no_summary_of_a_forgotten_message() {
    let home = Home::new();
    let prompt = format!(
        "Why does the zeppelin importer skip rows? {}",
        History::new(0).prose(3)
    );
    home.fire(
        "Stop",
        home.session("s")
            .user(&prompt)
            .assistant("It skips the rows that have no price."),
    );
    home.run(&["export", "--no-messages", "--output", "old.jsonl"]);
    home.run(&["forget", &home.id(&["--role", "user"])]);
    home.run(&["import", "old.jsonl"]);
    assert!(!home.is_on_disk("zeppelin"));
}

#[test]
fn a_note_that_is_made_again_does_not_get_its_old_votes() {
    let home = Home::new();
    let id = home.note(&["Deploy on Tuesdays."]);
    home.run(&["feedback", &id, "down"]);
    home.run(&["export", "--output", "old.jsonl"]);
    home.run(&["forget", &id]);
    home.note(&["Deploy on Tuesdays."]);
    home.run(&["import", "old.jsonl"]);
    assert_eq!(home.search(&[])[0]["votes"], 0);
}
