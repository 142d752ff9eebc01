//! Maintenance and backlogs do not get in a live session's way.

use serde_json::{Value, json};

use crate::support::*;

const BACKLOG: usize = 400;

#[test]
fn dry_runs_and_doctor_need_no_write_lock() {
    let home = Home::new();
    let mut session = home.session("s");
    History::new(0).turns(&mut session, 3);
    home.fire("Stop", &session);
    let note = home.note(&["A note"]);
    home.run(&["pin", &note]);
    let holder = home.connect();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    home.run(&["reextract", "--dry-run"]);
    home.run(&["dedupe", "--dry-run"]);
    home.assert_sound();
    assert_lacks(&home.attempt(&["doctor"]).out, "locked");
}

#[test]
fn a_request_that_only_had_to_wait_is_no_failure() {
    let home = Home::new();
    home.note(&["A note"]);
    let mut session = home.session("s");
    let holder = home.connect();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    home.fire("Stop", session.user("Mind the gazebo.").assistant("Yes."));
    drop(holder);
    assert_eq!(
        home.fire("SessionStart", &session)["systemMessage"],
        Value::Null
    );
    assert_eq!(home.count("messages"), 2);
    assert_has(&home.attempt(&["doctor"]).out, "none logged");
}

/// Leaves in the spool what a SessionStart had no time for, the live session's file last.
fn leave_backlog(home: &Home, live: &Transcript) {
    let mut files = Vec::new();
    for number in 0..BACKLOG {
        let mut old = home.session(&format!("old-{number}"));
        old.user(&format!("Question {number}.")).assistant("Done.");
        old.save();
        files.push(json!({"path": old.path, "length": old.text().len()}));
    }
    live.save();
    files.push(json!({"path": live.path, "length": live.text().len()}));
    let request = json!({"mode": "always", "at": 1, "files": files});
    let spool = home.path.join("afterword/afterword.db-spool");
    write(
        &spool.join("000000000000001-1.request"),
        request.to_string(),
    );
}

#[test]
fn the_live_session_goes_before_a_backlog() {
    let home = Home::new();
    home.note(&["A note"]);
    let mut live = home.session("live");
    leave_backlog(&home, &live);
    home.fire("Stop", live.user("Mind the gazebo.").assistant("Yes."));
    home.id(&["gazebo", "--kind", "message"]);
    assert!(home.count("sessions") < BACKLOG as i64);
    home.note(&["Every explicit way in drains the spool."]);
    assert_eq!(home.count("sessions"), BACKLOG as i64 + 1);
}

#[test]
fn mode_off_holds_behind_a_backlog() {
    let home = Home::new();
    let mut live = home.session("live");
    leave_backlog(&home, live.user("Mind the gazebo.").assistant("Yes."));
    home.configure("capture.mode", "off");
    home.fire("Stop", live.user("My xylophone.").assistant("Noted."));
    home.configure("capture.mode", "always");
    home.fire("Stop", live.user("The pergola too.").assistant("Right."));
    home.import(&home.path.join(".claude/projects"));
    home.id(&["gazebo", "--kind", "message"]);
    home.id(&["pergola", "--kind", "message"]);
    assert!(!home.is_on_disk("xylophone"));
}
