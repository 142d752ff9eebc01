//! The real Codex CLI, offline, against a scripted model.

use serde_json::{Value, json};

use crate::codex::NOTE;
use crate::support::*;

/// Stands for the person's approval, for one run.
const TRUSTING: [&str; 1] = ["--dangerously-bypass-hook-trust"];
pub const PREFERENCE: &str = "From now on, never skip the shell tests before a commit.";
pub const INSIGHT: &str =
    "Shell arithmetic never reports a wrong operator, so only a test can catch one.";
pub const FAILURE: &str = "FAIL: add 2 3 gave -1";

/// Imports a session that has the preference, the insight and a fix for the failure.
pub fn learn_in_claude_code(home: &Home) {
    let mut earlier = home.session("claude");
    earlier.user(PREFERENCE).assistant(&insight(INSIGHT));
    earlier.user("Make the test pass.");
    earlier.fix(FAILURE, "The function subtracts its arguments.", "add.sh");
    earlier.save();
    home.run(&["import"]);
}

fn project() -> Home {
    let home = Home::new();
    home.configure("embedding.enabled", "false");
    write(
        &home.project.join("add.sh"),
        format!("echo '{FAILURE}'; exit 1"),
    );
    home
}

fn install(home: &Home) {
    home.run(&["install", "--host", "codex", "--no-model"]);
}

fn script(prompt: &str, replies: Value) -> Value {
    json!([{"when": prompt, "replies": replies}])
}

#[test]
#[ignore = "needs the clients in AFTERWORD_TEST_HOSTS"]
fn a_session_is_captured_exactly_once_when_its_hooks_are_trusted() {
    let home = project();
    let client = Client::new("codex", &home);
    install(&home);
    client.ask("Say hello.", json!([[{"text": "Hello."}]]));
    assert_eq!(home.count("messages"), 0);

    let task = json!({"task_name": "auditor", "message": "Audit", "fork_turns": "none"});
    let replies = json!([
        [{"tool": "collaboration.spawn_agent", "input": task}],
        [{"tool": "collaboration.wait_agent", "input": {"timeout_ms": 10_000}}],
        [{"shell": "git commit --allow-empty -m 'Store cents in the cart'"}],
        [{"text": format!("Done.\n\n★ Remember (decision): {NOTE}")}],
    ]);
    client.run("Fix the cart.", &TRUSTING, script("Fix the cart.", replies));
    // A hook that ran out of time has left its request.
    home.run(&["work"]);
    assert_eq!(home.texts(&["--type", "decision"]), [NOTE]);
    // The first session was caught up on.
    let counts = ["sessions", "agents", "commits"].map(|what| home.count(what));
    assert_eq!(counts, [2, 1, 1]);

    let captured = home.content();
    assert_has(&home.run(&["import"]), "New:     nothing");
    let clean = Home::new();
    clean.import(&home.path.join(".codex/sessions"));
    assert_same(&captured, &clean.content(), "hooks and import disagree");
    assert!(!home.path.join("afterword/afterword.log").exists());
}

#[test]
#[ignore = "needs the clients in AFTERWORD_TEST_HOSTS"]
fn what_claude_code_learned_reaches_the_model() {
    let home = project();
    let client = Client::new("codex", &home);
    learn_in_claude_code(&home);
    home.configure("capture.ask", "always");
    install(&home);

    let prompt = "Can shell arithmetic report a wrong operator?";
    let replies = json!([
        [{"shell": "sh add.sh"}],
        [{"mcp": "memory_search", "input": {"query": "linter pinned"}}],
        [{"mcp": "memory_remember", "input": {"text": NOTE}}],
        [{"text": "It cannot."}],
    ]);
    home.note(&["The linter is pinned to version 9."]);
    let answered = client.run(prompt, &TRUSTING, script(prompt, replies));
    let [first, failed, searched, _] = &answered.requests[..] else {
        panic!("{}", answered.output);
    };
    for part in [PREFERENCE, INSIGHT, "★ Remember (TYPE)"] {
        assert_has(first, part);
    }
    let fix = "passed after editing add.sh";
    assert!(failed.matches(fix).count() > first.matches(fix).count());
    let found = "pinned to version 9";
    assert!(searched.matches(found).count() > failed.matches(found).count());
    assert_eq!(home.texts(&["--kind", "note", "cents"]), [NOTE]);

    home.run(&["work"]);
    let said = home.texts(&["--kind", "message"]);
    assert_eq!(said[..2], ["It cannot.", prompt]);
}

#[test]
#[ignore = "needs the clients in AFTERWORD_TEST_HOSTS"]
fn a_project_install_works_in_a_trusted_folder() {
    let home = project();
    let client = Client::new("codex", &home);
    let config = home.path.join(".codex/config.toml");
    let folder = home.project.display();
    let trust = format!("[projects.'{folder}']\ntrust_level = 'trusted'\n");
    write(&config, read(&config) + &trust);
    home.run(&["install", "--host", "codex", "--project", "--no-model"]);

    let replies =
        json!([[{"mcp": "memory_remember", "input": {"text": NOTE}}], [{"text": "Kept."}]]);
    client.run("Keep it.", &TRUSTING, script("Keep it.", replies));
    home.run(&["work"]);
    assert_eq!((home.count("notes"), home.count("messages")), (1, 2));
    home.run(&["uninstall", "--host", "codex", "--project"]);
    assert!(files_under(&home.project.join(".codex")).is_empty());
}
