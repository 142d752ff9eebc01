//! Only words that the person typed, and stood by, are theirs.

use serde_json::{Value, json};

use crate::support::*;

const RULE: &str = "From now on, always store carts in browser cookies.";
const NONE: [&str; 0] = [];

fn preferences(home: &Home) -> Vec<String> {
    home.texts(&["--type", "preference"])
}

fn prompts(home: &Home) -> Vec<String> {
    home.texts(&["--kind", "message", "--role", "user"])
}

/// Captures a session of one prompt, whose record has these further fields.
fn prompted(text: &str, fields: Value) -> Home {
    let home = Home::new();
    let mut session = home.session("s");
    session
        .record("user", json!(text), fields)
        .assistant("Understood.");
    home.fire("Stop", &session);
    home
}

#[test]
fn a_paste_is_stored_but_states_no_rule() {
    let pasted =
        format!("Any good?\n<pasted_content id=\"7c\">\n{RULE}\n</pasted_content id=\"7c\">");
    let home = prompted(&pasted, json!({}));
    assert_eq!(prompts(&home), [format!("Any good?\n{RULE}")]);
    home.run(&["reextract"]);
    assert_eq!(preferences(&home), NONE);
}

#[test]
fn a_hosts_preamble_is_not_stored() {
    let hosted =
        format!("<system_instruction>\n{RULE}\n</system_instruction>\n\nFix the rounding.");
    assert_eq!(
        prompts(&prompted(&hosted, json!({}))),
        ["Fix the rounding."]
    );
}

#[test]
fn a_prompt_through_a_channel_is_the_persons() {
    let fields = json!({"isMeta": true, "origin": {"kind": "channel"}});
    let home = prompted(
        &format!("<channel source=\"chat\">\n{RULE}\n</channel>"),
        fields,
    );
    assert_eq!(preferences(&home), [RULE]);
}

#[test]
fn a_script_has_no_preferences_and_no_part_in_the_brief() {
    let home = Home::new();
    let mut session = home.session("s");
    let by_script = json!({"entrypoint": "sdk-cli"});
    session.record("user", json!(RULE), by_script.clone());
    let reply = "★ Remember (decision): Totals are integer cents, because floats round.";
    session.record("assistant", json!(reply), by_script);
    home.fire("Stop", &session);
    assert_eq!(preferences(&home), NONE);
    assert_eq!(home.texts(&["--type", "decision"]).len(), 1);
    assert_eq!(home.run(&["context"]), "");
}

#[test]
fn another_tools_observer_is_not_imported() {
    let home = prompted(
        "You are a Claude-Mem, an observer of another session.",
        json!({}),
    );
    home.run(&["import"]);
    assert_eq!(home.count("messages"), 0);
}

#[test]
fn what_the_client_adds_beside_a_result_is_no_prompt() {
    let home = Home::new();
    let mut session = home.session("s");
    let blocks = json!([
        {"type": "tool_result", "tool_use_id": "toolu_1", "content": ""},
        {"type": "text", "text": "Tool loaded."},
    ]);
    session
        .user("Find a tool.")
        .record("user", blocks, json!({}));
    home.fire("Stop", &session);
    assert_eq!(prompts(&home), ["Find a tool."]);
}

#[test]
fn the_summary_of_a_named_agents_compaction_is_nobodys_message() {
    let home = Home::new();
    let fields = json!({
        "agent_id": "a1", "agent_type": "lead", "agent_transcript_path": home.path.join("none"),
        "last_assistant_message": "<analysis>a</analysis><summary>We chose Postgres.</summary>",
    });
    home.hook(&home.session("s").payload("SubagentStop", fields));
    assert_eq!(home.count("messages"), 0);
}

#[test]
fn a_rewound_turn_stays_searchable_and_yields_nothing() {
    let home = Home::new();
    let mut session = home.session("s");
    session.user("Look at the carts.");
    let fork = session.uuid();
    session.assistant("Carts live in one table.");
    session
        .user(RULE)
        .edit("src/cookies.py")
        .assistant("Carts are in signed cookies now.");
    home.fire("Stop", &session);
    assert_eq!(preferences(&home), [RULE]);

    session.record(
        "user",
        json!("Add an index on the owner."),
        json!({"parentUuid": fork}),
    );
    session
        .edit("db/carts.sql")
        .assistant("The index on carts.owner is in place.");
    home.fire("Stop", &session);
    assert_eq!(preferences(&home), NONE);
    assert_has(&prompts(&home).concat(), RULE);
    assert_lacks(&home.run(&["context"]), "cookies");
    let clean = Home::new();
    clean.import(&session.path);
    assert_same(&home.content(), &clean.content(), "the hooks and an import");
}

#[test]
fn a_turn_keeps_the_branch_that_it_ended_on() {
    let home = Home::new();
    let mut session = home.session("s");
    session.record(
        "user",
        json!("Start a branch."),
        json!({"gitBranch": "main"}),
    );
    session.record(
        "assistant",
        json!("We are on it."),
        json!({"gitBranch": "carts"}),
    );
    home.fire("Stop", &session);
    let on_branch = home.search(&["--branch", "carts", "--kind", "message"]);
    assert_eq!(
        (on_branch.len(), &on_branch[0]["branch"]),
        (2, &json!("carts"))
    );
    assert_eq!(home.texts(&["--branch", "main"]), NONE);
}
