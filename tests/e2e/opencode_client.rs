//! The real OpenCode client, offline, against a scripted model.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::codex_client::{INSIGHT, PREFERENCE, learn_in_claude_code};
use crate::support::*;

const NOTE: &str = "Invoice totals are kept as integer cents, because floats round.";
const TEST: &str = r#". ./add.sh
[ $(add 2 3) = 5 ] || { echo "FAIL: add 2 3 gave $(add 2 3)"; exit 1; }
"#;

fn project() -> Home {
    let home = Home::new();
    home.configure("embedding.enabled", "false");
    write(&home.project.join("test.sh"), TEST);
    write(&home.project.join("add.sh"), "add() { echo $(($1 - $2)); }");
    home
}

fn install(home: &Home, more: &[&str]) {
    home.run(&[&["install", "--host", "opencode", "--no-model"], more].concat());
}

/// A failure and its fix, a sub-agent, a commit and a note.
fn work() -> Value {
    let edit = json!({"filePath": "add.sh", "oldString": "$1 - $2", "newString": "$1 + $2"});
    let task = json!({
        "description": "Review the ledger",
        "prompt": "Do this: review",
        "subagent_type": "general",
    });
    let cause = "The function subtracts its arguments instead of adding them.";
    let replies = json!([
        [{"shell": "sh test.sh"}, {"tool": "read", "input": {"filePath": "add.sh"}}],
        [{"text": cause}, {"tool": "edit", "input": edit}],
        [{"shell": "sh test.sh"}],
        [{"tool": "task", "input": task}],
        [{"shell": "git commit -am 'Add the arguments instead of subtracting them'"}],
        [{"text": format!("The test passes.\n\n★ Remember (decision): {NOTE}")}],
    ]);
    json!([
        {"when": "[work]", "replies": replies},
        {"when": "Do this: review", "replies": [[{"text": "The ledger is sound."}]]},
    ])
}

#[test]
#[ignore = "needs the clients in AFTERWORD_TEST_HOSTS"]
fn a_session_is_captured_by_the_plugin_exactly_once() {
    let home = project();
    let client = Client::new("opencode", &home);
    install(&home, &[]);
    client.run(
        "Make the \"add\" test pass. The cue is [work].",
        &[],
        work(),
    );
    let fork = json!([{"when": "a fork", "replies": [[{"text": "This is the fork."}]]}]);
    client.run("Go on in a fork.", &["--continue", "--fork"], fork);
    // A hook that ran out of time has left its request.
    home.run(&["work"]);

    crate::opencode::assert_work_was_captured(&home);
    let captured = home.content();
    home.run(&["import"]);
    assert_same(&home.content(), &captured, "the import added something");
    let clean = Home::new();
    clean.import(&home.opencode_path());
    assert_same(&captured, &clean.content(), "hooks and import disagree");
    assert!(!home.path.join("afterword/afterword.log").exists());
}

#[test]
#[ignore = "needs the clients in AFTERWORD_TEST_HOSTS"]
fn what_claude_code_learned_reaches_the_model() {
    let home = project();
    let client = Client::new("opencode", &home);
    learn_in_claude_code(&home);
    home.configure("capture.ask", "always");
    // With two copies of the plugin, all must still come once.
    install(&home, &[]);
    install(&home, &["--project"]);

    let prompt = "Can shell arithmetic report a wrong operator?";
    let search = json!({"query": "subtracts"});
    let replies = json!([
        [{"shell": "sh test.sh"}],
        [{"mcp": "memory_search", "input": search}],
        [{"mcp": "memory_remember", "input": {"text": NOTE}}],
        [{"text": "It cannot."}],
    ]);
    let answered = client.ask(prompt, replies);
    let request: Value = serde_json::from_str(answered.request_with(NOTE)).unwrap();
    let messages = request["messages"].as_array().unwrap();
    let of_role = |role: &str| -> Vec<String> {
        let own = messages.iter().filter(|message| message["role"] == role);
        own.map(Value::to_string).collect()
    };
    let asked = of_role("user").concat();
    for part in [PREFERENCE, INSIGHT, "★ Remember (TYPE)"] {
        assert_eq!(asked.matches(part).count(), 1, "{part} in {asked}");
    }
    let results = of_role("tool");
    assert_has(&results[0], "passed after editing add.sh");
    assert_has(&results[1], "The function subtracts");
    assert_eq!(home.texts(&["--kind", "note"]), [NOTE]);

    home.run(&["work"]);
    let said = home.texts(&["--kind", "message"]);
    assert_eq!(said[..2], ["It cannot.", prompt]);
}

#[test]
#[ignore = "needs the clients in AFTERWORD_TEST_HOSTS"]
fn a_binary_that_is_broken_or_gone_does_not_hurt_the_session() {
    let home = project();
    let client = Client::new("opencode", &home);
    let copy = home.path.join("a b/afterword");
    std::fs::create_dir(copy.parent().unwrap()).unwrap();
    std::fs::copy(BINARY, &copy).unwrap();
    let mut install = home.program(&copy);
    install.args(["install", "--host", "opencode", "--no-model"]);
    Ran::of(&mut install, "").ok();

    let assert_answers = || {
        let replies = json!([[{"shell": "sh test.sh"}], [{"text": "It fails."}]]);
        assert_has(&client.ask("Run it.", replies).output, "It fails.");
    };
    std::fs::remove_file(&copy).unwrap();
    assert_answers();
    write(&copy, "#!/bin/sh\necho nonsense; exit 3\n");
    std::fs::set_permissions(&copy, PermissionsExt::from_mode(0o755)).unwrap();
    assert_answers();
}
