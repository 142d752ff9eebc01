//! Real sessions, replayed hook by hook with the default settings. It counts the processor time of
//! the workers too, which only Linux lets it wait for.

use std::collections::BTreeMap;
use std::path::Path;

use rustix::process::{self, WaitOptions};
use serde_json::{Value, json};

use crate::support::{Home, files_under, read, write};
use crate::{Build, measure};

/// The unit of the times in `/proc`.
const TICK_MILLISECONDS: f64 = 10.0;
/// `cutime` and `cstime`, counted from the field after the program's name.
const CHILDREN_TIMES: std::ops::Range<usize> = 13..15;

struct Turn {
    prompt: String,
    /// How many of the session's bytes are written when it ends.
    end: usize,
}

struct Session {
    id: String,
    folder: String,
    started_at: String,
    text: String,
    turns: Vec<Turn>,
}

fn prompt_in(record: &Value) -> Option<&str> {
    if record["type"] != "user" || record["isMeta"] == true || record["isSidechain"] == true {
        return None;
    }
    let content = &record["message"]["content"];
    content.as_str().or(content[0]["text"].as_str())
}

impl Session {
    /// `None` for a sub-agent's transcript, and for one without a prompt.
    fn read(path: &Path) -> Option<Self> {
        let text = read(path);
        let mut first = None;
        let mut turns: Vec<Turn> = Vec::new();
        let mut end = 0;
        for line in text.split_inclusive('\n') {
            end += line.len();
            let record: Value = serde_json::from_str(line).unwrap_or_default();
            if let Some(prompt) = prompt_in(&record) {
                let prompt = prompt.into();
                turns.push(Turn { prompt, end });
                first.get_or_insert(record);
            } else if let Some(turn) = turns.last_mut() {
                turn.end = end;
            }
        }
        let first = first?;
        Some(Self {
            id: path.file_stem()?.to_str()?.into(),
            folder: first["cwd"].as_str()?.into(),
            started_at: first["timestamp"].as_str()?.into(),
            text,
            turns,
        })
    }
}

/// The processor time of all the processes that have been waited for.
fn children_milliseconds() -> f64 {
    let status = read("/proc/self/stat");
    let fields: Vec<&str> = status.rsplit_once(") ").unwrap().1.split(' ').collect();
    let ticks = fields[CHILDREN_TIMES].iter();
    ticks
        .map(|ticks| ticks.parse::<f64>().unwrap())
        .sum::<f64>()
        * TICK_MILLISECONDS
}

struct Replay<'a> {
    build: &'a Build,
    home: Home,
    times: BTreeMap<&'static str, Vec<f64>>,
    processor_milliseconds: f64,
}

impl Replay<'_> {
    fn fire(&mut self, event: &'static str, session: &Session, written: usize, prompt: &str) {
        let name = format!(".claude/projects/p/{}.jsonl", session.id);
        let path = self.home.path.join(name);
        if written > 0 {
            write(&path, &session.text[..written]);
        }
        let payload = json!({
            "hook_event_name": event,
            "session_id": session.id,
            "transcript_path": path,
            "cwd": session.folder,
            "source": "startup",
            "prompt": prompt,
        });
        let before = children_milliseconds();
        let time = measure::time((self.home.command(&["hook"]), payload.to_string()));
        while process::wait(WaitOptions::empty()).is_ok() {}
        self.processor_milliseconds += children_milliseconds() - before;
        self.times.entry(event).or_default().push(time);
    }

    fn play(&mut self, session: &Session) {
        self.fire("SessionStart", session, 0, "");
        for turn in &session.turns {
            self.fire("UserPromptSubmit", session, 0, &turn.prompt);
            self.fire("Stop", session, turn.end, "");
        }
        self.fire("SessionEnd", session, 0, "");
    }
}

pub fn run(builds: &[Build], folder: &Path) {
    // A worker outlives its hook, and then becomes this process's child.
    process::set_child_subreaper(Some(process::getpid())).unwrap();
    let mut paths = files_under(folder);
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "jsonl"));
    let mut sessions: Vec<Session> = paths
        .iter()
        .filter_map(|path| Session::read(path))
        .collect();
    sessions.sort_by(|a, b| a.started_at.cmp(&b.started_at));

    let mut replays = Vec::new();
    for build in builds {
        let mut home = build.home();
        home.set("AFTERWORD_WORKER_AUTO", "true");
        if let Some(model) = std::env::var_os("AFTERWORD_TEST_MODEL") {
            home.set("AFTERWORD_EMBEDDING_DIR", model);
        }
        replays.push(Replay {
            build,
            home,
            times: BTreeMap::new(),
            processor_milliseconds: 0.0,
        });
    }
    let mut baselines = Vec::new();
    for session in &sessions {
        baselines.push(measure::baseline());
        for replay in &mut replays {
            replay.play(session);
        }
    }

    let turns: usize = sessions.iter().map(|session| session.turns.len()).sum();
    println!("{} sessions, {turns} turns", sessions.len());
    measure::heading();
    for replay in &replays {
        for (event, times) in &replay.times {
            measure::row(&replay.build.label(event), times, &baselines, None);
        }
        println!(
            "{}: {:.0} ms of processor time a turn; {} messages, {} jobs left",
            replay.build.label("All hooks and workers"),
            replay.processor_milliseconds / turns as f64,
            replay.home.count("messages"),
            replay.home.count("pending_jobs")
        );
    }
}
