//! The choice of model, what is embedded, and when.

use serde_json::{Value, json};

use crate::support::*;

const ENGLISH: &str = "minilm-l6-v2";
const MULTILINGUAL: &str = "multilingual-minilm-l12-v2";
const MULTILINGUAL_FOLDER: &str = "paraphrase-multilingual-MiniLM-L12-v2";
const MONEY: &str = "Prices are stored as integer cents to avoid rounding errors.";

/// `embedding.dir` has the English files, and the multilingual ones in their subfolder.
fn home_with_both_models() -> Home {
    let mut home = Home::new();
    let dir = home.path.join("models");
    for (variable, folder) in [
        ("AFTERWORD_TEST_MODEL", dir.clone()),
        ("AFTERWORD_TEST_MULTILINGUAL", dir.join(MULTILINGUAL_FOLDER)),
    ] {
        std::fs::create_dir_all(&folder).unwrap();
        for file in files_under(&given(variable)) {
            std::fs::copy(&file, folder.join(file.file_name().unwrap())).unwrap();
        }
    }
    home.set("AFTERWORD_EMBEDDING_DIR", dir);
    home
}

fn number(home: &Home, query: &str) -> i64 {
    let connection = home.connect();
    connection.query_row(query, [], |row| row.get(0)).unwrap()
}

fn vectors_by(home: &Home, model: &str) -> i64 {
    let count = format!("SELECT count(*) FROM vectors WHERE model = '{model}'");
    number(home, &count)
}

fn wait_for_the_worker(home: &Home) {
    eventually("the queue was drained", || home.count("pending_jobs") == 0);
    let lock = std::fs::File::open(home.path.join("afterword/afterword.db-worker.lock")).unwrap();
    eventually("the worker ended", || lock.try_lock().is_ok());
}

fn by_meaning(mcp: &mut Mcp, query: &str) -> String {
    let arguments = json!({"query": query, "limit": 1});
    mcp.call("memory_search", arguments).unwrap()
}

#[test]
#[ignore = "needs the models in AFTERWORD_TEST_MODEL and AFTERWORD_TEST_MULTILINGUAL"]
fn a_change_of_model_embeds_again_and_never_mixes_the_two() {
    let mut home = home_with_both_models();
    let login = "The login page redirects to the dashboard.";
    let money_id = home.note(&[MONEY]);
    home.note(&[login]);
    home.run(&["work"]);
    let mut mcp = Mcp::connect(&home);
    let english_query = "how do we represent money amounts";
    assert_has(&by_meaning(&mut mcp, english_query), MONEY);

    home.configure("embedding.model", "multilingual");
    assert_lacks(&by_meaning(&mut mcp, english_query), MONEY);
    assert_eq!(home.search(&["cents"])[0]["similarity"], Value::Null);

    // Half-way through, one note has a vector of each model.
    let english_vector =
        format!("CREATE TEMP TABLE kept AS SELECT * FROM vectors WHERE entry_id = {money_id}");
    let connection = home.connect();
    connection.execute(&english_vector, []).unwrap();
    home.run(&["work"]);
    assert_eq!(vectors_by(&home, MULTILINGUAL), 2);
    let russian_query = "как мы храним денежные суммы";
    assert_has(&by_meaning(&mut mcp, russian_query), MONEY);
    let restore = "INSERT OR REPLACE INTO vectors SELECT * FROM kept";
    connection.execute(restore, []).unwrap();
    assert_lacks(&by_meaning(&mut mcp, russian_query), MONEY);
    assert_eq!(home.search(&["cents"])[0]["similarity"], Value::Null);
    assert_has(&by_meaning(&mut mcp, "Anmeldeseite"), login);

    home.set("AFTERWORD_WORKER_AUTO", "true");
    home.configure("embedding.model", "english");
    eventually("it was embedded again", || vectors_by(&home, ENGLISH) == 2);
    wait_for_the_worker(&home);
    assert_has(&by_meaning(&mut mcp, english_query), MONEY);
}

#[test]
#[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
fn one_models_files_are_never_taken_for_the_others() {
    let home = Home::with_model();
    home.note(&[MONEY]);
    let arguments = ["config", "set", "embedding.model", "multilingual"];
    home.refuses(&arguments, 0, "afterword work");
    home.refuses(&["search", "cents"], 0, "by words alone");
    assert_has(&home.attempt(&["doctor"]).out, "not downloaded");
    home.refuses(
        &["config", "set", "embedding.model", "klingon"],
        1,
        "multilingual",
    );
}

#[test]
#[ignore = "needs the models in AFTERWORD_TEST_MODEL and AFTERWORD_TEST_MULTILINGUAL"]
fn no_contradiction_in_another_language_merges() {
    // Model-written pairs: a kind, and two statements.
    let pairs = read(in_repository("tests/fixtures/other-languages.tsv"));
    let pairs: Vec<Vec<&str>> = pairs
        .lines()
        .map(|line| line.split('\t').collect())
        .collect();
    for model in ["english", "multilingual"] {
        let home = home_with_both_models();
        home.configure("embedding.model", model);
        for (number, pair) in pairs.iter().enumerate() {
            let folder = home.repository(&format!("p{number}"), &format!("example.com:p{number}"));
            for text in &pair[1..] {
                Ran::of(home.command(&["capture", "-"]).current_dir(&folder), text).ok();
            }
        }
        home.run(&["work"]);
        let notes = home.search(&["--all"]);
        assert_eq!(notes.len(), 2 * pairs.len());

        let mut tally = std::collections::BTreeMap::<&str, [usize; 3]>::new();
        for (number, pair) in pairs.iter().enumerate() {
            let project = format!("p{number}");
            let is_newer = |note: &&Value| note["project"] == project && note["text"] == pair[2];
            let newer = notes.iter().find(is_newer).unwrap();
            let links = ["may_replace", "related"].map(|link| newer[link] != json!([]));
            let outcome = links.iter().position(|is_linked| *is_linked).unwrap_or(2);
            tally.entry(pair[0]).or_default()[outcome] += 1;
        }
        println!("{model}: may replace, related, apart: {tally:?}");
        assert!(tally["negation"][0] >= 18, "{model}");
        assert_eq!(tally["translation"][0], 0, "{model}");
    }
}

#[test]
fn doctor_suggests_the_multilingual_model() {
    let home = Home::new();
    let suggests = || {
        home.attempt(&["doctor"])
            .out
            .contains("embedding.model multilingual")
    };
    for text in [MONEY, "Run `cargo fmt` first.", "ok", "src/de/mod.rs"] {
        home.note(&[text]);
    }
    assert!(!suggests());
    for text in [
        "连接池耗尽会导致请求超时",
        "Кэш очищается при перезапуске сервера.",
        "Die Migrationen müssen vor dem Neustart laufen, weil sonst die neue Spalte fehlt.",
    ] {
        home.note(&[text]);
    }
    assert!(suggests());
    home.configure("embedding.model", "multilingual");
    assert!(!suggests());
}

#[test]
#[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
fn turns_wait_for_a_batch_but_never_for_ever() {
    let mut home = Home::with_model();
    home.run(&["work"]);
    home.set("AFTERWORD_WORKER_AUTO", "true");
    let mut session = home.session("s");
    let mut history = History::new(1);
    let last_work = || number(&home, "SELECT value FROM meta WHERE key = 'last_work'");
    let long_ago = "UPDATE meta SET value = value - 3600000 WHERE key = 'last_work'";

    for way_out in ["SessionEnd", "SessionStart", "search", "time", "many"] {
        let started = last_work();
        history.turns(&mut session, 1);
        home.fire("Stop", &session);
        std::thread::sleep(std::time::Duration::from_millis(500));
        assert!(home.count("pending_jobs") > 0, "{way_out}");
        assert_eq!(last_work(), started, "{way_out}");
        match way_out {
            "search" => drop(home.search(&["anything"])),
            "time" => {
                home.connect().execute(long_ago, []).unwrap();
                home.fire("Stop", &session);
            }
            "many" => {
                history.turns(&mut session, 25);
                home.fire("Stop", &session);
            }
            event => drop(home.fire(event, &session)),
        }
        eventually("a worker started", || last_work() > started);
        wait_for_the_worker(&home);
    }
}

#[test]
#[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
fn narration_gets_no_vector_but_a_short_reply_does() {
    let home = Home::with_model();
    let (narration, reply) = ("Let me grep the billing module.", "As integer cents.");
    let mut session = home.session("s");
    session
        .user("How are prices kept?")
        .assistant(narration)
        .assistant(reply)
        .save();
    home.fire("Stop", &session);
    home.run(&["work"]);
    let similarity = |text| {
        let hits = home.search(&[text, "--kind", "message"]);
        assert_eq!(hits[0]["text"], text);
        hits[0]["similarity"].as_f64()
    };
    assert_eq!(similarity(narration), None);
    assert!(similarity(reply) > Some(0.99));
}

#[test]
#[ignore = "needs the models in AFTERWORD_TEST_MODEL and AFTERWORD_TEST_UNQUANTISED"]
fn a_mirror_with_only_unquantised_weights_serves_and_its_vectors_stay_good() {
    let server = Server::start(|request| {
        let name = request.path.rsplit('/').next().unwrap();
        match std::fs::read(given("AFTERWORD_TEST_UNQUANTISED").join(name)) {
            Ok(file) => Server::response(200, file),
            Err(_) => Server::response(404, ""),
        }
    });
    let mut home = Home::new();
    home.set("HF_ENDPOINT", &server.url);
    home.note(&[MONEY]);
    home.run(&["work"]);
    let asked = server.requests().len();
    home.run(&["work"]);
    assert_eq!(server.requests().len(), asked);
    assert!(home.search(&[MONEY])[0]["similarity"].as_f64() > Some(0.99));

    home.set("AFTERWORD_EMBEDDING_DIR", given("AFTERWORD_TEST_MODEL"));
    assert_has(&home.run(&["work"]), "Ran 0 jobs");
    assert!(home.search(&[MONEY])[0]["similarity"].as_f64() > Some(0.97));
}

#[test]
#[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
fn a_running_server_is_not_misled_by_vectors_that_were_deleted() {
    let home = Home::with_model();
    let query = "how do we represent money amounts";
    home.note(&[MONEY]);
    let decoy = home.note(&[query]);
    home.run(&["work"]);
    let mut mcp = Mcp::connect(&home);
    let rewrite = format!(
        "INSERT OR REPLACE INTO vectors (entry_id, model, pieces)
         SELECT entry_id, model, pieces FROM vectors WHERE entry_id = {decoy}"
    );
    for _ in 0..3 {
        home.connect().execute(&rewrite, []).unwrap();
        assert_has(&by_meaning(&mut mcp, query), query);
    }
    home.run(&["forget", &decoy, "--yes"]);
    assert_has(&by_meaning(&mut mcp, query), MONEY);
}
