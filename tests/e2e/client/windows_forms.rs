//! The ways in which the client starts us on Windows, tried with the client for Linux.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::{INSIGHT, Rig, assert_tools_worked, bash, copy_plugin, memory_script, printed};
use crate::support::*;

const OLD_CLIENT: &str = "AFTERWORD_TEST_OLD_CLIENT";

fn with_option(mut step: Value, option: &str, value: &str) -> Value {
    let arguments = step["args"].as_array_mut().unwrap();
    arguments.extend([json!(option), json!(value)]);
    step
}

fn plugin_step(folder: &str) -> Value {
    with_option(printed("Use your memory."), "--plugin-dir", folder)
}

#[test]
#[ignore = "needs the clients in AFTERWORD_TEST_CLIENT and AFTERWORD_TEST_OLD_CLIENT"]
fn a_hook_with_args_works_whether_or_not_the_client_knows_them() {
    let handler = json!({"type": "command", "command": BINARY, "args": ["hook"]});
    let groups = json!([{"hooks": [handler]}]);
    let settings = json!({"hooks": {"UserPromptSubmit": groups, "Stop": groups}});
    for client in ["AFTERWORD_TEST_CLIENT", OLD_CLIENT] {
        let replies = json!([[bash("afterword")], [{"text": insight(INSIGHT)}]]);
        let script = json!({"when": "Explain", "replies": replies});
        let step = with_option(printed("Explain it."), "--settings", &settings.to_string());
        let steps = json!([step, {"run": [BINARY, "work"]}]);
        let env = json!({"AFTERWORD_EMBEDDING_ENABLED": "false"});
        let rig = Rig::run_with(given(client), env, vec![script], steps);
        assert_eq!(rig.home.texts(&["--kind", "insight"]), [INSIGHT]);
        // The model's own run without arguments is no hook.
        assert_eq!(rig.request_with("Explain it.").matches("Usage:").count(), 1);
    }
}

#[test]
#[ignore = "needs the client in AFTERWORD_TEST_OLD_CLIENT"]
fn the_plugin_works_in_a_client_that_knows_no_args() {
    let steps = json!([copy_plugin(), plugin_step("../plugin")]);
    let script = memory_script("plugin_afterword_afterword");
    let rig = Rig::run_with(given(OLD_CLIENT), json!({}), vec![script], steps);
    assert_tools_worked(&rig);
}

#[test]
#[ignore = "needs AFTERWORD_TEST_CLIENT, and PowerShell in AFTERWORD_TEST_POWERSHELL"]
fn the_plugins_hooks_work_in_powershell_without_sh() {
    let scratch = Home::new();
    let (plugin, programs) = (scratch.path.join("my plugin"), scratch.path.join("bin"));
    std::fs::create_dir(&programs).unwrap();
    symlink(BINARY, programs.join("afterword")).unwrap();
    symlink("/usr/bin/git", programs.join("git")).unwrap();
    symlink(given("AFTERWORD_TEST_POWERSHELL"), programs.join("pwsh")).unwrap();

    // Where there is no Git Bash, the client chooses this shell by itself.
    let hooks = read(in_repository("hooks/hooks.json"));
    let hooks = hooks.replace(
        "\"timeout\": 10",
        "\"timeout\": 60, \"shell\": \"powershell\"",
    );
    write(&plugin.join("hooks/hooks.json"), hooks);
    let manifest = json!({"name": "afterword"}).to_string();
    write(&plugin.join(".claude-plugin/plugin.json"), manifest);

    const NOTE: &str = "Releases go out every Thursday.";
    let script = json!({"when": "Use your memory", "replies": [[{"text": insight(INSIGHT)}]]});
    let steps = json!([
        {"run": [BINARY, "capture", "--type", "decision", NOTE]},
        plugin_step(plugin.to_str().unwrap()),
    ]);
    let env = json!({"PATH": programs, "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"});
    let rig = Rig::run_with(given("AFTERWORD_TEST_CLIENT"), env, vec![script], steps);
    assert_has(&rig.request_with("Use your memory"), NOTE);
    assert_eq!(rig.home.texts(&["--kind", "insight"]), [INSIGHT]);
}
