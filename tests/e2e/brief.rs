//! The brief answers "where was I?", and then gives the rules and notes.

use serde_json::json;

use crate::support::*;

const ROUNDED: &str = "Invoice totals are now rounded once, at the end of the calculation.";

fn work_on(home: &Home, id: &str, branch: &str, prompt: &str, reply: &str) -> Transcript {
    let mut session = home.session(id);
    session.clock += 3600 * home.count("sessions");
    let on_branch = json!({"gitBranch": branch});
    session.record("user", json!(prompt), on_branch.clone());
    session
        .edit("src/invoice.py")
        .record("assistant", json!(reply), on_branch);
    session
}

fn check_out(home: &Home, branch: &str) {
    write(
        &home.project.join(".git/HEAD"),
        format!("ref: refs/heads/{branch}\n"),
    );
}

#[test]
fn the_hand_off_is_of_this_branch_and_is_not_repeated() {
    let home = Home::new();
    let mut rounding = work_on(
        &home,
        "a",
        "rounding",
        "Fix the rounding of invoice totals.",
        ROUNDED,
    );
    rounding.user("commit it").passes(
        "git commit -m 'Round once'",
        "[rounding 1a2b3c4] Round once",
    );
    home.fire("Stop", rounding.assistant("Committed."));
    let logo = work_on(
        &home,
        "b",
        "logo",
        "Put the logo on every invoice page.",
        "The logo is in the page header.",
    );
    home.fire("Stop", &logo);

    check_out(&home, "rounding");
    let session = home.session("s");
    let brief = home.injected("SessionStart", &session, json!({}));
    for part in [
        "last session on rounding",
        "Asked: Fix the rounding",
        ROUNDED,
        "1a2b3c4 Round once",
    ] {
        assert_has(&brief, part);
    }
    assert_lacks(&brief, "logo");
    let prompt = json!({"prompt": "How are invoice totals rounded in the calculation?"});
    assert_lacks(
        &home.injected("UserPromptSubmit", &session, prompt),
        ROUNDED,
    );

    check_out(&home, "new");
    assert_has(&home.run(&["context"]), "Put the logo");
}

#[test]
fn it_passes_over_small_talk_and_says_what_was_left_unfinished() {
    let home = Home::new();
    let mut session = work_on(
        &home,
        "a",
        "main",
        "Fix the rounding of invoice totals.",
        ROUNDED,
    );
    session
        .user("Now move the refunds to integer cents.")
        .read("src/refund.py", "");
    home.fire("SessionEnd", session.user("[Request interrupted by user]"));
    let mut greeting = home.session("b");
    greeting.clock += 7200;
    home.fire(
        "Stop",
        greeting
            .user("hi")
            .assistant("Hello! What shall we work on today?"),
    );
    assert_has(
        &home.run(&["context"]),
        "Asked: Now move the refunds to integer cents. → Left unfinished.",
    );
}

#[test]
fn a_plain_global_note_and_a_correction_are_in_it() {
    let home = Home::new();
    home.note(&["--global", "Never push to main"]);
    let old = home.note(&["--type", "preference", "Indent with tabs"]);
    let new = home.note(&["--replaces", &old, "Indent with four spaces"]);
    let brief = home.run(&["context"]);
    assert_has(&brief, "Never push to main");
    assert_has(&brief, &format!("[#{new} preference"));
    assert_lacks(&brief, "tabs");
}

#[test]
fn one_list_does_not_fill_it() {
    let home = Home::new();
    let mut history = History::new(0);
    for _ in 0..12 {
        home.note(&["--type", "preference", &history.prose(4)]);
    }
    home.note(&["--type", "howto", "Start the database with `make up`"]);
    assert_has(&home.run(&["context"]), "make up");
}

#[test]
fn after_a_compaction_it_gives_back_the_sessions_own() {
    const RULE: &str = "From now on, never skip the shell tests before a commit.";
    let home = Home::new();
    home.fire(
        "Stop",
        &work_on(
            &home,
            "other",
            "main",
            "Put the logo on every page.",
            "The logo is in the header.",
        ),
    );
    let mut session = home.session("s");
    session
        .user(RULE)
        .passes("cargo test -p ledger", "ok")
        .passes("npm run lint", "ok");
    session.fails("npm run lint", "error: unused import");
    session.assistant("★ Remember (decision): Totals are integer cents, because floats round.");
    home.fire("PreCompact", &session);
    let brief = home.injected("SessionStart", &session, json!({"source": "compact"}));
    for part in [RULE, "Totals are integer cents", "`cargo test -p ledger`"] {
        assert_has(&brief, part);
    }
    assert_lacks(&brief, "lint");
    assert_lacks(&brief, "logo");
}

#[test]
fn two_rules_that_differ_in_one_word_are_both_in_it() {
    let home = Home::new();
    let rules = [
        "Never log passwords in the gateway service",
        "Never log addresses in the gateway service",
    ];
    for rule in rules {
        home.note(&["--type", "preference", rule]);
    }
    let brief = home.run(&["context"]);
    for rule in rules {
        assert_has(&brief, rule);
    }
}
