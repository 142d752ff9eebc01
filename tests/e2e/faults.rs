//! When the machine is at fault, hooks stay harmless, the user is told, and nothing is lost.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

/// Captures a turn, and lets another pass while `fault` lasts. `fault` returns what mends it.
fn survives<Mend: FnOnce()>(
    home: &Home,
    hook: impl Fn() -> Command,
    told: &str,
    fault: impl FnOnce() -> Mend,
) {
    let (mut session, mut history) = (home.session("s"), History::new(0));
    let fire = |event: &str, session: &Transcript| -> Value {
        session.save();
        Ran::of(&mut hook(), session.payload(event, json!({})).to_string()).hook_output()
    };
    history.turns(&mut session, 1);
    fire("Stop", &session);
    assert_eq!(home.count("messages"), 4);

    let mend = fault();
    for _ in 0..scale() {
        history.turns(&mut session, 1);
        assert_eq!(fire("Stop", &session), Value::Null);
    }
    let start = fire("SessionStart", &session);
    assert_has(start["systemMessage"].as_str().unwrap_or_default(), told);
    mend();

    // Another session's start is enough, and it stops the complaint.
    let mut next = home.session("next");
    fire("SessionStart", next.user("Good morning."));
    home.run(&["capture", "--session", "next"]);
    assert_eq!(fire("SessionStart", &next)["systemMessage"], Value::Null);
    let clean = Home::new();
    clean.import(&home.path.join(".claude/projects"));
    assert_same(&home.content(), &clean.content(), "once the fault is gone");
    home.assert_sound();
}

#[test]
fn a_held_lock() {
    let home = Home::new();
    survives(
        &home,
        || home.command(&["hook"]),
        "locked",
        || {
            let holder = home.connect();
            holder.execute_batch("BEGIN IMMEDIATE").unwrap();
            move || drop(holder)
        },
    );
}

#[test]
#[cfg(unix)]
fn a_disk_that_takes_no_more() {
    let home = Home::new();
    let limit = home.path.join("limit");
    write(&limit, "unlimited");
    let hook = || {
        let mut shell = home.program("sh");
        shell.args([
            "-c",
            "ulimit -f \"$1\" && exec afterword hook",
            "sh",
            &read(&limit),
        ]);
        shell
    };
    survives(&home, hook, "free space", || {
        write(&limit, "0");
        || write(&limit, "unlimited")
    });
}

#[test]
#[cfg(unix)]
#[ignore = "needs the right to mount a tmpfs"]
fn a_disk_that_is_full() {
    struct Mounted(std::path::PathBuf);
    impl Drop for Mounted {
        fn drop(&mut self) {
            let _ = Command::new("umount").arg(&self.0).status();
        }
    }
    let home = Home::new();
    let folder = home.path.join("afterword");
    std::fs::create_dir(&folder).unwrap();
    Ran::of(
        Command::new("mount")
            .args(["-t", "tmpfs", "-o", "size=16m,mode=700", "tmpfs"])
            .arg(&folder),
        "",
    )
    .ok();
    let _mounted = Mounted(folder.clone());
    survives(
        &home,
        || home.command(&["hook"]),
        "free space",
        || {
            std::fs::write(folder.join("ballast"), vec![1; 16 << 20]).unwrap_err();
            || std::fs::remove_file(folder.join("ballast")).unwrap()
        },
    );
}

#[test]
#[cfg(unix)]
fn a_read_only_folder() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;

    const NOBODY: u32 = 65534;
    let home = Home::new();
    let (folder, program) = (home.path.join("afterword"), home.path.join("program"));
    let set_mode = |path: &std::path::Path, mode| {
        std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap()
    };
    // Permissions do not bind root, so then the hook runs as someone else.
    let is_root = home.path.metadata().unwrap().uid() == 0;
    Ran::of(Command::new("cp").arg(BINARY).arg(&program), "").ok();
    std::fs::create_dir(&folder).unwrap();
    set_mode(&home.path, 0o755);
    std::os::unix::fs::chown(&folder, is_root.then_some(NOBODY), None).unwrap();
    let hook = || {
        let mut hook = home.program(&program);
        if is_root {
            hook.uid(NOBODY);
        }
        hook.arg("hook");
        hook
    };
    survives(&home, hook, "permissions", || {
        set_mode(&folder, 0o500);
        || set_mode(&folder, 0o700)
    });
}

#[test]
fn a_damaged_store() {
    let home = Home::new();
    survives(
        &home,
        || home.command(&["hook"]),
        "damaged",
        || {
            let sound = std::fs::read(home.database()).unwrap();
            let damaged = [&sound[..100], &vec![0xAB; sound.len() - 100]].concat();
            write(&home.database(), &damaged);
            home.refuses(&["search", "cache"], 1, "restore a backup");
            home.refuses(&["doctor"], 1, "error");
            let home = &home;
            move || {
                assert!(
                    std::fs::read(home.database()).unwrap() == damaged,
                    "it was overwritten"
                );
                write(&home.database(), sound);
            }
        },
    );
}

#[test]
fn a_newer_store() {
    let home = Home::new();
    survives(
        &home,
        || home.command(&["hook"]),
        "format version 99",
        || {
            let version: i64 = home
                .connect()
                .pragma_query_value(None, "user_version", |row| row.get(0))
                .unwrap();
            home.connect()
                .pragma_update(None, "user_version", 99)
                .unwrap();
            home.refuses(&["import"], 1, &format!("only up to version {version}"));
            let home = &home;
            move || {
                home.connect()
                    .pragma_update(None, "user_version", version)
                    .unwrap()
            }
        },
    );
}

#[test]
fn another_programs_database_is_left_alone() {
    let home = Home::new();
    write(&home.database(), "");
    home.connect()
        .execute_batch("CREATE TABLE recipes (name)")
        .unwrap();
    let before = std::fs::read(home.database()).unwrap();
    home.hook(&json!({"conversation": "Hello"}));
    home.refuses(&["capture", "A note"], 1, "another program's database");
    assert!(std::fs::read(home.database()).unwrap() == before);
}

#[test]
fn talk_that_has_no_transcript_waits_for_the_store() {
    let home = Home::new();
    home.note(&["A note"]);
    let holder = home.connect();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    home.hook(&json!({"conversation": "First reply"}));
    drop(holder);
    home.hook(&json!({"conversation": "Second reply"}));
    assert_eq!(
        home.texts(&["--kind", "message"]),
        ["Second reply", "First reply"]
    );
}

#[test]
fn the_log_is_bounded() {
    let home = Home::new();
    let log = home.path.join("afterword/afterword.log");
    for _ in 0..3 {
        write(&log, "old failure\n".repeat(20_000));
        Ran::of(&mut home.command(&["hook", "--no-such-flag"]), "not JSON").hook_output();
        assert_eq!(read(&log).lines().count(), 1);
    }
    assert_eq!(
        files_under(log.parent().unwrap())
            .iter()
            .filter(|path| path.to_str().unwrap().contains(".log"))
            .count(),
        2
    );
}
