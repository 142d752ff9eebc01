//! Times whole processes, each in turn with `node -e 0`. `docs/performance.md` explains the options.

mod import;
mod measure;
mod queries;
#[cfg(target_os = "linux")]
mod replay;
#[path = "../../support/mod.rs"]
mod support;

use std::io::Write;
use std::path::PathBuf;

use clap::Parser;
use serde_json::json;

use measure::{Case, Timed};
use support::{BINARY, History, Home, Transcript, eventually, write};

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
    /// Time only the hooks and workers of this folder's real sessions, replayed in order
    #[cfg(target_os = "linux")]
    #[arg(long, value_name = "FOLDER")]
    replay: Option<PathBuf>,
    /// The binary to time
    #[arg(long, value_name = "FILE", default_value = BINARY)]
    binary: PathBuf,
    /// Time this earlier binary in turn with it
    #[arg(long, value_name = "FILE")]
    released: Option<PathBuf>,
    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

/// A binary to time.
#[derive(Clone)]
struct Build {
    binary: PathBuf,
    is_released: bool,
}

impl Build {
    fn home(&self) -> Home {
        let mut home = Home::new();
        home.binary.clone_from(&self.binary);
        home
    }

    fn label(&self, row: &str) -> String {
        if self.is_released {
            format!("{row} (released)")
        } else {
            row.into()
        }
    }
}

/// A store, and a session that is under way in it.
struct Scene {
    build: Build,
    home: Home,
    history: History,
    session: Transcript,
    /// The number of the session's lines that are on disk.
    written: usize,
}

impl AsRef<Build> for Scene {
    fn as_ref(&self) -> &Build {
        &self.build
    }
}

impl Scene {
    fn with(build: &Build, messages: usize) -> Self {
        let (home, mut history) = (build.home(), History::new(0));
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
            "{} of {} messages: {import}; the store has {} MB",
            build.label("Import"),
            home.count("messages"),
            home.count("db_bytes") >> 20
        );
        Self {
            build: build.clone(),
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

fn hooks(scenes: &mut [Scene], runs: usize) {
    measure::heading();
    let before = scenes[0].home.count("messages");
    measure::in_turn("Stop", runs, scenes, Scene::stop_in_usual_session);
    assert!(
        scenes[0].home.count("messages") >= before + 3 * runs as i64,
        "the hooks captured nothing"
    );

    measure::in_turn("SessionStart", runs, scenes, |scene| {
        scene.event("SessionStart", json!({"source": "startup"}))
    });
    measure::in_turn("UserPromptSubmit", runs, scenes, |scene| {
        let prompt = scene.history.prompt();
        scene.event("UserPromptSubmit", json!({"prompt": prompt}))
    });
    measure::in_turn("PostToolUse on a Read", runs, scenes, |scene| {
        let file = scene.home.project.join(scene.history.file());
        let fields = json!({"tool_name": "Read", "tool_input": {"file_path": file}});
        scene.event("PostToolUse", fields)
    });
    assert!(
        scenes[0].home.count("injections") >= runs as i64,
        "the hooks injected nothing"
    );

    measure::in_turn("Stop, starting a worker", runs / 5, scenes, |scene| {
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
}

fn huge(build: &Build, megabytes: usize, runs: usize) {
    let mut scene = Scene::with(build, 0);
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
    measure::in_turn("Stop", runs, &mut [scene], Scene::stop);
}

fn main() {
    let options = Options::parse();
    let mut builds = vec![Build {
        binary: options.binary,
        is_released: false,
    }];
    builds.extend(options.released.map(|binary| Build {
        binary,
        is_released: true,
    }));

    #[cfg(target_os = "linux")]
    if let Some(folder) = &options.replay {
        return replay::run(&builds, folder);
    }
    if let Some(folder) = &options.transcripts {
        return import::run(&builds, folder);
    }
    if let Some(megabytes) = options.huge {
        return huge(&builds[0], megabytes, options.runs);
    }
    let scene_of = |build| Scene::with(build, options.messages);
    let mut scenes: Vec<Scene> = builds.iter().map(scene_of).collect();
    hooks(&mut scenes, options.runs);
    queries::run(&mut scenes, options.runs / 5);
}
