//! Installing beside package managers, teammates and the client's other settings, and getting the
//! model over a poor network.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::support::*;

const PROJECT_INSTALL: [&str; 3] = ["install", "--project", "--no-model"];
const PROJECT_FILES: [&str; 2] = [".claude/settings.json", ".mcp.json"];

fn parsed(path: impl AsRef<Path>) -> Value {
    serde_json::from_str(&read(path.as_ref())).unwrap()
}

/// A copy by another process, since a file that a forking test has open cannot be run.
#[cfg(unix)]
fn copy_binary(home: &Home, folder: &str) -> PathBuf {
    let copy = home.path.join(folder).join("afterword");
    std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
    Ran::of(home.program("cp").arg(BINARY).arg(&copy), "").ok();
    copy
}

#[cfg(unix)]
fn stop_command(settings: PathBuf) -> String {
    let command = &parsed(settings)["hooks"]["Stop"][0]["hooks"][0]["command"];
    command.as_str().unwrap().into()
}

/// What `doctor` says of one part, in a folder.
fn detail(home: &Home, folder: &Path, name: &str) -> String {
    let ran = Ran::of(home.command(&["doctor", "--json"]).current_dir(folder), "");
    let report: Value = serde_json::from_str(&ran.out).unwrap();
    let mut checks = report["checks"].as_array().unwrap().iter();
    let check = checks.find(|check| check["name"] == name).unwrap();
    check["detail"].as_str().unwrap().into()
}

fn subfolder(home: &Home) -> PathBuf {
    let folder = home.project.join("web");
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

#[test]
#[cfg(unix)]
fn the_link_is_registered_and_not_its_versioned_target() {
    let home = Home::new();
    let versioned = copy_binary(&home, "Cellar/1.0");
    let link = home.path.join("afterword-bin/afterword");
    std::fs::create_dir(link.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(&versioned, &link).unwrap();
    for (program, path) in [(&versioned, link.parent()), (&link, Some(Path::new("")))] {
        let mut install = home.program(program);
        install.args(["install", "--no-model"]);
        Ran::of(install.env("PATH", path.unwrap()), "").ok();
        assert_eq!(
            stop_command(home.path.join(".claude/settings.json")),
            format!("{} hook", link.display())
        );
        let state = parsed(home.path.join(".claude/.claude.json"));
        assert_eq!(state["mcpServers"]["afterword"]["command"], json!(link));
        home.run(&["uninstall"]);
    }
}

#[test]
#[cfg(unix)]
fn shared_files_hold_no_home_path() {
    let home = Home::new();
    let settings = home.project.join(PROJECT_FILES[0]);
    let copy = copy_binary(&home, "my tools");
    let earlier = json!({"type": "command", "command": copy, "args": ["hook"]});
    let earlier = json!({"hooks": {"Stop": [{"hooks": [earlier]}]}});
    write(&settings, earlier.to_string());

    Ran::of(home.program(&copy).args(PROJECT_INSTALL), "").ok();
    for file in PROJECT_FILES {
        assert_lacks(&read(home.project.join(file)), home.path.to_str().unwrap());
    }
    let payload = json!({"conversation": "It ran."}).to_string();
    let command = stop_command(settings.clone());
    Ran::of(home.program("sh").args(["-c", &command]), payload).hook_output();
    assert_eq!(home.texts(&[]), ["It ran."]);

    home.run(&PROJECT_INSTALL);
    assert_eq!(stop_command(settings), "afterword hook");
    let doctor = Ran::of(home.command(&["doctor"]).env("PATH", ""), "");
    assert_has(&doctor.out, "not on PATH");
}

#[test]
fn a_project_install_is_for_the_folder_that_the_client_starts_in() {
    let home = Home::new();
    let web = subfolder(&home);
    let run_in_web = |arguments: &[&str]| {
        Ran::of(home.command(arguments).current_dir(&web), "").ok();
    };
    home.run(&PROJECT_INSTALL);
    assert_has(&detail(&home, &web, "hooks"), "not registered");
    assert_eq!(detail(&home, &web, "mcp"), "registered");
    run_in_web(&PROJECT_INSTALL);
    assert_has(&detail(&home, &web, "hooks"), "registered in");

    for folder in [&web, &home.project] {
        assert!(PROJECT_FILES.iter().all(|file| folder.join(file).exists()));
        run_in_web(&["uninstall", "--project"]);
        assert!(!PROJECT_FILES.iter().any(|file| folder.join(file).exists()));
    }
}

#[test]
fn doctor_goes_by_the_strongest_settings() {
    let home = Home::new();
    let web = subfolder(&home);
    let local = home.project.join(".claude/settings.local.json");
    let plugin = |enabled| json!({"enabledPlugins": {"afterword@afterword": enabled}}).to_string();
    write(&local, plugin(true));
    assert_eq!(detail(&home, &web, "hooks"), "registered by the plugin");
    write(&home.path.join(".claude/settings.json"), plugin(true));
    write(&local, plugin(false));
    assert_has(&detail(&home, &web, "hooks"), "not registered");

    home.run(&["install", "--no-model"]);
    write(&local, r#"{"disableAllHooks": true}"#);
    let said = detail(&home, &web, "hooks");
    assert_has(&said, "settings.local.json has disableAllHooks");
    std::fs::rename(&local, home.project.join(".claude/settings.json")).unwrap();
    assert_has(&detail(&home, &home.project, "hooks"), "disableAllHooks");
    write(&local, r#"{"disableAllHooks": false}"#);
    assert_lacks(&detail(&home, &home.project, "hooks"), "disableAllHooks");
}

#[test]
fn the_older_state_file_is_used_where_it_exists() {
    let home = Home::new();
    let older = home.path.join(".claude/.config.json");
    home.run(&["install", "--no-model"]);
    write(&older, "{}");
    assert_has(&detail(&home, &home.project, "mcp"), "not registered");
    home.run(&["install", "--no-model"]);
    assert!(parsed(&older)["mcpServers"]["afterword"].is_object());
    home.run(&["uninstall"]);
    assert_eq!(read(&older), "{}");
    assert!(!home.path.join(".claude/.claude.json").exists());
}

fn home_with_hub(hub: &Server) -> Home {
    let mut home = Home::new();
    home.set("HF_ENDPOINT", &hub.url);
    home.note(&["The cache is keyed by locale."]);
    home
}

#[test]
fn a_busy_hub_is_asked_again_and_a_mirror_for_its_main_branch() {
    let count = AtomicUsize::new(0);
    let hub = Server::start(move |_| match count.fetch_add(1, Relaxed) {
        0 => b"HTTP/1.1 429 -\r\nRetry-After: 0\r\nConnection: close\r\n\r\n".into(),
        1 => Server::response(503, ""),
        2 => Server::response(404, ""),
        _ => Server::response(200, "not the model"),
    });
    home_with_hub(&hub).refuses(&["work"], 1, "SHA-256");
    let requests = hub.requests();
    let is_main = requests.iter().map(|sent| sent.path.contains("/main/"));
    assert_eq!(is_main.collect::<Vec<_>>(), [false, false, false, true]);
}

#[test]
fn a_silent_hub_is_given_up_on() {
    let hub = Server::start(|_| {
        std::thread::sleep(std::time::Duration::from_secs(120));
        Server::response(200, "too late")
    });
    let mut home = home_with_hub(&hub);
    home.set("HF_HUB_DOWNLOAD_TIMEOUT", "1");
    home.refuses(&["work"], 1, "timeout");
}

#[test]
fn a_socks_proxy_does_not_make_the_download_go_direct() {
    let hub = Server::start(|_| Server::response(200, "not the model"));
    let proxy = Server::start(|_| Server::response(403, ""));
    let mut home = home_with_hub(&hub);
    home.set("ALL_PROXY", proxy.url.replace("http", "socks5"));
    home.refuses(&["work"], 1, "ALL_PROXY is a SOCKS proxy");
    home.set("https_proxy", &proxy.url);
    home.refuses(&["work"], 1, "403");
    assert_eq!((proxy.requests().len(), hub.requests().len()), (1, 0));
    home.set("NO_PROXY", "example.com, 127.0.0.1");
    home.refuses(&["work"], 1, "SHA-256");
}
