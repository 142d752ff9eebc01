//! However a transcript is split, replayed, raced or interrupted, the content is that of one clean pass.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::*;

fn clean_pass(home: &Home) -> Vec<String> {
    let clean = Home::new();
    clean.import(&home.path.join(".claude/projects"));
    clean.content()
}

/// A session that has every kind of memory in it.
fn rich_session(home: &Home, history: &mut History) -> Transcript {
    let mut session = home.session("s");
    history.turns(&mut session, 2);
    session.user("From now on, run the linter before every commit. 数据库 matters.");
    session.fix(
        "error: pool exhausted",
        "The pool is too small for the report's eight queries.",
        "src/pool.rs",
    );
    session
        .spawn("a1", "Find the callers")
        .assistant(&insight(&history.prose(2)))
        .save();
    session
        .assistant("We decided to use PostgreSQL for the orders table.")
        .assistant(&insight(&history.prose(2)));
    history.turns(&mut session, 2);
    session
}

#[test]
fn cuts_at_any_byte_change_nothing() {
    for seed in 0..8 * scale() as u64 {
        let (home, mut history) = (Home::new(), History::new(seed));
        let keeps_messages = seed % 2 == 0;
        home.configure("capture.messages", &keeps_messages.to_string());
        let session = rich_session(&home, &mut history);
        let bytes = session.text().into_bytes();
        let mut cuts: Vec<usize> = (0..15).map(|_| history.0.usize(..bytes.len())).collect();
        // In file order, or else truncated and regrown at random.
        if seed % 4 < 2 {
            cuts.sort();
        }
        for cut in cuts.into_iter().chain([bytes.len()]) {
            write(&session.path, &bytes[..cut]);
            let event = history
                .0
                .choice(["Stop", "PreCompact", "SessionStart", "SessionEnd"])
                .unwrap();
            home.hook(&session.payload(event, json!({})));
        }
        let clean = Home::new();
        clean.configure("capture.messages", &keeps_messages.to_string());
        clean.import(&home.path.join(".claude/projects"));
        assert!(
            ["insights", "observations", "summaries", "agents"]
                .iter()
                .all(|what| clean.count(what) > 0)
        );
        assert_same(&home.content(), &clean.content(), &format!("seed {seed}"));
    }
}

/// Grows a session turn by turn, with a Stop before each last message. A third of the hooks are killed.
fn hook_a_session(home: &Home, number: u64, turns: usize) -> usize {
    let (mut session, mut history) = (home.session(&format!("s{number}")), History::new(number));
    write(&session.path, "");
    let mut file = std::fs::OpenOptions::new()
        .append(true)
        .open(&session.path)
        .unwrap();
    let (mut written, mut killed, mut usual) = (0, 0, Duration::from_millis(10));
    for _ in 0..turns {
        let last = history.unfinished_turn(&mut session);
        file.write_all(session.lines[written..].concat().as_bytes())
            .unwrap();
        written = session.lines.len();
        let payload = session
            .payload("Stop", json!({"last_assistant_message": last}))
            .to_string();
        let (start, mut hook) = (
            Instant::now(),
            Home::start(&mut home.command(&["hook"]), payload),
        );
        if history.0.u8(..3) == 0 {
            std::thread::sleep(usual.mul_f64(history.0.f64()));
            hook.kill().unwrap();
            killed += usize::from(hook.wait().unwrap().code().is_none());
        } else {
            assert!(hook.wait().unwrap().success());
            usual = start.elapsed();
        }
        session.assistant(&last);
    }
    file.write_all(session.lines[written..].concat().as_bytes())
        .unwrap();
    killed
}

fn race(home: &Home, commands: &[&[&str]]) {
    let (is_over, sessions) = (AtomicBool::new(false), scale() as u64);
    write(&home.path.join(".claude/projects/empty.jsonl"), "");
    std::thread::scope(|scope| {
        let until_over = |step: &mut dyn FnMut()| {
            while !is_over.load(Relaxed) {
                step();
                std::thread::sleep(Duration::from_millis(100));
            }
        };
        for command in commands {
            scope.spawn(move || until_over(&mut || drop(home.run(command))));
        }
        scope.spawn(move || {
            let mut mcp = Mcp::connect(home);
            until_over(&mut || {
                drop(
                    mcp.call("memory_search", json!({"query": "cache error"}))
                        .unwrap(),
                )
            });
        });
        let lane = |lane| {
            scope.spawn(move || {
                (0..sessions)
                    .map(|number| hook_a_session(home, lane * sessions + number, 10))
                    .sum::<usize>()
            })
        };
        let lanes: Vec<_> = (0..8).map(lane).collect();
        let killed: Vec<_> = lanes.into_iter().map(|lane| lane.join()).collect();
        is_over.store(true, Relaxed);
        let killed: usize = killed.into_iter().map(Result::unwrap).sum();
        println!("{} hooks, of which {killed} died", 80 * sessions);
        assert!(killed > 0);
    });
    for path in files_under(&home.path.join(".claude/projects")) {
        home.hook(&json!({"hook_event_name": "SessionEnd", "transcript_path": path}));
    }
    assert_eq!(home.count("messages"), 320 * sessions as i64);
    assert_same(&home.content(), &clean_pass(home), "after the race");
    home.assert_sound();
}

#[test]
fn racing_and_killed_hooks_change_nothing() {
    race(&Home::new(), &[&["import"], &["search", "cache error"]]);
}

#[test]
#[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
fn nor_does_the_worker_beside_them() {
    let mut home = Home::with_model();
    home.set("AFTERWORD_WORKER_AUTO", "true");
    race(&home, &[&["import"], &["search", "cache error"]]);
    // With nothing more to embed, the worker ends before its home is deleted.
    home.connect().execute("DELETE FROM jobs", []).unwrap();
    home.run(&["work"]);
}

/// Regrows a file by arbitrary bytes, with a hook after each. A third of the hooks are killed.
fn regrow(home: &Home, host: &str, path: &std::path::Path, bytes: &[u8], seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let payload = json!({"hook_event_name": "SessionEnd", "transcript_path": path}).to_string();
    let mut file = std::fs::File::options().append(true).open(path).unwrap();
    let (mut rest, mut usual) = (bytes, Duration::from_millis(10));
    while !rest.is_empty() {
        let written;
        (written, rest) = rest.split_at(random.usize(1..bytes.len() / 6).min(rest.len()));
        file.write_all(written).unwrap();
        let start = Instant::now();
        let mut hook = Home::start(&mut home.command(&["hook", "--host", host]), &payload);
        if random.u8(..3) == 0 {
            std::thread::sleep(usual.mul_f64(random.f64()));
            hook.kill().unwrap();
            hook.wait().unwrap();
        } else {
            assert!(hook.wait().unwrap().success());
            usual = start.elapsed();
        }
    }
}

#[test]
fn nor_do_they_in_gemini_or_copilot() {
    for seed in 0..2 * scale() as u64 {
        let (home, clean) = (Home::new(), Home::new());
        for home in [&home, &clean] {
            home.configure("capture.messages", &(seed % 2 == 0).to_string());
        }
        let mut files = Vec::new();
        for host in ["gemini", "copilot"] {
            for path in home.restore_history(host) {
                clean.import(&path);
                files.push((host, read(&path), path));
            }
        }
        for (_, _, path) in &files {
            write(path, "");
        }
        std::thread::scope(|scope| {
            let home = &home;
            let lanes = files.iter().map(|(host, text, path)| {
                scope.spawn(move || regrow(home, host, path, text.as_bytes(), seed))
            });
            let lanes: Vec<_> = lanes.collect();
            while !lanes.iter().all(|lane| lane.is_finished()) {
                home.run(&["import"]);
                std::thread::sleep(Duration::from_millis(100));
            }
        });
        home.run(&["import"]);
        assert!(clean.count("observations") > 0);
        assert_same(&home.content(), &clean.content(), &format!("seed {seed}"));
        home.assert_sound();
    }
}

#[test]
fn many_processes_can_create_the_store_at_once() {
    for _ in 0..2 * scale() {
        let home = Home::new();
        std::thread::scope(|scope| {
            for number in 0..16 {
                let home = &home;
                scope.spawn(move || match number % 2 {
                    0 => drop(home.hook(&json!({"conversation": format!("Reply {number}")}))),
                    _ => drop(home.run(&["capture", &format!("Note {number}")])),
                });
            }
        });
        // A hook that found the store locked left its capture for the next run.
        home.run(&["capture", "Last note"]);
        assert_eq!((home.count("messages"), home.count("notes")), (8, 9));
        home.assert_sound();
    }
}

#[test]
fn an_interrupted_import_resumes() {
    let (home, mut history) = (Home::new(), History::new(1));
    for number in 0..12 {
        let mut session = home.session(&format!("s{number}"));
        history.turns(&mut session, 30);
        session.save();
    }
    let mut import = Home::start(&mut home.command(&["import"]), "");
    eventually("the import began", || {
        home.database().exists() && home.count("messages") > 0
    });
    import.kill().unwrap();
    import.wait().unwrap();
    home.run(&["import"]);
    assert_same(&home.content(), &clean_pass(&home), "after the second run");
}

#[test]
fn a_moved_replaced_or_deleted_transcript_loses_nothing() {
    let home = Home::new();
    let mut session = home.session("s");
    home.fire("Stop", session.user("One.").assistant("Two."));
    std::fs::remove_file(&session.path).unwrap();
    home.hook(&session.payload("Stop", json!({})));
    session.path = home.path.join(".claude/projects/-worktree/s.jsonl");
    home.fire("Stop", session.user("Three."));
    // Another file of the same length takes its place.
    session.lines = session
        .lines
        .iter()
        .map(|line| line.replace("s-3", "s-9").replace("Three", "Four!"))
        .collect();
    home.fire("Stop", &session);
    assert_eq!(home.texts(&[]), ["Four!.", "Three.", "Two.", "One."]);
}

#[test]
fn a_transcript_may_change_while_it_is_read() {
    let (home, mut history) = (Home::new(), History::new(2));
    let mut session = home.session("s");
    history.turns(&mut session, 150);
    let (bytes, is_over) = (session.text().into_bytes(), AtomicBool::new(false));
    session.save();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                match history.0.u8(..4) {
                    0 => drop(std::fs::remove_file(&session.path)),
                    1 => drop(std::fs::rename(&session.path, home.path.join("moved"))),
                    _ => write(&session.path, &bytes[..history.0.usize(..bytes.len())]),
                }
                std::thread::sleep(Duration::from_millis(history.0.u64(..8)));
            }
        });
        let hook = |_| {
            Ran::of(
                &mut home.command(&["hook"]),
                session.payload("Stop", json!({})).to_string(),
            )
            .code
        };
        let codes: Vec<_> = (0..15 * scale()).map(hook).collect();
        is_over.store(true, Relaxed);
        assert!(codes.iter().all(|code| *code == Some(0)));
    });
    session.save();
    home.run(&["import"]);
    assert_same(
        &home.content(),
        &clean_pass(&home),
        "once the file is whole",
    );
}

#[test]
fn a_fork_and_its_original_come_out_the_same_in_either_order() {
    let folder = in_repository(crate::recorded::SCENARIOS).join("resume-fork/projects");
    let (forwards, backwards, files) = (Home::new(), Home::new(), files_under(&folder));
    for (first, last) in files.iter().zip(files.iter().rev()) {
        forwards.import(first);
        backwards.import(last);
    }
    assert!(forwards.count("duplicates_stopped") > 0);
    assert_same(
        &forwards.content(),
        &backwards.content(),
        "the order matters",
    );
}
