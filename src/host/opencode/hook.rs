//! What our plugin sends to the hook, and what it gets back.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::files;
use super::record::unquoted;
use super::session::{Lineage, Session};
use crate::host::interface::{Answer, HookCall, Trigger};
use crate::host::{payload, tools};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    event: String,
    session_id: String,
    cwd: Option<String>,
    attended: Option<bool>,
    prompt_id: Option<String>,
    prompt: String,
    file: String,
    command: String,
    output: String,
    exit: Option<i64>,
}

impl Payload {
    fn trigger(&self, is_agent: bool) -> Option<Trigger> {
        Some(match (self.event.as_str(), is_agent) {
            ("start", true) => Trigger::AgentStart,
            ("start" | "compacted", false) => Trigger::SessionStart {
                after_compaction: self.event == "compacted",
            },
            ("prompt", false) => Trigger::Prompt(typed_text(&self.prompt)),
            ("read", _) => Trigger::FileRead(tools::in_folder(&self.file, self.cwd.as_deref())),
            ("command", _) => {
                payload::command_failure(&self.command, &self.output, self.exit? != 0)?
            }
            ("idle" | "end", true) => Trigger::AgentEnd,
            ("idle", false) => Trigger::TurnEnd,
            ("end", false) => Trigger::SessionEnd,
            _ => return None,
        })
    }
}

pub fn typed_text(prompt: &str) -> Option<String> {
    let text = unquoted(prompt.trim());
    (!text.is_empty()).then_some(text)
}

/// The plugin is not told which database is in use, nor whose sub-agent a session is.
fn find(id: &str) -> Result<Option<(Session, Lineage)>> {
    let mut outcome = Ok(None);
    for database in files::databases()? {
        let session = Session {
            database,
            id: id.into(),
        };
        match session.lineage() {
            Ok(Some(lineage)) => return Ok(Some((session, lineage))),
            Ok(None) => {}
            Err(error) => outcome = Err(error.context(session.database.display().to_string())),
        }
    }
    outcome
}

pub fn read(json: &str) -> Result<Option<HookCall>> {
    let payload: Payload = payload::parse(json)?;
    let found = find(&payload.session_id)?;
    let agent = found.as_ref().and_then(|(_, lineage)| lineage.agent_id());
    let Some(trigger) = payload.trigger(agent.is_some()) else {
        return Ok(None);
    };
    // The others bear the id of whichever prompt came last.
    let is_within_turn = !matches!(trigger, Trigger::SessionStart { .. } | Trigger::SessionEnd);
    let mut call = HookCall {
        trigger,
        name: "plugin",
        session: payload::id(Some(&payload.session_id)),
        agent,
        agent_type: None,
        folder: payload.cwd,
        at: None,
        attended: payload.attended,
        prompt_id: None,
        transcript: None,
        agent_transcript: None,
        messages: Vec::new(),
        files_changed: Vec::new(),
    };
    if is_within_turn {
        call.prompt_id = payload::id(payload.prompt_id.as_deref());
    }
    if let Some((session, lineage)) = found {
        call.session = payload::id(Some(&lineage.main.id));
        call.transcript = Some(session.database.join(&lineage.main.id));
        if call.agent.is_some() {
            call.agent_transcript = Some(session.path());
        }
        if lineage.is_scripted() {
            call.attended = Some(false);
        }
    }
    Ok(Some(call))
}

pub fn answer(answer: Answer) -> Option<String> {
    let Answer { context, notice } = answer;
    let has_any = context.is_some() || notice.is_some();
    has_any.then(|| json!({"context": context, "notice": notice}).to_string())
}
