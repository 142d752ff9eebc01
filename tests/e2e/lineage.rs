//! Every sub-agent hangs under the call that spawned it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_tree_is_the_same_whichever_file_comes_first() {
    for order in [[0, 1, 2], [2, 1, 0], [1, 2, 0]] {
        let home = Home::new();
        let mut session = home.session("s");
        let mut review = session
            .user("Review the checkout design")
            .spawn("ab782dc1", "Architecture review");
        let mut explore = review.spawn("a91f03e2", "Find the callers");
        explore.assistant("Found three callers of the queue.");
        review
            .edit("docs/design.md")
            .assistant("The queue is a single point of failure.");
        session.assistant("The review found one problem.");
        for index in order {
            let transcript = [&session, &review, &explore][index];
            transcript.save();
            home.import(&transcript.path);
        }
        let tree = home.run(&["search", "--agent-tree"]);
        let expected = [
            "├─ You: \"Review the checkout design\"",
            "│  └─ [ab782dc] Architecture review · 2 messages · 1 file changed · \"The queue is a single point of failure.\"",
            "│     └─ [a91f03e] Find the callers · 2 messages · \"Found three callers of the queue.\"",
            "└─ Claude: \"The review found one problem.\"",
        ];
        assert_eq!(
            tree.lines().skip(1).collect::<Vec<_>>(),
            expected,
            "{order:?}"
        );
        let nested = &home.search(&["--agent-id", "a91f", "--kind", "summary"])[0]["agent"];
        assert_eq!(
            (&nested["parent_agent_id"], &nested["type"]),
            (&json!("ab782dc1"), &json!("Explore"))
        );
        for filter in [
            &["--agents"][..],
            &["--sidechains"],
            &["--parent-session", "s"],
        ] {
            assert_eq!(
                home.search(&[filter, &["--kind", "message"]].concat())
                    .len(),
                4
            );
        }
    }
}

/// Each agent below a node, with its call and the agent above it.
pub fn placed(node: &Value, above: &Value, found: &mut BTreeMap<String, (Value, Value)>) {
    for agent in node["agents"].as_array().unwrap() {
        found.insert(
            agent["id"].as_str().unwrap().into(),
            (agent["tool_use_id"].clone(), above.clone()),
        );
        placed(agent, &agent["id"], found);
    }
}

#[test]
fn recorded_agents_hang_where_the_client_says() {
    let mut checked = 0;
    for name in [
        "subagents",
        "subagent-background",
        "subagent-fork",
        "subagent-nested",
        "subagent-resumed",
    ] {
        let (home, folder) = (
            Home::new(),
            in_repository(crate::recorded::SCENARIOS)
                .join(name)
                .join("projects"),
        );
        // The links must be found without the files that give them away.
        let (metas, transcripts): (Vec<_>, Vec<_>) = files_under(&folder)
            .into_iter()
            .partition(|path| path.extension().unwrap() == "json");
        let copy = |path: &std::path::Path| {
            home.path
                .join(".claude/projects")
                .join(path.strip_prefix(&folder).unwrap())
        };
        transcripts
            .iter()
            .for_each(|path| write(&copy(path), read(path)));
        home.run(&["import"]);
        let mut found = BTreeMap::new();
        for session in home.search(&["--agent-tree", "--all"]) {
            session["turns"]
                .as_array()
                .unwrap()
                .iter()
                .for_each(|turn| placed(turn, &Value::Null, &mut found));
        }
        for path in metas {
            let meta: Value = serde_json::from_str(&read(&path)).unwrap();
            let id = path
                .file_name()
                .unwrap()
                .to_str()
                .unwrap()
                .trim_start_matches("agent-")
                .trim_end_matches(".meta.json");
            assert_eq!(
                found.get(id),
                Some(&(meta["toolUseId"].clone(), meta["parentAgentId"].clone())),
                "{name} {id}"
            );
            checked += 1;
        }
    }
    assert!(checked >= 8);
}

#[test]
fn an_inline_sidechain_is_linked_by_its_prompt_and_a_warm_up_is_dropped() {
    let home = Home::new();
    let mut session = home.session("s");
    let call = json!([{"type": "tool_use", "id": "toolu_1", "name": "Task", "input": {"description": "Scan", "prompt": "Scan src."}}]);
    let (root, inner) = (
        json!({"isSidechain": true, "parentUuid": null}),
        json!({"isSidechain": true}),
    );
    session
        .record("user", json!("Warmup"), root.clone())
        .record("assistant", json!("I am ready."), inner.clone());
    session
        .user("Look around.")
        .record("assistant", call, json!({}));
    session.record("user", json!("Scan src."), root).record(
        "assistant",
        json!("It has two modules."),
        inner,
    );
    home.fire("Stop", &session);
    let agent = &home.search(&["--agent-tree"])[0]["turns"][0]["agents"][0];
    assert_eq!(
        (&agent["tool_use_id"], &agent["messages"]),
        (&json!("toolu_1"), &json!(2))
    );
    assert_eq!((home.count("agents"), home.count("messages")), (1, 3));
}
