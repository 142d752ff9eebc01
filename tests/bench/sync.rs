//! Times `sync` after one new session, with ten stores on one bare repository: first as a team, and
//! then as one person's machines, which is the heavier case.

#[path = "../support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use clap::Parser;

use support::{Bare, History, Home};

/// Of four messages each.
const TURNS: usize = 10;
const TARGET: Duration = Duration::from_secs(2);

#[derive(Parser)]
struct Options {
    /// The messages of all members together
    #[arg(long, default_value_t = 100_000)]
    messages: usize,
    #[arg(long, default_value_t = 10)]
    members: usize,
    /// How many new sessions to time
    #[arg(long, default_value_t = 10)]
    runs: usize,
    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

fn add_session(home: &Home, history: &mut History, id: &str) {
    let mut session = home.session(id);
    session.clock -= history.0.i64(0..10_000_000);
    history.turns(&mut session, TURNS);
    let line = format!("★ Remember (decision): {}", history.prose(1));
    session.assistant(&line).save();
}

fn timed(home: &Home, arguments: &[&str]) -> Duration {
    let start = Instant::now();
    home.run(arguments);
    start.elapsed()
}

/// Returns the slowest.
fn summarise(what: &str, mut times: Vec<Duration>) -> Duration {
    times.sort();
    let (median, slowest) = (times[times.len() / 2], times[times.len() - 1]);
    println!("  {what}: median {median:.2?}, slowest {slowest:.2?}");
    slowest
}

/// Returns the slowest sync of one session.
fn measure(homes: &[Home], history: &mut History, runs: usize, options: &[&str]) -> Duration {
    let bare = Bare::new();
    let sync = [&["sync", "--yes", &bare.url], options].concat();
    let first = homes.iter().map(|home| timed(home, &sync)).collect();
    summarise("the first sync", first);
    let (sender, receiver) = (&homes[homes.len() - 1], &homes[0]);
    receiver.run(&sync);
    let messages = [sender, receiver].map(|home| home.count("messages"));
    println!("  the two stores that are timed have {messages:?} messages");

    let (mut sending, mut taking, mut idle) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..runs {
        let id = format!("new{}", history.0.u64(..));
        add_session(sender, history, &id);
        sender.import(&sender.session(&id).path);
        let before = receiver.count("observations");
        sending.push(timed(sender, &sync));
        taking.push(timed(receiver, &sync));
        idle.push(timed(receiver, &sync));
        assert!(receiver.count("observations") > before);
    }
    for home in homes {
        home.run(&["sync", "--remove", &bare.url]);
    }
    summarise("nothing new", idle);
    summarise("sending one session", sending).max(summarise("taking one in", taking))
}

fn main() {
    let options = Options::parse();
    let mut history = History::new(0);
    let homes: Vec<Home> = (0..options.members).map(|_| Home::new()).collect();
    for number in 0..options.messages / (4 * TURNS) {
        let home = &homes[number % homes.len()];
        add_session(home, &mut history, &format!("s{number}"));
    }
    for home in &homes {
        home.run(&["import"]);
    }
    // The team goes first, while each store has only its own.
    println!("A team of {}", options.members);
    let team = measure(&homes, &mut history, options.runs, &["--team"]);
    println!("One person's {} machines", options.members);
    let personal = measure(&homes, &mut history, options.runs, &[]);
    assert!(team.max(personal) < TARGET, "the target is {TARGET:?}");
}
