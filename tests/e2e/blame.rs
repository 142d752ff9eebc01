//! From a hash, a line or a file to the turns behind it, in repositories that the tests make.

use serde_json::{Value, json};

use crate::support::*;

const FILE: &str = "src/invoice.py";
const SUBJECT: &str = "Round invoice totals once";
const REQUEST: &str = "Invoice totals lose a cent, so round them only once";

fn git(home: &Home, arguments: &[&str]) -> String {
    let mut git = home.program("git");
    git.args(["-c", "user.name=A", "-c", "user.email=a@example.com"])
        .args(arguments)
        // A minute after the session starts.
        .env("GIT_AUTHOR_DATE", "2026-01-01T00:01:00Z");
    let output = git.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// One turn edits, and the next commits and opens a pull request. Returns the commit's hash.
fn work(home: &Home) -> String {
    git(home, &["init", "-q"]);
    write(&home.project.join(FILE), "total = round(sum(lines))\n");
    git(home, &["add", "."]);
    git(home, &["commit", "-qm", SUBJECT]);
    let hash = git(home, &["rev-parse", "HEAD"]);
    let mut session = home.session("s");
    session
        .user(REQUEST)
        .edit(FILE)
        .assistant("Totals are now rounded once, after the lines are summed.")
        .user("Commit that and open a pull request")
        .passes(
            &format!("git commit -m '{SUBJECT}'"),
            &format!("[main {}] {SUBJECT}", &hash[..8]),
        )
        .passes(
            "gh pr create -t 'Exact totals' -b 'Sums first.'",
            "https://github.com/acme/shop/pull/7",
        )
        .assistant("It is committed, and up for review.")
        .save();
    home.import(&session.path);
    hash
}

fn grounds(home: &Home, target: &str) -> Vec<String> {
    let line = |turn: &Value| format!("{}: {}", turn["certainty"], turn["reason"]).replace('"', "");
    let turns = home.json(&["blame", target]);
    turns.iter().map(line).collect()
}

#[test]
fn a_hash_of_any_length_finds_its_turn() {
    let home = Home::new();
    let hash = work(&home);
    for length in [7, 8, 12, 40] {
        let hash = &hash[..length];
        assert_has(&home.search(&[hash])[0]["commits"].to_string(), SUBJECT);
        assert_eq!(home.texts(&["--kind", "commit", hash])[0], SUBJECT);
        assert_eq!(grounds(&home, hash)[0], "certain: it made the commit");
    }
    std::fs::remove_dir_all(home.project.join(".git/objects")).unwrap();
    assert_eq!(grounds(&home, &hash), ["certain: it made the commit"]);
}

#[test]
fn a_line_leads_to_the_commit_and_to_the_edit() {
    let home = Home::new();
    work(&home);
    let line = format!("{FILE}:1");
    let printed = home.run(&["blame", &line]);
    for part in [SUBJECT, "certain: it made the commit", REQUEST] {
        assert_has(&printed, part);
    }
    assert_eq!(grounds(&home, FILE), ["certain: it edited the file"]);
    let answer = Mcp::connect(&home).call("memory_blame", json!({"target": line}));
    assert_has(&answer.unwrap(), REQUEST);

    git(&home, &["mv", FILE, "src/bill.py"]);
    git(&home, &["commit", "-qm", "Rename"]);
    assert_has(&home.run(&["blame", "src/bill.py:1:5"]), REQUEST);
}

#[test]
fn rewritten_history_is_followed_with_less_certainty() {
    let home = Home::new();
    work(&home);
    let line = format!("{FILE}:1");
    for (message, expected) in [
        (
            format!("{SUBJECT}\n\nRebased."),
            "likely: it made a commit with this subject",
        ),
        (
            format!("Billing\n\n* {SUBJECT}"),
            "likely: it made a commit that this one lists",
        ),
        ("Billing (#7)".into(), "likely: it wrote the pull request"),
        (
            "Billing (#77)".into(),
            "possible: it edited the same file shortly before the commit",
        ),
    ] {
        git(&home, &["commit", "--amend", "-qm", &message]);
        assert_eq!(grounds(&home, &line)[0], expected);
        assert_eq!(grounds(&home, "HEAD")[0], expected);
        assert_has(&home.run(&["blame", &line]), REQUEST);
    }
    write(&home.project.join(FILE), "total = 0\n");
    assert_eq!(
        grounds(&home, &line),
        ["possible: it is among the last to edit the file"]
    );
}

#[test]
fn bad_targets_are_explained_and_never_become_options() {
    let home = Home::new();
    work(&home);
    home.refuses(&["blame", "src/invoice.py:9"], 1, "has only 1 line");
    home.refuses(&["blame", "src/invoice.py:0"], 1, "counted from 1");
    home.refuses(&["blame", "src"], 1, "is a folder");
    home.refuses(&["blame", "--", "--output=spill"], 1, "no file or commit");
    assert_eq!(git(&home, &["status", "--porcelain"]), "");
}
