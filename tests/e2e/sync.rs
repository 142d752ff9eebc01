//! One person's machines, which sync through a bare repository.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::sharing::{busy_home, exported, is_transcript};
use crate::support::*;

#[track_caller]
fn join(home: &Home, bare: &Bare) -> Value {
    home.json(&["sync", "--yes", &bare.url]).remove(0)
}

#[track_caller]
fn sync(home: &Home) -> Value {
    let report = home.json(&["sync"]).remove(0);
    assert_eq!(report["problems"], json!([]));
    report
}

/// Syncs until nobody has anything to send, and checks that the stores are the same.
#[track_caller]
fn settle(homes: &[&Home], what: &str) {
    let is_quiet = || {
        let sent: Vec<Value> = homes
            .iter()
            .map(|it| sync(it)["files_sent"].take())
            .collect();
        sent.iter().all(|files| files == 0)
    };
    assert!((0..4).any(|_| is_quiet()), "{what}: it never settles");
    for home in &homes[1..] {
        assert_same(&exported(home), &exported(homes[0]), what);
    }
}

fn pair() -> (Home, Home, Bare) {
    let (one, other, bare) = (busy_home(1), busy_home(2), Bare::new());
    join(&one, &bare);
    join(&other, &bare);
    sync(&one);
    (one, other, bare)
}

fn script(path: &Path, body: &str) {
    write(path, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn clone_of(home: &Home) -> PathBuf {
    let mut clones = fs::read_dir(home.path.join("afterword/afterword.db-sync")).unwrap();
    clones.next().unwrap().unwrap().path()
}

fn act(home: &Home, random: &mut fastrand::Rng, step: usize) {
    let kinds = ["message", "summary", "insight,observation,note", "note"];
    let kind = random.choice(kinds).unwrap();
    let Some(entry) = random.choice(home.search(&["--all", "--kind", kind])) else {
        return drop(home.note(&["A first note"]));
    };
    let (id, text) = (entry["id"].to_string(), format!("Note {}", step % 3));
    match random.u8(..16) {
        0 => drop(home.run(&["pin", &id])),
        1 => drop(home.run(&["unpin", &id])),
        2 => drop(home.run(&["feedback", &id, random.choice(["up", "down"]).unwrap()])),
        3 => drop(home.run(&["show", &id])),
        4 | 5 => drop(home.run(&["forget", &id])),
        6 => drop(home.note(&[&text])),
        7 => drop(home.attempt(&["edit", &id, &format!("Wording {step}")])),
        8 => drop(home.run(&["reextract"])),
        9 => drop(home.attempt(&["project", "rename", ".", &format!("name{step}")])),
        10 => {
            let mut session = home.session(&format!("step{step}"));
            History::new(random.u64(..)).turns(&mut session, 2);
            session.save();
            home.import(&session.path);
        }
        _ => drop(sync(home)),
    }
}

fn converge(homes: &[Home; 3], seed: u64) {
    let (bare, mut random) = (Bare::new(), fastrand::Rng::with_seed(seed));
    for home in homes {
        join(home, &bare);
    }
    for step in 0..45 {
        act(&homes[random.usize(..3)], &mut random, step);
    }
    settle(&homes.each_ref(), &format!("seed {seed}"));

    let message = random.choice(homes[0].search(&["--all", "--kind", "message"]));
    let session = message.unwrap()["session_id"].take();
    homes[0].run(&["forget", "--session", session.as_str().unwrap()]);
    let late = Home::new();
    join(&late, &bare);
    let all = [&homes[0], &homes[1], &homes[2], &late];
    settle(&all, &format!("seed {seed}, forgotten"));
}

#[test]
fn three_machines_end_up_the_same_whatever_they_did() {
    for seed in 0..3 * scale() as u64 {
        converge(&[0, 1, 2].map(|n| busy_home(3 * seed + n)), seed);
    }
}

#[test]
fn three_machines_end_up_the_same_with_recorded_transcripts() {
    let mut files = files_under(&in_repository("tests/fixtures/recorded/scenarios"));
    files.retain(|file| is_transcript(file));
    files.sort_by_key(|file| file.file_name().map(ToOwned::to_owned));
    files.dedup_by(|a, b| a.file_name() == b.file_name());
    let homes = [Home::new(), Home::new(), Home::new()];
    for (index, file) in files.iter().enumerate() {
        homes[index % 3].import(file);
    }
    converge(&homes, 0);
}

#[test]
fn only_what_changed_moves() {
    let (one, other, bare) = pair();
    let commits = bare.commits();
    assert_eq!(sync(&other)["files_received"], 0);
    assert_eq!(bare.commits(), commits);
    let mut session = one.session("new");
    session
        .user("Why is it slow?")
        .assistant("No index.")
        .save();
    one.import(&session.path);
    assert_eq!(sync(&one)["files_sent"], 1);
    let report = sync(&other);
    let counts = ["files_received", "messages", "known", "files_sent"].map(|it| &report[it]);
    assert_eq!(counts, [1, 2, 0, 0]);
}

#[test]
fn the_first_sync_asks_and_a_repository_keeps_its_kind() {
    let (home, bare, team) = (busy_home(1), Bare::new(), Bare::new());
    home.refuses(&["sync", &bare.url], 1, "unencrypted");
    home.refuses(&["sync"], 1, "no repository to sync with");
    assert_eq!(bare.commits(), 0);
    join(&home, &bare);
    home.run(&["sync", &bare.url]);
    home.run(&["sync", "--team", "--yes", &team.url]);
    home.refuses(&["sync", "--yes", &team.url], 1, "a team's repository");
    home.refuses(&["sync", "--team", "-y", &bare.url], 1, "a personal");
    assert_eq!(home.json(&["sync"]).len(), 2);
    home.run(&["sync", "--remove", &team.url]);
    assert_eq!(home.json(&["sync"]).len(), 1);

    let code = Bare::new();
    code.change(|folder| write(&folder.join("src/main.rs"), ""));
    home.refuses(&["sync", "--yes", &code.url], 1, "other work");
    home.refuses(
        &["sync", "-y", "--", "--bare"],
        1,
        "no repository's address",
    );
}

#[test]
fn going_back_to_an_earlier_wording_travels() {
    let (one, other, _bare) = pair();
    let first = one.note(&["Deploy on Mondays"]);
    let second = one.json(&["edit", &first, "Deploy on Fridays"])[0]["id"].to_string();
    settle(&[&one, &other], "edited");
    one.run(&["edit", &second, "Deploy on Mondays"]);
    settle(&[&other, &one], "edited back");
    assert!(other.search(&["Mondays"])[0]["replaced_by"].is_null());
}

#[test]
fn a_turn_that_went_on_loses_its_old_findings_everywhere() {
    let (one, other, _bare) = pair();
    let mut session = one.session("long");
    session.user("Commit it");
    for command in ["git commit -m 'Add a'", "git commit --amend -m 'Add b'"] {
        session.passes(command, "[main 1a2b3c4] Add").save();
        one.import(&session.path);
        settle(&[&one, &other], command);
    }
}

#[test]
fn forgotten_text_leaves_the_stores_and_the_files() {
    let (one, other, bare) = pair();
    one.note(&["The vault is behind the zebrafish tank"]);
    settle(&[&one, &other], "noted");
    let said = other.run(&["forget", &other.id(&["zebrafish"])]);
    assert_has(&said, "stays in git's history");
    assert!(!other.is_on_disk("zebrafish"));
    settle(&[&one, &other], "forgotten");
    assert!(!one.is_on_disk("zebrafish"));
    assert_lacks(&bare.text(), "zebrafish");

    other.run(&["forget", "--project", "shop"]);
    settle(&[&one, &other], "the project");
    assert_lacks(&bare.text(), "acme");
}

#[test]
fn exclusions_and_redaction_hold_both_ways() {
    let (one, other, bare) = pair();
    one.note(&["Codename walrus"]);
    one.note(&["Codename narwhal"]);
    let (planted, token) = (one.note(&["Old"]), format!("ghp_{}", "a1B2c3".repeat(6)));
    let plant = "UPDATE sightings SET content = json_set(content, '$.text', ?) WHERE entry_id = ?";
    one.connect().execute(plant, [&token, &planted]).unwrap();
    one.configure("capture.exclude_patterns", r#"["walrus"]"#);
    other.configure("capture.exclude_patterns", r#"["narwhal"]"#);
    sync(&one);
    sync(&other);
    assert_lacks(&bare.text(), "walrus");
    assert_lacks(&bare.text(), &token);
    assert!(other.texts(&["Codename"]).is_empty());
    for home in [&one, &other] {
        home.configure("capture.exclude_patterns", "[]");
        sync(home);
    }
    assert_eq!(other.texts(&["Codename"]).len(), 2);

    one.configure("capture.exclude_projects", r#"["**/shop"]"#);
    sync(&one);
    assert_lacks(&bare.text(), r#""session":"s1""#);
}

#[test]
fn a_copied_home_loses_nothing() {
    let (one, other, bare) = pair();
    let twin = Home::new();
    write(&twin.database(), fs::read(one.database()).unwrap());
    one.note(&["Said by the original"]);
    twin.note(&["Said by the copy"]);
    settle(&[&one, &twin, &other], "twins");
    let late = Home::new();
    join(&late, &bare);
    assert_eq!(late.texts(&["--kind", "note"]).len(), 2);
}

#[test]
fn the_clone_is_private_and_is_made_again() {
    let (one, other, _bare) = pair();
    let clone = clone_of(&one);
    let mode = fs::metadata(&clone).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o700);
    let garble = |part: &str| {
        for file in files_under(&clone.join(part)) {
            fs::remove_file(&file).unwrap();
            write(&file, "garbage");
        }
    };
    let harms: [&dyn Fn(); 5] = [
        &|| fs::remove_dir_all(&clone).unwrap(),
        &|| garble("objects"),
        &|| garble("config"),
        &|| garble("refs"),
        &|| write(&clone.join("refs/heads/master.lock"), ""),
    ];
    for (index, harm) in harms.iter().enumerate() {
        harm();
        one.note(&[&format!("After harm {index}")]);
        settle(&[&other, &one], &format!("harm {index}"));
    }
}

#[test]
fn the_persons_git_settings_do_not_matter() {
    let (mut home, bare) = (busy_home(1), Bare::new());
    let (hooks, ran) = (home.path.join("hooks"), home.path.join("ran"));
    for hook in ["pre-push", "pre-commit", "reference-transaction"] {
        let body = format!("test \"$PWD\" = {} || touch {}", bare.url, ran.display());
        script(&hooks.join(hook), &body);
    }
    let settings = format!(
        "[core]\nhooksPath = {}\nautocrlf = true\n[commit]\ngpgSign = true\n\
         [push]\ngpgSign = true\n[user]\nuseConfigOnly = true\n[safe]\nbareRepository = explicit\n",
        hooks.display()
    );
    write(&home.path.join(".gitconfig"), settings);
    home.set("GIT_DIR", home.project.join(".git"));
    join(&home, &bare);
    assert_eq!(bare.commits(), 1);
    assert!(!ran.exists());
}

#[test]
fn it_survives_being_offline_refused_and_rewound() {
    let (one, other, bare) = pair();
    one.note(&["Written on a plane"]);
    let away = bare.path().with_extension("away");
    fs::rename(bare.path(), &away).unwrap();
    one.refuses(&["sync"], 1, "cannot sync with");
    assert_has(&one.attempt(&["doctor"]).out, "the last try failed");
    fs::rename(&away, bare.path()).unwrap();

    let regret = one.note(&["Regretted at once"]);
    let hook = bare.path().join("hooks/pre-receive");
    script(&hook, "exit 1");
    one.refuses(&["sync"], 1, "declined");
    fs::remove_file(hook).unwrap();
    one.run(&["forget", &regret]);
    settle(&[&one, &other], "back online");
    assert_lacks(&bare.git(bare.path(), &["log", "-p"]), "Regretted");
    assert_lacks(&one.attempt(&["doctor"]).out, "the last try failed");

    fs::remove_dir_all(bare.path()).unwrap();
    bare.git(&one.path, &["init", "--quiet", "--bare", &bare.url]);
    sync(&other);
    let late = Home::new();
    join(&late, &bare);
    assert_same(&exported(&late), &exported(&one), "sent again");
}

#[test]
fn it_survives_races_and_kills() {
    let (homes, bare) = ([1, 2, 3].map(busy_home), Bare::new());
    let start = |home: &Home| Home::start(&mut home.command(&["sync", "-y", &bare.url]), "");
    for child in homes.each_ref().map(start) {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    for step in 0..12 {
        let home = &homes[step % 3];
        home.note(&[&format!("Step {step}")]);
        let mut child = start(home);
        std::thread::sleep(std::time::Duration::from_millis(15 * step as u64));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    settle(&homes.each_ref(), "killed");
    assert_eq!(homes[0].texts(&["--kind", "note"]).len(), 12);
}

#[test]
fn a_bad_file_holds_up_nothing() {
    let (one, other, bare) = pair();
    bare.change(|folder| write(&folder.join("machines/x/notes/0.jsonl"), "<<<<<<<"));
    other.note(&["Arrives all the same"]);
    other.run(&["sync"]);
    assert_has(&one.attempt(&["sync"]).err, "x/notes/0.jsonl: it is not");
    assert_eq!(one.texts(&["Arrives"]).len(), 1);
}

#[test]
fn a_password_is_used_but_never_kept_or_shown() {
    let (mut home, bare) = (busy_home(1), Bare::new());
    // Git runs this for the made-up scheme, with the address that it would connect to.
    let body = format!(
        "case $2 in *:hunter2@*) ;; *) exit 1;; esac\n\
         test -e \"$HOME/down\" && echo \"no way to $2\" >&2 && exit 1\n\
         read -r _; printf 'connect\\n\\n'; read -r _ service; echo; exec \"$service\" {}",
        bare.url
    );
    script(&home.path.join("bin/git-remote-mock"), &body);
    home.set("PATH", format!("{}/bin:/usr/bin:/bin", home.path.display()));
    let arguments = ["sync", "--yes", "mock://me:hunter2@server/memory.git"];
    let worked = home.attempt(&arguments);
    assert_eq!(bare.commits(), 1, "{}", worked.err);
    write(&home.path.join("down"), "");
    let failed = home.attempt(&arguments);
    assert_has(&failed.err, "no way to");
    let doctor = home.attempt(&["doctor"]).out;
    for text in [worked.out, worked.err, failed.err, doctor, bare.text()] {
        assert_lacks(&text, "hunter2");
    }
    assert!(!home.is_on_disk("hunter2"));
}

#[test]
fn the_worker_syncs_after_a_session_and_never_asks() {
    let (mut home, bare) = (Home::new(), Bare::new());
    let (ssh, down) = (home.path.join("bin/ssh"), home.path.join("down"));
    let body = format!(
        "echo \"$* $GIT_TERMINAL_PROMPT $SSH_ASKPASS [$GIT_ASKPASS]\" > \"$HOME/asked\"\n\
         test -e {} && exit 255\nfor last; do :; done; exec sh -c \"$last\"",
        down.display()
    );
    script(&ssh, &body);
    home.set("GIT_SSH_COMMAND", &ssh);
    home.set("GIT_ASKPASS", "ask-the-person");
    home.run(&["sync", "--yes", &format!("server:{}", bare.url)]);
    home.configure("sync.auto", "true");
    let end = |id: &str| {
        let mut session = home.session(id);
        session.user(&format!("About {id}")).assistant("Done.");
        home.fire("SessionEnd", &session);
        home.run(&["work", "--background"]);
    };
    end("walrus");
    assert_has(&bare.text(), "About walrus");
    let asked = read(home.path.join("asked"));
    assert_has(&asked, "BatchMode=yes");
    assert_has(&asked, " 0 false []");

    write(&down, "");
    end("narwhal");
    let log = read(home.path.join("afterword/afterword.log"));
    assert_has(&log, "error cannot sync with");
    assert_has(&home.attempt(&["doctor"]).out, "the last try failed");
}

#[test]
fn a_repaired_store_goes_on_syncing() {
    let (one, other, _bare) = pair();
    one.note(&["Before the damage"]);
    let mut bytes = fs::read(one.database()).unwrap();
    bytes[..16].fill(0);
    write(&one.database(), bytes);
    one.run(&["repair"]);
    one.note(&["After the damage"]);
    settle(&[&one, &other], "repaired");
    assert_eq!(other.texts(&["--kind", "note"]).len(), 2);
}

#[test]
fn a_merge_of_projects_travels_with_what_only_the_other_machine_had() {
    let (one, other, bare) = pair();
    let in_blog = |home: &Home, text: &str| {
        let mut capture = home.command(&["capture", text]);
        capture.current_dir(home.repository("blog", "git@example.com:acme/blog.git"));
        Ran::of(&mut capture, "").ok();
    };
    one.note(&["Said in both projects"]);
    in_blog(&one, "Only in the blog");
    settle(&[&one, &other], "apart");
    in_blog(&other, "Said in both projects");
    one.run(&["project", "merge", "blog", "shop"]);
    settle(&[&one, &other], "merged");
    let late = Home::new();
    join(&late, &bare);
    assert_same(&exported(&late), &exported(&one), "a new machine");
    assert_eq!(late.count("projects"), 1);
}

#[test]
fn a_forgotten_title_does_not_come_back_from_another_machines_file() {
    let (one, other, bare) = pair();
    let said = "The vault is hidden behind the zebrafish tank";
    let mut session = one.session("titled");
    session.user(said).assistant("Noted.");
    let title = json!({"type": "custom-title", "customTitle": said, "sessionId": "titled"});
    session.lines.push(format!("{title}\n"));
    session.save();
    one.import(&session.path);
    settle(&[&one, &other], "titled");
    other.run(&["forget", &other.id(&["--kind", "message", "zebrafish"])]);
    sync(&other);
    let late = Home::new();
    join(&late, &bare);
    assert!(!late.is_on_disk("zebrafish"));
    settle(&[&one, &other, &late], "forgotten");
    assert_lacks(&bare.text(), "zebrafish");
}
