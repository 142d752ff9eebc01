//! Search by words, its filters and its output.

use serde_json::json;

use crate::support::*;

#[test]
fn any_query_finds_its_text() {
    let home = Home::new();
    let cases = [
        ("src/db/pool.rs", "The limit is in src/db/pool.rs now"),
        ("can't", "It can't be undone"),
        ("C++", "The engine is written in C++"),
        ("\"stray quote", "A quote went astray"),
        ("user by id", "Call getUserById first"),
        ("parse_header", "parseHeader is gone"),
        ("retry", "Raise max_retry_count"),
        ("连接池", "数据库连接池耗尽了"),
        ("キャッシュ", "ユーザーのキャッシュを消す"),
        ("Why are the migrations failing?", "A migration failed"),
        ("cafe", "Meet at the café"),
        ("=>", "Arms use => here"),
        ("NEAR(zebra OR) * ^col:", "One zebra"),
    ];
    cases.iter().for_each(|(_, text)| drop(home.note(&[text])));
    home.note(&["Plan C is a letter"]);
    for (query, text) in cases {
        assert_eq!(
            home.texts(&["--", query]).first().map(String::as_str),
            Some(text),
            "{query}"
        );
    }
    for query in ["", "*"] {
        assert_eq!(home.texts(&[query]).len(), cases.len() + 1);
    }
    assert_eq!(home.run(&["search", "absent"]), "");
}

#[test]
fn a_memory_comes_before_the_message_that_repeats_it() {
    let home = Home::new();
    let body = "Vacuum the ledger table weekly, or its index doubles in size.";
    home.fire(
        "Stop",
        home.session("s")
            .user("The ledger index, the ledger index!")
            .assistant(&insight(body)),
    );
    let kinds: Vec<_> = home
        .search(&["vacuum ledger index"])
        .iter()
        .map(|entry| entry["kind"].clone())
        .collect();
    assert_eq!(kinds[0], "insight");
    assert!(kinds.contains(&json!("message")));
    let out = home.run(&["search", "vacuum", "--limit", "1"]);
    assert!(
        out.contains("· shop · ") && out.contains(" ago") && out.contains(body),
        "{out}"
    );
}

#[test]
fn the_default_scope_is_this_project_and_global_notes() {
    let home = Home::new();
    let blog = home.repository("blog", "git@example.com:acme/blog.git");
    Ran::of(
        home.command(&["capture", "blog note"]).current_dir(blog),
        "",
    )
    .ok();
    assert_eq!(
        home.texts(&["note"]),
        ["blog note"],
        "an unknown project sees everything"
    );
    home.note(&["shop note"]);
    home.note(&["--global", "global note"]);
    assert_eq!(home.texts(&[]), ["global note", "shop note"]);
    assert_eq!(home.texts(&["--project", "Blog"]), ["blog note"]);
    assert_eq!(home.texts(&["--all"]).len(), 3);
    assert_has(
        &home.attempt(&["search", "--project", "blgo"]).err,
        "nearest are: blog",
    );
}

#[test]
fn filters_narrow_and_repeat() {
    let home = Home::new();
    home.fire(
        "Stop",
        home.session("old")
            .user("Old question on the cache.")
            .assistant("Old answer on the cache."),
    );
    home.note(&[
        "--type",
        "gotcha",
        "--tag",
        "redis",
        "The cache in src/cache.rs never expires",
    ]);
    for (filters, count) in [
        (&["--kind", "note", "--kind", "message"][..], 3),
        (&["--type", "gotcha"], 1),
        (&["--topic", "Redis"], 1),
        (&["--role", "user"], 1),
        (&["--file", "src"], 1),
        (&["--file", "ache.rs"], 0),
        (&["--session", "ol"], 2),
        (&["--since", "2 weeks"], 1),
        (&["--until", "2026-01-01"], 2),
        (&["--min-quality", "0.7"], 1),
        (&["--recent", "2"], 2),
    ] {
        assert_eq!(home.search(filters).len(), count, "{filters:?}");
        assert_eq!(
            home.search(&[filters, &["cache"]].concat()).len(),
            count,
            "{filters:?} with a query"
        );
    }
    home.refuses(&["search", "--since", "01/02/2026"], 2, "is not a time");
    home.refuses(&["search", "--min-quality", "2"], 2, "between 0 and 1");
    home.refuses(&["search", "--kind", "memo"], 2, "insight");
}

#[test]
fn an_answer_is_found_by_the_words_of_its_question() {
    let home = Home::new();
    let mut session = home.session("s");
    session
        .user("What should the upload timeout be?")
        .assistant("Make the timeout ninety seconds for now.");
    home.fire("Stop", &session);
    home.fire(
        "Stop",
        home.session("other")
            .user("And for the database?")
            .assistant("The timeout is five."),
    );
    assert_eq!(
        home.texts(&["--role", "assistant", "upload timeout"])[0],
        "Make the timeout ninety seconds for now."
    );
}

#[test]
fn show_gives_the_context_and_names_a_missing_id() {
    let home = Home::new();
    home.fire(
        "Stop",
        home.session("s")
            .user("One.")
            .assistant("Two.")
            .user("Three.")
            .assistant("Four."),
    );
    let out = home.run(&["show", &home.id(&["two"]), "--context", "1"]);
    assert!(
        out.contains("One.")
            && out.contains("Three.")
            && out.contains("s.jsonl:2")
            && !out.contains("Four."),
        "{out}"
    );
    home.refuses(&["show", "999"], 1, "no entry 999");
}

#[test]
fn without_the_model_search_says_once_how_to_get_it() {
    let home = Home::new();
    home.note(&["A note"]);
    assert_has(&home.attempt(&["search", "note"]).err, "afterword work");
    assert_eq!(home.attempt(&["search", "note"]).err, "");
    home.refuses(
        &["search", "--mode", "semantic", "note"],
        1,
        "afterword work",
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let home = Home::new();
    Ran::of(
        &mut home.command(&["capture", "-"]),
        "A long note. ".repeat(20_000),
    )
    .ok();
    for command in [&["search", "--json"][..], &["export"], &["show", "1"]] {
        let mut child = Home::start(&mut home.command(command), "");
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{command:?}"
        );
    }
}

#[test]
fn an_old_entry_is_found_behind_thousands_with_its_common_words() {
    let home = Home::new();
    let mut old = home.session("old");
    old.user("The zygote process is slow.").save();
    home.run(&["import"]);
    // With this many terms, a common one is at first looked up in only a few hundred entries.
    let query = (0..60)
        .map(|number| format!("w{number} "))
        .collect::<String>()
        + "process slow";
    let mut new = home.session("new");
    (0..1500).for_each(|number| _ = new.user(&format!("Process {number} is slow.")));
    new.save();
    home.run(&["import"]);
    for arguments in [
        ["search", &query, "zygote", "--all"],
        ["search", &query, "--session", "old"],
    ] {
        assert_eq!(
            home.json(&arguments)[0]["text"],
            "The zygote process is slow."
        );
    }
}
