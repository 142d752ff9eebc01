//! Which project a session belongs to, and the commands that mend it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Home, Ran, Transcript, assert_has, assert_lacks, assert_same, write};

const CENTS: &str = "We decided to keep invoice totals as integer cents because floats round.";
const STATIC: &str = "We decided to render posts at build time because the host is static.";
const QUEUE: &str = "We decided to send receipts through a queue because the mailer is slow.";

const BILLING: &str = "git@example.com:client-a/billing.git";
const BLOG: &str = "git@example.com:client-b/blog.git";
const TEMPLATE: &str = "git@example.com:acme/template.git";

fn session(home: &Home, id: &str, folder: &Path) -> Transcript {
    let path = home.path.join(format!(".claude/projects/p/{id}.jsonl"));
    Transcript::new(id, folder, path)
}

fn decide(home: &Home, id: &str, folder: &Path, decision: &str) -> Transcript {
    let mut session = session(home, id, folder);
    session
        .user("Settle the open design question.")
        .assistant(decision);
    home.fire("Stop", &session);
    session
}

fn run_in(home: &Home, folder: &Path, arguments: &[&str]) -> Ran {
    Ran::of(home.command(arguments).current_dir(folder), "")
}

#[track_caller]
fn assert_knows(home: &Home, folder: &Path, known: &[&str]) {
    let brief = run_in(home, folder, &["context"]).ok();
    for word in ["cents", "build time", "queue"] {
        if known.contains(&word) {
            assert_has(&brief, word);
        } else {
            assert_lacks(&brief, word);
        }
    }
}

fn names(home: &Home) -> Vec<Value> {
    let list = home.run(&["project", "list", "--json"]);
    let name = |line| serde_json::from_str::<Value>(line).unwrap()["name"].take();
    list.lines().map(name).collect()
}

fn without_remote(home: &Home, name: &str) -> PathBuf {
    write(&home.path.join(name).join(".git/config"), "[core]\n");
    home.path.join(name)
}

fn export(home: &Home, name: &str) -> PathBuf {
    let path = home.path.join(name);
    write(&path, home.run(&["export"]));
    path
}

#[test]
fn repositories_at_one_path_stay_apart_and_doctor_says_so() {
    let home = Home::new();
    let mount = home.repository("workspace", BILLING);
    let mut first = decide(&home, "first", &mount, CENTS);
    fs::remove_dir_all(&mount).unwrap();
    home.repository("workspace", BLOG);
    assert_knows(&home, &mount, &[]);
    decide(&home, "second", &mount, STATIC);
    // Its transcript is read on while the other repository is in the folder.
    first.user("And receipts?").assistant(QUEUE).save();
    home.run(&["import"]);
    assert_knows(&home, &mount, &["build time"]);
    assert_knows(
        &home,
        &home.repository("other", BILLING),
        &["cents", "queue"],
    );
    assert_eq!(names(&home), ["blog", "workspace"]);
    assert_has(&home.attempt(&["doctor"]).out, "were at the same path");
}

#[test]
fn a_postponed_capture_goes_to_the_repository_that_was_there() {
    let home = Home::new();
    decide(&home, "other", &home.project, QUEUE);
    let mount = home.repository("workspace", BILLING);
    let lock = home.connect();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    decide(&home, "first", &mount, CENTS);
    drop(lock);
    fs::remove_dir_all(&mount).unwrap();
    decide(&home, "second", &home.repository("workspace", BLOG), STATIC);
    assert_knows(&home, &mount, &["build time"]);
    assert_knows(&home, &home.repository("again", BILLING), &["cents"]);
}

#[test]
fn repositories_without_remotes_at_one_path_stay_apart_through_an_export() {
    let home = Home::new();
    let mount = without_remote(&home, "workspace");
    decide(&home, "first", &mount, CENTS);
    fs::remove_dir_all(&mount).unwrap();
    decide(&home, "second", &without_remote(&home, "workspace"), STATIC);
    let other = Home::new();
    other.import(&export(&home, "all.jsonl"));
    other.import(&home.path.join(".claude/projects"));
    for store in [&home, &other] {
        assert_knows(store, &mount, &["build time"]);
    }
}

#[test]
fn a_clone_keeps_its_memory_under_a_new_remote_and_leaves_the_template() {
    let home = Home::new();
    let first = home.repository("first", TEMPLATE);
    decide(&home, "one", &first, CENTS);
    home.repository("first", BILLING);
    assert_knows(&home, &first, &["cents"]);
    decide(&home, "two", &first, QUEUE);
    assert_knows(
        &home,
        &home.repository("again", BILLING),
        &["cents", "queue"],
    );
    assert_knows(&home, &home.repository("second", TEMPLATE), &[]);
}

#[test]
fn clones_part_with_their_remotes_and_meet_again() {
    let home = Home::new();
    let [a, b] = ["a", "b"].map(|name| home.repository(name, TEMPLATE));
    decide(&home, "one", &a, CENTS);
    decide(&home, "two", &b, STATIC);
    decide(&home, "three", &home.repository("a", BILLING), QUEUE);
    decide(&home, "four", &home.repository("b", BLOG), STATIC);
    assert_knows(&home, &a, &["cents", "queue"]);
    assert_knows(&home, &b, &["build time"]);
    decide(&home, "five", &home.repository("b", BILLING), STATIC);
    assert_eq!(names(&home).len(), 1);
    home.assert_sound();
}

#[test]
fn a_renamed_repository_keeps_its_memory_from_its_successor() {
    let home = Home::new();
    let old = without_remote(&home, "teashop");
    decide(&home, "one", &old, CENTS);
    let new = home.path.join("storefront");
    fs::rename(&old, &new).unwrap();
    decide(&home, "two", &new, QUEUE);
    assert_knows(&home, &new, &["cents", "queue"]);
    assert_knows(&home, &without_remote(&home, "teashop"), &[]);
}

#[test]
fn workspaces_submodules_and_spellings_of_a_remote_are_one_project() {
    let home = Home::new();
    decide(&home, "one", &home.project, CENTS);
    let at = |path: &str| home.path.join(path);
    write(&at("shop/.jj/repo/store/git_target"), "../../../.git");
    write(&at("jj/.jj/repo"), "../../shop/.jj/repo");
    write(&at("shop/lib/.git"), "gitdir: ../.git/modules/lib\n");
    write(
        &at("shop/.git/modules/lib/config"),
        "[remote \"origin\"]\nurl = x:y/lib\n",
    );
    write(
        &at(".gitconfig"),
        "[url \"https://example.com/\"]\n\tinsteadOf = ex:\n",
    );
    home.repository("short", "ex:acme/shop");
    home.repository(
        "noted",
        "\"https://example.com/acme/shop.git\" # was me@old",
    );
    for folder in ["jj", "shop/lib", "short", "noted"] {
        assert_knows(&home, &at(folder), &["cents"]);
    }
    assert_knows(&home, &without_remote(&home, "shop/vendor/other"), &[]);
}

#[test]
fn windows_and_wsl_spellings_are_one_project() {
    let home = Home::new();
    for (id, folder) in [
        ("a", r"C:\dev\shop"),
        ("b", "c:/Dev/shop"),
        ("c", "/mnt/c/dev/shop"),
    ] {
        decide(&home, id, Path::new(folder), CENTS);
    }
    assert_eq!(names(&home), ["shop"]);
}

#[test]
fn transcripts_show_removed_worktrees_and_moves_in_any_order() {
    for order in [[0, 1, 2], [2, 1, 0]] {
        let home = Home::new();
        let new = without_remote(&home, "storefront");
        let mut sessions = [
            ("main", "teashop"),
            ("tree", "tax"),
            ("later", "storefront"),
        ]
        .map(|(id, folder)| session(&home, id, &home.path.join(folder)));
        sessions[0]
            .user("Set things up.")
            .passes("git worktree add -b tax ../tax", "")
            .passes("cd .. && mv teashop storefront", "")
            .assistant(CENTS);
        for (index, decision) in [(1, QUEUE), (2, STATIC)] {
            sessions[index].clock += 1000;
            sessions[index]
                .user("Settle the question.")
                .assistant(decision);
        }
        for index in order {
            home.fire("Stop", &sessions[index]);
        }
        assert_eq!(names(&home).len(), 1);
        assert_knows(&home, &new, &["queue", "build time"]);
    }
}

#[test]
fn a_transcript_shows_the_new_remote_of_a_clone_that_is_gone() {
    let home = Home::new();
    let mut first = decide(&home, "one", &home.repository("gone", TEMPLATE), CENTS);
    first.passes(&format!("git remote set-url origin {BILLING}"), "");
    fs::remove_dir_all(home.path.join("gone")).unwrap();
    home.fire("Stop", &first);
    assert_knows(&home, &home.repository("new", BILLING), &["cents"]);
}

#[test]
fn a_session_above_repositories_belongs_to_the_one_that_it_edits() {
    let home = Home::new();
    let billing = home.repository("code/billing", BILLING);
    let blog = home.repository("code/blog", BLOG);
    let code = home.path.join("code");
    let mut above = decide(&home, "above", &code, CENTS);
    above
        .read("blog/README.md", "")
        .edit("billing/src/invoice.py");
    home.fire("Stop", &above);
    assert_eq!(names(&home), ["billing"]);
    assert_knows(&home, &billing, &["cents"]);
    assert_knows(&home, &code, &["cents"]);

    above.edit("blog/index.md");
    home.fire("Stop", &above);
    assert_knows(&home, &billing, &[]);
    assert_knows(&home, &blog, &[]);
    assert_knows(&home, &code, &["cents"]);
}

#[test]
fn a_merge_carries_everything_and_holds() {
    let home = Home::new();
    let old = home.repository("old", BILLING);
    decide(&home, "one", &old, CENTS);
    decide(&home, "two", &home.project, CENTS);
    decide(&home, "three", &old, QUEUE);
    decide(&home, "four", &home.project, QUEUE);
    run_in(&home, &old, &["capture", "Ledgers close on Fridays"]).ok();
    let before = export(&home, "before.jsonl");
    let in_old = |word| home.id(&[word, "--project", "old", "--kind", "observation"]);
    home.run(&["pin", &in_old("cents")]);
    home.run(&["feedback", &in_old("cents"), "up"]);
    home.run(&["forget", &in_old("queue")]);

    let plan = home.run(&["project", "merge", "old", "shop", "--dry-run"]);
    assert_has(&plan, "Would erase 1 memory");
    assert_eq!(names(&home).len(), 2);
    home.run(&["project", "merge", "old", "shop"]);
    home.run(&["project", "rename", "shop", "store"]);
    assert!(!home.is_on_disk("through a queue"));
    let merged = home.content();
    home.import(&before);
    home.run(&["reextract"]);
    assert_same(&home.content(), &merged, "after an older export");

    let after = export(&home, "after.jsonl");
    let (fresh, outdated) = (Home::new(), Home::new());
    outdated.import(&before);
    for store in [&fresh, &outdated, &home] {
        store.import(&after);
        store.import(&home.path.join(".claude/projects"));
        assert_eq!(names(store), ["store"]);
        assert_knows(store, &old, &["cents"]);
        let memories = store.search(&["cents", "--kind", "observation"]);
        assert_eq!(memories.len(), 1);
        assert_eq!(memories[0]["pinned"], true);
        assert_eq!(store.texts(&["Ledgers"]).len(), 1);
        store.assert_sound();
    }
}

#[test]
fn merging_a_forgotten_project_neither_revives_it_nor_erases_the_other() {
    let home = Home::new();
    let old = home.repository("old", BILLING);
    decide(&home, "one", &old, QUEUE);
    run_in(&home, &old, &["capture", "Ledgers close on Fridays"]).ok();
    decide(&home, "two", &home.project, CENTS);
    let before = export(&home, "before.jsonl");
    home.run(&["forget", "--project", "old"]);
    let forgotten = export(&home, "forgotten.jsonl");
    // A forgotten project has no name until someone works there again.
    run_in(&home, &old, &["capture", "Invoices go out by post"]).ok();
    home.run(&["project", "merge", "old", "shop"]);
    let other = Home::new();
    other.import(&export(&home, "after.jsonl"));
    for store in [&home, &other] {
        for path in [&before, &forgotten, &home.path.join(".claude/projects")] {
            store.import(path);
        }
        assert_knows(store, &home.project, &["cents"]);
        assert!(store.texts(&["Ledgers", "--all"]).is_empty());
    }
}

#[test]
fn a_split_parts_what_format_1_mixed_and_holds() {
    let home = Home::new();
    decide(&home, "one", &home.project, CENTS);
    decide(&home, "two", &home.project, QUEUE);
    let mut later = session(&home, "three", &home.project);
    later.clock += 40 * 86_400;
    later.user("How are posts rendered?").assistant(STATIC);
    later.user("And receipts?").assistant(QUEUE);
    home.fire("Stop", &later);
    let mix = "INSERT INTO project_aliases (alias, project_id)
               VALUES ('remote:example.com/client-b/blog', 1)";
    home.connect().execute(mix, []).unwrap();
    assert_has(&home.attempt(&["doctor"]).out, "afterword project split");
    let before = export(&home, "before.jsonl");

    home.refuses(&["project", "split", "shop", "blog"], 2, "--session");
    home.refuses(
        &["project", "split", "shop", "x", "--until", "2020-01-01"],
        1,
        "no session",
    );
    home.run(&["project", "split", "shop", "blog", "--since", "2026-02-01"]);
    home.refuses(&["project", "rename", "shop", "Blog"], 1, "project merge");
    let after = export(&home, "after.jsonl");
    let (fresh, outdated) = (Home::new(), Home::new());
    outdated.import(&before);
    for store in [&fresh, &outdated, &home] {
        for path in [&after, &before, &home.path.join(".claude/projects")] {
            store.import(path);
        }
        store.run(&["reextract"]);
        assert_knows(store, &home.project, &["cents", "queue"]);
        assert_knows(
            store,
            &home.repository("blog", BLOG),
            &["build time", "queue"],
        );
        assert!(store.texts(&["posts", "--project", "shop"]).is_empty());
        store.assert_sound();
    }
    assert_lacks(&home.attempt(&["doctor"]).out, "afterword project split");
}
