//! A prompt recalls the earlier turn that helps with it, and never one that no longer holds alone.

use serde_json::{Value, json};

use crate::support::*;

const ASKED: &str = "Why does the nightly export hang on large ledgers?";
const ANSWER: &str =
    "The nightly export holds the ledger lock for its whole upload, and then hangs.";
const QUESTION: &str = "What made the nightly ledger export hang?";

fn session_with(home: &Home, id: &str, prompt: &str, reply: &str) -> Transcript {
    let mut session = home.session(id);
    session.clock += 3600 * home.count("sessions");
    session
        .user(prompt)
        .assistant("Let me look at the export job.")
        .assistant(reply);
    session
}

fn home_with_turn() -> Home {
    let home = Home::new();
    home.fire("Stop", &session_with(&home, "earlier", ASKED, ANSWER));
    home
}

fn on_prompt(home: &Home, session: &str, prompt: &str) -> String {
    home.injected(
        "UserPromptSubmit",
        &home.session(session),
        json!({"prompt": prompt}),
    )
}

fn first_cited(context: &str) -> &str {
    let (_, rest) = context.split_once("[#").unwrap();
    rest.split_once(' ').unwrap().0
}

#[test]
fn a_turn_is_shown_as_its_date_request_and_conclusion_once() {
    let home = home_with_turn();
    let context = on_prompt(&home, "s", QUESTION);
    assert_has(
        &context,
        &format!("turn, 2026-01-01] Asked: {ASKED} → {ANSWER}"),
    );
    assert_lacks(&context, "Let me look");
    assert_has(&home.run(&["show", first_cited(&context)]), ANSWER);
    assert_eq!(on_prompt(&home, "s", QUESTION), "");
    assert_eq!(on_prompt(&home, "earlier", QUESTION), "");
}

#[test]
fn filler_in_any_language_gets_silence() {
    let home = home_with_turn();
    for filler in [
        "ja bitte mach das jetzt",
        "好的，继续吧",
        "sí, adelante con eso",
        "update the changelog",
    ] {
        let reply = format!("{filler}: the ledger is whole, and the export has been run again.");
        home.fire("Stop", &session_with(&home, filler, filler, &reply));
        assert_eq!(on_prompt(&home, "s", filler), "", "{filler}");
    }
}

#[test]
fn a_turn_in_chinese_is_recalled() {
    let home = Home::new();
    let reply = "数据库连接池耗尽是因为事务没有提交，连接一直被占用。";
    home.fire(
        "Stop",
        &session_with(&home, "earlier", "为什么数据库连接池会耗尽？", reply),
    );
    assert_has(
        &on_prompt(&home, "s", "数据库连接池又耗尽了，原因是什么？"),
        "事务没有提交",
    );
}

#[test]
fn a_commit_is_recalled_by_its_hash() {
    let home = Home::new();
    let mut session = home.session("earlier");
    session.user("commit that");
    let commit = "git commit -m 'Release the ledger lock' -m 'The upload no longer holds it.'";
    session.passes(commit, "[main 1a2b3c4] Release the ledger lock");
    home.fire("Stop", session.assistant("Done."));
    let context = on_prompt(&home, "s", "Why was 1a2b3c4 made?");
    assert_has(&context, "commit, 2026-01-01]");
    assert_has(&context, "The upload no longer holds it.");
}

#[test]
fn what_was_fetched_automated_or_forgotten_is_not_volunteered() {
    let web = Home::new();
    let mut session = session_with(&web, "earlier", ASKED, ANSWER);
    web.fire(
        "Stop",
        session.tool("WebFetch", json!({}), false, "A page", json!({})),
    );

    let automated = Home::new();
    let mut session = automated.session("earlier");
    session.record("user", json!(ASKED), json!({"entrypoint": "sdk-cli"}));
    automated.fire("Stop", session.assistant(ANSWER));

    let forgotten = home_with_turn();
    forgotten.run(&["forget", "--session", "earlier", "--yes"]);
    let documents = "SELECT count(*) FROM turn_documents";
    assert_eq!(
        forgotten
            .connect()
            .query_row(documents, [], |row| row.get(0)),
        Ok(0)
    );

    for home in [web, automated, forgotten] {
        assert_eq!(on_prompt(&home, "s", QUESTION), "");
    }
}

#[test]
fn a_script_gets_neither_turns_nor_the_hand_off() {
    let mut home = home_with_turn();
    home.set("CLAUDE_CODE_SESSION_ATTENDED", "0");
    assert_eq!(on_prompt(&home, "s", QUESTION), "");
    assert_eq!(
        home.injected("SessionStart", &home.session("s"), json!({})),
        ""
    );
}

#[test]
fn turns_are_recalled_after_an_export_and_import() {
    let other = Home::new();
    write(
        &other.project.join("export.jsonl"),
        home_with_turn().run(&["export"]),
    );
    other.run(&["import", "export.jsonl"]);
    assert_has(&on_prompt(&other, "s", QUESTION), ANSWER);
}

#[test]
fn a_diagnosis_that_the_next_turn_refutes_comes_after_that() {
    let home = Home::new();
    let guess = "The nightly export hangs on large ledgers because the disk is slow.";
    let mut session = session_with(&home, "earlier", ASKED, guess);
    session
        .user("It still hangs.")
        .assistant("The real cause is a lock that the upload never releases.");
    home.fire("Stop", &session);
    let context = on_prompt(&home, "s", QUESTION);
    let (before, _) = context.split_once("disk is slow").unwrap();
    assert_has(before, "never releases");
    assert_has(
        before,
        &format!("may be replaced by #{}", first_cited(&context)),
    );
}

#[test]
fn a_reversed_decision_comes_after_its_reversal() {
    let home = Home::new();
    let redis = "We decided to use Redis for the session store because it has expiry built in.";
    let postgres = "We decided to drop Redis and keep sessions in Postgres instead, since one more server is not worth it.";
    home.fire(
        "Stop",
        &session_with(&home, "first", "Where do sessions go?", redis),
    );
    home.fire(
        "Stop",
        &session_with(&home, "later", "Change of plan.", postgres),
    );
    for context in [
        home.run(&["context"]),
        on_prompt(&home, "s", "add a field to the Redis session store"),
    ] {
        let (before, _) = context.split_once("use Redis").unwrap();
        assert_has(before, "Postgres");
        assert_has(before, "may be replaced by");
    }
}

#[test]
fn rewordings_take_one_place() {
    let home = Home::new();
    for (day, verb) in [("1", "left out"), ("2", "omitted"), ("3", "lacked")] {
        let reply =
            format!("The root cause was that the cache key in src/cache.py {verb} the locale.");
        home.fire(
            "Stop",
            &session_with(&home, day, "Why is the page stale?", &reply),
        );
    }
    let context = on_prompt(
        &home,
        "s",
        "why does the cache key in src/cache.py ignore the locale",
    );
    assert_eq!(context.matches("[#").count(), 1, "{context}");
    assert_lacks(&context, "replace");
}

#[test]
fn the_person_is_told_only_when_watching_and_can_look_back() {
    let mut home = home_with_turn();
    let notice = |home: &Home, session: &str| {
        let fields = json!({"prompt": QUESTION, "timestamp": "2026-02-03T04:05:06Z"});
        home.hook(&home.session(session).payload("UserPromptSubmit", fields))["systemMessage"]
            .clone()
    };
    assert_eq!(notice(&home, "unknown"), Value::Null);
    home.set("CLAUDE_CODE_SESSION_ATTENDED", "1");
    let line = notice(&home, "watched").to_string();
    assert_has(&line, "afterword recalled #");
    assert_lacks(&line, "\\n");
    home.configure("recall.notify", "false");
    assert_eq!(notice(&home, "quiet"), Value::Null);

    let given = home.run(&["context", "--session", "watched"]);
    for part in ["2026-02-03T04:05:06", "prompt", "likely to help", ANSWER] {
        assert_has(&given, part);
    }
}
