//! Secrets never reach the disk, and stored text never controls a terminal.

use serde_json::json;

use crate::support::*;

/// It is put together here, so that no scanner takes this file for a leak.
const FILLER: &str = "q7Zk2LmX9pW4vB8nR3tY6uJ1hG5fD0sAcE2x";

#[test]
fn secrets_are_masked_on_every_way_in() {
    let home = Home::new();
    let token = format!("ghp_{FILLER}");
    let text = format!(
        "Deploy with {token} to postgres://app:{FILLER}@db/shop, API_KEY={FILLER} <private>{FILLER}</private> today"
    );
    let mut session = home.session("s");
    session.user(&text).fails(
        &format!("deploy --token {token}"),
        &format!("error: bad token {token}"),
    );
    session
        .edit(&format!("{token}.txt"))
        .passes(&format!("deploy --token {token}"), "ok");
    session.tool(
        "AskUserQuestion",
        json!({}),
        false,
        "",
        json!({"answers": {"Which key?": token}}),
    );
    session.tool(
        "ExitPlanMode",
        json!({"plan": format!("# Plan\n{text}")}),
        false,
        "Approved",
        json!({}),
    );
    session.spawn("a1", &text).assistant(&text).save();
    home.fire("Stop", session.assistant(&insight(&text)));
    home.hook(&json!({"conversation": text, "files_changed": [token], "session_id": token}));
    home.note(&["--tag", &token, &text]);
    Mcp::connect(&home)
        .call("memory_remember", json!({"text": format!("{text} again")}))
        .unwrap();
    Ran::of(
        &mut home.command(&["hook"]),
        format!("{{\"cwd\": [\"{token}\"]"),
    )
    .hook_output();
    home.hook(&json!({"transcript_path": format!("/dev/null/{token}")}));
    let export = home.path.join("export.jsonl");
    write(
        &export,
        home.run(&["export"])
            .replace("[REDACTED] to", &format!("{token} over to")),
    );
    home.import(&export);

    assert!(!home.is_on_disk(FILLER));
    assert_eq!(
        home.texts(&["--kind", "insight", "deploy today"])
            .last()
            .unwrap()
            .replace("over ", ""),
        "Deploy with [REDACTED] to postgres://app:[REDACTED]@db/shop, API_KEY=[REDACTED] [REDACTED] today"
    );
}

#[test]
#[cfg(unix)]
fn files_are_private() {
    use std::os::unix::fs::PermissionsExt;
    let home = Home::new();
    home.note(&["A note"]);
    home.configure("recall.budget", "500");
    Ran::of(&mut home.command(&["hook"]), "nonsense").hook_output();
    let mode =
        |path: &std::path::Path| std::fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let files = files_under(&home.path.join("afterword"));
    assert!(
        files.len() >= 3 && files.iter().all(|file| mode(file) == 0o600),
        "{files:?}"
    );
    assert_eq!(mode(&home.path.join("afterword")), 0o700);
}

#[test]
fn control_codes_never_reach_the_terminal() {
    let home = Home::new();
    let text =
        "Always paint it \x1b[31mred\x1b]0;title\x07 and \u{9b}2J clear the screen afterwards.";
    let mut session = home.session("s");
    session.user(text).spawn("a1", text).assistant(text).save();
    home.fire("Stop", session.assistant(&insight(text)));
    let id = home.note(&["--tag", text, "--type", "preference", text]);
    for command in [
        &["search", "paint"][..],
        &["search", "--json"],
        &["search", "--agent-tree"],
        &["show", &id],
        &["context"],
        &["stats"],
        &["export"],
        &["export", "--format", "markdown"],
    ] {
        let out = home.run(command);
        assert!(
            out.contains("paint") && !out.contains(['\x1b', '\x07', '\u{9b}']),
            "{command:?}: {out:?}"
        );
    }
}
