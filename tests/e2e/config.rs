//! The configuration file and its overrides.

use serde_json::json;

use crate::support::*;

fn with_file(content: &str) -> Home {
    let home = Home::new();
    write(home.run(&["config", "path"]).trim().as_ref(), content);
    home
}

#[test]
fn set_validates_and_keeps_comments() {
    let home = with_file("\u{FEFF}# Mine\r\n[capture]\r\nmode = \"always\" # for now\r\n");
    home.configure("capture.mode", "Manual");
    home.refuses(
        &["config", "set", "capture.mode", "sometimes"],
        1,
        "always, decisions, manual, off",
    );
    home.refuses(
        &["config", "set", "dedup.merge_above", "7"],
        1,
        "between 0 and 1",
    );
    home.refuses(
        &["config", "set", "capture.exclude_patterns", "("],
        1,
        "regular expression",
    );
    home.refuses(
        &["config", "set", "recall.budgte", "5"],
        1,
        "did you mean recall.budget",
    );
    let saved = read(home.run(&["config", "path"]).trim());
    assert!(
        saved.contains("# Mine") && saved.contains("mode = \"manual\" # for now"),
        "{saved}"
    );
}

#[test]
fn the_environment_overrides_the_file() {
    let mut home = with_file("[recall]\nbudget = 100\n");
    assert_eq!(home.run(&["config", "get", "recall.budget"]), "100\n");
    home.set("AFTERWORD_RECALL_BUDGET", "200");
    assert_eq!(home.run(&["config", "get", "recall.budget"]), "200\n");
    home.set("AFTERWORD_DB", home.path.join("elsewhere/memory.db"));
    home.note(&["A note"]);
    assert!(home.path.join("elsewhere/memory.db").exists() && !home.database().exists());
}

#[test]
fn a_mistyped_key_gets_the_nearest_right_one() {
    let ran = with_file("[capture]\nmin_lenght = 5\n").attempt(&["stats"]);
    assert_has(&ran.err, "did you mean capture.min_length?");
    assert_eq!(ran.code, Some(0));
}

#[test]
fn an_unreadable_file_stops_capture_until_it_is_mended() {
    let home = with_file("[capture\nmode = \"off\"\n");
    let mut session = home.session("s");
    home.fire("Stop", session.user("One.").assistant("Two."));
    assert!(!home.database().exists());
    assert_has(
        home.fire("SessionStart", &session)["systemMessage"]
            .as_str()
            .unwrap(),
        "configuration",
    );
    home.refuses(&["search"], 1, "config.toml");
    write(home.run(&["config", "path"]).trim().as_ref(), "");
    home.hook(&session.payload("Stop", json!({})));
    assert_eq!(home.count("messages"), 2);
}

#[test]
fn the_manual_names_every_key() {
    let manual = read(in_repository("docs/configuration.md"));
    for line in Home::new().run(&["config", "get"]).lines() {
        assert_has(&manual, &format!("`{}`", line.split(' ').next().unwrap()));
    }
}
