//! Search that gives one hit a turn, phrases in quotes, and saying that nothing matches.

use serde_json::{Value, json};

use crate::support::*;

const DAY: i64 = 24 * 60 * 60;

/// With the default limit, where `Home::search` asks for every row.
fn best(home: &Home, arguments: &[&str]) -> Vec<Value> {
    home.json(&[&["search"], arguments].concat())
}

fn best_texts(home: &Home, arguments: &[&str]) -> Vec<String> {
    let text = |hit: &Value| hit["text"].as_str().unwrap().to_string();
    best(home, arguments).iter().map(text).collect()
}

fn exchange(home: &Home, session: &str, day: i64, prompt: &str, reply: &str) {
    let mut session = home.session(session);
    session.clock += day * DAY;
    home.fire("Stop", session.user(prompt).assistant(reply));
}

#[test]
fn a_turn_is_one_hit_and_shows_its_answer() {
    let home = Home::new();
    let answer =
        "The upload timeout comes from the proxy, which closes a connection after a minute.";
    let mut session = home.session("s");
    session
        .user("Why the upload timeout?")
        .assistant("Let me check the upload timeout.")
        .edit("proxy.conf")
        .assistant(answer);
    home.fire("Stop", &session);
    home.run(&["import"]);

    assert_eq!(best_texts(&home, &["upload timeout"]), [answer]);
    for every_row in [["--limit", "0"], ["--kind", "message"], ["--recent", "9"]] {
        let hits = best(&home, &[&["upload timeout"], &every_row[..]].concat());
        assert!(hits.len() >= 3, "{every_row:?}");
    }
    assert!(best(&home, &["upload", "--role", "assistant"]).len() >= 2);
    // Only the summary knows which files changed.
    assert_eq!(best(&home, &["conf"])[0]["kind"], "summary");
}

#[test]
fn a_hit_shows_its_date_its_session_and_its_best_passage() {
    let home = Home::new();
    let reply = format!(
        "The ledger is large. {}\n\n- Vacuum the ledger index weekly.\n- Then rest.",
        "Nothing else is of note here. ".repeat(30)
    );
    exchange(&home, "60cacdf6-1234", 1, "Any advice?", &reply);
    let out = home.run(&["search", "vacuum ledger"]);
    assert_has(&out, "· shop · 2026-01-02, ");
    assert_has(
        &out,
        "· session 60cacdf6\n  …Vacuum the ledger index weekly.",
    );
}

#[test]
fn the_later_answer_comes_first_unless_a_time_is_named() {
    let home = Home::new();
    let old = "The queue backend is Redis, and the queue backend is set in queue.toml.";
    let new = "The queue backend is Postgres from here on.";
    exchange(&home, "old", 0, "Set up the queue backend.", old);
    exchange(&home, "new", 60, "Change the queue backend.", new);
    assert_eq!(best_texts(&home, &["Which queue backend?"]), [new, old]);
    let then = "Which queue backend in January 2026?";
    assert_eq!(best_texts(&home, &[then]), [old, new]);
}

#[test]
fn pins_votes_and_replacements_move_notes() {
    let home = Home::new();
    let ids = ["red", "tan", "sky"].map(|name| home.note(&[&format!("The banner is {name}.")]));
    let order = || -> Vec<String> {
        let hits = best(&home, &["What is the banner?"]);
        hits.iter().map(|hit| hit["id"].to_string()).collect()
    };
    assert_eq!(order()[0], ids[2]);
    home.run(&["feedback", &ids[2], "down"]);
    assert_eq!(order()[2], ids[2]);
    home.run(&["pin", &ids[0]]);
    assert_eq!(order()[0], ids[0]);
    let newer = home.note(&[
        "The banner has been dropped from every page.",
        "--replaces",
        &ids[1],
    ]);
    let place = |id: &String| order().iter().position(|other| other == id);
    assert!(place(&newer) < place(&ids[1]));
}

#[test]
fn a_memory_is_shown_for_the_message_that_repeats_it() {
    let home = Home::new();
    let body = "Vacuum the ledger table weekly, or its index doubles in size.";
    exchange(&home, "s", 0, "The ledger index!", &insight(body));
    assert_eq!(best_texts(&home, &["vacuum ledger index"]), [body]);
}

#[test]
fn a_summary_is_found_where_no_message_is_kept() {
    let home = Home::new();
    home.configure("capture.messages", "false");
    let mut session = home.session("s");
    session
        .user("Why is checkout slow?")
        .edit("cart.rs")
        .assistant("It ran one query for each item.");
    home.fire("Stop", &session);
    home.run(&["import"]);
    let hits = best(&home, &["checkout"]);
    assert!(hits.len() == 1 && hits[0]["kind"] == "summary", "{hits:?}");
    assert_eq!(best(&home, &["checkout", "--type", "session"]).len(), 1);
}

#[test]
fn a_sub_agents_report_is_found_and_comes_after_an_answer() {
    let home = Home::new();
    let answer = "The zygote is slow because it loads every font.";
    exchange(&home, "old", 0, "What of it?", answer);
    let report = "The zygote is slow because of the quagga module, which scans the whole disk.";
    let input =
        json!({"description": "Look", "prompt": "Look around.", "subagent_type": "Explore"});
    let facts = json!({"agentId": "a1", "content": [{"type": "text", "text": report}]});
    let mut session = home.session("new");
    session
        .user("Have a look.")
        .tool("Agent", input, false, report, facts)
        .assistant("Done.")
        .save();
    home.run(&["import"]);
    assert_eq!(best_texts(&home, &["zygote slow"]), [answer, report]);
    assert_eq!(best_texts(&home, &["quagga"]), [report]);
}

#[test]
fn a_giant_turn_hides_no_other() {
    let home = Home::new();
    exchange(&home, "old", 0, "What of it?", "The zygote is slow.");
    let mut session = home.session("new");
    session.user("Go through every zygote.");
    for number in 0..700 {
        session.assistant(&format!("Zygote {number} is done."));
    }
    session.assistant(&("Filler goes here. ".repeat(3000) + "The last zygote is a quagga."));
    session.save();
    home.run(&["import"]);
    assert!(best_texts(&home, &["zygote"]).contains(&"The zygote is slow.".into()));
    assert_has(&home.run(&["search", "quagga"]), "is a quagga.");
}

#[test]
fn a_phrase_in_quotes_is_required() {
    let home = Home::new();
    let exact = "Keep the lock order: accounts, then the ledger.";
    home.note(&[exact]);
    home.note(&["Order a new lock for the ledger room."]);
    assert_eq!(best_texts(&home, &["ledger \"lock order\""]), [exact]);
    assert_eq!(home.texts(&["ledger \"accounts\""]), [exact]);

    let missing = "\"ledger lock\"";
    home.refuses(&["search", "--json", missing], 0, "nothing has the exact");
    assert_eq!(best(&home, &[missing]).len(), 2);
    let answer = Mcp::connect(&home).call("memory_search", json!({"query": missing}));
    assert_has(&answer.unwrap(), "nothing has the exact");
}

#[test]
fn a_poor_match_is_called_one() {
    let home = Home::new();
    home.note(&["The cache is keyed by locale."]);
    let poor = "sourdough starter hydration cache recipe";
    home.refuses(&["search", poor], 0, "nothing matches well");
    assert_eq!(home.attempt(&["search", "cache locale"]).err, "");
}

#[test]
#[ignore = "needs the model in AFTERWORD_TEST_MODEL"]
fn an_unknown_id_finds_nothing_and_a_paraphrase_its_note() {
    let home = Home::with_model();
    exchange(&home, "s", 0, "6", "Done: 6.");
    let money = "Prices are stored as integer cents to avoid floating point rounding.";
    home.note(&[money]);
    home.note(&["The login page redirects to the dashboard."]);
    home.run(&["work"]);
    home.refuses(&["search", "deadbeef12"], 0, "Nothing found");
    assert!(home.search(&["deadbeef12"]).is_empty());
    let paraphrase = "how do we represent money amounts";
    assert_eq!(best_texts(&home, &[paraphrase])[0], money);

    let unembedded = "Refund rounding errors are fixed in the ledger.";
    home.note(&[unembedded]);
    assert_eq!(
        best_texts(&home, &["refund rounding errors"])[0],
        unembedded
    );
}

#[test]
fn over_mcp_this_sessions_words_are_marked_and_come_last() {
    let mut home = Home::new();
    exchange(&home, "earlier", 0, "It hangs.", "The export held a lock.");
    exchange(
        &home,
        "current",
        9,
        "Why does the export hang?",
        "A slow disk?",
    );
    home.set("CLAUDE_CODE_SESSION_ID", "current");
    let arguments = json!({"query": "why does the export hang"});
    let answer = Mcp::connect(&home)
        .call("memory_search", arguments)
        .unwrap();
    let hits: Vec<&str> = answer
        .lines()
        .filter(|line| line.starts_with("[#"))
        .collect();
    assert_has(hits[0], "session earlier]");
    assert_has(hits[1], "this session]");
}
