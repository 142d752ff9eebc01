//! Times processes and prints the table.

use std::process::Command;
use std::time::Instant;

use crate::Build;
use crate::support::Ran;

/// A command and its input.
pub type Case = (Command, String);

const GNU_TIME: &str = "/usr/bin/time";
const MEMORY_RUNS: usize = 5;

pub fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1000.0
}

pub fn time((mut command, input): Case) -> f64 {
    milliseconds(|| drop(Ran::of(&mut command, input).ok()))
}

/// The least that a hook written for Node can cost.
pub fn baseline() -> f64 {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect();
    let node = folders
        .iter()
        .map(|folder| folder.join("node"))
        .find(|node| node.exists());
    let mut command = Command::new(node.expect("the baseline needs node on PATH"));
    command.args(["-e", "0"]).env_clear();
    time((command, String::new()))
}

/// One run, with its peak memory if GNU time is there to tell.
pub struct Timed {
    pub milliseconds: f64,
    megabytes: Option<f64>,
}

impl Timed {
    pub fn of(command: Command) -> Self {
        Self::with_input(command, "")
    }

    pub fn with_input(command: Command, input: &str) -> Self {
        if cfg!(not(target_os = "linux")) || !std::path::Path::new(GNU_TIME).exists() {
            return Self {
                milliseconds: time((command, input.into())),
                megabytes: None,
            };
        }
        let mut timed = Command::new(GNU_TIME);
        timed
            .args(["-f", "%M"])
            .arg(command.get_program())
            .args(command.get_args());
        timed.env_clear().envs(
            command
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        timed.current_dir(command.get_current_dir().unwrap());
        let mut megabytes = None;
        let milliseconds = milliseconds(|| {
            let ran = Ran::of(&mut timed, input);
            megabytes = ran
                .err
                .lines()
                .last()
                .and_then(|line| line.parse().ok())
                .map(|kib: f64| kib * 1024.0 / 1e6);
            ran.ok();
        });
        Self {
            milliseconds,
            megabytes,
        }
    }
}

impl std::fmt::Display for Timed {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:.2} s", self.milliseconds / 1000.0)?;
        self.megabytes
            .map_or(Ok(()), |megabytes| write!(f, ", {megabytes:.0} MB"))
    }
}

pub fn quantile(times: &[f64], share: f64) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

pub fn heading() {
    println!(
        "{:<44}{:>10}{:>10}{:>10}{:>8}{:>8}{:>9}",
        "", "median ms", "p99 ms", "node ms", "ratio", "of p99", "peak MB"
    );
}

pub fn row(name: &str, times: &[f64], baselines: &[f64], megabytes: Option<f64>) {
    let (median, p99, node) = (
        quantile(times, 0.5),
        quantile(times, 0.99),
        quantile(baselines, 0.5),
    );
    let memory = megabytes.map_or_else(|| "-".into(), |megabytes| format!("{megabytes:.0}"));
    println!(
        "{name:<44}{median:>10.1}{p99:>10.1}{node:>10.1}{:>8.2}{:>8.2}{memory:>9}",
        median / node,
        p99 / node
    );
}

/// Runs the baseline and each subject's case in turn, so that all meet the same noise.
pub fn in_turn<S: AsRef<Build>>(
    name: &str,
    runs: usize,
    subjects: &mut [S],
    mut prepare: impl FnMut(&mut S) -> Case,
) {
    let mut times = vec![Vec::new(); subjects.len()];
    let mut baselines = Vec::new();
    for _ in 0..runs {
        baselines.push(baseline());
        for (subject, times) in subjects.iter_mut().zip(&mut times) {
            times.push(time(prepare(subject)));
        }
    }
    for (subject, times) in subjects.iter_mut().zip(&times) {
        let peaks = (0..MEMORY_RUNS)
            .map(|_| prepare(subject))
            .filter_map(|(command, input)| Timed::with_input(command, &input).megabytes);
        let peak = peaks.reduce(f64::max);
        row(&subject.as_ref().label(name), times, &baselines, peak);
    }
}
