//! The context that a hook gives back. It searches by words alone, and loads no model.

use anyhow::Result;

use super::wire::{Event, Payload, ToolFields};
use crate::app::App;
use crate::domain::{command, time};
use crate::recall::context::{self, Audience, Occasion};
use crate::redact::redact;
use crate::{store, text, transcript};

/// An [`Occasion`] that owns its text.
pub enum Trigger {
    SessionStart,
    AgentStart,
    Prompt(String),
    Failure(String),
    Read(String),
}

impl Trigger {
    pub fn of(event: Event, payload: &Payload) -> Option<Self> {
        let input = || ToolFields::of(payload.tool_input.as_deref());
        let failure = |output: &str, certain| {
            command::error_line(output, certain).map(|line| Self::Failure(redact(&line)))
        };
        match (event, payload.tool_name.as_deref()) {
            (Event::SessionStart, _) => Some(Self::SessionStart),
            (Event::SubagentStart, _) => Some(Self::AgentStart),
            (Event::UserPromptSubmit, _) => {
                transcript::typed_text(text::head(payload.prompt.as_deref()?, 100_000))
                    .map(Self::Prompt)
            }
            (Event::PostToolUse, Some("Read")) => Some(Self::Read(input().file_path)),
            // A build that is piped through `tail` fails with status 0.
            (Event::PostToolUse, Some("Bash" | "PowerShell"))
                if command::is_check(&input().command) =>
            {
                let response = ToolFields::of(payload.tool_response.as_deref());
                failure(&format!("{}\n{}", response.stdout, response.stderr), false)
            }
            (Event::PostToolUseFailure, Some("Bash" | "PowerShell")) => {
                failure(payload.error.as_str()?, true)
            }
            _ => None,
        }
    }

    fn occasion(&self) -> Occasion<'_> {
        match self {
            Self::SessionStart => Occasion::SessionStart,
            Self::AgentStart => Occasion::AgentStart,
            Self::Prompt(prompt) => Occasion::Prompt(prompt),
            Self::Failure(error) => Occasion::Failure(error),
            Self::Read(path) => Occasion::Read(path),
        }
    }
}

pub fn context(app: &App, payload: &Payload, trigger: &Trigger) -> Result<Option<String>> {
    let store = &app.store;
    let (session, agent) = (
        redact(payload.session_id.as_deref().unwrap_or_default()),
        redact(payload.agent_id.as_deref().unwrap_or_default()),
    );
    let compacted = format!("compacted:{session}");
    if matches!(trigger, Trigger::SessionStart) && payload.source == "compact" {
        store.write(|tx| {
            tx.clear_context(&session)
                .and_then(|()| tx.set_meta(&compacted, time::now()))
        })?;
    }
    let folder = payload.cwd.clone().or_else(crate::app::working_dir);
    let here = Audience::in_folder(store, folder.as_deref())?;
    let audience = Audience {
        // The session keeps its project when it changes directory.
        project: store.session_project(&session)?.or(here.project),
        shown: store.in_context(&session, &agent)?.into_iter().collect(),
        // An error that comes back shows that its fix has slipped from view.
        own_since: (agent.is_empty() && !matches!(trigger, Trigger::Failure(_)))
            .then_some(store.meta(&compacted)?.unwrap_or(0)),
        session: Some(session.clone()),
        ..here
    };
    let occasion = trigger.occasion();
    let picks = context::choose(app, &audience, &occasion, app.config.recall.budget)?;
    let lines: Vec<_> = picks
        .iter()
        .filter_map(|pick| Some((pick.entry.id, pick.line.as_ref().ok()?)))
        .collect();
    if lines.is_empty() || session.is_empty() {
        return Ok(context::text_of(&picks));
    }
    // The unique index decides, so that of two hooks that run at once only one shows a memory.
    let claimed = store.write(|tx| {
        let claim = |(id, line): &(_, &'_ String)| {
            tx.record_injection(&session, &agent, *id, occasion.moment(), text::tokens(line))
        };
        lines.iter().map(claim).collect::<Result<Vec<bool>>>()
    });
    match claimed {
        Ok(claimed) => Ok(context::render(
            lines
                .iter()
                .zip(claimed)
                .filter(|(_, claimed)| *claimed)
                .map(|((_, line), _)| *line),
        )),
        // Better to risk a repeat than to withhold it.
        Err(error) if store::is_store_fault(&error) => Ok(context::text_of(&picks)),
        Err(error) => Err(error),
    }
}
