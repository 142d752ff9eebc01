//! Codex CLI without the client: the rollouts that it wrote, its payloads and its settings.

use std::path::PathBuf;

use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};

use crate::support::*;

pub const NOTE: &str = "Prices in the cart are stored in cents, because floats round badly.";
const DAY: &str = ".codex/sessions/2026/12/26";
const INSTALL: [&str; 4] = ["install", "--host", "codex", "--no-model"];

/// Puts a set of recorded rollouts into the history, and returns them, the oldest first.
fn plant(home: &Home, set: &str) -> Vec<PathBuf> {
    let recorded = files_under(&in_repository("tests/fixtures/codex").join(set));
    let copy = |file: &PathBuf| {
        let path = home.path.join(DAY).join(file.file_name().unwrap());
        write(&path, read(file));
        path
    };
    recorded.iter().map(copy).collect()
}

fn imported(set: &str) -> Home {
    let home = Home::new();
    plant(&home, set);
    assert_eq!(home.attempt(&["import"]).err, "");
    home
}

fn messages(home: &Home) -> Vec<String> {
    let mut texts = home.texts(&["--all", "--kind", "message"]);
    texts.sort();
    texts
}

fn hook(home: &Home, payload: Value) -> Value {
    let mut command = home.command(&["hook", "--host", "codex"]);
    Ran::of(&mut command, payload.to_string()).hook_output()
}

fn rollout(home: &Home, name: &str, meta: Value, records: &[(&str, Value)]) -> PathBuf {
    let all = [&[("session_meta", meta)], records].concat();
    let lines = all.iter().enumerate().map(|(second, (kind, payload))| {
        let timestamp = format!("2026-12-26T12:00:{second:02}Z");
        json!({"timestamp": timestamp, "type": kind, "payload": payload}).to_string() + "\n"
    });
    let name = format!("rollout-2026-12-26T12-00-00-{name}.jsonl");
    let path = home.path.join(DAY).join(name);
    write(&path, lines.collect::<String>());
    path
}

fn item(item: Value) -> (&'static str, Value) {
    ("event_msg", json!({"type": "item_completed", "item": item}))
}

fn said(kind: &str, text: &str) -> (&'static str, Value) {
    item(json!({"type": kind, "content": [{"type": "text", "text": text}]}))
}

#[test]
fn each_format_yields_the_work_once() {
    for (set, count) in [("paginated", 9), ("legacy", 10), ("migrated", 10)] {
        let home = imported(set);
        let counts = ["messages", "agents", "commits"].map(|what| home.count(what));
        assert_eq!(counts, [count, 1, 1], "{set}: {:#?}", messages(&home));
        let note = home.search(&["--all", "--type", "decision"]).remove(0);
        assert_eq!(note["text"], NOTE);
        assert_eq!(note["source"]["host"], "codex");
        let failed = home.texts(&["--all", "--outcome", "failed"]);
        assert_has(&failed[0], "mismatched types");
        let turn = home.search(&["--all", "--type", "turn", "cart"]).remove(0);
        assert_eq!(turn["files"], json!(["a.txt", "b.txt"]), "{set}");
        let tree = home.run(&["search", "--all", "--agent-tree"]);
        assert_has(&tree.to_lowercase(), "audit");
        assert_has(&tree, "Codex:");
    }
}

#[test]
fn migrating_compressing_and_archiving_add_nothing() {
    let home = imported("legacy");
    let content = home.content();
    let assert_nothing_new = |step: &str| {
        assert_has(&home.run(&["import"]), "New:     nothing");
        assert_same(&home.content(), &content, step);
    };
    let files = plant(&home, "migrated");
    assert_nothing_new("migrated");
    for path in files {
        let name = format!("{}.zst", path.file_name().unwrap().display());
        let packed = compress_to_vec(read(&path).as_bytes(), CompressionLevel::Fastest);
        write(
            &home.path.join(".codex/archived_sessions").join(name),
            packed,
        );
        std::fs::remove_file(path).unwrap();
    }
    let fresh = Home::new();
    fresh.import(&home.path.join(".codex"));
    assert_eq!(messages(&fresh), messages(&home));
    let report = home.json(&["import"]).remove(0);
    assert_eq!(report["messages"], 0);
    assert_has(&home.run(&["import"]), "3 unchanged files");
}

#[test]
#[ignore = "needs the released binary in AFTERWORD_TEST_RELEASED"]
fn a_store_of_the_release_gains_what_it_missed_and_no_doubles() {
    for (first, then) in [("paginated", "paginated"), ("legacy", "migrated")] {
        let mut home = Home::new();
        home.set("AFTERWORD_EMBEDDING_ENABLED", "false");
        plant(&home, first);
        let mut released = home.program(given("AFTERWORD_TEST_RELEASED"));
        Ran::of(released.args(["import", "../.codex/sessions"]), "").ok();
        let mut expected = messages(&home);
        if expected.is_empty() {
            expected = messages(&imported(then));
        }
        plant(&home, then);
        home.run(&["import"]);
        assert_eq!(messages(&home), expected);
        assert_eq!(home.count("commits"), 1);
    }
}

#[test]
#[ignore = "needs the released binary in AFTERWORD_TEST_RELEASED"]
fn the_turns_that_the_release_made_of_bare_calls_go() {
    let (mut home, clean) = (Home::new(), Home::new());
    home.set("AFTERWORD_EMBEDDING_ENABLED", "false");
    let main = &plant(&home, "migrated")[0];
    let mut released = home.program(given("AFTERWORD_TEST_RELEASED"));
    Ran::of(released.arg("import").arg(main), "").ok();
    home.run(&["work"]);
    assert_eq!((home.count("messages"), home.count("summaries")), (0, 2));
    home.import(main);
    clean.import(main);
    assert_same(&home.content(), &clean.content(), "after the upgrade");
    home.assert_sound();
}

#[test]
fn what_zstd_wrote_is_read() {
    let home = Home::new();
    home.import(&in_repository("tests/fixtures/codex/rollout.jsonl.zst"));
    assert_eq!(home.texts(&["--all", "--type", "decision"]), [NOTE]);
}

#[test]
fn turns_that_were_rolled_back_stay_out_of_the_brief() {
    let home = Home::new();
    let records = [
        said(
            "UserMessage",
            "From now on, always run the linter before a commit.",
        ),
        said(
            "UserMessage",
            "From now on, always use tabs for indentation.",
        ),
        (
            "event_msg",
            json!({"type": "thread_rolled_back", "num_turns": 1}),
        ),
        said("UserMessage", "Go on."),
    ];
    rollout(
        &home,
        "t",
        json!({"id": "t", "cwd": home.project}),
        &records,
    );
    home.run(&["import"]);
    let brief = home.run(&["context"]);
    assert_has(&brief, "linter");
    assert_lacks(&brief, "tabs");
}

#[test]
fn a_truncated_compressed_rollout_is_an_error() {
    let home = Home::new();
    let text = read(&plant(&home, "legacy")[0]).repeat(20);
    let packed = compress_to_vec(text.as_bytes(), CompressionLevel::Fastest);
    write(
        &home.project.join("a.jsonl.zst"),
        &packed[..packed.len() - 9],
    );
    home.refuses(&["import", "a.jsonl.zst"], 1, "compressed data is damaged");
}

#[test]
fn cuts_and_killed_hooks_beside_an_import_change_nothing() {
    for (seed, set) in ["paginated", "legacy", "migrated"].into_iter().enumerate() {
        let home = Home::new();
        let grow = |path: PathBuf| {
            let mut random = fastrand::Rng::with_seed(seed as u64);
            let bytes = std::fs::read(&path).unwrap();
            let mut cuts: Vec<usize> = (0..8).map(|_| random.usize(..bytes.len())).collect();
            cuts.sort();
            let payload = json!({"hook_event_name": "Stop", "transcript_path": path});
            for cut in cuts.into_iter().chain([bytes.len()]) {
                let draft = path.with_extension("draft");
                write(&draft, &bytes[..cut]);
                std::fs::rename(draft, &path).unwrap();
                let mut command = home.command(&["hook", "--host", "codex"]);
                let mut hook = Home::start(&mut command, payload.to_string());
                if random.u8(..3) == 0 {
                    std::thread::sleep(std::time::Duration::from_millis(random.u64(..20)));
                    hook.kill().unwrap();
                }
                hook.wait().unwrap();
            }
        };
        let files = plant(&home, set);
        std::thread::scope(|scope| {
            for path in files {
                scope.spawn(|| grow(path));
            }
            std::thread::sleep(std::time::Duration::from_millis(100));
            home.attempt(&["import"]);
        });
        home.run(&["import"]);
        assert_same(&home.content(), &imported(set).content(), set);
        home.assert_sound();
    }
}

#[test]
fn a_reverted_thread_goes_on_in_a_second_file() {
    let home = Home::new();
    for (name, prompt) in [("t1", "Use a lock."), ("t1_r2", "Use a lease.")] {
        let meta = json!({"id": "t1", "cwd": home.project});
        rollout(&home, name, meta, &[said("UserMessage", prompt)]);
    }
    home.run(&["import"]);
    assert_eq!((home.count("messages"), home.count("sessions")), (2, 1));
    assert_has(&home.run(&["import"]), "2 unchanged files");
    assert_has(&home.run(&["resume", "t1", "--print"]), "codex resume t1");
}

#[test]
fn old_nested_agents_join_the_root_and_guardians_stay_out() {
    let home = Home::new();
    let spawned = |parent: &str, depth: u8| {
        let spawn = json!({"parent_thread_id": parent, "depth": depth});
        json!({"subagent": {"thread_spawn": spawn}})
    };
    for (id, source) in [
        ("a", json!("cli")),
        ("b", spawned("a", 1)),
        ("c", spawned("b", 2)),
        ("d", json!({"subagent": {"other": "guardian"}})),
    ] {
        let meta = json!({"id": id, "cwd": home.project, "source": source});
        rollout(
            &home,
            id,
            meta,
            &[said("AgentMessage", &format!("I am {id}."))],
        );
    }
    home.run(&["import"]);
    let counts = ["sessions", "agents", "messages"].map(|what| home.count(what));
    assert_eq!(counts, [1, 2, 3]);
}

#[test]
fn a_slow_command_ends_in_a_later_call_and_an_editor_adds_no_words() {
    let home = Home::new();
    let call = |id: &str, name: &str, arguments: Value| {
        let arguments = arguments.to_string();
        let call =
            json!({"type": "function_call", "name": name, "call_id": id, "arguments": arguments});
        ("response_item", call)
    };
    let output = |id: &str, text: &str| {
        let output = json!({"type": "function_call_output", "call_id": id, "output": text});
        ("response_item", output)
    };
    let prompt = "# Context from my IDE setup:\n\n## Open tabs:\n- a.rs\n\n\
                  ## My request for Codex:\nRun the tests.";
    let records = [
        said("UserMessage", prompt),
        call("c1", "exec_command", json!({"cmd": "cargo test"})),
        output("c1", "Process running with session ID 7\nOutput:\n"),
        call("c2", "write_stdin", json!({"session_id": 7})),
        output(
            "c2",
            "Process exited with code 101\nOutput:\nerror[E0308]: mismatched types",
        ),
    ];
    rollout(
        &home,
        "t",
        json!({"id": "t", "cwd": home.project}),
        &records,
    );
    home.run(&["import"]);
    assert_eq!(messages(&home), ["Run the tests."]);
    assert_has(&home.texts(&["--outcome", "failed"])[0], "cargo test");
}

#[test]
fn a_format_that_yields_no_dialogue_is_a_warning() {
    let home = Home::new();
    for path in plant(&home, "paginated") {
        write(&path, read(&path).replace("item_completed", "item_done"));
    }
    let warning = "no dialogue could be read from 3 transcripts";
    assert_has(&home.attempt(&["import"]).err, warning);
    assert_has(&home.attempt(&["doctor"]).out, warning);
}

#[test]
fn only_a_person_is_asked_for_notes_and_a_prompt_typed_while_off_stays_out() {
    let home = Home::new();
    for (source, is_asked) in [("exec", false), ("cli", true)] {
        let meta = json!({"id": source, "cwd": home.project, "source": source});
        let path = rollout(&home, source, meta, &[]);
        let start = json!({"hook_event_name": "SessionStart", "transcript_path": path});
        assert_eq!(
            hook(&home, start).to_string().contains("★ Remember"),
            is_asked
        );
    }

    let started = (
        "event_msg",
        json!({"type": "task_started", "turn_id": "turn-1"}),
    );
    let records = [
        started,
        said("UserMessage", "Private"),
        said("AgentMessage", "Noted"),
    ];
    home.configure("capture.mode", "off");
    hook(
        &home,
        json!({"hook_event_name": "UserPromptSubmit", "turn_id": "turn-1", "prompt": "Private"}),
    );
    home.configure("capture.mode", "always");
    rollout(
        &home,
        "t",
        json!({"id": "t", "cwd": home.project}),
        &records,
    );
    home.run(&["import"]);
    assert_eq!(home.count("messages"), 0);
}

#[test]
fn uninstall_gives_the_settings_back() {
    for config in [
        "# Mine\nmodel = 'm' # fast\n\n[mcp_servers.other]\ncommand = \"x\"\n# The end",
        "model = 'm'\r\n",
        "mcp_servers = { other = { command = 'x' } }\n",
    ] {
        let home = Home::new();
        let hooks = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say"}]}]}}"#;
        let files = [("config.toml", config), ("hooks.json", hooks)];
        let path = |name: &str| home.path.join(".codex").join(name);
        for (name, text) in files {
            write(&path(name), text);
        }
        assert_has(&home.run(&INSTALL), "enter /hooks");
        assert_lacks(&read(path("config.toml")), "trusted_hash");
        assert_eq!(home.run(&INSTALL).matches("already registered").count(), 2);
        assert!(!home.path.join(".claude").exists());
        home.run(&["uninstall", "--host", "all"]);
        for (name, text) in files {
            assert_eq!(read(path(name)), text);
        }
    }
}

#[test]
fn install_keeps_a_byte_order_mark() {
    let home = Home::new();
    let (config, own) = (
        home.path.join(".codex/config.toml"),
        "\u{FEFF}model = 'x'\r\n",
    );
    write(&config, own);
    home.run(&["install", "--host", "codex"]);
    assert!(read(&config).starts_with(own));
    home.run(&["uninstall", "--host", "codex"]);
    assert_eq!(read(&config), own);
}

#[test]
fn invalid_settings_are_refused_untouched_and_unquoted() {
    let home = Home::new();
    write(&home.path.join(".codex/config.toml"), "\nkey = hunter2");
    let ran = home.attempt(&INSTALL);
    assert_has(&ran.err, "not valid TOML at line 2");
    assert_lacks(&ran.err, "hunter2");
    assert!(!home.path.join(".codex/hooks.json").exists());
}

#[test]
fn doctor_speaks_only_of_registered_hosts_and_asks_for_trust() {
    let home = Home::new();
    plant(&home, "paginated");
    let installed = home.run(&["install", "--no-model"]);
    assert_has(&installed, "run `afterword install --host codex`");
    assert_eq!(home.count("messages"), 0);
    assert_lacks(&home.run(&["doctor"]), "codex");

    home.run(&INSTALL);
    assert_has(&home.run(&["uninstall"]), "Still registered in Codex CLI");
    assert_has(&home.run(&["doctor"]), "skips them until you trust them");
    let config = home.path.join(".codex/config.toml");
    // The first is a handler that the person has added to, whose hash only Codex knows.
    let hooks = home.path.join(".codex/hooks.json");
    let mut registered: Value = serde_json::from_str(&read(&hooks)).unwrap();
    registered["hooks"]["Stop"][0]["hooks"][0]["statusMessage"] = json!("Saving");
    write(&hooks, registered.to_string());
    for event in ["stop", "pre_compact"] {
        let key = format!("{}:{event}:0:0", hooks.display());
        let approval = format!("[hooks.state.'{key}']\ntrusted_hash = 'sha256:outdated'\n");
        write(&config, read(&config) + &approval);
    }
    assert_has(&home.run(&["doctor"]), "SubagentStop, PreCompact");
    write(&config, read(&config) + "[features]\nhooks = false\n");
    assert_has(&home.attempt(&["doctor"]).out, "turns features.hooks off");
}
