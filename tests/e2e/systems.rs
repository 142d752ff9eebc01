//! What differs between systems. `.ci/cross` also runs these under Wine.

use std::fs::{self, File};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::*;

const INSIGHT: &str = "A lock on Windows keeps readers out, where one on Unix only asks them.";

fn stop_handler(home: &Home) -> Value {
    let settings: Value =
        serde_json::from_str(&read(home.path.join(".claude/settings.json"))).unwrap();
    settings["hooks"]["Stop"][0]["hooks"][0].clone()
}

#[test]
fn the_main_job() {
    let mut home = Home::new();
    home.set("AFTERWORD_WORKER_AUTO", "true");
    home.session("old").user("From before the install.").save();
    home.run(&["install", "--no-model"]);
    assert_has(&stop_handler(&home).to_string(), "afterword");

    let mut session = home.session("s");
    session.user("Why does the download fail?");
    session.edit("src/download.rs").assistant(&insight(INSIGHT));
    home.fire("Stop", &session);
    eventually("the insight was stored", || {
        home.texts(&["lock", "--kind", "insight"]) == [INSIGHT]
    });
    assert_eq!(home.search(&["before the install"])[0]["project"], "shop");
    assert_has(&home.run(&["blame", "src/download.rs"]), "download fail");
    assert_has(&home.run(&["doctor"]), "registered in");

    home.run(&["uninstall"]);
    assert!(!home.path.join(".claude/settings.json").exists());
    home.assert_sound();
}

#[test]
fn hooks_that_are_shell_strings_are_known_on_every_system() {
    let home = Home::new();
    let by_hand = read(in_repository("hooks/settings.json"));
    write(&home.path.join(".claude/settings.json"), by_hand);
    assert_has(&home.run(&["doctor"]), "registered in");
    home.run(&["install", "--no-model"]);
    assert_eq!(stop_handler(&home)["args"].is_array(), cfg!(windows));
    home.run(&["uninstall"]);
    assert_lacks(&home.attempt(&["doctor"]).out, "registered in");
}

#[test]
#[ignore = "needs the released binary in AFTERWORD_TEST_RELEASED"]
#[cfg(unix)]
fn hooks_that_the_released_binary_registered_are_known() {
    let home = Home::new();
    let mut released = home.program(given("AFTERWORD_TEST_RELEASED"));
    Ran::of(released.args(["install", "--no-model"]), "").ok();
    home.run(&["stats"]);
    assert_lacks(&home.attempt(&["doctor"]).out, "not registered, so");
    home.run(&["install", "--no-model"]);
    assert_eq!(stop_handler(&home)["command"], format!("{BINARY} hook"));
    home.run(&["uninstall"]);
    assert_lacks(&read(home.path.join(".claude/settings.json")), "hook");
}

#[test]
fn a_hook_whose_args_were_dropped_still_runs() {
    let home = Home::new();
    home.refuses(&[], 2, "Usage:");
    let mut bare = home.command(&[]);
    bare.env("CLAUDE_PROJECT_DIR", &home.project);
    Ran::of(&mut bare, json!({"conversation": "It ran."}).to_string()).hook_output();
    home.run(&["import"]);
    assert_eq!(home.texts(&[]), ["It ran."]);
}

#[test]
fn a_download_does_not_lock_the_file_that_it_checks() {
    let mut home = Home::new();
    let folder = home.path.join("model");
    home.set("AFTERWORD_EMBEDDING_DIR", &folder);
    let hub = Server::start(move |_| {
        let mut files = files_under(&folder);
        files.retain(|path| path.extension().is_some_and(|end| end == "part"));
        let is_free = File::open(&files[0]).unwrap().try_lock_shared().is_ok();
        Server::response(if is_free { 200 } else { 403 }, "not the model")
    });
    home.set("HF_ENDPOINT", &hub.url);
    home.note(&[INSIGHT]);
    home.refuses(&["work"], 1, "SHA-256");
}

#[test]
#[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
fn the_model_is_downloaded_and_finds_by_meaning() {
    let hub = Server::start(|request| {
        let name = request.path.rsplit('/').next().unwrap();
        let file = given("AFTERWORD_TEST_MODEL").join(name);
        Server::response(200, fs::read(file).unwrap())
    });
    let mut home = Home::new();
    home.set("HF_ENDPOINT", &hub.url);
    let note = "Prices are stored in cents.";
    home.note(&[note]);
    home.run(&["work"]);
    assert_eq!(home.texts(&["money amounts", "--mode", "semantic"]), [note]);
}

#[test]
fn a_hooks_output_closes_while_its_worker_lives() {
    static MAY_ANSWER: AtomicBool = AtomicBool::new(false);
    let ollama = Server::start(|_| {
        eventually("the hook ended", || MAY_ANSWER.load(Relaxed));
        Server::response(404, "")
    });
    let mut home = Home::new();
    home.set("AFTERWORD_WORKER_AUTO", "true");
    home.configure("summary.url", &ollama.url);
    home.configure("summary.model", "tiny");
    let mut session = home.session("s");
    session.user("Why does the report fail?");
    session.fix("error: pool exhausted", "The pool is small.", "src/pool.rs");
    home.fire("Stop", session.assistant("I enlarged the pool."));

    eventually("the worker asked", || !ollama.requests().is_empty());
    let lock = File::open(home.path.join("afterword/afterword.db-worker.lock")).unwrap();
    assert!(lock.try_lock().is_err(), "the hook outlasted its worker");
    // Windows would refuse if it were the worker's working directory.
    fs::rename(&home.project, home.path.join("moved")).unwrap();
    MAY_ANSWER.store(true, Relaxed);
    eventually("the worker ended", || lock.try_lock().is_ok());
}

#[test]
fn an_exclusion_holds_however_an_accent_is_encoded() {
    let (composed, decomposed) = ("caf\u{e9}", "cafe\u{301}");
    for (glob, folder) in [(composed, decomposed), (decomposed, composed)] {
        let home = Home::new();
        home.configure("capture.exclude_projects", &json!([glob]).to_string());
        home.note(&["A note, so that there is a store."]);
        let folder = home.path.join(folder);
        let mut session = Transcript::new("s", &folder, home.path.join("s.jsonl"));
        session.user("A private matter.").save();
        home.import(&session.path);
        assert_eq!(home.count("messages"), 0);
    }
}

#[test]
fn settings_are_replaced_once_another_program_closes_them() {
    let home = Home::new();
    let settings = home.path.join(".claude/settings.json");
    write(&settings, "{}");
    let watcher = open_as_most_programs_do(&settings);
    let install = Home::start(&mut home.command(&["install", "--no-model"]), "");
    let backup = settings.with_extension("json.afterword-backup");
    eventually("the backup was written", || backup.exists());
    std::thread::sleep(Duration::from_millis(300));
    drop(watcher);
    assert!(install.wait_with_output().unwrap().status.success());
    assert_has(&stop_handler(&home).to_string(), "afterword");
}

/// On Windows, without leave to delete or replace the file meanwhile.
fn open_as_most_programs_do(path: &std::path::Path) -> File {
    let mut options = File::options();
    #[cfg(windows)]
    {
        const FILE_SHARE_READ: u32 = 1;
        std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, FILE_SHARE_READ);
    }
    options.read(true).open(path).unwrap()
}

#[cfg(windows)]
mod windows {
    use super::*;

    #[test]
    fn a_path_that_needs_quotes_has_them_only_for_git_bash() {
        let mut home = Home::new();
        let copy = home.path.join("Jo O'Brien").join("afterword.exe");
        write(&copy, fs::read(BINARY).unwrap());
        let install = |home: &Home| {
            home.run(&["uninstall"]);
            Ran::of(home.program(&copy).args(["install", "--no-model"]), "").ok();
            assert_has(&home.run(&["doctor"]), "registered in");
            stop_handler(home)
        };
        if !std::path::Path::new(r"C:\Program Files\Git").exists() {
            let handler = install(&home);
            assert_eq!(handler["args"], json!(["hook"]));
            assert_eq!(
                handler["command"],
                copy.to_str().unwrap().replace('\\', "/")
            );
        }
        home.set("CLAUDE_CODE_GIT_BASH_PATH", r"C:\bash.exe");
        assert_has(
            install(&home)["command"].as_str().unwrap(),
            "afterword.exe' hook",
        );
    }

    #[test]
    fn repair_names_a_store_that_is_in_use_and_leaves_no_copy() {
        let home = Home::new();
        home.note(&[INSIGHT]);
        let mut bytes = fs::read(home.database()).unwrap();
        bytes[..100].fill(0);
        write(&home.database(), bytes);

        let server = home.connect();
        home.refuses(&["repair"], 1, "close your agents");
        let names = format!("{:?}", files_under(&home.path.join("afterword")));
        assert_lacks(&names, "-damaged-");
        assert_lacks(&names, "-repairing");
        drop(server);
        home.run(&["repair"]);
        assert_eq!(home.texts(&[]), [INSIGHT]);
    }

    #[test]
    fn an_editor_may_be_a_cmd_file_with_a_path_for_an_argument() {
        let mut home = Home::new();
        let id = home.note(&["The first wording."]);
        let (tools, text) = (home.path.join("tools"), home.path.join("new.txt"));
        write(&tools.join("code.cmd"), "@type %1 > %2\r\n");
        write(&text, "The second wording.");
        home.set("PATH", tools);
        home.set("EDITOR", format!("code {}", text.display()));
        home.run(&["edit", &id]);
        assert_eq!(home.texts(&[])[0], "The second wording.");
    }

    #[test]
    fn the_plugins_server_starts_without_sh() {
        let home = Home::new();
        let launcher = std::path::absolute(in_repository("hooks/mcp.cmd")).unwrap();
        let client = json!({"name": "test", "version": "1"});
        let params =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
        let ran = Ran::of(&mut home.program(launcher), format!("{request}\n"));
        let answer: Value = serde_json::from_str(&ran.ok()).unwrap();
        assert_eq!(answer["result"]["serverInfo"]["name"], "afterword");
    }
}
