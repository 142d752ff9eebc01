//! The commands that were run, and the errors that only their output held.

use serde_json::json;

use crate::support::*;

const MIGRATE: &str = "npm run migrate";
const ERROR: &str = "ConnectionError: walrus socket refused the handshake";
const CAUSE: &str = "The database is not up, so I will start it.";

fn session(home: &Home) -> Transcript {
    let mut session = home.session("s");
    let output = format!("Loading the pelican plan\n{ERROR}\nfatal: narwhal pool is closed");
    session
        .user("Bring the schema up to date")
        .passes("ls -la && git status", "clean")
        .fails(MIGRATE, &output)
        .assistant(CAUSE)
        .passes("docker compose up -d db", "Started")
        .passes(MIGRATE, "Done")
        .assistant("The schema is current now.")
        .user("Once more, please")
        .passes("npm run migrate 2>&1 | tail -5", "Done")
        .assistant("Nothing was left to do.")
        .save();
    session
}

fn imported() -> Home {
    let home = Home::new();
    home.import(&session(&home).path);
    home
}

#[test]
fn repeats_fold_and_only_a_filter_shows_them() {
    let home = imported();
    let passed = home.search(&["--outcome", "passed", "migrate"]);
    assert_eq!(passed.len(), 1);
    assert_eq!(passed[0]["sighting_count"], 2);
    assert_eq!(passed[0]["text"], "npm run migrate 2>&1 | tail -5");
    assert_eq!(home.texts(&["--kind", "command"]).len(), 3);
    assert!(home.search(&["docker"]).is_empty());
    assert!(home.search(&[]).iter().all(|hit| hit["kind"] != "command"));
    assert_lacks(&home.run(&["export", "--format", "html"]), "docker compose");
    let old = home.run(&["export", "--format-version", "1"]);
    assert_lacks(&old, r#""kind":"command""#);
    home.refuses(&["search", "--outcome", "void"], 2, "passed, failed");
}

#[test]
fn an_error_is_found_with_the_turn_that_ended_it() {
    let home = imported();
    let failed = &home.search(&["--kind", "command", "narwhal"])[0];
    assert_eq!(failed["outcome"], "failed");
    assert_eq!(
        failed["error"],
        format!("{ERROR}\nfatal: narwhal pool is closed")
    );
    assert_has(
        &home.run(&["show", &failed["resolved_in"].to_string()]),
        CAUSE,
    );
    assert!(!home.is_on_disk("pelican"));

    let mut mcp = Mcp::connect(&home);
    let plain = mcp.call("memory_search", json!({"query": "walrus socket"}));
    assert_has(&plain.unwrap(), "A failed command has these words");
    let asked = json!({"query": "walrus socket", "outcome": "failed"});
    assert_has(&mcp.call("memory_search", asked).unwrap(), ERROR);

    let again = json!({"tool_name": "Bash", "error": format!("Exit code 1\n{ERROR}")});
    let told = home.injected("PostToolUseFailure", &home.session("later"), again);
    assert_has(&told, "passed after `docker compose up -d db`");
    assert_has(&told, CAUSE);
}

#[test]
fn they_are_the_same_however_they_arrive() {
    let home = imported();
    let split = Home::new();
    let whole = session(&split);
    for length in 1..=whole.lines.len() {
        write(&whole.path, whole.lines[..length].concat());
        split.fire("Stop", &whole);
    }
    assert_same(&split.content(), &home.content(), "a record at a time");

    let other = Home::new();
    let export = other.path.join("export.jsonl");
    write(&export, home.run(&["export"]));
    other.import(&export);
    assert_same(&other.content(), &home.content(), "through an export");
}

#[test]
fn a_forgotten_command_stays_forgotten() {
    let home = imported();
    let older = home.path.join("older.jsonl");
    write(&older, home.run(&["export"]));
    home.run(&[
        "forget",
        &home.id(&["--kind", "command", "narwhal"]),
        "--yes",
    ]);
    home.run(&[
        "forget",
        &home.id(&["--kind", "command", "docker"]),
        "--yes",
    ]);
    home.import(&older);
    home.run(&["reextract"]);
    for word in ["narwhal", "walrus", "docker"] {
        assert!(!home.is_on_disk(word), "{word}");
    }
    home.assert_sound();
}

#[test]
fn forgetting_a_message_takes_its_secret_out_of_commands() {
    let home = Home::new();
    let mut session = home.session("s");
    session
        .user("Log in with ocelot4711x please")
        .passes("./login ocelot4711x", "Welcome")
        .assistant("Logged in.")
        .save();
    home.import(&session.path);
    home.run(&["forget", &home.id(&["--role", "user"]), "--yes"]);
    assert!(!home.is_on_disk("ocelot4711x"));
}

#[test]
fn looking_again_is_not_offered_as_a_fix() {
    const MISSING: &str = "ls: cannot access 'walrus': No such file or directory";
    let home = Home::new();
    let mut session = home.session("s");
    session
        .user("Add the walrus module")
        .fails("ls walrus", MISSING)
        .edit("walrus/mod.rs")
        .passes("ls walrus", "mod.rs")
        .assistant("The module is there.")
        .save();
    home.import(&session.path);
    let again = json!({"tool_name": "Bash", "error": format!("Exit code 2\n{MISSING}")});
    let told = home.injected("PostToolUseFailure", &home.session("later"), again);
    assert_eq!(told, "");
}
