//! Other people's transcripts and labelled sets, which are not part of this repository.

use serde_json::{Value, json};

use crate::support::*;

fn data(path: &str) -> std::path::PathBuf {
    given("AFTERWORD_TEST_DATA").join(path)
}

fn json_lines(path: &std::path::Path) -> Vec<Value> {
    read(path)
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect()
}

#[test]
#[ignore = "needs the data sets in AFTERWORD_TEST_DATA"]
fn real_histories_import_once_and_travel_whole() {
    let (home, copy) = (Home::new(), Home::new());
    assert_eq!(home.import(&data("transcripts"))["insights"], 70);
    assert!(home.import(&data("codex"))["messages"].as_i64() > Some(0));
    assert!(home.import(&data("claude-mem.db"))["observations"].as_i64() > Some(0));
    let content = home.content();
    for path in ["transcripts", "codex", "claude-mem.db"] {
        assert_has(
            &home.run(&["import", data(path).to_str().unwrap()]),
            "New:     nothing",
        );
    }
    assert_has(&home.run(&["reextract"]), "Added nothing and removed 0");
    assert_same(
        &home.content(),
        &content,
        "after importing and extracting again",
    );
    write(&copy.path.join("export.jsonl"), home.run(&["export"]));
    copy.run(&["import", "../export.jsonl"]);
    assert!(
        copy.run(&["export"]) == home.run(&["export"]),
        "the copy exports something else"
    );
}

#[test]
#[ignore = "needs the data sets in AFTERWORD_TEST_DATA"]
fn the_order_of_real_files_does_not_matter() {
    let (forwards, backwards) = (Home::new(), Home::new());
    forwards.import(&data("transcripts"));
    let files = files_under(&data("transcripts"));
    for file in files.iter().rev().filter(|file| {
        file.extension()
            .is_some_and(|extension| extension == "jsonl")
    }) {
        backwards.attempt(&["import", file.to_str().unwrap()]);
    }
    assert_same(
        &backwards.content(),
        &forwards.content(),
        "file by file, backwards",
    );
}

#[test]
#[ignore = "needs the data sets in AFTERWORD_TEST_DATA"]
fn real_insights_come_out_verbatim_in_every_shape() {
    let home = Home::new();
    let cases = [
        json_lines(&data("insights/real.jsonl")),
        json_lines(&data("insights/shapes.jsonl")),
    ]
    .concat();
    for (number, case) in cases.iter().enumerate() {
        // A project each, since the shapes share their bodies.
        let path = home.path.join(format!(".claude/projects/{number}.jsonl"));
        let mut session = Transcript::new(
            &format!("s{number}"),
            &home.path.join(format!("p{number}")),
            path,
        );
        session
            .user("Go on.")
            .assistant(case["text"].as_str().unwrap())
            .save();
    }
    home.run(&["import"]);
    let insights = home.search(&["--all", "--kind", "insight"]);
    for (number, case) in cases.iter().enumerate() {
        let own = insights
            .iter()
            .rev()
            .filter(|insight| insight["project"] == format!("p{number}"));
        assert_eq!(
            json!(own.map(|insight| &insight["text"]).collect::<Vec<_>>()),
            case["bodies"],
            "{}",
            case["shape"]
        );
    }
}

#[test]
#[ignore = "needs the data sets in AFTERWORD_TEST_DATA"]
fn every_real_agent_hangs_below_its_call() {
    let home = Home::new();
    home.import(&data("transcripts"));
    let trees: Vec<Value> = home.search(&["--all", "--agent-tree"]);
    let placed: String = trees.iter().map(|tree| tree["turns"].to_string()).collect();
    let mut checked = 0;
    for record in files_under(&data("transcripts"))
        .iter()
        .flat_map(|path| json_lines(path))
    {
        let call = record["message"]["content"][0]["tool_use_id"].as_str();
        if let (Some(agent), Some(call)) = (record["toolUseResult"]["agentId"].as_str(), call) {
            let node = placed
                .split("{\"id\":")
                .find(|node| node.starts_with(&format!("\"{agent}\"")));
            assert!(
                node.is_some() && placed.contains(agent),
                "{agent} of {call} is not under a turn"
            );
            checked += usize::from(node.unwrap().contains(call));
        }
    }
    assert!(checked > 30, "{checked}");
    let unplaced = trees
        .iter()
        .flat_map(|tree| tree["agents"].as_array().unwrap());
    assert!(
        unplaced
            .into_iter()
            .all(|agent| agent["tool_use_id"].is_null())
    );
}

#[test]
#[ignore = "needs the data sets in AFTERWORD_TEST_DATA, and the model in AFTERWORD_TEST_MODEL"]
fn no_labelled_contradiction_merges() {
    relate_labelled_pairs(&Home::with_model());
}

#[test]
#[ignore = "needs AFTERWORD_TEST_DATA and the model in AFTERWORD_TEST_MULTILINGUAL"]
fn no_labelled_contradiction_merges_under_the_multilingual_model() {
    let mut home = Home::new();
    home.set(
        "AFTERWORD_EMBEDDING_DIR",
        given("AFTERWORD_TEST_MULTILINGUAL"),
    );
    home.set("AFTERWORD_EMBEDDING_MODEL", "multilingual");
    relate_labelled_pairs(&home);
}

fn relate_labelled_pairs(home: &Home) {
    let (sick, questions) = (
        read(data("pairs/sick-trial.tsv")),
        read(data("pairs/sts2016-questions.tsv")),
    );
    let rows = |table: &'_ str| {
        table
            .lines()
            .map(|line| line.split('\t').map(String::from).collect())
            .collect::<Vec<Vec<_>>>()
    };
    let sick = rows(&sick)
        .into_iter()
        .skip(1)
        .map(|row| (row[4].trim().to_string(), row[1].clone(), row[2].clone()));
    let questions = rows(&questions)
        .into_iter()
        .map(|row| (format!("score {}", row[0]), row[1].clone(), row[2].clone()));
    let pairs: Vec<_> = sick.chain(questions).collect();
    for (number, (_, first, second)) in pairs.iter().enumerate() {
        let folder = home.repository(&format!("p{number}"), &format!("example.com:p{number}"));
        for text in [first, second] {
            Ran::of(home.command(&["capture", "-"]).current_dir(&folder), text).ok();
        }
    }
    home.run(&["work"]);
    let notes = home.search(&["--all"]);
    let mut tally = std::collections::BTreeMap::<&str, [usize; 3]>::new();
    for (number, (label, ..)) in pairs.iter().enumerate() {
        let own: Vec<_> = notes
            .iter()
            .filter(|note| note["project"] == format!("p{number}"))
            .collect();
        let outcome = if own.len() == 1 {
            0
        } else {
            1 + usize::from(own[0]["related"] == json!([]))
        };
        tally.entry(label).or_default()[outcome] += 1;
    }
    println!("merged, linked, apart: {tally:?}");
    for label in ["CONTRADICTION", "score 0", "score 1", "score 2"] {
        assert_eq!(tally[label][0], 0, "{label}");
    }
}
