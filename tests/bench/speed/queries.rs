//! Searches, by words and by meaning.

use serde_json::json;

use crate::measure::Case;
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

fn search(scene: &mut Scene, options: &[&str]) -> Case {
    let query = scene.history.prompt();
    let arguments = [&["search"], options, &[&query]].concat();
    (scene.home.command(&arguments), String::new())
}

pub fn run(scenes: &mut [Scene], runs: usize) {
    measure::in_turn("Text search, one project", runs, scenes, |scene| {
        search(scene, &["--mode", "text"])
    });
    measure::in_turn("Text search, all projects", runs, scenes, |scene| {
        search(scene, &["--mode", "text", "--all"])
    });
    measure::in_turn("Text search, common words", runs, scenes, |scene| {
        let arguments = ["search", "--mode", "text", "--all", COMMON_WORDS];
        (scene.home.command(&arguments), String::new())
    });

    let Some(model) = std::env::var_os("AFTERWORD_TEST_MODEL") else {
        return println!(
            "Set AFTERWORD_TEST_MODEL to the model's folder to time hybrid search too."
        );
    };
    for scene in scenes.iter_mut() {
        scene.home.set("AFTERWORD_EMBEDDING_DIR", &model);
        add_vectors(&scene.home);
    }
    measure::in_turn("Hybrid search, cold", runs, scenes, |scene| {
        search(scene, &["--all"])
    });
    for scene in scenes {
        search_over_mcp(scene, runs);
    }
}

fn search_over_mcp(scene: &mut Scene, runs: usize) {
    let mut mcp = Mcp::connect(&scene.home);
    let mut call = || {
        let arguments = json!({"query": scene.history.prompt(), "all": true});
        measure::milliseconds(|| drop(mcp.call("memory_search", arguments).unwrap()))
    };
    call();
    let (baselines, times): (Vec<f64>, Vec<f64>) =
        (0..runs).map(|_| (measure::baseline(), call())).unzip();
    let name = scene.build.label("Hybrid search, warm over MCP");
    measure::row(&name, &times, &baselines, None);
}
