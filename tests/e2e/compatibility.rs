//! What a released version stored must open, whole, in every later one. The fixtures are never rewritten.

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

#[test]
fn a_version_1_store_opens_whole() {
    let (home, fixture) = (Home::new(), in_repository("tests/fixtures/version-1"));
    write(
        &home.database(),
        std::fs::read(fixture.join("afterword.db")).unwrap(),
    );
    let then: Vec<Value> = read(fixture.join("entries.jsonl"))
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let now = home.search(&["--all"]);
    assert_eq!(now.len(), then.len());
    now.iter()
        .zip(&then)
        .for_each(|(now, then)| assert_keeps(now, then));
    assert!(home.count("vectors") > 0 && home.count("merged") > 0 && home.count("agents") > 0);
    assert!(!home.texts(&["--all", "migration"]).is_empty());
    home.assert_sound();

    // Its marks and tombstones still hold.
    let source = in_repository(crate::recorded::SCENARIOS).join("subagent-nested/projects");
    assert_has(
        &home.run(&["import", source.to_str().unwrap()]),
        "New:     nothing",
    );
    assert_has(
        &home.run(&["import", fixture.join("export.jsonl").to_str().unwrap()]),
        "New:     nothing",
    );
}

#[test]
fn a_version_1_export_imports_whole() {
    let (home, fixture) = (Home::new(), in_repository("tests/fixtures/version-1"));
    home.import(&fixture.join("export.jsonl"));
    let facts = |entry: &Value| {
        ["text", "kind", "created_at", "pinned", "votes", "agent"]
            .map(|name| entry[name].to_string())
            .concat()
    };
    let mut then: Vec<_> = read(fixture.join("entries.jsonl"))
        .lines()
        .map(|line| facts(&serde_json::from_str(line).unwrap()))
        .collect();
    let mut now: Vec<_> = home.search(&["--all"]).iter().map(facts).collect();
    then.sort();
    now.sort();
    assert_same(&now, &then, "the export's entries");
}
