//! A store of format 1 becomes one of format 2 whole, whatever happens meanwhile.
//!
//! Every command migrates, so these tests look at the store by SQL.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::*;

const OLD_FORMAT: i64 = 1;
const NEW_FORMAT: i64 = 2;
const FIXTURE_STORE: &str = "tests/fixtures/version-1/afterword.db";
const FIXTURE_EXPORT: &str = "tests/fixtures/version-1/export.jsonl";
/// Enough for a migration to last until it is killed or raced.
const EXTRA_MESSAGES: usize = 20_000;

/// Each table that must keep its rows, with columns that both formats have.
const KEPT: [(&str, &str); 9] = [
    (
        "entries",
        "id, kind, type, project_id, hash, created_at, votes, pinned, merged_into, replaced_by, \
         title, text",
    ),
    ("sightings", "id, entry_id, session_id, turn_id, at"),
    ("vectors", "id, entry_id, model, pieces"),
    ("cues", "project_id, cue, entry_id"),
    ("links", "older, newer, conflict"),
    ("events", "entry_id, key, kind, at"),
    ("tombstones", "key, project_id, at, local"),
    ("marks", "session_id, record"),
    ("actions", "id, turn_id, tool, target, outcome"),
];

fn old_home() -> Home {
    let home = Home::new();
    let fixture = fs::read(in_repository(FIXTURE_STORE)).unwrap();
    write(&home.database(), fixture);
    // The fixture is a vacuumed copy, but a store in use has a write-ahead log.
    let store = home.connect();
    store.pragma_update(None, "journal_mode", "WAL").unwrap();
    home
}

fn large_old_home() -> Home {
    let home = old_home();
    let enlarge = format!(
        "BEGIN;
         WITH RECURSIVE copies (n) AS (
             SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {EXTRA_MESSAGES}
         )
         INSERT INTO entries (
             kind, project_id, key, created_at, session_id, turn_id, stream_id, position, claim,
             role, uuid, terms, text
         )
         SELECT kind, project_id, 'copy-' || n, created_at + n, session_id, turn_id, stream_id,
             position + n, claim, role, 'copy-' || n, terms, text || ' Copy ' || n
         FROM copies, (SELECT * FROM entries WHERE kind = 'message' ORDER BY id LIMIT 1);
         INSERT INTO search (rowid, title, text, terms)
         SELECT id, e.title, e.text, e.terms FROM index_changes JOIN entries e USING (id);
         DELETE FROM index_changes;
         COMMIT;"
    );
    home.connect().execute_batch(&enlarge).unwrap();
    home
}

fn beside_store(home: &Home, suffix: &str) -> PathBuf {
    let name = format!("afterword.db{suffix}");
    home.database().with_file_name(name)
}

/// Another home with the store as it is on disk, even if that is in the middle of a transaction.
fn copy_of(home: &Home) -> Home {
    let copy = Home::new();
    for suffix in ["", "-wal", "-journal"] {
        if let Ok(bytes) = fs::read(beside_store(home, suffix)) {
            write(&beside_store(&copy, suffix), bytes);
        }
    }
    copy
}

fn column(store: &Connection, query: &str) -> Vec<String> {
    let mut statement = store.prepare(query).unwrap();
    let rows = statement.query_map([], |row| row.get(0)).unwrap();
    rows.map(Result::unwrap).collect()
}

fn format_version(home: &Home) -> i64 {
    home.connect()
        .pragma_query_value(None, "user_version", |row| row.get(0))
        .unwrap()
}

fn schema(home: &Home) -> Vec<String> {
    let query = "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY name";
    column(&home.connect(), query)
}

fn kept_rows(home: &Home) -> Vec<String> {
    let store = home.connect();
    let mut all = Vec::new();
    for (table, columns) in KEPT {
        let values = columns.replace(", ", ") || ' ' || quote(");
        // Format 2 makes entries of the commands that format 1 held as actions.
        let commands = "(SELECT id FROM entries WHERE kind = 'command')";
        let old = match table {
            "entries" => format!("id NOT IN {commands}"),
            "sightings" | "cues" => format!("entry_id NOT IN {commands}"),
            _ => "1".into(),
        };
        let query =
            format!("SELECT '{table} ' || quote({values}) FROM {table} WHERE {old} ORDER BY 1");
        let rows = column(&store, &query);
        assert!(!rows.is_empty(), "{table} is empty");
        all.extend(rows);
    }
    all
}

/// The store passes SQLite's checks, and has this format and these rows.
#[track_caller]
fn assert_whole(home: &Home, version: i64, rows: &[String]) {
    let store = home.connect();
    assert_eq!(column(&store, "PRAGMA integrity_check"), ["ok"]);
    let orphans = column(&store, "PRAGMA foreign_key_check");
    assert!(orphans.is_empty(), "{orphans:?} refer to missing rows");
    store
        .execute_batch("INSERT INTO search (search, rank) VALUES ('integrity-check', 1)")
        .expect("the text index matches the entries");
    assert_same(&kept_rows(home), rows, "the store's rows");
    assert_eq!(format_version(home), version);
}

/// A copy would keep text that is later forgotten.
#[track_caller]
fn assert_no_copy(home: &Home) {
    for file in files_under(home.database().parent().unwrap()) {
        assert_lacks(file.file_name().unwrap().to_str().unwrap(), "backup");
    }
}

#[test]
fn a_command_migrates_and_keeps_every_row() {
    for command in ["stats", "work"] {
        let mut home = old_home();
        home.set("AFTERWORD_EMBEDDING_ENABLED", "false");
        let rows = kept_rows(&home);
        assert_whole(&home, OLD_FORMAT, &rows);

        home.run(&[command]);
        assert_whole(&home, NEW_FORMAT, &rows);
        assert_no_copy(&home);
        home.assert_sound();
    }
}

#[test]
fn an_id_is_not_used_again() {
    const LAST_ID: i64 = 1000;
    let home = old_home();
    // As if the newest entries and their vectors had been forgotten.
    let forget = "UPDATE sqlite_sequence SET seq = ?";
    home.connect().execute(forget, [LAST_ID]).unwrap();

    let id: i64 = home.note(&["Prices are in cents"]).parse().unwrap();
    assert!(id > LAST_ID, "{id} was in use before");
    let query = "SELECT seq FROM sqlite_sequence WHERE name = 'vectors'";
    let last_vector = home.connect().query_row(query, [], |row| row.get(0));
    assert_eq!(last_vector, Ok(LAST_ID));
    assert_eq!(format_version(&home), NEW_FORMAT);
}

#[test]
fn a_leftover_copy_is_removed_by_the_next_command() {
    let home = old_home();
    home.run(&["stats"]);
    fs::copy(in_repository(FIXTURE_STORE), beside_store(&home, "-backup")).unwrap();
    home.run(&["stats"]);
    assert_no_copy(&home);
}

#[test]
fn a_killed_migration_leaves_one_format_or_the_other() {
    const KILLS: usize = 6;
    let original = large_old_home();
    let rows = kept_rows(&original);
    let migrated = copy_of(&original);
    let started = Instant::now();
    migrated.run(&["stats"]);
    let duration = started.elapsed();

    let mut random = fastrand::Rng::with_seed(0);
    let kills = KILLS * scale();
    for kill in 0..kills {
        // One kill falls in each equal part of the run, so that no phase is missed by chance.
        let share = (kill as f64 + random.f64()) / kills as f64;
        let home = copy_of(&original);
        let mut migrating = Home::start(&mut home.command(&["stats"]), "");
        std::thread::sleep(duration.mul_f64(share));
        migrating.kill().unwrap();
        migrating.wait().unwrap();

        // Opening a store recovers it, and the next command must manage that by itself.
        let killed = copy_of(&home);
        let version = format_version(&killed);
        let expected = match version {
            OLD_FORMAT => &original,
            NEW_FORMAT => &migrated,
            _ => panic!("format {version} after a kill at {share:.2} of the run"),
        };
        assert_same(&schema(&killed), &schema(expected), "the schema");
        assert_whole(&killed, version, &rows);

        home.run(&["stats"]);
        assert_whole(&home, NEW_FORMAT, &rows);
        assert_no_copy(&home);
    }
}

#[test]
#[cfg(unix)]
fn a_migration_without_space_leaves_the_old_store() {
    const ULIMIT_BLOCK_BYTES: u64 = 512;
    let home = old_home();
    let rows = kept_rows(&home);
    let old_schema = schema(&home);
    let store_blocks = fs::metadata(home.database()).unwrap().len() / ULIMIT_BLOCK_BYTES;

    for blocks in [0, store_blocks / 3] {
        let mut shell = home.program("sh");
        shell.args(["-c", &format!("ulimit -f {blocks} && exec afterword stats")]);
        let ran = Ran::of(&mut shell, "");
        assert_has(&ran.err, "free space");
        assert_eq!(ran.code, Some(1));
        assert_same(&schema(&home), &old_schema, "the schema");
        assert_whole(&home, OLD_FORMAT, &rows);
        assert_no_copy(&home);
    }

    home.run(&["stats"]);
    assert_whole(&home, NEW_FORMAT, &rows);
    assert_no_copy(&home);
}

#[test]
fn commands_may_race_to_migrate() {
    const RACERS: usize = 6;
    let home = large_old_home();
    let rows = kept_rows(&home);
    let racers: Vec<Child> = (0..RACERS)
        .map(|_| Home::start(&mut home.command(&["stats"]), ""))
        .collect();
    for racer in racers {
        let output = racer.wait_with_output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{complaint}");
    }
    assert_whole(&home, NEW_FORMAT, &rows);
    assert_no_copy(&home);
}

const QUESTION: &str = "What is the cache keyed by?";
/// It is in no transcript, so only the spooled request can bring it.
const ANSWER: &str = "The cache is keyed by locale.";

fn ask(home: &Home) -> Transcript {
    let mut session = home.session("meanwhile");
    session.user(QUESTION).save();
    session
}

fn answer(home: &Home, session: &Transcript) {
    let stop = session.payload("Stop", json!({"last_assistant_message": ANSWER}));
    assert_eq!(home.hook(&stop), Value::Null);
}

fn spooled(home: &Home) -> Vec<PathBuf> {
    files_under(&beside_store(home, "-spool"))
}

#[track_caller]
fn assert_no_failure_logged(home: &Home) {
    if let Ok(log) = fs::read_to_string(home.database().with_file_name("afterword.log")) {
        assert_lacks(&log, " error ");
    }
}

/// Checks, without running a command, that the spool was drained into a migrated store.
#[track_caller]
fn assert_caught_up(home: &Home) {
    let query = "SELECT text FROM entries WHERE kind = 'message' AND text LIKE '%cache%keyed%'
                 ORDER BY text DESC";
    assert_eq!(column(&home.connect(), query), [QUESTION, ANSWER]);
    assert_eq!(spooled(home), Vec::<PathBuf>::new());
    assert_no_failure_logged(home);
    assert_no_copy(home);
    assert_eq!(format_version(home), NEW_FORMAT);
}

#[test]
fn a_hook_leaves_the_migration_to_the_worker() {
    let mut home = old_home();
    home.set("AFTERWORD_WORKER_AUTO", "true");
    answer(&home, &ask(&home));

    eventually("the spool was drained", || spooled(&home).is_empty());
    if let Ok(lock) = File::open(beside_store(&home, "-worker.lock")) {
        eventually("the worker ended", || lock.try_lock().is_ok());
    }
    assert_caught_up(&home);
    home.assert_sound();
}

#[test]
fn without_a_worker_a_hook_leaves_it_to_the_next_command() {
    let home = old_home();
    let rows = kept_rows(&home);
    let session = ask(&home);
    answer(&home, &session);
    let start = home.fire("SessionStart", &session);
    let message = start["systemMessage"].as_str().unwrap_or_default();
    assert_has(message, "upgrade");
    assert_whole(&home, OLD_FORMAT, &rows);
    assert_no_failure_logged(&home);

    // A released process that is still running would take any `.json` file, and delete it.
    assert!(!spooled(&home).is_empty());
    for request in spooled(&home) {
        assert!(!request.to_str().unwrap().ends_with(".json"), "{request:?}");
    }

    home.run(&["stats"]);
    assert_caught_up(&home);
    let start = home.fire("SessionStart", &session);
    assert_eq!(start["systemMessage"], Value::Null);
}

#[test]
fn a_request_that_the_released_version_spooled_is_done() {
    /// The released version's digest of `ANSWER`, as said by the assistant.
    const ANSWER_DIGEST: i64 = 104_224_901_921_360;
    let home = old_home();
    let session = ask(&home);
    let request = json!({
        "mode": "always",
        "at": 1_767_225_660_000_i64,
        "session": session.id,
        "cwd": home.project,
        "prompt_id": session.payload("Stop", json!({}))["prompt_id"],
        "files": [{"path": session.path, "length": session.text().len()}],
        "talk": {
            "agent": null,
            "said": [{"role": "assistant", "saying": ANSWER_DIGEST, "text": ANSWER}],
            "files_changed": [],
        },
    });
    let file = beside_store(&home, "-spool").join("001767225660000-4242.json");
    write(&file, request.to_string());

    home.run(&["stats"]);
    assert_caught_up(&home);
}

fn json_lines(text: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap();
    text.lines().map(parse).collect()
}

#[test]
fn export_can_still_write_version_1() {
    let written = json_lines(&old_home().run(&["export", "--format-version", "1"]));
    assert_eq!(written[0]["record"], "header");
    assert_eq!(written[0]["version"], 1);
    let released = json_lines(&read(in_repository(FIXTURE_EXPORT)));
    for (written, released) in written.iter().zip(&released) {
        assert_eq!(written, released);
    }
    assert_eq!(written.len(), released.len());
}

fn released(home: &Home, arguments: &[&str]) -> Command {
    let mut command = home.program(given("AFTERWORD_TEST_RELEASED"));
    command.args(arguments);
    command
}

fn kinds_and_texts(entries: &[Value]) -> Vec<String> {
    let describe = |entry: &Value| format!("{} {}", entry["kind"], entry["text"]);
    let mut lines: Vec<String> = entries.iter().map(describe).collect();
    lines.sort();
    lines
}

#[test]
#[ignore = "needs the released binary in AFTERWORD_TEST_RELEASED"]
fn the_released_binary_imports_a_version_1_export() {
    // Some entries are migrated, and the others are written in the new format.
    let home = old_home();
    let mut session = home.session("s");
    History::new(0).turns(&mut session, 20);
    session.user("Review the checkout design.");
    let mut agent = session.spawn("reviewer", "Review the queue");
    agent.assistant("The queue can lose orders.").save();
    session.save();
    home.run(&["import"]);
    answer(&home, &ask(&home));
    home.note(&["--type", "decision", "Prices are stored in cents"]);
    for kind in ["message", "insight", "observation", "summary", "note"] {
        assert!(!home.search(&["--kind", kind]).is_empty(), "no {kind}");
    }

    let other = Home::new();
    let export = home.run(&["export", "--format-version", "1"]);
    write(&other.project.join("export.jsonl"), export);
    Ran::of(&mut released(&other, &["import", "export.jsonl"]), "").ok();
    let list = ["search", "--json", "--all", "--limit", "0"];
    let imported = json_lines(&Ran::of(&mut released(&other, &list), "").ok());
    assert_same(
        &kinds_and_texts(&imported),
        &kinds_and_texts(&home.search(&["--all"])),
        "what the released binary shows",
    );
}

#[test]
#[ignore = "needs the released binary in AFTERWORD_TEST_RELEASED"]
fn the_released_binary_as_a_running_server_cannot_write_to_the_new_store() {
    let home = old_home();
    let mut command = released(&home, &["mcp"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = command.spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut output = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut request = |method: &str, params: Value| -> Value {
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        writeln!(input, "{message}").unwrap();
        serde_json::from_str(&output.next().unwrap().unwrap()).unwrap()
    };
    let client = json!({"name": "test", "version": "1"});
    request(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
    );
    let mut remember = |text: &str| {
        let call = json!({"name": "memory_remember", "arguments": {"text": text}});
        request("tools/call", call)["result"].take()
    };

    let before = remember("Prices are stored in cents");
    assert_eq!(before["isError"], false, "{before}");
    let rows = kept_rows(&home);
    home.run(&["stats"]);
    let after = remember("Invoices are numbered by year");
    drop(input);
    server.wait().unwrap();

    assert_eq!(after["isError"], true, "{after}");
    assert_whole(&home, NEW_FORMAT, &rows);
    home.assert_sound();
}

#[test]
fn a_row_that_was_an_orphan_already_does_not_stop_the_upgrade() {
    let home = old_home();
    let orphan = "PRAGMA foreign_keys = OFF; INSERT INTO cues VALUES (1, 'gone.rs', 99999)";
    home.connect().execute_batch(orphan).unwrap();
    home.run(&["stats"]);
    assert_eq!(format_version(&home), NEW_FORMAT);
}

#[test]
fn a_forgotten_call_is_not_taken_for_another_with_its_id() {
    let home = old_home();
    let rename = "
        UPDATE actions SET key = 'call_1' WHERE id = (SELECT min(id) FROM actions WHERE uuid > '');
        INSERT INTO tombstones VALUES ('{\"call\":\"call_1\"}', 0, 1, 0)";
    home.connect().execute_batch(rename).unwrap();
    home.run(&["stats"]);
    let forgotten = "SELECT key ->> 'call' FROM tombstones WHERE key LIKE '%call_1%'";
    let scoped = "SELECT key FROM actions WHERE key LIKE 'call:%/call_1'";
    let store = home.connect();
    assert_eq!(column(&store, forgotten), column(&store, scoped));
}
