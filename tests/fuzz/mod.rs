//! Seeded mutation fuzzing of the parsers. `AFTERWORD_TEST_SCALE` multiplies the number of inputs.
//! `guided.sh` runs the same targets under libFuzzer.

mod targets;

use fastrand::Rng;

use targets::Target;

#[rustfmt::skip]
const PIECES: [&str; 49] = [
    "\n", "\r\n", "\n\n", " ", ". ", ": ", "\"", "'", "\\", "`", "```", "**", "*", "_", "- ", "> ", "# ", "{", "}", "[",
    "](", "<", "\0", "\x1b[", "\u{FEFF}", "é", "İ", "数据", "。", "🦀", "\\ud83d", "null", "-1e999", "★ Insight ", "───",
    "<private>", "</private>", "password=", "://a:", "@", "sk-", "eyJ", "-----BEGIN PRIVATE KEY-----", "C++", "aB",
    "Root cause: ", "Never ", "We chose ", "\n★ Remember (howto, replaces #1): ",
];
const SAMPLES: &str = "tests/fuzz/samples";
const PROSE: &str = include_str!("samples/prose.txt");

fn fixtures(folder: &str, ending: &str) -> Vec<Vec<u8>> {
    let files =
        walkdir::WalkDir::new(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(folder))
            .sort_by_file_name();
    let files = files
        .into_iter()
        .flatten()
        .filter(|file| file.path().to_string_lossy().ends_with(ending));
    files
        .map(|file| std::fs::read(file.path()).unwrap())
        .collect()
}

fn mutate(random: &mut Rng, bytes: &mut Vec<u8>) {
    let start = random.usize(..=bytes.len());
    let longest = if random.bool() { 8 } else { 400 };
    let end = (start + random.usize(..longest)).min(bytes.len());
    let to = random.usize(..=bytes.len());
    match random.u8(..8) {
        0 => drop(bytes.drain(start..end)),
        1 => drop(bytes.splice(to..to, bytes[start..end].to_vec())),
        2 => bytes.insert(to, random.u8(..)),
        // As text inside a JSON string, so that the record still parses.
        3 | 4 => drop(
            bytes.splice(
                to..to,
                PIECES[random.usize(..PIECES.len())]
                    .escape_default()
                    .to_string()
                    .into_bytes(),
            ),
        ),
        _ => drop(bytes.splice(to..to, PIECES[random.usize(..PIECES.len())].bytes())),
    }
}

fn scale() -> u64 {
    std::env::var("AFTERWORD_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

fn fuzz(target: Target, samples: &[Vec<u8>], rounds: u64) {
    for seed in 0..rounds * scale() {
        let mut random = Rng::with_seed(seed);
        let mut bytes = samples[random.usize(..samples.len())].clone();
        (0..random.usize(1..40)).for_each(|_| mutate(&mut random, &mut bytes));
        assert!(
            std::panic::catch_unwind(|| target(&bytes)).is_ok(),
            "seed {seed}"
        );
    }
}

#[test]
fn payloads() {
    fuzz(
        targets::payload,
        &[
            fixtures("tests/fixtures/recorded/payloads", ".json"),
            fixtures("hooks", "payload.json"),
        ]
        .concat(),
        2000,
    );
}

#[test]
fn transcripts() {
    fuzz(
        targets::transcript,
        &fixtures("tests/fixtures/recorded/scenarios", ".jsonl"),
        200,
    );
}

#[test]
fn codex() {
    let folder = "tests/fixtures/codex";
    fuzz(targets::transcript, &fixtures(folder, ".jsonl"), 200);
    fuzz(targets::transcript, &fixtures(folder, ".zst"), 200);
    let payloads = fixtures(folder, "payloads.txt").concat();
    let lines = payloads.split(|byte| *byte == b'\n').map(<[u8]>::to_vec);
    fuzz(targets::payload, &lines.collect::<Vec<_>>(), 1000);
}

#[test]
fn gemini_and_copilot() {
    for folder in ["tests/fixtures/gemini", "tests/fixtures/copilot"] {
        fuzz(targets::transcript, &fixtures(folder, ".jsonl"), 200);
        let payloads = fixtures(folder, "payloads.txt").concat();
        let lines = payloads.split(|byte| *byte == b'\n').map(<[u8]>::to_vec);
        fuzz(targets::payload, &lines.collect::<Vec<_>>(), 1000);
    }
}

#[test]
fn opencode_sessions() {
    let database = rusqlite::Connection::open_in_memory().unwrap();
    let sql = fixtures("tests/fixtures/opencode", ".sql").concat();
    let setup = format!("PRAGMA foreign_keys = 0; {}", String::from_utf8_lossy(&sql));
    database.execute_batch(&setup).unwrap();
    let lines = "SELECT group_concat(data, char(10) ORDER BY time_created)
                 FROM (SELECT data, time_created FROM message
                       UNION ALL SELECT data, time_created FROM part)";
    let sample: String = database.query_row(lines, [], |row| row.get(0)).unwrap();
    fuzz(targets::opencode, &[sample.into()], 200);
}

#[test]
fn insights_and_observations() {
    fuzz(targets::rules, &[PROSE.into()], 500);
}

#[test]
fn queries() {
    fuzz(
        targets::query,
        &[PROSE.into(), "\"it's\" AND (a* OR src/db.rs) NEAR".into()],
        500,
    );
}

#[test]
fn secrets() {
    fuzz(targets::redaction, &[PROSE.into()], 1000);
}

#[test]
fn exports() {
    fuzz(
        targets::export,
        &fixtures("tests/fixtures/version-1", "export.jsonl"),
        20,
    );
}

#[test]
fn shell_lines() {
    fuzz(targets::shell, &fixtures(SAMPLES, "shell.txt"), 500);
}

#[test]
fn remember_lines() {
    fuzz(targets::remember, &fixtures(SAMPLES, "reply.txt"), 500);
}

#[test]
fn conclusions() {
    fuzz(targets::conclusion, &fixtures(SAMPLES, "reply.txt"), 500);
}

#[test]
fn answers_to_distill() {
    fuzz(targets::answer, &fixtures(SAMPLES, "answer.txt"), 500);
}

#[test]
fn markdown_items() {
    fuzz(targets::markdown, &fixtures(SAMPLES, "reply.txt"), 500);
}

/// Long runs of the same few pieces, on a stack so small that recursion into them would overflow.
#[test]
fn long_repetitions() {
    const LENGTH: usize = 30_000;
    const STACK_BYTES: usize = 1 << 20;
    for seed in 0..4 * scale() {
        let mut random = Rng::with_seed(seed);
        let lead = &PROSE[..PROSE.floor_char_boundary(random.usize(..PROSE.len()))];
        let unit: String = (0..random.usize(1..5))
            .map(|_| PIECES[random.usize(..PIECES.len())])
            .collect();
        let input = lead.to_string() + &unit.repeat(LENGTH / unit.len());
        for (name, target) in targets::ALL {
            let input = input.clone();
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            let running = thread.spawn(move || target(input.as_bytes())).unwrap();
            assert!(running.join().is_ok(), "{name}, seed {seed}: {unit:?}");
        }
    }
}
