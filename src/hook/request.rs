//! Turns a hook's call into what is to be captured.

use crate::capture::{self, PayloadMessage, PayloadMessages, Request};
use crate::config::{Config, Mode};
use crate::domain::{Agent, Role, time};
use crate::host::{HookCall, Integration, Trigger};
use crate::paths;
use crate::redact::{redact, redact_clipped};

const MAX_PATH: usize = 300;

/// Returns `None` for a call that captures nothing.
pub fn of(host: &dyn Integration, call: &HookCall, config: &Config) -> Option<Request> {
    let mut request = Request {
        host: host.name(),
        mode: config.capture.mode,
        at: time::now(),
        session: call.session.clone(),
        cwd: call
            .folder
            .as_deref()
            .map(redact)
            .or_else(paths::working_dir),
        prompt_id: call.prompt_id.clone(),
        automated: call.attended == Some(false),
        distills: call.trigger == Trigger::SessionEnd && config.distills_at_session_end(),
        syncs: call.trigger == Trigger::SessionEnd && config.syncs_at_session_end(),
        ..Request::default()
    };
    match &call.trigger {
        // The mode may be back on by the time that this prompt's turn ends.
        Trigger::Prompt(typed) if request.mode == Mode::Off => {
            // Older clients give prompts no id, so it is marked by a digest of its text too.
            if request.session.is_some()
                && let Some(typed) = typed
                && let Some(message) = PayloadMessage::new(None, Role::User, typed, config)
            {
                request.payload = Some(PayloadMessages {
                    messages: vec![message],
                    ..PayloadMessages::default()
                });
            }
        }
        Trigger::Prompt(_)
        | Trigger::AgentStart
        | Trigger::FileRead(_)
        | Trigger::CommandFailed(_) => {
            return None;
        }
        Trigger::SessionStart { .. }
        | Trigger::TurnEnd
        | Trigger::AgentEnd
        | Trigger::BeforeCompaction
        | Trigger::SessionEnd => {
            for path in call.transcript.iter().chain(&call.agent_transcript) {
                request.add_file(path.clone());
            }
            request.payload = payload_messages(call, config);
            request.reads_again = host.ends_turns_unwritten()
                && matches!(call.trigger, Trigger::TurnEnd | Trigger::SessionEnd);
        }
    }
    if !capture::is_session_excluded(call, config) {
        return Some(request);
    }
    // What is typed in mode `off` must stay out even if the exclusion is lifted.
    (request.mode == Mode::Off).then(|| Request {
        mode: request.mode,
        at: request.at,
        prompt_id: request.prompt_id,
        ..Request::default()
    })
}

fn payload_messages(call: &HookCall, config: &Config) -> Option<PayloadMessages> {
    let mut payload = PayloadMessages::default();
    if call.trigger == Trigger::AgentEnd {
        payload.agent = call.agent.clone().map(|id| Agent {
            id,
            agent_type: call.agent_type.clone(),
            ..Agent::default()
        });
    }
    for (role, text) in &call.messages {
        if let Some(message) = PayloadMessage::new(payload.agent_id(), *role, text, config) {
            payload.messages.push(message);
        }
    }
    for file in &call.files_changed {
        if config.capture.mode != Mode::Off && !config.excludes_text(file) {
            payload.files_changed.push(redact_clipped(file, MAX_PATH));
        }
    }
    (!payload.messages.is_empty()).then_some(payload)
}
