//! Turns a payload into what is to be captured.

use anyhow::Result;

use super::wire::{Event, Payload};
use crate::capture::{Request, Said, Talk};
use crate::config::{Config, Mode};
use crate::domain::{Agent, Role, time};
use crate::paths::expand_home;
use crate::redact::{redact, redact_clipped};
use crate::transcript::typed_text;

/// Returns `None` for an event that captures nothing.
pub fn of(event: Event, payload: &Payload, config: &Config) -> Result<Option<Request>> {
    let id = |id: &Option<String>| id.as_deref().map(|id| redact_clipped(id, 200));
    let mut request = Request {
        mode: config.capture.mode,
        at: time::now(),
        session: id(&payload.session_id),
        cwd: payload
            .cwd
            .as_deref()
            .map(redact)
            .or_else(crate::app::working_dir),
        prompt_id: id(&payload.prompt_id),
        ..Request::default()
    };
    match event {
        // The mode may be back on by the time that this prompt's turn ends.
        Event::UserPromptSubmit if request.mode == Mode::Off => {
            // Older clients give prompts no id, so it is marked by a digest of its text too.
            let typed = payload.prompt.as_deref().and_then(typed_text);
            let said = typed
                .and_then(|typed| Said::new(None, Role::User, &typed, config))
                .filter(|_| request.session.is_some());
            request.talk = said.map(|said| Talk {
                said: vec![said],
                ..Talk::default()
            });
            return Ok(Some(request));
        }
        Event::UserPromptSubmit
        | Event::SubagentStart
        | Event::PostToolUse
        | Event::PostToolUseFailure => {
            return Ok(None);
        }
        // These bear the id of whichever prompt came last, which may be from before the mode was set.
        Event::SessionStart | Event::SessionEnd | Event::PreCompact => request.prompt_id = None,
        Event::Stop | Event::StopFailure | Event::SubagentStop => {}
    }
    let files = [&payload.transcript_path, &payload.agent_transcript_path];
    for path in files
        .into_iter()
        .flatten()
        .filter_map(|path| std::path::absolute(expand_home(path)).ok())
    {
        request.read_also(path);
    }

    let agent = id(&payload.agent_id).filter(|_| event == Event::SubagentStop);
    // Compaction fires a SubagentStop too, with its summary as the message.
    let is_phantom = event == Event::SubagentStop
        && (agent.is_none() || payload.agent_type.as_deref() == Some(""));
    let mut talk = payload.conversation()?;
    if let Some(last) = payload
        .last_assistant_message
        .clone()
        .filter(|_| event != Event::StopFailure && !is_phantom)
        && talk
            .last()
            .is_none_or(|(_, text)| text.trim() != last.trim())
    {
        talk.push((Role::Assistant, last));
    }
    let clean = |(role, text): (Role, String)| {
        let text = if role == Role::User {
            typed_text(&text)?
        } else {
            text
        };
        Said::new(agent.as_deref(), role, &text, config)
    };
    let said: Vec<Said> = talk.into_iter().filter_map(clean).collect();
    let is_kept = |file: &&str| request.mode != Mode::Off && !config.excludes_text(file);
    let files_changed = payload
        .files_changed()
        .into_iter()
        .filter(is_kept)
        .map(|file| redact_clipped(file, 300))
        .collect();
    let agent = agent.map(|id| Agent {
        id,
        agent_type: payload
            .agent_type
            .as_deref()
            .map(|name| redact_clipped(name, 100)),
        ..Agent::default()
    });
    request.talk = (!said.is_empty()).then_some(Talk {
        agent,
        said,
        files_changed,
    });
    Ok(Some(request))
}
