//! Input at and past each limit, under a cap on memory and processor time.

use serde_json::json;

use crate::support::*;

const MIB: usize = 1 << 20;

fn capped(home: &Home, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
    // Windows has no `ulimit`, and macOS refuses this one.
    if cfg!(not(target_os = "linux")) {
        return Ran::of(&mut home.command(arguments), input);
    }
    let script = "ulimit -d 700000 && ulimit -t 120 && exec afterword \"$@\"";
    Ran::of(
        home.program("sh")
            .args(["-c", script, "sh"])
            .args(arguments),
        input,
    )
}

/// The JSON object with a field that brings it to `length` bytes.
fn padded(object: &str, length: usize) -> String {
    let start = format!(
        "{},\"padding\":\"",
        object.trim_end().strip_suffix('}').unwrap()
    );
    format!("{start}{}\"}}", "x".repeat(length - start.len() - 2))
}

fn log(home: &Home) -> String {
    read(home.path.join("afterword/afterword.log"))
}

#[test]
fn a_payload_may_have_64_mib() {
    let home = Home::new();
    capped(
        &home,
        &["hook"],
        padded(r#"{"conversation":"At the limit"}"#, 64 * MIB),
    )
    .hook_output();
    capped(
        &home,
        &["hook"],
        padded(r#"{"conversation":"Past it"}"#, 64 * MIB + 1),
    )
    .hook_output();
    assert_eq!(home.texts(&[]), ["At the limit"]);
    assert_has(&log(&home), "64 MiB");
}

#[test]
fn a_longer_line_is_skipped_and_the_rest_is_read() {
    let home = Home::new();
    let mut session = home.session("s");
    session
        .user("First")
        .assistant("At the limit")
        .assistant("Past it")
        .assistant("Last");
    session.lines[1] = padded(&session.lines[1], 64 * MIB) + "\n";
    session.lines[2] = padded(&session.lines[2], 64 * MIB + 1) + "\n";
    session.save();
    assert_has(&capped(&home, &["import"], "").ok(), "1 line over 64 MiB");
    assert_eq!(home.texts(&[]), ["Last", "At the limit", "First"]);
}

#[test]
fn a_note_may_have_1_mib() {
    let home = Home::new();
    let note = "word ".repeat(MIB / 5) + "z";
    capped(&home, &["capture", "-"], &note).ok();
    assert_has(
        &capped(&home, &["capture", "-"], note.clone() + "z").err,
        "1 MiB",
    );
    assert!(home.texts(&[]) == [note]);
}

#[test]
fn json_may_nest_128_deep() {
    let home = Home::new();
    let nested = |depth: usize| "[".repeat(depth - 1) + &"]".repeat(depth - 1);
    for depth in [128, 129, 1_000_000] {
        capped(
            &home,
            &["hook"],
            format!(
                r#"{{"conversation":"Depth {depth}","more":{}}}"#,
                nested(depth)
            ),
        )
        .hook_output();
    }
    assert_eq!(home.texts(&[]), ["Depth 128"]);
    assert_has(&log(&home), "more than 128 deep");

    let mut session = home.session("s");
    session.user("Before").lines.push(
        format!(
            r#"{{"type":"user","message":{{"content":{}}}}}"#,
            nested(1_000_000)
        ) + "\n",
    );
    session.assistant("After").save();
    assert_has(&capped(&home, &["import"], "").ok(), "2 messages");
}

#[test]
fn a_querys_first_64_terms_are_used() {
    let home = Home::new();
    home.note(&["needle"]);
    let query = |before: usize| {
        (0..before)
            .map(|number| format!("w{number} w{number} "))
            .collect::<String>()
            + "needle"
    };
    assert_has(&capped(&home, &["search", &query(63)], "").ok(), "needle");
    for before in [64, 8000] {
        let ran = capped(&home, &["search", &query(before)], "");
        assert_has(&ran.err, "first 64 distinct terms");
        assert_eq!(ran.ok(), "");
    }
}

#[test]
fn a_huge_message_is_stored_whole() {
    let home = Home::new();
    let text = History::new(0).prose(20_000 * scale().min(30)) + " The last word is zygote.";
    capped(&home, &["hook"], json!({"conversation": text}).to_string()).hook_output();
    assert!(home.texts(&["zygote", "--kind", "message"]) == [text]);
}
