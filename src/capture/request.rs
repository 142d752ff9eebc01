//! All that a hook was asked to capture. It is redacted, because it may have to wait on disk.
//!
//! The aliases read requests that the first release left waiting.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::config::{Config, Mode};
use crate::domain::time::Millis;
use crate::domain::{Agent, AgentId, Digest, HostName, Role, SessionId};
use crate::project::Project;
use crate::redact::redact;
use crate::transcript;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    #[serde(default)]
    pub host: HostName,
    pub mode: Mode,
    pub at: Millis,
    pub session: Option<SessionId>,
    pub cwd: Option<String>,
    /// What was in `cwd` when the request was postponed.
    #[serde(default)]
    pub repository: Option<Project>,
    pub prompt_id: Option<String>,
    /// The host said that nobody is watching.
    #[serde(default)]
    pub automated: bool,
    /// The session has ended, and is to be distilled once it is captured.
    #[serde(default)]
    pub distills: bool,
    /// Likewise, a sync is to follow.
    #[serde(default)]
    pub syncs: bool,
    /// The turn's end is neither on disk yet nor in the payload, so the worker must look again.
    #[serde(default)]
    pub reads_again: bool,
    pub files: Vec<RequestedFile>,
    #[serde(alias = "talk")]
    pub payload: Option<PayloadMessages>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RequestedFile {
    pub path: PathBuf,
    /// Set when the request is postponed.
    pub length: Option<u64>,
}

/// What came in the payload itself, rather than in a transcript.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PayloadMessages {
    pub agent: Option<Agent>,
    #[serde(alias = "said")]
    pub messages: Vec<PayloadMessage>,
    pub files_changed: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PayloadMessage {
    pub(super) role: Role,
    #[serde(alias = "saying")]
    pub(super) digest: Digest,
    /// Empty under a mode that stores nothing.
    pub(super) text: String,
}

impl Request {
    /// Whether it is only a list of transcripts to catch up on, and no session's own.
    pub(super) fn is_backlog(&self) -> bool {
        self.session.is_none()
            && self.cwd.is_none()
            && self.payload.is_none()
            && self.prompt_id.is_none()
    }

    pub fn add_file(&mut self, path: PathBuf) {
        self.files.push(RequestedFile { path, length: None });
    }

    /// Applies the exclusions and the redaction of now to a request that has waited.
    pub(super) fn screen(&mut self, config: &Config) {
        let Some(payload) = &mut self.payload else {
            return;
        };
        let agent = payload.agent_id().cloned();
        payload
            .files_changed
            .retain(|file| !config.excludes_text(file));
        payload
            .messages
            .retain(|message| message.text.is_empty() || !config.excludes_text(&message.text));
        for message in &mut payload.messages {
            let text = redact(&message.text);
            if text != message.text {
                message.digest = transcript::digest(agent.as_ref(), message.role, &text);
                message.text = text;
            }
        }
        self.payload.take_if(|payload| payload.messages.is_empty());
    }
}

impl PayloadMessages {
    pub fn agent_id(&self) -> Option<&AgentId> {
        self.agent.as_ref().map(|agent| &agent.id)
    }
}

impl PayloadMessage {
    /// Returns `None` for an empty or excluded text.
    pub fn new(agent: Option<&AgentId>, role: Role, raw: &str, config: &Config) -> Option<Self> {
        let mut text = transcript::clean_message(raw, config)?;
        let digest = transcript::digest(agent, role, &text);
        if matches!(config.capture.mode, Mode::Manual | Mode::Off) {
            text.clear();
        }
        Some(Self { role, digest, text })
    }
}
