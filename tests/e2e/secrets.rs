//! What is masked and what is left, also in an older store; and that exclusions hold.

use std::path::Path;
use std::sync::{Mutex, mpsc};

use serde_json::json;

use crate::support::*;

/// It stands for each `§`, so that no scanner takes this file for a leak.
const FILLER: &str = "q7Zk2LmX9pW4vB8nR3tY6uJ1hG5fD0sA";

/// A note goes through the same redaction as a message.
fn stored(home: &Home, text: &str) -> String {
    let id = home.note(&[&format!("Note: {text}")]);
    let shown = home.json(&["show", &id]).remove(0);
    shown["text"].as_str().unwrap()["Note: ".len()..].into()
}

#[test]
fn a_random_value_near_a_telling_name_is_masked() {
    let home = Home::new();
    for form in [
        "API_TOKEN_PRODUCTION=§",
        "client_secret: >-\n  §",
        "DB_PASSWORD: ${DB_PASSWORD:-§}",
        r#"{"name": "DB_PASSWORD", "value": "§"}"#,
        "curl -H 'Authorization: ApiKey §' localhost",
        "curl -u §: localhost",
        "https://example.invalid/v1?key=§&page=2",
        "smtp://me@example.invalid:§@example.invalid",
        "mysql -h db -P 3306 -u root -p§ shop",
        "echo '§' | sudo -S true",
        "const secret = process.env.JWT_SECRET || '§';",
        "requests.get(u, auth=('admin', '§'))",
        "the password for staging is §",
        "§ is my API key",
        "密码：§",
    ] {
        let masked = form.replace('§', "[REDACTED]");
        assert_eq!(stored(&home, &form.replace('§', FILLER)), masked);
        assert_eq!(stored(&home, &masked), masked);
    }
    let phrase = ["zebra"; 12].join(" ");
    assert_eq!(
        stored(&home, &format!("my seed phrase is {phrase}.")),
        "my seed phrase is [REDACTED]."
    );
    assert!(!home.is_on_disk(FILLER));
}

#[test]
fn lookalikes_are_left_alone() {
    let home = Home::new();
    for text in [
        "fn load(key: PKey<Private>) takes --key <private key> and more",
        "1Password: failed to unlock the vault",
        "Fixed the token refresh in 9b1e44c07a2d5f6e8c3b1a09d7e6f5c4b3a29180",
        "secret_id = 0b6f3c52-7c1e-4d0a-9a55-2f1f6f0e8c11",
        "public_key = '§' and /home/me/secrets/§/a.txt",
        "clientSecret: process.env.CLIENT_SECRET!, token: useOAuth2Token,",
        "API_KEY=your-key-here and credentials: 'include'",
    ] {
        let text = text.replace('§', FILLER);
        assert_eq!(stored(&home, &text), text);
    }
    assert_eq!(
        stored(&home, "PKey<Private> a<Private>b</Private> c"),
        "PKey<Private> a[REDACTED] c"
    );
}

/// Leaves the store as a release that missed the secret would have.
fn unmask(home: &Home) {
    let store = home.connect();
    // As in every release. Otherwise a page that splits here would keep a copy of its rows.
    store.pragma_update(None, "secure_delete", "on").unwrap();
    for (table, column) in [
        ("entries", "text"),
        ("entries", "title"),
        ("entries", "detail"),
        ("sightings", "content"),
        ("actions", "target"),
        ("agents", "task"),
    ] {
        let update = format!("UPDATE {table} SET {column} = replace({column}, '[REDACTED]', ?)");
        store.execute(&update, [FILLER]).unwrap();
    }
    let rest = "UPDATE entries SET hash = 'old' || id WHERE hash IS NOT NULL;
                INSERT INTO search (search) VALUES ('rebuild'); DELETE FROM index_changes";
    store.execute_batch(rest).unwrap();
}

#[test]
fn reextract_masks_what_is_stored() {
    let home = Home::new();
    let text =
        format!("The staging database only accepts DBPASS={FILLER} from inside the network.");
    let mut session = home.session("s");
    session.user(&text).edit("src/db.rs");
    session.passes(&format!("DBPASS={FILLER} cargo test"), "ok");
    session.spawn("a1", &text).assistant(&text).save();
    session.assistant(&insight(&text)).save();
    home.run(&["import"]);
    let insight = home.id(&["--kind", "insight"]);
    let note = home.note(&[&text]);
    home.run(&["feedback", &insight, "up"]);
    home.run(&["pin", &note]);
    let before = home.run(&["export"]);
    let ids = home.search(&["staging"]);

    unmask(&home);
    assert_has(&home.run(&["reextract", "--dry-run"]), "Would mask");
    assert!(home.is_on_disk(FILLER));
    assert_has(&home.run(&["reextract"]), "Masked secrets");
    assert!(!home.is_on_disk(FILLER));
    assert_eq!(home.search(&["staging"]), ids);
    assert!(
        home.run(&["export"])
            .lines()
            .skip(1)
            .eq(before.lines().skip(1))
    );
    assert_eq!(home.json(&["reextract"])[0]["redacted"], 0);
    home.assert_sound();
}

#[test]
fn memories_that_differed_only_in_a_secret_become_one() {
    let home = Home::new();
    let text = format!("Deploy with DBPASS={FILLER} set.");
    let older = home.note(&[&text]);
    unmask(&home);
    let newer = home.note(&[&text]);
    assert_ne!(older, newer);
    home.run(&["pin", &newer]);
    home.run(&["reextract"]);
    assert_eq!(home.id(&["deploy"]), older);
    let found = home.search(&["deploy"]);
    assert_eq!((found.len(), &found[0]["pinned"]), (1, &json!(true)));
    assert!(!home.is_on_disk(FILLER));
}

fn exclude(home: &Home, glob: &Path) {
    home.configure("capture.exclude_projects", &json!([glob]).to_string());
}

#[test]
#[cfg(unix)]
fn exclusions_hold_through_links() {
    for (glob, folder) in [
        ("disk/acme", "clients/acme"),
        ("clients/acme", "disk/acme"),
        ("clients/*", "disk/acme/src"),
        ("clients/**", "disk/acme"),
        ("disk/acme/removed", "clients/acme/removed"),
    ] {
        let home = Home::new();
        write(&home.path.join("disk/acme/src/main.rs"), "");
        write(&home.path.join("clients/list"), "");
        let link = home.path.join("clients/acme");
        std::os::unix::fs::symlink(home.path.join("disk/acme"), link).unwrap();
        exclude(&home, &home.path.join(glob));
        home.hook(&json!({"conversation": "The merger", "cwd": home.path.join(folder)}));
        home.hook(&json!({"conversation": "The shop", "cwd": home.project}));
        home.run(&["import"]);
        assert_eq!(home.texts(&["--kind", "message"]), ["The shop"], "{glob}");
    }
}

#[test]
fn exclusions_hold_in_the_spool() {
    let home = Home::new();
    home.note(&["A note"]);
    exclude(&home, &home.project);
    let holder = home.connect();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    home.hook(&json!({"conversation": "The layoffs", "cwd": home.path}));
    let mut session = home.session("s");
    session.user("Go on").save();
    // It has left the folder in which it started.
    let fields = json!({"last_assistant_message": "The merger", "cwd": home.path});
    home.hook(&session.payload("Stop", fields));
    assert!(!home.is_on_disk("merger") && home.is_on_disk("layoffs"));
    drop(holder);

    home.configure("capture.exclude_patterns", r#"["layoffs"]"#);
    home.run(&["import"]);
    assert!(!home.is_on_disk("layoffs"));
}

/// Runs a worker over two turns, and does `meanwhile` while it waits for the first summary.
/// Returns how many summaries it asked for.
fn calls_of_a_worker(meanwhile: impl FnOnce(&Home)) -> usize {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let server = Server::start(move |_| {
        let _ = released.lock().unwrap().recv();
        let summary = json!({"summary": "The pool was enlarged for the report."}).to_string();
        Server::response(200, json!({"message": {"content": summary}}).to_string())
    });
    let home = Home::new();
    home.configure("summary.model", "tiny");
    home.configure("summary.url", &server.url);
    home.configure("embedding.enabled", "false");
    let mut session = home.session("s");
    for file in ["a.rs", "b.rs"] {
        session
            .user("Enlarge the pool")
            .edit(file)
            .assistant("I enlarged the pool.");
    }
    session.save();
    home.run(&["import"]);

    let mut command = home.command(&["work", "--background"]);
    let worker = Home::start(command.env("AFTERWORD_WORKER_AUTO", "true"), "");
    eventually("the first call", || !server.requests().is_empty());
    meanwhile(&home);
    drop(release);
    assert!(worker.wait_with_output().unwrap().status.success());
    server.requests().len()
}

#[test]
fn a_running_worker_follows_the_configuration() {
    assert!(calls_of_a_worker(|home| home.configure("recall.budget", "500")) > 1);
    assert_eq!(
        calls_of_a_worker(|home| home.configure("summary.model", "")),
        1
    );
}

#[test]
fn uninstall_stops_a_running_worker() {
    assert_eq!(calls_of_a_worker(|home| drop(home.run(&["uninstall"]))), 1);
}
