//! What a released version stored must open, whole, in every later one. The fixtures are never rewritten.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::*;

/// Later versions may add fields, but must keep the old ones as they were.
fn assert_keeps(now: &Value, then: &Value) {
    match then {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(name, value)| assert_keeps(&now[name], value)),
        _ => assert_eq!(now, then),
    }
}

fn fixture(version: u32) -> PathBuf {
    in_repository(&format!("tests/fixtures/version-{version}"))
}

fn parsed(lines: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap();
    lines.lines().map(parse).collect()
}

/// Opens the fixture's store. `kinds` are the options that listed its entries.
fn opened_whole(fixture: &Path, kinds: &[&str]) -> Home {
    let home = Home::new();
    let store = std::fs::read(fixture.join("afterword.db")).unwrap();
    write(&home.database(), store);
    let then = parsed(&read(fixture.join("entries.jsonl")));
    let now = home.search(&[&["--all"], kinds].concat());
    assert_eq!(now.len(), then.len());
    for (now, then) in now.iter().zip(&then) {
        assert_keeps(now, then);
    }
    assert!(home.count("vectors") > 0 && home.count("merged") > 0 && home.count("agents") > 0);
    assert!(!home.texts(&["--all", "migration"]).is_empty());
    home.assert_sound();

    // Its marks and tombstones still hold.
    let transcripts = in_repository(crate::recorded::SCENARIOS).join("subagent-nested/projects");
    for source in [transcripts, fixture.join("export.jsonl")] {
        let report = home.run(&["import", source.to_str().unwrap()]);
        assert_has(&report, "New:     nothing");
    }
    home
}

/// Checks that the store has the fixture's entries, with these of their fields.
fn assert_has_entries(home: &Home, fixture: &Path, kinds: &[&str], fields: &[&str]) {
    let facts = |entries: Vec<Value>| {
        let of_entry = |entry: &Value| fields.iter().map(|name| entry[name].to_string()).collect();
        let mut facts: Vec<String> = entries.iter().map(of_entry).collect();
        facts.sort();
        facts
    };
    let then = facts(parsed(&read(fixture.join("entries.jsonl"))));
    let now = facts(home.search(&[&["--all"], kinds].concat()));
    assert_same(&now, &then, "the fixture's entries");
}

const FIELDS_1: [&str; 6] = ["text", "kind", "created_at", "pinned", "votes", "agent"];
const FIELDS_2: [&str; 6] = ["type", "project", "producer", "author", "branch", "outcome"];
const KINDS_2: [&str; 2] = [
    "--kind",
    "message,insight,observation,summary,note,commit,command",
];

#[test]
fn a_version_1_store_opens_whole() {
    opened_whole(&fixture(1), &[]);
}

#[test]
fn a_version_1_export_imports_whole() {
    let home = Home::new();
    home.import(&fixture(1).join("export.jsonl"));
    assert_has_entries(&home, &fixture(1), &[], &FIELDS_1);
}

#[test]
fn a_version_2_store_opens_whole() {
    let home = opened_whole(&fixture(2), &KINDS_2);
    assert!(!home.texts(&["--all", "миграция"]).is_empty());
}

#[test]
fn a_version_2_export_imports_whole() {
    let home = Home::new();
    home.import(&fixture(2).join("export.jsonl"));
    assert_has_entries(&home, &fixture(2), &KINDS_2, &[FIELDS_1, FIELDS_2].concat());
}

fn repository(name: &str) -> Bare {
    let bare = Bare::new();
    let bundle = fixture(2).join(name);
    let fetch = [
        "fetch",
        "--quiet",
        bundle.to_str().unwrap(),
        "refs/*:refs/*",
    ];
    bare.git(bare.path(), &fetch);
    bare
}

#[test]
fn version_2_repositories_still_sync() {
    let (home, personal) = (Home::new(), repository("personal.bundle"));
    home.run(&["sync", "--yes", &personal.url]);
    assert_has_entries(&home, &fixture(2), &KINDS_2, &[FIELDS_1, FIELDS_2].concat());

    let (newcomer, team) = (Home::new(), repository("team.bundle"));
    newcomer.run(&["sync", "--team", "--yes", &team.url]);
    assert_eq!(newcomer.search(&["staging"])[0]["author"], "teammate");
}

/// A store made from today's migrations has the tables that the released ones made.
#[test]
fn the_released_migrations_are_unchanged() {
    let schema = |home: &Home| {
        home.note(&["A note"]);
        // The first sync adds the others.
        let all = "SELECT group_concat(sql, char(10) ORDER BY name) FROM sqlite_schema
                   WHERE name NOT GLOB 'unsent_*' AND name NOT GLOB 'changed_part*'";
        let sql: String = home.connect().query_row(all, [], |row| row.get(0)).unwrap();
        sql.lines().map(String::from).collect::<Vec<_>>()
    };
    let released = Home::new();
    let store = std::fs::read(fixture(2).join("afterword.db")).unwrap();
    write(&released.database(), store);
    assert_same(&schema(&Home::new()), &schema(&released), "the schema");
}
