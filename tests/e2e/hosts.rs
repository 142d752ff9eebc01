//! What holds for every host: naming one, and noticing that its format has changed.

use serde_json::json;

use crate::support::*;

const SILENT: &str = "no dialogue could be read from 1 transcript with turns";

#[test]
fn a_hook_for_an_unknown_host_exits_quietly_and_tells_doctor() {
    let home = Home::new();
    for arguments in [&["hook", "--host", "emacs"][..], &["hook", "--host=emacs"]] {
        let ran = Ran::of(&mut home.command(arguments), "{}");
        assert!(ran.hook_output().is_null());
    }
    assert_has(&home.attempt(&["doctor"]).out, "\"emacs\" is not one of");
    home.refuses(&["install", "--host", "emacs"], 2, "copilot, all");
}

#[test]
fn turns_that_yield_no_dialogue_are_a_warning() {
    let home = Home::new();
    let folder = home.path.join(".claude/projects/-shop");
    let reply = json!({"type": "utterance", "speaker": "assistant", "words": "Hello"});
    write(&folder.join("changed.jsonl"), format!("{reply}\n"));
    let nothing_said = json!({"type": "file-history-snapshot"});
    write(&folder.join("empty.jsonl"), format!("{nothing_said}\n"));
    for _ in 0..2 {
        let ran = home.attempt(&["import"]);
        assert_has(&ran.err, SILENT);
        assert_has(&ran.err, "changed.jsonl");
        ran.ok();
        assert_has(&home.attempt(&["doctor"]).out, SILENT);
    }
}
