//! Search by meaning, merging, the worker, and the model's download.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::support::*;

fn model_file(request: &Request) -> Vec<u8> {
    std::fs::read(given("AFTERWORD_TEST_MODEL").join(request.path.rsplit('/').next().unwrap()))
        .unwrap()
}

fn shown(home: &Home, id: &str) -> Value {
    home.json(&["show", id]).remove(0)
}

#[test]
fn without_the_model_search_goes_by_words_and_says_so_once() {
    let server = Server::start(|_| Server::response(200, "not the model"));
    let mut home = Home::new();
    home.set("HF_ENDPOINT", &server.url);
    home.hook(&json!({"conversation": "The cache is keyed by locale."}));
    home.refuses(&["search", "cache"], 0, "afterword work");
    assert_eq!(home.attempt(&["search", "cache"]).err, "");
    assert_eq!(home.texts(&["cache"]).len(), 1);
    home.refuses(
        &["search", "--mode", "semantic", "cache"],
        1,
        "needs the model",
    );
    assert!(server.requests().is_empty());

    home.refuses(&["work"], 1, "SHA-256");
    assert_eq!(
        (home.count("pending_jobs"), home.count("parked_jobs")),
        (1, 0)
    );
}

#[test]
#[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
fn meaning_finds_what_words_miss() {
    let home = Home::with_model();
    Ran::of(
        &mut home.command(&["hook"]),
        read(in_repository("hooks/example-payload.json")),
    )
    .hook_output();
    let money = "Prices are stored as integer cents to avoid floating point rounding.";
    let long = History::new(0).prose(150)
        + "\nFinally, the giraffes were moved to the savannah enclosure.";
    home.note(&[money]);
    home.note(&["The login page redirects to the dashboard."]);
    home.hook(&json!({"conversation": long}));
    home.run(&["work"]);

    assert_has(
        &home.texts(&["async database patterns"])[0],
        "Always use async/await",
    );
    assert_eq!(
        home.search(&["async database patterns"])[0]["kind"],
        "insight"
    );
    let paraphrase = "how do we represent money amounts";
    assert!(home.texts(&[paraphrase, "--mode", "text"]).is_empty());
    assert_eq!(home.texts(&[paraphrase])[0], money);
    assert!(
        home.texts(&[paraphrase, "--min-similarity", "0.9"])
            .is_empty()
    );
    assert!(
        home.texts(&[
            "african zoo animals",
            "--mode",
            "semantic",
            "--kind",
            "message"
        ])[0]
            == long
    );

    let unembedded = "Refund rounding errors are fixed in the ledger.";
    home.note(&[unembedded]);
    assert_eq!(home.texts(&["refund rounding errors"])[0], unembedded);
}

#[test]
#[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
fn a_restatement_merges_and_can_be_split() {
    let home = Home::with_model();
    let first = home.note(&[
        "Before a deploy, run the migrations on the staging database.",
        "--tag",
        "release",
    ]);
    let second = home.note(&[
        "Run migrations on the staging database before the deploy.",
        "--tag",
        "staging",
    ]);
    home.run(&["work"]);
    assert_eq!(home.id(&["migrations"]), first);
    let keeper = shown(&home, &first);
    assert_eq!(
        (keeper["merged"][0].to_string(), &keeper["sighting_count"]),
        (second.clone(), &json!(2))
    );
    assert_eq!(home.id(&["--topic", "staging"]), first);

    home.run(&["dedupe", "--undo", &second]);
    assert_has(&home.run(&["dedupe"]), "merged 0");
    assert_eq!(home.count("notes"), 2);
}

#[test]
#[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
fn a_reversal_is_linked_and_shown_first() {
    let home = Home::with_model();
    let pairs = [
        (
            "Run the migrations before restarting the workers.",
            "Run the migrations after restarting the workers.",
        ),
        ("Set the pool size to 10.", "Set the pool size to 50."),
        (
            "Use PostgreSQL instead of MySQL.",
            "Use MySQL instead of PostgreSQL.",
        ),
        (
            "The handler is thread-safe.",
            "The handler is not thread-safe.",
        ),
        (
            "Enable the cache in production.",
            "Disable the cache in production.",
        ),
    ];
    let ids = pairs.map(|(older, newer)| (home.note(&[older]), home.note(&[newer])));
    home.run(&["work"]);
    assert_eq!(home.count("notes"), 10);
    for ((older, newer), (older_id, newer_id)) in pairs.into_iter().zip(ids) {
        assert_eq!(
            shown(&home, &newer_id)["may_replace"].to_string(),
            format!("[{older_id}]")
        );
        assert_eq!(home.texts(&[older])[..2], [newer, older]);
        assert_has(
            &home.run(&["search", older]),
            &format!("may replace #{older_id}"),
        );
    }
}

#[test]
#[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
fn a_hook_starts_a_worker_that_catches_up_embeds_and_ends() {
    let mut home = Home::with_model();
    home.set("AFTERWORD_WORKER_AUTO", "true");
    let mut session = home.session("s");
    session.user("What is the cache keyed by?").save();
    home.hook(&session.payload("Stop", json!({"last_assistant_message": "By locale."})));
    eventually("the queue was drained", || {
        home.count("vectors") == 2 && home.count("pending_jobs") == 0
    });
    let lock = std::fs::File::open(home.path.join("afterword/afterword.db-worker.lock")).unwrap();
    eventually("the worker ended", || lock.try_lock().is_ok());
}

#[test]
#[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
fn a_killed_worker_loses_and_repeats_nothing() {
    let home = Home::with_model();
    let mut session = home.session("s");
    History::new(3).turns(&mut session, 25);
    home.fire("Stop", &session);
    home.run(&["import"]);
    let entries = home.count("pending_jobs");
    for _ in 0..2 {
        let (before, mut worker) = (
            home.count("vectors"),
            Home::start(&mut home.command(&["work"]), ""),
        );
        eventually("it got somewhere", || {
            home.count("vectors") > before || before == entries
        });
        worker.kill().unwrap();
        worker.wait().unwrap();
        assert_eq!(home.count("vectors") + home.count("pending_jobs"), entries);
    }
    let unembedded =
        "SELECT count(*) FROM jobs JOIN entries ON id = target WHERE entries.kind != 'message'";
    let waiting: i64 = home
        .connect()
        .query_row(unembedded, [], |row| row.get(0))
        .unwrap();
    assert!(
        waiting == 0 || home.count("pending_jobs") == waiting + 100,
        "messages went before memories"
    );
    home.run(&["work"]);
    let written: i64 = home
        .connect()
        .query_row("SELECT max(id) FROM vectors", [], |row| row.get(0))
        .unwrap();
    assert_eq!((written, home.count("vectors")), (entries, entries));
}

#[test]
#[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
fn a_broken_download_resumes_and_a_damaged_model_is_replaced() {
    let has_broken = AtomicBool::new(false);
    let server = Server::start(move |request| {
        let mut response = Server::response(
            if request.from > 0 { 206 } else { 200 },
            &model_file(request)[request.from..],
        );
        response.truncate(if has_broken.swap(true, Relaxed) {
            usize::MAX
        } else {
            1 << 20
        });
        response
    });
    let mut home = Home::new();
    home.set("HF_ENDPOINT", &server.url);
    home.note(&["The cache is keyed by locale."]);
    home.run(&["work"]);
    assert!(server.requests()[1].from > 0 && home.count("vectors") == 1);

    write(
        &home
            .path
            .join("afterword/all-MiniLM-L6-v2/model_quantized.onnx"),
        "damaged",
    );
    home.refuses(&["search", "cache"], 0, "by words alone");
    assert_has(&home.attempt(&["doctor"]).out, "damaged");
    home.note(&["The queue lives in Postgres."]);
    home.run(&["work", "--background"]);
    assert_has(
        home.hook(&json!({"hook_event_name": "SessionStart"}))["systemMessage"]
            .as_str()
            .unwrap(),
        "damaged",
    );
    home.run(&["work"]);
    assert_eq!((home.count("vectors"), home.count("parked_jobs")), (2, 0));
}

#[test]
#[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
fn going_back_makes_the_older_decision_current() {
    let home = Home::with_model();
    let (enable, disable) = (
        "Enable the query cache in production.",
        "Disable the query cache in production.",
    );
    for text in [enable, disable, enable] {
        home.note(&[text, "--type", "decision"]);
        home.run(&["work"]);
    }
    assert_eq!(home.texts(&["query cache"]), [enable, disable]);
    assert_has(
        &home.run(&["context"]),
        &format!("may replace #2] {enable}"),
    );
}

#[test]
#[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
fn a_merge_hides_no_type_and_no_flag() {
    let home = Home::with_model();
    home.note(&["Use a pool for the database."]);
    home.note(&["Use pools for the database.", "--type", "preference"]);
    home.note(&["Run `git branch -d` to clean up."]);
    home.note(&["Run `git branch -D` to clean up."]);
    home.run(&["work"]);
    assert_eq!(home.count("notes"), 4);
}

#[test]
#[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
fn a_brief_that_claude_asks_for_goes_by_meaning_too() {
    let home = Home::with_model();
    home.note(&["Money is kept as integer cents."]);
    home.run(&["work"]);
    let brief = Mcp::connect(&home).call(
        "memory_context",
        json!({"query": "how do we represent currency amounts"}),
    );
    assert_has(&brief.unwrap(), "integer cents");
}
