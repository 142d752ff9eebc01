//! What the fuzzers feed, and what must hold for any input. No target may panic.

use std::io::Write;

use crate::config::Config;
use crate::domain::{HostName, Message, Place, Role, command};
use crate::extract::{self, Turn};
use crate::host::{self, CLAUDE_CODE, Integration};
use crate::model::reply;
use crate::recall::query::Query;
use crate::share::export::literal;
use crate::store::{Filter, Store};
use crate::transcript::{Bookmark, Event, Output, ReadOptions, git};
use crate::{redact, text};

pub type Target = fn(&[u8]);

pub const ALL: [(&str, Target); 12] = [
    ("payload", payload),
    ("transcript", transcript),
    ("opencode", opencode),
    ("rules", rules),
    ("query", query),
    ("redaction", redaction),
    ("export", export),
    ("shell", shell),
    ("remember", remember),
    ("conclusion", conclusion),
    ("answer", answer),
    ("markdown", markdown),
];

fn message(role: Role, text: &str) -> Message {
    let place = Place {
        role: Some(role),
        ..Place::default()
    };
    Message::new(place, text.to_string())
}

pub fn payload(bytes: &[u8]) {
    if let Ok(json) = crate::hook::input::read(bytes) {
        let _ = CLAUDE_CODE.read_hook(&json, false);
        for name in [HostName::Codex, HostName::Gemini, HostName::Copilot] {
            let _ = host::integration(name).unwrap().read_hook(&json, false);
        }
    }
}

pub fn transcript(bytes: &[u8]) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    read_transcript(file.path());
}

/// Each line is the JSON of a message, or of a part of the message before.
pub fn opencode(bytes: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let database = rusqlite::Connection::open(file.path()).unwrap();
    let schema = include_str!("../fixtures/opencode/schema.sql");
    let session = "
        INSERT INTO session (id, project_id, slug, directory, title, version, time_created,
                             time_updated)
        VALUES ('s', '', '', '/shop', '', '', 0, 0)";
    let setup =
        format!("PRAGMA foreign_keys = 0; PRAGMA synchronous = 0; BEGIN; {schema}{session}");
    database.execute_batch(&setup).unwrap();
    let mut message = 0;
    for (line, data) in (0..).zip(bytes.split(|byte| *byte == b'\n')) {
        let inserted = if memchr::memmem::find(data, b"\"role\"").is_some() {
            message = line;
            let insert = "INSERT INTO message VALUES (?1, 's', ?1, ?1, ?2)";
            database.execute(insert, (line, data))
        } else {
            let insert = "INSERT INTO part VALUES (?, ?, 's', 0, 0, ?)";
            database.execute(insert, (line, message, data))
        };
        inserted.unwrap();
    }
    database.execute_batch("COMMIT").unwrap();
    read_transcript(&file.path().join("s"));
}

fn read_transcript(path: &std::path::Path) {
    let config = Config::default();
    let Ok(Some(opened)) = host::open_transcript(path, Some(&"session".into())) else {
        return;
    };
    let options = ReadOptions {
        header: &opened.header,
        config: &config,
        whole_turns: false,
        deadline: None,
        until: None,
    };
    let Ok(piece) = opened.transcript.read(&Bookmark::default(), &options) else {
        return;
    };
    let mut messages = Vec::new();
    let mut actions = Vec::new();
    for event in piece.events {
        match event {
            Event::Message { message, .. } => messages.push(message),
            Event::Call(action) => actions.push(action),
            Event::Result { result, .. } => {
                if let Some(action) = actions.last_mut() {
                    action.result = result;
                }
            }
            _ => {}
        }
    }
    actions.truncate(1000);
    extract::findings(&Turn::new(&messages, &actions, &[]), &config);
}

pub fn rules(bytes: &[u8]) {
    let (text, config) = (String::from_utf8_lossy(bytes), Config::default());
    let messages = [message(Role::User, &text), message(Role::Assistant, &text)];
    let turn = Turn::new(&messages, &[], &[]);
    let findings = extract::findings(&turn, &config);
    extract::summary::of_turn(&turn, None, &findings, &config);
    let cutter = text::cut::Cutter::new(
        findings
            .iter()
            .take(3)
            .map(|finding| finding.content.text.as_str()),
    )
    .unwrap();
    let _ = (
        cutter.cut(&text, ""),
        text::hash::content(&text),
        text::index::terms(&text),
    );
    let _ = (
        extract::insight::remainder(&text, &config.insights),
        command::error_line(&text, true),
    );
}

pub fn query(bytes: &[u8]) {
    thread_local!(static STORE: Store = Store::in_memory("".as_ref()).unwrap());
    let text = String::from_utf8_lossy(bytes);
    let query = Query::parse(&text);
    for phrase in query
        .terms
        .iter()
        .flat_map(|term| term.loose.iter().chain([&term.phrase]))
        .chain(&query.required)
    {
        STORE
            .with(|store| store.newest_matches(phrase, &[], crate::domain::EntryId(1), 1))
            .unwrap();
    }
    crate::recall::period::Period::of(&text);
    crate::recall::snippet::snippet(&text, &query, 200, str::to_string);
}

pub fn redaction(bytes: &[u8]) {
    let secret = concat!("ghp_", "0123456789abcdefghijklmnopqrstuvwxyz");
    let text = String::from_utf8_lossy(bytes);
    assert!(!redact::redact(&format!("{text} {secret} {text}")).contains(secret));
}

/// Through the whole importer, since a line that parses may still make no sense.
pub fn export(bytes: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let [config, database, data, cache, file] =
        ["config", "store", "data", "cache", "export"].map(|name| folder.path().join(name));
    std::fs::write(&file, bytes).unwrap();
    let store = Store::in_memory(&database).unwrap();
    let app = crate::app::App {
        paths: crate::paths::Paths {
            config,
            database,
            data,
            cache,
        },
        config: Config::default(),
        store,
    };
    let _ = crate::share::import::run(&app, &[file], &|_, _| Ok(()), |_, _| ());
    assert_eq!(app.store.damage().unwrap(), [""; 0]);
    let all = app
        .store
        .newest_filtered(&Filter::default(), 1_000_000)
        .unwrap();
    app.store.entries(&all).unwrap();
}

/// A command line, which also stands for its own output.
pub fn shell(bytes: &[u8]) {
    let line = &*String::from_utf8_lossy(bytes);
    let drafts = git::drafts(line);
    assert!(line.starts_with(git::before_texts(line, &drafts)));
    let clues: Vec<_> = drafts.iter().map(|(_, clues)| *clues).collect();
    for failed in [false, true] {
        let output = Output {
            text: line,
            failed,
            commit: None,
        };
        assert_eq!(output.commits(&clues).len(), drafts.len());
        assert_eq!(output.pull_requests(&clues).len(), drafts.len());
    }
}

pub fn remember(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let findings = extract::remember::find(&message(Role::Assistant, &text));
    let marked = text
        .lines()
        .filter(|line| extract::remember::is_marked(line));
    assert!(findings.len() <= marked.count());
    for finding in findings {
        assert!(!finding.content.text.trim().is_empty());
    }
}

pub fn conclusion(bytes: &[u8]) {
    let messages = [message(Role::Assistant, &String::from_utf8_lossy(bytes))];
    let Some(conclusion) = extract::conclusion::of(&messages, &[]) else {
        return;
    };
    for room in [0, 1, 20, 200] {
        conclusion.opening(room);
        conclusion.opening_of_length(room);
        conclusion.passage(room, |sentence| (sentence.len() % 3) as f64);
    }
}

/// What a model answers to `distill`, and the search for each quotation in it.
pub fn answer(bytes: &[u8]) {
    let text = &*String::from_utf8_lossy(bytes);
    let Some(object) = reply::object_with(text, "notes") else {
        return;
    };
    for note in object["notes"].as_array().into_iter().flatten() {
        if let Some(quote) = note["quote"].as_str()
            && let Some(range) = text::cut::locate(quote, text)
        {
            assert!(text.get(range).is_some());
        }
    }
}

/// Whatever an item holds, it adds no markup to the digest, and ends before the next item.
pub fn markdown(bytes: &[u8]) {
    use pulldown_cmark::{Event, Parser, Tag, TagEnd};

    let item = literal::item("label", &String::from_utf8_lossy(bytes));
    let digest = format!("{item}\n- last\n");
    let mut is_code = false;
    let mut last_text = "";
    for (event, range) in Parser::new(&digest).into_offset_iter() {
        match event {
            Event::Html(_)
            | Event::InlineHtml(_)
            | Event::Start(Tag::Heading { .. } | Tag::Image { .. }) => panic!("{digest:?}"),
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(_) if !is_code => {
                last_text = &digest[range.clone()];
                for (at, _) in last_text.match_indices('@') {
                    assert!(digest[..range.start + at].ends_with('\\'), "{digest:?}");
                    assert_eq!(at, 0, "the backslash is no escape in {digest:?}");
                }
            }
            _ => {}
        }
    }
    assert_eq!(last_text, "last", "{digest:?}");
}
