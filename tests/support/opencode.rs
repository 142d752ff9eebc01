//! Writes a session into a database of OpenCode's, row by row as the client does.

use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rusqlite::Connection;
use serde_json::{Value, json};

use super::{Home, Ran, in_repository, read};

pub struct OpenCodeSession<'a> {
    home: &'a Home,
    pub database: Connection,
    pub id: String,
    rows: u32,
    clock: i64,
    /// The id of the last message.
    pub message: String,
}

impl Home {
    pub fn opencode_path(&self) -> PathBuf {
        self.path.join(".local/share/opencode/opencode.db")
    }

    /// Creates it if need be, with the tables that the real client made.
    pub fn opencode_database(&self) -> Connection {
        let path = self.opencode_path();
        let is_new = !path.exists();
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let database = Connection::open(path).unwrap();
        database.busy_timeout(Duration::from_secs(60)).unwrap();
        let settings = "PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF";
        database.execute_batch(settings).unwrap();
        if is_new {
            database.pragma_update(None, "journal_mode", "WAL").unwrap();
            let schema = read(in_repository("tests/fixtures/opencode/schema.sql"));
            database.execute_batch(&schema).unwrap();
        }
        database
    }
}

fn now() -> i64 {
    let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
    since.as_millis() as i64
}

impl<'a> OpenCodeSession<'a> {
    pub fn new(home: &'a Home, id: &str) -> Self {
        let database = home.opencode_database();
        let insert = "
            INSERT INTO session (id, project_id, slug, directory, title, version, time_created,
                                 time_updated)
            VALUES (?1, 'project', 'slug', ?2, 'Title', '1.19.5', ?3, ?3)";
        let values = (id, home.project.to_str(), now());
        database.execute(insert, values).unwrap();
        Self {
            home,
            database,
            id: id.into(),
            rows: 0,
            clock: 0,
            message: String::new(),
        }
    }

    fn tick(&mut self) -> i64 {
        self.clock = now().max(self.clock + 1);
        self.clock
    }

    fn next_id(&mut self) -> String {
        self.rows += 1;
        format!("{}-{:06}", self.id, self.rows)
    }

    /// Begins a message, which has no parts yet.
    pub fn begin(&mut self, role: &str) -> &mut Self {
        self.message = self.next_id();
        let at = self.tick();
        let data = json!({"role": role, "time": {"created": at}}).to_string();
        let insert = "INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4)";
        let values = (&self.message, &self.id, at, data);
        self.database.execute(insert, values).unwrap();
        self
    }

    pub fn part(&mut self, data: Value) -> &mut Self {
        let insert = "INSERT INTO part VALUES (?1, ?2, ?3, ?4, ?4, ?5)";
        let (id, at) = (self.next_id(), self.tick());
        let values = (id, &self.message, &self.id, at, data.to_string());
        self.database.execute(insert, values).unwrap();
        self
    }

    /// Sessions of the same millisecond differ, as the real client's would in their call ids.
    pub fn text(&mut self, text: &str) -> &mut Self {
        let start = format!("{}{}", self.id, self.rows);
        self.part(json!({"type": "text", "text": text, "time": {"start": start}}))
    }

    /// Lets the last part's text grow.
    pub fn stream(&mut self, text: &str) -> &mut Self {
        let update = "UPDATE part SET data = json_set(data, '$.text', ?) WHERE id = ?";
        let id = format!("{}-{:06}", self.id, self.rows);
        self.database.execute(update, (text, id)).unwrap();
        self
    }

    pub fn tool(&mut self, tool: &str, state: Value) -> &mut Self {
        let id = self.next_id();
        self.part(json!({"type": "tool", "tool": tool, "callID": id, "state": state}))
    }

    pub fn command(&mut self, line: &str, output: &str, exit: i32) -> &mut Self {
        let state = json!({
            "status": "completed",
            "input": {"command": line},
            "output": output,
            "metadata": {"exit": exit},
        });
        self.tool("bash", state)
    }

    pub fn complete(&mut self) -> &mut Self {
        let update = "UPDATE message SET time_updated = ?1,
                      data = json_set(data, '$.time.completed', ?1) WHERE id = ?2";
        let values = (self.tick(), &self.message);
        self.database.execute(update, values).unwrap();
        self
    }

    pub fn user(&mut self, text: &str) -> &mut Self {
        self.begin("user").text(text)
    }

    pub fn assistant(&mut self, text: &str) -> &mut Self {
        self.begin("assistant").text(text).complete()
    }

    pub fn payload(&self, event: &str, mut fields: Value) -> String {
        fields["event"] = event.into();
        fields["session_id"] = self.id.as_str().into();
        fields["cwd"] = json!(self.home.project);
        fields["attended"] = true.into();
        fields.to_string()
    }

    /// Runs the hook as the plugin would, and returns the context that it gives.
    #[track_caller]
    pub fn send(&self, event: &str, fields: Value) -> String {
        let mut hook = self.home.command(&["hook", "--host", "opencode"]);
        let answer = Ran::of(&mut hook, self.payload(event, fields)).hook_output();
        answer["context"].as_str().unwrap_or_default().into()
    }

    #[track_caller]
    pub fn fire(&self, event: &str) -> String {
        self.send(event, json!({}))
    }
}
