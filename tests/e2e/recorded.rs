//! Replays what the real client did, with each transcript cut as the hook saw it.

use std::path::Path;

use serde_json::Value;

use crate::support::*;

pub const SCENARIOS: &str = "tests/fixtures/recorded/scenarios";

fn replay(home: &Home, scenario: &Path) {
    let recorded = files_under(&scenario.join("projects"));
    for step in read(scenario.join("hooks.jsonl"))
        .replace(
            "/home/dev/.claude",
            &format!("{}/.claude", home.path.display()).replace('\\', "/"),
        )
        .lines()
    {
        let step: Value = serde_json::from_str(step).unwrap();
        for file in ["transcript", "agent_transcript"] {
            let (Some(path), Some(lines)) = (
                step["payload"][format!("{file}_path")].as_str(),
                step[format!("{file}_lines")].as_u64(),
            ) else {
                continue;
            };
            // Entering a worktree moves the file, so only its name is sure.
            let path = Path::new(path);
            let whole = recorded
                .iter()
                .find(|known| known.file_name() == path.file_name())
                .unwrap();
            write(
                path,
                read(whole)
                    .split_inclusive('\n')
                    .take(lines as usize)
                    .collect::<String>(),
            );
            let _ = std::fs::copy(
                whole.with_extension("meta.json"),
                path.with_extension("meta.json"),
            );
        }
        home.hook(&step["payload"]);
    }
}

#[test]
fn every_scenario_replays_to_what_one_import_gives() {
    let scenarios: Vec<_> = std::fs::read_dir(in_repository(SCENARIOS))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert_eq!(scenarios.len(), 16);
    for scenario in scenarios {
        let (replayed, imported) = (Home::new(), Home::new());
        replay(&replayed, &scenario);
        imported.import(&scenario.join("projects"));
        assert!(!imported.content().is_empty());
        assert_same(
            &replayed.content(),
            &imported.content(),
            &scenario.display().to_string(),
        );
        assert!(
            !replayed.path.join("afterword/afterword.log").exists(),
            "{}",
            scenario.display()
        );
    }
}

#[test]
fn every_payload_is_taken_without_a_failure() {
    let home = Home::new();
    for payload in files_under(&in_repository("tests/fixtures/recorded/payloads")) {
        let payload = read(payload).replace("/home/dev", home.path.to_str().unwrap());
        assert!(
            Ran::of(&mut home.command(&["hook"]), payload).hook_output()["systemMessage"].is_null()
        );
    }
    assert!(!home.path.join("afterword/afterword.log").exists());
}
