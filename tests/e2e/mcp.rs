//! The MCP server, over its real stdio.

use serde_json::json;

use crate::support::*;

#[test]
fn it_answers_the_recorded_opening_and_ends_with_its_input() {
    let home = Home::new();
    let mut mcp = Mcp::start(&home);
    let recorded =
        read(in_repository(crate::recorded::SCENARIOS).join("mcp/client-to-server.jsonl"));
    let discover: serde_json::Value =
        serde_json::from_str(recorded.lines().next().unwrap()).unwrap();
    assert_eq!(discover["method"], "server/discover");
    mcp.send(&discover);
    assert_eq!(mcp.receive()["id"], discover["id"]);
    assert_eq!(
        mcp.initialise()["result"]["serverInfo"]["name"],
        "afterword"
    );
    let listed = mcp.request("tools/list", json!({}));
    let names: Vec<&str> = listed["result"]["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["name"].as_str().unwrap())
        .collect();
    assert_eq!(
        names,
        [
            "search", "get", "context", "capture", "remember", "feedback", "stats", "sessions",
            "blame"
        ]
        .map(|name| format!("memory_{name}"))
    );
    assert!(mcp.close());
    assert!(Mcp::start(&home).close());
}

#[test]
fn the_tools_do_what_the_commands_do() {
    let home = Home::new();
    let mut session = home.session("s");
    session
        .user("Why is checkout slow?")
        .edit("cart.rs")
        .assistant("It ran one query for each item.")
        .save();
    let mut mcp = Mcp::connect(&home);
    let mut call = |tool: &str, arguments| mcp.call(tool, arguments).unwrap();

    assert_has(
        &call(
            "memory_remember",
            json!({"text": "Prices are stored in cents", "type": "decision", "tags": ["money"]}),
        ),
        "#1",
    );
    assert_has(
        &call(
            "memory_search",
            json!({"query": "prices", "topic": "money"}),
        ),
        "[#1 decision",
    );
    assert_has(
        &call("memory_context", json!({"query": "prices"})),
        "stored in cents",
    );
    assert_has(
        &call(
            "memory_capture",
            json!({"decisions": ["Batch the cart's queries"]}),
        ),
        "Asked: Why is checkout slow?",
    );
    let id: i64 = home
        .id(&["--kind", "message", "--role", "user"])
        .parse()
        .unwrap();
    assert_has(
        &call("memory_get", json!({"ids": [id, 1], "context": 1})),
        "one query for each item",
    );
    assert_has(
        &call("memory_feedback", json!({"id": 1, "helpful": true})),
        "0.95",
    );
    assert_has(&call("memory_stats", json!({})), "\"notes\":2");
    call(
        "memory_remember",
        json!({"text": "Prices are decimals", "replaces": 1, "global": true}),
    );
    let first = &home.search(&["cents"])[0];
    assert!(
        first["usage_count"] == 1 && first["replaced_by"].is_i64(),
        "{first}"
    );

    // An open transaction would keep the log from being emptied.
    assert_eq!(
        home.connect()
            .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)),
        Ok(0)
    );
}

#[test]
fn a_bad_argument_is_a_tool_error() {
    let home = Home::new();
    let mut mcp = Mcp::connect(&home);
    for (tool, arguments, cause) in [
        ("memory_search", json!({"query": 7}), "query"),
        ("memory_search", json!({"since": "soon"}), "not a time"),
        ("memory_search", json!({"qeury": "x"}), "qeury"),
        ("memory_get", json!({"ids": [404]}), "no entry 404"),
        ("memory_remember", json!({}), "text is missing"),
        (
            "memory_feedback",
            json!({"id": 1, "helpful": "yes"}),
            "helpful",
        ),
        ("memory_capture", json!({}), "no session"),
        ("memory_search", json!({"limit": 5.5}), "limit"),
    ] {
        assert_has(&mcp.call(tool, arguments).unwrap_err(), cause);
    }
    assert!(mcp.call("memory_stats", json!({})).is_ok());
}

#[test]
fn arguments_are_taken_as_they_were_meant() {
    let home = Home::new();
    home.note(&["Prices are stored in cents"]);
    let mut mcp = Mcp::connect(&home);
    for (tool, arguments) in [
        ("memory_search", json!({"limit": 5.0, "since": ""})),
        ("memory_search", json!({"limit": "5", "all": "true"})),
        ("memory_search", json!({"kind": [""], "all": null})),
        (
            "memory_get",
            json!({"ids": [1.0], "wait_for_previous": true}),
        ),
    ] {
        assert_has(&mcp.call(tool, arguments).unwrap(), "cents");
    }
}

#[test]
fn a_lone_surrogate_and_an_unknown_tool_get_replies() {
    let home = Home::new();
    let mut mcp = Mcp::connect(&home);
    let params = json!({"name": "memory_remember", "arguments": {"text": "Cut short HALF"}});
    let call = json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params});
    mcp.send(&call.to_string().replace("HALF", r"\ud83d"));
    assert_eq!(mcp.receive()["id"], 7);
    assert_eq!(home.texts(&[]), ["Cut short \u{FFFD}"]);
    let answer = mcp.request("tools/call", json!({"name": "memory_dream"}));
    assert_eq!(answer["error"]["code"], -32602);
}

#[test]
fn answers_keep_to_the_budget() {
    let (home, mut history) = (Home::new(), History::new(1));
    (0..10).for_each(|_| drop(home.note(&[&history.prose(40)])));
    let mut mcp = Mcp::connect(&home);
    for (tool, arguments) in [
        ("memory_search", json!({"budget": 200})),
        ("memory_get", json!({"ids": [1, 2], "budget": 200})),
    ] {
        let answer = mcp.call(tool, arguments).unwrap();
        assert!(answer.contains("[#") && answer.len() <= 800, "{answer}");
    }
}

#[test]
fn topics_alone_are_kept_with_the_sessions_summary() {
    let home = Home::new();
    let mut session = home.session("s");
    History::new(0).turns(&mut session, 1);
    session.save();
    Mcp::connect(&home)
        .call("memory_capture", json!({"topics": ["billing"]}))
        .unwrap();
    assert_eq!(
        home.texts(&["--topic", "billing"]),
        home.texts(&["--type", "session", "--kind", "summary"])
    );
}
