//! Writes transcripts as Claude Code does.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

pub fn insight(body: &str) -> String {
    format!("`★ Insight {0}`\n{body}\n`{0}`", "─".repeat(37))
}

#[derive(Clone)]
pub struct Transcript {
    pub id: String,
    pub path: PathBuf,
    pub lines: Vec<String>,
    /// The time of the next record, in seconds.
    pub clock: i64,
    cwd: PathBuf,
    agent: Option<String>,
    last_uuid: Option<String>,
    prompt_id: Option<String>,
}

fn joined(mut base: Value, more: Value) -> Value {
    base.as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    base
}

impl Transcript {
    pub fn new(id: &str, cwd: &Path, path: PathBuf) -> Self {
        let (lines, agent, last_uuid, prompt_id) = Default::default();
        Self {
            id: id.into(),
            path,
            lines,
            clock: 1_767_225_600,
            cwd: cwd.into(),
            agent,
            last_uuid,
            prompt_id,
        }
    }

    /// The next record's uuid.
    pub fn uuid(&self) -> String {
        format!(
            "{}{}-{}",
            self.id,
            self.agent.as_deref().unwrap_or_default(),
            self.lines.len() + 1
        )
    }

    pub fn record(&mut self, role: &str, content: Value, more: Value) -> &mut Self {
        let record = json!({
            "parentUuid": self.last_uuid, "isSidechain": self.agent.is_some(), "agentId": self.agent,
            "promptId": self.prompt_id.as_ref().filter(|_| role == "user"), "type": role,
            "message": {"role": role, "content": content}, "uuid": self.uuid(),
            "timestamp": jiff::Timestamp::from_second(self.clock).unwrap().to_string(),
            "cwd": self.cwd, "sessionId": self.id, "version": "2.1.358",
        });
        self.last_uuid = Some(self.uuid());
        self.lines.push(joined(record, more).to_string() + "\n");
        self.clock += 1;
        self
    }

    pub fn user(&mut self, text: &str) -> &mut Self {
        self.prompt_id = Some(format!("prompt-{}", self.uuid()));
        self.record("user", json!(text), json!({}))
    }

    pub fn assistant(&mut self, text: &str) -> &mut Self {
        self.record(
            "assistant",
            json!([{"type": "text", "text": text}]),
            json!({}),
        )
    }

    pub fn tool(
        &mut self,
        name: &str,
        input: Value,
        failed: bool,
        output: &str,
        facts: Value,
    ) -> &mut Self {
        let id = format!("toolu_{}", self.uuid());
        self.record(
            "assistant",
            json!([{"type": "tool_use", "id": id, "name": name, "input": input}]),
            json!({}),
        );
        let result = json!([{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}]);
        self.record("user", result, json!({"toolUseResult": facts}))
    }

    pub fn passes(&mut self, command: &str, output: &str) -> &mut Self {
        self.tool(
            "Bash",
            json!({"command": command}),
            false,
            output,
            json!({"stdout": output}),
        )
    }

    pub fn fails(&mut self, command: &str, output: &str) -> &mut Self {
        self.tool(
            "Bash",
            json!({"command": command}),
            true,
            &format!("Exit code 1\n{output}"),
            json!(output),
        )
    }

    pub fn edit(&mut self, file: &str) -> &mut Self {
        self.tool(
            "Edit",
            json!({"file_path": self.cwd.join(file)}),
            false,
            "Updated.",
            json!({}),
        )
    }

    pub fn read(&mut self, file: &str, body: &str) -> &mut Self {
        self.tool(
            "Read",
            json!({"file_path": self.cwd.join(file)}),
            false,
            body,
            json!({}),
        )
    }

    /// A command fails, a file is edited, and the command passes.
    pub fn fix(&mut self, error: &str, explanation: &str, file: &str) -> &mut Self {
        self.fails("cargo test", error)
            .assistant(explanation)
            .edit(file)
            .passes("cargo test", "test result: ok")
    }

    /// Calls a sub-agent, and returns its transcript with the prompt in it.
    pub fn spawn(&mut self, agent: &str, task: &str) -> Self {
        let folder = if self.agent.is_some() {
            self.path.clone()
        } else {
            self.path.with_extension("").join("subagents/_")
        };
        let mut child = Self::new(
            &self.id,
            &self.cwd,
            folder.with_file_name(format!("agent-{agent}.jsonl")),
        );
        (child.agent, child.clock) = (Some(agent.into()), self.clock + 1);
        let prompt = format!("{task}, and report what you find.");
        child.user(&prompt);
        let input = json!({"description": task, "prompt": prompt, "subagent_type": "Explore"});
        self.tool("Agent", input, false, "Done.", json!({"agentId": agent}));
        child
    }

    pub fn text(&self) -> String {
        self.lines.concat()
    }

    pub fn save(&self) {
        super::write(&self.path, self.text());
    }

    pub fn payload(&self, event: &str, fields: Value) -> Value {
        let base = json!({
            "hook_event_name": event, "session_id": self.id, "transcript_path": self.path, "cwd": self.cwd,
            "prompt_id": self.prompt_id,
        });
        joined(base, fields)
    }
}
