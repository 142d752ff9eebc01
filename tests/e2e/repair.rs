//! `repair` keeps all that is readable, and brings back nothing that was meant to go.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const PAGE: usize = 4096;
const NOTE: &str = "Invoices are numbered without gaps.";
const FORGOTTEN: [&str; 3] = ["zanzibar", "quokka", "marzipan"];
const TYPED_WHILE_OFF: &str = "xylophone";

/// A store with all that no transcript could give back.
fn curated_home() -> Home {
    let home = Home::new();
    let mut session = home.session("s");
    History::new(1).turns(&mut session, 12);
    let lesson = insight("The quokka cache must be warmed before the first request is served.");
    session.user("The zanzibar plan is ours alone.");
    session.assistant(&format!("Understood.\n\n{lesson}"));
    session.save();
    home.import(&home.path.join(".claude/projects"));
    home.configure("capture.mode", "off");
    session.user("A xylophone is my secret.").assistant("Yes.");
    home.fire("Stop", &session);
    home.configure("capture.mode", "always");
    session.user("Back to the ledger.").assistant("Gladly.");
    home.fire("Stop", &session);

    let note = home.note(&[NOTE]);
    home.run(&["pin", &note]);
    home.run(&["feedback", &note, "up"]);
    home.run(&["forget", &home.note(&["Buy marzipan for the launch."])]);
    home.run(&["forget", &home.id(&["zanzibar", "--kind", "message"])]);
    home.run(&["forget", &home.id(&["quokka", "--kind", "insight"])]);
    home
}

/// The pages of the b-trees that `condition` picks from `dbstat`.
fn pages(home: &Home, condition: &str) -> Vec<usize> {
    let store = home.connect();
    let query = format!("SELECT pageno FROM dbstat WHERE {condition}");
    let mut query = store.prepare(&query).unwrap();
    let pages = query.query_map([], |row| row.get::<_, u32>(0)).unwrap();
    pages.map(|page| page.unwrap() as usize).collect()
}

fn zero(home: &Home, pages: &[usize]) {
    assert!(!pages.is_empty());
    let mut bytes = fs::read(home.database()).unwrap();
    for page in pages {
        bytes[(page - 1) * PAGE..page * PAGE].fill(0);
    }
    write(&home.database(), bytes);
}

#[track_caller]
fn repair(home: &Home) -> Value {
    let report = home.json(&["repair"]).remove(0);
    assert_eq!(report["repaired"], true, "{report}");
    home.assert_sound();
    report
}

#[track_caller]
fn assert_nothing_returns(home: &Home, what: &str) {
    home.import(&home.path.join(".claude/projects"));
    let export = home.run(&["export"]);
    for word in FORGOTTEN.into_iter().chain([TYPED_WHILE_OFF]) {
        assert!(!export.contains(word), "{word} is back after losing {what}");
    }
}

#[track_caller]
fn assert_has_note(home: &Home) {
    let note = home.search(&["invoices", "--kind", "note"]).remove(0);
    assert_eq!(
        (&note["text"], &note["pinned"]),
        (&json!(NOTE), &json!(true))
    );
    assert_has(&home.run(&["export"]), "\"up\"");
}

#[test]
fn whichever_table_is_lost_notes_stay_and_nothing_forgotten_returns() {
    let home = curated_home();
    let folder = home.path.join("afterword");
    let messages = home.texts(&["--kind", "message"]);
    let tables: Vec<String> = {
        let store = home.connect();
        let all = "SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage";
        let mut all = store.prepare(all).unwrap();
        let names = all.query_map([], |row| row.get(0)).unwrap();
        names.map(Result::unwrap).collect()
    };
    let files = files_under(&folder);
    let saved: Vec<_> = files.iter().map(|file| fs::read(file).unwrap()).collect();
    for table in tables.iter().map(String::as_str).chain(["sqlite_schema"]) {
        println!("losing {table}");
        zero(&home, &pages(&home, &format!("name = '{table}'")));
        repair(&home);
        assert_has_note(&home);
        assert_same(&home.texts(&["--kind", "message"]), &messages, table);
        assert_nothing_returns(&home, table);
        fs::remove_dir_all(&folder).unwrap();
        for (file, bytes) in files.iter().zip(&saved) {
            write(file, bytes);
        }
    }
}

#[test]
fn the_pages_below_a_lost_one_are_salvaged() {
    for lost in ["name = 'entries' AND path = '/'", "pageno = 1"] {
        let home = curated_home();
        fs::remove_dir_all(home.path.join(".claude")).unwrap();
        let before = home.content();
        zero(&home, &pages(&home, lost));
        assert_eq!(repair(&home)["lost"], json!({}));
        assert_same(&home.content(), &before, lost);
    }
}

#[test]
fn the_reserve_outlives_the_whole_file() {
    for remains in [Vec::new(), vec![0xAB; 20 * PAGE]] {
        let home = curated_home();
        write(&home.database(), remains);
        home.refuses(&["search", "invoices"], 1, "afterword repair");
        repair(&home);
        assert_has_note(&home);
        assert_nothing_returns(&home, "all");
    }
}

#[test]
fn known_damage_stops_writing_and_is_told_and_the_old_file_is_named() {
    let home = curated_home();
    assert!(FORGOTTEN.iter().all(|word| !home.is_on_disk(word)));
    assert_eq!(home.json(&["repair"])[0]["repaired"], false);
    fs::remove_dir_all(home.path.join(".claude")).unwrap();
    let leaves = pages(&home, "name = 'entries' AND pagetype = 'leaf'");
    zero(&home, &leaves[..1]);
    let damaged = fs::read(home.database()).unwrap();
    assert_has(&home.attempt(&["doctor"]).out, "afterword repair");

    let mut next = home.session("next");
    let start = home.fire("SessionStart", &next);
    assert_has(start["systemMessage"].as_str().unwrap(), "afterword repair");
    home.fire("Stop", next.user("Mind the gazebo.").assistant("I will."));

    let report = repair(&home);
    assert!(report["lost"]["entries"].as_u64().unwrap() > 0);
    let kept = report["damaged_file"].as_str().unwrap();
    assert!(fs::read(kept).unwrap() == damaged, "it was written to");
    assert_eq!(
        home.fire("SessionStart", &next)["systemMessage"],
        Value::Null
    );
    assert_has(&home.attempt(&["doctor"]).out, kept);
    let spooled = home.id(&["gazebo", "--kind", "message"]);
    assert_has(&home.attempt(&["forget", &spooled]).err, kept);
}

#[test]
fn what_is_only_in_the_write_ahead_log_is_salvaged() {
    let home = curated_home();
    let lost = pages(&home, "name = 'injections'");
    let reader = home.connect();
    reader.execute_batch("SELECT 1 FROM meta").unwrap();
    home.hook(&json!({"conversation": "The gazebo is painted."}));
    let no_checkpoint = rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
    reader.set_db_config(no_checkpoint, true).unwrap();
    drop(reader);
    zero(&home, &lost);
    repair(&home);
    home.id(&["gazebo", "--kind", "message"]);
}

#[test]
fn a_damaged_store_of_format_1_is_repaired_and_upgraded() {
    let fixture = fs::read(in_repository("tests/fixtures/version-1/afterword.db")).unwrap();
    let sound = Home::new();
    write(&sound.database(), &fixture);
    let notes = sound.texts(&["--kind", "note"]);
    let tables = ["sightings", "tombstones", "turns", "sessions", "projects"];
    let conditions = tables.map(|table| format!("name = '{table}'"));
    for lost in conditions.iter().map(String::as_str).chain(["pageno = 1"]) {
        println!("losing {lost}");
        let home = Home::new();
        write(&home.database(), &fixture);
        zero(&home, &pages(&home, lost));
        home.refuses(&["stats"], 1, "afterword repair");
        let is_barrier = lost.contains("tombstones") || lost.contains("turns");
        assert_eq!(repair(&home)["barriers_lost"], is_barrier);
        assert_eq!(home.texts(&["--kind", "note"]), notes);
        assert_eq!(home.count("messages"), sound.count("messages"));
    }
}

#[test]
fn a_deleted_store_takes_its_reserve_along() {
    let home = Home::new();
    home.note(&[NOTE]);
    fs::remove_file(home.database()).unwrap();
    home.note(&["Another note."]);
    assert!(!home.is_on_disk(NOTE));
}

#[test]
fn a_truncated_export_is_reported() {
    let export = curated_home().run(&["export"]);
    let last_line = export.trim_end().rfind('\n').unwrap() + 1;
    let home = Home::new();
    let file = home.path.join("export.jsonl");
    for length in [export.len() / 2, last_line] {
        write(&file, &export.as_bytes()[..length]);
        home.refuses(&["import", file.to_str().unwrap()], 1, "truncated");
    }
    write(&file, export.repeat(2));
    assert_eq!(home.import(&file)["skipped"]["malformed"], 0);
}

#[test]
#[cfg(unix)]
fn a_killed_export_leaves_no_file() {
    let home = curated_home();
    let folder = home.path.join("out");
    fs::create_dir(&folder).unwrap();
    let file = folder.join("export.jsonl");
    for milliseconds in (0..60).step_by(3) {
        let export = ["export", "--output", file.to_str().unwrap()];
        let mut child = Home::start(&mut home.command(&export), "");
        std::thread::sleep(std::time::Duration::from_millis(milliseconds));
        let interrupt = format!("kill -TERM {}", child.id());
        Ran::of(home.program("sh").args(["-c", &interrupt]), "");
        child.wait().unwrap();
        for left in files_under(&folder) {
            assert_eq!(left, file);
            assert!(read(left).ends_with("{\"record\":\"end\"}\n"));
        }
    }
}
