//! The import of real transcripts, beside the time that Python takes just to parse them.

use std::path::Path;

use regex::bytes::Regex;

use crate::Build;
use crate::measure::{self, Timed};
use crate::support::{Home, Ran, files_under, write};

const COPIES: usize = 10;
const RUNS: usize = 5;
const PARSE: &str = "
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob('*.jsonl'):
    for line in path.open('rb'):
        try: json.loads(line)
        except ValueError: pass
";

/// Copies the files under fresh ids. Returns their size.
fn copy(from: &Path, to: &Path) -> usize {
    let id = Regex::new(
        r"(?-u)([0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{11}|toolu_\w+)\w",
    )
    .unwrap();
    let mut bytes = 0;
    for file in files_under(from) {
        let (name, content) = (
            file.strip_prefix(from).unwrap().to_str().unwrap(),
            std::fs::read(&file).unwrap(),
        );
        for copy in 0..COPIES {
            let fresh = |text: &[u8]| {
                id.replace_all(text, format!("${{1}}{copy}").as_bytes())
                    .into_owned()
            };
            write(
                &to.join(copy.to_string())
                    .join(String::from_utf8(fresh(name.as_bytes())).unwrap()),
                fresh(&content),
            );
            bytes += content.len();
        }
    }
    bytes
}

pub fn run(builds: &[Build], transcripts: &Path) {
    let source = Home::new();
    let bytes = copy(transcripts, &source.project) as f64;
    let mut ratios = vec![Vec::new(); builds.len()];
    for _ in 0..RUNS {
        let mut python = std::process::Command::new("python3");
        let parsing = measure::milliseconds(|| {
            drop(Ran::of(python.args(["-c", PARSE]).arg(&source.project), "").ok())
        });
        println!("Python, {:.0} MB: {:.2} s", bytes / 1e6, parsing / 1000.0);
        for (build, ratios) in builds.iter().zip(&mut ratios) {
            let home = build.home();
            let import = Timed::of(home.command(&["import", source.project.to_str().unwrap()]));
            let messages = home.count("messages");
            println!("{}, {messages} messages: {import}", build.label("Import"));
            ratios.push(import.milliseconds / parsing);
        }
    }
    for (build, ratios) in builds.iter().zip(&ratios) {
        println!(
            "{} takes {:.2} times as long as Python's parsing",
            build.label("The median import"),
            measure::quantile(ratios, 0.5)
        );
    }

    let Some(model) = std::env::var_os("AFTERWORD_TEST_MODEL") else {
        return;
    };
    for build in builds {
        let mut home = build.home();
        home.set("AFTERWORD_EMBEDDING_DIR", &model);
        home.import(transcripts);
        println!(
            "{}, {} jobs: {}",
            build.label("Embedding one copy"),
            home.count("pending_jobs"),
            Timed::of(home.command(&["work"]))
        );
        println!(
            "The store then has {:.1}% of its bytes",
            home.count("db_bytes") as f64 * 100.0 * COPIES as f64 / bytes
        );
    }
}
