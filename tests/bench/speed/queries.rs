//! Searches, by words and by meaning, and the linking of similar memories.

use serde_json::json;

use crate::support::{Home, Mcp};
use crate::{Scene, measure};

const COMMON_WORDS: &str = "why does the test file function return an error";

/// Embedding everything would take an hour, so the entries borrow the vectors of a thousand that were.
fn add_vectors(home: &Home) {
    home.connect()
        .execute("DELETE FROM jobs WHERE target > 1000", [])
        .unwrap();
    home.run(&["work"]);
    let borrow = "INSERT INTO vectors (entry_id, model, pieces)
        SELECT e.id, model, pieces FROM entries e JOIN vectors v ON v.entry_id = 1 + e.id % 1000 WHERE e.id > 1000";
    home.connect().execute(borrow, []).unwrap();
}

pub fn run(scene: &mut Scene, runs: usize) {
    let Scene { home, history, .. } = scene;
    let search = |home: &Home, arguments: &[&str]| {
        (
            home.command(&[&["search"], arguments].concat()),
            String::new(),
        )
    };
    let names = [
        "Text search, one project",
        "Text search, all projects",
        "Text search, only common words",
    ];
    measure::in_turn(names, runs, |case| match case {
        0 => search(home, &["--mode", "text", &history.prompt()]),
        1 => search(home, &["--mode", "text", "--all", &history.prompt()]),
        _ => search(home, &["--mode", "text", "--all", COMMON_WORDS]),
    });

    let Some(model) = std::env::var_os("AFTERWORD_TEST_MODEL") else {
        return println!(
            "Set AFTERWORD_TEST_MODEL to the model's folder to time hybrid search too."
        );
    };
    home.set("AFTERWORD_EMBEDDING_DIR", model);
    add_vectors(home);
    measure::in_turn(["Hybrid search, cold"], runs, |_| {
        search(home, &["--all", &history.prompt()])
    });

    let mut mcp = Mcp::connect(home);
    let mut call = || {
        let arguments = json!({"query": history.prompt(), "all": true});
        measure::milliseconds(|| drop(mcp.call("memory_search", arguments).unwrap()))
    };
    call();
    let (baselines, times): (Vec<f64>, Vec<f64>) =
        (0..runs).map(|_| (measure::baseline(), call())).unzip();
    measure::row("Hybrid search, warm over MCP", &times, &baselines, None);

    let memories = home.count("insights") + home.count("observations");
    println!(
        "Linking {memories} memories: {}",
        measure::Timed::of(home.command(&["dedupe"]))
    );
}
