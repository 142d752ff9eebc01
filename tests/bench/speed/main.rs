//! Times whole processes, each in turn with `node -e 0`. `docs/performance.md` explains the options.

mod import;
mod measure;
mod queries;
#[path = "../../support/mod.rs"]
mod support;

use std::io::Write;
use std::path::PathBuf;

use clap::Parser;
use serde_json::json;

use measure::{Case, Timed};
use support::{History, Home, Transcript, eventually, write};

const PROJECTS: usize = 10;
/// Of four messages each.
const TURNS: usize = 10;

#[derive(Parser)]
struct Options {
    /// The size of the history
    #[arg(long, default_value_t = 100_000)]
    messages: usize,
    /// How often to run each hook
    #[arg(long, default_value_t = 300)]
    runs: usize,
    /// Time only the import of ten copies of this folder of real transcripts
    #[arg(long, value_name = "FOLDER")]
    transcripts: Option<PathBuf>,
    /// Time only one transcript of this size
    #[arg(long, value_name = "MB")]
    huge: Option<usize>,
    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

/// A store, and a session that is under way in it.
struct Scene {
    home: Home,
    history: History,
    session: Transcript,
    /// The number of the session's lines that are on disk.
    written: usize,
}

impl Scene {
    fn with(messages: usize) -> Self {
        let (home, mut history) = (Home::new(), History::new(0));
        for number in 0..messages / (4 * TURNS) {
            let name = if number % PROJECTS == 0 {
                "shop".into()
            } else {
                format!("project{}", number % PROJECTS)
            };
            let folder = home.repository(&name, &format!("git@example.com:acme/{name}.git"));
            let path = home
                .path
                .join(format!(".claude/projects/-{name}/s{number}.jsonl"));
            let mut session = Transcript::new(&format!("s{number}"), &folder, path);
            session.clock -= 600 * (messages / (4 * TURNS) - number) as i64;
            history.turns(&mut session, TURNS);
            session.save();
        }
        let import = Timed::of(home.command(&["import"]));
        println!(
            "Imported {} messages: {import}; the store has {} MB",
            home.count("messages"),
            home.count("db_bytes") >> 20
        );
        Self {
            session: home.session("live"),
            home,
            history,
            written: 0,
        }
    }

    fn flush(&mut self) {
        let mut file = std::fs::File::options()
            .create(true)
            .append(true)
            .open(&self.session.path)
            .unwrap();
        file.write_all(self.session.lines[self.written..].concat().as_bytes())
            .unwrap();
        self.written = self.session.lines.len();
    }

    /// Adds a turn. As in interactive use, its last message is only in the payload.
    fn stop(&mut self) -> Case {
        let last = self.history.unfinished_turn(&mut self.session);
        self.flush();
        self.session.assistant(&last);
        (
            self.home.command(&["hook"]),
            self.session
                .payload("Stop", json!({"last_assistant_message": last}))
                .to_string(),
        )
    }

    /// Like [`Self::stop`], in sessions as long as those of the history.
    fn stop_in_usual_session(&mut self) -> Case {
        if self.session.text().matches("Can you look").count() == TURNS {
            self.flush();
            (self.session, self.written) = (
                self.home
                    .session(&format!("live{}", self.history.0.u64(..))),
                0,
            );
        }
        self.stop()
    }

    /// An event in a new session, to which nothing has been shown yet.
    fn event(&mut self, name: &str, fields: serde_json::Value) -> Case {
        let session = self.home.session(&format!("new{}", self.history.0.u64(..)));
        (
            self.home.command(&["hook"]),
            session.payload(name, fields).to_string(),
        )
    }
}

fn hooks(scene: &mut Scene, runs: usize) {
    let mut small = Scene::with(10_000);
    measure::heading();
    let before = scene.home.count("messages");
    let [large, small] = measure::in_turn(["Stop", "Stop at 10,000 messages"], runs, |case| {
        if case == 0 {
            scene.stop_in_usual_session()
        } else {
            small.stop_in_usual_session()
        }
    });
    assert!(
        scene.home.count("messages") >= before + 3 * runs as i64,
        "the hooks captured nothing"
    );

    measure::in_turn(
        ["SessionStart", "UserPromptSubmit", "PostToolUse (Read)"],
        runs,
        |case| {
            let (prompt, file) = (
                scene.history.prompt(),
                scene.home.project.join(scene.history.file()),
            );
            match case {
                0 => scene.event("SessionStart", json!({"source": "startup"})),
                1 => scene.event("UserPromptSubmit", json!({"prompt": prompt})),
                _ => scene.event(
                    "PostToolUse",
                    json!({"tool_name": "Read", "tool_input": {"file_path": file}}),
                ),
            }
        },
    );
    assert!(
        scene.home.count("injections") >= runs as i64,
        "the hooks injected nothing"
    );

    measure::in_turn(["Stop, starting a worker"], runs / 10, |_| {
        let lock = scene.home.path.join("afterword/afterword.db-worker.lock");
        std::thread::sleep(std::time::Duration::from_millis(100));
        eventually("the worker ended", || {
            std::fs::File::open(&lock).map_or(true, |lock| lock.try_lock().is_ok())
        });
        // Otherwise only a Stop that completes a batch would start one.
        let forget_last = "DELETE FROM meta WHERE key = 'last_work'";
        scene.home.connect().execute(forget_last, []).unwrap();
        let mut case = scene.stop_in_usual_session();
        case.0.env("AFTERWORD_WORKER_AUTO", "true");
        case
    });
    println!(
        "Stop takes {:.2} times as long as at 10,000 messages",
        large / small
    );
}

fn huge(megabytes: usize, runs: usize) {
    let mut scene = Scene::with(0);
    write(&scene.session.path, "");
    let output = scene.history.prose(300);
    while std::fs::metadata(&scene.session.path).unwrap().len() < megabytes as u64 * 1_000_000 {
        scene.history.turns(&mut scene.session, 1);
        scene.session.read("src/main.rs", &output);
        scene.flush();
    }
    let payload = scene.session.payload("Stop", json!({})).to_string();
    println!(
        "A first hook on {megabytes} MB: {}",
        Timed::with_input(scene.home.command(&["hook"]), &payload)
    );
    println!(
        "The rest, by import: {}",
        Timed::of(scene.home.command(&["import"]))
    );
    println!("{} messages", scene.home.count("messages"));
    measure::heading();
    measure::in_turn(["Stop"], runs, |_| scene.stop());
}

fn main() {
    match Options::parse() {
        Options {
            transcripts: Some(folder),
            ..
        } => import::run(&folder),
        Options {
            huge: Some(megabytes),
            runs,
            ..
        } => huge(megabytes, runs),
        Options { messages, runs, .. } => {
            let mut scene = Scene::with(messages);
            hooks(&mut scene, runs);
            queries::run(&mut scene, runs / 5);
        }
    }
}
