//! The real Claude Code client, offline, against a scripted model.

mod windows_forms;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

const INSIGHT: &str =
    "Shell arithmetic never reports a wrong operator, so only a test can catch one.";
const FAILURE: &str = "FAIL: add 2 3 gave -1";
const DECISION: &str =
    "We decided to keep invoice totals as integer cents in docs/ledger.md because floats round.";
const PREFERENCE: &str = "From now on, never skip the shell tests before a commit.";

/// The model's cue is in a sentence that no summary quotes, or an injected one would set it off again.
const WORK: &str = "Please make the test pass for the add function. The cue is [work].";

struct Rig {
    home: Home,
    work: PathBuf,
}

fn install() -> Value {
    json!({"run": [BINARY, "install", "--no-model"]})
}

fn allowed() -> Value {
    let tools = "Bash,Write,Edit,Read,Agent,mcp__afterword,mcp__plugin_afterword_afterword";
    json!(["--permission-mode", "default", "--allowedTools", tools])
}

fn printed(prompt: &str) -> Value {
    json!({"prompt": prompt, "args": allowed()})
}

fn agent(task: &str) -> Value {
    let input = json!({"description": task, "prompt": format!("Do this: {task}"), "subagent_type": "general-purpose", "run_in_background": false});
    json!({"tool": "Agent", "input": input})
}

fn bash(command: &str) -> Value {
    json!({"tool": "Bash", "input": {"command": command, "description": "Run it"}})
}

fn read_file(file: &str) -> Value {
    json!({"tool": "Read", "input": {"file_path": format!("${{PROJECT}}/{file}")}})
}

/// A fix, a sub-agent with one of its own, a decision and an insight.
fn work_scripts() -> Vec<Value> {
    let edit =
        json!({"file_path": "${PROJECT}/add.sh", "old_string": "$1 - $2", "new_string": "$1 + $2"});
    let replies = json!([
        [bash("./test.sh"), read_file("add.sh")],
        [{"text": "The function subtracts its arguments instead of adding them."}, {"tool": "Edit", "input": edit}],
        [bash("./test.sh")],
        [agent("Review the ledger")],
        [{"text": format!("{DECISION}\n\n{}", insight(INSIGHT))}],
    ]);
    vec![
        json!({"when": "[work]", "replies": replies}),
        json!({"when": "Do this: Review", "replies": [[agent("Count the columns")], [{"text": "The ledger is sound."}]]}),
        json!({"when": "Do this: Count", "replies": [[{"text": "There are seven columns."}]]}),
    ]
}

impl Rig {
    fn run(scripts: Vec<Value>, steps: Value) -> Self {
        Self::run_with(given("AFTERWORD_TEST_CLIENT"), json!({}), scripts, steps)
    }

    fn run_with(client: PathBuf, mut env: Value, scripts: Vec<Value>, steps: Value) -> Self {
        // The interactive steps are paced by the clock, so one client runs at a time.
        static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _turn = TURN.lock();
        let home = Home::new();
        let (scenario, work) = (home.path.join("scenario.json"), home.path.join("work"));
        let test = "#!/bin/sh\n. ./add.sh\n[ $(add 2 3) = 5 ] || { echo \"FAIL: add 2 3 gave $(add 2 3)\"; exit 1; }\n";
        let files = json!({"test.sh": test, "add.sh": "add() { echo $(($1 - $2)); }\n", "docs/ledger.md": "Ledger\n"});
        env["AFTERWORD_HOME"] = json!(home.path.join("afterword"));
        env["AFTERWORD_WORKER_AUTO"] = json!("false");
        write(
            &scenario,
            json!({"files": files, "env": env, "scripts": scripts, "steps": steps}).to_string(),
        );

        let mut drive = Command::new("python3");
        drive
            .arg(in_repository("tests/rig/drive.py"))
            .args([client, scenario, work.clone()]);
        let ran = Ran::of(
            drive
                .args(["--no-record", "--path"])
                .arg(Path::new(BINARY).parent().unwrap()),
            "",
        );
        let rig = Self { home, work };
        assert_eq!(
            ran.code,
            Some(0),
            "{}{}{}",
            ran.out,
            ran.err,
            rig.all_of("steps").concat()
        );
        assert!(
            !rig.home.path.join("afterword/afterword.log").exists(),
            "a hook failed"
        );
        rig
    }

    fn all_of(&self, folder: &str) -> Vec<String> {
        let lossy =
            |path: &PathBuf| String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
        files_under(&self.work.join(folder))
            .iter()
            .map(lossy)
            .collect()
    }

    /// The messages of the last request that the model got with this text in them.
    fn request_with(&self, text: &str) -> String {
        let messages =
            |body: &String| serde_json::from_str::<Value>(body).unwrap()["messages"].to_string();
        let found = self
            .all_of("requests")
            .iter()
            .map(messages)
            .rfind(|messages| messages.contains(text));
        found.unwrap_or_else(|| panic!("the model never got {text:?}"))
    }

    fn assert_work_was_captured(&self) {
        let home = &self.home;
        assert_eq!(home.texts(&["--kind", "insight"]), [INSIGHT]);
        let fixes = home.search(&["--type", "bugfix"]);
        assert_eq!((fixes.len(), &fixes[0]["files"]), (1, &json!(["add.sh"])));
        assert_has(fixes[0]["text"].as_str().unwrap(), FAILURE);
        let said = home
            .texts(&["--agents", "--kind", "message", "--role", "assistant"])
            .join("\n");
        ["The ledger is sound.", "There are seven columns."]
            .iter()
            .for_each(|reply| assert_has(&said, reply));
        let outer = &home.json(&["search", "--agent-tree"])[0]["turns"][0]["agents"][0];
        assert_eq!(
            [&outer["task"], &outer["agents"][0]["task"]],
            ["Review the ledger", "Count the columns"]
        );

        let clean = Home::new();
        clean.import(&self.work.join("home/.claude/projects"));
        assert_same(
            &home.content(),
            &clean.content(),
            "the hooks and an import disagree",
        );
    }
}

#[test]
#[ignore = "needs the Claude Code client in AFTERWORD_TEST_CLIENT"]
fn print_mode_is_captured() {
    Rig::run(work_scripts(), json!([install(), printed(WORK)])).assert_work_was_captured();
}

#[test]
#[ignore = "needs the Claude Code client in AFTERWORD_TEST_CLIENT"]
fn an_interactive_session_is_captured() {
    let typed = json!({"typed": [WORK], "args": allowed(), "until": "can catch one"});
    Rig::run(work_scripts(), json!([install(), typed])).assert_work_was_captured();
}

#[test]
#[ignore = "needs the Claude Code client in AFTERWORD_TEST_CLIENT"]
fn memories_reach_the_model_at_each_moment() {
    let mut scripts = work_scripts();
    scripts.extend([
        json!({"when": "Run it again", "replies": [[bash("./test.sh")], [{"text": "It fails."}]]}),
        json!({"when": "Open the function", "replies": [[read_file("add.sh")], [{"text": "Read."}]]}),
        json!({"when": "Send a helper", "replies": [[agent("Dust the shelves")], [{"text": "Sent."}]]}),
    ]);
    let unfix = json!({"run": ["git", "checkout", "add.sh"]});
    let steps = json!([
        install(),
        // A script's run would feed no brief.
        {"typed": [format!("{WORK} {PREFERENCE}")], "args": allowed(), "until": "can catch one"},
        unfix,
        printed("Good morning."),
        printed("Run it again."),
        printed("Open the function."),
        printed("Send a helper."),
        printed("Can shell arithmetic report a wrong operator?"),
    ]);
    let rig = Rig::run(scripts, steps);

    let brief = rig.request_with("Good morning.");
    [DECISION, PREFERENCE, "<afterword-memory>"]
        .iter()
        .for_each(|part| assert_has(&brief, part));
    ["Fixed by editing add.sh", INSIGHT]
        .iter()
        .for_each(|part| assert_lacks(&brief, part));
    assert_has(
        &rig.request_with("Run it again."),
        "Fixed by editing add.sh",
    );
    assert_has(
        &rig.request_with("Open the function."),
        "Fixed by editing add.sh",
    );
    assert_has(&rig.request_with("Can shell arithmetic"), INSIGHT);
    let is_helpers =
        |body: &&String| body.contains("Dust the shelves") && !body.contains("Send a helper");
    assert_has(
        rig.all_of("requests").iter().find(is_helpers).unwrap(),
        PREFERENCE,
    );

    let memories = rig.home.search(&["--kind", "insight,observation"]);
    assert_eq!(
        memories
            .iter()
            .map(|memory| &memory["sighting_count"])
            .collect::<Vec<_>>(),
        [1; 4],
        "{memories:#?}"
    );
    assert_lacks(&rig.home.run(&["export"]), "for reference only");
}

#[test]
#[ignore = "needs the Claude Code client in AFTERWORD_TEST_CLIENT"]
fn a_watched_session_is_asked_for_lines_and_the_next_is_given_them() {
    const NOTE: &str = "add a line of its own";
    const OLD: &str = "Sessions live in Redis, because it expires them by itself.";
    const NEW: &str = "Sessions live in Postgres, because one more server is not worth it.";
    // The first session's prompt and reply take the first two ids.
    let lines = [
        ("[choose]", format!("★ Remember (decision): {OLD}")),
        (
            "[reverse]",
            format!("★ Remember (decision, replaces #3): {NEW}"),
        ),
    ];
    let scripts = lines.map(|(cue, line)| json!({"when": cue, "replies": [[{"text": line}]]}));
    let steps = json!([
        install(),
        {"typed": ["[choose]"], "args": allowed(), "until": "by itself"},
        {"typed": ["[reverse]"], "args": allowed(), "until": "not worth it"},
        printed("Good morning."),
    ]);
    let rig = Rig::run(scripts.to_vec(), steps);

    let requests = rig.all_of("requests");
    let is_asked_and_given = |body: &String| body.contains(NOTE) && body.contains("[#3 decision");
    assert!(requests.iter().any(is_asked_and_given));
    let printed = rig.request_with("Good morning.");
    assert_has(&printed, NEW);
    assert_lacks(&printed, OLD);
    assert_lacks(&printed, NOTE);
}

fn memory_script(server: &str) -> Value {
    let call = |tool: &str, input: Value| json!([{"tool": format!("mcp__{server}__memory_{tool}"), "input": input}]);
    let replies = [
        call(
            "remember",
            json!({"text": "Staging is rebuilt every Thursday night.", "type": "gotcha"}),
        ),
        call(
            "search",
            json!({"query": "when is staging rebuilt", "kind": ["note"]}),
        ),
        json!([{"text": insight(INSIGHT)}]),
    ];
    json!({"when": "Use your memory", "replies": replies})
}

fn assert_tools_worked(rig: &Rig) {
    let note = rig.home.id(&["--kind", "note"]);
    let messages = rig.request_with("Use your memory");
    assert_has(&messages, &format!("Stored as #{note}"));
    assert_has(&messages, &format!("[#{note} gotcha"));
    assert_eq!(
        rig.home.search(&["--kind", "insight"])[0]["sighting_count"],
        1
    );
}

#[test]
#[ignore = "needs the Claude Code client in AFTERWORD_TEST_CLIENT"]
fn the_client_lists_and_calls_the_tools() {
    let rig = Rig::run(
        vec![memory_script("afterword")],
        json!([install(), printed("Use your memory.")]),
    );
    assert_tools_worked(&rig);
    for tool in [
        "search", "get", "context", "capture", "remember", "feedback", "stats",
    ] {
        assert_has(
            &read(rig.work.join("steps/2.out")),
            &format!("mcp__afterword__memory_{tool}"),
        );
    }
}

fn copy_plugin() -> Value {
    let copy = format!(
        "mkdir ../plugin && cd '{}' && cp -r .claude-plugin hooks ${{WORK}}/home/plugin",
        env!("CARGO_MANIFEST_DIR")
    );
    json!({"run": ["sh", "-c", copy]})
}

#[test]
#[ignore = "needs the Claude Code client in AFTERWORD_TEST_CLIENT"]
fn the_plugin_installs_and_works_alone_or_beside_install() {
    let steps = json!([
        copy_plugin(),
        {"cli": ["plugin", "validate", "../plugin"]},
        {"cli": ["plugin", "validate", "../plugin/.claude-plugin/plugin.json"]},
        {"cli": ["plugin", "marketplace", "add", "../plugin"]},
        {"cli": ["plugin", "install", "afterword@afterword"]},
        printed("Use your memory."),
        install(),
        printed("Good morning."),
        {"run": [BINARY, "doctor"]},
    ]);
    let rig = Rig::run(vec![memory_script("plugin_afterword_afterword")], steps);
    assert_tools_worked(&rig);
    assert_eq!(
        rig.request_with("Good morning.")
            .matches("every Thursday")
            .count(),
        1
    );
    assert_has(
        &read(rig.work.join("steps/9.out")),
        "both by the plugin and by `install`",
    );
}

const SKILL_TEXT: &str = "# Searching earlier sessions";

/// With no tool approved on the command line, so print mode denies whatever would have asked.
fn unapproved(prompt: &str) -> Value {
    json!({"prompt": prompt, "args": ["--permission-mode", "default"]})
}

fn skill_script(name: &str) -> Value {
    let call = json!({"tool": "Skill", "input": {"skill": name}});
    json!({"when": "Open the skill", "replies": [[call]]})
}

/// The tools that a step was refused.
fn denied(rig: &Rig, step: usize) -> Vec<String> {
    let output = read(rig.work.join(format!("steps/{step}.out")));
    let result = output
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .find(|line| line["type"] == "result")
        .unwrap();
    let denials = result["permission_denials"].as_array().unwrap();
    let name = |denial: &Value| denial["tool_name"].as_str().unwrap().to_string();
    denials.iter().map(name).collect()
}

/// Runs `memory_script` before and after the approval, which must let only its search through.
fn assert_search_is_approved(server: &str, skill: &str, mut steps: Vec<Value>, approve: Value) {
    const NOTE: &str = "Staging is rebuilt from the nightly dump.";
    steps.extend([
        unapproved("Open the skill."),
        json!({"run": [BINARY, "capture", NOTE]}),
        unapproved("Use your memory."),
    ]);
    let before = steps.len();
    steps.extend([approve, unapproved("Use your memory.")]);
    let after = steps.len();
    let rig = Rig::run(
        vec![memory_script(server), skill_script(skill)],
        json!(steps),
    );

    let [remember, search] =
        ["remember", "search"].map(|tool| format!("mcp__{server}__memory_{tool}"));
    assert_eq!(denied(&rig, before), [remember.as_str(), search.as_str()]);
    assert_eq!(denied(&rig, after), [remember]);
    assert_has(&read(rig.work.join(format!("steps/{after}.out"))), NOTE);
    assert_eq!(rig.home.texts(&["--kind", "note"]), [NOTE]);

    let opened = rig.request_with("Open the skill");
    assert_has(&opened, &format!("- {skill}: Search the memory"));
    assert_has(&opened, SKILL_TEXT);
}

fn allow_tools() -> Value {
    json!({"run": [BINARY, "install", "--no-model", "--allow-tools"]})
}

#[test]
#[ignore = "needs the Claude Code client in AFTERWORD_TEST_CLIENT"]
fn install_brings_a_skill_and_can_approve_searching() {
    assert_search_is_approved(
        "afterword",
        "afterword-search",
        vec![install()],
        allow_tools(),
    );
}

#[test]
#[ignore = "needs the Claude Code client in AFTERWORD_TEST_CLIENT"]
fn a_project_install_brings_a_skill_and_can_approve_searching() {
    // The client heeds a project's rules only once an interactive session has trusted the folder.
    let trust = json!({"typed": []});
    let install = json!({"run": [BINARY, "install", "--no-model", "--project"]});
    let approve = json!({"run": [BINARY, "install", "--no-model", "--project", "--allow-tools"]});
    assert_search_is_approved(
        "afterword",
        "afterword-search",
        vec![trust, install],
        approve,
    );
}

#[test]
#[ignore = "needs the Claude Code client in AFTERWORD_TEST_CLIENT"]
fn the_plugin_brings_a_skill_and_install_can_approve_searching() {
    let steps = vec![
        copy_plugin(),
        json!({"cli": ["plugin", "marketplace", "add", "../plugin"]}),
        json!({"cli": ["plugin", "install", "afterword@afterword"]}),
    ];
    let skill = "afterword:afterword-search";
    assert_search_is_approved("plugin_afterword_afterword", skill, steps, allow_tools());
}

#[test]
#[ignore = "needs the Claude Code client in AFTERWORD_TEST_CLIENT"]
fn the_documented_recipe_distils_without_capturing_itself() {
    const NOTE: &str = "Invoice totals are integer cents, since floats round.";
    let manual = read(in_repository("docs/distill.md"));
    let (_, recipe) = manual.split_once("distill.command 'claude").unwrap();
    let (arguments, _) = recipe.split_once('\'').unwrap();
    let command = format!("{}{arguments}", given("AFTERWORD_TEST_CLIENT").display());
    let note = json!({"type": "decision", "text": NOTE, "message": 2, "quote": DECISION});
    let answer = json!({"notes": [note]}).to_string();
    let scripts = vec![
        json!({"when": "afterword's note taker", "replies": [[{"text": answer}]]}),
        json!({"when": "How are totals kept", "replies": [[{"text": DECISION}]]}),
    ];
    let steps = json!([
        install(),
        {"run": [BINARY, "config", "set", "distill.command", command]},
        {"run": [BINARY, "config", "set", "distill.auto", "true"]},
        {"typed": ["How are totals kept?"], "args": allowed(), "until": "floats round"},
        {"run": [BINARY, "distill"]},
        {"run": [BINARY, "config", "set", "embedding.enabled", "false"]},
        {"run": [BINARY, "work"]},
    ]);
    let rig = Rig::run(scripts, steps);
    assert_eq!(rig.home.texts(&["--producer", "model"]), [NOTE]);
    assert_eq!(rig.home.count("sessions"), 1);
    let mut calls = rig.all_of("requests");
    calls.retain(|request| request.contains("afterword's note taker"));
    assert_eq!(calls.len(), 1);
    assert_lacks(&calls[0], "afterword-memory");
    assert_lacks(&calls[0], "input_schema");
}
