//! Seeded mutation fuzzing of the parsers: none may panic, or take more than linear time.
//! `AFTERWORD_TEST_SCALE` multiplies the number of inputs.

use std::io::Write;
use std::time::Instant;

use fastrand::Rng;

use crate::config::Config;
use crate::domain::{Message, Place, Role, command};
use crate::extract::{self, Turn};
use crate::host::{self, CLAUDE_CODE, Integration};
use crate::recall::query::Query;
use crate::store::{Filter, Store};
use crate::transcript::{Bookmark, Event, ReadOptions};
use crate::{redact, text};

#[rustfmt::skip]
const PIECES: [&str; 49] = [
    "\n", "\r\n", "\n\n", " ", ". ", ": ", "\"", "'", "\\", "`", "```", "**", "*", "_", "- ", "> ", "# ", "{", "}", "[",
    "](", "<", "\0", "\x1b[", "\u{FEFF}", "é", "İ", "数据", "。", "🦀", "\\ud83d", "null", "-1e999", "★ Insight ", "───",
    "<private>", "</private>", "password=", "://a:", "@", "sk-", "eyJ", "-----BEGIN PRIVATE KEY-----", "C++", "aB",
    "Root cause: ", "Never ", "We chose ", "\n★ Remember (howto, replaces #1): ",
];
const PROSE: &str = "From now on, never log tokens.\n## Key design decisions\n- We chose `jobs.rs` over [Redis](u) because \
    it is simpler.\nFound it. The upload fails because nginx limits bodies, as of 5 March 2026.\n\
    `★ Insight ─────`\nThe pool at postgres://app:hunter22@db hands out closed connections.\n`───────`\n\
    export API_KEY=\"sk-ant-0123456789abcdefghijklmn\" <private>Ada</private>\nerror[E0308]: mismatched types";

type Target = fn(&[u8]);

fn payload(bytes: &[u8]) {
    if let Ok(json) = crate::hook::input::read(bytes) {
        let _ = CLAUDE_CODE.read_hook(&json, false);
    }
}

fn transcript(bytes: &[u8]) {
    let config = Config::default();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let Ok(Some(opened)) = host::open_transcript(file.path(), Some(&"session".into())) else {
        return;
    };
    let options = ReadOptions {
        header: &opened.header,
        config: &config,
        whole_turns: false,
        deadline: None,
        until: None,
    };
    let Ok(piece) = opened.transcript.read(&Bookmark::default(), &options) else {
        return;
    };
    let mut messages = Vec::new();
    let mut actions = Vec::new();
    for event in piece.events {
        match event {
            Event::Message { message, .. } => messages.push(message),
            Event::Call(action) => actions.push(action),
            Event::Result { result, .. } => {
                if let Some(action) = actions.last_mut() {
                    action.result = result;
                }
            }
            _ => {}
        }
    }
    actions.truncate(1000);
    extract::findings(&Turn::new(&messages, &actions, &[]), &config);
}

fn rules(bytes: &[u8]) {
    let (text, config) = (String::from_utf8_lossy(bytes), Config::default());
    let message = |role| {
        let place = Place {
            role: Some(role),
            ..Place::default()
        };
        Message::new(place, text.to_string())
    };
    let messages = [message(Role::User), message(Role::Assistant)];
    let turn = Turn::new(&messages, &[], &[]);
    let findings = extract::findings(&turn, &config);
    extract::summary::of_turn(&turn, None, &findings, &config);
    let cutter = text::cut::Cutter::new(
        findings
            .iter()
            .take(3)
            .map(|finding| finding.content.text.as_str()),
    )
    .unwrap();
    let _ = (
        cutter.cut(&text, ""),
        text::hash::content(&text),
        text::words::index_terms(&text),
    );
    let _ = (
        extract::insight::remainder(&text, &config.insights),
        command::error_line(&text, true),
    );
}

fn query(bytes: &[u8]) {
    thread_local!(static STORE: Store = Store::in_memory("".as_ref()).unwrap());
    let text = String::from_utf8_lossy(bytes);
    let query = Query::parse(&text);
    for phrase in query
        .terms
        .iter()
        .flat_map(|term| term.loose.iter().chain([&term.phrase]))
        .chain(&query.required)
    {
        STORE
            .with(|store| store.newest_matches(phrase, &[], crate::domain::EntryId(1), 1))
            .unwrap();
    }
    crate::recall::period::Period::of(&text);
    crate::recall::snippet::snippet(&text, &query, 200, str::to_string);
}

fn redaction(bytes: &[u8]) {
    let secret = concat!("ghp_", "0123456789abcdefghijklmnopqrstuvwxyz");
    let text = String::from_utf8_lossy(bytes);
    assert!(!redact::redact(&format!("{text} {secret} {text}")).contains(secret));
}

/// Through the whole importer, since a line that parses may still make no sense.
fn export(bytes: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let [config, database, data, cache, file] =
        ["config", "store", "data", "cache", "export"].map(|name| folder.path().join(name));
    std::fs::write(&file, bytes).unwrap();
    let store = Store::in_memory(&database).unwrap();
    let app = crate::app::App {
        paths: crate::paths::Paths {
            config,
            database,
            data,
            cache,
        },
        config: Config::default(),
        store,
    };
    let _ = crate::share::import::run(&app, &[file], &|_, _| Ok(()), |_, _| ());
    assert_eq!(app.store.damage().unwrap(), [""; 0]);
    let all = app
        .store
        .newest_filtered(&Filter::default(), 1_000_000)
        .unwrap();
    app.store.entries(&all).unwrap();
}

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

fn fuzz(target: Target, samples: &[Vec<u8>], rounds: u64) {
    let scale = std::env::var("AFTERWORD_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    for seed in 0..rounds * scale {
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
        payload,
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
        transcript,
        &fixtures("tests/fixtures/recorded/scenarios", ".jsonl"),
        200,
    );
}

#[test]
fn insights_and_observations() {
    fuzz(rules, &[PROSE.into()], 500);
}

#[test]
fn queries() {
    fuzz(
        query,
        &[PROSE.into(), "\"it's\" AND (a* OR src/db.rs) NEAR".into()],
        500,
    );
}

#[test]
fn secrets() {
    fuzz(redaction, &[PROSE.into()], 1000);
}

#[test]
fn exports() {
    fuzz(
        export,
        &fixtures("tests/fixtures/version-1", "export.jsonl"),
        20,
    );
}

/// Long runs of the same few pieces. Those on which ten times the length takes over thirty times
/// as long are printed, but fail nothing: the machine may be busy.
#[test]
fn long_repetitions() {
    let targets: [(&str, Target); 5] = [
        ("payload", payload),
        ("transcript", transcript),
        ("rules", rules),
        ("query", query),
        ("redaction", redaction),
    ];
    let scale = std::env::var("AFTERWORD_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    for seed in 0..4 * scale {
        let mut random = Rng::with_seed(seed);
        let lead = &PROSE[..PROSE.floor_char_boundary(random.usize(..PROSE.len()))];
        let unit: String = (0..random.usize(1..5))
            .map(|_| PIECES[random.usize(..PIECES.len())])
            .collect();
        for (name, target) in targets {
            let [short, long] = [9000, 90_000].map(|length| {
                let (input, start) = (
                    lead.to_string() + &unit.repeat(length / unit.len()),
                    Instant::now(),
                );
                target(input.as_bytes());
                start.elapsed()
            });
            if long > 30 * short && long.as_millis() > 50 {
                println!("{name}: {short:?}, then {long:?}, on seed {seed}: {unit:?}");
            }
        }
    }
}
