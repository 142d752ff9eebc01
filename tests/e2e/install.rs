//! `install`, `uninstall`, `doctor` and the plugin's launcher.

use serde_json::{Value, json};

use crate::support::*;

const INSTALL: [&str; 2] = ["install", "--no-model"];
const THEIRS: &str = "{\n\t\"zeta\": 1.50,\n\t\"hooks\": {\n\t\t\"Stop\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"say done\"}]}]\n\t},\n\t\"alpha\": \"\\u00e9\"\n}\n";

fn parsed(path: &std::path::Path) -> Value {
    serde_json::from_str(&read(path)).unwrap()
}

#[test]
fn install_merges_and_uninstall_takes_exactly_that_back() {
    let home = Home::new();
    let (settings, state) = (
        home.path.join(".claude/settings.json"),
        home.path.join(".claude/.claude.json"),
    );
    write(&settings, THEIRS);
    home.session("s").user("From before the install.").save();
    home.run(&["install", "--dry-run"]);
    assert!(read(&settings) == THEIRS && !home.database().exists());

    home.run(&INSTALL);
    let installed = read(&settings);
    assert_eq!(
        parsed(&settings)
            .as_object()
            .unwrap()
            .keys()
            .collect::<Vec<_>>(),
        ["zeta", "hooks", "alpha"]
    );
    assert_eq!(
        parsed(&settings)["hooks"]["Stop"][0]["hooks"][0]["command"],
        "say done"
    );
    let binary = registered_binary();
    let handler = if cfg!(windows) {
        json!({"type": "command", "command": binary, "args": ["hook"], "timeout": 10})
    } else {
        json!({"type": "command", "command": format!("{binary} hook"), "timeout": 10})
    };
    assert_eq!(
        parsed(&settings)["hooks"]["Stop"][1]["hooks"],
        json!([handler])
    );
    assert_eq!(
        parsed(&state)["mcpServers"]["afterword"],
        json!({"type": "stdio", "command": binary, "args": ["mcp"]})
    );
    assert_eq!(
        read(settings.with_extension("json.afterword-backup")),
        THEIRS
    );
    assert_eq!(home.count("messages"), 1);
    assert_has(&home.run(&INSTALL), "already registered");
    assert_eq!(read(&settings), installed);
    home.run(&["doctor"]);

    home.run(&["uninstall"]);
    assert_eq!(
        (
            read(&settings).as_str(),
            state.exists(),
            home.count("messages")
        ),
        (THEIRS, false, 1)
    );
}

#[test]
fn uninstall_keeps_what_changed_since() {
    let home = Home::new();
    let settings = home.path.join(".claude/settings.json");
    home.run(&INSTALL);
    write(
        &settings,
        read(&settings).replacen('{', "{\"model\": \"opus\",", 1),
    );
    home.run(&["uninstall"]);
    assert_eq!(parsed(&settings), json!({"model": "opus"}));
}

#[test]
fn invalid_settings_are_refused_untouched() {
    for content in ["{\"a\": 1,}", "[]", "{\"hooks\": []}"] {
        let home = Home::new();
        write(&home.path.join(".claude/settings.json"), content);
        home.refuses(&INSTALL, 1, "nothing was changed");
        assert_eq!(read(home.path.join(".claude/settings.json")), content);
        assert!(!home.path.join(".claude/.claude.json").exists());
    }
}

#[test]
#[cfg(unix)]
fn a_symlink_stays_one_and_an_odd_path_runs() {
    let home = Home::new();
    let (real, link) = (
        home.path.join("dotfiles/settings.json"),
        home.path.join(".claude/settings.json"),
    );
    write(&real, "{}");
    std::fs::create_dir(link.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    home.run(&INSTALL);
    // A copy by another process, since a file that a forking test has open cannot be run.
    let moved = home.path.join("it's my $bin/afterword");
    std::fs::create_dir(moved.parent().unwrap()).unwrap();
    Ran::of(home.program("cp").arg(BINARY).arg(&moved), "").ok();
    Ran::of(home.program(&moved).args(INSTALL), "").ok();

    let stop = &parsed(&real)["hooks"]["Stop"];
    assert!(link.is_symlink() && stop.as_array().unwrap().len() == 1);
    let command = stop[0]["hooks"][0]["command"].as_str().unwrap();
    Ran::of(
        home.program("sh").args(["-c", command]),
        json!({"conversation": "It ran."}).to_string(),
    )
    .hook_output();
    assert_eq!(home.texts(&[]), ["It ran."]);
    std::fs::remove_file(moved).unwrap();
    assert_has(&home.attempt(&["doctor"]).out, "which is gone");
}

#[test]
fn a_project_install_stays_in_the_project() {
    let home = Home::new();
    home.run(&["install", "--project", "--no-model"]);
    assert!(
        home.project.join(".claude/settings.json").exists()
            && home.project.join(".mcp.json").exists()
    );
    assert!(!home.path.join(".claude").exists());
    home.run(&["uninstall", "--project"]);
    assert!(!home.project.join(".mcp.json").exists());
}

const ALLOW_TOOLS: [&str; 3] = ["install", "--no-model", "--allow-tools"];
const SKILL: &str = ".claude/skills/afterword-search/SKILL.md";

fn read_only_rules(server: &str) -> [String; 6] {
    ["search", "get", "context", "stats", "sessions", "blame"]
        .map(|tool| format!("mcp__{server}__memory_{tool}"))
}

#[test]
fn only_the_read_only_tools_are_approved_and_only_on_request() {
    let home = Home::new();
    let settings = home.path.join(".claude/settings.json");
    write(&settings, THEIRS);
    let planned = home.run(&["install", "--allow-tools", "--dry-run"]);
    assert_has(&planned, "Tool approval: would be registered");
    assert_eq!(files_under(&home.path.join(".claude")).len(), 1);
    assert_eq!(read(&settings), THEIRS);

    home.run(&INSTALL);
    assert_lacks(&read(&settings), "permissions");
    let said = home.run(&ALLOW_TOOLS);
    assert_has(&said, "Hooks: already registered");
    assert_has(&said, "every project's memory");
    assert_eq!(
        parsed(&settings)["permissions"],
        json!({"allow": read_only_rules("afterword")})
    );

    let approved = read(&settings);
    assert_has(&home.run(&ALLOW_TOOLS), "Tool approval: already registered");
    home.run(&INSTALL);
    home.run(&["uninstall", "--dry-run"]);
    assert_eq!(read(&settings), approved);
    assert!(home.path.join(SKILL).exists());

    home.run(&["uninstall"]);
    assert_eq!(read(&settings), THEIRS);
    assert!(!settings.with_extension("json.afterword-rules").exists());
}

#[test]
fn uninstall_leaves_the_rules_that_the_person_wrote() {
    let home = Home::new();
    let settings = home.path.join(".claude/settings.json");
    let mut theirs = json!({
        "enabledPlugins": {"afterword@afterword": true},
        "permissions": {"allow": ["Bash(ls)", "mcp__afterword__memory_get"], "deny": ["WebFetch"]},
    });
    write(&settings, theirs.to_string());
    home.run(&ALLOW_TOOLS);
    for server in ["afterword", "plugin_afterword_afterword"] {
        for rule in read_only_rules(server) {
            assert_eq!(read(&settings).matches(&rule).count(), 1, "{rule}");
        }
    }

    let later = "mcp__afterword__memory_remember";
    write(&settings, read(&settings).replace("Bash(ls)", later));
    theirs["permissions"]["allow"][0] = json!(later);
    home.run(&["uninstall"]);
    assert_eq!(parsed(&settings), theirs);
}

#[test]
fn permissions_of_the_wrong_shape_are_refused_untouched() {
    for content in [
        r#"{"permissions": []}"#,
        r#"{"permissions": {"allow": "Bash"}}"#,
    ] {
        let home = Home::new();
        let settings = home.path.join(".claude/settings.json");
        write(&settings, content);
        home.refuses(&ALLOW_TOOLS, 1, "nothing was changed");
        assert_eq!(read(&settings), content);
        assert_eq!(files_under(&home.path.join(".claude")), [settings]);
    }
}

#[test]
fn a_project_gets_its_own_approval_and_skill() {
    let home = Home::new();
    home.run(&["install", "--project", "--no-model", "--allow-tools"]);
    assert_eq!(
        parsed(&home.project.join(".claude/settings.json"))["permissions"]["allow"],
        json!(read_only_rules("afterword"))
    );
    assert!(home.project.join(SKILL).exists());
    assert!(!home.path.join(".claude").exists());
    home.run(&["uninstall", "--project"]);
    let left = std::fs::read_dir(home.project.join(".claude")).unwrap();
    assert_eq!(left.count(), 0);
}

#[test]
fn an_edited_skill_is_neither_replaced_nor_removed() {
    let home = Home::new();
    let skill = home.path.join(SKILL);
    home.run(&INSTALL);
    let plugins = read(in_repository("hooks/skills/afterword-search/SKILL.md"));
    assert!(read(&skill).starts_with(&plugins));

    let edited = read(&skill).replace("Search when:", "Always search when:");
    write(&skill, &edited);
    assert_has(&home.run(&INSTALL), "Skill: has your edits");
    assert_has(&home.run(&["uninstall"]), "Skill: has your edits");
    assert_eq!(read(&skill), edited);
}

#[test]
fn a_skill_that_cannot_be_written_does_not_stop_the_install() {
    let home = Home::new();
    write(&home.path.join(".claude/skills"), "Not a folder.");
    let ran = home.attempt(&INSTALL);
    assert_has(&ran.err, "warning: Skill skipped");
    assert_has(&ran.ok(), "Ready.");
    home.run(&["uninstall"]);
    assert_eq!(read(home.path.join(".claude/skills")), "Not a folder.");
}

#[test]
fn declined_history_is_not_caught_up_on() {
    let home = Home::new();
    let mut old = home.session("old");
    old.user("Declined.").save();
    std::fs::File::options()
        .write(true)
        .open(&old.path)
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    home.run(&["install", "--no-import", "--no-model"]);
    home.hook(&home.session("new").payload("SessionStart", json!({})));
    assert_eq!(home.count("messages"), 0);
}

#[test]
fn doctor_names_what_is_wrong_and_the_remedy() {
    let home = Home::new();
    let check = |name: &str| {
        let report: Value = serde_json::from_str(&home.attempt(&["doctor", "--json"]).out).unwrap();
        report["checks"]
            .as_array()
            .unwrap()
            .iter()
            .find(|check| check["name"] == name)
            .unwrap()
            .clone()
    };
    assert_eq!(
        (home.attempt(&["doctor"]).code, &check("hooks")["remedy"]),
        (Some(1), &json!("run `afterword install`"))
    );
    home.run(&INSTALL);
    let mut session = home.session("s");
    session.user("Not captured yet.").save();
    assert_has(
        check("capture")["detail"].as_str().unwrap(),
        "behind on 1 transcript",
    );
    home.fire("Stop", &session);
    assert_has(check("capture")["detail"].as_str().unwrap(), "up to date");
    Ran::of(&mut home.command(&["hook"]), "nonsense").hook_output();
    assert_has(
        check("failures")["detail"].as_str().unwrap(),
        "not a JSON object",
    );
}

#[test]
#[cfg(unix)]
fn the_plugin_stands_down_beside_install() {
    let home = Home::new();
    let launch = |text: &str| {
        let mut launcher = home.program("sh");
        launcher
            .arg(in_repository("hooks/run.sh"))
            .args(["hook", "--plugin"]);
        Ran::of(&mut launcher, json!({"conversation": text}).to_string()).hook_output()
    };
    write(
        &home.path.join(".claude/settings.json"),
        json!({"enabledPlugins": {"afterword@afterword": true}}).to_string(),
    );
    launch("By the plugin.");
    home.run(&INSTALL);
    launch("Left to the other hook.");
    assert_eq!(home.texts(&[]), ["By the plugin."]);
    assert_has(
        &home.run(&["doctor"]),
        "both by the plugin and by `install`",
    );
}

#[test]
#[cfg(unix)]
fn the_plugin_says_how_to_get_a_missing_binary() {
    let home = Home::new();
    let launch = |event: &str| {
        let mut launcher = home.program("sh");
        launcher
            .arg(in_repository("hooks/run.sh"))
            .arg("hook")
            .env("PATH", "/usr/bin:/bin");
        Ran::of(&mut launcher, json!({"hook_event_name": event}).to_string()).hook_output()
    };
    assert_has(
        launch("SessionStart")["systemMessage"].as_str().unwrap(),
        "cargo install",
    );
    assert!(launch("Stop").is_null());
    let manifest = parsed(&in_repository(".claude-plugin/plugin.json"));
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}
