//! Gemini CLI, without its client.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::*;

const HOST: &str = "gemini";
const CART: &str = "6a93e016-57e0-4a43-ab81-3e6b7d78a576";
const COMPRESSED: &str = "cedf6689-471f-4c59-9016-bea768d7252b";

struct Chat {
    path: PathBuf,
    records: Vec<Value>,
}

impl Chat {
    fn new(home: &Home) -> Self {
        let folder = home.path.join(".gemini/tmp/shop");
        write(
            &folder.join(".project_root"),
            home.project.to_str().unwrap(),
        );
        let start = "2026-01-05T10:00:00Z";
        Self {
            path: folder.join("chats/session-2026-01-05T10-00-s1.jsonl"),
            records: vec![json!({"sessionId": "s1", "projectHash": "0", "startTime": start})],
        }
    }

    fn say(&mut self, speaker: &str, id: &str, text: &str) -> &mut Self {
        let at = format!("2026-01-05T10:00:{:02}Z", self.records.len());
        let mut record = json!({"id": id, "timestamp": at, "type": speaker, "content": text});
        if speaker == "gemini" {
            record["model"] = "pro".into();
        }
        self.add(record)
    }

    fn add(&mut self, record: Value) -> &mut Self {
        self.records.push(record);
        self
    }

    fn save(&self, records: usize) {
        let lines = self.records[..records]
            .iter()
            .map(|line| format!("{line}\n"));
        write(&self.path, lines.collect::<String>());
    }

    fn fire(&self, home: &Home, records: usize) {
        self.save(records);
        let payload = json!({
            "hook_event_name": "AfterAgent", "session_id": "s1", "transcript_path": self.path,
        });
        assert_eq!(home.hook_of(HOST, payload), Value::Null);
    }

    fn end_turn(&self, home: &Home) {
        self.fire(home, self.records.len());
    }
}

fn remember(unit: &str) -> String {
    format!("★ Remember (decision): Cart totals are kept in {unit}, because floats lose pennies.")
}

#[test]
fn recorded_chats_are_imported_without_context_files_or_copies() {
    let home = Home::new();
    home.restore_history(HOST);
    write(&home.path.join(".gemini/tmp/shop/logs/other.jsonl"), "{}\n");
    assert_has(&home.run(&["import"]), "Skipped: nothing");

    let expected = [
        "First question",
        "First answer.",
        "Second question",
        "Second answer.",
        "Third question",
        "Looking.",
        "Third answer.",
        "Fourth question",
    ];
    assert_eq!(home.dialogue(COMPRESSED)[..expected.len()], expected);
    assert!(
        home.dialogue(CART)
            .contains(&"Who else uses @cart.py here?".into())
    );
    assert!(!home.is_on_disk("CTX-") && !home.is_on_disk("print(1)"));
    // The note about invoices was rewound.
    let decisions = home.texts(&["--type", "decision"]);
    assert_eq!(decisions.len(), 2, "{decisions:?}");
    assert_eq!(decisions[0], "Which queue? → Redis (No new server)");

    assert_eq!(home.texts(&["--kind", "commit"]), ["Print the cart total"]);
    assert_has(
        &home.search(&["--outcome", "failed"])[0].to_string(),
        "NameError",
    );
    assert_eq!(home.count("agents"), 1);
    assert_has(
        &home.run(&["resume", "--print", CART]),
        "gemini --resume 6a93e016-",
    );
}

#[test]
fn the_last_words_win_wherever_the_hooks_fall() {
    for keeps_messages in ["true", "false"] {
        let mut contents = Vec::new();
        for step in [1, 2, 3, usize::MAX] {
            let home = Home::new();
            home.configure("capture.messages", keeps_messages);
            let mut chat = Chat::new(&home);
            chat.say("user", "u1", "How do we keep totals?")
                .say("gemini", "g1", "")
                .say("gemini", "g1", &remember("dollars"))
                .say("user", "u1", "How do we keep cart totals?")
                .say("gemini", "g1", &remember("dimes"))
                .add(json!({"$patch": {"updates": [{"id": "g1", "content": remember("cents")}]}}))
                .say("user", "u2", "Thanks.")
                .say("gemini", "g2", "You are")
                .say("gemini", "g2", "You are welcome.");
            for records in (1..chat.records.len()).step_by(step) {
                chat.fire(&home, records);
            }
            chat.end_turn(&home);

            let notes = home.texts(&["--type", "decision"]);
            assert_eq!(notes.len(), 1, "{notes:?}");
            assert_has(&notes[0], "in cents");
            if keeps_messages == "true" {
                let said = home.dialogue("s1");
                let first = "How do we keep cart totals?";
                assert_eq!(
                    said,
                    [first, &remember("cents"), "Thanks.", "You are welcome."]
                );
                assert!(home.search(&["dollars"]).is_empty());
            }
            contents.push(
                home.content()
                    .join("\n")
                    .replace(home.path.to_str().unwrap(), ""),
            );
        }
        contents.dedup();
        assert_eq!(contents.len(), 1, "{contents:#?}");
    }
}

#[test]
fn a_rewritten_message_obeys_forget_redaction_and_mode_off() {
    let home = Home::new();
    let mut chat = Chat::new(&home);
    chat.say("user", "u1", "Where is it?")
        .say("gemini", "g1", "In the attic.")
        .say("gemini", "g2", "The token is")
        .end_turn(&home);
    home.run(&["forget", "--yes", &home.id(&["attic"])]);
    let secret = concat!("ghp_", "0123456789abcdefghijklmnopqrstuvwxyz");
    chat.say("gemini", "g1", "In the attic, still.")
        .say("gemini", "g2", &format!("The token is {secret}"))
        .end_turn(&home);
    home.configure("capture.mode", "off");
    chat.say("gemini", "g2", "In the cellar.").end_turn(&home);
    home.configure("capture.mode", "always");
    home.run(&["import"]);
    assert!(
        !["attic", secret, "cellar"]
            .iter()
            .any(|text| home.is_on_disk(text))
    );
}

#[test]
fn a_rewind_undoes_its_turns_and_no_others() {
    let home = Home::new();
    let mut chat = Chat::new(&home);
    chat.say("user", "u1", "One?")
        .say("gemini", "g1", &remember("cents"))
        .say("gemini", "g2", "Let me look.")
        .add(json!({"$rewindTo": "g2"}))
        .say("user", "u2", "Two?")
        .say(
            "gemini",
            "g3",
            "★ Remember (howto): Deploy with `make ship`, because CI cannot.",
        )
        .say("user", "u3", "Three?")
        .end_turn(&home);
    assert_eq!(home.search(&["--producer", "assistant"]).len(), 2);
    chat.add(json!({"$rewindTo": "u2"})).end_turn(&home);
    let notes = home.texts(&["--producer", "assistant"]);
    assert_eq!(notes.len(), 1, "{notes:?}");
    assert_has(&notes[0], "in cents");
}

#[test]
fn a_chat_in_one_json_object_is_imported_by_its_path() {
    let home = Home::new();
    let mut chat = Chat::new(&home);
    chat.say("user", "u1", "One?")
        .say("gemini", "g1", "Two.")
        .say("user", "u2", "Three?");
    let mut whole = chat.records[0].clone();
    whole["messages"] = json!(chat.records[1..]);
    let path = chat.path.with_extension("json");
    write(&path, format!("{whole:#}"));
    home.import(&path);
    assert_eq!(home.dialogue("s1"), ["One?", "Two.", "Three?"]);
}

#[test]
fn a_session_that_was_never_read_is_found_by_its_whole_id() {
    let home = Home::new();
    home.restore_history(HOST);
    home.run(&["capture", "--session", COMPRESSED]);
    assert_eq!(home.dialogue(COMPRESSED)[0], "First question");
}

#[test]
fn a_new_format_is_a_warning() {
    let home = Home::new();
    let mut chat = Chat::new(&home);
    chat.add(json!({"turn": {"role": "model", "parts": ["Hello."]}}))
        .save(2);
    let ran = home.attempt(&["import"]);
    assert_has(&(ran.out + &ran.err), "no dialogue could be read");
}

#[test]
fn hooks_answer_the_recorded_payloads() {
    let home = Home::new();
    let (error, cause) = (
        "NameError: name 'totl' is not defined",
        "The cart has a typo in its total.",
    );
    home.fire(
        "Stop",
        home.session("earlier")
            .user("Fix it.")
            .fix(error, cause, "cart.py"),
    );
    home.configure("capture.ask", "always");
    let payloads = home.recorded_payloads(HOST);
    let context = |mut payload: Value, session: &str| {
        payload["session_id"] = session.into();
        home.hook_of(HOST, payload)["hookSpecificOutput"]["additionalContext"].to_string()
    };
    assert_has(&context(payloads[0].clone(), "a"), "★ Remember (TYPE)");
    assert_has(&context(payloads[3].clone(), "b"), "has a typo");
    assert_eq!(context(payloads[6].clone(), "c"), "null");

    // In one-shot mode the brief comes back in the prompt, and must not be taken for its words.
    let note = "Invoices are numbered by the warehouse clerk, never by the billing service.";
    home.note(&["--type", "decision", note]);
    let prompt = |text: String| json!({"hook_event_name": "BeforeAgent", "prompt": text});
    assert_has(&context(prompt(note.into()), "d"), note);
    let echoed = format!("<hook_context>{note}</hook_context>\n\nRename the logo file.");
    assert_eq!(context(prompt(echoed), "e"), "null");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Python"]
fn notes_are_asked_for_only_by_a_client_at_a_terminal_with_no_prompt_flag() {
    let home = Home::new();
    // It stands for the client: no shell, and the hook's parent.
    let client = "import subprocess, sys; \
        print(subprocess.run(sys.argv[1:5], input=sys.argv[5], text=True, stdout=-1).stdout)";
    let at_terminal = "import pty, sys; pty.spawn(sys.argv[1:])";
    let start = r#"{"hook_event_name": "SessionStart"}"#;
    for (has_terminal, flag, asks) in [
        (true, "-i", true),
        (true, "-p", false),
        (false, "-i", false),
    ] {
        let mut command = home.program("python3");
        if has_terminal {
            command.args(["-c", at_terminal, "python3"]);
        }
        command.args(["-c", client, BINARY, "hook", "--host", HOST, start, flag]);
        let output = Ran::of(&mut command, "").ok();
        assert_eq!(output.contains("Remember (TYPE)"), asks, "{flag}: {output}");
    }
}

#[test]
fn install_counts_in_milliseconds_and_uninstall_gives_the_file_back() {
    let home = Home::new();
    let path = home.path.join(".gemini/settings.json");
    let own = "{\n  // Mine.\n  \"ui\": {\"theme\": \"Ayu\"}\n}\n";
    write(&path, own);
    home.run(&["install", "--host", HOST]);
    let installed = read(&path);
    for part in [
        "// Mine.",
        "\"timeout\": 10000",
        "hook --host gemini",
        "AfterAgent",
    ] {
        assert_has(&installed, part);
    }
    assert_lacks(&installed, "PreCompress");
    assert_lacks(&home.checks(HOST), "\"error\"");
    home.run(&["install", "--host", HOST]);
    assert_eq!(read(&path), installed);

    let project = home.project.join(".gemini/settings.json");
    write(&project, r#"{"hooksConfig": {"enabled": false}}"#);
    assert_has(&home.checks(HOST), "turns the hooks off");
    home.run(&["uninstall", "--host", HOST]);
    assert_eq!(read(&path), own);
    assert_eq!(home.checks(HOST), "");
}
