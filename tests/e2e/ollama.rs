//! Summaries by Ollama: its faults against a mock, and its protocol against the real server.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::support::*;

const SUMMARY: &str = "The pool was enlarged so that the report no longer runs out of connections.";

fn home_with_a_turn(url: &str, model: &str, filler: usize) -> Home {
    let home = Home::new();
    for (key, value) in [
        ("summary.model", model),
        ("summary.url", url),
        ("embedding.enabled", "false"),
    ] {
        home.configure(key, value);
    }
    let mut session = home.session("s");
    session.user("Why does the report fail? Connect with password=hunter2hunter2 to see.");
    (0..filler).for_each(|seed| _ = session.assistant(&History::new(seed as u64).prose(20)));
    session.fix(
        "error: pool exhausted",
        "The pool is too small for eight queries.",
        "src/pool.rs",
    );
    home.fire(
        "Stop",
        session.assistant("I raised the pool size to twenty connections."),
    );
    // On a busy machine the hook leaves part of its work waiting.
    home.run(&["import"]);
    home
}

fn turn(home: &Home) -> Value {
    home.search(&["--type", "turn"]).remove(0)
}

fn reply(content: &str) -> Vec<u8> {
    Server::response(
        200,
        json!({"message": {"role": "assistant", "content": content}}).to_string(),
    )
}

fn good_reply() -> Vec<u8> {
    let files = ["src/invented.rs", "pool.rs"];
    reply(
        &json!({"summary": SUMMARY, "topics": ["Pooling"], "decisions": ["Twenty connections"], "files": files})
            .to_string(),
    )
}

#[test]
fn a_summary_is_improved_in_place() {
    let server = Server::start(|_| good_reply());
    let home = home_with_a_turn(&server.url, "tiny", 40);
    let before = turn(&home);
    assert!(server.requests().is_empty(), "a hook opened a socket");
    home.run(&["work"]);

    let after = turn(&home);
    assert_eq!(
        (&after["id"], &after["files"]),
        (&before["id"], &json!(["src/pool.rs"]))
    );
    assert_eq!(
        [&after["text"], &after["model"], &after["decisions"][0]],
        [SUMMARY, "tiny", "Twenty connections"]
    );
    assert_eq!(home.search(&["--topic", "pooling"]).len(), 2);
    let request = &server.requests()[0];
    assert!(
        request.path == "/api/chat"
            && request.body.contains("\"format\":{")
            && request.body.len() < 12_000
    );
    assert!(
        server
            .requests()
            .iter()
            .all(|request| !request.body.contains("hunter2"))
    );

    home.run(&["reextract"]);
    home.run(&["work"]);
    assert_eq!((turn(&home), server.requests().len()), (after, 2));
}

#[test]
fn an_absent_server_or_model_only_postpones() {
    for (fault, remedy) in [
        (Vec::new(), "start it"),
        (
            Server::response(500, r#"{"error":"no memory"}"#),
            "no memory",
        ),
        (Server::response(503, "busy"), "503"),
        (
            Server::response(404, r#"{"error":"not found"}"#),
            "ollama pull tiny",
        ),
    ] {
        let is_up = Arc::new(AtomicBool::new(false));
        let flag = is_up.clone();
        let server = Server::start(move |_| {
            if flag.load(Relaxed) {
                good_reply()
            } else {
                fault.clone()
            }
        });
        let home = home_with_a_turn(&server.url, "tiny", 0);
        let before = turn(&home);
        (0..4).for_each(|_| home.refuses(&["work"], 0, remedy));
        assert_eq!(
            (
                turn(&home),
                home.count("pending_jobs"),
                home.count("parked_jobs")
            ),
            (before, 2, 0)
        );
        assert_has(&home.attempt(&["doctor"]).out, remedy);
        is_up.store(true, Relaxed);
        home.run(&["work"]);
        assert_eq!(turn(&home)["text"], SUMMARY);
    }
}

#[test]
fn nonsense_or_slowness_parks_the_job() {
    type Fault = fn() -> Vec<u8>;
    let faults: [(Fault, &str); 4] = [
        (|| reply("Sure! Here is"), "not a summary"),
        (|| reply(r#"{"summary": "..."}"#), "not a summary"),
        (|| Server::response(400, r#"{"error":"bad"}"#), "400: bad"),
        (
            || {
                std::iter::repeat_with(std::thread::park)
                    .find_map(|()| None)
                    .unwrap()
            },
            "raise summary.timeout",
        ),
    ];
    for (fault, told) in faults {
        let server = Server::start(move |_| fault());
        let home = home_with_a_turn(&server.url, "tiny", 0);
        home.configure("summary.timeout", "1");
        let before = turn(&home);
        (0..4).for_each(|_| drop(home.run(&["work"])));
        assert_eq!(
            (
                turn(&home),
                home.count("parked_jobs"),
                server.requests().len()
            ),
            (before, 2, 6)
        );
        assert_has(&home.attempt(&["doctor"]).out, told);

        home.configure("summary.url", &Server::start(|_| good_reply()).url);
        home.run(&["work", "--retry"]);
        assert_eq!(turn(&home)["text"], SUMMARY);
    }
}

#[test]
fn a_model_that_thinks_and_fences_is_understood_at_a_v1_address() {
    let server = Server::start(|request| {
        if request.body.contains(r#""num_predict":400"#) {
            let message = json!({"content": "", "thinking": "Let me see"});
            let cut_off = json!({"message": message, "done_reason": "length"});
            return Server::response(200, cut_off.to_string());
        }
        let answer = json!({"summary": SUMMARY});
        reply(&format!("<think>Hm.</think>\n```json\n{answer}\n```"))
    });
    let home = home_with_a_turn(&format!("{}/v1/", server.url), "tiny", 0);
    home.run(&["work"]);
    assert_eq!(turn(&home)["text"], SUMMARY);
    assert_eq!(server.requests()[0].path, "/api/chat");
}

#[test]
fn ollamas_own_variable_stands_in_for_the_url() {
    let mut home = Home::new();
    home.set("OLLAMA_HOST", "0.0.0.0:4000");
    let url = || home.run(&["config", "get", "summary.url"]);
    assert_eq!(url(), "http://127.0.0.1:4000\n");
    home.configure("summary.url", "http://127.0.0.1:11434");
    assert_eq!(url(), "http://127.0.0.1:11434\n");
}

#[test]
fn a_cloud_model_gets_a_warning() {
    const WARNING: &str = "off this machine";
    let home = Home::new();
    home.refuses(
        &["config", "set", "summary.model", "big:120b-cloud"],
        0,
        WARNING,
    );
    assert_has(&home.attempt(&["doctor"]).out, WARNING);
    home.configure("summary.model", "tiny");
    assert_lacks(&home.attempt(&["doctor"]).out, WARNING);
}

#[test]
#[ignore = "needs Ollama in AFTERWORD_TEST_OLLAMA, and a model named tiny in AFTERWORD_TEST_OLLAMA_MODELS"]
fn the_real_server_answers() {
    struct Running(std::process::Child);
    impl Drop for Running {
        fn drop(&mut self) {
            // SIGTERM lets it stop its runner too.
            let _ = std::process::Command::new("sh")
                .args(["-c", &format!("kill {}", self.0.id())])
                .status();
            let _ = self.0.wait();
        }
    }
    let address = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let home = home_with_a_turn(&format!("http://{address}"), "tiny", 0);
    home.configure("summary.timeout", "600");
    let mut serve = home.program(given("AFTERWORD_TEST_OLLAMA"));
    serve
        .arg("serve")
        .env("OLLAMA_HOST", address.to_string())
        .env("OLLAMA_NO_CLOUD", "1");
    serve.env("OLLAMA_MODELS", given("AFTERWORD_TEST_OLLAMA_MODELS"));
    let _running = Running(
        serve
            .stdout(std::process::Stdio::null())
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap(),
    );
    eventually("Ollama listened", || {
        std::net::TcpStream::connect(address).is_ok()
    });

    home.run(&["work"]);
    let summary = turn(&home);
    assert_eq!(
        (&summary["model"], &summary["files"]),
        (&json!("tiny"), &json!(["src/pool.rs"])),
        "{}",
        home.attempt(&["doctor"]).out
    );
}
